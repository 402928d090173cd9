"""trellis compare"""

from . import flow_options as f
from . import options as o
from .output import emit_json, say


def command(
    a: o.WorkflowFile,
    b: o.WorkflowFile,
    dataset: o.DatasetFile,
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
    """Score two workflows on the same rows: B's gain over A, with a paired 95% interval."""
    from ..search.interval import held_out
    from .summary import levels_table, points
    from .trials import Setup, score_all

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
    scores = score_all([a, b], setup)
    rows, outcomes, spend = scores.dataset.data, scores.outcomes, scores.spend
    first, second = ([out.score if out else None for out in side] for side in outcomes)
    found = held_out(list(zip(rows, first, second, strict=True)), same=scores.same)
    costs = [round(sum(out.tokens for out in side if out) / len(rows)) for side in outcomes]
    if json:
        figures = found.model_dump(mode="json", exclude={"verdict", "significant"})
        emit_json(figures | {"tokens_per_row": costs, "tokens": spend.tokens})
        return
    low, high = found.interval
    verdict = (
        "B is better" if low > 0 else "A is better" if high < 0 else "No evidence of a difference"
    )
    say(f"{verdict}. B against A on {found.rows} rows: {points(found)}.")
    say(f"B fixes {found.fixed} rows and breaks {found.broken}.")
    say(f"Tokens a row: A {costs[0]:,}, B {costs[1]:,}.")
    levels_table(found, "A", "B")
