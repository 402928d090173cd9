"""A run's state, built from its journal: the tree of rounds, their scores, and the spend.

The engine decides from this state alone, and only events change it. That is why a resumed run
ends as an uninterrupted one does, and why the report can read a run that is still going.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from ..common.errors import InputError
from ..dataset.model import Row
from ..store.folder import JOURNAL, RunFiles
from ..store.records import (
    Drawn,
    Event,
    Finished,
    Judged,
    Proposed,
    Reopened,
    Score,
    SearchResult,
    Spend,
    Stalled,
    Started,
    StepDone,
    Stopped,
    WinnerChosen,
)
from .problem import Outcome
from .ratings import Ratings

_RATED = 40
"""Only this many of the latest rounds are rated, so that steps stay quick in a long run."""


class Tally(NamedTuple):
    """Sums over paired rows. A score between 0 and 1 counts as part failure, part success."""

    rows: int
    fixed: float
    broken: float

    @property
    def net(self) -> float:
        return round(self.fixed - self.broken, 9)


@dataclass(eq=False)
class Round:
    """A node of the tree."""

    edit: Proposed
    parent: "Round | None"
    spend: Spend
    """The run's spend when this round ended, or began if it is still open."""
    verdict: Judged | None = None
    children: list["Round"] = field(default_factory=list)
    scores: dict[str, Score] = field(default_factory=dict)
    """On training and validation rows, by row id."""
    test: dict[str, Score] = field(default_factory=dict)
    declined: list[str] = field(default_factory=list)
    """Kinds of edit that gave nothing new for this round."""
    stalls: int = 0
    sole_wins: int = 0
    """Rows on which it beats every other round that has run them."""
    rows: int = 0
    """How many rows gave it a score."""
    _points: float = 0.0
    _tokens: int = 0

    @property
    def number(self) -> int:
        return self.edit.round_number

    @property
    def kept(self) -> bool:
        return self.verdict is not None and self.verdict.kept

    @property
    def alive(self) -> bool:
        return self.kept or self.sole_wins > 0

    @property
    def score(self) -> float:
        """Its mean. Rounds run different rows, so compare them by `History.estimates`."""
        return self._points / self.rows if self.rows else 0.0

    @property
    def tokens_per_row(self) -> float:
        return self._tokens / self.rows if self.rows else 0.0

    def lineage(self) -> Iterator["Round"]:
        """Itself, and then its ancestors up to the template."""
        node: Round | None = self
        while node:
            yield node
            node = node.parent

    def pairs(self, rival: "Round") -> Iterator[tuple[Score, Score]]:
        """Its score and the rival's, on each row where both have a verdict."""
        for row, own in self.scores.items():
            other = rival.scores.get(row)
            if other and own.score is not None and other.score is not None:
                yield own, other

    def against(self, rival: "Round") -> Tally:
        gains = [(own.score or 0.0) - (other.score or 0.0) for own, other in self.pairs(rival)]
        return Tally(len(gains), sum(g for g in gains if g > 0), -sum(g for g in gains if g < 0))

    def add(self, score: Score) -> None:
        self.scores[score.row] = score
        if score.score is not None:
            self.rows += 1
            self._points += score.score
            self._tokens += score.tokens


