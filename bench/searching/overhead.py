"""The overhead track: the real client, ledger and run folder against a loopback server."""

import asyncio
import multiprocessing
import resource
import sys
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zlib import crc32

from app.core.dataset.model import Row
from app.core.dataset.splits import split
from app.core.llm.model import Message, Models, Request
from app.core.llm.roles import open_models
from app.core.search.engine import search
from app.core.search.history import read_run
from app.core.search.ledger import Ledger
from app.core.search.options import Budget, Options
from app.core.search.problem import Context, Outcome, Problem, Proposal
from app.core.store.folder import RunStore
from support.server import Server

DELAY = 0.2
SLOTS = 64
_PREAMBLE = "Answer from the graph. " * 170
_SPAWN = multiprocessing.get_context("spawn")


class _OneCall(Problem[str]):
    """One call a row, with a prompt of 4 kB that its trace keeps."""

    def dump(self, candidate: str) -> str:
        return candidate

    def load(self, text: str) -> str:
        return text

    def kinds(self, candidate: str) -> Mapping[str, float]:
        return {"reword": 1}

    def estimate(self, candidate: str, row: Row) -> int:
        return len(_PREAMBLE) // 4

    async def propose(self, kind: str, context: Context[str]) -> Proposal[str]:
        await context.outcomes(2)
        return Proposal(f"wording {context.round_number}", "Reword")

    async def run(self, candidate: str, row: Row, models: Models) -> Outcome:
        prompt = f"{_PREAMBLE}{candidate}\n{row.task}"
        reply = await models.executor.complete(Request((Message("user", prompt),)))
        score = float(crc32(prompt.encode()) % 5 < 2)
        return Outcome(score, answer=reply.text, trace=prompt, tokens=reply.usage.total)


def measure() -> dict[str, Any]:
    with _server(DELAY) as url:
        rates = {
            "evaluation": _in_new_process(url, rows=3200, rounds=1, racing=False),
            "racing_search": _in_new_process(url, rows=2400, rounds=8, racing=True),
        }
    with _server(0.0) as url:
        sizes = {
            f"{rows} rows, {rounds} rounds": _in_new_process(url, rows, rounds, racing=True)
            for rows, rounds in ((120, 12), (1200, 12), (120, 120), (1200, 120))
        }
    ideal = SLOTS / DELAY
    return {
        "share_of_ideal_rate": {
            name: round(run["calls"] / run["seconds"] / ideal, 3) for name, run in rates.items()
        },
        "scaling": {
            name: {
                "row_runs": run["calls"],
                "cpu_ms_per_row_run": round(1000 * run["cpu"] / run["calls"], 2),
                "kb_per_row_run": round(run["kb"] / run["calls"], 2),
                "mb_growth": round(run["kb"] / 1024, 1),
            }
            for name, run in sizes.items()
        },
    }


def _in_new_process(url: str, rows: int, rounds: int, racing: bool) -> dict[str, float]:
    """So that each measure of peak memory starts afresh."""
    with ProcessPoolExecutor(1, _SPAWN) as pool:
        return pool.submit(_timed, url, rows, rounds, racing).result()


def _timed(url: str, rows: int, rounds: int, racing: bool) -> dict[str, float]:
    async def run(folder: Path) -> dict[str, float]:
        splits = split([Row(task=f"Question {number}") for number in range(rows)])
        models = open_models(endpoints=[url], model="any", concurrency=SLOTS)
        warm_up = (Request((Message("user", "hello"),), sample=n) for n in range(SLOTS))
        await asyncio.gather(*map(models.executor.complete, warm_up))
        options = Options(rounds=rounds, patience=rounds, concurrency=SLOTS, racing=racing)
        kb, cpu = _peak_kb(), time.process_time()
        with RunStore(folder) as store:
            ledger = Ledger(store, models, Budget(tokens=10**12))
            result = await search(_OneCall(), "wording 1", splits, ledger, options)
        cpu, kb = time.process_time() - cpu, _peak_kb() - kb
        await models.aclose()
        assert len(read_run(folder).rounds) == rounds
        return {"calls": result.spend.calls, "seconds": result.spend.seconds, "cpu": cpu, "kb": kb}

    with TemporaryDirectory() as folder:
        return asyncio.run(run(Path(folder)))


def _peak_kb() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1024 if sys.platform == "darwin" else peak


@contextmanager
def _server(delay: float) -> Iterator[str]:
    ours, theirs = _SPAWN.Pipe()
    process = _SPAWN.Process(target=_serve, args=(theirs, delay), daemon=True)
    process.start()
    try:
        yield ours.recv()
    finally:
        ours.send(None)
        process.join()


def _serve(pipe: Connection, delay: float) -> None:
    with Server(delay=delay, slots=SLOTS) as server:
        pipe.send(server.url)
        pipe.recv()
