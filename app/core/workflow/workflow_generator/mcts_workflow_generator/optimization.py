"""One search over agent systems, from its inputs to a finished run folder."""

import re
from collections.abc import Awaitable, Callable, Collection
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path

from ....agents.system import AgentSystem
from ....common.errors import InputError
from ....dataset.model import WorkflowTrainDataset
from ....dataset.splits import Splits, split
from ....graphdb.base import GraphDb
from ....llm.model import Models
from ....runtime.outside import open_toolbox
from ....runtime.tools import Toolbox
from ....search.engine import Progress, search
from ....search.forecast import Forecast, forecast
from ....search.options import Budget, Options
from ....search.problem import Runner
from ....search.selectors import Selector
from ....store.folder import unused_folder
from ..generator import WorkflowGenerationResult
from ..runs import conclude, open_ledger
from .evaluator import Evaluator, LLMEvaluator
from .expander import Expander, LLMExpander
from .model import AgenticConfigSection, Scope
from .problem import AgentProblem

Synthesis = Callable[[Models], Awaitable[WorkflowTrainDataset]]
Executor = Callable[[AgentProblem], AbstractAsyncContextManager[Runner[AgentSystem]]]


def run_folder(workspace: Path, name: str) -> Path:
    """Where a dataset's runs go. Whatever the name holds, this is directly inside the workspace."""
    safe = re.sub(r"[^\w.-]+", "-", name).strip(".-")[:60]
    return workspace / (safe or "run")


def new_run_folder(workspace: Path, name: str) -> Path:
    return unused_folder(run_folder(workspace, name))


def parse_grain(sections: Collection[str] | None) -> frozenset[AgenticConfigSection]:
    """No sections means all of them."""
    given = [sections] if isinstance(sections, str) else sections or ()
    names = ",".join(given).lower().replace(",", " ").split() or list(AgenticConfigSection)
    if unknown := [name for name in names if name not in list(AgenticConfigSection)]:
        raise InputError(
            f"{unknown[0]!r} is not a grain: choose from {', '.join(AgenticConfigSection)}"
        )
    return frozenset(map(AgenticConfigSection, names))


@dataclass(frozen=True)
class Optimization:
    template: AgentSystem
    graph: GraphDb | None
    options: Options = field(default_factory=Options)
    budget: Budget = field(default_factory=Budget)
    grain: frozenset[AgenticConfigSection] = frozenset(AgenticConfigSection)
    selector: Selector | None = None
    expander: Expander = field(default_factory=LLMExpander)
    evaluator: Evaluator = field(default_factory=LLMEvaluator)
    attempts: int = 2
    allow_tools: Collection[str] = ()
    executor: Executor | None = None
    """Runs rows somewhere other than in this process."""
    progress: Callable[[Progress], None] | None = None

    def forecast(self, dataset: WorkflowTrainDataset) -> Forecast:
        """Raises InputError for what would stop the search. It calls no model."""
        toolbox = Toolbox(self.graph)
        toolbox.require(self.template)
        problem, splits = self._problem(dataset, toolbox)
        return forecast(problem, self.template, splits, self.options, self.budget)

    async def run(
        self,
        dataset: WorkflowTrainDataset | Synthesis,
        models: Models,
        folder: Path,
        *,
        resume: bool = False,
    ) -> WorkflowGenerationResult:
        """A dataset that is made here is counted against the budget, and is not paid for twice."""
        if not callable(dataset) and not resume:
            self.forecast(dataset).require_enough(self.budget)
        async with AsyncExitStack() as stack:
            opening = open_toolbox(self.template, self.graph, self.allow_tools)
            toolbox = await stack.enter_async_context(opening)
            metering = open_ledger(folder, models, self.budget, resume=resume)
            ledger = await stack.enter_async_context(metering)
            if callable(dataset):
                dataset = await dataset(ledger.models)
            problem, splits = self._problem(dataset, toolbox)
            elsewhere = self.executor(problem) if self.executor else None
            runner = await stack.enter_async_context(elsewhere) if elsewhere else None
            result = await search(
                problem,
                self.template,
                splits,
                ledger,
                self.options,
                name=dataset.name,
                task=dataset.task_desc,
                selector=self.selector,
                runner=runner,
                progress=self.progress,
            )
        return conclude(folder, result, problem.winner_file())

    def _problem(
        self, dataset: WorkflowTrainDataset, toolbox: Toolbox
    ) -> tuple[AgentProblem, Splits]:
        toolbox.require_for(dataset.data)
        splits = split(dataset.data, self.options.seed)
        scope = Scope(dataset.task_desc, self.grain, toolbox, tuple(splits.train), self.attempts)
        return AgentProblem(scope, self.expander, self.evaluator), splits
