"""The dataset generator's public interface, with no server and no real model."""

import inspect
import json

import pytest

from app.core.common.errors import InputError
from app.core.workflow.dataset_synthesis.generator import DatasetGenerator, SamplingDatasetGenerator
from app.core.workflow.dataset_synthesis.model import Row, WorkflowTrainDataset
from app.core.workflow.dataset_synthesis.sampler import RandomWalkSampler, SubGraphSampler
from support.fakes import FunctionModel, text_of
from support.synthesis import author

TASK = "你的主要职责是解决关于图数据库的各种问题，包括实体查询、多跳推理等等"


class FixedSampler(SubGraphSampler):
    """Shows only one of the two books that Ada Reyes wrote."""

    def __init__(self):
        self.limits = []

    def get_random_subgraph(self, graph_db, max_depth, max_nodes, max_edges):
        self.limits.append((max_depth, max_nodes, max_edges))
        nodes = [
            {"id": 1, "label": "Author", "properties": {"name": "Ada Reyes"}},
            {"id": 2, "label": "Book", "properties": {"title": "Salt Roads"}},
        ]
        return json.dumps({"nodes": nodes, "edges": [{"type": "WROTE", "from": 1, "to": 2}]})


def test_the_constructor_has_these_arguments_and_defaults():
    parameters = inspect.signature(SamplingDatasetGenerator).parameters.values()
    assert [(p.name, p.default) for p in parameters if p.kind is not p.KEYWORD_ONLY] == [
        ("graph_db", inspect.Parameter.empty),
        ("sampler", inspect.Parameter.empty),
        ("strategy", None),
        ("max_depth", 2),
        ("max_noeds", 10),
        ("max_edges", 20),
        ("nums_per_subgraph", 10),
    ]
    assert inspect.isabstract(DatasetGenerator) and inspect.isabstract(SubGraphSampler)


async def test_a_dataset_is_made_with_no_model_configured(library):
    generator = SamplingDatasetGenerator(
        graph_db=library,
        sampler=RandomWalkSampler(),
        strategy="query",
        max_depth=5,
        max_noeds=15,
        max_edges=30,
        nums_per_subgraph=10,
    )
    dataset = await generator.generate(TASK, dataset_name="test", size=10)
    assert isinstance(dataset, WorkflowTrainDataset)
    assert (dataset.name, dataset.task_desc, len(dataset.data)) == ("test", TASK, 10)
    for row in dataset.data:
        assert row.level and row.task_subtype and row.task and row.verifier and row.answer
        assert row.task_type == "query" and (row.cypher or row.algorithm)


@pytest.mark.parametrize("spelling", ["max_nodes", "max_noeds"])
async def test_your_own_sampler_is_given_the_limits(library, spelling):
    sampler = FixedSampler()
    generator = SamplingDatasetGenerator(library, sampler, max_depth=3, **{spelling: 7})
    assert len((await generator.generate(TASK, "test", 3)).data) == 3
    assert set(sampler.limits) == {(3, 7, 20)}


async def test_the_answer_comes_from_the_whole_graph_and_not_from_the_sample(library):
    written = {
        "task": "Ada Reyes 写了哪些书？",
        "cypher": "MATCH (:Author {name: 'Ada Reyes'})-[:WROTE]->(b) RETURN b.title",
    }
    model = FunctionModel(author(lambda _: written))
    generator = SamplingDatasetGenerator(library, FixedSampler(), model=model)
    [row] = (await generator.generate(TASK, "test", 1)).data
    assert "Salt Roads" in text_of(model.requests[0])
    assert "Low Tide" not in model.requests[0].messages[1].content
    assert (row.task, row.answer) == (written["task"], [["Low Tide"], ["Salt Roads"]])


def test_rows_may_be_given_as_dicts():
    row = {"level": "L1", "task_type": "query", "task": "Where?", "verifier": "Chengde"}
    assert WorkflowTrainDataset(name="test", task_desc=TASK, data=[row]).data == [Row(**row)]


@pytest.mark.parametrize(
    ("options", "task", "size", "cause"),
    [
        ({"strategy": "write"}, TASK, 1, "strategy must be one of query, non-query, mixed"),
        ({"writer": "me"}, TASK, 1, "writer must be one of"),
        ({"max_noeds": 0}, TASK, 1, "max_nodes must be at least 1"),
        ({}, " ", 1, "the task is empty"),
        ({}, TASK, 0, "size must be at least 1"),
    ],
)
async def test_bad_arguments_cost_no_token(library, options, task, size, cause):
    model = FunctionModel(author())
    with pytest.raises(InputError, match=cause):
        generator = SamplingDatasetGenerator(library, RandomWalkSampler(), model=model, **options)
        await generator.generate(task, "test", size)
    assert not model.requests
