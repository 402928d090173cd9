"""Joins a question's clues into small connected patterns, by a beam search from left to right.

A sketch gains for each word that it explains, and pays for each relationship that it needs and
that the question does not mention.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from heapq import nlargest
from itertools import groupby
from math import log1p
from typing import NamedTuple

from ..glossary.vocabulary import Attribute, Entity, Hop, Link, Vocabulary
from ..questions.tree import Condition
from .clues import Clues
from .lexicon import Sense, Term
from .mention import Mention, Owner
from .text import FUNCTION_WORDS, QUESTION_WORDS, SMALL_WORDS, Span, Text

MOST_NODES = 6
_BEAM = 40
_MOST_PATHS = 12
WORD = 2.0
"""What explaining one word is worth. The other gains and costs are in proportion to it."""
_PHRASE, _VALUE, _NAMED_VALUE = 0.6, 2.0, 1.5
_UNSAID, _JUMP, _AGAIN, _BACK = 0.8, 0.5, 1.1, 1.2
_SOMEONE_ELSE = ("someone", "somebody", "anyone", "anybody")
_ASKED = 2.0
_NEAR = 5
"""How many words from its value a property's name may stand."""


class Place(NamedTuple):
    """A node or an edge of a sketch."""

    is_edge: bool
    at: int


class Node(NamedTuple):
    entity: Entity
    said_at: int | None = None
    """The place of its noun in the question."""
    conditions: tuple[Condition, ...] = ()


class Edge(NamedTuple):
    near: int
    hop: Hop
    far: int
    said_at: int | None = None
    conditions: tuple[Condition, ...] = ()
    sense: Sense | None = None


class Use(NamedTuple):
    """A property that the question names, or gives a value for."""

    place: Place
    attribute: Attribute
    span: Span
    sense: Sense | None
    """None for a value."""
    gain: float = 0


@dataclass(frozen=True)
class Sketch:
    nodes: tuple[Node, ...] = ()
    edges: tuple[Edge, ...] = ()
    named: tuple[Use, ...] = ()
    """The properties that are named, and have no value."""
    given: tuple[Use, ...] = ()
    """The values whose property is not named."""
    nouns: tuple[tuple[Span, Place], ...] = ()
    """Every noun, property and value, in the question's order."""
    mentions: tuple[Mention, ...] = ()
    focus: int = 0
    used: frozenset[int] = frozenset()
    score: float = 0

    def plus(self, gain: float) -> "Sketch":
        return replace(self, score=self.score + gain)

    def with_node(self, at: int, node: Node, gain: float = 0) -> "Sketch":
        nodes = (*self.nodes[:at], node, *self.nodes[at + 1 :])
        return replace(self, nodes=nodes, focus=at, score=self.score + gain)

    def with_edge(self, at: int, edge: Edge, gain: float = 0) -> "Sketch":
        edges = (*self.edges[:at], edge, *self.edges[at + 1 :])
        return replace(self, edges=edges, score=self.score + gain)

    def noting(self, span: Span, place: Place) -> "Sketch":
        return replace(self, nouns=(*self.nouns, (span, place)))

    def extended(self, near: int, hop: Hop) -> "Sketch":
        nodes, far = (*self.nodes, Node(hop.target)), len(self.nodes)
        edges = (*self.edges, Edge(near, hop, far))
        # A second customer of one order can only be the first again.
        is_back = not hop.loops and any(x == hop for _, x, _ in self.leaving(near))
        score = self.score - unsaid_cost(hop.link) - is_back * (_BACK if hop.branches else 3)
        return replace(self, nodes=nodes, edges=edges, focus=far, score=score)

    def leaving(self, node: int) -> Iterator[tuple[int, Hop, int]]:
        """Each edge at a node: its index, its hop from there, and its other end."""
        for at, edge in enumerate(self.edges):
            if node in (edge.near, edge.far):
                is_near = edge.near == node
                yield at, edge.hop if is_near else edge.hop.back, edge.far if is_near else edge.near


def unsaid_cost(link: Link) -> float:
    """Of several links between two kinds, the commonest is the likeliest to go without saying."""
    commonest = max(other.count for other in (link, *link.rivals))
    return (
        _UNSAID + 0.3 * (link.start is link.end) + 0.1 * log1p(commonest / max(link.count, 1) - 1)
    )


