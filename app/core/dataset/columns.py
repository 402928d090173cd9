"""A row from a record whose fields have whatever names its author gave them."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from ..common.errors import InputError
from ..common.tables import column_key
from .model import Row
from .render import render_inputs

FORMAT_VERSION = 1

# Each field's names as column keys, the surest first.
_NAMES = {
    "task": ("task", "question", "questions", "prompt", "problem", "input", "问题", "任务", "题目"),
    "verifier": (
        *("verifier", "expected", "expectedanswer", "expectedoutput", "expectedresult"),
        *("groundtruth", "gold", "goldanswer", "correctanswer", "referenceanswer", "标准答案"),
    ),
    "answer": ("answer", "answers", "答案", "target", "reference", "output", "solution"),
    "cypher": ("cypher", "cypherquery", "goldcypher", "expectedcypher", "query"),
    "level": ("level", "级别"),
    "task_type": ("tasktype",),
    "task_subtype": ("tasksubtype", "subtype", "category", "type"),
    "ordered": ("ordered",),
    "algorithm": ("algorithm",),
    "group": ("group",),
}
_ANSWERING = frozenset({"verifier", "answer", "cypher"})


def find_inputs(names: Collection[str], inputs: Iterable[str]) -> dict[str, str]:
    """For each of a flow's inputs that is there, the name that it goes by."""
    keys = {column_key(name): name for name in names}
    found = {one: one if one in names else keys.get(column_key(one)) for one in inputs}
    return {one: name for one, name in found.items() if name}


def find_fields(names: Collection[str], inputs: Iterable[str] = ()) -> dict[str, str]:
    """For each field of a row that is there, the name that it goes by. Inputs come first."""
    taken = find_inputs(names, inputs).values()
    keys = {column_key(name).strip(":：*"): name for name in names if name not in taken}
    fields = {}
    for field, usual in _NAMES.items():
        if name := next((keys[key] for key in usual if key in keys), None):
            fields[field] = name
    if "task" not in fields and "query" in keys:  # With no other question, `query` is it.
        fields["task"] = keys["query"]
        if fields["cypher"] == fields["task"]:
            del fields["cypher"]
    return fields


def has_task(names: Collection[str], inputs: Sequence[str] = ()) -> bool:
    return bool(find_inputs(names, inputs)) or "task" in find_fields(names)


def _task_names(inputs: Sequence[str]) -> str:
    return f"task (or {', '.join(['question', *(one for one in inputs if '.' not in one)])})"


def missing_field(names: Collection[str], inputs: Sequence[str] = ()) -> str | None:
    fields = find_fields(names, inputs)
    if not has_task(names, inputs):
        return _task_names(inputs)
    return None if _ANSWERING & fields.keys() else "verifier (or answer, expected or cypher)"


def to_row(record: Mapping[str, Any], place: str, inputs: Sequence[str] = ()) -> Row:
    if inputs and isinstance(record.get("inputs"), dict) and "inputs" not in inputs:
        record = {**record, **record["inputs"]}
    names = find_fields(record, inputs)
    fields = {field: record[name] for field, name in names.items() if not _blank(record[name])}
    columns = find_inputs(record, inputs)
    if given := {one: record[name] for one, name in columns.items() if not _blank(record[name])}:
        fields = {"task": render_inputs(given), **fields, "inputs": given}
    if "task" not in fields:
        raise InputError(f"{place}: the row has no {_task_names(inputs)}")
    if not _ANSWERING & fields.keys():
        raise InputError(f"{place}: the row has no verifier (or answer, expected or cypher)")
    kind = column_key(str(fields.get("task_subtype")))
    if kind in ("query", "nonquery") and column_key(names["task_subtype"]) == "type":
        fields.setdefault("task_type", fields.pop("task_subtype"))
    try:
        row = Row.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        name = names.get(str(fault["loc"][0]), fault["loc"][0])
        problem = fault["msg"].removeprefix("Input ")
        raise InputError(f"{place}: {name} is {fault['input']!r:.60}, but {problem}") from error
    if row.task_type == "non-query" and not row.verifier:
        raise InputError(f"{place}: a non-query row needs a verifier, a Cypher condition")
    return row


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


def check_version(version: Any, place: str) -> None:
    if not re.fullmatch(r"[1-9][0-9]{0,8}(\.0)?", str(version)):
        raise InputError(f"{place}: format_version is {version!r:.40}, not a whole number from 1")
    if float(version) > FORMAT_VERSION:
        raise InputError(
            f"{place}: format_version {version} is newer than this Trellis reads "
            f"({FORMAT_VERSION}); upgrade Trellis"
        )


def _blank(value: Any) -> bool:
    if isinstance(value, float):
        return math.isnan(value)  # What pandas leaves in an empty cell.
    return value is None or (isinstance(value, str) and not value.strip())
