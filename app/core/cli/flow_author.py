"""`trellis flow new` and `trellis flow edit`."""

import json
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Context, Exit, Option

from ..common.errors import InputError
from ..jobs.options import FlowOptions, ModelOptions
from . import options as o
from .flow_view import change_line
from .groups import Without, with_groups
from .output import emit_json, note, say, status

if TYPE_CHECKING:
    from ..jobs.author import AuthoredFlow
    from ..store.records import Spend

_REVIEW = "Review"
_EXIT_CODES = {"finished": 0, "draft": 1, "cut short": 3}
_NOT_CARRIED = ("outline", "out", "sketch", "vision_model", "vision_endpoint")

AuthorModels = Annotated[ModelOptions, Without("concurrency")]
ReviewFlow = Annotated[FlowOptions, Without("output", "env", "mcp", "placeholders")]
DifyVersion = Annotated[
    str | None, Option(help="The DSL version to state, such as 0.4.0, for an older Dify.")
]
Catalog = Annotated[
    list[Path] | None,
    Option(help="A catalog of your tools and tables, or your flows as templates. Repeatable."),
]
Encoder = Annotated[str | None, Option(help="Retrieve with this encoder, in place of BM25.")]
Cases = Annotated[
    int,
    Option(
        min=0,
        help="Test cases to run; more if branches need them. With 0, no model reviews.",
        rich_help_panel=_REVIEW,
    ),
]
Attempts = Annotated[
    int, Option(min=1, max=5, help="The most times to write and review.", rich_help_panel=_REVIEW)
]


