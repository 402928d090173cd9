"""A bounded part of a graph in memory, numbered in the same way on every back end."""

import re
import threading
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import networkx as nx

from ...cypher.spelling import quote
from ..base import GraphDb, Limits, QueryError
from ..schema import NodeType, Schema
from .arguments import Arguments, KMeans, OverRelationships

MAX_NODES = 100_000
MAX_RELATIONSHIPS = 250_000
_READ = Limits(seconds=120, rows=max(MAX_NODES, MAX_RELATIONSHIPS))
_PROPERTIES_READ = 8
_PROJECTIONS_KEPT = 16
_NAMING = ("name", "title", ".*name", "code", ".*id", ".*(code|number|key)", ".*")


@dataclass(frozen=True)
class Vertex:
    labels: tuple[str, ...]
    properties: dict[str, Any]
    name: Any


@dataclass
class Projection:
    """Nodes are numbered by their labels and properties. Parallel relationships count once."""

    vertices: list[Vertex]
    edges: list[tuple[int, int]]
    memo: dict[tuple[Any, ...], Any] = field(default_factory=dict)
    """Scores and partitions already worked out, which many calls share."""

    @cached_property
    def directed(self) -> nx.DiGraph:
        return nx.DiGraph(self.edges)

    @cached_property
    def undirected(self) -> nx.Graph:
        return nx.Graph([(a, b) for a, b in self.edges if a != b])

    def neighbours(self, node: int) -> set[int]:
        return set(self.undirected.adj.get(node, ()))


@dataclass(frozen=True)
class View:
    """A projection as one call sees it: which nodes it asks about, and what it calls them."""

    projection: Projection
    label: str | None
    key: str | None
    properties: tuple[str, ...]

    def wants(self, node: int) -> bool:
        return self.label is None or self.label in self.projection.vertices[node].labels

    def name(self, node: int) -> Any:
        vertex = self.projection.vertices[node]
        return vertex.properties.get(self.key or "", vertex.name)

    def tells_apart(self, nodes: Collection[int]) -> bool:
        """Whether the name of each of these nodes belongs to no other of its kind."""
        vertices = self.projection.vertices
        bearers = Counter((v.labels, str(self.name(at))) for at, v in enumerate(vertices))
        return all(
            self.name(at) is not None and bearers[vertices[at].labels, str(self.name(at))] == 1
            for at in nodes
        )

    def find(self, value: str) -> int:
        """The node with this name; failing that, with this value in any property, in any case."""
        vertices, folded = self.projection.vertices, value.strip().casefold()
        found = [at for at in range(len(vertices)) if str(self.name(at)) == value]
        if not any(map(self.wants, found)):
            loose = [
                at
                for at, vertex in enumerate(vertices)
                if any(str(held).casefold() == folded for held in vertex.properties.values())
            ]
            found = [at for at in loose if self.wants(at)] or found or loose
        found = [at for at in found if self.wants(at)] or found
        if not found:
            raise QueryError(f"no node that these relationships can join is named {value!r}")
        if len(found) > 1:
            raise QueryError(f"{len(found)} nodes match {value!r}; give a label and a unique key")
        return found[0]


_projections: WeakKeyDictionary[GraphDb, dict[tuple[Any, ...], Projection]] = WeakKeyDictionary()
_keeping = threading.Lock()
# A call waits for the read of its own projection, and for no other.
_reading: "WeakValueDictionary[tuple[Any, ...], threading.Lock]" = WeakValueDictionary()


def view_of(graph: GraphDb, arguments: Arguments) -> View:
    """Check a call's names against the schema, and read what it needs unless that is at hand."""
    schema = graph.schema()
    label = arguments.label and _known("label", arguments.label, [n.label for n in schema.nodes])
    types = _types(schema, arguments)
    joins = [join for join in schema.relationships if join.type in types]
    labels = {end for join in joins for end in (join.start, join.end)}
    if isinstance(arguments, OverRelationships) and not arguments.relationship:
        labels = {kind.label for kind in schema.nodes}
    elif label and joins and label not in labels:
        raise QueryError(f"{'|'.join(types)} joins {', '.join(sorted(labels))}, not {label}")
    kinds = [kind for kind in schema.nodes if kind.label in labels or kind.label == label]
    if (
        sum(kind.count for kind in kinds) > MAX_NODES
        or sum(join.count for join in joins) > MAX_RELATIONSHIPS
    ):
        raise QueryError(
            f"an algorithm reads at most {MAX_NODES:,} nodes and {MAX_RELATIONSHIPS:,} "
            "relationships; name a smaller relationship type or label"
        )

    offered = [p.name for kind in kinds for p in kind.properties]
    key = arguments.key and _known("property", arguments.key, offered)
    asked = arguments.properties if isinstance(arguments, KMeans) else []
    properties = tuple(_known("property", name, offered) for name in asked)
    wanted = {kind.label: _to_read(kind, {key or "", *properties}) for kind in kinds}
    identity = (types, *sorted(wanted.items()))
    with _keeping:
        kept = _projections.setdefault(graph, {})
        reading = _reading.setdefault((graph, identity), threading.Lock())
    with reading:
        projection = kept.get(identity) or _read(graph, wanted, types)
        with _keeping:
            kept[identity] = kept.pop(identity, projection)
            if len(kept) > _PROJECTIONS_KEPT:
                del kept[next(iter(kept))]
    return View(projection, label, key, properties)


