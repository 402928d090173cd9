"""How to open a graph, the models and a flow. Each field is a flag of the commands."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `trellis --help` imports this module, so it loads nothing heavy.
    from ..graphdb.base import GraphDb
    from ..llm.model import Models

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GraphOptions:
    graph: str | None = None
    exclude: list[str] | None = None
    query_timeout: float = 10.0
    allow_writes: bool = False
    allow_indexes: bool = False
    glossary: Path | None = None

    def open(self) -> "GraphDb":
        """Without its glossary, which `opened_graph` adds."""
        from ..graphdb.base import Limits
        from ..graphdb.open import open_graph

        return open_graph(
            self.graph or "",
            limits=Limits(self.query_timeout),
            exclude=self.exclude or (),
            allow_writes=self.allow_writes,
            allow_indexes=self.allow_indexes,
        )


@dataclass(frozen=True)
class ModelOptions:
    endpoint: list[str] | None = None
    model: str | None = None
    optimizer_model: str | None = None
    optimizer_endpoint: str | None = None
    judge_model: str | None = None
    judge_endpoint: str | None = None
    reasoning_effort: str | None = None
    small: bool | None = None
    concurrency: int = 8
    strong_model: str | None = None
    strong_endpoint: str | None = None

    def open(self) -> "Models":
        from ..llm.roles import open_models

        given = dict(vars(self))
        return open_models(endpoints=given.pop("endpoint"), **given, announce=_log.info)


@dataclass(frozen=True)
class FlowOptions:
    """What a Dify or Coze flow is run with.

    Attributes:
        output: The output to score, if the flow has several.
        fixtures: A YAML or JSON file of outputs, by node id, title or tool name.
        allow_host: The hosts that HTTP nodes may reach.
        env: `NAME=VALUE` for the flow's environment, or `NAME` to take it from yours.
        knowledge: A folder of documents, which serves knowledge nodes.
        mcp: MCP servers for tool and agent nodes, each a URL or a command.
        recording: A file in which tools' and hosts' replies are recorded once, and replayed.
        placeholders: Let a step that cannot run here give placeholders.
    """

    output: str | None = None
    fixtures: Path | None = None
    allow_host: list[str] | None = None
    env: list[str] | None = None
    knowledge: Path | None = None
    mcp: list[str] | None = None
    recording: Path | None = None
    placeholders: bool = False
