"""The tables that algorithms return, each knowing whether another would be as right."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from ..base import Result
from .projection import View

_MEMBERS_LISTED = 25


@dataclass(frozen=True)
class Answer:
    result: Result
    named: Collection[int]
    """The nodes that the table names."""
    unique: bool = True


def listing(view: View, nodes: Iterable[int]) -> Answer:
    listed = sorted(filter(view.wants, nodes))
    return Answer(Result(["node"], [[view.name(node)] for node in listed]), listed)


def ranking(view: View, scores: Mapping[int, float], column: str, top_k: int) -> Answer:
    """The highest scores. They are rounded first, so that float noise cannot break a tie."""
    rounded = {node: float(f"{score:.6g}") for node, score in scores.items() if view.wants(node)}
    ranked = sorted(rounded, key=lambda node: (-rounded[node], node))
    top, contenders = ranked[:top_k], ranked[: top_k + 1]
    result = Result(["node", column], [[view.name(node), rounded[node]] for node in top])
    return Answer(result, top, len({rounded[node] for node in contenders}) == len(contenders))


def grouping(view: View, groups: Iterable[Collection[int]], node: str | None, top_k: int) -> Answer:
    """The others in one node's group, or else the largest groups."""
    if node is not None:
        member = view.find(node)
        return listing(view, next(({*group} - {member} for group in groups if member in group), ()))
    kept = filter(None, (sorted(filter(view.wants, group)) for group in groups))
    ranked = sorted(kept, key=lambda group: (-len(group), group))
    top = ranked[:top_k]
    rows = [[len(group), [view.name(n) for n in group[:_MEMBERS_LISTED]]] for group in top]
    tied = len(ranked) > top_k and len(ranked[top_k]) == len(top[-1])
    cut = any(len(group) > _MEMBERS_LISTED for group in top)
    return Answer(Result(["size", "members"], rows, cut), [n for g in top for n in g], not tied)
