"""The turns of a chat that come before its last message."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...common.errors import InputError
from ..model.nodes import Start
from ..model.scope import Scope

_ROLES = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}
_FORM = 'a list of the user\'s messages, or of {"role": ..., "content": ...}'


@dataclass(frozen=True)
class Exchange:
    query: str
    answer: str | None = None
    """None if the flow is to give it."""


def history_input(scope: Scope) -> str:
    """The name of the input that holds earlier turns. Empty unless the flow is a chatflow."""
    taken = any(isinstance(node, Start) and "history" in node.inputs for node in scope.flow.nodes)
    return "" if scope.flow.mode != "chat" else "sys.history" if taken else "history"


def split_history(scope: Scope, given: Mapping[str, Any]) -> tuple[list[Exchange], dict[str, Any]]:
    """The earlier turns, and the inputs of the last. Several values of `query` are turns too."""
    rest = dict(given)
    if not (name := history_input(scope)):
        return [], rest
    earlier = _exchanges(name, rest.pop(name, None) or [])
    taken = any(isinstance(node, Start) and "query" in node.inputs for node in scope.flow.nodes)
    for query in ("sys.query",) if taken else ("sys.query", "query"):
        if isinstance(rest.get(query), tuple):
            *before, rest[query] = rest[query]
            earlier += map(Exchange, before)
    return earlier, rest


def _exchanges(name: str, value: Any) -> list[Exchange]:
    if isinstance(value, str):
        try:
            value = json.loads(value) if value.lstrip().startswith("[") else None
        except (ValueError, RecursionError):
            value = None
    if not isinstance(value, list | tuple):
        raise InputError(f"the input {name!r} must be {_FORM}, in JSON")
    found: list[Exchange] = []
    for place, one in enumerate(value, 1):
        message = one if isinstance(one, dict) else {"role": "user", "content": one}
        role, text = str(message.get("role", message.get("type"))), message.get("content")
        if role == "system":  # The flow has its own prompts.
            continue
        if role not in _ROLES or not isinstance(text, str):
            raise InputError(f"message {place} of {name!r} is no text of a user or an assistant")
        if _ROLES[role] == "user":
            found.append(Exchange(text))
        elif found:  # A greeting before the first message is in no model's memory on Dify either.
            said = found[-1].answer
            found[-1] = replace(found[-1], answer=text if said is None else f"{said}\n{text}")
    return found
