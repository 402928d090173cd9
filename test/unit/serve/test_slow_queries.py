"""A quick question is answered while slow ones hold their workers. They end only when let go."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.core.agents.runtime.runner import Runtime
from app.core.agents.runtime.tools import Toolbox
from app.core.graphdb import workers
from app.core.graphdb.algorithms import run_algorithm
from app.core.graphdb.open import open_graph
from app.core.serve.questions import QuestionQueue, make_room
from support.fakes import FunctionModel
from support.serving import PATIENCE, until
from support.systems import basic


@pytest.fixture
def held(monkeypatch):
    """Workers in this process, where a call that has the word `slow` waits for `held.go`."""

    class Held:
        go, waiting, living, sound = threading.Event(), [], set(), True

        def __init__(self, build, *args):
            self.engine = build(*args)
            self.living.add(self)

        def call(self, function, *args, **_):
            if "slow" in repr(args):
                self.waiting.append(args)
                self.go.wait()
            return function(self.engine, *args)

        def close(self):
            self.living.remove(self)

    monkeypatch.setattr(workers, "Worker", Held)
    monkeypatch.setattr(workers, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(workers, "_STALL_SECONDS", 0)
    yield Held
    Held.go.set()


async def test_slow_queries_hold_up_no_quick_one_even_if_their_clients_left(held, library_file):
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(6))  # As on two cores.
    model = FunctionModel(lambda r: {"cypher": r.messages[1].content.partition("\n\n")[0]})
    with open_graph(library_file) as graph:
        runtime = Runtime(basic(talk=False, link=False), model, Toolbox(graph))
        await make_room(runtime, 8)
        queue = QuestionQueue(runtime, 8, 8, print, lambda *_: None)
        try:
            abandoned = [queue.submit("", "RETURN 'slow'") for _ in range(8)]
            await until(lambda: len(held.waiting) == 8)
            for task in abandoned:
                task.cancel()
            slow = [queue.submit("", f"RETURN 'slow {n}'") for n in range(7)]
            await until(lambda: len(held.waiting) == 15)
            quick = await asyncio.wait_for(queue.submit("", "RETURN 42"), PATIENCE)
            assert quick.text == "42" and not any(task.done() for task in slow)
        finally:
            held.go.set()
        assert [(await task).text for task in slow] == [f"slow {n}" for n in range(7)]
        await until(lambda: len(held.living) == 4)


async def test_a_pool_starts_no_more_workers_than_its_most(held):
    pool = workers.Pool(str, size=2)
    pool.most = 3
    with ThreadPoolExecutor(3) as threads:
        try:
            for _ in range(3):
                threads.submit(pool.call, max, "slow", seconds=1, megabytes=1)
            await until(lambda: len(held.waiting) == 3)
            assert pool._wait_left(0) is None
        finally:
            held.go.set()
    assert len(held.living) == 2


async def test_an_algorithm_does_not_wait_for_anothers_slow_read(held, tmp_path):
    path = tmp_path / "graph.cypher"
    path.write_text("CREATE (:A {name: 'a'})-[:slow]->(b:A {name: 'b'})-[:QUICK]->(:A {name: 'c'})")

    def rank(relationship):
        arguments = {"relationship": relationship, "top_k": 1}
        return asyncio.to_thread(run_algorithm, graph, "PageRankExecutor", arguments)

    with open_graph(path) as graph:
        held.go.set()
        graph.schema()
        held.go.clear()
        held.waiting.clear()
        slow = asyncio.create_task(rank("slow"))
        try:
            await until(lambda: held.waiting)
            assert (await asyncio.wait_for(rank("QUICK"), PATIENCE)).rows[0][0] == "c"
        finally:
            held.go.set()
        assert (await slow).rows[0][0] == "b"
