"""From a catalogue node to the `data` of a Dify node, with every field that exports have."""

import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from ...model import nodes
from ...model.parts import Condition, Filter, Input, Turn
from ...model.scope import Scope
from ...model.values import ANY, FILE_KINDS, PLACEHOLDER, Ref, empty_value, is_array, item_of
from .carry import Default
from .plugins import DEFAULT_MODEL, RELEASES, binding_of, plugin_of
from .read_node import INPUT_TYPES, Data


def write_node(node: nodes.Node, scope: Scope) -> Data:
    data = {
        "type": node.type,
        "title": node.title or Default("" if isinstance(node, nodes.Marker) else _title(node)),
        "desc": _optional(node.description),
        "selected": Default(False),
    }
    if node.on_error:
        data["error_strategy"] = node.on_error
    if node.retries:
        retry = {"retry_enabled": True, "max_retries": node.retries}
        data["retry_config"] = retry | {"retry_interval": Default(100)}
    return {**(node.model_extra or {}), **data, **_settings(node, scope)}


def stable_id(*parts: object) -> Default:
    """Dify wants a UUID on list items. Ours follow from the place, so that output is repeatable."""
    return Default(str(uuid.uuid5(uuid.NAMESPACE_OID, ascii(parts))))


def _title(node: nodes.Node) -> str:
    return f"{node.type.replace('-', ' ').capitalize()} {node.id}"


def _optional(value: Any) -> Any:
    """An empty setting may be spelled any way, or left out."""
    return value or Default(value)


def _known(scope: Scope, ref: Ref, otherwise: str = "string") -> str:
    found = scope.type_of(ref)
    return otherwise if ANY in found else found


def _bound(variables: Mapping[str, Ref]) -> list[Data]:
    return [{"variable": name, "value_selector": ref.parts} for name, ref in variables.items()]


def _settings(node: nodes.Node, scope: Scope) -> Data:
    match node:
        case nodes.Unknown():
            return node.data
        case nodes.Start():
            return {"variables": _optional([_input(*pair) for pair in node.inputs.items()])}
        case nodes.End():
            return {"outputs": _bound(node.outputs)}
        case nodes.Answer():
            return {"answer": node.text, "variables": Default([])}
        case nodes.Prompted():
            return _prompted(node)
        case nodes.Code():
            return {
                "code_language": node.language,
                "variables": _bound(node.variables),
                "code": node.code,
                "outputs": {
                    k: {"type": v, "children": Default(None)} for k, v in node.outputs.items()
                },
            }
        case nodes.Template():
            return {"variables": _bound(node.variables), "template": node.template}
        case nodes.DocumentExtractor():
            several = is_array(scope.type_of(node.file))
            return {"variable_selector": node.file.parts, "is_array_file": Default(several)}
        case nodes.HttpRequest():
            return _http(node)
        case nodes.IfElse():
            cases = [
                {
                    "case_id": case.port,
                    "id": Default(case.port),
                    "logical_operator": case.join,
                    "conditions": _conditions(case.conditions, scope, f"{node.id} {case.port}"),
                }
                for case in node.cases
            ]
            return {"cases": cases}
        case nodes.ListOperator():
            return _list_operator(node, scope)
        case nodes.Aggregator():
            return _aggregator(node, scope)
        case nodes.Assigner():
            items = [
                {
                    "variable_selector": one.target.parts,
                    "operation": one.operation,
                    "input_type": "variable" if one.source else "constant",
                    "value": one.source.parts or one.value,
                }
                for one in node.assignments
            ]
            return {"version": "2", "items": items}
        case nodes.Container():
            entry = scope.entry(node)
            return {"start_node_id": entry.id if entry else node.start, **_container(node, scope)}
        case nodes.KnowledgeRetrieval():
            return {
                "query_variable_selector": node.query.parts,
                "dataset_ids": list(node.datasets),
                "retrieval_mode": Default("multiple"),
                "multiple_retrieval_config": {
                    "top_k": node.top_k,
                    "reranking_enable": Default(False),
                }
                if node.top_k
                else Default({"top_k": 4, "reranking_enable": False}),
                "single_retrieval_config": Default(None),
            }
        case nodes.Agent():
            return {
                "agent_strategy_provider_name": node.provider,
                "agent_strategy_name": node.strategy,
                "agent_strategy_label": Default(node.strategy),
                "agent_parameters": _arguments(node.arguments, node.variables, "constant"),
                "output_schema": Default(None),
                "plugin_unique_identifier": Default(RELEASES.get(plugin_of(node) or "", "")),
            }
        case nodes.Plugin():
            return _tool(node)
    return {}


