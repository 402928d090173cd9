"""What a flow takes and gives, read from a request or from a change to one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, Field

from ...common.errors import InputError
from ...common.prompts import prompt
from ...llm.model import Message
from .asking import Asker
from .names import is_safe, slug, spelled_out
from .plan import InputKind, OutputKind

_LONGEST_REQUEST = 20_000
# Words that any request might have, and that say nothing of its job.
_EMPTY_WORDS = re.compile(
    r"\b(a|an|the|me|my|us|i|it|this|that|to|for|of|and|with|which|is|some|any|one|please|just|"
    r"can|could|would|you|want|need|like|help|make|build|create|write|give|do|does|change|fix|"
    r"improve|new|good|better|best|nice|cool|great|useful|simple|really|very|something|anything|"
    r"whatever|stuff|things?|works?|workflows?|flows?|pipeline|app|agent|bot|ai|llm|dify|coze|"
    r"hi|hello|test)\b|工作流|帮我|给我|一个|一下|随便|创建|生成|东西|应用|改进|优化|[请做个的好点写吧更]"
)
_OF_INPUTS = re.compile(r"input|upload|provide|user|输入|上传|提供|用户", re.IGNORECASE)
_OF_OUTPUTS = re.compile(
    r"output|return|also|export|file|输出|返回|导出|文件|还要|同时", re.IGNORECASE
)


class _Input(BaseModel):
    name: str
    kind: InputKind


class _Output(BaseModel):
    name: str
    kind: OutputKind


class _Variables(BaseModel):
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
    if not re.search(r"[^\W\d_]{2}", _EMPTY_WORDS.sub(" ", text.lower())):
        raise vague(what, example)


def vague(what: str, example: str) -> InputError:
    return InputError(f"the {what} is too vague to build from: {example}")


def _signature(reply: Any) -> Signature:
    def named(variables: list[Any], otherwise: str) -> dict[str, str]:
        return {v.name if is_safe(v.name) else slug(v.name, otherwise): v.kind for v in variables}

    return Signature(named(reply.inputs, "input"), named(reply.outputs, "result"))


def _require_names(reply: Any, text: str) -> None:
    found = _signature(reply)
    if missing := [n for n in spelled_out(text) if n not in {*found.inputs, *found.outputs}]:
        raise ValueError(f"{', '.join(missing)} must be among the inputs or the outputs")


async def read_request(asker: Asker, request: str) -> tuple[str, Signature]:
    """A title, and the signature. It has no outputs if the model finds no job in the request."""
    messages = [Message("system", prompt(__file__, "signature")), Message("user", request)]
    reply = await asker.ask(_Reading, messages, lambda got: _require_names(got, request))
    return " ".join(reply.title.split()), _signature(reply)


async def read_change(asker: Asker, now: Signature, change: str) -> Signature:
    """Small models rename and drop variables unasked, so a difference needs grounds in `change`."""
    messages = [
        Message("system", prompt(__file__, "resignature")),
        Message("user", f"{now}\nChange: {change}"),
    ]
    read = _signature(await asker.ask(_Variables, messages, lambda r: _require_names(r, change)))
    return Signature(
        read.inputs if _speaks_of(change, _OF_INPUTS, now.inputs, read.inputs) else now.inputs,
        read.outputs
        if read.outputs and _speaks_of(change, _OF_OUTPUTS, now.outputs, read.outputs)
        else now.outputs,
    )


def _speaks_of(
    change: str, cues: re.Pattern[str], now: Mapping[str, str], read: Mapping[str, str]
) -> bool:
    differing = {word for pair in now.items() ^ read.items() for word in pair} - {"text"}
    said = set(re.findall(r"[a-z0-9]+", change.lower()))
    is_named = any(set(word.lower().split("_")) <= said for word in differing)
    return is_named or bool(cues.search(change)) or not _is_known_language(change)


def _is_known_language(text: str) -> bool:
    """The cues are English and Chinese. In any other language the model's word is taken."""
    return not re.search(r"(?![\u4e00-\u9fff])[^\W\x00-\x7f]", text)
