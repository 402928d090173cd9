"""The tools that operators call: the built-in graph tools, and any that the user allows."""

import asyncio
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from ...common.errors import InputError
from ...cypher.guard import is_write
from ...dataset.model import Row
from ...dataset.render import render_rows
from ...glossary.describe import describe
from ...glossary.loading import fitted
from ...glossary.model import Glossary
from ...glossary.vocabulary import Vocabulary
from ...graphdb.algorithms import ALGORITHMS, run_algorithm
from ...graphdb.base import GraphDb, QueryError, Result
from ...graphdb.diagnosis import diagnose
from ...graphdb.schema import Schema
from ...grounding.grounding import Grounding
from ..system import ALGORITHM_TOOLS, CYPHER_TOOL, SCHEMA_TOOL, AgentSystem, Operator
from .answer import Output


@dataclass(frozen=True)
class Observation:
    """What a tool call gave. `failed` means that the call was wrong; an outage raises."""

    text: str
    result: Result | None = None
    failed: bool = False
    wrote: bool = False
    query: str = ""
    """The Cypher that was run, if the call was a query."""
    notes: tuple[str, ...] = ()
    """For the person who asked, such as a name that was corrected."""
    is_final: bool = False
    """Whether a failure ends the try, as no retry could mend it."""

    @property
    def is_empty(self) -> bool:
        return self.result is not None and all(
            cell in (None, 0, []) for row in self.result.rows for cell in row
        )


@dataclass(frozen=True)
class Function:
    """Something that a model may call by name. One MCP tool entry can offer several."""

    name: str
    description: str
    parameters: dict[str, Any]
    call: Callable[[dict[str, Any]], Awaitable[Observation]]


@dataclass(frozen=True)
class OperatorTools:
    """What one operator may use. The schema is in its prompt, and Cypher has a reply of its own."""

    has_schema: bool
    has_cypher: bool
    functions: Mapping[str, Function]

    @property
    def can_call(self) -> bool:
        return self.has_cypher or bool(self.functions)


