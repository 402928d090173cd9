"""Completes a follow-up from the question before it, with no model.

"How many products are in Beverages?" and "And for Seafood?" give "How many products are in
Seafood?": each part of the follow-up takes the place of the earlier part that is most like it.
"""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from ..glossary.english import PREPOSITIONS, stems
from .clues import LIKELY, SURE, Clues, owner_of, places_of
from .cues import FUNCTIONS
from .gaps import strangers
from .text import AUXILIARIES, QUESTION_WORDS, Span, Text, is_english

_LEAD = re.compile(r"(?:(?:and|but|now|then|also|ok|okay|so|no|sorry|thanks|i mean|i meant)\b ?)*")
_INSTEAD = re.compile(r"(?:what about|how about|what if|(?:do )?(?:the )?same(?: question)?)\b")
_NARROWER = re.compile(r"(?:only|just)\b")
_IDIOM = re.compile(
    r"(?:this|that) (?:graph|data\w*|day|week|month|quarter|year)\b|it (?:takes?|possible|true)\b"
)
_PLURAL = ("they", "them", "their", "those", "these", "one")
_POINTING = ("that", "this")
_PRONOUNS = (*_PLURAL, "he", "him", "his", "she", "her", "it", "its")
_POSSESSIVE = ("their", "his", "her", "its")
_JOINING = ("and", "but", "that", "who", "whose", "which", "where", "when", "if")
_FILLER = ("instead", "please", "then", "ones", "too", "now")
_COMPARING = frozenset(
    """above after at before below between fewer greater higher in least less lower more most on
    over since than under""".split()  # noqa: SIM905
)
_PLACING = frozenset({"at", "by", "for", "in", "of", "on", "with"})
"""Prepositions that a follow-up may use in place of another, and mean the same."""
_LONGEST = 20
"""A longer message brings its own context."""
_SHORT_LEAD = 2
_SAME, _ALIKE, _ANY = 3, 2, 1


@dataclass(frozen=True)
class _Part:
    span: Span
    kinds: dict[Hashable, int]
    """What it is, each with how narrow a kind that is."""
    is_value: bool = False


def is_follow_up(text: Text, clues: Clues | None) -> bool:
    """Whether a message needs the earlier turns. `clues` are None where there is no graph."""
    if not 0 < len(text.words) <= _LONGEST:
        return False
    start, rest = _opening(text), " ".join(text.words[_lead(text) :])
    if _INSTEAD.match(rest) or _pronoun(text, clues) is not None:
        return True
    if not clues:
        return start > 0 and len(text.words) - start <= 4
    body = Text(" ".join(text.words[start:]))
    asks = body.request or body.asks_whether or not {*QUESTION_WORDS}.isdisjoint(body.words)
    subjects = places_of(x for x in clues.terms if x.strength >= LIKELY) & {*text.content}
    subjects -= places_of(x for x in clues.mentions if x.confidence >= SURE)
    if asks:
        return start > 0 and not subjects
    has_value = bool(clues.mentions or clues.numbers or strangers(clues))
    others = {*range(len(text.words))} - places_of([*clues.mentions, *clues.numbers])
    others -= {at for span in strangers(clues) for at in span.places}
    is_read = len(others) <= 1 or all(is_english(text.words[at]) for at in others)
    is_fragment = not subjects and is_read and (has_value or len(text.words) == 1)
    return start > 0 or is_fragment or "instead" in text.words


def with_parts_replaced(earlier: Clues, later: Clues) -> str | None:
    """The earlier question with the follow-up's parts, if each clearly replaces one of its own."""
    return _replaced(earlier, later, _ALIKE)


def guesses(earlier: Clues, later: Clues, reply: Clues) -> Iterator[str]:
    """Other questions that the follow-up may be. `reply` is what the earlier one was answered."""
    text, start = later.text, _opening(later.text)
    at = _pronoun(text, later)
    if at is not None:
        is_vague = text.words[at] in _POINTING and at + 1 not in text.content  # `how many is that`
        is_plural = text.words[at] in _PLURAL or is_vague
        names = [] if text.words[at] == "one" else _only_name(reply)
        names += [] if is_plural else _only_name(earlier)
        for meant in filter(None, (*names, _description(earlier))):
            yield _in_place_of_pronoun(later, at, meant)
        return
    body = [x for x in range(start, len(text.words)) if text.words[x] not in _FILLER]
    tail = next((x for x in body if text.words[x] not in ("the", "those")), None)
    if tail is not None and _parts(later):
        added = text.shown(Span.of(tail, body[-1] + 1))
        yield f"{earlier.text.typed.rstrip(' ?.!')} {added}?"
    if loosely := _replaced(earlier, later, _ANY):
        yield loosely


