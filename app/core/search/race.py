"""Which rows a child runs next, and when it has shown enough.

During the search a race is short: the child is dropped as soon as it is unlikely to beat its
parent, and kept as soon as it is likely to. A mistake is corrected later, since the scores of its
children also rate it. Only the playoff, among the few rounds that could win, runs long races.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from random import Random

from .history import History, Round

_UNLIKELY = 0.35
_LIKELY = 0.65
"""Between these two probabilities of being better, a race goes on."""
_CONVINCING = 0.8
"""The probability at which the playoff decides either way."""
_CHEAPER = 0.9
"""A round that uses less than this share of its rival's tokens wins a tie, after a longer race."""
_RUNNERS_UP = 2
LEAST_BATCH = 4


def batch_size(pool: int, affordable: float = math.inf) -> int:
    """Rows in a batch, from the pool's size and the row runs that the budget pays for."""
    return int(min(max(min(pool / 24, affordable / 200), LEAST_BATCH), 64))


def least_rows(pool: int, batch: int) -> int:
    """The most rows in an ordinary race. A tie, or a win in the playoff, takes twice as many."""
    return min(2 * batch, pool)


@dataclass(frozen=True)
class RowBatch:
    """Rows on which to run a round, and its rival if it has one."""

    node: Round
    rival: Round | None
    rows: list[str]
    """In order. Stop after `size` of them that had to be run, and were not already known."""
    size: int


@dataclass(frozen=True)
class Decision:
    won: bool
    why: str


