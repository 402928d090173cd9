"""A score for each entity, computed over its relationships, and the questions about such scores."""

from dataclasses import dataclass

from ..model import Draft
from ..wording.english import Verb, a, counted, plural, spelled
from ..wording.hops import Clause, Hop
from . import asking
from .scene import Scene, key_of, need
from .selection import Selection, path

_HAS = Verb.of("has")


@dataclass(frozen=True)
class Tally:
    among: Selection
    body: str
    """Ends with each entity once, beside its score."""
    score: str
    measure: str
    """`number of movies`"""
    most: Clause
    """`directed the most movies`"""
    hop: Hop
    noun: str | None
    """What is counted, if the score is a count."""
    directly: bool = False
    """Whether the entity is said to have them: `has 3 actors`."""

    def beyond(self, amount: str, number: float) -> Clause:
        """`directed more than 3 movies`"""
        if self.noun is None:
            return Clause.of(_HAS, f"{a(self.measure)} of {amount} {spelled(number)}")
        quantity = f"{amount} {counted(number, self.noun)}"
        if self.directly:
            return Clause.of(_HAS, quantity)
        return self.hop.having(quantity, one=number == 1)


def _grouped(among: Selection, hop: Hop, target: str, relationship: str, score: str) -> str:
    """Extends the selection by the hop, and groups by the selected entity."""
    v = among.variable
    if among.match == among.entity.node(v):
        start = Selection(among.entity, v, path(among.match, hop, target, relationship)).only(
            *among.where
        )
        return f"{start.body} WITH {v}, {score}"
    return f"{among.each_once} MATCH {path(f'({v})', hop, target, relationship)} WITH {v}, {score}"


def event_at(hop: Hop) -> str:
    """`outgoing route`, where the same entity could be at either end."""
    event = hop.link.phrasing.event
    if hop.loops:
        return f"{'outgoing' if hop.forward else 'incoming'} {event}"
    return event


def owns_events(hop: Hop) -> bool:
    return hop.link.phrasing.has_event_noun and hop.only_target and not hop.mutual


def count_of(s: Scene, among: Selection, hop: Hop) -> Tally:
    """How many neighbours each has; or how many relationships, if English has a word for those."""
    need(hop.branches)
    agent = hop.link.phrasing.agent
    if owns_events(hop) and s.chance(0.6 if hop.parallel else 0.4):
        noun, score = event_at(hop), s.name(plural(hop.link.phrasing.event), "total")
        body = _grouped(among, hop, hop.target.node(), "r", f"count(r) AS {score}")
        most = Clause.of(_HAS, f"the most {plural(noun)}")
        return Tally(among, body, score, f"number of {plural(noun)}", most, hop, noun, True)
    directly = bool(agent and not hop.forward and hop.only_target and s.chance(0.7))
    noun = str(agent) if directly else hop.target.noun
    other, score = s.variable(hop.target), s.name(plural(noun), "total")
    count = f"count({'DISTINCT ' * hop.parallel}{other}) AS {score}"
    noun = f"different {noun}" if hop.parallel else noun
    most = f"the most {plural(noun)}"
    return Tally(
        among,
        _grouped(among, hop, hop.target.node(other), "", count),
        score,
        f"number of {plural(noun) if directly else 'such ' * hop.loops + hop.target.nouns}",
        Clause.of(_HAS, most) if directly else hop.having(most),
        hop,
        noun,
        directly,
    )


def total_of(s: Scene, among: Selection, hop: Hop) -> Tally:
    """The sum or the mean of a number on each entity's relationships."""
    need(hop.branches and owns_events(hop))
    by = s.attribute(hop.link.attributes, lambda x: x.role == "measure" and not x.sparse)
    function, word = ("sum", "total") if by.summed and s.chance(0.8) else ("avg", "average")
    score = s.name(word)
    body = _grouped(among, hop, hop.target.node(), "r", f"{function}({by.of('r')}) AS {score}")
    measure = f"{word} {by.noun} of {plural(event_at(hop))}"
    if not hop.loops:
        measure = f"{word} {hop.link.phrasing.event} {by.noun}"
    return Tally(among, body, score, measure, Clause.of(_HAS, f"the highest {measure}"), hop, None)


def top(s: Scene, tally: Tally) -> Draft:
    # A sum's last digits depend on the order of addition, so only counts are asked for.
    measure = tally.measure if tally.noun else None
    return asking.leading(s, tally.among, tally.body, tally.score, tally.most, measure)


def above(s: Scene, tally: Tally) -> Draft:
    """Group and count, with a threshold."""
    among, key = tally.among, key_of(tally.among.entity)
    limit = s.threshold(s.leaders(tally.body, tally.score))
    amount, sign = "more than", ">"
    if tally.noun and s.chance(0.4):
        amount, sign, limit = "at least", ">=", limit + 1
    clause = tally.beyond(amount, limit)
    body = f"{tally.body} WHERE {tally.score} {sign} {limit}"
    returned = key.of(among.variable)
    if among.clause:
        task = f"Of the {among.phrase()}, which {clause.many}?{asking.named_by(among.entity)}"
    elif tally.noun and s.chance(0.25):
        task = f"Which {among.head()} {clause.many}? Give the {key.noun} and the {tally.measure}."
        returned += f", {tally.score}"
    else:
        task = asking.which(s, among.said(clause))
    return Draft(task, f"{body} RETURN {returned}")


def how_many_above(s: Scene, tally: Tally) -> Draft:
    need(tally.noun)
    limit = s.pick([n for n in (1, 2, 3, 5, 10, 50) if n < s.leaders(tally.body, tally.score)[0]])
    clause = tally.beyond("more than", limit)
    return Draft(
        f"How many {tally.among.head()} {clause.many}?",
        f"{tally.body} WHERE {tally.score} > {limit} RETURN count({tally.among.variable})",
    )
