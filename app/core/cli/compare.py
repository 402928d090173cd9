"""trellis compare"""

from functools import partial
from typing import TYPE_CHECKING

from ..jobs.options import FlowOptions, GraphOptions
from . import options as o
from .eval import outdated_rows, run_gate
from .groups import JudgedModels, with_groups
from .output import emit_json, print_stand_ins, say

if TYPE_CHECKING:
    from ..jobs.scores import ComparisonResult


@with_groups
def command(
    a: o.WorkflowFile,
    b: o.WorkflowFile,
    dataset: o.DatasetFile,
    fail_under: o.FailUnder = None,
    *,
    source: GraphOptions,
    models: JudgedModels,
    flow: FlowOptions,
    allow_tool: o.AllowTool = None,
    scorer: o.ScorerName = None,
    json: o.Json = False,
) -> None:
    """Score two workflows on the same rows: B's gain over A, with a paired 95% interval."""
    from ..jobs.evaluate import acompare

    job = partial(
        acompare,
        a,
        b,
        dataset,
        source,
        fail_under=fail_under,
        scorer=scorer,
        models=models,
        concurrency=models.concurrency,
        allow_tools=allow_tool or (),
        flow=flow,
    )
    run_gate(job, partial(_print, json=json))


def _print(result: "ComparisonResult", json: bool) -> None:
    from .summary import levels_table, points

    found, sides = result.paired, (result.a, result.b)
    costs = [round(sum(one.tokens for one in side.rows) / len(side.rows)) for side in sides]
    stand_ins = list(dict.fromkeys(line for side in sides for line in side.stand_ins))
    if json:
        figures = found.model_dump(mode="json", exclude={"verdict", "significant"})
        figures |= {"tokens_per_row": costs, "tokens": sum(side.tokens for side in sides)}
        emit_json(figures | {"outdated": outdated_rows(result.b), "stand_ins": stand_ins})
        return
    low, high = found.interval
    verdict = (
        "B is better" if low > 0 else "A is better" if high < 0 else "No evidence of a difference"
    )
    say(f"{verdict}. B against A on {found.rows} rows: {points(found)}.")
    say(f"B fixes {found.fixed} rows and breaks {found.broken}.")
    say(f"Tokens a row: A {costs[0]:,}, B {costs[1]:,}.")
    levels_table(found, "A", "B")
    print_stand_ins(stand_ins)
