"""Deciding in code whether an answer is right, wherever code can be sure."""

from ..dataset.model import Row
from .results import compare_results
from .verdict import Attempt, Verdict


def match(row: Row, attempt: Attempt) -> Verdict | None:
    if row.answer is not None and attempt.rows is not None:
        return compare_results(row, row.answer, attempt.rows)
    return None
