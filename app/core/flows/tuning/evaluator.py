"""Runs a flow on a row, and scores what it gave."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ...common.errors import InfrastructureError, InputError
from ...dataset.model import Row
from ...llm.model import Model, Models, Reply, Request, Wrapper
from ...scoring.custom import ScoringFunction
from ...scoring.scorer import Scorer
from ...scoring.verdict import Attempt, Verdict
from ...search.problem import Outcome
from ..model.flow import Flow
from ..model.nodes import KnowledgeRetrieval
from ..model.references import uses
from ..model.scope import Scope
from ..model.values import Ref
from ..runtime.access import Access
from ..runtime.run import run_flow
from ..runtime.trace import EMPTY_REPLY, FlowRun, NodeRun, Secrets
from .masking import SecretMasking
from .preflight import require_runnable
from .prompt_text import asks_model
from .rows import RowMapper

LONGEST_QUOTED = 600

_A_DAY = 86_400
"""In effect no limit on a run, or a busy model would fail rows. Each call has its own limit."""


class FlowEvaluator:
    """Scores a flow, or an edited copy of it, on rows."""

    def __init__(
        self, flow: Flow, mapper: RowMapper, access: Access, scorer: ScoringFunction | None = None
    ) -> None:
        self.flow, self.mapper, self.masking = flow, mapper, SecretMasking(flow)
        self.access, self.scorer = replace(access, seconds=_A_DAY), scorer
        self.secrets = Secrets()
        self.stand_ins: list[str] = []
        """What stands in for the flow's services. `require_runnable` finds it."""
        # What --env gives is as secret as it would be in the file.
        given = {
            name: one.model_copy(update={"value": mapper.environment[f"env.{name}"]})
            for name, one in flow.environment.items()
            if f"env.{name}" in mapper.environment
        }
        for key in (*self.masking.hidden, *SecretMasking(Flow(environment=given)).hidden):
            self.secrets.add(key)

    async def require_runnable(self, row: Row) -> None:
        try:
            found = await require_runnable(self.flow, self.mapper.given(row), self.access)
        except InputError as error:
            raise InputError(self.secrets.hide(str(error))) from None
        self.stand_ins = self.secrets.hide(found)

    async def run(self, flow: Flow, row: Row, models: Models) -> Outcome:
        """A flow that fails scores zero. An outage, or a node that cannot run here, raises."""
        model, hide = _SecretHiding(models.executor, self.secrets), self.secrets.hide
        run = await run_flow(flow, self.mapper.given(row), model, self.access)
        if run.outage:
            raise InfrastructureError(hide(run.outage))
        if run.blocked and run.error.startswith("node "):
            raise InputError(f"this flow cannot run here: {hide(run.error)}")
        answer = hide(self.mapper.answer(run.outputs))
        if run.error or answer is None:
            missing = f"the run did not give the output {self.mapper.output}".strip()
            verdict = Verdict(0.0, " ".join(hide(run.error or missing).split()))
        else:
            verdict = await Scorer(models.judge, None, self.scorer).score(row, Attempt(answer))
        scope = Scope(flow)
        # Parallel branches end in any order, and a resumed run must see the same trace.
        places = {name: place for place, name in enumerate(scope.order)}
        steps = sorted(run.trace, key=lambda step: (step.turn, places[step.node], step.item or 0))
        trace = {
            "steps": hide([_shown(step) for step in steps if step.type != "start"]),
            "nodes": [] if run.error else list(dict.fromkeys(step.node for step in steps)),
            "values": hide(_values(scope, steps)),
            "queries": hide(_queries(scope, steps)),
            "scored_by": verdict.by,
        }
        blame = _blame(scope, steps) if verdict.score < 1 else None
        outcome = Outcome(
            verdict.score, verdict.reason, answer or "", trace, blame, run.usage.total
        )
        return replace(outcome, fault=verdict.reason) if _is_fault(scope, run, answer) else outcome


class _SecretHiding(Wrapper):
    """Keeps secrets from the model, and so from its replies, which are stored."""

    def __init__(self, inner: Model, secrets: Secrets) -> None:
        super().__init__(inner)
        self._hide = secrets.hide

    async def complete(self, request: Request) -> Reply:
        messages = tuple(replace(m, content=self._hide(m.content)) for m in request.messages)
        # Voters differ only in temperature. With one seed they would mostly draw one reply.
        seed = round(1000 * request.temperature)
        return await self.inner.complete(replace(request, messages=messages, sample=seed))


def _is_fault(scope: Scope, run: FlowRun, answer: str | None) -> bool:
    """Whether no edit of a prompt could help: the run failed at a model node or before any."""
    if not run.error:
        return answer is None
    asked = [step for step in run.trace if asks_model(scope.nodes[step.node])]
    return not asked or any(step.status == "failed" or step.note == EMPTY_REPLY for step in asked)


def _blame(scope: Scope, steps: list[NodeRun]) -> str | None:
    """The last model node that ran before the flow failed or ended."""
    last = None
    for step in steps:
        if asks_model(scope.nodes[step.node]):
            last = step.node
        if step.status == "failed":
            break
    return last


def _shown(step: NodeRun) -> dict[str, Any]:
    prompt = step.inputs.get("prompt")
    asked = isinstance(prompt, list) and step.usage.total > 0
    turns = (f"{turn['role']}: {turn['text']}" for turn in prompt or ())
    gave = step.outputs.get("text", step.outputs) if step.type in ("llm", "agent") else step.outputs
    return {
        "node": step.node,
        "operator": (step.title or step.node)
        + ("" if step.item is None else f" [{step.item}]")
        + (f", turn {step.turn}" if step.turn > 1 else ""),
        "kind": "model" if asked else "node",
        "name": step.type + (f" ({step.note})" if step.note else ""),
        "input": "\n\n".join(turns) if asked else as_text(step.inputs),
        "output": step.error or as_text(gave),
        "failed": step.status != "succeeded",
    }


def _values(scope: Scope, steps: Iterable[NodeRun]) -> dict[str, Any]:
    """What model nodes read and gave, where that is short enough to make an example of."""
    asking = [node for node in scope.nodes.values() if asks_model(node)]
    wanted = [use.ref for node in asking for use in uses(node)]
    wanted += [Ref(node.id, (name,)) for node in asking for name in node.gives()]
    outputs = {s.node: s.outputs for s in steps if s.item is None and s.status == "succeeded"}
    values = {}
    for ref in wanted:
        value: Any = outputs.get(ref.node)
        for name in ref.path:
            value = value.get(name) if isinstance(value, dict) else None
        if value is not None and len(as_text(value)) <= LONGEST_QUOTED:
            values[str(ref)] = value
    return values


def _queries(scope: Scope, steps: Iterable[NodeRun]) -> dict[str, Any]:
    """What each knowledge node was last asked."""
    asked = (step for step in steps if isinstance(scope.nodes[step.node], KnowledgeRetrieval))
    return {step.node: step.inputs.get("query") for step in asked}


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
