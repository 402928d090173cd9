"""A flowchart as it was drawn: boxes, frames and arrows, with no types or ports yet."""

from dataclasses import dataclass, field
from typing import Literal

from ....common.errors import InputError
from ...views.draw import mermaid_text

Shape = Literal["box", "terminal", "data", "diamond", "store", "routine", "frame"]

NOTE = "%% trellis: "
"""A comment that begins so is for the user, and reaches the draft's notes."""

FROM_A_PICTURE = "this was read from a picture: check that the two agree"

_BRACKETS = {
    "terminal": ("([", "])"),
    "data": ("[/", "/]"),
    "diamond": ("{", "}"),
    "store": ("[(", ")]"),
    "routine": ("[[", "]]"),
}


class BadLine(InputError):
    line = 0


@dataclass
class Box:
    name: str
    label: str
    shape: Shape = "box"
    frame: str = ""
    """The name of the frame that it is in."""
    line: int = 0

    @property
    def words(self) -> str:
        return " ".join(self.label.split())

    def __str__(self) -> str:
        return repr(self.words or self.name)


@dataclass(frozen=True)
class Arrow:
    source: str
    target: str
    label: str = ""
    dotted: bool = False
    line: int = 0
    role: Literal["", "back", "bound"] = ""
    """In a cycle, whether it begins another round, or is taken when no round is left."""


@dataclass
class Flowchart:
    source: str = ""
    """Where it came from, for messages."""
    title: str = ""
    boxes: dict[str, Box] = field(default_factory=dict)
    arrows: list[Arrow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def around(self, name: str) -> list[str]:
        """The frames around a box, innermost first."""
        frames = []
        while name := self.boxes[name].frame:
            frames.append(name)
        return frames

    def inside(self, frame: str) -> list[Box]:
        return [box for box in self.boxes.values() if box.frame == frame]

    def leaving(self, name: str) -> list[Arrow]:
        return [arrow for arrow in self.arrows if arrow.source == name]

    def entering(self, name: str) -> list[Arrow]:
        return [arrow for arrow in self.arrows if arrow.target == name]

    def error(self, line: int, problem: str) -> BadLine:
        if FROM_A_PICTURE in self.notes:
            problem += ". --outline gives you the text that was read from the picture, to edit"
        error = BadLine(f"{self.source}, line {line}: {problem}")
        error.line = line
        return error


def write_mermaid(chart: Flowchart) -> str:
    names = {name: f"n{place}" for place, name in enumerate(chart.boxes, 1)}
    lines = ["flowchart TD", *(f"  {NOTE}{note}" for note in chart.notes)]

    def declare(frame: str, indent: str) -> None:
        for box in chart.inside(frame):
            label = '"' + ("<br/>".join(map(mermaid_text, box.label.split("\n"))) or " ") + '"'
            if box.shape == "frame":
                lines.append(f"{indent}subgraph {names[box.name]}[{label}]")
                declare(box.name, indent + "  ")
                lines.append(f"{indent}end")
            else:
                opening, closing = _BRACKETS.get(box.shape, ("[", "]"))
                lines.append(f"{indent}{names[box.name]}{opening}{label}{closing}")

    declare("", "  ")
    for arrow in chart.arrows:
        link = "-.->" if arrow.dotted else "-->"
        link += f'|"{mermaid_text(arrow.label)}"|' if arrow.label else ""
        lines.append(f"  {names[arrow.source]} {link} {names[arrow.target]}")
    return "\n".join(lines) + "\n"
