"""How a row becomes a flow's inputs, and which of the flow's outputs is its answer."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...common.errors import InputError
from ...dataset.model import Row
from ...dataset.render import render_inputs, render_value
from ...search.evidence import cut
from ..model.flow import Flow
from ..model.nodes import End, Start
from ..model.parts import Input
from ..model.scope import Scope
from ..model.values import Ref
from ..runtime.conversation import history_input
from ..runtime.inputs import bind, fixed_ids, reads_query
from ..runtime.placeholders import paths_into

ANSWER = "answer"
QUERY = Ref("sys", ("query",))


class RowMapper:
    def __init__(
        self,
        flow: Flow,
        output: str | None = None,
        environment: Mapping[str, str] | None = None,
        folder: Path = Path(),
    ) -> None:
        """`environment` is keyed `env.NAME`. A row's files are found from `folder`."""
        self.scope, self.environment, self._folder = Scope(flow), dict(environment or {}), folder
        self.output = _chosen(flow, output)
        """Empty where each end gives one output, under a name of its own."""
        self.refs: dict[str, Ref] = {}
        """The variable that each input sets, by the name of its column."""
        self._slots: dict[str, Input] = {}
        for start in (node for node in flow.nodes if isinstance(node, Start)):
            for name, slot in start.inputs.items():
                self._offer(name, Ref(start.id, (name,)), slot)
        if flow.mode == "chat" and reads_query(self.scope):
            self._offer(
                str(QUERY) if "query" in self.refs else "query", QUERY, Input(type="string")
            )
        self.history = history_input(self.scope)
        """The column of a conversation's earlier turns. Empty unless the flow is a chatflow."""
        if self.history:
            self._offer(self.history, Ref("sys", ("history",)), Input(type="any", required=False))
        others = {f"conversation.{name}": one.type for name, one in flow.conversation.items()}
        for name, kind in {"sys.files": "array[file]", **others}.items():
            self._offer(name, Ref.of(name), Input(type=kind, required=False))

    def _offer(self, name: str, ref: Ref, slot: Input) -> None:
        self.refs[name], self._slots[name] = ref, slot

    def fit(self, rows: Sequence[Row]) -> list[Row]:
        """Put each row's question in its inputs. Raises InputError for a row that does not fit."""
        question_input = self._question_input(rows) if any(map(_question, rows)) else None
        fitted = []
        for row in rows:
            question = _question(row)
            inputs = (
                {question_input: question, **row.inputs}
                if question_input and question
                else row.inputs
            )
            task = (
                render_inputs(inputs) if question_input else f"{question}\n{render_inputs(inputs)}"
            )
            fitted.append(row.model_copy(update={"inputs": inputs, "task": task.strip()}))
            try:
                if row.task_type != "query":
                    raise InputError("it is a write task, and a flow has no graph")
                if not row.verifier:
                    raise InputError("it has no expected answer")
                bind(self.scope, self.given(fitted[-1]))
            except InputError as error:
                problem, flag, _ = str(error).partition(": --input ")
                advice = ": give it in a column of that name" * bool(flag)
                raise InputError(f"the row {cut(row.task, 60)!r}: {problem}{advice}") from error
        return fitted

    def _question_input(self, rows: Sequence[Row]) -> str | None:
        """The one input that is left for the question, if the columns do not give them all."""
        given = {name for row in rows for name in row.inputs}
        left = {name: slot for name, slot in self._slots.items() if name not in given}
        names = [
            name for name, slot in left.items() if slot.required and slot.default in (None, "")
        ]
        if not names and not any(self._slots[name].required for name in given):
            names = [name for name in left if "." not in name and self._is_read(name)]
        if len(names) > 1:
            raise InputError(
                f"the flow takes {', '.join(names)}, and a row's question can fill only one: "
                "give the others in columns that are named as they are"
            )
        if not names and not given - {self.history}:
            raise InputError("the flow reads no input, so every row would get the same answer")
        return names[0] if names else None

    def _is_read(self, name: str) -> bool:
        ref = self.refs[name]
        return any(path[0] == ref.variable for path in paths_into(self.scope, ref.node))

    def given(self, row: Row) -> dict[str, Any]:
        """The inputs of a run on this row."""
        own = {
            name: self._paths(value) if self.is_file(name) else value
            for name, value in row.inputs.items()
        }
        return fixed_ids(self.scope, row.id) | self.environment | own

    def is_file(self, name: str) -> bool:
        return "file" in self._slots[name].type

    def _paths(self, value: Any) -> Any:
        if isinstance(value, str) and value.lstrip()[:1] + value.rstrip()[-1:] == "[]":
            try:
                value = json.loads(value)
            except ValueError as error:
                raise InputError(f'{value!r:.60} is no list of files, as ["a.pdf"] is') from error
        if isinstance(value, list):
            return [self._paths(item) for item in value]
        return str(self._folder / Path(str(value).strip()).expanduser())

    def answer(self, outputs: Mapping[str, Any]) -> str | None:
        """The scored output as text, or None if the run did not give it."""
        value = outputs.get(self.output) if self.output else next(iter(outputs.values()), None)
        if value is None:
            return None
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, dict) for item in items):
            return json.dumps(value, ensure_ascii=False)
        return render_value(value).strip()


def _question(row: Row) -> str:
    return "" if row.task == render_inputs(row.inputs) else row.task


def _chosen(flow: Flow, wanted: str | None) -> str:
    ends = [node.outputs for node in flow.nodes if isinstance(node, End) and node.outputs]
    names = list(dict.fromkeys(name for outputs in ends for name in outputs))
    if flow.mode == "chat":
        names = [ANSWER]
    if not names:
        raise InputError("the flow has no output to score")
    if wanted is not None and wanted not in names:
        raise InputError(f"--output {wanted}: the flow gives only {', '.join(names)}")
    if wanted or len(names) == 1:
        return wanted or names[0]
    if any(len(outputs) > 1 for outputs in ends):
        raise InputError(f"the flow gives {', '.join(names)}: name the one to score with --output")
    return ""
