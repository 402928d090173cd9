"""Worked examples from training rows, for a model, a classifier or an extractor."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from ...dataset.model import Row
from ...search.problem import Outcome
from ..model.nodes import Classifier, Extractor, Llm, Node, Prompted
from ..model.references import uses
from ..model.values import PLACEHOLDER, Ref, placeholders
from . import edit_notes, prompt_text
from .edits import AddExamples, RowExample
from .evaluator import LONGEST_QUOTED, as_text
from .expansion import FlowExpansion, Proposed
from .rows import QUERY

SHOTS = 4
_MOST_QUOTED = 12
_LONGEST_FRAME = 200
"""A user's turn with more fixed text than this costs too much to repeat in each example."""

Values = Mapping[str, Any]


async def worked_examples(expansion: FlowExpansion) -> Proposed:
    """A few examples that differ from each other, failed rows first."""
    context, quoted = expansion.context, set(edit_notes.quoted(expansion.flow))
    # Quoted rows are never scored again, so half of the training rows must stay unquoted.
    room = min(SHOTS, min(_MOST_QUOTED, len(context.rows) // 2) - len(quoted))
    outcomes = {row.id: outcome for row, outcome in await context.outcomes()}
    rows = [row for row in context.rows if row.id not in quoted]
    rows = context.rng.sample(rows, len(rows))
    rows.sort(key=lambda row: row.id not in outcomes or outcomes[row.id].score >= 1)
    edits = []
    for node in await expansion.suspects(expansion.model_nodes):
        turn = _turn(expansion, node)
        if chosen := _varied(list(_examples(expansion, node, turn, rows, outcomes)), room):
            edits.append(AddExamples(node, chosen, as_turns=turn is not None))
    return expansion.first(edits, "A solved case shows what no instruction says.")


def _varied(examples: list[RowExample], most: int) -> tuple[RowExample, ...]:
    """No reply is shown twice before every other has been shown once."""
    seen: Counter[str] = Counter()

    def repeat(example: RowExample) -> int:
        seen[example.reply] += 1
        return seen[example.reply]

    return tuple(sorted(examples, key=repeat)[: max(most, 0)])


def _reads(node: Node) -> list[Ref]:
    """The variables in its prompt that differ from row to row. Passages are too long to repeat."""
    refs = [u.ref for u in uses(node) if u.field not in ("vision", "context")]
    remembers = isinstance(node, Prompted) and node.memory
    return list(dict.fromkeys(ref for ref in refs + [QUERY] * bool(remembers) if ref.node != "env"))


def _turn(expansion: FlowExpansion, node: Node) -> str | None:
    """The node's last user turn, if examples can be written as copies of it."""
    turn = prompt_text.last_turn(node) if isinstance(node, Llm) else None
    if turn is None or not expansion.setup.target.has_turns:
        return None
    frame = PLACEHOLDER.sub("", turn)
    plain = len(frame) <= _LONGEST_FRAME and prompt_text.is_literal(frame, expansion.flow)
    return turn if plain and set(_reads(node)) == set(placeholders(turn)) else None


def _examples(
    expansion: FlowExpansion,
    node: Node,
    turn: str | None,
    rows: list[Row],
    outcomes: Mapping[str, Outcome],
) -> Iterator[RowExample]:
    mapper, reads = expansion.setup.mapper, _reads(node)
    classes = _classes(node, outcomes) if isinstance(node, Classifier) else {}
    seen = node.vision if isinstance(node, Prompted) else None
    forked = expansion.scope.forks(node.id)
    for row in rows:
        outcome = outcomes.get(row.id)
        if forked and not (outcome and node.id in outcome.trace["nodes"]):
            continue  # This row may belong to another branch.
        if mapper.history in row.inputs:
            continue  # Its answer may rest on earlier turns.
        if any(mapper.is_file(k) and mapper.refs[k] in (*reads, seen) for k in row.inputs):
            continue  # A prompt's text cannot hold a file.
        own = {str(mapper.refs[name]): value for name, value in row.inputs.items()}
        values = {**own, **(outcome.trace["values"] if outcome else {})}
        solved = outcome is not None and outcome.score >= 1
        reply = classes.get(row.verifier) or _reply(expansion, node, row, values, solved)
        if reply and (given := _given(reads, turn, values, mapper.refs)):
            texts = (given, reply)
            if all(
                len(t) <= LONGEST_QUOTED and prompt_text.is_literal(t, expansion.flow)
                for t in texts
            ):
                yield RowExample(row.id, given, reply)


def _given(reads: list[Ref], turn: str | None, values: Values, inputs: Mapping[str, Ref]) -> str:
    # An input that the row omits is empty. If any other value is unknown, skip the row.
    if any(str(ref) not in values and ref not in inputs.values() for ref in reads):
        return ""
    known = {ref: as_text(values[str(ref)]) for ref in reads if str(ref) in values}
    if turn is not None and known:
        return PLACEHOLDER.sub(lambda found: known.get(Ref.of(found[1]), ""), turn)
    lines = (f"{ref.path[-1]}: " * (len(reads) > 1) + text for ref, text in known.items())
    return "\n".join(lines)


def _reply(expansion: FlowExpansion, node: Node, row: Row, values: Values, solved: bool) -> str:
    """The expected answer if the node gives the scored output, or else its reply if solved."""

    def value(name: str) -> Any:
        if Ref(node.id, (name,)) in expansion.results:
            return row.verifier
        return values.get(f"{node.id}.{name}") if solved else None

    if isinstance(node, Extractor):
        found = {name: value(name) for name in node.parameters}
        return "" if None in found.values() else as_text(found)
    if isinstance(node, Classifier):
        return row.verifier if row.verifier in node.classes.values() else value("class_name") or ""
    if isinstance(node, Llm) and node.output_schema:
        fields = list(node.output_schema.get("properties") or ())
        if len(fields) == 1 and Ref(node.id, ("structured_output", *fields)) in expansion.results:
            return as_text({fields[0]: row.verifier})
        return as_text(value("structured_output") or "")
    return str(value("text") or "").strip()


def _classes(node: Classifier, outcomes: Mapping[str, Outcome]) -> dict[str, str]:
    """Map an answer to the one class that always leads to it, so as to label misrouted rows."""
    answers: dict[str, set[str]] = defaultdict(set)
    for outcome in outcomes.values():
        if chosen := outcome.trace["values"].get(f"{node.id}.class_name"):
            answers[chosen].add(outcome.answer)
    fixed = [(*found, name) for name, found in answers.items() if len(found) == 1]
    ways = Counter(answer for found in answers.values() for answer in found)
    return {answer: name for answer, name in fixed if ways[answer] == 1}
