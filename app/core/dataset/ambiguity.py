"""Whether a query has one right answer.

Where Cypher leaves a choice to the database, the query is run again with that choice forced one
way and then the other. If the two results differ, either would have been right.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal

from ..common.errors import TrellisError
from ..graphdb.base import GraphDb, QueryError, Result
from ..graphdb.cypher import Token, partners, quote, tokenize
from .projections import Projection, projections

Kind = Literal["failed", "empty", "truncated", "tie", "unstable"]

_ALWAYS_CHANGING = frozenset({"rand", "randomuuid", "timestamp"})
_CLOCKS = frozenset({"date", "datetime", "localdatetime", "time", "localtime"})
_AGGREGATE = re.compile(r"(?i)\b(?:collect|count|sum|avg|min|max)\s*\(")


class Ambiguous(TrellisError):
    """A query has no single right answer. The message says why, and `kind` is for counting."""

    def __init__(self, reason: str, kind: Kind = "tie") -> None:
        super().__init__(reason)
        self.reason, self.kind = reason, kind


def single_answer(graph: GraphDb, cypher: str) -> Result:
    """The result of a query, provided that every database must give that same one."""
    tokens, clauses = tokenize(cypher), projections(cypher)
    if cause := _instability(tokens, clauses):
        raise Ambiguous(cause, "unstable")
    try:
        result = graph.query(cypher)
    except QueryError as error:
        raise Ambiguous(f"the query fails: {error}", "failed") from error
    if result.truncated:
        raise Ambiguous(f"the query returns more than {len(result.rows)} rows", "truncated")
    if all(cell is None or cell == [] for row in result.rows for cell in row):
        raise Ambiguous("the query returns nothing", "empty")
    try:
        for clause in clauses:
            if clause.cuts:
                _check_cut(graph, cypher, clause)
        _check_slices(graph, cypher, tokens, clauses, result)
        _check_shortest_paths(graph, cypher, tokens, result)
    except QueryError as error:
        raise Ambiguous(f"the query could not be checked for ties: {error}", "failed") from error
    return result


def order_is_determined(graph: GraphDb, cypher: str) -> bool:
    """Whether the query sorts its result, and no two different rows tie."""
    outer = [clause for clause in projections(cypher) if not clause.nested]
    if not outer or any(token.keyword == "UNION" for token in tokenize(cypher)):
        return False
    sorter = last = outer[-1]
    if not last.sorts and len(outer) > 1:
        sorter = outer[-2]
        between, returned = cypher[sorter.end : last.start], cypher[last.start :]
        if between.strip() or _AGGREGATE.search(returned):
            return False
    if not sorter.sorts:
        return False
    try:
        first, second = (graph.query(query).rows for query in _both_ways(graph, cypher, sorter))
    except QueryError:
        return False
    return list(map(_spelled, first)) == list(map(_spelled, second))


def same_rows(first: list[list[Any]], second: list[list[Any]]) -> bool:
    """Equal but for the order of rows and of collected lists, and the last digits of a sum."""
    return sorted(map(_spelled, first)) == sorted(map(_spelled, second))


def _spelled(row: list[Any]) -> list[str]:
    def spell(value: Any) -> str:
        if isinstance(value, list):
            return f"[{','.join(sorted(map(spell, value)))}]"
        if isinstance(value, float):
            return f"{value:.12g}"
        return json.dumps(value, sort_keys=True, default=str)

    return [spell(cell) for cell in row]


def _calls(tokens: list[Token]) -> Iterator[tuple[int, str]]:
    for at, token in enumerate(tokens[:-2]):
        if token.kind == "word" and tokens[at + 1].text == "(":
            yield at, token.text.lower()


def _instability(tokens: list[Token], clauses: list[Projection]) -> str | None:
    for at, name in _calls(tokens):
        if name in _ALWAYS_CHANGING or (name in _CLOCKS and tokens[at + 2].text == ")"):
            return f"{tokens[at].text}() changes from run to run"
    for item in clauses[-1].items if clauses else ():
        if re.fullmatch(r"(?i)(?:element)?id\s*\(.*\)", item.expression):
            return f"{item.expression} is internal to one copy of the graph"
    return None


def _check_cut(graph: GraphDb, cypher: str, clause: Projection) -> None:
    # A window in the middle of a tie looks the same from both ends; what it skips does not.
    cuts = [cypher[clause.cut_start : clause.end]]
    cuts += [f" LIMIT {clause.skip}"] if clause.skip else []
    endings = [cypher[clause.end :]]
    if clause.keyword == "WITH" and not clause.nested and not _follows_union(cypher, clause):
        # Different picks can lead to one result by chance, so the picks are compared as well.
        later = {token.value for token in tokenize(endings[0]) if token.is_name}
        names = _references(graph, cypher, clause)
        if used := [name for name in names if name.strip("`") in later]:
            endings.append(f" RETURN {', '.join(used)}")
    for cut in cuts:
        for ending in endings:
            if not _agree(graph, *_both_ways(graph, cypher, clause, cut + ending)):
                word = "SKIP" if clause.skip else "LIMIT"
                raise Ambiguous(
                    f"rows tie at the {word}"
                    if clause.sorts
                    else f"{word} without ORDER BY picks arbitrary rows"
                )


def _check_slices(
    graph: GraphDb, cypher: str, tokens: list[Token], clauses: list[Projection], result: Result
) -> None:
    """Part of a collected list depends on the order in which its items arrived."""
    pairs = partners(tokens)

    def is_picked_from(first: int, last: int) -> bool:
        before = "".join(token.text.lower() for token in tokens[max(first - 2, 0) : first])
        indexed = last + 1 < len(tokens) and tokens[last + 1].text == "["
        return indexed or before in ("head(", "last(", "tail(")

    for at, name in _calls(tokens):
        if name != "collect" or (close := pairs.get(at + 1)) is None:
            continue
        rest = tokens[close + 1 : close + 3]
        alias = rest[1].text if len(rest) == 2 and rest[0].keyword == "AS" else None
        uses = [(i, i) for i in range(close + 3, len(tokens)) if tokens[i].text == alias]
        if not any(is_picked_from(*span) for span in [(at, close), *uses]):
            continue
        start, end = tokens[at].start, tokens[close].end
        feeding = [clause for clause in clauses if clause.end <= start][-1:]
        if feeding and feeding[0].sorts:
            settled = _agree(graph, *_both_ways(graph, cypher, feeding[0]))
        else:
            backwards = f"{cypher[:start]}reverse({cypher[start:end]}){cypher[end:]}"
            settled = same_rows(result.rows, graph.query(backwards).rows)
        if not settled:
            raise Ambiguous("it takes part of a collect() whose order is not determined")


def _check_shortest_paths(graph: GraphDb, cypher: str, tokens: list[Token], result: Result) -> None:
    every = cypher
    for at, name in reversed(list(_calls(tokens))):
        if name == "shortestpath" and at and tokens[at - 1].text == "=":
            every = f"{every[: tokens[at].start]}allShortestPaths{every[tokens[at].end :]}"
    # The length is the same along all of them, and listing them all can be slow.
    if every == cypher or not _reads_a_path(tokens):
        return
    distinct = {tuple(_spelled(row)) for row in graph.query(every).rows}
    if distinct != {tuple(_spelled(row)) for row in result.rows}:
        raise Ambiguous("several paths are equally short")


def _reads_a_path(tokens: list[Token]) -> bool:
    bound = [at - 2 for at, name in _calls(tokens) if name == "shortestpath" and at >= 2]
    paths = {tokens[at].text for at in bound}
    return any(
        token.text in paths and at not in bound and tokens[at - 2].text.lower() != "length"
        for at, token in enumerate(tokens)
    )


def _agree(graph: GraphDb, first: str, second: str) -> bool:
    return same_rows(graph.query(first).rows, graph.query(second).rows)


def _both_ways(
    graph: GraphDb, cypher: str, clause: Projection, rest: str | None = None
) -> list[str]:
    """The query twice, with the clause's ties broken by all its columns, upward and downward."""
    names = _references(graph, cypher, clause)
    lead = cypher[: clause.cut_start] + (", " if clause.sorts else " ORDER BY ")
    rest = cypher[clause.cut_start :] if rest is None else rest
    return [lead + ", ".join(f"{name} {way}" for name in names) + rest for way in ("ASC", "DESC")]


def _references(graph: GraphDb, cypher: str, clause: Projection) -> list[str]:
    names = [item.reference for item in clause.items]
    if "*" in names:
        in_scope = graph.query(f"{cypher[: clause.start]} RETURN * LIMIT 1").columns
        names = [*map(quote, in_scope), *(name for name in names if name != "*")]
    return names


def _follows_union(cypher: str, clause: Projection) -> bool:
    return any(token.keyword == "UNION" for token in tokenize(cypher[: clause.start]))
