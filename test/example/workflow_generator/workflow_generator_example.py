"""From a graph to an optimized workflow.

    python workflow_generator_example.py [GRAPH]

GRAPH is a bolt:// address or a graph file. Without it, GRAPH_DB_HOST names the server, or else a
small demo graph is used. The model comes from the LLM_* variables, or else is the local one.
"""

import asyncio
import os
import sys
from pathlib import Path

from app.core.graphdb.demo import write_demo_graph
from trellisflow import (
    LLMEvaluator,
    LLMExpander,
    MCTSWorkflowGenerator,
    MixedProbabilitySelector,
    RandomWalkSampler,
    SamplingDatasetGenerator,
    open_graph,
    register_and_get_graph_db,
)

WORKSPACE = Path("workflow_space")


def connect():
    if len(sys.argv) > 1:
        return open_graph(sys.argv[1])
    if os.environ.get("GRAPH_DB_HOST"):
        return register_and_get_graph_db()
    return open_graph(write_demo_graph(WORKSPACE / "demo.cypher"))


async def main():
    with connect() as db:
        rows = SamplingDatasetGenerator(graph_db=db, sampler=RandomWalkSampler(), strategy="query")
        dataset = await rows.generate("Answer questions about this graph", "test", size=30)
        generator = MCTSWorkflowGenerator(
            db=db,
            dataset=dataset,
            selector=MixedProbabilitySelector(),
            expander=LLMExpander(),
            evaluator=LLMEvaluator(),
            optimize_grain=None,
            max_rounds=3,
            optimized_path=WORKSPACE,
        )
        result = await generator.generate()
    print(result.metadata["test"]["verdict"])
    print(f"Round {result.best_round} won: {result.artifacts_path / 'workflow.yml'}")


if __name__ == "__main__":
    asyncio.run(main())
