"""Edits that code can propose from the rows and the traces alone, with no model."""

from collections.abc import Iterator

from ...search.evidence import failures, folded
from ..model.nodes import Llm
from ..model.references import uses
from ..model.values import Ref
from . import answers
from .edits import AddRule, CheckAfter, RemoveNode, ThinkFirst, Trim, Vote
from .expansion import FlowExpansion, Proposed

_LONGEST_VOTED = 60
"""Longer replies seldom agree word for word."""


async def answer_format(expansion: FlowExpansion) -> Proposed:
    rule = answers.format_rule([row.verifier for row in expansion.context.rows])
    nodes = await expansion.suspects([*expansion.answer_nodes, *expansion.answering_agents])
    why = "Every expected answer of the training rows has this form."
    return expansion.first((AddRule(node, rule) for node in nodes), why)


async def trim(expansion: FlowExpansion) -> Proposed:
    """Extract with the pattern that would have corrected the most training replies."""
    await failures(expansion.context, 2)
    outcomes = await expansion.context.outcomes()

    def gain(edit: Trim) -> float:
        return sum(
            (folded(edit.to.of(outcome.answer)) == folded(row.verifier)) - outcome.score
            for row, outcome in outcomes
            if edit.node.id in outcome.trace["nodes"]
            and edit.to.of(outcome.answer) != outcome.answer
        )

    nodes = expansion.lacking("trim", _last(expansion))
    edits = sorted(
        (Trim(n, cut) for n in nodes for cut in answers.PATTERNS), key=gain, reverse=True
    )
    why = "Some wrong replies hold the right answer among other words."
    return expansion.first((edit for edit in edits if gain(edit) > 0), why)


async def think(expansion: FlowExpansion) -> Proposed:
    nodes = await expansion.suspects(expansion.lacking("think", _writers(expansion)))
    return expansion.first(map(ThinkFirst, nodes))


async def check(expansion: FlowExpansion) -> Proposed:
    nodes = await expansion.suspects(expansion.lacking("check", _writers(expansion)))
    return expansion.first(map(CheckAfter, nodes))


async def vote(expansion: FlowExpansion) -> Proposed:
    if any(len(row.verifier) > _LONGEST_VOTED for row in expansion.context.rows):
        return None
    nodes = await expansion.suspects(expansion.lacking("vote", _last(expansion)))
    return expansion.first(map(Vote, nodes))


async def remove(expansion: FlowExpansion) -> Proposed:
    """Take a model step away. On a tie the cheaper flow wins."""
    edits = list(_removals(expansion))
    edits = expansion.context.rng.sample(edits, len(edits))
    return expansion.first(edits, "It may add nothing but cost.")


def _removals(expansion: FlowExpansion) -> Iterator[RemoveNode]:
    scope = expansion.scope
    read = {use.ref.node for node in scope.nodes.values() for use in uses(node)}
    for node in _writers(expansion):
        texts = [use.ref for use in uses(node) if scope.type_of(use.ref) == "string"]
        texts = [ref for ref in dict.fromkeys(texts) if ref.node != "env"]
        drafts = [ref for ref in texts if isinstance(scope.nodes.get(ref.node), Llm)]
        if node.on_error:
            continue
        if node.id not in read:
            yield RemoveNode(node, Ref())
        elif drafts:  # It revises another's text, which may do as it is.
            yield from (RemoveNode(node, ref) for ref in drafts)
        elif len(texts) == 1 and node not in expansion.answer_nodes:  # It prepares its one input.
            yield RemoveNode(node, texts[0])


def _writers(expansion: FlowExpansion) -> list[Llm]:
    return [
        node for node in expansion.model_nodes if isinstance(node, Llm) and not node.output_schema
    ]


def _last(expansion: FlowExpansion) -> list[Llm]:
    """The nodes that give the answer, except those whose reply a later step checks."""
    ids = {node.id for node in expansion.answer_nodes}
    return [
        node
        for node in expansion.answer_nodes
        if not any(expansion.scope.precedes(node.id, other) for other in ids)
    ]
