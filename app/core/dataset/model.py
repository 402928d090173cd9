"""Rows and datasets."""

import hashlib
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Level = Literal["L1", "L2", "L3", "L4"]
TaskType = Literal["query", "non-query"]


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
    """The result rows, from the whole graph."""
    ordered: bool = False
    """Whether the task asks for the rows in an order."""
    algorithm: AlgorithmCall | None = None
    """What answers the task, where Cypher cannot."""
    group: str | None = None
    """Rows of one group (one sampled subgraph) stay in one split."""

    @property
    def id(self) -> str:
        return hashlib.sha256(f"{self.task}\0{self.verifier}".encode()).hexdigest()[:12]


class WorkflowTrainDataset(BaseModel):
    name: str
    task_desc: str = ""
    data: list[Row]
