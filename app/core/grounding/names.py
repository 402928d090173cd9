"""Finds stored values in a question, despite case, accents, a plural, a slip or a missing word."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice, product
from math import prod
from string import ascii_lowercase

from ..glossary.english import stems
from ..glossary.vocabulary import Attribute
from ..questions.tree import Condition, Operator
from .mention import Mention, Owner
from .text import FUNCTION_WORDS, SMALL_WORDS, Span, Text, is_english
from .value_index import Stored, ValueIndex

_PLURAL, _INFLECTED, _MISSPELT = 0.95, 0.85, 0.8
_MOST_WORDS = 12
_MOST_SHARING = 12
"""A word that more values share does not lead to any of them by itself."""
_SHORTEST_MISSPELT = 4


@dataclass(frozen=True)
class _Match:
    stored: Stored
    span: Span
    closeness: float
    """Of the words that matched."""
    coverage: float
    """The share of the value's words that matched."""
    is_misspelt: bool


def find_names(text: Text, index: ValueIndex, schema_words: Collection[int] = ()) -> list[Mention]:
    """`schema_words` are the places of words that may name a label, a type or a property."""
    return [
        _mention(match, confidence)
        for match in _matches(text, index)
        if (confidence := _confidence(match, text, schema_words))
    ]


def values_meant(literal: str, index: ValueIndex) -> list[Mention]:
    """The stored values that the whole of a text may stand for."""
    text = Text(literal)
    content = {at for at, word in enumerate(text.words) if word not in SMALL_WORDS}
    return [
        _mention(match, match.closeness * match.coverage)
        for match in _matches(text, index)
        if content <= match.span.places and _is_long_enough(match, text)
    ]


def _mention(match: _Match, confidence: float) -> Mention:
    attribute = match.stored.attribute
    operator: Operator = "has" if attribute.values.stored == "list" else "="
    condition = Condition(attribute, operator, match.stored.value)
    return Mention(match.span, match.stored.owner, (condition,), confidence)


def _matches(text: Text, index: ValueIndex) -> list[_Match]:
    forms = [_forms(word, index) for word in text.words]
    numbers: set[int] = set()
    for start in range(len(forms)):
        for end in range(start + 1, min(start + _MOST_WORDS, len(forms)) + 1):
            if not forms[end - 1]:
                break
            for words in islice(product(*forms[start:end]), 8):
                numbers.update(index.numbers(words))
        words = tuple(word for word in forms[start] if word not in FUNCTION_WORDS)
        for word, count in zip(words, index.counts(words), strict=True):
            numbers.update(index.numbers(word) if count <= _MOST_SHARING else ())
    stored = (each for number in sorted(numbers) for each in index.stored(number))
    return _unrivalled([match for each in stored for match in _aligned(each, forms)])


def _forms(word: str, index: ValueIndex) -> dict[str, float]:
    """The indexed words that a typed one may be, closest first. Digits are never corrected."""
    options = {word: 1.0}
    if word.isalpha() and word not in FUNCTION_WORDS:
        others = dict.fromkeys(_slips(word), _MISSPELT)
        others |= dict.fromkeys(sorted(stems(word)), _INFLECTED)
        others |= dict.fromkeys((word.removesuffix("s"), word + "s"), _PLURAL)
        options = {form: x for form, x in others.items() if len(form) > 2} | options
    elif word[:-1].isdigit() and word[-1] == "s":
        options[word[:-1]] = _PLURAL
    counts = index.counts(list(options))
    known = [form for form, count in zip(options, counts, strict=True) if count]
    return {form: options[form] for form in sorted(known, key=options.__getitem__, reverse=True)}


