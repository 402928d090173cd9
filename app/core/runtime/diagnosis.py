"""Why a query cannot match anything in a schema. Cypher itself just returns nothing."""

import re
from collections.abc import Iterator

from ..graphdb.schema import Schema

_STRING = re.compile(r"""(`[^`]*`)|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|//.*""")
_NAME = r"(?:`[^`]*`|[^\W\d]\w*)"
NODE = rf"\(\s*(\w*)\s*(?::\s*({_NAME}))?\s*(\{{[^{{}}]*\}})?\s*\)"
EDGE = rf"\[\s*(\w*)\s*:\s*({_NAME})\s*(\{{[^{{}}]*\}})?\s*\]"
_HOP = re.compile(rf"(?={NODE}\s*(?P<tail><?-)\s*{EDGE}\s*(?P<head>->?)\s*{NODE})")
ACCESS = re.compile(rf"(?<![\w.])(\w+)\.({_NAME})")
_KEY = re.compile(rf"[{{,]\s*({_NAME})\s*:")


def diagnose(cypher: str, schema: Schema) -> list[str]:
    """Sentences that name each label, type, property or direction that the graph lacks."""
    return list(dict.fromkeys(Reading(cypher, schema).problems()))


def masked(cypher: str) -> str:
    """The query at the same length, with comments blanked and each string a row of quotes."""
    return _STRING.sub(lambda m: m[1] or (" " if m[0][0] == "/" else "'") * len(m[0]), cypher)


class Reading:
    """The labels, types and properties that a query names, beside those that the graph has."""

    def __init__(self, cypher: str, schema: Schema) -> None:
        self.text = masked(cypher)
        self.schema = schema
        self.nodes = {node.label: {p.name for p in node.properties} for node in schema.nodes}
        self.edges: dict[str, set[str]] = {}
        for edge in schema.relationships:
            self.edges.setdefault(edge.type, set()).update(p.name for p in edge.properties)
        bound: dict[str, set[str]] = {}
        for variable, name, _ in re.findall(NODE, self.text) + re.findall(EDGE, self.text):
            if variable and name:
                bound.setdefault(variable, set()).add(name.strip("`"))
        # A variable that is bound twice may mean either, so nothing is said about it.
        self.owner = {variable: min(names) for variable, names in bound.items() if len(names) == 1}

    def problems(self) -> Iterator[str]:
        used = [(self.owner.get(v, ""), key) for v, key in ACCESS.findall(self.text)]
        kinds = (NODE, self.nodes, "label"), (EDGE, self.edges, "relationship type")
        for pattern, known, kind in kinds:
            for _, quoted, inline in re.findall(pattern, self.text):
                if (name := quoted.strip("`")) and name not in known:
                    yield f"There is no {kind} {name}."
                used += [(name, key) for key in _KEY.findall(inline)]

        names = self.nodes | self.edges
        keys = {name: self.nodes.get(name, set()) | self.edges.get(name, set()) for name in names}
        for name, quoted in used:
            if name in keys and (key := quoted.strip("`")) not in keys[name]:
                holders = [holder for holder in keys if key in keys[holder]]
                hint = f"; {' and '.join(holders[:3])} has it" if holders else ""
                yield f"{name} has no property {key}{hint}."

        for hop, _, shapes in self.impossible_hops():
            drawn = " or ".join(f"(:{start})-[:{hop[6]}]->(:{end})" for start, end in shapes[:3])
            yield f"{hop[6]} only runs as {drawn}."

    def impossible_hops(
        self,
    ) -> Iterator[tuple[re.Match[str], list[str | None], list[tuple[str, str]]]]:
        """Each with its labels from tail to head, and the labels that its type does join."""
        for hop in _HOP.finditer(self.text):
            left, left_label, _, tail, _, type, _, head, right, right_label, _ = hop.groups("")
            sides = (left, left_label), (right, right_label)
            ends = [label.strip("`") or self.owner.get(variable) for variable, label in sides]
            ends = ends[::-1] if tail == "<-" else ends
            edges = self.schema.relationships
            shapes = [(edge.start, edge.end) for edge in edges if edge.type == type.strip("`")]
            undirected = (tail == "<-") == (head == "->")
            possible = fits(ends, shapes) or (undirected and fits(ends[::-1], shapes))
            if shapes and not possible and all(end in (None, *self.nodes) for end in ends):
                yield hop, ends, shapes


def fits(ends: list[str | None], shapes: list[tuple[str, str]]) -> bool:
    return any(ends[0] in (None, start) and ends[1] in (None, end) for start, end in shapes)
