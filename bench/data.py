"""Whether synthesized datasets can be trusted, and what they cost.

    python bench/data.py [--json] [PART ...]

rows              200 pattern rows on each outside graph, every answer worked out again on Neo4j
questions         the outside movie questions, on both back ends
scale             1,000 pattern rows on FinBench, through the command
sampler_embedded  the time for a sample at two sizes of graph, against a start by ORDER BY rand()
sampler_neo4j     the same on the server

`rows`, `questions` and `sampler_neo4j` need a Neo4j whose contents they may replace:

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
from collections.abc import Callable, Iterator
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
from support.graphs import clear, copy_to_neo4j, neo4j_session  # noqa: E402

GRAPHS = {"movies": "movies/movies.cypher", "air-routes": "air-routes", "finbench": "finbench"}
TASK = "Answer questions about this graph"
PATIENT = Limits(seconds=120)
RELATIONSHIPS_PER_NODE = 5
BATCH = 50_000

Figures = dict[str, Any]


def neo4j() -> tuple[str, str]:
    if "TEST_NEO4J_URI" not in os.environ:
        sys.exit('error: no Neo4j: run scripts/neo4j start, then eval "$(scripts/neo4j env)"')
    return os.environ["TEST_NEO4J_URI"], os.environ["TEST_NEO4J_PASSWORD"]


def open_neo4j() -> GraphDb:
    uri, password = neo4j()
    return open_graph(uri, password=password, limits=PATIENT)


def on_neo4j(path: Path) -> GraphDb:
    copy_to_neo4j(path, *neo4j())
    return open_neo4j()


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
    """The same walks, each from a start that the database picks."""

    def _start_nodes(self, graph: GraphDb) -> Iterator[NodeRef]:
        while True:
            yield graph.query("MATCH (n) RETURN elementId(n) ORDER BY rand() LIMIT 1").rows[0][0]


def random_transfers(count: int, seed: int) -> list[list[int]]:
    """Pairs of accounts, whose ends are skewed so that a few accounts are supernodes."""
    rng, nodes = np.random.default_rng(seed), count // RELATIONSHIPS_PER_NODE
    starts = rng.integers(nodes, size=count)
    ends = (nodes * rng.random(count) ** 3).astype(int)
    return np.column_stack([starts, ends]).tolist()


def embedded_bank(transfers: list[list[int]]) -> GraphDb:
    accounts = "".join(f"{n},Account\n" for n in range(len(transfers) // RELATIONSHIPS_PER_NODE))
    links = "".join(f"{a},{b},{a % 997},TRANSFER\n" for a, b in transfers)
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "bank")).mkdir()
        (folder / "nodes.csv").write_text("code:ID,:LABEL\n" + accounts)
        (folder / "relationships.csv").write_text(":START_ID,:END_ID,amount:int,:TYPE\n" + links)
        with mock.patch.dict(os.environ, TRELLIS_CACHE=scratch):
            return open_graph(folder, limits=PATIENT)


def neo4j_bank(transfers: list[list[int]]) -> GraphDb:
    """Built from the pairs, which is several times faster than copying the embedded graph."""
    create = (
        "UNWIND range(0, $accounts - 1) AS n CREATE (a:Account {code: toString(n)}) "
        "RETURN collect(id(a)) AS ids"
    )
    link = (
        "UNWIND $pairs AS pair MATCH (a) WHERE id(a) = pair[0] MATCH (b) WHERE id(b) = pair[1] "
        "CREATE (a)-[:TRANSFER {amount: pair[0] % 997}]->(b)"
    )
    with neo4j_session(*neo4j()) as session:
        clear(session)
        [ids] = session.run(create, accounts=len(transfers) // RELATIONSHIPS_PER_NODE).value("ids")
        for at in range(0, len(transfers), BATCH):
            pairs = [[ids[a], ids[b]] for a, b in transfers[at : at + BATCH]]
            session.run(link, pairs=pairs).consume()
    return open_neo4j()


def with_the_servers_cpu() -> float:
    """Seconds of CPU that this process and Neo4j have used."""
    with neo4j_session(*neo4j()) as session:
        [system] = session.run("CALL dbms.queryJmx('java.lang:type=OperatingSystem')").data()
    return time.process_time() + system["attributes"]["ProcessCpuTime"]["value"] / 1e9


def time_samplers(graph: GraphDb, seed: int, cpu: Callable[[], float]) -> Figures:
    """In turns, and by CPU time, so that other load on the machine favours neither."""

    def milliseconds(sampler: RandomWalkSampler, samples: int) -> float:
        began = cpu()
        for _ in range(samples):
            sampler.get_random_subgraph(graph, max_depth=2, max_nodes=10, max_edges=20)
        return 1000 * (cpu() - began) / samples

    ours, scanning = RandomWalkSampler(seed), ScanningSampler(seed)
    first = milliseconds(ours, 1)
    # The server compiles its plans. Samples are made ahead in batches of 1, 2, 4, ... 64, and
    # these counts end each turn on a batch's last, so that every one made is also counted.
    milliseconds(ours, 254)
    milliseconds(scanning, 1)
    turns = [(milliseconds(ours, 128), milliseconds(scanning, scans)) for scans in (2, 4, 8)]
    return {
        "first_sample_ms": round(first),
        "sample_ms": round(statistics.median(ms for ms, _ in turns), 2),
        "order_by_rand_ms": round(statistics.median(ms for _, ms in turns), 1),
    }


def at_both_sizes(
    build: Callable[[list[list[int]]], GraphDb], seed: int, cpu: Callable[[], float]
) -> Figures:
    timed = {}
    for size in (100_000, 1_000_000):
        with build(random_transfers(size, seed)) as graph:
            timed[str(size)] = time_samplers(graph, seed, cpu)
    small, large = timed.values()
    return timed | {
        "growth": round(large["sample_ms"] / small["sample_ms"], 2),
        "times_faster": round(large["order_by_rand_ms"] / large["sample_ms"], 1),
    }


def sampler_embedded(data: Path, seed: int) -> Figures:
    return at_both_sizes(embedded_bank, seed, time.process_time)


def sampler_neo4j(data: Path, seed: int) -> Figures:
    return at_both_sizes(neo4j_bank, seed, with_the_servers_cpu)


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


PARTS = {part.__name__: part for part in (scale, rows, questions, sampler_embedded, sampler_neo4j)}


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
