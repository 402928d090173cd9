"""Scoring a write task: the attempt is rehearsed, checked and rolled back."""

from ..common.errors import InputError
from ..dataset.model import Row
from ..graphdb.base import GraphDb, QueryError
from .verdict import Attempt, Verdict


def score_change(graph: GraphDb, row: Row, attempt: Attempt) -> Verdict:
    """Full marks if the row's condition comes true, by no more change than the row's own makes."""
    if not attempt.writes:
        return Verdict(0.0, "no change was made")
    try:
        reference = graph.rehearse([row.cypher, row.verifier] if row.cypher else [row.verifier])
    except QueryError as error:
        raise InputError(f"the write task {row.task!r} cannot be checked: {error}") from error
    try:
        tried = graph.rehearse([*attempt.writes, row.verifier])
    except QueryError as error:
        return Verdict(0.0, f"the change failed: {error}")
    rows = tried.results[-1].rows
    if not rows or any(cell is not True for cells in rows for cell in cells):
        return Verdict(0.0, "the change does not do what was asked")
    extra = [
        f"{count - allowed} more {kind.replace('_', ' ')}"
        for kind, count in tried.changes.items()
        if row.cypher and count > (allowed := reference.changes.get(kind, 0))
    ]
    if extra:
        return Verdict(0.0, f"it changed more than was asked: {', '.join(extra)}")
    return Verdict(1.0, "the change was made, and nothing else")
