"""What a newcomer is told of the agent: its name, its task, and some questions to try."""

import logging
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ..common.errors import InputError
from ..cypher.tokens import tokenize
from ..dataset.model import Row
from ..dataset.render import is_nothing
from ..graphdb.base import GraphDb
from ..search.history import History, read_run
from ..store.folder import JOURNAL

_SUGGESTED = 6


@dataclass(frozen=True)
class Introduction:
    name: str
    task: str = ""
    suggestions: tuple[str, ...] = ()


def introduce(workflow: Path, graph: GraphDb | None) -> Introduction:
    """Only a run folder has a task and questions."""
    name = workflow.resolve().stem
    if not (workflow / JOURNAL).is_file():
        return Introduction(name)
    try:
        run = read_run(workflow)
    except InputError as error:  # The winner may be sound all the same.
        logging.getLogger(__name__).warning("no questions are suggested: %s", error)
        return Introduction(name)
    hidden = {name.rpartition(".")[2] for name in graph.excluded} if graph else set()
    return Introduction(run.started.name or name, run.started.task, _suggestions(run, hidden))


def _suggestions(run: History, hidden: set[str]) -> tuple[str, ...]:
    """Training rows, and none that the winner got wrong. Those that it got right come first."""
    scores = {row: scored.score for row, scored in run.best.scores.items()}
    rows = [r for r in run.train.values() if scores.get(r.id) in (1, None) and _suits(r, hidden)]
    rows.sort(key=lambda row: (not _is_tidy(row), len(row.task)))
    of_its_kind: Counter[tuple[bool, str]] = Counter()
    ranks: dict[str, tuple[bool, bool, int]] = {}
    for row in rows:
        untried = scores.get(row.id) is None
        of_its_kind[untried, row.task_subtype] += 1
        rank = untried, not _is_tidy(row), of_its_kind[untried, row.task_subtype]
        ranks.setdefault(row.task, rank)
    return tuple(sorted(ranks, key=ranks.__getitem__)[:_SUGGESTED])


def _suits(row: Row, hidden: set[str]) -> bool:
    """A question quotes the graph, so one that may touch an excluded name is not shown."""
    if hidden and (not row.cypher or any(name in row.cypher for name in hidden)):
        return False
    finds = row.answer is None or not is_nothing(row.answer)
    return row.task_type == "query" and row.answerable and finds


def _is_tidy(row: Row) -> bool:
    """Some rows are in lower case or misspell a name, on purpose."""
    names = (token.value for token in tokenize(row.cypher or "") if token.kind == "string")
    return not row.task[:1].islower() and all(name in row.task for name in names)
