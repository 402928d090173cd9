"""Outlines a flow's steps, with the nearest templates as examples."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field

from ...common.prompts import prompt
from ...llm.model import Message
from ...llm.structured import Unusable
from ..retrieval.retriever import Retriever
from . import keywords
from .asking import Asker
from .completion import completed, missing
from .library import plan_of
from .plan import FORKS, Plan, PlanStep, walk
from .signature import Signature
from .step_choices import TOOL, StepChoices

T = TypeVar("T")

_CANDIDATES, _EXAMPLES, _FEW_EXAMPLES = 30, 4, 2
_LONGEST_EXAMPLE = 14


class _Steps(BaseModel, Generic[T]):
    steps: Annotated[list[T], Field(min_length=1, max_length=12)]


def as_reply(steps: Sequence[PlanStep]) -> list[dict[str, Any]]:
    """Steps as the model is to write them."""
    written = []
    for step in steps:
        one: dict[str, Any] = {"does": step.does, "type": step.type, "name": step.name}
        if step.tool:
            one["type"] = TOOL + step.tool
        if step.branches:
            one["branches"] = [{"when": b.when, "steps": as_reply(b.steps)} for b in step.branches]
        if step.steps:
            one["steps"] = as_reply(step.steps)
        written.append(one)
    return written


def _question(request: str, signature: Signature, *more: str) -> Message:
    return Message("user", "\n".join(filter(None, (request, str(signature), *more))))


def _examples(
    retriever: Retriever, request: str, signature: Signature, choices: StepChoices, asked: list[str]
) -> list[Plan]:
    """The nearest templates that use only offered types. Those with a requested type come first."""
    found = map(plan_of, retriever.find("template", f"{request}\n{signature}", _CANDIDATES))
    offered = {*choices.types, "tool"}
    usable = [
        (plan, types)
        for plan in found
        if plan and len(types := [step.type for step in walk(plan.steps)]) <= _LONGEST_EXAMPLE
        if offered.issuperset(types)
    ]
    return [plan for plan, types in sorted(usable, key=lambda pair: {*asked}.isdisjoint(pair[1]))]


async def plan_steps(
    asker: Asker, retriever: Retriever, request: str, signature: Signature, faults: str = ""
) -> tuple[PlanStep, ...]:
    choices = StepChoices(retriever, request, signature, narrow=asker.is_small)
    asked = keywords.asked_for(request) if asker.is_small else []
    examples = _examples(retriever, request, signature, choices, asked)
    messages = [Message("system", prompt(__file__, "plan"))]
    # The nearest comes last, where a small model heeds it most.
    for plan in reversed(examples[: _FEW_EXAMPLES if asker.is_small else _EXAMPLES]):
        reply = json.dumps({"steps": as_reply(plan.steps)}, ensure_ascii=False)
        shown = _question(plan.request, Signature(plan.inputs, plan.outputs))
        messages += [shown, Message("assistant", reply)]
    hint = f"The request calls for: {', '.join(asked)}" if asked else ""
    messages.append(_question(request, signature, str(choices), hint, faults))
    reply_type: Any = _Steps
    plans: list[tuple[PlanStep, ...]] = []

    def require_fork(reply: Any) -> None:
        """Code can add any other step that the request names, but cannot make up branches."""
        plans.append(choices.steps_of(reply.steps))
        forks = [kind for kind in asked if kind in FORKS]
        if forks and len(plans) == 1 and not any(step.branches for step in walk(plans[0])):
            raise ValueError(f"the request calls for a {forks[0]}, with its branches")

    try:
        await asker.ask(reply_type[choices.step_type()], messages, require_fork)
    except Unusable:
        if not plans:
            raise
    steps = plans[-1]
    if not asker.is_small:
        return steps
    return completed(steps, missing(request, signature, {step.type for step in walk(steps)}))


def plan_for(title: str, request: str, signature: Signature, steps: Sequence[PlanStep]) -> Plan:
    variables = {"inputs": signature.inputs, "outputs": signature.outputs}
    return Plan.model_validate({"name": title, "request": request, "steps": steps, **variables})
