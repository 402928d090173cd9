"""trellis eval"""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from . import options as o
from .output import emit_json, note, say, table


def command(
    workflow: o.WorkflowFile,
    dataset: o.DatasetFile,
    fail_under: Annotated[
        float | None, Option(min=0, max=1, help="Exit with 1 below this score, from 0 to 1.")
    ] = None,
    junit: Annotated[Path | None, Option(help="Write each row's result as JUnit XML.")] = None,
    graph: o.OptionalGraph = None,
    exclude: o.Exclude = None,
    query_timeout: o.QueryTimeout = 10.0,
    allow_writes: o.AllowWrites = False,
    allow_tool: o.AllowTool = None,
    scorer: o.ScorerName = None,
    endpoint: o.Endpoint = None,
    model: o.ModelName = None,
    judge_model: o.JudgeModel = None,
    judge_endpoint: o.JudgeEndpoint = None,
    concurrency: o.Concurrency = 8,
    json: o.Json = False,
) -> None:
    """Score a workflow on a dataset."""
    import asyncio
    from statistics import fmean

    from ..common.errors import InfrastructureError, InputError
    from ..common.files import write_atomic
    from ..llm.roles import open_models
    from .inputs import dataset_of, graph_of, system_of
    from .junit import junit as as_junit
    from .trials import score_all

    if junit and (junit.is_dir() or junit.resolve() in (workflow.resolve(), dataset.resolve())):
        raise InputError(f"{junit}: --junit needs a file of its own")
    system = system_of(workflow, allow_tool)
    models = open_models(
        endpoints=endpoint,
        model=model,
        judge_model=judge_model,
        judge_endpoint=judge_endpoint,
        concurrency=concurrency,
        announce=note,
    )
    with graph_of(graph, exclude, query_timeout, allow_writes) as db:
        data = dataset_of(dataset, db)
        scoring = score_all(
            [system],
            data.data,
            db,
            models,
            scorer=scorer,
            allow_tools=allow_tool or (),
            concurrency=concurrency,
        )
        [outcomes], spend = asyncio.run(scoring)
    if junit:
        write_atomic(junit, as_junit(data.name, data.data, outcomes))
    scored = [(row, outcome) for row, outcome in zip(data.data, outcomes, strict=True) if outcome]
    if not scored:
        raise InfrastructureError("the judge gave no readable verdict on any row")
    score, unscored = fmean(outcome.score for _, outcome in scored), len(outcomes) - len(scored)
    levels = {
        level: [outcome.score for row, outcome in scored if row.level == level]
        for level in sorted({row.level for row, _ in scored if row.level})
    }
    if json:
        emit_json(
            {
                "score": score,
                "rows": len(scored),
                "unscored": unscored,
                "tokens": spend.tokens,
                "by_level": {k: {"score": fmean(v), "rows": len(v)} for k, v in levels.items()},
                "results": [
                    {
                        "task": row.task,
                        "expected": row.verifier,
                        "answer": out.answer,
                        "score": out.score,
                        "reason": out.reason,
                    }
                    for row, out in scored
                ],
            }
        )
    else:
        rest = f" ({unscored} more had no verdict)" if unscored else ""
        say(f"Score: {score:.1%} on {len(scored)} rows{rest}, for {spend.tokens:,} tokens.")
        if levels:
            table(
                ["level", "rows", "score"],
                [(k, len(v), f"{fmean(v):.0%}") for k, v in levels.items()],
            )
    if fail_under is not None and score < fail_under:
        note(f"error: the score {score:.3f} is under {fail_under:g}")
        raise Exit(1)
