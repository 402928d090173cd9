"""The typed content of a run folder: the journal's events, and the final result."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, model_validator

from ..dataset.model import Row
from .lines import FORMAT_VERSION

StopReason = Literal[
    "max_rounds",
    "perfect_score",
    "plateau",
    "no_new_edits",
    "budget_tokens",
    "budget_usd",
    "budget_minutes",
]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Spend(Record):
    """All that a run has paid for so far. A reply from the cache adds nothing."""

    tokens: int = 0
    by_role: dict[str, int] = {}
    calls: int = 0
    usd: float | None = None
    """None when no prices were given."""
    seconds: float = 0.0
    estimated: bool = False
    """True when a server gave no count, or when a call was lost in flight."""
    lost_tokens: int = 0
    """The most that calls lost in flight can have cost. Caps count it; `tokens` does not."""
    cached_tokens: int = 0
    """The part of `tokens` that servers read from their prefix caches."""


class Comparison(Record):
    """Two workflows on the same rows."""

    baseline: float
    best: float
    gain: float
    interval: tuple[float, float]
    """The paired 95% interval of the gain."""
    rows: int
    fixed: int
    broken: int


class HeldOut(Comparison):
    by_level: dict[str, Comparison]
    left_out: int
    """Test rows that have no pair of scores: a verdict was unreadable, or a cap was reached."""
    significant: bool
    """Whether the whole interval is above zero."""
    verdict: str


class FrontPoint(Record):
    """A workflow that no other beats on both quality and cost."""

    round_number: int
    estimate: float
    tokens_per_row: float
    file: str
    """Relative to the run folder."""


class SearchResult(Record):
    """The run folder's `result.json`."""

    format_version: int = FORMAT_VERSION
    best_round: int
    best_score: float
    """The winner's mean on the rows it was chosen on, which flatters it. See `test`."""
    rounds: int
    stop_reason: StopReason
    stop_detail: str
    tokens: int
    usd: float | None
    spend: Spend
    test: HeldOut
    front: list[FrontPoint]
    stand_ins: list[str] = []
    """What took the place of a flow's real services. The scores hold with these."""


class Started(Record):
    event: Literal["started"] = "started"
    name: str
    task: str
    seed: int
    models: dict[str, str]
    train: list[Row]
    validation: list[Row]
    test: list[Row]
    batch: int = 4
    """Rows in a batch. It is kept here so that a run resumed with a larger budget races alike."""
    winner_file: str = "workflow.yml"
    terms: dict[str, str] = {}
    """What else must be unchanged for the run to be resumed, such as its graph and scorer."""
    stand_ins: list[str] = []


class Proposed(Record):
    """A round begins. Round 1 is the template."""

    event: Literal["proposed"] = "proposed"
    round_number: int
    parent: int | None = None
    kind: str = "template"
    description: str = "The template"
    reflection: str = ""
    workflow: str
    fingerprint: str
    barred: list[str] = []
    """Training rows that it quotes or was written from, and so is not scored on."""
    declined: list[str] = []
    """Kinds of edit that were tried first, and gave nothing new."""
    confirmed: bool = False


class Stalled(Record):
    """No kind of edit gave anything new for this parent."""

    event: Literal["stalled"] = "stalled"
    parent: int
    declined: list[str]


class Score(Record):
    round_number: int
    row: str
    score: float | None
    """None when no verdict could be had."""
    tokens: int = 0
    source: int | None = None
    """The round whose outcome this inherits, because the edits since could not reach the row."""


class Drawn(Record):
    """More rows: for the final test, or to train on where the leader fails."""

    event: Literal["drawn"] = "drawn"
    test: list[Row] = []
    train: list[Row] = []


class StepDone(Record):
    """One step that cost something. It is recorded whole or not at all."""

    event: Literal["step"] = "step"
    scores: list[Score] = []
    expansion: Proposed | Stalled | None = None
    spend: Spend


class Judged(Record):
    """A round ends, or its verdict is overturned in the playoff."""

    event: Literal["judged"] = "judged"
    round_number: int
    kept: bool
    why: str
    best_round: int


class Stopped(Record):
    """No more rounds will be made."""

    event: Literal["stopped"] = "stopped"
    reason: StopReason
    detail: str
    limit: float | None = None
    """The cap, or the number of rounds, that was reached."""

    @model_validator(mode="before")
    @classmethod
    def _limit_from_detail(cls, fields: Any) -> Any:
        """The first release wrote the limit only in words."""
        found = re.search(r"(?:limit|budget) of \$?(\d[\d,.e+-]*)", fields.get("detail", ""))
        return {"limit": found and float(found[1].replace(",", ""))} | fields


class Reopened(Record):
    """The limit that stopped the search was raised, so it goes on."""

    event: Literal["reopened"] = "reopened"


class WinnerChosen(Record):
    """The winner is final. Only now is the test split touched."""

    event: Literal["crowned"] = "crowned"
    best_round: int


class Finished(Record):
    event: Literal["finished"] = "finished"
    result: SearchResult


Event = Started | StepDone | Judged | Stopped | Reopened | WinnerChosen | Drawn | Finished
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="event")])
