"""Which rows a child runs next, and when it has shown enough."""

from dataclasses import dataclass
from random import Random

from .history import History, Round
from .odds import odds

_HOPELESS = 0.6
"""A child is dropped once it promises less than this share of what an untried edit does."""
_CONVINCING = 0.8
"""A child wins early at this probability of being better, given `least_rows`."""
_CHEAPER = 0.9
"""Below this share of its rival's tokens, a child needs only to tie, and may run on for it."""
_IN_DOUBT = 0.25
"""The playoff takes rounds with at least this probability of beating the best."""
_SCREEN = True


def batch_size(pool: int) -> int:
    """It follows the data and never the concurrency, so that results do not either."""
    return min(max(pool // 24, 4), 64)


def least_rows(pool: int) -> int:
    """No round becomes the best on fewer rows."""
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
        heat = self.heat(node, rival)
        if heat is None:
            return self.on_points(node, rival)
        tally = node.against(rival)
        if not self._racing or tally.rows < self.batch:
            return heat
        chances = odds(tally)
        if chances.better >= _CONVINCING and tally.net > 0 and self._seen_enough(node, rival):
            return Ruling(True, f"It beat {_score_line(node, rival)}")
        may_tie = tally.net >= 0 and _cost_ratio(node, rival) < _CHEAPER
        if chances.promise < _HOPELESS and not may_tie:
            return Ruling(False, f"It was unlikely to beat {_score_line(node, rival)}")
        return heat

    def on_points(self, node: Round, rival: Round) -> Ruling:
        """The ruling when there is no row left to run."""
        tally = node.against(rival)
        if tally.net:
            verb = "beat" if tally.net > 0 else "lost to"
            return Ruling(tally.net > 0, f"It {verb} {_score_line(node, rival)}")
        cheaper = _cost_ratio(node, rival) < 1
        cost = "costs less than" if cheaper else "costs no less than"
        return Ruling(cheaper, f"It ties with and {cost} {_score_line(node, rival)}")

    def heat(self, node: Round, rival: Round) -> Heat | None:
        barred = {*node.edit.barred, *rival.edit.barred}
        shared, fresh = [], []
        for row in self._order:
            if row not in barred:
                known = (row in node.scores) + (row in rival.scores)
                if known < 2:
                    (shared if known else fresh).append(row)
        if not shared and not fresh:
            return None
        if not self._racing:
            return Heat(node, rival, shared + fresh, len(self._order))
        # Rows that one side has run come at half price. Each child takes them in its own order,
        # so that no handful of rows decides every race.
        Random(f"{self._history.started.seed} {node.number} {len(node.scores)}").shuffle(shared)
        tally = node.against(rival)
        if _SCREEN and tally.fixed < 2:
            # Until it has fixed something, what it might break is of no interest.
            shared.sort(key=lambda row: (row in rival.scores and rival.scores[row].score) or 0.0)
        return Heat(node, rival, shared + fresh, max(self.batch, tally.rows // 4))

    def contenders(self) -> list[Round]:
        """Rounds that may yet be better than the best, likeliest first."""
        best = self._history.best
        chances = {
            node: odds(tally).better
            for node in self._history.rounds.values()
            if node is not best and (tally := node.against(best)).rows and tally.net >= 0
        }
        return sorted((n for n in chances if chances[n] >= _IN_DOUBT), key=lambda n: -chances[n])

    def _seen_enough(self, node: Round, rival: Round) -> bool:
        return node.against(rival).rows >= self.least


def _cost_ratio(node: Round, rival: Round) -> float:
    pairs = list(node.pairs(rival))
    theirs = sum(other.tokens for _, other in pairs)
    return sum(own.tokens for own, _ in pairs) / theirs if theirs else 1.0


def _score_line(node: Round, rival: Round) -> str:
    pairs = [(own.score or 0.0, other.score or 0.0) for own, other in node.pairs(rival)]
    fixed, broken = sum(a > b for a, b in pairs), sum(a < b for a, b in pairs)
    return f"round {rival.number}: {fixed} fixed and {broken} broken in {len(pairs)} paired rows."