class Sketcher:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._hops = vocabulary.hops
        self._paths = cache(self._find_paths)

    def sketches(self, clues: Clues) -> list[Sketch]:
        beam = [Sketch()]
        every: list[Term | Mention] = [*clues.terms, *_plausible(clues)]
        every.sort(key=lambda clue: clue.span.start)
        for _, starting in groupby(every, key=lambda clue: clue.span.start):
            grown = {_key(sketch): sketch for sketch in beam}
            for clue in starting:
                gain = _gain(clue, clues)
                for sketch in beam:
                    if sketch.used.isdisjoint(clue.span.places):
                        used = sketch.used | clue.span.places
                        before = replace(sketch, used=used, score=sketch.score + gain)
                        for after in self._apply(before, clue, gain, clues.text):
                            if after.score >= grown.get(key := _key(after), after).score:
                                grown[key] = after
            beam = nlargest(_BEAM, grown.values(), key=lambda sketch: sketch.score)
        return [sketch for sketch in beam if sketch.nodes]

    def _apply(
        self, sketch: Sketch, clue: Term | Mention, gain: float, text: Text
    ) -> Iterator[Sketch]:
        span = clue.span
        if isinstance(clue, Mention):
            for placed, place in self._owners(sketch, clue.owner):
                yield from _with_value(placed.noting(span, place), place, clue)
            return
        sense = clue.meaning.sense
        match clue.meaning.subject:
            case Entity() as entity:
                is_pronoun = text.words[span.start] in QUESTION_WORDS
                for placed in self.nodes(sketch, entity):
                    said = placed.nodes[placed.focus].said_at
                    if said is not None and text.words[span.start] in _SOMEONE_ELSE:
                        continue
                    noted = placed.noting(span, Place(False, placed.focus))
                    yield noted if is_pronoun else _with_noun(placed, placed.focus, span, gain)
            case Hop() as hop:
                for placed, at, target in self._edges(sketch, hop, sense):
                    edge = placed.edges[at]
                    if edge.sense:  # `the actors who acted in it`
                        placed = placed.with_edge(at, edge._replace(said_at=span.start), -gain / 4)
                    else:
                        refund = (unsaid_cost(hop.link) - _UNSAID / 2) * min(1.5 * clue.strength, 1)
                        placed = placed.with_edge(
                            at, edge._replace(said_at=span.start, sense=sense), refund
                        )
                    placed = replace(placed, focus=target)
                    placed = placed.noting(span, Place(True, at)) if sense == "event" else placed
                    yield _with_noun(placed, target, span, 0) if sense == "role" else placed
            case (owner, attribute):
                for placed, place in self._owners(sketch, owner):
                    placed = placed.noting(span, place) if sense == "attribute" else placed
                    yield _with_property(placed, Use(place, attribute, span, sense, gain))

    def nodes(self, sketch: Sketch, entity: Entity) -> Iterator[Sketch]:
        """Each way to have a node of a kind as the focus: one that is there, or a new one."""
        if not sketch.nodes:
            yield replace(sketch, nodes=(Node(entity),))
        for at, node in enumerate(sketch.nodes):
            start = sketch if at == sketch.focus else sketch.plus(-_JUMP)
            if node.entity is entity:
                yield replace(start, focus=at)
            for path in self._paths(node.entity, entity):
                if len(sketch.nodes) + len(path) <= MOST_NODES:
                    grown, near = start, at
                    for hop in path:
                        grown = grown.extended(near, hop)
                        near = grown.focus
                    yield grown

    def _edges(
        self, sketch: Sketch, hop: Hop, sense: Sense | None = None
    ) -> Iterator[tuple[Sketch, int, int]]:
        """Each way to have an edge that no word has claimed: its index, and the hop's target."""
        is_role = sense == "role"
        for at, edge in enumerate(sketch.edges):
            if edge.hop.link is hop.link and (
                not edge.sense or (edge.sense != sense and not hop.loops)
            ):
                ends = [(edge.near, edge.far), (edge.far, edge.near)]
                for source, target in ends if hop.link.mutual else [ends[edge.hop != hop]]:
                    yield sketch.plus(-_JUMP * (source != sketch.focus and not is_role)), at, target
        for way in dict.fromkeys((hop, hop.back)):
            is_awry = way != hop and not is_role
            for placed in self._sources(sketch, way.source):
                near, at = placed.focus, len(placed.edges)
                if len(placed.nodes) < MOST_NODES:
                    grown = placed.extended(near, way).plus(-_JUMP * is_awry)
                    yield grown, at, grown.focus if way == hop else near
                    if is_role and hop.link.mutual:
                        yield grown, at, near
                for _, other, far in placed.leaving(near):  # `wrote and directed it`
                    if other.target is way.target and other.link is not hop.link:
                        edges = (*placed.edges, Edge(near, way, far))
                        twice = replace(placed, edges=edges).plus(
                            -unsaid_cost(hop.link) - _JUMP / 2
                        )
                        yield twice, at, far if way == hop else near

    def _sources(self, sketch: Sketch, entity: Entity) -> Iterator[Sketch]:
        """As `nodes`, but no more than one step from what is there."""
        return (x for x in self.nodes(sketch, entity) if len(x.nodes) <= len(sketch.nodes) + 1)

    def _owners(self, sketch: Sketch, owner: Owner) -> Iterator[tuple[Sketch, Place]]:
        if isinstance(owner, Entity):
            yield from ((x, Place(False, x.focus)) for x in self.nodes(sketch, owner))
            return
        there = [at for at, edge in enumerate(sketch.edges) if edge.hop.link is owner]
        yield from ((sketch, Place(True, at)) for at in there)
        if not there:
            yield from ((x, Place(True, at)) for x, at, _ in self._edges(sketch, Hop(owner)))

    def _find_paths(self, start: Entity, end: Entity) -> list[tuple[Hop, ...]]:
        """The shortest ways between two kinds, and between two of one kind those of two steps."""
        found: list[tuple[Hop, ...]] = []
        paths: list[tuple[Hop, ...]] = [(hop,) for hop in self._hops[start]]
        for length in (1, 2, 3):
            found += [path for path in paths if path[-1].target is end]
            if length == 3 or (found and (length == 2 or start is not end)):
                break
            further = (path for path in paths if path[-1].target not in (start, end))
            paths = [(*path, hop) for path in further for hop in self._hops[path[-1].target]]
        return sorted(found, key=lambda x: sum(unsaid_cost(hop.link) for hop in x))[:_MOST_PATHS]


