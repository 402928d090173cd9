"""The search tree as a list, drawn as `git log --graph` draws commits.

The winner's line runs straight down. Elsewhere a round's largest branch keeps its lane, so the
width grows with the logarithm of the rounds, however deep the tree is.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ..search.history import History, Round

HEIGHT = 36
_LANE = 18
_MIDDLE = HEIGHT // 2
_BEND = 9


@dataclass(frozen=True)
class Line:
    node: Round
    x: int
    """Of its dot."""
    rails: str
    """An SVG path: the lanes that pass this line, and its own joints."""


def tree_lines(history: History) -> list[Line]:
    winning = set(history.best.lineage())
    sizes: dict[Round, int] = {}
    for node in reversed(history.rounds.values()):
        sizes[node] = 1 + sum(sizes[child] for child in node.children)

    def branch(first: Round, x: int, passing: str) -> Iterator[Line]:
        joint = f"M{x - _LANE} 0v{_MIDDLE - _BEND}q0 {_BEND} {_BEND} {_BEND}H{x}"
        joint = joint if first.parent else ""
        node: Round | None = first
        while node:
            onward = f"M{x} {_MIDDLE}V{HEIGHT}" if node.children else ""
            yield Line(node, x, passing + joint + onward)
            heirs = [child for child in node.children if child.children or child in winning]
            heir = max(heirs, key=lambda child: (child in winning, sizes[child]), default=None)
            others = [child for child in node.children if child is not heir]
            for child in others:
                lane = f"M{x} 0V{HEIGHT}" if heir or child is not others[-1] else ""
                yield from branch(child, x + _LANE, passing + lane)
            node, joint = heir, f"M{x} 0V{_MIDDLE}"

    return list(branch(history.template, _LANE // 2, ""))
