"""Brings a graph that Dify has run into the stricter form that graphon loads."""

from collections.abc import Mapping
from typing import Any

import networkx

from ...model.nodes import Container, Marker, Start
from ...model.references import fresh_name
from ...model.scope import Scope, is_entry

_MARKERS = {"": "start", "iteration": "iteration-start", "loop": "loop-start"}


def runnable(dsl: Mapping[str, Any], scope: Scope) -> dict[str, Any]:
    """The DSL data with only what a run can reach, and with a start for each container.

    Editors leave half-made nodes and loose edges behind. Old iterations begin with an ordinary
    node, and so does a flow with a trigger.
    """
    graph = dsl["workflow"]["graph"]
    records = [one for one in graph["nodes"] if one.get("type") != "custom-note"]
    entries = [node for node in scope.children[""] if is_entry(node)]
    starts = [node for node in entries if isinstance(node, Start)]
    if not entries or len(starts) > 1 or len(records) != len(scope.nodes):
        return dict(dsl)  # The engine says what is wrong.
    firsts = {"": (starts or entries)[0]}
    for node in scope.nodes.values():
        if isinstance(node, Container) and (entry := scope.entry(node)):
            firsts[node.id] = entry
    links = {edge.key: edge for edges in scope.outgoing.values() for edge in edges}.values()
    ways = networkx.DiGraph([(edge.source, edge.target) for edge in links])
    ways.add_edges_from((parent, first.id) for parent, first in firsts.items())
    reached = networkx.descendants(ways, "")

    nodes = {
        node.id: record | {"id": node.id, "data": record["data"] | {"container_id": node.parent}}
        for node, record in zip(scope.flow.nodes, records, strict=True)
        if node.id in reached
    }
    edges = [(e.source, e.port, e.target) for e in links if e.source in reached]
    for parent, first in firsts.items():
        if first.id in reached and not isinstance(first, Start | Marker):
            name = fresh_name("begin", {*scope.nodes, *nodes})
            kind = _MARKERS[scope.nodes[parent].type if parent else ""]
            nodes[name] = {"id": name, "data": {"type": kind, "container_id": parent}}
            edges.append((name, "source", first.id))
            if parent:
                nodes[parent]["data"]["start_node_id"] = name
    graph = {
        "nodes": list(nodes.values()),
        "edges": [{"source": a, "sourceHandle": port, "target": b} for a, port, b in edges],
    }
    return {**dsl, "kind": "app", "dependencies": [], "workflow": {"graph": graph}}
