from dataclasses import replace
from datetime import date

import pytest

from app.core.agents.runtime.answer import Turn
from app.core.agents.runtime.runner import Runtime
from app.core.agents.runtime.tools import Toolbox
from app.core.agents.system import Confirmed
from app.core.graphdb.base import Limits
from app.core.graphdb.open import open_graph
from app.core.grounding import synonyms
from app.core.grounding.gaps import gaps
from support.fakes import FunctionModel, scripted, text_of
from support.systems import basic, chained

OWNED = "MATCH (:Owner {name: '%s'})-[:OWNS]->(p:Pet) RETURN p.name"


@pytest.fixture(scope="module")
def toolbox(clinic):
    return Toolbox(clinic)


async def ask(toolbox, question, *earlier, model=None, **settings):
    """With the shortcut on, and by default a model that fails if it is called."""
    runtime = Runtime(basic(**{"shortcut": 0.5} | settings), model or scripted(), toolbox)
    turns = [x if isinstance(x, Turn) else Turn(x) for x in earlier]
    return await runtime.ask(question, history=turns)


@pytest.mark.parametrize(
    ("earlier", "follow_up", "whole"),
    [
        ("How many owners live in Leeds?", "And for York?", "How many owners live in York?"),
        ("How many owners live in Leeds?", "york", "How many owners live in york?"),
        (
            "Which pets does Ann Okafor own?",
            "what about raj patel",
            "Which pets does raj patel own?",
        ),
        ("Which vets were born after 1980?", "And 1970?", "Which vets were born after 1970?"),
        (
            "Which vets were born after 1980?",
            "and before 1970?",
            "Which vets were born before 1970?",
        ),
        ("Which pet is the heaviest?", "And the lightest?", "Which pet is the lightest?"),
        ("What is the weight of Moss?", "And the species?", "What is the species of Moss?"),
        ("How many pets are there?", "What about vets?", "How many vets are there?"),
        ("Who owns Ziggy?", "What is its weight?", "What is the weight of Ziggy?"),
        (
            "Which pets does Ann Okafor own?",
            "How many of them are dogs?",
            "How many of the pets that Ann Okafor own are dogs?",
        ),
        (
            "Which owners own a dog?",
            "Only the ones in Leeds",
            "Which owners own a dog in Leeds?",
        ),
        (
            Turn("Who treated Moss?", "The name is Zoë Müller."),
            "When was she born?",
            "When was Zoë Müller born?",
        ),
    ],
)
async def test_a_follow_up_is_completed_with_no_model(toolbox, earlier, follow_up, whole):
    answer = await ask(toolbox, follow_up, earlier)
    assert (answer.question, answer.usage.total) == (whole, 0)
    assert answer.rows == (await ask(toolbox, whole)).rows != []


async def test_follow_ups_chain_past_small_talk(toolbox):
    earlier = "How many dogs does Ann Okafor own?", "And cats?", "thanks!"
    answer = await ask(toolbox, "And Eva Novak?", *earlier)
    assert answer.question == "How many cats does Eva Novak own?"


@pytest.mark.parametrize(
    "question",
    [
        "And how many vets are there?",
        "List the pets and their weights",
        "Which owners have a cat and where do they live?",
        "Which vets rank highest by the number of pets they treated?",
        "Who is Tom Reilly?",
        "How many pets are in this graph?",
        "How long does it take to treat a cat?",
        "Just list all vets",
        "Wie viele Hunde gibt es?",
        "MATCH (n) RETURN count(n)",
    ],
)
async def test_a_question_that_stands_alone_costs_the_same_in_a_conversation(toolbox, question):
    alone, later = (FunctionModel(lambda _: {"cypher": "RETURN 1"}) for _ in range(2))
    await ask(toolbox, question, model=alone, shortcut=None)
    await ask(toolbox, question, "Who owns Moss?", model=later, shortcut=None)
    assert later.requests == alone.requests != []


async def test_the_model_completes_what_code_cannot(toolbox):
    model = scripted({"question": "How many vets are there?"})
    answer = await ask(
        toolbox, "and the medics?", Turn("How many pets are there?", "5"), model=model
    )
    assert answer.rows == [[4]] and answer.usage.total > 0
    assert "Question: How many pets are there?\nAnswer: 5" in text_of(model.requests[0])


@pytest.mark.parametrize(
    ("earlier", "follow_up", "misreading"),
    [
        ("Which pets weigh 8?", "And over 20?", "Which pets weigh 20?"),
        ("Which pets go to Ann Okafor?", "And from Raj Patel?", "Which pets go to Raj Patel?"),
        ("👍", "How many of them are dogs?", None),
    ],
)
async def test_a_follow_up_keeps_its_own_comparison_and_direction(
    toolbox, earlier, follow_up, misreading
):
    model = FunctionModel(lambda _: {"question": "List the pets", "cypher": "RETURN 1"})
    answer = await ask(toolbox, follow_up, earlier, model=model)
    assert answer.question != misreading and not answer.failure


