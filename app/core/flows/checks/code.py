"""Code nodes: syntax, the signature of `main`, what it returns, and the names that it uses."""

import ast
import builtins
import re
import symtable
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from ...common.findings import Finding
from ..model.nodes import Code, Node
from ..model.scope import Scope
from ..model.values import placeholders
from .code_types import misuses, type_of
from .codes import error, warning

# Dify's runner imports these before the node's code, and its sandbox installs the others.
_PRELOADED = {"json", "os", "sys", "traceback", "b64decode", "ctypes"}
_INSTALLED = {"httpx", "requests", "jinja2"}


@dataclass(frozen=True)
class Program:
    tree: ast.Module
    main: ast.FunctionDef | ast.AsyncFunctionDef | None
    undefined: tuple[str, ...]

    @property
    def parameters(self) -> list[str]:
        arguments = [*self.main.args.args, *self.main.args.kwonlyargs] if self.main else []
        return [one.arg for one in arguments]

    @property
    def required(self) -> list[str]:
        if self.main is None:
            return []
        args = self.main.args
        positional = [*args.posonlyargs, *args.args]
        keywords = [k for k, d in zip(args.kwonlyargs, args.kw_defaults, strict=True) if d is None]
        return [one.arg for one in positional[: len(positional) - len(args.defaults)] + keywords]

    @property
    def needed(self) -> set[str]:
        """The names that a run may use, without those in handlers and in functions never named."""
        functions = {one.name: one for one in self.tree.body if isinstance(one, ast.FunctionDef)}
        names = {"main"}
        pending: list[ast.AST] = [*self.tree.body, *(self.main.body if self.main else ())]
        while pending:
            one = pending.pop()
            if isinstance(one, ast.Name) and one.id not in names:
                names.add(one.id)
                pending += functions[one.id].body if one.id in functions else ()
            elif isinstance(one, ast.FunctionDef) and functions.get(one.name) is one:
                pending += filter(None, (one.args, one.returns, *one.decorator_list))
            elif not isinstance(one, ast.ExceptHandler):
                pending += ast.iter_child_nodes(one)
        return names

    @property
    def returns(self) -> list[ast.Return]:
        """Those of `main` itself, not of functions inside it."""
        found, pending = [], list(self.main.body) if self.main else []
        while pending:
            one: ast.AST = pending.pop()
            if isinstance(one, ast.Return):
                found.append(one)
            elif not isinstance(one, ast.FunctionDef | ast.AsyncFunctionDef | ast.expr):
                pending.extend(ast.iter_child_nodes(one))  # type: ignore[arg-type]
        return found[::-1]


