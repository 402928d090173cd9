"""A flowchart to a Draft: a node for each box, an edge for each arrow, and no settings yet."""

from dataclasses import replace
from itertools import combinations
from pathlib import PurePath

from ...model.editor import FlowEditor
from ...model.flow import Edge, Flow
from ...model.nodes import (
    CATALOGUE,
    ELSE_PORT,
    FAIL_PORT,
    MAIN_PORT,
    Container,
    Marker,
    Node,
    Unknown,
)
from ...model.parts import IfCase
from ...model.references import fresh_name
from ...model.scope import Scope, is_entry
from ...retrieval.retriever import Retriever
from ..draft import Brief, Draft
from ..names import slug
from ..plan import FORKS
from .branches import failures, fork_of, fork_type, forks
from .chart import Arrow, Box, Flowchart
from .cycles import mark_cycles
from .frames import dissolve_groups, stop_at_frames
from .kinds import CONTAINERS, CONTROL_FLOW, Named, is_drawn_by_us, named, repetition
from .loops import BOUND_PORT, fold_cycles
from .mermaid import read_mermaid

_BY_SHAPE = {"store": "knowledge-retrieval", "routine": "code"}


def draft_of(mermaid: str, retriever: Retriever, source: str) -> Draft:
    """Raises InputError, naming `source` and the line, for text that no flow can be made of."""
    chart = read_mermaid(mermaid, source)
    ours = is_drawn_by_us(chart)
    if "__start__" in chart.boxes:  # LangGraph draws the ways that a step chooses among as dots.
        chart.arrows = [
            replace(a, label=a.label or chart.boxes[a.target].words) if a.dotted else a
            for a in chart.arrows
        ]
    dissolve_groups(chart)
    stop_at_frames(chart)
    bounds = mark_cycles(chart)
    return _Drafter(chart, retriever, ours).draft(bounds)