async def test_a_workflow_with_no_graph_takes_follow_ups():
    model = scripted({"question": "What is 3 times 5?"}, "15")
    runtime = Runtime(chained(Maths=[["sum"]]), model, Toolbox(None))
    answer = await runtime.ask("And times 5?", history=[Turn("What is 3 times 4?", "12")])
    assert (answer.text, model.requests[1].messages[-1].content) == ("15", "What is 3 times 5?")


@pytest.mark.parametrize("message", ["hello", "Hi there!", "What can you do?", "ok, thanks"])
async def test_small_talk_runs_no_query(toolbox, message):
    answer = await ask(toolbox, message)
    assert (answer.status, answer.queries, answer.failure) == ("chat", (), None)
    assert "pets" in answer.sentence


@pytest.mark.parametrize("choice", ["2", "Ida Lindqvist", "lindqvist"])
async def test_it_asks_which_of_several_is_meant(toolbox, choice):
    question = "How many pets has Ida treated?"
    asking = await ask(toolbox, question)
    assert asking.status == "ambiguous"
    assert asking.text == "Which Ida do you mean: Ida Brown or Ida Lindqvist?"
    answer = await ask(toolbox, choice, question)
    assert (answer.question, answer.rows) == (asking.choices[1], [[3]])


async def test_two_with_one_name_are_told_apart(tmp_path):
    (path := tmp_path / "twins.cypher").write_text(
        "CREATE (:Person {name: 'Ann Lee', born: 1960})-[:WROTE]->(:Book {title: 'Salt Roads'}),"
        "(:Person {name: 'Ann Lee', born: 1985})-[:WROTE]->(:Book {title: 'Low Tide'}),"
        "(:Person {name: 'Bo Ek', born: 1970})-[:WROTE]->(:Book {title: 'Fjords'})"
    )
    with open_graph(path) as graph:
        asking = await ask(Toolbox(graph), "Which books did Ann Lee write?")
        answers = [(await ask(Toolbox(graph), choice)).rows for choice in asking.choices]
        assert answers == [[["Salt Roads"]], [["Low Tide"]]]
        assert (await ask(Toolbox(graph), "How many people are named Ann Lee?")).rows == [[2]]


@pytest.mark.parametrize(
    ("name", "status", "sentence"),
    [
        ("Tom Reilly", "empty", "There are none."),
        ("Bob Stone", "not_found", "I could not find 'Bob Stone' in the graph."),
    ],
)
async def test_none_is_told_from_a_name_that_is_not_there(toolbox, name, status, sentence):
    model = FunctionModel(lambda _: {"cypher": OWNED % name})
    answer = await ask(toolbox, f"Which pets does {name} own?", model=model)
    assert (answer.status, answer.sentence) == (status, sentence)


async def test_a_query_that_passes_over_a_stranger_says_so(toolbox):
    model = scripted({"cypher": "MATCH (p:Pet) RETURN count(p)"})
    answer = await ask(toolbox, "How many pets does Bob Stone own?", model=model)
    assert answer.notes == ("The query leaves out 'Bob Stone', which I could not find.",)


@pytest.mark.parametrize(
    "reply", [{"answer": "unanswerable"}, {"cypher": "MATCH (v:Vet) RETURN v.salary"}]
)
async def test_it_declines_what_the_graph_lacks(toolbox, reply):
    model = scripted(reply)
    answer = await ask(toolbox, "What is the salary of Omar Haddad?", model=model)
    assert (answer.status, answer.failure, answer.rows) == ("unanswerable", None, None)
    assert 'nothing about "salary"' in answer.text
    assert "unanswerable" in str(model.requests[0].schema)


async def test_a_capable_model_may_know_the_word_after_all(toolbox):
    model = scripted({"cypher": "MATCH (v:Vet) RETURN count(v)"})
    assert (await ask(toolbox, "How many doctors are there?", model=model)).rows == [[4]]


async def test_for_a_small_model_the_encoder_decides(clinic, monkeypatch):
    def one_hot(texts):
        meant = ["vet" if text == "doctors" else text for text in texts]
        return synonyms.np.array([[text == word for word in known] for text in meant], "float32")

    known = ["vet", "pet", "owner"]
    monkeypatch.setattr("app.core.grounding.lexicon.vectors", one_hot)
    small, toolbox = scripted(), Toolbox(clinic)
    small.small = True
    asked = ["How many doctors are there?", "What is the salary of Omar Haddad?"]
    answers = [await ask(toolbox, x, model=small, synonyms=True) for x in asked]
    assert [(x.status, x.rows) for x in answers] == [("answered", [[4]]), ("unanswerable", None)]


