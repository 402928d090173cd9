"""Working out a graph's schema with plain Cypher, so that every back end finds the same one."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from .cypher import quote
from .schema import Kind, NodeType, Property, RelationshipType, Schema

_VALUES_FROM = 200
_KEYS_FROM = 50_000
_ENDS_FROM = 2_000_000
_MOST_CATEGORIES = 6
_SHORTEST_VECTOR = 16

_KINDS: dict[str, Kind] = {
    "STRING": "string",
    "INTEGER": "integer",
    "FLOAT": "float",
    "BOOLEAN": "boolean",
    "DATE": "date",
    "LOCAL DATETIME": "datetime",
    "ZONED DATETIME": "datetime",
    "POINT": "point",
}
_SCALARS = {str: "STRING", int: "INTEGER", float: "FLOAT", bool: "BOOLEAN"}
# Keys that say which entity this is come first, so that a shortened schema keeps them.
_NAMING = re.compile(r"(.*_)?(name|title|id|code)|.*[a-z](Name|Title|Id|Code)")


@dataclass(frozen=True)
class Survey:
    rows: Callable[[str], list[list[Any]]]
    """Runs a query, and gives the engine's own values."""
    plain: Callable[[Any], Any]
    """Makes one of those values JSON-ready."""

    def schema(self, labels: Iterable[str], types: Iterable[str]) -> Schema:
        nodes = []
        for label in sorted(labels):
            pattern = f"(x:{quote(label)})"
            if count := self._count(pattern):
                nodes.append(NodeType(label, count, self._properties(pattern, count)))
        links = [link for name in sorted(types) for link in self._relationships(name)]
        return Schema(tuple(nodes), tuple(links), self._count("(x)"), self._count("()-[x]->()"))

    def _count(self, pattern: str) -> int:
        return int(self.rows(f"MATCH {pattern} RETURN count(x)")[0][0])

    def _relationships(self, name: str) -> Iterable[RelationshipType]:
        link = f"-[x:{quote(name)}]->"
        total = self._count(f"(){link}()")
        cap = f"WITH a, b LIMIT {_ENDS_FROM}" if total > _ENDS_FROM else ""
        pairs: Counter[tuple[str, str]] = Counter()
        ends = self.rows(f"MATCH (a){link}(b) {cap} RETURN labels(a), labels(b), count(*)")
        for starts, finishes, count in ends:
            pairs.update({(a, b): count for a in starts or [""] for b in finishes or [""]})
        for (start, end), seen in sorted(pairs.items()):
            count = round(seen * max(1, total / _ENDS_FROM))
            a, b = (f"(:{quote(label)})" if label else "()" for label in (start, end))
            yield RelationshipType(name, start, end, count, self._properties(a + link + b, count))

    def _properties(self, pattern: str, count: int) -> tuple[Property, ...]:
        values: dict[str, list[Any]] = {}
        pairs = "[key IN keys(x) | [key, x[key]]]"
        for (found,) in self.rows(f"MATCH {pattern} WITH x LIMIT {_VALUES_FROM} RETURN {pairs}"):
            for key, value in found:
                values.setdefault(key, []).append(value)
        scan = f"MATCH {pattern} WITH x LIMIT {_KEYS_FROM}"
        if count > _VALUES_FROM:
            keys = {key for (some,) in self.rows(f"{scan} RETURN DISTINCT keys(x)") for key in some}
            for key in keys - values.keys():
                values[key] = self._values(scan, key, "v LIMIT 20")
        order = sorted(values, key=lambda key: (not _NAMING.fullmatch(key), key))
        return tuple(self._property(key, values[key], scan) for key in order if values[key])

    def _values(self, scan: str, key: str, returned: str) -> list[Any]:
        query = f"{scan} WITH x.{quote(key)} AS v WHERE v IS NOT NULL RETURN {returned}"
        return [value for (value,) in self.rows(query)]

    def _property(self, key: str, values: Sequence[Any], scan: str) -> Property:
        types = Counter(map(self._type, values))
        if len(types) > 1:
            del types["LIST"]  # An empty list says nothing of its items.
        name = min(types, key=lambda name: (-types[name], name))
        if types.keys() == {"INTEGER", "FLOAT"}:
            name = "FLOAT"
        if name == "LIST<FLOAT>":
            sizes = {len(value) for value in values if isinstance(value, list)}
            if min(sizes) >= _SHORTEST_VECTOR:
                return Property(key, "vector", cypher_type=f"VECTOR({max(sizes)})")
        kind = _KINDS.get(name, "list" if name.startswith("LIST") else "other")
        distinct = list({repr(value): value for value in map(self.plain, values)}.values())
        if types.keys() == {"STRING"} and len(distinct) <= min(_MOST_CATEGORIES, len(values) / 3):
            every = self._values(scan, key, f"DISTINCT v LIMIT {_MOST_CATEGORIES + 1}")
            if len(every) <= _MOST_CATEGORIES and all(isinstance(v, str) for v in every):
                return Property(key, kind, tuple(sorted(every)), True, name)
        short = sorted((value for value in distinct if len(str(value)) <= 100), key=str)
        return Property(key, kind, tuple(short[:3]), cypher_type=name)

    def _type(self, value: Any) -> str:
        if type(value) in _SCALARS:
            return _SCALARS[type(value)]
        plain = self.plain(value[:1] if type(value) is list else value)
        if isinstance(plain, list):
            return f"LIST<{self._type(value[0])}>" if plain else "LIST"
        if not isinstance(plain, str):
            return "POINT" if isinstance(plain, dict) else "ANY"
        if plain.startswith("P"):
            return "DURATION"
        if ":" not in plain:
            return "DATE"
        zone = "ZONED" if re.search(r"[+-]\d\d:\d\d$", plain) else "LOCAL"
        return f"{zone} {'DATETIME' if 'T' in plain else 'TIME'}"
