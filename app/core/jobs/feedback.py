"""Turns what people said of an agent's answers into rows that the database has confirmed."""

import asyncio
import logging
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..agents.techniques.proposing import is_right
from ..common.errors import InputError
from ..dataset.answers import complete
from ..dataset.files import read_dataset
from ..dataset.model import FEEDBACK, Row, WorkflowTrainDataset
from ..dataset.splits import wording
from ..glossary.vocabulary import Vocabulary
from ..graphdb.base import GraphDb
from ..grounding.grounding import Grounding
from ..store.feedback import Exchange, is_log, read_log

_UNANSWERED = ("failed", "unanswerable", "not_found")
_MOST_NAMED = 20
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Feedback:
    rows: list[Row]
    unanswered: list[str]
    """Questions that got no answer, or a wrong one that nobody corrected."""

    @property
    def with_no_query(self) -> list[str]:
        """A query that is stored for one of these questions no longer holds."""
        return [*self.unanswered, *(row.task for row in self.rows if not row.cypher)]

    def added_to(self, dataset: WorkflowTrainDataset) -> WorkflowTrainDataset:
        asked = {row.task for row in self.rows}
        rows = [*(row for row in dataset.data if row.task not in asked), *self.rows]
        return dataset.model_copy(update={"data": rows})


async def read_feedback(path: Path, graph: GraphDb | None) -> Feedback:
    """From the log of `trellis serve`, or from a dataset whose rows are corrections."""
    rows, unanswered = _from_log(read_log(path)) if is_log(path) else (read_dataset(path).data, [])
    marks = {"task_subtype": FEEDBACK, "task_type": "query"}  # So that no write is ever tried.
    stated = WorkflowTrainDataset(data=[row.model_copy(update=marks) for row in rows])
    verified, set_aside = await asyncio.to_thread(complete, stated, graph)
    for row, why in set_aside[:_MOST_NAMED]:
        _log.warning("%s: the feedback on %r is left out: %s", path, row.task, why)
    unanswered += [row.task for row, _ in set_aside]
    if not (verified.data or unanswered):
        raise InputError(f"{path}: no answer in it was confirmed, corrected or missing")
    kept = await asyncio.to_thread(_with_queries, verified.data, graph) if graph else verified.data
    _log.info("%s: %d confirmed or corrected, %d with no answer", path, len(kept), len(unanswered))
    return Feedback(kept, unanswered)


def _from_log(exchanges: list[Exchange]) -> tuple[list[Row], list[str]]:
    """Of one question, the last that was judged counts."""
    latest: dict[str, Exchange] = {}
    for each in sorted(exchanges, key=lambda x: x.right is not None):
        latest[wording(each.question)] = each
    rows = {each: _row(each) for each in latest.values() if each.status != "chat"}
    lacking = [x for x, row in rows.items() if not row and x.right is not True]
    unanswered = [x.question for x in lacking if x.right is False or x.status in _UNANSWERED]
    return [row for row in rows.values() if row], unanswered


def _row(exchange: Exchange) -> Row | None:
    task = exchange.question
    if exchange.cypher and not exchange.answer:  # It may rightly find nothing.
        return Row(task=task, cypher=exchange.cypher, answer=[])
    if exchange.answer:
        return Row(task=task, cypher=exchange.cypher, verifier=exchange.answer)
    if exchange.right and exchange.status == "unanswerable":
        return Row(task=task, answerable=False)
    if not (exchange.right and exchange.status in ("answered", "empty")):
        return None
    if len(exchange.queries) != 1:
        return Row(task=task, verifier=exchange.text)
    is_empty = exchange.status == "empty"
    return Row(task=task, cypher=exchange.queries[0], answer=[] if is_empty else None)


def _with_queries(rows: list[Row], graph: GraphDb) -> list[Row]:
    """A correction in words gets the first proposed query that gives that answer, if any does."""
    grounding = cache(lambda: Grounding(Vocabulary(graph)))

    def with_query(row: Row) -> Row:
        found = grounding().proposals(row.task) if row.answerable and not row.cypher else ()
        for cypher in (x.cypher for x in found if x.finds and is_right(graph, row, x.cypher)):
            solved = WorkflowTrainDataset(data=[row.model_copy(update={"cypher": cypher})])
            return next(iter(complete(solved, graph)[0].data), row)
        return row

    return [with_query(row) for row in rows]