async def test_only_a_question_about_now_is_told_the_date(toolbox):
    model = FunctionModel(lambda _: {"cypher": "RETURN 1"})
    await ask(toolbox, "Which pets were treated two weeks ago?", model=model)
    await ask(toolbox, "Which pets were treated?", model=model, shortcut=None)
    assert [date.today().isoformat() in text_of(x) for x in model.requests] == [True, False]


async def test_last_year_is_a_date_and_no_superlative(tmp_path):
    year = date.today().year
    visits = ", ".join(
        f"(:Visit {{code: 'V{at}', date: date('{year - at // 2}-01-01')}})" for at in range(1, 5)
    )
    (path := tmp_path / "visits.cypher").write_text(f"CREATE {visits}")
    with open_graph(path) as graph:
        asked = [f"How many visits were there {when} year?" for when in ("last", "this")]
        assert [(await ask(Toolbox(graph), x)).rows for x in asked] == [[[2]], [[1]]]


async def test_an_answer_is_a_sentence_with_its_links_and_query(toolbox):
    answer = await ask(toolbox, "how many pets does ann okafor own")
    assert (answer.text, answer.sentence) == ("3", "The count is 3.")
    assert answer.summary()["links"] == [
        {"typed": "ann okafor", "label": "Owner", "property": "name", "value": "Ann Okafor"}
    ]
    assert answer.markdown().endswith(f"```cypher\n{answer.queries[0]}\n```")


async def test_a_table_has_headers_keeps_text_as_text_and_says_when_it_is_cut(clinic_file):
    cypher = "MATCH (p:Pet) RETURN p.name, '![a](//b) | <i>' AS petNote ORDER BY p.name"
    with open_graph(clinic_file, limits=Limits(rows=2)) as graph:
        model = scripted({"cypher": cypher})
        answer = await ask(Toolbox(graph), "List pets", model=model, shortcut=None)
    assert answer.markdown().splitlines()[:6] == [
        "| name | pet note |",
        "|---|---|",
        r"| Biscuit | !\[a\](//b) \| \<i\> |",
        r"| Moss | !\[a\](//b) \| \<i\> |",
        "",
        "Only the first 2 rows are shown.",
    ]


@pytest.mark.parametrize(
    ("question", "is_recalled"),
    [("Tally kilos > 5", True), ("Tally kilos < 5", False), ("Tally the born of 1985", False)],
)
async def test_a_confirmed_query_takes_another_number_only_where_that_is_safe(
    toolbox, question, is_recalled
):
    confirmed = (
        Confirmed("Tally kilos > 10", "MATCH (p:Pet) WHERE p.weight > 10 RETURN count(p)"),
        Confirmed(
            "Tally the born of 1971",
            "MATCH (v:Vet) WHERE v.born >= 1971 AND v.born < 1972 RETURN count(v)",
        ),
    )
    model = FunctionModel(lambda _: {"cypher": "RETURN -1"})
    answer = await Runtime(replace(basic(), confirmed=confirmed), model, toolbox).ask(question)
    assert answer.rows == [[4 if is_recalled else -1]]


async def test_a_recalled_answer_names_the_values_that_it_took(toolbox):
    confirmed = (Confirmed("The menagerie of Raj Patel", OWNED % "Raj Patel"),)
    system = replace(basic(), confirmed=confirmed)
    answer = await Runtime(system, scripted(), toolbox).ask("the menagerie of raj patel")
    assert [(link.typed, link.value) for link in answer.links] == [("raj patel", "Raj Patel")]


@pytest.mark.parametrize("message", ["can you list", "Show me", "give me a list of", "in which"])
async def test_a_message_that_stops_short_gets_a_reply(toolbox, message):
    answer = await ask(toolbox, message, model=FunctionModel(lambda _: {"cypher": "RETURN 1"}))
    assert answer.rows == [[1]]


async def test_a_released_workflow_keeps_its_replies(toolbox):
    model = scripted({"cypher": OWNED % "Bob Stone"})
    answer = await ask(toolbox, "hello", model=model, talk=False, link=False, shortcut=None)
    assert answer.text == "No results." and not answer.conversational
    assert "status" in replace(answer, conversational=True).summary().keys() - answer.summary()


@pytest.mark.parametrize(
    ("question", "lacking"),
    [
        ("Why did Zoë Müller treat Moss?", ["Why"]),
        ("What is the tracking number of Moss?", ["tracking"]),
        ("What is the pet rating for Moss?", ["rating"]),
        ("How many pets does Ann Okafor keep at Leeds?", []),
        ("Wie viele Hunde hat Ann Okafor?", []),
    ],
)
def test_a_gap_is_an_unknown_word_that_the_question_hinges_on(grounding, question, lacking):
    clues = grounding.clues(question)
    assert [clues.text.shown(span) for span in gaps(clues)] == lacking
