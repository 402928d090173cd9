"""Which field of a row each column holds, whatever name its author gave it."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache

from ..common.errors import InputError
from ..common.tables import column_key
from .model import Row

FORMAT_VERSION = 2

_GOLD = "expected|gold|golden|groundtruth|reference|ideal"
_ANSWER = "(answer|output|result|response|completion|value)s?"
# What LangSmith, promptfoo and OpenAI put before a name: `inputs.question`, `output_answer`.
_IN = r"(inputs?|vars|item)\.?"
_OUT = r"(outputs?|vars|item)\.?"
_TASKS = ("task", "questions?", "prompt", "problem", "(user)?input", "问题|任务|题目")
_VERIFIERS = (
    "verifier",
    f"expected({_ANSWER})?",
    f"groundtruths?|gold|({_GOLD}|correct|true|right|target|gt){_ANSWER}|(标准|参考|正确)答案",
    rf"({_GOLD})(outputs?)?\.({_ANSWER}|{_GOLD})",
    r"reference|ideal|golden|assert|expected\d+",
)
_ANSWERS = ("answers?|答案", "target", "outputs?", "solution")
_QUERY = f"({_IN})?query"

# Each field's names as patterns of column keys, the surest first.
_NAMES = {
    "task": (*_TASKS, *(f"{_IN}({name})" for name in _TASKS), "instruction|inputs|vars|messages"),
    "verifier": (*_VERIFIERS, *(f"{_OUT}({name})" for name in _VERIFIERS)),
    "answer": (*_ANSWERS, f"{_OUT}answers?", rf"outputs?\.?({_ANSWER}|target)"),
    "cypher": (f"({_OUT})?cypher(query)?", rf"({_GOLD})\.?cypher(query)?", "query"),
    "level": ("level|级别",),
    "task_type": ("tasktype",),
    "task_subtype": ("tasksubtype", "subtype", "category", "type"),
    "ordered": ("ordered",),
    "algorithm": ("algorithm",),
    "group": ("group",),
    "answerable": ("answerable",),
    "tied": ("tied",),
}
_LIKE_AN_ANSWER = re.compile(r"(answer|output|response|prediction|答案)s?(\d|\W|$)")
ANSWERING = frozenset({"verifier", "answer", "cypher"})


def find_inputs(names: Collection[str], inputs: Iterable[str]) -> dict[str, str]:
    """For each of a flow's inputs that is there, the name that it goes by."""
    keys = {re.sub(r"^(inputs?|vars|item)\.", "", column_key(name)): name for name in names}
    keys |= {column_key(name): name for name in names}
    found = {
        one: next((n for n in (f"inputs.{one}", one) if n in names), keys.get(column_key(one)))
        for one in inputs
    }
    return {one: name for one, name in found.items() if name}


def find_fields(names: Collection[str], inputs: Iterable[str] = ()) -> dict[str, str]:
    """For each field of a row that is there, the name that it goes by. Inputs come first."""
    taken = find_inputs(names, inputs).values()
    return dict(_fields(tuple(name for name in names if name not in taken)))


@lru_cache(maxsize=256)
def _fields(names: tuple[str, ...]) -> dict[str, str]:
    fields = {field: found[0] for field in _NAMES if (found := _matching(names, _NAMES[field]))}
    if "task" not in fields and (queries := _matching(names, [_QUERY])):
        fields["task"] = queries[0]  # With no other question, `query` is it.
        if fields.get("cypher") == fields["task"]:
            del fields["cypher"]
    return fields


def _matching(names: Collection[str], patterns: Iterable[str]) -> list[str]:
    keys = {name: column_key(name).strip(":：*") for name in names}
    return [name for one in patterns for name, key in keys.items() if re.fullmatch(one, key)]


def has_separate_gold(fields: Mapping[str, str]) -> bool:
    """Beside a column such as `reference`, text under `answer` is what some system replied."""
    return column_key(fields.get("verifier", "verifier")) != "verifier"


@lru_cache(maxsize=256)
def lookalikes(names: tuple[str, ...], field: str) -> list[str]:
    """The names that could be meant as the `task`, or else as the expected answer."""
    if field == "task":
        found = _matching(names, _NAMES["task"])
    else:
        found = _matching(names, (*_NAMES["verifier"], *_NAMES["answer"]))
        found += [name for name in names if _LIKE_AN_ANSWER.search(column_key(name))]
    return list(dict.fromkeys(found))


def has_task(names: Collection[str], inputs: Sequence[str] = ()) -> bool:
    return bool(find_inputs(names, inputs)) or "task" in find_fields(names)


def task_names(inputs: Sequence[str]) -> str:
    own = (one for one in inputs if "." not in one and one != "history")
    return f"task (or {', '.join(['question', *own])})"


def missing_field(names: Collection[str], inputs: Sequence[str] = ()) -> str | None:
    fields = find_fields(names, inputs)
    if not has_task(names, inputs):
        return task_names(inputs)
    return None if ANSWERING & fields.keys() else "verifier (or answer, expected or cypher)"


def version_of(rows: Iterable[Row]) -> int:
    """The oldest version that can hold these rows, so that older releases read what they can."""
    return 2 if any(row.tied or not row.answerable or row.answer == [] for row in rows) else 1


def check_version(version: object, place: str) -> None:
    if not re.fullmatch(r"[1-9][0-9]{0,8}(\.0)?", str(version)):
        raise InputError(f"{place}: format_version is {version!r:.40}, not a whole number from 1")
    if float(str(version)) > FORMAT_VERSION:
        raise InputError(
            f"{place}: format_version {version} is newer than this Trellis reads "
            f"({FORMAT_VERSION}); upgrade Trellis"
        )
