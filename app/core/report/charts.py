"""Where the charts' marks go. Places are percentages, so a chart fits any width unscaled."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from ..search.history import History, Round
from ..search.results import front

Place = tuple[float, float]


@dataclass(frozen=True)
class Dot:
    node: Round
    place: Place
    label: str


@dataclass(frozen=True)
class Chart:
    """A score, upward, against a number of tokens."""

    dots: list[Dot]
    line: list[Place]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def score_chart(history: History) -> Chart:
    """Each round when it ended, under a line that follows the best."""
    estimates = history.estimates()
    scored = {node: node.spend.tokens for node in history.rounds.values() if node.rows}
    line = [(spend.tokens, estimates[number]) for number, spend in history.crownings]
    end = [(history.spend.tokens, score) for _, score in line[-1:]]
    return _chart(history, scored, line + end, "tokens spent")


def front_chart(history: History) -> Chart:
    costs = {node: node.tokens_per_row for node in history.rounds.values() if node.rows}
    line = [(point.tokens_per_row, point.estimate) for point in front(history)]
    return _chart(history, costs, line, "tokens a row")


def _chart(
    history: History,
    tokens: dict[Round, int] | dict[Round, float],
    line: Iterable[Place],
    unit: str,
) -> Chart:
    estimates, corners = history.estimates(), list(line)
    marks = [(amount, estimates[node.number]) for node, amount in tokens.items()] + corners
    xs = _ticks(0, max([4.0, *(x for x, _ in marks)]))
    scores = [100 * y for _, y in marks] or [0, 100]
    ys = _ticks(max(min(scores) - 5, 0), min(max(scores) + 5, 100))

    def place(x: float, y: float) -> Place:
        return _share(x, xs), round(100 - _share(100 * y, ys), 2)

    dots = []
    # The rounds that matter most are drawn last, on top.
    for node in sorted(tokens, key=lambda node: (node is history.best, node.kept)):
        amount, score = tokens[node], estimates[node.number]
        label = f"Round {node.number}: {score:.0%}, {amount:,.0f} {unit}"
        dots.append(Dot(node, place(amount, score), label))
    steps = corners[:1] + [p for (_, y), to in pairwise(corners) for p in ((to[0], y), to)]
    return Chart(
        dots,
        [place(*corner) for corner in steps],
        [(_share(x, xs), _short(x)) for x in xs],
        [(100 - _share(y, ys), f"{y:g}%") for y in ys],
    )


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that enclose the range in about five steps."""
    rough = (high - low) / 5
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough)
    return [step * n for n in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _share(value: float, ticks: list[float]) -> float:
    return round(100 * (value - ticks[0]) / (ticks[-1] - ticks[0]), 2)


def _short(number: float) -> str:
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= size:
            return f"{number / size:g}{letter}"
    return f"{number:g}"
