"""What a follow-up's own words ask for, and a model's edits made to agree with them."""

import re
from dataclasses import dataclass, replace

from ..model import nodes
from ..model.scope import Scope
from . import edits, keywords
from .branch_edits import AddBranch, AddInputBranch
from .completion import FIRST, LAST, completed, missing
from .draft import Draft
from .draft_editor import DraftEditor
from .names import mentions
from .outline import short_line
from .plan import FORKS, PlanStep, walk
from .signature import Signature


@dataclass(frozen=True)
class FollowUp:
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
        is_decided = keywords.BY_MEANING.search(self.text) or keywords.CONDITION.search(self.text)
        has_form = any(isinstance(node, nodes.Start) for node in self.live)
        if is_decided or not (self.is_one_branch and has_form and old.keys() <= new.keys()):
            return {}
        return {
            name: new[name]
            for name, one in mentions(self.text).items()
            if name in new.keys() - old.keys() and new[name] != "boolean"
            # What the user "also gives" is for every run, unlike what they "can also give".
            if not keywords.ADDS.search(one.sentence) or re.search(r"\b(can|may)\b", one.lead)
        }

    @property
    def old_inputs_said(self) -> list[str]:
        said = re.findall(r"[a-z]+", " ".join(keywords.affirmed(self.text)).lower())
        words = {*said} - {"input", "text", "user", "file", "content"}
        words -= {word for name in self.branch_inputs for word in name.lower().split("_")}
        return [name for name in self.before.inputs if words & {*name.lower().split("_")}]

    @property
    def is_one_branch(self) -> bool:
        branches = re.findall(r"(?i)\b(?:an?|another|one) (?:\w+ )?branch\b", self.text)
        return bool(self.forks) and len(branches) == 1

    @property
    def live(self) -> list[nodes.Node]:
        return [self.scope.nodes[n] for n in self.scope.order if n in self.scope.reachable]

    @property
    def work(self) -> list[nodes.Node]:
        return [n for n in self.live if not isinstance(n, nodes.Start | nodes.End | nodes.Marker)]

    @property
    def ends(self) -> list[nodes.Node]:
        return [node for node in self.live if node.final and not node.parent]


def _with_outputs(
    made: list[edits.Edit], asked: FollowUp, *, is_small: bool
) -> tuple[list[edits.Edit], Signature]:
    """A new branch gives the flow's outputs, unless some are named for that branch alone."""
    before, after = asked.before.outputs, asked.after.outputs
    named = {name: one for name, one in mentions(asked.text).items() if name in after}
    if not (branches := [one for one in made if isinstance(one, AddBranch)]):
        return made, asked.after
    is_own = after.keys() != before.keys() and any(
        keywords.CONDITION.search(one.lead) or re.search(r"(?i)\b(new|this) branch", one.sentence)
        for one in named.values()
    )
    for_all = (
        re.search(r"(?i)\b(both|all|every|each) (\w+ )?branch", x.lead) for x in named.values()
    )
    if named and (any(for_all) or not is_own):
        return made, asked.after
    is_added = any(keywords.ADDS.search(one.lead) for one in named.values())
    own = {name: after[name] for name in (after if is_added else named)}
    # In "output the story and a cover (variable cover)", the story is the flow's last text.
    lead = next(iter(named.values())).lead if named and is_small else ""
    if (
        re.search(r"(?i)\b(outputs?|returns?) the (\w+ ){1,2}and ", lead)
        and "text" not in own.values()
    ):
        own = dict([item for item in before.items() if item[1] == "text"][-1:]) | own
    made = [replace(e, outputs=own) if e is branches[-1] else e for e in made]
    return made, replace(asked.after, outputs=before)


def _completed(made: list[edits.Edit], asked: FollowUp) -> list[edits.Edit]:
    """Add what the change names and a small model's edits lack."""
    writing = [n.id for n in asked.work if isinstance(n, nodes.Prompted) and not n.parent]
    if asked.forks and asked.work and not any(isinstance(e, AddBranch) for e in made):
        step = PlanStep(name="other", does=asked.text, type="llm")
        case, first = short_line(asked.text), asked.work[0].id
        made = [*made, AddBranch(first, "Anything else", case, (step,), asked.forks[0])]
    given, branches = asked.branch_inputs, [e for e in made if isinstance(e, AddBranch)]
    made = [one for one in made if one not in branches]
    made += [_placed(one, asked) for one in (branches[:1] if asked.is_one_branch else branches)]
    adding = [one for one in made if isinstance(one, edits.AddSteps | AddBranch)]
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


def _placed(branch: AddBranch, asked: FollowUp) -> AddBranch:
    """A small model forks at any step. One that the user's input decides comes before the work."""
    if not asked.branch_inputs:
        is_first = all(node.group != "branch" for node in asked.live)
        is_on_input = keywords.on("input", asked.text) or re.search(r"(?i)\buser's", asked.text)
        is_first &= not re.search(r"(?i)\b(after|once)\b|[之以]后", asked.text)
        return replace(branch, instead_of=asked.work[0].id) if is_first and is_on_input else branch
    if all(step.type != "llm" for step in walk(branch.steps)):  # No other is sure to read them.
        first = PlanStep(name="other", does=branch.new_case, type="llm")
        branch = replace(branch, steps=(first, *branch.steps))
    return AddInputBranch(**vars(branch), given=asked.branch_inputs, shared=asked.old_inputs_said)


def drafted(made: list[edits.Edit], asked: FollowUp, *, is_small: bool) -> Draft | None:
    """None if nothing would change. Raises ValueError for an edit that does not fit the flow."""
    editor = DraftEditor(Draft(asked.scope.flow))
    made, signature = _with_outputs(
        _completed(made, asked) if is_small else made, asked, is_small=is_small
    )
    edits.apply_edits(editor, made, signature)
    return editor.draft() if editor.briefs or editor.flow != asked.scope.flow else None
