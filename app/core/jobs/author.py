"""Writing a flow from words or a sketch, or changing one, and testing it."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ..common.errors import InputError
from ..common.files import write_atomic
from ..common.printable import printable
from ..flows.authoring.author import Author, Authored
from ..flows.authoring.cases import CaseFile, dump_cases, read_cases
from ..flows.authoring.draft import Draft
from ..flows.authoring.library import entries
from ..flows.authoring.plan import Plan, dump_plan, read_plan
from ..flows.authoring.requirements import Checklist
from ..flows.authoring.review import Review, Reviewer
from ..flows.authoring.sketch import draft_of, read_sketch
from ..flows.authoring.summary import summarize
from ..flows.model.secrets import hide_secrets
from ..flows.platforms.files import read_file, render
from ..flows.platforms.unmodelled import unmodelled
from ..flows.retrieval.retriever import open_retriever
from ..flows.runtime.fixtures import nodes_by_fixture
from ..flows.views.diff import Difference, diff
from ..flows.views.draw import to_svg
from ..llm.model import Model, Reply, Request, Wrapper
from ..llm.roles import open_vision
from ..report.words import counted, spent
from ..search.ledger import Ledger
from ..search.options import Budget
from ..store.folder import RunStore
from ..store.records import Spend
from .author_files import Destination, Files, require_free, stem_of, unused
from .flow_inputs import access_of
from .forms import blocking
from .inputs import AnyModels, AnyPath, Inputs
from .options import FlowOptions

_log = logging.getLogger(__name__)
_ENDINGS = {
    "finished": "No fault was found in {} ({}).",
    "draft": "NOT FINISHED: {} is a draft, with the faults above ({}).",
    "cut short": "No fault was found in {}, but the work was cut short ({}).",
}


@dataclass(frozen=True)
class AuthoredFlow:
    """A flow that was written or changed. It can stand for its file wherever a flow is taken."""

    status: Literal["finished", "draft", "cut short"]
    """A draft has faults or unmet requirements. If cut short, it has none that are known."""
    format: str
    files: Files
    """The `flow`, and beside it its `drawing`, its test `cases` and the `summary`."""
    attempts: int
    stopped: str
    """The budget or the outage that ended the work early."""
    spend: Spend
    verdict: str
    summary: str = field(repr=False)
    """What was tested and what was found, in words."""
    notes: list[str] = field(repr=False)
    review: Review = field(repr=False)
    changes: list[Difference] | None = field(repr=False)
    """For an edit."""

    def __fspath__(self) -> str:
        return str(self.files.flow)


async def aauthor_flow(
    request: str = "",
    *,
    to: Literal["dify", "coze", "coze-studio", "flow"] = "dify",
    dify_version: str | None = None,
    out: AnyPath | None = None,
    edit: AnyPath | None = None,
    plan: AnyPath | None = None,
    sketch: AnyPath | None = None,
    catalogs: Iterable[AnyPath] = (),
    encoder: str | None = None,
    cases: int = 3,
    attempts: int = 5,
    flow: FlowOptions | None = None,
    budget: Budget | None = None,
    models: AnyModels | None = None,
    vision: Model | None = None,
    progress: Callable[[str], None] | None = None,
) -> AuthoredFlow:
    """Write a Dify or Coze flow from words or a sketch, or change one, and test it.

    Args:
        request: What the flow should do, or with `edit`, what should be different.
        to: The format of a new flow. An edited one keeps its own.
        dify_version: The DSL version that a Dify file states, for an older Dify.
        out: The file to write. By default it is named after the flow. Only `edit` may be replaced.
        edit: A flow's file to change. Its test cases are run again.
        plan: Go on from this plan, which `trellis flow new --outline` wrote.
        sketch: Start from a picture of a flowchart, or from Mermaid text.
        catalogs: Files that list your tools and tables, or your flows as templates.
        encoder: Retrieve with this encoder, in place of BM25.
        cases: Test cases to run; more if branches need them. With 0, no model reviews.
        attempts: The most times to write and review, up to 5.
        flow: The fixtures, knowledge, recording and hosts that test cases are run with.
        budget: Hard caps on tokens, dollars or minutes.
        models: What `open_models` returned. By default, the models in the settings.
        vision: The model that reads the sketch. By default, the one in the settings.
        progress: Is called with a line of text as the work goes on.

    Example:
        >>> made = author_flow("Answer a letter", to="dify", out="answer.yml", cases=0)
        >>> made.files.flow.name, check(made).errors
        ('answer.yml', [])
    """
    if sum(map(bool, (edit, plan, sketch))) > 1:
        raise InputError("start from only one of a flow to edit, --plan and --sketch")
    if edit and not request.strip():
        raise InputError("the change is empty: say what should be different")
    if not (request.strip() or plan or sketch):
        raise InputError("the request is empty: say what the flow should do, or give --sketch")
    if to not in ("dify", "coze", "coze-studio", "flow") or cases < 0 or not 1 <= attempts <= 5:
        raise InputError(
            "give `to` as dify, coze, coze-studio or flow, cases from 0, and attempts from 1 to 5"
        )
    words, source = request.strip(), Path(edit).expanduser() if edit else None
    async with Inputs() as inputs:
        begun: Plan | Draft | None = read_plan(inputs.path(plan)) if plan else None
        old, kept = read_file(source) if source else None, CaseFile()
        if source and Files(source).cases.exists():
            kept = read_cases(Files(source).cases)
        target = old.format if old else to
        path = Path(out).expanduser() if out else None
        destination = Destination.checked(path, target, source, dify_version)
        session = Session(inputs, catalogs, encoder, flow, budget, models, progress)
        if destination.in_place and destination.out:
            inputs.check_outputs(*Files(destination.out).paths)
        if sketch:
            mermaid = await session.read(Path(sketch), vision)
            begun = draft_of(mermaid, session.retriever, str(sketch))
            words = words or f"Do what this flowchart shows:\n{mermaid.strip()}"
        elif isinstance(begun, Plan):
            words = words or begun.request
        author = await session.author(target, cases, attempts, dify_version)
        # An export comes with no requests, and its description is the nearest thing to one.
        described = old.flow.description.strip() if old else ""
        earlier = kept.requests or tuple(filter(None, [described]))
        if old:
            authored = await author.edit(old.flow, request, kept.cases, "\n".join(earlier))
        else:
            authored = await author.new(words, begun, said=request.strip())
    changes = diff(old.flow, authored.review.flow, unmodelled) if old else None
    requests = tuple(hide_secrets(one) for one in (*earlier, words) if one)
    return _save(session, authored, requests, destination, changes)


author_flow = blocking(aauthor_flow)


async def outline_flow(
    session: "Session", request: str, sketch: Path | None, vision: Model | None, out: Path | None
) -> tuple[Path, str]:
    """Write a plan, or a sketch's Mermaid text, for the user to edit. Gives the file and text."""
    require_free(out)
    if sketch:
        text = await session.read(sketch, vision)
        path = out or unused(stem_of(sketch.stem), ".mmd")
    elif not request.strip():
        raise InputError("the request is empty: say what the flow should do, or give --sketch")
    else:
        plan = await (await session.author(cases=0)).outline(request)
        text, path = dump_plan(plan), out or unused(stem_of(plan.name), ".plan.yml")
    require_free(path)
    write_atomic(path, text.rstrip() + "\n")
    return path, text.rstrip()


