"""Finds what a question speaks of that the graph has no word or value for."""

from ..glossary.english import lemmas
from .clues import Clues, places_of
from .text import Span, is_english

_GUESSED = 0.5
"""From this strength up, the encoder's guess at a word counts as knowing it."""
_GENERAL = frozenset(
    """amount count data database detail figure graph information instance item kind list node
    number one option property record relationship result sort term thing time total type value
    word""".split()  # noqa: SIM905
)
"""Nouns that fit any graph."""


def strangers(clues: Clues) -> list[Span]:
    """Names that nothing in the graph bears."""
    known = places_of([*clues.mentions, *clues.terms, *clues.cues, *clues.numbers])
    text = clues.text
    return Span.runs(at for at in text.content if at not in known and text.is_capitalized(at))


def unknown_nouns(clues: Clues) -> list[Span]:
    """Of `What is Ann's salary?`, the salary, if no part of the graph is called anything like it."""
    text = clues.text
    known = places_of(x for x in clues.terms if x.strength >= _GUESSED or x.is_whole)
    known |= places_of([*clues.mentions, *clues.cues, *clues.numbers])
    known |= {at for span in text.quotations for at in span.places}

    def is_unknown(at: int) -> bool:
        word = text.words[at]
        noun = lemmas(word).get("NOUN")
        return bool(noun) and noun not in _GENERAL and not text.is_capitalized(at)

    return Span.runs(at for at in text.content if at not in known and is_unknown(at))


def is_off_topic(clues: Clues) -> bool:
    """Whether it is English, and yet nothing in it belongs to the graph."""
    text = clues.text
    known = places_of(x for x in clues.terms if x.strength >= _GUESSED)
    known |= places_of(x for x in clues.mentions if x.confidence > 0.5)
    is_read = 2 * sum(map(is_english, text.words)) > len(text.words)
    return is_read and known.isdisjoint(text.content)
