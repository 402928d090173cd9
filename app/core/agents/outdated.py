"""Examples and rules of a workflow that a graph's schema no longer bears out."""

import re
from collections.abc import Iterator

from ..common.findings import Finding
from ..graphdb.diagnosis import diagnose, keys_by_owner
from ..graphdb.schema import Schema
from .system import AgentSystem

_NAME = r"`[^`\n]+`|[A-Za-z_]\w*"
_NODE = r"\(\s*\w*\s*(?::[^()]+)?\)"
_PATTERN = re.compile(rf"{_NODE}(?:\s*<?-(?:\[[^\[\]]*\])?->?\s*{_NODE})*")
_RELATIONSHIP = re.compile(r"\[\s*\w*\s*:[^\[\]]+\]")
_PLACEHOLDER = re.compile(r":\s*(?i:(?:node_?|rel\w*?)?(?:label|type)\d?|rel|[a-z])\s*[)\]{]")
_PROPERTY = re.compile(rf"(?<![\w.])({_NAME})\.({_NAME})")
_SAID_MISSING = re.compile(rf"(?:({_NAME}) has no property|no (?:label|relationship type)) (\w+)")
_SAID_HELD = re.compile(r"has no property (\w+); (\w+(?: and \w+)*) has it")
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+")
_NEGATION = re.compile(r"(?i)\b(?:no|not|never|avoid|instead|rather)\b|n't\b")


def outdated(system: AgentSystem, schema: Schema) -> Iterator[Finding]:
    for number, known in enumerate(system.confirmed):
        if problems := diagnose(known.cypher, schema):
            message = f"the query for {known.question!r} does not fit: {' '.join(problems)}"
            place, fix = f"trellis.confirmed[{number}]", "correct its query, or delete it"
            yield Finding("error", "example-outdated", place, message, fix)
    for position, operator in enumerate(system.operators):
        where = f"operators[{position}]"
        for number, example in enumerate(operator.examples):
            if example.kind == "Cypher" and (problems := diagnose(example.reply, schema)):
                message = f"the example for {example.task!r} does not fit: {' '.join(problems)}"
                place, fix = f"{where}.examples[{number}]", "correct its query, or delete it"
                yield Finding("error", "example-outdated", place, message, fix)
        texts = {"instruction": operator.instruction, "output_schema": operator.output_schema}
        texts |= {f"lessons[{number}]": text for number, text in enumerate(operator.lessons)}
        for name, text in texts.items():
            yield from _rules(text, f"{where}.{name}", schema)


def _rules(text: str, where: str, schema: Schema) -> Iterator[Finding]:
    nodes, links = keys_by_owner(schema)
    keys = links | nodes
    for sentence in _SENTENCE_END.split(text):
        untrue = list(_untrue_lessons(sentence, keys))
        if problems := dict.fromkeys([*untrue, *_unknown_names(sentence, schema, keys)]):
            message = f"{' '.join(sentence.split())!r} does not fit: {' '.join(problems)}"
            # "Never use Customer.name" may well mean that there is no such property.
            sure = untrue or not _NEGATION.search(sentence)
            fix = "correct the rule, or delete it"
            yield Finding("error" if sure else "warning", "rule-outdated", where, message, fix)


def _unknown_names(sentence: str, schema: Schema, keys: dict[str, set[str]]) -> Iterator[str]:
    """In prose, only Cypher patterns and `Label.property` are taken for names in the graph.

    A pattern that only shows the syntax, such as `(a:Label)-[:TYPE]->(b)`, is passed over.
    """
    patterns = [pattern for pattern in _PATTERN.findall(sentence) if ":" in pattern]
    patterns += [f"()-{link}-()" for link in _RELATIONSHIP.findall(sentence)]
    properties = _PROPERTY.findall(sentence)
    for pattern in (pattern for pattern in patterns if not _PLACEHOLDER.search(pattern)):
        variables = re.findall(r"[(\[]\s*(\w+)", pattern)
        used = [f"{owner}.{key}" for owner, key in properties if owner in variables]
        yield from diagnose(f"MATCH {pattern} RETURN {', '.join(['1', *used])}", schema)
    for owner, key in properties:
        if owner.strip("`") in keys:
            pattern = f"(x:{owner})"
            if not any(node.label == owner.strip("`") for node in schema.nodes):
                pattern = f"()-[x:{owner}]-()"
            yield from diagnose(f"MATCH {pattern} RETURN x.{key}", schema)


def _untrue_lessons(sentence: str, keys: dict[str, set[str]]) -> Iterator[str]:
    """A search stores what `diagnose` said as lessons, and a later schema can make them false."""
    for owner, name in _SAID_MISSING.findall(sentence):
        if name in (keys.get(owner.strip("`"), ()) if owner else keys):
            yield f"{owner or 'The graph'} now has {name}."
    for name, holders in _SAID_HELD.findall(sentence):
        for holder in holders.split(" and "):
            if name not in keys.get(holder, ()):
                yield f"{holder} no longer has {name}."
