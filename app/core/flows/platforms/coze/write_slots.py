"""Types and values in the canvas's spelling, which some settings keep in the YAML too."""

import json
from typing import Any

from .canvas import ASSISTED, DESCRIBED
from .values import Composite, Data, Link, value_of

_ASSIST_TYPES = {name: number for number, name in ASSISTED.items()}
_PLAIN = ("string", "integer", "float", "boolean", "object", "list")


def declared(slot: Data) -> Data:
    """A variable's type. A file is a string with an `assistType`, and a list needs its items'."""
    kind = slot.get("type") or "string"
    variable: Data = {"type": kind}
    if kind not in _PLAIN or slot.get("assistType"):
        variable = {"type": "string" if kind not in _PLAIN else kind}
        variable["assistType"] = slot.get("assistType") or _ASSIST_TYPES.get(kind, 1)
    if "schema" in slot:
        variable["schema"] = slot["schema"]
    elif kind == "list":
        variable["schema"] = declared(slot.get("items") or {})
    elif kind == "object":
        fields = slot.get("properties") or {}
        variable["schema"] = [{"name": name, **declared(one or {})} for name, one in fields.items()]
    return variable | {key: slot[key] for key in DESCRIBED if key in slot}


def lengthened(slot: Data) -> Data:
    """A reference or a constant, with its type."""
    value = value_of(slot)
    if isinstance(value, Composite):
        return slot
    if not isinstance(value, Link):
        return declared(slot) | {"value": {"type": "literal", "content": _content(value)}}
    content: Data = {"source": "block-output", "blockID": value.node, "name": value.path}
    if value.source:
        content |= {"source": value.source, "name": "", "path": value.path.split(".")}
    return declared(slot) | {"value": {"type": "ref", "content": content}}


def _content(value: Any) -> Any:
    """Coze's server takes an object, and a model's numbers, only as text."""
    if type(value) in (int, float, dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else value
