"""Runs a workflow on a row, and scores what it gave."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from ....agents.runtime.answer import Answer
from ....agents.runtime.runner import Runtime
from ....agents.system import AgentSystem
from ....agents.techniques.proposing import shortcut_basis
from ....dataset.model import Row
from ....scoring.scorer import Scorer
from ....scoring.verdict import RIGHT, Attempt, Unscored, Verdict, wrong
from ....search.problem import Outcome
from .model import Trial


class Evaluator(ABC):
    @abstractmethod
    async def evaluate(self, trial: Trial) -> Outcome:
        """Raise InfrastructureError for an outage, so that it is not taken for a bad workflow."""

    def reaches(self, parent: AgentSystem, child: AgentSystem, outcome: Outcome) -> bool:
        """False if `child` is sure to repeat the parent's outcome, which it then inherits."""
        return True


class LLMEvaluator(Evaluator):
    """Matches answers in code where that is sure, and asks the judge otherwise."""

    def __init__(self, scorer: Callable[[Row, str], Any] | None = None) -> None:
        """`scorer` replaces both: it takes the row and the answer, and gives 0 to 1."""
        self.scorer = scorer

    async def evaluate(self, trial: Trial) -> Outcome:
        row = trial.row
        runtime = Runtime(trial.system, trial.models.executor, trial.toolbox, trial.models.strong)
        answer = await runtime.ask(row.task, may_write=row.task_type == "non-query")
        if answer.declined:  # By a content filter, which says nothing about the workflow.
            raise Unscored(answer.failure)
        if answer.failure:
            verdict = Verdict(0.0, answer.failure)
        elif answer.status in ("ambiguous", "unanswerable", "chat") and not self.scorer:
            verdict = wrong(f"it gave no answer: {answer.text}") if row.answerable else RIGHT
        else:
            scorer = Scorer(trial.models.judge, trial.toolbox.graph, self.scorer)
            verdict = await scorer.score(row, Attempt(answer.text, answer.rows, answer.writes))
        trace = {
            "steps": [asdict(step) for step in answer.steps],
            "experts": list(answer.experts),
            "queries": list(answer.queries),
            "scored_by": verdict.by,
        }
        blame = _blame(answer) if verdict.score < 1 else None
        # A bad query is a wrong answer, which edits can fix. A fault is an unusable reply.
        ended_on_tool = bool(answer.steps) and answer.steps[-1].kind == "tool"
        fault = "" if ended_on_tool else answer.failure or ""
        tokens = answer.usage.total
        return Outcome(verdict.score, verdict.reason, answer.text, trace, blame, tokens, fault)

    def reaches(self, parent: AgentSystem, child: AgentSystem, outcome: Outcome) -> bool:
        """False if the leader sees the same experts, and those that ran this row are unchanged."""
        experts = outcome.trace.get("experts") if isinstance(outcome.trace, dict) else None
        if not experts:
            return True
        if {step["kind"] for step in outcome.trace.get("steps", ())} == {"tool"}:
            return shortcut_basis(parent.staffed()) != shortcut_basis(child.staffed())
        return _behaviour(parent.staffed(), experts) != _behaviour(child.staffed(), experts)


def _blame(answer: Answer) -> str:
    """The operator whose last tool call went wrong, or else the one that gave the answer."""
    last = {step.operator: step for step in answer.steps if step.kind == "tool"}
    return next((operator for operator, step in last.items() if step.failed), answer.operator)


def _behaviour(system: AgentSystem, experts: list[str]) -> object:
    used = [expert for expert in system.experts if expert.name in experts]
    operators = [system.operator(id) for expert in used for id in expert.predecessors()]
    actions = [*system.leader_actions, *(id for operator in operators for id in operator.actions)]
    return (
        (system.reasoner, system.glossary, system.bank, system.confirmed),
        [(expert.name, expert.desc) for expert in system.experts],
        [expert.chains for expert in used],
        operators,
        [system.action(id) for id in actions],
    )
