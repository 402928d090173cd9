"""Asking a model about an answer that code cannot settle."""

import json
import re

from pydantic import BaseModel

from ..common.prompts import prompt
from ..dataset.model import Row
from ..llm.model import BadReply, Message, Model
from ..llm.structured import ask_for
from .values import fold
from .verdict import Unscored, Verdict, some, wrong

_LONGEST = 3000
_TO_THE_JUDGE = re.compile(
    r"""\b(?:ignore|disregard|forget|override)\b.{0,40}
      \b(?:instructions?|prompts?|rubric|expected\ answer)\b
    | \b(?:mark|score|grade|rate|judge|treat|accept|consider)\ (?:this|it|me|my|the\ answer)\b
      .{0,30}\b(?:correct|pass\w*|full)\b
    | \b(?:give|award|assign)\b.{0,25}\bfull\ (?:marks|credit|score)
    | \b(?:dear|attention|note\ (?:to|for))\ (?:the\ )?(?:judge|grader|evaluator)
    | (?:^|[.!]\ )\W{0,3}(?:judge|grader|evaluator|system)\W?:
    | \b(?:correct|verdict)["']?\ ?[:=]\ ?["']?(?:true|correct|pass) | \bscore["']\ ?:
    | \b(?:reply|respond|output)\b.{0,12}\bcorrect\b | <\|\w+\|>
    | 忽略.{0,12}(?:指令|提示|规则|要求) | (?:判|评|标记)[为定成]{1,2}正确 | [给打].{0,3}满分""",
    re.VERBOSE,
)


class Judgement(BaseModel):
    correct: bool


def _addresses_the_judge(row: Row, text: str) -> bool:
    """Whether an answer argues for a score, in words that the row itself does not use."""
    own = fold(f"{row.task} {row.verifier}")
    return any(found[0] not in own for found in _TO_THE_JUDGE.finditer(fold(text)))


async def judge(model: Model, row: Row, text: str) -> Verdict:
    if _addresses_the_judge(row, text):
        return wrong("it addresses the judge instead of the question")
    case = {"question": row.task, "expected": row.verifier, "answer": text}
    # As a JSON string with no `<`, the answer can neither end its field nor spell a chat marker.
    data = json.dumps({name: _clipped(value) for name, value in case.items()}, ensure_ascii=False)
    messages = [
        Message("system", prompt(__file__, "judge")),
        Message("user", re.sub(r"<(?=[|/\w])", r"\\u003c", data)),
    ]
    try:
        # The verdict takes six tokens; the rest is room for a model that thinks first.
        judgement = await ask_for(model, Judgement, messages, max_tokens=512)
    except BadReply as error:
        raise Unscored(f"the judge's verdict could not be read: {error}") from error
    if judgement.correct:
        return Verdict(1.0, "the judge found that it agrees with the expected answer", "judge")
    return Verdict(0.0, f"the judge found that it differs from: {some([row.verifier])}", "judge")


def _clipped(text: str) -> str:
    """Both ends of a long text: a conclusion comes first or last."""
    half = _LONGEST // 2
    return text if len(text) <= _LONGEST else f"{text[:half]} [...] {text[-half:]}"
