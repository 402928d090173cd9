import socket

import pytest

from support.cli import trellis
from support.graphs import neo4j_server

NAMES = "MATCH (p:Person) RETURN p.name AS name ORDER BY name"


@pytest.fixture
def pair(tmp_path):
    (path := tmp_path / "pair.cypher").write_text(
        "CREATE (:Person {name: 'Ann', pin: 1})-[:KNOWS]->(:Person {name: '[red]Bob\\u001b'})"
    )
    return path


def failure(*arguments):
    done = trellis("graph", *arguments)
    assert done.code != 0
    assert (done.out, done.err.count("\n")) == ("", 1)
    return done.err


def test_info(pair):
    text = trellis("graph", "info", pair).out
    assert text.startswith("2 nodes, 1 relationship\n")
    assert "(:Person {name: STRING, pin: INTEGER})\n(:Person)-[:KNOWS]->(:Person)" in text


def test_info_as_json_without_what_is_excluded(pair):
    schema = trellis("graph", "info", pair, "--exclude", "Person.pin", "--json").json()
    assert (schema["node_count"], schema["relationship_count"]) == (2, 1)
    assert [found["name"] for found in schema["nodes"][0]["properties"]] == ["name"]


def test_a_query_as_a_table_keeps_text_as_text(pair):
    assert trellis("graph", "query", pair, NAMES).out.split() == ["name", "Ann", "[red]Bob\\x1b"]


def test_a_query_as_json_says_on_stderr_that_it_was_cut(pair):
    done = trellis("graph", "query", pair, NAMES, "--json", "--max-rows", 1)
    assert (done.code, done.json()) == (0, [{"name": "Ann"}])
    assert "truncated" in done.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["MATCH (n) DETACH DELETE n"], "read-only"),
        (["MATCH (n RETURN n"], "never closed"),
        ([""], "empty"),
        (["MATCH (n) RETURN n.pin", "--exclude", "pin"], "pin is excluded"),
    ],
)
def test_a_refused_query_is_one_line(pair, arguments, message):
    assert message in failure("query", pair, *arguments)


def test_a_graph_that_is_empty_or_absent(tmp_path):
    (tmp_path / "empty.cypher").write_text("// to do\n")
    assert "empty.cypher: the graph is empty" in failure("info", tmp_path / "empty.cypher")
    assert "absent: no such file" in failure("info", tmp_path / "absent")
    assert "no graph was named" in failure("info", " ")


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_a_server_that_is_down(scheme):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}"
        message = failure("info", f"{scheme}://neo4j:hunter2@{place}")
    assert f"cannot reach Neo4j at {scheme}://{place}" in message
    assert "hunter2" not in message


@pytest.mark.neo4j
def test_a_wrong_password_or_database(monkeypatch):
    uri, password = neo4j_server()
    monkeypatch.setenv("GRAPH_DB_PASSWORD", "hunter2")
    message = failure("info", uri)
    assert "wrong password for user 'neo4j'" in message
    assert "hunter2" not in message
    monkeypatch.setenv("GRAPH_DB_PASSWORD", password)
    assert "absent" in failure("info", f"{uri}/absent")
