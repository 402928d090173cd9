"""Scoring workflows on a dataset."""

import logging
from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial
from pathlib import Path

from ..agents.runtime.external_tools import open_toolbox
from ..agents.system import AgentSystem
from ..common.errors import InfrastructureError, InputError
from ..common.files import write_atomic
from ..dataset.model import Row, WorkflowTrainDataset
from ..graphdb.base import GraphDb
from ..llm.model import Models
from ..scoring.custom import ScoringFunction
from ..scoring.verdict import Unscored
from ..search.evaluation import run_rows
from ..search.faults import stop_on_common_fault, warn_of_faults
from ..search.interval import held_out
from ..search.ledger import Ledger
from ..search.problem import Outcome
from ..store.folder import RunStore
from ..workflow.workflow_generator.mcts_workflow_generator.evaluator import LLMEvaluator
from ..workflow.workflow_generator.mcts_workflow_generator.model import Trial
from .forms import blocking
from .graphs import graph_options
from .inputs import (
    AnyDataset,
    AnyGlossary,
    AnyGraph,
    AnyModels,
    AnyPath,
    AnyWorkflow,
    Inputs,
    NothingToScore,
    SetAside,
    refuse_options,
    scorer_of,
)
from .junit import as_junit
from .options import FlowOptions
from .scores import ComparisonResult, EvaluationResult, GateFailed, RowScore

RunRow = Callable[[Row, Models], Awaitable[Outcome]]
Opened = tuple[RunRow, WorkflowTrainDataset, list[str]]
"""A workflow's runner, its rows, and what stands in for its services."""
Show = Callable[[str], None]

_log = logging.getLogger(__name__)


async def aevaluate(
    workflow: AnyWorkflow,
    dataset: AnyDataset,
    graph: AnyGraph | None = None,
    *,
    glossary: AnyGlossary | None = None,
    fail_under: float | None = None,
    junit: AnyPath | None = None,
    scorer: str | ScoringFunction | None = None,
    models: AnyModels | None = None,
    concurrency: int = 8,
    allow_tools: Collection[str] = (),
    flow: FlowOptions | None = None,
    progress: Show | None = None,
) -> EvaluationResult:
    """Score a workflow on a dataset.

    Args:
        workflow: A workflow file, a run folder, or what another job or `load_workflow` returned.
        dataset: A file of rows, a dataset, or a list of rows.
        graph: A `bolt://` address, a graph file or folder, or an open graph.
        glossary: A glossary or its file, in place of the one in the workflow.
        fail_under: The lowest score that passes, from 0 to 1.
        junit: A file for each row's result, as JUnit XML.
        scorer: Your own `function(row, answer)` that gives 0 to 1, or `FILE.py:FUNCTION`.
        models: A model's name, or what `open_models` returned. By default, the settings'.
        concurrency: Rows in flight at once.
        allow_tools: The workflow's Python and MCP tools that may run.
        flow: What a Dify or Coze flow is run with.
        progress: Is called with a line of text as rows are run.

    Raises:
        GateFailed: The score is under `fail_under`, or rows no longer fit the graph. With no
            `fail_under`, only rows that state their answer count for this.

    Example:
        >>> result = evaluate("workflow.yml", "rows.json", graph="library.cypher")
        >>> result.score, len(result.rows)
        (0.2, 30)
    """
    _require_share(fail_under)
    xml = Path(junit).expanduser() if junit else None
    async with Inputs() as inputs:
        try:
            opened = await _open(
                inputs, [workflow], dataset, graph, glossary, scorer, allow_tools, flow
            )
        except NothingToScore as error:
            if xml and error.outdated:
                inputs.check_outputs(xml)
                write_atomic(xml, as_junit(error.name, [], error.outdated))
            raise
        [(run, rows, stand_ins)], outdated, _ = opened
        ready = inputs.models(models, concurrency)
        if xml:
            inputs.check_outputs(xml)
        await ready.check()
        ledger = Ledger(RunStore(None), ready)
        result = await _score(run, rows.data, outdated, stand_ins, ledger, concurrency, progress)
    if xml:
        write_atomic(xml, as_junit(rows.name, result.rows, outdated))
    _gate(result, result, fail_under)
    return result


async def acompare(
    a: AnyWorkflow,
    b: AnyWorkflow,
    dataset: AnyDataset,
    graph: AnyGraph | None = None,
    *,
    glossary: AnyGlossary | None = None,
    fail_under: float | None = None,
    scorer: str | ScoringFunction | None = None,
    models: AnyModels | None = None,
    concurrency: int = 8,
    allow_tools: Collection[str] = (),
    flow: FlowOptions | None = None,
    progress: Show | None = None,
) -> ComparisonResult:
    """Score two workflows on the same rows, and give B's gain over A with a 95% interval.

    Args:
        a: The workflow to beat, in any form that `evaluate` takes.
        b: The other workflow.
        fail_under: The lowest score of B that passes. The other arguments are as for `evaluate`.

    Raises:
        GateFailed: As `evaluate` does.

    Example:
        >>> result = compare("workflow.yml", "better.yml", "rows.json", graph="library.cypher")
        >>> result.a.score, result.b.score, result.paired.fixed, result.paired.significant
        (0.2, 1.0, 24, True)
    """
    _require_share(fail_under)
    async with Inputs() as inputs:
        opened = await _open(inputs, [a, b], dataset, graph, glossary, scorer, allow_tools, flow)
        runs, outdated, same = opened
        await (ready := inputs.models(models, concurrency)).check()
        ledger = Ledger(RunStore(None), ready)
        first, second = [
            await _score(run, rows.data, outdated, stand_ins, ledger, concurrency, progress)
            for run, rows, stand_ins in runs
        ]
    pairs = [(x.row, x.score, y.score) for x, y in zip(first.rows, second.rows, strict=True)]
    if all(None in pair[1:] for pair in pairs):
        raise InfrastructureError("no row has a verdict for both workflows")
    result = ComparisonResult(first, second, held_out(pairs, same=same))
    _gate(result, second, fail_under)
    return result


