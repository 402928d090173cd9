"""Turns a follow-up request into typed edits, which can name only the steps that there are."""

from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from ...common.prompts import prompt
from ...flow import nodes
from ...flow.model import Flow
from ...flow.scope import Scope
from ...llm.model import Message
from ...retrieval.retriever import Retriever
from . import edits
from .asking import Asker, one_of
from .canvas import Canvas
from .draft import Draft
from .filling import Filler
from .library import signature_of
from .outline import retell, step_names
from .planner import Palette, Words, steps_of
from .signature import read_change

N = TypeVar("N")
S = TypeVar("S")


class _Add(BaseModel, Generic[N, S]):
    edit: Literal["add"]
    after: N
    steps: Annotated[list[S], Field(min_length=1, max_length=8)]


class _Change(BaseModel, Generic[N]):
    edit: Literal["change"]
    step: N
    how: Words


class _Remove(BaseModel, Generic[N]):
    edit: Literal["remove"]
    step: N


class _Branch(BaseModel, Generic[N, S]):
    edit: Literal["branch"]
    instead_of: N
    old_case: Words
    new_case: Words
    steps: Annotated[list[S], Field(min_length=1, max_length=8)]


class _Repeat(BaseModel, Generic[N]):
    edit: Literal["repeat"]
    first: N
    last: N
    for_each: Words


class _Edits(BaseModel, Generic[S]):
    edits: Annotated[list[S], Field(max_length=6)]


def _reply_type(scope: Scope, names: dict[str, str], step: Any) -> Any:
    live = [scope.nodes[name] for name in scope.order if name in scope.reachable]
    work = [n for n in live if not isinstance(n, nodes.Start | nodes.End | nodes.Marker)]
    plain = [n for n in work if n.ports() == (nodes.MAIN_PORT,) and not isinstance(n, nodes.Answer)]
    offers: list[tuple[Any, list[nodes.Node], tuple[Any, ...]]] = [
        (_Add, [n for n in live if n.ports() == (nodes.MAIN_PORT,) or n.type == "end"], (step,)),
        (_Change, [n for n in work if Filler.can_fill(n)], ()),
        (_Remove, plain, ()),
        (_Branch, work, (step,)),
        (_Repeat, [n for n in plain if not n.parent and not isinstance(n, nodes.Container)], ()),
    ]
    first, *rest = (
        kind[(one_of(names[n.id] for n in targets), *more)]
        for kind, targets, more in offers
        if targets
    )
    for one in rest:
        first = first | one
    reply_type: Any = _Edits
    return reply_type[first]


def _edit(reply: Any, ids: dict[str, str]) -> edits.Edit:
    match reply.edit:
        case "add":
            return edits.Add(ids[reply.after], steps_of(reply.steps))
        case "change":
            return edits.Change(ids[reply.step], reply.how)
        case "remove":
            return edits.Remove(ids[reply.step])
        case "branch":
            cases = reply.old_case, reply.new_case
            return edits.AddBranch(ids[reply.instead_of], *cases, steps_of(reply.steps))
    return edits.Repeat(ids[reply.first], ids[reply.last], reply.for_each)


async def draft_change(
    asker: Asker, retriever: Retriever, flow: Flow, change: str, faults: str = ""
) -> Draft:
    scope, palette = Scope(flow), Palette(retriever, change)
    names, before = step_names(scope), signature_of(flow)
    ids = {name: node_id for node_id, name in names.items()}
    after = await read_change(asker, before, change)
    asked = [f"The workflow:\n{retell(scope)}", str(palette), f"Change: {change}", faults]
    messages = [
        Message("system", prompt(__file__, "edit", types=prompt(__file__, "types"))),
        Message("user", "\n\n".join(filter(None, asked))),
    ]
    drafts: list[Draft] = []

    def apply(reply: Any) -> None:
        canvas = Canvas(Draft(flow))
        edits.apply_edits(canvas, [_edit(one, ids) for one in reply.edits], after)
        if not canvas.briefs and canvas.flow == flow:
            raise ValueError("that changes nothing")
        drafts.append(canvas.draft())

    await asker.ask(_reply_type(scope, names, palette.step_type()), messages, apply)
    return drafts[-1]