def _slips(word: str) -> Iterator[str]:
    """One letter dropped, added, changed or swapped. People rarely get the first one wrong."""
    if not (_SHORTEST_MISSPELT <= len(word) <= 30 and word.isascii()):
        return
    for at in range(1, len(word) + 1):
        head, tail = word[:at], word[at:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in ascii_lowercase:
            yield head + letter + tail
            yield head + letter + tail[1:]


def _aligned(stored: Stored, forms: list[dict[str, float]]) -> Iterator[_Match]:
    """Each run of the value's words in the question. A category's may be in any order."""
    words = stored.words
    content = [word for word in words if word not in SMALL_WORDS] or words
    runs: list[dict[int, str]] = []
    for start, options in enumerate(forms):
        for first in (at for at, word in enumerate(words) if word in options):
            run: dict[int, str] = {}
            for place, word in enumerate(words[first:], start):
                if place == len(forms) or word not in forms[place]:
                    break
                run[place] = word
            if not any(run.keys() <= other.keys() for other in runs):
                runs.append(run)
    is_long = stored.attribute.kind == "category" and len(content) > 2
    if is_long and runs[1:] and all(len(run) < len(words) for run in runs):
        places = {word: place for run in sorted(runs, key=len) for place, word in run.items()}
        runs.append({place: word for word, place in places.items() if word in content})
    for run in runs:
        if coverage := sum(word in run.values() for word in content) / len(content):
            closeness = [forms[place][word] for place, word in run.items()]
            slips = closeness.count(_MISSPELT)
            if slips <= 1:
                yield _Match(stored, Span(frozenset(run)), prod(closeness), coverage, bool(slips))


def _unrivalled(matches: list[_Match]) -> list[_Match]:
    """For one property and some words, only the value that fits best, and only if just one does."""
    rivals: dict[tuple[Owner, Attribute], list[_Match]] = defaultdict(list)
    for match in matches:
        rivals[match.stored.owner, match.stored.attribute].append(match)

    def fit(match: _Match) -> tuple[int, bool, float]:
        return len(match.span.places), match.coverage == 1, match.closeness

    def loses(match: _Match, other: _Match) -> bool:
        if other is match or match.span.places.isdisjoint(other.span.places):
            return False
        is_tie = fit(other) == fit(match) and other.stored.value != match.stored.value
        is_exact = match.coverage == match.closeness == 1  # Stored in two cases: both are offered.
        return fit(other) > fit(match) or (is_tie and not is_exact)

    return [x for found in rivals.values() for x in found if not any(loses(x, y) for y in found)]


def _is_long_enough(match: _Match, text: Text) -> bool:
    """Whether it is the whole value, or a part that is long enough to tell."""
    letters = sum(len(text.words[at]) for at in match.span.places if text.words[at].isalpha())
    return match.coverage == 1 or (letters > 3 and not any(map(str.isdigit, match.stored.words)))


def _confidence(match: _Match, text: Text, schema_words: Collection[int]) -> float:
    """Zero where the words are more likely meant as words, or as the name of a stranger."""
    span, kind = match.span, match.stored.attribute.kind
    words = text.words_of(span)
    telling = [at for at in span.places if text.words[at] not in FUNCTION_WORDS]
    is_quoted, is_english_alone = span in text.quotations, all(map(is_english, words))
    is_marked = is_quoted or any(map(text.is_capitalized, span.places))
    is_plain = is_english_alone and not is_marked
    is_set_apart = is_quoted or (is_marked and len(words) > 1)
    if all(at in schema_words for at in telling) and not is_set_apart:
        is_exact = match.coverage == match.closeness == 1 and bool(telling)
        return (0.7 if words[1:] else 0.3) * is_exact
    if kind == "code" and is_english_alone and text.shown(span) != match.stored.value:
        return 0
    is_lone_slip = match.is_misspelt and not words[1:]
    if is_lone_slip and (is_plain or kind == "code" or len(words[0]) <= _SHORTEST_MISSPELT):
        return 0
    if match.coverage < 1:
        return match.closeness * _of_a_part(match, text, is_plain) * bool(telling)
    if is_plain:
        is_likely = (kind == "category" and not _is_name(match.stored)) or len(telling) > 1
        return match.closeness * (0.8 if is_likely else 0.25 if text.has_capitals else 0.55)
    is_small_number = not words[1:] and words[0].isdigit() and len(words[0]) < 4
    return match.closeness * (0.3 if is_small_number else 1)


def _is_name(stored: Stored) -> bool:
    return stored.attribute in getattr(stored.owner, "names", ())


def _of_a_part(match: _Match, text: Text, is_plain: bool) -> float:
    """People reword a category, and shorten a name, but give a code whole."""
    kind = match.stored.attribute.kind
    if kind == "category" and len(match.span.places) > 1 and match.coverage >= 0.4:
        return 0.4 + 0.5 * match.coverage
    if kind == "code" or not _is_long_enough(match, text) or _goes_on(match.span, text):
        return 0
    if is_plain:
        return 0.3 * (kind == "category" and match.coverage >= 1 / 3)
    return 0.7 if kind in ("name", "category") or _is_name(match.stored) else 0.4


def _goes_on(span: Span, text: Text) -> bool:
    """Whether the name that was typed is longer: `Tom Smith` is no part of `Tom Hanks`."""
    if any(span.places < quoted.places for quoted in text.quotations):
        return True
    beside = [at for at in (span.start - 1, span.end) if 0 <= at < len(text.words)]
    return any(text.is_capitalized(at) or not is_english(text.words[at]) for at in beside)
