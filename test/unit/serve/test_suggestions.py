"""The questions that a run offers a newcomer."""

from types import SimpleNamespace

import pytest

from app.core.dataset.model import Row
from app.core.serve.suggestions import Introduction, introduce
from app.core.store.folder import JOURNAL, RunStore
from app.core.store.records import Proposed, Score, Spend, Started, StepDone


def row(task, kind="count", cypher="MATCH (n) RETURN n.name", **more):
    return Row(**{"task": task, "task_subtype": kind, "cypher": cypher, "answer": [[1]]} | more)


SCORED = [
    (row("A longer count?"), 1),
    (row("A count?"), 1),
    (row("Whose fee is the highest?", "rank", "MATCH (n) RETURN max(n.fee)"), 1),
    (row("Is Aad here?", "check", "MATCH (n {name: 'Ada'}) RETURN 1"), 1),
    (row("Untried?"), None),
    (row("Wrong?"), 0),
    (row("Empty?", answer=[]), 1),
    (row("Add one", task_type="non-query"), 1),
]


@pytest.fixture
def run(tmp_path):
    rows = {"train": [x for x, _ in SCORED], "validation": [row("Val?")], "test": [row("Test?")]}
    scores = [Score(round_number=1, row=x.id, score=s) for x, s in SCORED if s is not None]
    with RunStore(tmp_path) as store:
        store.record(Started(name="books", task="About books", seed=0, models={}, **rows))
        first = Proposed(round_number=1, workflow="", fingerprint="")
        store.record(StepDone(expansion=first, spend=Spend()))
        store.record(StepDone(scores=scores, spend=Spend()))
    return tmp_path


def test_what_the_winner_got_right_comes_first_short_and_varied(run):
    right = "A count?", "Whose fee is the highest?", "A longer count?", "Is Aad here?"
    assert introduce(run, None) == Introduction("books", "About books", (*right, "Untried?"))


def test_a_question_about_an_excluded_name_is_not_shown(run):
    shown = introduce(run, SimpleNamespace(excluded={"WROTE.fee"})).suggestions
    assert "A count?" in shown and not any("fee" in question for question in shown)


def test_a_file_or_a_damaged_run_is_served_without_them(run, caplog):
    assert introduce(run / "shop.yml", None) == Introduction("shop")
    (run / JOURNAL).write_text("damaged\ntwice\n")
    assert introduce(run, None) == Introduction(run.name) and "line 1" in caplog.text
