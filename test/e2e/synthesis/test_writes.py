"""Write tasks, from synthesis to a score. The graph is the same after all of it."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from app.core.dataset.model import Row
from app.core.graphdb.open import open_graph
from app.core.scoring.changes import score_change
from app.core.scoring.verdict import Attempt
from app.core.workflow.dataset_synthesis.task_subtypes import SUBTYPES
from support.cli import trellis
from support.graphs import BACK_ENDS, copy_to_neo4j, neo4j_server
from support.server import Server
from support.synthesis import SHOP
from support.systems import TEMPLATES

BASIC = TEMPLATES / "basic_template.yml"
ADA = "MATCH (p:Person {name: 'Ada Reyes'})"


@pytest.fixture(params=BACK_ENDS)
def place(request, monkeypatch, tmp_path):
    """What to give as --graph."""
    monkeypatch.chdir(tmp_path)
    Path("shop.cypher").write_text(SHOP)
    if request.param == "embedded":
        return "shop.cypher"
    uri, password = neo4j_server()
    copy_to_neo4j("shop.cypher", uri, password)
    monkeypatch.setenv("GRAPH_DB_PASSWORD", password)
    return uri


def contents(graph):
    queries = "MATCH (n) RETURN n", "MATCH (a)-[r]->(b) RETURN a, r, b"
    return [sorted(map(repr, graph.query(query).rows)) for query in queries]


@pytest.fixture
def graph(place):
    """The same graph, which must not have changed by the end of the test."""
    with open_graph(place, allow_writes=True) as opened:
        before = contents(opened)
        yield opened
        assert contents(opened) == before
    with open_graph(place) as reopened:
        assert contents(reopened) == before


def synth(place, strategy, size, *flags):
    given = "--task", "Keep the shop's books", "--out", "rows.json", "--strategy", strategy
    return trellis("synth", "--graph", place, *given, "--size", size, *flags)


def made(place, strategy, size):
    assert synth(place, strategy, size, "--allow-writes").code == 0
    return json.loads(Path("rows.json").read_text())["data"]


def solver(rows, ending=""):
    """A model that knows each row's statement, and may add to it."""

    def reply(request):
        if "cypher" not in json.dumps(request.schema):
            return "I have no advice."
        said = [message.content for message in request.messages if message.role == "user"]
        known = [row for text in said for row in rows if row["task"] in text]
        return {"cypher": known[-1]["cypher"] + ending if known else "RETURN 0"}

    return reply


def options(place, server):
    return "--graph", place, "--dataset", "rows.json", "--endpoint", server.url, "--model", "any"


def test_each_condition_is_false_before_its_change_and_true_after(place, graph):
    rows = made(place, "non-query", 16)
    kinds = {s.name for s in SUBTYPES if s.task_type == "non-query"}
    assert len(rows) == 16 and {row["task_subtype"] for row in rows} == kinds
    for row in rows:
        assert graph.query(row["verifier"]).rows == [[False]]
        assert graph.rehearse([row["cypher"], row["verifier"]]).results[-1].rows == [[True]]


@pytest.mark.parametrize(
    ("writes", "score", "reason"),
    [
        ([f"{ADA} SET p.born = 1951"], 1, "nothing else"),
        (["MATCH (p {born: 1950}) SET p.born = p.born + 1"], 1, "nothing else"),
        ([], 0, "no change was made"),
        ([f"{ADA} SET p.born = 1952"], 0, "does not do what was asked"),
        ([f"{ADA} SET p.born = "], 0, "the change failed"),
        (["MATCH (p:Person) SET p.born = 1951"], 0, "4 more properties set"),
        ([f"{ADA} SET p.born = 1951", "MATCH (s:Shelf) DELETE s"], 0, "30 more nodes deleted"),
        ([f"{ADA} SET p.born = 1951, p:Poet"], 0, "1 more labels added"),
    ],
)
def test_an_attempt_must_make_the_change_and_no_other(graph, writes, score, reason):
    row = Row(
        task_type="non-query",
        task="Ada Reyes was born in 1951.",
        cypher=f"{ADA} SET p.born = 1951",
        verifier=f"{ADA} RETURN p.born = 1951",
    )
    verdict = score_change(graph, row, Attempt("done", writes=tuple(writes)))
    assert verdict.score == score and reason in verdict.reason


@pytest.mark.parametrize(("ending", "score"), [("", 1), (" CREATE (:Stray)", 0)])
def test_eval_scores_many_write_tasks_at_once(place, graph, ending, score):
    with Server(solver(made(place, "non-query", 12), ending)) as server:
        done = trellis("eval", BASIC, *options(place, server), "--allow-writes", "--json")
    assert (done.json()["score"], done.json()["rows"]) == (score, 12)


def test_optimize_takes_questions_and_write_tasks_together(place, graph):
    rows = [row for row in made(place, "mixed", 20) if not row["algorithm"]]
    Path("rows.json").write_text(json.dumps(rows))
    assert {row["task_type"] for row in rows} == {"query", "non-query"}
    with Server(solver(rows)) as server:
        given = *options(place, server), "--allow-writes", "--rounds", 2, "--json"
        assert trellis("optimize", *given).json()["test"]["best"] == 1


def test_a_run_that_is_killed_in_mid_write_changes_nothing(place, graph):
    made(place, "non-query", 4)
    # Slow enough to be killed after its deletions, and before it is rolled back.
    endless = (
        "MATCH (n) DETACH DELETE n WITH count(*) AS gone UNWIND range(1, 3000) AS a "
        "UNWIND range(1, 3000) AS b WITH a + b AS c WHERE c < 0 CREATE (:Stray)"
    )
    with Server(lambda _: {"cypher": endless}) as server:
        command = ["eval", str(BASIC), *options(place, server), "--allow-writes"]
        command = [sys.executable, "-m", "trellisflow", *command]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
            while not server.billed_calls and child.poll() is None:
                time.sleep(0.02)
            time.sleep(0.2)
            child.kill()
    assert server.billed_calls and Path("shop.cypher").read_text() == SHOP


@pytest.mark.neo4j
@pytest.mark.parametrize("place", ["neo4j"], indirect=True)
def test_neo4j_needs_the_flag(place, graph):
    refused = synth(place, "mixed", 4)
    assert refused.code == 2 and "--allow-writes" in refused.err and not Path("rows.json").exists()
    with Server(solver(made(place, "non-query", 20))) as server:
        for command in (["eval", BASIC], ["optimize"]):
            refused = trellis(*command, *options(place, server))
            assert refused.code == 2 and "--allow-writes" in refused.err
    assert not server.requests
