"""Whether synthesized datasets can be trusted, and what they cost.

    python bench/data.py [--json] [PART ...]

rows       200 pattern rows on each outside graph, every Cypher answer run again on Neo4j
questions  the outside movie questions, on both back ends
sampler    the time for a sample at two sizes of graph, against a start by ORDER BY rand()
scale      1,000 pattern rows on FinBench, through the command

All but `scale` need a Neo4j whose contents they may replace:

    NEO4J_HEAP=2g scripts/neo4j start; eval "$(scripts/neo4j env)"
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "test")]

from app.core.dataset.ambiguity import Ambiguous, same_rows, single_answer  # noqa: E402
from app.core.dataset.files import read_dataset  # noqa: E402
from app.core.dataset.model import Row  # noqa: E402
from app.core.graphdb.algorithms import run_algorithm  # noqa: E402
from app.core.graphdb.base import GraphDb, Limits, NodeRef, QueryError  # noqa: E402
from app.core.graphdb.open import open_graph  # noqa: E402
from app.core.workflow.dataset_synthesis.generator import SamplingDatasetGenerator  # noqa: E402
from app.core.workflow.dataset_synthesis.sampler import RandomWalkSampler  # noqa: E402
from support.graphs import copy_to_neo4j  # noqa: E402

GRAPHS = {"movies": "movies/movies.cypher", "air-routes": "air-routes", "finbench": "finbench"}
TASK = "Answer questions about this graph"
PATIENT = Limits(seconds=120)
RELATIONSHIPS_PER_NODE = 5

Figures = dict[str, Any]


def on_neo4j(path: Path) -> GraphDb:
    if "TEST_NEO4J_URI" not in os.environ:
        sys.exit('error: no Neo4j: run scripts/neo4j start, then eval "$(scripts/neo4j env)"')
    uri, password = os.environ["TEST_NEO4J_URI"], os.environ["TEST_NEO4J_PASSWORD"]
    copy_to_neo4j(path, uri, password)
    return open_graph(uri, password=password, limits=PATIENT)


def is_confirmed(server: GraphDb, row: Row) -> bool:
    answer = row.answer or []
    try:
        if row.algorithm:
            found = run_algorithm(server, row.algorithm.tool, row.algorithm.arguments).rows
            return [cells[: len(answer[0])] for cells in found] == answer
        found = server.query(row.cypher or "").rows
    except QueryError:
        return False
    return found == answer if row.ordered else same_rows(found, answer)


def rows(data: Path, seed: int) -> Figures:
    figures = {}
    for name, place in GRAPHS.items():
        path = data / "graphs" / place
        with open_graph(path) as embedded, on_neo4j(path) as server:
            generator = SamplingDatasetGenerator(
                embedded, RandomWalkSampler(), "query", writer="patterns", seed=seed
            )
            made = asyncio.run(generator.generate(TASK, name, 200)).data
            wrong = [row for row in made if not is_confirmed(server, row)]
        figures[name] = {
            "rows": len(made),
            "levels": generator.report.as_json()["levels"],
            "subtypes": len({row.task_subtype for row in made}),
            "cypher_rows": sum(row.cypher is not None for row in made),
            "algorithm_rows": sum(row.algorithm is not None for row in made),
            "confirmed_on_neo4j": len(made) - len(wrong),
            "not_confirmed": [row.cypher or row.task for row in wrong],
        }
    return figures


def questions(data: Path, seed: int) -> Figures:
    """Neo4j decides which queries have one right answer; the embedded engine must then agree."""
    path, loaded = data / "graphs" / GRAPHS["movies"], read_dataset(data / "questions/movies.csv")
    set_aside, differing, agreeing = Counter[str](), [], 0
    with open_graph(path) as embedded, on_neo4j(path) as server:
        for number, row in enumerate(loaded.data, 1):
            try:
                expected = single_answer(server, row.cypher or "").rows
            except Ambiguous as ambiguous:
                set_aside[ambiguous.kind] += 1
                continue
            try:
                agrees = same_rows(embedded.query(row.cypher or "").rows, expected)
            except QueryError:
                agrees = False
            agreeing += agrees
            differing += [] if agrees else [number]
    return {
        "loaded": len(loaded.data),
        "set_aside": dict(set_aside),
        "with_one_answer": agreeing + len(differing),
        "same_on_both": agreeing,
        "share": round(agreeing / (agreeing + len(differing)), 4),
        "rows_that_differ": differing,
    }


class ScanningSampler(RandomWalkSampler):
    """The same walk, from a start that the database picks."""

    def _start_nodes(self, graph: GraphDb) -> Iterator[NodeRef]:
        while True:
            yield graph.query("MATCH (n) RETURN elementId(n) ORDER BY rand() LIMIT 1").rows[0][0]


def write_random_graph(folder: Path, relationships: int, seed: int) -> Path:
    """Accounts and transfers, whose ends are skewed so that a few accounts are supernodes."""
    rng, nodes = np.random.default_rng(seed), relationships // RELATIONSHIPS_PER_NODE
    starts = rng.integers(nodes, size=relationships)
    ends = (nodes * rng.random(relationships) ** 3).astype(int)
    folder.mkdir()
    accounts = "".join(f"{n},A{n},Account\n" for n in range(nodes))
    transfers = "".join(f"{a},{b},{a % 997},TRANSFER\n" for a, b in zip(starts, ends, strict=True))
    (folder / "nodes.csv").write_text(":ID,code,:LABEL\n" + accounts)
    (folder / "relationships.csv").write_text(":START_ID,:END_ID,amount:int,:TYPE\n" + transfers)
    return folder


def time_samplers(graph: GraphDb, seed: int) -> Figures:
    """In turns, so that other load on the machine falls on both alike."""

    def milliseconds(sampler: RandomWalkSampler) -> float:
        began = time.perf_counter()
        sampler.get_random_subgraph(graph, max_depth=2, max_nodes=10, max_edges=20)
        return 1000 * (time.perf_counter() - began)

    ours, scanning = RandomWalkSampler(seed), ScanningSampler(seed)
    first = milliseconds(ours)
    for _ in range(300):  # The server compiles its plans, and the JVM its code.
        milliseconds(ours)
    milliseconds(scanning)
    turns = [([milliseconds(ours) for _ in range(20)], milliseconds(scanning)) for _ in range(15)]
    return {
        "first_sample_ms": round(first, 1),
        "sample_ms": round(statistics.mean(ms for turn, _ in turns for ms in turn), 3),
        "order_by_rand_ms": round(statistics.mean(ms for _, ms in turns), 1),
    }


def sampler(data: Path, seed: int) -> Figures:
    figures: Figures = {"embedded": {}, "neo4j": {}}
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(mock.patch.dict(os.environ, TRELLIS_CACHE=str(scratch)))
        for size in (100_000, 1_000_000):
            path = write_random_graph(scratch / str(size), size, seed)
            with open_graph(path, limits=PATIENT) as embedded:
                figures["embedded"][size] = time_samplers(embedded, seed)
            with on_neo4j(path) as server:
                figures["neo4j"][size] = time_samplers(server, seed)
    for timed in figures.values():
        small, large = timed[100_000], timed[1_000_000]
        timed["growth"] = round(large["sample_ms"] / small["sample_ms"], 2)
        timed["times_faster"] = round(large["order_by_rand_ms"] / large["sample_ms"], 1)
    return figures


def scale(data: Path, seed: int) -> Figures:
    """From an empty cache, so that the time includes reading the graph's CSV files."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "rows.json")
        command = [sys.executable, "-m", "trellisflow", "synth", "--writer", "patterns"]
        command += ["--graph", str(data / "graphs" / GRAPHS["finbench"]), "--task", TASK]
        command += ["--size", "1000", "--seed", str(seed), "--out", str(out)]
        began, settings = time.perf_counter(), os.environ | {"TRELLIS_CACHE": scratch}
        child = subprocess.Popen(command, cwd=ROOT, env=settings, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        if status:
            sys.exit("error: trellis synth failed")
        return {
            "rows": len(read_dataset(out).data),
            "seconds": round(seconds, 1),
            "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
            "peak_mib": round(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)),
        }


PARTS = {part.__name__: part for part in (scale, rows, questions, sampler)}


def show(figures: Figures, indent: str = "") -> None:
    for name, value in figures.items():
        nested = isinstance(value, dict) and not all(isinstance(v, int) for v in value.values())
        print(f"{indent}{name}:" + ("" if nested else f" {value}"))
        if nested:
            show(value, indent + "  ")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default, all")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    if unknown := set(given.parts) - PARTS.keys():
        parser.error(f"no part is called {unknown.pop()}; use {', '.join(PARTS)}")
    figures = {name: PARTS[name](given.data, given.seed) for name in given.parts or PARTS}
    if given.json:
        print(json.dumps(figures, indent=2))
    else:
        show(figures)


if __name__ == "__main__":
    main()
