"""The state of one writing: Coze's name for each node and variable, and what was lost."""

import re
from collections import defaultdict
from itertools import count
from typing import Any

from ...model import nodes
from ...model.flow import Flow
from ...model.references import fresh_name, uses
from ...model.scope import Scope
from ...model.values import PLACEHOLDER, Ref
from .read_state import ReadState
from .values import END, ERROR_BODY, START, Data, typed
from .write_slots import lengthened

ITEM, QUERY = "input", "USER_INPUT"
_OUTPUTS: dict[type[nodes.Node], dict[str, str]] = {
    nodes.Llm: {"text": "output"},
    nodes.HttpRequest: {"status_code": "statusCode"},
    nodes.Classifier: {"class_id": "classificationId", "class_name": "classificationId"},
    nodes.Iteration: {"item": ITEM},
}
_ON_ERROR = {"error_message": f"{ERROR_BODY}.errorMessage", "error_type": f"{ERROR_BODY}.errorCode"}
_NOT_ON_COZE = {
    *("usage", "__usage", "__is_success", "__reason", "class_name", "class_id"),
    *("class_label", "selected_case_id", "answer"),
}


class WriteState:
    def __init__(self, flow: Flow, as_read: Flow, reading: ReadState) -> None:
        """`as_read` and `reading` come from reading the flow's Coze document, if any."""
        self.flow, self.scope = flow, Scope(flow)
        self.losses: dict[str, None] = {}
        self.extra_inputs: Data = {}
        """Dify's system variables, which Coze's start node must supply."""
        self.as_read, self.reading = as_read, reading
        self._theirs = {ours: theirs for theirs, ours in self.reading.aliases.items()}
        self.ids = self._ids()
        self.wanted: dict[str, set[str]] = defaultdict(set)
        """The variables that are read, by node."""
        for use in (use for node in flow.nodes for use in uses(node)):
            self.wanted[use.ref.node].add(use.ref.variable)
        loops = [node.id for node in flow.nodes if isinstance(node, nodes.Loop)]
        self.rebuilt = {key for key in loops if _loop(flow, key) != _loop(self.as_read, key)}
        """The loops that are written anew. The rest are as Coze gave them, body and all."""

    def _ids(self) -> dict[str, str]:
        taken = {START, END, *self.scope.nodes, *self.reading.records}
        self._free = (key for key in map(str, count(200001)) if key not in taken)
        start = next((n.id for n in self.flow.nodes if isinstance(n, nodes.Start)), None)

        def coze_id(node: nodes.Node) -> str:
            if node.id == start:
                return START
            usable = re.fullmatch(r"[1-9][0-9]{5,8}", node.id) and node.id not in (START, END)
            return node.id if usable else self.new_id()

        return {key: coze_id(node) for key, node in self.scope.nodes.items()}

    def new_id(self) -> str:
        return next(self._free)

    def kept(self, node: nodes.Node) -> Data:
        """The parameters that the node was read with, if it came from Coze."""
        return self.reading.records.get(node.id, {}).get("parameters") or {}

    def lose(self, node: nodes.Node | None, what: str) -> None:
        self.losses[f"node {node.id}: {what}" if node else what] = None

    def path(self, ref: Ref) -> str:
        """Coze's name for a node's variable: the one that it was read under, or else the usual."""
        for length in (2, 1):
            theirs = self._theirs.get(Ref(ref.node, ref.path[:length]))
            if theirs and theirs.node == ref.node and ref.node not in self.rebuilt:
                return ".".join(theirs.path + ref.path[length:])
        node, (name, *fields) = self.scope.nodes.get(ref.node), ref.path or ("",)
        if isinstance(node, nodes.Llm) and name == "structured_output" and fields:
            return ".".join(fields)
        if isinstance(node, nodes.Aggregator) and name in node.groups:
            return ".".join([name, *fields[1:]])
        if node and node.on_error and name in _ON_ERROR:
            return _ON_ERROR[name]
        lacking = name in _NOT_ON_COZE or name == "structured_output"
        if isinstance(node, nodes.Prompted | nodes.IfElse | nodes.Answer) and lacking:
            self.lose(node, f"Coze's node does not give {name}, which a later node reads")
        if fields and self.scope.type_of(Ref(ref.node, (name,))) == "file":
            self.lose(node, f"Coze's files are bare URLs, so {ref} is the URL")
            fields = []
        return ".".join([_OUTPUTS.get(type(node), {}).get(name, name), *fields])  # type: ignore[arg-type]

    def slot(self, ref: Ref) -> Data:
        """A value in the YAML's spelling."""
        return typed(self.scope.type_of(ref)) | {"value": self._value(ref)}

    def long_slot(self, ref: Ref) -> Data:
        """A value in the canvas's spelling, which some settings keep in the YAML."""
        return lengthened(self.slot(ref))

    def whole(self, node: nodes.Node, value: Any, kind: str = "string") -> Data:
        """A setting that is one reference or one constant, and cannot be a mixture."""
        if isinstance(value, str) and PLACEHOLDER.fullmatch(value):
            return self.slot(Ref.of(value))
        if isinstance(value, str):
            value = PLACEHOLDER.sub(lambda found: self.constant(node, Ref.of(found[1])), value)
        return {"type": kind, "value": value}

    def constant(self, node: nodes.Node, ref: Ref) -> str:
        value = self._value(ref)
        if not isinstance(value, dict):
            return str(value)
        self.lose(node, f"Coze cannot mix {ref} with text here; it is left as text")
        return ref.placeholder

    def _value(self, ref: Ref) -> Any:
        name, path = ref.variable, ".".join(ref.path)
        if ref.node in self.scope.nodes or ref.node not in self.scope.globals:
            return {"path": self.path(ref), "ref_node": self.ids.get(ref.node, ref.node)}
        if ref.node == "sys":
            given = QUERY if name == "query" else f"sys_{name}"
            self.extra_inputs[given] = typed(self.scope.type_of(Ref("sys", (name,))))
            if name != "query":
                self.lose(None, f"Coze has no sys.{name}; it is now the input {given}")
            return {"path": given, "ref_node": START}
        if ref.node == "conversation":
            self.lose(None, f"create the conversation variable {name} as a user variable in Coze")
            return {"path": path, "source": "global_variable_user"}
        if name in self.reading.sources:
            return {"path": path, "source": self.reading.sources[name]}
        variable = self.flow.environment.get(name)
        if variable is None or variable.type == "secret":
            self.lose(
                None, f"env.{name} is secret or undefined, and is left blank where it is used"
            )
            return ""
        value = variable.value
        for field in ref.path[1:]:
            value = value.get(field) if isinstance(value, dict) else None
        return value


