"""Our own form: short YAML for people to read and edit."""

from collections import Counter
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from ...common.documents import require_version
from ...common.errors import InputError
from ..model.flow import Edge, Flow
from ..model.nodes import CATALOGUE, Node, Unknown
from ..model.parts import Part

VERSION = 2
"""Version 2 added `retries` and `top_k`. A flow that has neither is written as version 1."""
MARK = "trellis_flow"

P = TypeVar("P", bound=Part)


def is_form(data: Any) -> bool:
    return isinstance(data, dict) and MARK in data


def read_form(data: dict[str, Any], source: str) -> Flow:
    require_version(data, MARK, VERSION, source, "a flow")
    carried = _section(data, "carried", dict, source)
    of_nodes, of_edges = (_section(carried, name, dict, source) for name in ("nodes", "edges"))
    nodes = []
    for index, one in enumerate(_section(data, "nodes", list, source)):
        if not isinstance(one, dict):
            raise InputError(f"{source}: nodes[{index}] must be a mapping with an id and a type")
        kind = Unknown if "problem" in one else CATALOGUE.get(str(one.get("type")), Unknown)
        name = str(one.get("id", f"number {index + 1}"))
        fields = {"carried": of_nodes.get(name, {}), **_with_word_ports(one)}
        nodes.append(_validated(kind, fields, f"{source}: node {name}"))
    edges = []
    for index, one in enumerate(_section(data, "edges", list, source)):
        if isinstance(one, str) and (edge := Edge.parse(one)):
            one = {**edge.model_dump(), "carried": of_edges.get(str(edge), {})}
        if not isinstance(one, dict):
            raise InputError(f"{source}: edges[{index}] must read `a -> b` or `a:port -> b`")
        edges.append(_validated(Edge, one, f"{source}: edges[{index}]"))
    rest = {key: data[key] for key in data if key not in (MARK, "nodes", "edges")}
    flow = _validated(Flow, rest | {"carried": carried.get("flow", {})}, source)
    return flow.but(nodes=tuple(nodes), edges=tuple(edges))


def _with_word_ports(node: dict[str, Any]) -> dict[str, Any]:
    """YAML reads an unquoted `port: true` as a boolean."""
    if not isinstance(node.get("cases"), list):
        return node
    cases = [
        {**case, "port": str(case["port"]).lower()}
        if isinstance(case, dict) and isinstance(case.get("port"), bool)
        else case
        for case in node["cases"]
    ]
    return {**node, "cases": cases}


def _section(data: dict[str, Any], name: str, kind: type, source: str) -> Any:
    value = data.get(name) or kind()
    if not isinstance(value, kind):
        raise InputError(f"{source}: {name} must be a {'list' if kind is list else 'mapping'}")
    return value


def _validated(kind: type[P], data: Any, place: str) -> P:
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        problem = first["msg"].removeprefix("Value error, ")
        raise InputError(f"{place}: {'.'.join(map(str, first['loc']))}: {problem}") from error


def write_form(flow: Flow) -> dict[str, Any]:
    """Plain data. What is only carried goes last, out of the reader's way."""
    of_nodes, of_edges = {}, {}
    nodes = []
    ids = Counter(node.id for node in flow.nodes)
    for node in flow.nodes:
        nodes.append(dump_node(node))
        if node.carried and ids[node.id] > 1:
            nodes[-1]["carried"] = node.carried
        elif node.carried:
            of_nodes[node.id] = node.carried
    edges: list[Any] = []
    spellings = Counter(map(str, flow.edges))
    for edge in flow.edges:
        parsed = Edge.parse(str(edge))
        if parsed and parsed.key == edge.key and not (edge.carried and spellings[str(edge)] > 1):
            edges.append(str(edge))
            if edge.carried:
                of_edges[str(edge)] = edge.carried
        else:
            edges.append(edge.model_dump(exclude_defaults=True))
    head = flow.model_dump(exclude_defaults=True, exclude={"nodes", "edges", "carried"})
    is_new = any(node.retries or getattr(node, "top_k", None) is not None for node in flow.nodes)
    data = {MARK: VERSION if is_new else 1, **head, "nodes": nodes, "edges": edges}
    carried = {"flow": flow.carried, "nodes": of_nodes, "edges": of_edges}
    if any(carried.values()):
        data["carried"] = {name: value for name, value in carried.items() if value}
    return data


def dump_node(node: Node) -> dict[str, Any]:
    """A node as our form spells it, without what is only carried."""
    settings = node.model_dump(exclude_defaults=True, exclude={"carried"})
    if isinstance(node, Unknown) and node.type in CATALOGUE:
        settings["problem"] = node.problem
    return {"id": node.id, "type": node.type, **settings}


class _Dumper(yaml.SafeDumper):
    """Python's own emitter, since libyaml's escapes emoji."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        # The parser folds these three into plain line ends unless they are escaped.
        style = '"' if any(c in text for c in "\x85\u2028\u2029") else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def dump_yaml(data: Any) -> str:
    """YAML in the order given, with prompts and code as blocks."""
    return yaml.dump(data, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=1 << 20)
