"""trellis compare"""

from . import options as o
from .output import emit_json, note, say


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
    endpoint: o.Endpoint = None,
    model: o.ModelName = None,
    judge_model: o.JudgeModel = None,
    judge_endpoint: o.JudgeEndpoint = None,
    concurrency: o.Concurrency = 8,
    json: o.Json = False,
) -> None:
    """Score two workflows on the same rows: B's gain over A, with a paired 95% interval."""
    import asyncio

    from ..common.errors import InfrastructureError
    from ..llm.roles import open_models
    from ..search.interval import held_out
    from .inputs import dataset_of, graph_of, system_of
    from .summary import levels_table, points
    from .trials import score_all

    systems = [system_of(path, allow_tool) for path in (a, b)]
    models = open_models(
        endpoints=endpoint,
        model=model,
        judge_model=judge_model,
        judge_endpoint=judge_endpoint,
        concurrency=concurrency,
        announce=note,
    )
    with graph_of(graph, exclude, query_timeout, allow_writes) as db:
        rows = dataset_of(dataset, db).data
        scoring = score_all(
            systems,
            rows,
            db,
            models,
            scorer=scorer,
            allow_tools=allow_tool or (),
            concurrency=concurrency,
        )
        outcomes, spend = asyncio.run(scoring)
    first, second = ([out.score if out else None for out in side] for side in outcomes)
    found = held_out(list(zip(rows, first, second, strict=True)), same=systems[0] == systems[1])
    if not found.rows:
        raise InfrastructureError("the judge gave no readable verdict on any row")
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
