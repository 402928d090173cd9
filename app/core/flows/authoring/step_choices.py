"""The step types offered for one request: the reply's schema, and the steps in a reply."""

from collections.abc import Sequence
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field

from ...common.prompts import prompt
from ..retrieval.retriever import Retriever
from . import keywords
from .asking import one_of
from .completion import missing, with_file
from .outline import short_line
from .plan import EXPORTS, FORKS, PLAIN_STEPS, STEP_TYPES, PlanBranch, PlanStep
from .signature import Signature

T = TypeVar("T")
F = TypeVar("F")
Words = Annotated[str, Field(json_schema_extra={"maxLength": 240})]
Short = Annotated[str, Field(json_schema_extra={"maxLength": 30})]

TOOL = "tool:"
_NEAREST = 6
_ALWAYS = ("llm", "template-transform")
_MAKERS = {"audio": "tts", "image": "text2image", "list": "parameter-extractor"} | dict.fromkeys(
    EXPORTS, "markdown-exporter"
)


class _Plain(BaseModel, Generic[T]):
    does: Words
    type: T
    name: Short


class _Way(BaseModel, Generic[T]):
    when: Words
    steps: Annotated[list[T], Field(max_length=8)]


class _Fork(BaseModel, Generic[F, T]):
    does: Words
    type: F
    name: Short
    branches: Annotated[list[_Way[T]], Field(min_length=2, max_length=8)]


class _Each(BaseModel, Generic[F, T]):
    does: Words
    type: F
    name: Short
    steps: Annotated[list[T], Field(min_length=1, max_length=8)]


class StepChoices:
    """The built-in types and the user's best-matching tools. If `narrow`, only the types that
    the request's keywords suggest."""

    def __init__(
        self, retriever: Retriever, request: str, signature: Signature, *, narrow: bool
    ) -> None:
        self._narrow = narrow
        self._tools = retriever.find("tool", request, _NEAREST)
        self._bases = [e for e in retriever.find("table", request, _NEAREST) if "id" in e.data]
        hinted = {*_ALWAYS, *keywords.hinted_at(request)}
        hinted |= {_MAKERS[kind] for kind in signature.outputs.values() if kind in _MAKERS}
        if {"documents", "images"} & {*signature.inputs.values()}:
            hinted.add("iteration")
        if "iteration" in hinted:
            hinted.add("parameter-extractor")
        if self._bases:
            hinted.add("knowledge-retrieval")
        hinted |= {*missing(request, signature, ())}
        if not (narrow and keywords.is_readable(request)):
            hinted |= {*STEP_TYPES}
        self.types = [n for n in STEP_TYPES if n in hinted - {"tool", "document-extractor"}]

    @property
    def forks(self) -> list[str]:
        return [name for name in FORKS if name in self.types]

    def step_type(self, *, forks: bool = True) -> Any:
        """The reply type of one step. A fork may hold an iteration, and an iteration a fork."""
        generic: Any = (_Plain, _Fork, _Each)
        names = [name for name in self.types if name in PLAIN_STEPS]
        plain = generic[0][one_of([*names, *(TOOL + one.name for one in self._tools)])]

        def or_fork(step: Any, inside: Any) -> Any:
            return step | generic[1][one_of(self.forks), inside] if forks and self.forks else step

        def or_each(step: Any, inside: Any) -> Any:
            kind = one_of(["iteration"])
            return step | generic[2][kind, inside] if "iteration" in self.types else step

        return or_each(or_fork(plain, or_each(plain, plain)), or_fork(plain, plain))

    def __str__(self) -> str:
        described = prompt(__file__, "types").splitlines()
        lines = [line for line in described if line[2:].partition(":")[0] in self.types]
        lines += [f"- {TOOL}{one.name}: {short_line(one.text)}" for one in self._tools]
        lines += [f"- knowledge-retrieval can search: {short_line(b.text)}" for b in self._bases]
        return "\n".join(["Further types:", *lines]) if lines else ""

    def steps_of(self, replies: Sequence[Any]) -> tuple[PlanStep, ...]:
        return tuple(map(self._step, replies))

    def _step(self, reply: Any) -> PlanStep:
        kind, _, tool = reply.type.partition(":")
        ways = [(way.when, self.steps_of(way.steps)) for way in getattr(reply, "branches", ())]
        lasts = [steps[-1] for _, steps in ways if steps]
        return PlanStep(
            name=reply.name,
            does=reply.does,
            type="llm" if self._narrow and not keywords.suits(kind, reply.does) else kind,
            tool=tool,
            branches=tuple(PlanBranch(when=w, steps=with_file(steps, lasts)) for w, steps in ways),
            steps=self.steps_of(getattr(reply, "steps", ())),
        )
