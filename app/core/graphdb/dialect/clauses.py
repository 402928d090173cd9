"""The first pass: the same query, in the part of Cypher that the engine gets right."""

import re
from collections.abc import Sequence

from .projections import project
from .shortest import place_shortest_paths
from .tree import (
    PATTERN,
    Clause,
    Part,
    clauses,
    is_subquery,
    join,
    parse,
    raw,
    render,
    shape,
    split,
    walk,
)

# Left open, a variable length would silently stop at ten hops.
_ANY_LENGTH = 2**31 - 1
_ORDERINGS = frozenset({"<", "<=", ">", ">="})
# The engine's own procedures miss a node's second label, and show stored keys.
_PROCEDURES = {
    "db.labels()": ("label", "MATCH (n_) UNWIND labels(n_) AS found_"),
    "db.propertyKeys()": (
        "propertyKey",
        "CALL db.propertyKeys() YIELD propertyKey AS key_ WITH shown_key(key_) AS found_",
    ),
}


def simplify(cypher: str) -> str:
    return _query(parse(cypher), cypher)


def _query(parts: Sequence[Part], source: str | None = None) -> str:
    steps = place_shortest_paths(project(clauses(parts), source), nested=source is None)
    if any(part.word == "count" for level in walk(list(parts)) for part in level):
        steps = _counted_by_row(steps)
    done: list[Clause] = []
    for at, step in enumerate(steps):
        if step.keyword == "MATCH":
            done.append(Clause("MATCH", _bounded(step.body)))
        elif step.keyword == "CALL" and render(step.body) in _PROCEDURES:
            done += _procedure(step, steps[at + 1 :])
        elif step.keyword == "CALL":
            body = [p.holding([raw(_query(p.inside))]) if p.text == "{" else p for p in step.body]
            done.append(Clause("CALL", body))
        elif step.keyword in ("CREATE", "MERGE", "INSERT", "FOREACH"):
            done.append(step)
        else:
            done.append(Clause(step.keyword, _expression(step.body)))
    return join(done)


def _procedure(call: Clause, rest: list[Clause]) -> list[Clause]:
    column, finder = _PROCEDURES[render(call.body)]
    alias = column
    if rest and rest[0].keyword == "YIELD" and rest[0].body:
        alias = column if rest[0].body[-1].text == "*" else rest[0].body[-1].text
        rest[0].keyword, rest[0].body = "WITH", [raw("*")]
    found = Clause("CALL", [raw(f"() {{ {finder} RETURN DISTINCT found_ AS {alias} }}")])
    return [found] if len(rest) > 1 else [found, *rest, Clause("RETURN", [raw(alias)])]


def _counted_by_row(steps: list[Clause]) -> list[Clause]:
    """The engine's shortcut for counting two hops is right only with arrows and no conditions.

    It passes over a MATCH with a WHERE that it cannot move into the pattern.
    """
    done = []
    for step, following in zip(steps, [*steps[1:], Clause("", [])], strict=True):
        done.append(step)
        outline, inner = shape(step.body), "".join(shape(part.inside) for part in step.body)
        if step.keyword != "MATCH" or not (outline.count("(") == 3 or "*" in inner):
            continue
        if following.keyword == "WHERE":
            following.body = [raw("true"), raw("AND"), parse("()")[0].holding(following.body)]
        elif "{" in inner or re.search(r"\(-\[?-\(", outline):
            done.append(Clause("WHERE", [raw("true")]))
    return done


def _bounded(pattern: Sequence[Part]) -> list[Part]:
    return [part.holding(_hops(part.inside)) if part.text == "[" else part for part in pattern]


def _hops(link: list[Part]) -> list[Part]:
    texts = [part.text for part in link]
    if "*" not in texts:
        return link
    start, end = texts.index("*"), texts.index("{") if "{" in texts else len(texts)
    if not (found := re.fullmatch(r"\*(?:(\d*)\.\.)?", "".join(texts[start:end]))):
        return link
    return [*link[:start], raw(f"*{found[1] or 1}..{_ANY_LENGTH}"), *link[end:]]


def _expression(parts: Sequence[Part], *, comprehension: bool = False) -> list[Part]:
    done: list[Part] = []
    patterns = {found.start(): found.end() for found in PATTERN.finditer(shape(parts))}
    at = 0
    while at < len(parts):
        part, end = parts[at], patterns.get(at, at + 1)
        if at in patterns:
            pattern = _bounded(parts[at:end])
            binds = comprehension and shape(parts[:at]) in ("", "n=")
            done.append(raw(render(pattern) if binds else f"EXISTS {{{_subquery(pattern)}}}"))
        elif is_subquery(parts, at):
            done.append(part.holding([raw(_subquery(part.inside))]))
        elif part.text == "(" and done and done[-1].word == "exists" and _is_pattern(part.inside):
            done[-1] = raw(render(_expression(part.inside)))
        elif part.text == "{" and shape(parts[at - 1 : at]) == "n":
            done[-1] = raw(_projected(done[-1].text, _expression(part.inside)))
        elif part.inside:
            lists = part.text == "[" and "|" in shape(part.inside)
            done.append(part.holding(_expression(part.inside, comprehension=lists)))
        else:
            done.append(part)
        at = end
    return _unchained(done)


def _projected(owner: str, selectors: list[Part]) -> str:
    """The engine projects only what a MATCH has bound. Of any other node or map it gives null."""
    entries = split(selectors)
    if ".*" in map(shape, entries):
        return f"properties({owner})" if len(entries) == 1 else f"{owner} {{{render(selectors)}}}"
    forms = {".n": "{key}: {owner}.{key}", "n": "{key}: {key}"}
    fields = ", ".join(
        forms.get(shape(entry), "{whole}").format(
            key=render(entry[-1:]), owner=owner, whole=render(entry)
        )
        for entry in entries
    )
    return f"(CASE WHEN {owner} IS NULL THEN null ELSE {{{fields}}} END)"


def _is_pattern(parts: Sequence[Part]) -> bool:
    return PATTERN.fullmatch(shape(parts)) is not None


def _subquery(parts: Sequence[Part]) -> str:
    """With no WHERE, the engine tries only a longer pattern's first candidate."""
    steps = clauses(parts)
    single = len(steps) == 1 and shape(steps[0].body).count("(") <= 2
    varies = any("*" in shape(level) for level in walk(list(parts)))
    if steps and steps[-1].keyword == "MATCH" and (varies or not single):
        return f"{_query(parts)} WHERE true"
    return _query(parts)


def _unchained(parts: list[Part]) -> list[Part]:
    """`a < b < c` as `(a < b AND b < c)`."""
    if sum(part.text in _ORDERINGS for part in parts) < 2:
        return parts
    for run in reversed(list(re.finditer(r"[^K,|:]+", shape(parts)))):
        start, end = run.span()
        marks = [at for at in range(start, end) if parts[at].text in _ORDERINGS]
        if len(marks) == 2:
            both = f"({render(parts[start : marks[1]])} AND {render(parts[marks[0] + 1 : end])})"
            parts = [*parts[:start], raw(both), *parts[end:]]
    return parts
