"""Lessons and examples are stored as marked sections of an operator's instruction.

That keeps them in Chat2Graph's format, so they take effect there too.
"""

import re
from typing import Any

from .system import Example, Operator

_LESSONS = "\n\n## Lessons\n"
_EXAMPLES = "\n\n## Training examples\n"
_TEXT = r"(.*(?:\n  .*)*)"
_LESSON = re.compile(rf"- {_TEXT}\n")
_EXAMPLE = re.compile(rf"Task: {_TEXT}\n(Cypher|Call|Answer): {_TEXT}\n")


def join(operator: Operator) -> str:
    lessons = "".join(f"- {_indent(lesson)}\n" for lesson in operator.lessons)
    examples = "".join(
        f"Task: {_indent(e.task)}\n{e.kind}: {_indent(e.reply)}\n" for e in operator.examples
    )
    text = operator.instruction + (_LESSONS + lessons[:-1] if lessons else "")
    text += _EXAMPLES + examples[:-1] if examples else ""
    return text + "\n" if "\n" in text else text


def split(text: str) -> tuple[str, tuple[str, ...], tuple[Example, ...]]:
    """The instruction proper, its lessons and its examples."""
    text, examples = _section(text.removesuffix("\n"), _EXAMPLES, _EXAMPLE)
    text, lessons = _section(text, _LESSONS, _LESSON)
    return (
        text.strip(),
        tuple(_dedent(lesson) for lesson in lessons),
        tuple(Example(_dedent(task), kind, _dedent(reply)) for task, kind, reply in examples),
    )


def _section(text: str, heading: str, entry: re.Pattern[str]) -> tuple[str, list[Any]]:
    """Cut off a last section. One that holds anything else is the user's own prose, and stays."""
    before, found, body = text.rpartition(heading)
    body += "\n"
    if not found or entry.sub("", body).strip():
        return text, []
    return before, entry.findall(body)


def _indent(text: str) -> str:
    return text.replace("\n", "\n  ")


def _dedent(text: str) -> str:
    return text.replace("\n  ", "\n")
