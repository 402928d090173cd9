"""Rounds' results as counts and intervals. Nothing here holds a task's wording."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

from .rounds import Result, is_complete
from .tasks import CASES

_Z = NormalDist().inv_cdf(0.975)


class Share(NamedTuple):
    hits: int
    total: int

    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        if not self.total:
            return 0.0, 1.0
        hits, total = self
        margin = _Z * math.sqrt(hits * (total - hits) / total + _Z**2 / 4)
        low, high = ((hits + _Z**2 / 2 + side) / (total + _Z**2) for side in (-margin, margin))
        return max(round(low, 4), 0.0), min(round(high, 4), 1.0)

    def __str__(self) -> str:
        if not self.total:
            return "0 of 0"
        low, high = self.interval()
        return (
            f"{self.hits} of {self.total}, {self.hits / self.total:.0%} ({low:.0%} to {high:.0%})"
        )


def totals(results: Sequence[Result]) -> dict[str, int]:
    summed: Counter[str] = Counter()
    for result in results:
        summed.update(result["counts"])
    return dict(summed)


def shares(
    results: Sequence[Result], variant: str, *, judged: bool, resolved: bool
) -> dict[str, Any]:
    """Every round that ran is in every total, but for one that the judge could not decide."""
    ran = len(results)
    scores = [result["scores"][variant] for result in results if result["scores"]]
    complete = [score for score in scores if is_complete(score)]
    report: dict[str, Any] = {
        "gave a flow": Share(len(scores), ran),
        "loads with no errors": Share(sum(not score["faults"] for score in scores), ran),
        "has the inputs and outputs": Share(sum(score["variables"] for score in scores), ran),
        "has the node types": Share(sum(score["node_types"] for score in scores), ran),
        "complete (all three)": Share(len(complete), ran),
        "complete, of follow-ups": _complete([one for one in results if one["round"] > 1], variant),
        "complete, by round": {
            str(number): _complete([one for one in results if one["round"] == number], variant)
            for number in sorted({result["round"] for result in results})
        },
        "pass rate": "not measured: the judge is off",
        "resolve rate": "not measured: it needs --case-files and the judge",
    }
    if judged:
        verdicts = Counter(score.get("accepted") for score in complete)
        report["pass rate"] = Share(verdicts[True], ran - verdicts[None])
        report["rounds with no verdict"] = verdicts[None]
    if resolved:
        cases = Counter(outcome for score in scores for outcome in score.get("cases", ()))
        if judged:
            decided = CASES * ran - cases["not judged"]
            report["resolve rate"] = Share(cases["resolved"], decided)
            report["resolve rate, of cases that can run here"] = Share(
                cases["resolved"], decided - cases["cannot run"]
            )
        report["complete, and ran to the end"] = Share(
            cases["resolved"] + cases["not judged"] + cases["judged wrong"],
            CASES * ran - cases["cannot run"],
        )
        report["cases tried"] = dict(cases)
    return report


def _complete(results: Sequence[Result], variant: str) -> Share:
    hits = sum(is_complete(one["scores"][variant]) for one in results if one["scores"])
    return Share(hits, len(results))


def as_data(value: Any) -> Any:
    if isinstance(value, Share):
        return {"count": value.hits, "of": value.total, "interval": value.interval()}
    return {key: as_data(one) for key, one in value.items()} if isinstance(value, dict) else value


def outline(report: dict[str, Any], indent: str = "") -> list[str]:
    lines = []
    for key, value in report.items():
        if isinstance(value, dict):
            lines += [f"{indent}{key}", *outline(value, indent + "  ")]
        else:
            lines.append(f"{indent + key:<44} {value}")
    return lines
