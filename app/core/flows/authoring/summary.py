"""The summary of a review: what each of its five stages showed, and what was not verified."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from ...report.words import counted
from ..model.secrets import hide_secrets
from .results import CaseResult, Checked, Fault, Review, Stage

_CLAIMS: dict[Stage, str] = {
    "check": "passes our checks",
    "load": "loads",
    "probe": "probed",
    "run": "ran",
    "judge": "judged right",
}
_PLATFORMS = {"dify": "Dify", "coze": "Coze", "coze-studio": "Coze Studio"}


@dataclass(frozen=True)
class Claim:
    holds: Literal["yes", "partly", "no", "not verified"]
    detail: str = ""


def claims(review: Review) -> dict[Stage, Claim]:
    found: dict[Stage, Claim] = {}
    for stage in _CLAIMS:
        faults = [f for f in (*review.faults, *review.stubs, *review.inherited) if f.stage == stage]
        if stage in ("run", "judge") and (claim := _by_cases(review, stage)):
            found[stage] = claim
        elif faults:
            found[stage] = Claim("no", counted(len(faults), "fault"))
        elif stage in review.passed and stage not in ("run", "judge"):
            found[stage] = Claim("yes", _how(review, stage))
        else:
            found[stage] = Claim("not verified", _why_not(review, stage))
    return found


def _how(review: Review, stage: Stage) -> str:
    if stage == "check":
        counts = ((len(review.repairs), "repair"), (len(review.warnings), "warning"))
        return ", ".join(counted(*count) for count in counts if count[0])
    if stage == "load":
        return "in graphon, Dify's engine"
    ways = f"all {len(review.branches)} branches" if review.branches else "its one path"
    return f"{ways}, with placeholders for models, tools and hosts"


def _why_not(review: Review, stage: Stage) -> str:
    if stage in review.passed:
        return "no case could be run" if stage == "run" else "no case could be judged"
    if review.faults:
        return "an earlier stage failed"
    return "skipped" if review.skipped else "the review was cut short"


def _by_cases(review: Review, stage: Stage) -> Claim | None:
    """Cases that used a stand-in are counted separately, and cannot make the claim a `yes`."""
    results = [result for result in review.results if result.status != "dropped"]
    if stage == "run":
        good = [result for result in results if result.status == "ran"]
        bad = sum(result.status == "failed" for result in results)
    else:
        good = [result for result in results if result.verdict == "right"]
        bad = sum(result.verdict == "wrong" for result in results)
    if not (good or bad):
        return None
    whole = sum(not result.stand_ins for result in good)
    detail = f"{whole} of {counted(len(results), 'case')}"
    if whole < len(good):
        detail += f", and {len(good) - whole} only with stand-ins"
    if stage == "run" and review.branches:
        taken = len(review.branches) - len(review.unreached)
        detail += f", taking {taken} of {len(review.branches)} branches"
    if stage == "judge":
        detail += f", by {review.judge}" + ", which also wrote the flow" * review.self_judged
    if bad or not whole:
        return Claim("no" if bad else "not verified", detail)
    is_whole = whole == len(results) and stage in review.passed and not review.unreached
    return Claim("yes" if is_whole else "partly", detail)


def gaps(review: Review, target: str) -> Iterator[str]:
    """What the review did not verify."""
    if review.skipped:
        yield f"Some stages were skipped: {review.skipped}."
    if review.stopped:
        yield f"The review was cut short: {review.stopped}."
    if unseen := sum(one.holds == "not verified" for one in review.requirements):
        yield f"{counted(unseen, 'requirement')} could be checked only by a capable judge."
    if review.shortfall:
        yield f"There are fewer cases than were asked for: {review.shortfall}."
    for port, reason in review.unreached.items() if review.results else ():
        node, _, name = port.rpartition(":")
        yield f"No case took the branch {name} of {_named(review, node)}: {reason}."
    if names := _all_of(review, (result.stand_ins for result in review.results)):
        yield f"These had stand-ins or fixtures, and were not tested: {names}."
    if names := _all_of(review, (result.cut for result in review.results)):
        yield f"Long replies were cut to save time, so their ends were not seen: {names}."
    if review.self_judged and any(result.verdict != "not judged" for result in review.results):
        yield "A model is a weak judge of its own work: --judge-model sets another."
    if target.startswith("coze") and "load" in review.passed:
        yield "Dify's engine stood in for Coze's, which cannot run here."
    platform = _PLATFORMS.get(target)
    yield f"The file has not been imported into {platform or 'any platform'}."


def summarize(review: Review, target: str, notes: Sequence[str] = ()) -> str:
    width = max(map(len, _CLAIMS.values()))
    verified = [
        f"{_CLAIMS[stage]:<{width}}  {claim.holds}" + (f": {claim.detail}" if claim.detail else "")
        for stage, claim in claims(review).items()
    ]
    sections: dict[str, Iterable[str]] = {
        "Requirements": map(_requirement_line, review.requirements),
        "Review": verified,
        "Faults": (_fault(review, fault) for fault in (*review.faults, *review.stubs)),
        "Faults in steps that the change left alone": (_fault(review, f) for f in review.inherited),
        "Cases": map(_result_line, review.results),
        "Warnings": (f"{w.where}: {w.message} [{w.code}]" for w in review.warnings),
        "Repairs": (
            f"{'guess' if one.guess else 'fixed'} {one.code} at {one.where}: {one.message}"
            for one in review.repairs
        ),
        f"Not expressed in the {target} file": review.losses,
        "Notes": notes,
        "Not verified": gaps(review, target),
    }
    bodies = {title: "".join(f"  {line}\n" for line in lines) for title, lines in sections.items()}
    return "\n".join(f"{title}\n{body}" for title, body in bodies.items() if body)


def summary_data(review: Review, target: str) -> dict[str, Any]:
    """The same, as JSON data."""
    return {
        "claims": {stage: asdict(claim) for stage, claim in claims(review).items()},
        "requirements": [
            {**hide_secrets(asdict(one.requirement)), "holds": one.holds, "detail": one.detail}
            for one in review.requirements
        ],
        "faults": [asdict(fault) for fault in (*review.faults, *review.stubs)],
        "inherited": [asdict(fault) for fault in review.inherited],
        "cases": [_result_data(result) for result in review.results],
        "unreached": dict(review.unreached),
        "warnings": [asdict(one) for one in review.warnings],
        "repairs": [asdict(one) for one in review.repairs],
        "losses": list(review.losses),
        "self_judged": review.self_judged,
        "not_verified": list(gaps(review, target)),
    }


def _requirement_line(one: Checked) -> str:
    holds = {"yes": "met", "no": "NOT MET"}.get(one.holds, one.holds)
    return f"{holds:<12}  {one.requirement.says}" + (f" ({one.detail})" if one.detail else "")


def _result_data(result: CaseResult) -> dict[str, Any]:
    return {**vars(result), "case": result.case.model_dump() | {"inputs": result.case.shown}}


def _fault(review: Review, fault: Fault) -> str:
    return f"{fault.stage}, at {_named(review, fault.node) or 'the plan'}: {fault.problem}"


def _result_line(result: CaseResult) -> str:
    words: str = result.status
    if result.status == "ran":
        words += " with stand-ins" * bool(result.stand_ins)
        words += ", not judged" if result.verdict == "not judged" else f", judged {result.verdict}"
    words += f": {result.reason}" if result.reason else ""
    if result.stale:
        words += (
            f" (its expectation no longer suits the job, and was set aside: {result.case.expect})"
        )
    return f"{result.case.name}: {words}"


def _named(review: Review, name: str) -> str:
    title = next((node.title for node in review.flow.nodes if node.id == name), "")
    return f"{name} ({title})" if title not in ("", name) else name


def _all_of(review: Review, groups: Iterable[Iterable[str]]) -> str:
    return ", ".join(_named(review, name) for name in dict.fromkeys(n for g in groups for n in g))
