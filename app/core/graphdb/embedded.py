"""The embedded back end: kglite, in this process."""

import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date, time
from typing import Any

import kglite

from . import dialect, values
from .base import Limits, QueryError, Rehearsal
from .guarded import GuardedGraph, Rows, too_slow


class EmbeddedGraph(GuardedGraph):
    def __init__(self, engine: kglite.KnowledgeGraph, limits: Limits) -> None:
        super().__init__(limits)
        kglite.set_query_warning_policy("silent")
        self._engine = engine
        self._snapshot = engine.freeze()
        self._beginning = threading.Lock()

    def rehearse(self, statements: Sequence[str]) -> Rehearsal:
        texts = [self._check(statement, writes=True) for statement in statements]
        with self._beginning:
            transaction = self._engine.begin()
        results, changes = [], Counter[str]()
        try:
            for text in texts:
                view = dialect.execute(transaction, text)
                changes.update(view.stats or {})
                results.append(self._result(_rows(view), self.limits))
        except kglite.KgError as error:
            raise QueryError(str(error).splitlines()[0]) from None
        finally:
            transaction.rollback()
        return Rehearsal(results, dict(changes))

    def close(self) -> None:
        """There is nothing to release but memory."""

    def _read(self, cypher: str, params: Mapping[str, Any], limits: Limits) -> Rows:
        try:
            view = self._snapshot.cypher(
                dialect.translate(cypher),
                params=dict(params),
                timeout_ms=max(1, round(limits.seconds * 1000)),
                row_limit=limits.rows + 1,
            )
        except kglite.CypherTimeoutError:
            raise too_slow(limits) from None
        except kglite.KgError as error:
            raise QueryError(str(error).splitlines()[0]) from None
        return _rows(view)

    def _rows(self, cypher: str, **params: Any) -> list[list[Any]]:
        rows = super()._rows(cypher, **params)
        if "properties(x)" in cypher:
            return [[_shown(row[0])] for row in rows]
        if "keys(x)" in cypher:
            return [[list(_shown(dict.fromkeys(row[0])))] for row in rows]
        return rows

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
            case {"id": _, "labels": labels, "properties": properties}:
                return self._plain_node(labels, _shown(properties))
            case {"id": _, "start": _, "type": name, "properties": properties}:
                return self._plain_relationship(name, _shown(properties))
            case {"months": int(months), "days": int(days), "seconds": int(seconds)}:
                return values.duration(months, days, seconds)
        return {key: self._plain(item) for key, item in sorted(_shown(value).items())}


def _shown(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {name: v for key, v in stored.items() if (name := dialect.shown_key(key)) is not None}


def _rows(view: kglite.ResultView) -> Rows:
    columns = view.columns
    return Rows(columns, [[row[column] for column in columns] for row in view.to_list()])