class History:
    def __init__(self, files: RunFiles, started: Started) -> None:
        self.files = files
        self.started = started
        self.train = {row.id: row for row in started.train}
        self.pool = self.train | {row.id: row for row in started.validation}
        """The rows that rounds are compared on."""
        self.test = {row.id: row for row in started.test}
        self.rounds: dict[int, Round] = {}
        self.spend = Spend()
        self.steps: list[StepDone] = []
        self.best_changes: list[tuple[int, Spend]] = []
        """Each round that became the best, with the spend at that time."""
        self.stalls = 0
        """Expansions in a row that gave nothing."""
        self.stopped: Stopped | None = None
        self.steps_at_stop = 0
        self.promoted: set[Round] = set()
        """Rounds that unseated the best in the playoff."""
        self.winner_chosen = False
        self.result: SearchResult | None = None
        self._row_leaders: dict[str, tuple[float, Round | None, bool]] = {}
        """By row: the top score, the one round that has it, and whether that is in `sole_wins`."""
        self._ratings: Ratings | None = None

    @classmethod
    def read(cls, files: RunFiles) -> "History | None":
        history = None
        try:
            for event in files.events():
                if history:
                    history.apply(event)
                elif isinstance(event, Started):
                    history = cls(files, event)
                else:
                    raise KeyError("started")
        except KeyError as error:
            raise InputError(f"{files.folder}: lines are missing from {JOURNAL}") from error
        return history

    @property
    def template(self) -> Round:
        return self.rounds[1]

    @property
    def base(self) -> Round:
        """The round that the winner must descend from: the template, until an edit is confirmed."""
        confirmed = (node for node in reversed(self.rounds.values()) if node.edit.confirmed)
        return next(confirmed, self.template)

    def may_win(self, node: Round) -> bool:
        return self.base in node.lineage()

    @property
    def latest(self) -> Round:
        return self.rounds[len(self.rounds)]

    @property
    def best(self) -> Round:
        return self.rounds[self.best_changes[-1][0] if self.best_changes else 1]

    @property
    def displaced(self) -> Round | None:
        """The best before the present one."""
        return self.rounds[self.best_changes[-2][0]] if len(self.best_changes) > 1 else None

    def row(self, row_id: str) -> Row:
        return self.pool.get(row_id) or self.test[row_id]

    def outcome(self, score: Score) -> Outcome | None:
        """The outcome behind a score, with its trace, read from disk."""
        fields = self.files.trace(score.source or score.round_number, score.row)
        return Outcome(**fields) if fields else None

    @property
    def ratings(self) -> Ratings:
        """Of the latest rounds, the best, the one that it displaced, and their ancestors."""
        if self._ratings is None:
            latest = range(max(len(self.rounds) - _RATED, 0) + 1, len(self.rounds) + 1)
            rated: set[Round] = set()
            for node in filter(None, (self.best, self.displaced, *map(self.rounds.get, latest))):
                rated.update(takewhile(lambda above: above not in rated, node.lineage()))
            self._ratings = Ratings(sorted(rated, key=lambda node: node.number), len(self.pool))
        return self._ratings

    def ran_all(self, node: Round) -> bool:
        return len(node.scores) >= len(self.pool) - len(node.edit.barred)

    def estimates(self) -> dict[int, float]:
        """Each round's expected mean over the whole pool."""
        values: dict[int, float] = {}
        for number, node in self.rounds.items():
            if self.ran_all(node):
                values[number] = node.score
            elif node.parent is None or node in self.ratings:
                values[number] = self.ratings.estimate(node)
            else:  # Too old to be rated, so assume that it is no better than its parent.
                values[number] = min(values[node.parent.number], node.score)
        return values

    def error(self, node: Round) -> float:
        """The standard deviation of its gain over its parent."""
        if node.parent is None or self.ran_all(node) or node not in self.ratings:
            return 0.0
        return self.ratings.error(node, node.parent)

    def apply(self, event: Event) -> None:
        match event:
            case StepDone():
                self.spend = event.spend
                self.steps.append(event)
                self._ratings = None
                for score in event.scores:
                    self._score(score)
                if event.expansion:
                    self._expand(event.expansion)
            case Judged():
                node = self.rounds[event.round_number]
                if node.verdict is None:
                    node.spend = self.spend
                else:
                    self.promoted.add(node)
                node.verdict = event
                self._set_best(event.best_round)
            case Stopped():
                self.stopped, self.steps_at_stop = event, len(self.steps)
            case Reopened():
                self.stopped, self.result, self.winner_chosen = None, None, False
                self.promoted.clear()
            case WinnerChosen():
                self.winner_chosen = True
            case Drawn():
                self.test |= {row.id: row for row in event.test}
                self.train |= {row.id: row for row in event.train}
                self.pool |= self.train
                self._ratings = None
            case Finished():
                self.result = event.result

    def _set_best(self, number: int) -> None:
        if not self.best_changes or self.best.number != number:
            self.best_changes.append((number, self.spend))
            self._ratings = None

    def _expand(self, expansion: Proposed | Stalled) -> None:
        parent = self.rounds[expansion.parent] if expansion.parent else None
        if parent:
            parent.declined += expansion.declined
        if isinstance(expansion, Proposed):
            node = self.rounds[expansion.round_number] = Round(expansion, parent, self.spend)
            self.stalls = 0
            if parent:
                parent.children.append(node)
        elif parent:
            parent.stalls += 1
            self.stalls += 1

    def _score(self, score: Score) -> None:
        node = self.rounds[score.round_number]
        if score.row in self.test:
            node.test[score.row] = score
            return
        node.add(score)
        if score.score is None:
            return
        if score.row not in self._row_leaders:
            self._row_leaders[score.row] = score.score, node, False
            return
        top, leader, counted = self._row_leaders[score.row]
        if leader and counted:
            leader.sole_wins -= 1
        if score.score >= top:
            top, leader = score.score, node if score.score > top else None
        if leader:
            leader.sole_wins += 1
        self._row_leaders[score.row] = top, leader, True


def read_run(folder: Path) -> History:
    """A run, finished or not. It has at least its first round."""
    history = History.read(RunFiles(folder)) if folder.is_dir() else None
    if history is None or not history.rounds:
        raise InputError(f"{folder}: there is no run here ({JOURNAL} is missing or has no rounds)")
    return history
