from collections import Counter

import pytest

from app.core.workflow.dataset_synthesis.balance import Balance, mentioned, strategy_for
from app.core.workflow.dataset_synthesis.task_subtypes import ANOMALY, RECOMMENDATION, SUBTYPES
from app.core.workflow.dataset_synthesis.wording.vocabulary import Vocabulary
from support.synthesis import synthesize

# Readings are 95% of the nodes, and RECORDED 94% of the relationships.
LOPSIDED = """
UNWIND range(1, 10) AS n CREATE (:Sensor {name: 'Sensor ' + toString(n), price: 7 * n, slot: n}),
  (:Engineer {name: 'Engineer ' + toString(n), age: 30 + n, slot: n});
MATCH (s:Sensor), (e:Engineer) WHERE s.slot % e.slot = 0 AND s.slot < 10
  CREATE (e)-[:INSTALLED]->(s);
MATCH (s:Sensor) UNWIND range(1, 7 * s.slot) AS n
  CREATE (s)-[:RECORDED]->(:Reading {code: 1000 * s.slot + n, level: n * s.slot});
"""


@pytest.fixture(scope="module")
def vocabulary(bank):
    return Vocabulary(bank)


def test_levels_are_even_and_so_are_the_subtypes_of_each(vocabulary):
    plan = Balance("Answer questions", "query", vocabulary).plan(240)
    assert Counter(s.level for s in plan) == {"L1": 60, "L2": 60, "L3": 60, "L4": 60}
    assert set(plan) == {s for s in SUBTYPES if s.task_type == "query"}
    assert len({(s.level, count) for s, count in Counter(plan).items()}) == 4


@pytest.mark.parametrize(("strategy", "writes"), [("query", 0), ("mixed", 60), ("non-query", 200)])
def test_the_strategy_sets_the_share_of_write_tasks(vocabulary, strategy, writes):
    plan = Balance("Answer questions", strategy, vocabulary).plan(200)
    assert sum(s.task_type == "non-query" for s in plan) == writes


@pytest.mark.parametrize("task", ["Find fraud", "发现欺诈"])
def test_the_description_asks_for_more_of_a_subtype(vocabulary, task):
    counts = Counter(Balance(task, "query", vocabulary).plan(200))
    assert counts[ANOMALY] > 2 * counts[RECOMMENDATION] > 0


def test_a_subtype_that_the_graph_cannot_give_is_given_up(vocabulary):
    balance = Balance("Answer questions", "query", vocabulary)
    for _ in range(25):
        assert ANOMALY in balance.plan(16)
        balance.close_sample([ANOMALY], [])
    assert ANOMALY not in balance.plan(100)


@pytest.mark.parametrize(
    ("task", "names"),
    [
        ("Questions on loans and firms", {"Loan", "Company"}),
        ("Who is guaranteeing whom, and balances", {"GUARANTEES", ".balance"}),
        ("查询账户之间的转账", {"Account", "TRANSFERS_TO"}),
        ("Answer questions", set()),
    ],
)
def test_what_a_description_speaks_of(vocabulary, task, names):
    assert mentioned(task, vocabulary) == names


@pytest.mark.parametrize(
    ("task", "given", "can_write", "chosen"),
    [
        ("Answer questions", None, True, "query"),
        ("Query and update the graph", None, True, "mixed"),
        ("Query and update the graph", None, False, "query"),
        ("Query and update the graph", "query", True, "query"),
    ],
)
def test_writes_are_made_only_when_asked_for(task, given, can_write, chosen):
    assert strategy_for(task, given, can_write) == chosen


def test_the_description_steers_the_rows(bank):
    def on_loans(task):
        return sum(":Loan" in (row.cypher or "") for row in synthesize(bank, 40, task)[0])

    assert on_loans("Answer questions about loans") > 1.3 * on_loans("Answer questions")


def test_a_label_with_most_of_the_nodes_does_not_get_most_of_the_rows(graph_of):
    rows, _ = synthesize(graph_of(LOPSIDED), 60)
    queries = [row.cypher or "" for row in rows]
    share = {
        name: sum(f":{name}" in query for query in queries) / len(rows)
        for name in ("Reading", "Engineer", "RECORDED", "INSTALLED")
    }
    assert all(0.2 < each < 0.65 for each in share.values()), share
