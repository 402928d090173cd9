"""trellis eval"""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from . import flow_options as f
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
    output: f.Output = None,
    fixtures: f.Fixtures = None,
    allow_host: f.AllowHost = None,
    env: f.Env = None,
    endpoint: o.Endpoint = None,
    model: o.ModelName = None,
    judge_model: o.JudgeModel = None,
    judge_endpoint: o.JudgeEndpoint = None,
    concurrency: o.Concurrency = 8,
    json: o.Json = False,
) -> None:
    """Score a workflow on a dataset."""
    from statistics import fmean

    from ..common.errors import InputError
    from ..common.files import write_atomic
    from .junit import junit as as_junit
    from .trials import Setup, score_all

    if junit and (junit.is_dir() or junit.resolve() in (workflow.resolve(), dataset.resolve())):
        raise InputError(f"{junit}: --junit needs a file of its own")
    setup = Setup(
        dataset=dataset,
        graph=graph,
        exclude=exclude,
        query_timeout=query_timeout,
        allow_writes=allow_writes,
        allow_tool=allow_tool,
        scorer=scorer,
        flow=f.FlowOptions(output, fixtures, allow_host, env),
        endpoint=endpoint,
        model=model,
        judge_model=judge_model,
        judge_endpoint=judge_endpoint,
        concurrency=concurrency,
    )
    scores = score_all([workflow], setup)
    data, [outcomes], spend = scores.dataset, scores.outcomes, scores.spend
    if junit:
        write_atomic(junit, as_junit(data.name, data.data, outcomes))
    scored = [(row, outcome) for row, outcome in zip(data.data, outcomes, strict=True) if outcome]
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
