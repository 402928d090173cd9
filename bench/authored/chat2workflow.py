"""Write the flows of the Chat2Workflow benchmark, round by round, and score them.

Every reply is kept in --out, so the same command continues an interrupted run, and scores it
again at no cost. Running needs the flow extra. DATA/chat2workflow/ holds query.json,
check_pass_stage.json and check_resolve_stage.json, from the dataset folder of zjunlp/Chat2Workflow,
and for --check-scorer the recorded outputs.jsonl.

No method sees a round's key or its cases. A round that gives no flow fails, and its instruction
joins the next round's. A round loads if neither our checks nor graphon refuse it. It is complete
if it also has the key's inputs, outputs and node types. It passes if a judge also finds that it
follows the instructions. A case is resolved if the round passed, the run succeeds, each file has
the key's extension, and the judge accepts the other outputs. The key is used as published.

Trellis is scored twice: its first attempt, and what it wrote after running and repairing. With
--cases above 0, the difference is the worth of that loop. Each follow-up edits the written flow.

The figures are not comparable with the paper's. There, a reply also has a node list and a
rationale, flows are imported into Dify 1.9.2 and run three times with Qwen models and real plugins,
and the judge is far larger. Here, a plugin gives an empty file with the right extension. The
one-shot baseline writes YAML, which `flow fix` cannot mend as it does JSON.
"""

import argparse
import asyncio
import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from app.core.common.documents import parse_json
from app.core.common.errors import InputError
from app.core.common.files import read_text, write_atomic
from app.core.flows.runtime.run import require_engine
from app.core.llm.model import Models
from app.core.llm.roles import open_models
from app.core.search.ledger import Ledger
from app.core.store.folder import RunFiles, RunStore, holds_run

from .dialogues import recorded, summary
from .dialogues.methods import VARIANTS, Method, OneShot, Trellis
from .dialogues.resolve import Capped, Resolver
from .dialogues.rounds import Rounds, read_results
from .dialogues.tasks import Task, choose, read_tasks

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
_SETTINGS, _REPLIES = "settings.json", "replies"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--method", choices=VARIANTS, default="trellis")
    add("--tasks", default="held-out", help="dev, held-out (the default), all, or NAME,NAME")
    add("--limit", type=_at_least(1), metavar="N", help="only the first N of those tasks")
    add("--rounds", type=_at_least(1), metavar="N", help="only the first N rounds of each")
    add("--cases", type=_at_least(0), default=3, help="for the reviewer; 0 checks and probes only")
    add("--attempts", type=_at_least(1), default=5, help="the most times to write and review")
    add("--max-tokens", type=_at_least(1), default=1400, help="for a one-shot reply")
    add("--no-judge", action="store_true", help="measure only what code can decide")
    add("--case-files", type=Path, metavar="FOLDER", help="also run the benchmark's cases")
    add("--text-cases", action="store_true", help="only tasks whose cases need no file; run those")
    add("--reply-tokens", type=_at_least(1), metavar="N", help="cut texts in those runs at N")
    add("--allow-host", action="append", default=[], help="that those cases may reach")
    add("--data", type=Path, default=DATA, help="the folder that holds chat2workflow/")
    add("--out", type=Path, help="by default, workflow_space/chat2workflow/METHOD")
    add("--json", action="store_true")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--summary", action="store_true", help="only report the rounds that --out holds")
    instead("--check-scorer", action="store_true", help="only score the authors' recorded flows")
    add = parser.add_argument_group("models").add_argument
    add("--endpoint", action="append")
    for name in ("model", "optimizer-model", "optimizer-endpoint", "judge-model", "judge-endpoint"):
        add(f"--{name}")
    add("--concurrency", type=_at_least(1), default=8)


