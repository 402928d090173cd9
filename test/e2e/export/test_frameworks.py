"""The exported scripts and the examples, on the real libraries, Neo4j and a loopback model."""

import json
import os
import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import trellisflow
from app.core.agents.system import Example
from support.graphs import copy_to_neo4j, neo4j_server, neo4j_session
from support.server import Failure, Server

pytestmark = pytest.mark.neo4j

EXAMPLES = Path(__file__).parents[3] / "examples"
LIBRARIES = ("neo4j_graphrag", "langchain", "langchain_neo4j", "langchain_openai")
ODD = """{schema} {0} {{x}} } { $name %s "' \\n ''' \"\"\" Zoë"""
DOGS = "MATCH (p:Pet {species: 'dog'}) RETURN p.name AS name ORDER BY name"
SCRIPTS = pytest.mark.parametrize("to", ["neo4j-graphrag", "langchain"])


class CallsTools(Server):
    """Has a model that is offered a tool call it with the question, then repeat its result."""

    async def _complete(self, body):
        if "tools" not in body:
            return await super()._complete(body)
        last = body["messages"][-1]
        message = {"role": "assistant", "content": last["content"]}
        if last["role"] == "user":
            name = body["tools"][0]["function"]["name"]
            call = {"name": name, "arguments": json.dumps({"question": last["content"]})}
            message["tool_calls"] = [{"id": "1", "type": "function", "function": call}]
        return {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}


@pytest.fixture(scope="module")
def database(finished):
    if missing := [name for name in LIBRARIES if not find_spec(name)]:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"not installed: {', '.join(missing)}")
    copy_to_neo4j(finished / "clinic.cypher", *neo4j_server())
    return neo4j_server()


@pytest.fixture
def server(database, monkeypatch):
    """It gives `server.query` where the prompt has the schema, and else repeats the prompt."""

    def reply(request):
        text = "\n".join(message.content for message in request.messages)
        return server.query if "Graph schema:" in text else text

    with CallsTools(reply) as server:
        for name in list(os.environ):
            if name.startswith(("LANGSMITH_", "LANGCHAIN_", "NEO4J_")):
                monkeypatch.delenv(name)
        settings = {
            "LANGSMITH_TRACING": "false",
            "NEO4J_URI": database[0],
            "NEO4J_USERNAME": "neo4j",
            "NEO4J_PASSWORD": database[1],
            "GRAPH_DB_PASSWORD": database[1],
            "OPENAI_BASE_URL": server.url,
            "OPENAI_API_KEY": "none",
            "OPENAI_MODEL": "any",
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def python(monkeypatch, capsys):
    """Runs a script as `python` would. One process imports the libraries once for all tests."""

    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", list(map(str, (script, *arguments))))
        monkeypatch.syspath_prepend(Path(script).parent)
        monkeypatch.delitem(sys.modules, "read_only", raising=False)
        runpy.run_path(str(script), run_name="__main__")
        return capsys.readouterr()

    return run


@SCRIPTS
def test_a_script_answers_and_the_users_text_reaches_the_model_as_it_is(
    run, database, server, python, to
):
    example = Example(f"Odd {ODD}", "Cypher", "MATCH (p:Pet {name: '{x}'}) RETURN p {.name}")
    run.change(task=f"Task {ODD}")
    run.change_operator(instruction=f"Rule {ODD}", lessons=(f"Lesson {ODD}",), examples=(example,))
    trellisflow.export(run.folder, to, "out", database[0])
    assert not any(database[1] in file.read_text() for file in Path("out").iterdir())
    server.query = f"```cypher\n{DOGS}\n```"
    printed = python("out/ask.py", f"Dogs {ODD}")
    assert all(name in printed.out for name in ("Biscuit", "Quill", "Ziggy"))
    assert "Pepper" not in printed.out and DOGS in printed.err
    prompt = "\n".join(message.content for message in server.requests[0].messages)
    for kind in ("Task", "Rule", "Lesson", "Odd", "Dogs"):
        assert f"{kind} {ODD}" in prompt
    assert example.reply in prompt and Path("out/schema.txt").read_text().strip() in prompt


@SCRIPTS
def test_a_script_only_reads(run, database, server, python, to):
    trellisflow.export(run.folder, to, "out")
    refused = [
        "MATCH (p:Pet) DETACH DELETE p",
        "CREATE (:Pet) RETURN 1",
        "MATCH (p:Pet) CALL (p) { DETACH DELETE p } IN TRANSACTIONS",
        "RETURN 1; MATCH (p:Pet) DETACH DELETE p",
        "CREATE INDEX FOR (p:Pet) ON (p.name)",
        "CALL db.createLabel('New')",
        "CALL dbms.listConfig()",
        "SHOW TRANSACTIONS",
        "SHOW USERS",
        f"LOAD CSV FROM '{server.url}/models' AS line RETURN line",
        f"RETURN COLLECT {{ LOAD CSV FROM '{server.url}/models' AS line RETURN line }} AS lines",
    ]
    for server.query in refused:
        with pytest.raises(SystemExit, match=r"^error: "):
            python("out/ask.py", "Anything")
    assert len(server.headers) == len(refused)  # One prompt each, and no visit from Neo4j.
    with neo4j_session(*database) as session:
        assert session.run("MATCH (p:Pet) RETURN count(p)").value() == [5]
    server.query = "CALL db.labels()"
    assert "Owner" in python("out/ask.py", "Which labels?").out


@SCRIPTS
def test_a_script_says_when_it_cuts_rows_or_cannot_go_on(
    run, server, python, to, monkeypatch, caplog
):
    trellisflow.export(run.folder, to, "out")
    server.query = "UNWIND range(7001, 7500) AS n RETURN n"
    printed = python("out/ask.py", "Count")
    assert "7100" in printed.out and "7101" not in printed.out and "first 100 rows" in caplog.text
    server.query = Failure(400, "no such model")
    with pytest.raises(SystemExit, match=r"error: .*no such model"):
        python("out/ask.py", "Count")
    monkeypatch.setenv("NEO4J_PASSWORD", "wrong")
    with pytest.raises(SystemExit, match=r"error: .*(credentials|authentication)"):
        python("out/ask.py", "Count")
    monkeypatch.delenv("NEO4J_URI")
    with pytest.raises(SystemExit, match="error: set NEO4J_URI"):
        python("out/ask.py", "Count")


@pytest.mark.parametrize("example", ["langchain_tool.py", "graphrag_retriever.py"])
def test_the_whole_winner_keeps_its_techniques(run, database, server, python, example):
    server.query = {"cypher": "MATCH (:Owner {name: 'ann okafor'})<-[:OWNS]-(p:Pet) RETURN p.name"}
    said = python(
        EXAMPLES / example, run.folder, database[0], "Which pets does ann okafor own?"
    ).out
    assert "Biscuit" in said and "Ziggy" not in said and "to mean 'Ann Okafor'" in said


def test_the_whole_winner_keeps_its_guard(run, database, server, python):
    from neo4j_graphrag.exceptions import Text2CypherRetrievalError

    server.query = {"cypher": "MATCH (p:Pet) DETACH DELETE p"}
    given = (run.folder, database[0], "Which pets are there?")
    assert "read-only" in python(EXAMPLES / "langchain_tool.py", *given).out
    with pytest.raises(Text2CypherRetrievalError, match="read-only"):
        python(EXAMPLES / "graphrag_retriever.py", *given)