def _lead(text: Text) -> int:
    found = _LEAD.match(" ".join(text.words))
    return len(found[0].split()) if found else 0


def _opening(text: Text) -> int:
    """How many of the first words only tie it to the last turn: `and what about`."""
    rest = " ".join(text.words[_lead(text) :])
    found = _INSTEAD.match(rest) or _NARROWER.match(rest)
    return _lead(text) + (len(found[0].split()) if found else 0)


def _pronoun(text: Text, clues: Clues | None) -> int | None:
    """The place of the first pronoun, if nothing before it could be what it stands for."""
    start = _opening(text)
    names = places_of(x for x in clues.mentions if x.confidence >= LIKELY) if clues else set()
    names |= {at for at in range(len(text.words)) if text.is_capitalized(at)}
    nouns = [x for x in clues.terms if x.meaning.sense in ("noun", "role")] if clues else []
    for at, word in enumerate(text.words):
        last = text.words[at - 1] if at else ""
        is_pronoun = word in _PRONOUNS and (word != "one" or last == "which")
        is_pointing = word in _POINTING and last in (*PREPOSITIONS, "is")
        is_idiom = _IDIOM.match(" ".join(text.words[at:]))
        if (is_pronoun or is_pointing) and at not in names and not is_idiom:
            if re.search(r"[.?!]\s", text.before(Span.of(at, at + 1))):
                return None  # An earlier sentence of this message has what it stands for.
            before = {*range(start, at)}
            said = {x.span.end for x in nouns if x.span.start in before & {*text.content}}
            # `the most cities they supply`, but not `which cities do they supply`
            is_asked = said and text.words[at - 1] in (*AUXILIARIES, *PREPOSITIONS)
            is_asked = is_asked and len(before & {*text.content}) <= _SHORT_LEAD
            is_clause = any(text.words[x] in _JOINING for x in before - {start})
            following = "".join(text.words[at + 1 : at + 2])
            is_defined = following in ("who", "that", "with") or following.endswith("ing")
            is_owned = said and (word in _POSSESSIVE or not is_asked)
            return None if before & names or is_clause or is_defined or is_owned else at
    return None


def _parts(clues: Clues) -> list[_Part]:
    """Values, numbers, superlatives and the graph's words. They do not overlap."""
    kinds: dict[Span, dict[Hashable, int]] = {}

    def note(span: Span, *found: tuple[Hashable, int]) -> None:
        kinds.setdefault(span, {}).update(found)

    for x in sorted(clues.mentions, key=lambda x: (-len(x.span.places), -x.confidence)):
        if x.attribute.is_time and x.confidence > 0.5:
            note(x.span, ("time", _SAME))
        elif x.confidence > 0.5 and not x.attribute.is_number:
            note(x.span, (x.attribute, _SAME), (x.attribute.noun, _ALIKE), ("name", _ANY))
    for number in clues.numbers:
        note(number.span, (("number", number.is_size), _ALIKE), ("number", _ANY))
    for span in strangers(clues):
        note(span, ("name", _ANY), ("stranger", _ANY))
    values = {*kinds}
    for term in (x for x in clues.terms if x.meaning.sense in _ENDS and x.is_whole):
        note(term.span, ("superlative", _ALIKE))
    for cue in clues.cues:
        note(cue.span, ("function" if cue.kind in FUNCTIONS else _ENDS.get(cue.kind, cue), _ALIKE))
    for term in sorted(clues.terms, key=lambda x: (-len(x.span.places), -x.strength)):
        if term.strength >= SURE and term.span.places & {*clues.text.content}:
            sense = term.meaning.sense
            note(term.span, ((sense, owner_of(term)), _SAME), (sense, _ALIKE))
    parts, taken = list[_Part](), set[int]()
    for span, found in kinds.items():
        if taken.isdisjoint(span.places):
            parts.append(_Part(span, found, span in values))
            taken |= span.places
    return sorted(parts, key=lambda part: part.span.start)


_ENDS = dict.fromkeys(("highest", "lowest", "latest", "earliest", "most", "least"), "superlative")


