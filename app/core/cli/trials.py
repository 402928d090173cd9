"""Scoring whole workflows on a dataset, for `eval` and `compare`."""

from collections.abc import Collection, Sequence

from ..agents.system import AgentSystem
from ..dataset.model import Row
from ..graphdb.base import GraphDb
from ..llm.model import Models
from ..runtime.outside import open_toolbox
from ..scoring.custom import load_scorer
from ..scoring.verdict import Unscored
from ..search.evaluation import run_rows
from ..search.ledger import Ledger
from ..search.problem import Outcome
from ..store.folder import RunStore
from ..store.records import Spend
from ..workflow.workflow_generator.mcts_workflow_generator.evaluator import LLMEvaluator
from ..workflow.workflow_generator.mcts_workflow_generator.model import Trial
from .output import note, status


async def score_all(
    systems: Sequence[AgentSystem],
    rows: Sequence[Row],
    graph: GraphDb | None,
    models: Models,
    *,
    scorer: str | None,
    allow_tools: Collection[str],
    concurrency: int,
) -> tuple[list[list[Outcome | None]], Spend]:
    """Each workflow's outcome on each row. None stands for a row that the judge left unscored."""
    evaluator = LLMEvaluator(load_scorer(scorer) if scorer else None)
    ledger = Ledger(RunStore(None), models)
    tasks = {row.task.strip() for row in rows}
    for system in systems:
        if seen := sum(e.task in tasks for o in system.operators for e in o.examples):
            note(f"warning: {seen} rows are among a workflow's own examples, which flatters it")

    async def score(system: AgentSystem) -> list[Outcome | None]:
        listed = {tool.name for tool in system.tools}
        allowed = listed.intersection(allow_tools) if len(systems) > 1 else allow_tools
        done = 0
        async with open_toolbox(system, graph, allowed) as toolbox:
            toolbox.require_for(rows)
            await models.check()

            async def run(row: Row) -> Outcome | None:
                nonlocal done
                show(f"{done} of {len(rows)} rows, {ledger.spend().tokens:,} tokens")
                try:
                    return await evaluator.evaluate(Trial(system, row, ledger.models, toolbox))
                except Unscored:
                    return None
                finally:
                    done += 1

            with status() as show:
                return await run_rows(run, rows, concurrency)

    try:
        return [await score(system) for system in systems], ledger.spend()
    finally:
        await models.aclose()
