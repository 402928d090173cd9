"""trellis eval"""

from collections import Counter
from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, cast

from typer import Option

from ..jobs.options import FlowOptions, GraphOptions
from . import options as o
from .groups import JudgedModels, with_groups
from .output import emit_json, note, print_stand_ins, say, status, table

if TYPE_CHECKING:
    from ..jobs.scores import EvaluationResult

T = TypeVar("T")


@with_groups
def command(
    workflow: o.WorkflowFile,
    dataset: o.DatasetFile,
    fail_under: o.FailUnder = None,
    junit: Annotated[Path | None, Option(help="Write each row's result as JUnit XML.")] = None,
    *,
    source: GraphOptions,
    models: JudgedModels,
    flow: FlowOptions,
    allow_tool: o.AllowTool = None,
    scorer: o.ScorerName = None,
    json: o.Json = False,
) -> None:
    """Score a workflow on a dataset."""
    from ..jobs.evaluate import aevaluate

    job = partial(
        aevaluate,
        workflow,
        dataset,
        source,
        fail_under=fail_under,
        junit=junit,
        scorer=scorer,
        models=models,
        concurrency=models.concurrency,
        allow_tools=allow_tool or (),
        flow=flow,
    )
    run_gate(job, partial(_print, json=json))


def run_gate(job: Callable[..., Coroutine[Any, Any, T]], show: Callable[[T], None]) -> None:
    """The scores are shown whether the gate passes or fails."""
    import asyncio

    from ..jobs.scores import GateFailed

    try:
        with status() as progress:
            result = asyncio.run(job(progress=progress))
    except GateFailed as failure:
        show(cast(T, failure.result))
        raise
    show(result)


def outdated_rows(result: "EvaluationResult") -> list[dict[str, str]]:
    return [{"task": row.task, "reason": why} for row, why in result.outdated]


def _print(result: "EvaluationResult", json: bool) -> None:
    scored = [one for one in result.rows if one.score is not None]
    unscored, counts = len(result.rows) - len(scored), Counter(one.row.level for one in scored)
    levels = [(level, counts[level], score) for level, score in result.by_level.items()]  # type: ignore[index]
    for reason, count in Counter(one.reason for one in scored if not one.answer).most_common(1):
        if count > max(len(scored) / 2, 1):
            note(f"warning: {count} of {len(scored)} rows got no answer: {reason}")
    if json:
        emit_json(
            {
                "score": result.score,
                "rows": len(scored),
                "unscored": unscored,
                "outdated": outdated_rows(result),
                "tokens": result.tokens,
                "stand_ins": result.stand_ins,
                "by_level": {name: {"score": score, "rows": n} for name, n, score in levels},
                "results": [
                    {
                        "task": one.row.task,
                        "expected": one.row.verifier,
                        "answer": one.answer,
                        "score": one.score,
                        "reason": one.reason,
                    }
                    for one in scored
                ],
            }
        )
        return
    rest = f" ({unscored} more had no verdict)" if unscored else ""
    say(f"Score: {result.score:.1%} on {len(scored)} rows{rest}, for {result.tokens:,} tokens.")
    print_stand_ins(result.stand_ins)
    if levels:
        table(["level", "rows", "score"], [(name, n, f"{s:.0%}") for name, n, s in levels])
