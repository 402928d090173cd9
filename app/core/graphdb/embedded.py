"""The embedded back end: kglite, in this process."""

import re
import threading
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, time
from itertools import pairwise
from typing import Any

import kglite

from . import dialect, values
from .base import CHANGES, Limits, NodeRef, QueryError, Rehearsal
from .cypher import is_write, tokenize
from .dialect import shown_properties, strict
from .dialect.keys import INVENTED
from .dialect.patterns import counting_creations
from .guarded import Around, GuardedGraph, Rows, too_big, too_slow

# A runaway query holds over 2 GB before the engine stops it, so few may run at once.
_AT_ONCE = 4
_DURATION = {"months", "days", "seconds", "nanoseconds"}
_STORED_KEY = re.compile(rf"\b({'|'.join(INVENTED)})_\b")


class EmbeddedGraph(GuardedGraph):
    def __init__(self, engine: kglite.KnowledgeGraph, limits: Limits) -> None:
        super().__init__(limits)
        kglite.set_query_warning_policy("silent")
        self._engine = engine
        self._snapshot = engine.freeze()
        self._beginning = threading.Lock()
        self._slots = threading.Semaphore(_AT_ONCE)

    def rehearse(self, statements: Sequence[str]) -> Rehearsal:
        texts = [self._check(statement, writes=True) for statement in statements]
        results, changes = [], Counter[str]()
        with self._beginning:
            transaction = self._engine.begin()  # It writes to a copy of its own.
        try:
            with self._running(self.limits) as options:
                for text in texts:
                    rows = _write(transaction, text, changes, options)
                    results.append(self._result(rows, self.limits))
        finally:
            transaction.rollback()
        return Rehearsal(results, {name: changes[name] for name in CHANGES})

    def close(self) -> None:
        """There is nothing to release but memory."""

    def _check(self, cypher: str, *, writes: bool = False) -> str:
        text = super()._check(cypher, writes=writes)
        strict.check(text)
        return text

    def _read(self, cypher: str, params: Mapping[str, Any], limits: Limits) -> Rows:
        with self._running(limits) as options:
            return _rows(dialect.read(self._snapshot, cypher, params, **options))

    def _around(self, refs: Sequence[NodeRef], limit: int) -> dict[NodeRef, Around]:
        seek = "MATCH (n) WHERE elementId(n) = $ref RETURN n, labels(n)[0], n.id"
        return {
            ref: (
                node,
                self._neighbours(label, key, "-[r]->", limit),
                self._neighbours(label, key, "<-[r]-", limit),
            )
            for ref in refs
            for node, label, key in _rows(self._snapshot.cypher(seek, params={"ref": ref})).values
        }

    def _neighbours(self, label: str, key: Any, arrow: str, limit: int) -> list[list[Any]]:
        # With any WHERE the engine expands the whole node before LIMIT, so seek by its own key.
        expand = (
            f"MATCH (n:$label {{id: $key}}){arrow}(m) "
            f"RETURN elementId(r), r, elementId(m), m LIMIT {limit}"
        )
        return _rows(self._snapshot.cypher(expand, params={"label": label, "key": key})).values

    @contextmanager
    def _running(self, limits: Limits) -> Iterator[dict[str, int]]:
        milliseconds = max(1, round(min(limits.seconds, 1e9) * 1000))
        try:
            with self._slots:
                yield {"timeout_ms": milliseconds, "row_limit": limits.rows + 1}
        except kglite.CypherTimeoutError:
            raise too_slow(limits) from None
        # The built-in errors are for values that Python cannot hold, such as the year 10000.
        except (kglite.KgError, ValueError, OverflowError, RecursionError) as error:
            message = str(error).partition("\n")[0]
            if re.search(r"safety (limit|ceiling)", message):
                raise too_big() from None
            # Its positions are in the rewritten query.
            message = re.sub(r" at (line \d+, col|position) \d+", "", message)
            raise QueryError(_STORED_KEY.sub(r"\1", message)[:400]) from None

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


def _rows(view: kglite.ResultView) -> Rows:
    columns = view.columns
    names = [column.removesuffix(" ") for column in columns]
    return Rows(names, [[row[column] for column in columns] for row in view.to_list()])


def _write(
    transaction: kglite.Transaction, text: str, changes: Counter[str], options: Mapping[str, Any]
) -> Rows:
    """Run a statement, and count its changes as Neo4j does."""
    if not is_write(text):
        return _rows(dialect.execute(transaction, text, **options))
    named = {b.value for a, b in pairwise(tokenize(text)) if a.text == ":" and b.is_name}
    before = _label_counts(transaction, named)
    view = dialect.execute(transaction, counting_creations(text), **options)
    after, stats = _label_counts(transaction, named), Counter(view.stats)
    added = (after - before).total()
    removed = 0 if stats["nodes_deleted"] else (before - after).total()
    # The engine counts a label that is set or removed as a property.
    relabelled = removed + (0 if stats["nodes_created"] else added)
    stats["properties_set"] += stats["properties_removed"] - relabelled
    changes.update(stats, labels_added=added, labels_removed=removed)
    return _rows(view)


def _label_counts(transaction: kglite.Transaction, labels: Collection[str]) -> Counter[str]:
    count = "MATCH (n:$label) RETURN count(n)"
    return Counter({name: transaction.cypher(count, {"label": name}).scalar() for name in labels})
