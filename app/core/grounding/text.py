"""A question as a list of words that can be compared, whatever their case and accents."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from ..glossary.english import PREPOSITIONS, lemmas

FUNCTION_WORDS = PREPOSITIONS | frozenset(
    """a all also an and any are be been being both but can could did do does each every had has
    have he her him his how i is it its many me my no not one or our s she some than that the their
    them there these they this those us was we were what when where which who whom whose you
    your""".split()  # noqa: SIM905
)
SMALL_WORDS = frozenset({"a", "an", "and", "at", "in", "is", "of", "on", "s", "the", "to", "with"})
"""The function words that people leave out of a name."""
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+")
_QUOTED = re.compile(r"""(?<!\w)(?:'(.+?)'|"(.+?)"|“(.+?)”|‘(.+?)’)(?!\w)""")
QUESTION_WORDS = ("what", "which", "who", "whom", "whose", "when", "where", "how")
_REQUEST = re.compile(
    r"(?:please )?(?:(?:can|could|would) (?:you|i) (?:please )?\w+|do you (?:know|have)"
    r"(?! if| whether)|list|show|find|give|name|get"
    r"|identify|tell|provide|display|retrieve|return|fetch|calculate|compute|determine)"
    r"\b(?: (?:me|us)\b)?"
    r"(?: (?:with )?(?:a|the) list of| (?:the )?(?:details|information) (?:on|of|about))?"
)
_MOST_CHARS = 1000
SPELT = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
AUXILIARIES = ("is", "are", "was", "were", "do", "does", "did", "has", "have")


def folded(text: str) -> list[str]:
    """
    >>> folded("Röd Kaviar's")
    ['rod', 'kaviar', 's']
    """
    if text.isascii():
        return _WORD.findall(text.lower())
    return [_fold(word) for word in _WORD.findall(unicodedata.normalize("NFC", text))]


def _fold(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def is_english(word: str) -> bool:
    return word in FUNCTION_WORDS or bool(lemmas(word))


@dataclass(frozen=True)
class Span:
    """Some words of a text, by their places. They need not be next to each other."""

    places: frozenset[int]

    @classmethod
    def of(cls, start: int, end: int) -> "Span":
        return cls(frozenset(range(start, end)))

    @classmethod
    def runs(cls, places: Iterable[int]) -> list["Span"]:
        """One for each run of neighbouring places."""
        groups = groupby(enumerate(sorted(places)), key=lambda pair: pair[1] - pair[0])
        return [cls(frozenset(at for _, at in run)) for _, run in groups]

    @cached_property
    def start(self) -> int:
        return min(self.places)

    @cached_property
    def end(self) -> int:
        return max(self.places) + 1


class Text:
    def __init__(self, typed: str) -> None:
        self.typed = unicodedata.normalize("NFC", typed[:_MOST_CHARS])
        self._found = list(_WORD.finditer(self.typed))
        self.words = [_fold(found[0]) for found in self._found]
        self.has_capitals = any(map(self.is_capitalized, range(len(self.words))))

    @cached_property
    def request(self) -> int:
        """How many of the first words only ask for something: `can you list`."""
        found = _REQUEST.match(" ".join(self.words))
        return len(found[0].split()) if found else 0

    @cached_property
    def opening(self) -> int:
        """The place where what is asked for begins. In `In 1999, which films…`, at `which`."""
        asking = [at for at, word in enumerate(self.words) if word in QUESTION_WORDS]
        is_fronted = asking and self.words[0] in (*PREPOSITIONS, "among", "during")
        return asking[0] if is_fronted else self.request

    @cached_property
    def asks_whether(self) -> bool:
        return bool(self.words) and self.words[0] in AUXILIARIES and not self.request

    @cached_property
    def content(self) -> list[int]:
        """The places of the words that say what is asked."""
        words = enumerate(self.words)
        return [at for at, word in words if at >= self.request and word not in FUNCTION_WORDS]

    def is_capitalized(self, place: int) -> bool:
        """The capital that opens a sentence does not count."""
        found = self._found[place]
        opens = self.typed[: found.start()].rstrip()[-1:] in ("", ".", "?", "!")
        return found[0][0].isupper() and (not opens or found[0][1:2].isupper())

    def span(self, start: int, end: int) -> Span:
        """The words within a range of characters."""
        inside = (at for at, x in enumerate(self._found) if x.start() < end and start < x.end())
        return Span(frozenset(inside))

    def shown(self, span: Span) -> str:
        return self.typed[self._found[span.start].start() : self._found[span.end - 1].end()]

    def words_of(self, span: Span) -> list[str]:
        return [self.words[at] for at in sorted(span.places)]

    def replacing(self, changes: Mapping[Span, str]) -> str:
        """What was typed, with other text in the place of some words."""
        typed = self.typed
        for span in sorted(changes, key=lambda span: -span.start):
            start, end = self._found[span.start].start(), self._found[span.end - 1].end()
            typed = typed[:start] + changes[span] + typed[end:]
        return typed

    def before(self, span: Span) -> str:
        return self.typed[: self._found[span.start].start()].casefold()

    def after(self, span: Span) -> str:
        return self.typed[self._found[span.end - 1].end() :].casefold()

    @cached_property
    def quotations(self) -> dict[Span, str]:
        found = ((self.span(*x.span()), x[x.lastindex or 0]) for x in _QUOTED.finditer(self.typed))
        return {span: text for span, text in found if span.places}
