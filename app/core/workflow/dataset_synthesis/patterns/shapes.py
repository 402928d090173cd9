"""L4: cycles, pairs that recur together, and longer patterns with conditions along them."""

from dataclasses import replace

from ..model import Draft
from ..task_subtypes import COMPLEX_PATTERN, Subtype
from ..wording.english import a, plural
from ..wording.hops import Clause, Hop
from ..wording.vocabulary import Entity
from . import asking
from .conditions import met_by
from .scene import MOST_ROWS, Mention, Pattern, Scene, key_of, need
from .selection import MOST_PATHS, Selection, chain, every, neighbours


def in_a_cycle(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.onward and not t.hop.mutual)
    hop, named, arrow = step.hop, s.mention(step.source), step.hop.arrow()
    nodes = [named.node("start"), hop.target.node("first"), hop.target.node(), "(start)"]
    where = f"the first stop on a cycle of three {hop.plural_event} that starts and ends at {named}"
    clause = Clause(f"are {where}", f"is {where}")
    stops = Selection(hop.target, "first", arrow.join(nodes), clause, repeats=True)
    return asking.listing_or_count(s, stops)


def peers_of(s: Scene, named: Mention, hop: Hop) -> tuple[Selection, str]:
    """The others that share targets with an entity, and a query that counts those as `shared`."""
    peers = chain(s, named, hop, hop.back, through=(middle := s.variable(hop.target)))
    count = f"count({'DISTINCT ' * hop.parallel}{middle})"
    return peers, f"{peers.body} WITH {peers.variable}, {count} AS shared"


def about_them(s: Scene, named: Mention, hop: Hop, draft: Draft) -> Draft:
    """For a question on an entity's peers that calls its targets `them`."""
    return asking.leaving_out(draft, f"Take the {neighbours(s, named, hop).phrase()}.", named)


def frequent_peers(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.shared)
    hop, named = step.hop, s.mention(step.source)
    peers, body = peers_of(s, named, hop)
    least = int(s.threshold(s.leaders(body, "shared"))) + 1
    cypher = f"{body} WHERE shared >= {least} RETURN {key_of(hop.source).of(peers.variable)}"
    if hop.agent:
        clause = asking.has(f"at least {least} {plural(hop.agent)} in common with {named}")
    elif hop.joint:
        clause = hop.having(f"at least {least} of the same {hop.target.nouns} as {named}")
    else:
        peers = replace(peers, noun="{}").said(hop.having(f"at least {least} of them"))
        return about_them(s, named, hop, Draft(asking.which(s, peers), cypher))
    return Draft(asking.which(s, peers.said(clause)), cypher)


def pairs(first: Entity, second: Entity, said: str, body: str, order: str = "") -> Draft:
    """The pairs `a`, `b` that a query finds."""
    keys = key_of(first), key_of(second)
    whom = first.nouns if first is second else f"{a(first.noun)} and {a(second.noun)}"
    names = f"{keys[0].noun} of the first and the {keys[1].noun} of the second"
    return Draft(
        f"Which pairs of {whom} {said}? {order or f'Give the {names}.'}",
        f"{body} RETURN {keys[0].of('a')}, {keys[1].of('b')}",
    )


def frequent_pairs(s: Scene) -> Draft:
    """Two roles around one entity, and the pairs that fill them together most often."""
    first = s.step(lambda t: t.hop.forward and t.hop.shared).hop
    second = s.hop(lambda h: h.forward and h.target is first.target and h.shared)
    second = first if s.chance(0.4) else second
    need(first.link.count * second.back.fan < MOST_PATHS)
    middle, key = every(s, first.target), key_of(first.source)
    nodes = first.source.node("a"), second.source.node("b")
    match = f"{nodes[0]}{first.arrow()}{middle.match}{second.back.arrow()}{nodes[1]}"
    middle = middle.matching(match, None, repeats=first.parallel or second.parallel)
    if first == second:
        need(key.unique)
        middle = middle.only(f"{key.of('a')} < {key.of('b')}")
    elif first.source is second.source:
        middle = middle.only("a <> b")
    body = f"{middle.body} WITH a, b, {middle.count} AS shared"
    least = int(s.threshold(s.leaders(body, "shared"))) + 1
    does, also, nouns = first.link.phrasing.forward, second.link.phrasing.forward, middle.head()
    said = f"have at least {least} {nouns} that the first {does.one} and the second {also.one}"
    order = ""
    if first == second:
        said = f"{does.many} at least {least} of the same {nouns}"
        order = f"Give each pair once, with the {key.noun} that sorts first on the left."
    return pairs(first.source, second.source, said, f"{body} WHERE shared >= {least}", order)


def two_hops_with_conditions(s: Scene) -> Draft:
    first = s.step(lambda t: t.hop.branches)
    second = s.step(lambda t: t.hop.branches, after=first)
    named, middle = s.mention(first.source), s.variable(first.hop.target)
    condition = met_by(s, first.target, middle)
    ends = chain(s, named, first.hop, second.hop, through=middle, noun=condition.describing("{}"))
    ends = asking.fewer(s, ends, ends.only(condition.cypher))
    if s.chance(0.4):
        ends = asking.narrowed(s, ends, met_by(s, second.target, ends.variable))
    return asking.listing_or_count(s, ends)


def all_of_them(s: Scene) -> Draft:
    """The others that have every target that an entity has."""
    step = s.step(lambda t: t.hop.shared)
    hop, named = step.hop, s.mention(step.source)
    own = neighbours(s, named, hop, named="start")
    need(asking.size_of(s, own) > 1)
    other = s.variable(hop.source, "other")
    onward = f"{hop.target.node(own.variable)}{hop.back.arrow()}{hop.source.node(other)}"
    cypher = (
        f"{own.body} WITH start, {own.count} AS total "
        f"MATCH (start){hop.arrow()}{onward} WHERE {other} <> start "
        f"WITH {other}, total, {own.count} AS shared "
        f"WHERE shared = total RETURN {key_of(hop.source).of(other)}"
    )
    need(0 < len(s.vocabulary.probe(cypher)) <= MOST_ROWS)
    others = Selection(hop.source, other, "", hop.having(f"every {own.phrase(True)}", one=True))
    return Draft(asking.which(s, others.called_other()), cypher)


PATTERNS: dict[Subtype, dict[Pattern, float]] = {
    COMPLEX_PATTERN: {
        in_a_cycle: 1,
        frequent_peers: 2,
        frequent_pairs: 1,
        two_hops_with_conditions: 4,
        all_of_them: 1,
    },
}
