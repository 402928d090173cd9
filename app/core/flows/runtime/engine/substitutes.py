"""Our changes to graphon's nodes: stand-ins, a probe's steering, and offline document reading."""

import re
from collections.abc import Mapping
from typing import Any

from graphon.entities.base_node_data import BaseNodeData
from graphon.enums import NodeExecutionType
from graphon.enums import WorkflowNodeExecutionStatus as Status
from graphon.model_runtime.entities.llm_entities import LLMUsage
from graphon.node_events.base import NodeRunResult
from graphon.nodes.base.node import Node
from graphon.variables.template_resolution import convert_template

from ....llm.model import Reply, Request
from ...model.nodes import FAIL_PORT, MAIN_PORT
from ...model.values import Ref
from ..agent import AgentTool, run_agent
from ..fixtures import names_of
from ..host import Host
from ..placeholders import placeholder
from ..stand_ins import branches_on_platform, runs_as_loop
from ..trace import CannotRun
from .files import FileStore, plain

# graphon reads these through `unstructured`, which reports usage and downloads a language model.
_READ_ONLINE = (".doc", ".eml", ".epub", ".msg", ".ppt", ".pptx")
_REPLACEABLE = (
    *("code", "template-transform", "http-request", "document-extractor"),
    *("list-operator", "if-else"),
)


class StandIn(Node[BaseNodeData]):
    """Takes its outputs from the host, or runs an agent's loop."""

    node_type = "trellis-stand-in"

    def __init__(self, *, host: Host, files: FileStore, **common: Any) -> None:
        super().__init__(**common)
        self.node_type = self.node_data.type
        self._host, self._files = host, files
        if host.access.placeholders and branches_on_platform(host.scope, self.id):
            self.execution_type = NodeExecutionType.BRANCH

    @classmethod
    def version(cls) -> str:
        return "1"

    def _run(self) -> NodeRunResult:
        data = self.node_data.model_dump()
        arguments = self._arguments(data)
        for name, value in arguments.items():
            if isinstance(value, str):
                self._host.secrets.add_field(name, value)
        host, names = self._host, names_of(self.id, data)
        is_replaced = host.probing or host.has_fixture(self.id, data)
        if not is_replaced and runs_as_loop(host.scope.nodes[self.id], names, host.access):
            return self._run_agent(arguments | {"memory": data.get("memory")})
        outputs = host.stand_in(self.id, data, arguments)
        outputs = {name: self._files.admit(value) for name, value in outputs.items()}
        return NodeRunResult(status=Status.SUCCEEDED, inputs=arguments, outputs=outputs)

    def _run_agent(self, arguments: dict[str, Any]) -> NodeRunResult:
        host, usage = self._host, LLMUsage.empty_usage()

        def ask(request: Request) -> Reply:
            reply = host.complete(self.id, request)
            usage.prompt_tokens += reply.usage.prompt
            usage.completion_tokens += reply.usage.completion
            return reply

        def call(tool: AgentTool, given: dict[str, Any]) -> str:
            fixed = {name: self._resolve(value) for name, value in tool.settings.items()}
            return host.agent_call(self.id, tool, given | fixed)

        tools = host.agent_tools(self.id, arguments)
        text, messages = run_agent(arguments, tools, host.history, ask, call)
        return NodeRunResult(
            status=Status.SUCCEEDED,
            inputs={"query": arguments.get("query")},
            process_data={"prompts": [{"role": m.role, "text": m.content} for m in messages]},
            outputs={"text": text, "files": [], "json": []},
            llm_usage=usage,
        )

    def _arguments(self, data: Mapping[str, Any]) -> dict[str, Any]:
        given: dict[str, Any] = {}
        for section in ("tool_configurations", "tool_parameters", "agent_parameters", "arguments"):
            given |= data.get(section) or {}
        if selector := data.get("query_variable_selector"):
            given["query"] = {"type": "variable", "value": selector}
        for entry in data.get("variables") or ():
            if isinstance(entry, dict) and "value_selector" in entry:
                given[entry["variable"]] = {"type": "variable", "value": entry["value_selector"]}
        values = {name: self._resolve(value) for name, value in given.items()}
        return plain({name: value for name, value in values.items() if value is not None})

    def _resolve(self, parameter: Any) -> Any:
        pool = self.runtime_state.variable_pool
        if not isinstance(parameter, dict) or "value" not in parameter:
            parameter = {"value": parameter}
        value = parameter["value"]
        if parameter.get("type") == "variable" and value:
            return pool.get(value)
        return convert_template(pool, value).text if isinstance(value, str) else value


