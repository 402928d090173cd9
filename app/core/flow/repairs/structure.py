"""Repairs of which nodes there are, and which container each is in."""

from ..model import Edge
from ..nodes import (
    Container,
    End,
    Iteration,
    IterationStart,
    Loop,
    LoopStart,
    Marker,
    Node,
    Start,
)
from ..references import map_refs, uses
from ..scope import Scope
from ..values import Ref
from .draft import Draft


def drop_copies(draft: Draft) -> None:
    """Two different nodes with one id are left alone: nothing says which edges mean which."""
    for node in draft.faulty("duplicate-id"):
        kept = [one for one in draft.nodes if one is node or one != node]
        if len(kept) < len(draft.nodes):
            draft.nodes = kept
            draft.did("duplicate-id", node.id, "removed an exact copy of this node")


def merge_starts(draft: Draft) -> None:
    starts = [node for node in draft.scope.nodes.values() if isinstance(node, Start)]
    for node in starts:
        if node.parent in draft.scope.nodes and not node.inputs:
            draft.put(_marker(draft.scope.nodes[node.parent]).but(id=node.id))
            draft.did("misplaced-node", node.id, f"made it the start of {node.parent}'s body")
            return
    starts = [node for node in starts if not node.parent]
    if len(starts) < 2:
        return
    first, second = starts[:2]
    if any(first.inputs.get(name, one) != one for name, one in second.inputs.items()):
        return

    def moved(name: str) -> str:
        return first.id if name == second.id else name

    draft.put(first.but(inputs=first.inputs | second.inputs))
    draft.nodes = [
        map_refs(node, lambda ref: Ref(moved(ref.node), ref.path))
        for node in draft.nodes
        if node is not second
    ]
    edges = (
        Edge(source=moved(e.source), target=e.target, port=e.port) if e.source == second.id else e
        for e in draft.edges
        if e.target != second.id
    )
    draft.edges = list({edge.key: edge for edge in edges}.values())
    draft.did("several-starts", second.id, f"merged its inputs and edges into {first.id}")


def _marker(container: Node) -> Marker:
    kind = LoopStart if isinstance(container, Loop) else IterationStart
    return kind(id=f"{container.id}start", parent=container.id)


def gather_bodies(draft: Draft) -> None:
    """Move into an iteration the steps that were written beside it but work on its items."""
    scope = draft.scope
    for node in scope.nodes.values():
        if isinstance(node, Iteration) and (body := _strays(node, scope)):
            for one in body:
                draft.put(one.but(parent=node.id))
            names = ", ".join(one.id for one in body)
            draft.did("misplaced-node", node.id, f"moved {names} inside it", guess=True)
            return


def _strays(iteration: Iteration, scope: Scope) -> list[Node]:
    inside = {node.id for node in scope.children.get(iteration.id, [])}
    last = scope.nodes.get(iteration.collect.node)
    if (last and last.id in inside) or iteration.id in scope.containers(iteration.id):
        return []
    beside = [
        node
        for node in scope.children[iteration.parent]
        if node is not iteration
        and not isinstance(node, Start | End)
        and not scope.precedes(node.id, iteration.id)
    ]
    entered = {edge.target for edge in scope.outgoing[iteration.id]}
    alone = sum(isinstance(node, Container) for node in scope.nodes.values()) == 1
    markers = {n.id for n in beside if isinstance(n, Marker) and (alone or n.id in entered)}

    def takes_items(node: Node) -> bool:
        return any(
            use.ref.node in (iteration.id, *markers, *inside)
            and use.ref.variable in iteration.lends()
            for use in uses(node)
        )

    seeds = markers | {node.id for node in beside if takes_items(node)}
    if last is None or last not in beside:
        return [node for node in beside if node.id in seeds]
    return [
        node
        for node in beside
        if node.id in seeds
        or (
            (node is last or scope.precedes(node.id, last.id))
            and any(scope.precedes(seed, node.id) for seed in seeds)
        )
    ]


def mark_bodies(draft: Draft) -> None:
    for node in draft.faulty("no-body"):
        body = draft.scope.children.get(node.id)
        if isinstance(node, Container) and body and draft.scope.entry(node) is None:
            draft.put(node.but(start=""))
            if not any(isinstance(one, Marker) for one in body):
                draft.add(_marker(node), after=node.id)
            draft.did("no-body", node.id, "marked the start of its body")
