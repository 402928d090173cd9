"""Faults that only a Dify file can have: fields that its engine requires, and unsafe ids."""

from collections.abc import Iterator

from ....common.findings import Finding
from ...checks.codes import error
from ...model.changes import Repair
from ...model.flow import Flow
from ...model.nodes import Node, Unknown
from ...model.references import rename, safe_ids, uses
from ...model.values import empty_value
from .carry import completed
from .document import KEY, write_dify

# Dify's node schemas refuse a node without these. `*` stands for each item of a list.
_MODEL = ("model.provider", "model.name", "model.mode")
_REQUIRED = {
    "start": ("variables.*.label",),
    "end": ("outputs",),
    "answer": ("answer",),
    "llm": (*_MODEL, "prompt_template", "context.enabled"),
    "question-classifier": _MODEL,
    "parameter-extractor": (
        *_MODEL,
        "reasoning_mode",
        "parameters.*.description",
        "parameters.*.required",
    ),
    "code": ("variables", "code_language", "outputs"),
    "template-transform": ("variables", "template"),
    "http-request": ("method", "authorization.type", "headers", "params"),
    "if-else": ("cases.*.logical_operator",),
    "list-operator": ("filter_by", "order_by", "limit"),
    "variable-aggregator": ("output_type", "variables"),
    "iteration": ("start_node_id",),
    "loop": ("start_node_id", "loop_count", "break_conditions", "logical_operator"),
    "tool": (
        "provider_type",
        "provider_name",
        "tool_label",
        "tool_configurations",
        "tool_parameters",
    ),
}


def _lacks(value: object, path: list[str]) -> bool:
    if not path:
        return False
    if path[0] == "*":
        return isinstance(value, list) and any(_lacks(item, path[1:]) for item in value)
    if not isinstance(value, dict) or path[0] not in value:
        return "*" not in path
    return _lacks(value[path[0]], path[1:])


def _gaps(flow: Flow) -> Iterator[tuple[Node, list[str]]]:
    records = write_dify(flow)["workflow"]["graph"]["nodes"]
    records = [one for one in records if one.get("type") != "custom-note"]
    for node, record in zip(flow.nodes, records, strict=False):
        data = record.get("data", {})
        required = () if isinstance(node, Unknown) else _REQUIRED.get(data.get("type"), ())
        lacking = [path for path in required if _lacks(data, path.split("."))]
        if not isinstance(record.get("id"), str):
            lacking.append("an id in quotes")
        if lacking:
            yield node, [path.replace(".*", "") for path in lacking]


def _valueless(flow: Flow) -> list[tuple[str, str]]:
    """The section and name of each variable that the file gives no value."""
    workflow = write_dify(flow.but(nodes=(), edges=()))["workflow"]
    return [
        (section, str(one["name"]))
        for section in ("environment", "conversation")
        for one in workflow.get(f"{section}_variables") or ()
        if one.get("value") is None
    ]


def _unsafe(flow: Flow) -> dict[str, str]:
    new = safe_ids(flow)
    in_text = {use.ref.node for node in flow.nodes if new for use in uses(node) if use.in_text}
    return {name: new[name] for name in new if name in in_text}


def audit(flow: Flow) -> list[Finding]:
    if KEY not in flow.carried:
        return []
    return (
        [
            error("missing-field", node.id, f"Dify requires {', '.join(fields)}", "add it")
            for node, fields in _gaps(flow)
        ]
        + [
            error(
                "missing-field",
                "flow",
                f"the {section} variable {name} has no value",
                "give it one",
            )
            for section, name in _valueless(flow)
        ]
        + [
            error(
                "unsafe-id",
                old,
                "Dify leaves placeholders with this id as text",
                f"rename it {new}",
            )
            for old, new in _unsafe(flow).items()
        ]
    )


def _filled(node: Node, fields: list[str]) -> Node:
    sections = {field.partition(".")[0] for field in fields}
    return node.but(carried=node.carried | {KEY: completed(node.carried.get(KEY, {}), sections)})


def mend(flow: Flow) -> tuple[Flow, list[Repair]]:
    if KEY not in flow.carried:
        return flow, []
    gaps = {node.id: fields for node, fields in _gaps(flow)}
    nodes = (_filled(node, gaps[node.id]) if node.id in gaps else node for node in flow.nodes)
    names = _unsafe(flow)
    changes = [Repair("missing-field", name, f"added {', '.join(gaps[name])}") for name in gaps]
    changes += [Repair("unsafe-id", old, f"renamed it {new}") for old, new in names.items()]
    for section, name in _valueless(flow):
        variables = getattr(flow, section)
        filled = variables[name].model_copy(update={"value": empty_value(variables[name].type)})
        flow = flow.but(**{section: variables | {name: filled}})
        changes.append(Repair("missing-field", "flow", f"set {name} to {filled.value!r}"))
    return rename(flow.but(nodes=tuple(nodes)), names), changes
