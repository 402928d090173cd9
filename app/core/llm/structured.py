"""Replies of a known type, with validation errors sent back to the model."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

from .model import BadReply, Message, Model, Request

T = TypeVar("T", bound=BaseModel)


async def ask_for(
    model: Model,
    reply_type: type[T],
    messages: Sequence[Message],
    *,
    schema: dict[str, Any] | None = None,
    validate: Callable[[T], object] | None = None,
    attempts: int = 2,
    max_tokens: int = 512,
    temperature: float = 0.0,
    sample: int = 0,
) -> T:
    """Ask until the reply parses and `validate` raises no ValueError, or raise BadReply.

    `schema` replaces the type's own JSON schema, to narrow what the model may write.
    """
    conversation = tuple(messages)
    schema = schema or reply_type.model_json_schema()
    problem = "no attempt was allowed"
    for _ in range(attempts):
        reply = await model.complete(Request(conversation, schema, max_tokens, temperature, sample))
        try:
            value = reply_type.model_validate_json(reply.text)
            if validate:
                validate(value)
            return value
        except ValueError as error:
            problem = str(error)
        conversation += (Message("assistant", reply.text), Message("user", problem))
    raise BadReply(f"{model.name} gave no usable reply: {problem}")
