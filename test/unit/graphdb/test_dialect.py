"""What only the embedded engine needs. Its agreement with Neo4j is in the contract suite."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.graphdb import loaders
from app.core.graphdb.base import QueryError
from app.core.graphdb.dialect import expressions, shown_properties, stored_key
from app.core.graphdb.open import open_graph

PATH = "MATCH p = shortestPath((a)-[*]-(b))"


@given(st.sets(st.lists(st.sampled_from(["id", "name", "_", " ", "名", "2"])).map("".join)))
def test_stored_keys_never_collide_and_read_back(keys):
    stored = {stored_key(key): key for key in keys} | {"id": "made up", "title": "made up"}
    assert shown_properties(stored) == {key: key for key in keys}


@pytest.mark.parametrize(
    ("cypher", "advice"),
    [
        (f"{PATH} WHERE length(p) > 1 RETURN p", "filter after a WITH"),
        ("MATCH p = shortestPath((a)-[r*]-(b)) RETURN r", r"use relationships\(path\)"),
        ("MATCH (a), (b) WHERE a < b RETURN a", "compare their elementId"),
        ("RETURN round(1.5, 0, 'UP')", "no rounding modes"),
        ("MATCH (a)-[]->{1,3}(b) RETURN b", "use a length"),
        ("MATCH (a:A&!B) RETURN a", "WHERE NOT n:A"),
        ("MATCH (a:A WHERE a.x > 1) RETURN a", "after the pattern"),
        ("RETURN COLLECT { MATCH (a) RETURN a }", r"collect\(\) in CALL"),
        ("MATCH (n) RETURN n]", "closes nothing"),
    ],
)
def test_what_it_would_get_wrong_is_refused(library, cypher, advice):
    with pytest.raises(QueryError, match=advice):
        library.query(cypher)


def test_a_value_that_keeps_doubling_is_stopped(library, monkeypatch):
    monkeypatch.setattr(expressions, "_LARGEST_VALUE", 1000)
    with pytest.raises(QueryError, match="too much memory"):
        library.query("RETURN reduce(s = 'a', x IN range(1, 20) | s + s)")


def test_a_helping_name_is_never_a_column(library):
    cypher = "MATCH (a) OPTIONAL MATCH (b), p = shortestPath((a)-[*]->(b)) WHERE a <> b RETURN *"
    assert sorted(library.query(cypher).columns) == ["a", "b", "p"]


def test_counting_two_hops_agrees_with_the_unoptimized_engine(tmp_path):
    nodes = [f"(n{n}:{'AB'[n % 2]} {{k: {n % 3}}})" for n in range(7)]
    links = [f"(n{n % 7})-[:{'RS'[n % 2]} {{w: {n % 3}}}]->(n{n * n // 3 % 7})" for n in range(24)]
    (path := tmp_path / "mesh.cypher").write_text("CREATE " + ", ".join(nodes + links))
    shapes = itertools.product(
        ["(a)", "(:A)", "(:A {k: 1})"],
        ["-[r:R]->", "<-[r]-", "-[r:R]-"],
        ["(:B)", "({k: 0})"],
        ["-[:S]->", "<--", "--"],
        ["(c)", "(c {k: 1})", "(c:B) WHERE r.w > 0"],
        [" RETURN count(c) AS n"],
    )
    queries = ["MATCH " + "".join(shape) for shape in shapes]
    engine = loaders.load(path)
    expected = {q: engine.cypher(q, disable_optimizer=True).scalar() for q in queries}
    with open_graph(path) as graph:
        assert {q: graph.query(q).rows[0][0] for q in queries} == expected
    assert sum(map(bool, expected.values())) > len(queries) / 2


def test_a_count_that_the_engine_got_wrong_on_real_data(shared_data):
    cypher = (
        "MATCH (:airport {code: 'DIL'})<-[:contains]-(:continent)-[:contains]->(o:airport) "
        "RETURN count(o)"
    )
    with open_graph(shared_data / "graphs/air-routes") as graph:
        assert graph.query(cypher).rows == [[970]]
