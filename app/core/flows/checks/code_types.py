"""Just enough type inference over Python to be sure of a fault. In doubt, a type is `any`."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache

from ..model.values import ANY, is_array, item_of

_CONSTANTS = {str: "string", int: "number", float: "number", bool: "boolean"}
_CALLS = {
    **dict.fromkeys(("str", "dumps"), "string"),
    **dict.fromkeys(("len", "int", "float", "round"), "number"),
    **dict.fromkeys(("list", "sorted"), "array[any]"),
    "dict": "object",
    "bool": "boolean",
}
_STRING_METHODS = {
    **dict.fromkeys(("join", "strip", "lower", "upper", "replace", "format"), "string"),
    **dict.fromkeys(("split", "splitlines"), "array[string]"),
}
_TYPE_TESTS = ("isinstance", "hasattr", "type")
_CLASSES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "object": (dict,),
    "file": (dict,),
}


@lru_cache(maxsize=64)
def _assignments(main: ast.AST) -> Mapping[str, list[ast.AST | None]]:
    """What is assigned to each name: an expression, the loop that binds it, or None if unknown."""
    values: dict[int, ast.AST] = {}
    found: dict[str, list[ast.AST | None]] = defaultdict(list)
    for one in ast.walk(main):
        if isinstance(one, ast.Assign):
            values.update({id(target): one.value for target in one.targets})
        elif isinstance(one, ast.AugAssign) and isinstance(one.value, ast.JoinedStr):
            values[id(one.target)] = one.value
        elif isinstance(one, ast.For | ast.comprehension):
            values[id(one.target)] = one
        elif isinstance(one, ast.Name) and isinstance(one.ctx, ast.Store):
            found[one.id].append(values.get(id(one)))
        elif isinstance(one, ast.Lambda | ast.FunctionDef) and one is not main:
            for argument in one.args.args:
                found[argument.arg].append(None)
    return dict(found)


def type_of(value: ast.AST | None, main: ast.AST, given: Mapping[str, str], depth: int = 0) -> str:
    """The flow type of an expression in `main`, whose parameters have the `given` types."""

    def of(inner: ast.AST | None) -> str:
        return type_of(inner, main, given, depth + 1) if depth < 4 else ANY

    def agreed(kinds: set[str]) -> str:
        return kinds.pop() if len(kinds) == 1 else ANY

    def array(items: str) -> str:
        return f"array[{'array' if is_array(items) else items}]"

    match value:
        case ast.Constant():
            return _CONSTANTS.get(type(value.value), ANY)
        case ast.JoinedStr():
            return "string"
        case ast.Dict() | ast.DictComp():
            return "object"
        case ast.List() | ast.Tuple():
            return array(agreed({of(item) for item in value.elts[:8]}))
        case ast.ListComp():
            return array(of(value.elt))
        case ast.For() | ast.comprehension():
            source = of(value.iter)
            return "string" if source == "string" else item_of(source)
        case ast.Name():
            assigned = _assignments(main).get(value.id, [])
            kinds = {of(one) for one in assigned} if len(assigned) < 5 else {ANY}
            return agreed(kinds | ({given[value.id]} if value.id in given else set()))
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(ast.Name("json"), name)):
            return _CALLS.get(name, ANY)
        case ast.Call(func=ast.Attribute(owner, name)) if name in _STRING_METHODS:
            return _STRING_METHODS[name] if of(owner) == "string" else ANY
    return ANY


def misuses(main: ast.FunctionDef, given: Mapping[str, str]) -> Iterator[tuple[int, str]]:
    """Operations that must raise for their operand's type. Code that asks a value's type, or
    catches the error, expects more than one."""
    asked = {
        name.id
        for call in ast.walk(main)
        if isinstance(call, ast.Call) and getattr(call.func, "id", "") in _TYPE_TESTS
        for argument in call.args[:1]
        for name in ast.walk(argument)
        if isinstance(name, ast.Name)
    }
    given = {**given, **dict.fromkeys(asked, ANY)}
    pending: list[ast.AST] = list(main.body)
    while pending:
        one = pending.pop()
        if not isinstance(one, ast.Try):
            pending.extend(ast.iter_child_nodes(one))
            if problem := _misuse(one, main, given):
                yield getattr(one, "lineno", 0), problem


def _misuse(one: ast.AST, main: ast.AST, given: Mapping[str, str]) -> str | None:
    for walked in _iterated(one):
        if (found := type_of(walked, main, given)) in ("number", "boolean"):
            return f"{ast.unparse(walked)} is {found}, which has no items"
        if found == "string" and getattr(walked, "id", "") in list_parameters(main):
            return f"{ast.unparse(walked)} is string, and main takes it for a list"
    match one:
        case ast.Attribute(value=ast.Name(id=name) as owner, attr=attribute):
            found = type_of(owner, main, given)
            classes = (list, tuple) if is_array(found) else _CLASSES.get(found, ())
            if classes and not any(hasattr(kind, attribute) for kind in classes):
                return f"{name} is {found}, which has no attribute {attribute!r}"
        case ast.Subscript(value=ast.Name(id=name) as owner, slice=ast.Constant(value=key)):
            found = type_of(owner, main, given)
            if isinstance(key, str) and (found in ("string", "number") or is_array(found)):
                return f"{name} is {found}, which has no key {key!r}"
        case ast.Call(
            func=ast.Attribute(ast.Name("json"), "loads"), args=[ast.Name(id=name) as text]
        ):
            found = type_of(text, main, given)
            if found not in (ANY, "string"):
                return f"{name} is {found}, and json.loads takes text"
        case ast.Call(func=ast.Attribute(ast.Constant(str()), "join"), args=[ast.Name() as parts]):
            found = type_of(parts, main, given)
            if parts.id in given and item_of(found) not in (ANY, "string"):
                return f"{parts.id} is {found}, and join takes strings"
        case ast.Call(func=ast.Name("open"), args=[ast.Name(id=name) as path, *_]):
            if type_of(path, main, given) in ("file", "array[file]"):
                return f"{name} describes a file, and is not its path"
        case ast.BinOp(left, ast.Add(), right):
            kinds = {type_of(side, main, given) for side in (left, right)}
            if "string" in kinds and ANY not in kinds and len(kinds) > 1:
                return f"+ cannot join {' and '.join(sorted(kinds))}"
    return None


def list_parameters(main: ast.AST) -> list[str]:
    """The parameters that are annotated as lists."""
    return [
        one.arg
        for one in (main.args.args if isinstance(main, ast.FunctionDef) else ())
        if one.annotation and ast.unparse(one.annotation).lower().startswith("list")
    ]


def _iterated(one: ast.AST) -> list[ast.expr]:
    match one:
        case ast.For():
            return [one.iter]
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            return [loop.iter for loop in one.generators]
        case ast.Subscript():
            return [one.value]
        case ast.Call(func=ast.Name("zip")):
            return one.args
        case ast.Call(func=ast.Name("len" | "enumerate" | "sum" | "sorted" | "list" | "set")):
            return one.args[:1]
        case ast.Call(func=ast.Name("map" | "filter")):
            return one.args[1:]
        case ast.Call(func=ast.Attribute(ast.Constant(str()), "join")):
            return one.args
    return []