def steer(node: Any, host: Host, files: FileStore) -> None:
    """Make a node leave by the port that the probe chose, and an iteration enter its body."""
    run, port = node._run, (host.ports or {}).get(node.id)

    def fail() -> NodeRunResult:
        host.notes[node.id] = "made to fail"
        return NodeRunResult(status=Status.FAILED, error="placeholder", error_type="placeholder")

    def branch() -> NodeRunResult:
        # The conditions are still evaluated, since that is how a bad one shows itself.
        result = run()
        if result.edge_source_handle != port:
            host.notes[node.id] = f"made to take {port}"
        return result.model_copy(update={"edge_source_handle": port})

    def iterate() -> Any:
        pool, selector = node.runtime_state.variable_pool, node.node_data.iterator_selector
        items = pool.get(selector)
        if items is not None and not items.value:
            kind = host.scope.type_of(Ref.of(selector))
            node.node_data.iterator_selector = [node.id, "placeholders"]
            kind = kind if kind.startswith("array") else "array[string]"
            pool.add(node.node_data.iterator_selector, files.admit(placeholder(kind)))
        return run()

    if port == "fail-branch":
        node._run = fail
    elif port and node.node_type == "if-else":
        node._run = branch
    elif node.node_type == "iteration":
        node._run = iterate


def tolerate(node: Any, host: Host, files: FileStore) -> None:
    """Give placeholders if the node lacks its service, or fails on what a placeholder went into."""
    run = node._run

    def attempt() -> NodeRunResult:
        with host.tolerating() as lacks:
            try:
                result = run()
            except Exception as error:  # noqa: BLE001  The engine makes any of them a failure.
                kind = type(error).__name__
                result = NodeRunResult(status=Status.FAILED, error=str(error), error_type=kind)
        failed = result.status == Status.FAILED and not host.halted
        # An export leaves out keys and addresses, without which no request can even be made.
        unsent = node.node_type == "http-request" and not (host.access.hosts or result.outputs)
        if not (lacks or (failed and (unsent or host.rests_on_placeholder(node.id)))):
            return result
        reason = re.split(r": (?:to allow|serve|pass|name)|; give", (*lacks, result.error)[0])[0]
        outputs = {k: files.admit(v) for k, v in host.placeholders(node.id, reason).items()}
        port = MAIN_PORT
        if node.execution_type == NodeExecutionType.BRANCH:
            ports = (edge.port for edge in host.scope.outgoing[node.id] if edge.port != FAIL_PORT)
            port = next(ports, port)
        return NodeRunResult(
            status=Status.SUCCEEDED, inputs=result.inputs, outputs=outputs, edge_source_handle=port
        )

    if isinstance(node, StandIn) or node.node_type in _REPLACEABLE:
        node._run = attempt


def guard_documents(node: Any, host: Host) -> None:
    run = node._run

    def extract() -> NodeRunResult:
        given = node.runtime_state.variable_pool.get(node.node_data.variable_selector)
        value = given.value if given is not None else []
        with host.serving(node.id):
            for file in value if isinstance(value, list) else [value]:
                kind = getattr(file, "extension", None)
                if kind in _READ_ONLINE or kind == "":
                    raise CannotRun(
                        f"{file.filename} cannot be read offline: "
                        "save it as PDF, DOCX or text, or give this node's text with --fixtures"
                    )
        return run()

    if not isinstance(node, StandIn):
        node._run = extract
