"""From a Flow to Chat2Workflow's JSON, which can say much less."""

from collections import Counter
from typing import Any

from ...model import nodes
from ...model.flow import Flow
from ...model.references import rename
from ...model.scope import Scope
from ...model.values import PLACEHOLDER, Ref
from .read import read_chat2workflow
from .shapes import PARAMETERS


def write_chat2workflow(flow: Flow) -> tuple[dict[str, Any], list[str]]:
    """The data, and what it leaves out: found by reading it back and comparing."""
    numbers = _numbers(Scope(flow))
    renamed = rename(flow, numbers)
    by_id = Scope(renamed).nodes
    records = [{"id": n.id, "type": n.type, "param": _param(n)} for n in renamed.nodes]
    edges = []
    for edge in renamed.edges:
        ports = by_id[edge.source].ports() if edge.source in by_id else ()
        index = ports.index(edge.port) if edge.port in ports else len(ports)
        edges.append([edge.source, index, edge.target])
    data = {"nodes_info": records, "edges": edges}

    losses = [
        f"the flow's {name} is left out"
        for name in ("description", "mode", "environment", "conversation", "carried")
        if getattr(flow, name) != getattr(Flow(), name)
    ]
    echoes, faults = read_chat2workflow(data, "the new file")
    ids = {new: old for old, new in numbers.items()}
    losses += (
        f"node {ids.get(fault.where, fault.where)}: {fault.problem}; {fault.remedy}"
        for fault in faults
        if fault.severity == "error"
    )
    for original, node, echo in zip(flow.nodes, renamed.nodes, echoes.nodes, strict=False):
        if isinstance(echo, nodes.Unknown):
            losses.append(f"node {original.id}: {echo.problem}; written as it is")
        elif lost := [
            name
            for name in ("title", "description", "on_error", *node.settings())
            if _meaning(node, name) != _meaning(echo, name)
        ]:
            losses.append(f"node {original.id}: {', '.join(lost)} not kept in full")
    return data, losses


def _meaning(node: nodes.Node, name: str) -> Any:
    value = getattr(node, name, None)
    if name == "cases":
        return [(case.join, case.conditions) for case in value or ()]
    return list(value.values()) if name == "classes" and value else value


def _numbers(scope: Scope) -> dict[str, str]:
    """Ids count from 1; inside an iteration they extend its id, and its start comes first."""
    numbers: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for node in sorted(
        scope.nodes.values(),
        key=lambda node: (len(scope.containers(node.id)), not isinstance(node, nodes.Marker)),
    ):
        prefix = f"{numbers[node.parent]}-" if node.parent in numbers else ""
        counts[prefix] += 1
        numbers[node.id] = f"{prefix}{counts[prefix]}"
    return numbers


def _ref(ref: Ref) -> list[str]:
    return [".".join(ref.path), ref.node] if ref else []


def _param(node: nodes.Node) -> dict[str, Any]:
    if isinstance(node, nodes.Unknown):
        return node.data
    if node.type not in PARAMETERS:
        return node.model_dump(exclude_defaults=True, include=set(node.settings()))
    if isinstance(node, nodes.Llm):
        system = [one.text for one in node.messages if one.role == "system"]
        rest = [one.text for one in node.messages if one.role != "system"]
        param: dict[str, Any] = {"system": "\n\n".join(system), "user": "\n\n".join(rest)}
    elif isinstance(node, nodes.ListOperator):
        steps = [["filter_by", one.operator, one.value] for one in node.filters]
        rest_steps = {"extract_by": node.pick, "order_by": node.order, "limit": node.limit}
        steps += [[name, value] for name, value in rest_steps.items() if value]
        param = {"variable": _ref(node.items), "operator": steps[0] if steps else []}
    else:
        known = PARAMETERS[node.type].items()
        param = {key: _spelled(getattr(node, setting), shape) for key, (setting, shape) in known}
    return {**(node.model_extra or {}), **param}


def _spelled(value: Any, shape: str) -> Any:
    match shape:
        case "ref":
            return _ref(value)
        case "refs":
            return [_ref(ref) for ref in value]
        case "address" if PLACEHOLDER.fullmatch(value):
            return _ref(Ref.of(value))
        case "bindings":
            return [[name, _ref(ref)] for name, ref in value.items()]
        case "declarations":
            return [[name, getattr(one, "type", one)] for name, one in value.items()]
        case "classes":
            return list(value.values())
        case "parameters":
            return [[one.description, name, one.type] for name, one in value.items()]
        case "cases":
            return [
                [
                    case.join if len(case.conditions) > 1 else None,
                    [
                        [_ref(one.variable), one.operator] + ([] if wanted is None else [wanted])
                        for one in case.conditions
                        for wanted in [one.files[0].value if one.files else one.value]
                    ],
                ]
                for case in value
            ]
    return value
