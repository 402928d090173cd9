"""Repairs of edges."""

from ..checks.topology import bypasses
from ..model.flow import Edge
from ..model.nodes import ELSE_PORT, MAIN_PORT, Container, End, IfElse, Marker, Node, Start
from ..model.references import uses
from ..model.scope import Scope
from .fixer import Fixer


def drop_dangling(fixer: Fixer) -> None:
    known = fixer.scope.nodes
    dangling = fixer.disconnect(lambda e: e.source not in known or e.target not in known)
    for edge in dangling:
        where = edge.source if edge.source in known else edge.target
        fixer.record("dangling-edge", where, f"removed the edge {edge}", guess=True)
        for onward in dangling if edge.source in known else ():
            if onward.source == edge.target and onward.target in known:
                new = fixer.connect(edge.source, onward.target, edge.port)
                if new:
                    fixer.record("dangling-edge", where, f"added {new} across the gap", guess=True)


def lift_crossing(fixer: Fixer) -> None:
    """Attach an edge that crosses a container's boundary to the container itself."""
    scope = fixer.scope
    crossing = fixer.disconnect(
        lambda e: scope.nodes[e.source].parent != scope.nodes[e.target].parent
    )
    for edge in crossing:
        sources, targets = ([name, *scope.containers(name)] for name in (edge.source, edge.target))
        new = None
        if edge.source in targets:
            container = scope.nodes[edge.source]
            entry = scope.entry(container) if isinstance(container, Container) else None
            first = targets[targets.index(edge.source) - 1]
            if isinstance(entry, Marker) and not scope.incoming[first]:
                new = fixer.connect(entry.id, first)
        elif edge.target not in sources:
            level = {scope.nodes[name].parent: name for name in targets}
            source = next((name for name in sources if scope.nodes[name].parent in level), None)
            if source:
                port = edge.port if source == edge.source else MAIN_PORT
                new = fixer.connect(source, level[scope.nodes[source].parent], port)
        message = f"replaced the edge {edge} with {new}" if new else f"removed the edge {edge}"
        is_branch = len(scope.nodes[edge.source].ports()) > 1
        fixer.record("crosses-container", edge.source, message, guess=is_branch)


def drop_backward(fixer: Fixer) -> None:
    scope = fixer.scope
    into_starts = [e for e in fixer.flow.edges if isinstance(scope.nodes[e.target], Start | Marker)]
    for edge in into_starts or scope.back_edges:
        fixer.disconnect(edge.__eq__)
        code = "misplaced-edge" if into_starts else "cycle"
        fixer.record(
            code, edge.source, f"removed the edge {edge}", guess=edge.source != edge.target
        )


def renumber_ports(fixer: Fixer) -> None:
    for edge in fixer.flow.edges:
        only = fixer.scope.nodes[edge.source].ports()
        if only == (MAIN_PORT,) and edge.port.startswith("port_"):
            _move_to_port(fixer, edge, MAIN_PORT, guess=False)
    for node in fixer.faulty("unknown-port"):
        edges, ports = [e for e in fixer.flow.edges if e.source == node.id], node.branches()
        used = dict.fromkeys(edge.port for edge in edges)
        wrong = [port for port in used if port not in node.ports()]
        free = [port for port in ports if port not in used]
        if wrong == [f"port_{len(ports)}"] and free[:1] == [ports[0]]:
            meant = dict(zip((*ports[1:], wrong[0]), ports, strict=True))  # Counted from 1.
        elif len(wrong) == len(free):
            meant = dict(zip(wrong, free, strict=True))
        elif isinstance(node, IfElse) and len(wrong) == 1 and ELSE_PORT in free:
            meant = {wrong[0]: ELSE_PORT}
        else:
            continue
        for edge in (edge for edge in edges if edge.port in meant):
            _move_to_port(fixer, edge, meant[edge.port], guess=True)


def _move_to_port(fixer: Fixer, edge: Edge, port: str, *, guess: bool) -> None:
    fixer.reroute(edge.__eq__, port=port)
    new = edge.model_copy(update={"port": port})
    fixer.record("unknown-port", edge.source, f"replaced the edge {edge} with {new}", guess)


