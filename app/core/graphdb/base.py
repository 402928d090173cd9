"""What every graph back end offers. Methods block, and are safe to call from several threads."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..cypher.errors import QueryError as QueryError
from .schema import Schema

if TYPE_CHECKING:
    from ..glossary.model import Glossary


@dataclass(frozen=True)
class Limits:
    seconds: float = 10.0
    rows: int = 1000
    megabytes: int = 2048
    """A query's working memory on the embedded engine. A server has a limit of its own."""


@dataclass(frozen=True)
class Result:
    """Rows of JSON-ready values, the same on every back end.

    A node is `{"labels", "properties"}`, a relationship `{"type", "properties"}`, and a path
    `{"nodes", "relationships"}`. Dates and durations are ISO 8601 text.
    """

    columns: list[str]
    rows: list[list[Any]]
    truncated: bool = False

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


NodeRef = Hashable
"""Finds a node again by a seek. It holds for one open graph, so it is never stored."""


@dataclass(frozen=True)
class Node:
    ref: NodeRef
    labels: tuple[str, ...]
    properties: dict[str, Any]


@dataclass(frozen=True)
class Relationship:
    ref: Hashable
    type: str
    start: Node
    end: Node
    properties: dict[str, Any]


CHANGES = (
    *("nodes_created", "nodes_deleted", "relationships_created", "relationships_deleted"),
    *("properties_set", "labels_added", "labels_removed"),
)


@dataclass(frozen=True)
class Rehearsal:
    """What some statements did, before they were rolled back."""

    results: list[Result]
    changes: dict[str, int] = field(default_factory=dict)
    """A count for each name in `CHANGES`. Removing a property counts as setting it."""


class GraphDb(ABC):
    """A property graph that speaks Cypher. Nothing here changes it for good."""

    limits: Limits = Limits()
    can_rehearse: bool = True
    allow_indexes: bool = False
    """Whether a query may search a full-text or vector index."""
    files: tuple[Path, ...] = ()
    """The files that it was loaded from; none for a server."""
    excluded: frozenset[str] = frozenset()
    """The labels, relationship types and properties that are hidden."""
    glossary: "Glossary | None" = None
    """What people call its parts, if a glossary was given or drafted."""

    @abstractmethod
    def query(
        self, cypher: str, params: Mapping[str, Any] | None = None, *, limits: Limits | None = None
    ) -> Result:
        """Run one read-only query that reaches no file or URL, within the limits."""

    @abstractmethod
    def rehearse(self, statements: Sequence[str]) -> Rehearsal:
        """Run statements, which may write, in one transaction that is always rolled back."""

    @abstractmethod
    def schema(self) -> Schema:
        """Labels, relationship types and their properties. Worked out once."""

    @abstractmethod
    def node_refs(self, label: str) -> Sequence[NodeRef]:
        """Nodes with a label, in a stable order. The one scan that sampling needs: kept."""

    @abstractmethod
    def node(self, ref: NodeRef) -> Node: ...

    @abstractmethod
    def relationships(self, ref: NodeRef, limit: int) -> list[Relationship]:
        """At most `limit` of a node's relationships, at a cost that its degree does not set."""

    def neighbourhoods(self, refs: Sequence[NodeRef], limit: int) -> list[list[Relationship]]:
        """The `relationships` of several nodes, which a server reads in one round trip."""
        return [self.relationships(ref, limit) for ref in refs]

    def make_room(self, queries: int) -> None:  # noqa: B027 (a server has room already)
        """Let up to this many queries run at once, where slow ones would hold up the rest."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
