"""Asking the writer for a typed reply, some of whose fields may only be chosen from a list."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from ...llm.model import Message, Model, Request
from ...llm.structured import ask_for, unfence

R = TypeVar("R", bound=BaseModel)

_RETRY_TEMPERATURE = 0.5
_SMALL_ROOM, _ROOM = 700, 4000


def one_of(choices: Iterable[str]) -> Any:
    """A Literal type of these values. It restricts both the schema that is sent and the reply
    that is accepted, so it also holds for a server that ignores schemas."""
    return Literal[tuple(dict.fromkeys(choices))]  # type: ignore[misc]


@dataclass(frozen=True)
class Asker:
    model: Model
    attempt: int = 0
    """Counts from 0. Later attempts sample, or they would repeat the first."""

    @property
    def is_small(self) -> bool:
        """Whether the model needs its choices narrowed, and its prompts short."""
        return self.model.small

    @property
    def temperature(self) -> float:
        return _RETRY_TEMPERATURE if self.attempt else 0.0

    @property
    def _room(self) -> int:
        return _SMALL_ROOM if self.is_small else _ROOM

    async def ask(
        self,
        reply_type: type[R],
        messages: Sequence[Message],
        validate: Callable[[R], object] | None = None,
    ) -> R:
        return await ask_for(
            self.model,
            reply_type,
            messages,
            validate=validate,
            max_tokens=self._room,
            temperature=self.temperature,
            sample=self.attempt,
        )

    async def code(self, messages: Sequence[Message]) -> str:
        """Ask for code as plain text, since small models make mistakes when they escape it."""
        request = Request(tuple(messages), None, self._room, self.temperature, self.attempt)
        return unfence((await self.model.complete(request)).text)
