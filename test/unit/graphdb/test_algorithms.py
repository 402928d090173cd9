import random

import networkx as nx
import numpy as np
import pytest

from app.core.graphdb.algorithms import (
    ALGORITHMS,
    has_one_answer,
    measures,
    projection,
    run_algorithm,
)
from app.core.graphdb.base import Limits, QueryError
from app.core.graphdb.demo import write_demo_graph
from app.core.graphdb.open import open_graph
from support.graphs import open_on

# Two triangles joined through d, a loner, and a club that a and b are in.
LINKS = ["ab", "bc", "ca", "cd", "de", "ef", "fg", "ge"]
AGES = dict(zip("abcdefgz", [20, 21, 22, 23, 70, 71, 72, 73], strict=True))


def script(links, order=None):
    people = [f"({n}:Person {{name: '{n}', age: {age}, town: 'T'}})" for n, age in AGES.items()]
    joins = [f"({a})-[:KNOWS]->({b})" for a, b in links] + ["(a)-[:IN]->(k)", "(b)-[:IN]->(k)"]
    if order:
        order.shuffle(people)
        order.shuffle(joins)
    return "CREATE " + ", ".join([*people, "(k:`Chess Club` {title: 'Rooks'})", *joins])


@pytest.fixture
def opened(tmp_path):
    def open_script(text, **options):
        (tmp_path / "g.cypher").write_text(text)
        return open_graph(tmp_path / "g.cypher", **options)

    return open_script


@pytest.fixture
def graph(opened):
    return opened(script([*LINKS, "ab"]))


def table(graph, name, **arguments):
    return run_algorithm(graph, f"{name}Executor", arguments).rows


@pytest.mark.parametrize("directed", [True, False])
def test_page_rank_is_the_stationary_distribution(graph, directed):
    reference = (nx.DiGraph if directed else nx.Graph)([tuple(link) for link in LINKS])
    reference.add_node("z")
    stationary = np.linalg.matrix_power(nx.google_matrix(reference), 500)[0]
    scores = dict(table(graph, "PageRank", relationship="KNOWS", top_k=9, directed=directed))
    assert scores == pytest.approx(dict(zip(reference, stationary, strict=True)), rel=1e-5)


CALLS = [
    ("BetweennessCentrality", {"relationship": "KNOWS", "top_k": 1}, [["d", 9]], True),
    ("BetweennessCentrality", {"relationship": "KNOWS", "top_k": 2}, [["d", 9], ["c", 8]], False),
    ("ShortestPath", {"source": "A", "target": "f"}, [[4, list("acdef")]], True),
    ("ShortestPath", {"source": "a", "target": "d", "directed": True}, [[3, list("abcd")]], True),
    ("ShortestPath", {"source": "Rooks", "target": "c"}, [[2, ["Rooks", "a", "c"]]], False),
    ("ShortestPath", {"source": "a", "target": "z"}, [], True),
    (
        "CommonNeighbors",
        {"source": "a", "target": "b", "label": "Person"},
        [["Rooks"], ["c"]],
        True,
    ),
    ("CommonNeighbors", {"source": 20, "target": 23, "key": "age"}, [[22]], True),
    ("CommonNeighbors", {"source": "a", "target": "d", "key": "town"}, [["T"]], False),
    ("NodeSimilarity", {"node": "c", "top_k": 1}, [["Rooks", 0.666667]], True),
    ("NodeSimilarity", {"node": "a", "label": "person", "top_k": 1}, [["b", 0.5]], True),
    ("Louvain", {"node": "z"}, [], True),
    (
        "KMeans",
        {"label": "Person", "properties": ["age"], "k": 2, "node": "z"},
        [["e"], ["f"], ["g"]],
        True,
    ),
    (
        "KMeans",
        {"label": "Person", "properties": ["age"], "k": 2},
        [[4, list("abcd")], [4, list("efgz")]],
        True,
    ),
]


@pytest.mark.parametrize(("name", "arguments", "expected", "single"), CALLS)
def test_a_table_and_whether_it_is_the_only_right_one(graph, name, arguments, expected, single):
    assert table(graph, name, **arguments) == expected
    assert has_one_answer(graph, f"{name}Executor", arguments) is single


