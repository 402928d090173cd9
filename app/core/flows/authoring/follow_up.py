"""Turns a follow-up request into typed edits, which can name only the steps that there are."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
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
from .completion import FIRST, LAST, completed, missing
from .draft import Draft
from .draft_editor import DraftEditor
from .filling import Filler
from .library import signature_of
from .names import mentions
from .outline import outline_of, short_line, step_names
from .plan import FORKS, PlanStep, walk
from .signature import Signature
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


@dataclass(frozen=True)
class _FollowUp:
    """One request to change one flow."""

    scope: Scope
    text: str
    before: Signature
    after: Signature

    @property
    def has_new_output(self) -> bool:
        return bool(self.after.outputs.keys() - self.before.outputs.keys())

    @property
    def is_batch(self) -> bool:
        """Whether an input of one file has become one of several."""
        after = self.after.inputs
        kinds = (kind for name, kind in self.before.inputs.items() if after.get(name) != kind)
        return any(f"{kind}s" in after.values() for kind in kinds)

    @property
    def forks(self) -> list[str]:
        """The type of fork that a new branch is asked for with, if one is."""
        named = [kind for kind in keywords.asked_for(self.text) if kind in FORKS]
        # Where there are branches already, a change may only be speaking of those.
        is_new = re.search(r"(?i)\b(add|new|another|extra|additional)\b|[增添]加|新增", self.text)
        return [kind for kind in named if is_new or all(n.type != kind for n in self.live)]

    @property
    def branch_inputs(self) -> dict[str, str]:
        """The inputs that a new branch brings, unless something else is to choose the branch."""
        old, new = self.before.inputs, self.after.inputs
        is_open = self.forks == ["question-classifier"] and not keywords.BY_MEANING.search(
            self.text
        )
        if not (is_open and old.keys() <= new.keys()):
            return {}
        return {
            name: new[name]
            for name, one in mentions(self.text).items()
            if name in new.keys() - old.keys() and new[name] != "boolean"
            if not keywords.ADDS.search(one.sentence)  # That one is for every run.
        }

    @property
    def speaks_of_old_inputs(self) -> bool:
        words = {*re.findall(r"[a-z]+", self.text.lower())} - {"input", "text", "user"}
        words -= {word for name in self.branch_inputs for word in name.lower().split("_")}
        return any(words & {*name.lower().split("_")} for name in self.before.inputs)

    @property
    def live(self) -> list[nodes.Node]:
        return [self.scope.nodes[n] for n in self.scope.order if n in self.scope.reachable]

    @property
    def work(self) -> list[nodes.Node]:
        return [n for n in self.live if not isinstance(n, nodes.Start | nodes.End | nodes.Marker)]

    @property
    def ends(self) -> list[nodes.Node]:
        return [node for node in self.live if node.final and not node.parent]


def _edits_to_offer(asked: _FollowUp, choices: StepChoices) -> set[str]:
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


def _offers(asked: _FollowUp, choices: StepChoices, *, narrow: bool) -> dict[str, Any]:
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
            return edits.AddBranch(
                ids[reply.instead_of], *cases, choices.steps_of(reply.steps), reply.type
            )
    return edits.Repeat(ids[reply.first], ids[reply.last], reply.for_each)


def _with_outputs(made: list[edits.Edit], asked: _FollowUp) -> tuple[list[edits.Edit], Signature]:
    """A new branch gives the flow's outputs, unless some are named for that branch alone."""
    before, after = asked.before.outputs, asked.after.outputs
    named = {name: one for name, one in mentions(asked.text).items() if name in after}
    if not (branches := [one for one in made if isinstance(one, edits.AddBranch)]):
        return made, asked.after
    is_own = after.keys() != before.keys() and any(
        keywords.CONDITION.search(one.lead) or re.search(r"(?i)\b(new|this) branch", one.sentence)
        for one in named.values()
    )
    if named and not is_own:
        return made, asked.after
    is_added = any(keywords.ADDS.search(one.lead) for one in named.values())
    own = {name: after[name] for name in (after if is_added else named)}
    made = [replace(e, outputs=own) if e is branches[-1] else e for e in made]
    return made, replace(asked.after, outputs=before)


