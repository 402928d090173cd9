import pytest

from app.core.agents.edits import Configure, apply_edits
from app.core.agents.runtime.runner import Runtime
from app.core.agents.runtime.tools import Toolbox
from app.core.graphdb.open import open_graph
from support.fakes import FunctionModel
from support.systems import basic

OWNED = "MATCH (:Owner {name: '%s'})-[:OWNS]->(p:Pet) RETURN count(p)"


async def ask(graph, question, cypher="RETURN 1", may_write=False, **settings):
    """The answer, and the requests that the model got."""
    system, requests = basic(), []
    if settings:
        system = apply_edits(system, [Configure(operator=system.operators[0].id, changes=settings)])
    model = FunctionModel(lambda request: requests.append(request) or {"cypher": cypher})
    answer = await Runtime(system, model, Toolbox(graph)).ask(question, may_write=may_write)
    return answer, requests


async def test_the_template_tells_the_model_where_values_live(clinic):
    _, [request] = await ask(clinic, "Did zoe muller treat a cat on 28 November 2023?")
    assert request.messages[-1].content.splitlines()[-3:] == [
        "- zoe muller: (:Vet {name: 'Zoë Müller'})",
        "- cat: (:Pet {species: 'cat'})",
        "- 28 November 2023: [x:TREATED] WHERE x.date = '28/11/2023'",
    ]


@pytest.mark.parametrize("typed", ["ann okafor", "Ann Okafro", "Okafor"])
async def test_a_name_in_a_query_is_corrected_and_that_is_said(clinic, typed):
    answer, _ = await ask(clinic, "How many?", OWNED % typed)
    assert answer.rows == [[3]] and answer.queries == (OWNED % "Ann Okafor",)
    assert answer.summary()["notes"] == [f"Took '{typed}' to mean 'Ann Okafor'."]


@pytest.mark.parametrize("typed", ["Ann Smith", "Ann Okafor Jones", "Omar Haddad"])
async def test_a_stranger_is_named_and_never_guessed_at(clinic, typed):
    answer, _ = await ask(clinic, "How many?", OWNED % typed)
    assert (answer.rows, answer.notes) == ([[0]], (f"No Owner has the name '{typed}'.",))


async def test_each_name_of_a_list_is_corrected(clinic):
    cypher = "MATCH (p:Pet) WHERE p.name IN ['ziggy', 'Moss'] RETURN count(p)"
    assert (await ask(clinic, "How many?", cypher))[0].rows == [[2]]


async def test_a_workflow_without_the_setting_is_as_it_was(clinic):
    answer, [request] = await ask(clinic, "And ann okafor?", OWNED % "ann okafor", link=False)
    assert (answer.rows, answer.notes) == ([[0]], ())
    assert request.messages[-1].content == "And ann okafor?"


async def test_a_write_keeps_its_own_names(clinic):
    cypher = "CREATE (:Pet {name: 'ziggy'})"
    answer, _ = await ask(clinic, "Add the pet ziggy", cypher, may_write=True, shortcut=0.5)
    assert answer.writes == (cypher,)


async def test_the_shortcut_calls_no_model(clinic):
    answer, requests = await ask(clinic, "How many pets does Ann Okafro own?", shortcut=0.5)
    assert (answer.rows, requests, answer.usage.total) == ([[3]], [], 0)
    assert answer.notes == ("Took 'Ann Okafro' to mean 'Ann Okafor'.",) and answer.queries


async def test_a_doubtful_question_goes_to_the_model_with_the_proposals(clinic):
    question = "Which pets of Ann Okafor have a weight divisible by 4?"
    _, [request] = await ask(clinic, question, shortcut=0.5, proposals=2)
    assert request.messages[-1].content.count("\nMATCH ") == 2


async def test_of_a_wide_schema_only_the_needed_part_is_shown(tmp_path):
    chain = "".join(f"-[:FEEDS_{n}]->(:Kind{n} {{name: 'x{n}'}})" for n in range(40))
    script = (
        f"CREATE (:Start {{name: 'x'}}){chain}-[:HOLDS]->(:Warehouse {{name: 'Dunmore'}})"
        "-[:LOADS]->(:Truck {name: 't'})-[:VISITS]->(:Harbour {name: 'h'})"
    )
    (path := tmp_path / "wide.cypher").write_text(script)
    with open_graph(path) as graph:
        _, [request] = await ask(graph, "Which harbours get goods from dunmore?", labels=4)
    schema = request.messages[0].content
    assert all(f"[:{kind}]" in schema for kind in ("LOADS", "VISITS", "HOLDS"))
    assert "Kind3 " not in schema and ":Start" not in schema
