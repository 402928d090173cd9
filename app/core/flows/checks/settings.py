"""Each node's settings against what the catalogue says of its type."""

from collections.abc import Iterator
from difflib import get_close_matches

from ...common.findings import Finding
from ..model.nodes import (
    CATALOGUE,
    Aggregator,
    Assigner,
    Classifier,
    End,
    Llm,
    Loop,
    Node,
    Prompted,
    Tool,
    Unknown,
)
from ..model.scope import Scope
from ..model.values import is_array
from .codes import error, warning

_ROLES = ("system", "user", "assistant", "completion")
_OPERATIONS = (
    *("over-write", "set", "clear", "append", "extend", "remove-first", "remove-last"),
    *("+=", "-=", "*=", "/="),
)


def check_settings(node: Node, scope: Scope) -> Iterator[Finding]:
    if isinstance(node, Unknown):
        if node.problem:
            yield error("malformed-node", node.id, node.problem, "write it as its type describes")
        elif not node.type:
            yield error("malformed-node", node.id, "it has no type", "give it one")
        elif node.type.startswith("coze-"):
            fix = "give its outputs with --fixtures to run it here"
            yield warning("unknown-type", node.id, "only Coze can run this node", fix)
        else:
            message = f"{node.type!r} is not a type that Trellis knows, so it is kept unchecked"
            close = get_close_matches(node.type, CATALOGUE, 1, 0.8)
            fix = f"use {close[0]}" if close else "try it on its platform"
            yield warning("unknown-type", node.id, message, fix)
        return
    for name in node.model_extra or {}:
        close = get_close_matches(name, node.settings(), 1)
        fix = f"use {close[0]}" if close else "remove it"
        yield warning("unknown-setting", node.id, f"{node.type} has no setting {name!r}", fix)
    for name in node.needs:
        if not getattr(node, name):
            yield error("missing-setting", node.id, f"{name} is empty", "fill it in")
    for name, key, value in invalid_choices(node):
        if name == "inputs" and is_array(value) and "coze" in scope.flow.carried:
            continue  # Coze's forms take any array, and Dify's only files.
        what = f"the type of {key}" if key is not None else name
        allowed = ", ".join(filter(None, node.choices[name]))
        yield error("invalid-value", node.id, f"{what} is {value!r:.60}", f"use one of {allowed}")
    if isinstance(node, Prompted) and node.model and not node.model.name:
        yield error("missing-setting", node.id, "no model is chosen", "name one")
    match node:
        case Llm():
            if node.memory is None and not any(m.text.strip() or m.jinja for m in node.messages):
                report = warning if node.vision else error  # The files alone make a message.
                yield report("missing-setting", node.id, "the prompt is empty", "write one")
            for role in (one.role for one in node.messages if one.role not in _ROLES):
                yield error("invalid-value", node.id, f"no role is {role!r}", "use system or user")
        case Classifier() if len(node.classes) == 1:
            yield warning("missing-setting", node.id, "there is one class", "add another")
        case Aggregator() if not node.variables and not node.groups:
            yield error("missing-setting", node.id, "variables is empty", "fill it in")
        case End() if not node.outputs:
            yield warning("missing-setting", node.id, "there are no outputs", "name the results")
        case Assigner():
            for one in node.assignments:
                if not one.target:
                    yield error("missing-setting", node.id, "a target is empty", "name a variable")
                if one.operation not in _OPERATIONS:
                    fix = f"use one of {', '.join(_OPERATIONS)}"
                    yield error("invalid-value", node.id, f"no operation is {one.operation!r}", fix)
        case Tool() if unset := [name for name, value in node.options.items() if value is None]:
            message = f"the option {unset[0]} is null, which recent Dify engines refuse"
            yield warning("invalid-value", node.id, message, "set it, or remove it")
        case Loop() if node.count < 0:
            yield error("invalid-value", node.id, f"count is {node.count}", "use 1 or more")


def invalid_choices(node: Node) -> Iterator[tuple[str, str | None, str]]:
    """The setting, the variable within it if any, and the value that is not allowed."""
    for name, allowed in node.choices.items():
        setting = getattr(node, name)
        if isinstance(setting, dict):
            for key, one in setting.items():
                if (value := one if isinstance(one, str) else one.type) not in allowed:
                    yield name, key, value
        elif setting and setting not in allowed:
            yield name, None, setting
