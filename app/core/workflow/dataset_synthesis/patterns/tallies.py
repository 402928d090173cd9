"""A score for each entity, computed over its relationships, and the questions about such scores."""

from dataclasses import dataclass, replace

from ..model import Draft
from ..wording.english import a, plural, spelled
from ..wording.hops import Clause, Hop
from . import asking, extremes
from .conditions import met_by
from .scene import Scene, key_of, need
from .selection import Selection, every, path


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
    frame: str = "{}"
    """What stands around the noun: `different {} born after 1960`."""

    def beyond(self, amount: str, number: float) -> Clause:
        """`directed more than 3 movies`"""
        if self.noun is None:
            return asking.has(f"{a(self.measure)} of {amount} {spelled(number)}")
        noun = self.noun if number == 1 else plural(self.noun)
        frame = self.frame.removeprefix("different ") if number == 1 else self.frame
        quantity = f"{amount} {'one' if number == 1 else number} {frame.replace('{}', noun, 1)}"
        if self.directly:
            return asking.has(quantity)
        return self.hop.having(quantity, one=number == 1)


def _grouped(among: Selection, hop: Hop, target: Selection, relationship: str, score: str) -> str:
    """Extends the selection by the hop, and groups by the selected entity."""
    v = among.variable
    if among.match == among.entity.node(v):
        joined = replace(among, match=path(among.match, hop, target.match, relationship))
        return f"{joined.only(*target.where).body} WITH {v}, {score}"
    onward = replace(target, match=path(f"({v})", hop, target.match, relationship))
    return f"{among.each_once} {onward.body} WITH {v}, {score}"


def _unnamed(hop: Hop) -> Selection:
    return Selection(hop.target, "", hop.target.node())


def count_of(s: Scene, among: Selection, hop: Hop, counted: Selection | None = None) -> Tally:
    """How many neighbours each has; or how many relationships, if English has a word for those."""
    need(hop.branches)
    noun = hop.possession
    if noun and not counted and s.chance(0.6 if hop.parallel else 0.4):
        score = s.name(hop.plural_event, "total")
        body = _grouped(among, hop, _unnamed(hop), "r", f"count(r) AS {score}")
        lead = asking.has(f"the most {plural(noun)}")
        return Tally(among, body, score, f"number of {plural(noun)}", lead, hop, noun, True)
    # "Features the most people" does not say in what role; "has the most actors" does.
    vague = hop.verb is not None and hop.verb.one == "features"
    agent = hop.agent if not counted and (vague or s.chance(0.7)) else None
    counted = replace(counted or every(s, hop.target), repeats=hop.parallel)
    noun, different = agent or hop.target.noun, "different " * hop.parallel
    score = s.name(plural(noun), "total")
    such = not agent and bool(hop.loops or counted.where)
    frame = different + counted.noun
    most = (
        f"the {'largest number of' if different else 'most'} {frame.replace('{}', plural(noun), 1)}"
    )
    return Tally(
        among,
        _grouped(among, hop, counted, "", f"{counted.count} AS {score}"),
        score,
        f"number of {'such ' * such}{plural(noun)}",
        asking.has(most) if agent else hop.having(most),
        hop,
        noun,
        bool(agent),
        frame,
    )


def total_of(s: Scene, among: Selection, hop: Hop) -> Tally:
    """The sum or the mean of a number on each entity's relationships."""
    need(hop.branches and hop.possession)
    by = s.attribute(hop.link.attributes, lambda x: x.role == "measure" and not x.sparse)
    function, word = ("sum", "total") if by.summed and s.chance(0.8) else ("avg", "average")
    score = s.name(word)
    body = _grouped(among, hop, _unnamed(hop), "r", f"{function}({by.of('r')}) AS {score}")
    measure = f"{word} {hop.possession} {by.noun}"
    return Tally(among, body, score, measure, asking.has(f"the highest {measure}"), hop, None)


def any_of(s: Scene, among: Selection, hop: Hop) -> Tally:
    summable = hop.possession and any(x.role == "measure" for x in hop.link.attributes)
    return total_of(s, among, hop) if summable and s.chance(0.4) else count_of(s, among, hop)


def of_a_label(s: Scene) -> Tally:
    """Over all the entities of a label; now and then, counting only neighbours of one sort."""
    step = s.step(lambda t: t.hop.branches)
    among = every(s, step.hop.source)
    if s.chance(0.8):
        return any_of(s, among, step.hop)
    counted = every(s, step.hop.target)
    return count_of(s, among, step.hop, counted.described(met_by(s, step.target, counted.variable)))


def top(s: Scene, tally: Tally) -> Draft:
    # A sum's last digits depend on the order of addition, so only counts are asked for.
    measure = tally.measure if tally.noun else None
    return extremes.leading(
        s, tally.among, tally.body, tally.score, tally.most, measure=measure, top_by=tally.directly
    )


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
    most = max(s.leaders(tally.body, tally.score), default=0)
    limit = s.pick([n for n in (1, 2, 3, 5, 10, 50) if n < most])
    clause = tally.beyond("more than", limit)
    return Draft(
        f"How many {tally.among.head()} {clause.many}?",
        f"{tally.body} WHERE {tally.score} > {limit} RETURN count({tally.among.variable})",
    )
