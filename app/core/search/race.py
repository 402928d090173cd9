"""Which rows a child runs next, and when it has shown enough.

During the search a race is short: the child is dropped as soon as a fresh edit is the better bet,
and built upon as soon as it is expected to gain. Proof is left to the playoff, where only the
few rounds that could be the winner pay for it.
"""

from dataclasses import dataclass
from random import Random

from .history import History, Round
from .odds import odds

_HOPELESS = 0.5
"""A child is dropped once it promises less than this share of what an untried edit does."""
_CONVINCING = 0.8
"""The probability of being better at which a contender unseats the best in the playoff."""
_CHEAPER = 0.9
"""Below this share of its rival's tokens, a round needs only to tie, and may run on for it."""
_RUNNERS_UP = 2


def batch_size(pool: int) -> int:
    """It follows the data and never the concurrency, so that results do not either."""
    return min(max(pool // 24, 4), 64)


def least_rows(pool: int) -> int:
    """No round is built upon after fewer rows, and none wins the playoff on under twice as many."""
    return min(2 * batch_size(pool), pool)


@dataclass(frozen=True)
class Heat:
    """Rows on which to run a round, and its rival if it has one."""

    node: Round
    rival: Round | None
    rows: list[str]
    """In order. The heat ends when `size` of them have cost something."""
    size: int


@dataclass(frozen=True)
class Ruling:
    won: bool
    why: str


class Race:
    def __init__(self, history: History, *, racing: bool) -> None:
        self._history = history
        self._racing = racing
        self.batch = batch_size(len(history.pool))
        self.least = least_rows(len(history.pool))
        self._order = sorted(history.pool)
        Random(f"{history.started.seed} rows").shuffle(self._order)

    def rows_left(self, node: Round) -> list[str]:
        barred = set(node.edit.barred)
        return [row for row in self._order if row not in node.scores and row not in barred]

    def solo(self, node: Round) -> Heat | None:
        """The next rows for a round on its own."""
        rows = self.rows_left(node)
        size = max(self.least, len(node.scores) // 2) if self._racing else len(rows)
        return Heat(node, None, rows, size) if rows else None

    def duel(self, node: Round, rival: Round) -> Heat | Ruling:
        """The next turn in a child's race."""
        tally = node.against(rival)
        if self._racing and tally.rows >= self.batch:
            chances = odds(tally)
            if tally.rows >= self.least and tally.net > 0 and chances.gain > 0:
                return _on_points(node, rival)
            if _may_tie(node, rival):
                if tally.rows >= 2 * self.least:
                    return _on_points(node, rival)
            elif chances.promise < _HOPELESS:
                return Ruling(False, f"It was unlikely to beat {_score_line(node, rival)}")
        # Until a child has fixed something, what it might break is of no interest.
        screen = not tally.fixed and not _may_tie(node, rival)
        return self._heat(node, rival, failures_first=screen) or _on_points(node, rival)

    def contenders(self) -> list[Round]:
        """The round that the best displaced, and those that are estimated to come next."""
        history, estimates = self._history, self._history.estimates()
        others = [node for node in history.rounds.values() if node is not history.best]
        others.sort(key=lambda node: -estimates[node.number])
        found = filter(None, (history.displaced, *others[:_RUNNERS_UP]))
        return list(dict.fromkeys(found)) if self._racing else []

    def challenge(self, node: Round, *, last: bool) -> Heat | Ruling:
        """The next turn of a contender against the best. `last` asks for a ruling now."""
        best = self._history.best
        tally = node.against(best)
        chances, thorough = odds(tally), tally.rows >= 2 * self.least
        if thorough and tally.net > 0 and chances.better >= _CONVINCING:
            return _on_points(node, best)
        lost = Ruling(False, f"It was unlikely to beat {_score_line(node, best)}")
        hopeless = chances.promise < _HOPELESS and not _may_tie(node, best)
        if hopeless and (thorough or node is not self._history.displaced):
            return lost
        heat = self._heat(node, best, failures_first=False)
        if heat and not last:
            return heat
        return _on_points(node, best) if thorough or not heat else lost

    def _heat(self, node: Round, rival: Round, *, failures_first: bool) -> Heat | None:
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
            return Heat(node, rival, shared + fresh, len(self._order))
        # Rows that one side has run come at half price. Each child takes them in its own order,
        # so that no handful of rows decides every race.
        Random(f"{self._history.started.seed} {node.number} {len(node.scores)}").shuffle(shared)
        if failures_first:
            shared.sort(key=lambda row: (row in rival.scores and rival.scores[row].score) or 0.0)
        return Heat(node, rival, shared + fresh, max(self.batch, node.against(rival).rows // 4))


def _on_points(node: Round, rival: Round) -> Ruling:
    tally = node.against(rival)
    if tally.net:
        verb = "beat" if tally.net > 0 else "lost to"
        return Ruling(tally.net > 0, f"It {verb} {_score_line(node, rival)}")
    cheaper = _cost_ratio(node, rival) < 1
    cost = "costs less than" if cheaper else "costs no less than"
    return Ruling(cheaper, f"It ties with and {cost} {_score_line(node, rival)}")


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
