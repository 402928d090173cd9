"""Coze's vocabulary: its types, ports and operators, and the ways that it spells a value."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ....common.errors import InputError
from ...model.values import ANY, is_array, item_of

Data = dict[str, Any]

KEY = "coze"
START, END = "100001", "900001"
CONTAINERS = ("loop", "batch")
CHATFLOW = 3
"""The `flowMode` of a chatflow."""
OR, AND = 1, 2
DEFAULT_ON_ERROR, BRANCH_ON_ERROR = 2, 3
ERROR_PORT, DEFAULT_PORT = "branch_error", "default"
SUCCESS, ERROR_BODY = "isSuccess", "errorBody"
LANGUAGES = {3: "python3", 5: "javascript"}
OPERATORS = {
    **{"is": 1, "=": 1, "is not": 2, "≠": 2, "contains": 7, "not contains": 8},
    **{"empty": 9, "null": 9, "not exists": 9, "not empty": 10, "not null": 10, "exists": 10},
    **{">": 13, "≥": 14, "<": 15, "≤": 16},
}
_FILES = (
    *("image", "audio", "video", "doc", "code", "ppt", "txt", "excel", "zip", "svg", "voice"),
    "default",
)
_TYPES = {
    **{"integer": "number", "float": "number", "time": "string", "unknown": ANY},
    **dict.fromkeys(_FILES, "file"),
}


class Unmapped(Exception):
    """A node does something for which the other side has no form. The text says what."""


@dataclass(frozen=True)
class Link:
    """A reference, in Coze's names. With no `node` it is to a variable of the app or the user."""

    node: str
    path: str
    source: str = ""


@dataclass(frozen=True)
class Composite:
    """An object that is put together from other values."""

    fields: dict[str, Data]


MISSHAPEN = (Unmapped, LookupError, AttributeError, TypeError, ValueError)
"""Coze's settings nest deeply, so a wrong shape is caught where it is used."""


def explain(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"the field {error} is missing"
    return str(error) if isinstance(error, Unmapped) else "a setting is not in Coze's format"


@contextmanager
def damage(place: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except MISSHAPEN as error:
        raise InputError(f"{place}: {explain(error)}") from error


def value_of(slot: Any) -> Any:
    """A Link, a Composite or a constant. The YAML uses the canvas's spelling in places, and a
    constant may stand bare."""
    if not isinstance(slot, dict):
        return slot
    value = slot.get("value")
    if isinstance(value, dict):
        if "path" in value and ("ref_node" in value or "source" in value):
            node, path = value.get("ref_node") or "", value["path"] or ""
            return Link(str(node), str(path), "" if node else str(value.get("source") or ""))
        if value.get("type") == "object_ref":
            return Composite(named(slot.get("schema")))
        content = value["content"] if isinstance(value.get("content"), dict) else {}
        if value.get("type") == "ref" or ("blockID" in content and value.get("type") != "literal"):
            if (source := content.get("source") or "block-output") != "block-output":
                path = ".".join(map(str, content.get("path") or [content.get("name") or ""]))
                return Link("", path, str(source))
            return Link(str(content.get("blockID") or ""), str(content.get("name") or ""))
        if value.get("type") == "literal":
            value = value.get("content")
    if isinstance(value, str) and type_of(slot) not in ("string", "file", ANY):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def named(entries: Any) -> dict[str, Data]:
    """Slots by name, from a list of `name` and `input`, or from a mapping."""
    if not isinstance(entries, dict):
        entries = {one["name"]: one.get("input") for one in entries or () if one.get("name")}
    return {
        str(name): slot if isinstance(slot, dict) else {"value": slot}
        for name, slot in entries.items()
    }


def links(value: Any) -> Iterator[Link]:
    """Every reference, at any depth."""
    if isinstance(value, dict) and isinstance(link := value_of(value), Link):
        yield link
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from links(member)


def type_of(slot: Any) -> str:
    kind = slot.get("type") if isinstance(slot, dict) else None
    if kind == "list":
        return f"array[{type_of(slot.get('items') or slot.get('schema'))}]"
    if not kind or not isinstance(kind, str):
        return ANY
    return _TYPES.get(kind, kind)


def data_type(kind: str) -> str:
    """The nearest type that code can return. To Coze's code, a file is its URL."""
    if is_array(kind):
        return "array[object]" if is_array(item_of(kind)) else f"array[{data_type(item_of(kind))}]"
    return "string" if kind in (ANY, "file") else kind


def typed(kind: str) -> Data:
    if is_array(kind):
        return {"type": "list", "items": typed(item_of(kind)), "value": None}
    return {"type": {"number": "float", ANY: "string"}.get(kind, kind), "value": None}


def on_error(parameters: Data) -> Any:
    """What a node does when it fails, as a `processType`."""
    setting = parameters.get("settingOnError")
    if not isinstance(setting, dict):
        return None
    return setting.get("processType") or (DEFAULT_ON_ERROR if setting.get("switch") else None)


def case_port(index: int) -> str:
    return f"true_{index}" if index else "true"


def all_records(records: list[Data]) -> Iterator[Data]:
    for record in records:
        yield record
        yield from all_records(record.get("nodes") or [])