def _replaced(earlier: Clues, later: Clues, least: int) -> str | None:
    old, new, start = earlier.text, later.text, _opening(later.text)
    if _NARROWER.match(" ".join(new.words[_lead(new) :])) or _pronoun(new, later) is not None:
        return None
    parts = [part for part in _parts(later) if part.span.start >= start]
    if any(part.is_value for part in parts):  # `And for the Seafood category?`
        nouns = {x.owner for x in later.mentions}
        said = places_of(x for x in later.terms if owner_of(x) in nouns and x.strength >= SURE)
    else:
        said = set()
    repeated = {stem for word in old.words for stem in stems(word)} | {*_FILLER, *_COMPARING}
    said |= {at for at, word in enumerate(new.words) if stems(word) & repeated}
    parts = [part for part in parts if part.is_value or not part.span.places <= said]
    if not parts or {*new.content} - {*range(start)} - said - places_of(parts):
        return None
    free, changes = _parts(earlier), dict[Span, str]()
    for part in parts:
        names = [x for x in free if "name" in x.kinds]
        ranked = [(_likeness(old, x, new, part, len(names) == 1), x) for x in free]
        (likeness, *_), partner = max(ranked, key=lambda pair: pair[0], default=((0,), part))
        if likeness < least:
            return None
        free.remove(partner)
        own, other = _with_comparison(new, part), _with_comparison(old, partner)
        is_compared = own != part.span and other != partner.span
        # `before 1997` is not `from 1997`, nor `from Rome` `to Paris`.
        lead = {*new.words[start : part.span.start]} & (PREPOSITIONS | _COMPARING)
        lost = lead - {*old.words[: partner.span.start][-3:], *new.words_of(own) * is_compared}
        lost -= _PLACING if likeness >= _ALIKE else {"for"}
        if part.is_value and len(parts) == 1 and lost:
            return None
        changes[other if is_compared else partner.span] = new.shown(
            own if is_compared else part.span
        )
    return old.replacing(changes)


def _likeness(old: Text, one: _Part, new: Text, other: _Part, is_only: bool) -> tuple[int, ...]:
    """Of equals, the one after the same word wins, and then the last value or the first word."""
    likeness = max((x for kind, x in other.kinds.items() if kind in one.kinds), default=0)
    is_longer = {*old.words_of(one.span)} < {*new.words_of(other.span)}  # `Tom`, then `Tom Hanks`
    is_unplaced = is_only and "stranger" in (*one.kinds, *other.kinds)
    if likeness and (is_longer or is_unplaced):
        likeness = _SAME + is_longer
    follows_alike = old.words[: one.span.start][-1:] == new.words[: other.span.start][-1:]
    return likeness, follows_alike, one.span.start * (1 if one.is_value else -1)


def _with_comparison(text: Text, part: _Part) -> Span:
    """`more than 5`, for the 5."""
    start = part.span.start
    while (
        start and part.is_value and "name" not in part.kinds and text.words[start - 1] in _COMPARING
    ):
        start -= 1
    return Span.of(start, part.span.end) if start < part.span.start else part.span


def _only_name(clues: Clues) -> list[str]:
    names = [x for x in _parts(clues) if "name" in x.kinds and "stranger" not in x.kinds]
    return [clues.text.shown(names[0].span)] if len(names) == 1 else []


def _description(clues: Clues) -> str:
    """`Which firms did Ann found?` asks for `the firms that Ann found`."""
    text, words = clues.text, clues.text.words

    def rest(at: int) -> str:
        return text.shown(Span.of(at, len(words))) if at < len(words) else ""

    start = text.request or (2 if words[:2] == ["how", "many"] else 1)
    if not (text.request or words[0] in ("what", "which", "who") or start == 2) or not rest(start):
        return ""
    if text.request or words[start : start + 2] in (["is", "the"], ["are", "the"]):
        return rest(start + (not text.request))
    if words[0] == "who":
        return f"the people who {rest(1)}"
    ends = [x.span.end for x in clues.terms if x.meaning.sense in ("noun", "role")]
    if not (end := min((x for x in ends if x > start), default=0)):
        return ""
    clause = re.sub(r"^(?:do|does|did|are there)\b ?", "", rest(end))
    noun = text.shown(Span.of(start, end))
    is_phrase = not clause or clause.split()[0] in PREPOSITIONS
    return f"the {noun} {'' if is_phrase else 'that '}{clause}".strip()


def _in_place_of_pronoun(clues: Clues, at: int, meant: str) -> str:
    text, end = clues.text, at + 1
    senses = {"noun", *["attribute"] * (text.words[at] in _POSSESSIVE)}
    if text.words[at] in (*_POSSESSIVE, *_POINTING, "those", "these"):
        named = places_of(x for x in clues.terms if x.meaning.sense in senses)
        while end in text.content and (end in named or text.words[end] in ("number", "numbers")):
            end += 1
    if text.words[at] == "one":
        meant = f"of {meant}"
    if text.words[at] in _POSSESSIVE and end > at + 1:
        meant = f"the {text.shown(Span.of(at + 1, end))} of {meant}"
    changes = {Span.of(at, end): meant}
    if start := _opening(text):
        changes[Span.of(0, start)] = ""
    return text.replacing(changes).lstrip(" ,")
