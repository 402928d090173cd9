"""Coze's canvas JSON, respelled as the YAML document so that one reader serves both."""

import json
from contextlib import suppress
from typing import Any

from .values import Composite, Data, Link, Unmapped, damage, value_of

TYPES = {
    **{"1": "start", "2": "end", "3": "llm", "4": "plugin", "5": "code", "6": "knowledge"},
    **{"8": "condition", "9": "subflow", "12": "database", "13": "output", "15": "text"},
    **{"16": "image_generate", "18": "question", "19": "break", "20": "set_variable"},
    **{"21": "loop", "22": "intent", "27": "dataset_write", "28": "batch", "29": "continue"},
    **{"30": "input", "31": "comment", "32": "variable_merge", "40": "assign_variable"},
    **{"42": "update_record", "43": "select_record", "44": "delete_record", "45": "http"},
    **{"46": "insert_record"},
}
ASSISTED = {1: "file", 2: "image", 3: "doc", 8: "audio", 10: "video", 10000: "time"}
EDGE = {
    "sourceNodeID": "source_node",
    "targetNodeID": "target_node",
    "sourcePortID": "source_port",
    "targetPortID": "target_port",
}
DESCRIBED = ("required", "description", "defaultValue")
EXPORT, _CLIPBOARD = "coze-workflow-export-data", "coze-workflow-clipboard-data"


def is_wrapped(data: Any) -> bool:
    """Whether it is what Coze's editor saves or copies: a canvas under `json`."""
    return isinstance(data, dict) and data.get("type") in (EXPORT, _CLIPBOARD)


def is_canvas(data: Any) -> bool:
    if not isinstance(data, dict) or not isinstance(data.get("nodes"), list):
        return is_wrapped(data)
    return any(isinstance(n, dict) and str(n.get("type")).isdigit() for n in data["nodes"])


def graph_of(canvas: Data, source: str) -> Data:
    with damage(source):
        level = _parsed(canvas["json"]) if is_wrapped(canvas) else canvas
        return _graph(level["nodes"], level.get("edges"), source)


def _graph(nodes: list[Data], edges: list[Data] | None, source: str) -> Data:
    records = []
    for node in nodes:
        body = _graph(node["blocks"], node.get("edges"), source) if node.get("blocks") else {}
        with damage(f"{source}: node {node['id']}"):
            records.append(record_of(node) | body)
    links = [{EDGE[k]: edge[k] for k in EDGE if edge.get(k)} for edge in edges or ()]
    return {"nodes": records, "edges": links}


def record_of(node: Data) -> Data:
    """A node of the canvas, without the nodes inside it."""
    data, place = _parsed(node.get("data")) or {}, _mapping(node.get("meta"))
    meta = _mapping(data.get("nodeMeta"))
    parameters = {**_shortened(_parsed(data.get("inputs")) or {})}
    if "inputParameters" in parameters:
        parameters["node_inputs"] = parameters.pop("inputParameters")
    if data.get("outputs"):
        parameters["node_outputs"] = {
            name: {"value": _slot(one["input"])} if _is_slot(one.get("input")) else _slot(one)
            for name, one in _fields(data["outputs"]).items()
        }
    record = {
        "id": str(node["id"]),
        "type": TYPES.get(str(node["type"]), str(node["type"])),
        **{name: meta.get(name) for name in ("title", "icon", "description")},
        "version": node.get("version") or data.get("version"),
        "position": place.get("position"),
        "canvas_position": place.get("canvasPosition"),
        "size": data.get("size"),
        "parameters": parameters,
    }
    return {name: value for name, value in record.items() if value is not None}


def _parsed(value: Any) -> Any:
    """Coze keeps some mappings and lists as JSON text."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _mapping(value: Any) -> Data:
    return found if isinstance(found := _parsed(value), dict) else {}


def _fields(declared: Any) -> dict[str, Data]:
    """Declared variables by name. A row that was left blank in the editor declares nothing."""
    rows = ({"name": one} if isinstance(one, str) else one for one in _parsed(declared))
    return {str(one["name"]): one for one in rows if one and one.get("name")}


def _shortened(value: Any) -> Any:
    if isinstance(value, list):
        return [_shortened(member) for member in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _slot(member) if key == "input" and _is_slot(member) else _shortened(member)
        for key, member in value.items()
    }


def _is_slot(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("value"), dict)


def _slot(variable: Data) -> Data:
    value, given = value_of(variable), variable.get("value")
    if isinstance(value, Composite):
        return variable
    if isinstance(value, Link):
        origin = {"source": value.source} if value.source else {"ref_node": value.node}
        value = {"path": value.path, **origin}
    elif isinstance(given, dict):
        if given.get("type") not in (None, "", "literal"):
            raise Unmapped(f"a value's type is {given['type']!r:.40}: not ref or literal")
        value = given.get("content")
    slot: Data = {"type": variable.get("type")}
    if variable.get("assistType") and slot["type"] == "string":
        slot["type"] = ASSISTED.get(variable["assistType"], "file")
    if isinstance(schema := _parsed(variable.get("schema")), list):
        slot["properties"] = {name: _slot(field) for name, field in _fields(schema).items()}
    elif schema:
        slot["items"] = _slot(schema if isinstance(schema, dict) else {"type": schema})
    return slot | {k: variable[k] for k in DESCRIBED if variable.get(k)} | {"value": value}
