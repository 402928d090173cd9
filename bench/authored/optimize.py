"""Optimizes one Dify app, and loads the winner in graphon.

`slugs` is a real export, "SEO Slug Generator", from svcvit/Awesome-Dify-Workflow: one model node,
whose prompt asks for a URL slug. The rows are made by code, from model-written word lists. Each
expects a site's usual slug: the title in lower case, without its punctuation, articles,
prepositions and conjunctions, joined by hyphens. The export's prompt does not state that
convention, so the search has to learn it from the training rows. Only an exact match is right.

`manual` is a knowledge-base chatflow of our own, which manual.py describes. A reply is right if
its only number is the expected one.
"""

import argparse
import json
import random
import re
import sys
from pathlib import Path

from . import manual

EXPORT = Path("dify/community/SEO Slug Generator.yml")

_DROPPED = {"a", "an", "the", "and", "or", "to", "in", "on", "of", "for", "with", "at", "from"}
_TITLES = (
    "How to {verb} a {thing} in {season}",
    "The Best {thing} for {people}",
    "{count} Ways to {verb} the {thing}",
    "{thing} or {other}? A Guide for {people}",
    "Why {people} {verb} the {thing} at Night",
    "{verb} a {thing}: {count} Tips for {season}",
    "The Cost of a {thing} and a {other}",
    "From {thing} to {other} in {count} Days!",
)
_THINGS = (
    *("Bike", "Tent", "Desk", "Camera", "Laptop", "Boat", "Piano", "Kettle", "Fence", "Roof"),
    *("Garden Shed", "Coffee Table", "Water Tank", "Solar Panel", "Wood Stove", "Rain Coat"),
)
_WORDS = {
    "verb": ("Clean", "Paint", "Repair", "Store", "Choose", "Move", "Sell", "Test"),
    "season": ("Spring", "Summer", "Autumn", "Winter"),
    "people": ("Students", "Parents", "Farmers", "Beginners", "Artists", "Nurses"),
    "count": ("3", "5", "7", "10", "12"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--app", choices=("slugs", "manual"), default="slugs")
    parser.add_argument("--data", type=Path, help="for slugs: the folder that holds dify/")
    parser.add_argument(
        "--out", type=Path, required=True, help="a folder for the run and its files"
    )
    parser.add_argument("--rows", type=int, default=40)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--minutes", type=float, help="a cap on the whole run")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--resume", action="store_true")
    parser.add_argument("--endpoint", help="by default, the local model runs")
    parser.add_argument("--model")


def slug(title: str) -> str:
    return "-".join(word for word in re.findall(r"\w+", title.lower()) if word not in _DROPPED)


def titles(count: int, seed: int) -> list[str]:
    rng, found = random.Random(seed), {}
    for attempt in range(100 * count):
        thing, other = rng.sample(_THINGS, 2)
        words = {name: rng.choice(choices) for name, choices in _WORDS.items()}
        found[_TITLES[attempt % len(_TITLES)].format(thing=thing, other=other, **words)] = None
    return list(found)[:count]


def is_exact(row, answer: str) -> bool:
    return answer == row.verifier


def _app(args: argparse.Namespace) -> dict:
    """The arguments of `optimize` that depend on the app."""
    from app.core.common.errors import InputError
    from app.core.flows.platforms.files import parse_flow, render
    from app.core.jobs.options import FlowOptions

    if args.app == "slugs":
        if args.data is None:
            raise InputError("--app slugs needs --data")
        rows = [{"task": title, "verifier": slug(title)} for title in titles(args.rows, args.seed)]
        task = "Make a title's URL slug."
        return {"template": args.data / EXPORT, "dataset": rows, "task": task, "scorer": is_exact}
    rows = manual.write_manual(args.out / "manual", args.seed)[: args.rows]
    (args.out / "app.yml").write_bytes(render(parse_flow(manual.FLOW, "manual").flow, "dify")[0])
    return {
        "template": args.out / "app.yml",
        "dataset": rows,
        "task": "Answer questions about our products.",
        "scorer": manual.has_the_number,
        "flow": FlowOptions(knowledge=args.out / "manual"),
    }


def run(args: argparse.Namespace) -> None:
    from app.core.cli.summary import progress_line
    from app.core.flows.platforms.dify import write_dify
    from app.core.flows.platforms.files import read_file
    from app.core.flows.runtime.run import require_engine
    from app.core.jobs.optimize import optimize
    from app.core.jobs.options import ModelOptions
    from app.core.search.history import read_run
    from app.core.search.options import Budget

    engine, budget = require_engine(), Budget(minutes=args.minutes)
    with progress_line(budget) as show:
        result = optimize(
            **_app(args),
            rounds=args.rounds,
            seed=args.seed,
            budget=budget,
            out=args.out / "run",
            resume=args.resume,
            models=ModelOptions([args.endpoint] if args.endpoint else None, args.model),
            progress=show,
        ).model_dump(mode="json")
    history = read_run(args.out / "run")
    winner = read_file(Path(result["workflow"]))
    refusal = engine.refusal(write_dify(winner.flow))
    figures = {
        "model": history.started.models["executor"],
        "stand_ins": result["stand_ins"],
        "test": {key: value for key, value in result["test"].items() if key != "by_level"},
        "rounds": [f"{n.edit.description}: {n.verdict.why}" for n in history.rounds.values()],
        "winner": [node.edit.description for node in history.best.lineage()][::-1],
        "stop_reason": result["stop_reason"],
        "tokens": result["tokens"],
        "tokens_a_row": [round(n.tokens_per_row) for n in (history.template, history.best)],
        "minutes": round(result["spend"]["seconds"] / 60, 1),
        "format": winner.format,
        "errors": sum(finding.severity == "error" for finding in winner.findings()),
        "graphon": refusal or "loads",
    }
    print(json.dumps(figures, indent=2, ensure_ascii=False))
    if refusal:
        sys.exit(1)
