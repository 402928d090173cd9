"""A flow as the subject of an Optimization."""

from dataclasses import dataclass

from ...common.errors import InputError
from ...dataset.model import WorkflowTrainDataset
from ...dataset.splits import Splits, split
from ...report.workflows import Shown
from ...workflow.workflow_generator.optimization import Subject
from ..model.flow import Flow
from ..model.scope import Scope
from ..runtime.fixtures import fixed_nodes
from .evaluator import FlowEvaluator
from .expansion import SearchSetup
from .problem import FlowProblem
from .prompt_text import asks_model
from .report import show_flow
from .target import TargetFormat


@dataclass(frozen=True)
class FlowSubject(Subject[Flow]):
    evaluator: FlowEvaluator
    """It holds the template, and what that is run with."""
    format: str

    async def prepare(
        self, dataset: WorkflowTrainDataset, seed: int
    ) -> tuple[FlowProblem, Flow, Splits]:
        evaluator, flow = self.evaluator, self.evaluator.flow
        scope, fixed = Scope(flow), frozenset(fixed_nodes(flow, evaluator.access.fixtures))
        if not any(asks_model(scope.nodes[name]) for name in scope.reachable - fixed):
            raise InputError(
                "the flow has no model, classifier, extractor or agent node to improve"
            )
        splits = split(evaluator.mapper.fit(dataset.data), seed)
        await evaluator.require_runnable(splits.train[0])
        template = evaluator.masking.mask(flow)
        target = TargetFormat(template, self.format, evaluator.masking)
        task = dataset.task_desc or template.description
        setup = SearchSetup(task, evaluator.mapper, target, fixed, evaluator.access.knowledge)
        return FlowProblem(setup, evaluator), template, splits

    def show(self, workflow: str) -> Shown:
        return show_flow(workflow)

    @property
    def has_secrets(self) -> bool:
        return bool(self.evaluator.masking)
