"""What a workflow does that only Trellis's runtime can, in lines for the user."""

import inspect
import json
from collections.abc import Iterator

from ..agents.system import CYPHER_TOOL, SCHEMA_TOOL, AgentSystem, Operator
from ..agents.techniques import TECHNIQUES
from ..agents.techniques.base import Technique
from .source import Source


def techniques(system: AgentSystem) -> list[str]:
    """Each technique that is on: the first line of its module's docstring, and its settings."""
    lines = []
    for technique in TECHNIQUES:
        on = (x for operator in system.operators_in_use() for x in _on(technique, operator, system))
        if settings := ", ".join(dict.fromkeys(on)):
            about = getattr(inspect.getmodule(technique), "__doc__", None) or technique.__name__
            lines.append(f"{about.splitlines()[0].rstrip('.')} ({settings}).")
    if system.confirmed:
        lines.append(f"Questions that people confirmed or corrected: {len(system.confirmed)}.")
    return lines


def _on(technique: type[Technique], operator: Operator, system: AgentSystem) -> Iterator[str]:
    """A default counts too, unless it is the least allowed or the operator has nothing to call."""
    declared = technique.model_json_schema()["properties"]
    for name, value in technique.of(operator).model_dump(mode="json").items():
        is_set = value != declared[name].get("default")
        acts_by_default = system.tools_of(operator) and value != declared[name].get("minimum")
        if value and (is_set or acts_by_default):
            yield f"{name}: {json.dumps(value)}"


def beyond_one_prompt(source: Source) -> Iterator[str]:
    """For a target that asks the model once, with one operator's instruction."""
    system, kept = source.system, source.operator
    if others := [operator.id for operator in system.operators_in_use() if operator != kept]:
        yield f"Other operators: only {kept.id} is kept, and not {', '.join(others)}."
    graph_tools = (SCHEMA_TOOL, CYPHER_TOOL)
    if tools := [tool.name for tool in system.tools_in_use() if tool.name not in graph_tools]:
        yield f"Tools: {', '.join(tools)}."
    if system.reasoner == "DUAL":
        yield "The DUAL reasoner, whose thinker plans each step."
    if kept.output_schema:
        yield f"The output_schema of {kept.id}."


def score_warning(source: Source) -> list[str]:
    if not (source.run and source.run.result):
        return []
    test = source.run.result.test
    text = (
        f"the export has not been scored: the run's {test.best:.0%} on {test.rows} held-out rows "
        "is that of its whole winner"
    )
    free = sum(1 for x in source.run.best.test.values() if x.score is not None and not x.tokens)
    return [f"{text}, which answered {free} of them with no model" if free else text]