def close_bypasses(fixer: Fixer) -> None:
    """An edge that brings a value into a branch also makes the branch run every time, and then
    an aggregator loses the other branches' results. Lead that edge to the fork instead."""
    scope = fixer.scope
    losing = [node.id for node in fixer.faulty("lost-value")]
    for fork in scope.nodes.values() if losing else ():
        for edge in bypasses(fork, scope):
            if any(scope.precedes(edge.target, name) for name in losing):
                fixer.disconnect(edge.__eq__)
                if not scope.precedes(edge.source, fork.id):
                    fixer.connect(edge.source, fork.id, edge.port)
                message = f"removed the edge {edge}, which went round {fork.id}"
                fixer.record("bypassed-branch", fork.id, message, guess=True)


def enter_bodies(fixer: Fixer) -> None:
    """Connect a body's start to each step that reads no other step of the body."""
    scope = fixer.scope
    for node in fixer.faulty("no-body"):
        entry = scope.entry(node) if isinstance(node, Container) else None
        for one in scope.children.get(node.id, []) if entry else ():
            waits = any(source.parent == node.id for source in _sources(one, scope))
            if entry and not waits and not scope.incoming[one.id] and not isinstance(one, Marker):
                new = fixer.connect(entry.id, one.id)
                if new:
                    fixer.record("no-body", node.id, f"added the edge {new}")


def _sources(node: Node, scope: Scope) -> list[Node]:
    """The steps whose results a node uses."""
    around = (node.id, *scope.containers(node.id))
    names = dict.fromkeys(use.ref.node for use in uses(node))
    found = (scope.nodes[name] for name in names if name in scope.nodes and name not in around)
    return [source for source in found if not isinstance(source, Marker)]


def _needed(scope: Scope) -> list[Node]:
    """The nodes to connect. In an export, unconnected nodes may be parked on purpose, so only
    those that run, and those that they read, count."""
    if not scope.flow.carried:
        return [scope.nodes[name] for name in scope.order]
    ends = [node for node in scope.nodes.values() if node.kind.final]
    pending = [scope.nodes[name] for name in scope.reachable]
    pending += [] if any(node.id in scope.reachable for node in ends) else ends
    seen = {node.id for node in pending}
    while pending:
        node = pending.pop()
        before = [scope.nodes[edge.source] for edge in scope.incoming[node.id]]
        for one in _sources(node, scope) + ([] if node.id in scope.reachable else before):
            if one.id not in seen:
                seen.add(one.id)
                pending.append(one)
    return [scope.nodes[name] for name in scope.order if name in seen]


def connect_sources(fixer: Fixer) -> None:
    """Make each step wait for the steps whose results it uses."""
    scope = fixer.scope
    needed = _needed(scope)
    for node in needed:
        levels = {scope.nodes[name].parent: name for name in (node.id, *scope.containers(node.id))}
        sources = [source for source in _sources(node, scope) if source.parent in levels]
        for source in sources:
            if (
                len(source.branches()) != 1
                or scope.precedes(source.id, node.id)
                or scope.exclusive(node.id, source.id)
                or any(scope.precedes(source.id, other.id) for other in sources if other != source)
            ):
                continue
            # An edge straight into a branch would run it whichever way the fork went.
            target = levels[source.parent]
            if not isinstance(node, End):
                forks = {*scope.forks(target)} - {*scope.forks(source.id)}
                forks &= {one.id for one in scope.children[source.parent]}
                target = min(forks, key=scope.order.index, default=target)
            if not scope.precedes(source.id, target) and (new := fixer.connect(source.id, target)):
                fixer.record("not-upstream", node.id, f"added the edge {new}", guess=True)
    if fixer.changes:
        return
    for node in needed:
        if node.id not in scope.reachable and not scope.incoming[node.id]:
            for before, port in _ways_in(node, scope):
                if new := fixer.connect(before, node.id, port):
                    fixer.record("unreachable", node.id, f"added the edge {new}", guess=True)


def _ways_in(node: Node, scope: Scope) -> list[tuple[str, str]]:
    """The ports from which an unreachable step could be connected."""
    if isinstance(node, Start | Marker):
        return []
    live = [one for one in scope.children[node.parent] if one.id in scope.reachable]
    free = [
        (one.id, port)
        for one in live
        if len(one.ports()) > 1
        for port in one.ports()
        if all(edge.port != port for edge in scope.outgoing[one.id])
    ]
    if free:  # It may belong to an unused branch, which is clear only if there is just one.
        return free if len(free) == 1 else []
    if node.kind.final:
        return [(one.id, MAIN_PORT) for one in live if one.ports() and not scope.outgoing[one.id]]
    return [(one.id, MAIN_PORT) for one in live if isinstance(one, Start | Marker)][:1]
