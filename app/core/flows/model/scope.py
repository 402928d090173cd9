"""A flow, indexed: what runs before what, and which variables each node can see."""

from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cached_property, reduce
from itertools import count
from operator import and_, or_

from .flow import Edge, Flow
from .nodes import Aggregator, Container, Gives, Marker, Node, Start
from .values import ANY, FILE_ATTRIBUTES, NUMBERS, DerivedType, Ref

SYSTEM = {
    "files": "array[file]",
    **dict.fromkeys(("user_id", "app_id", "workflow_id", "workflow_run_id"), "string"),
    "timestamp": "number",
}
CHAT_SYSTEM = {"query": "string", "conversation_id": "string", "dialogue_count": "number"}
_SAME_AS = {"secret": "string", **dict.fromkeys(NUMBERS, "number")}
_ON_ERROR = {"error_message": "string", "error_type": "string"}


class Scope:
    """Works on faulty flows too. If two nodes have one id, the first is used."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.nodes: dict[str, Node] = {}
        self.children: dict[str, list[Node]] = defaultdict(list)
        """By container id; the top level is under the empty string."""
        for node in flow.nodes:
            if self.nodes.setdefault(node.id, node) is node:
                self.children[node.parent].append(node)
        self.outgoing: dict[str, list[Edge]] = {name: [] for name in self.nodes}
        self.incoming: dict[str, list[Edge]] = {name: [] for name in self.nodes}
        """Only edges between two nodes of one container."""
        for edge in flow.edges:
            source, target = self.nodes.get(edge.source), self.nodes.get(edge.target)
            if source and target and source.parent == target.parent:
                self.outgoing[edge.source].append(edge)
                self.incoming[edge.target].append(edge)
        self.globals: dict[str, Gives] = {
            "sys": {**SYSTEM, **CHAT_SYSTEM} if flow.mode == "chat" else SYSTEM,
            "env": {name: one.type for name, one in flow.environment.items()},
            "conversation": {name: one.type for name, one in flow.conversation.items()},
        }
        self._variables = self.globals | {
            name: {**node.gives(), **node.gives_inside(), **(_ON_ERROR if node.on_error else {})}
            for name, node in self.nodes.items()
        }
        self._bit = {name: 1 << index for index, name in enumerate(self.nodes)}
        self._types: dict[Ref, str] = {}

    @cached_property
    def order(self) -> list[str]:
        """Every id, each after its predecessors. Those in or after a cycle come last."""
        waiting = {name: len(edges) for name, edges in self.incoming.items()}
        ready = deque(name for name, left in waiting.items() if not left)
        order = []
        while ready:
            order.append(ready.popleft())
            for edge in self.outgoing[order[-1]]:
                waiting[edge.target] -= 1
                if not waiting[edge.target]:
                    ready.append(edge.target)
        return order + [name for name, left in waiting.items() if left]

    @cached_property
    def back_edges(self) -> list[Edge]:
        """The edges that close cycles, walking from the entries."""
        found, done, active = [], set(), set()
        for root in (*self._entries(), *self.nodes):
            stack = [] if root in done else [(root, iter(self.outgoing[root]))]
            while stack:
                name, edges = stack[-1]
                active.add(name)
                edge = next(edges, None)
                if edge is None:
                    done.add(stack.pop()[0])
                    active.remove(name)
                elif edge.target in active:
                    found.append(edge)
                elif edge.target not in done:
                    stack.append((edge.target, iter(self.outgoing[edge.target])))
        return found

    def entry(self, container: Container) -> Node | None:
        """The node that a container's body begins with."""
        body = self.children.get(container.id, [])
        if container.start:
            return next((node for node in body if node.id == container.start), None)
        return next((node for node in body if isinstance(node, Marker)), None)

    def _entries(self) -> list[str]:
        return [node.id for node in self.children.get("", []) if is_entry(node)]

    @cached_property
    def reachable(self) -> set[str]:
        pending = self._entries()
        seen = set(pending)
        while pending:
            node = self.nodes[pending.pop()]
            following = [edge.target for edge in self.outgoing[node.id]]
            if isinstance(node, Container) and (entry := self.entry(node)):
                following.append(entry.id)
            for name in following:
                if name not in seen:
                    seen.add(name)
                    pending.append(name)
        return seen

    def containers(self, node_id: str) -> list[str]:
        """The ids of the containers that a node is inside, innermost first."""
        chain: list[str] = []
        parent = self.nodes[node_id].parent
        while parent in self.nodes and parent not in chain:
            chain.append(parent)
            parent = self.nodes[parent].parent
        return chain

    @cached_property
    def _ancestors(self) -> dict[str, int]:
        # Sets of nodes are bits of an integer, so a union costs a few machine words.
        masks = dict.fromkeys(self.nodes, 0)
        changed = True
        while changed:
            changed = False
            for name in self.order:
                mask = masks[name]
                for edge in self.incoming[name]:
                    mask |= masks[edge.source] | self._bit[edge.source]
                changed |= mask != masks[name]
                masks[name] = mask
            changed &= bool(self.back_edges)
        return masks

    def precedes(self, earlier: str, later: str) -> bool:
        """Whether edges lead from `earlier` to `later`, or to a container around it."""
        bit = self._bit[earlier]
        return any(self._ancestors[name] & bit for name in (later, *self.containers(later)))

    @cached_property
    def _port_bits(self) -> dict[str, dict[str, int]]:
        bits = (1 << index for index in count())
        forks = (node for node in self.nodes.values() if len(node.ports()) > 1)
        return {node.id: {port: next(bits) for port in node.ports()} for node in forks}

    @cached_property
    def _skipped_by(self) -> dict[str, int]:
        """For each node, a bit mask of the ports that, if taken, make a run skip it."""
        every = {fork: sum(bits.values()) for fork, bits in self._port_bits.items()}
        masks: dict[str, int] = {}
        for name in self.order:
            ways = [
                masks.get(edge.source, 0) | (every[edge.source] & ~taken if taken else 0)
                for edge in self.incoming[name]
                if edge.source in self.reachable
                for taken in [self._port_bits.get(edge.source, {}).get(edge.port)]
            ]
            masks[name] = reduce(and_, ways) if ways else 0
        return {
            name: reduce(or_, (masks[outer] for outer in self.containers(name)), mask)
            for name, mask in masks.items()
        }

    def forks(self, node_id: str) -> list[str]:
        """The branching nodes that decide whether this one runs."""
        mask = self._skipped_by[node_id]
        return [fork for fork, bits in self._port_bits.items() if mask & sum(bits.values())]

    def exclusive(self, one: str, other: str) -> bool:
        """Whether two nodes are on different branches, so that no run has both."""
        either = self._skipped_by[one] | self._skipped_by[other]
        forks = self._port_bits.values() if either else ()
        return any(all(either & bit for bit in bits.values()) for bits in forks)

    def together(self, one: str, other: str) -> bool:
        """Whether one run can reach both, in a flow with no cycle: whether paths to them part
        without taking two branches of one node. Unlike `exclusive`, it misses no branch."""
        start = ((one, ""), (other, ""))  # Each path's node, and the port by which it leaves.
        pending, seen = [start], {start}
        while pending:
            behind, ahead = sorted(pending.pop(), key=lambda place: self._rank[place[0]])
            if behind[0] != ahead[0]:
                edges = (e for e in self.incoming[ahead[0]] if e.source in self.reachable)
                steps = {(behind, (edge.source, edge.port)) for edge in edges} - seen
                seen |= steps
                pending += steps
            elif behind[1] == ahead[1] or not (behind[1] and ahead[1]):
                return True
        return False

    @cached_property
    def _rank(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.order)}

    def may_skip(self, source: str, user: str) -> bool:
        """Whether some run reaches `user` without running `source`."""
        return bool(self._skipped_by[source] & ~self._skipped_by[user])

    def variables(self, node_id: str) -> Gives:
        """Everything that a node, or `sys`, `env` or `conversation`, defines."""
        return self._variables.get(node_id, {})

    @cached_property
    def names(self) -> dict[str, list[str]]:
        """For each variable's name, the nodes that define it."""
        names = defaultdict(list)
        for node_id in self.order:
            for name in self.variables(node_id):
                names[name].append(node_id)
        return dict(names)

    def type_of(self, ref: Ref) -> str:
        """A variable's type, or `any` where that cannot be known."""
        chain: list[tuple[Ref, DerivedType]] = []
        while ref not in self._types:
            self._types[ref] = ANY  # The result if the references form a cycle.
            found = self.variables(ref.node).get(ref.variable, ANY)
            if len(ref.path) > 1:
                found = self._field(ref)
            if isinstance(found, DerivedType):
                chain.append((ref, found))
                ref = found.ref
            else:
                self._types[ref] = _SAME_AS.get(found, found)
        result = self._types[ref]
        for waiting, like in reversed(chain):
            result = self._types[waiting] = like.derive(result)
        return result

    def _field(self, ref: Ref) -> DerivedType | str:
        node = self.nodes.get(ref.node)
        if isinstance(node, Aggregator) and ref.path[1:] == ("output",):
            group = node.groups.get(ref.variable)
            return DerivedType(group[0]) if group else ANY
        attribute = FILE_ATTRIBUTES.get(ref.path[-1], ANY)
        return DerivedType(
            Ref(ref.node, ref.path[:-1]), lambda of: attribute if of == "file" else ANY
        )

    def visible(self, node_id: str) -> Iterator[Ref]:
        """The variables of other nodes that this one may use, nearest first."""
        for container in self.containers(node_id):
            yield from (Ref(container, (name,)) for name in self.nodes[container].gives_inside())
        for source in reversed(self.order):
            if self.precedes(source, node_id):
                yield from (Ref(source, (name,)) for name in self.nodes[source].gives())


def is_entry(node: Node) -> bool:
    return isinstance(node, Start) or node.type.startswith(("trigger-", "datasource"))
