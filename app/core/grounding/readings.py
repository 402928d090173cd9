"""Turns a sketch into question trees: what is asked about, and what is asked of it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from ..glossary.vocabulary import Attribute
from ..questions import tree as q
from .clues import SURE, Clues
from .cues import FUNCTIONS, Cue, Kind
from .layout import Layout, NoSense, Target
from .mention import Mention
from .sketches import WORD, Place, Sketch, Use
from .text import Span

_OTHER_ROOT, _UNNAMED_ROOT = 3.0, 2.5
_LOOSE_END, _NESTED, _IDLE = 0.7, 1.0, 0.2
_IDENTIFYING = 0.95
"""The share of distinct values at which a name tells which node is meant."""


@dataclass(frozen=True)
class Reading:
    question: q.Question
    score: float
    used: frozenset[int]
    """The places of the words that it explains."""
    mentions: tuple[Mention, ...]
    echoes: bool
    """Whether it only gives back the thing that the question named."""


def readings(sketch: Sketch, clues: Clues) -> Iterator[Reading]:
    """One for each node that the question could be about."""
    for root in range(len(sketch.nodes)):
        with suppress(NoSense):
            yield _Reader(Layout(sketch, clues.text, root), clues).read()


class _Reader:
    """Applies the cues and numbers that the sketch left, one kind after another."""

    def __init__(self, layout: Layout, clues: Clues) -> None:
        self.layout, self.sketch, self.text = layout, layout.sketch, clues.text
        self.root, self.named = layout.root, layout.named
        self.score, self.used = self.sketch.score, set(self.sketch.used)
        self.cues = [x for x in clues.cues if not x.span.places <= self.used]
        self.numbers = [x for x in clues.numbers if self.used.isdisjoint(x.span.places)]
        self.size, self.echoes = self._size(), False

    def read(self) -> Reading:
        self._denials()
        for use in [x for x in self.named if x.attribute.kind == "flag" and not x.place.is_edge]:
            self._require(use, "=", True)
        self._thresholds()
        if self.text.asks_whether:
            question: q.Question = q.Whether(self.layout.things(self.root.at))
        else:
            question = self._grouped() or self._ranked() or self._total() or self._listing()
        if any(isinstance(part, q.Branch) and part.also for part in q.parts(question)):
            self._apply(*self._cues("same"))  # `wrote and directed the same film`
        used = self.used.difference(*(use.span.places for use in self.named))
        score = self.score - self._costs()
        return Reading(question, score, frozenset(used), self.sketch.mentions, self.echoes)

    def _size(self) -> int:
        number = next((x for x in self.numbers if x.is_size), None)
        if not number:
            return 0
        self._explain(number.span.places)
        if self.text.words[: number.span.start][-1:] == ["first"]:  # It is any three, not earliest.
            self.cues = [x for x in self.cues if x.span.end != number.span.start]
            self.used.add(number.span.start - 1)
        return int(number.value)

    def _denials(self) -> None:
        for cue in self._cues("not"):
            target = self.layout.after(cue.span.end)
            if not target or target == Target(self.root):
                self._deny_value(cue)
                continue
            if not target.use or target.place.is_edge:
                self.layout.absent.add(self.layout.parents[self.layout.far(target.place)][1])
            elif target.use.attribute.kind == "flag":
                self._require(target.use, "=", False)
            else:
                self._require(target.use, "missing", None)
            self._apply(cue)

    def _deny_value(self, cue: Cue) -> None:
        """`not in Europe`"""
        layout, places = self.layout, dict(self.sketch.nouns)
        for mention in self.sketch.mentions:
            place, [condition, *_] = places[mention.span], mention.conditions
            if 0 <= mention.span.start - cue.span.end <= 3 and condition.operator == "=":
                if place == self.root:
                    own = layout.conditions[place.at]
                    own[:] = [replace(x, operator="<>") if x == condition else x for x in own]
                else:
                    layout.absent.add(layout.parents[layout.far(place)][1])
                self._apply(cue)
                return

    def _require(self, use: Use, operator: q.Operator, value: object) -> None:
        self.layout.conditions[use.place.at].append(q.Condition(use.attribute, operator, value))
        self.named.remove(use)

    def _thresholds(self) -> None:
        """`customers with at least 3 orders`"""
        layout = self.layout
        for number in (x for x in self.numbers if x.operator in (">", ">=")):
            target = layout.after(number.span.end, 2)
            if not target or target.use or target.place == self.root:
                continue
            self._explain(number.span.places, 2 * WORD)
            owner = layout.parents[layout.far(target.place)][0]
            while owner != self.root.at and self.sketch.nodes[owner].said_at is None:
                owner = layout.parents[owner][0]
            if (least := int(number.value) + (number.operator == ">")) > 1:
                layout.keeps[owner] = q.AtLeast(layout.measure("count", target, owner), least)

    def _grouped(self) -> q.Question | None:
        """`for each customer, how many orders`, `orders per country`"""
        layout, function = self.layout, next(iter(self._cues(*FUNCTIONS)), None)
        if not function or self._cues("highest", "lowest", "latest", "earliest", "top"):
            return None
        for cue in self._cues("each", "by"):
            group, target = layout.after(cue.span.end, 2), layout.after(function.span.end)
            if not (group and target) or group == target or group.place != self.root:
                continue
            if group.use and group.use.attribute.kind in ("category", "year"):
                self.named.remove(group.use)
                self._apply(cue, function)
                measure = layout.measure(FUNCTIONS[function.kind], target)
                return q.Breakdown(measure, group.use.attribute)
            if (
                not group.use
                and cue.kind == "each"
                and self.sketch.nodes[self.root.at].entity.names
            ):
                self._apply(cue, function)
                measure = layout.measure(FUNCTIONS[function.kind], target, self.root.at)
                self.score += _OTHER_ROOT / 2
                return q.ForEach(layout.things(self.root.at), measure)
        return None

    def _ranked(self) -> q.Question | None:
        """Notes which nodes are kept. It gives a question only where values are ranked."""
        adjectives = [x for x in self.named if x.sense in ("most", "least")]
        for use in adjectives:
            noun = self.layout.after(use.span.end, 0)
            if noun and noun.place != use.place and not noun.place.is_edge:
                self.score -= 2 * WORD  # `the oldest car` is not about its owner's age.
            self._keep(Target(use.place, use), None, use.sense == "most", use.span)
        if adjectives:
            self._apply(*self._cues("top"))
        for cue in reversed(
            self._cues("highest", "lowest", "latest", "earliest") or self._cues("top")
        ):
            if cue.kind in ("latest", "earliest"):
                self._by_time(cue)
            elif question := self._by_amount(cue):
                return question
        return None

    def _best(self, at: int, score: Attribute | q.Measure, highest: bool) -> None:
        """Of several superlatives, a size goes with the one that is asked about."""
        keeps = self.layout.keeps
        if isinstance(keeps.get(at), q.Best):
            raise NoSense
        keeps[at] = q.Best(score, highest, self.size or 1)
        if self.root.at in keeps:
            inner = {x: y for x, y in keeps.items() if x != self.root.at and isinstance(y, q.Best)}
            keeps |= {x: replace(y, size=1) for x, y in inner.items()}

    def _by_time(self, cue: Cue) -> None:
        """Of the thing that comes next, or else of the one that is asked about."""
        target = self.layout.after(cue.span.end, 3)
        dates = [x for x in self.named if x.attribute.is_time and not x.place.is_edge]
        places = [target.place] if target and not target.place.is_edge else []
        for place in (*places, *(x.place for x in dates), self.root):
            entity = self.sketch.nodes[place.at].entity
            if isinstance(self.layout.keeps.get(place.at), q.Best):
                return
            said = [x for x in dates if x.place == place][-1:]
            for time in filter(None, (*(x.attribute for x in said), entity.time, *entity.times)):
                self._apply(cue, *self._cues("top"))
                self._best(place.at, time, cue.kind == "latest")
                for use in said:  # Unless it is the date that is asked for.
                    if use.span.start > max(cue.span.start - 3, self.layout.first_said):
                        self.named.remove(use)
                return

    def _by_amount(self, cue: Cue) -> q.Question | None:
        layout, start = self.layout, cue.span.end
        if cue.kind == "top":
            start = next((x.span.end for x in self._cues("by") if x.span.start > start), 0)
        functions = [x for x in self._cues(*FUNCTIONS) if 0 <= x.span.start - start < 3]
        target = layout.after(start) if start else None
        if target and functions and target != layout.after(functions[-1].span.start - 1, 0):
            target = layout.after(functions[-1].span.end)  # But not in `the highest pet count`.
        if not target:
            return None
        function, use = FUNCTIONS[functions[-1].kind] if functions else None, target.use
        is_own = use and use.attribute.is_ordered and not function
        ranked = target.place.at if is_own and not target.place.is_edge else None
        ranked = layout.ranked(target, cue.span.start) if ranked is None else ranked
        # `most` and `fewest` count things, but `the largest town` is by some property.
        is_count = function or {"most", "least", "fewest", "best", "top"} & {*self._words(cue)}
        if isinstance(layout.keeps.get(ranked), q.Best) or not (is_count or is_own):
            return None
        group = next((x for x in self.named if x.place == self.root), None)
        self._apply(cue, *functions, *self._cues("top"))
        if target.place == self.root and group and not is_own and cue.kind != "lowest":
            self.named.remove(group)  # `which country has the most suppliers`
            measure = layout.measure(
                function or "count", Target(self.root) if use is group else target
            )
            return q.Breakdown(measure, group.attribute, top=self.size or 1)
        is_first = use and use.span.start == layout.first_said and use.attribute.is_number
        is_alone = use and layout.after(use.span.end, 0) != Target(self.root) and not self.size
        if is_own and is_first and is_alone and layout.near(target.place) == self.root.at:
            return q.Total(layout.measure("min" if cue.kind == "lowest" else "max", target))
        if target == Target(self.root):  # `the most popular products`: by whatever they have.
            for edge, _, _ in self.sketch.leaving(self.root.at):
                target = Target(Place(True, edge))
        self._keep(target, function, cue.kind != "lowest", cue.span)
        return None

    def _keep(self, target: Target, function: q.Function | None, highest: bool, said: Span) -> None:
        layout, use = self.layout, target.use
        if use and use.attribute.is_ordered and not function and not target.place.is_edge:
            self.named.remove(use)
            self._best(target.place.at, use.attribute, highest)
            return
        if use and use.attribute.is_number and not function:
            function = "sum" if use.attribute.kind == "amount" else "max" if highest else "min"
        if not (use or target.place.is_edge) and layout.is_identified(target.place.at):
            raise NoSense  # There is only one of it to count.
        ranked = layout.ranked(target, said.start)
        self._best(ranked, layout.measure(function or "count", target, ranked), highest)

    def _total(self) -> q.Question | None:
        layout = self.layout
        for cue in self._cues(*FUNCTIONS):
            if cue.span.start > layout.first_said + (self._words(cue) == ["count"]):  # `pet count`
                break
            target = layout.after(cue.span.end)
            if cue.kind == "count" and layout.is_plural(self.root.at):  # `how many calls lasting`
                said = self.sketch.nodes[self.root.at].said_at
                target = None if said == cue.span.end else target
            if not (target and layout.near(target.place) == self.root.at):
                target = Target(self.root)
            is_number = target.use and target.use.attribute.is_number
            if target.use and not is_number and target.use.gain < SURE * WORD:
                self.score -= _LOOSE_END  # `how many animals` more likely counts pets than species.
            if cue.kind == "count" or is_number:
                self._apply(cue)
                if cue.kind != "count" or not is_number:
                    return q.Total(layout.measure(FUNCTIONS[cue.kind], target))
                is_stored = layout.things(self.root.at).is_single  # `how many doors does it have`
                return None if is_stored else q.Total(layout.measure("sum", target))
        return None

    def _listing(self) -> q.Question:
        layout = self.layout
        asked = [
            x for x in self.named if layout.near(x.place) == self.root.at and self._is_asked(x)
        ]
        shown = [x for x in asked if not x.place.is_edge] or asked[:1]
        of_link = any(x.place.is_edge for x in shown)
        things = layout.things(self.root.at, first=shown[0].place.at if of_link else None)
        for use in shown:
            self.named.remove(use)
        attributes, names = tuple(dict.fromkeys(x.attribute for x in shown)), things.entity.names
        exact = (x for x in layout.conditions[self.root.at] if x.operator in ("=", "during"))
        if (returned := {*attributes} or {*names}) and returned <= {x.attribute for x in exact}:
            # Few ask for what they have just said.
            self.score -= WORD if things.branches and not attributes else 2 * WORD
        self.echoes = layout.is_identified(self.root.at) and not attributes
        is_late = shown and shown[0].span.start > layout.first_said + 3 and not things.is_single
        if is_late and not of_link:  # `the films and their years`
            attributes = tuple(dict.fromkeys((*names, *attributes)))
        is_vague = len(names) == 1 and names[0].values.variety < _IDENTIFYING
        limit = 0 if isinstance(things.keep, q.Best) else self.size
        return q.Listing(
            things, attributes, of_link, limit=limit, whole=is_vague and not attributes
        )

    def _is_asked(self, use: Use) -> bool:
        """Whether it stands where people put what they want back: first, or after `and`."""
        if use.sense == "said":  # `When was she born?`
            return any(x.attribute is use.attribute and x.sense == "attribute" for x in self.named)
        before = self.text.words[max(use.span.start - 2, 0) : use.span.start]
        is_listed = {"and", "their"} & {*before} or self.text.before(use.span).endswith(", ")
        is_first = use.span.start < self.layout.head[0].end
        return use.sense == "attribute" and (is_first or bool(is_listed and use.gain >= 0.8 * WORD))

    def _costs(self) -> float:
        """What is asked about is mostly named first, and nothing is named without a reason."""
        layout, root, head = self.layout, self.root.at, self.layout.head[1]
        cost = sum(use.gain + _IDLE for use in self.named)
        adjectives = {x.place.at for x in self.sketch.named if x.sense in ("most", "least")}
        cost += _NESTED * (len(layout.keeps.keys() - {root} - adjectives) + layout.turned_round)
        nodes = [at for at in range(len(self.sketch.nodes)) if not (self.size and at == root)]
        cost += WORD * sum(layout.is_identified(at) and layout.is_plural(at) for at in nodes)
        if not head or layout.near(head) != root:
            is_named = any(layout.near(place) == root for _, place in self.sketch.nouns)
            cost += _OTHER_ROOT if is_named else _UNNAMED_ROOT
        for at, (_, edge) in layout.parents.items():
            is_end = len(list(self.sketch.leaving(at))) == 1
            is_described = layout.conditions[at] or at in layout.keeps
            if is_end and not is_described and edge not in layout.measured | layout.absent:
                is_named = any(place == Place(False, at) for _, place in self.sketch.nouns)
                cost += _LOOSE_END + WORD * (not is_named and layout.joins_nouns(edge))
        return cost

    def _words(self, cue: Cue) -> list[str]:
        return self.text.words[cue.span.start : cue.span.end]

    def _cues(self, *kinds: Kind) -> list[Cue]:
        return [cue for cue in self.cues if cue.kind in kinds]

    def _apply(self, *cues: Cue) -> None:
        for cue in cues:
            if cue in self.cues:
                self.cues.remove(cue)
                self._explain(cue.span.places)

    def _explain(self, places: frozenset[int], gain: float = WORD) -> None:
        self.used |= places
        self.score += gain
