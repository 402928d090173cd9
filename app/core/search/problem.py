"""What a kind of workflow gives the search: a way to edit it, and a way to run it on one row."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Generic, TypeVar

from ..dataset.model import Row
from ..llm.model import Models
from ..store.folder import WORKFLOW

C = TypeVar("C")


@dataclass(frozen=True)
class Outcome:
    """How one candidate did on one row. A candidate that crashed scores zero, with the reason."""

    score: float
    reason: str = ""
    answer: str = ""
    trace: Any = None
    """JSON-ready. It is kept on disk, so it comes back as JSON gives it (lists for tuples)."""
    blame: str | None = None
    """The step at which a failure began."""
    tokens: int = 0
    """What the workflow's own calls would cost with no cache: the sum of their `Reply.usage`."""
    fault: str = ""
    """Why a model gave no usable reply, if one gave none. A wrong answer or query is no fault."""


@dataclass(frozen=True)
class Proposal(Generic[C]):
    candidate: C
    description: str
    reflection: str = ""
    studied: Collection[str] = ()
    """Ids of the training rows that the edit was written from. The child is not raced on them."""
    confirmed: bool = False
    """Whether people asked for it. It is then kept with no race, and all later rounds have it."""


@dataclass(frozen=True)
class Tried:
    """An earlier edit, and how it compared with its parent."""

    kind: str
    description: str
    kept: bool
    gain: float
    same_parent: bool


@dataclass(frozen=True)
class Branch(Generic[C]):
    """A living node that is neither above nor below the parent, and so could be merged with it."""

    round_number: int
    candidate: C
    ancestor: C
    """The nearest ancestor that it shares with the parent: the base of a three-way merge."""
    estimate: float


@dataclass(frozen=True)
class Context(Generic[C]):
    """All that an edit may be made from. Nothing of a validation or test row is in it."""

    parent: C
    parent_round: int
    round_number: int
    rows: Sequence[Row]
    """The whole training split."""
    outcomes: Callable[..., Awaitable[list[tuple[Row, Outcome]]]]
    """`await outcomes(failures=0)`: the parent's outcomes on training rows, failures first.

    It costs nothing unless fewer than `failures` are known; then more training rows are run.
    """
    branches: Sequence[Branch[C]]
    """Best first."""
    tried: Sequence[Tried]
    """The latest edits of the parent, its ancestors and its siblings, oldest first."""
    models: Models
    rng: Random
    """The only randomness that a proposal may use, `Request.sample` included."""


class Problem(ABC, Generic[C]):
    """A kind of workflow. Given the same replies, each method must give the same result."""

    @abstractmethod
    def dump(self, candidate: C) -> str:
        """The candidate as the text of its YAML file."""

    @abstractmethod
    def load(self, text: str) -> C:
        """The inverse of `dump`."""

    def winner_file(self) -> str:
        """What the winner is called in the run folder."""
        return WORKFLOW

    def export(self, text: str) -> str | bytes:
        """The content of that file, from the winner's `dump`."""
        return text

    def terms(self) -> Mapping[str, str]:
        """Whatever else a run must keep when it is resumed, by the name that a user knows."""
        return {}

    def stand_ins(self) -> Sequence[str]:
        """What takes the place of real services, a line for each. The result and report say so."""
        return ()

    def fingerprint(self, candidate: C) -> str:
        """Equal for candidates that behave alike. A known fingerprint is not run again."""
        return self.dump(candidate)

    def is_respelled(self, stored: str, candidate: C) -> bool:
        """Whether `stored` is this candidate, as an earlier release dumped it."""
        return False

    @abstractmethod
    def kinds(self, candidate: C) -> Mapping[str, float]:
        """The kinds of edit that apply, with prior weights. The heaviest is tried first."""

    @abstractmethod
    async def propose(self, kind: str, context: Context[C]) -> Proposal[C] | None:
        """An edit of `context.parent`. On None or BadReply the next kind is tried."""

    @abstractmethod
    async def run(self, candidate: C, row: Row, models: Models) -> Outcome:
        """Run and score one row.

        BadReply scores zero and Unscored leaves the row out. InfrastructureError and
        BudgetExhausted must be let through: they say nothing about the candidate.
        """

    @abstractmethod
    def estimate(self, candidate: C, row: Row) -> int:
        """Roughly the tokens that one row takes, found without calling a model."""

    def reaches(self, parent: C, child: C, row: Row, outcome: Outcome) -> bool:
        """False if the child is sure to repeat the parent's `outcome`, which it then inherits."""
        return True

    async def more_test_rows(self) -> Sequence[Row]:
        """Fresh rows of the test's kind, for when its own leave the answer unclear."""
        return ()

    async def rows_like(self, failed: Sequence[Row], turn: int) -> Sequence[Row]:
        """Fresh training rows like those that the leader failed. Each turn gives others."""
        return ()

    def examples(self, candidate: C, rows: Sequence[Row]) -> Collection[str]:
        """Ids of those training `rows` that the candidate quotes. It is never scored on them."""
        return ()


Runner = Callable[[C, Row, Models], Awaitable[Outcome]]
"""Stands in for `Problem.run`, to run rows elsewhere. Every model call must go to `Models`."""
