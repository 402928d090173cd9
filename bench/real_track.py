"""The real track: optimize with no labelled row, then score on questions that others wrote.

All is kept in `--out`, so the same command continues an interrupted run. Trellis searches first,
and the peers then get its template, its rows and as many tokens as it spent. If `--peer-tokens`
gives them fewer, compare them with `early`: Trellis's leader when it had spent that many.
"""

import argparse
import asyncio
import csv
import json
import sys
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

from app.core.agents.edits import Configure, apply_edits
from app.core.agents.reader import read_system
from app.core.agents.runtime.tools import Toolbox
from app.core.agents.system import AgentSystem
from app.core.agents.techniques import banking, proposing
from app.core.common.files import write_atomic
from app.core.dataset.files import write_dataset
from app.core.dataset.model import Row, WorkflowTrainDataset
from app.core.dataset.splits import Splits
from app.core.graphdb.base import GraphDb
from app.core.jobs.optimize import aoptimize
from app.core.llm.model import Models
from app.core.llm.roles import open_models
from app.core.scoring.verdict import Unscored
from app.core.search.engine import Progress, search
from app.core.search.evaluation import run_rows
from app.core.search.history import History, read_run
from app.core.search.interval import compare
from app.core.search.ledger import Ledger
from app.core.search.options import Budget, Options
from app.core.search.problem import Outcome
from app.core.search.selectors import MixedProbabilitySelector
from app.core.store.folder import RunStore, holds_run
from app.core.workflow.workflow_generator.mcts_workflow_generator.evaluator import LLMEvaluator
from app.core.workflow.workflow_generator.mcts_workflow_generator.expander import LLMExpander
from app.core.workflow.workflow_generator.mcts_workflow_generator.model import Scope
from app.core.workflow.workflow_generator.mcts_workflow_generator.more_rows import MoreRows
from app.core.workflow.workflow_generator.mcts_workflow_generator.problem import AgentProblem
from app.core.workflow.workflow_generator.mcts_workflow_generator.subject import parse_grain
from bench.outside import opened, scorable
from bench.searching.gepa_peer import run_gepa

TASKS = {
    "pole": "Answer questions about crimes, and the people, places and objects in them",
    "northwind": "Answer questions about products, orders, customers and suppliers",
    "movies": "Answer questions about films",
    "world-cup": "Answer questions about the World Cup",
    "gsm8k": "Solve word problems",
}
METHODS = ("trellis", "template", "everything", "early", "gepa", "chat2graph", "taught")
_EVERYTHING = {
    **{"proposals": proposing.SHOWN, "shortcut": proposing.SURE, "synonyms": True},
    **{"from_bank": banking.SHOWN, "retry_values": True},
    **{"retry_empty": True, "retry_afresh": True, "votes": 3},
}
_CORRECTIONS = 100
_VALIDATION_ROWS = 12
"""GEPA runs each candidate that it accepts on all of them, so more would leave it few tries."""


@dataclass
class Track:
    graph: GraphDb | None
    models: Models
    """Their replies are kept, but each peer's own ledger pays for them in full."""
    run: History
    given: argparse.Namespace

    @property
    def template(self) -> AgentSystem:
        return read_system(self.given.out / "run" / "round1")

    @property
    def splits(self) -> Splits:
        """The outside questions are the peers' test, so their own is cut to one row."""
        started, kept = self.run.started, _VALIDATION_ROWS
        train = started.train + started.validation[kept:]
        return Splits(train, started.validation[:kept], started.test[:1])

    def problem(self, *kinds: str) -> AgentProblem:
        rows = tuple(self.splits.train)
        scope = Scope(self.run.started.task, parse_grain(None), Toolbox(self.graph), rows)
        return AgentProblem(scope, LLMExpander(kinds), LLMEvaluator())

    @property
    def tokens(self) -> int:
        return int(self.given.peer_tokens or self.run.spend.tokens)

    def ledger(self) -> Ledger:
        return Ledger(RunStore(None), self.models, Budget(tokens=self.tokens))

    async def agent(self, method: str) -> AgentSystem:
        match method:
            case "trellis":
                return read_system(self.given.out / "run")
            case "everything":
                return self.everything()
            case "early":
                leaders = [n for n, spend in self.run.best_changes if spend.tokens <= self.tokens]
                return read_system(self.given.out / "run" / f"round{[1, *leaders][-1]}")
            case "taught":
                return await self.taught()
            case "gepa":
                return await self.gepa()
            case "chat2graph":
                return await self.chat2graph()
        return self.template

    def everything(self) -> AgentSystem:
        """With the bank that the search drew."""
        edit = Configure(operator=self.template.operators[0].id, changes=_EVERYTHING)
        bank = MoreRows(self.given.out / "run", self.splits, "", None, made_rows=False).bank
        return replace(apply_edits(self.template, [edit]), bank=bank)

    async def taught(self) -> AgentSystem:
        """The winner of a second run, which gets 100 development rows as corrections."""
        assert self.graph
        given, folder = self.given, self.given.out / "taught"
        rows = scorable(given.data, given.subject, "development", self.graph, _CORRECTIONS, 1)
        stated = WorkflowTrainDataset(data=[Row(task=x.task, cypher=x.cypher) for x in rows])
        write_dataset(stated, corrections := given.out / "corrections.json")
        result = await aoptimize(
            self.graph,
            template=given.out / "run",
            feedback=corrections,
            rounds=2,
            out=folder,
            resume=holds_run(folder),
            models=self.models,
            progress=_log,
        )
        print(f"taught: {result.test.verdict}", file=sys.stderr, flush=True)
        return read_system(folder)

    async def chat2graph(self) -> AgentSystem:
        """It runs every child on every row, so it gets as many rows as leave it four rounds."""
        problem, ledger, (train, _, test) = self.problem("rewrite"), self.ledger(), self.splits
        count = self.tokens // (5 * problem.estimate(self.template, train[0]))
        splits = Splits(
            Random(self.given.seed).sample(train, min(len(train), max(4, count))), [], test
        )
        options = Options(seed=self.given.seed, racing=False, learning=False)
        selector = MixedProbabilitySelector()
        await search(
            problem, self.template, splits, ledger, options, selector=selector, progress=_log
        )
        history = History.read(ledger.store)
        assert history
        return problem.load(history.best.edit.workflow)

    async def gepa(self) -> AgentSystem:
        template = self.template
        bests = await run_gepa(
            self.problem(),
            {"instruction": template.operators[0].instruction},
            lambda texts: template.with_operator(replace(template.operators[0], **texts)),
            self.splits,
            self.ledger(),
            seed=self.given.seed,
            reserve_test=False,
        )
        return bests[-1][1]

    async def score(self, system: AgentSystem, questions: Sequence[Row]) -> list[Outcome]:
        problem = self.problem()

        async def run(row: Row) -> Outcome:
            try:
                return await problem.run(system, row, self.models)
            except Unscored as error:
                return Outcome(0.0, str(error))

        return await run_rows(run, questions, Options().concurrency)


