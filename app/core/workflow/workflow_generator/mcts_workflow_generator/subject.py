"""An agent system as the subject of an Optimization."""

import copy
import logging
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from ....agents.reader import parse_system
from ....agents.runtime.external_tools import open_toolbox
from ....agents.runtime.tools import Toolbox
from ....agents.settings import Settings
from ....agents.system import AgentSystem, Operator
from ....common.errors import InputError
from ....dataset.model import WorkflowTrainDataset
from ....dataset.splits import Splits, split_for_feedback
from ....graphdb.base import GraphDb
from ....llm.model import Models
from ....search.problem import Problem, Runner
from ..optimization import Subject
from .evaluator import Evaluator, LLMEvaluator
from .expander import Expander, LLMExpander
from .model import AgenticConfigSection, Scope
from .more_rows import Drawing, MoreRows
from .problem import AgentProblem

Executor = Callable[[AgentProblem], AbstractAsyncContextManager[Runner[AgentSystem]]]

_log = logging.getLogger(__name__)


def parse_grain(sections: Collection[str] | None) -> frozenset[AgenticConfigSection]:
    """No sections means all of them."""
    given = [sections] if isinstance(sections, str) else sections or ()
    names = ",".join(given).lower().replace(",", " ").split() or list(AgenticConfigSection)
    if unknown := [name for name in names if name not in list(AgenticConfigSection)]:
        raise InputError(
            f"{unknown[0]!r} is not a grain: choose from {', '.join(AgenticConfigSection)}"
        )
    return frozenset(map(AgenticConfigSection, names))


def _has_new_settings(system: AgentSystem) -> bool:
    return any(_as_first_released(operator) != operator for operator in system.operators)


def _as_first_released(operator: Operator) -> Operator:
    """Without the settings that the shipped template has gained since."""
    stated = operator.settings.non_default()
    kept = {name: value for name, value in stated.items() if name not in ("link", "labels", "talk")}
    return replace(operator, settings=Settings(**kept))


@dataclass(frozen=True)
class AgentSubject(Subject[AgentSystem]):
    template: AgentSystem
    graph: GraphDb | None
    grain: frozenset[AgenticConfigSection] = frozenset(AgenticConfigSection)
    expander: Expander = field(default_factory=LLMExpander)
    evaluator: Evaluator = field(default_factory=LLMEvaluator)
    attempts: int = 2
    allow_tools: Collection[str] = ()
    executor: Executor | None = None
    """Runs rows somewhere other than in this process."""
    toolbox: Toolbox | None = None
    """Set by `opened`."""
    adds_task: bool = True
    """Whether the template is given the dataset's task sentence."""
    draw: Drawing | None = None
    made_rows: bool = False
    """Whether `draw` made the dataset too."""
    folder: Path | None = None
    models: Models | None = None

    async def prepare(
        self, dataset: WorkflowTrainDataset, seed: int
    ) -> tuple[AgentProblem, AgentSystem, Splits]:
        toolbox = self.toolbox or Toolbox(self.graph)
        toolbox.require(self.template)
        toolbox.require_for(dataset.data)
        splits = split_for_feedback(
            dataset.data, seed, {x.question for x in self.template.confirmed}
        )
        more = MoreRows(self.folder, splits, dataset.task_desc, self.draw, self.made_rows)
        if self.template.bank:
            more.inherit(self.template.bank)
        models = self.models
        scope = Scope(
            dataset.task_desc,
            self.grain,
            toolbox,
            tuple(splits.train),
            self.attempts,
            draw_bank=more.filled_bank if self.draw else None,
            made_rows=self.made_rows,
            has_capable_optimizer=bool(models and not models.optimizer.small),
            has_strong_model=bool(models and models.strong),
        )
        task = dataset.task_desc.strip() if self.adds_task else ""
        glossary = toolbox.glossary_for(self.template) or self.template.glossary
        template = replace(self.template, task=task or self.template.task, glossary=glossary)
        template = replace(template, bank=template.bank and more.bank)
        toolbox.prefers_workflow = True
        problem = AgentProblem(scope, self.expander, self.evaluator, more, splits.test)
        return problem, template, splits

    def in_run(self, folder: Path, models: Models) -> Self:
        return replace(self, folder=folder, models=models)

    def resuming(self, first_workflow: str) -> Self:
        """A run that began with no task, glossary or linking must go on without them."""
        first = parse_system(first_workflow, "the journal")
        graph = self.graph
        if graph and graph.glossary and not first.glossary:
            _log.warning("this run began without a glossary, so its agent goes on without one")
            graph = copy.copy(graph)
            graph.glossary = None
        template = self.template
        if _has_new_settings(template) and not (first.glossary or _has_new_settings(first)):
            _log.warning("this run began without value linking, so its agent goes on without it")
            template = replace(
                template, operators=tuple(map(_as_first_released, template.operators))
            )
        return replace(self, template=template, graph=graph, adds_task=bool(first.task))

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[Self]:
        async with open_toolbox(self.template, self.graph, self.allow_tools) as toolbox:
            yield replace(self, toolbox=toolbox)

    def runner(
        self, problem: Problem[AgentSystem]
    ) -> AbstractAsyncContextManager[Runner[AgentSystem] | None]:
        assert isinstance(problem, AgentProblem)
        if problem.more:  # The template's, now that the folder is there.
            problem.more.save()
        return self.executor(problem) if self.executor else nullcontext()
