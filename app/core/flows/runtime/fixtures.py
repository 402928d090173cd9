"""Outputs that a user gives for a node, in place of running it."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ...common.documents import parse_yaml
from ...common.errors import InputError
from ...common.files import read_text
from ..model.flow import Flow
from ..platforms.dify import write_dify


def read_fixtures(path: Path) -> dict[str, Any]:
    data = parse_yaml(read_text(path), str(path))
    if not isinstance(data, dict):
        raise InputError(f"{path}: fixtures map a node's id, title or tool name to its outputs")
    try:
        return json.loads(json.dumps({str(name): data[name] for name in data}, default=str))
    except (TypeError, ValueError) as error:
        raise InputError(f"{path}: fixtures must be JSON data ({error})") from error


def names_of(node: str, data: Mapping[str, Any]) -> list[str]:
    """What a fixture or a tool for a node of Dify's may be called, the most specific first."""
    return [str(name) for name in (node, data.get("title"), data.get("tool_name")) if name]


def service_of(node: str, data: Mapping[str, Any]) -> str:
    """What the calls of a node, or of an agent's tool, are recorded under."""
    provider = data.get("provider_id") or data.get("provider_name") or ""
    return f"{provider}/{data['tool_name']}" if data.get("tool_name") else f"node {node}"


def dify_data(flow: Flow) -> dict[str, Mapping[str, Any]]:
    """Each node's settings as the engine gets them, by the node's own id."""
    records = write_dify(flow)["workflow"]["graph"]["nodes"]
    steps = (record for record in records if record.get("type") != "custom-note")
    return {node.id: record["data"] for node, record in zip(flow.nodes, steps, strict=False)}


def nodes_by_fixture(flow: Flow, fixtures: Iterable[str]) -> dict[str, list[str]]:
    """For each fixture's name, the nodes that it replaces."""
    found: dict[str, list[str]] = {name: [] for name in fixtures}
    data = dify_data(flow) if found else {}
    for node in flow.nodes if found else ():
        if not node.is_control_flow():  # Outputs alone cannot steer or end a run.
            for name in found.keys() & names_of(node.id, data[node.id]):
                found[name].append(node.id)
    return found


def fixed_nodes(flow: Flow, fixtures: Iterable[str]) -> set[str]:
    """The nodes that a fixture stands in for."""
    return {node for found in nodes_by_fixture(flow, fixtures).values() for node in found}
