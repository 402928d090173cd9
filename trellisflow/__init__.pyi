from app.core.agents.runtime.answer import Answer as Answer
from app.core.agents.runtime.workflow import Workflow as Workflow
from app.core.agents.runtime.workflow import load_workflow as load_workflow
from app.core.common.errors import InfrastructureError as InfrastructureError
from app.core.common.errors import InputError as InputError
from app.core.common.errors import TrellisError as TrellisError
from app.core.dataset.files import read_dataset as read_dataset
from app.core.dataset.files import write_dataset as write_dataset
from app.core.dataset.model import Row as Row
from app.core.dataset.model import WorkflowTrainDataset as WorkflowTrainDataset
from app.core.glossary.model import Glossary as Glossary
from app.core.graphdb.base import GraphDb as GraphDb
from app.core.graphdb.open import open_graph as open_graph
from app.core.graphdb.open import register_and_get_graph_db as register_and_get_graph_db
from app.core.jobs.author import AuthoredFlow as AuthoredFlow
from app.core.jobs.author import aauthor_flow as aauthor_flow
from app.core.jobs.author import author_flow as author_flow
from app.core.jobs.check import CheckResult as CheckResult
from app.core.jobs.check import acheck as acheck
from app.core.jobs.check import check as check
from app.core.jobs.describe import adraft_glossary as adraft_glossary
from app.core.jobs.describe import draft_glossary as draft_glossary
from app.core.jobs.evaluate import acompare as acompare
from app.core.jobs.evaluate import aevaluate as aevaluate
from app.core.jobs.evaluate import compare as compare
from app.core.jobs.evaluate import evaluate as evaluate
from app.core.jobs.export import ExportResult as ExportResult
from app.core.jobs.export import aexport as aexport
from app.core.jobs.export import export as export
from app.core.jobs.flow_files import WrittenFlow as WrittenFlow
from app.core.jobs.flow_files import aread_flow as aread_flow
from app.core.jobs.flow_files import awrite_flow as awrite_flow
from app.core.jobs.flow_files import read_flow as read_flow
from app.core.jobs.flow_files import write_flow as write_flow
from app.core.jobs.optimize import OptimizationResult as OptimizationResult
from app.core.jobs.optimize import aoptimize as aoptimize
from app.core.jobs.optimize import optimize as optimize
from app.core.jobs.options import FlowOptions as FlowOptions
from app.core.jobs.scores import ComparisonResult as ComparisonResult
from app.core.jobs.scores import EvaluationResult as EvaluationResult
from app.core.jobs.scores import GateFailed as GateFailed
from app.core.jobs.synthesize import SynthesizedDataset as SynthesizedDataset
from app.core.jobs.synthesize import asynthesize as asynthesize
from app.core.jobs.synthesize import synthesize as synthesize
from app.core.llm.roles import open_models as open_models
from app.core.search.options import Budget as Budget
from app.core.search.options import Price as Price
from app.core.search.problem import Outcome as Outcome
from app.core.search.problem import Proposal as Proposal
from app.core.workflow.dataset_synthesis.generator import DatasetGenerator as DatasetGenerator
from app.core.workflow.dataset_synthesis.generator import (
    SamplingDatasetGenerator as SamplingDatasetGenerator,
)
from app.core.workflow.dataset_synthesis.sampler import RandomWalkSampler as RandomWalkSampler
from app.core.workflow.dataset_synthesis.sampler import SubGraphSampler as SubGraphSampler
from app.core.workflow.workflow_generator.generator import (
    WorkflowGenerationResult as WorkflowGenerationResult,
)
from app.core.workflow.workflow_generator.generator import WorkflowGenerator as WorkflowGenerator
from app.core.workflow.workflow_generator.mcts_workflow_generator.evaluator import (
    Evaluator as Evaluator,
)
from app.core.workflow.workflow_generator.mcts_workflow_generator.evaluator import (
    LLMEvaluator as LLMEvaluator,
)
from app.core.workflow.workflow_generator.mcts_workflow_generator.expander import (
    Expander as Expander,
)
from app.core.workflow.workflow_generator.mcts_workflow_generator.expander import (
    LLMExpander as LLMExpander,
)
from app.core.workflow.workflow_generator.mcts_workflow_generator.generator import (
    MCTSWorkflowGenerator as MCTSWorkflowGenerator,
)
from app.core.workflow.workflow_generator.mcts_workflow_generator.model import (
    AgenticConfigSection as AgenticConfigSection,
)
from app.core.workflow.workflow_generator.mcts_workflow_generator.model import (
    Expansion as Expansion,
)
from app.core.workflow.workflow_generator.mcts_workflow_generator.model import Trial as Trial
from app.core.workflow.workflow_generator.mcts_workflow_generator.selector import (
    MixedProbabilitySelector as MixedProbabilitySelector,
)
from app.core.workflow.workflow_generator.mcts_workflow_generator.selector import (
    Selector as Selector,
)
from app.core.workflow.workflow_generator.mcts_workflow_generator.selector import (
    TreeSelector as TreeSelector,
)
