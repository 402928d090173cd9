"""Property keys. The engine invents a value for some, so users' own get one more underscore."""

import re
from collections.abc import Mapping
from typing import Any

VERSION = 1
"""Changes whenever a graph stored by an earlier version would be read wrongly."""

INVENTED = ("id", "title", "name", "type", "label", "node_type", "connection_type")
RESERVED = re.compile(f"({'|'.join(INVENTED)})_*")


def stored_key(name: str) -> str:
    return f"{name}_" if RESERVED.fullmatch(name) else name


def stored_value(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {stored_key(key): stored_value(item) for key, item in value.items()}
    return [stored_value(item) for item in value] if isinstance(value, list | tuple) else value


def shown_properties(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Properties under their users' names, without the invented ones."""
    return {
        key[:-1] if key[-1:] == "_" and RESERVED.fullmatch(key) else key: value
        for key, value in stored.items()
        if key not in INVENTED
    }