def _known(what: str, name: str, names: Sequence[str]) -> str:
    if name in names:
        return name
    bare = name.strip(" :`").casefold()
    if alike := sorted(known for known in names if known.casefold() == bare):
        return alike[0]
    raise QueryError(f"no {what} is called {name!r}; use {', '.join(sorted(set(names))[:20])}")


def _types(schema: Schema, arguments: Arguments) -> tuple[str, ...]:
    if not isinstance(arguments, OverRelationships):
        return ()
    types = [join.type for join in schema.relationships]
    if given := arguments.relationship:
        parts = [given] if given in types else given.split("|")
        types = [_known("relationship type", part, types) for part in parts]
    return tuple(sorted(set(types)))


def _to_read(kind: NodeType, asked: Collection[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The properties that may name a node, likeliest first, and the others that a call needs."""

    def likelihood(name: str) -> tuple[int, str]:
        return next(at for at, p in enumerate(_NAMING) if re.fullmatch(p, name, re.I | re.S)), name

    plain = sorted(
        (p.name for p in kind.properties if p.kind in ("string", "integer")), key=likelihood
    )
    naming = tuple(plain[:_PROPERTIES_READ])
    return naming, tuple(
        p.name for p in kind.properties if p.name in asked and p.name not in naming
    )


def _rows(graph: GraphDb, cypher: str) -> list[list[Any]]:
    result = graph.query(cypher, limits=_READ)
    if result.truncated:
        raise QueryError(f"an algorithm reads at most {_READ.rows:,} rows of one kind")
    return result.rows


def _read(
    graph: GraphDb, wanted: dict[str, tuple[tuple[str, ...], tuple[str, ...]]], types: Sequence[str]
) -> Projection:
    visible = {kind.label for kind in graph.schema().nodes}
    vertices: dict[str, Vertex] = {}
    looks: dict[str, str] = {}
    for label, (naming, others) in sorted(wanted.items()):
        names = naming + others
        columns = "".join(f", n.{quote(name)}" for name in names)
        rows = _rows(graph, f"MATCH (n:{quote(label)}) RETURN elementId(n), labels(n){columns}")
        key = _naming_column(rows, range(2, 2 + len(naming)))
        for row in rows:
            ref, labels = row[0], tuple(sorted(row[1]))
            if visible.issuperset(labels):
                held = {n: v for n, v in zip(names, row[2:], strict=True) if v is not None}
                name = None if key is None else row[key]
                vertices.setdefault(ref, Vertex(labels, {}, name)).properties.update(held)
                looks.setdefault(ref, repr((labels, name, row[2 : 2 + len(naming)])))

    pairs = {
        (a, b)
        for kind in types
        for a, b in _rows(
            graph, f"MATCH (a)-[:{quote(kind)}]->(b) RETURN elementId(a), elementId(b)"
        )
        if a in vertices and b in vertices
    }
    # Element ids differ between back ends, so nodes that look alike are ordered by what they touch.
    touches: dict[str, list[tuple[bool, str]]] = {ref: [] for ref in vertices}
    for a, b in pairs:
        touches[a].append((True, looks[b]))
        touches[b].append((False, looks[a]))
    order = sorted(vertices, key=lambda ref: (looks[ref], sorted(touches[ref])))
    number = {ref: at for at, ref in enumerate(order)}
    edges = sorted((number[a], number[b]) for a, b in pairs)
    return Projection([vertices[ref] for ref in order], edges)


def _naming_column(rows: list[list[Any]], columns: range) -> int | None:
    """The first of the columns that tell the most nodes apart."""
    return max(
        columns, key=lambda at: len({str(r[at]) for r in rows if r[at] is not None}), default=None
    )
