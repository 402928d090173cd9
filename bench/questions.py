"""How well outside questions are read with no model.

    python -m bench.questions PART [GRAPH ...]

proposals  how often the right query is first, and how often the shortcut is taken
fit        the weights of the shortcut's confidence, from the same run
feedback   what 100 development rows, as corrections, add on other questions
linking    the time for a question, and the index's size, at a million generated values

Only development questions are used unless you give --test. Score those once.
"""

import argparse
import asyncio
import json
import random
import statistics
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np

from app.core.agents.edits import Configure, apply_edits
from app.core.agents.reader import read_system
from app.core.agents.runtime.runner import Runtime
from app.core.agents.runtime.tools import Toolbox
from app.core.agents.techniques.proposing import SURE, is_right
from app.core.agents.techniques.recalling import remembering, words_for
from app.core.dataset.model import FEEDBACK, Row
from app.core.dataset.render import render_rows
from app.core.glossary.vocabulary import Vocabulary
from app.core.graphdb.base import GraphDb, Limits
from app.core.graphdb.open import open_graph
from app.core.grounding.grounding import Grounding
from app.core.grounding.learning import with_words
from app.core.grounding.proposals import confidence, evidence
from app.core.llm.model import BadReply, Model, Reply, Request
from app.core.scoring.alternatives import match_on_graph
from app.core.scoring.verdict import RIGHT, Attempt
from app.core.search.interval import compare
from bench.outside import opened, scorable

ROOT = Path(__file__).resolve().parents[1]
Figures = dict[str, Any]


@dataclass(frozen=True)
class Tried:
    right: list[bool]
    """For each proposal. A verdict that would take a judge counts as wrong."""
    confidence: float
    evidence: dict[str, float]
    seconds: float


def drawn(given: argparse.Namespace) -> Iterator[tuple[str, GraphDb, list[Row]]]:
    part = "test" if given.test else "development"
    for name in given.graphs or ("pole", "northwind", "movies", "world-cup"):
        with opened(given.data, name) as graph:
            rows = scorable(given.data, name, part, graph, given.size, given.seed, given.skip)
            yield name, graph, rows


def tried(graph: GraphDb, rows: list[Row], synonyms: bool) -> Iterator[Tried]:
    grounding = Grounding(Vocabulary(graph))
    for row in rows:
        began = time.perf_counter()
        clues, found = grounding.clues(row.task, synonyms), grounding.proposals(row.task, synonyms)
        seconds = time.perf_counter() - began
        results = [graph.query(proposal.cypher).rows for proposal in found[:3]]
        right = [
            match_on_graph(graph, row, Attempt(render_rows(x), x))[1] == RIGHT for x in results
        ]
        known = evidence(clues, found) if found else {}
        yield Tried(right, confidence(clues, found), known, seconds)


def proposals(given: argparse.Namespace) -> Figures:
    figures = {}
    for name, graph, rows in drawn(given):
        every = list(tried(graph, rows, given.synonyms))
        sure = [each for each in every if each.confidence >= SURE]
        figures[name] = {
            "questions": len(every),
            "first": sum(any(each.right[:1]) for each in every),
            "in_first_three": sum(any(each.right) for each in every),
            "shortcut_taken": len(sure),
            "shortcut_right": sum(each.right[0] for each in sure),
            "median_ms": round(1000 * statistics.median(each.seconds for each in every)),
        }
    return figures


def fit(given: argparse.Namespace) -> Figures:
    """Logistic regression by Newton's method, with a unit ridge."""
    every = [x for _, graph, rows in drawn(given) for x in tried(graph, rows, given.synonyms)]
    every = [each for each in every if each.confidence]
    known = np.array([list(each.evidence.values()) for each in every], dtype=float)
    right, weights = np.array([each.right[0] for each in every]), np.zeros(known.shape[1])
    for _ in range(30):
        chance = 1 / (1 + np.exp(-known @ weights))
        curvature = (known.T * chance * (1 - chance)) @ known + np.eye(len(weights))
        weights += np.linalg.solve(curvature, known.T @ (right - chance) - weights)
    return dict(zip(every[0].evidence, weights.round(2).tolist(), strict=True))