@with_groups
def new(
    context: Context,
    request: Annotated[str, Argument(help="What the flow should do.", show_default=False)] = "",
    to: Annotated[
        Literal["dify", "coze", "coze-studio", "flow"], Option("--to", help="The format to write.")
    ] = "dify",
    out: Annotated[
        Path | None, Option(help="The file to write. By default it is named after the flow.")
    ] = None,
    outline: Annotated[
        bool, Option("--outline", help="Write the plan for you to edit, and stop.")
    ] = False,
    plan: Annotated[Path | None, Option(help="Go on from this plan.")] = None,
    sketch: Annotated[
        Path | None, Option(help="Start from a picture of a flowchart, or from Mermaid text.")
    ] = None,
    catalog: Catalog = None,
    encoder: Encoder = None,
    cases: Cases = 3,
    attempts: Attempts = 5,
    budget_tokens: o.BudgetTokens = None,
    budget_usd: o.BudgetUsd = None,
    budget_minutes: o.BudgetMinutes = None,
    price: o.Prices = None,
    dify_version: DifyVersion = None,
    *,
    flow: ReviewFlow,
    models: AuthorModels,
    vision_model: Annotated[
        str | None, Option(help="Reads the picture of --sketch.", rich_help_panel=o.MODELS)
    ] = None,
    vision_endpoint: Annotated[
        str | None, Option(help="The vision model's server, if another.", rich_help_panel=o.MODELS)
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Write a flow from words or a sketch, test it, and say what was verified."""
    import asyncio

    from ..jobs.author import Session, aauthor_flow, outline_flow
    from ..jobs.inputs import Inputs
    from ..llm.roles import open_vision

    if plan and (sketch or outline):
        other = "--sketch" if sketch else "--outline"
        raise InputError(f"--plan goes on from an outline, so it cannot be given with {other}")
    budget, vision = o.budget(budget_tokens, budget_usd, budget_minutes, price), None
    if sketch:
        main: dict[str, Any] = {"model": models.model, "endpoints": models.endpoint}
        vision = open_vision(vision_model, vision_endpoint, **main, announce=note)

    async def outlined() -> "tuple[Path, str, Spend]":
        async with Inputs() as inputs:
            session = Session(inputs, catalog or (), encoder, flow, budget, models, progress)
            path, text = await outline_flow(session, request, sketch, vision, out)
            return path, text, session.ledger.spend()

    if outline:
        with status() as progress:
            path, text, spend = asyncio.run(outlined())
        then = (
            f"{_command_of(context)} {shlex.join(['--sketch' if sketch else '--plan', str(path)])}"
        )
        if as_json:
            spent = spend.model_dump()
            emit_json({"status": "outline", "out": str(path), "next": then, "spend": spent})
        else:
            say(f"{text}\n\nWrote {path}. Edit it, and then go on with:\n  {then}")
        return
    with status() as progress:
        job = aauthor_flow(
            request,
            to=to,
            dify_version=dify_version,
            out=out,
            plan=plan,
            sketch=sketch,
            catalogs=catalog or (),
            encoder=encoder,
            cases=cases,
            attempts=attempts,
            flow=flow,
            budget=budget,
            models=models,
            vision=vision,
            progress=progress,
        )
        made = asyncio.run(job)
    _print(made, as_json)


@with_groups
def edit(
    file: Annotated[Path, Argument(help="A flow, in any form that `flow convert` reads.")],
    change: Annotated[str, Argument(help="What should be different.")],
    out: Annotated[
        Path | None,
        Option(help="The file to write; name FILE to replace it. By default, FILE-2 beside it."),
    ] = None,
    catalog: Catalog = None,
    encoder: Encoder = None,
    cases: Cases = 3,
    attempts: Attempts = 5,
    budget_tokens: o.BudgetTokens = None,
    budget_usd: o.BudgetUsd = None,
    budget_minutes: o.BudgetMinutes = None,
    price: o.Prices = None,
    dify_version: DifyVersion = None,
    *,
    flow: ReviewFlow,
    models: AuthorModels,
    as_json: o.Json = False,
) -> None:
    """Change a flow as asked, leave the rest as it was, and rerun its test cases."""
    import asyncio

    from ..jobs.author import aauthor_flow

    with status() as progress:
        job = aauthor_flow(
            change,
            edit=file,
            dify_version=dify_version,
            out=out,
            catalogs=catalog or (),
            encoder=encoder,
            cases=cases,
            attempts=attempts,
            flow=flow,
            budget=o.budget(budget_tokens, budget_usd, budget_minutes, price),
            models=models,
            progress=progress,
        )
        made = asyncio.run(job)
    _print(made, as_json)


def _print(made: "AuthoredFlow", as_json: bool) -> None:
    from ..flows.authoring.summary import summary_data

    names = ("flow", "drawing", "cases", "account")
    paths = dict(zip(names, map(str, made.files.paths), strict=True))
    if as_json:
        result: dict[str, Any] = {"status": made.status, "format": made.format, "files": paths}
        result |= {"attempts": made.attempts, "stopped": made.stopped, "notes": made.notes}
        if made.changes is not None:
            result["changes"] = json.loads(json.dumps([*map(asdict, made.changes)], default=str))
        result |= summary_data(made.review, made.format)
        emit_json(result | {"spend": made.spend.model_dump()})
    else:
        if made.changes is not None:
            lines = "\n".join(map(change_line, made.changes)) or "none"
            say("Changes\n  " + lines.replace("\n", "\n  ") + "\n")
        say(f"{made.summary}\nWrote {', '.join(paths.values())}\n{made.verdict}")
    raise Exit(_EXIT_CODES[made.status])


def _command_of(context: Context) -> str:
    """This command again, less what only the outline needed. A plan holds its own request."""
    words = ["trellis", "flow", "new"]
    for parameter in context.command.params:
        name = parameter.name or ""
        value = context.params[name]
        if name in _NOT_CARRIED or value == parameter.default or value in (None, ()):
            continue
        if name == "request":
            words += [value] if context.params["sketch"] else []
        elif isinstance(value, bool):
            words.append((parameter.opts if value else parameter.secondary_opts)[0])
        else:
            for one in value if isinstance(value, list | tuple) else [value]:
                words += [parameter.opts[0], str(one)]
    return shlex.join(words)