@lru_cache(maxsize=256)
def parse_python(code: str) -> Program | str:
    """The program, or why it does not compile."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
            tables = [symtable.symtable(code, "code", "exec")]
            compile(code, "code", "exec", dont_inherit=True)  # Finds a `return` outside a function.
    except SyntaxError as problem:
        return f"line {problem.lineno}: {problem.msg}"
    except (ValueError, RecursionError, MemoryError):
        return "it holds a null character, or is nested too deeply"
    defined, wanted = {*dir(builtins), *_PRELOADED, "__file__"}, set[str]()
    for table in tables:
        tables += table.get_children()
        for symbol in table.get_symbols():
            if table is tables[0] or symbol.is_global():
                bound = symbol.is_assigned() or symbol.is_imported()
                (defined if bound else wanted).add(symbol.get_name())
    mains = [
        one
        for one in tree.body
        if isinstance(one, ast.FunctionDef | ast.AsyncFunctionDef) and one.name == "main"
    ]
    undefined = () if "import *" in code else tuple(sorted(wanted - defined))
    return Program(tree, mains[-1] if mains else None, undefined)


def returned_keys(statement: ast.Return) -> dict[str, ast.expr] | None:
    """The entries of a returned mapping, if it is written out in full."""
    value = statement.value
    if not isinstance(value, ast.Dict):
        return None
    entries = {
        key.value: member
        for key, member in zip(value.keys, value.values, strict=True)
        if isinstance(key, ast.Constant) and isinstance(key.value, str)
    }
    return entries if len(entries) == len(value.keys) else None


def check_code(node: Node, scope: Scope) -> Iterator[Finding]:
    if not isinstance(node, Code) or not node.code:
        return
    for ref in placeholders(node.code):
        if ref.node in scope.nodes and ref.variable in scope.variables(ref.node):
            message = f"code holds {ref.placeholder}, which stays as it is written"
            yield error("bad-placeholder", node.id, message, "bind it to a parameter of main")
    if node.language != "python3":
        if not re.search(r"\bmain\b", node.code):
            yield error("code-signature", node.id, "there is no function main", "define it")
        return
    program = parse_python(node.code)
    if isinstance(program, str):
        yield error("code-syntax", node.id, program, "correct the Python")
        return
    if program.main is None:
        yield error("code-signature", node.id, "there is no function main", "define it")
        return
    if isinstance(program.main, ast.AsyncFunctionDef):
        return  # Coze's `main(args)`, which may use types that only Coze defines.
    yield from _signature(node, program)
    types = {name: scope.type_of(ref) for name, ref in node.variables.items()}
    yield from _returns(node, program, types)
    for name in program.undefined:
        fix = f"import {name}" if name in sys.stdlib_module_names else "define it"
        report = error if name in program.needed else warning
        yield report("code-name", node.id, f"{name} is never defined", fix)
    for line, problem in misuses(program.main, types):
        yield error("code-type", node.id, f"line {line}: {problem}", "convert the value first")
    for one in ast.walk(program.tree):
        if isinstance(one, ast.Import | ast.ImportFrom):
            for alias in one.names:
                module = (getattr(one, "module", None) or alias.name).partition(".")[0]
                if module not in sys.stdlib_module_names and module not in _INSTALLED:
                    message = f"{module} is not in the standard library"
                    yield warning("code-import", node.id, message, "install it in Dify's sandbox")


def _signature(node: Code, program: Program) -> Iterator[Finding]:
    fix = "make the variables and the parameters of main the same"
    if unbound := [name for name in program.required if name not in node.variables]:
        yield error("code-signature", node.id, f"main needs {', '.join(unbound)}", fix)
    spare = [name for name in node.variables if name not in program.parameters]
    if spare and program.main and not program.main.args.kwarg:
        yield error("code-signature", node.id, f"main does not take {', '.join(spare)}", fix)


def _returns(node: Code, program: Program, types: dict[str, str]) -> Iterator[Finding]:
    assert program.main
    returns = program.returns
    if not returns:
        yield error("code-return", node.id, "main returns nothing", "return the outputs by name")
    faults = {one: list(_return_faults(node, one, program, types)) for one in returns}
    # A return in another shape, as for bad input or a failed call, may never be taken.
    handlers = (one for one in ast.walk(program.main) if isinstance(one, ast.ExceptHandler))
    on_failure = {one for handler in handlers for one in ast.walk(handler)}
    usual = [one for one in returns if one not in on_failure] or returns
    usual = [one for one in usual if not _is_constant(one)] or usual
    report = error if all(faults[one] for one in usual) else warning
    for statement, problems in faults.items():
        for problem in problems:
            message = f"line {statement.lineno}: {problem}"
            yield report("code-return", node.id, message, "return the declared outputs, by name")


def _is_constant(statement: ast.Return) -> bool:
    return not any(isinstance(one, ast.Name) for one in ast.walk(statement))


def _return_faults(
    node: Code, statement: ast.Return, program: Program, types: dict[str, str]
) -> Iterator[str]:
    assert program.main
    entries = returned_keys(statement)
    if entries is None:
        found = type_of(statement.value, program.main, types) if statement.value else "nothing"
        if found not in ("object", "any"):
            yield f"main returns {found}, not a mapping"
        return
    if missing := [name for name in node.outputs if name not in entries]:
        yield f"main does not return {', '.join(missing)}"
    if spare := [name for name in entries if name not in node.outputs]:
        yield f"main returns {', '.join(spare)}, which is not declared"
    for name, declared in node.outputs.items():
        found = type_of(entries[name], program.main, types) if name in entries else "any"
        if not fits(found, declared):
            yield f"{name} is declared {declared}, and is {found}"


def fits(found: str, declared: str) -> bool:
    found = found.replace("file", "object")
    if found == "array[any]":
        return declared.startswith("array")
    return found in ("any", declared) or (found, declared) == ("boolean", "number")
