"""Refusing what only one of the engine and Neo4j would run, so that a workflow can move."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ..base import QueryError
from ..cypher import WRITE_CLAUSES, Token, tokenize
from .projections import AGGREGATES
from .tree import PATTERN, Clause, Part, clauses, parse, shape, split, walk

_FUNCTIONS = AGGREGATES | frozenset(
    """abs acos all allshortestpaths any asin atan atan2 btrim ceil char_length character_length
    coalesce cos cot date datetime degrees duration e elementid endnode exists exp floor haversin
    head id isempty isnan keys labels last left length localdatetime localtime log log10 lower
    ltrim nodes none normalize nullif pi point properties radians rand randomuuid range reduce
    relationships replace reverse right round rtrim shortestpath sign sin single size split sqrt
    startnode stdevp substring tail tan time timestamp toboolean tobooleanlist tobooleanornull
    tofloat tofloatlist tofloatornull tointeger tointegerlist tointegerornull tolower tostring
    tostringlist tostringornull toupper trim type upper valuetype""".split()  # noqa: SIM905
)
_EXTRA_CLAUSES = {
    "having": "filter with WITH ... WHERE",
    "format": "remove it",
    "intersect": "use WHERE EXISTS { ... }",
    "except": "use WHERE NOT EXISTS { ... }",
    "over": "it has no window functions",
}
_ENDINGS = WRITE_CLAUSES | {"RETURN", "FINISH"}


def check(cypher: str) -> None:
    if reason := next(_refusals(cypher), None):
        raise QueryError(reason)


def _refusals(cypher: str) -> Iterator[str]:
    parts = parse(cypher)
    steps = clauses(parts)
    last = next((s for s in reversed(steps) if s.keyword in _ENDINGS | {"MATCH", "WITH"}), None)
    if not (last.keyword in _ENDINGS if last else steps[0].keyword == "CALL"):
        yield "a query must end with RETURN"
    for level in walk(parts):
        yield from _foreign(level)
        yield from (f"the embedded engine has no {what}" for what in _lacking(level))
        for step in clauses(level):
            if step.keyword == "WITH":
                yield from _unnamed(step)
    first_seen = {token.value: token for token in reversed(tokenize(cypher)) if token.is_name}
    nodes: set[str] = set()
    for step in steps:
        if step.keyword == "MATCH":
            nodes |= {p.inside[0].text for p in step.body if shape(p.inside)[:1] == "n"}
        elif step.keyword == "WITH":
            nodes -= {item[-1].text for item in split(step.body) if len(item) > 2}
        elif step.keyword == "WHERE":
            yield from _introduced(step.body, first_seen)
            for found in re.finditer(r"(?<!\.)n[<>]n(?![.(\[])", shape(step.body)):
                if {part.text for part in step.body[found.start() : found.end() : 2]} <= nodes:
                    yield "the embedded engine cannot order nodes: compare their elementId()"


def _foreign(parts: list[Part]) -> Iterator[str]:
    outline = shape(parts)
    for at, part in enumerate(parts):
        before = outline[at - 1 : at]
        if part.text == "!=":
            yield "Cypher has no != operator: use <>"
        elif part.word in _EXTRA_CLAUSES and _ends_operand(parts[at - 1 : at]):
            yield f"Cypher has no {part.text.upper()}: {_EXTRA_CLAUSES[part.word]}"
        elif outline[at : at + 2] == "n(" and before != ".":
            if part.word not in _FUNCTIONS:
                yield f"Unknown function '{part.text}'"
            elif part.word == "size" and PATTERN.fullmatch(shape(parts[at + 1].inside)):
                yield "size() does not take a pattern: use COUNT { pattern }"


def _lacking(parts: list[Part]) -> Iterator[str]:
    """Newer syntax, on which the engine's own error would not say what to write instead."""
    outline = shape(parts)
    if re.search(r"[\[-]->?[{+*]\(", outline):
        yield "quantified relationships: use a length such as -[*1..3]->"
    if re.search(r":!|:n&|\|!", outline):
        yield "& or ! in labels: use :A:B, or WHERE NOT n:A"
    for part, following in pairwise(parts):
        if (part.word, following.text) == ("collect", "{"):
            yield "COLLECT { }: use [pattern | expression], or collect() in CALL { }"
    for part in parts:
        found = re.match(r"n?(:n)*\{?K", shape(part.inside)) if part.text in ("(", "[") else None
        if found and part.inside[found.end() - 1].token.keyword == "WHERE":
            yield "WHERE within a node or relationship: put it after the pattern"


def _ends_operand(parts: list[Part]) -> bool:
    return any((p.token.kind != "symbol" and not p.token.keyword) or p.text in "([{" for p in parts)


def _unnamed(step: Clause) -> Iterator[str]:
    for item in split(step.body):
        if not re.fullmatch(r"K?(n\{?|\*)|.+Kn", shape(item)):
            yield "an expression in WITH must be aliased (use AS)"


def _introduced(condition: list[Part], first_seen: dict[str, Token]) -> Iterator[str]:
    for found in PATTERN.finditer(shape(condition)):
        for part in condition[found.start() : found.end()]:
            if shape(part.inside)[:1] == "n":
                name = part.inside[0].token
                if first_seen[name.value] == name:
                    yield (
                        f"a pattern in WHERE cannot introduce the variable '{name.value}': "
                        "leave it out, or use EXISTS { pattern }"
                    )
