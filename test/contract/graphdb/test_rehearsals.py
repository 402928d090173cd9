"""Writes happen, are counted, and are always undone."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.core.common.errors import InputError
from app.core.graphdb.base import QueryError

COUNT = "MATCH (n) RETURN count(n)"
WIPE = "MATCH (n) DETACH DELETE n"

KILLED_BEFORE_THE_ROLLBACK = f"""
import os, signal, sys
from app.core.graphdb.base import Limits
from app.core.graphdb.open import open_graph

graph = open_graph(sys.stdin.read(), allow_writes=True, limits=Limits(seconds=120))
result = graph._result

def die(rows, limits):
    if rows.values:
        print(rows.values, flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    return result(rows, limits)

graph._result = die
graph.rehearse([{WIPE!r}, {COUNT!r}])
"""


def contents(graph):
    rows = graph.query("MATCH (n) OPTIONAL MATCH (n)-[r]->(m) RETURN n, r, m").rows
    return sorted(rows, key=repr)


@pytest.fixture(autouse=True)
def _graph_is_identical_afterwards(graph):
    before = contents(graph)
    yield
    assert len(before) == 10
    assert contents(graph) == before


@pytest.mark.parametrize(
    ("write", "check", "changes"),
    [
        (
            "CREATE (:Person {name: 'Flo', shoe: 38})",
            "MATCH (p:Person {shoe: 38}) RETURN p.name = 'Flo'",
            {"nodes_created": 1, "properties_set": 2, "labels_added": 1},
        ),
        (
            "MATCH (a {name: 'Ann'}), (e {name: 'Eve'}) MERGE (e)-[:KNOWS {weight: 9}]->(a)",
            "MATCH ({name: 'Eve'})-[r]->() RETURN r.weight = 9",
            {"relationships_created": 1, "properties_set": 1},
        ),
        (
            "MERGE (p:Person {name: 'Eve'}) ON CREATE SET p.age = 1",
            "MATCH (p {name: 'Eve'}) RETURN p.age IS NULL",
            {},
        ),
        (
            "MATCH (p {name: 'Cy'}) SET p.title = 'Prof' REMOVE p.type",
            "MATCH (p {name: 'Cy'}) RETURN p.title = 'Prof' AND p.type IS NULL",
            {"properties_set": 2},
        ),
        (
            "MATCH (p {name: 'Bob'}) SET p:Mayor",
            "MATCH (p:Mayor) RETURN count(p) = 2",
            {"labels_added": 1},
        ),
        (
            "MATCH (p:Mayor) REMOVE p:Mayor",
            "MATCH (p:Mayor) RETURN count(p) = 0",
            {"labels_removed": 1},
        ),
        (
            "MATCH (p {name: 'Bob'}) DETACH DELETE p",
            "MATCH (p:Person) RETURN count(p) = 4",
            {"nodes_deleted": 1, "relationships_deleted": 3},
        ),
    ],
)
def test_a_change_is_seen_within_its_transaction_and_counted(graph, write, check, changes):
    done = graph.rehearse([write, check])
    assert done.results[1].rows == [[True]]
    assert {name: count for name, count in done.changes.items() if count} == changes


@pytest.mark.parametrize(
    "statements",
    [
        [WIPE, "RETURN 1 / 0"],
        ["MATCH (n) CALL (n) { DETACH DELETE n } IN TRANSACTIONS"],
        ["CREATE INDEX FOR (p:Person) ON (p.name)"],
    ],
)
def test_a_failure_or_what_cannot_be_undone_changes_nothing(graph, statements):
    with pytest.raises(QueryError):
        graph.rehearse(statements)


def test_a_node_with_relationships_needs_detach(graph):
    # Neo4j would notice only at the commit, which never comes.
    with pytest.raises(QueryError, match=r"(?i)relationships|DETACH"):
        graph.rehearse(["MATCH (p {name: 'Bob'}) DELETE p"])
    done = graph.rehearse(["MATCH (p {name: 'Bob'})-[r]-() DELETE r, p"])
    assert (done.changes["nodes_deleted"], done.changes["relationships_deleted"]) == (1, 3)


def test_rehearsals_and_reads_side_by_side_see_nothing_of_each_other(graph):
    def attempt(n):
        if n % 2:
            return graph.query(COUNT).rows
        create = f"UNWIND range(1, {n}) AS i CREATE (:Person)"
        return graph.rehearse([WIPE, create, COUNT]).results[2].rows

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(attempt, range(12))) == [[[6 if n % 2 else n]] for n in range(12)]


def test_a_killed_process_leaves_no_change_and_no_lock(source, graph, opened, pytestconfig):
    child = subprocess.run(
        [sys.executable, "-c", KILLED_BEFORE_THE_ROLLBACK],
        input=source,
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
    )
    assert (child.returncode, child.stdout) == (-signal.SIGKILL, "[[0]]\n"), child.stderr
    assert contents(opened()) == contents(graph)
    assert graph.rehearse([WIPE]).changes["nodes_deleted"] == 6


def test_only_neo4j_needs_the_flag(source, opened):
    cautious = opened()
    assert cautious.can_rehearse == ("://" not in source)
    if not cautious.can_rehearse:
        with pytest.raises(InputError, match="--allow-writes"):
            cautious.rehearse([WIPE])
