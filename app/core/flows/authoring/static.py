"""The review's first stage: checks for the target format, and repairs that spare frozen nodes."""

from collections.abc import Collection, Iterable

from ...common.errors import InputError
from ...common.findings import Finding
from ..model.changes import Repair
from ..model.flow import Flow
from ..model.nodes import Code
from ..model.references import uses
from ..platforms.coze.write_node import GAP
from ..platforms.files import LoadedFlow, parse_flow, render
from .results import Fault


def findings_of(flow: Flow) -> list[Finding]:
    return LoadedFlow(flow, "flow").findings()


def faults_of(flow: Flow, findings: Iterable[Finding], frozen: Collection[str]) -> list[Fault]:
    """The errors as faults. A frozen node's error moves to a changed node that caused it."""
    nodes = {node.id: node for node in flow.nodes}
    faults = []
    for one in findings:
        if one.severity != "error":
            continue
        node = one.where if one.where in nodes else ""
        problem = one.message + (f"; {one.fix}" if one.fix else "")
        if node in frozen:
            # It may be the edit that took away, or changed the type of, what this node reads.
            named = (use.ref for use in uses(nodes[node]) if str(use.ref) in one.message)
            for ref in (ref for ref in named if ref.node in nodes and ref.node not in frozen):
                node, problem = ref.node, f"step {one.where} needs {ref}: {one.message}"
        faults.append(Fault(node, problem, "check"))
    return list(dict.fromkeys(faults))


def repaired(flow: Flow, frozen: Collection[str]) -> tuple[Flow, list[Repair]]:
    before = faults_of(flow, findings_of(flow), frozen)
    own = [fault for fault in before if fault.node not in frozen]
    if not own:
        return flow, []
    reading, changes = LoadedFlow(flow, "flow").repaired()
    if not frozen:
        return reading.flow, changes
    spared = _keeping_frozen(flow, reading.flow, frozen)
    after = faults_of(spared, findings_of(spared), frozen)
    left = [fault for fault in after if fault.node not in frozen or fault not in before]
    ids = {node.id for node in spared.nodes}
    # Half of a repair may be worse than none.
    if len(left) >= len(own) or any(n.id in frozen and n.id not in ids for n in flow.nodes):
        return flow, []
    return spared, [change for change in changes if change.where not in frozen]


def _keeping_frozen(old: Flow, new: Flow, frozen: Collection[str]) -> Flow:
    """Undo the repairs of frozen nodes and their edges, and drop nodes added only for them."""
    was = {node.id: node for node in old.nodes}
    readers: dict[str, set[str]] = {}
    for node in new.nodes:
        for use in uses(node):
            readers.setdefault(use.ref.node, set()).add(node.id)
    needless = {n for n, by in readers.items() if n not in was and by <= set(frozen)}
    needless &= {node.id for node in new.nodes}
    nodes = (was.get(n.id, n) if n.id in frozen else n for n in new.nodes if n.id not in needless)
    kept = {edge.key for edge in new.edges}
    had = {edge.key for edge in old.edges}

    def is_frozen(key: tuple[str, str, str]) -> bool:
        return key[0] in frozen and key[2] in frozen

    edges = [edge for edge in old.edges if edge.key in kept or is_frozen(edge.key)] + [
        edge
        for edge in new.edges
        if edge.key not in had
        and not is_frozen(edge.key)
        and needless.isdisjoint((edge.source, edge.target))
    ]
    return new.but(nodes=tuple(nodes), edges=tuple(edges))


def as_written(
    flow: Flow, target: str, dify_version: str | None = None
) -> tuple[list[Fault], list[Fault], list[str]]:
    """The file that the user will get, read back: its errors, the steps that it holds only as
    stubs, and what it cannot express."""
    try:
        content, losses = render(flow, target, dify_version)
        written = parse_flow(content, f"the {target} file")
    except InputError as error:
        return [Fault("", f"it cannot be written for {target}: {error}", "check")], [], []
    # A format may number the nodes anew, but it keeps their titles.
    by_title = {node.title or node.id: node.id for node in flow.nodes}
    ids = {node.id for node in flow.nodes}
    own = {n.id: by_title.get(n.title, n.id if n.id in ids else "") for n in written.flow.nodes}
    errors = (one for one in written.without_format_faults().findings() if one.severity == "error")
    faults = [
        Fault(own.get(one.where, ""), f"in the {target} file, {one.message}; {one.fix}", "check")
        for one in errors
    ]
    stubs = [
        Fault(own[node.id], f"the {target} file has a stub here, which fails: replace it", "check")
        for node in written.flow.nodes
        if isinstance(node, Code) and GAP in node.code
    ]
    return faults, stubs, losses
