"""trellis optimize"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Context, Option

from ..jobs.options import FlowOptions, GraphOptions, ModelOptions
from . import options as o
from .groups import with_groups

_BUDGET = "Budget"


@with_groups
def command(
    context: Context,
    *,
    source: GraphOptions,
    task: Annotated[str | None, Option(help="The job in a sentence. Rows are made for it.")] = None,
    dataset: Annotated[Path | None, Option(help="Your own rows, instead of new ones.")] = None,
    size: Annotated[int, Option(min=6, help="How many rows to make for --task.")] = 120,
    levels: o.Levels = None,
    questions: o.Questions = None,
    feedback: Annotated[
        Path | None,
        Option(help="The log of `trellis serve`, or a dataset of corrections, to learn from."),
    ] = None,
    strategy: Annotated[
        Literal["query", "non-query", "mixed"],
        Option(help="For --task: questions, write tasks or both."),
    ] = "query",
    template: Annotated[
        Path | None, Option(help="The workflow to start from: agent YAML, or a Dify or Coze flow.")
    ] = None,
    rounds: o.Rounds = 12,
    grain: Annotated[
        list[str] | None,
        Option(help="Change only these: operators, experts, actions, tools. Repeatable."),
    ] = None,
    seed: o.Seed = 0,
    out: o.Out = None,
    resume: o.Resume = False,
    allow_tool: o.AllowTool = None,
    scorer: o.ScorerName = None,
    budget_tokens: o.BudgetTokens = None,
    budget_usd: o.BudgetUsd = None,
    budget_minutes: o.BudgetMinutes = None,
    price: o.Prices = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Estimate the spend, and stop.", rich_help_panel=_BUDGET)
    ] = False,
    models: ModelOptions,
    flow: FlowOptions,
    executor: Annotated[
        Literal["local", "ray"], Option(help="Where rows run: in this process, or on Ray.")
    ] = "local",
    json: o.Json = False,
) -> None:
    """Search for a better workflow, and test it on held-out rows."""
    import asyncio

    from ..jobs.optimize import Search
    from .summary import print_forecast, print_result, progress_line

    budget = o.budget(budget_tokens, budget_usd, budget_minutes, price)
    with progress_line(budget) as progress:
        search = Search(
            graph=source,
            task=task,
            size=size,
            levels=levels,
            questions=questions,
            feedback=feedback,
            rounds=rounds if o.is_given(context, "rounds") else None,
            out=out,
            dataset=dataset,
            template=template,
            strategy=strategy,
            grain=grain,
            budget=budget,
            resume=resume,
            seed=seed,
            scorer=scorer,
            models=models,
            concurrency=models.concurrency,
            allow_tools=allow_tool or (),
            flow=flow,
            executor=executor,
            progress=progress,
        )
        result = asyncio.run(search.estimate()) if dry_run else asyncio.run(search.run())
    if isinstance(result, tuple):
        print_forecast(*result, made=dataset is None, json=json)
    else:
        print_result(result, json, made_rows=dataset is None and feedback is None)
