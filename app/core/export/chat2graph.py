"""A YAML for Chat2Graph, which reads an operator's instruction and none of Trellis's own keys."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from ..agents.runtime import prompting
from ..agents.settings import Settings
from ..agents.system import (
    ALGORITHM_TOOLS,
    CYPHER_TOOL,
    SCHEMA_TOOL,
    Action,
    AgentSystem,
    Operator,
    Tool,
    fresh_id,
)
from ..agents.writer import dump_system
from ..common.prompts import prompt
from . import losses
from .examples import Solved
from .source import Export, Source

_MODULES = {SCHEMA_TOOL: "data_importation", CYPHER_TOOL: "graph_query"}
_COMMITS = (
    "Chat2Graph's CypherExecutor runs whatever the model writes, and commits writes: "
    "connect it as a user who can only read, or to a copy of the graph"
)


def chat2graph(source: Source) -> Export:
    system, solved = source.system, Solved(source)
    fitted = replace(
        system,
        tools=tuple(map(_importable, system.tools)),
        actions=tuple(_with_unique_names(system.actions)),
        operators=tuple(_self_contained(x, source, solved) for x in system.operators_in_use()),
        task="",
        glossary=None,
        bank=None,
        confirmed=(),
    )
    return Export(
        {"chat2graph.yml": dump_system(fitted)},
        prompt(__file__, "usage_chat2graph"),
        [*losses.techniques(system), *_lost(system)],
        [*_warnings(system), *losses.score_warning(source)],
        solved.left_out,
    )


def _self_contained(operator: Operator, source: Source, solved: Solved) -> Operator:
    """Its instruction takes in the task's sentence, the schema and a fixed few examples."""
    system = source.system
    # A glossary reaches Chat2Graph only as notes on the schema.
    schema = source.required_schema() if system.glossary else source.schema_text
    parts = [
        prompt(prompting.__file__, "purpose", task=system.task) if system.task else "",
        schema if any(tool.is_builtin for tool in system.tools_of(operator)) else "",
        operator.instruction,
    ]
    return replace(
        operator,
        instruction="\n\n".join(filter(None, parts)),
        examples=tuple(solved.for_prompt(operator)),
        settings=Settings(),
    )


def _importable(tool: Tool) -> Tool:
    """Trellis knows a graph tool by its name alone, and Chat2Graph imports it."""
    if not tool.is_builtin or tool.fields.get("module_path"):
        return tool
    module = f"app.plugin.neo4j.resource.{_MODULES.get(tool.name, 'graph_analysis')}"
    return replace(tool, fields={**tool.fields, "module_path": module})


def _with_unique_names(actions: tuple[Action, ...]) -> Iterator[Action]:
    """Chat2Graph finds an action by its name, so the last of two would replace the first."""
    taken, seen = {action.name for action in actions}, set()
    for action in actions:
        name = fresh_id(action.name, taken) if action.name in seen else action.name
        taken.add(name)
        seen.add(name)
        yield replace(action, name=name)


def _lost(system: AgentSystem) -> Iterator[str]:
    stated = (x for o in system.operators_in_use() for x in o.settings.non_default().items())
    if own := dict.fromkeys(f"{x}: {y}" for x, y in stated if x in Settings.model_fields):
        yield f"Operator settings ({', '.join(own)})."
    for expert in system.experts:
        uses = Counter(id for chain in expert.chains for id in chain)
        if shared := [id for id, count in uses.items() if count > 1]:
            yield f"Joined chains: those of {expert.name} do not merge at {', '.join(shared)}."
    if system.operators_with_cypher():
        yield "Trellis's guard: read-only queries, time and row limits, and --exclude."


def _warnings(system: AgentSystem) -> Iterator[str]:
    offered = {id for chain in system.toolkit for x in chain for id in system.action(x).tools}
    tools = [tool for tool in system.tools if tool.id in offered]
    if any(tool.name == CYPHER_TOOL for tool in tools):
        yield _COMMITS
    if any(tool.name in ALGORITHM_TOOLS for tool in tools):
        yield "Chat2Graph's algorithm tools need Neo4j's Graph Data Science plugin"
    if others := [tool.name for tool in tools if not tool.is_builtin]:
        yield f"Chat2Graph loads these tools with no --allow-tool: {', '.join(others)}"
