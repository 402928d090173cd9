"""The second pass: stored keys, and the functions that the engine lacks or computes otherwise."""

import re
from collections.abc import Sequence

from ..base import QueryError
from ..cypher import literal
from .keys import INVENTED, RESERVED, UNUSUAL, label_parameter, stored_key, stored_variable
from .tree import Part, backticked, parse, raw, render, shape, split, walk

_LARGEST_VALUE = 20_000_000
# The engine stops a long range() by itself, but a failed allocation would end the process.
_OUT_OF_MEMORY = "range(0, 1000000000000 + {})"
_IS_RESERVED = f"=~ '{RESERVED.pattern}'"
_SHOWN_KEY = (
    f"CASE WHEN k_ {_IS_RESERVED} OR k_ ENDS WITH ' ' THEN left(k_, size(k_) - 1) ELSE k_ END"
)
_STORED_KEY = (
    f"CASE WHEN @0 {_IS_RESERVED} THEN @0 + '_'"
    f" WHEN @0 =~ '{UNUSUAL.pattern}' THEN @0 + ' ' ELSE @0 END"
)
_HALF_CHORD = (
    "sin(radians(@1.latitude - @0.latitude) / 2) ^ 2 + sin(radians(@1.longitude - @0.longitude)"
    " / 2) ^ 2 * cos(radians(@0.latitude)) * cos(radians(@1.latitude))"
)
_RISE = "(coalesce(@1.z, @1.height, 0) - coalesce(@0.z, @0.height, 0)) ^ 2"

# By name and number of arguments. Each @N is an argument, which is evaluated once.
_FUNCTIONS = {
    ("keys", 1): f"[k_ IN keys(@0) WHERE NOT k_ IN {literal(INVENTED)} | {_SHOWN_KEY}]",
    ("shown_key", 1): f"head([k_ IN [@0] | {_SHOWN_KEY}])",
    ("round", 1): "CASE WHEN @0 - floor(@0) = 0.5 THEN ceil(@0) ELSE round(@0) END",
    # Neo4j rounds the decimal that a float is printed as, so 0.285 is a half.
    ("round", 2): "CASE WHEN round(@0, @1 + 1) = @0 AND abs(@0) * 10 ^ @1 < 1e14"
    " THEN round(round(@0 * 10 ^ (@1 + 1)) / 10) / 10 ^ @1 ELSE round(@0, @1) END",
    ("replace", 3): f"CASE WHEN size(@0) * size(@2) > {_LARGEST_VALUE}"
    f" THEN {_OUT_OF_MEMORY.format('size(@0)')} ELSE replace(@0, @1, @2) END",
    ("duration.between", 2): "duration.inMonths(@0, @1)"
    " + duration.between(@0 + duration.inMonths(@0, @1), @1)",
    ("point.distance", 2): "CASE WHEN @0.latitude IS NULL"
    f" THEN sqrt((@1.x - @0.x) ^ 2 + (@1.y - @0.y) ^ 2 + {_RISE})"
    f" ELSE sqrt((2 * 6378140 * asin(sqrt({_HALF_CHORD}))) ^ 2 + {_RISE}) END",
    ("isempty", 1): "size(@0) = 0",
    ("nullif", 2): "CASE WHEN @0 = @1 THEN null ELSE @0 END",
    ("timestamp", 0): "datetime().epochMillis",
    ("e", 0): "exp(1)",
}
_RENAMED = {
    "percentilecont": "percentile_cont",
    "percentiledisc": "percentile_disc",
    "tointegerornull": "toInteger",
    "tofloatornull": "toFloat",
    "tobooleanornull": "toBoolean",
    "char_length": "size",
    "character_length": "size",
    "lower": "toLower",
    "upper": "toUpper",
}
_ENDS = {"startnode": "(end_)-[{}]->()", "endnode": "()-[{}]->(end_)"}


def to_engine(cypher: str) -> str:
    return render(_rewrite(parse(cypher), ""))


def _rewrite(parts: Sequence[Part], bracket: str) -> list[Part]:
    done: list[Part] = []
    for at, part in enumerate(parts):
        after = parts[at + 1].text if at + 1 < len(parts) else ""
        if part.token.is_name:
            part = Part(part.token, _name(parts, at, bracket), part.spaced)
        elif part.text == "(" and at and parts[at - 1].token.is_name:
            length = 3 if shape(parts[max(at - 3, 0) : at]) == "n.n" else 1
            name = render(parts[at - length : at]).lower()
            if call := _call(name, part, read=after == "."):
                done[-length:] = [raw(call)]
                continue
            part = part.holding(_rewrite(part.inside, "("))
        elif part.text == "[" and at and _is_indexable(parts[at - 1]):
            part = part.holding(_subscript(_rewrite(part.inside, "[")))
        elif part.inside:
            part = part.holding(_rewrite(part.inside, part.text))
        done.append(part)
    return done


