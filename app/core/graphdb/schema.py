"""The shape of a graph, and the bounded text of it that a model reads."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal[
    "string", "integer", "float", "boolean", "date", "datetime", "point", "list", "vector", "other"
]


@dataclass(frozen=True)
class Property:
    name: str
    kind: Kind
    examples: tuple[Any, ...] = ()


@dataclass(frozen=True)
class NodeType:
    label: str
    count: int
    properties: tuple[Property, ...]


@dataclass(frozen=True)
class RelationshipType:
    """One relationship type between one pair of labels."""

    type: str
    start: str
    end: str
    count: int
    properties: tuple[Property, ...]


@dataclass(frozen=True)
class Schema:
    nodes: tuple[NodeType, ...]
    relationships: tuple[RelationshipType, ...]
    node_count: int
    relationship_count: int

    def without(self, names: Collection[str]) -> "Schema":
        """Leave out labels, relationship types, and properties (`name` or `Label.name`)."""
        raise NotImplementedError

    def describe(self, max_chars: int = 4000) -> str:
        """The schema as a model reads it."""
        raise NotImplementedError
