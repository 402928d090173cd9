import math
import re
from dataclasses import replace
from itertools import combinations
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.agents.writer import dump_system
from app.core.report.charts import front_chart, score_chart
from app.core.report.drawing import draw, traits
from app.core.report.tree import tree_lines
from app.core.report.words import duration
from app.core.report.workflows import DiffLine, diff, shown
from app.core.search.history import Round, read_run
from app.core.search.results import front
from app.core.store.records import Proposed, Spend
from support.runs import made_up_run
from support.systems import basic, chained


def tree(draws):
    """Each draw picks the next round's parent. The last round is the best."""
    rounds = {}
    for number, drawn in enumerate([0, *draws], 1):
        parent = rounds[drawn % len(rounds) + 1] if rounds else None
        edit = Proposed(round_number=number, workflow="", fingerprint="")
        rounds[number] = Round(edit, parent, Spend())
        if parent:
            parent.children.append(rounds[number])
    return SimpleNamespace(rounds=rounds, template=rounds[1], best=rounds[len(rounds)])


@given(st.lists(st.integers(-2, 100), max_size=60))
def test_in_the_tree_a_parent_is_the_nearest_round_above_in_the_lane_that_leads_to_it(draws):
    history = tree(draws)
    lines = tree_lines(history)
    assert sorted(line.node.number for line in lines) == list(history.rounds)
    for position, line in enumerate(lines[1:], 1):
        lane = line.x if f"M{line.x} 0V18" in line.rails else line.x - 18
        above = next(n for n in reversed(range(position)) if lines[n].x == lane)
        assert lines[above].node is line.node.parent
        assert all(f"M{lane} 0V36" in passed.rails for passed in lines[above + 1 : position])
    assert {line.node for line in lines if line.x == 9} >= set(history.best.lineage())
    assert len({line.x for line in lines}) <= math.log2(len(lines)) + 2


def test_a_very_deep_tree_takes_one_lane():
    assert {line.x for line in tree_lines(tree([-1] * 3000))} == {9}


def test_the_charts_place_rounds_by_their_figures(tmp_path):
    history = read_run(made_up_run(tmp_path, rounds=12))
    estimates = history.estimates()
    for chart, cost in [
        (score_chart(history), lambda node: node.spend.tokens),
        (front_chart(history), lambda node: node.tokens_per_row),
    ]:
        (bottom, least), *_, (top, most) = [(y, int(t[:-1]) / 100) for y, t in chart.y_ticks]
        assert (bottom, top, len(chart.dots)) == (100, 0, 12)
        for dot in chart.dots:
            read = most - dot.place[1] / 100 * (most - least)
            assert read == pytest.approx(estimates[dot.node.number], abs=0.001)
        across = [dot.place[0] for dot in sorted(chart.dots, key=lambda dot: cost(dot.node))]
        assert across == sorted(across) and 0 <= across[0] < across[-1] <= 100
    places = {dot.node.number: dot.place for dot in chart.dots}
    assert chart.line[::2] == [places[point.round_number] for point in front(history)]


def test_the_drawing_has_every_operator_below_its_feeders_and_clear_of_the_others():
    system = chained(A=["abd", "acd", "ad"], B=["e"])
    drawing = draw(system, chained(A=["abc"]))
    boxes = {box.title: box for box in drawing.boxes}
    assert boxes.keys() == {"Task", "Leader", "A", "B", *"abcde", "Answer"}
    assert boxes["a"].bottom < boxes["b"].y == boxes["c"].y < boxes["d"].y
    assert [title for title, box in boxes.items() if "edited" in box.kind] == ["d", "e"]
    assert len(drawing.arrows) == 1 + 2 * 2 + 5
    margin = float(re.search(r"v8H([\d.]+)", " ".join(drawing.arrows))[1])
    assert boxes["c"].x + boxes["c"].width < margin < boxes["A"].x + boxes["A"].width
    for one, other in combinations(map(boxes.get, "abcde"), 2):
        assert abs(one.x - other.x) > one.width or abs(one.y - other.y) > one.height


def test_one_expert_has_no_leader_and_a_long_name_is_cut_by_its_width():
    titles = [box.title for box in draw(chained(**{"图" * 30: ["a"]}), None).boxes]
    assert titles == ["Task", "Answer", "图" * 17 + "…", "a"]


def test_an_operators_settings_are_told():
    told = traits(basic(votes=3, output="words").operators[0])
    assert told == "3 votes, link, labels 15, talk, answers in words"


def test_a_diff_names_its_place_and_marks_the_words_that_changed():
    before, after = (shown(dump_system(basic(retries=n))).text for n in (1, 5))
    lines = diff(before, after)
    assert [line for line in lines if line.kind != "same"] == [
        DiffLine("place", "operators › query_operator"),
        DiffLine("removed", "  retries: ", "1", ""),
        DiffLine("added", "  retries: ", "5", ""),
    ]
    assert diff(before, before) == []


def test_a_first_lesson_only_adds_lines():
    system = basic()
    taught = system.with_operator(replace(system.operators[0], lessons=("Count.",)))
    lines = diff(*(shown(dump_system(each)).text for each in (system, taught)))
    changed = [(line.kind, line.start) for line in lines[1:] if line.kind != "same"]
    assert changed == [("added", ""), ("added", "  ## Lessons"), ("added", "  - Count.")]


def test_text_that_only_looks_like_an_agent_system_is_shown_as_it_is():
    found = shown("operators: [")
    assert (found.text, found.system) == ("operators: [", None)


@pytest.mark.parametrize(
    ("seconds", "text"), [(0, "0 s"), (89, "89 s"), (600, "10 min"), (3599, "1 h 0 min")]
)
def test_durations(seconds, text):
    assert duration(seconds) == text
