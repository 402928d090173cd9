import pytest

from app.core.agents.techniques.proposing import SURE
from app.core.glossary.vocabulary import Vocabulary
from app.core.graphdb.open import open_graph
from app.core.grounding.grounding import Grounding
from app.core.grounding.proposals import confidence


def answer(grounding, question, synonyms=False):
    first = grounding.proposals(question, synonyms)[0]
    return sorted(grounding.vocabulary.graph.query(first.cypher).rows)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Which pets does ann okafor own?", [["Biscuit"], ["Pepper"], ["Quill"]]),
        ("How many dogs does Okafor own?", [[2]]),
        ("What is the weight of Ziggy?", [[30.5]]),
        ("When was Omar Haddad born?", [[1985]]),
        ("Which vets treated a pet of Raj Patel?", [["Ida Lindqvist"]]),
        ("Which pets were treated on March 14, 2024?", [["Pepper"], ["Ziggy"]]),
        ("Which pets were treated before 2024?", [["Moss"]]),
        ("Which pets have a weight between 5 and 10?", [["Moss"], ["Quill"]]),
        ("Which vets were born in the 1980s?", [["Omar Haddad"]]),
        ("Which pets were never treated?", [["Quill"]]),
        ("Which vet treated the most pets?", [["Ida Lindqvist"]]),
        ("List the 2 heaviest pets.", [["Biscuit"], ["Ziggy"]]),
        ("Who owns the heaviest pet?", [["Raj Patel"]]),
        ("Which owners have more than 2 pets?", [["Ann Okafor"]]),
        ("What is the average weight of cats?", [[4.75]]),
        ("Which vet has the highest total fee?", [["Ida Lindqvist"]]),
        ("How many pets are there per species?", [["cat", 2], ["dog", 3]]),
        ("How many pets are not dogs?", [[2]]),
        ("Which pets does Raj Patel or Eva Novak own?", [["Moss"], ["Ziggy"]]),
        ("Does Raj Patel own Ziggy?", [[True]]),
        ("Does Raj Patel own Moss?", [[False]]),
        ("how big is ziggy", [[30.5]]),
        ("what is the smallest dog", [["Quill"]]),
        ("what is the biggest pet of the owner with the most pets", [["Biscuit"]]),
        ("how many pets does the owner of the lightest pet have", [[3]]),
        ("List the two lightest pets.", [["Moss"], ["Pepper"]]),
        ("What is the pet count for Ann Okafor?", [[3]]),
        ("Which owner has the highest pet count in Leeds?", [["Ann Okafor"]]),
        ("List the pets treated by Omar Haddad.", [["Pepper"]]),
        ("Who supervises Omar Haddad?", [["Ida Lindqvist"]]),
        ("Who is supervised by Omar Haddad?", [["Zoë Müller"]]),
        ("Which vets does Omar Haddad supervise?", [["Zoë Müller"]]),
    ],
)
def test_the_first_proposal_is_what_was_meant(grounding, question, expected):
    assert answer(grounding, question) == expected


def is_sure(grounding, question):
    return confidence(grounding.clues(question), grounding.proposals(question)) >= SURE


def test_a_plain_question_needs_no_model(grounding):
    assert is_sure(grounding, "How many pets does Ann Okafor own?")


@pytest.mark.parametrize(
    "question",
    [
        "How many pets does Bob Stranger own?",
        "how many pets does bob strangelove own?",
        "How many pets does Ida treat?",
        "Which pets have a weight divisible by 4?",
        "Which pets are dogs or belong to Eva Novak?",
        "Who is the biggest owner?",
        "What is the favourite toy of Ziggy?",
        "What percentage of pets are dogs?",
        "Which pets weigh more than Biscuit?",
        "Who owns the most pets, and what are those pets?",
        "Delete the pet Ziggy",
        "hello",
    ],
)
def test_what_the_trees_cannot_say_is_left_to_the_model(grounding, question):
    assert not is_sure(grounding, question), grounding.proposals(question)[0].cypher


SHOP = """
CREATE (a:Customer {customerID: 'AA', name: 'Acme'}), (b:Customer {customerID: 'BB', name: 'Bolt'}),
  (p:Product {name: 'Tea', level: 5}), (q:Product {name: 'Jam', level: 1}),
  (r:Product {name: 'Oil', level: 2}),
  (a)-[:PLACED]->(x:Order {orderID: 1, customerID: 'AA'})-[:ORDERS]->(p), (x)-[:ORDERS]->(q),
  (b)-[:PLACED]->(:Order {orderID: 2, customerID: 'BB'})-[:ORDERS]->(p),
  (b)-[:PLACED]->(:Order {orderID: 3, customerID: 'BB'})-[:ORDERS]->(q),
  (b)-[:PLACED]->(:Order {orderID: 4, customerID: 'BB'})-[:ORDERS]->(r);
"""


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Which customer has ordered the most products?", [["Bolt"]]),
        ("Which customers have more than 2 products?", [["Bolt"]]),
        ("List the products ordered by Acme.", [["Jam"], ["Tea"]]),
    ],
)
def test_a_noun_means_the_things_and_not_a_copy_of_their_key(tmp_path, question, expected):
    (path := tmp_path / "shop.cypher").write_text(SHOP)
    with open_graph(path) as graph:
        assert answer(Grounding(Vocabulary(graph)), question) == expected


@pytest.mark.model
def test_the_encoder_knows_words_that_the_glossary_lacks(clinic):
    grounding = Grounding(Vocabulary(clinic))
    question = "How many animals did the doctor Lindqvist treat?"
    assert answer(grounding, question, synonyms=True) == [[3]]
    guessed = {x.meaning.subject for x in grounding.clues(question, True).terms if x.strength > 0.4}
    assert next(x for x in grounding.vocabulary.entities if x.label == "Pet") in guessed
