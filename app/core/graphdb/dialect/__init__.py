"""Neo4j's Cypher, rewritten so that the embedded engine gives Neo4j's answers.

Each rewrite has a case in the contract suite, which also runs on Neo4j.
"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import kglite

from .clauses import simplify
from .expressions import to_engine
from .keys import VERSION, label_parameters, shown_properties, stored_key, stored_value
from .patterns import unmatchable
from .tree import backticked

__all__ = ["VERSION", "execute", "read", "shown_properties", "stored_key"]

_UNKNOWN_KEY = re.compile(r"Unknown property '(.*)' on (.*?)\.(?: Did you mean|\n|$)")


def read(
    snapshot: kglite.FrozenGraph, cypher: str, params: Mapping[str, Any], **options: Any
) -> Any:
    """Run one query on a snapshot, which refuses to write."""
    text = _translate_query(cypher)
    while True:
        try:
            return snapshot.cypher(text, params=_stored(text, params), **options)
        except kglite.SchemaError as error:
            found = _UNKNOWN_KEY.search(str(error))
            if not found or text == (text := unmatchable(text, label=found[2], key=found[1])):
                raise


def execute(
    target: kglite.KnowledgeGraph | kglite.Transaction,
    cypher: str,
    params: Mapping[str, Any] | None = None,
    **options: Any,
) -> Any:
    """Run one statement, which may write, on an engine graph or transaction."""
    text = to_engine(simplify(cypher))
    declared = set()
    while True:
        try:
            return target.cypher(text, params=_stored(text, params or {}), **options)
        except kglite.SchemaError as error:
            found = _UNKNOWN_KEY.search(str(error))
            if not found or found[0] in declared:
                raise
            # The engine takes a label's new key from SET, but not from a pattern.
            declared.add(found[0])
            key, label = map(backticked, found.groups())
            target.cypher(f"CREATE (n:{label}) SET n.{key} = null DELETE n")


@lru_cache(maxsize=256)
def _translate_query(cypher: str) -> str:
    return to_engine(simplify(cypher))


def _stored(text: str, params: Mapping[str, Any]) -> dict[str, Any]:
    return {name: stored_value(value) for name, value in params.items()} | label_parameters(text)
