from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.core.graphdb.loaders.values import BadValue, declared, inferred, inferred_id


def read(cells, delimiter=","):
    return list(map(inferred(cells, delimiter), cells))


@pytest.mark.parametrize(
    ("cells", "delimiter", "expected"),
    [
        (["9223372036854775807", "-1", "", "NULL"], ",", [2**63 - 1, -1, None, None]),
        (["1", "2.5", "1e-05", ".5"], ",", [1.0, 2.5, 1e-5, 0.5]),
        (["1,5", "1.234,75"], ";", [1.5, 1234.75]),
        (["1,234.5", "2"], ",", [1234.5, 2.0]),
        (["1,234,567", "12"], ",", [1234567, 12]),
        (["1 234", "5"], ";", [1234, 5]),
        (["1.234"], ",", [1.234]),
        (["1,234"], ";", [1.234]),
        (["TRUE", "false"], ",", [True, False]),
        (["2024-01-31", "2024/2/1"], ",", [date(2024, 1, 31), date(2024, 2, 1)]),
        (["01/02/2024", "31/01/2024"], ",", [date(2024, 2, 1), date(2024, 1, 31)]),
        (["5 Nov 2023", "March 2, 2024"], ",", [date(2023, 11, 5), date(2024, 3, 2)]),
        (["01.02.2024"], ";", [date(2024, 2, 1)]),
        (["1/31/2024 1:05 PM"], ",", [datetime(2024, 1, 31, 13, 5)]),
        (["2024-01-31T09:30:00Z"], ",", [datetime(2024, 1, 31, 9, 30, tzinfo=UTC)]),
        (
            ["2024-01-31", "2024-01-31 09:30:00.5"],
            ",",
            [datetime(2024, 1, 31), datetime(2024, 1, 31, 9, 30, 0, 500000)],
        ),
    ],
)
def test_a_column_takes_the_type_of_all_its_cells(cells, delimiter, expected):
    assert repr(read(cells, delimiter)) == repr(expected)


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12"],
        ["+4930123456"],
        ["12E3"],
        ["9223372036854775808"],
        ["9007199254740993", "0.5"],
        ["NA", "EU"],
        ["1", "one"],
        ["2024-02-30"],
        ["May 2024"],
        ["١٢"],
        ["1.5", "1,5"],
        ["1.0e999"],
        ["9" * 5000],
    ],
)
def test_text_stays_text_where_a_type_would_lose_something(cells):
    assert read(cells) == cells


@pytest.mark.parametrize(
    ("cell", "delimiter"), [("01/02/2024", ","), ("1.234", ";"), ("1,234", "|")]
)
def test_a_cell_with_two_readings_is_refused(cell, delimiter):
    with pytest.raises(BadValue, match=f"{cell} could be"):
        read([cell], delimiter)


def test_a_declared_type_settles_the_doubt():
    assert (declared("integer")("1.234"), declared("float")("1,234")) == (1234, 1.234)


def test_an_id_that_a_spreadsheet_rounded_is_refused():
    with pytest.raises(BadValue, match="rounded"):
        inferred_id(["12", "4.61394E+18"])


@given(
    st.lists(st.integers(-(2**63), 2**63 - 1))
    | st.lists(st.floats(allow_nan=False, allow_infinity=False))
    | st.lists(st.dates())
    | st.lists(st.datetimes())
)
def test_what_python_writes_reads_back(values):
    assert read([str(value) for value in values]) == values
