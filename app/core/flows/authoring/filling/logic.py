"""Steps that need no model when they run: conditions, templates, lists and code."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from ....common.prompts import prompt
from ....llm.model import BadReply, Message
from ...checks.conditions import UNARY
from ...model import nodes
from ...model.parts import Condition, Filter, IfCase, Parameter
from ...repairs import repair
from ..asking import one_of
from ..names import plain
from ..outline import when
from .context import NodeContext, V, among, by_name, need, picked
from .variables import ScopeVariable

T = TypeVar("T")
Op = TypeVar("Op")

TextTest = Literal["contains", "not contains", "start with", "end with", "is", "is not"]
NumberTest = Literal[">", "<", ">=", "<=", "is", "is not"]
_ON_NUMBERS = {"is": "=", "is not": "≠", ">=": "≥", "<=": "≤"}
_RESULTS = {
    "text": ("string", "str"),
    "number": ("number", "float"),
    "list": ("array[string]", "list[str]"),
}
_HINTS = {"string": "str", "number": "float", "boolean": "bool", "object": "dict"}
_CODE_TRIES = 2


class _Test(BaseModel, Generic[V, Op, T]):
    variable: V
    operator: Op
    value: T


class _Presence(BaseModel, Generic[V]):
    variable: V
    operator: Literal["empty", "not empty"]


class _Tests(BaseModel, Generic[T]):
    tests: Annotated[list[T], Field(min_length=1, max_length=4)]
    join: Literal["and", "or"]


class Piece(BaseModel, Generic[V]):
    text: str
    variable: V


class Pieces(BaseModel, Generic[V]):
    pieces: Annotated[list[Piece[V]], Field(min_length=1, max_length=12)]


class _Selection(BaseModel, Generic[V]):
    items: V
    operator: Literal[""] | TextTest | NumberTest
    value: str
    order: Literal["", "asc", "desc"]
    limit: int


class _Signature(BaseModel, Generic[V]):
    reads: Annotated[list[V], Field(min_length=1, max_length=6)]
    returns: Literal["text", "number", "list"]


def _operator(written: str, on: str) -> str:
    return _ON_NUMBERS.get(written, written) if on == "number" else written


def _tests_of(variables: Sequence[ScopeVariable]) -> Any:
    """The reply type in which each variable has only the tests that suit its type."""
    generic: Any = (_Test, _Tests)
    test = among(_Presence, variables)
    for kind, operators, value in (
        ("string", TextTest, str),
        ("number", NumberTest, int | float),
        ("boolean", Literal["is"], bool),
    ):
        if names := [one.name for one in variables if one.type == kind]:
            test = generic[0][one_of(names), operators, value] | test
    return generic[1][test]


def _condition(test: Any, variable: ScopeVariable) -> Condition:
    value = getattr(test, "value", None)
    return Condition(
        variable=variable.ref,
        operator=_operator(test.operator, variable.type),
        value=plain(value) if isinstance(value, str) else value,
    )


def _gist(case: IfCase) -> object:
    """Equal for two spellings of one case, such as with 50 and with "50"."""
    tests = [(one.variable, one.operator, str(one.value or "")) for one in case.conditions]
    return tests, len(tests) > 1 and case.join


async def if_else(context: NodeContext, node: nodes.IfElse) -> nodes.IfElse:
    variables = need(context.offered(lambda _: True), "a value to test")
    named = by_name(variables)
    before = {case.port: case for case in node.cases}
    wanted = {port: words for port, words in context.brief.branches.items() if port in before}
    wanted = wanted or {port: f"that now tests: {when(node, port)}" for port in before}
    emptied = (IfCase(port=c.port) if c.port in wanted else c for c in node.cases)
    node = node.but(cases=tuple(emptied))
    for port, words in wanted.items():

        def build(reply: Any, port: str = port, node: nodes.IfElse = node) -> nodes.IfElse:
            tests = tuple(_condition(test, named[test.variable]) for test in reply.tests)
            new = IfCase(port=port, join=reply.join, conditions=tests)
            new = before[port] if _gist(new) == _gist(before[port]) else new
            return node.but(cases=tuple(new if c.port == port else c for c in node.cases))

        node = await context.ask("tests", _tests_of(variables), variables, build, when=words)
    # Otherwise the form would refuse the very inputs that one branch is for.
    tests = (one for case in node.cases if case.port in wanted for one in case.conditions)
    context.editor.make_optional(one.variable for one in tests if one.operator in UNARY)
    return node


def _jinja(text: str, variable: ScopeVariable | None) -> str:
    text = plain(text).strip()
    if variable is None:
        return text
    gap = " " if text.endswith((":", "：")) and not variable.is_list else "\n"
    return f"{text}{gap}{variable.jinja}".strip()


async def template(context: NodeContext, node: nodes.Template) -> nodes.Template:
    variables = context.offered(lambda one: one.is_data or (one.file == "image" and one.is_list))
    named = by_name(variables)

    def build(reply: Any) -> nodes.Template:
        pieces = dict.fromkeys(_jinja(one.text, named.get(one.variable)) for one in reply.pieces)
        if not any(pieces):
            raise ValueError("the pieces are empty")
        shown = picked(variables, [one.variable for one in reply.pieces])
        bound = {one.name: one.ref for one in shown}
        return node.but(template="\n\n".join(filter(None, pieces)), variables=bound)

    return await context.ask("template", among(Pieces, variables, or_none=True), variables, build)


def interpolated(pieces: Sequence[Any], variables: Sequence[ScopeVariable]) -> str:
    """Pieces as one text with placeholders."""
    spelled = {one.name: one.ref.placeholder for one in variables}
    # Text with no variable after it runs into the next, and may complete a placeholder with it.
    marked = plain(
        "".join(one.text.replace("\0", "") + "\0" * bool(one.variable) for one in pieces)
    )
    names = [spelled[one.variable] for one in pieces if one.variable]
    return "".join(text + name for text, name in zip(marked.split("\0"), [*names, ""], strict=True))


async def list_operator(context: NodeContext, node: nodes.ListOperator) -> nodes.ListOperator:
    lists = await lists_for(context, lambda one: one.type != "array[object]")

    def build(reply: Any) -> nodes.ListOperator:
        items = by_name(lists)[reply.items]
        key = "name" if items.file else ""
        operator = _operator(reply.operator, "number" if "number" in items.type else "")
        test = Filter(key=key, operator=operator, value=plain(reply.value))
        return node.but(
            items=items.ref,
            filters=(test,) if operator else (),
            order=reply.order,
            order_key=key if reply.order else "",
            limit=reply.limit if reply.limit > 0 else None,
        )

    return await context.ask("selection", among(_Selection, lists), lists, build)


async def lists_for(
    context: NodeContext, fits: Callable[[ScopeVariable], bool]
) -> Sequence[ScopeVariable]:
    """The lists on offer. If there is none, a step is added to make one from text."""
    if not context.offered(lambda one: one.is_list and fits(one)):
        does = f"List the items for this: {context.brief.does}"
        items = Parameter(type="array[string]", description=plain(does))
        await context.extract("listing", does, {"items": items})
    return context.offered(lambda one: one.is_list and fits(one))


async def code(context: NodeContext, node: nodes.Code) -> nodes.Code:
    variables = context.offered(lambda one: one.is_data)
    reply = await context.asker.ask(
        among(_Signature, variables), context.messages("signature", variables)
    )
    reads = picked(variables, reply.reads)
    declared, returned = _RESULTS[reply.returns]
    parameters = ", ".join(f"{one.name}: {_HINTS.get(one.type, 'list')}" for one in reads)
    node = node.but(variables={one.name: one.ref for one in reads}, outputs={"result": declared})
    messages = context.messages("code", reads, parameters=parameters, returned=returned)
    context.editor.put(node)  # Later steps can then read its result, even if no code comes.
    for _ in range(_CODE_TRIES):
        text = await context.asker.code(messages)
        try:
            return context.checked(_mended(context, node.but(code=text, language="python3")))
        except ValueError as error:
            problem = str(error)
        again = prompt(__file__, "code_again", problem=problem)
        messages += [Message("assistant", text or "(nothing)"), Message("user", again)]
    raise BadReply(f"no sound code was written: {problem}")


def _mended(context: NodeContext, node: nodes.Code) -> nodes.Code:
    """The node after the repairs that need no model, such as a missing import."""
    mended = repair(context.editor.flow.with_node(node))[0].node(node.id)
    assert isinstance(mended, nodes.Code)
    same_reads = set(mended.variables.values()) <= set(node.variables.values())
    return mended if same_reads else node
