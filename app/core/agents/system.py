"""An agent system: Chat2Graph's tools, actions, operators and experts, as immutable values.

Parts refer to each other by `id`, which is the part's anchor in the YAML.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from graphlib import TopologicalSorter
from typing import Any, Literal, Protocol, TypeVar

from ..glossary.model import Glossary
from .bank import Bank
from .settings import Settings

Reasoner = Literal["MONO", "DUAL"]

SCHEMA_TOOL = "SchemaGetter"
CYPHER_TOOL = "CypherExecutor"
ALGORITHMS_TOOL = "AlgorithmsGetter"
ALGORITHM_TOOLS = (
    "PageRankExecutor",
    "BetweennessCentralityExecutor",
    "LouvainExecutor",
    "LabelPropagationExecutor",
    "ShortestPathExecutor",
    "NodeSimilarityExecutor",
    "CommonNeighborsExecutor",
    "KMeansExecutor",
)
GRAPH_TOOLS = frozenset({SCHEMA_TOOL, CYPHER_TOOL, ALGORITHMS_TOOL, *ALGORITHM_TOOLS})


@dataclass(frozen=True)
class Tool:
    id: str
    name: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    """The rest of its entry (`type`, `module_path`, ...), which no edit may touch."""

    @property
    def is_builtin(self) -> bool:
        return self.name in GRAPH_TOOLS and self.fields.get("type") != "MCP"


@dataclass(frozen=True)
class Action:
    id: str
    name: str
    desc: str = ""
    tools: tuple[str, ...] = ()
    extra: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Example:
    """A training row, and the reply that solves it."""

    task: str
    kind: Literal["Cypher", "Call", "Answer"]
    reply: str


@dataclass(frozen=True)
class Confirmed:
    """A question that a person confirmed or corrected, with its query."""

    question: str
    cypher: str


@dataclass(frozen=True)
class Operator:
    id: str
    instruction: str
    output_schema: str = ""
    actions: tuple[str, ...] = ()
    lessons: tuple[str, ...] = ()
    examples: tuple[Example, ...] = ()
    settings: Settings = field(default_factory=Settings)
    extra: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Expert:
    name: str
    desc: str = ""
    chains: tuple[tuple[str, ...], ...] = ()
    extra: Mapping[str, Any] = field(default_factory=dict)

    def predecessors(self) -> dict[str, list[str]]:
        """The chains merged into one graph: each operator, with those just before it."""
        graph: dict[str, list[str]] = {}
        for chain in self.chains:
            for position, operator in enumerate(chain):
                earlier = graph.setdefault(operator, [])
                if position and chain[position - 1] not in earlier:
                    earlier.append(chain[position - 1])
        return graph

    def order(self) -> list[str]:
        """Operators in an order that they can run in. Raises graphlib.CycleError."""
        return list(TopologicalSorter(self.predecessors()).static_order())


class _Part(Protocol):
    @property
    def id(self) -> str: ...


P = TypeVar("P", bound=_Part)


def _find(parts: tuple[P, ...], wanted: str, kind: str) -> P:
    for part in parts:
        if part.id == wanted:
            return part
    raise ValueError(f"there is no {kind} '{wanted}'; choose from {[p.id for p in parts]}")


@dataclass(frozen=True)
class AgentSystem:
    reasoner: Reasoner = "MONO"
    tools: tuple[Tool, ...] = ()
    actions: tuple[Action, ...] = ()
    toolkit: tuple[tuple[str, ...], ...] = ()
    operators: tuple[Operator, ...] = ()
    experts: tuple[Expert, ...] = ()
    leader_actions: tuple[str, ...] = ()
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Sections that Trellis carries through without reading."""
    task: str = ""
    """The sentence that says what the workflow is for. Every operator reads it."""
    glossary: Glossary | None = None
    """What people call the graph's parts. Operators read it with the schema."""
    bank: Bank | None = None
    confirmed: tuple[Confirmed, ...] = ()

    def tool(self, id: str) -> Tool:
        return _find(self.tools, id, "tool")

    def action(self, id: str) -> Action:
        return _find(self.actions, id, "action")

    def operator(self, id: str) -> Operator:
        return _find(self.operators, id, "operator")

    def expert(self, name: str) -> Expert:
        for expert in self.experts:
            if expert.name == name:
                return expert
        names = [expert.name for expert in self.experts]
        raise ValueError(f"there is no expert '{name}'; choose from {names}")

    def tools_of(self, operator: Operator) -> list[Tool]:
        ids = dict.fromkeys(t for action in operator.actions for t in self.action(action).tools)
        return [self.tool(id) for id in ids]

    def operators_in_use(self) -> list[Operator]:
        used = {id for expert in self.experts for chain in expert.chains for id in chain}
        return [operator for operator in self.operators if operator.id in used]

    def operators_with_cypher(self) -> list[Operator]:
        return [
            operator
            for operator in self.operators_in_use()
            if any(x.is_builtin and x.name == CYPHER_TOOL for x in self.tools_of(operator))
        ]

    def operators_with_tools(self) -> list[Operator]:
        return [operator for operator in self.operators_in_use() if self.tools_of(operator)]

    def tools_in_use(self) -> list[Tool]:
        operators = self.staffed().operators_in_use()
        return list({t.id: t for o in operators for t in self.tools_of(o)}.values())

    def with_operator(self, changed: Operator) -> "AgentSystem":
        operators = tuple(changed if o.id == changed.id else o for o in self.operators)
        return replace(self, operators=operators)

    def ids(self) -> set[str]:
        parts: tuple[_Part, ...] = (*self.tools, *self.actions, *self.operators)
        return {part.id for part in parts}

    def staffed(self) -> "AgentSystem":
        """A system with no experts gets one, which has every graph tool in the toolkit."""
        if self.experts:
            return self
        missing = {tool.id for tool in self.tools if tool.is_builtin}
        chosen = []
        offered = {id for chain in self.toolkit for id in chain}
        for action in sorted(self.actions, key=lambda action: len(action.desc)):
            if action.id in offered and missing.intersection(action.tools):
                missing.difference_update(action.tools)
                chosen.append(action.id)
        operator = Operator(
            fresh_id("answer_operator", self.ids()),
            "Do the task that you are given, and answer briefly.",
            actions=tuple(chosen),
        )
        expert = Expert("General Expert", "Takes any task.", ((operator.id,),))
        return replace(self, operators=(*self.operators, operator), experts=(expert,))


def fresh_id(wanted: str, taken: Iterable[str]) -> str:
    """A name near `wanted` that is safe as a YAML anchor, and not taken."""
    stem = "".join(c if c.isascii() and (c.isalnum() or c == "-") else "_" for c in wanted)
    stem, used = stem[:80].strip("_") or "part", set(taken)
    candidate, number = stem, 1
    while candidate in used:
        number += 1
        candidate = f"{stem}_{number}"
    return candidate