class Session:
    """One job's models, behind one budget, with what an author needs. Nothing is contacted yet."""

    def __init__(
        self,
        inputs: Inputs,
        catalogs: Iterable[AnyPath],
        encoder: str | None,
        flow: FlowOptions | None,
        budget: Budget | None,
        models: AnyModels | None,
        progress: Callable[[str], None] | None,
    ) -> None:
        self.access = access_of(inputs, flow or FlowOptions())
        self._inputs, self._models, self._progress = inputs, inputs.models(models), progress
        self.ledger = Ledger(RunStore(None), self._models, budget)
        paths = [inputs.path(path) for path in catalogs]
        self.retriever = open_retriever(entries(), catalogs=paths, encoder=encoder, note=_log.info)

    async def author(
        self,
        target: str = "dify",
        cases: int = 3,
        attempts: int = 5,
        dify_version: str | None = None,
    ) -> Author:
        def show(text: str) -> None:
            if self._progress:
                self._progress(f"{text} | {spent(self.ledger.spend())}")

        # A judge that is misnamed should show itself before the writer has been paid.
        await (self._models if cases else self._models.optimizer).check()
        models = self.ledger.models
        reviewer = Reviewer(
            models,
            cases=cases,
            access=self.access,
            target=target,
            dify_version=dify_version,
            progress=show,
        )
        checklist = Checklist(models.optimizer, models.judge if cases else None, target)
        return Author(
            models.optimizer,
            self.retriever,
            reviewer,
            checklist=checklist,
            attempts=attempts,
            progress=show,
        )

    async def read(self, sketch: Path, vision: Model | None) -> str:
        """The sketch as Mermaid text. The vision model is closed, to free its memory."""
        vision = vision or open_vision(announce=_log.info)
        try:
            return await read_sketch(sketch, _Billed(vision, self.ledger))
        finally:
            await vision.aclose()


class _Billed(Wrapper):
    """The vision model, paid for from the same budget at the writer's price."""

    def __init__(self, inner: Model, ledger: Ledger) -> None:
        super().__init__(inner)
        self._ledger = ledger

    async def complete(self, request: Request) -> Reply:
        return await self._ledger.complete("optimizer", self.inner, request)


def _save(
    session: Session,
    authored: Authored,
    requests: tuple[str, ...],
    destination: Destination,
    changes: list[Difference] | None,
) -> AuthoredFlow:
    review, target, spend = authored.review, destination.target, session.ledger.spend()
    stopped = authored.stopped or review.stopped
    status = "draft" if review.draft else "cut short" if stopped else "finished"
    files = destination.files(review.flow.name, draft=review.draft)
    fixtures = nodes_by_fixture(review.flow, session.access.fixtures)
    idle = (f"the fixture {name!r} names no node" for name, nodes in fixtures.items() if not nodes)
    notes = [*authored.notes, *idle]
    cost = f"{counted(authored.attempts, 'attempt')}, {spent(spend)}"
    verdict = _ENDINGS[status].format(files.flow, cost)
    if review.unmet:
        verdict += f" Not met: {'; '.join(one.requirement.says for one in review.unmet)}."
    elif unseen := sum(one.holds == "not verified" for one in review.requirements):
        verdict += f" Not verified: {counted(unseen, 'requirement')}."
    verdict += f" It stopped early: {stopped}." if stopped else ""
    summary, replaced = summarize(review, target, notes), files.existing()
    write_atomic(files.flow, render(review.flow, target, destination.dify_version)[0])
    write_atomic(files.cases, dump_cases(CaseFile(requests, review.cases), files.flow.parent))
    write_atomic(files.summary, printable(f"{summary}\n{verdict}\n"))
    write_atomic(files.drawing, to_svg(review.flow))
    if replaced:
        _log.info("replaced %s", ", ".join(map(str, replaced)))
    return AuthoredFlow(
        status=status,  # type: ignore[arg-type]
        format=target,
        files=files,
        attempts=authored.attempts,
        stopped=stopped,
        spend=spend,
        verdict=verdict,
        summary=summary,
        notes=notes,
        review=review,
        changes=changes,
    )
