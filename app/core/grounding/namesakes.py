"""Finds a name in a question that fits several entities, and the questions that it could mean."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

from ..cypher import tree as t
from ..cypher.printer import show
from ..glossary.vocabulary import Entity
from ..graphdb.base import GraphDb, QueryError
from ..questions.expressions import holds
from .clues import LIKELY, SURE, Clues, places_of
from .grounding import Grounding
from .mention import Mention
from .text import Span, is_english

MOST_OFFERED = 6
_MOST_READ = 200
_LONGEST_DETAIL = 40
_ASKS_FOR_ALL = frozenset(
    """name names named called titled title titles surname contain contains containing word
    start starts starting begin begins beginning""".split()  # noqa: SIM905
)
"""`people named Tom` means all of them."""


@dataclass(frozen=True)
class Namesakes:
    span: Span
    meant: tuple[str, ...]
    """What to say in its place, for each of the first few entities that it fits."""
    has_more: bool = False


def find_namesakes(clues: Clues, grounding: Grounding) -> Namesakes | None:
    graph, words = grounding.vocabulary.graph, clues.text.words
    for found in (*_sharing_a_word(clues, grounding), *_sharing_a_name(clues, graph)):
        if _ASKS_FOR_ALL.isdisjoint(words[max(found.span.start - 3, 0) : found.span.start]):
            return found
    return None


def _sharing_a_word(clues: Clues, grounding: Grounding) -> Iterator[Namesakes]:
    """`Tom`, where there are Tom Hanks and Tom Cruise."""
    text, index = clues.text, grounding.values
    known = places_of(x for x in clues.mentions if x.confidence >= SURE)
    known |= places_of([*(x for x in clues.terms if x.strength >= LIKELY), *clues.cues])
    unknown = {at for at in text.content if at not in known and text.words[at].isalpha()}
    for is_name, run in groupby(range(len(text.words)), key=lambda at: at in unknown):
        places = [at for at in run if text.is_capitalized(at) or not text.has_capitals]
        if not (is_name and places):
            continue
        words = [text.words[at] for at in places]
        is_plain = not text.has_capitals and all(map(is_english, words))
        numbers = set.intersection(*(set(index.numbers(word)) for word in words))
        names = {
            str(x.value)
            for number in sorted(numbers)[:_MOST_READ]
            for x in index.stored(number)
            if isinstance(x.owner, Entity)
            and x.attribute in x.owner.names
            and (x.owner.entry.person or not is_plain)
        }
        if len(names) > 1:
            shown = tuple(sorted(names)[:MOST_OFFERED])
            yield Namesakes(Span(frozenset(places)), shown, len(names) > MOST_OFFERED)


def _sharing_a_name(clues: Clues, graph: GraphDb) -> Iterator[Namesakes]:
    """Two people who are both Ann Lee. A question that says more of her needs no asking."""
    said: dict[Entity, list[Mention]] = defaultdict(list)
    for mention in clues.mentions:
        if isinstance(mention.owner, Entity) and mention.confidence > 0.4:
            said[mention.owner].append(mention)
    for entity, mentions in said.items():
        names = [x for x in mentions if x.attribute in entity.names and x.confidence >= SURE]
        places = places_of(names)
        is_whole = len(names) == len({x.attribute for x in names}) == len(entity.names) > 0
        if not is_whole or len(places) != max(places) - min(places) + 1:
            continue
        # Where most names are shared, as the makes of cars are, a name is a kind of thing.
        is_personal = entity.entry.person or entity.names[0].values.variety > 0.5
        if is_personal and places_of(mentions) == places:
            span = Span(frozenset(places))
            if details := _details(entity, names, graph):
                yield Namesakes(span, tuple(f"{clues.text.shown(span)} with {x}" for x in details))


def _details(entity: Entity, names: list[Mention], graph: GraphDb) -> list[str]:
    """What tells the few bearers of a name apart: `born 1960`, `born 1985`."""
    x = t.Variable("x")
    telling = [each for each in entity.details if each.kind not in ("list", "flag", "text")]
    telling.sort(key=lambda attribute: attribute.is_number)
    tests = " AND ".join(show(holds(mention.conditions[0], x)) for mention in names)
    columns = ", ".join(show(attribute.read(x)) for attribute in telling)
    rows = []
    with suppress(QueryError):
        query = f"MATCH ({entity.part.spelled('x')}) WHERE {tests} RETURN {columns}"
        rows = graph.query(f"{query} LIMIT {MOST_OFFERED + 1}").rows if telling else []
    for attribute, values in zip(telling, zip(*rows, strict=True), strict=False):
        fitting = {str(x) for x in values if x is not None and len(str(x)) <= _LONGEST_DETAIL}
        if 1 < len(fitting) == len(rows) <= MOST_OFFERED:
            return [f"{attribute.noun} {value}" for value in sorted(fitting)]
    return []
