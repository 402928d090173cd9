"""From a graph and one sentence to a dataset.

    python dataset_generator_example.py [GRAPH]

GRAPH is a bolt:// address or a graph file. Without it, GRAPH_DB_HOST names the server, or else a
small demo graph is used. If the LLM_* variables name a model, it writes the rows, in the language
of the task. Otherwise query patterns do, in English.
"""

import asyncio
import os
import sys
from pathlib import Path

from app.core.graphdb.demo import write_demo_graph
from trellisflow import (
    RandomWalkSampler,
    SamplingDatasetGenerator,
    open_graph,
    register_and_get_graph_db,
)

WORKSPACE = Path("workflow_space")
TASK = "回答关于这个图的问题，包括实体查询和多跳推理"


def connect():
    if len(sys.argv) > 1:
        return open_graph(sys.argv[1])
    if os.environ.get("GRAPH_DB_HOST"):
        return register_and_get_graph_db()
    return open_graph(write_demo_graph(WORKSPACE / "demo.cypher"))


async def main():
    with connect() as db:
        generator = SamplingDatasetGenerator(
            graph_db=db,
            sampler=RandomWalkSampler(),
            strategy="query",
            max_depth=5,
            max_noeds=15,
            max_edges=30,
            nums_per_subgraph=10,
            checkpoint=WORKSPACE / "example_dataset.json",
        )
        dataset = await generator.generate(TASK, dataset_name="test", size=10)
    for row in dataset.data:
        print(f"{row.level} {row.task}\n   {row.verifier}")
    print(f"Saved {len(dataset.data)} rows in {generator.checkpoint}")


if __name__ == "__main__":
    asyncio.run(main())
