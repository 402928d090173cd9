"""From a chat's messages to a question and the turns before it, and from an answer to a message."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from pydantic import BaseModel

from ..agents.runtime.answer import Answer, Turn
from .questions import Refusal

_REMEMBERED = 4096
_REPLY_CHARS = 2000


class Part(BaseModel):
    type: str
    text: str = ""


class Message(BaseModel):
    role: str
    content: str | list[Part] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


def last_question(messages: Sequence[Message]) -> str:
    last = messages[-1]
    if last.role != "user":
        raise Refusal(400, "invalid_request", "messages: the last one must be the user's")
    if isinstance(last.content, list) and any(part.type != "text" for part in last.content):
        raise Refusal(400, "invalid_request", "messages: a workflow reads only text")
    return last.text


def content_of(answer: Answer) -> str:
    return answer.markdown() if answer.conversational else answer.text


def summary_of(answer: Answer, id: str) -> dict[str, Any]:
    """A workflow that is not conversational also takes follow-ups, and has its rows cut."""
    return answer.summary() | {"id": id, "question": answer.question, "truncated": answer.truncated}


class Conversations:
    """Remembers what recent questions were taken to mean.

    A client sends back "And for Seafood?" as it was typed, but the next follow-up builds on the
    whole question. That is found again by all that the user had said and by our reply, so one
    chat never reads another's. A turn that is forgotten is read as it was sent.
    """

    def __init__(self) -> None:
        self._turns: dict[bytes, Turn] = {}

    def remember(self, messages: Sequence[Message], answer: Answer) -> None:
        reply = Message(role="assistant", content=content_of(answer))
        *_, (key, _) = _exchanges([*messages, reply])
        self._turns.pop(key, None)
        self._turns[key] = Turn(answer.question, answer.text[:_REPLY_CHARS])
        if len(self._turns) > _REMEMBERED:
            del self._turns[next(iter(self._turns))]

    def history(self, messages: Sequence[Message]) -> list[Turn]:
        return [self._turns.get(key, as_sent) for key, as_sent in _exchanges(messages)]


def _exchanges(messages: Sequence[Message]) -> Iterator[tuple[bytes, Turn]]:
    """Each user's message with any reply to it, after a digest of the chat up to there."""
    said = [m for m in messages if m.role in ("user", "assistant") and m.text.strip()]
    asked = b""
    for message, following in pairwise([*said, Message(role="user")]):
        if message.role == "user":
            reply = following.text if following.role == "assistant" else ""
            asked = _digest(asked, message.text)
            yield _digest(asked, reply), Turn(message.text, reply[:_REPLY_CHARS])


def _digest(before: bytes, text: str) -> bytes:
    return hashlib.sha256(before + text.strip().encode(errors="replace")).digest()
