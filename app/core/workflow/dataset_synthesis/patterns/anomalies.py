"""L4: entities that stand out, by a rule that the question states."""

from ..model import Draft
from ..task_subtypes import ANOMALY, Subtype
from ..wording.english import a, plural
from . import asking, tallies
from .combinations import unrelated
from .conditions import flagged
from .scene import MOST_ROWS, Pattern, Scene, key_of, need
from .selection import every, neighbours, path
from .shapes import pairs


def _times(factor: float) -> str:
    return "twice" if factor == 2 else f"{factor} times"


def _factor(s: Scene, leaders: list[float], mean: float) -> float:
    need(mean and mean > 0)
    factors = [
        f for f in (1.5, 2, 3, 4, 5, 10, 20, 50) if 0 < sum(v > f * mean for v in leaders) < 9
    ]
    # A value that lands on the line falls either side of it by rounding.
    return s.pick([f for f in factors if all(abs(v - f * mean) > 1e-9 * mean for v in leaders)])


def far_above_average(s: Scene) -> Draft:
    chosen = every(s, s.node(lambda n: n.entity.count > 4).entity)
    by = s.attribute(chosen.entity.details, lambda x: x.role == "measure" and x.averaged)
    value, key = by.of(chosen.variable), key_of(chosen.entity)
    mean = s.value(f"{chosen.body} RETURN avg({value})")
    factor = _factor(s, s.leaders(chosen.with_values(by).body, value), mean)
    far = f"more than {_times(factor)} the average"
    said = f"{far} {by.noun}" if by.things else f"{a(by.noun)} of {far}"
    clause = asking.has(f"{said} for all {chosen.head()}")
    return Draft(
        asking.which(s, chosen.said(clause)),
        f"{chosen.body} WITH avg({value}) AS average "
        f"{chosen.body} WHERE {value} > {factor} * average RETURN {key.of(chosen.variable)}",
    )


def far_from_the_mean(s: Scene) -> Draft:
    chosen = every(s, s.node(lambda n: n.entity.count > 9).entity)
    by = s.attribute(chosen.entity.details, lambda x: x.averaged)
    value, key, times = by.of(chosen.variable), key_of(chosen.entity), s.pick((2, 3, 4, 5))
    side, sign = s.pick((("above", "> mean +"), ("below", "< mean -")))
    cypher = (
        f"{chosen.body} WITH avg({value}) AS mean, stDev({value}) AS deviation "
        f"{chosen.body} WHERE {value} {sign} {times} * deviation RETURN {key.of(chosen.variable)}"
    )
    need(0 < len(s.vocabulary.probe(cypher)) <= MOST_ROWS)
    far = f"{a(by.noun)} more than {times} sample standard deviations {side} the mean"
    return Draft(asking.which(s, chosen.said(asking.has(far))), cypher)


def unusually_connected(s: Scene) -> Draft:
    hop = s.step(lambda t: t.hop.branches).hop
    tally = tallies.count_of(s, every(s, hop.source), hop)
    need(tally.directly)
    among, score, things = tally.among, tally.score, plural(str(tally.noun))
    factor = _factor(s, s.leaders(tally.body, score), s.value(f"{tally.body} RETURN avg({score})"))
    again = tally.body.replace(f" WITH {among.variable},", f" WITH {among.variable}, average,")
    return Draft(
        f"Which {among.head()} have more than {_times(factor)} the average number of {things}, "
        f"averaging over the {among.head()} with at least one?{asking.named_by(among.entity)}",
        f"{tally.body} WITH avg({score}) AS average {again} WHERE {score} > {factor} * average "
        f"RETURN {key_of(among.entity).of(among.variable)}",
    )


def unconnected(s: Scene) -> Draft:
    """The few that lack what most of their kind have."""
    chosen, lacking = unrelated(s)
    need(asking.size_of(s, lacking) <= asking.size_of(s, chosen) / 3)
    return asking.listing_or_count(s, lacking)


def close_to_flagged(s: Scene) -> Draft:
    """Entities with many neighbours that carry a flag, such as blocked accounts."""
    hop = s.step(lambda t: any(x.role == "flag" for x in t.hop.target.details)).hop
    among, others = every(s, hop.source), every(s, hop.target)
    flag = s.attribute(hop.target.details, lambda x: x.role == "flag")
    tally = tallies.count_of(s, among, hop, others.described(flagged(flag, others.variable, True)))
    return tallies.top(s, tally) if s.chance(0.3) else tallies.above(s, tally)


def repeated(s: Scene) -> Draft:
    hop = s.step(lambda t: t.hop.forward and t.hop.parallel and not t.hop.mutual).hop
    match = path(hop.source.node("a"), hop, hop.target.node("b"), "r")
    body = f"MATCH {match} WITH a, b, count(r) AS times"
    limit = s.threshold(s.leaders(body, "times"))
    events = hop.event("the first", "the second", several=limit > 1)
    where = f"have more than {limit} {events}"
    return pairs(hop.source, hop.target, where, f"{body} WHERE times > {limit}")


def outsized_relationship(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.branches and t.hop.possession)
    hop, named = step.hop, s.mention(step.source)
    by = s.attribute(hop.link.attributes, lambda x: x.role == "measure" and not x.sparse)
    near, value = neighbours(s, named, hop, relationship="r"), by.of("r")
    factor = _factor(s, s.leaders(near.body, value), s.value(f"{near.body} RETURN avg({value})"))
    match = f"MATCH {path(named.node(), hop, hop.target.node(), 'r')}"
    return Draft(
        f"How many of the {hop.events(named.text)} have {a(by.noun)} of more than "
        f"{_times(factor)} the average of those {hop.plural_event}?",
        f"{match} WITH avg({value}) AS average {match} WHERE {value} > {factor} * average "
        "RETURN count(r)",
    )


PATTERNS: dict[Subtype, dict[Pattern, float]] = {
    ANOMALY: {
        far_above_average: 2,
        far_from_the_mean: 1,
        unusually_connected: 2,
        unconnected: 3,
        close_to_flagged: 3,
        repeated: 1,
        outsized_relationship: 1,
    },
}
