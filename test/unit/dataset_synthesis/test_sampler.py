import json
from collections import Counter
from unittest import mock

import networkx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.common.errors import InputError
from app.core.workflow.dataset_synthesis.sampler import RandomWalkSampler
from app.core.workflow.dataset_synthesis.subgraph import Subgraph
from support.synthesis import SHOP

STAR = """
CREATE (:Hub {name: 'hub'});
MATCH (h:Hub) UNWIND range(1, 2000) AS n CREATE (:Leaf {number: n})-[:NEAR]->(h);
"""


def samples(graph, count, seed=0, limits=(2, 10, 20)):
    sampler = RandomWalkSampler(seed)
    return [json.loads(sampler.get_random_subgraph(graph, *limits)) for _ in range(count)]


@given(st.integers(0, 99), st.integers(0, 4), st.integers(1, 15), st.integers(0, 25))
def test_a_sample_is_connected_and_within_its_limits(bank, seed, depth, nodes, edges):
    [sample] = samples(bank, 1, seed, (depth, nodes, edges))
    assert 1 <= len(sample["nodes"]) <= nodes and len(sample["relationships"]) <= edges
    walked = networkx.Graph((edge["start"], edge["end"]) for edge in sample["relationships"])
    walked.add_node("n0")
    near = networkx.single_source_shortest_path_length(walked, "n0", cutoff=depth)
    assert near.keys() == {node["id"] for node in sample["nodes"]}
    assert bool(sample["relationships"]) == bool(depth and edges and nodes > 1)


def test_the_seed_decides_the_samples(bank):
    assert samples(bank, 5, seed=1) == samples(bank, 5, seed=1) != samples(bank, 5, seed=2)


def test_samples_made_ahead_are_not_given_out_under_other_limits(bank):
    sampler = RandomWalkSampler()
    sizes = [9, 9, 9, 9, 2, 2]
    drawn = [json.loads(sampler.get_random_subgraph(bank, 2, size, 20)) for size in sizes]
    assert [len(sample["nodes"]) <= 2 for sample in drawn] == [size == 2 for size in sizes]


def test_labels_take_turns_and_no_node_starts_twice_while_another_has_not(shop):
    starts = [sample["nodes"][0] for sample in samples(shop, 12, limits=(0, 1, 0))]
    assert set(Counter(node["labels"][0] for node in starts).values()) == {3}
    assert len({node["properties"]["title"] for node in starts if "Book" in node["labels"]}) == 3


def test_a_supernode_is_never_read_whole_and_each_label_is_scanned_once(graph_of):
    star = graph_of(STAR)
    star.schema()
    watched = mock.Mock(wraps=star)
    drawn = samples(watched, 30)
    assert all(2 < len(sample["nodes"]) <= 10 for sample in drawn)
    requests = [call.args for call in watched.neighbourhoods.call_args_list]
    assert len(requests) < 30 and all(limit <= 8 for _, limit in requests)
    assert (watched.node_refs.call_count, watched.query.call_count) == (2, 0)


def test_isolated_nodes_and_loops_are_sampled(graph_of):
    graph = graph_of("CREATE (:Dot {name: 'a'}), (b:Knot {name: 'b'})-[:TIED]->(b)")
    drawn = samples(graph, 6)
    assert {node["properties"]["name"] for s in drawn for node in s["nodes"]} == {"a", "b"}
    edges = [edge for sample in drawn for edge in sample["relationships"]]
    assert edges and all(edge["start"] == edge["end"] for edge in edges)


def test_what_is_excluded_is_in_no_sample(graph_of):
    assert "zq-" in json.dumps(samples(graph_of(SHOP), 20))
    hidden = json.dumps(samples(graph_of(SHOP, exclude=["Vault", "secret"]), 20))
    assert "Ada Reyes" in hidden
    assert not any(word in hidden for word in ("zq-", "secret", "Vault", "KEEPS"))


def test_a_model_is_shown_a_bounded_sample():
    wide = {"name": "n", "vector": [0.25] * 1536, "essay": "x" * 5000}
    wide |= {f"p{number}": number for number in range(500)}
    nodes = [{"id": number, "labels": ["Doc"], "properties": wide} for number in range(100)]
    shown = Subgraph.parse(json.dumps({"nodes": nodes}), "Mine").describe()
    assert len(shown) <= 6000 and '"name": "n"' in shown
    assert "vector" not in shown and "essay" not in shown


@pytest.mark.parametrize("text", ["not json", '{"relationships": [{"type": "R"}]}'])
def test_a_sampler_that_returns_something_else_is_named(text):
    with pytest.raises(InputError, match="Mine must return JSON text"):
        Subgraph.parse(text, "Mine")
