"""L2: several hops, several conditions, chains of reasoning, and aggregates."""

from dataclasses import replace

from ....graphdb.cypher import quote
from ..model import Draft
from ..task_subtypes import CHAIN, COMBINED_FILTER, MULTI_HOP, Subtype
from ..wording.english import a
from ..wording.hops import Clause, Hop
from . import asking, tallies
from .conditions import beyond, met_by, on_value
from .scene import Pattern, Scene, Step, key_of, need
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
    same = f"{'at least one of the same ' + hop.target.nouns if hop.branches else 'the same ' + hop.target.noun} as {named}"
    peers = chain(s, named, hop, hop.back)
    return asking.listing_or_count(s, peers.said(hop.having(same)))


def related_and_matching(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.branches)
    near = neighbours(s, s.mention(step.source), step.hop)
    return asking.listing_or_count(
        s, asking.narrowed(s, near, met_by(s, step.target, near.variable))
    )


def two_conditions(s: Scene) -> Draft:
    found = s.node(lambda n: n.entity.count > 4)
    chosen = every(s, found.entity)
    first = met_by(s, found, chosen.variable)
    second = met_by(s, found, chosen.variable, but=first.attribute)
    both = chosen.meeting(first)
    narrow = asking.narrowed(s, both, second)
    if not second.adjective and s.chance(0.6):
        narrow = replace(narrow, noun=both.noun, clause=first.clause.joined("and", second.clause))
    return asking.listing_or_count(s, narrow)


def related_to_matching(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.target.count > 2)
    hop, chosen = step.hop, every(s, step.hop.source)
    other = every(s, hop.target)
    if s.chance(0.5):
        condition = met_by(s, step.target, other.variable)
    else:
        by = s.attribute(hop.target.details, lambda x: x.is_number)
        condition = beyond(s, by, other.variable, other.with_values(by).body)
    linked = replace(
        chosen,
        match=path(chosen.match, hop, other.match),
        clause=hop.having(a(condition.describing(hop.target.noun)), one=True),
        repeats=hop.branches or hop.parallel,
    )
    return asking.listing_or_count(s, linked.only(condition.cypher))


def by_relationship_property(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.link.attributes and t.hop.branches)
    by = s.attribute(step.hop.link.attributes, lambda x: x.name in step.properties)
    need(by.role != "time" or step.hop.link.phrasing.forward.auxiliary == "did")
    near = neighbours(s, s.mention(step.source), step.hop, relationship="r")
    if by.is_number and s.chance(0.6):
        condition = beyond(s, by, "r", near.body)
    else:
        condition = on_value(s, by, "r", step.properties[by.name])
    assert near.clause
    return asking.listing_or_count(
        s, near.only(condition.cypher).said(near.clause.then(condition.adverbial))
    )


def by_relationship_property_anywhere(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.link.attributes and t.hop.verb)
    hop, chosen = step.hop, every(s, step.hop.source)
    by = s.attribute(hop.link.attributes, lambda x: x.is_number or x.role == "list")
    # "A repayment on a loan with an amount above 5": whose amount?
    need(all(by.noun != x.noun for x in hop.target.attributes))
    linked = replace(chosen, match=path(chosen.match, hop, hop.target.node(), "r"), repeats=True)
    if by.is_number:
        condition = beyond(s, by, "r", linked.only(f"{by.of('r')} IS NOT NULL").body)
    else:
        condition = on_value(s, by, "r", step.properties.get(by.name))
    clause = hop.having(a(hop.target.noun), one=True).then(condition.adverbial)
    if tallies.owns_events(hop) and s.chance(0.7):
        clause = asking.has(f"{a(tallies.event_at(hop))} {condition.modifier}")
    return asking.listing_or_count(s, linked.only(condition.cypher).said(clause))


def _two_anchors(s: Scene, same_hop: bool) -> tuple[Step, Step]:
    first = s.step()
    second = s.step(lambda t: (t.hop.back == first.hop) == same_hop, after=first)
    return first, Step(second.hop.back, second.target, second.source, second.properties)


def related_to_both(s: Scene) -> Draft:
    first, second = _two_anchors(s, same_hop=s.chance(0.6))
    one, another = s.mention(first.source), s.mention(second.source)
    chosen = every(s, first.hop.target)
    match = (
        f"{one.node()}{first.hop.arrow()}{chosen.match}{second.hop.back.arrow()}{another.node()}"
    )
    if first.hop == second.hop:
        clause = first.hop.clause(f"both {one} and {another}", several=True)
    else:
        clauses = first.hop.clause(one.text), second.hop.clause(another.text)
        need(not any(each.relative for each in clauses))
        clause = clauses[0].joined("and", clauses[1])
    repeats = first.hop.parallel or second.hop.parallel
    return asking.listing_or_count(s, replace(chosen, match=match, clause=clause, repeats=repeats))


def related_to_one_only(s: Scene) -> Draft:
    first, second = _two_anchors(s, same_hop=True)
    one, another = s.mention(first.source), s.mention(second.source)
    near, verb = neighbours(s, one, first.hop), first.hop.back.verb
    need(verb and first.hop.branches)
    assert verb
    without = f"NOT {path(another.node(), first.hop, f'({near.variable})')}"
    clause = Clause.of(verb, one.text).joined("but", Clause.of(verb.negated, another.text))
    return asking.listing_or_count(s, near.only(without).said(clause))