@pytest.mark.parametrize("name", ["Louvain", "LabelPropagation"])
def test_communities_have_one_answer_only_if_seeds_agree(opened, name):
    apart = opened(script(["ab", "bc", "ca", "ef", "fg", "ge"]))
    assert table(apart, name, label="Person", top_k=2) == [[3, list("abc")], [3, list("efg")]]
    assert has_one_answer(apart, f"{name}Executor", {"node": "e"})
    assert not has_one_answer(apart, f"{name}Executor", {"label": "Person", "top_k": 1})
    ring = opened(script(["ab", "bc", "cd", "de", "ef", "fg", "gz", "za"]))
    assert not has_one_answer(ring, f"{name}Executor", {"node": "e", "relationship": "KNOWS"})


def test_the_order_in_which_a_graph_was_written_changes_nothing(opened):
    ring = ["ab", "bc", "cd", "de", "ef", "fg", "gz", "za"]
    graphs = [opened(script(ring, random.Random(seed))) for seed in range(4)]
    for name, arguments in [
        ("Louvain", {}),
        ("LabelPropagation", {}),
        ("ShortestPath", {"source": "a", "target": "e"}),
    ]:
        assert len({repr(table(graph, name, **arguments)) for graph in graphs}) == 1


def test_a_projection_is_read_once(graph, monkeypatch):
    table(graph, "PageRank")
    monkeypatch.setattr(graph, "query", lambda *_, **__: pytest.fail("read again"))
    assert table(graph, "NodeSimilarity", node="c", key="name")


def test_excluded_names_stay_out_and_the_row_cap_holds(opened):
    graph = opened(script(LINKS), exclude=["Chess Club", "name"], limits=Limits(rows=2))
    assert table(graph, "CommonNeighbors", source=20, target=21) == [[22]]
    result = run_algorithm(graph, "PageRankExecutor", {})
    assert (len(result.rows), result.truncated) == (2, True)


def test_sampled_betweenness_is_called_an_estimate(graph, monkeypatch):
    monkeypatch.setattr(measures, "BETWEENNESS_STEPS", 100)
    call = "BetweennessCentralityExecutor", {"top_k": 1}
    assert run_algorithm(graph, *call).columns == ["node", "estimate"]
    assert not has_one_answer(graph, *call)


def test_a_projection_is_bounded(graph, monkeypatch):
    monkeypatch.setattr(projection, "MAX_RELATIONSHIPS", 5)
    with pytest.raises(QueryError, match="at most"):
        table(graph, "PageRank")
    assert table(graph, "PageRank", relationship_type=":in", top_n=1, key="")[0][0] == "Rooks"


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("Rank", {}, "no algorithm"),
        ("PageRank", {"top_k": 0}, "top_k"),
        ("PageRank", {"limit": 3}, "it takes label"),
        ("PageRank", {"label": "Person) DELETE n"}, "use Chess Club, Person"),
        ("PageRank", {"label": "Chess Club", "relationship": "KNOWS"}, "KNOWS joins Person"),
        ("PageRank", {"key": "email"}, "no property"),
        ("ShortestPath", {"source": "a"}, "target"),
        ("NodeSimilarity", {"node": "nobody"}, "named 'nobody'"),
        ("NodeSimilarity", {"node": "T"}, "8 nodes match"),
        ("KMeans", {"label": "Person", "properties": ["town"]}, "fewer than 3"),
    ],
)
def test_a_wrong_call_says_what_to_change(graph, name, arguments, message):
    with pytest.raises(QueryError, match=message):
        table(graph, name, **arguments)


@pytest.mark.parametrize(
    "tool", ["PageRank", "BetweennessCentrality", "Louvain", "LabelPropagation"]
)
def test_a_graph_without_relationships(opened, tool):
    assert len(table(opened("CREATE (:P {name: 'a'}), (:P)"), tool)) == 2


def test_arguments_are_flat():
    for algorithm in ALGORITHMS.values():
        assert "$defs" not in algorithm.arguments.model_json_schema()


@pytest.mark.neo4j
def test_both_back_ends_give_the_same_tables(tmp_path):
    path = write_demo_graph(tmp_path / "bank.cypher")
    with open_on("embedded", path) as embedded, open_on("neo4j", path) as neo4j:
        codes = embedded.query("MATCH (a:Account) RETURN a.code ORDER BY a.code").rows
        (first,), (last,) = codes[0], codes[-1]
        calls = {
            "ShortestPathExecutor": {"source": first, "target": last},
            "NodeSimilarityExecutor": {"node": first},
            "CommonNeighborsExecutor": {"source": first, "target": first},
            "KMeansExecutor": {"label": "Account", "properties": ["balance"]},
        }
        for tool in ALGORITHMS:
            arguments = calls.get(tool, {})
            result = run_algorithm(embedded, tool, arguments)
            assert result.rows
            assert run_algorithm(neo4j, tool, arguments) == result
