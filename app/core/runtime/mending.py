"""Slips in a model's query that have one reading. Code mends them, which saves a model call."""

import re
from collections.abc import Callable
from functools import partial

from ..graphdb.schema import Schema
from .diagnosis import ACCESS, EDGE, NODE, Reading, fits, masked

_PAIRS = {"(": ")", "[": "]", "{": "}"}
_OPERAND = r"(?<![\w.$)\]])(\w+\.\w+)"
_VALUE = r"(-?\d+(?:\.\d+)?|'+)"
_AFTER_GROUPING = r"(?=\b(?:HAVING|ORDER\s+BY|LIMIT|SKIP|RETURN|WITH|MATCH|WHERE)\b|$)"
_LIKE = {(True, True): "CONTAINS", (False, True): "STARTS WITH", (True, False): "ENDS WITH"}


def straighten(cypher: str, schema: Schema) -> str:
    """Turn round each arrow that can only match the other way."""
    for hop, ends, shapes in reversed(list(Reading(cypher, schema).impossible_hops())):
        if fits(ends[::-1], shapes):
            tail, head = ("-", "->") if hop["tail"] == "<-" else ("<-", "-")
            between = cypher[hop.end("tail") : hop.start("head")]
            cypher = (
                f"{cypher[: hop.start('tail')]}{tail}{between}{head}{cypher[hop.end('head') :]}"
            )
    return cypher


def mend(cypher: str, schema: Schema) -> str:
    """What a query that failed must have meant. The result is for use only if it then runs."""
    cypher = _from_sql(_match_brackets(cypher))
    return straighten(_move_properties(_name_parts(cypher, schema), schema), schema)


def _match_brackets(cypher: str) -> str:
    """Give a bracket that was closed with the wrong kind the right one."""
    letters, expected = list(cypher), list[str]()
    for at, letter in enumerate(masked(cypher)):
        if letter in _PAIRS:
            expected.append(_PAIRS[letter])
        elif letter in _PAIRS.values():
            if not expected:
                return cypher
            letters[at] = expected.pop()
    return cypher if expected else "".join(letters)


def _from_sql(cypher: str) -> str:
    rules: dict[str, Callable[..., str | None]] = {
        r"!=": lambda: "<>",
        rf"{_OPERAND}\s+NOT\s+IN\b": lambda x: f"NOT {x} IN",
        rf"{_OPERAND}\s+BETWEEN\s+{_VALUE}\s+AND\s+{_VALUE}": lambda x, low, high: (
            f"({x} >= {low} AND {x} <= {high})"
        ),
        rf"{_OPERAND}\s+(I?)LIKE\s+('+)": _like,
        # Cypher groups by whatever a projection does not aggregate.
        rf"(?<=\s)GROUP\s+BY\s.*?{_AFTER_GROUPING}": lambda: "",
        r"(\bWITH\b(?:(?!\b(?:RETURN|WHERE|MATCH)\b).)*\s)HAVING\b": lambda head: f"{head}WHERE",
    }
    for pattern, rewrite in rules.items():
        cypher = _substitute(re.compile(pattern, re.IGNORECASE | re.DOTALL), rewrite, cypher)
    return cypher


def _like(operand: str, any_case: str, literal: str) -> str | None:
    quote, text = literal[0], literal[1:-1]
    operator = _LIKE.get((text.startswith("%"), text.endswith("%")))
    if not operator or re.search("[%_]", word := text.strip("%")):
        return None
    sides = operand, f"{quote}{word}{quote}"
    return f" {operator} ".join(f"toLower({side})" if any_case else side for side in sides)


def _name_parts(cypher: str, schema: Schema) -> str:
    """Bind a variable that is only read to the one unnamed part that has its properties."""
    reading = Reading(cypher, schema)
    reads = ACCESS.findall(reading.text)
    for variable in dict.fromkeys(variable for variable, _ in reads):
        text = masked(cypher)
        if re.search(rf"(?<![\w.:]){variable}\b(?!\.)", text):
            continue
        keys = {key.strip("`") for reader, key in reads if reader == variable}
        holders = [
            part.start(1)
            for pattern, known in ((NODE, reading.nodes), (EDGE, reading.edges))
            for part in re.finditer(pattern, text)
            if not part[1] and keys <= known.get((part[2] or "").strip("`"), set())
        ]
        if len(holders) == 1:
            cypher = f"{cypher[: holders[0]]}{variable}{cypher[holders[0] :]}"
    return cypher


def _move_properties(cypher: str, schema: Schema) -> str:
    """Read a property from the query's one relationship that has it, if no node can have it."""
    reading = Reading(cypher, schema)
    on_nodes = set().union(*reading.nodes.values())
    for key in sorted({key for _, key in ACCESS.findall(reading.text)} - on_nodes):
        text = masked(cypher)
        edges = list(re.finditer(EDGE, text))
        holders = [edge for edge in edges if key in reading.edges.get(edge[2].strip("`"), ())]
        if len(holders) != 1:
            continue
        name = holders[0][1]
        if not name:
            name = "r"
            while re.search(rf"\b{name}\b", text):
                name += "r"
            cypher = f"{cypher[: holders[0].start(1)]}{name}{cypher[holders[0].end(1) :]}"
        nodes = "|".join(re.findall(r"\(\s*(\w+)\s*[:{)]", text)) or "(?!)"
        misread = re.compile(rf"(?<![\w.])(?:{nodes})(?=\.{re.escape(key)}(?!\w))")
        cypher = _substitute(misread, partial(str, name), cypher)
    return cypher


def _substitute(pattern: re.Pattern[str], rewrite: Callable[..., str | None], cypher: str) -> str:
    """Like `re.sub`, but blind to what strings hold. `rewrite` gets the groups, and may decline."""
    for found in reversed(list(pattern.finditer(masked(cypher)))):
        groups = (cypher[slice(*found.span(n + 1))] for n in range(pattern.groups))
        if (text := rewrite(*groups)) is not None:
            cypher = f"{cypher[: found.start()]}{text}{cypher[found.end() :]}"
    return cypher
