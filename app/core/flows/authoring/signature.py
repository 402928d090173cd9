"""What a flow takes and gives, as read from a request."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, Field

from ...common.errors import InputError
from ...common.prompts import prompt
from ...llm.model import Message
from . import keywords
from .asking import Asker
from .names import is_safe, slug, spelled_out
from .plan import InputKind, OutputKind

_KindOf = Callable[[str, str], str]

_LONGEST_REQUEST = 20_000
# Words that any request might have, and that say nothing of its job.
_EMPTY_WORDS = re.compile(
    r"\b(a|an|the|me|my|us|i|it|this|that|to|for|of|and|with|which|is|some|any|one|please|just|"
    r"can|could|would|you|want|need|like|help|make|build|create|write|give|do|does|change|fix|"
    r"improve|new|good|better|best|nice|cool|great|useful|simple|really|very|something|anything|"
    r"whatever|stuff|things?|works?|workflows?|flows?|pipeline|app|agent|bot|ai|llm|dify|coze|"
    r"hi|hello|test)\b|工作流|帮我|给我|一个|一下|随便|创建|生成|东西|应用|改进|优化|[请做个的好点写吧更]"
)


class _Input(BaseModel):
    name: str
    kind: InputKind


class _Output(BaseModel):
    name: str
    kind: OutputKind


class Variables(BaseModel):
    inputs: Annotated[list[_Input], Field(max_length=12)]
    outputs: Annotated[list[_Output], Field(max_length=12)]


class _Reading(BaseModel):
    title: Annotated[str, Field(json_schema_extra={"maxLength": 60})]
    inputs: Annotated[list[_Input], Field(max_length=12)]
    outputs: Annotated[list[_Output], Field(max_length=12)]


@dataclass(frozen=True)
class Signature:
    inputs: Mapping[str, str]
    outputs: Mapping[str, str]

    def __str__(self) -> str:
        return "\n".join(
            f"{title}: {', '.join(f'{n} ({kind})' for n, kind in variables.items()) or 'none'}"
            for title, variables in (("Inputs", self.inputs), ("Outputs", self.outputs))
        )


def require_substance(text: str, what: str, example: str) -> None:
    if not text.strip():
        raise InputError(f"the {what} is empty: {example}")
    if len(text) > _LONGEST_REQUEST:
        raise InputError(
            f"the {what} has {len(text):,} characters; keep it to {_LONGEST_REQUEST:,}"
        )
    if not re.search(r"[^\W\d_]{2}|[\u4e00-\u9fff]", _EMPTY_WORDS.sub(" ", text.lower())):
        raise vague(what, example)


def vague(what: str, example: str) -> InputError:
    return InputError(f"the {what} is too vague to build from: {example}")


def signature_from(reply: Any) -> Signature:
    def named(variables: list[Any], otherwise: str) -> dict[str, str]:
        return {v.name if is_safe(v.name) else slug(v.name, otherwise): v.kind for v in variables}

    return Signature(named(reply.inputs, "input"), named(reply.outputs, "result"))


def with_names(read: Signature, text: str) -> Signature:
    """Add the variables that the text names and the model left out."""
    roles = keywords.role_of(text)
    left = [name for name in spelled_out(text) if name not in {*read.inputs, *read.outputs}]
    return Signature(
        {**read.inputs, **{name: "text" for name in left if roles.get(name) == "input"}},
        {**read.outputs, **{name: "text" for name in left if roles.get(name) != "input"}},
    )


def as_stated(read: Signature, text: str) -> Signature:
    """A small model's reading, with the roles and kinds that the text states. If the text names
    variables, the model's others are dropped."""
    spelled, roles, read = spelled_out(text), keywords.role_of(text), with_names(read, text)

    def held(role: str, variables: Mapping[str, str], kind_of: _KindOf) -> dict[str, str]:
        named = [n for n in spelled if roles.get(n, role if n in variables else "") == role]
        kept = named or [name for name in variables if name not in spelled]
        return {name: kind_of(text, name) or variables.get(name, "text") for name in kept}

    inputs = held("input", read.inputs, keywords.input_kind)
    return Signature(inputs, held("output", read.outputs, keywords.output_kind))


async def read_request(asker: Asker, request: str) -> tuple[str, Signature]:
    """A title, and the signature. It has no outputs if the model finds no job in the request."""
    messages = [Message("system", prompt(__file__, "signature")), Message("user", request)]
    reply = await asker.ask(_Reading, messages)
    signature = (as_stated if asker.is_small else with_names)(signature_from(reply), request)
    if asker.is_small and keywords.is_readable(request) and not keywords.has_document(request):
        # It takes any ticket or letter for a file.
        inputs = {n: "text" if k == "document" else k for n, k in signature.inputs.items()}
        signature = Signature(inputs, signature.outputs)
    return " ".join(reply.title.split()), signature