def _at_least(least: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return number


def run(args: argparse.Namespace) -> None:
    folder = args.data / "chat2workflow"
    every = read_tasks(folder)
    if args.check_scorer:
        _show(recorded.agreement(folder / "outputs.jsonl", every), args.json)
        return
    chosen = (replace(task, keys=task.keys[: args.rounds]) for task in choose(every, args.tasks))
    tasks = [task for task in chosen if not (args.text_cases and task.needs_files)][: args.limit]
    if args.text_cases:
        args.case_files = args.case_files or folder
    out = args.out or Path("workflow_space", "chat2workflow", args.method)
    failures = [] if args.summary else asyncio.run(_play(tasks, out, args))
    _show(_report(tasks, out), args.json)
    if failures:
        raise failures[0]


async def _play(tasks: Sequence[Task], out: Path, args: argparse.Namespace) -> list[BaseException]:
    """Gives what stopped any task. An outage stops only its own, and scores no round."""
    require_engine()
    if args.case_files and not args.case_files.is_dir():
        raise InputError(f"{args.case_files}: --case-files must be a folder")
    opened = open_models(
        endpoints=args.endpoint,
        model=args.model,
        optimizer_model=args.optimizer_model,
        optimizer_endpoint=args.optimizer_endpoint,
        judge_model=args.judge_model,
        judge_endpoint=args.judge_endpoint,
        concurrency=args.concurrency,
        announce=lambda text: print(text, file=sys.stderr),
    )
    with RunStore(out / _REPLIES, resume=holds_run(out / _REPLIES)) as store:
        try:
            open_method = _method(args)
            await opened.check()
            _keep_settings(out, args, opened)
            models = Ledger(store, opened).models
            judge = None if args.no_judge else models.judge
            executor = models.executor
            if args.reply_tokens:
                executor = Capped(executor, args.reply_tokens)
            resolver = args.case_files and Resolver(
                args.case_files, executor, judge, args.allow_host
            )
            rounds = Rounds(out, models, open_method, judge, resolver)
            ends = await asyncio.gather(*map(rounds.play, tasks), return_exceptions=True)
        finally:
            await opened.aclose()
    return [end for end in ends if end]


def _method(args: argparse.Namespace) -> Callable[[Models], Method]:
    if args.method == "one-shot":
        return lambda models: OneShot(models.optimizer, args.max_tokens)
    from app.core.flows.authoring.author import Author
    from app.core.flows.authoring.library import entries
    from app.core.flows.authoring.review import Reviewer
    from app.core.flows.retrieval.retriever import open_retriever

    retriever = open_retriever(entries())
    return lambda models: Trellis(
        Author(
            models.optimizer, retriever, Reviewer(models, cases=args.cases), attempts=args.attempts
        )
    )


def _keep_settings(out: Path, args: argparse.Namespace, models: Models) -> None:
    """A folder holds one way of writing flows. How they are scored may change."""
    writing = {"method": args.method, "model": models.optimizer.name}
    loop = {"cases": args.cases, "attempts": args.attempts}
    writing |= loop if args.method == "trellis" else {"limit": args.max_tokens}
    if (out / _SETTINGS).exists() and (held := _settings(out)["writing"]) != writing:
        raise InputError(f"{out} holds a run with {held}: choose another --out")
    scoring = {
        "judge": None if args.no_judge else models.judge.name,
        "executor": models.executor.name if args.case_files else None,
    }
    write_atomic(out / _SETTINGS, json.dumps({"writing": writing, **scoring}, indent=2) + "\n")


def _settings(out: Path) -> dict[str, Any]:
    if not (out / _SETTINGS).exists():
        raise InputError(f"{out}: there is no run here")
    return parse_json(read_text(out / _SETTINGS), str(out / _SETTINGS))


def _report(tasks: Sequence[Task], out: Path) -> dict[str, Any]:
    settings = _settings(out)
    by_task = [read_results(out, task) for task in tasks]
    results = [result for rounds in by_task for result in rounds]
    calls = RunFiles(out / _REPLIES).calls.scan()
    report = {
        **settings["writing"],
        "judge": settings["judge"] or "off",
        "tasks": len(tasks),
        "tasks finished": sum(len(r) == len(t.keys) for r, t in zip(by_task, tasks, strict=True)),
        "rounds": sum(len(task.keys) for task in tasks),
        "rounds that ran": len(results),
        "minutes": round(max((call["seconds"] for _, call in calls), default=0) / 60, 1),
        "writing": summary.totals(results),
    }
    for variant in VARIANTS[report["method"]]:
        report[variant] = summary.shares(
            results, variant, judged=bool(settings["judge"]), resolved=bool(settings["executor"])
        )
    return report


def _show(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(summary.as_data(report), indent=2))
    else:
        print("\n".join(summary.outline(report)))
