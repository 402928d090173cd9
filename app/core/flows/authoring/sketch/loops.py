"""Turns each cycle of a drafted flow into one loop, with a bound and an exit.

Neither platform nests loops, so cycles that share a step share a loop. Each edge that goes back
or leaves writes its destination in the loop's variable `NEXT`. Where there are several
destinations, an if-else reads it: at the start of a round, or after the loop.
"""

from collections.abc import Collection, Iterable, Mapping

import networkx as nx

from ...model import nodes
from ...model.editor import FlowEditor, Port
from ...model.flow import Edge, Flow
from ...model.nodes import ELSE_PORT, MAIN_PORT
from ...model.parts import Assignment, Condition, IfCase, Variable
from ...model.values import Ref
from ..draft import NEXT

BOUND_PORT = "bound"
"""An edge by this port is taken when the loop around its source has run out of rounds."""
_ROUNDS = 5

Targets = tuple[str, ...]
"""Steps that are begun together."""


def fold_cycles(
    flow: Flow, back: Collection[Edge], bounds: Mapping[str, int]
) -> tuple[Flow, list[str]]:
    """The flow with no cycle, and a note on each loop. `bounds` is by any step of a cycle."""
    editor, notes = FlowEditor(flow), []
    graph = nx.DiGraph([(edge.source, edge.target) for edge in flow.edges])
    groups = {name: group for group in nx.strongly_connected_components(graph) for name in group}
    for members in dict.fromkeys(frozenset(groups[edge.source]) for edge in back):
        rounds = next((bounds[name] for name in members if name in bounds), _ROUNDS)
        notes += _Folder(editor, members, {edge.key for edge in back}).fold(rounds)
    return editor.flow, notes


def _by_port(edges: Iterable[Edge]) -> dict[Port, Targets]:
    ways: dict[Port, Targets] = {}
    for edge in edges:
        port = edge.source, edge.port
        ways[port] = tuple(sorted({*ways.get(port, ()), edge.target}))
    return ways


def _name(targets: Targets) -> str:
    return " and ".join(targets) or "the end"


class _Folder:
    def __init__(
        self, editor: FlowEditor, members: frozenset[str], back: set[tuple[str, str, str]]
    ) -> None:
        self._editor, self._members = editor, members
        self._steps = [node for node in editor.flow.nodes if node.id in members]
        self._parent, self._loop = self._steps[0].parent, ""
        cut = editor.disconnect
        self._again = _by_port(cut(lambda e: e.source in members and e.key in back))
        self._entries = _by_port(cut(lambda e: e.target in members and e.source not in members))
        leaving = cut(lambda e: e.source in members and e.target not in members)
        self._spent = tuple(sorted({e.target for e in leaving if e.port == BOUND_PORT}))
        self._leaving = _by_port(edge for edge in leaving if edge.port != BOUND_PORT)

    def fold(self, rounds: int) -> list[str]:
        editor = self._editor
        inner = [edge for edge in editor.flow.edges if edge.source in self._members]
        staying = {*self._again, *((edge.source, edge.port) for edge in inner)}
        ports = ((step.id, port) for step in self._steps for port in step.ports())
        exits = {port: self._leaving.get(port, ()) for port in ports if port not in staying}
        aside = tuple(t for port in self._leaving if port in staying for t in self._leaving[port])

        reached = {edge.target for edge in inner}
        head = next(step.id for step in self._steps if step.id not in reached)
        entries = sorted(dict.fromkeys(self._entries.values()), key=lambda one: head not in one)
        title = f"Repeat from {self._titles((head,))}"
        self._loop = editor.add(nodes.Loop(id="repeat", title=title, parent=self._parent))
        for step in self._steps:
            editor.put(step.but(parent=self._loop))
        variables = {NEXT: self._enter(entries or [(head,)])}
        editor.put(editor.flow.node(self._loop).but(count=rounds, variables=variables))

        start = editor.add(nodes.LoopStart(id="loop_start", parent=self._loop))
        beginnings = [*(entries or [(head,)]), *self._again.values()]
        self._switch(start, beginnings, beginnings[0], "Where this round begins")
        for port, targets in self._again.items():
            self._record(port, targets, "Keep for the next round")
        for port, targets in exits.items():
            leave = editor.add(nodes.LoopEnd(id="leave", title="Leave", parent=self._loop))
            editor.connect(self._record(port, targets, "Keep the results"), leave)
        endings = list(dict.fromkeys(exits.values()))
        otherwise = self._spent or (endings[0] if len(endings) == 1 else ())
        self._switch(self._loop, endings, otherwise, "How the loop ended")
        editor.connect_all([(self._loop, MAIN_PORT)], aside)

        after = repr(self._titles(otherwise)) if otherwise else "the end"
        notes = [f"{title!r} is a loop of at most {rounds} rounds, and then goes on to {after}"]
        return notes + [f"{self._titles((one,))!r} runs once, after the loop" for one in aside]

    def _titles(self, targets: Targets) -> str:
        return " and ".join(self._editor.flow.node(name).title or name for name in targets)

    def _enter(self, entries: list[Targets]) -> Variable:
        """Lead the edges from outside to the loop. Returns `NEXT`, as the first round finds it."""
        editor = self._editor
        if len(entries) == 1:
            editor.connect_all(self._entries, [self._loop])
            return Variable(type="string", value=_name(entries[0]))
        join = nodes.Aggregator(id="first_step", title="The first step", parent=self._parent)
        name, choices = editor.add(join), []
        for targets in entries:
            title = f"Begin at {self._titles(targets)}"
            says = nodes.Template(id="begin_at", title=title, template=_name(targets))
            choices.append(editor.add(says.but(parent=self._parent)))
            ports = (port for port, to in self._entries.items() if to == targets)
            editor.connect_all(ports, choices[-1:])
            editor.connect(choices[-1], name)
        editor.put(join.but(id=name, variables=tuple(Ref(one, ("output",)) for one in choices)))
        editor.connect(name, self._loop)
        return Variable(type="string", source=Ref(name, ("output",)))

    def _record(self, port: Port, targets: Targets, title: str) -> str:
        """The filler adds the round's results to this assigner, once it knows their types."""
        where = Assignment(target=Ref(self._loop, (NEXT,)), value=_name(targets))
        keep = nodes.Assigner(id="keep", title=title, parent=self._loop, assignments=(where,))
        name = self._editor.add(keep)
        self._editor.connect_all([port], [name])
        return name

    def _switch(self, after: str, choices: list[Targets], otherwise: Targets, title: str) -> None:
        """Go on from the node `after` to the steps that `NEXT` names."""
        editor = self._editor
        others = [targets for targets in dict.fromkeys(choices) if targets != otherwise]
        if not others:
            editor.connect_all([(after, MAIN_PORT)], otherwise)
            return
        test = Condition(variable=Ref(self._loop, (NEXT,)), operator="is")
        cases = tuple(
            IfCase(port=f"case_{n}", conditions=(test.model_copy(update={"value": _name(one)}),))
            for n, one in enumerate(others, 1)
        )
        parent = editor.flow.node(after).parent
        name = editor.add(nodes.IfElse(id="where_next", title=title, parent=parent, cases=cases))
        editor.connect(after, name)
        for case, targets in zip(cases, others, strict=True):
            editor.connect_all([(name, case.port)], targets)
        editor.connect_all([(name, ELSE_PORT)], otherwise)