class _Drafter:
    def __init__(self, chart: Flowchart, retriever: Retriever, ours: bool) -> None:
        self._chart, self._retriever = chart, retriever
        self._named = {name: named(box, any_type=ours) for name, box in chart.boxes.items()}
        self._is_exact = ours or all(name and name.stated for name in self._named.values())
        """A chart that states every type is a flow as it stands, loose paths and all."""
        self._notes = list(chart.notes)
        self._taken: set[str] = set()
        self._ids: dict[str, str] = {}
        self._nodes: dict[str, Node] = {}
        self._briefs: dict[str, Brief] = {}
        self._ports: dict[Arrow, str] = {}
        self._edges: list[Edge] = []

    def draft(self, bounds: dict[str, int]) -> Draft:
        self._add_boxes("")
        edges = {
            arrow: Edge(
                source=self._ids[arrow.source],
                target=self._ids[arrow.target],
                port=self._ports.get(arrow, MAIN_PORT),
            )
            for arrow in self._chart.arrows
        }
        self._edges = list({edge.key: edge for edge in edges.values()}.values())
        if back := [edge for arrow, edge in edges.items() if arrow.role == "back"]:
            self._fold(back, {self._ids[name]: rounds for name, rounds in bounds.items()})
        for node in list(self._nodes.values()):
            if isinstance(node, Container):
                self._open_body(node)
        self._begin()
        self._finish()
        if not self._is_exact:
            self._join_ends()
        kinds = {node.type for node in self._nodes.values()}
        flow = Flow(
            name=self._chart.title or PurePath(self._chart.source).stem,
            mode="chat" if "answer" in kinds else "workflow",
            nodes=tuple(sorted(self._nodes.values(), key=lambda node: not is_entry(node))),
            edges=tuple(self._edges),
        )
        return Draft(flow, self._briefs, notes=tuple(dict.fromkeys(self._notes)))

    def _fold(self, back: list[Edge], bounds: dict[str, int]) -> None:
        cyclic = Flow(nodes=tuple(self._nodes.values()), edges=tuple(self._edges))
        flow, notes = fold_cycles(cyclic, back, bounds)
        self._nodes, self._edges = {node.id: node for node in flow.nodes}, list(flow.edges)
        self._briefs |= {n.id: Brief(n.title) for n in flow.nodes if n.type == "loop"}
        self._taken |= self._nodes.keys()
        self._notes += notes

    def _add_boxes(self, frame: str) -> None:
        for box in self._chart.inside(frame):
            self._ids[box.name] = self._add_box(box)
            self._add_boxes(box.name)

    def _add_box(self, box: Box) -> str:
        name, arrows = self._named[box.name], self._chart.leaving(box.name)
        self._ports |= {arrow: BOUND_PORT for arrow in arrows if arrow.role == "bound"}
        arrows = [arrow for arrow in arrows if arrow.role != "bound"]
        stated = name is not None and name.stated
        title = name.title if name else box.words
        failing = failures(box, arrows)
        arrows = [arrow for arrow in arrows if arrow not in failing]
        kind = self._type_of(box, name, arrows)
        settings: dict[str, object] = {"parent": self._ids.get(box.frame, "")}
        brief = Brief(title)
        if failing:
            settings["on_error"] = FAIL_PORT
            self._ports |= dict.fromkeys(failing, FAIL_PORT)
        if kind in FORKS:
            fork = fork_of(self._chart, kind, arrows, stated=stated)
            self._ports |= fork.ports
            brief = Brief(title, fork.words)
            if kind == "if-else":
                settings["cases"] = [IfCase(port=port) for port in fork.words if port != ELSE_PORT]
            else:
                settings["classes"] = fork.words
        elif labels := list(dict.fromkeys(arrow.label for arrow in arrows if arrow.label)):
            brief = Brief(f"{title} (it passes on: {', '.join(labels)})")
            if forks(box, arrows):
                self._notes.append(f"{box} is of type {kind}, so all of its arrows are taken")
        if name and name.tool:
            settings |= self._tool(name.tool)
            brief = Brief(f"{brief.does}, with the tool {name.tool}")
        return self._add(kind, title, brief, **settings)

    def _add(self, kind: str, title: str, brief: Brief, **settings: object) -> str:
        node_id = fresh_name(slug(title, kind), self._taken)
        fields = {"id": node_id, "type": kind, "title": title, **settings}
        node = self._nodes[node_id] = CATALOGUE.get(kind, Unknown).model_validate(fields)
        if isinstance(node, Unknown):
            self._notes.append(f"{title!r} is of type {kind}: give it its settings in the editor")
        elif kind == "loop":
            self._notes.append(f"{title!r} is a loop: set its rounds and variables in the editor")
        if node.settings() and not isinstance(node, Unknown):
            self._briefs[node_id] = brief
        return node_id

    def _tool(self, tool: str) -> dict[str, object]:
        known = (entry.data["node"] for entry in self._retriever.find("tool", tool, 5))
        return {"tool": tool, "provider": next((n.provider for n in known if n.tool == tool), "")}

    def _type_of(self, box: Box, name: Named | None, arrows: list[Arrow]) -> str:
        if box.shape == "frame":
            return repetition(box)
        if name and (name.stated or (name.type in FORKS and len(arrows) > 1)):
            return name.type
        if forks(box, arrows):
            return fork_type(box, arrows)
        if terminal := self._terminal(box, name.type if name else ""):
            return terminal
        if name and name.type not in CONTROL_FLOW:
            return name.type
        if box.shape in _BY_SHAPE:
            self._notes.append(f"{box} is taken to be of type {_BY_SHAPE[box.shape]}, by its shape")
            return _BY_SHAPE[box.shape]
        if not box.words and len(self._chart.entering(box.name)) > 1:
            return "variable-aggregator"
        if name and name.type in CONTAINERS:
            self._notes.append(f"{box} runs once; to repeat steps, draw a subgraph around them")
        return "llm"

    def _terminal(self, box: Box, called: str) -> str:
        """The type of a box that begins or ends the flow or a body, if this one does."""
        chart = self._chart
        first, last = not chart.entering(box.name), not chart.leaving(box.name)
        if box.frame:
            container = repetition(chart.boxes[box.frame])
            if first and not last and (called == "start" or not box.words):
                return f"{container}-start"
            if last and called in ("end", "loop-end") and container == "loop":
                return "loop-end"
            # The end of an iteration's body is where its branches' results come together.
            return "variable-aggregator" if last and not first and called == "end" else ""
        if called:
            ended = any(name and name.type == "end" for name in self._named.values())
            # Straight after a decision, `Answer` is the step that writes one.
            answers = called == "answer" and not ended and any(map(self._is_reply, chart.arrows))
            fits = first if called == "start" else last and (called == "end" or answers)
            return called if fits else ""
        # A shape says nothing where every box has it.
        shapes = {other.shape for other in chart.boxes.values()} - {"diamond", "frame"}
        if box.shape in ("terminal", "data") and len(shapes) > 1 and first != last:
            return "start" if first else "end"
        return ""

    def _is_reply(self, arrow: Arrow) -> bool:
        name, source = self._named[arrow.target], self._chart.boxes[arrow.source]
        chooses = forks(source, self._chart.leaving(source.name))
        return name is not None and name.type == "answer" and not chooses

    def _loose(self, parent: str) -> list[Node]:
        """The nodes that no edge enters."""
        joined = {edge.target for edge in self._edges}
        return [n for n in self._nodes.values() if n.parent == parent and n.id not in joined]

    def _open_body(self, container: Container) -> None:
        first = self._loose(container.id)
        if first and not any(isinstance(node, Marker) for node in first):
            marker = self._add(f"{container.type}-start", "", Brief(), parent=container.id)
            self._edges += [Edge(source=marker, target=node.id) for node in first]

    def _begin(self) -> None:
        """A flow has one start, which leads to every path of the drawing."""
        starts = [node for node in self._nodes.values() if is_entry(node)]
        first = [node for node in self._loose("") if not is_entry(node)]
        if not starts:
            start = self._add("start", "Start", Brief(f"Take what {_titles(first)} needs"))
            self._edges[:0] = [Edge(source=start, target=node.id) for node in first]
            self._notes.append(f"the drawing has no start, so one is added before {_titles(first)}")
            return
        if not self._is_exact:
            for other in [node for node in starts if node.type == "start"][1:]:
                self._merge(starts[0], other, "a flow has one start")
            left = {edge.source for edge in self._edges}
            paths = [node for node in first if node.id in left or isinstance(node, Container)]
            self._edges += [Edge(source=starts[0].id, target=node.id) for node in paths]
            self._notes += [f"{_titles([node])} now follows the start" for node in paths]
        if stray := [node for node in self._loose("") if not is_entry(node)]:
            self._notes.append(f"no arrow leads to {_titles(stray)}")

    def _merge(self, kept: Node, other: Node, why: str) -> None:
        del self._nodes[other.id], self._briefs[other.id]
        editor = FlowEditor(Flow(edges=tuple(self._edges)))
        editor.reroute(lambda edge: edge.source == other.id, source=kept.id)
        editor.reroute(lambda edge: edge.target == other.id, target=kept.id)
        self._edges = list(editor.flow.edges)
        self._notes.append(f"{why}, so {_titles([kept])} stands for {_titles([other])} too")

    def _join_ends(self) -> None:
        """Dify refuses two ends in one run if they share an output's name."""
        ends = [node for node in self._nodes.values() if node.type == "end"]
        for one, other in combinations(ends, 2):
            scope = Scope(Flow(nodes=tuple(self._nodes.values()), edges=tuple(self._edges)))
            if {one.id, other.id} <= scope.reachable and not scope.exclusive(one.id, other.id):
                self._merge(one, other, "one run reaches both ends")
                return self._join_ends()

    def _finish(self) -> None:
        """Every path gets an end, or its result would be lost."""
        finals = {node.type for node in self._nodes.values() if node.kind.final}
        taken, stray = {(edge.source, edge.port) for edge in self._edges}, self._loose("")
        steps = [n for n in self._nodes.values() if not n.parent and not n.kind.final]
        ports = [(n, port) for n in steps for port in n.ports() if (n.id, port) not in taken]
        if finals:
            ports = [] if self._is_exact else [(n, port) for n, port in ports if n not in stray]
        if last := list({node.id: node for node, _ in ports}.values()):
            kind = "answer" if "answer" in finals else "end"
            end = self._add(kind, kind.title(), Brief(f"Give the result of {_titles(last)}"))
            self._edges += [Edge(source=node.id, target=end, port=port) for node, port in ports]
            lacking = "a path" if finals else "the drawing"
            self._notes.append(f"{lacking} has no end, so one is added after {_titles(last)}")
        left = {edge.source for edge in self._edges}
        if unfinished := [node for node in steps if node.id not in left]:
            self._notes.append(f"no arrow leaves {_titles(unfinished)}")


def _titles(nodes: list[Node]) -> str:
    return " and ".join(repr(node.title or node.id) for node in nodes)
