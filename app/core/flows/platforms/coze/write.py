"""From a Flow to Coze's document, which has one start, one end, and no port that leads nowhere."""

import json
from collections import defaultdict

from ...model import nodes
from ...model.flow import Flow
from ...model.layout import layout
from ...model.references import uses
from ...model.values import Ref
from .read import carried_document, read_with_notes
from .rules import original
from .values import (
    BRANCH_ON_ERROR,
    CONTAINERS,
    DEFAULT_ON_ERROR,
    DEFAULT_PORT,
    END,
    ERROR_BODY,
    ERROR_PORT,
    KEY,
    START,
    SUCCESS,
    Data,
    all_records,
    case_port,
    damage,
    typed,
)
from .write_node import NodeWriter, merge
from .write_state import QUERY, Inputs, WriteState

_SCALE, _BODY_BELOW, _STEP = 1.6, 220, 480
_VERSIONS = {"llm": "3", "code": "v2"}


def write_document(flow: Flow) -> tuple[Data, list[str]]:
    """The document, and what it cannot express. An unchanged flow gets its original document."""
    kept = carried_document(flow) or {"nodes": []}
    writing = WriteState(flow, *read_with_notes(kept, "carried"))
    with damage(f"the flow {flow.name}".strip()):
        document = original(flow) or kept | _Document(writing).write()
    platforms = {*flow.carried, *(key for node in flow.nodes for key in node.carried)}
    for platform in sorted(platforms - {KEY}):
        writing.lose(None, f"notes, positions and settings that only {platform} has are left out")
    return document, list(writing.losses)


