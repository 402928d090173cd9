import re
from collections import Counter

import pytest

from app.core.dataset.ambiguity import same_rows
from app.core.graphdb.algorithms import run_algorithm
from app.core.workflow.dataset_synthesis.task_subtypes import SUBTYPES
from app.core.workflow.dataset_synthesis.wording.english import a, plural
from app.core.workflow.dataset_synthesis.wording.phrasing import phrasing
from support.synthesis import SHOP, synthesize

# Spaces, keywords, quotes, Chinese, several labels, dates, lists, vectors and 64-bit ids.
ODD = """
UNWIND range(1, 12) AS n
CREATE (:`Line Item`:Order {id: 4866420872350534000 + n, `unit price`: n * 1.25, slot: n,
          placed: date({year: 2010 + n % 3, month: n, day: 3}), tags: ['t' + toString(n % 4)]}),
       (:客户 {名称: '客户' + toString(n), 年龄: 20 + n, slot: n,
          embedding: [x IN range(1, 64) | x * 0.5]}),
       (:Match {name: "O'Neil {" + toString(n) + "} \\\\ MATCH", limit: n % 5, slot: n});
MATCH (c:客户), (o:Order) WHERE c.slot % o.slot = 0 CREATE (c)-[:`paid for` {order: c.slot}]->(o);
MATCH (c:客户), (m:Match) WHERE m.slot % c.slot = 1 CREATE (c)-[:认识]->(m), (c)-[:认识]->(m);
"""

# Each of these was found by reading rows.
AWKWARD = [
    r"\b(\w+) \1\b",
    r"  |\bNone\b|\{\}| [,.?]",
    r"\ba [aeio]|\ban [b-df-gj-np-tv-z]",
    r"\b1 \w+s\b",
    r"hops is it\b|hops long",
    r"\btop \d .* the most\b",
    r"largest number of the same",
    r"(person|people) (who )?(was |were )?created",
    r"Give the [^.]*\. Leave out",
    r"features the most",
]


@pytest.fixture(scope="module")
def rows(bank):
    return synthesize(bank, 160)[0]


def test_the_size_is_exact_and_every_level_and_subtype_is_there(rows):
    assert Counter(row.level for row in rows) == {"L1": 40, "L2": 40, "L3": 40, "L4": 40}
    assert {(row.level, row.task_subtype) for row in rows} == {
        (s.level, s.name) for s in SUBTYPES if s.task_type == "query"
    }
    assert len({row.task for row in rows}) == 160 and len({row.group for row in rows}) >= 20


def test_every_answer_is_what_the_graph_gives(bank, rows):
    assert any(row.algorithm for row in rows)
    for row in rows:
        if row.algorithm:
            found = run_algorithm(bank, row.algorithm.tool, row.algorithm.arguments).rows
            assert [cells[: len(row.answer[0])] for cells in found] == row.answer
        else:
            assert same_rows(bank.query(row.cypher).rows, row.answer), row.cypher


@pytest.mark.parametrize("fault", AWKWARD)
def test_no_question_has_a_known_fault(rows, fault):
    assert [row.task for row in rows if re.search(fault, row.task)] == []


def test_the_seed_decides_the_rows(bank):
    first, again, other = (synthesize(bank, 12, seed=seed)[0] for seed in (1, 1, 2))
    assert first == again != other


def test_any_schema_will_do(graph_of):
    rows, report = synthesize(graph_of(ODD), 80, strategy="mixed")
    assert len(rows) == 80 and report.levels.keys() == {"L1", "L2", "L3", "L4"}
    assert "the query fails" not in report.dropped
    queries = " ".join(row.cypher or "" for row in rows)
    assert all(name in queries for name in ("`Line Item`", "客户", "`paid for`", "48664208723505"))
    assert "embedding" not in queries


def test_what_is_excluded_is_in_no_row(graph_of):
    rows, _ = synthesize(graph_of(SHOP, exclude=["Vault", "secret"]), 40, strategy="mixed")
    text = " ".join(row.model_dump_json() for row in rows).casefold()
    assert len(rows) == 40 and not re.search("zq-|secret|vault|keeps", text)


def test_a_graph_that_runs_out_ends_with_the_reason(graph_of):
    rows, report = synthesize(graph_of("CREATE (:Dot {name: 'a'})"), 50)
    assert 0 < len(rows) == report.kept < 50 and "gave no new task" in report.shortfall


@pytest.mark.parametrize(
    ("link", "forward", "backward"),
    [
        (("DIRECTED", "Person", "Movie"), "directed", "was directed by"),
        (("PersonOwnAccount", "Person", "Account"), "owns", "is owned by"),
        (("route", "airport", "airport"), "has a route to", "has a route from"),
        (("HAS_GENRE", "Movie", "Genre"), "has", "belongs to"),
        (("WORKED_AT", "Person", "Firm"), "worked at", None),
        (("XQZ", "A", "B"), "has a XQZ relationship to", "has a XQZ relationship from"),
    ],
)
def test_how_a_relationship_type_reads(link, forward, backward):
    said = phrasing(*link)
    assert (said.forward.one, said.backward and said.backward.one) == (forward, backward)


def test_nouns():
    nouns = ["person", "company", "address", "series", "bill of sale"]
    assert [*map(plural, nouns)] == ["people", "companies", "addresses", "series", "bills of sale"]
    assert [*map(a, ["ID", "user", "account"])] == ["an ID", "a user", "an account"]
