"""L2: several hops, and questions about something that must itself be found first."""

from dataclasses import replace

from ..model import Draft
from ..task_subtypes import CHAIN, MULTI_HOP, Subtype
from ..wording.english import a
from . import asking, extremes
from .conditions import met_by
from .scene import Pattern, Scene, key_of, need
from .selection import MOST_PATHS, Selection, chain, every, neighbours, path


def _two_hops(s: Scene) -> Selection:
    first = s.step()
    return chain(s, s.mention(first.source), first.hop, s.step(after=first).hop)


def two_hops(s: Scene) -> Draft:
    return asking.listing_or_count(s, _two_hops(s))


def three_hops(s: Scene) -> Draft:
    first = s.step()
    second = s.step(lambda t: t.hop.link is not first.hop.link, after=first)
    third = s.step(lambda t: t.hop.link not in (first.hop.link, second.hop.link), after=second)
    need(first.hop.fan * second.hop.fan * third.hop.fan < MOST_PATHS)
    return asking.listing_or_count(
        s, chain(s, s.mention(first.source), first.hop, second.hop, third.hop)
    )


def co_occurring(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.back.branches and t.hop.verb and not t.hop.mutual)
    named, hop = s.mention(step.source), step.hop
    peers = chain(s, named, hop, hop.back)
    if not hop.branches:
        clause = hop.having(f"the same {hop.target.noun} as {named}", one=True)
    elif hop.agent:
        clause = asking.has(f"{a(hop.agent)} in common with {named}")
    elif hop.joint:
        clause = hop.having(f"{a(hop.target.noun)} together with {named}", one=True)
        peers = replace(peers, noun="{}", who=hop.back.only_target)
    else:
        clause = hop.having(f"at least one of the same {hop.target.nouns} as {named}")
    return asking.listing_or_count(s, peers.said(clause))


def best_related(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.branches)
    return extremes.best(s, neighbours(s, s.mention(step.source), step.hop))


def best_matching(s: Scene) -> Draft:
    found = s.node(lambda n: n.entity.count > 4)
    chosen = every(s, found.entity)
    return extremes.best(s, chosen.described(met_by(s, found, chosen.variable)))


def detail_two_hops_away(s: Scene) -> Draft:
    return asking.with_detail(s, _two_hops(s))


def related_to_the_best(s: Scene) -> Draft:
    hop = s.step(lambda t: t.hop.source.count > 2).hop
    by = s.attribute(hop.source.details, lambda x: x.sortable)
    source, high = every(s, hop.source).with_values(by), s.chance(0.6)
    v = source.variable
    s.cut(s.leaders(source.body, by.of(v), high), (1,))
    the_best = f"the {hop.source.noun} {extremes.superlative(s, by, high).after(hop.source, True)}"
    first = (
        f"{source.body.removeprefix('MATCH ')} WITH {v} ORDER BY {by.of(v)}{' DESC' * high} LIMIT 1"
    )
    target = every(s, hop.target)
    match = f"{first} MATCH {path(f'({v})', hop, target.match)}"
    found = replace(
        target,
        match=match,
        clause=hop.clause(the_best),
        repeats=hop.parallel,
        single=not hop.branches,
    )
    return asking.listing_or_count(s, found)


def like_another(s: Scene) -> Draft:
    """The entities whose value equals, or passes, that of a named one."""
    found = s.node(lambda n: n.entity.count > 2)
    by = s.attribute(
        found.entity.details,
        lambda x: x.name in found.properties and (x.sortable or x.role == "category"),
    )
    named, v = s.mention(found), s.variable(found.entity)
    other = s.variable(found.entity, "other")
    chosen = Selection(found.entity, other, f"{named.node(v)}, {found.entity.node(other)}")
    if by.role == "category" or (by.role == "year" and s.chance(0.6)):
        clause = asking.has(f"the same {by.noun} as {named}")
        if by.participle:
            clause = asking.was(f"{by.event} in the same year as {named}")
        same = chosen.only(f"{by.of(other)} = {by.of(v)}").other_than(v)
        return asking.listing_or_count(s, same.said(clause))
    more = s.chance(0.5)
    passing = chosen.only(f"{by.of(other)} {'>' if more else '<'} {by.of(v)}")
    return asking.listing_or_count(s, passing.said(extremes.comparative(by, more, named.text)))


def strongest_relationship(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.branches and t.hop.link.phrasing.has_event_noun)
    hop, named, high = step.hop, s.mention(step.source), s.chance(0.7)
    by = s.attribute(hop.link.attributes, lambda x: x.sortable and not x.sparse)
    near = neighbours(s, named, hop, relationship="r")
    s.cut(s.leaders(near.body, by.of("r"), high), (1,))
    if by.event == "created":
        happened = hop.clause(named.text, inverted=hop.inverts).one
        task = f"Which {hop.target.noun} {happened} {'most recently' if high else 'first'}?"
    else:
        said = hop.link.phrasing
        task = (
            f"Of the {hop.events(named.text)}, take the one with the {by.extreme(high)} {by.noun}. "
            f"Which {hop.target.noun} is that {said.event} {said.prepositions[hop.forward]}?"
        )
    returned, order = key_of(hop.target).of(near.variable), by.of("r") + " DESC" * high
    return Draft(
        task + asking.named_by(hop.target, True),
        f"{near.body} RETURN {returned} ORDER BY {order} LIMIT 1",
    )


def strongest_of_all(s: Scene) -> Draft:
    hop = s.step(lambda t: t.hop.forward and t.hop.link.phrasing.has_event_noun).hop
    by = s.attribute(hop.link.attributes, lambda x: x.is_number and not x.sparse)
    start, end, high = every(s, hop.source), every(s, hop.target), s.chance(0.7)
    match = f"MATCH {path(start.match, hop, end.match, 'r')}"
    size = s.cut(s.leaders(match, by.of("r"), high), (1, 1, 2, 3, 5))
    keys = key_of(hop.source), key_of(hop.target)
    ends = f"{hop.source.noun}'s {keys[0].noun}, the {hop.target.noun}'s {keys[1].noun}"
    if hop.loops:
        ends = f"{keys[0].noun} at the start, the {keys[1].noun} at the end"
    events = hop.event(a(hop.source.noun), a(hop.target.noun), several=size > 1)
    if sum(link.type == hop.link.type for link in s.vocabulary.links.values()) == 1:
        events = hop.plural_event if size > 1 else hop.link.phrasing.event
    wanted = f"{events} has" if size == 1 else f"{size} {events} have"
    returned = f"{keys[0].of(start.variable)}, {keys[1].of(end.variable)}, {by.of('r')}"
    return Draft(
        f"Which {wanted} the {by.extreme(high)} {by.noun}? Give the {ends} and the {by.noun}.",
        f"{match} RETURN {returned} ORDER BY {by.of('r')}{' DESC' * high} LIMIT {size}",
    )


PATTERNS: dict[Subtype, dict[Pattern, float]] = {
    MULTI_HOP: {two_hops: 5, co_occurring: 3, three_hops: 1},
    CHAIN: {
        best_related: 3,
        best_matching: 2,
        detail_two_hops_away: 2,
        related_to_the_best: 2,
        like_another: 2,
        strongest_relationship: 2,
        strongest_of_all: 1.5,
    },
}
