"""A sketch hung from one of its nodes: where its parts stand in the question, and its trees."""

from dataclasses import dataclass

from ..glossary.english import singular
from ..glossary.vocabulary import Hop
from ..questions import tree as q
from .sketches import Place, Sketch, Use
from .text import Span, Text

_REACH = 5
"""How many words after a cue its subject may stand."""
_BESIDE = 3


class NoSense(Exception):
    """No tree says this."""


@dataclass(frozen=True)
class Target:
    """What a cue applies to: a property, or else the nodes or relationships themselves."""

    place: Place
    use: Use | None = None


class Layout:
    def __init__(self, sketch: Sketch, text: Text, root: int) -> None:
        self.sketch, self.text, self.root = sketch, text, Place(False, root)
        self.named = list(sketch.named)
        """The properties that are named, and have not been put to use."""
        self.keeps: dict[int, q.Best | q.AtLeast] = {}
        self.conditions = [list(node.conditions) for node in sketch.nodes]
        self.absent: set[int] = set()
        self.measured: set[int] = set()
        """The edges that a measure has taken, and that are therefore no part of the pattern."""
        self.parents: dict[int, tuple[int, int]] = {}
        """For each node but the root: the node before it, and the edge from there."""
        reached = [root]
        for near in reached:
            for edge, _, far in sketch.leaving(near):
                if far not in reached:
                    self.parents[far] = near, edge
                    reached.append(far)

    def far(self, place: Place) -> int:
        """A node itself, or the end of an edge that is further from the root."""
        if not place.is_edge:
            return place.at
        edge = self.sketch.edges[place.at]
        return edge.far if self.parents.get(edge.far, (None,))[0] == edge.near else edge.near

    def near(self, place: Place) -> int:
        return self.parents[self.far(place)][0] if place.is_edge else place.at

    def after(self, place: int, reach: int = _REACH) -> Target | None:
        """What is named next. In `the highest product price`, that is the price."""
        found = [(at, x) for at, x in self._targets() if place <= at <= place + reach]
        match found:
            case [(at, first), (then, second), *_] if then == at + 1 and second.use:
                return second if second.place == first.place else first
        return found[0][1] if found else None

    def _targets(self) -> list[tuple[int, Target]]:
        found = [(use.span.start, Target(use.place, use)) for use in self.named]
        said = [(x.said_at, Place(False, at)) for at, x in enumerate(self.sketch.nodes)]
        said += [(x.said_at, Place(True, at)) for at, x in enumerate(self.sketch.edges)]
        found += [(at, Target(place)) for at, place in said if at is not None]
        return sorted(found, key=lambda pair: pair[0])

    @property
    def first_said(self) -> int:
        named = [use.span.start for use in self.sketch.named]
        return min([*named, *(at for at, _ in self._targets())], default=0)

    @property
    def head(self) -> tuple[Span, Place | None]:
        """The first noun that is asked about. Of `crime locations` or `Ann's phone`, the last."""
        head = None
        for span, place in self.sketch.nouns:
            # `the products ordered`, but not `the product-related orders`
            is_verb = (
                self.text.words[span.start].endswith("ed") and self.text.before(span)[-1:] != "-"
            )
            if head and (is_verb or self.text.words[head[0].end : span.start] not in ([], ["s"])):
                break
            if span.start >= self.text.opening:
                head = span, place
        return self._unnamed_head(head) or head or (Span.of(0, 1), None)

    def _unnamed_head(self, noun: tuple[Span, Place] | None) -> tuple[Span, Place] | None:
        """`Who owns the car?` is about the verb's other end."""
        opening, content = self.text.opening, self.text.content
        if not noun or noun[1].is_edge or self.text.words[opening] not in ("who", "what", "where"):
            return None
        for edge in self.sketch.edges:
            if edge.said_at in (opening, *content[:1]) and (edge.said_at or 0) < noun[0].start:
                named = {place for _, place in self.sketch.nouns}
                for end in {Place(False, edge.near), Place(False, edge.far)} - named:
                    if len(list(self.sketch.leaving(end.at))) == 1:
                        return Span.of(opening, opening + 1), end
        return None

    def ranked(self, target: Target, before: int) -> int:
        """The node that a measure ranks. In `the chef of the inn with most stars`, the inn."""
        at = self.far(target.place)
        while at != self.root.at:
            at = self.parents[at][0]
            said = self.sketch.nodes[at].said_at
            is_definite = said and said < before and self.text.words[said - 1] == "the"
            if is_definite and not self.is_plural(at):
                break
        return at

    def is_plural(self, at: int) -> bool:
        said = self.sketch.nodes[at].said_at
        return said is not None and singular(self.text.words[said]) != self.text.words[said]

    def is_identified(self, at: int) -> bool:
        return any(map(_identifies, self.conditions[at]))

    def joins_nouns(self, edge: int) -> bool:
        """Whether its verb stands between two things, as in `vets involved in a visit`."""
        _, _, _, said, _, sense = self.sketch.edges[edge]
        if said is None or sense != "verb":
            return False
        before = {x for span, x in self.sketch.nouns if 0 <= said - span.end < _BESIDE}
        after = {x for span, x in self.sketch.nouns if 0 < span.start - said <= _BESIDE}
        return bool(before and after - before)

    @property
    def turned_round(self) -> int:
        """Between things of one kind, how often a `from` or a `to` is at the wrong end."""
        count = 0
        for edge in (x for x in self.sketch.edges if x.hop.loops and not x.hop.link.mutual):
            start, end = (edge.near, edge.far) if edge.hop.forward else (edge.far, edge.near)
            for span, place in self.sketch.nouns:
                before = [x for x in self.text.words[: span.start] if x not in ("the", "both")][-1:]
                wrong = {"from": end, "to": start}.get("".join(before))
                is_end = len(list(self.sketch.leaving(place.at))) == 1
                count += not place.is_edge and place.at == wrong and is_end
        return count

    def measure(self, function: q.Function, target: Target, outer: int | None = None) -> q.Measure:
        """Over the target. With `outer`, for each such node, by the edges that lead to it."""
        place, use = target.place, target.use
        if use in self.named:
            self.named.remove(use)
        attribute = use.attribute if use else None
        if function != "count" and not (attribute and attribute.is_number):
            raise NoSense
        if attribute and attribute.values.stored == "list":  # It would count lists, not items.
            raise NoSense
        of_link = place.is_edge and bool(use or self.sketch.edges[place.at].sense == "event")
        node = self.near(place) if outer is None else self.far(place)
        things = self.things(node, outer=outer, first=place.at if of_link else None)
        if outer is not None and not q.route_to_outer(things):
            raise NoSense
        while outer is not None and node != outer:
            node, edge = self.parents[node]
            self.measured.add(edge)
        return q.Measure(function, things, attribute, of_link)

    def things(
        self,
        at: int,
        came_from: int | None = None,
        *,
        outer: int | None = None,
        first: int | None = None,
    ) -> q.Things:
        """A node and all that hangs from it. `first` is the edge to put first."""
        entity, keep = self.sketch.nodes[at].entity, self.keeps.get(at)
        if at == outer:
            return q.Things(entity, outer=True)
        beside: dict[int, list[tuple[int, Hop]]] = {}
        for edge, hop, far in sorted(self.sketch.leaving(at), key=lambda x: x[0] != first):
            if far != came_from:
                beside.setdefault(far, []).append((edge, hop))
        beside = {far: x for far, x in beside.items() if self.measured.isdisjoint(dict(x))}
        is_first = first is None or any(edges[0][0] == first for edges in beside.values())
        if not is_first or first in self.absent or (keep and (first, outer) != (None, None)):
            raise NoSense
        branches = (self._branch(x, self.things(far, at, outer=outer)) for far, x in beside.items())
        key = next(filter(_identifies, self.conditions[at]), None)
        names = (((key.attribute, key.value),),) if key else ()
        rest = tuple(x for x in self.conditions[at] if x is not key)
        return q.Things(entity, names, rest, tuple(branches), keep)

    def _branch(self, edges: list[tuple[int, Hop]], far: q.Things) -> q.Branch:
        (edge, hop), *others = edges
        is_denied = not self.absent.isdisjoint(dict(edges))
        if others[1:] or any(is_denied or self.sketch.edges[x].conditions for x, _ in others):
            raise NoSense
        inside = (part for part in q.parts(far) if isinstance(part, q.Things))
        if edge in self.absent and any(things.outer or things.keep for things in inside):
            raise NoSense
        also = others[0][1] if others else None
        conditions, is_absent = self.sketch.edges[edge].conditions, edge in self.absent
        return q.Branch(hop, far, conditions, is_absent, also, may_return=bool(far.keep))


def _identifies(condition: q.Condition) -> bool:
    attribute = condition.attribute
    is_stored = not (attribute.is_number or attribute.formula)
    return condition.operator == "=" and attribute.values.variety == 1 and is_stored
