"""A link as it is crossed in one direction: its arrow in Cypher, and its clause in English."""

from dataclasses import dataclass

from ....graphdb.cypher import quote
from .english import Verb, plural
from .vocabulary import Entity, Link


@dataclass(frozen=True)
class Clause:
    """What is said of the entities sought, after `Which movies` or `Which movie`."""

    many: str
    one: str
    relative: str | None = None
    """After `the movies that`, where the question's word order would be wrong."""

    @classmethod
    def of(cls, verb: Verb, rest: str) -> "Clause":
        return cls(f"{verb.many} {rest}", f"{verb.one} {rest}")

    def then(self, words: str) -> "Clause":
        relative = self.relative and f"{self.relative} {words}"
        return Clause(f"{self.many} {words}", f"{self.one} {words}", relative)

    def joined(self, conjunction: str, other: "Clause") -> "Clause":
        return Clause(
            f"{self.many} {conjunction} {other.many}", f"{self.one} {conjunction} {other.one}"
        )

    def after(self, entity: Entity, one: bool = False) -> str:
        """As a relative clause: `who acted in Heat`."""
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
    def verb(self) -> Verb | None:
        """Said of the source, with the target as its object."""
        return self.link.phrasing.forward if self.forward else self.link.phrasing.backward

    @property
    def inverts(self) -> bool:
        """Whether `did X direct` reads well. `Does X have a route to` does not."""
        verb = self.link.phrasing.forward
        return verb.one.count(" ") < 2 and verb.one not in ("contains", "has")

    def arrow(self, variable: str = "", length: str = "") -> str:
        middle = f"-[{variable}:{quote(self.link.type)}{length}]-"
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
        return f"{plural(self.link.phrasing.event)} {near} {source}{others}"

    def event(self, source: str, target: str, *, several: bool = False) -> str:
        """The relationship between two nodes: `route from airport A to airport B`."""
        said = self.link.phrasing
        start, end = (source, target) if self.forward else (target, source)
        noun = plural(said.event) if several else said.event
        return f"{noun} {said.prepositions[0]} {start} {said.prepositions[1]} {end}"