def _two_roles(s: Scene, same_target: bool) -> tuple[Hop, Hop]:
    first = s.step(lambda t: t.hop.verb and not t.hop.mutual).hop
    second = s.hop(
        lambda h: (
            h.source is first.source
            and h.link is not first.link
            and h.verb
            and (h.target is first.target or not same_target)
        )
    )
    return first, second


def in_two_roles_at_once(s: Scene) -> Draft:
    first, second = _two_roles(s, same_target=True)
    need(first.forward and second.forward)
    chosen, other = every(s, first.source), every(s, first.target)
    match = f"{chosen.match}{first.arrow()}{other.match}{second.back.arrow()}({chosen.variable})"
    did, also = first.link.phrasing.forward, second.link.phrasing.forward
    same = f"the same {other.entity.noun}"
    clause = Clause(
        f"both {did.many} and {also.many} {same}", f"both {did.one} and {also.one} {same}"
    )
    if s.chance(0.6):
        return asking.listing_or_count(s, replace(chosen, match=match, clause=clause, repeats=True))
    reverse = first.clause(
        f"{a(chosen.entity.noun)} {Clause.of(also, 'it').after(chosen.entity, True).replace(' ', ' also ', 1)}"
    )
    return asking.listing_or_count(s, replace(other, match=match, clause=reverse, repeats=True))


def in_two_roles(s: Scene) -> Draft:
    """Has one kind of relationship, and has or lacks another."""
    first, second = _two_roles(s, same_target=False)
    assert first.verb and second.verb
    chosen = every(s, first.source)
    has = Clause.of(first.verb, a(first.target.noun))
    tests = [path(f"({chosen.variable})", hop, hop.target.node()) for hop in (first, second)]
    if s.chance(0.5):
        clause = has.joined("and also", Clause.of(second.verb, a(second.target.noun)))
    else:
        clause = has.joined("but", Clause.of(second.verb.negated, f"any {second.target.noun}"))
        tests[1] = f"NOT {tests[1]}"
    return asking.listing_or_count(s, chosen.only(*tests).said(clause))


def in_either_role(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.back.verb and not t.hop.mutual)
    hop = step.hop
    also = s.hop(
        lambda h: (
            (h.source, h.target, h.forward) == (hop.source, hop.target, hop.forward)
            and h.link is not hop.link
            and h.back.verb
        )
    )
    named, chosen = s.mention(step.source), every(s, hop.target)
    one, another = hop.back.verb, also.back.verb
    assert one and another
    either = f"-[:{quote(hop.link.type)}|{quote(also.link.type)}]->"
    start, end = (named.node(), chosen.match)[:: 1 if hop.forward else -1]
    clause = Clause(f"{one.many} or {another.many} {named}", f"{one.one} or {another.one} {named}")
    return asking.listing_or_count(
        s, replace(chosen, match=start + either + end, clause=clause, repeats=True)
    )


def best_related(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.branches)
    return asking.best(s, neighbours(s, s.mention(step.source), step.hop))


def best_matching(s: Scene) -> Draft:
    found = s.node(lambda n: n.entity.count > 4)
    chosen = every(s, found.entity)
    return asking.best(s, chosen.described(met_by(s, found, chosen.variable)))


def detail_two_hops_away(s: Scene) -> Draft:
    return asking.with_detail(s, _two_hops(s))


def related_to_the_best(s: Scene) -> Draft:
    hop = s.step(lambda t: t.hop.source.count > 2).hop
    by = s.attribute(hop.source.details, lambda x: x.sortable)
    source, high = every(s, hop.source).with_values(by), s.chance(0.6)
    v = source.variable
    s.cut(s.leaders(source.body, by.of(v), high), (1,))
    the_best = f"the {hop.source.noun} {asking.superlative(s, by, high).after(hop.source, True)}"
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
    return asking.listing_or_count(s, passing.said(asking.comparative(by, more, named.text)))


def strongest_relationship(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.branches and t.hop.link.phrasing.has_event_noun)
    hop, named, high = step.hop, s.mention(step.source), s.chance(0.7)
    by = s.attribute(hop.link.attributes, lambda x: x.sortable and not x.sparse)
    near = neighbours(s, named, hop, relationship="r")
    s.cut(s.leaders(near.body, by.of("r"), high), (1,))
    key, far = key_of(hop.target), hop.link.phrasing.prepositions[hop.forward]
    return Draft(
        f"Of the {hop.events(named.text)}, take the one that {asking.superlative(s, by, high).one}. "
        f"Which {hop.target.noun} is it {far}?{asking.named_by(hop.target, True)}",
        f"{near.body} RETURN {key.of(near.variable)} ORDER BY {by.of('r')}{' DESC' * high} LIMIT 1",
    )


PATTERNS: dict[Subtype, dict[Pattern, float]] = {
    MULTI_HOP: {two_hops: 5, co_occurring: 2, three_hops: 1},
    COMBINED_FILTER: {
        related_and_matching: 4,
        two_conditions: 2,
        related_to_matching: 3,
        by_relationship_property: 2,
        by_relationship_property_anywhere: 2,
        related_to_both: 2,
        related_to_one_only: 1,
        in_two_roles_at_once: 2,
        in_two_roles: 2,
        in_either_role: 1,
    },
    CHAIN: {
        best_related: 3,
        best_matching: 2,
        detail_two_hops_away: 2,
        related_to_the_best: 2,
        like_another: 2,
        strongest_relationship: 2,
    },
}
