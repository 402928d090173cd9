"""Rows and datasets."""

import hashlib
import json
import re
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, field_validator, model_serializer, model_validator

from .render import render_rows, render_value

Level = Literal["L1", "L2", "L3", "L4"]
TaskType = Literal["query", "non-query"]

UNANSWERABLE = "The graph does not hold this information."
FEEDBACK = "feedback"
"""The `task_subtype` of a row that a person confirmed or corrected."""
# Written only where they differ from these defaults, so that other rows are stored as before.
_OPTIONAL = {"inputs": {}, "answerable": True, "tied": False}


class AlgorithmCall(BaseModel):
    """A graph algorithm, by its tool name, with its arguments."""

    model_config = ConfigDict(frozen=True)

    tool: str
    arguments: dict[str, Any] = {}


class Row(BaseModel):
    """One task, and what it takes to tell whether it was done."""

    model_config = ConfigDict(frozen=True)

    level: Level | None = None
    task_type: TaskType = "query"
    task_subtype: str = ""
    task: str
    verifier: str = ""
    """The answer in words. For a write task, a Cypher condition that the change makes true."""
    cypher: str | None = None
    """The query that answers the task, or the statement that makes the change."""
    answer: list[list[Any]] | None = None
    """The result rows, from the whole graph. `[]` states that the true answer is nothing."""
    ordered: bool = False
    """Whether the task asks for the rows in an order."""
    algorithm: AlgorithmCall | None = None
    """What answers the task, where Cypher cannot."""
    group: str | None = None
    """Rows of one group (one sampled subgraph) stay in one split."""
    inputs: dict[str, Any] = {}
    """For a flow: the values of its inputs, by name."""
    answerable: bool = True
    """False if the graph cannot answer the task, so that the right reply is to say so."""
    tied: bool = False
    """Whether `answer` is one of several right ones, because the query's LIMIT leaves a choice."""

    @model_serializer(mode="wrap")
    def _without_defaults(self, dump: Any) -> Any:
        return {key: value for key, value in dump(self).items() if value != _OPTIONAL.get(key, ...)}

    @model_validator(mode="after")
    def _unanswerable_in_words(self) -> Self:
        if self.answerable:
            return self
        if self.cypher or self.answer or self.algorithm or self.task_type != "query":
            raise ValueError("a row that is not answerable is a question with no cypher or answer")
        # The model is frozen, and only now is `answerable` known to be false, however it was spelt.
        object.__setattr__(self, "verifier", self.verifier or UNANSWERABLE)
        return self

    @model_validator(mode="before")
    @classmethod
    def _from_any_answer(cls, fields: Any) -> Any:
        """People give an answer as text, a number or a list, and under either name."""
        if not isinstance(fields, dict):
            return fields
        verifier, answer = fields.get("verifier"), fields.get("answer")
        if answer is None and isinstance(verifier, list):
            verifier, answer = None, verifier
        if isinstance(answer, list):
            answer = [list(item) if isinstance(item, list | tuple) else [item] for item in answer]
        if verifier in (None, "") and answer is not None:
            verifier = render_rows(answer) if isinstance(answer, list) else answer
        return fields | {
            "verifier": "" if verifier is None else render_value(verifier),
            "answer": answer if isinstance(answer, list) else None,
        }

    @field_validator("task", "verifier", "task_subtype", "cypher", "group", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> Any:
        if isinstance(value, int | float):
            return render_value(value)
        return re.sub(r"\r\n?", "\n", value).strip() if isinstance(value, str) else value

    @field_validator("level", mode="before")
    @classmethod
    def _as_level(cls, value: Any) -> Any:
        found = re.fullmatch(r"(?:l|level)?[ _-]*(\d)(?:\.0+)?", str(value).strip().lower())
        return f"L{found[1]}" if found else value or None

    @field_validator("task_type", mode="before")
    @classmethod
    def _as_task_type(cls, value: Any) -> Any:
        return re.sub(r"^non[ _]?(?=q)", "non-", str(value or "query").strip().lower())

    @property
    def id(self) -> str:
        given = f"\0{json.dumps(self.inputs, sort_keys=True)}" if self.inputs else ""
        return hashlib.sha256(f"{self.task}\0{self.verifier}{given}".encode()).hexdigest()[:12]


class WorkflowTrainDataset(BaseModel):
    name: str = "dataset"
    task_desc: str = ""
    data: list[Row]
