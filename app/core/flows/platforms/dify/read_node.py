"""From the `data` of a Dify node to a catalogue node's settings."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from ...model import nodes
from ...model.values import ANY, Ref
from .plugins import BINDINGS

Data = dict[str, Any]

INPUT_TYPES = {
    "paragraph": "string",
    "text-input": "string",
    "select": "string",
    "external_data_tool": "string",
    "number": "number",
    "checkbox": "boolean",
    "json_object": "object",
    "file": "file",
    "file-list": "array[file]",
}
# After another operation is chosen, an assignment may keep the value that it had.
_TAKE_A_VALUE = ("over-write", "set", "append", "extend", "+=", "-=", "*=", "/=")
_OLD_TYPES = {"bool": "boolean", "select": "string", "integer": "number", "float": "number"}


def read_node(node_id: str, parent: str, data: Data) -> nodes.Node:
    """A node that cannot be read as its type says is kept whole, with the reason."""
    name = str(data.get("type") or "")
    common = {
        "id": node_id,
        "parent": parent,
        "title": str(data.get("title") or ""),
        "description": str(data.get("desc") or ""),
    }
    if data.get("error_strategy") in ("fail-branch", "default-value"):
        common["on_error"] = data["error_strategy"]
    problem = ""
    if name in _READERS:
        try:
            settings = {"type": name, **_READERS[name](data)}
            if isinstance(retry := data.get("retry_config"), dict) and retry.get("retry_enabled"):
                settings["retries"] = retry.get("max_retries")
            given = {key: value for key, value in settings.items() if value is not None}
            return nodes.CATALOGUE[settings["type"]].model_validate(common | given)
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        except KeyError as error:
            problem = f"an entry lacks {error}"
        except (TypeError, AttributeError, ValueError):
            problem = "a setting has the wrong shape"
    rest = {k: v for k, v in data.items() if k not in ("type", "title", "desc", "selected")}
    return nodes.Unknown.model_validate(
        common | {"type": name, "data": {str(k): v for k, v in rest.items()}, "problem": problem}
    )


def read_variables(entries: Any) -> Data:
    return {
        one["name"]: {"type": one.get("value_type") or ANY, "value": one.get("value")}
        for one in entries or []
    }


def _selector(value: Any) -> Ref:
    if isinstance(value, str) and value:
        raise TypeError("a selector is a list")
    return Ref.of(value)


def _bound(entries: Any) -> Data:
    return {one["variable"]: _selector(one.get("value_selector")) for one in entries or []}


def _if_enabled(section: Any) -> Data:
    return section if section and section.get("enabled") else {}


def _start(data: Data) -> Data:
    inputs = {
        one["variable"]: {
            "type": INPUT_TYPES.get(one["type"], f"{one['type']} (not a form field)"),
            "required": bool(one.get("required")),
            "default": None if one.get("default") == "" else one.get("default"),
            "options": (one.get("options") or ()) if one["type"] == "select" else (),
            "accepts": (one.get("allowed_file_types") or ()) if "file" in one["type"] else (),
        }
        for one in data.get("variables") or []
    }
    return {"inputs": inputs}


def _prompted(data: Data) -> Data:
    model, vision = data.get("model") or {}, _if_enabled(data.get("vision"))
    seen = (vision.get("configs") or {}).get("variable_selector", ["sys", "files"])
    return {
        "model": {
            "provider": model.get("provider") or "",
            "name": model.get("name") or "",
            "parameters": model.get("completion_params") or {},
        },
        "vision": _selector(seen) if vision else None,
        "memory": data.get("memory"),
    }


def _turn(one: Data) -> Data:
    """A message in Jinja keeps the plain text that it had before, which is never sent."""
    jinja = one.get("jinja2_text") or "" if one.get("edition_type") == "jinja2" else None
    return {"role": one["role"], "text": "" if jinja else one.get("text") or "", "jinja": jinja}


def _llm(data: Data) -> Data:
    prompt = data.get("prompt_template") or []
    turns = [{**prompt, "role": "completion"}] if isinstance(prompt, dict) else prompt
    structured = data.get("structured_output_enabled") or data.get("structured_output_switch_on")
    return _prompted(data) | {
        "messages": list(map(_turn, turns)),
        "context": _selector(_if_enabled(data.get("context")).get("variable_selector")),
        "variables": _bound((data.get("prompt_config") or {}).get("jinja2_variables")),
        "output_schema": (data.get("structured_output") or {}).get("schema")
        if structured
        else None,
    }


def _classifier(data: Data) -> Data:
    return _prompted(data) | {
        "query": _selector(data.get("query_variable_selector")),
        "classes": {one["id"]: one["name"] for one in data.get("classes") or []},
        "instruction": data.get("instruction"),
    }


def _extractor(data: Data) -> Data:
    parameters = {
        one["name"]: {
            "type": _OLD_TYPES.get(one["type"], one["type"]),
            "description": one.get("description") or "",
            "required": bool(one.get("required")),
        }
        for one in data.get("parameters") or []
    }
    return _prompted(data) | {
        "query": _selector(data.get("query")),
        "parameters": parameters,
        "instruction": data.get("instruction"),
    }


def _code(data: Data) -> Data:
    return {
        "language": data.get("code_language"),
        "variables": _bound(data.get("variables")),
        "code": data.get("code"),
        "outputs": {name: one["type"] for name, one in (data.get("outputs") or {}).items()},
    }


def _http(data: Data) -> Data:
    body, authorization = data.get("body") or {}, data.get("authorization") or {}
    return {
        "method": (data.get("method") or "get").lower(),
        "url": data.get("url"),
        "headers": data.get("headers"),
        "query": data.get("params"),
        "body": None if body.get("type", "none") == "none" else body,
        "authorization": None
        if authorization.get("type", "no-auth") == "no-auth"
        else authorization,
    }


def _test(one: Data) -> Data:
    return {"operator": one.get("comparison_operator") or "", "value": one.get("value")}


def _filters(entries: Any) -> list[Data]:
    return [{"key": one.get("key") or "", **_test(one)} for one in entries or []]


def _conditions(entries: Any) -> list[Data]:
    return [
        {
            "variable": _selector(one.get("variable_selector")),
            **_test(one),
            "files": _filters((inner := one.get("sub_variable_condition") or {}).get("conditions")),
            "files_join": inner.get("logical_operator") or "and",
        }
        for one in entries or []
    ]


def _if_else(data: Data) -> Data:
    # Before Dify had ELIF, the one case was written on the node itself.
    cases = [{**data, "case_id": "true"}] if data.get("cases") is None else data["cases"]
    return {
        "cases": [
            {
                "port": one["case_id"],
                "join": one.get("logical_operator") or "and",
                "conditions": _conditions(one.get("conditions")),
            }
            for one in cases
        ]
    }


def _list_operator(data: Data) -> Data:
    order = _if_enabled(data.get("order_by"))
    return {
        "items": _selector(data.get("variable")),
        "filters": _filters(_if_enabled(data.get("filter_by")).get("conditions")),
        "pick": _if_enabled(data.get("extract_by")).get("serial"),
        "order": order.get("value"),
        "order_key": order.get("key"),
        "limit": _if_enabled(data.get("limit")).get("size"),
    }


def _aggregator(data: Data) -> Data:
    advanced = data.get("advanced_settings") or {}
    if advanced.get("group_enabled"):
        groups = advanced.get("groups") or []
        return {"groups": {g["group_name"]: list(map(_selector, g["variables"])) for g in groups}}
    return {"variables": list(map(_selector, data.get("variables") or []))}


def _assigner(data: Data) -> Data:
    if "items" not in data and "assigned_variable_selector" in data:
        only = {
            "target": _selector(data["assigned_variable_selector"]),
            "operation": data.get("write_mode") or "over-write",
            "source": _selector(data.get("input_variable_selector")),
        }
        return {"assignments": [only]}
    return {
        "assignments": [
            {
                "target": _selector(one.get("variable_selector")),
                "operation": one["operation"],
                **_source_or_value(
                    one["operation"] in _TAKE_A_VALUE and one.get("input_type"), one.get("value")
                ),
            }
            for one in data.get("items") or []
        ]
    }


def _source_or_value(kind: Any, value: Any) -> Data:
    return {"source": _selector(value)} if kind == "variable" and value else {"value": value}


def _loop(data: Data) -> Data:
    variables = {
        one["label"]: {
            "type": one["var_type"],
            **_source_or_value(one.get("value_type"), one.get("value")),
        }
        for one in data.get("loop_variables") or []
    }
    return {
        "start": data.get("start_node_id"),
        "count": data.get("loop_count"),
        "variables": variables,
        "until": _conditions(data.get("break_conditions")),
        "join": data.get("logical_operator"),
    }


def _arguments(entries: Any) -> Data:
    split: Data = {"arguments": {}, "variables": {}}
    for name, one in (entries or {}).items():
        if one and one.get("type") == "variable" and isinstance(one.get("value"), list):
            split["variables"][name] = _selector(one["value"])
        elif one:
            split["arguments"][name] = one.get("value")
    return split


def _tool(data: Data) -> Data:
    split = _arguments(data.get("tool_parameters"))
    arguments = split["arguments"]
    for binding in BINDINGS:
        if (
            (binding.provider, binding.tool) == (data.get("provider_id"), data.get("tool_name"))
            and not split["variables"]
            and set(arguments) == set(binding.parameters.values())
            and all(isinstance(value, str) for value in arguments.values())
        ):
            settings = {ours: arguments[theirs] for ours, theirs in binding.parameters.items()}
            return {"type": binding.kind.model_fields["type"].default, **settings, **binding.when}
    declared = (data.get("output_schema") or {}).get("properties") or {}
    return split | {
        "provider": data.get("provider_id"),
        "tool": data.get("tool_name"),
        "options": data.get("tool_configurations"),
        "outputs": {name: _schema_type(one) for name, one in declared.items()},
    }


def _schema_type(schema: Any) -> str:
    name = schema.get("type") if isinstance(schema, dict) else None
    if name == "array":
        return f"array[{_schema_type(schema.get('items'))}]"
    return _OLD_TYPES.get(name, name) if isinstance(name, str) else ANY


_READERS: dict[str, Callable[[Data], Data]] = {
    "start": _start,
    "end": lambda data: {"outputs": _bound(data.get("outputs"))},
    "answer": lambda data: {"text": data.get("answer")},
    "llm": _llm,
    "question-classifier": _classifier,
    "parameter-extractor": _extractor,
    "code": _code,
    "template-transform": lambda data: {
        "variables": _bound(data.get("variables")),
        "template": data.get("template"),
    },
    "document-extractor": lambda data: {"file": _selector(data.get("variable_selector"))},
    "http-request": _http,
    "if-else": _if_else,
    "list-operator": _list_operator,
    "variable-aggregator": _aggregator,
    # The aggregator's first name, from before Dify had an assigner.
    "variable-assigner": lambda data: {"type": "variable-aggregator", **_aggregator(data)},
    "assigner": _assigner,
    "iteration": lambda data: {
        "start": data.get("start_node_id"),
        "items": _selector(data.get("iterator_selector")),
        "collect": _selector(data.get("output_selector")),
        "parallel": data.get("is_parallel"),
    },
    "loop": _loop,
    **{name: lambda _: {} for name in ("iteration-start", "loop-start", "loop-end")},
    "knowledge-retrieval": lambda data: {
        "query": _selector(data.get("query_variable_selector")),
        "datasets": data.get("dataset_ids"),
        "top_k": (data.get("multiple_retrieval_config") or {}).get("top_k"),
    },
    "tool": _tool,
    "agent": lambda data: {
        "provider": data.get("agent_strategy_provider_name"),
        "strategy": data.get("agent_strategy_name"),
        **_arguments(data.get("agent_parameters")),
    },
}
