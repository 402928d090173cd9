"""What a review found out about a flow, and what it could not."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from ...common.findings import Finding
from ..model.changes import Repair
from ..model.flow import Flow
from .cases import Case

Stage = Literal["check", "load", "probe", "run", "judge"]
STAGES: tuple[Stage, ...] = get_args(Stage)


@dataclass(frozen=True)
class Fault:
    node: str
    """The step to write again. It is empty for the plan as a whole."""
    problem: str
    stage: Stage


@dataclass(frozen=True)
class Requirement:
    """One thing that a request asks for."""

    says: str
    setting: str = "other"
    """A setting that code can check, or `other`."""
    value: str = ""
    """Empty if any value will do."""
    where: Literal["somewhere", "everywhere", "nowhere"] = "somewhere"


@dataclass(frozen=True)
class Checked:
    requirement: Requirement
    holds: Literal["yes", "no", "not verified"]
    detail: str = ""
    is_mendable: bool = True
    """False if the flow meets it and the target format cannot."""


@dataclass(frozen=True)
class CaseResult:
    """What became of one case."""

    case: Case
    status: Literal["ran", "failed", "not run", "dropped"]
    verdict: Literal["right", "wrong", "not judged"] = "not judged"
    reason: str = ""
    """Why it failed, was not run, was dropped, was judged wrong or was not judged."""
    outputs: Mapping[str, Any] = field(default_factory=dict)
    ports: tuple[str, ...] = ()
    """Each `node:port` that it took on real values."""
    stand_ins: tuple[str, ...] = ()
    """The inputs and nodes whose values were placeholders or fixtures."""
    cut: tuple[str, ...] = ()
    """The nodes whose replies were cut short by the review, not by the flow."""
    stale: bool = False
    """True if the case's expectation was set aside, because the job now contradicts it."""


@dataclass(frozen=True)
class Review:
    flow: Flow
    """After repairs."""
    faults: tuple[Fault, ...] = ()
    cases: tuple[Case, ...] = ()
    """What the next review should be given as `earlier`."""
    stopped: str = ""
    """The budget or the outage that cut it short."""
    passed: tuple[Stage, ...] = ()
    """The stages that finished and found no fault."""
    skipped: str = ""
    """Why the later stages were left out, if not for a fault or a stop."""
    inherited: tuple[Fault, ...] = ()
    """Faults of frozen nodes. They are reported, but cause no further attempt."""
    stubs: tuple[Fault, ...] = ()
    """Steps that the target format lacks. A further attempt could not mend them."""
    warnings: tuple[Finding, ...] = ()
    repairs: tuple[Repair, ...] = ()
    losses: tuple[str, ...] = ()
    """What the target format cannot express."""
    results: tuple[CaseResult, ...] = ()
    branches: tuple[str, ...] = ()
    """Every `node:port` of the branching nodes."""
    unreached: Mapping[str, str] = field(default_factory=dict)
    """The branches that no case took, each with the reason."""
    shortfall: str = ""
    """Why fewer cases were written than were asked for."""
    judge: str = ""
    self_judged: bool = False
    """True if the judge is the model that wrote the flow."""
    requirements: tuple[Checked, ...] = ()

    @property
    def unmet(self) -> list[Checked]:
        return [one for one in self.requirements if one.holds == "no"]

    @property
    def broken(self) -> bool:
        return any(fault.stage != "judge" for fault in self.faults)

    @property
    def draft(self) -> bool:
        """Whether anything is known to be wrong, whoever's fault it is.

        Dify accepts some exported nodes that the engine alone refuses, so those do not count.
        """
        is_known = any(fault.stage != "load" for fault in self.inherited)
        return bool(self.faults or self.stubs or self.unmet) or is_known

    @property
    def rank(self) -> tuple[int, ...]:
        """Higher is better. A review that was cut short gets no credit for what it did not see."""
        reached = len(self.passed) if self.stopped else len(STAGES)
        reached = min((STAGES.index(fault.stage) for fault in self.faults), default=reached)
        verdicts = [result.verdict for result in self.results]
        failed = sum(result.status == "failed" for result in self.results) + verdicts.count("wrong")
        wrong = -len(self.unmet), -failed, -len(self.faults)
        return reached, *wrong, verdicts.count("right"), -len(self.warnings)
