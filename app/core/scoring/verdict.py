"""What a workflow gave, and what it was worth."""

from dataclasses import dataclass
from typing import Any, Literal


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
