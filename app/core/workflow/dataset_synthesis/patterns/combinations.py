"""L2: several conditions at once, on properties and on relationships."""

from dataclasses import replace

from ..model import Draft
from ..task_subtypes import COMBINED_FILTER, Subtype
from ..wording.attributes import symbol
from ..wording.english import a, is_plural, plural, singular
from ..wording.hops import Clause, Hop
from . import asking
from .conditions import beyond, met_by, on_value
from .scene import Pattern, Scene, Step, given, need
from .selection import Selection, every, neighbours, path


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
    hop, named = step.hop, s.mention(step.source)
    by = s.attribute(hop.link.attributes, lambda x: x.name in step.properties)
    need(by.role != "time" or hop.link.phrasing.forward.auxiliary == "did")
    near = neighbours(s, named, hop, relationship="r")
    if by.is_number and s.chance(0.6):
        condition = beyond(s, by, "r", near.only(f"{by.of('r')} IS NOT NULL").body)
    else:
        condition = on_value(s, by, "r", step.properties[by.name])
    clause = hop.clause(named.text, inverted=hop.inverts).then(condition.adverbial)
    return asking.listing_or_count(
        s, asking.fewer(s, near, near.only(condition.cypher).said(clause))
    )


def by_relationship_property_anywhere(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.link.attributes and t.hop.verb)
    hop, chosen = step.hop, every(s, step.hop.source)
    by = s.attribute(hop.link.attributes, lambda x: x.is_number or x.role == "list")
    linked = chosen.matching(path(chosen.match, hop, hop.target.node(), "r"), None, repeats=True)
    if by.is_number:
        condition = beyond(s, by, "r", linked.only(f"{by.of('r')} IS NOT NULL").body)
    else:
        condition = on_value(s, by, "r", step.properties.get(by.name))
    # "A repayment on a loan with an amount above 5": whose amount?
    clear = all(by.noun != x.noun for x in hop.target.attributes)
    if hop.possession and (not clear or not hop.forward or s.chance(0.5)):
        clause = asking.has(f"{a(hop.possession)} {condition.modifier}")
    else:
        need(clear)
        clause = hop.having(a(hop.target.noun), one=True).then(condition.adverbial)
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
    return asking.listing_or_count(s, chosen.matching(match, clause, repeats=repeats))


def related_to_one_only(s: Scene) -> Draft:
    first, second = _two_anchors(s, same_hop=True)
    one, another = s.mention(first.source), s.mention(second.source)
    near, verb = neighbours(s, one, first.hop), given(first.hop.back.verb)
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
    noun, who = other.entity.noun, "who" if chosen.entity.is_person else "that"
    if s.chance(0.4):
        clause = first.clause(f"{a(chosen.entity.noun)} {who} also {also.one} the same {noun}")
        return asking.listing_or_count(s, other.matching(match, clause, repeats=True))
    clause = Clause(f"both {did.many} and {also.many}", f"both {did.one} and {also.one}")
    clause = clause.then(f"the same {noun}")
    if chosen.entity.is_person and s.chance(0.5):
        clause = Clause.of(did, f"{a(noun)} that they also {also.many}")
    return asking.listing_or_count(s, chosen.matching(match, clause, repeats=True))


def in_two_roles(s: Scene) -> Draft:
    """Has one kind of relationship, and has or lacks another."""
    first, second = _two_roles(s, same_target=False)
    chosen, verb, lacks = every(s, first.source), given(second.verb), s.chance(0.5)
    has = Clause.of(given(first.verb), a(first.target.noun))
    nouns = [plural(noun) for hop in (first, second) if (noun := hop.agent or hop.possession)]
    if len(nouns) == 2:
        clause = asking.has(" but no ".join(nouns) if lacks else f"both {' and '.join(nouns)}")
    elif lacks:
        clause = has.joined("but", Clause.of(verb.negated, f"any {second.target.noun}"))
    else:
        clause = has.joined("and also", Clause.of(verb, f"at least one {second.target.noun}"))
    one, another = (path(f"({chosen.variable})", hop, hop.target.node()) for hop in (first, second))
    both = chosen.only(one, "NOT " * lacks + another).said(clause)
    return asking.listing_or_count(s, asking.fewer(s, chosen.only(one), both))


