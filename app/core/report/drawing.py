"""An agent system laid out from top to bottom: the task, the leader, the experts, the answer."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import accumulate

from ..agents.system import ALGORITHM_TOOLS, CYPHER_TOOL, SCHEMA_TOOL, AgentSystem, Expert, Operator
from .words import counted

_WIDTH, _HEIGHT = 248, 76
_PILL_WIDTH, _PILL_HEIGHT = 104, 32
_GAP, _PADDING, _HEADER = 32, 20, 40
_LETTERS = 36
"""How many fit across an operator."""


@dataclass(frozen=True)
class Box:
    kind: str
    x: float
    y: float
    width: float
    height: float
    title: str
    lines: tuple[str, ...] = ()

    @property
    def middle(self) -> float:
        return self.x + self.width / 2

    @property
    def bottom(self) -> float:
        return self.y + self.height


@dataclass
class Drawing:
    width: float
    height: float = 0
    boxes: list[Box] = field(default_factory=list)
    arrows: list[str] = field(default_factory=list)
    """SVG paths."""


def draw(system: AgentSystem, template: AgentSystem | None) -> Drawing:
    """Operators that the template lacks, or has in another form, are marked as edited."""
    layers = [_layers(expert) for expert in system.experts]
    widths = [max(map(len, rows), default=1) * (_WIDTH + _PADDING) + _PADDING for rows in layers]
    drawing = Drawing(sum(widths) + _PADDING * (len(widths) - 1))

    def pill(title: str, y: float) -> Box:
        box = Box("pill", (drawing.width - _PILL_WIDTH) / 2, y, _PILL_WIDTH, _PILL_HEIGHT, title)
        drawing.boxes.append(box)
        return box

    source = pill("Task", 0)
    if len(system.experts) > 1:
        task, source = source, pill("Leader", source.bottom + _GAP)
        drawing.arrows.append(_arrow(task, source))
    top = source.bottom + _GAP * 1.5
    height = _HEADER + max(1, *map(len, layers)) * (_HEIGHT + _GAP) - _GAP + _PADDING
    answer = pill("Answer", top + height + _GAP * 1.5)
    drawing.height, left = answer.bottom, 0
    for expert, rows, width in zip(system.experts, layers, widths, strict=True):
        frame = Box("expert", left, top, width, height, _fitted(expert.name))
        boxes = {}
        for depth, row in enumerate(rows):
            x = frame.middle - (len(row) * (_WIDTH + _PADDING) - _PADDING) / 2
            for position, operator in enumerate(map(system.operator, row)):
                boxes[operator.id] = Box(
                    "operator edited" if is_edited(operator, template) else "operator",
                    x + position * (_WIDTH + _PADDING),
                    top + _HEADER + depth * (_HEIGHT + _GAP),
                    _WIDTH,
                    _HEIGHT,
                    _fitted(operator.id, _LETTERS - 6),
                    (_fitted(_tools(system, operator)), _fitted(", ".join(traits(operator)))),
                )
        drawing.boxes += [frame, *boxes.values()]
        drawing.arrows += [_arrow(source, frame), _arrow(frame, answer)]
        for id, feeders in expert.predecessors().items():
            drawing.arrows += [_arrow(boxes[feeder], boxes[id]) for feeder in feeders]
        left += width + _PADDING
    return drawing


def is_edited(operator: Operator, template: AgentSystem | None) -> bool:
    return template is not None and operator not in template.operators


def traits(operator: Operator) -> list[str]:
    settings, examples = operator.settings, counted(len(operator.examples), "example")
    if settings.shots and settings.shots < len(operator.examples):
        examples = f"nearest {settings.shots} of {examples}"
    found = {
        examples: operator.examples,
        counted(len(operator.lessons), "lesson"): operator.lessons,
        counted(settings.votes, "vote"): settings.votes > 1,
        "retries if empty": settings.retry_empty,
        f"answers in {settings.output}": True,
    }
    return [trait for trait, applies in found.items() if applies]


def _tools(system: AgentSystem, operator: Operator) -> str:
    names = [tool.name for tool in system.tools_of(operator)]
    short = {CYPHER_TOOL: "Cypher", SCHEMA_TOOL: "schema"}
    words = [short.get(name, name) for name in names if name not in ALGORITHM_TOOLS]
    if algorithms := len(names) - len(words):
        words.append(counted(algorithms, "algorithm"))
    return ", ".join(words) or "no tools"


def _layers(expert: Expert) -> list[list[str]]:
    feeders = expert.predecessors()
    depths: dict[str, int] = {}
    layers = defaultdict(list)
    for id in expert.order():
        depths[id] = max((depths[feeder] + 1 for feeder in feeders[id]), default=0)
        layers[depths[id]].append(id)
    return list(layers.values())


def _arrow(start: Box, end: Box) -> str:
    if end.y - start.bottom > _HEIGHT:  # It passes a layer, so it goes round the side.
        x = max(start.x + start.width, end.x + end.width) + _PADDING / 2
        corner = end.x + end.width
        return f"M{start.x + start.width:g} {start.y + _HEIGHT / 2:g}H{x:g}" + (
            f"V{end.y - _GAP / 2:g}H{corner - _PADDING:g}V{end.y:g}"
        )
    y = (start.bottom + end.y) / 2 - 4
    curve = f"{start.middle:g} {y:g} {end.middle:g} {y:g} {end.middle:g} {end.y - 8:g}"
    return f"M{start.middle:g} {start.bottom:g}C{curve}v8"


def _fitted(text: str, letters: int = _LETTERS) -> str:
    """SVG text does not wrap. An ideograph is as wide as two letters."""
    ends = accumulate(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)
    fitting = sum(end <= letters for end in ends)
    return text if fitting == len(text) else f"{text[: fitting - 1]}…"
