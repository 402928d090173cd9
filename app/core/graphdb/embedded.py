"""The embedded back end: kglite, in worker processes that a runaway query can end."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date, time
from typing import Any, TypeVar

import kglite

from ..cypher import tree as t
from ..cypher.guard import INDEX_PROCEDURES
from ..cypher.parser import parse
from . import values
from .base import CHANGES, Limits, NodeRef, QueryError, Rehearsal
from .dialect import shown_properties
from .engine import Engine
from .guarded import Around, GuardedGraph, Rows, too_big, too_slow
from .workers import Crashed, OutOfMemory, OutOfTime, Pool

R = TypeVar("R")

# Each worker holds a copy of the graph, and may use a query's whole allowance of memory.
_AT_ONCE = 4
# The engine usually stops a slow query by itself, which spares the worker.
_GRACE_SECONDS = 0.5
_SAMPLING = Limits(seconds=600)
_DURATION = {"months", "days", "seconds", "nanoseconds"}


class EmbeddedGraph(GuardedGraph):
    def __init__(self, engine: kglite.KnowledgeGraph, limits: Limits) -> None:
        super().__init__(limits)
        self._workers = Pool(Engine, engine.to_bytes(), size=_AT_ONCE)

    def rehearse(self, statements: Sequence[str]) -> Rehearsal:
        texts = [_built_in(self._check(statement, writes=True)) for statement in statements]
        limits = self.limits
        in_all = replace(limits, seconds=limits.seconds * len(texts))
        found, changes = self._call(in_all, Engine.rehearse, texts, limits)
        results = [self._result(rows, limits) for rows in found]
        return Rehearsal(results, {name: changes[name] for name in CHANGES})

    def make_room(self, queries: int) -> None:
        self._workers.most = queries

    def close(self) -> None:
        self._workers.close()

    def _check(self, cypher: str, *, writes: bool = False) -> str:
        text = super()._check(cypher, writes=writes)
        for call in parse(text).find(t.CallProcedure) if self.allow_indexes else ():
            if call.name in INDEX_PROCEDURES:
                raise QueryError(f"{call.name} needs Neo4j: the embedded engine has no indexes")
        return text

    def _read(self, cypher: str, params: Mapping[str, Any], limits: Limits) -> Rows:
        return self._call(limits, Engine.read, _built_in(cypher), _built_in(params), limits)

    def _around(self, refs: Sequence[NodeRef], limit: int) -> dict[NodeRef, Around]:
        return self._call(_SAMPLING, Engine.around, list(refs), limit)

    def _call(self, limits: Limits, method: Callable[..., R], *args: Any) -> R:
        seconds = limits.seconds + _GRACE_SECONDS
        try:
            return self._workers.call(method, *args, seconds=seconds, megabytes=limits.megabytes)
        except OutOfTime:
            raise too_slow(limits) from None
        except OutOfMemory:
            raise too_big() from None
        except Crashed as error:
            raise QueryError(f"the query failed: {error}") from None

    def _plain(self, value: Any) -> Any:
        match value:
            case None | str() | int():
                return value
            case float():
                return values.number(value)
            case list():
                return [self._plain(item) for item in value]
            case date() | time():
                return values.instant(value)
            case {"id": _, "labels": list(labels), "properties": dict(properties)}:
                return self._plain_node(labels, shown_properties(properties))
            case {"id": _, "start": _, "type": name, "properties": dict(properties)}:
                return self._plain_relationship(name, shown_properties(properties))
            case {"months": int(), "days": int(), "seconds": int()} if value.keys() <= _DURATION:
                return values.duration(**value)
        return {key: self._plain(item) for key, item in sorted(shown_properties(value).items())}


def _built_in(value: Any) -> Any:
    """A value without the caller's own classes, such as an enum, which a worker cannot import."""
    match value:
        case bool():
            return value
        case str():
            return str.__str__(value)
        case int():
            return int(value)
        case Mapping():
            return {_built_in(key): _built_in(item) for key, item in value.items()}
        case list() | tuple():
            return [_built_in(item) for item in value]
    return value
