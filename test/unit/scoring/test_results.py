import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.dataset.model import Row
from app.core.scoring.matcher import match
from app.core.scoring.verdict import Attempt

ASH = {"labels": ["Film"], "properties": {"title": "Ash", "year": 1999, "awards": 2}}
ELM = {"labels": ["Film"], "properties": {"title": "Elm", "year": 2003, "awards": 2}}
TITLES, PAIRS = [["Ash"], ["Elm"]], [["Ash", 1999], ["Elm", 2003]]
BOTH = "List the films and their years."


def verdict(expected, given, task="Which films?", **fields):
    return match(Row(task=task, answer=expected, **fields), Attempt("", given))


@pytest.mark.parametrize(
    ("expected", "given"),
    [
        (TITLES, [["elm"], ["Ash"], ["Ash"], [None]]),
        (TITLES, [[ASH], [ELM]]),
        ([[ASH], [ELM]], TITLES),
        ([[ASH], [ELM]], [[[ELM, ASH]]]),
        (TITLES, [[["Elm", "Ash"]]]),
        ([[["Elm", "Ash"]]], TITLES),
        (TITLES, [[2003, "Elm"], [1999, "Ash"]]),
        (PAIRS, TITLES),
        ([[{"nodes": [ASH, ELM], "relationships": []}]], [[["Ash", "Elm"]]]),
        ([[0.1 + 0.2]], [[0.3]]),
        ([[79.55555]], [[79.56]]),
        ([[5]], [["5.0"]]),
        ([["2020-03-04"]], [["2020-03-04T00:00:00Z"]]),
        ([[True]], [["yes"]]),
    ],
)
def test_the_same_answer_in_another_shape(expected, given):
    assert verdict(expected, given).score == 1


@pytest.mark.parametrize(
    "given",
    [
        [[2003, "Elm"], [1999, "Ash"]],
        [[ASH], [ELM]],
        [[["Ash", "Elm"], [1999, 2003]]],
        [[[["Ash", 1999], ["Elm", 2003]]]],
        [[[{"t": "Ash", "y": 1999}, {"t": "Elm", "y": 2003}]]],
    ],
)
def test_several_columns_in_another_shape(given):
    assert verdict(PAIRS, given, BOTH).score == 1


@pytest.mark.parametrize(
    ("task", "expected", "given", "reason"),
    [
        ("Which?", TITLES, [], "no rows"),
        ("Which?", TITLES, [["Ash"]], "expected 2 rows, got 1; missing: Elm"),
        ("Which?", TITLES, [*TITLES, ["Fir"]], "expected 2 rows, got 3; unexpected: Fir"),
        ("Which?", [["Ash"]], [[["Ash", "Elm"]]], "unexpected: Elm"),
        ("Which?", [["Ash"]], [["Ash Returns"]], "missing: Ash; got: Ash Returns"),
        ("Which?", [[ASH]], [[1999]], "missing: Ash"),
        ("Which?", PAIRS, [[1999], [2003]], "missing: Ash"),
        (BOTH, PAIRS, TITLES, "missing: 1999"),
        ("Which films did Ada make? Give title and year.", PAIRS, TITLES, "missing: 1999"),
        (BOTH, PAIRS, [["Ash", 2003], ["Elm", 1999]], "not paired"),
        ("How many films did Ada make?", [["Ada", 2]], [["Ada"]], "missing: 2"),
        ("How many?", [[1]], [[1], [1]], "expected 1 row, got 2"),
        ("How many?", [[1]], [[True]], "missing: 1"),
        ("Which id?", [[2**62]], [[2**62 + 1]], "missing"),
        ("Which code?", [["007"]], [[7]], "missing: 007"),
        ("Mean?", [[4.5]], [[4]], "missing: 4.5"),
        ("Is it?", [[True]], [[False]], "missing: true"),
    ],
)
def test_a_plain_difference_is_wrong_with_a_reason(task, expected, given, reason):
    result = verdict(expected, given, task)
    assert (result.score, result.by) == (0, "code")
    assert reason in result.reason


def test_the_question_decides_which_column_is_the_answer():
    row = {
        "task": "What roles did Ada play?",
        "cypher": "MATCH ()-[r]->(f) RETURN f.title, r.roles",
    }
    expected = [["Ash", ["Cook"]], ["Elm", ["Pilot", "Spy"]]]
    assert verdict(expected, [["Cook"], ["Pilot"], ["Spy"]], **row).score == 1
    assert verdict(expected, TITLES, **row).score == 0


def test_a_node_does_not_answer_by_a_property_that_was_not_asked_for():
    cypher = "MATCH (p)-->(f) RETURN count(p)"
    assert verdict([[2]], [[ASH]], "How many acted in Ash?", cypher=cypher).score == 0
    assert verdict([[1999]], [[ASH]], "When?", cypher="MATCH (f) RETURN f.year").score == 1


def test_order_counts_only_when_the_row_says_so():
    assert verdict(TITLES, [[["Ash", "Elm"]]], ordered=True).score == 1
    assert "wrong order" in verdict(TITLES, TITLES[::-1], ordered=True).reason


def test_rows_for_a_yes_or_no_question_go_to_the_judge():
    assert verdict([[True]], [["Ash"]], "Did Ada make a film?") is None


def test_a_row_with_both_sides_of_a_choice_goes_to_the_judge():
    task = "Which is older, Ash or Elm?"
    assert verdict([["Ash"]], [["Ash", "Elm"]], task) is None
    assert verdict([["Ash"]], [["Ash", 1999]], task).score == 1


CELLS = st.integers() | st.floats(allow_nan=False) | st.text("abc", min_size=1)


@given(st.lists(st.lists(CELLS, min_size=2, max_size=2), min_size=1, max_size=6), st.randoms())
def test_shuffling_keeps_a_result_right_and_a_new_row_does_not(rows, chance):
    shuffled = [row[::-1] for row in chance.sample(rows, len(rows))]
    assert verdict(rows, shuffled, BOTH).score == 1
    assert verdict(rows, [*shuffled, ["x", "y"]], BOTH).score == 0
