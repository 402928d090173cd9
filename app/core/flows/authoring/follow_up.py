"""Turns a follow-up request into typed edits, which can name only the steps that there are."""

from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from ...common.errors import InputError
from ...common.prompts import prompt
from ...llm.model import Message
from ...llm.structured import Unusable
from ..model import nodes
from ..model.flow import Flow
from ..model.scope import Scope
from ..retrieval.retriever import Retriever
from . import edits, keywords
from .asking import Asker, one_of
from .branch_edits import AddBranch
from .draft import Draft
from .edit_completion import FollowUp, drafted
from .filling import Filler
from .library import signature_of
from .outline import outline_of, step_names
from .plan import FORKS
from .signature_change import read_change
from .step_choices import StepChoices, Words

N = TypeVar("N")
S = TypeVar("S")
F = TypeVar("F")


class _NoEdit(Exception):
    """The model proposed no edit. This is not a ValueError, which would ask it again."""


class _Add(BaseModel, Generic[N, S]):
    edit: Literal["add"]
    after: N
    steps: Annotated[list[S], Field(min_length=1, max_length=5)]


class _Change(BaseModel, Generic[N]):
    edit: Literal["change"]
    step: N
    how: Words


class _Remove(BaseModel, Generic[N]):
    edit: Literal["remove"]
    step: N


class _Branch(BaseModel, Generic[N, F, S]):
    edit: Literal["branch"]
    instead_of: N
    old_case: Words
    new_case: Words
    type: F
    steps: Annotated[list[S], Field(min_length=1, max_length=5)]


class _Repeat(BaseModel, Generic[N]):
    edit: Literal["repeat"]
    first: N
    last: N
    for_each: Words


class _Edits(BaseModel, Generic[S]):
    edits: Annotated[list[S], Field(max_length=4)]


_KINDS = {"add": _Add, "change": _Change, "remove": _Remove, "branch": _Branch, "repeat": _Repeat}


def _edits_to_offer(asked: FollowUp, choices: StepChoices) -> set[str]:
    """The kinds of edit that a small model is offered."""
    kinds = {"remove", "change"} if keywords.REMOVES.search(asked.text) else set()
    if asked.forks:
        return kinds | {"branch"}
    if asked.is_batch:
        return kinds | {"repeat"} | ({"add"} if asked.has_new_output else set())
    if (choices.forks or any(node.group == "branch" for node in asked.live)) and (
        asked.after.outputs == asked.before.outputs or keywords.CONDITION.search(asked.text)
    ):
        kinds.add("branch")
    if asked.has_new_output:
        return kinds | {"add"}
    is_repeated = "iteration" in keywords.asked_for(asked.text)
    return kinds | {"add", "change"} | ({"repeat"} if is_repeated else set())


def _offers(asked: FollowUp, choices: StepChoices, *, narrow: bool) -> dict[str, Any]:
    """By kind of edit, its reply type, which can name only the steps that it suits."""
    names, work = step_names(asked.scope), asked.work
    plain = [n for n in work if n.ports() == (nodes.MAIN_PORT,) and not isinstance(n, nodes.Answer)]
    once = (nodes.Container, nodes.MarkdownExporter, nodes.Aggregator)
    places = [n for n in asked.live if n.ports() == (nodes.MAIN_PORT,) or n.type == "end"]
    if narrow and asked.has_new_output:
        places = asked.ends[-1:] or places  # There, a new step can read every earlier result.
    forks = (narrow and asked.forks) or choices.forks or FORKS
    targets: dict[str, tuple[list[nodes.Node], tuple[Any, ...]]] = {
        "add": (places, (choices.step_type(forks=not narrow),)),
        "change": ([n for n in work if Filler.can_fill(n)], ()),
        "remove": (plain, ()),
        "branch": (
            [n for n in work if not isinstance(n, nodes.Aggregator) and not (narrow and n.parent)],
            (one_of(forks), choices.step_type(forks=False)),
        ),
        "repeat": ([n for n in plain if not n.parent and not isinstance(n, once)], ()),
    }
    generic: Any = _KINDS
    possible = {
        kind: generic[kind][(one_of(names[n.id] for n in found), *more)]
        for kind, (found, more) in targets.items()
        if found
    }
    offered = _edits_to_offer(asked, choices) if narrow else possible.keys()
    return {kind: one for kind, one in possible.items() if kind in offered} or possible


def _edit(reply: Any, ids: dict[str, str], choices: StepChoices) -> edits.Edit:
    match reply.edit:
        case "add":
            return edits.AddSteps(ids[reply.after], choices.steps_of(reply.steps))
        case "change":
            return edits.ChangeStep(ids[reply.step], reply.how)
        case "remove":
            return edits.RemoveStep(ids[reply.step])
        case "branch":
            cases = reply.old_case, reply.new_case
            return AddBranch(
                ids[reply.instead_of], *cases, choices.steps_of(reply.steps), reply.type
            )
    return edits.Repeat(ids[reply.first], ids[reply.last], reply.for_each)


async def draft_change(
    asker: Asker, retriever: Retriever, flow: Flow, change: str, faults: str = ""
) -> Draft:
    scope, before = Scope(flow), signature_of(flow)
    ids = {name: node_id for node_id, name in step_names(scope).items()}
    asked = FollowUp(scope, change, before, await read_change(asker, before, change))
    choices = StepChoices(retriever, change, asked.after, narrow=asker.is_small)
    offers = _offers(asked, choices, narrow=asker.is_small and keywords.is_readable(change))
    # A small model copies any example, so it sees only those of the edits that it may make.
    kinds = "\n\n".join(prompt(__file__, f"edit_{kind}") for kind in offers)
    told = [f"The workflow:\n{outline_of(scope)}", str(choices), f"Change: {change}", faults]
    messages = [
        Message("system", prompt(__file__, "edit", kinds=kinds)),
        Message("user", "\n\n".join(filter(None, told))),
    ]
    drafts: list[Draft] = []

    def apply(reply: Any) -> None:
        distinct = {one.model_dump_json(): one for one in reply.edits}  # A small model repeats.
        made = [_edit(one, ids, choices) for one in distinct.values()]
        if draft := drafted(made, asked, is_small=asker.is_small):
            drafts.append(draft)
        elif not made and not faults and (asker.attempt or not asker.is_small):
            raise _NoEdit
        else:
            raise ValueError("that changes nothing")

    reply_type: Any = _Edits
    try:
        await asker.ask(reply_type[reduce(or_, offers.values())], messages, apply)
    except _NoEdit:
        raise InputError(
            "no edit makes this change: this model can add, change, remove or repeat steps, "
            "add a branch, and alter inputs and outputs; other settings need a larger one"
        ) from None
    except Unusable as error:
        if not asker.is_small:
            raise
        return _from_words_alone(asked, error)
    return drafts[-1]


def _from_words_alone(asked: FollowUp, error: Unusable) -> Draft:
    """With no usable edit, make the variables and steps that the change names, or raise `error`."""
    draft = None
    with suppress(ValueError):
        draft = drafted([], asked, is_small=True)
    if draft is None:
        raise error
    note = "the model's edits did not fit, so only the variables and steps named were made"
    return replace(draft, notes=(*draft.notes, note))
