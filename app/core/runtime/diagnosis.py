"""Why a query cannot match anything in a schema. Cypher itself just returns nothing."""

import re
from collections.abc import Iterator

from ..graphdb.schema import Schema

_STRING = re.compile(r"""(`[^`]*`)|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|//.*""")
_NAME = r"(?:`[^`]*`|[^\W\d]\w*)"
_NODE = rf"\(\s*(\w*)\s*(?::\s*({_NAME}))?\s*(\{{[^{{}}]*\}})?\s*\)"
_EDGE = rf"\[\s*(\w*)\s*:\s*({_NAME})\s*(\{{[^{{}}]*\}})?\s*\]"
_HOP = re.compile(rf"(?={_NODE}\s*(<?)-\s*{_EDGE}\s*-(>?)\s*{_NODE})")
_ACCESS = re.compile(rf"(?<![\w.])(\w+)\.({_NAME})")
_KEY = re.compile(rf"[{{,]\s*({_NAME})\s*:")


def diagnose(cypher: str, schema: Schema) -> list[str]:
    """Sentences that name each label, type, property or direction that the graph lacks."""
    text = _STRING.sub(lambda found: found[1] or "''", cypher)
    return list(dict.fromkeys(_problems(text, schema)))


def _problems(text: str, schema: Schema) -> Iterator[str]:
    nodes = {node.label: {p.name for p in node.properties} for node in schema.nodes}
    edges: dict[str, set[str]] = {}
    for edge in schema.relationships:
        edges.setdefault(edge.type, set()).update(p.name for p in edge.properties)

    owners: dict[str, set[str]] = {}
    used: list[tuple[str, str]] = []
    for pattern, known, kind in ((_NODE, nodes, "label"), (_EDGE, edges, "relationship type")):
        for variable, quoted, inline in re.findall(pattern, text):
            name = quoted.strip("`")
            if name in known:
                owners.setdefault(variable, set()).add(name)
                used += [(name, key) for key in _KEY.findall(inline)]
            elif name:
                yield f"There is no {kind} {name}."
    # A variable that is bound twice may mean either, so nothing is said about it.
    owner = {variable: min(names) for variable, names in owners.items() if len(names) == 1}
    owner.pop("", None)
    used += [(owner[v], key) for v, key in _ACCESS.findall(text) if v in owner]

    everything = {name: nodes.get(name, set()) | edges.get(name, set()) for name in nodes | edges}
    for name, quoted in used:
        if (key := quoted.strip("`")) not in everything[name]:
            holders = [holder for holder, keys in everything.items() if key in keys]
            hint = f"; {' and '.join(holders[:3])} has it" if holders else ""
            yield f"{name} has no property {key}{hint}."

    for left, left_label, _, back, _, type, _, forth, right, right_label, _ in _HOP.findall(text):
        ends = [
            left_label.strip("`") or owner.get(left),
            right_label.strip("`") or owner.get(right),
        ]
        fits = [(e.start, e.end) for e in schema.relationships if e.type == type.strip("`")]
        wanted = [ends] * (not back) + [ends[::-1]] * (not forth)
        known_ends = all(end is None or end in nodes for end in ends)
        if fits and wanted and known_ends and not any(_fits(w, f) for w in wanted for f in fits):
            shapes = " or ".join(f"(:{start})-[:{type}]->(:{end})" for start, end in fits[:3])
            yield f"{type} only runs as {shapes}."


def _fits(wanted: list[str | None], ends: tuple[str, str]) -> bool:
    return all(label in (None, end) for label, end in zip(wanted, ends, strict=True))
