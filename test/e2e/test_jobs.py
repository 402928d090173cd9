"""The jobs as a Python program calls them."""

import asyncio
import doctest
import json
import shutil
import signal
import threading
from pathlib import Path

import pytest

import trellisflow
from app.core.agents.writer import dump_system
from support.learner import LESSON, learner, sums
from support.server import Server
from support.systems import basic
from support.writers import careless
from trellisflow import GateFailed, InputError

JOBS = "optimize synthesize evaluate compare check read_flow write_flow author_flow draft_glossary"
JOBS += " export"
GRAPH = "library.cypher"


@pytest.fixture
def server(monkeypatch, tmp_path, library_file):
    monkeypatch.chdir(tmp_path)
    shutil.copy(library_file, GRAPH)
    shutil.copy(Path(__file__).parents[1] / "samples/flow-v1.yml", "letters.yml")
    Path("rows.json").write_text(json.dumps([row.model_dump() for row in sums()]))
    Path("workflow.yml").write_text(dump_system(basic()))
    Path("better.yml").write_text(dump_system(basic()).replace("You are an expert", LESSON))
    with Server(learner) as running:
        monkeypatch.setenv("LLM_ENDPOINT", running.url)
        monkeypatch.setenv("LLM_NAME", "learner")
        yield running


@pytest.mark.parametrize("name", JOBS.split())
async def test_each_docstrings_example_runs_inside_an_event_loop(server, name):
    if name == "author_flow":
        server.function = careless(words=("Write the whole answer",))
    names = {job: getattr(trellisflow, job) for job in JOBS.split()}
    example = doctest.DocTestParser().get_doctest(names[name].__doc__, names, name, None, 0)
    results = doctest.DocTestRunner().run(example)
    assert results.attempted and not results.failed
    assert asyncio.iscoroutinefunction(getattr(trellisflow, f"a{name}"))


def test_open_objects_serve_job_after_job_and_stay_open(server, library, capsys):
    given = {"graph": library, "dataset": sums(), "models": trellisflow.open_models()}
    result = trellisflow.optimize(**given, rounds=2, scorer=lambda row, text: text == row.verifier)
    assert (result.test.baseline < result.test.best == 1) and result.report.is_file()
    assert trellisflow.evaluate(result, **given).score == 1
    assert trellisflow.compare("workflow.yml", result, **given).paired.fixed == 24
    assert trellisflow.check([result, trellisflow.read_flow("letters.yml")], library).errors == []
    assert library.query("RETURN 1").rows == [[1]] and capsys.readouterr().out == ""


def test_what_one_call_returned_is_taken_by_the_next(server, library):
    with trellisflow.load_workflow("better.yml", library) as loaded:
        assert trellisflow.evaluate(loaded, tuple(sums(3)), library, models="other").score == 1
        assert server.bodies[-1]["model"] == "other"
        assert trellisflow.check(loaded).by_file == {"workflow 1": []}
    flow = trellisflow.read_flow("letters.yml").flow.but(name="Renamed")
    written = trellisflow.write_flow(flow, "renamed.yml", "dify")
    assert trellisflow.read_flow(written).flow.name == "Renamed"
    assert trellisflow.check(flow).errors == trellisflow.check(written).errors == []


@pytest.mark.parametrize("wrong", ["workflow", "dataset", "graph"])
def test_an_object_of_another_kind_is_refused_by_name(server, wrong):
    given = {"workflow": "workflow.yml", "dataset": "rows.json", "graph": GRAPH}
    with pytest.raises(InputError, match=f"a {wrong} is .*, not a Server"):
        trellisflow.evaluate(**given | {wrong: server})
    with pytest.raises(InputError, match="not a Server"):
        trellisflow.check("workflow.yml", server)


async def test_async_forms_run_side_by_side(server):
    jobs = (trellisflow.aevaluate(w, "rows.json", GRAPH) for w in ("workflow.yml", "better.yml"))
    assert [result.score for result in await asyncio.gather(*jobs)] == [0.2, 1]
    written = await trellisflow.awrite_flow(await trellisflow.aread_flow("letters.yml"), "a.json")
    assert (await trellisflow.aread_flow(written.out)).format == "chat2workflow"


def test_the_gates_and_the_output_guard_hold(server):
    with trellisflow.open_graph(GRAPH) as graph:
        with pytest.raises(InputError, match="input"):
            trellisflow.synthesize(graph, "Books", out=GRAPH)
        with pytest.raises(InputError, match="row 0, task"):
            trellisflow.evaluate("workflow.yml", [{"verifier": "1"}], graph)
        assert not server.requests
        old = {"task": "Who?", "cypher": "MATCH (w:Writer) RETURN count(w)", "answer": [[2]]}
        with pytest.raises(GateFailed, match="no label Writer") as failure:
            trellisflow.evaluate("better.yml", [old, *sums(3)], graph)
    assert failure.value.result.score == 1


def test_an_interrupted_call_can_be_resumed_at_once(server):
    def interrupting(request):
        if len(server.requests) == 3:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return learner(request)

    server.function = interrupting
    given = {"graph": GRAPH, "dataset": "rows.json", "rounds": 2, "out": "run", "concurrency": 1}
    with pytest.raises(KeyboardInterrupt):
        trellisflow.optimize(**given)
    assert trellisflow.optimize(**given, resume=True).test.best == 1