class Toolbox:
    """The graph and the allowed external tools, opened once and shared by every task."""

    def __init__(
        self, graph: GraphDb | None, external: Mapping[str, Sequence[Function]] | None = None
    ) -> None:
        """`external` holds the functions of each allowed tool, by the tool's name in the YAML."""
        self.graph = graph
        self.external = external or {}
        self.prefers_workflow = False
        """Whether a workflow's glossary replaces the graph's, as in a search that edits it."""
        self._last_described: tuple[Glossary, str] | None = None
        self._grounded = deque[tuple[Glossary | None, Grounding]](maxlen=3)
        self._lock = threading.Lock()

    def require(self, system: AgentSystem) -> None:
        needed = [tool.name for tool in system.tools_in_use() if tool.is_builtin]
        if needed and self.graph is None:
            raise InputError(f"the workflow uses {needed[0]}, which needs a graph: give --graph")

    def require_for(self, rows: Sequence[Row]) -> None:
        if any(row.task_type == "non-query" for row in rows):
            if self.graph is None:
                raise InputError("the dataset has write tasks, which need a graph: give --graph")
            if not self.graph.can_rehearse:
                raise InputError(
                    "the dataset has write tasks: on Neo4j they need --allow-writes "
                    "(every write is rolled back)"
                )

    def tools_of(self, system: AgentSystem, operator: Operator) -> OperatorTools:
        tools = system.tools_of(operator)
        builtin = {tool.name for tool in tools if tool.is_builtin}
        found: list[Function] = []
        for tool in tools:
            if not tool.is_builtin:
                found += self.external.get(tool.name, ())
            elif tool.name in ALGORITHM_TOOLS:
                found.append(self._algorithms[tool.name])
        functions = {function.name: function for function in found}
        return OperatorTools(SCHEMA_TOOL in builtin, CYPHER_TOOL in builtin, functions)

    def glossary_for(self, system: AgentSystem) -> Glossary | None:
        """One that the user gave with the graph replaces the workflow's own."""
        if self.graph and self.prefers_workflow:
            return system.glossary
        return (self.graph.glossary or system.glossary) if self.graph else None

    def schema_for(self, system: AgentSystem) -> str:
        """`schema`, with what the glossary adds to it."""
        if not (glossary := self.glossary_for(system)):
            return self.schema
        if not self._last_described or self._last_described[0] != glossary:
            text = f"Graph schema:\n{describe(self.graph_schema, glossary)}"
            self._last_described = glossary, text
        return self._last_described[1]

    def schema_of(self, system: AgentSystem, labels: Collection[str]) -> str:
        """`schema_for`, with only some labels and the relationships among them."""
        whole = self.graph_schema
        part = replace(
            whole,
            nodes=tuple(x for x in whole.nodes if x.label in labels),
            relationships=tuple(x for x in whole.relationships if {x.start, x.end} <= {*labels}),
        )
        return f"Graph schema:\n{describe(part, self.glossary_for(system))}"

    def grounding_for(self, system: AgentSystem) -> Grounding:
        glossary = self.glossary_for(system)
        with self._lock:
            for known, grounding in self._grounded:
                if known is glossary or known == glossary:
                    return grounding
            graph, current = self._graph(), glossary
            if glossary and glossary != graph.glossary:  # It may speak of what the graph has lost.
                current = fitted(graph, glossary)[0]
            self._grounded.append((glossary, Grounding(Vocabulary(graph, current))))
            return self._grounded[-1][1]

    @cached_property
    def schema(self) -> str:
        """As a model reads it. Empty when there is no graph."""
        return f"Graph schema:\n{self.graph_schema.describe()}" if self.graph else ""

    @cached_property
    def graph_schema(self) -> Schema:
        """Read once, so that prompts stay the same while a live database changes."""
        return self._graph().schema()

    @cached_property
    def _algorithms(self) -> dict[str, Function]:
        return {
            name: Function(
                name,
                algorithm.description,
                algorithm.arguments.model_json_schema(),
                partial(self._algorithm, name),
            )
            for name, algorithm in ALGORITHMS.items()
        }

    async def cypher(self, query: str, writes: Sequence[str] | None) -> Observation:
        """`writes` is None for a question. For a write task, it is what was written so far."""
        return replace(await asyncio.to_thread(self._cypher, query, writes), query=query)

    def _cypher(self, query: str, writes: Sequence[str] | None) -> Observation:
        graph = self._graph()
        try:
            if writes is not None and is_write(query):
                changes = graph.rehearse([*writes, query]).changes
                done = ", ".join(f"{name}: {count}" for name, count in changes.items() if count)
                return Observation(done or "Nothing changed.", failed=not done, wrote=bool(done))
            result = graph.rehearse([*writes, query]).results[-1] if writes else graph.query(query)
        except QueryError as error:
            problems = [f"{str(error).rstrip('.')}.", *diagnose(query, graph.schema())]
            return Observation(" ".join(problems), failed=True)
        observation = _observed(result)
        doubtful = observation.is_empty or any(None in row for row in result.rows)
        if doubtful and not writes and (problems := diagnose(query, graph.schema())):
            # The schema may come from a sample, so a query that found something keeps its rows.
            kept = result if not observation.is_empty else None
            return Observation(" ".join(problems), kept, failed=True)
        return observation

    async def _algorithm(self, name: str, arguments: dict[str, Any]) -> Observation:
        try:
            return _observed(await asyncio.to_thread(run_algorithm, self._graph(), name, arguments))
        except QueryError as error:
            return Observation(str(error), failed=True)

    def _graph(self) -> GraphDb:
        if self.graph is None:
            raise InputError(f"{CYPHER_TOOL} needs a graph: give --graph")
        return self.graph


def _observed(result: Result) -> Observation:
    return Observation(result_text(result), result)


def output_of(result: Result) -> Output:
    return Output(result_text(result), result.rows, result.columns, truncated=result.truncated)


def result_text(result: Result) -> str:
    text = render_rows(result.rows)
    return f"{text}\n(Only the first {len(result.rows)} rows.)" if result.truncated else text
