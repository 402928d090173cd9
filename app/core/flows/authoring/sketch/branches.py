"""The arrows that leave one box, as the ports of its node."""

import re
from dataclasses import dataclass

from ...model.nodes import ELSE_PORT
from ..plan import FORKS
from .chart import Arrow, Box, Flowchart
from .kinds import named

_COMPARISON = re.compile(
    r"(?i)(?<![-=])[<>]|[=≠≤≥]|\b((more|less|greater|fewer|longer|shorter|higher|lower) than"
    r"|(at least|at most|over|under|above|below|exceeds?) \W?\d|equals?\b|empty\b"
    r"|(starts?|ends?) with|contains? ['\"“‘])|大于|小于|等于|为空|(超过|不足) ?\d"
)
_ELSE = ("else", "otherwise", "default", "否则", "other", "其他", "false", "no", "n", "否", "不是")
_FAILURE = re.compile(r"(?i)(on |if )?(error|fail(s|ed|ure)?|exception)|失败|异常|出错")
_VERDICT = re.compile(r"(?i)(if )?fail(s|ed|ure)?|失败")
_SUCCESS = re.compile(r"(?i)(on )?(success|ok)|成功|")
OTHERWISE = "otherwise"


@dataclass(frozen=True)
class Fork:
    words: dict[str, str]
    """By port, when it is taken."""
    ports: dict[Arrow, str]


def failures(box: Box, arrows: list[Arrow]) -> list[Arrow]:
    """The arrows that mean the step broke down, as opposed to a branch labelled "error". After a
    plain box, "failed" is its model's verdict."""
    failing = [arrow for arrow in arrows if _FAILURE.fullmatch(arrow.label)]
    rest = [arrow for arrow in arrows if arrow not in failing]
    judges = not named(box) and any(_VERDICT.fullmatch(arrow.label) for arrow in failing)
    if judges or is_question(box) or not all(_SUCCESS.fullmatch(a.label) for a in rest):
        return [arrow for arrow in failing if arrow.dotted and arrow.label == "on error"]
    return failing


def is_question(box: Box) -> bool:
    """Whether all that a box does is to choose a way."""
    name = named(box)
    if name and (name.stated or name.type in FORKS):
        return name.type in FORKS
    return box.shape == "diamond" or (box.shape != "frame" and box.words.endswith(("?", "？")))


def forks(box: Box, arrows: list[Arrow]) -> bool:
    labels = {arrow.label.casefold() for arrow in arrows}
    return len(labels) > 1 or (box.shape == "diamond" and bool(arrows))


def fork_type(box: Box, arrows: list[Arrow]) -> str:
    compares = any(_COMPARISON.search(words) for words in (box.words, *(a.label for a in arrows)))
    return "if-else" if compares else "question-classifier"


def fork_of(chart: Flowchart, kind: str, arrows: list[Arrow], *, stated: bool) -> Fork:
    """Arrows with one label share a port, and all of them are taken together."""
    bare = not any(arrow.label for arrow in arrows)
    ways: dict[str, tuple[str, list[Arrow]]] = {}
    for arrow in arrows:
        words = chart.boxes[arrow.target].words if bare else arrow.label or OTHERWISE
        key = arrow.target if bare else words if stated else words.casefold()
        ways.setdefault(key, (words, []))[1].append(arrow)
    if kind == "if-else":
        other = next((key for word in _ELSE for key in ways if key.casefold() == word), None)
        if other is None and not stated and len(ways) > 1:
            last = list(ways)[-1]
            other = None if _COMPARISON.search(last) else last
        cases = [key for key in ways if key != other]
        ports = {key: f"case_{n}" if n > 1 else "true" for n, key in enumerate(cases, 1)}
        ports |= {} if other is None else {other: ELSE_PORT}
        unused = {} if cases else {"true": "yes"}
    else:
        ports = {key: str(n) for n, key in enumerate(ways, 1)}
        # A classifier with one class would have no choice to make.
        unused = {str(len(ports) + 1): OTHERWISE} if len(ports) < 2 else {}
    return Fork(
        {port: ways[key][0] for key, port in ports.items()} | unused,
        {arrow: port for key, port in ports.items() for arrow in ways[key][1]},
    )
