"""A set of entities, described twice: as a Cypher match and as an English noun phrase.

Patterns build selections, and `asking` turns any selection into a question.
"""

from dataclasses import dataclass, replace

from ..wording.attributes import Attribute
from ..wording.english import a
from ..wording.hops import Clause, Hop
from ..wording.vocabulary import Entity
from .conditions import Condition
from .scene import Mention, Scene

MOST_PATHS = 20_000
"""The most paths, by estimate, that a pattern may make the database follow."""


@dataclass(frozen=True)
class Selection:
    entity: Entity
    variable: str
    match: str
    clause: Clause | None = None
    where: tuple[str, ...] = ()
    noun: str = "{}"
    """What stands around the entity's noun: `other {} born after 1960`."""
    repeats: bool = False
    """Whether one entity can match more than once."""
    single: bool = False
    """Whether the shape of the graph allows only one."""
    who: bool = False
    """Whether `who` could mean nothing but these."""
    given: tuple[Attribute, ...] = ()
    """The properties that the description already constrains."""

    def head(self, one: bool = False) -> str:
        return self.noun.replace("{}", self.entity.noun if one else self.entity.nouns, 1)

    def phrase(self, one: bool = False) -> str:
        """`movies released after 2000 that Tom Hanks acted in`"""
        if not self.clause:
            return self.head(one)
        # Two modifiers in a row need a "that" between them: `released in 1992 that was ...`.
        clause = self.clause if self.noun.endswith("{}") else replace(self.clause, short=None)
        return f"{self.head(one)} {clause.after(self.entity, one)}"

    def any_one(self) -> str:
        """As the object of another clause: `a movie that Tom Hanks directed`."""
        if self.who and self.clause and self.noun == "{}" and not self.single:
            return f"someone {self.clause.after(self.entity, True)}"
        return f"the {self.phrase(True)}" if self.single else a(self.phrase(True))

    @property
    def body(self) -> str:
        return f"MATCH {self.match}" + (f" WHERE {' AND '.join(self.where)}" if self.where else "")

    @property
    def each_once(self) -> str:
        return f"{self.body} WITH DISTINCT {self.variable}" if self.repeats else self.body

    @property
    def count(self) -> str:
        return f"count({'DISTINCT ' * self.repeats}{self.variable})"

    def said(self, clause: Clause) -> "Selection":
        return replace(self, clause=clause)

    def matching(self, match: str, clause: Clause | None, *, repeats: bool) -> "Selection":
        return replace(self, match=match, clause=clause, repeats=repeats)

    def only(self, *tests: str) -> "Selection":
        return replace(self, where=(*self.where, *tests))

    def meeting(self, condition: Condition) -> "Selection":
        """Narrowed by a condition, which becomes the clause if there is none yet."""
        narrowed = replace(self.only(condition.cypher), given=(*self.given, condition.attribute))
        if self.clause is None:
            return replace(narrowed, clause=condition.clause)
        noun = self.noun.replace("{}", condition.describing("{}"), 1)
        return replace(narrowed, noun=noun, who=False)

    def described(self, condition: Condition) -> "Selection":
        """Narrowed by a condition that is said with the noun, leaving room for a clause."""
        return replace(
            replace(self, clause=condition.clause).meeting(condition), clause=self.clause
        )

    def with_values(self, attribute: Attribute) -> "Selection":
        """Without the entities that lack a property: Cypher sorts those above all others."""
        known = not attribute.sparse or attribute in self.given
        return self if known else self.only(f"{attribute.of(self.variable)} IS NOT NULL")

    def other_than(self, variable: str) -> "Selection":
        return self.only(f"{self.variable} <> {variable}").called_other()

    def called_other(self) -> "Selection":
        return replace(self, noun=f"other {self.noun}", who=False)


def every(s: Scene, entity: Entity) -> Selection:
    variable = s.variable(entity)
    return Selection(
        entity, variable, entity.node(variable), who=s.vocabulary.is_the_only_who(entity)
    )


def path(source: str, hop: Hop, target: str, relationship: str = "") -> str:
    """Two nodes and a hop, written with the arrow pointing right."""
    if hop.forward:
        return f"{source}{hop.arrow(relationship)}{target}"
    return f"{target}{hop.back.arrow(relationship)}{source}"


def neighbours(
    s: Scene, anchor: Mention, hop: Hop, *, named: str = "", relationship: str = ""
) -> Selection:
    """The entities one hop from a named one, which `named` binds to a variable."""
    variable = s.variable(hop.target)
    return Selection(
        hop.target,
        variable,
        path(anchor.node(named), hop, hop.target.node(variable), relationship),
        hop.clause(anchor.text, inverted=hop.inverts and s.chance(0.6)),
        repeats=hop.parallel,
        single=not hop.branches,
        who=hop.target.is_person and hop.only_target,
    )


def chain(s: Scene, anchor: Mention, *hops: Hop, through: str = "", noun: str = "{}") -> Selection:
    """The entities at the end of several hops from a named one.

    The nodes after the first hop are bound to `through`, and described as `noun`.
    """
    last = hops[-1]
    # Coming back by the same link, a reader expects "other", and the start left out. Cypher does
    # that by itself unless relationships are parallel, as a match never crosses one twice.
    returns = last.target is anchor.entity and last.link is hops[0].link
    implicit = last == hops[0].back and not last.parallel
    start = s.variable(anchor.entity, "start") if returns and not implicit else ""
    variable = s.variable(last.target, *["other"] * returns)
    match, source, single = anchor.node(start), anchor.text, True
    for number, hop in enumerate(hops, 1):
        match += hop.arrow() + hop.target.node({1: through, len(hops): variable}.get(number, ""))
        single = single and not hop.branches
        clause = hop.clause(source, inverted=number == 1 and hop.inverts and s.chance(0.5))
        who = hop.target.is_person and hop.only_target
        reached = Selection(hop.target, variable, match, clause, single=single, who=who)
        source = replace(reached, noun=noun if number == 1 else "{}").any_one()
    merges = any(hop.back.branches for hop in hops[1:]) and any(h.branches for h in hops[:-1])
    reached = replace(reached, repeats=merges or any(hop.parallel for hop in hops))
    if start:
        return reached.other_than(start)
    return reached.called_other() if returns else reached
