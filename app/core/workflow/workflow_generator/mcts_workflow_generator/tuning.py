"""Edits that code can propose from the traces alone, with no model."""

from itertools import pairwise

from ....agents.edits import (
    Configure,
    DeleteExpert,
    DeleteOperator,
    Edit,
    SetActions,
    SetExamples,
    SetLessons,
    SetReasoner,
    SetTools,
)
from ....agents.merge import merge
from ....agents.system import ALGORITHM_TOOLS, CYPHER_TOOL, AgentSystem, Operator
from ....dataset.render import render_rows
from ....search.problem import Proposal
from .model import AgenticConfigSection, Expansion, tool_calls

Proposed = Proposal[AgentSystem] | None

_MOST_RETRIES = 3
_MOST_VOTES = 5
_NOTHING = (render_rows([]), render_rows([[0]]))


def callers(system: AgentSystem) -> list[Operator]:
    return [operator for operator in system.operators_in_use() if system.tools_of(operator)]


async def retry(expansion: Expansion) -> Proposed:
    operator = await expansion.culprit(callers(expansion.system))
    settings = operator.settings
    calls = [calls[-1] for _, out in await expansion.failures(2) if (calls := tool_calls(out))]
    errors = sum(call["failed"] for call in calls)
    changes: dict[str, object] = {}
    if errors and settings.retries < _MOST_RETRIES:
        changes["retries"] = settings.retries + 1
    if not settings.retry_empty and any(call["output"] in _NOTHING for call in calls):
        changes = {"retries": max(1, settings.retries), **changes, "retry_empty": True}
    changes |= await starting_over(expansion, operator)
    if not changes:
        return None
    reflection = "Some failures end on a query that gave an error or nothing."
    return expansion.propose(
        Configure(operator=operator.id, changes=changes), reflection=reflection
    )


async def starting_over(expansion: Expansion, operator: Operator) -> dict[str, object]:
    """Settings for an operator whose corrections mostly fail again. Otherwise none."""
    corrections = [
        second["failed"]
        for _, outcome in await expansion.context.outcomes()
        for first, second in pairwise(tool_calls(outcome))
        if first["failed"] and first.get("operator") == second.get("operator") == operator.id
    ]
    if operator.settings.retry_afresh or sum(corrections) <= max(1, len(corrections) / 2):
        return {}
    return {"retries": max(2, operator.settings.retries), "retry_afresh": True}


async def vote(expansion: Expansion) -> Proposed:
    operator = await expansion.culprit(expansion.system.operators_in_use())
    if (votes := operator.settings.votes + 2) > _MOST_VOTES:
        return None
    return expansion.propose(Configure(operator=operator.id, changes={"votes": votes}))


async def switch_output(expansion: Expansion) -> Proposed:
    operator = await expansion.culprit(callers(expansion.system))
    output = "words" if operator.settings.output == "rows" else "rows"
    return expansion.propose(Configure(operator=operator.id, changes={"output": output}))


async def switch_reasoner(expansion: Expansion) -> Proposed:
    dual = expansion.system.reasoner == "DUAL"
    return expansion.propose(SetReasoner(reasoner="MONO" if dual else "DUAL"))


async def merge_branches(expansion: Expansion) -> Proposed:
    for branch in expansion.context.branches:
        merged = merge(branch.ancestor.staffed(), expansion.system, branch.candidate.staffed())
        if merged not in (expansion.system, branch.candidate):
            return Proposal(merged, f"merge with round {branch.round_number}")
    return None


async def simplify(expansion: Expansion) -> Proposed:
    """Take one thing away. On a tie the cheaper workflow wins."""
    system = expansion.system
    edits: list[Edit] = []
    for operator in system.operators_in_use():
        id, shots = operator.id, operator.settings.shots
        if shots and shots > 1:
            edits.append(SetExamples(operator=id, examples=operator.examples, shots=shots // 2))
        elif operator.examples:
            half = operator.examples[: len(operator.examples) // 2]
            edits.append(SetExamples(operator=id, examples=half))
        if operator.lessons:
            edits.append(SetLessons(operator=id, lessons=()))
        if operator.settings.votes > 1:
            edits.append(Configure(operator=id, changes={"votes": 1}))
        if all(set(expert.predecessors()) != {id} for expert in system.experts):
            edits.append(DeleteOperator(operator=id))
    if len(system.experts) > 1 and AgenticConfigSection.EXPERTS in expansion.scope.grain:
        edits += [DeleteExpert(expert=expert.name) for expert in system.experts]
    return expansion.propose(expansion.context.rng.choice(edits)) if edits else None


async def choose_actions(expansion: Expansion) -> Proposed:
    """Add an action whose tools the training rows call for, or drop one that none calls for."""
    system, needed = expansion.system, await _needed(expansion)
    operator = await expansion.culprit(callers(system) or system.operators_in_use())
    missing = needed - {tool.name for tool in system.tools_of(operator)}
    offered = [id for chain in system.toolkit for id in chain if _names(system, id) & missing]
    idle = [id for id in operator.actions if not _names(system, id) & needed]
    idle = [id for id in idle if _names(system, id) & set(ALGORITHM_TOOLS)] or idle
    if offered:
        actions, why = (*operator.actions, offered[0]), "Training rows call for its tools."
    elif idle and len(operator.actions) > 1:
        gone = expansion.context.rng.choice(idle)
        actions = tuple(id for id in operator.actions if id != gone)
        why = f"No training row calls for {gone}."
    else:
        return None
    return expansion.propose(SetActions(operator=operator.id, actions=actions), reflection=why)


async def choose_tools(expansion: Expansion) -> Proposed:
    """Drop the algorithms that no training row calls for: each is paid for in every prompt."""
    system = expansion.system
    idle = set(ALGORITHM_TOOLS) - await _needed(expansion)
    edits = [
        SetTools(
            action=id,
            tools=tuple(t for t in system.action(id).tools if system.tool(t).name not in idle),
        )
        for id in dict.fromkeys(id for o in system.operators_in_use() for id in o.actions)
        if _names(system, id) & idle
    ]
    reflection = "No training row calls for the others."
    return expansion.propose(*edits, reflection=reflection) if edits else None


def _names(system: AgentSystem, action: str) -> set[str]:
    return {system.tool(id).name for id in system.action(action).tools}


async def _needed(expansion: Expansion) -> set[str]:
    """Tools that solve a training row, by the row's own account or in a right answer's trace."""
    needed = {
        row.algorithm.tool if row.algorithm else CYPHER_TOOL for row in expansion.context.rows
    }
    for _, outcome in await expansion.context.outcomes():
        needed.update(call["name"] for call in tool_calls(outcome) if outcome.score >= 1)
    return needed
