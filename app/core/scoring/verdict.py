"""What a workflow gave, and what it was worth."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from ..common.errors import TrellisError


@dataclass(frozen=True)
class Attempt:
    text: str
    rows: list[list[Any]] | None = None
    """Set when the text is nothing but these result rows, written out."""
    writes: tuple[str, ...] = ()
    """The statements with which a write task was attempted."""


@dataclass(frozen=True)
class Verdict:
    score: float
    reason: str
    by: Literal["code", "judge", "user"] = "code"


class Unscored(TrellisError):
    """No verdict could be had. That says nothing about the answer, so it is never a zero."""


RIGHT = Verdict(1.0, "it matches the expected answer")


def wrong(reason: str) -> Verdict:
    return Verdict(0.0, reason)


def some(items: Iterable[object], most: int = 3) -> str:
    """A few of the items, short enough for a reason that goes into a prompt."""
    texts = [text if len(text) <= 60 else f"{text[:57]}..." for text in map(str, items)]
    return "; ".join(texts[:most]) + (f" and {len(texts) - most} more" if texts[most:] else "")
