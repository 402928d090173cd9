"""Shortest paths, which the engine takes only as the named, first pattern of a MATCH."""

import re
from collections.abc import Iterator, Sequence
from itertools import count

from ..base import QueryError
from .tree import Clause, Part, join, parse, raw, render, shape, split, walk

_FINDERS = ("shortestpath", "allshortestpaths")


def place_shortest_paths(steps: Sequence[Clause], *, nested: bool) -> list[Clause]:
    """`nested` is for a subquery, whose outer variables are not known here."""
    done: list[Clause] = []
    names = (f"path_{at}_" for at in count())
    hides_names = not any(["*"] in _texts(s.body) for s in steps if s.keyword == "RETURN")
    rest = list(steps)
    while rest:
        step = rest.pop(0)
        if step.keyword in ("WITH", "RETURN") and hides_names:
            done += _lifted(step.body, names)
        if step.keyword != "MATCH" or not _is_shortest(step.body):
            done.append(step)
            continue
        where = [rest.pop(0)] if rest and rest[0].keyword == "WHERE" else []
        _refuse_filters(step, render(where[0].body) if where else "")
        matches = _apart(step, names if hides_names else None)
        if len(matches) == 1 or not done or done[-1].keyword != "OPTIONAL":
            done += [*matches, *where]
        elif nested:
            raise _unable("put other patterns beside an optional shortest path in a subquery")
        else:
            done[-1] = _optional([*matches, *where], _new_variables(step.body, done))
    return done


def _texts(body: Sequence[Part]) -> list[list[str]]:
    return [[part.text for part in item if not part.token.keyword] for item in split(body)]


def _is_shortest(pattern: Sequence[Part]) -> bool:
    return any(part.word in _FINDERS for part in pattern)


def _lifted(parts: list[Part], names: Iterator[str]) -> list[Clause]:
    """Find each `shortestPath(...)` of an expression beforehand, and leave its name in place."""
    found = []
    for at, part in enumerate(parts):
        if part.text == "(" and at and parts[at - 1].word == "shortestpath":
            name = next(names)
            pattern = [raw(name), raw("="), *parts[at - 1 : at + 1]]
            found += [Clause("OPTIONAL", []), Clause("MATCH", pattern)]
            parts[at - 1 : at + 1] = raw(""), raw(name)
        elif part.text == "(":
            found += _lifted(part.inside, names)
    return found


def _apart(step: Clause, names: Iterator[str] | None) -> list[Clause]:
    patterns = split(step.body)
    plain = [part for one in patterns if not _is_shortest(one) for part in (raw(","), *one)][1:]
    paths = [
        [raw(next(names)), raw("="), *one] if names and one[0].word in _FINDERS else one
        for one in filter(_is_shortest, patterns)
    ]
    return [Clause("MATCH", body) for body in (plain, *paths) if body]


def _new_variables(pattern: list[Part], earlier: Sequence[Clause]) -> list[str]:
    known = {part.text for step in earlier for level in walk(step.body) for part in level}
    paths = [one[0] for one in split(pattern) if shape(one)[:2] == "n="]
    elements = [
        part.inside[0]
        for level in walk(pattern)
        for part in level
        if part.text in "([" and shape(part.inside)[:1] == "n"
    ]
    return sorted({part.text for part in (*paths, *elements)} - known)


def _optional(steps: list[Clause], variables: Sequence[str]) -> Clause:
    """Several clauses that match together, or else give one row of nulls."""
    columns = ", ".join(f"one_[{at}] AS {name}" for at, name in enumerate(variables))
    text = (
        f"(*) {{ CALL (*) {{ {join(steps)} RETURN collect([{', '.join(variables)}]) AS all_ }}"
        f" UNWIND CASE WHEN size(all_) = 0 THEN [null] ELSE all_ END AS one_ RETURN {columns} }}"
    )
    return Clause("CALL", parse(text))


def _refuse_filters(step: Clause, condition: str) -> None:
    """Neo4j finds the shortest path that passes a filter; the engine filters the shortest path."""
    for pattern in filter(_is_shortest, split(step.body)):
        name = re.escape(pattern[0].text)
        if re.search(rf"(?i:nodes|relationships)\({name}\)|(?i:length)\({name}\) ?>", condition):
            raise _unable(
                "filter within a shortest path: "
                "restrict its relationship types, or filter after a WITH"
            )
        if any(p.text == "[" and shape(p.inside)[:1] == "n" for p in pattern[-1].inside):
            raise _unable("name a shortest path's relationships: use relationships(path)")


def _unable(what: str) -> QueryError:
    return QueryError(f"the embedded engine cannot {what}")
