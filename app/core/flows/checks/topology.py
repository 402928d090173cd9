"""Nodes and edges: starts, ends, cycles, ports and the boundaries of containers."""

from collections import Counter
from collections.abc import Iterator

from ...common.findings import Finding
from ..model.flow import Edge
from ..model.nodes import Answer, Container, End, Marker, Node, Start, Unknown
from ..model.scope import Scope, is_entry
from .codes import error, warning


def check_topology(scope: Scope) -> Iterator[Finding]:
    flow = scope.flow
    for name, count in Counter(node.id for node in flow.nodes).items():
        if count > 1:
            yield error("duplicate-id", name, f"{count} nodes have this id", "give each its own")
    starts = [node.id for node in scope.nodes.values() if isinstance(node, Start)]
    if not any(is_entry(node) or node.type == "start" for node in flow.nodes):
        yield error("no-start", "flow", "there is no start node", "add one with the flow's inputs")
    for name in starts[1:]:
        yield error("several-starts", name, f"{starts[0]} is the start", "merge the two")
    ends = [node for node in flow.nodes if node.kind.final]
    triggered = any(is_entry(node) and not isinstance(node, Start) for node in flow.nodes)
    if not ends and not triggered:
        kind = "answer" if flow.mode == "chat" else "end"
        yield error("no-end", "flow", f"there is no {kind} node", "add one with the flow's result")
    elif ends and scope.reachable and not any(node.id in scope.reachable for node in ends):
        yield error("no-end", ends[0].id, "no edges lead here from the start", "connect it")
    for edge in flow.edges:
        yield from _edge(edge, scope)
    for edge in scope.back_edges:
        fix = "remove it; to repeat steps, use an iteration or a loop"
        yield error("cycle", edge.source, f"the edge {edge} closes a cycle", fix)
    left = {edge.source for edge in flow.edges}
    for node in scope.nodes.values():
        yield from _placement(node, scope)
        yield from _connections(node, scope, node.id in left)


def _edge(edge: Edge, scope: Scope) -> Iterator[Finding]:
    source, target = scope.nodes.get(edge.source), scope.nodes.get(edge.target)
    if source is None or target is None:
        where, missing = (edge.source, edge.target) if source else (edge.target, edge.source)
        message = f"the edge {edge} names {missing}, which does not exist"
        yield error("dangling-edge", where, message, "remove the edge, or add the node")
        return
    if source.parent != target.parent:
        fix = "connect the container itself; its body begins at its own start"
        yield error("crosses-container", edge.source, f"the edge {edge} crosses a boundary", fix)
    if isinstance(target, Start | Marker):
        yield error("misplaced-edge", edge.source, f"the edge {edge} enters a start", "remove it")
    ports = source.ports()
    if not ports:
        yield warning("misplaced-edge", edge.source, f"the edge {edge} leaves an end", "remove it")
    elif edge.port not in ports and not isinstance(source, Unknown):
        # A node with one way out takes every edge, whatever its port.
        # One that is left from a deleted branch does no harm, if nothing depends on it.
        used = {one.port for one in scope.outgoing[edge.source]}
        is_spare = used >= set(ports) and len(scope.incoming[edge.target]) > 1
        matters = len(ports) > 1 and edge.source in scope.reachable and not is_spare
        report = error if matters else warning
        message = f"the edge to {edge.target} leaves by {edge.port!r}, which is not a port"
        yield report("unknown-port", edge.source, message, f"use {' or '.join(ports)}")


def _placement(node: Node, scope: Scope) -> Iterator[Finding]:
    parent = scope.nodes.get(node.parent)
    if node.parent and (
        not isinstance(parent, Container | Unknown) or node.id in scope.containers(node.id)
    ):
        message = f"its parent {node.parent} is not an iteration or loop around it"
        yield error("misplaced-node", node.id, message, "name the right parent, or none")
    elif parent and isinstance(node, Start | End):
        message = f"{node.type} nodes cannot be inside {parent.id}"
        yield error("misplaced-node", node.id, message, "move it out")
    elif not parent and isinstance(node, Marker):
        report = error if scope.outgoing[node.id] or scope.incoming[node.id] else warning
        yield report("misplaced-node", node.id, "it is in no container", "put it in its own")
    elif isinstance(node, Answer) and scope.flow.mode != "chat":
        yield warning("misplaced-node", node.id, "only chat flows answer", "use an end node")
    if isinstance(node, Container):
        entry = scope.entry(node)
        if entry is None:
            fix = f"put a node of type {node.type}-start inside it"
            yield error("no-body", node.id, "its body has no start", fix)
        elif isinstance(entry, Marker) and not scope.outgoing[entry.id]:
            report = error if node.id in scope.reachable else warning
            yield report("no-body", node.id, "nothing follows its start", "connect its first step")


def bypasses(fork: Node, scope: Scope) -> Iterator[Edge]:
    """The edges from elsewhere into the first step of one of this node's branches."""
    for edge in scope.outgoing[fork.id] if len(fork.ports()) > 1 else ():
        others = [one for one in scope.incoming[edge.target] if one is not edge]
        if len(others) == 1 and (other := others[0].source) in scope.reachable:
            is_apart = len(scope.nodes[other].ports()) < 2 and not scope.precedes(fork.id, other)
            if is_apart and not scope.may_skip(other, fork.id):
                yield others[0]


def _connections(node: Node, scope: Scope, is_left: bool) -> Iterator[Finding]:
    if node.id not in scope.reachable:
        in_live_part = node.parent in scope.reachable if node.parent else bool(scope.reachable)
        if in_live_part:
            yield warning("unreachable", node.id, "no run reaches it", "connect it, or remove it")
    elif len(node.ports()) > 1:
        for edge in bypasses(node, scope):
            message = f"{edge.target} runs whichever branch is taken: {edge.source} leads to it"
            yield warning(
                "bypassed-branch", node.id, message, f"put {edge.source} before {node.id}"
            )
        used = {edge.port for edge in scope.outgoing[node.id]}
        for port in node.ports():
            if port not in used:
                message = f"the branch {port!r} leads nowhere"
                yield warning("unused-port", node.id, message, "connect it to a later step")
    elif node.ports() and not is_left and not node.parent and not isinstance(node, Answer):
        yield warning("dead-end", node.id, "nothing follows it", "connect it to a later step")
