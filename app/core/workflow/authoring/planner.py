"""Outlines a flow's steps, with the nearest templates as examples."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from ...common.prompts import prompt
from ...llm.model import Message
from ...retrieval.catalog import Entry
from ...retrieval.retriever import Retriever
from .asking import Asker, one_of
from .library import plan_of
from .outline import brief_line
from .plan import PLAIN_STEPS, Branch, Plan, Step, walk
from .signature import Signature

T = TypeVar("T")
Words = Annotated[str, Field(json_schema_extra={"maxLength": 240})]
Short = Annotated[str, Field(json_schema_extra={"maxLength": 30})]

_TEMPLATES, _TOOLS, _HINTS = 3, 6, 4
_TOOL = "tool:"
_FILE_MAKERS = ("markdown-exporter", "tts", "text2image", "mermaid-converter")
_LONGEST_EXAMPLE = 14


class _Plain(BaseModel, Generic[T]):
    does: Words
    type: T
    name: Short


class _Way(BaseModel, Generic[T]):
    when: Words
    steps: Annotated[list[T], Field(max_length=8)]


class _Fork(BaseModel, Generic[T]):
    does: Words
    type: Literal["question-classifier", "if-else"]
    name: Short
    branches: Annotated[list[_Way[T]], Field(min_length=2, max_length=8)]


class _Each(BaseModel, Generic[T]):
    does: Words
    type: Literal["iteration"]
    name: Short
    steps: Annotated[list[T], Field(min_length=1, max_length=8)]


class _Steps(BaseModel, Generic[T]):
    steps: Annotated[list[T], Field(min_length=1, max_length=12)]


class Palette:
    """The steps that one request may use: the built-in types, and the user's nearest tools."""

    def __init__(self, retriever: Retriever, request: str) -> None:
        self._tools = retriever.find("tool", request, _TOOLS)
        self._bases = [one for one in retriever.find("table", request, _TOOLS) if "id" in one.data]
        self._likely = [one.name for one in retriever.find("step", request, _HINTS)]

    def step_type(self) -> Any:
        """The reply type of one step. A fork may hold an iteration, and an iteration a fork."""
        left_out = {"tool", "document-extractor"}
        if not self._bases and "knowledge-retrieval" not in self._likely:
            left_out.add("knowledge-retrieval")
        types = [name for name in PLAIN_STEPS if name not in left_out]
        generic: Any = (_Plain, _Fork, _Each)
        plain = generic[0][one_of([*types, *(_TOOL + one.name for one in self._tools)])]
        fork, each = generic[1:]
        return plain | fork[plain | each[plain]] | each[plain | fork[plain]]

    def __str__(self) -> str:
        lines = [f"- {_TOOL}{one.name}: {brief_line(one.text)}" for one in self._tools]
        lines += [f"- knowledge-retrieval can search: {brief_line(b.text)}" for b in self._bases]
        return "\n".join(["Further types:", *lines]) if lines else ""


def steps_of(replies: Sequence[Any]) -> tuple[Step, ...]:
    return tuple(map(_step, replies))


def _step(reply: Any) -> Step:
    is_tool = reply.type.startswith(_TOOL)
    ways = [(way.when, steps_of(way.steps)) for way in getattr(reply, "branches", ())]
    makers = [steps[-1] for _, steps in ways if steps and steps[-1].type in _FILE_MAKERS]
    return Step(
        name=reply.name,
        does=reply.does,
        type="tool" if is_tool else reply.type,
        tool=reply.type.removeprefix(_TOOL) if is_tool else "",
        branches=tuple(Branch(when=when, steps=with_file(steps, makers)) for when, steps in ways),
        steps=steps_of(getattr(reply, "steps", ())),
    )


def with_file(steps: tuple[Step, ...], others: Sequence[Step]) -> tuple[Step, ...]:
    """A branch that writes something ends in a file if the branches beside it do."""
    makers = [one for one in others if one.type in _FILE_MAKERS]
    types = {one.type for one in walk(steps)}
    return (
        (*steps, makers[-1]) if makers and "llm" in types and not types & {*_FILE_MAKERS} else steps
    )


def as_reply(steps: Sequence[Step]) -> list[dict[str, Any]]:
    """Steps as the model is to write them."""
    written = []
    for step in steps:
        one: dict[str, Any] = {"does": step.does, "type": step.type, "name": step.name}
        if step.tool:
            one["type"] = _TOOL + step.tool
        if step.branches:
            one["branches"] = [{"when": b.when, "steps": as_reply(b.steps)} for b in step.branches]
        if step.steps:
            one["steps"] = as_reply(step.steps)
        written.append(one)
    return written


def _question(request: str, signature: Signature, *more: str) -> Message:
    return Message("user", "\n".join(filter(None, (request, str(signature), *more))))


def _example(entry: Entry) -> list[Message]:
    plan = plan_of(entry)
    if plan is None or len(list(walk(plan.steps))) > _LONGEST_EXAMPLE:
        return []
    reply = json.dumps({"steps": as_reply(plan.steps)}, ensure_ascii=False)
    return [
        _question(plan.request, Signature(plan.inputs, plan.outputs)),
        Message("assistant", reply),
    ]


async def plan_steps(
    asker: Asker, retriever: Retriever, request: str, signature: Signature, faults: str = ""
) -> tuple[Step, ...]:
    palette = Palette(retriever, request)
    found = map(_example, retriever.find("template", f"{request}\n{signature}", 3 * _TEMPLATES))
    examples = [one for one in found if one][:_TEMPLATES]
    messages = [
        Message("system", prompt(__file__, "plan", types=prompt(__file__, "types"))),
        # The nearest comes last, where a small model heeds it most.
        *(message for example in reversed(examples) for message in example),
        _question(request, signature, str(palette), faults),
    ]
    reply_type: Any = _Steps
    return steps_of((await asker.ask(reply_type[palette.step_type()], messages)).steps)


def plan_for(title: str, request: str, signature: Signature, steps: Sequence[Step]) -> Plan:
    variables = {"inputs": signature.inputs, "outputs": signature.outputs}
    return Plan.model_validate({"name": title, "request": request, "steps": steps, **variables})
