"""The schema text of an export: from the graph, or as the run's prompts held it."""

import re
from collections.abc import Iterator, Mapping

from ..agents.reader import parse_system
from ..agents.runtime.tools import Toolbox
from ..agents.system import AgentSystem
from ..agents.techniques.schema_choice import SchemaChoice
from ..cypher.spelling import quote
from ..glossary.describe import describe
from ..glossary.model import Glossary, LabelEntry, RelationshipEntry
from ..graphdb.base import GraphDb
from ..graphdb.diagnosis import keys_by_owner
from ..search.history import History
from ..search.terms import describe_graph
from ..store.folder import JOURNAL

_HEADING = "Graph schema:\n"
_IN_A_PROMPT = re.compile(rf"^{_HEADING}.+?(?=\n\n|\Z)", re.DOTALL | re.MULTILINE)
_WIDE_CHARS = 32_000


def from_graph(system: AgentSystem, graph: GraphDb) -> str:
    """What the workflow's model reads. Where that is chosen by question, all of it."""
    toolbox = Toolbox(graph)
    if _is_chosen(system, len(toolbox.graph_schema.nodes)):
        return _HEADING + describe(toolbox.graph_schema, toolbox.glossary_for(system), _WIDE_CHARS)
    return toolbox.schema_for(system)


def from_run(system: AgentSystem, run: History) -> str:
    """From a trace of a round with the same glossary. Empty if no such prompt had it whole."""
    glossary = system.glossary
    labels = [x for x in glossary.labels if x not in glossary.ignore] if glossary else []
    for prompt in _prompts(run, glossary):
        found = _IN_A_PROMPT.search(prompt)
        if found and all(re.search(rf":{re.escape(quote(x))}(?!\w)", found[0]) for x in labels):
            return found[0]
    return ""


def unseen(system: AgentSystem, graph: GraphDb, run: History) -> list[str]:
    """The graph's names that the run did not see. `--exclude` may have hidden them from it."""
    glossary = system.glossary
    if not glossary or run.started.terms.get("graph") == describe_graph(graph):
        return []
    names = []
    sections: list[Mapping[str, LabelEntry | RelationshipEntry]]
    sections = [glossary.labels, glossary.relationships]
    for owners, entries in zip(keys_by_owner(graph.schema()), sections, strict=True):
        for owner, keys in owners.items():
            if owner not in entries:
                names.append(owner)
            elif not entries[owner].kinds:
                names += [f"{owner}.{key}" for key in keys - entries[owner].properties.keys()]
    return sorted(set(names).difference(glossary.ignore))


def _is_chosen(system: AgentSystem, labels: int) -> bool:
    most = (SchemaChoice.of(operator).labels for operator in system.operators_with_cypher())
    return any(labels > shown for shown in most if shown)


def _prompts(run: History, glossary: Glossary | None) -> Iterator[str]:
    for node in run.rounds.values():
        if parse_system(node.edit.workflow, JOURNAL).glossary != glossary:
            continue
        for outcome in filter(None, map(run.outcome, node.scores.values())):
            steps = outcome.trace.get("steps", ()) if isinstance(outcome.trace, dict) else ()
            yield from (step["input"] for step in steps if step["kind"] == "model")