class _Silent(Model):
    name, small = "none", True

    async def complete(self, request: Request) -> Reply:
        raise BadReply("no model is used")


def feedback(given: argparse.Namespace) -> Figures:
    """As a run does it, 70 rows teach words and all are remembered. A question that would go to
    the model gets its last resort, the first proposal, or else counts as wrong."""
    figures = {}
    for name, graph, rows in drawn(given):
        said = scorable(given.data, name, "development", graph, 100, given.seed + 1)
        said = [row.model_copy(update={"task_subtype": FEEDBACK}) for row in said]
        old = read_system(ROOT / "init_template" / "basic_template.yml")
        edit = Configure(operator=old.operators[0].id, changes={"shortcut": 0.25, "synonyms": True})
        old, toolbox = replace(apply_edits(old, [edit]), glossary=graph.glossary), Toolbox(graph)
        toolbox.prefers_workflow = True
        words = words_for(said[:70], toolbox.grounding_for(old), True)
        new = replace(remembering(old, said), glossary=with_words(old.glossary, words))
        others = [row for row in rows if row.task not in {x.task for x in said}]
        scores = [asyncio.run(_scores(Runtime(x, _Silent(), toolbox), others)) for x in (old, new)]
        found = compare(list(zip(*scores, strict=True)))
        figures[name] = {"words": [x.text for x in words], **found.model_dump()}
    return figures


async def _scores(runtime: Runtime, rows: list[Row]) -> list[float]:
    answers = [await runtime.ask(row.task) for row in rows]
    graph, pairs = runtime.toolbox.graph, zip(rows, answers, strict=True)
    assert graph
    return [float(any(is_right(graph, row, query) for query in x.queries)) for row, x in pairs]


def linking(given: argparse.Namespace) -> Figures:
    rng = random.Random(given.seed)
    words = ["".join(rng.choices(ascii_lowercase, k=7)).title() for _ in range(100_000)]
    names = list(dict.fromkeys(" ".join(rng.sample(words, 2)) for _ in range(999_000)))
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "nodes.csv")
        table.write_text("name:ID,:LABEL\n" + "".join(f"{name},Firm\n" for name in names))
        with open_graph(scratch, limits=Limits(seconds=120)) as graph:
            vocabulary = Vocabulary(graph)
            began = time.perf_counter()
            Grounding(vocabulary)
            built = time.perf_counter() - began
            tracemalloc.start()
            grounding = Grounding(vocabulary)
            held, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
    times, found = [], 0
    for name in rng.sample(names, 200):
        began = time.perf_counter()
        clues = grounding.clues(
            f"how many orders did {(name[:3] + name[4:]).lower()} place in 1997?"
        )
        times.append(time.perf_counter() - began)
        found += any(mention.conditions[0].value == name for mention in clues.mentions)
    return {
        "values": len(grounding.values),
        "build_seconds": round(built),
        "held_mib": held // 2**20,
        "peak_mib": peak // 2**20,
        "misspelt_found_of_200": found,
        "median_ms": round(1000 * statistics.median(times), 1),
        "slowest_ms": round(1000 * max(times[1:]), 1),
    }


def main() -> None:
    parts = {part.__name__: part for part in (proposals, fit, feedback, linking)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("graphs", nargs="*", metavar="GRAPH")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    parser.add_argument("--size", type=int, default=100, help="questions for each graph")
    parser.add_argument("--skip", type=int, default=0, help="pass over this many of the draw")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--test", action="store_true")
    parser.add_argument("--synonyms", action=argparse.BooleanOptionalAction, default=True)
    given = parser.parse_args()
    print(json.dumps(parts[given.part](given), indent=2))


if __name__ == "__main__":
    main()
