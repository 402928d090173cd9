"""Where paths come together: aggregators that drop a value, and ends that overwrite one."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from ...common.findings import Finding
from ..model.nodes import Aggregator, End, Start
from ..model.references import uses
from ..model.scope import Scope
from ..model.values import ANY, Ref
from .codes import error, warning


def check_joins(scope: Scope) -> Iterator[Finding]:
    if scope.back_edges:
        return
    live = [node for node in scope.nodes.values() if node.id in scope.reachable]
    readers: dict[str, set[str]] = defaultdict(set)
    for node in live:
        for use in uses(node):
            readers[use.ref.node].add(node.id)
    for node in live:
        if isinstance(node, Aggregator):
            for refs in node.groups.values() or [node.variables]:
                yield from _aggregated(node, refs, readers, scope)
    for one, other in combinations([node for node in live if isinstance(node, End)], 2):
        shared = [name for name in other.outputs if name in one.outputs]
        if shared and scope.together(one.id, other.id):
            message = f"{one.id} can run with it and also gives {shared[0]}, which Dify refuses"
            fix = "rename one, or join the two paths at one end"
            yield error("duplicate-output", other.id, message, fix)


def _aggregated(
    node: Aggregator, refs: tuple[Ref, ...], readers: dict[str, set[str]], scope: Scope
) -> Iterator[Finding]:
    kinds = sorted({found for ref in refs if ANY not in (found := scope.type_of(ref))})
    if len(kinds) > 1:
        message = f"its variables are of several types: {', '.join(kinds)}"
        yield warning("type-mismatch", node.id, message, "convert them to one type")
    for place, ref in enumerate(refs):
        hiding = (one for one in refs[:place] if one != ref and _hides(one, ref, node, scope))
        if first := next(hiding, None):
            # It is a sure fault if a step's work goes nowhere else, and the result is wanted.
            is_wasted = ref.node in scope.nodes and readers[ref.node] == {node.id}
            report = error if is_wasted and first.node != ref.node and readers[node.id] else warning
            message = f"{first} is set whenever {ref} is, and only the first is kept"
            fix = "combine them in a template, or put them on separate branches"
            yield report("lost-value", node.id, message, fix)
            return


def _hides(first: Ref, later: Ref, node: Aggregator, scope: Scope) -> bool:
    source = scope.nodes.get(first.node)
    if source is None or source.on_error or source.open_ended or len(first.path) > 1:
        return False
    if isinstance(source, Start) and not getattr(source.inputs.get(first.variable), "required", 0):
        return False
    rival = later.node if later.node in scope.reachable else node.id
    return (
        first.variable in source.gives()
        and scope.precedes(source.id, node.id)
        and not scope.may_skip(source.id, rival)
        and scope.together(source.id, rival)
    )
