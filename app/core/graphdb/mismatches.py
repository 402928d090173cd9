"""Refusing to mix types where Neo4j quietly finds nothing and the embedded engine guesses."""

import re
from collections.abc import Callable, Iterator, Sequence

from .base import QueryError
from .cypher import CLAUSES, Token
from .schema import NodeType, RelationshipType, Schema

_CONSTRUCTORS = {"DATE": "date", "LOCAL DATETIME": "localdatetime", "ZONED DATETIME": "datetime"}
_COMPARISONS = frozenset({"=", "<>", "<", "<=", ">", ">="})


def check(tokens: Sequence[Token], schema: Callable[[], Schema]) -> None:
    """The schema is asked for only if the query has such a place."""
    for key, given in _compared(tokens):
        types = _types(schema(), key)
        if types and types <= _CONSTRUCTORS.keys():
            wanted = sorted(_CONSTRUCTORS[name] for name in types)
            if given not in wanted:
                raise QueryError(f"{key} is a {min(types)}: compare it with {wanted[0]}('...')")
        elif types == {"STRING"} and given != "text":
            raise QueryError(f"{key} is a STRING: compare it with text, or convert it by {given}()")
    for at in range(len(tokens) - 5):
        call, *rest = (token.text for token in tokens[at : at + 6])
        if call.lower() in ("sum", "avg") and rest[::2] == ["(", ".", ")"]:
            key = tokens[at + 4].value
            if _types(schema(), key) == {"STRING"}:
                raise QueryError(f"{key} is a STRING: {call}() needs numbers, as from toFloat()")


def _compared(tokens: Sequence[Token]) -> Iterator[tuple[str, str]]:
    """Each key that is directly compared with a date, and whether that is text or which call."""
    texts = [token.text for token in tokens] + [""] * 5
    clause = ""
    for at, token in enumerate(tokens[:-2]):
        clause = token.keyword if token.keyword in CLAUSES else clause
        inline = clause == "MATCH" and texts[at + 1] == ":"
        compared = clause != "SET" and texts[at - 1] == "." and texts[at + 1] in _COMPARISONS
        if not (inline or compared):
            continue
        value = tokens[at + 2]
        is_call = (texts[at + 3], texts[at + 5]) == ("(", ")") and texts[at + 6] != "."
        if value.kind == "string" and re.match(r"\d{4}", value.value):
            yield token.value, "text"
        elif is_call and value.text.lower() in _CONSTRUCTORS.values():
            yield token.value, value.text.lower()


def _types(schema: Schema, key: str) -> set[str]:
    owners: list[NodeType | RelationshipType] = [*schema.nodes, *schema.relationships]
    return {p.cypher_type for owner in owners for p in owner.properties if p.name == key}
