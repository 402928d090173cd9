"""Rows from the records of one file, with warnings of what was chosen or left out."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from ..common.errors import InputError
from ..common.files import warn_once
from ..common.tables import column_key
from .columns import ANSWERING, find_fields, find_inputs, has_separate_gold, lookalikes, task_names
from .eval_tools import NotScorable, Warn, answer_in, flattened, is_assertion, question_in
from .model import Row
from .render import render_inputs

_ASKS_FOR_DATE = re.compile(
    r"^when\b|\b(what|which)( is| was)?( the)?( \w+)? date\b|日期|何时|哪天", re.I
)
_SERIAL_DATE = re.compile(r"[1-5]\d{4}(\.\d+)?")
_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d[\d.]*,\d\d?)")


class RowCollector:
    def __init__(self, inputs: Sequence[str]) -> None:
        self.inputs = inputs
        self._rows: list[Row] = []
        self._places: dict[str, list[str]] = {}

    def add(self, record: Mapping[str, Any], place: str) -> None:
        def warn(message: str) -> None:
            self._places.setdefault(message, []).append(place)

        try:
            self._rows.append(to_row(record, place, self.inputs, warn))
        except NotScorable as reason:
            warn(f"left out, because {reason}")

    def finish(self, prefix: str = "") -> list[Row]:
        """The rows. Each warning is logged once, with the first place that it concerns."""
        for message, (first, *rest) in self._places.items():
            more = f" and {len(rest)} more" if rest else ""
            warn_once(f"{prefix}{first}{more}: {message}")
        return self._rows


def to_row(
    record: Mapping[str, Any], place: str, inputs: Sequence[str] = (), warn: Warn = warn_once
) -> Row:
    record = flattened(record, inputs)
    names = find_fields(record, inputs)
    if has_separate_gold(names) and not _is_result(record.get(names.get("answer", ""))):
        names.pop("answer", None)
    values = {field: record[name] for field, name in names.items()}
    for field in values.keys() & {"verifier", "answer"}:
        values[field] = answer_in(record, names[field], warn)
    earlier: list[Any] = []
    if "task" in values:
        values["task"], earlier = question_in(values["task"])
    fields = {field: value for field, value in values.items() if not _blank(value)}
    columns = find_inputs(record, inputs)
    given = {one: record[name] for one, name in columns.items() if not _blank(record[name])}
    history = next((name for name in ("sys.history", "history") if name in inputs), None)
    if earlier and history:
        given.setdefault(history, earlier)
    elif earlier:
        warn("the task is the last user message, without the other messages")
    if given:
        fields = {"task": render_inputs(given), **fields, "inputs": given}
    if "task" not in fields:
        raise InputError(f"{place}: the row has no {task_names(inputs)}")
    _warn_of_choices(record, names, {*names.values(), *columns.values()}, warn)
    kind = column_key(str(fields.get("task_subtype")))
    if kind in ("query", "nonquery") and column_key(names["task_subtype"]) == "type":
        fields.setdefault("task_type", fields.pop("task_subtype"))
    try:
        row = Row.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        if not fault["loc"]:
            raise InputError(f"{place}: {fault['ctx']['error']}") from error
        name = names.get(str(fault["loc"][0]), fault["loc"][0])
        problem = fault["msg"].removeprefix("Input ")
        raise InputError(f"{place}: {name} is {fault['input']!r:.60}, but {problem}") from error
    if row.answerable and not ANSWERING & fields.keys():
        empty = f": {names['verifier']!r} is empty" if has_separate_gold(names) else ""
        raise InputError(f"{place}: the row has no verifier (or answer, expected or cypher){empty}")
    if row.task_type == "non-query" and not row.verifier:
        raise InputError(f"{place}: a non-query row needs a verifier, a Cypher condition")
    if row.answer is None:
        _warn_of_spelling(row, warn)
    return row


def _warn_of_spelling(row: Row, warn: Warn) -> None:
    if _SERIAL_DATE.fullmatch(row.verifier) and _ASKS_FOR_DATE.search(row.task):
        warn("the answer is read as a number; if a spreadsheet made it of a date, write YYYY-MM-DD")
    elif _DECIMAL_COMMA.fullmatch(row.verifier):
        warn("the comma is not read as a decimal mark; if it is one, write numbers like 1234.5")


def _warn_of_choices(
    record: Mapping[str, Any], names: Mapping[str, str], used: set[str], warn: Warn
) -> None:
    unused = tuple(name for name in record if name not in used and not _blank(record[name]))
    gold = names.get("verifier") or names.get("answer")
    if gold and column_key(gold) == "verifier":
        return  # Trellis's own names leave no doubt.
    for field, chosen, what in (("task", names.get("task"), "task"), ("verifier", gold, "answer")):
        if not chosen:
            continue
        rivals = lookalikes(unused, field)
        if rivals := [one for one in rivals if not (is_assertion(one) and is_assertion(chosen))]:
            warn(
                f"the {what} is taken from {chosen!r}, not {' or '.join(map(repr, rivals))}; "
                f"to choose a column, name it {field!r}"
            )


def as_typed(record: Mapping[str, Any]) -> dict[str, Any]:
    """Undo what pasting does to text: split accents and no-break spaces match nothing.

    A row that holds its result came from a database, whose spelling must stay.
    """
    is_exact = isinstance(record.get("answer"), list)
    return {
        name: unicodedata.normalize("NFC", value).replace("\xa0", " ")
        if isinstance(value, str) and not is_exact
        else value
        for name, value in record.items()
    }


def _is_result(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, list) for row in value)


def _blank(value: Any) -> bool:
    if isinstance(value, float):
        return math.isnan(value)  # What pandas leaves in an empty cell.
    return value is None or (isinstance(value, str) and not value.strip())
