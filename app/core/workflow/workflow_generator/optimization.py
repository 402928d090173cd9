"""One search, over an agent system or a flow, from its inputs to a finished run folder."""

import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from ...dataset.model import WorkflowTrainDataset
from ...dataset.splits import Splits
from ...llm.model import Models
from ...report.page import write_report
from ...report.workflows import Shown, shown
from ...search.engine import Progress, search
from ...search.forecast import Forecast, forecast
from ...search.history import History, read_run
from ...search.ledger import Ledger
from ...search.options import Budget, Options
from ...search.problem import Problem, Runner
from ...search.results import broken_questions
from ...search.saved_budget import merge_saved_budget
from ...search.selectors import Selector
from ...store.folder import RunFiles, RunStore, unused_folder
from .generator import WorkflowGenerationResult

C = TypeVar("C")
Synthesis = Callable[[Models], Awaitable[WorkflowTrainDataset]]


class Subject(ABC, Generic[C]):
    """What is optimized: a template, and all that it is run and edited with."""

    @abstractmethod
    async def prepare(
        self, dataset: WorkflowTrainDataset, seed: int
    ) -> tuple[Problem[C], C, Splits]:
        """The problem, its first candidate, and the split rows. It calls no model, and raises
        InputError for whatever would stop the search."""

    def in_run(self, folder: Path, models: Models) -> Self:
        """The subject for a run in this folder, which may not exist yet, with these models."""
        return self

    def resuming(self, first_workflow: str) -> Self:
        """The subject for going on with a run whose round 1 was this workflow."""
        return self

    def opened(self) -> AbstractAsyncContextManager[Self]:
        """The subject with its external tools connected. A forecast does without them."""
        return nullcontext(self)

    def runner(self, problem: Problem[C]) -> AbstractAsyncContextManager[Runner[C] | None]:
        """What runs the rows, or None to run them in this process."""
        return nullcontext()

    def show(self, workflow: str) -> Shown:
        """A round's workflow, for the report."""
        return shown(workflow)

    @property
    def has_secrets(self) -> bool:
        """Whether the winner's file will hold secrets, and so must be private."""
        return False


@dataclass(frozen=True)
class Optimization:
    subject: Subject[Any]
    options: Options = field(default_factory=Options)
    budget: Budget = field(default_factory=Budget)
    selector: Selector | None = None
    progress: Callable[[Progress], None] | None = None

    async def forecast(self, dataset: WorkflowTrainDataset) -> Forecast:
        """Raises InputError for what would stop the search. It calls no model."""
        prepared = await self.subject.prepare(dataset, self.options.seed)
        return forecast(*prepared, self.options, self.budget)

    async def run(
        self,
        dataset: WorkflowTrainDataset | Synthesis,
        models: Models,
        folder: Path,
        *,
        resume: bool = False,
    ) -> WorkflowGenerationResult:
        """`dataset` may be a function that makes it. Its model calls count against the budget."""
        history = History.read(RunFiles(folder)) if resume and folder.is_dir() else None
        subject = self.subject.in_run(folder, models)
        if history and history.rounds:
            subject = subject.resuming(history.template.edit.workflow)
        async with subject.opened() as subject:
            prepared = None
            if not callable(dataset):  # Refuse bad rows before the folder is made.
                prepared = await subject.prepare(dataset, self.options.seed)
                if not resume:
                    forecast(*prepared, self.options, self.budget).require_enough(self.budget)
            with RunStore(folder, resume=resume) as store:
                await models.check()
                budget = merge_saved_budget(folder, self.budget, resume=resume)
                ledger = Ledger(store, models, budget)
                rows = await dataset(ledger.models) if callable(dataset) else dataset
                prepared = prepared or await subject.prepare(rows, self.options.seed)
                problem, template, splits = prepared
                async with subject.runner(problem) as runner:
                    result = await search(
                        problem,
                        template,
                        splits,
                        ledger,
                        self.options,
                        name=rows.name,
                        task=rows.task_desc,
                        selector=self.selector,
                        runner=runner,
                        progress=self.progress,
                    )
        folder = folder.resolve()
        winner = folder / problem.winner_file()
        if subject.has_secrets:
            winner.chmod(0o600)
        files = {"workflow": str(winner), "report": str(write_report(folder, show=subject.show))}
        metadata = files | {"broken": broken_questions(read_run(folder))}
        metadata |= result.model_dump(mode="json", exclude={"format_version"})
        return WorkflowGenerationResult(result.best_score, result.best_round, folder, metadata)


def run_folder(workspace: Path, name: str) -> Path:
    """Where a dataset's runs go. Whatever the name holds, this is directly inside the workspace."""
    safe = re.sub(r"[^\w.-]+", "-", name).strip(".-")[:60]
    return workspace / (safe or "run")


def new_run_folder(workspace: Path, name: str) -> Path:
    return unused_folder(run_folder(workspace, name))