def _log(progress: Progress | str) -> None:
    if isinstance(progress, Progress) and progress.judged:
        print(f"  {progress.spend.seconds:.0f} s | {progress}", file=sys.stderr, flush=True)


def _rows(given: argparse.Namespace, graph: GraphDb | None) -> tuple[list[Row] | None, list[Row]]:
    """The rows to search on, unless Trellis makes them, and the outside questions."""
    if graph:
        part = "development" if given.development else "test"
        asked = scorable(given.data, given.subject, part, graph, given.questions, 0, given.skip)
        return None, asked
    parts: dict[str, list[Row]] = {"validate": [], "test": []}
    with (given.data / "plain" / "gsm8k.csv").open(encoding="utf-8", newline="") as lines:
        for record in csv.DictReader(lines):
            parts[record["split"]].append(Row(task=record["question"], verifier=record["answer"]))
    return parts["validate"], parts["test"][given.skip :][: given.questions]


async def _compared(track: Track, questions: list[Row]) -> dict[str, Any]:
    results, scores = dict[str, Any](), dict[str, list[float]]()
    for name in dict.fromkeys(["trellis", *track.given.methods]):
        outcomes = await track.score(await track.agent(name), questions)
        pairs = zip(questions, outcomes, strict=True)
        lines = (json.dumps({"row": row.model_dump(), **vars(x)}) + "\n" for row, x in pairs)
        write_atomic(track.given.out / f"{name}.jsonl", "".join(lines))
        scores[name] = [outcome.score for outcome in outcomes]
        lead = compare(list(zip(scores[name], scores["trellis"], strict=True)))
        results[name] = {
            "score": fmean(scores[name]),
            "tokens_a_question": round(fmean(outcome.tokens for outcome in outcomes)),
            "with_no_model": sum(not outcome.tokens for outcome in outcomes),
        } | ({} if name == "trellis" else {"trellis_leads_by": [lead.gain, *lead.interval]})
        print(f"{name}: {results[name]}", file=sys.stderr, flush=True)
    return results


async def _main(given: argparse.Namespace) -> dict[str, Any]:
    async with AsyncExitStack() as stack:
        models = open_models(endpoints=given.endpoint, model=given.model)
        stack.push_async_callback(models.aclose)
        has_graph, folder = given.subject != "gsm8k", given.out / "run"
        graph = stack.enter_context(opened(given.data, given.subject)) if has_graph else None
        own, questions = _rows(given, graph)
        result = await aoptimize(
            graph,
            TASKS[given.subject],
            dataset=own,
            budget=Budget(minutes=given.minutes),
            rounds=given.rounds,
            out=folder,
            resume=holds_run(folder),
            seed=given.seed,
            models=models,
            progress=_log,
        )
        replies = given.out / "replies"
        store = stack.enter_context(RunStore(replies, resume=holds_run(replies)))
        track = Track(graph, Ledger(store, models).models, read_run(folder), given)
        return {
            "model": models.executor.name,
            "search": {"tokens": result.tokens, "seconds": result.spend.seconds},
            "held_out": result.test.verdict,
            "questions": len(questions),
            "methods": await _compared(track, questions),
        }


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="bench/search.py --real", description=__doc__)
    parser.add_argument("subject", choices=TASKS)
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    parser.add_argument("--out", type=Path, help="by default, workflow_space/real-SUBJECT")
    parser.add_argument("--minutes", type=float, default=25, help="for Trellis's search")
    parser.add_argument("--rounds", type=int, help="the most rounds of that search")
    parser.add_argument("--peer-tokens", type=int, help="by default, what Trellis spent")
    parser.add_argument("--questions", type=int, default=100)
    parser.add_argument("--skip", type=int, default=0, help="pass over questions that were seen")
    parser.add_argument("--development", action="store_true", help="leave the test questions alone")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS[:1])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--endpoint", action="append")
    parser.add_argument("--model")
    given = parser.parse_args(argv)
    given.out = given.out or Path("workflow_space", f"real-{given.subject}")
    report = json.dumps(asyncio.run(_main(given)), indent=2)
    write_atomic(given.out / "results.json", report)
    print(report)
