"""Conditions in branches, loops and list filters: each operator must suit its operand's type."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

from ...common.findings import Finding
from ..model.nodes import Classifier, IfElse, ListOperator, Loop, Node
from ..model.parts import Condition, Filter
from ..model.scope import Scope
from ..model.values import ANY, FILE_ATTRIBUTES, FILE_KINDS, is_array, item_of
from .codes import error, warning

UNARY = ("empty", "not empty", "null", "not null", "exists", "not exists")
NUMERIC = ("=", "≠", ">", "<", "≥", "≤")
_TEXTUAL = ("contains", "not contains", "start with", "end with", "is", "is not", "in", "not in")
OPERATORS = (*_TEXTUAL, "all of", *NUMERIC, *UNARY)


def condition_operators(found: str) -> tuple[str, ...]:
    """What the engine can evaluate on a variable of this type."""
    if is_array(found):
        return ("contains", "not contains", "all of", *UNARY)
    return {
        "string": (*_TEXTUAL, "all of", *UNARY),
        "number": (*NUMERIC, *UNARY),
        "boolean": ("is", "is not", "=", "≠", *UNARY),
        "object": UNARY,
        "file": UNARY,
    }.get(found, OPERATORS)


def filter_operators(found: str, key: str) -> tuple[str, ...]:
    """What the engine can filter an array's items of this type by."""
    if found == "file":
        if key in ("type", "transfer_method"):
            return ("in", "not in")
        found = FILE_ATTRIBUTES.get(key, ANY)
    textual = (*_TEXTUAL, "empty", "not empty")
    kinds = {"string": textual, "number": NUMERIC, "boolean": ("is", "is not")}
    return kinds.get(found, (*textual, *NUMERIC))


def check_conditions(node: Node, scope: Scope) -> Iterator[Finding]:
    if isinstance(node, IfElse):
        for case in node.cases:
            if not case.conditions:
                yield warning(
                    "bad-condition", node.id, f"case {case.port} tests nothing", "add a test"
                )
            for one in case.conditions:
                yield from _condition(node, one, scope)
        yield from _never_taken(node, scope)
    elif isinstance(node, Loop):
        for one in node.until:
            yield from _condition(node, one, scope)
    elif isinstance(node, ListOperator):
        yield from _list(node, item_of(scope.type_of(node.items)))


def is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError, OverflowError):
        return isinstance(value, str) and "{{#" in value
    return True


def _test(
    node: Node, one: Condition | Filter, on: str, allowed: tuple[str, ...]
) -> Iterator[Finding]:
    if one.operator not in allowed:
        message = f"{one.operator!r} cannot test {on}"
        yield error("bad-condition", node.id, message, f"use one of: {', '.join(allowed)}")
    elif one.operator in NUMERIC and "boolean" not in on and not is_number(one.value):
        message = f"{on} is compared with {one.value!r:.40}, which is not a number"
        yield error("bad-condition", node.id, message, "compare it with a number")
    elif isinstance(one.value, dict) or (
        isinstance(one.value, list) and not all(isinstance(item, str) for item in one.value)
    ):
        yield error("bad-condition", node.id, f"{one.value!r:.40} cannot be compared", "use text")
    elif isinstance(one, Filter) and one.key == "type" and isinstance(one.value, list):
        message = f"no file is of the kind {' or '.join(one.value)!r}"
        if not set(one.value) & {*FILE_KINDS, "custom"}:
            yield error("bad-condition", node.id, message, f"use {', '.join(FILE_KINDS)}")


def _condition(node: Node, one: Condition, scope: Scope) -> Iterator[Finding]:
    found = scope.type_of(one.variable)
    if not one.variable:
        yield error("bad-condition", node.id, "a condition tests no variable", "choose one")
    yield from _test(node, one, f"{one.variable} ({found})", condition_operators(found))
    if found == "array[file]" and one.operator not in UNARY and not one.files:
        yield error("bad-condition", node.id, "it says nothing of the files", "add a test of them")
    if found == "string" and one.operator in ("in", "not in") and not isinstance(one.value, list):
        yield error("bad-condition", node.id, f"{one.operator!r} needs a list", "give it one")
    for test in one.files:
        yield from _test(node, test, f"a file's {test.key}", OPERATORS)


def _never_taken(node: IfElse, scope: Scope) -> Iterator[Finding]:
    simple = [(case.port, case.conditions[0]) for case in node.cases if len(case.conditions) == 1]
    for (earlier, first), (port, test) in combinations(simple, 2):
        if _implies(test, first, scope.type_of(test.variable)):
            message = f"case {port} is never taken, since {earlier} holds whenever it does"
            yield error("bad-condition", node.id, message, "test the narrower case first")
    for port, test in simple:
        source = scope.nodes.get(test.variable.node)
        if isinstance(source, Classifier) and test.variable.path == ("class_name",):
            names = list(source.classes.values())
            if test.operator == "is" and test.value not in names and "{{#" not in f"{test}{names}":
                message = f"case {port} is never taken: {source.id} has no class {test.value!r:.40}"
                yield error("bad-condition", node.id, message, "use a class's exact name")


def _implies(test: Condition, other: Condition, found: str) -> bool:
    """Whether `other` must hold if `test` does, as `contains VALID` must if `is INVALID` does."""
    if test.variable != other.variable or test.files or other.files:
        return False
    words = found == "string" and isinstance(test.value, str) and isinstance(other.value, str)
    if words and other.operator == "contains" and test.operator in ("contains", "is"):
        return other.value in test.value
    return test == other


def _list(node: ListOperator, items: str) -> Iterator[Finding]:
    if items == "object":
        message = f"{node.items} holds objects, which a list operator refuses"
        yield error("type-mismatch", node.id, message, "use a code node")
    for one in node.filters:
        on = f"a file's {one.key}" if items == "file" else f"{items} items"
        yield from _test(node, one, on, filter_operators(items, one.key))
    keys = [one.key for one in node.filters] + ([node.order_key] if node.order else [])
    for key in keys if items == "file" else ():
        if key not in FILE_ATTRIBUTES:
            fix = f"use one of {', '.join(FILE_ATTRIBUTES)}"
            yield error("bad-condition", node.id, f"files have no attribute {key!r}", fix)
    if (
        node.pick
        and "{{#" not in node.pick
        and not (node.pick.isdecimal() and node.pick.strip("0"))
    ):
        yield error("invalid-value", node.id, f"pick is {node.pick!r}", "count from 1")