def _completed(made: list[edits.Edit], asked: _FollowUp) -> list[edits.Edit]:
    """Add what the change names and a small model's edits lack."""
    writing = [n.id for n in asked.work if isinstance(n, nodes.Prompted) and not n.parent]
    if asked.forks and asked.work and not any(isinstance(e, edits.AddBranch) for e in made):
        step = PlanStep(name="other", does=asked.text, type="llm")
        case, first = short_line(asked.text), asked.work[0].id
        made = [*made, edits.AddBranch(first, "Anything else", case, (step,), asked.forks[0])]
    if given := asked.branch_inputs:  # Its inputs can select only one branch.
        branches = [one for one in made if isinstance(one, edits.AddBranch)]
        made = [one for one in made if one not in branches]
        made += [_on_its_inputs(one, asked) for one in branches[:1]]
    adding = [one for one in made if isinstance(one, edits.AddSteps | edits.AddBranch)]
    added = [step for one in adding for step in walk(one.steps)]
    # A further output needs a chart or picture of its own, whatever the flow has.
    present = {n.type for n in asked.live if not (asked.has_new_output and n.type in LAST)}
    kinds = missing(asked.text, asked.after, present | {step.type for step in added})
    is_repeated = any(isinstance(one, edits.Repeat) for one in made)
    is_wanted = "iteration" in kinds and not (given or any(step.type == "llm" for step in added))
    if not is_repeated and (is_wanted or asked.is_batch):
        steps = [name for name in writing if len(asked.scope.nodes[name].ports()) == 1]
        chosen = steps[:1] if asked.is_batch else steps[-1:]
        made = [*made, *(edits.Repeat(name, name, "item") for name in chosen)]
        is_repeated = bool(chosen)
    if is_repeated:
        kinds = [kind for kind in kinds if kind not in ("iteration", "template-transform")]
    # What prepares an input goes before every branch.
    early = [k for k in kinds if k in FIRST and (asked.forks or not adding or k == "http-request")]
    early = [] if given else early
    if early:
        made = [*made, edits.AddSteps(asked.live[0].id, completed((), early))]
    kinds = [kind for kind in kinds if kind not in early]
    if adding:
        last = replace(adding[-1], steps=completed(adding[-1].steps, kinds))
        return [last if one is adding[-1] else one for one in made]
    more = completed((), kinds)
    return [*made, edits.AddSteps(asked.ends[-1].id, more)] if more and asked.ends else made


def _on_its_inputs(branch: edits.AddBranch, asked: _FollowUp) -> edits.AddInputBranch:
    if all(step.type != "llm" for step in walk(branch.steps)):  # No other is sure to read them.
        first = PlanStep(name="other", does=branch.new_case, type="llm")
        branch = replace(branch, steps=(first, *branch.steps))
    return edits.AddInputBranch(
        **vars(branch), given=asked.branch_inputs, shares_inputs=asked.speaks_of_old_inputs
    )


def _drafted(made: list[edits.Edit], asked: _FollowUp, *, is_small: bool) -> Draft | None:
    """None if nothing would change. Raises ValueError for an edit that does not fit the flow."""
    editor = DraftEditor(Draft(asked.scope.flow))
    made, signature = _with_outputs(_completed(made, asked) if is_small else made, asked)
    edits.apply_edits(editor, made, signature)
    return editor.draft() if editor.briefs or editor.flow != asked.scope.flow else None


async def draft_change(
    asker: Asker, retriever: Retriever, flow: Flow, change: str, faults: str = ""
) -> Draft:
    scope, before = Scope(flow), signature_of(flow)
    ids = {name: node_id for node_id, name in step_names(scope).items()}
    asked = _FollowUp(scope, change, before, await read_change(asker, before, change))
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
        if draft := _drafted(made, asked, is_small=asker.is_small):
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


def _from_words_alone(asked: _FollowUp, error: Unusable) -> Draft:
    """With no usable edit, make the variables and steps that the change names, or raise `error`."""
    draft = None
    with suppress(ValueError):
        draft = _drafted([], asked, is_small=True)
    if draft is None:
        raise error
    note = "the model's edits did not fit, so only the variables and steps named were made"
    return replace(draft, notes=(*draft.notes, note))