evaluate, compare = blocking(aevaluate), blocking(acompare)


async def _open(
    inputs: Inputs,
    given: Sequence[AnyWorkflow],
    dataset: AnyDataset,
    graph: AnyGraph | None,
    glossary: AnyGlossary | None,
    scorer: str | ScoringFunction | None,
    allow_tools: Collection[str],
    flow: FlowOptions | None,
) -> tuple[list[Opened], SetAside, bool]:
    """Each workflow's runner with its rows, the outdated rows, and whether all are one workflow.

    All are opened first, so that the second is not refused after the first has been paid for.
    """
    workflows = [inputs.workflow(one, allow_tools) for one in given]
    agents = sum(isinstance(one, AgentSystem) for one in workflows)
    if agents == len(workflows):
        refuse_options(vars(flow or FlowOptions()), "an agent workflow")
    else:
        has_graph = isinstance(graph, GraphDb) or graph_options(graph).graph
        refuse_options({"graph": has_graph, "allow_tool": not agents and allow_tools}, "a flow")
    db, function = await inputs.graph(graph, glossary), scorer_of(scorer)
    outdated: SetAside = []
    if agents:
        answered, outdated = await inputs.answered(dataset, db)
    runs: list[Opened] = []
    for one in workflows:
        if isinstance(one, AgentSystem):
            listed = {tool.name for tool in one.tools}
            allowed = [name for name in allow_tools if agents == 1 or name in listed]
            runs.append((await _agent(inputs, one, answered, db, function, allowed), answered, []))
            tasks = {row.task.strip() for row in answered.data}
            quoted = sum(e.task in tasks for o in one.operators for e in o.examples)
        else:
            from ..flows.tuning.problem import quoted_rows
            from .flow_inputs import flow_evaluator

            options = flow or FlowOptions()
            evaluator, rows = await flow_evaluator(inputs, one.flow, dataset, options, function)
            rows = rows.model_copy(update={"data": evaluator.mapper.fit(rows.data)})
            await evaluator.require_runnable(rows.data[0])
            runs.append((partial(evaluator.run, evaluator.flow), rows, evaluator.stand_ins))
            quoted = len(quoted_rows(one.flow, rows.data))
        if quoted:
            _log.warning("%d rows are among a workflow's own examples, which flatters it", quoted)
    return runs, outdated, workflows[0] == workflows[-1]


async def _agent(
    inputs: Inputs,
    system: AgentSystem,
    dataset: WorkflowTrainDataset,
    graph: GraphDb | None,
    scorer: ScoringFunction | None,
    allow_tools: Collection[str],
) -> RunRow:
    toolbox = await inputs.enter_async_context(open_toolbox(system, graph, allow_tools))
    toolbox.require_for(dataset.data)
    return lambda row, models: LLMEvaluator(scorer).evaluate(Trial(system, row, models, toolbox))


async def _score(
    run: RunRow,
    rows: list[Row],
    outdated: SetAside,
    stand_ins: list[str],
    ledger: Ledger,
    concurrency: int,
    progress: Show | None,
) -> EvaluationResult:
    faults: list[str] = []
    before = ledger.spend().tokens

    async def score_row(row: Row) -> RowScore:
        if progress:
            progress(f"{len(faults)} of {len(rows)} rows, {ledger.spend().tokens:,} tokens")
        try:
            out = await run(row, ledger.models)
            fault, scored = out.fault, RowScore(row, out.score, out.answer, out.reason, out.tokens)
        except Unscored as error:
            fault, scored = str(error), RowScore(row, None, "", str(error), 0)
        faults.append(fault)
        stop_on_common_fault(faults, len(rows))
        return scored

    if concurrency < 1:
        raise InputError(f"concurrency must be at least 1, not {concurrency}")
    scores = await run_rows(score_row, rows, concurrency)
    if all(one.score is None for one in scores):
        raise InfrastructureError(f"there was no readable verdict on any row: {faults[0]}")
    warn_of_faults(faults)
    return EvaluationResult(ledger.spend().tokens - before, scores, outdated, stand_ins)


def _require_share(fail_under: float | None) -> None:
    if fail_under is not None and not 0 <= fail_under <= 1:
        raise InputError(f"fail_under must be from 0 to 1, not {fail_under}")


def _gate(
    result: EvaluationResult | ComparisonResult, scores: EvaluationResult, fail_under: float | None
) -> None:
    """A row that states no answer may never have fitted, so it fails only a gate that was set."""
    problems = []
    if fail_under is not None and scores.score < fail_under:
        problems.append(f"the score {scores.score:.3f} is under {fail_under:g}")
    if failing := [one for one in scores.outdated if one[0].verifier or fail_under is not None]:
        (row, why), total = failing[0], len(scores.rows) + len(scores.outdated)
        problems.append(f"{len(failing)} of {total} rows are outdated, such as {row.task!r}: {why}")
    if problems:
        error = GateFailed("; ".join(problems))
        error.result = result
        raise error
