"""How a relationship type reads in a sentence, from either end."""

import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from .english import PREPOSITIONS, Verb, a, is_plural, singular, spelled, stems, words

_LINK_NOUNS = frozenset(
    [
        "connection",
        "edge",
        "flight",
        "link",
        "message",
        "path",
        "payment",
        "road",
        "route",
        "transaction",
        "trip",
    ]
)
_ADJECTIVES = frozenset(
    ["adjacent", "close", "equal", "friends", "near", "next", "part", "similar"]
)
_MUTUAL = re.compile(r".* with$|is (adjacent|married|related|similar) to|is a (friend|sibling) of")
_JOINED = {"signin": "sign", "login": "log"}


@dataclass(frozen=True)
class Phrasing:
    forward: Verb
    """Said of the start node: `directed`."""
    backward: Verb | None
    """Said of the end node, where English has a way: `was directed by`."""
    event: str
    """What one such relationship is called: `transfer`, or else `ACTED_IN relationship`."""
    prepositions: tuple[str, str] = ("from", "to")
    agent: str | None = None
    """What the start node is to the end node: `director`."""

    @property
    def has_event_noun(self) -> bool:
        return not self.event.endswith(" relationship")

    @property
    def mutual(self) -> bool:
        """Whether the words say nothing of a direction."""
        return bool(_MUTUAL.fullmatch(self.forward.one))


def literal_phrasing(name: str) -> Phrasing:
    """Never elegant, and never wrong."""
    return _noun(f"{name if name.isupper() else spelled(name)} relationship")


def phrasing(name: str, start: str, end: str) -> Phrasing:
    spoken = _without_labels(words(name), words(start), words(end))
    if "".join(stems(spoken[0])[-1:] + spoken[1:2]) in _JOINED:
        spoken = ["".join(stems(spoken[0])[-1:] + spoken[1:2])]
    plain = literal_phrasing(name)
    if not name.isascii():
        return plain
    return _from_lexicon(spoken, plain) or _from_grammar(spoken, plain) or plain


def _noun(event: str) -> Phrasing:
    return Phrasing(Verb.of(f"has {a(event)} to"), Verb.of(f"has {a(event)} from"), event)


def _without_labels(spoken: list[str], start: list[str], end: list[str]) -> list[str]:
    """PersonOwnAccount is `own`, and HAS_GENRE is `has` when it ends at a Genre."""
    if len(spoken) > len(end) and spoken[-len(end) :] == end:
        spoken = spoken[: -len(end)]
    if spoken[: len(start)] == start and spoken[len(start) :] and spoken[-1] not in PREPOSITIONS:
        spoken = spoken[len(start) :]
    return spoken


@cache
def _lexicon() -> dict[str, list[str]]:
    lines = Path(__file__).with_name("verbs.txt").read_text(encoding="utf-8").splitlines()
    rows = ([cell.strip() for cell in line.split("|")] for line in lines if line[0] != "#")
    return {base: cells for base, *cells in rows}


def _from_lexicon(spoken: list[str], plain: Phrasing) -> Phrasing | None:
    first, rest = spoken[0], " ".join(spoken[1:])
    base = next((stem for stem in stems(first) if stem in _lexicon()), None)
    if base is None:
        return None
    said, inverse, agent, event = _lexicon()[base]
    bare = _JOINED.get(base, base)
    forward = Verb.of(said, bare)
    backward = None if inverse == "-" else Verb.of(inverse or f"was {said} by")
    known = replace(plain, forward=forward, backward=backward, agent=agent or None)
    if event:
        noun, before, after = event.split()
        known = replace(known, event=noun, prepositions=(before, after))
    if rest == "by" and backward and backward.one.endswith(" by"):
        return replace(plain, forward=backward, backward=forward)
    if rest and not (rest in PREPOSITIONS and " " in said):
        return None
    if rest and not said.endswith((f" {rest}", f" {rest}to")):
        # WORKS_ON is not "works at": keep the verb, and take the type's own preposition.
        if said.count(" ") > 1 or first == base or base == "connect":
            return None
        return replace(plain, forward=Verb.of(f"{first} {rest}", bare), backward=None)
    if first != base and said.count(" ") < 2 and is_plural(first) != (forward.auxiliary == "does"):
        # The type's own tense wins: WORKED_AT is not "works at".
        own = " ".join([first, *said.split()[1:]])
        past = f"was {first} by" if own.endswith("ed") else None
        return replace(known, forward=Verb.of(own, bare), backward=Verb.of(past) if past else None)
    return known


def _from_grammar(spoken: list[str], plain: Phrasing) -> Phrasing | None:
    def said(forward: str, backward: str | None = None) -> Phrasing:
        inverse = Verb.of(backward) if backward else None
        return replace(plain, forward=Verb.of(forward), backward=inverse)

    if spoken[0] == "is" and spoken[-1] in PREPOSITIONS:
        spoken = [word for word in spoken[1:] if word not in ("a", "an")]
    first, last, phrase = spoken[0], spoken[-1], " ".join(spoken)
    if phrase in ("has", "have"):
        return said("has", "belongs to")
    if first == "has" and last not in PREPOSITIONS:
        role = phrase.removeprefix("has ")
        return None if role.endswith("ed") else said(f"has as {role}", f"is {a(role)} of")
    if singular(phrase) in _LINK_NOUNS or (singular(first) in _LINK_NOUNS and spoken[1:] == ["to"]):
        return _noun(singular(first))
    if phrase in ("friend", "friends"):
        return said("is friends with")
    if phrase in ("at", "in", "on", "from"):
        return said(f"is {phrase}")
    if last in PREPOSITIONS and len(spoken) > 1:
        if first == "born":
            return said(f"was {phrase}")
        if first.endswith("ed") or first in _ADJECTIVES:
            return said(f"is {phrase}")
        if last == "of":
            return said(f"is {a(phrase)}")
        return said(phrase) if is_plural(first) and first != "has" else None
    if len(spoken) == 1 and first.endswith("ed") and len(first) > 4:
        return said(first, f"was {first} by")
    return None
