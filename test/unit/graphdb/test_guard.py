"""The guard reads text only: nothing here is sent anywhere."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.graphdb.base import QueryError
from app.core.graphdb.cypher import is_write, literal, quote, statements, tokenize
from app.core.graphdb.guard import check

AWKWARD = st.lists(
    st.sampled_from([*"'\"`\\;\n(){}", "\\u0027", "u005C", "//", "/*", " DELETE n ", "名", "😀"])
).map("".join)


@pytest.mark.parametrize(
    "cypher",
    [
        "MATCH (n) WHERE n.text = 'DELETE; LOAD CSV' RETURN n",
        "MATCH (n:Set)-[:CREATE|DELETE]->(m {merge: 1}) RETURN n.set, m.`remove`",
        "MATCH (call)-->(use) RETURN call, use ORDER BY call.at",
        "MATCH (n) WITH n.a AS set, n.b AS transactions RETURN set, transactions",
        "RETURN date.truncate('month', date()), point.distance(null, null)",
        "CALL db.labels() YIELD label RETURN label",
        "MATCH (n) CALL { WITH n RETURN 1 AS one } RETURN one",
    ],
)
def test_what_only_looks_forbidden_passes_unchanged(cypher):
    assert check(cypher) == cypher
    assert not is_write(cypher)


@pytest.mark.parametrize(
    "cypher",
    [
        "create (n)",
        "INSERT (:A)",
        "MERGE (n:A) RETURN n",
        "MATCH (n) WITH * DETACH DELETE n",
        "MATCH (n)/**/SET n.a = 1",
        "MATCH (n) WHERE n.a = 'x\\\\' REMOVE n.a",
        "RETURN 1 // a comment\rUNION CREATE (n) RETURN 1",
        "MATCH (n) FOREACH (x IN [1] | DELETE n)",
    ],
)
def test_a_write_passes_only_where_writes_are_allowed(cypher):
    with pytest.raises(QueryError, match="read-only"):
        check(cypher)
    assert is_write(check(cypher, writes=True))


@pytest.mark.parametrize("writes", [False, True])
@pytest.mark.parametrize(
    ("cypher", "reason"),
    [
        ("// nothing\n;", "empty"),
        ("Here is the query", "not a Cypher query"),
        ("RETURN 1; RETURN 2", "one statement"),
        ("RETURN 'open", "never closed"),
        ("RETURN 1 /* open", "never closed"),
        ("RETURN '\ud800'", "Unicode"),
        ("CALL { LOAD CSV FROM $place AS row RETURN row } RETURN row", "file or URL"),
        ("CALL apoc.load.json($place)", "procedure apoc.load.json"),
        ("CALL `db`.`createLabel`('A')", "procedure db.createLabel"),
        ("RETURN apoc.text.join([], '')", "function apoc.text.join"),
        ("RETURN `apoc.text.join`([], '')", "function apoc.text.join"),
        ("USE system RETURN 1", "USE is not allowed"),
        ("SHOW USERS", "SHOW is not allowed"),
        ("CALL { RETURN 1 AS a } IN 2 CONCURRENT TRANSACTIONS RETURN a", "commits by itself"),
        ("RETURN 'a\\u0027'", "escape"),
        ("RETURN 1 AS `a\\u0060`", "escape"),
        pytest.param("RETURN " + "[" * 51 + "]" * 51, "nests", id="deep"),
        pytest.param("RETURN 1" + " " * 200_000, "longer than", id="long"),
    ],
)
def test_what_is_never_allowed(cypher, reason, writes):
    with pytest.raises(QueryError, match=reason):
        check(cypher, writes=writes)


@pytest.mark.parametrize("cypher", ["CREATE DATABASE a", "CREATE INDEX FOR (n:A) ON (n.a)"])
def test_a_write_is_only_to_nodes_and_relationships(cypher):
    with pytest.raises(QueryError, match="only nodes and relationships"):
        check(cypher, writes=True)


def test_comments_never_reach_the_engine():
    assert check("RETURN /* a */ 1 // b\n+ 2;").split() == ["RETURN", "1", "+", "2"]


@given(AWKWARD)
def test_any_text_is_one_token_as_a_value_and_as_a_name(text):
    cypher = check(f"RETURN {literal(text)} AS {quote('a' + text)}")
    assert [token.value for token in tokenize(cypher)] == ["RETURN", text, "AS", "a" + text]
    assert len(statements(cypher)) == 1
