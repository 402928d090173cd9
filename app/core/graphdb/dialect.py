"""Neo4j's Cypher, rewritten so that the embedded engine gives Neo4j's answers."""

import re
from collections.abc import Mapping
from typing import Any

import kglite

from .cypher import quote, tokenize

VERSION = 1
"""Changes whenever a graph stored by an earlier version would be read wrongly."""

# The engine invents a value for each of these, so users' own are kept under one more underscore.
_RESERVED = re.compile(r"(?:id|title|name|type|label|node_type|connection_type)_*")
_UNKNOWN_KEY = re.compile(r"Unknown property '(.*)' on (.*?)\.(?: Did you mean|\n|$)")


def stored_key(name: str) -> str:
    return f"{name}_" if _RESERVED.fullmatch(name) else name


def shown_key(key: str) -> str | None:
    """The user's name for a stored key, or None for one that the engine invented."""
    if not _RESERVED.fullmatch(key):
        return key
    return key[:-1] if key.endswith("_") else None


def translate(cypher: str) -> str:
    tokens = tokenize(cypher)
    out, done, opened = [], 0, [""]
    for at, token in enumerate(tokens):
        if token.text in ("(", "[", "{"):
            opened.append(token.text)
        elif token.text in (")", "]", "}") and len(opened) > 1:
            opened.pop()
        elif token.is_name and at and _RESERVED.fullmatch(token.value):
            before, after = tokens[at - 1].text, tokens[at + 1 : at + 2]
            in_map = opened[-1] == "{" and before in ("{", ",") and after and after[0].text == ":"
            if before == "." or in_map:
                out += [cypher[done : token.start], stored_key(token.value)]
                done = token.end
    return "".join(out) + cypher[done:]


def execute(target: Any, cypher: str, params: Mapping[str, Any] | None = None) -> Any:
    """Run one statement, which may write, on an engine graph or transaction."""
    text = translate(cypher)
    declared = set()
    while True:
        try:
            return target.cypher(text, params=params)
        except kglite.SchemaError as error:
            found = _UNKNOWN_KEY.search(str(error))
            if not found or found.groups() in declared:
                raise
            declared.add(found.groups())
            target.cypher(f"CREATE (n:{quote(found[2])}) SET n.{quote(found[1])} = null DELETE n")


def shown_properties(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {name: v for key, v in stored.items() if (name := shown_key(key)) is not None}


def shown_labels(stored: list[str]) -> list[str]:
    return stored
