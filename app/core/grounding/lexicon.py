"""Finds the words of a question that name a label, a relationship type or a property."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise, takewhile
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..glossary.english import PREPOSITIONS, stems, words
from ..glossary.vocabulary import Attribute, Entity, Hop, Vocabulary
from .mention import Owner
from .synonyms import vectors
from .text import FUNCTION_WORDS, QUESTION_WORDS, Span, Text, folded

Sense = Literal["noun", "verb", "role", "event", "attribute", "said", "most", "least"]
"""A verb is said of its hop's source, and a role is a noun for its hop's target. An event is a noun
for a relationship. `said` leads to a value, as `born` does."""

_PEOPLE = ("people", "person", "individual", "someone", "somebody", "anyone", "everyone")
_IMPLIED = {
    "who": ("person",),
    "whom": ("person",),
    "those": ("person",),
    "others": ("person",),
    "when": ("date", "time", "year"),
    "where": ("location", "place", "address", "city", "located"),
    "long": ("duration", "length"),
    "old": ("age",),
    "cost": ("price",),
}
"""What a word asks about, without saying it."""
_WINDOW, _WEAKEST = 4, 0.25
_MOST_GUESSES, _LEAST_LIKENESS, _MARGIN = 5, 0.36, 0.15


@dataclass(frozen=True)
class Meaning:
    sense: Sense
    subject: Entity | Hop | tuple[Owner, Attribute]


@dataclass(frozen=True)
class Wording:
    meaning: Meaning
    text: str


@dataclass(frozen=True)
class Term:
    span: Span
    meaning: Meaning
    strength: float
    """1 where all the words of one of the glossary's phrases are there, in their own forms."""
    is_whole: bool = False


@dataclass(frozen=True)
class _Phrase:
    words: tuple[str, ...]
    meaning: Meaning
    weight: float


class Lexicon:
    def __init__(self, vocabulary: Vocabulary, more: Iterable[Wording] = ()) -> None:
        self._meanings: dict[str, list[Meaning]] = defaultdict(list)
        self._phrases: dict[str, dict[_Phrase, None]] = defaultdict(dict)
        for meaning, text, weight in (
            *_wordings(vocabulary),
            *((x.meaning, x.text, 1) for x in more),
        ):
            phrase = _Phrase(tuple(folded(text)), meaning, weight)
            is_worded = weight == 1 and text.islower() and meaning.sense not in ("most", "least")
            if is_worded and not FUNCTION_WORDS.issuperset(phrase.words):
                self._meanings[" ".join(phrase.words)].append(meaning)
            for word in phrase.words:
                for stem in _stems(word) if word not in FUNCTION_WORDS else ():
                    self._phrases[stem][phrase] = None

    def terms(self, text: Text) -> list[Term]:
        best: dict[tuple[Span, Meaning], Term] = {}
        heard = [
            _heard(word, at == text.opening) if at >= text.request else {}
            for at, word in enumerate(text.words)
        ]
        for place, forms in enumerate(heard):
            for phrase in {x: None for form in forms for x in self._phrases.get(form, ())}:
                term = _match(phrase, place, heard, text.words)
                key = term.span, term.meaning
                if term.strength >= max(best.get(key, term).strength, _WEAKEST):
                    best[key] = term
        return list(best.values())

    def guesses(self, text: Text, places: Iterable[int]) -> list[Term]:
        """What the words at some places may be synonyms of, each alone or with the next."""
        unknown = sorted(places)
        spans = [Span.of(at, at + 1) for at in unknown]
        spans += [
            Span.of(at, end + 1)
            for at, end in pairwise(unknown)
            if end - at <= 2 and FUNCTION_WORDS.issuperset(text.words[at + 1 : end])
        ]
        wordings, terms = list(self._meanings), list[Term]()
        for span in spans if wordings else ():
            [vector] = vectors([" ".join(text.words[span.start : span.end])])
            likeness = self._vectors @ vector
            best: dict[Meaning, float] = {}
            for at in np.argsort(-likeness, kind="stable")[:_MOST_GUESSES]:
                if likeness[at] >= max(_LEAST_LIKENESS, likeness.max() - _MARGIN):
                    strength = min(0.85, 1.5 * (float(likeness[at]) - 0.2)) / (
                        1 + 0.5 * (span.end - span.start > 1)
                    )
                    best = dict.fromkeys(self._meanings[wordings[at]], round(strength, 2)) | best
            terms += [Term(span, meaning, strength) for meaning, strength in best.items()]
        return terms

    @cached_property
    def _vectors(self) -> NDArray[np.float32]:
        return vectors(list(self._meanings))


