"""The JSON file that Coze Studio's editor loads: our document, respelled as a canvas."""

import json
from collections.abc import Iterator
from typing import Any

from ...model.flow import Flow
from .canvas import EDGE, EXPORT, TYPES, is_wrapped, record_of
from .values import CHATFLOW, ERROR_BODY, KEY, SUCCESS, Data, all_records, damage
from .write import write_document
from .write_slots import declared, lengthened

_NUMBERS = {name: number for number, name in TYPES.items()}
_WIDTH, _HEIGHT = 360, 112
# The editor drops these on loading, unless the file names the space that it is loaded into.
_OF_ONE_SPACE = (
    *("plugin", "subflow", "knowledge", "dataset_write", "database"),
    *("update_record", "select_record", "delete_record", "insert_record"),
)


def write_studio(flow: Flow) -> tuple[bytes, list[str]]:
    """The file, and what it cannot say. An unchanged node of a canvas is written as it was read."""
    document, losses = write_document(flow)
    kept = flow.carried.get(KEY, {})
    with damage(f"the flow {flow.name}".strip()):
        canvas = kept.get("canvas") or {}
        was = canvas["json"] if is_wrapped(canvas) else canvas
        originals = {str(node["id"]): node for node in _all_nodes(was.get("nodes"))}
        nodes, edges = _level(document, originals)
    source = {
        **dict.fromkeys(("workflowId", "spaceId", "host"), ""),
        "flowMode": CHATFLOW if document.get("mode") == "chatflow" else 0,
        "isDouyin": False,
    }
    data = {
        "type": EXPORT,
        "source": canvas.get("source") or source,
        "json": {"nodes": nodes, "edges": edges},
    }
    records = list(all_records(document["nodes"]))
    for kind in dict.fromkeys(str(one["type"]) for one in records):
        if kind not in _NUMBERS and not kind.isdigit():
            losses.append(f"Coze Studio may not know the node type {kind}")
    if bound := [str(one["id"]) for one in records if one["type"] in _OF_ONE_SPACE]:
        losses.append(
            f"Coze Studio may drop {', '.join(bound)}, which belong to one space: "
            "set source.spaceId in the file to yours"
        )
    if kept.get("others"):
        losses.append("the sub-workflows that came with it are left out")
    return json.dumps(data, ensure_ascii=False, indent=2, default=str).encode() + b"\n", losses


def _all_nodes(nodes: list[Data] | None) -> Iterator[Data]:
    for node in nodes or ():
        yield node
        yield from _all_nodes(node.get("blocks"))


def _level(level: Data, originals: dict[str, Data]) -> tuple[list[Data], list[Data]]:
    nodes = []
    for record in level.get("nodes") or ():
        own = {key: value for key, value in record.items() if key not in ("nodes", "edges")}
        original = originals.get(str(record["id"]), {})
        node = {**original} if original and record_of(original) == own else original | _node(own)
        if record.get("nodes"):
            node["blocks"], node["edges"] = _level(record, originals)
        place = record.get("position") or {"x": 0, "y": 0}
        bounds = {"x": place["x"] - _WIDTH / 2, "y": place["y"], "width": _WIDTH, "height": _HEIGHT}
        nodes.append({"_temp": {"bounds": bounds}} | node)  # The editor places a node by these.
    edges = [
        {theirs: _word(edge[ours]) for theirs, ours in EDGE.items() if edge.get(ours, "") != ""}
        for edge in level.get("edges") or ()
    ]
    return nodes, edges


def _word(value: Any) -> str:
    """YAML reads the ports `true` and `false` as booleans, and ids as numbers."""
    return str(value).lower() if isinstance(value, bool) else str(value or "")


def _node(record: Data) -> Data:
    parameters = {**(record.get("parameters") or {})}
    outputs = parameters.pop("node_outputs", None) or {}
    inputs = _spelled({"inputParameters": parameters.pop("node_inputs", None) or []} | parameters)
    data: Data = {
        "nodeMeta": {key: record.get(key) or "" for key in ("title", "icon", "description")},
        "outputs": [_output(name, slot or {}) for name, slot in outputs.items()],
        **{key: record[key] for key in ("version", "size") if key in record},
    }
    data |= {"trigger_parameters": []} if record["type"] == "start" else {"inputs": inputs}
    meta = {"position": record.get("position") or {"x": 0, "y": 0}}
    if "canvas_position" in record:
        meta["canvasPosition"] = record["canvas_position"]
    kind = str(record["type"])
    return {"id": str(record["id"]), "type": _NUMBERS.get(kind, kind), "meta": meta, "data": data}


def _output(name: str, slot: Data) -> Data:
    if "type" not in slot and slot.get("value"):  # What a loop gathers.
        return {"name": name, "input": lengthened(slot["value"])}
    return {"name": name, **declared(slot)} | (
        {"readonly": True} if name in (SUCCESS, ERROR_BODY) else {}
    )


def _spelled(value: Any) -> Any:
    if isinstance(value, list):
        return [_spelled(member) for member in value]
    if not isinstance(value, dict):
        return value
    return {
        key: lengthened(member)
        if isinstance(member, dict) and "value" in member and (key == "input" or "type" in member)
        else _spelled(member)
        for key, member in value.items()
    }
