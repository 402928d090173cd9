"""Linking: find the task's names and dates in the graph, and correct them in a query."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...cypher import tree as t
from ...cypher.guard import is_write
from ...cypher.labels import Lookup, lookups
from ...cypher.parser import try_parse
from ...cypher.printer import show
from ...cypher.spelling import literal, quote
from ...dataset.render import render_value
from ...glossary.vocabulary import Entity
from ...graphdb.base import QueryError
from ...grounding.clues import LIKELY, Clues, left_out, used_in
from ...grounding.grounding import Grounding
from ...grounding.mention import Mention
from ...grounding.names import values_meant
from ...llm.model import Model
from ...questions.expressions import holds
from ...questions.tree import Period
from ..expansion import EditKind, Scope, turning_on
from ..runtime.answer import LinkedValue, Output
from ..runtime.tools import Observation
from ..system import AgentSystem
from .base import Answering, Prompt, Querying, Retry, Technique, Work

_HEADING = "How the graph stores these:"
_MOST_LINES, _MOST_PLACES = 6, 2


class Linking(Technique):
    link: bool = False
    retry_values: bool = False
    """Send a query back, once, if it leaves out a value that the task surely names."""

    async def answer(self, work: Work, model: Model, proceed: Answering) -> Output:
        if not (self.link and work.queries_graph):
            return await proceed(work, model)
        await work.read_task()
        return with_links(work, await proceed(work, model))

    def prompt(self, work: Work, prompt: Prompt) -> Prompt:
        if not (self.link and work.queries_graph):
            return prompt
        lines = list(_lines(work.grounding.clues(work.task)))[:_MOST_LINES]
        return prompt.noting(_HEADING, lines)

    async def query(self, work: Work, cypher: str, proceed: Querying) -> Observation:
        # A write task may name what is still to be made.
        query = try_parse(cypher) if self.link and work.writes is None else None
        if not query or is_write(cypher) or query.find(t.LoadCsv):
            return await proceed(cypher)
        snapped, notes = await asyncio.to_thread(snap, query, work.grounding)
        seen = await proceed(cypher if snapped is query else show(snapped))
        return replace(seen, notes=(*seen.notes, *notes))

    def review(self, work: Work, seen: Observation, retries: int) -> Retry | None:
        is_whole_task = work.operator.settings.output == "rows" and not work.inputs
        if self.retry_values and is_whole_task and seen.query and seen.result and not retries:
            for mention in left_out(work.grounding.clues(work.task), [seen.query]):
                return Retry(f"That leaves out {_place(mention)}. Reply again, corrected.")
        return None

    @classmethod
    def edit_kinds(cls) -> Mapping[str, EditKind]:
        return {
            "link": EditKind(turning_on(link=True), 6),
            "values": EditKind(turning_on(retry_values=True), 2),
        }

    @classmethod
    def edit_weights(cls, system: AgentSystem, scope: Scope) -> Mapping[str, float]:
        now = [cls.of(operator) for operator in system.operators_with_cypher()]
        done = {"link": all(x.link for x in now), "values": all(x.retry_values for x in now)}
        return {kind: 0 for kind, is_done in done.items() if is_done}


def with_links(work: Work, output: Output) -> Output:
    """With the stored values that its queries took the task to mean."""
    clues = work.grounding.clues(work.task)
    return replace(output, links=tuple(_linked(clues, x) for x in used_in(clues, output.queries)))


def _lines(clues: Clues) -> Iterator[str]:
    """`- ernst handel: (:Customer {name: 'Ernst Handel'})`"""
    likely = [x for x in clues.mentions if x.confidence >= LIKELY and not x.attribute.is_number]
    likely.sort(key=lambda x: (x.span.start, -x.confidence))
    for span in dict.fromkeys(x.span for x in likely):
        places = dict.fromkeys(_place(x) for x in likely if x.span == span)
        if not any(span.places < other.span.places for other in likely):
            yield f"- {clues.text.shown(span)}: {' or '.join(list(places)[:_MOST_PLACES])}"


def _linked(clues: Clues, mention: Mention) -> LinkedValue:
    typed, value = clues.text.shown(mention.span), mention.conditions[0].value
    if isinstance(value, Period):
        value = value.start.isoformat()[: {"year": 4, "month": 7, "day": 10}[value.unit]]
    return LinkedValue(typed, mention.owner.part.name, mention.attribute.name, render_value(value))


def _place(mention: Mention) -> str:
    owner, first = mention.owner, mention.conditions[0]
    brackets = "({})" if isinstance(owner, Entity) else "[{}]"
    if first.operator == "=" and not (first.attribute.formula or owner.part.kind_in):
        stored = literal({first.attribute.name: first.value})
        return brackets.format(f"{owner.part.spelled('')} {stored}")
    tests = (show(holds(condition, t.Variable("x"))) for condition in mention.conditions)
    return f"{brackets.format(owner.part.spelled('x'))} WHERE {' AND '.join(tests)}"


def snap(query: t.Query, grounding: Grounding) -> tuple[t.Query, list[str]]:
    """Replace each text that no node has by the one stored value that it clearly means.

    The notes say what was replaced, and which texts stand for nothing that is stored.
    """
    notes = []
    for lookup in lookups(query):
        text = lookup.literal.value
        if not (isinstance(text, str) and _is_absent(lookup, grounding)):
            continue
        meant = [
            x
            for x in values_meant(text, grounding.values)
            if x.owner.part.name in lookup.owners and x.attribute.name == lookup.key
        ]
        best = max((x.confidence for x in meant), default=0)
        match list({x.conditions[0].value for x in meant if x.confidence == best}):
            case [stored] if stored != text:
                query = query.swap(lookup.literal, t.Literal(stored))
                notes.append(f"Took {literal(text)} to mean {literal(stored)}.")
            case _:
                notes.append(f"No {min(lookup.owners)} has the {lookup.key} {literal(text)}.")
    return query, list(dict.fromkeys(notes))


def absent_texts(query: t.Query, grounding: Grounding) -> list[str]:
    """The texts that a query looks for, and that nothing of that kind has."""
    texts = ((x, x.literal.value) for x in lookups(query))
    return [text for x, text in texts if isinstance(text, str) and _is_absent(x, grounding)]


def _is_absent(lookup: Lookup, grounding: Grounding) -> bool:
    """The graph itself is asked, since it may have changed after the index was built."""
    owners = grounding.values.owners(lookup.owners, lookup.key)
    test = f"WHERE x.{quote(lookup.key)} = $text RETURN 1 LIMIT 1"
    patterns = {
        ("({})" if isinstance(x, Entity) else "()-[{}]->()").format(f"x:{quote(x.part.name)}")
        for x in owners
    }
    graph, given = grounding.vocabulary.graph, {"text": lookup.literal.value}
    try:
        return bool(patterns) and not any(
            graph.query(f"MATCH {x} {test}", given).rows for x in patterns
        )
    except QueryError:
        return False
