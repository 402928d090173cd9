"""From a conversation, through corrections, to a second winner."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from app.core.agents.reader import read_system
from app.core.agents.writer import dump_system
from app.core.search.history import read_run
from app.core.store.feedback import Asked, Feedback, Log
from support.cli import trellis
from support.graphs import CLINIC
from support.server import Server
from support.systems import basic
from trellisflow import InputError, load_workflow

GRAPH = "--graph", "clinic.cypher"
SMALL = "--size", 8, "--levels", "L1", "--rounds", 2
LEARN = "optimize", *GRAPH, "--template", "old.yml", *SMALL, "--out", "new"
BOSS = "MATCH (v:Vet)-[:SUPERVISES]->(:Vet {name: '%s'}) RETURN v.name"


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("clinic.cypher").write_text(CLINIC, "utf-8")
    old = dump_system(basic(shortcut=0.5))
    Path("old.yml").write_text(old + "trellis:\n  task: Answer about pets\n")
    with Server(lambda _: {"cypher": "RETURN 'no idea'"}) as running:
        monkeypatch.setenv("LLM_ENDPOINT", running.url)
        monkeypatch.setenv("LLM_NAME", "tiny-1b")
        yield running


def write_log(*entries):
    log = Log(Path("log.jsonl"))
    for id, (question, status, query, feedback) in enumerate(entries):
        log.append(Asked(id=str(id), question=question, status=status, queries=query))
        if feedback:
            log.append(Feedback(id=str(id), **feedback))


def corrected(question, cypher):
    return question, "answered", ["RETURN 1"], {"right": False, "cypher": cypher}


def test_a_conversation_in_the_terminal():
    typed = "hello\nWhich owners live in Leeds?\n\nAnd York?\nHow many pets has Ida treated?\n2\n"
    command = [sys.executable, "-m", "trellisflow", "ask", "old.yml", *GRAPH]
    done = subprocess.run(command, input=typed, capture_output=True, text=True, check=True)
    lines = [line.strip() for line in done.stdout.splitlines()]
    assert lines[0].startswith("You can ask me about")
    assert {*lines[1:7]} == {"name", "Ann Okafor", "Raj Patel", "Eva Novak", "Tom Reilly"}
    assert lines[-1] == "The count is 3."
    assert "read as: Which owners live in York?" in done.stderr


def test_a_conversation_in_python():
    with load_workflow("old.yml", "clinic.cypher") as workflow:
        first = workflow.ask("How many dogs does Ann Okafor own?")
        assert workflow.ask("And cats?", [first]).rows == [[1]]
        assert workflow.ask("And cats?", [(first.question, "2")]).rows == [[1]]
        with pytest.raises(InputError, match="pairs"):
            workflow.ask("And cats?", [first.question])


def test_a_correction_sticks_and_carries_over_to_other_values():
    heavy = "MATCH (p:Pet) WHERE p.weight > 10 RETURN count(p)"
    write_log(
        corrected("Who is the boss of Omar Haddad?", BOSS % "Omar Haddad"),
        ("How many pets top 10 kilos?", "answered", [heavy], {"right": True}),
        ("Who treated Moss?", "failed", [], {"right": False, "answer": "Zoë Müller"}),
        ("Which vet charges most?", "failed", [], None),
    )
    before = Path("old.yml").read_text()
    done = trellis(*LEARN, "--feedback", "log.jsonl")
    assert done.code == 0 and "3 confirmed or corrected, 1 with no answer" in done.err
    assert Path("old.yml").read_text() == before
    assert len(read_system(Path("new")).confirmed) == 3
    assert (
        not read_system(Path("new/round1")).confirmed
        and "drawn" not in Path("new/journal.jsonl").read_text()
    )

    exported = trellis("export", "new", *GRAPH, "--to", "langchain", "--out", "exported")
    assert "confirmed or corrected: 3" in exported.out + exported.err

    with load_workflow("new", "clinic.cypher") as workflow:
        asked = ["who is the boss of omar haddad", "Who is the boss of zoe muller?"]
        answers = [workflow.ask(x) for x in (*asked, "How many pets top 5 kilos?")]
        assert [x.rows for x in answers] == [[["Ida Lindqvist"]], [["Omar Haddad"]], [[4]]]
        assert not any(x.usage.total for x in answers)
        for other in ("Who is not the boss of Omar Haddad?", "Who is the boss of Biscuit?"):
            assert "SUPERVISES" not in str(workflow.ask(other).queries)


def test_a_recurring_word_enters_the_glossary():
    rows = [
        {"question": "How many doctors are there?", "cypher": "MATCH (v:Vet) RETURN count(v)"},
        {"question": "Which doctors supervise Zoë Müller?", "cypher": BOSS % "Zoë Müller"},
    ]
    Path("corrections.json").write_text(json.dumps(rows))
    assert trellis(*LEARN, "--feedback", "corrections.json").code == 0
    assert read_system(Path("new")).glossary.labels["Vet"].called == ("vet", "doctor")
    with load_workflow("new", "clinic.cypher") as workflow:
        assert workflow.ask("Which doctor treated Moss?").rows == [["Zoë Müller"]]


def test_some_of_much_feedback_is_held_out_and_then_remembered_too():
    query = "MATCH (p:Pet) WHERE p.weight > %d RETURN count(p)"
    write_log(*(corrected(f"Tally what tops {n} kilos", query % n) for n in range(1, 21)))
    result = trellis(*LEARN, "--feedback", "log.jsonl", "--json").json()
    started = read_run(Path("new")).started
    held = {row.task for row in started.test if row.task_subtype == "feedback"}
    assert len(held) == 6 and (result["test"]["fixed"], result["broken"]) == (6, [])
    assert held.isdisjoint(x.question for x in read_system(Path("new/round2")).confirmed)
    assert held < {x.question for x in read_system(Path("new")).confirmed}


def test_a_stored_query_that_is_marked_wrong_is_forgotten_even_with_no_round_to_spare():
    stored = "  confirmed: [{question: 'Who is the boss?', cypher: RETURN 1}]\n"
    Path("old.yml").write_text(Path("old.yml").read_text() + stored)
    nobody = "MATCH (o:Owner {city: 'Hull'}) RETURN o.name"
    write_log(
        ("who is the boss", "answered", [], {"right": False}), corrected("Hull folk?", nobody)
    )
    assert trellis(*LEARN, "--feedback", "log.jsonl", "--rounds", 1).code == 0
    assert [x.question for x in read_system(Path("new")).confirmed] == ["Hull folk?"]


def test_a_correction_passes_the_guard():
    write_log(
        corrected("Who owns Moss?", "MATCH (n) DETACH DELETE n RETURN count(n)"),
        corrected("Who owns Ziggy?", "LOAD CSV FROM 'file:///log.jsonl' AS x RETURN x"),
    )
    done = trellis(*LEARN, "--feedback", "log.jsonl")
    assert done.code == 0 and done.err.count("is left out") == 2
    assert not read_system(Path("new")).confirmed


def test_a_log_with_nothing_to_learn_is_refused():
    write_log(("Who owns Moss?", "answered", ["RETURN 1"], None))
    done = trellis(*LEARN, "--feedback", "log.jsonl")
    assert done.code == 2 and "log.jsonl: no answer in it was confirmed" in done.err
    assert not Path("new").exists()


def test_the_stored_sample_opens():
    sample = Path(__file__).parents[1] / "samples" / "taught-v2.yml"
    done = trellis("ask", sample, "Who is the boss of Zoë Müller?", *GRAPH, "--json").json()
    assert (done["sentence"], done["tokens"]) == ("The name is Omar Haddad.", 0)
