"""The settings that a requirement can name, read from a flow by code."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..model import nodes
from ..model.flow import Flow
from ..model.references import uses
from ..model.scope import Scope
from .credentials import resolved
from .results import Requirement

_Values = Callable[[Any, Flow], Iterable[object]]


def _memory(node: nodes.Llm, flow: Flow) -> list[object]:
    if node.memory is None or flow.mode != "chat":
        return []
    window = node.memory.get("window")
    return [window.get("size") if isinstance(window, dict) and window.get("enabled") else "all"]


def _headers(node: nodes.HttpRequest, _: Flow) -> list[str]:
    names = [line.partition(":")[0] for line in node.headers.splitlines() if line.strip()]
    if config := (node.authorization or {}).get("config"):
        names.append(config.get("header") or "Authorization")
    return names


def _secrets(node: nodes.Node, flow: Flow) -> list[str]:
    declared = {name for name, one in flow.environment.items() if one.type == "secret"}
    return [
        u.ref.variable for u in uses(node) if u.ref.node == "env" and u.ref.variable in declared
    ]


def _parameter(name: str) -> _Values:
    return lambda node, _: [node.model.parameters.get(name)] if node.model else []


def _fail_branch(node: nodes.Node, flow: Flow) -> list[str]:
    is_wired = any(edge.key[:2] == (node.id, nodes.FAIL_PORT) for edge in flow.edges)
    return ["yes"] * (is_wired and node.on_error == nodes.FAIL_PORT)


# By setting: the nodes that can have it, and its values in one of them.
SETTINGS: Mapping[str, tuple[type[nodes.Node], _Values]] = {
    "input": (nodes.Start, lambda node, _: node.inputs),
    "output": (nodes.End, lambda node, _: node.outputs),
    "step": (nodes.Node, lambda node, _: [node.type, node.group]),
    "chatflow": (nodes.Start, lambda _, flow: ["yes"] * (flow.mode == "chat")),
    "memory": (nodes.Llm, _memory),
    "model": (nodes.Prompted, lambda node, _: [node.model and node.model.name]),
    "provider": (
        nodes.Prompted,
        lambda node, _: [node.model and node.model.provider.rpartition("/")[2]],
    ),
    "temperature": (nodes.Prompted, _parameter("temperature")),
    "max_tokens": (nodes.Prompted, _parameter("max_tokens")),
    "method": (nodes.HttpRequest, lambda node, _: [node.method]),
    "url": (nodes.HttpRequest, lambda node, flow: [resolved(node.url, flow)]),
    "header": (nodes.HttpRequest, _headers),
    "json body": (
        nodes.HttpRequest,
        lambda node, _: ["yes"] * ((node.body or {}).get("type") == "json"),
    ),
    "secret": (nodes.Node, _secrets),
    "retries": (nodes.Node, lambda node, _: [node.retries or None]),
    "fail branch": (nodes.Node, _fail_branch),
    "dataset": (nodes.KnowledgeRetrieval, lambda node, _: node.datasets),
    "top_k": (nodes.KnowledgeRetrieval, lambda node, _: [node.top_k]),
}
STRUCTURE = ("input", "output", "step")
"""The settings that a plan decides."""
_SWITCHES = ("chatflow", "json body", "fail branch")


def holders(requirement: Requirement, flow: Flow) -> tuple[list[str], list[str]]:
    """The nodes that have the requirement's setting and value, and those that could and do not."""
    kind, values = SETTINGS[requirement.setting]
    scope = Scope(flow)
    able = [node for node in flow.nodes if isinstance(node, kind) and node.id in scope.reachable]
    having = [
        node.id
        for node in able
        if any(_matches(requirement, str(v)) for v in values(node, flow) if v not in (None, ""))
    ]
    # "Every" cannot mean every node of any type.
    return having, [n.id for n in able if n.id not in having and kind is not nodes.Node]


def _matches(requirement: Requirement, found: str) -> bool:
    wanted, setting = requirement.value.strip(), requirement.setting
    if not wanted or setting in _SWITCHES:
        return True
    if setting in ("input", "output", "secret"):
        return wanted == found
    if setting == "url":
        # In the request, `{order number}` stands for any text.
        parts = re.split(r"\{+[^{}]*\}+|<[^<>]*>", wanted.rstrip("/"))
        return bool(re.search(".*".join(map(re.escape, parts)) + r"(?![\w.-])", found, re.I))
    try:
        return float(wanted) == float(found)
    except ValueError:
        wanted, found = (re.sub(r"[\W_]", "", text.casefold()) for text in (wanted, found))
        return bool(re.fullmatch(rf"{wanted}(\d{{8}})?", found))  # A model's name may be dated.
