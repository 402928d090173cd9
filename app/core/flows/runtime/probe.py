"""Runs a flow down every branch with placeholders. This tests the wiring, not the answers."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..model.flow import Flow
from ..model.nodes import FAIL_PORT, Container, Loop, Marker
from ..model.scope import Scope, is_entry
from .access import Access
from .placeholders import NoModel
from .run import Runnable
from .trace import NodeRun

_ROUNDS = 2

Ports = dict[str, str]


@dataclass(frozen=True)
class Pass:
    """One way through the flow. Its values are placeholders, so it has no outputs."""

    ports: Ports
    """The port by which each branching node on the way was left."""
    trace: tuple[NodeRun, ...]
    error: str


@dataclass(frozen=True)
class Probe:
    passes: tuple[Pass, ...]
    unreached: tuple[str, ...]
    """The nodes that no pass ran."""

    @property
    def errors(self) -> list[str]:
        return list(dict.fromkeys(one.error for one in self.passes if one.error))


async def probe_flow(
    flow: Flow, inputs: Mapping[str, Any] | None = None, access: Access | None = None
) -> Probe:
    """Code and templates really run. No model, tool or host is called."""
    short = (n.but(count=min(n.count, _ROUNDS)) if isinstance(n, Loop) else n for n in flow.nodes)
    scope = Scope(flow.but(nodes=tuple(short)))
    offline = replace(access or Access(), hosts=(), recording=None, placeholders=False)
    runnable = Runnable(scope.flow, inputs or {}, offline, probing=True)
    ways = _ways(scope)
    forks = {name: ports for name in ways if len(ports := scope.nodes[name].ports()) > 1}
    untried = {(name, port): None for name, ports in forks.items() for port in ports}
    passes: list[Pass] = []
    while untried or not passes:
        # Forks off the chosen way take an untried port too, so that few passes cover them all.
        steering = {
            name: next((p for p in ports if (name, p) in untried and p != FAIL_PORT), ports[0])
            for name, ports in forks.items()
        }
        if untried:
            name, port = next(iter(untried))
            steering |= ways[name] | {name: port}
            del untried[name, port]
        run = await runnable.run(NoModel(), steering)
        taken = {
            step.node: FAIL_PORT if step.port == FAIL_PORT else steering[step.node]
            for step in run.trace
            if step.node in forks
        }
        if not run.error:
            untried = {key: None for key in untried if taken.get(key[0]) != key[1]}
        passes.append(Pass(taken, run.trace, run.error))
    ran = {step.node for one in passes for step in one.trace}
    steps = (name for name, node in scope.nodes.items() if not isinstance(node, Marker))
    return Probe(tuple(passes), tuple(name for name in steps if name not in ran))


def _ways(scope: Scope) -> dict[str, Ports]:
    """For each node that can be reached, the ports to take on a shortest way to it."""
    ways: dict[str, Ports] = {node.id: {} for node in scope.children[""] if is_entry(node)}
    pending = deque(ways)
    while pending:
        node = scope.nodes[pending.popleft()]
        onward = [(edge.target, edge.port) for edge in scope.outgoing[node.id]]
        if isinstance(node, Container) and (entry := scope.entry(node)):
            onward.append((entry.id, node.ports()[0]))
        for target, port in onward:
            if target not in ways:
                fork = len(node.ports()) > 1
                ways[target] = ways[node.id] | {node.id: port} if fork else ways[node.id]
                pending.append(target)
    return ways
