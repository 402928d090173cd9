"""What an edit of any kind of workflow may learn from failures, and what it may not copy."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from pydantic import BaseModel, Field

from ..dataset.model import Row
from .problem import Context, Outcome

SHOWN = 3
"""How many failures the optimizer reads at once."""
STUDIED = 8
"""How many failures are sought for a capable optimizer."""

# Shorter values, and these, turn up in honest instructions all the time.
_SHORTEST = 3
_EVERYDAY = {"yes", "true", "false", "none", "null", "all", "one", "two", "100"}

Failures = Sequence[tuple[Row, Outcome]]


class _HasId(Protocol):
    @property
    def id(self) -> str: ...


S = TypeVar("S", bound=_HasId)


class Lesson(BaseModel):
    lesson: str = Field(min_length=1, max_length=300)


async def failures(context: Context[Any], at_least: int = 0) -> list[tuple[Row, Outcome]]:
    """Training rows that the parent got wrong. More are run if too few are known."""
    outcomes = await context.outcomes(failures=at_least)
    return [(row, outcome) for row, outcome in outcomes if outcome.score < 1]


async def suspects(context: Context[Any], among: Sequence[S]) -> list[S]:
    """The steps, with those that are blamed most often first, and ties in any order."""
    blamed = [outcome.blame for _, outcome in await failures(context)]
    shuffled = context.rng.sample(among, len(among))
    return sorted(shuffled, key=lambda step: -blamed.count(step.id))


def sample_failures(context: Context[Any], failed: Failures) -> Failures:
    return context.rng.sample(list(failed), min(SHOWN, len(failed)))


def describe_tried(context: Context[Any]) -> str:
    lines = [
        f"- {t.description} ({'kept' if t.kept else 'dropped'}, {t.gain:+.0%})"
        for t in context.tried
    ]
    return "\n".join(lines) or "Nothing yet."


def cut(text: str, length: int = 160) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else f"{text[:length]}..."


def refuse_quotes(known: str, text: str, training: Iterable[Row]) -> None:
    """Raise ValueError if `text` has a row's question or answer that `known` does not."""
    known, text = folded(known), folded(text)
    for row in training:
        for value in dict.fromkeys((row.task, row.verifier, *_values(row))):
            if quotes(text, value) and not quotes(known, value):
                raise ValueError(f"'{value}' comes from a training row; state a general rule")


def folded(text: str) -> str:
    return " ".join(text.casefold().split())


def quotes(text: str, value: str) -> bool:
    """Whether folded text has the value as whole words."""
    value = folded(value)
    if (
        value not in text
        or value in _EVERYDAY
        or len(value) < (_SHORTEST if value.isascii() else 2)
    ):
        return False
    return re.search(rf"(?<![a-z0-9]){re.escape(value)}(?![a-z0-9])", text) is not None


def _values(row: Row) -> Iterator[str]:
    pending: list[object] = [row.answer]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            pending += value.values()
        elif value is not None:
            yield str(value)
