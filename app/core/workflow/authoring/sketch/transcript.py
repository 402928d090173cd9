"""What a vision model is asked to write for a picture, and what is made of what it does write."""

import re
from itertools import pairwise

from ....common.errors import InputError
from ....common.prompts import prompt
from ....llm.structured import unfence, visible
from .chart import Arrow, BadLine, Box, Chart, write_mermaid
from .mermaid import is_mermaid, read_mermaid

_ARROW = re.compile(r"\s*(?:-+>|=+>|[→⇒➔↓])\s*")
_BULLET = re.compile(r"(?:[-*•]|(?i:step |box )?\d+[.):])\s+")
_REFUSAL = re.compile(
    r"(?i)\W*none\W*\Z|.*\b(no|not|n't)\b.{0,30}\b(flow ?chart|workflow|diagram|image|picture)\b"
)
_MOST_WORDS, _MOST_SLIPS = 12, 8


def instruction() -> str:
    return prompt(__file__, "read")


def write_transcript(chart: Chart) -> str:
    return write_mermaid(chart)


def mermaid_of(reply: str, *, cut: bool) -> str:
    """Nothing, if the reply tells of no two boxes with an arrow between them."""
    text = visible(reply)
    if cut and "\n" in text:
        text = text.rpartition("\n")[0]
    chart = _mended(text) if is_mermaid(text) else _listed(unfence(text))
    if not chart.arrows:
        return ""
    if cut:
        chart.notes.append("the vision model's reply was cut short, so steps may be missing")
    return write_mermaid(chart)


def _mended(text: str) -> Chart:
    """Mermaid, without the few lines that are not."""
    lines, notes = text.split("\n"), []
    for _ in range(_MOST_SLIPS):
        try:
            chart = read_mermaid("\n".join(lines), "the reply")
        except BadLine as error:
            notes.append(f"the vision model's line {lines[error.line - 1].strip()!r} is left out")
            lines[error.line - 1] = ""
        except InputError:
            break
        else:
            chart.notes = notes
            return chart
    return Chart()


def _listed(text: str) -> Chart:
    """Labels with arrows between them or, with no arrow at all, one label after another."""
    if _REFUSAL.match(text):
        return Chart()
    lines = [_BULLET.sub("", line.strip(), count=1) for line in text.split("\n")]
    lines = [line for line in lines if line and not line.endswith(":")]
    chains = [_ARROW.split(line) for line in lines if _ARROW.search(line)] or [lines]
    chart = Chart()
    for chain in chains:
        labels = [" ".join(part.strip(" .,;*`\"'").split()) for part in chain]
        names = []
        for label in labels:
            if label and len(label.split()) <= _MOST_WORDS and label.casefold() not in names:
                names.append(name := label.casefold())
                chart.boxes.setdefault(name, Box(name, label))
        chart.arrows += [Arrow(*pair) for pair in pairwise(names)]
    chart.arrows = list(dict.fromkeys(chart.arrows))
    return chart
