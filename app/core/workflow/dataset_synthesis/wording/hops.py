"""A link as it is crossed in one direction: its arrow in Cypher, and its clause in English."""

import re
from dataclasses import dataclass

from .attributes import symbol
from .english import Verb, plural
from .vocabulary import Entity, Link

_JOINT = ("acted in", "authored", "directed", "founded", "produced", "starred in", "wrote")
_PARTICIPLE = re.compile(r"(\w+ed|written|born|made|known|in|at|on) ")


@dataclass(frozen=True)
class Clause:
    """What is said of the entities sought, after `Which movies` or `Which movie`."""

    many: str
    one: str
    relative: str | None = None
    """After `the movies that`, where the question's word order would be wrong."""
    short: str | None = None
    """Straight after the noun, with no `that`: `directed by X`."""

    @classmethod
    def of(cls, verb: Verb, rest: str) -> "Clause":
        passive = verb.auxiliary in ("is", "was") and _PARTICIPLE.match(f"{verb.rest} {rest}")
        short = f"{verb.rest} {rest}" if passive else None
        return cls(f"{verb.many} {rest}", f"{verb.one} {rest}", short=short)

    def then(self, words: str) -> "Clause":
        relative, short = (text and f"{text} {words}" for text in (self.relative, self.short))
        return Clause(f"{self.many} {words}", f"{self.one} {words}", relative, short)

    def joined(self, conjunction: str, other: "Clause") -> "Clause":
        return Clause(
            f"{self.many} {conjunction} {other.many}", f"{self.one} {conjunction} {other.one}"
        )

    def after(self, entity: Entity, one: bool = False) -> str:
        """As a relative clause: `who acted in Heat`."""
        if self.short:
            return self.short
        if self.relative:
            return f"that {self.relative}"
        return f"{'who' if entity.is_person else 'that'} {self.one if one else self.many}"


@dataclass(frozen=True)
class Hop:
    link: Link
    forward: bool

    @property
    def source(self) -> Entity:
        return self.link.start if self.forward else self.link.end

    @property
    def target(self) -> Entity:
        return self.link.end if self.forward else self.link.start

    @property
    def back(self) -> "Hop":
        return Hop(self.link, not self.forward)

    @property
    def loops(self) -> bool:
        return self.source is self.target

    @property
    def mutual(self) -> bool:
        return self.loops and self.link.phrasing.mutual

    @property
    def parallel(self) -> bool:
        """Whether one pair of nodes can match more than once."""
        return self.link.pairs < self.link.count or self.mutual

    @property
    def fan(self) -> float:
        """How many targets a source has, on average, if it has any."""
        return self.link.pairs / max(self.link.starts if self.forward else self.link.ends, 1)

    @property
    def branches(self) -> bool:
        return self.fan > 1 or self.mutual

    @property
    def only_target(self) -> bool:
        """Whether the type leads from the source to no other label."""
        return self.link.only_end if self.forward else self.link.only_start

    @property
    def onward(self) -> bool:
        """Whether the hop can be repeated, and never leaves its label."""
        return self.loops and self.forward and self.only_target

    @property
    def shared(self) -> bool:
        """Whether two sources can have several targets in common."""
        return self.branches and self.back.branches and self.verb is not None and not self.mutual

    @property
    def agent(self) -> str | None:
        """What the targets are to the source: its `director`s."""
        return self.link.phrasing.agent if self.only_target and not self.forward else None

    @property
    def joint(self) -> bool:
        """Whether sources that share a target did it together."""
        return self.forward and self.source.is_person and self.link.phrasing.forward.one in _JOINT

    @property
    def possession(self) -> str | None:
        """What a source has one of for each relationship: a `review`, an `outgoing route`."""
        said = self.link.phrasing
        if not said.has_event_noun or not self.only_target or self.mutual:
            return None
        way = "outgoing " if self.forward else "incoming "
        return way * self.loops + said.event

    @property
    def plural_event(self) -> str:
        return plural(self.link.phrasing.event)

    @property
    def along(self) -> str:
        """`following routes in their direction`"""
        way = "either way" if self.mutual else "in their direction"
        return f"following {self.plural_event} {way}"

    @property
    def verb(self) -> Verb | None:
        """Said of the source, with the target as its object."""
        return self.link.phrasing.forward if self.forward else self.link.phrasing.backward

    @property
    def inverts(self) -> bool:
        """Whether `did X direct` reads well. `Does X have a route to` does not."""
        verb = self.link.phrasing.forward
        return verb.one.count(" ") < 2 and verb.one not in ("contains", "has")

    def arrow(self, variable: str = "", length: str = "") -> str:
        middle = f"-[{variable}:{symbol(self.link.type)}{length}]-"
        return middle if self.mutual else f"{middle}>" if self.forward else f"<{middle}"

    def clause(self, source: str, *, inverted: bool = False, several: bool = False) -> Clause:
        """Said of the targets: `were directed by X` or, inverted, `did X direct`."""
        verb = self.link.phrasing.forward
        if not self.forward or self.mutual:
            return Clause.of(verb, source)
        if self.link.phrasing.backward and not inverted:
            return Clause.of(self.link.phrasing.backward, source)
        question = f"{verb.auxiliaries if several else verb.auxiliary} {source} {verb.rest}"
        return Clause(question, question, f"{source} {verb.many if several else verb.one}")

    def having(self, targets: str, *, one: bool = False) -> Clause:
        """Said of the sources: `directed more than 3 movies`."""
        return self.back.clause(targets, several=not one)

    def events(self, source: str) -> str:
        """The relationships at a source: `transfers from account 7`."""
        near, far = self.link.phrasing.prepositions[:: 1 if self.forward else -1]
        others = "" if self.only_target else f" {far} {self.target.nouns}"
        return f"{self.plural_event} {near} {source}{others}"

    def event(self, source: str, target: str, *, several: bool = False) -> str:
        """The relationship between two nodes: `route from airport A to airport B`."""
        said = self.link.phrasing
        start, end = (source, target) if self.forward else (target, source)
        noun = plural(said.event) if several else said.event
        return f"{noun} {said.prepositions[0]} {start} {said.prepositions[1]} {end}"
