"""The loop of attempts: write, review and check the requirements, until nothing is left to mend."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ...common.errors import BudgetExhausted, InfrastructureError, InputError
from ...llm.model import BadReply, Model
from ..model import nodes
from ..model.flow import Flow
from ..model.scope import Scope
from ..model.secrets import hide_secrets
from ..retrieval.retriever import Retriever
from . import keywords, static
from .asking import Asker
from .cases import Case
from .credentials import withheld
from .draft import Draft
from .draft_editor import INPUTS, DraftEditor, draft_from_plan
from .facts import STRUCTURE
from .filling import Filled, errors_of
from .follow_up import draft_change
from .form_writer import FormWriter
from .names import spelled_out
from .plan import Plan, walk
from .planner import plan_for, plan_steps
from .requirements import Checklist
from .results import Requirement
from .review import Fault, Review, Reviewer
from .signature import Signature, read_request, require_substance, vague
from .step_writer import Drafting, StepWriter

MOST_ATTEMPTS = 5
_A_REQUEST = 'say what goes in and what comes out, as in "Summarise a PDF in five bullet points"'
_A_CHANGE = 'say what is to be different, as in "Also save the summary as a PDF"'
_ALL_TOOLS = 10_000


@dataclass(frozen=True)
class Authored:
    review: Review
    """Of the best attempt. Its `flow` is the result."""
    first: Flow
    """The first attempt, which no run has yet corrected."""
    attempts: int
    notes: tuple[str, ...] = ()
    stopped: str = ""
    """The budget or the outage that ended the attempts early."""


@dataclass(frozen=True)
class _Task:
    asked: str
    """What the user said this time."""
    job: str
    """All that the flow is to do."""
    source: Draft | Drafting
    original: Flow | None = None
    background: str = ""
    cases: Sequence[Case] = ()


class Author:
    """A capable model writes the whole form. A small one, or any `by_steps`, fills in steps."""

    def __init__(
        self,
        model: Model,
        retriever: Retriever,
        reviewer: Reviewer,
        *,
        checklist: Checklist | None = None,
        attempts: int = MOST_ATTEMPTS,
        by_steps: bool = False,
        progress: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._model, self._retriever, self._reviewer = model, retriever, reviewer
        self._checklist = checklist or Checklist(model)
        self._attempts, self._progress = attempts, progress
        self._by_steps = by_steps or model.small

    async def outline(self, request: str) -> Plan:
        require_substance(request, "request", _A_REQUEST)
        title, signature = await self._read(Asker(self._model), request)
        steps = await plan_steps(Asker(self._model), self._retriever, request, signature)
        return plan_for(title, request, signature, steps)

    async def new(
        self, request: str, start: Plan | Draft | None = None, *, said: str | None = None
    ) -> Authored:
        """Write a flow. A `start` comes from the user, so its steps stay. `said` is the user's
        own part of the request, if it is not all."""
        if isinstance(start, Plan):
            self._require_tools(start)
            request = request or start.request
            return await self._attempt(_Task(request, request, draft_from_plan(start)))
        if start is not None:
            draft = await self._with_signature(start, request)
            return await self._attempt(_Task(request if said is None else said, request, draft))
        require_substance(request, "request", _A_REQUEST)
        read: list[tuple[str, Signature]] = []

        async def planned(asker: Asker, faults: str) -> Draft:
            if not read:
                read.append(await self._read(asker, request))
            title, signature = read[0]
            steps = await plan_steps(asker, self._retriever, request, signature, faults)
            return draft_from_plan(plan_for(title, request, signature, steps))

        return await self._attempt(_Task(request, request, planned))

    async def edit(
        self, flow: Flow, change: str, cases: Sequence[Case] = (), request: str = ""
    ) -> Authored:
        """`request` is what the flow was made for, with any earlier changes."""
        require_substance(change, "change", _A_CHANGE)
        scope = Scope(flow)
        if scope.back_edges or len(scope.nodes) < len(flow.nodes) or not scope.reachable:
            raise InputError(
                "the flow has a cycle, a repeated id or no start: run trellis flow fix on it first"
            )

        async def edited(asker: Asker, faults: str) -> Draft:
            return await draft_change(asker, self._retriever, flow, change, faults)

        background = hide_secrets(request or flow.description or flow.name)
        job = f"{background}\nA later change: {change}".strip()
        return await self._attempt(_Task(change, job, edited, flow, background, cases))

    async def _read(self, asker: Asker, request: str) -> tuple[str, Signature]:
        self._progress("reading the request")
        title, signature = await read_request(asker, request)
        if not signature.outputs:
            raise vague("request", _A_REQUEST)
        return title, signature

    def _require_tools(self, plan: Plan) -> None:
        known = {one.name for one in self._retriever.find("tool", "", _ALL_TOOLS)}
        for step in walk(plan.steps):
            if step.tool and step.tool not in known:
                raise InputError(f"the plan uses the tool {step.tool}: give its --catalog")

    async def _with_signature(self, draft: Draft, request: str) -> Draft:
        """Add the inputs and outputs that the request names, since a sketch shows only steps."""
        self._progress("reading the request")
        signature = (await read_request(Asker(self._model), request))[1]
        editor = DraftEditor(replace(draft, exact=True))
        has_reader = any(isinstance(one, nodes.DocumentExtractor) for one in draft.flow.nodes)
        reads_files = has_reader or not self._model.small or keywords.has_document(request)
        kinds = {} if draft.flow.mode == "chat" else signature.inputs or {"text": "text"}
        inputs = {
            name: INPUTS["text" if kind.startswith("document") and not reads_files else kind]
            for name, kind in kinds.items()
        }
        outputs = {n: kind for n, kind in signature.outputs.items() if n in spelled_out(request)}
        for name, brief in draft.briefs.items():
            if isinstance(node := editor[name], nodes.Start):
                editor.put(node.but(inputs=inputs))
            elif isinstance(node, nodes.End):
                editor.briefs[name] = replace(brief, outputs=outputs)
        return editor.draft()

    async def _attempt(self, task: _Task) -> Authored:
        self._progress("listing the requirements")
        requirements, is_planned = await self._checklist.of(task.asked), False
        if isinstance(task.source, Draft):  # The user's plan has the last word on these.
            requirements = tuple(one for one in requirements if one.setting not in STRUCTURE)
            is_planned = True
        writer: FormWriter | StepWriter = StepWriter(self._retriever, task.job, task.source)
        steps, flow = writer, task.original or Flow()
        if not (self._by_steps or is_planned):
            writer = FormWriter(self._retriever, task.asked, requirements, flow, task.background)
        best: Authored | None = None
        last: Review | None = None
        notes: tuple[str, ...] = ()
        stopped, number = "", 0
        while number < self._attempts and not stopped:
            asker = Asker(self._model, number)

            def progress(text: str, number: int = number + 1) -> None:
                self._progress(f"attempt {number}: {text}")

            try:
                try:
                    filled = await writer.write(asker, last, progress)
                except BadReply as error:
                    if writer is steps or last:
                        raise
                    writer, notes = steps, (f"{error}; so its steps were filled in one by one",)
                    continue
                if filled is None:
                    break
                filled = _guarded(filled, task)
            except (BadReply, BudgetExhausted, InfrastructureError) as error:
                may_pass, number = isinstance(error, BadReply), number + 1
                if best is None and (not may_pass or number == self._attempts):
                    raise
                stopped = "" if may_pass else str(error)
                continue
            last = await self._review(filled, task, last.cases if last else task.cases)
            last, number = await self._checked(last, task, requirements), number + 1
            stopped = last.stopped
            if best is None or last.rank > best.review.rank:
                first = best.first if best else last.flow
                best = Authored(last, first, number, (*notes, *filled.draft.notes))
            wanting = [one for one in last.unmet if one.is_mendable]
            if not (last.faults or wanting):
                break
            if is_planned and writer is steps and not (last.faults or self._by_steps):
                # Steps are filled without headers, secrets and the like, which a patch can add.
                kept, said = last.flow.nodes, filled.draft.notes
                writer = FormWriter(
                    self._retriever, task.asked, requirements, last.flow, kept=kept, notes=said
                )
        assert best is not None
        is_open = best.review.faults or best.review.unmet
        return replace(best, attempts=number, stopped=stopped if is_open else best.review.stopped)

    async def _review(self, filled: Filled, task: _Task, cases: Sequence[Case]) -> Review:
        flow = filled.draft.flow
        if filled.failures:
            # Such a node may pass the checks, as when it keeps the settings that it was to change.
            faults = (Fault(name, problem, "check") for name, problem in filled.failures.items())
            return Review(flow, tuple(faults), tuple(cases))
        return await self._reviewer.review(flow, task.job, cases, frozen=_frozen(flow, task))

    async def _checked(
        self, review: Review, task: _Task, requirements: Sequence[Requirement]
    ) -> Review:
        checked = self._checklist.by_code(requirements, review.flow)
        try:
            if not (review.broken or review.stopped):
                checked = await self._checklist.judged(
                    checked, task.asked, review.flow, task.original
                )
        except (BudgetExhausted, InfrastructureError) as error:
            review = replace(review, stopped=str(error))
        return replace(review, requirements=checked)


def _frozen(flow: Flow, task: _Task) -> list[str]:
    """The nodes that an edit neither changed nor broke."""
    if task.original is None:
        return []
    before = Scope(task.original).nodes
    broken = errors_of(flow).keys() - errors_of(task.original).keys()
    return [node.id for node in flow.nodes if before.get(node.id) == node and node.id not in broken]


def _guarded(filled: Filled, task: _Task) -> Filled:
    """Withhold credentials before the review, which may send real requests. The review's repairs
    are tried first, since one may point a misspelt variable at a secret."""
    if task.original is None:
        return filled
    draft = filled.draft
    repaired = static.repaired(draft.flow, _frozen(draft.flow, task))[0]
    for version in (repaired, draft.flow):
        flow, notes = withheld(task.original, version, task.asked)
        if notes:
            return replace(filled, draft=replace(draft, flow=flow, notes=(*draft.notes, *notes)))
    return filled