def in_either_role(s: Scene) -> Draft:
    step = s.step(lambda t: not t.hop.mutual)
    hop, ends = step.hop, (step.hop.source, step.hop.target, step.hop.forward)
    also = s.hop(lambda h: (h.source, h.target, h.forward) == ends and h.link is not hop.link)
    named, chosen = s.mention(step.source), every(s, hop.target)
    one, another = hop.link.phrasing.forward, also.link.phrasing.forward
    need(one.auxiliary == another.auxiliary and not also.mutual)
    if hop.forward:
        asked = f"{one.auxiliary} {named} {one.rest} or {another.rest}"
        clause = Clause(asked, asked, f"{named} {one.one} or {another.one}")
    else:
        clause = Clause(one.many, one.one).joined("or", Clause.of(another, named.text))
    either = f"-[:{symbol(hop.link.type)}|{symbol(also.link.type)}]->"
    start, end = (named.node(), chosen.match)[:: 1 if hop.forward else -1]
    chosen = chosen.matching(start + either + end, clause, repeats=True)
    only_one = replace(chosen, match=path(named.node(), hop, hop.target.node(chosen.variable)))
    need(asking.size_of(s, chosen) > asking.size_of(s, only_one))
    return asking.listing_or_count(s, chosen)


def by_list_length(s: Scene) -> Draft:
    hop = s.step(lambda t: t.hop.verb and any(x.role == "list" for x in t.hop.link.attributes)).hop
    by = s.attribute(hop.link.attributes, lambda x: x.role == "list" and is_plural(x.noun))
    chosen, length = every(s, hop.source), f"size({by.of('r')})"
    limit = s.pick((1, 1, 2, 3))
    amount = f"more than one {singular(by.noun)}" if limit == 1 else f"more than {limit} {by.noun}"
    # After "a movie with", the list would seem to be the movie's.
    need(hop.only_target and not hop.loops)
    clause = asking.has(f"{a(hop.link.phrasing.event)} that lists {amount}")
    if by.noun == "roles" and hop.forward:
        clause = asking.has(f"{amount} in a single {hop.target.noun}")
    linked = chosen.matching(path(chosen.match, hop, hop.target.node(), "r"), clause, repeats=True)
    return asking.listing_or_count(s, linked.only(f"{length} > {limit}"))


def unrelated(s: Scene) -> tuple[Selection, Selection]:
    """Some entities, and those of them that lack one kind of relationship."""
    step = s.step(lambda t: t.hop.verb and t.hop.source.count > 2)
    hop, chosen = step.hop, every(s, step.hop.source)
    if s.chance(0.5):
        chosen = chosen.described(met_by(s, step.source, chosen.variable))
    clause = Clause.of(given(hop.verb).negated, f"any {hop.target.noun}")
    if (noun := hop.agent or hop.possession) and s.chance(0.6):
        clause = asking.has(f"no {plural(noun)}")
    lacking = chosen.only(f"NOT {path(f'({chosen.variable})', hop, hop.target.node())}")
    return chosen, lacking.said(clause)


def not_related(s: Scene) -> Draft:
    return asking.listing_or_count(s, unrelated(s)[1])


PATTERNS: dict[Subtype, dict[Pattern, float]] = {
    COMBINED_FILTER: {
        related_and_matching: 4,
        two_conditions: 2,
        related_to_matching: 3,
        by_relationship_property: 2,
        by_relationship_property_anywhere: 2,
        by_list_length: 0.7,
        related_to_both: 2,
        related_to_one_only: 1,
        in_two_roles_at_once: 2,
        in_two_roles: 2,
        in_either_role: 1,
        not_related: 1.5,
    },
}
