from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.common.errors import InputError
from app.core.dataset.model import Row
from app.core.dataset.splits import split


def rows(count, group=lambda _: None):
    return [
        Row(task=f"Question {n}?", verifier="x", level=f"L{n % 4 + 1}", group=group(n))
        for n in range(count)
    ]


def test_every_level_is_split_40_30_30():
    for part, each in zip(split(rows(200), 1), (20, 15, 15), strict=True):
        assert all(abs(count - each) <= 1 for count in Counter(r.level for r in part).values())


def test_the_seed_decides_and_the_order_of_rows_does_not():
    assert split(rows(30), 1) == split(rows(30)[::-1], 1) != split(rows(30), 2)


def test_groups_stay_together():
    parts = split(rows(60, lambda n: str(n // 4)), 0)
    assert sum(len({row.group for row in part}) for part in parts) == 15


def test_too_few_different_questions_states_the_minimum():
    with pytest.raises(InputError, match=r"5 different questions.*at least 6"):
        split(rows(5) * 3, 0)


@given(st.integers(6, 60), st.integers(1, 60), st.integers(0, 99))
def test_splits_are_usable_and_share_no_question(count, group_size, seed):
    distinct = rows(count, lambda n: str(n // group_size))
    again = Row(task="  QUESTION 0", verifier="y")
    parts = split([*distinct, again], seed)
    assert Counter(r.id for part in parts for r in part) == Counter(
        r.id for r in [*distinct, again]
    )
    assert min(map(len, parts)) >= max(2, count // 6)
    assert any(again in part and distinct[0] in part for part in parts)
