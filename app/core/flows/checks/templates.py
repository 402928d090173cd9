"""Jinja templates: that they compile, and that their variables are bound."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache

from jinja2 import Environment, TemplateSyntaxError
from jinja2 import nodes as jinja

from ...common.findings import Finding
from ..model.nodes import Llm, Node, Template
from ..model.scope import Scope
from ..model.values import ANY, Ref, is_array, item_of
from .codes import error, warning

_CLASSES: dict[str, type] = {"string": str, "number": float}


@cache
def _environment() -> Environment:
    # Only its parser is used. Compiling would evaluate constants, such as `9 ** 9 ** 9`.
    return Environment()


@lru_cache(maxsize=256)
def parse_template(text: str) -> tuple[jinja.Template, frozenset[str]] | str:
    """A template's tree and the names that it takes from outside, or why it does not compile."""
    environment = _environment()
    try:
        tree = environment.parse(text)
        bound, loaded = set[str](), set[str]()
        for one in tree.find_all((jinja.Name, jinja.Filter, jinja.Test, jinja.Macro)):
            if isinstance(one, jinja.Filter | jinja.Test):
                kind = type(one).__name__.lower()
                if one.name not in getattr(environment, f"{kind}s"):
                    return f"line {one.lineno}: Jinja has no {kind} {one.name!r}"
            elif isinstance(one, jinja.Name | jinja.Macro):
                (loaded if getattr(one, "ctx", "") == "load" else bound).add(one.name)
    except TemplateSyntaxError as problem:
        return f"line {problem.lineno}: {problem.message}"
    except (RecursionError, ValueError):
        return "it is nested too deeply, or holds too long a number"
    own = {"loop", "caller", "varargs", "kwargs", "self", *environment.globals}
    return tree, frozenset(loaded - bound - own)


def check_templates(node: Node, scope: Scope) -> Iterator[Finding]:
    if isinstance(node, Template):
        yield from _template(node, node.template, node.variables, scope)
    elif isinstance(node, Llm):
        for message in node.messages:
            if message.jinja:
                yield from _template(node, message.jinja, node.variables, scope)


def _tested(test: jinja.Node) -> Iterator[str]:
    """The names that a condition tests as they are: `a`, `not a`, `a is defined and a.b`."""
    if isinstance(test, jinja.Name):
        yield test.name
    elif isinstance(test, jinja.Test | jinja.Not | jinja.And | jinja.Or):
        for part in test.iter_child_nodes():
            yield from _tested(part)


def _template(
    node: Node, text: str, variables: Mapping[str, Ref], scope: Scope
) -> Iterator[Finding]:
    parsed = parse_template(text)
    if isinstance(parsed, str):
        fix = "bind a variable and write {{ name }}" if "{{#" in text else "correct the Jinja"
        yield error("template-syntax", node.id, parsed, fix)
        return
    tree, names = parsed
    # An unbound name prints as nothing, but a field of one, or a sum with one, raises.
    strict = {
        part.name
        for one in tree.find_all((jinja.Getattr, jinja.Getitem, jinja.Call, jinja.Add, jinja.Sub))
        for part in (getattr(one, "node", None), getattr(one, "left", None))
        if isinstance(part, jinja.Name)
    }
    tests = (one.test for one in tree.find_all((jinja.If, jinja.CondExpr)))  # type: ignore[attr-defined]
    guarded = {name for test in tests for name in _tested(test)}
    for name in sorted(names - variables.keys()):
        report = error if name in strict - guarded else warning
        yield report("template-variable", node.id, f"{name} is not bound", "add it to variables")
    types = {name: scope.type_of(variables[name]) for name in names & variables.keys()}
    for line, problem, is_sure in _misuses(tree, types, guarded):
        report = error if is_sure else warning
        yield report("template-variable", node.id, f"line {line}: {problem}", "convert it first")


def _misuses(
    tree: jinja.Template, types: dict[str, str], guarded: set[str]
) -> Iterator[tuple[int, str, bool]]:
    """Loops over what is no list, and fields of what is no object, which print as nothing.
    Each has its line, and whether it is surely a fault: a loop over text takes its letters."""
    assigned = Counter(one.name for one in tree.find_all(jinja.Name) if one.ctx != "load")
    for loop in tree.find_all(jinja.For):
        if isinstance(loop.iter, jinja.Name) and loop.iter.name not in guarded:
            found = types.get(loop.iter.name, ANY)
            if found in ("string", "number"):
                problem = f"{loop.iter.name} is {found}, and not a list to loop over"
                yield loop.lineno, problem, found == "number"
            elif isinstance(loop.target, jinja.Name) and assigned[loop.target.name] == 1:
                types[loop.target.name] = item_of(found)
    for field in tree.find_all(jinja.Getattr):
        if isinstance(field.node, jinja.Name) and field.node.name not in guarded:
            found = types.get(field.node.name, ANY)
            kind = list if is_array(found) else _CLASSES.get(found)
            if kind and not hasattr(kind, field.attr):
                problem = f"{field.node.name} is {found}, which has no {field.attr!r}"
                yield field.lineno, problem, True
