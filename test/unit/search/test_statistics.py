import math
from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.dataset.model import Row
from app.core.search.history import read_run
from app.core.search.interval import compare, held_out
from app.core.search.selectors import (
    MixedProbabilitySelector,
    RoundLog,
    TreeSelector,
    round_logs,
)
from support.fakes import FunctionModel, text_of
from support.toy import Toy, by_skill, run_toy

SHARES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5)


@pytest.mark.parametrize("rows", [2, 4, 6, 10, 20, 40])
def test_the_interval_keeps_its_promise_on_small_splits(rows):
    """Exactly, over every table of fixed and broken rows."""
    intervals = {
        (f, b): compare([(0, 1)] * f + [(1, 0)] * b + [(1, 1)] * (rows - f - b)).interval
        for f in range(rows + 1)
        for b in range(rows + 1 - f)
    }
    for fix in SHARES:
        for lose in SHARES:
            covered = claimed = 0
            for (f, b), (low, high) in intervals.items():
                ways = math.comb(rows, f) * math.comb(rows - f, b)
                chance = ways * fix**f * lose**b * (1 - fix - lose) ** (rows - f - b)
                covered += chance * (low <= fix - lose <= high)
                claimed += chance * (low > 0)
            assert covered >= 0.93
            assert fix > lose or claimed <= 0.03


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=30))
def test_the_interval_holds_the_gain_and_has_width(pairs):
    found = compare(pairs)
    low, high = found.interval
    assert -1 <= low <= found.gain <= high <= 1 and high - low > 0.05


@pytest.mark.parametrize(
    ("pairs", "opening"),
    [
        ([(0, 1)] * 3, "No evidence of a gain beyond chance"),
        ([(0, 1)] * 8, "A gain beyond chance"),
        ([(1, 0)] * 8, "No evidence of a gain, and some of a loss"),
        ([(1, None)], "No evidence of a gain: no held-out row"),
    ],
)
def test_the_verdict_is_plain(pairs, opening):
    test = held_out([(Row(task="t"), *pair) for pair in pairs])
    assert test.verdict.startswith(opening)
    assert test.significant == opening.startswith("A gain")


async def test_visits_and_values_reach_every_ancestor(tmp_path):
    result = await run_toy(tmp_path, problem=Toy(["count", "join", "sort"]), racing=False)
    logs = round_logs(read_run(tmp_path))
    assert [log.parent for log in logs.values()] == [None, 1, 2, 3]
    assert [(log.visits, log.value) for log in logs.values()] == [(4, 1), (3, 1), (2, 1), (1, 1)]
    assert [point.round_number for point in result.front] == [1, 2, 3, 4]


async def test_a_loser_that_alone_solves_some_rows_stays_alive(tmp_path):
    def reply(request):
        return by_skill(request) if "odd|" not in text_of(request) else only_sort(request)

    def only_sort(request):
        return "yes" if "|sort" in text_of(request) else "no"

    problem, template = Toy(["odd", "fluff"]), ("add", "count")
    model = FunctionModel(reply)
    await run_toy(tmp_path, model, problem=problem, template=template, rounds=3, racing=False)
    fates = {n.edit.kind: (n.kept, n.alive) for n in read_run(tmp_path).template.children}
    assert fates == {"odd": (False, True), "fluff": (False, False)}


def test_the_tree_selector_builds_on_the_best_until_that_keeps_failing():
    def choice(failures):
        logs = {
            1: RoundLog(1, 0.3, tries=2, visits=3 + failures, value=0.55),
            2: RoundLog(2, 0.55, parent=1, tries=failures, visits=1 + failures, value=0.55),
            3: RoundLog(3, 0.52, parent=1, value=0.52),
        }
        logs |= {n: RoundLog(n, 0.9, parent=2, alive=False) for n in range(4, 4 + failures)}
        return TreeSelector().select(5, logs).round_number

    assert (choice(0), choice(12)) == (2, 3)


def test_the_documents_selector_draws_from_the_top_and_the_template():
    logs = {n: RoundLog(n, score) for n, score in enumerate([0.0, 0.2, 1.0, 0.3, 0.1], 1)}
    selector = MixedProbabilitySelector()
    selector.rng = Random(0)
    draws = Counter(selector.select(3, logs).round_number for _ in range(3000))
    assert {n: round(count / 3000, 1) for n, count in draws.items()} == {1: 0.1, 3: 0.8, 4: 0.1}
