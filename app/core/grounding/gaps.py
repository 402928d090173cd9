"""Finds what a question speaks of that the graph has no word or value for."""

from ..glossary.english import is_noun, lemmas, stems
from .clues import Clues, places_of
from .text import Span, Text, is_english

_GENERAL = frozenset(
    """above across again altogether amount any anyone anything available below
    count currently data database detail different display distinct ever exactly
    exist figure find get give graph happen here include information instance item
    just kind know less list make more name node number occur once one option
    overall own place please property record relationship result show so some
    someone sort status still take tell term thing time total type unique value
    word""".split()  # noqa: SIM905
)
"""Words that fit any graph."""
_SPECULATIVE = frozenset({"why", "will", "should", "predict", "forecast"})
_HINTED, _FEW = 0.4, 3
_GUESSED, _GUESSED_KIND = 0.55, 0.45
"""From these strengths up, the encoder's guess at a word counts as knowing it. It is less often
wrong about a kind of node than about a property."""


def strangers(clues: Clues) -> list[Span]:
    """Names that nothing in the graph bears."""
    known = places_of([*clues.mentions, *clues.terms, *clues.cues, *clues.numbers])
    text = clues.text
    return Span.runs(at for at in text.content if at not in known and text.is_capitalized(at))


def gaps(clues: Clues) -> list[Span]:
    """The unknown words that a question hinges on, such as the salary in `What is Ann's salary?`.

    One between two known things is likely to be a way of joining them, and is passed over.
    """
    text = clues.text
    values = places_of(x for x in clues.mentions if x.confidence > 0.5)
    values = values.union(*(span.places for span in text.quotations))
    plain = [word for at, word in enumerate(text.words) if at not in values and word.isalpha()]
    if 2 * sum(map(is_english, plain)) <= len(plain):
        return []  # It is in another language.
    skipped = values | places_of([*clues.cues, *clues.numbers])
    words = [at for at in text.content if _GENERAL.isdisjoint(stems(text.words[at]))]
    words = [at for at in words if at not in skipped and text.words[at + 1 : at + 2] != ["than"]]
    if speculating := [at for at in text.content if text.words[at] in _SPECULATIVE]:
        return Span.runs({*speculating} - values)
    named = _named(clues) & {*text.content}
    unknown = [at for at in words if at not in named and _is_a_word(text, at)]
    things = len(Span.runs(values - places_of(clues.numbers))) + len(named - skipped)
    if not things:
        return Span.runs(unknown or words)
    if things == 1 and not strangers(clues):
        return Span.runs(unknown)
    last, guessed = max(values | named), places_of(x for x in clues.terms if x.strength >= _HINTED)

    def matters(at: int) -> bool:
        if _is_asked_for(text, at, words[0], named):
            return True
        if at > last:  # `Which guests are vegan?`, `When does it expire?`
            return not _is_a_verb(text, at) or (
                text.words[text.opening] == "when" and things < _FEW
            )
        is_compound = at - 1 in named and text.words[at + 1] in ("of", "for", "on")
        is_a_noun = text.words[at - 1] in ("a", "an", "the", "our", "s") or is_compound
        return is_a_noun and things <= _FEW and at not in guessed and at + 1 not in guessed

    return Span.runs(filter(matters, unknown))


def _named(clues: Clues) -> set[int]:
    """A word that is only part of one of the graph's names, as `stock` is, counts too."""
    return places_of(
        x
        for x in clues.terms
        if x.is_whole or x.strength >= (_GUESSED_KIND if x.meaning.sense == "noun" else _GUESSED)
    )


def _is_asked_for(text: Text, at: int, first: int, named: set[int]) -> bool:
    """Whether it is in the first noun, or follows a name and `'s`."""
    word = text.words[at]
    is_adjective = "ADJ" in lemmas(word) and at + 1 in named
    is_first = at == first and text.words[text.opening] != "who"
    is_first |= at == first + 1 and not _is_a_verb(text, at) and first not in named
    is_first &= text.words[at + 1 : at + 2] not in (["a"], ["an"], ["the"])  # That is a verb.
    is_a_noun = is_noun(word) or (text.words[at - 1] == "the" and word.endswith("ing"))
    is_owned = text.words[at - 1] == "s"
    return _is_a_title(text, at) or ((is_first or is_owned) and is_a_noun and not is_adjective)


def _is_a_word(text: Text, at: int) -> bool:
    """As against a name."""
    is_marked = text.has_capitals and text.words[at].isalpha()  # So a name would have a capital.
    is_common = (is_english(text.words[at]) or is_marked) and not text.is_capitalized(at)
    return is_common or _is_a_title(text, at)


def _is_a_title(text: Text, at: int) -> bool:
    """`the CEO of`"""
    return at <= text.opening + 3 and text.words[at - 1 : at + 2 : 2] == ["the", "of"]


def _is_a_verb(text: Text, at: int) -> bool:
    parts = lemmas(text.words[at])
    return "ADV" in parts or ("VERB" in parts and text.words[at - 1] not in _BEFORE_A_NOUN)


_BEFORE_A_NOUN = ("a", "an", "the", "by", "of", "s", "no", "highest", "lowest", "best", "most")
