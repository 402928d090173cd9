"""All that the graph recognizes in one question."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Protocol

from ..glossary.vocabulary import Entity, Hop, Vocabulary
from ..questions.tree import Condition
from .cues import Cue, find_cues
from .degrees import Degrees
from .lexicon import Lexicon, Meaning, Sense, Term
from .mention import Mention, Owner
from .names import find_names
from .quantities import Number, find_dates, find_numbers, place_numbers, place_quotations
from .text import FUNCTION_WORDS, Span, Text, folded, is_english
from .value_index import ValueIndex

LIKELY, SURE = 0.6, 0.75
"""Of a term's strength, or a mention's confidence."""
_CERTAIN, _ANY_KIND, _MOST_KINDS = 0.9, 0.35, 15


class _Placed(Protocol):
    @property
    def span(self) -> Span: ...


@dataclass(frozen=True)
class Clues:
    """They overlap, since some words can be read in several ways."""

    text: Text
    terms: list[Term]
    mentions: list[Mention]
    numbers: list[Number]
    cues: list[Cue]
    asks_the_unknown: bool
    """Whether nothing even hints at the noun that is asked for."""
    asked: int | None = None
    """The place of that noun, if the glossary lacks it."""


@dataclass(frozen=True)
class ClueFinder:
    vocabulary: Vocabulary
    lexicon: Lexicon
    degrees: Degrees
    values: ValueIndex

    def find(self, question: str, synonyms: bool) -> Clues:
        """With `synonyms`, a sentence encoder guesses at the words that the glossary lacks."""
        text = Text(question)
        cues, numbers = find_cues(text), find_numbers(text)
        terms = _without_fragments(self.lexicon.terms(text), cues)
        properties = (x for x in terms if x.meaning.sense == "attribute" and x.strength >= SURE)
        terms += self.degrees.terms(text, places_of([*properties, *cues]))
        names = find_names(text, self.values, places_of(x for x in terms if x.strength >= LIKELY))
        known = places_of(x for x in terms if x.strength >= SURE)
        known |= places_of(x for x in names if x.confidence >= SURE)
        taken = places_of([*cues, *numbers])
        words = [at for at in text.content if at not in taken]
        unknown = [at for at in words if at not in known and text.words[at].isalpha()]
        if synonyms:
            strange = {at for at in places_of(names) if not is_english(text.words[at])}
            plain = [at for at in unknown if not (text.is_capitalized(at) or at in strange)]
            terms += self.lexicon.guesses(text, plain)
        owners = _near([*(x.owner for x in names), *map(owner_of, terms)], self.vocabulary)
        # The noun that is asked for may be one that nobody told us of.
        asked = next((at for at in words if at >= text.opening), 0) or -1
        is_unknown = asked in unknown and asked not in places_of([*terms, *names])
        if asked in unknown and asked not in places_of(x for x in terms if x.strength >= LIKELY):
            kinds = [x for x in owners if isinstance(x, Entity)][:_MOST_KINDS]
            terms += [Term(Span.of(asked, asked + 1), Meaning("noun", x), _ANY_KIND) for x in kinds]
        things = _exactly(terms, "noun", "role") - _exactly(terms, "attribute", "said")
        values = _values(text, names, numbers, owners, things)
        is_head = asked in unknown and asked + 1 not in known.intersection(words)
        return Clues(text, terms, *values, cues, is_unknown, asked if is_head else None)


def _values(
    text: Text, names: list[Mention], numbers: list[Number], owners: list[Owner], things: set[int]
) -> tuple[list[Mention], list[Number]]:
    """The 12 of `12 High Street` is no quantity, and the Night of `Night Train` no surname.

    `things` are the places of nouns. The 3 of `more than 3 pets` counts, and is no value.
    """
    dates = find_dates(text, owners)
    whole = [x.span.places for x in (*names, *dates) if x.confidence >= SURE]
    numbers = [x for x in numbers if not any(x.span.places < y for y in whole)]
    amounts = [x.span for x in numbers if x.is_size or x.operator != "="]
    names = [x for x in names if not any(x.span.places < places for places in whole)]
    names = _bearers_first([x for x in names if x.span not in amounts])
    return [
        *names,
        *_alternatives(text, names),
        *dates,
        *place_numbers(
            [x for x in numbers if x.operator == "=" or x.span.end not in things], owners
        ),
        *place_quotations(text, owners),
    ], numbers


def _alternatives(text: Text, names: list[Mention]) -> Iterator[Mention]:
    """`in Spain or Portugal`"""
    for one, other in permutations((x for x in names if x.conditions[0].operator == "="), 2):
        between = text.words[one.span.end : other.span.start]
        is_alike = (one.owner, one.attribute) == (other.owner, other.attribute)
        if is_alike and between[:1] == ["or"] and FUNCTION_WORDS.issuperset(between):
            either = Condition(
                one.attribute, "in", tuple(x.conditions[0].value for x in (one, other))
            )
            span = Span.of(one.span.start, other.span.end)
            yield Mention(span, one.owner, (either,), min(one.confidence, other.confidence))


def _near(named: list[Owner], vocabulary: Vocabulary) -> list[Owner]:
    """The kinds within two steps of any that is named, with their links."""
    near = {end for owner in named for end in ends_of(owner)} or set(vocabulary.entities)
    for _ in range(2):
        near = near.union(*(entity.neighbours for entity in near))
    links = [x for x in vocabulary.links if x.start in near and x.end in near]
    return [*(x for x in vocabulary.entities if x in near), *links]


def places_of(clues: Iterable[_Placed]) -> set[int]:
    return {at for clue in clues for at in clue.span.places}


def _without_fragments(terms: list[Term], cues: list[Cue]) -> list[Term]:
    """`customers` is not short for `customer ID`, nor `number of` for `phone number`."""
    nouns = places_of(x for x in terms if x.meaning.sense == "noun" and x.strength >= LIKELY)
    taken, exact = nouns | places_of(cues), _exactly(terms, "noun")

    def is_fragment(x: Term) -> bool:
        return x.span.places <= (taken if not x.is_whole else exact if x.strength < 1 else set())

    return [x for x in terms if x.meaning.sense != "attribute" or not is_fragment(x)]


def _exactly(terms: list[Term], *senses: Sense) -> set[int]:
    return places_of(x for x in terms if x.meaning.sense in senses and x.strength >= 1)


def _bearers_first(names: list[Mention]) -> list[Mention]:
    """A name more likely means the one who bears it than a copy, as on an order's label."""

    def is_borne(x: Mention) -> bool:
        return isinstance(x.owner, Entity) and x.attribute in (*x.owner.names, *x.owner.codes)

    borne = {
        x.span: x.confidence for x in sorted(filter(is_borne, names), key=lambda x: x.confidence)
    }
    exact = {x.span for x in names if x.confidence == 1}
    return [
        replace(x, confidence=0.8 * x.confidence)
        if not is_borne(x) and borne.get(x.span, 0) >= x.confidence
        else x
        for x in names
        if x.confidence >= 0.8 or x.span not in exact
    ]