class _Document:
    def __init__(self, writing: WriteState) -> None:
        self.writing, self.scope, self.ids = writing, writing.scope, writing.ids
        self.boxes = layout(self.scope)
        self.as_read = {node.id: node for node in writing.as_read.nodes}
        top = self.scope.children[""]
        self.ends: list[nodes.Node] = [node for node in top if isinstance(node, nodes.End)]
        answers = [node for node in writing.flow.nodes if isinstance(node, nodes.Answer)]
        if not self.ends and len(answers) == 1 and answers[0] in top:
            self.ends = [one for one in answers if not self.scope.outgoing[one.id]]
        self.whole: set[str] = set()
        self.finish = self._finish()
        self.ids |= {node.id: self.finish[0]["id"] for node in self.ends}

    def write(self) -> Data:
        writing = self.writing
        graph = self._level("", self.finish[0]["id"])
        graph["nodes"] += self.finish
        graph["nodes"] += [
            one for one in writing.reading.records.values() if one["type"] == "comment"
        ]
        if len(self.finish) > 1:
            graph["edges"].append({"source_node": self.finish[0]["id"], "target_node": END})
        if QUERY in writing.extra_inputs:
            graph["mode"] = "chatflow"
            writing.extra_inputs["CONVERSATION_NAME"] = typed("string")
        for record in graph["nodes"]:
            if record["id"] == START and writing.extra_inputs:
                outputs = writing.extra_inputs | record["parameters"].get("node_outputs", {})
                record["parameters"] = record["parameters"] | {"node_outputs": outputs}
        self._name_omissions({str(record["id"]) for record in all_records(graph["nodes"])})
        return graph

    def _name_omissions(self, written: set[str]) -> None:
        writing, flow = self.writing, self.writing.flow
        for node in flow.nodes:
            placed = self.ids[node.id] in written and self.scope.nodes[node.id] is node
            if not (placed or isinstance(node, nodes.Marker) or node.parent in self.whole):
                writing.lose(node, "it is left out: its id is taken, or its container is missing")
            if extra := sorted((node.model_extra or {}).keys() - {"default_value"}):
                writing.lose(node, f"its settings {', '.join(extra)} are left out")
            if isinstance(node, nodes.Start) and (
                menus := [k for k, v in node.inputs.items() if v.options]
            ):
                writing.lose(node, f"Coze's inputs have no fixed options: {', '.join(menus)}")
            if isinstance(node, nodes.Container) and node.parent:
                writing.lose(node, "Coze refuses a loop within a loop; move it to a sub-workflow")
        kept = {edge.key for edges in self.scope.outgoing.values() for edge in edges}
        for edge in flow.edges:
            if edge.key not in kept:
                writing.lose(None, f"the edge {edge} is left out: it has no end in its container")
        if own := [name for name in flow.environment if name not in writing.as_read.environment]:
            writing.lose(None, f"Coze has no environment; written in where used: {', '.join(own)}")

    def _finish(self) -> list[Data]:
        """The one end, after a merge if several ends give one output from different sources."""
        writing = self.writing
        right = max((box.x + box.width for box in self.boxes.values()), default=0) * _SCALE
        end: Data = {
            "id": END,
            "type": "end",
            "title": "End",
            "position": {"x": right + _STEP, "y": 0},
        }
        if len(self.ends) == 1:
            if self.ends[0].id == END and self._is_as_read(self.ends[0]):
                return [writing.reading.records[END]]
            end = self._head(self.ends[0], "end") | {"id": END}
            if isinstance(self.ends[0], nodes.Answer):
                _, answer = NodeWriter(self.ends[0], writing).write()
                return [end | {"parameters": answer | {"terminatePlan": "useAnswerContent"}}]
        elif self.ends:
            writing.lose(
                None, f"Coze has one end, so {', '.join(n.id for n in self.ends)} are joined"
            )
        sources: dict[str, dict[Ref, None]] = defaultdict(dict)
        for node in self.ends:
            for name, ref in node.outputs.items() if isinstance(node, nodes.End) else ():
                sources[name][ref] = None
        groups = {name: tuple(refs) for name, refs in sources.items() if len(refs) > 1}
        inputs = Inputs(
            writing, {name: next(iter(refs)) for name, refs in sources.items()}
        ).written()
        end["parameters"] = {"terminatePlan": "returnVariables", "node_inputs": inputs}
        if not groups:
            return [end]
        joined = {"id": writing.new_id(), "type": "variable_merge", "title": "Join the ends"}
        for entry in inputs:
            if entry["name"] in groups:
                entry["input"]["value"] = {"path": entry["name"], "ref_node": joined["id"]}
        place = {"position": {"x": right, "y": 0}}
        return [joined | place | {"parameters": merge(groups, writing)}, end]

    def _level(self, parent: str, exit_id: str, kind: str = "") -> Data:
        """Write the nodes of one container. Ports that lead nowhere are connected to `exit_id`."""
        records, edges = [], []
        for node in self.scope.children.get(parent, ()):
            if node in self.ends:
                continue
            if isinstance(node, nodes.Marker):
                source, ports = exit_id, {nodes.MAIN_PORT: [f"{kind}-function-inline-output"]}
            else:
                records.append(self._record(node))
                source, ports = self.ids[node.id], _ports(node, records[-1]["type"])
            leaving = self.scope.outgoing[node.id]
            if isinstance(node, nodes.Unknown) and any(e.port not in ports for e in leaving):
                ports.pop(nodes.MAIN_PORT)
            for ours, spellings in ({e.port: [e.port] for e in leaving} | ports).items():
                targets = [self.ids[edge.target] for edge in leaving if edge.port == ours]
                for port in spellings:
                    for target in dict.fromkeys(targets or [exit_id]):
                        edges.append(_edge(source, port, target, kind if target == exit_id else ""))
        container = self.scope.nodes.get(parent)
        entry = self.scope.entry(container) if isinstance(container, nodes.Container) else None
        if entry and not isinstance(entry, nodes.Marker):
            edges.append(_edge(exit_id, f"{kind}-function-inline-output", self.ids[entry.id], ""))
        return {"nodes": records, "edges": edges}

    def _is_as_read(self, node: nodes.Node) -> bool:
        """Whether Coze's own record still says what this node does."""
        reading, flow = self.writing.reading, self.writing.flow
        if node.id not in reading.records or self.as_read.get(node.id) != node:
            return False
        for ref in (use.ref for use in uses(node)):
            if ref.node == "env":
                was = self.writing.as_read.environment.get(ref.variable)
                if flow.environment.get(ref.variable) != was:
                    return False
            elif ref.node not in reading.records or ref.node in self.writing.rebuilt:
                return False
        return node.id not in self.writing.rebuilt

    def _head(self, node: nodes.Node, kind: str) -> Data:
        box, kept = self.boxes[node.id], self.writing.reading.records.get(node.id, {})
        head = {
            "id": self.ids[node.id],
            "type": kind,
            "title": node.title or (f"{node.type} {node.id}" if node.id[:1].isdigit() else node.id),
            "description": node.description,
            "position": {"x": round(box.x * _SCALE), "y": round(box.y * _SCALE)},
        }
        if kind in _VERSIONS:
            head["version"] = _VERSIONS[kind]
        if kind in CONTAINERS:
            head["canvas_position"] = {
                "x": round(box.x * _SCALE),
                "y": round(box.y * _SCALE) + _BODY_BELOW,
            }
        return head | {k: kept[k] for k in ("icon", "position", "canvas_position") if k in kept}

    def _record(self, node: nodes.Node) -> Data:
        kept = self.writing.reading.records.get(node.id, {})
        if kept and self._is_as_read(node):
            record = kept | {"id": self.ids[node.id]}
            if isinstance(node, nodes.Loop):
                self.whole.add(node.id)
                return record
        elif kept and isinstance(node, nodes.Unknown):
            if node.data != getattr(self.as_read.get(node.id), "data", None):
                self.writing.lose(
                    node, "only Coze knows this node's settings; changes are left out"
                )
            record = kept | self._head(node, kept["type"])
        else:
            kind, parameters = NodeWriter(node, self.writing).write()
            if kept.get("type") == kind:
                unmodelled = {
                    k: v for k, v in kept.get("parameters", {}).items() if k != "node_inputs"
                }
                parameters = unmodelled | parameters
            record = self._head(node, kind) | {"parameters": self._on_error(node, parameters)}
        if isinstance(node, nodes.Container):
            record |= self._level(node.id, record["id"], record["type"])
        return record

    def _on_error(self, node: nodes.Node, parameters: Data) -> Data:
        setting = parameters.get("settingOnError") or {}
        if not node.on_error:
            cleared = {"settingOnError": setting | {"switch": False, "processType": 1}}
            return parameters | cleared if setting else parameters
        process = BRANCH_ON_ERROR if node.on_error == nodes.FAIL_PORT else DEFAULT_ON_ERROR
        defaults = {
            self.writing.path(Ref(node.id, (one["key"],))): one.get("value")
            for one in (node.model_extra or {}).get("default_value") or ()
        }
        data = json.dumps(defaults, ensure_ascii=False, default=str)
        fields = {name: typed("string") for name in ("errorMessage", "errorCode")}
        outputs = {ERROR_BODY: typed("object") | {"properties": fields}, SUCCESS: typed("boolean")}
        return parameters | {
            "settingOnError": setting | {"switch": True, "processType": process, "dataOnErr": data},
            "node_outputs": parameters.get("node_outputs", {}) | outputs,
        }


