"""The benchmark's tasks, read in place, and their split into development and held-out ones."""

import hashlib
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from app.core.common.documents import parse_json
from app.core.common.errors import InputError
from app.core.common.files import read_text

DEVELOPMENT = (
    *("HTML", "GithubSummary", "PaperDeepReader"),
    *("FormulaOCR", "StudyPlanner", "MeetingSummary"),
    *("DeepResearch", "Copywriting", "SciencePopularization", "PerformanceChart"),
    *("BookCharacter", "ExcelExtract", "ResumeScreening"),
    *("ContractReview", "ErrorNotebook", "InvoiceParsing", "ExamQuestion"),
)
CASES = 3


@dataclass(frozen=True)
class Key:
    """What a round's flow must have. No method sees it."""

    inputs: frozenset[str]
    ends: tuple[tuple[str, ...], ...]
    """The output names of each end node. Both levels are sorted."""
    node_types: frozenset[str]
    cases: tuple[Mapping[str, Any], ...]
    """Each has the inputs, and perhaps a `ground_truth`."""
    extensions: Mapping[str, str]
    """Of the outputs that must be files."""


@dataclass(frozen=True)
class Task:
    name: str
    instructions: tuple[str, ...]
    keys: tuple[Key, ...]

    @property
    def needs_files(self) -> bool:
        values = (value for key in self.keys for case in key.cases for value in case.values())
        return any(isinstance(value, dict | list) for value in values)


def read_tasks(folder: Path) -> list[Task]:
    """In the order of their names' digests, which nobody chose."""
    queries, checks, files = (
        parse_json(read_text(folder / name), str(folder / name))
        for name in ("query.json", "check_pass_stage.json", "check_resolve_stage.json")
    )
    try:
        tasks = [_task(query, checks, files) for query in queries]
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{folder}: these are not Chat2Workflow's files: {error!r}") from error
    return sorted(tasks, key=lambda task: hashlib.sha256(task.name.encode()).hexdigest())


def _task(query: Mapping[str, Any], checks: Mapping[str, Any], files: Mapping[str, Any]) -> Task:
    name = query["task"]
    if not re.fullmatch(r"[\w-]+", name):
        raise ValueError(f"a task's name must be one word, since it names a folder: {name}")
    rounds = list(itertools.takewhile(lambda n: f"query{n}" in query, itertools.count(1)))
    return Task(
        name,
        tuple(query[f"query{n}"] for n in rounds),
        tuple(_key(checks[f"{name}_{n}"], files.get(f"{name}_{n}", {})) for n in rounds),
    )


def _key(check: Mapping[str, Any], extensions: Mapping[str, str]) -> Key:
    outputs = check["output_var"]
    ends = [outputs] if outputs and isinstance(outputs[0], str) else outputs
    return Key(
        frozenset(check["input_var"]),
        tuple(sorted(tuple(sorted(names)) for names in ends)),
        frozenset(check["related_nodes"]),
        tuple(check[f"test{n + 1}"] for n in range(CASES)),
        extensions,
    )


def choose(tasks: Sequence[Task], which: str) -> list[Task]:
    """`dev`, `held-out`, `all`, or names with commas between them."""
    if which == "all":
        return list(tasks)
    if which in ("dev", "held-out"):
        return [task for task in tasks if (task.name in DEVELOPMENT) == (which == "dev")]
    by_name = {task.name: task for task in tasks}
    names = dict.fromkeys(name.strip() for name in which.split(","))
    if unknown := [name for name in names if name not in by_name]:
        raise InputError(f"--tasks: no task is called {unknown[0]!r}; give dev, held-out or all")
    return [by_name[name] for name in names]