def used_in(clues: Clues, queries: Iterable[str]) -> list[Mention]:
    """For each of the question's values that a query has, where that query looks for it."""
    written = f" {' '.join(folded(' '.join(queries)))} "

    def is_there(x: Mention) -> bool:
        value = x.conditions[0].value
        said = (x.attribute.name, value if isinstance(value, str) else "", x.owner.part.name)
        return all(f" {' '.join(folded(text))} " in written for text in said if text)

    found, taken = list[Mention](), set[int]()
    for x in sorted(clues.mentions, key=lambda x: (-len(x.span.places), -x.confidence)):
        if not x.attribute.is_number and taken.isdisjoint(x.span.places) and is_there(x):
            found.append(x)
            taken |= x.span.places
    return sorted(found, key=lambda x: x.span.start)


def left_out(clues: Clues, queries: Iterable[str]) -> list[Mention]:
    """The values that the question surely names, and that no query has in any of their readings."""
    written = {*folded(" ".join(queries))}

    def is_there(x: Mention) -> bool:
        return not written.isdisjoint(folded(f"{x.conditions[0].value} {clues.text.shown(x.span)}"))

    names = [x for x in clues.mentions if isinstance(x.conditions[0].value, str)]
    covered = places_of(x for x in names if is_there(x))
    return [x for x in names if x.confidence >= _CERTAIN and covered.isdisjoint(x.span.places)]


def owner_of(term: Term) -> Owner:
    match term.meaning.subject:
        case Hop(link):
            return link
        case Entity() as entity:
            return entity
        case (owner, _):
            return owner


def ends_of(owner: Owner) -> tuple[Entity, ...]:
    return (owner,) if isinstance(owner, Entity) else (owner.start, owner.end)
