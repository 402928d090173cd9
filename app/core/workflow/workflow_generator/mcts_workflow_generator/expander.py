"""Makes a child of a workflow."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass

from ....agents.system import AgentSystem
from ....common.errors import InputError
from ....search.problem import Proposal
from . import examples, reflection, tuning
from .model import AgenticConfigSection as Section
from .model import Expansion, Scope

_ROWS_FOR_A_BANK = 24


class Expander(ABC):
    def kinds(self, system: AgentSystem, scope: Scope) -> Mapping[str, float]:
        """The kinds of edit on offer, with prior weights. The search learns which of them pay."""
        return {"custom": 1.0}

    @abstractmethod
    async def expand(self, expansion: Expansion) -> Proposal[AgentSystem] | None:
        """An edit of the kind `expansion.kind`, or None if there is none to make."""


@dataclass(frozen=True)
class _Kind:
    make: Callable[[Expansion], Awaitable[Proposal[AgentSystem] | None]]
    weight: float
    sections: tuple[Section, ...] = (Section.OPERATORS,)


_KINDS = {
    "nearest": _Kind(examples.nearest_examples, 8),
    "examples": _Kind(examples.fixed_examples, 6),
    "actions": _Kind(tuning.choose_actions, 2, (Section.ACTIONS,)),
    "lesson": _Kind(reflection.lesson, 2),
    "retry": _Kind(tuning.retry, 2),
    "rewrite": _Kind(reflection.rewrite, 2, (Section.OPERATORS, Section.EXPERTS)),
    "merge": _Kind(tuning.merge_branches, 2, tuple(Section)),
    "tools": _Kind(tuning.choose_tools, 1, (Section.TOOLS,)),
    "vote": _Kind(tuning.vote, 1),
    "simplify": _Kind(tuning.simplify, 1),
    "output": _Kind(tuning.switch_output, 0.5),
    "reasoner": _Kind(tuning.switch_reasoner, 0.5, (Section.EXPERTS,)),
}


class LLMExpander(Expander):
    """The model's edits, and beside them the edits that code can propose."""

    def __init__(self, kinds: Collection[str] | None = None) -> None:
        """`kinds` keeps it to some kinds of edit. `["rewrite"]` leaves only the model's."""
        self._kinds = list(_KINDS if kinds is None else kinds)
        if unknown := [kind for kind in self._kinds if kind not in _KINDS]:
            raise InputError(f"no kind of edit is called '{unknown[0]}'; choose from {[*_KINDS]}")

    def kinds(self, system: AgentSystem, scope: Scope) -> Mapping[str, float]:
        system = system.staffed()
        weights = {name: kind.weight for name, kind in _KINDS.items()}
        learners = examples.learners(system)
        if any(operator.examples for operator in learners):
            weights["examples"] = 2
        if any(operator.settings.shots for operator in learners):
            weights.update(nearest=2, examples=0.5)
        elif len(scope.training) < _ROWS_FOR_A_BANK:
            weights["nearest"] = 1
        if system.reasoner == "DUAL":
            weights["reasoner"] = 4  # It halves the calls.
        if not tuning.callers(system):
            weights.update(retry=0, output=0, tools=0)
        return {
            name: weights[name]
            for name in self._kinds
            if weights[name] and scope.grain.intersection(_KINDS[name].sections)
        }

    async def expand(self, expansion: Expansion) -> Proposal[AgentSystem] | None:
        return await _KINDS[expansion.kind].make(expansion)
