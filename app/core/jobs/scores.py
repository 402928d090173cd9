"""What `evaluate` and `compare` return."""

from dataclasses import dataclass, field
from statistics import fmean

from ..common.errors import TrellisError
from ..dataset.model import Row
from ..store.records import HeldOut


@dataclass(frozen=True)
class RowScore:
    """How a workflow did on one row."""

    row: Row
    score: float | None
    """From 0 to 1. None if the judge gave no readable verdict, or a filter declined the row."""
    answer: str
    reason: str
    tokens: int


@dataclass(frozen=True)
class EvaluationResult:
    """How a workflow did on a dataset."""

    score: float = field(init=False)
    """The mean over the rows that have a score."""
    by_level: dict[str, float] = field(init=False)
    tokens: int
    """What was paid for, the judge included."""
    rows: list[RowScore] = field(repr=False)
    outdated: list[tuple[Row, str]] = field(repr=False)
    """Rows that no longer fit the graph, each with the reason. They were not run."""
    stand_ins: list[str] = field(default_factory=list, repr=False)
    """What took the place of a flow's real services."""

    def __post_init__(self) -> None:
        scored = [(one.row.level, one.score) for one in self.rows if one.score is not None]
        levels = sorted({level for level, _ in scored if level})
        means = {name: fmean(score for level, score in scored if level == name) for name in levels}
        vars(self).update(score=fmean(score for _, score in scored), by_level=means)


@dataclass(frozen=True)
class ComparisonResult:
    """Two workflows on the same rows."""

    a: EvaluationResult
    b: EvaluationResult
    paired: HeldOut
    """B's `gain` over A with its 95% `interval`, and how many rows B has `fixed` and `broken`."""


class GateFailed(TrellisError):
    """A score is too low, or rows no longer fit the graph. `result` is what was measured."""

    result: EvaluationResult | ComparisonResult