def _key(sketch: Sketch) -> object:
    return sketch.nodes, sketch.edges, sketch.named, sketch.focus, sketch.used


def _plausible(clues: Clues) -> list[Mention]:
    """A doubtful value counts only if its property or its owner is named too."""
    subjects = [term.meaning.subject for term in clues.terms]
    return [
        x
        for x in clues.mentions
        if x.confidence > 0.5
        or (x.owner, x.attribute) in subjects
        or (x.owner in subjects and x.confidence >= 0.3)
    ]


def _gain(clue: Term | Mention, clues: Clues) -> float:
    small = SMALL_WORDS if isinstance(clue, Mention) else FUNCTION_WORDS
    words = sum(clues.text.words[at] not in small for at in clue.span.places) or 1
    worth = WORD * words + _PHRASE * (words - 1)
    is_noun = isinstance(clue, Term) and clue.meaning.sense == "noun"
    if is_noun and clue.span.start == clues.asked:  # Leaving it out would answer something else.
        worth *= _ASKED
    return (
        (worth + _VALUE) * clue.confidence if isinstance(clue, Mention) else worth * clue.strength
    )


def _with_noun(sketch: Sketch, at: int, span: Span, gain: float) -> Sketch:
    node, sketch = sketch.nodes[at], sketch.noting(span, Place(False, at))
    if node.said_at is None:
        return sketch.with_node(at, node._replace(said_at=span.start))
    is_apposed = span.start - node.said_at <= 3  # `who are the people`
    return sketch.plus(0 if is_apposed else -min(_AGAIN, gain) if gain else -_AGAIN)


def _partner(uses: tuple[Use, ...], use: Use) -> Use | None:
    for other in uses:
        gap = max(use.span.start - other.span.end, other.span.start - use.span.end)
        is_same = other.place == use.place and other.attribute is use.attribute
        if is_same and gap < _NEAR and other.sense not in ("most", "least"):
            return other
    return None


def _with_property(sketch: Sketch, use: Use) -> Sketch:
    value = _partner(sketch.given, use)
    if value and use.sense not in ("most", "least") and use.span.start - value.span.end <= 2:
        given = tuple(x for x in sketch.given if x is not value)
        return replace(
            sketch, given=given, score=sketch.score + _NAMED_VALUE * min(use.gain / WORD, 1)
        )
    return replace(sketch, named=(*sketch.named, use))


def _with_value(sketch: Sketch, place: Place, mention: Mention) -> Iterator[Sketch]:
    holder: Node | Edge = (sketch.edges if place.is_edge else sketch.nodes)[place.at]
    earlier = [x for x in holder.conditions if x.attribute is mention.attribute]
    is_exact = [x.operator in ("=", "during") for x in (*earlier, *mention.conditions)]
    if earlier and any(is_exact):
        return
    use = Use(place, mention.attribute, mention.span, None)
    sketch = replace(sketch, mentions=(*sketch.mentions, mention))
    if name := _partner(sketch.named, use):
        named = tuple(x for x in sketch.named if x is not name)
        sketch = replace(
            sketch, named=named, score=sketch.score + _NAMED_VALUE * min(name.gain / WORD, 1)
        )
    elif earlier:  # The other end of a range.
        sketch = sketch.plus(_NAMED_VALUE)
    else:
        is_guess = mention.confidence <= 0.5
        sketch = replace(sketch, given=(*sketch.given, use)).plus(-0.8 * is_guess)
    holder = holder._replace(conditions=(*holder.conditions, *mention.conditions))
    if isinstance(holder, Edge):
        yield sketch.with_edge(place.at, holder)
    else:
        yield sketch.with_node(place.at, holder)
