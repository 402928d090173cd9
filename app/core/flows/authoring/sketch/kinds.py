"""Which type of node a box stands for, where its words or its shape say so."""

import re
from dataclasses import dataclass

from ...model.nodes import CATALOGUE, Container, types_where
from .chart import Box, Flowchart

CONTAINERS = types_where(lambda kind: issubclass(kind, Container))
CONTROL_FLOW = types_where(lambda kind: kind.is_control_flow())
"""A box gets one of these types from its arrows or its place, and not from its name alone."""

_NAMES = {alias: name for name, kind in CATALOGUE.items() for alias in (name, *kind.aliases)}
_EVERYDAY = ("agent", "tool", "aggregator")
"""Names of types that people also write on a model step. Only `Title (agent)` means the type."""
_TERMINAL = re.compile(
    r"(?i)(?P<start>start( \w+)?|user'?s? (query|question|request|message|prompt))|end( \w+){1,2}"
)
_DRAWN = re.compile(r"(?s)(?P<title>.*)\s\((?P<kind>[a-z][a-z0-9_-]*)(?: (?P<tool>[^()\n]+))?\)")
_EACH = re.compile(
    r"(?i)\b(for ?each|for (every|all)|each|per|iterat\w+|loop (over|through))\b|遍历|迭代|每|逐"
)
_REPEAT = re.compile(r"(?i)\b(repeat|while|until|loop|retry)\b|循环|重复|直到")


@dataclass(frozen=True)
class Named:
    """A type that a label names."""

    type: str
    title: str
    stated: bool = False
    """True for `Title (type)`, which nothing overrules. A box that says `Start` may still fork."""
    tool: str = ""


def named(box: Box, *, any_type: bool = False) -> Named | None:
    """From `Title (type)`, `type: title`, or a type's name alone."""
    drawn = _DRAWN.fullmatch(box.label)
    if drawn and (drawn["kind"] == "tool" or not drawn["tool"]):
        kind, title = drawn["kind"], " ".join(drawn["title"].split())
        if kind in CATALOGUE or any_type:
            return Named(kind, title, stated=True, tool=drawn["tool"] or "")
    found = re.fullmatch(r"(.+?) ?[(（]([^()（）]+)[)）]", box.words)
    if found and (kind := _type_called(found[2])):
        # `Check (result)` is an end only if it stands last.
        return Named(kind, found[1], stated=kind not in ("start", "end"))
    kind = _type_called(box.words) or _type_called(re.split("[:：]", box.words)[0])
    if not kind and (found := _TERMINAL.fullmatch(box.words)):
        kind = "start" if found["start"] else "end"
    return Named(kind, box.words) if kind else None


def is_drawn_by_us(chart: Flowchart) -> bool:
    """`flow draw` states every type, so that even one outside the catalogue is meant as such."""
    return all(
        re.fullmatch(r"n\d+", box.name) and (not box.label or _DRAWN.fullmatch(box.label))
        for box in chart.boxes.values()
    ) and any(
        box.label.endswith("\n(start)") or "\n(trigger-" in box.label
        for box in chart.boxes.values()
    )


def repetition(frame: Box) -> str:
    """The container that a frame stands for, or nothing if it only groups boxes."""
    if (name := named(frame)) and name.type in CONTAINERS and name.stated:
        return name.type
    if _EACH.search(frame.words.replace("_", " ")):
        return "iteration"
    return "loop" if _REPEAT.search(frame.words) else ""


def _type_called(words: str) -> str:
    name = re.sub(r"[\W_]+", "-", words.lower()).strip("-")
    name = name if name in _NAMES else re.sub(r"-?\d+$", "", name)
    return "" if name in _EVERYDAY else _NAMES.get(name, "")
