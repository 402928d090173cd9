"""Builds graphon's nodes, each wired to the host and to nothing else."""

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from graphon.dsl.entities import DslCodeSettings
from graphon.dsl.node_factory import _code_limits
from graphon.entities.base_node_data import BaseNodeData
from graphon.enums import NodeExecutionType
from graphon.nodes.base.node import Node
from graphon.nodes.http_request.config import build_http_request_config
from graphon.nodes.question_classifier import QuestionClassifierNodeDependencies
from graphon.runtime.init_params import InitParams
from graphon.runtime.runtime_state import RuntimeState
from pydantic import ValidationError

from ..host import Host
from .chat import Memory
from .files import FileStore
from .services import CodeService, HttpService, LlmService, TemplateService
from .substitutes import StandIn, guard_documents, steer, tolerate

# Dify implements these outside graphon, against services that only it has.
PLATFORM_TYPES = ("knowledge-retrieval", "agent")


def node_class(data: Mapping[str, Any]) -> Any:
    """graphon's own class for a node, if it has one."""
    kind, version = data["type"], str(data.get("version") or "1")
    if kind == "document-extractor":  # It brings pandas, which most flows should not wait for.
        importlib.import_module("graphon.nodes.document_extractor")
    if kind == "assigner" and "items" in data:
        version = "2"
    if kind == "variable-assigner":  # The aggregator's old name.
        kind = "variable-aggregator"
    versions = Node.get_node_type_classes_mapping().get(kind)
    return versions.get(version, versions["latest"]) if versions else None


@dataclass(frozen=True)
class NodeFactory:
    host: Host
    files: FileStore
    init_params: InitParams
    runtime_state: RuntimeState
    strict: bool
    """Hold to graphon's schema even the settings that a run does not leave to graphon."""

    def with_runtime_state(self, runtime_state: RuntimeState) -> "NodeFactory":
        return replace(self, runtime_state=runtime_state)

    def with_graph_config(self, graph_config: Mapping[str, Any]) -> "NodeFactory":
        scoped = self.init_params.model_copy(update={"graph_config": graph_config})
        return replace(self, init_params=scoped)

    def validate_node(self, config: Mapping[str, Any]) -> NodeExecutionType:
        data = self._data(config)
        kind = node_class(data)
        if kind is None or (data["type"] == "tool" and not self.strict):
            return NodeExecutionType.EXECUTABLE
        try:
            kind.validate_node_data(data)
        except ValidationError as error:
            raise ValueError(f"node {config['id']}: {explain(error)}") from error
        return kind.execution_type

    def create_node(self, config: Mapping[str, Any]) -> Node:
        key, data = config["id"], self._data(config)
        kind = node_class(data)
        build: Callable[..., Node]
        if self._is_replaced(kind, key, data):
            build = partial(StandIn, data=BaseNodeData(**data), host=self.host, files=self.files)
        else:
            settings = kind.validate_node_data(data)
            build = partial(kind, data=settings, **self._services(key, settings))
        node = build(node_id=key, init_params=self.init_params, runtime_state=self.runtime_state)
        if node.node_type == "document-extractor":
            guard_documents(node, self.host)
        if self.host.probing:
            steer(node, self.host, self.files)
        elif self.host.access.placeholders:
            tolerate(node, self.host, self.files)
        return node

    def _data(self, config: Mapping[str, Any]) -> dict[str, Any]:
        data = config["data"].model_dump()
        if data["type"] == "start" and not self.strict:
            # The inputs are already checked, and graphon would fetch a URL in an input's schema.
            data["variables"] = []
        return data

    def _is_replaced(self, kind: Any, key: str, data: Mapping[str, Any]) -> bool:
        if kind is None or data["type"] in ("tool", "human-input"):
            return True
        if kind.execution_type != NodeExecutionType.EXECUTABLE:
            return False
        unsent = self.host.probing and data["type"] == "http-request"
        return unsent or self.host.has_fixture(key, data)

    def _services(self, key: str, settings: Any) -> dict[str, Any]:
        host, files = self.host, self.files
        model = getattr(settings, "model", None)
        llm = LlmService(host, key, getattr(model, "completion_params", {}))
        speaker: dict[str, Any] = {"model_instance": llm, "prompt_message_serializer": llm}
        if getattr(settings, "memory", None) and host.memory:
            speaker["memory"] = Memory(host)
        match settings.type:
            case "llm":
                return speaker | {
                    "llm_file_saver": None,
                    "jinja2_template_renderer": TemplateService(host, key),
                    "default_query_selector": ("sys", "query"),
                }
            case "parameter-extractor":
                llm.schema = settings.get_parameter_json_schema()
                return speaker
            case "question-classifier":
                steered = (host.ports or {}).get(key)
                ids = [entry.id for entry in settings.classes]
                llm.schema = _classification([steered] if steered in ids else ids)
                return {
                    "dependencies": QuestionClassifierNodeDependencies(
                        template_renderer=TemplateService(host, key), llm_file_saver=None, **speaker
                    )
                }
            case "template-transform":
                return {"jinja2_template_renderer": TemplateService(host, key)}
            case "code":
                limits = _code_limits(DslCodeSettings())
                return {"code_executor": CodeService(host, key), "code_limits": limits}
            case "document-extractor":
                return {"http_client": HttpService(host, key)}
            case "http-request":
                header = getattr(settings.authorization.config, "header", "")
                return {
                    "http_request_config": build_http_request_config(),
                    "http_client": HttpService(host, key, header),
                    "tool_file_manager_factory": lambda: files,
                    "file_manager": files,
                    "file_reference_factory": files,
                }
        return {}


def explain(error: ValidationError) -> str:
    """Pydantic's own text runs to many lines, and quotes values that may be secret."""
    problems = [f"{'.'.join(map(str, p['loc']))}: {p['msg']}" for p in error.errors()]
    return "; ".join(problems[:3])


def _classification(ids: list[Any]) -> dict[str, Any]:
    fields = {"category_name": {"type": "string"}, "category_id": {"type": "string", "enum": ids}}
    return {"type": "object", "properties": fields, "required": list(fields)}