def _input(name: str, one: Input) -> Data:
    nearest = "json_object" if is_array(one.type) else one.type
    field = next((key for key, value in INPUT_TYPES.items() if value == one.type), nearest)
    data: Data = {
        "variable": name,
        "label": Default(name),
        "type": "select" if one.options else Default(field) if one.type == "string" else field,
        "required": one.required,
        "options": _optional(list(one.options)),
        "max_length": Default(10 if field == "file-list" else None),
    }
    if one.default is not None:
        data["default"] = one.default
    if "file" in one.type:
        data["allowed_file_types"] = list(one.accepts) or Default(FILE_KINDS)
        data["allowed_file_extensions"] = Default([])
        data["allowed_file_upload_methods"] = Default(["local_file", "remote_url"])
    return data


def _prompted(node: nodes.Prompted) -> Data:
    model = node.model or DEFAULT_MODEL
    completes = isinstance(node, nodes.Llm) and [m.role for m in node.messages] == ["completion"]
    seen = Default(node.vision.parts) if node.vision.node == "sys" else node.vision.parts
    data: Data = {
        "model": {
            "provider": model.provider,
            "name": model.name,
            "mode": "completion" if completes else Default("chat"),
            "completion_params": _optional(model.parameters),
        },
        "vision": {
            "enabled": True,
            "configs": {"detail": Default("high"), "variable_selector": seen},
        }
        if node.vision
        else Default({"enabled": False}),
    }
    if node.memory is not None:
        data["memory"] = node.memory
    match node:
        case nodes.Llm():
            prompt = [_message(one, stable_id(node.id, i)) for i, one in enumerate(node.messages)]
            if completes:
                del prompt[0]["role"], prompt[0]["id"]
            data["prompt_template"] = prompt[0] if completes else prompt
            data["context"] = _switch(node.context, variable_selector=node.context.parts)
            data["variables"] = Default([])
            if node.variables:
                data["prompt_config"] = {"jinja2_variables": _bound(node.variables)}
            if node.output_schema is not None:
                data["structured_output_enabled"] = True
                data["structured_output"] = {"schema": node.output_schema}
        case nodes.Classifier():
            data["query_variable_selector"] = node.query.parts
            data["classes"] = [{"id": port, "name": name} for port, name in node.classes.items()]
            data["instruction"] = _optional(node.instruction)
            data |= {"instructions": Default(""), "topics": Default([])}
        case nodes.Extractor():
            data["query"] = node.query.parts
            data["parameters"] = [
                {"name": k, "type": v.type, "description": v.description, "required": v.required}
                for k, v in node.parameters.items()
            ]
            data["instruction"] = _optional(node.instruction)
            data |= {"reasoning_mode": Default("prompt"), "variables": Default([])}
    return data


def _message(one: Turn, identity: Default) -> Data:
    data = {"id": identity, "role": one.role, "text": one.text}
    if one.jinja is not None:
        data |= {"text": _optional(one.text), "edition_type": "jinja2", "jinja2_text": one.jinja}
    return data


def _switch(enabled: object, **settings: Any) -> Data | Default:
    """A section that keeps its last settings while it is turned off."""
    section = {"enabled": bool(enabled), **settings}
    return section if enabled else Default(section)


def _http(node: nodes.HttpRequest) -> Data:
    return {
        "method": node.method,
        "url": node.url,
        "headers": _optional(node.headers),
        "params": _optional(node.query),
        "body": node.body or Default({"type": "none", "data": []}),
        "authorization": node.authorization or Default({"type": "no-auth", "config": None}),
        "timeout": Default({f"max_{step}_timeout": 0 for step in ("connect", "read", "write")}),
        "variables": Default([]),
    }


def _test(one: Condition | Filter) -> Data:
    value = str(one.value) if type(one.value) in (int, float) else one.value
    return {"comparison_operator": one.operator, "value": Default("") if value is None else value}


def _filters(filters: Iterable[Filter]) -> list[Data]:
    return [{"key": _optional(one.key), **_test(one)} for one in filters]


