"""The WITH and RETURN clauses of a query: what each projects, how it sorts, and where it cuts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ..graphdb.cypher import CLAUSES, Token, partners, tokenize

_CUTS = ("SKIP", "OFFSET", "LIMIT")


@dataclass(frozen=True)
class Item:
    expression: str
    alias: str | None

    @property
    def reference(self) -> str:
        """How ORDER BY refers to this column."""
        return self.alias or self.expression


@dataclass(frozen=True)
class Projection:
    keyword: str
    nested: bool
    """Whether it is inside a subquery."""
    items: list[Item]
    sorts: bool
    skip: str | None
    start: int
    """This and the next two are offsets into the query."""
    cut_start: int
    """Where the sort keys end, and any SKIP or LIMIT begins."""
    end: int

    @property
    def cuts(self) -> bool:
        return self.cut_start < self.end


def projections(cypher: str) -> list[Projection]:
    tokens = tokenize(cypher)
    pairs = partners(tokens)
    outermost = set(_siblings(tokens, pairs, 0))
    return [
        _read(cypher, tokens, _siblings(tokens, pairs, at), nested=at not in outermost)
        for at, token in enumerate(tokens[:-1])
        if token.keyword in ("WITH", "RETURN") and not _is_operator(tokens, at)
    ]


def _is_operator(tokens: Sequence[Token], at: int) -> bool:
    return at > 0 and tokens[at - 1].text.upper() in ("STARTS", "ENDS")


def _siblings(tokens: Sequence[Token], pairs: dict[int, int], at: int) -> list[int]:
    """Positions from here to the end of the enclosing brackets, stepping over inner ones."""
    found = []
    while at < len(tokens) and tokens[at].text not in (")", "]", "}", ";"):
        found += [at, pairs[at]] if at in pairs else [at]
        at = found[-1] + 1
    return found


def _read(cypher: str, tokens: Sequence[Token], positions: list[int], nested: bool) -> Projection:
    def text(part: list[Token]) -> str:
        return cypher[part[0].start : part[-1].end] if part else ""

    head = tokens[positions[0]]
    parts: dict[str, list[Token]] = {"items": []}
    current, cut_start, end = "items", head.end, head.end
    for at in positions[1:]:
        token = tokens[at]
        if token.keyword in ("ORDER", *_CUTS) and token.keyword not in parts:
            current = token.keyword
            parts[current] = []
        elif token.keyword in CLAUSES and not _is_operator(tokens, at):
            break
        elif token.keyword != "DISTINCT":
            parts[current].append(token)
        end = token.end
        if current not in _CUTS:
            cut_start = end

    listed = parts["items"]
    commas = [-1, *(at for at, token in enumerate(listed) if token.text == ","), len(listed)]
    items = [
        Item(text(item[:-2]), item[-1].text)
        if len(item) > 2 and item[-2].keyword == "AS"
        else Item(text(item), None)
        for item in (listed[before + 1 : after] for before, after in pairwise(commas))
    ]
    skip = text(parts.get("SKIP") or parts.get("OFFSET") or []) or None
    return Projection(
        head.keyword, nested, items, "ORDER" in parts, skip, head.start, cut_start, end
    )