@lru_cache(maxsize=65536)
def _stems(word: str) -> tuple[str, ...]:
    """Long words that begin alike are kin, as `investigation` and `investigated` are."""
    return tuple(sorted({*stems(word), word[:8]}))


def _heard(word: str, is_opening: bool) -> dict[str, float]:
    """The words that one may stand for, and how surely."""
    is_asking = is_opening or word not in QUESTION_WORDS
    forms = dict.fromkeys(_IMPLIED.get(word, ()) if is_asking else (), 0.8)
    if word not in FUNCTION_WORDS:
        forms |= dict.fromkeys(_stems(word), 0.8)
        forms |= dict.fromkeys((word, word.removesuffix("s")), 1.0)
        forms |= {word[:-3] + "y": 1.0} if word.endswith("ies") else {}
    return forms


def _match(phrase: _Phrase, place: int, heard: list[dict[str, float]], said: list[str]) -> Term:
    """The phrase's words that are at a place or soon after it."""
    content = [word for word in phrase.words if word not in FUNCTION_WORDS]
    slack = {"verb": _WINDOW, "noun": 0}.get(phrase.meaning.sense, 1)
    reach = len(phrase.words) + slack * (len(content) > 1)
    found: dict[int, float] = {}
    for word in content:
        for at in range(place, min(place + reach, len(heard))):
            close = heard[at].get(word) or 0.8 * max(heard[at].get(x, 0) for x in _stems(word))
            if close and at not in found:
                found[at] = close
                break
    is_plural = said[place] == content[0] + "s"
    if phrase.meaning.sense == "noun" and is_plural:  # `phones called` are no phone calls.
        found = {at: close for at, close in found.items() if at == place}
    span = Span(frozenset(found or [place]))
    strength = phrase.weight * sum(found.values()) / len(content) * (place in found)
    if len(found) < len(content):
        lead = takewhile(lambda word: word not in PREPOSITIONS, phrase.words)
        head = [*content[:1], *(word for word in lead if word in content)][-1]
        has_head = any(form in heard[at] for at in found for form in _stems(head))
        strength *= 0 if phrase.meaning.sense in ("most", "least") else 1.3 if has_head else 0.9
    if phrase.meaning.sense in ("most", "least") and content[0].endswith("est"):
        strength *= said[place].endswith("st")  # `long` is not `longest`.
    if phrase.meaning.sense == "verb" and phrase.words[-1] in PREPOSITIONS:
        following = next(iter(said[span.end :]), "")
        strength *= (
            1.15 if following == phrase.words[-1] else 0.85 if following in PREPOSITIONS else 0.95
        )
    return Term(span, phrase.meaning, strength, len(found) == len(content))


def _wordings(vocabulary: Vocabulary) -> Iterator[tuple[Meaning, str, float]]:
    people = [entity for entity in vocabulary.entities if entity.entry.person]
    for entity in vocabulary.entities:
        noun = Meaning("noun", entity)
        yield from ((noun, text, 1) for text in _names(entity.part.kind or entity.label, entity))
        if entity in people:
            is_generic = entity.noun in _PEOPLE or not people[1:]
            yield from ((noun, text, 1 if is_generic else 0.6) for text in _PEOPLE)
    for link in vocabulary.links:
        hop, name = Hop(link), " ".join(words(link.part.kind or link.type))
        yield Meaning("verb", hop), name, 0.7
        yield from ((Meaning("event", hop), text, 1) for text in link.entry.called)
        for way in dict.fromkeys((hop, hop.back)):
            yield from ((Meaning("verb", way), text, 1) for text in way.phrases)
            roles = link.entry.end_is if way.forward else link.entry.start_is
            yield from ((Meaning("role", way), text, 1) for text in roles)
    owners: list[Owner] = [*vocabulary.entities, *vocabulary.links]
    for owner in owners:
        for attribute in owner.attributes:
            entry, subject = attribute.entry, (owner, attribute)
            named = _names(attribute.name, attribute)
            named = [text.removeprefix("number of ") for text in named]
            weight = 0.6 if attribute.is_reference else 1
            yield from ((Meaning("attribute", subject), text, weight) for text in named)
            if attribute in getattr(owner, "names", ())[:1]:
                yield Meaning("attribute", subject), "name", 0.9
                yield Meaning("said", subject), "called", 0.5
            yield from ((Meaning("said", subject), text, 1) for text in (*entry.said, entry.unit))
            yield Meaning("most", subject), entry.most, 1
            yield Meaning("least", subject), entry.least, 1


def _names(stored: str, named: Entity | Attribute) -> list[str]:
    """Also as the schema spells it, since those who know the graph do."""
    joined = [text.replace(" ", "").upper() for text in named.entry.called]
    return list(
        dict.fromkeys([*named.entry.called, *joined, stored.upper(), " ".join(words(stored))])
    )