def _ports(node: nodes.Node, kind: str) -> dict[str, list[str]]:
    """Each of the node's ports, with the ports of Coze's that lead where it does."""
    if isinstance(node, nodes.IfElse):
        ports = {case.port: [case_port(index)] for index, case in enumerate(node.cases)}
        return ports | {nodes.ELSE_PORT: ["false"]}
    if isinstance(node, nodes.Classifier):
        classes = (port for port in node.classes if port != DEFAULT_PORT)
        ports = {port: [f"branch_{index}"] for index, port in enumerate(classes)}
        # Dify's classifier takes its first class when it is unsure.
        unsure = DEFAULT_PORT if DEFAULT_PORT in node.classes else next(iter(ports), DEFAULT_PORT)
        ports.setdefault(unsure, []).append(DEFAULT_PORT)
    else:
        fails = node.on_error == nodes.FAIL_PORT
        main = f"{kind}-output" if kind in CONTAINERS else DEFAULT_PORT if fails else ""
        ports = {port: [main] for port in node.branches()}
    return ports | ({nodes.FAIL_PORT: [ERROR_PORT]} if nodes.FAIL_PORT in node.ports() else {})


def _edge(source: str, port: str, target: str, container: str) -> Data:
    edge = {"source_node": source, "target_node": target, "source_port": port}
    edge["target_port"] = container and f"{container}-function-inline-input"
    return {key: value for key, value in edge.items() if value}
