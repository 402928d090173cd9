"""What a search gives to the code that proposes an edit of an agent system."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from ..dataset.model import Row
from ..search import evidence
from ..search.problem import Context, Outcome, Proposal
from .bank import Bank
from .edits import AgenticConfigSection, Configure, Edit, apply_edits
from .runtime.tools import Toolbox
from .system import AgentSystem, Operator

MaybeProposal = Proposal[AgentSystem] | None


@dataclass(frozen=True)
class Scope:
    """What holds for a whole search."""

    task_desc: str
    grain: frozenset[AgenticConfigSection]
    toolbox: Toolbox
    training: tuple[Row, ...]
    attempts: int = 2
    """How many tries the optimizer gets to write a valid edit."""
    draw_bank: Callable[[], Awaitable[Bank]] | None = None
    made_rows: bool = False
    """Whether Trellis made the rows, as against the user."""
    has_capable_optimizer: bool = False
    has_strong_model: bool = False


@dataclass(frozen=True)
class Expansion:
    """One chance to edit a workflow. Nothing of a validation or test row is in it."""

    kind: str
    scope: Scope
    context: Context[AgentSystem]

    @property
    def system(self) -> AgentSystem:
        return self.context.parent.staffed()

    async def failures(self, at_least: int = 0) -> list[tuple[Row, Outcome]]:
        """Training rows that the workflow got wrong. More are run if too few are known."""
        return await evidence.failures(self.context, at_least)

    async def culprit(self, among: list[Operator]) -> Operator:
        """The operator that is blamed most often, or else any."""
        if not among:
            raise ValueError("no operator can take this edit")
        return (await evidence.suspects(self.context, among))[0]

    def propose(
        self, *edits: Edit, reflection: str = "", studied: tuple[str, ...] = ()
    ) -> Proposal[AgentSystem]:
        description = "; ".join(edit.describe() for edit in edits)
        return Proposal(apply_edits(self.system, edits), description, reflection, studied)


@dataclass(frozen=True)
class EditKind:
    propose: Callable[[Expansion], Awaitable[MaybeProposal]]
    """Gives None when there is no such edit to make."""
    weight: float
    """How promising it is, before the search has learnt which kinds pay. Most have 1 or 2."""
    sections: tuple[AgenticConfigSection, ...] = (AgenticConfigSection.OPERATORS,)
    """It is on offer if the search may change any of these."""


def turning_on(**settings: object) -> Callable[[Expansion], Awaitable[MaybeProposal]]:
    """The edit that gives these settings to an operator that writes Cypher and lacks them."""

    async def propose(expansion: Expansion) -> MaybeProposal:
        operators = expansion.system.operators_with_cypher()
        lacking = [x for x in operators if not settings.items() <= x.settings.model_dump().items()]
        operator = await expansion.culprit(lacking)
        return expansion.propose(Configure(operator=operator.id, changes=settings))

    return propose


def tool_calls(outcome: Outcome) -> list[dict[str, Any]]:
    """The tool steps of a trace. A user's own evaluator may leave any trace, or none."""
    steps = outcome.trace.get("steps", ()) if isinstance(outcome.trace, dict) else ()
    return [step for step in steps if isinstance(step, dict) and step.get("kind") == "tool"]
