"""Values as Ragas, promptfoo, DeepEval, LangSmith and OpenAI's evals write them."""

import ast
import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ..common.tables import column_key
from .columns import find_fields, find_inputs

Warn = Callable[[str], None]

_WRAPPERS = ("inputs", "input", "vars", "item", "outputs", "referenceoutputs")
_ASSERTION_COLUMN = re.compile(r"__expected\d*|assert")
_ASSERTION = re.compile(
    r"([a-z][a-z\d-]+)(?:\([\d.]+\))?:(?!//)(.*)|((?:not-)?(?:is|contains)-[a-z-]+|file(?=://)).*",
    re.DOTALL,
)
_WHOLE_ANSWER = ("equals", "similar", "factuality")
_PART_OF_ANSWER = ("contains", "icontains", "contains-all", "icontains-all")


class NotScorable(Exception):
    """A row is sound, but has no one expected answer."""


def flattened(record: Mapping[str, Any], inputs: Sequence[str]) -> dict[str, Any]:
    """`{"inputs": {"question": q}}` as `{"inputs.question": q}`."""
    flat: dict[str, Any] = {}
    for name, value in record.items():
        is_wrapper = column_key(name) in _WRAPPERS and not find_inputs([name], inputs)
        if is_wrapper and isinstance(inner := _structure(value), dict):
            members = {f"{name}.{key}": member for key, member in inner.items()}
            is_known = find_fields(members) or find_inputs(members, inputs)
            flat |= members if is_known or len(members) != 1 else {name: members.popitem()[1]}
        else:
            flat[name] = value
    return flat


def question_in(value: Any) -> tuple[Any, list[Any]]:
    """The last user message of a chat, and those before it. Anything else stands for itself."""
    chat = _structure(value)
    if not (chat and isinstance(chat, list)):
        return value, []
    if not all(isinstance(message, dict) and "content" in message for message in chat):
        return value, []
    roles = [one.get("role", one.get("type")) for one in chat]
    last = max((n for n, role in enumerate(roles) if role in ("user", "human")), default=-1)
    return chat[last]["content"], chat[:last]


def is_assertion(column: str) -> bool:
    return _ASSERTION_COLUMN.fullmatch(column) is not None


def answer_in(record: Mapping[str, Any], column: str, warn: Warn) -> Any:
    """The expected answer in a column, which may hold assertions or a list of alternatives."""
    value = record[column]
    if is_assertion(column):
        return _asserted([record[name] for name in record if is_assertion(name)], warn)
    if isinstance(value, dict) and "answer_start" in value:  # SQuAD.
        value = value.get("text")
    elif not column_key(column).endswith(("ideal", "groundtruths")):
        return value
    if not isinstance(listed := _structure(value), list):
        return value
    if any(one != listed[0] for one in listed):
        raise NotScorable(f"{column!r} lists alternative answers, and Trellis scores against one")
    return listed[0] if listed else None


def _asserted(cells: list[Any], warn: Warn) -> Any:
    """What promptfoo's assertions say that the answer is."""
    whole, parts, others = [], [], []
    for cell in (cell for cell in cells if cell not in ("", None)):
        for assertion in cell if isinstance(cell, list) else [cell]:
            kind, value = _assertion(assertion)
            if kind in _WHOLE_ANSWER:
                whole.append(value)
            elif kind in _PART_OF_ANSWER:
                parts += value if isinstance(value, list) else [value]
            else:
                others.append(kind)
    if others:
        problem = f"Trellis cannot score the assertion {', '.join(dict.fromkeys(others))}"
        if not (whole or parts):
            raise NotScorable(problem)
        warn(f"{problem}, so only the row's other assertions count")
    return parts if len(parts) > 1 and not whole else next(iter(whole or parts), None)


def _assertion(written: Any) -> tuple[str, Any]:
    if isinstance(written, dict):
        kind, value = str(written.get("type")), written.get("value")
    elif found := _ASSERTION.fullmatch(str(written)):
        kind, value = found[1] or found[3], (found[2] or "").strip()
    else:
        kind, value = "equals", written
    if isinstance(value, str):
        if "{{" in value or value.startswith("file://"):
            return f"{kind} with a template or a file", None
        if kind.endswith("-all"):
            value = [part.strip() for part in value.split(",")]
    return kind, value


def _structure(value: Any) -> Any:
    """The list or object that a cell spells in JSON, or in Python as pandas writes it."""
    if isinstance(value, str) and value.startswith(("[", "{")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return json.loads(json.dumps(parse(value)))
    return value
