"""Turn a graph database and one sentence into a tested, optimized LLM workflow.

These are the public names. Each is imported when it is first used.
"""

from typing import Any

from ._core import load

_SYNTHESIS = "workflow.dataset_synthesis"
_MCTS = "workflow.workflow_generator.mcts_workflow_generator"
_MODULES = {
    "common.errors": ["InfrastructureError", "InputError", "TrellisError"],
    "dataset.files": ["read_dataset", "write_dataset"],
    "dataset.model": ["Row", "WorkflowTrainDataset"],
    "glossary.model": ["Glossary"],
    "graphdb.base": ["GraphDb"],
    "graphdb.open": ["open_graph", "register_and_get_graph_db"],
    "jobs.author": ["AuthoredFlow", "aauthor_flow", "author_flow"],
    "jobs.check": ["CheckResult", "acheck", "check"],
    "jobs.describe": ["adraft_glossary", "draft_glossary"],
    "jobs.evaluate": ["acompare", "aevaluate", "compare", "evaluate"],
    "jobs.export": ["ExportResult", "aexport", "export"],
    "jobs.flow_files": ["WrittenFlow", "aread_flow", "awrite_flow", "read_flow", "write_flow"],
    "jobs.optimize": ["OptimizationResult", "aoptimize", "optimize"],
    "jobs.options": ["FlowOptions"],
    "jobs.scores": ["ComparisonResult", "EvaluationResult", "GateFailed"],
    "jobs.synthesize": ["SynthesizedDataset", "asynthesize", "synthesize"],
    "llm.roles": ["open_models"],
    "agents.runtime.answer": ["Answer"],
    "agents.runtime.workflow": ["Workflow", "load_workflow"],
    "search.options": ["Budget", "Price"],
    "search.problem": ["Outcome", "Proposal"],
    f"{_SYNTHESIS}.generator": ["DatasetGenerator", "SamplingDatasetGenerator"],
    f"{_SYNTHESIS}.sampler": ["RandomWalkSampler", "SubGraphSampler"],
    "workflow.workflow_generator.generator": ["WorkflowGenerationResult", "WorkflowGenerator"],
    f"{_MCTS}.evaluator": ["Evaluator", "LLMEvaluator"],
    f"{_MCTS}.expander": ["Expander", "LLMExpander"],
    f"{_MCTS}.generator": ["MCTSWorkflowGenerator"],
    f"{_MCTS}.model": ["AgenticConfigSection", "Expansion", "Trial"],
    f"{_MCTS}.selector": ["MixedProbabilitySelector", "Selector", "TreeSelector"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'trellisflow' has no attribute '{name}'")
    return getattr(load(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