def _name(parts: Sequence[Part], at: int, bracket: str) -> str:
    name = parts[at].token.value
    if shape(parts[at - 1 : at]) == "." or _is_map_key(parts, at, bracket):
        stored = stored_key(name)
    elif (stored := stored_variable(name)) != name and _is_label(parts, at, bracket):
        return label_parameter(name)
    return parts[at].text if stored == name else backticked(stored)


def _is_map_key(parts: Sequence[Part], at: int, bracket: str) -> bool:
    before, after = shape(parts[at - 1 : at]), shape(parts[at + 1 : at + 2])
    return bracket == "{" and before in ("", ",") and after == ":"


def _is_label(parts: Sequence[Part], at: int, bracket: str) -> bool:
    """Or a relationship type. In a list comprehension, what follows `|` is an expression."""
    before = shape(parts[at - 1 : at])
    if before == ":":
        return not _is_map_key(parts, at - 2, bracket)
    if before in ("|", "&") and at > 1 and not (bracket == "[" and "K" in shape(parts)):
        return _is_label(parts, at - 2, bracket)
    return False


def _is_indexable(part: Part) -> bool:
    return shape([part]) in "n([{" or part.token.kind == "parameter"


def _subscript(inside: list[Part]) -> list[Part]:
    if len(inside) == 1 and inside[0].token.kind == "string":
        return [raw(literal(stored_key(inside[0].token.value)))]
    if any(part.text == ".." for part in inside) or re.fullmatch(r"-?\d*", render(inside)):
        return inside
    return [raw(_bind(_STORED_KEY, [render(inside)]))]


def _call(name: str, group: Part, *, read: bool) -> str | None:
    """What stands for a call, or None if it can stay. `read` is whether a property follows."""
    pieces = split(group.inside)

    def arguments() -> list[str]:
        return [render(_rewrite(piece, "(")) for piece in pieces]

    if name in _RENAMED:
        return f"{_RENAMED[name]}({', '.join(arguments())})"
    if template := _FUNCTIONS.get((name, len(pieces))):
        return _bind(template, arguments())
    if name == "round" and len(pieces) == 3:
        raise QueryError("the embedded engine has no rounding modes: use floor() or ceil()")
    if name == "point" and shape(group.inside) == "{":
        return _point(group.inside[0])
    if name == "reduce" and len(pieces) == 2 and _may_double(*pieces):
        start, step = render(_rewrite(pieces[0], "(")), split(_rewrite(pieces[1], "("), "|")
        too_large = f"size(toString(@0)) > {_LARGEST_VALUE}"
        checked = f"CASE WHEN {too_large} THEN {_OUT_OF_MEMORY.format('size(@0)')} ELSE @0 END"
        return f"reduce({start}, {render(step[0])} | {_bind(checked, [render(step[-1])])})"
    # The engine's own gives a handle that has properties, but is returned as a made-up name.
    if name in _ENDS and not read and shape(group.inside) == "n":
        return f"head([{_ENDS[name].format(*arguments())} | end_])"
    return None


def _may_double(start: Sequence[Part], step: list[Part]) -> bool:
    total = start[0].text if start else ""
    uses = sum(part.text == total for level in walk(step) for part in level)
    return uses > 1 and shape(step).count("|") == 1


def _bind(template: str, arguments: Sequence[str]) -> str:
    simple = all(re.fullmatch(r"\w+(\.\w+|\.`\w+`)?", argument) for argument in arguments)
    if simple or all(template.count(f"@{at}") == 1 for at in range(len(arguments))):
        wrap = "{}" if simple else "({})"
        return "(" + re.sub(r"@(\d)", lambda n: wrap.format(arguments[int(n[1])]), template) + ")"
    body = re.sub(r"@(\d)", r"args_[\1]", template)
    return f"head([args_ IN [[{', '.join(arguments)}]] | {body}])"


def _point(fields: Part) -> str:
    """The engine has only flat points on the globe. Any other is kept as a map of its axes."""
    given = {
        entry[0].token.value: render(_rewrite(entry[2:], "("))
        for entry in split(fields.inside)
        if entry
    }
    system = given.pop("crs", "") + given.pop("srid", "")
    if re.search(r"(?i)wgs|4326|4979", system):
        axes = {"x": "longitude", "y": "latitude", "z": "height"}
        given = {axes.get(axis, axis): value for axis, value in given.items()}
    text = ", ".join(f"{backticked(axis)}: toFloat({value})" for axis, value in given.items())
    return f"point({{{text}}})" if given.keys() == {"latitude", "longitude"} else f"({{{text}}})"
