"""Names as the engine is given them.

It invents a value for some property keys, so users' own get one more underscore. In a pattern it
keeps a name's backticks only for a few characters, such as a space, and then fails on `名称` or
`Café`. So an unusual key or variable gets a space at its end, and a label goes as a parameter.
"""

import re
from collections.abc import Mapping
from typing import Any

VERSION = 2
"""Changes whenever a graph stored by an earlier version would be read wrongly."""

INVENTED = ("id", "title", "name", "type", "label", "node_type", "connection_type")
RESERVED = re.compile(f"({'|'.join(INVENTED)})_*")
UNUSUAL = re.compile("(?s)[0-9].*|.*[^A-Za-z0-9_].*")
_LABEL_PARAMETER = re.compile(r"\$(label_((?:[0-9a-f]{2})+)_)")


def stored_variable(name: str) -> str:
    return f"{name} " if UNUSUAL.fullmatch(name) else name


def stored_key(name: str) -> str:
    return f"{name}_" if RESERVED.fullmatch(name) else stored_variable(name)


def label_parameter(label: str) -> str:
    return f"$label_{label.encode().hex()}_"


def label_parameters(cypher: str) -> dict[str, str]:
    """The value of each `label_parameter` in a query."""
    found = _LABEL_PARAMETER.findall(cypher)
    return {name: bytes.fromhex(code).decode(errors="replace") for name, code in found}


def stored_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {stored_key(key): stored_value(item) for key, item in value.items()}
    return [stored_value(item) for item in value] if isinstance(value, list | tuple) else value


def shown_properties(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Properties under their users' names, without the invented ones."""
    return {
        key[:-1] if key[-1:] == "_" and RESERVED.fullmatch(key) else key.removesuffix(" "): value
        for key, value in stored.items()
        if key not in INVENTED
    }
