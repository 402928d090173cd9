"""Refuses an edit that memorizes: answers may stand only in marked training examples."""

import re
from collections.abc import Iterator

from ....agents.system import AgentSystem
from ....dataset.model import Row
from .model import Scope

# Shorter values, and these, turn up in honest instructions all the time.
_SHORTEST = 3
_EVERYDAY = {"yes", "true", "false", "none", "null", "all", "one", "two", "100"}


def refuse_leaks(parent: AgentSystem, child: AgentSystem, scope: Scope) -> None:
    """Raise ValueError if the child's prose gained a training row's question or answer."""
    known = f"{_prose(parent)}\n{scope.task_desc}\n{scope.toolbox.schema}"
    known, text = _folded(known), _folded(_prose(child))
    for row in scope.training:
        for value in {row.task, row.verifier, *_values(row)}:
            if _quotes(text, value) and not _quotes(known, value):
                raise ValueError(f"'{value}' comes from a training row; state a general rule")
    allowed = {row.task.strip() for row in scope.training}
    allowed.update(e.task for operator in parent.operators for e in operator.examples)
    for operator in child.operators:
        for example in operator.examples:
            if example.task not in allowed:
                raise ValueError(f"the example '{example.task}' is not a training row")


def _prose(system: AgentSystem) -> str:
    parts = [
        part for o in system.operators for part in (o.instruction, o.output_schema, *o.lessons)
    ]
    parts += [part for expert in system.experts for part in (expert.name, expert.desc)]
    return "\n".join([*parts, *(action.desc for action in system.actions)])


def _values(row: Row) -> Iterator[str]:
    pending: list[object] = [row.answer]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            pending += value.values()
        elif value is not None:
            yield str(value)


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _quotes(text: str, value: str) -> bool:
    value = _folded(value)
    if (
        value not in text
        or value in _EVERYDAY
        or len(value) < (_SHORTEST if value.isascii() else 2)
    ):
        return False
    return re.search(rf"(?<![a-z0-9]){re.escape(value)}(?![a-z0-9])", text) is not None
