"""L4: complex shapes, anomalies, recommendations, and one analysis feeding another."""

from dataclasses import replace

from ..model import Draft
from ..task_subtypes import ANOMALY, COMPLEX_PATTERN, Subtype
from ..wording.english import a, plural
from ..wording.hops import Clause, Hop
from . import asking, tallies
from .conditions import flagged, met_by
from .scene import Mention, Pattern, Scene, key_of, need
from .selection import MOST_PATHS, Selection, chain, every, neighbours, path
from .structure import is_onward


def in_a_cycle(s: Scene) -> Draft:
    step = s.step(lambda t: is_onward(t.hop) and not t.hop.mutual)
    hop, named = step.hop, s.mention(step.source)
    first, arrow = s.variable(hop.target, "second"), hop.arrow()
    match = f"{named.node('start')}{arrow}{hop.target.node(first)}{arrow}{hop.target.node()}{arrow}(start)"
    events = plural(hop.link.phrasing.event)
    where = f"the first stop on a cycle of three {events} that starts and ends at {named}"
    clause = Clause(f"are {where}", f"is {where}")
    return asking.listing_or_count(s, Selection(hop.target, first, match, clause, repeats=True))


def shares(hop: Hop) -> bool:
    return hop.branches and hop.back.branches and hop.verb is not None and not hop.mutual


def peers_of(s: Scene, named: Mention, hop: Hop) -> tuple[Selection, str]:
    """The others that share targets with an entity, and a query that counts those as `shared`."""
    peers = chain(s, named, hop, hop.back, through=(middle := s.variable(hop.target)))
    count = f"count({'DISTINCT ' * hop.parallel}{middle})"
    return peers, f"{peers.body} WITH {peers.variable}, {count} AS shared"


def frequent_peers(s: Scene) -> Draft:
    step = s.step(lambda t: shares(t.hop))
    hop, named = step.hop, s.mention(step.source)
    peers, body = peers_of(s, named, hop)
    least = int(s.threshold(s.leaders(body, "shared"))) + 1
    clause = hop.having(f"at least {least} of the same {hop.target.nouns} as {named}")
    return Draft(
        asking.which(s, peers.said(clause)),
        f"{body} WHERE shared >= {least} RETURN {key_of(hop.source).of(peers.variable)}",
    )


def frequent_pairs(s: Scene) -> Draft:
    """Two roles around one entity, and the pair that fills them together most often."""
    first = s.step(lambda t: t.hop.forward and t.hop.branches and not t.hop.mutual).hop
    second = s.hop(lambda h: h.forward and h.target is first.target and h.branches and not h.mutual)
    need(first.link.count * second.link.count / max(second.link.ends, 1) < MOST_PATHS)
    middle, keys = every(s, first.target), (key_of(first.source), key_of(second.source))
    match = f"MATCH {first.source.node('a')}{first.arrow()}{middle.match}{second.back.arrow()}{second.source.node('b')}"
    does, also = first.link.phrasing.forward, second.link.phrasing.forward
    nouns, same = middle.entity.nouns, first.link is second.link
    if same:
        need(keys[0].unique)
        match += f" WHERE {keys[0].of('a')} < {keys[0].of('b')}"
    elif first.source is second.source:
        match += " WHERE a <> b"
    count = f"count({'DISTINCT ' * (first.parallel or second.parallel)}{middle.variable})"
    body = f"{match} WITH a, b, {count} AS shared"
    least = int(s.threshold(s.leaders(body, "shared"))) + 1
    if same:
        task = (
            f"Which pairs of {first.source.nouns} {does.many} at least {least} of the same {nouns}? "
            f"Give each pair once, as two {keys[0].nouns} in ascending order."
        )
    else:
        other = "another" if first.source is second.source else "a"
        task = (
            f"Find each case where {a(first.source.noun)} {does.one} at least {least} {nouns} that "
            f"one and the same {'other ' * (other == 'another')}{second.source.noun} {also.one}. "
            f"Give the {keys[0].noun} of the first and the {keys[1].noun} of the second."
        )
    return Draft(
        task, f"{body} WHERE shared >= {least} RETURN {keys[0].of('a')}, {keys[1].of('b')}"
    )


def two_hops_with_conditions(s: Scene) -> Draft:
    first = s.step(lambda t: t.hop.branches)
    second = s.step(lambda t: t.hop.branches, after=first)
    named, middle = s.mention(first.source), s.variable(first.hop.target)
    condition = met_by(s, first.target, middle)
    ends = chain(s, named, first.hop, second.hop, through=middle, noun=condition.describing("{}"))
    ends = ends.only(condition.cypher)
    if s.chance(0.5):
        ends = asking.narrowed(s, ends, met_by(s, second.target, ends.variable))
    return asking.listing_or_count(s, ends)


def all_of_them(s: Scene) -> Draft:
    """The others that have every target that an entity has."""
    step = s.step(lambda t: shares(t.hop))
    hop, named = step.hop, s.mention(step.source)
    own = neighbours(s, named, hop, named="start")
    need(asking.size_of(s, own) > 1)
    other, distinct = s.variable(hop.source, "other"), "DISTINCT " * hop.parallel
    v = own.variable
    cypher = (
        f"{own.body} WITH start, {own.count} AS total "
        f"MATCH (start){hop.arrow()}{hop.target.node(v)}{hop.back.arrow()}{hop.source.node(other)} "
        f"WHERE {other} <> start WITH {other}, total, count({distinct}{v}) AS shared "
        f"WHERE shared = total RETURN {key_of(hop.source).of(other)}"
    )
    need(0 < len(s.vocabulary.probe(cypher)) <= 8)
    others = Selection(hop.source, other, "", hop.having(f"every {own.phrase(True)}", one=True))
    return Draft(asking.which(s, others.called_other()), cypher)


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
    clause = asking.has(
        f"{a(by.noun)} of more than {_times(factor)} the average for all {chosen.head()}"
    )
    return Draft(
        asking.which(s, chosen.said(clause)),
        f"{chosen.body} WITH avg({value}) AS average "
        f"{chosen.body} WHERE {value} > {factor} * average RETURN {key.of(chosen.variable)}",
    )