class Race:
    def __init__(self, history: History, *, racing: bool) -> None:
        self._history = history
        self._racing = racing
        self.batch = history.started.batch
        self._shuffled = sorted({x.id for x in history.started.train + history.started.validation})
        self.least = least_rows(len(self._shuffled), self.batch)
        Random(f"{history.started.seed} rows").shuffle(self._shuffled)

    @property
    def _order(self) -> list[str]:
        """Rows that were drawn later come last."""
        return [*self._shuffled, *islice(self._history.pool, len(self._shuffled), None)]

    def rows_left(self, node: Round) -> list[str]:
        barred = set(node.edit.barred)
        return [row for row in self._order if row not in node.scores and row not in barred]

    def alone(self, node: Round) -> RowBatch | None:
        """The next rows for a round on its own."""
        rows = self.rows_left(node)
        size = max(self.least, len(node.scores) // 2) if self._racing else len(rows)
        return RowBatch(node, None, rows, size) if rows else None

    def against_parent(self, node: Round, parent: Round) -> RowBatch | Decision:
        """The next rows of a child's race, or its result."""
        tally, cheap = node.against(parent), _may_tie(node, parent)
        # Most rows may need no model. Copies of those would end a race before it had begun.
        ran = sum(own.source is None or own.tokens > 0 for own, _ in node.pairs(parent))
        if self._racing and ran >= self.batch:
            better, over = self._history.ratings.better(node, parent), ran >= self.least
            # The rating draws on earlier edits of this kind, so also require a fixed row.
            if tally.fixed and tally.net >= 0 and better > (0.5 if over else _LIKELY):
                return Decision(True, f"It is likely to beat {_score_line(node, parent)}")
            if cheap and ran >= 2 * self.least:
                return _by_score(node, parent)
            if not cheap and (over or better < _UNLIKELY):
                return Decision(False, f"It was unlikely to beat {_score_line(node, parent)}")
        # Until the child has fixed a row, run the rows that the parent failed.
        screen = not tally.fixed and not cheap
        return self._next_batch(node, parent, failures_first=screen) or _by_score(node, parent)

    def leader(self, rivals: Iterable[Round], fit: Callable[[Round], bool]) -> Round:
        """The best round, or the one of these that now ranks above it and is `fit` to win."""
        best = self._history.best
        for node in filter(self._history.may_win, rivals):
            if node is not best and self._outranks(node, best) and fit(node):
                best = node
        return best

    def contenders(self) -> list[Round]:
        """The round that the best displaced, and those that are rated next. A round that was
        dropped is among them only if it is now rated above the best."""
        if not self._racing:
            return []
        history, ratings = self._history, self._history.ratings
        others = [n for n in history.rounds.values() if n in ratings and n is not history.best]
        others = [n for n in others if n.kept or ratings.ability(n) > ratings.ability(history.best)]
        others.sort(key=ratings.ability, reverse=True)
        rivals = filter(None, (history.displaced, *others[:_RUNNERS_UP]))
        return list(dict.fromkeys(filter(history.may_win, rivals)))

    def against_best(self, node: Round, *, last: bool) -> RowBatch | Decision:
        """The next rows of a playoff race, or its result. `last` forces a result."""
        history, best = self._history, self._history.best
        tally, better = node.against(best), history.ratings.better(node, best)
        long_enough = tally.rows >= 2 * self.least
        fixed_none = tally.rows >= self.least and not tally.fixed
        hopeless = (fixed_none or better < 1 - _CONVINCING) and not _may_tie(node, best)
        lost = Decision(False, f"It was unlikely to beat {_score_line(node, best)}")
        # The best may owe its place to a few rows. Then the round that it displaced races on.
        if hopeless and (best.rows >= 2 * self.least or node is not history.displaced):
            return lost
        batch = self._next_batch(node, best, failures_first=False)
        if batch and not last and not (long_enough and better >= _CONVINCING):
            return batch
        won = (long_enough or not batch) and self._outranks(node, best)
        return Decision(True, f"It ranks above {_score_line(node, best)}") if won else lost

    def _outranks(self, node: Round, rival: Round) -> bool:
        history = self._history
        if self._racing and not (history.ran_all(node) and history.ran_all(rival)):
            if node not in history.ratings:
                return False
            tally = node.against(rival)
            if tally.net or tally.rows < 2 * self.least:
                return history.ratings.ability(node) > history.ratings.ability(rival)
        return _by_score(node, rival).won

    def _next_batch(self, node: Round, rival: Round, *, failures_first: bool) -> RowBatch | None:
        barred = {*node.edit.barred, *rival.edit.barred}
        shared: list[str] = []
        fresh: list[str] = []
        for row in self._order:
            known = (row in node.scores) + (row in rival.scores)
            if known < 2 and row not in barred:
                (shared if known else fresh).append(row)
        if not shared and not fresh:
            return None
        if not self._racing:
            return RowBatch(node, rival, shared + fresh, len(self._order))
        # A row that one side has run costs half as much. Each child takes them in its own order,
        # so that no handful of rows decides every race.
        Random(f"{self._history.started.seed} {node.number} {len(node.scores)}").shuffle(shared)
        if failures_first:
            shared.sort(key=lambda row: (row in rival.scores and rival.scores[row].score) or 0.0)
        return RowBatch(node, rival, shared + fresh, max(self.batch, node.against(rival).rows // 4))


def _by_score(node: Round, rival: Round) -> Decision:
    tally = node.against(rival)
    if tally.net:
        verb = "beat" if tally.net > 0 else "lost to"
        return Decision(tally.net > 0, f"It {verb} {_score_line(node, rival)}")
    cheaper = _cost_ratio(node, rival) < 1
    cost = "costs less than" if cheaper else "costs no less than"
    return Decision(cheaper, f"It ties with and {cost} {_score_line(node, rival)}")


def _may_tie(node: Round, rival: Round) -> bool:
    return node.against(rival).net >= 0 and _cost_ratio(node, rival) < _CHEAPER


def _cost_ratio(node: Round, rival: Round) -> float:
    pairs = list(node.pairs(rival))
    theirs = sum(other.tokens for _, other in pairs)
    return sum(own.tokens for own, _ in pairs) / theirs if theirs else 1.0


def _score_line(node: Round, rival: Round) -> str:
    pairs = [(own.score or 0.0, other.score or 0.0) for own, other in node.pairs(rival)]
    fixed, broken = sum(a > b for a, b in pairs), sum(a < b for a, b in pairs)
    return f"round {rival.number}: {fixed} fixed and {broken} broken in {len(pairs)} paired rows."
