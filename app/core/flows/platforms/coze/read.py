"""From Coze's YAML document to a Flow, which carries the document so that nothing is lost."""

from itertools import pairwise
from typing import Any

from ....common.errors import InputError
from ...model.flow import Edge, Flow
from ...model.nodes import FAIL_PORT, MAIN_PORT, Classifier, Node, Unknown
from .canvas import graph_of
from .picks import resolved
from .read_container import Frame
from .read_node import NodeReader
from .read_state import ReadState
from .values import DEFAULT_PORT, ERROR_PORT, KEY, Data, damage

SCHEMA_VERSION = "1.0.0"
_NOT_STEPS = ("comment", "continue")


def is_document(data: Any) -> bool:
    return isinstance(data, dict) and "schema_version" in data and "nodes" in data


def read_document(document: Data, source: str) -> Flow:
    return read_with_notes(document, source)[0]


def read_canvas(canvas: Data, source: str, head: Data | None = None) -> Flow:
    """`head` is what a document states and a canvas does not: its name, id and mode."""
    kept = {"canvas": canvas} | ({"head": head} if head else {})
    flow = read_document((head or {}) | graph_of(canvas, source), source)
    return flow.but(carried={KEY: kept})


def carried_document(flow: Flow) -> Data | None:
    """The document that a flow was read from. A canvas is carried as it came, and respelled."""
    kept = flow.carried.get(KEY, {})
    if isinstance(kept.get("document"), dict):
        return kept["document"]
    if not isinstance(kept.get("canvas"), dict):
        return None
    with damage("carried"):
        return kept.get("head", {}) | graph_of(kept["canvas"], "carried")


def approximations(flow: Flow) -> list[str]:
    """How a flow from Coze behaves differently on any other platform."""
    document = carried_document(flow)
    return read_with_notes(document, "carried")[1].approximations if document else []


def read_with_notes(document: Data, source: str) -> tuple[Flow, ReadState]:
    version = str(document.get("schema_version", SCHEMA_VERSION))
    if version.split(".")[0] != SCHEMA_VERSION[0]:
        raise InputError(f"{source}: Coze's schema {version} is not one that Trellis reads (1.x)")
    with damage(source):
        reading = ReadState(document)
        graph = _Graph(reading, source)
        graph.add(document, None)
        flow = Flow(
            name=str(document.get("name") or ""),
            description=str(document.get("description") or ""),
            mode="chat" if graph.chat else "workflow",
            environment=reading.environment,
            nodes=tuple(graph.nodes),
            edges=tuple(graph.edges),
            carried={KEY: {"document": document}},
        )
        return resolved(flow, reading), reading


class _Graph:
    def __init__(self, reading: ReadState, source: str) -> None:
        self.reading, self.source = reading, source
        self.nodes: list[Node] = []
        self.edges: list[Edge] = []
        records = reading.records.values()
        speaks = any(record["type"] == "output" for record in records)
        ends = [record.get("parameters") or {} for record in records if record["type"] == "end"]
        self.chat = any(
            end.get("terminatePlan") == "useAnswerContent"
            or (speaks and not end.get("node_inputs"))
            for end in ends
        )

    def add(self, level: Data, frame: Frame | None) -> None:
        parent = frame.container.id if frame else ""
        own: dict[str, Node] = {}
        first: dict[str, str] = {}
        for record in level.get("nodes") or ():
            if record["type"] in _NOT_STEPS:
                continue
            with damage(f"{self.source}: node {record['id']}"):
                read = NodeReader(record, self.reading, chat=self.chat).read()
            inner, node = (read, read.container) if isinstance(read, Frame) else (None, read)
            words = {name: str(record.get(name) or "") for name in ("title", "description")}
            chain = [*self.reading.before.pop(node.id, []), node.but(**words)]
            self.nodes += [step.but(parent=parent) for step in chain]
            self.edges += [Edge(source=a.id, target=b.id) for a, b in pairwise(chain)]
            own[node.id], first[node.id] = node, chain[0].id
            if inner:
                self.nodes += [step.but(parent=node.id) for step in inner.steps]
                self.edges += inner.edges
                self.add(record, inner)
        for link in level.get("edges") or ():
            source, target = (str(link.get(end) or "") for end in ("source_node", "target_node"))
            port = _port(own.get(source), link.get("source_port"))
            if frame and source == parent:
                source, port = frame.entry
            if frame and target == parent:
                target = frame.exit
            if target and self.reading.records.get(target, {}).get("type") not in _NOT_STEPS:
                self.edges.append(Edge(source=source, port=port, target=first.get(target, target)))
        for node in own.values():
            if isinstance(node, Classifier):
                self._fold_default(node)

    def _fold_default(self, node: Classifier) -> None:
        """Dify falls back to the first class, so a default edge to that class is implied."""
        edges = [edge for edge in self.edges if edge.source == node.id]
        default, first = (
            {e.target for e in edges if e.port == p} for p in (DEFAULT_PORT, "branch_0")
        )
        if default and default == first:
            classes = {port: name for port, name in node.classes.items() if port != DEFAULT_PORT}
            self.nodes = [n.but(classes=classes) if n.id == node.id else n for n in self.nodes]
            self.edges = [e for e in self.edges if (e.source, e.port) != (node.id, DEFAULT_PORT)]


def _port(node: Node | None, spelled: Any) -> str:
    port = str(spelled).lower() if isinstance(spelled, bool) else str(spelled or "")
    if port == ERROR_PORT:
        return FAIL_PORT
    chooses = isinstance(node, Classifier) or (isinstance(node, Unknown) and not node.on_error)
    plain = port in ("", "loop-output", "batch-output") or (port == DEFAULT_PORT and not chooses)
    return MAIN_PORT if plain else port