class Inputs:
    """A node's named inputs, gathered as its texts mention them."""

    def __init__(self, writing: WriteState, named: dict[str, Ref] | None = None) -> None:
        self._writing, self.refs = writing, dict(named or {})

    def name(self, ref: Ref) -> str:
        for name, known in self.refs.items():
            if known == ref:
                return name
        wanted = re.sub(r"^[^A-Za-z]+|\W", "", ref.parts[-1], flags=re.A)[:24] or "input"
        name = fresh_name(wanted, set(self.refs))
        self.refs[name] = ref
        return name

    def template(self, text: str) -> str:
        return PLACEHOLDER.sub(lambda found: f"{{{{{self.name(Ref.of(found[1]))}}}}}", text)

    def written(self) -> list[Data]:
        return [{"name": name, "input": self._writing.slot(ref)} for name, ref in self.refs.items()]


def _loop(flow: Flow, key: str) -> tuple[Any, ...]:
    """All that decides what a loop does."""
    body = {node.id: node for node in flow.nodes if key in (node.id, node.parent)}
    edges = {edge.key for edge in flow.edges if edge.source in body and edge.source != key}
    refs = (use.ref for node in body.values() for use in uses(node))
    return body, edges, [flow.environment.get(ref.variable) for ref in refs if ref.node == "env"]


def literal(value: Any, kind: str = "string") -> Data:
    return {"type": kind, "value": {"type": "literal", "content": value}}


def constants(values: Data) -> list[Data]:
    kinds: dict[type, str] = {
        bool: "boolean",
        int: "integer",
        float: "float",
        dict: "object",
        list: "list",
    }
    return [
        {"name": name, "input": {"type": kinds.get(type(value), "string"), "value": value}}
        for name, value in values.items()
    ]