def far_from_the_mean(s: Scene) -> Draft:
    chosen = every(s, s.node(lambda n: n.entity.count > 9).entity)
    by = s.attribute(chosen.entity.details, lambda x: x.averaged)
    value, key, (side, sign) = (
        by.of(chosen.variable),
        key_of(chosen.entity),
        s.pick((("above", "> mean +"), ("below", "< mean -"))),
    )
    times = s.pick((2, 3, 4, 5))
    cypher = (
        f"{chosen.body} WITH avg({value}) AS mean, stDev({value}) AS deviation "
        f"{chosen.body} WHERE {value} {sign} {times} * deviation RETURN {key.of(chosen.variable)}"
    )
    need(0 < len(s.vocabulary.probe(cypher)) <= 8)
    clause = asking.has(
        f"{a(by.noun)} more than {times} sample standard deviations {side} the mean"
    )
    return Draft(asking.which(s, chosen.said(clause)), cypher)


def unusually_connected(s: Scene) -> Draft:
    hop = s.step(lambda t: t.hop.branches).hop
    tally = tallies.count_of(s, every(s, hop.source), hop)
    need(tally.directly)
    among, score, things = tally.among, tally.score, plural(str(tally.noun))
    factor = _factor(s, s.leaders(tally.body, score), s.value(f"{tally.body} RETURN avg({score})"))
    again = tally.body.replace(f" WITH {among.variable},", f" WITH {among.variable}, average,")
    return Draft(
        f"Among {among.head()} that have any {things}, which have more than {_times(factor)} "
        f"the average number?{asking.named_by(among.entity)}",
        f"{tally.body} WITH avg({score}) AS average {again} WHERE {score} > {factor} * average "
        f"RETURN {key_of(among.entity).of(among.variable)}",
    )


def unconnected(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.verb and t.hop.source.count > 2)
    hop, chosen = step.hop, every(s, step.hop.source)
    assert hop.verb
    if s.chance(0.6):
        chosen = chosen.described(met_by(s, step.source, chosen.variable))
    lacking = chosen.only(f"NOT {path(f'({chosen.variable})', hop, hop.target.node())}")
    return asking.listing_or_count(
        s, lacking.said(Clause.of(hop.verb.negated, f"any {hop.target.noun}"))
    )


def close_to_flagged(s: Scene) -> Draft:
    """Entities with many neighbours that carry a flag, such as blocked accounts."""
    hop = s.step(
        lambda t: t.hop.branches and any(x.role == "flag" for x in t.hop.target.details)
    ).hop
    chosen, others = every(s, hop.source), every(s, hop.target)
    flag = flagged(
        s.attribute(hop.target.details, lambda x: x.role == "flag"), others.variable, True
    )
    total = s.name(flag.adjective or "flagged")
    linked = replace(others, match=path(chosen.match, hop, others.match), repeats=hop.parallel)
    body = f"{linked.only(flag.cypher).body} WITH {chosen.variable}, {linked.count} AS {total}"
    nouns = "different " * hop.parallel + flag.describing(hop.target.nouns)
    if s.chance(0.3):
        return asking.leading(s, chosen, body, total, hop.having(f"the most {nouns}"), None)
    least = int(s.threshold(s.leaders(body, total))) + 1
    return Draft(
        asking.which(s, chosen.said(hop.having(f"at least {least} {nouns}"))),
        f"{body} WHERE {total} >= {least} RETURN {key_of(hop.source).of(chosen.variable)}",
    )


def repeated(s: Scene) -> Draft:
    hop = s.step(lambda t: t.hop.forward and t.hop.parallel and not t.hop.mutual).hop
    keys = key_of(hop.source), key_of(hop.target)
    match = path(hop.source.node("a"), hop, hop.target.node("b"), "r")
    body = f"MATCH {match} WITH a, b, count(r) AS times"
    limit = s.threshold(s.leaders(body, "times"))
    events = hop.event(f"one {hop.source.noun}", f"one {hop.target.noun}", several=True)
    return Draft(
        f"Find the cases of more than {limit} {events}. "
        f"Give the {keys[0].noun} of the first and the {keys[1].noun} of the second.",
        f"{body} WHERE times > {limit} RETURN {keys[0].of('a')}, {keys[1].of('b')}",
    )


def outsized_relationship(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.branches and tallies.owns_events(t.hop))
    hop, named = step.hop, s.mention(step.source)
    by = s.attribute(hop.link.attributes, lambda x: x.role == "measure" and not x.sparse)
    near, value = neighbours(s, named, hop, relationship="r"), by.of("r")
    factor = _factor(s, s.leaders(near.body, value), s.value(f"{near.body} RETURN avg({value})"))
    match = f"MATCH {path(named.node(), hop, hop.target.node(), 'r')}"
    return Draft(
        f"How many of the {hop.events(named.text)} have {a(by.noun)} of more than "
        f"{_times(factor)} the average of those {plural(hop.link.phrasing.event)}?",
        f"{match} WITH avg({value}) AS average {match} WHERE {value} > {factor} * average "
        "RETURN count(r)",
    )


PATTERNS: dict[Subtype, dict[Pattern, float]] = {
    COMPLEX_PATTERN: {
        in_a_cycle: 1,
        frequent_peers: 2,
        frequent_pairs: 1,
        two_hops_with_conditions: 4,
        all_of_them: 1,
    },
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