def _conditions(conditions: Iterable[Condition], scope: Scope, place: str) -> list[Data]:
    written = []
    for index, one in enumerate(conditions):
        data = {
            "id": stable_id(place, index),
            "variable_selector": one.variable.parts,
            "varType": Default(_known(scope, one.variable)),
            **_test(one),
        }
        if one.files:
            tests = enumerate(_filters(one.files))
            data["sub_variable_condition"] = {
                "case_id": stable_id(place, index, "files"),
                "logical_operator": one.files_join,
                "conditions": [{"id": stable_id(place, index, n), **test} for n, test in tests],
            }
        written.append(data)
    return written


def _list_operator(node: nodes.ListOperator, scope: Scope) -> Data:
    items = _known(scope, node.items, "array[string]")
    return {
        "variable": node.items.parts,
        "var_type": Default(items),
        "item_var_type": Default(item_of(items)),
        "filter_by": _switch(node.filters, conditions=_filters(node.filters)),
        "extract_by": _switch(node.pick, serial=node.pick or "1"),
        "order_by": _switch(node.order, key=node.order_key, value=node.order or "asc"),
        "limit": _switch(node.limit is not None, size=10 if node.limit is None else node.limit),
    }


def _aggregator(node: nodes.Aggregator, scope: Scope) -> Data:
    def group(refs: tuple[Ref, ...]) -> Data:
        return {
            "variables": _optional([ref.parts for ref in refs]),
            "output_type": Default(_known(scope, refs[0] if refs else Ref())),
        }

    data = group(node.variables)
    if node.groups:
        groups = [
            {"group_name": name, "groupId": stable_id(node.id, name), **group(refs)}
            for name, refs in node.groups.items()
        ]
        data["advanced_settings"] = {"group_enabled": True, "groups": groups}
    return data


def _container(node: nodes.Container, scope: Scope) -> Data:
    data: Data = {"error_handle_mode": Default("terminated")}
    if isinstance(node, nodes.Iteration):
        data |= {
            "iterator_selector": node.items.parts,
            "output_selector": node.collect.parts,
            "output_type": Default(_known(scope, Ref(node.id, ("output",)), "array[string]")),
            "is_parallel": _optional(node.parallel),
            "parallel_nums": Default(10),
        }
    elif isinstance(node, nodes.Loop):
        variables = [
            {
                "id": stable_id(node.id, name),
                "label": name,
                "var_type": one.type,
                "value_type": "variable" if one.source else "constant",
                "value": one.source.parts
                or (Default(empty_value(one.type)) if one.value is None else one.value),
            }
            for name, one in node.variables.items()
        ]
        data |= {
            "loop_count": node.count,
            "loop_variables": _optional(variables),
            "break_conditions": _conditions(node.until, scope, node.id),
            "logical_operator": node.join,
        }
    return data


def _arguments(arguments: Mapping[str, Any], variables: Mapping[str, Ref], text: str) -> Data:
    written: Data = {}
    for name, value in arguments.items():
        kind: str | Default = Default(text if isinstance(value, str) else "constant")
        if text == "mixed" and isinstance(value, str) and PLACEHOLDER.search(value):
            kind = text
        written[name] = {"type": kind, "value": value}
    return written | {k: {"type": "variable", "value": ref.parts} for k, ref in variables.items()}


def _schema(name: str) -> Data:
    if is_array(name):
        return {"type": "array", "items": _schema(item_of(name))}
    return {} if name == ANY else {"type": name}


def _tool(node: nodes.Plugin) -> Data:
    options: Any
    if isinstance(node, nodes.Tool):
        provider, tool, options = node.provider, node.tool, node.options
        arguments = _arguments(node.arguments, node.variables, "mixed")
    elif binding := binding_of(node):
        provider, tool, options = binding.provider, binding.tool, Default(dict(binding.options))
        values = {theirs: getattr(node, ours) for ours, theirs in binding.parameters.items()}
        arguments = _arguments(values, {}, "mixed")
    else:
        return {name: getattr(node, name) for name in node.settings()}
    data = {
        "type": "tool",
        "provider_id": provider,
        "provider_name": Default(provider),
        "provider_type": Default("builtin"),
        "tool_name": tool,
        "tool_label": Default(tool),
        "tool_configurations": options,
        "tool_parameters": arguments,
    }
    if isinstance(node, nodes.Tool) and node.outputs:
        properties = {name: Default(_schema(kind)) for name, kind in node.outputs.items()}
        data["output_schema"] = {"type": Default("object"), "properties": properties}
    return data
