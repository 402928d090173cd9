"""L3: paths, the shape of a neighbourhood, and rankings by connections."""

from dataclasses import replace

from ..model import Draft
from ..task_subtypes import PATH, RANKING, TOPOLOGY, Subtype
from ..wording.english import plural
from ..wording.hops import Clause, Hop
from . import asking, extremes, tallies
from .conditions import met_by
from .scene import MOST_ROWS, Mention, Pattern, Scene, need
from .selection import MOST_PATHS, Selection, chain, every, neighbours


def two_apart(s: Scene) -> tuple[Mention, Mention, Hop]:
    """Two entities of one label that a repeated hop may join, though not in one step."""
    first = s.step(lambda t: t.hop.onward)
    adjacent = {t.target for t in s.steps if t.source is first.source and t.hop == first.hop}
    far = s.node(lambda n: n.entity is first.hop.target and n not in {first.source, *adjacent})
    return s.mention(first.source), s.mention(far), first.hop


def _hops_between(s: Scene, match: str) -> str:
    query = f"MATCH path = shortestPath({match}) RETURN length(path)"
    # Most pairs in a sample are two hops apart, and that must not be a safe guess.
    need(s.value(query) > (1 if s.chance(0.35) else 2))
    return query


def shortest_along(s: Scene) -> Draft:
    start, end, hop = two_apart(s)
    task = f"How many hops are in the shortest path from {start} to {end}, {hop.along}?"
    if hop.link.phrasing.has_event_noun and not hop.mutual:
        events = hop.plural_event
        task = s.say(
            task,
            f"What is the smallest number of {events} needed to get from {start} to {end}?",
            f"How many {events} are in the shortest chain of {events} from {start} to {end}?",
        )
    return Draft(task, _hops_between(s, f"{start.node('a')}{hop.arrow('', '*')}{end.node('b')}"))


def shortest_any(s: Scene) -> Draft:
    first = s.node()
    start, end = s.mention(first), s.mention(s.node(lambda n: n is not first))
    anyhow = "over relationships of any type, in either direction"
    task = s.say(
        f"How many hops are in the shortest path between {start} and {end}, {anyhow}?",
        f"How many hops apart are {start} and {end}, {anyhow}?",
        f"What is the length of the shortest path between {start} and {end}, {anyhow}?",
    )
    return Draft(task, _hops_between(s, f"{start.node('a')}-[*]-{end.node('b')}"))


def shortest_by_type(s: Scene) -> Draft:
    first = s.step(lambda t: not t.hop.loops and t.hop.branches and t.hop.back.branches)
    far = s.node(lambda n: n is not first.source and n.entity is first.hop.source)
    start, end, link = s.mention(first.source), s.mention(far), first.hop.link
    either_way = first.hop.arrow("", "*").strip("<>")
    return Draft(
        f"How many hops apart are {start} and {end}, using only "
        f"{plural(link.phrasing.event)}, in either direction?",
        _hops_between(s, f"{start.node('a')}{either_way}{end.node('b')}"),
    )


def reachable(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.onward)
    hop, named = step.hop, s.mention(step.source)
    most = 3 if hop.fan**3 < MOST_PATHS / 20 and s.chance(0.5) else 2
    v, other = s.variable(hop.source), s.variable(hop.target, "other")
    match = f"{named.node(v)}{hop.arrow('', f'*1..{most}')}{hop.target.node(other)}"
    reached = f"can be reached from {named} in at most {most} hops, {hop.along}"
    chosen = Selection(hop.target, other, match, Clause(reached, reached), repeats=True)
    return asking.listing_or_count(s, chosen.other_than(v))


def _two_legs(
    s: Scene, first: str = "", second: str = ""
) -> tuple[Selection, Mention, Mention, Hop]:
    start, end, hop = two_apart(s)
    need(not hop.mutual)
    via = s.variable(hop.target, "via")
    match = f"{start.node()}{hop.arrow(first)}{hop.target.node(via)}{hop.arrow(second)}{end.node()}"
    return Selection(hop.target, via, match, repeats=hop.parallel), start, end, hop


def on_the_way(s: Scene) -> Draft:
    via, start, end, hop = _two_legs(s)
    where = f"in the middle of a path of two {hop.plural_event} from {start} to {end}"
    return asking.listing_or_count(s, via.said(Clause(f"are {where}", f"is {where}")))


def lightest_two_legs(s: Scene) -> Draft:
    via, start, end, hop = _two_legs(s, "first", "second")
    by = s.attribute(hop.link.attributes, lambda x: x.role == "measure" and not x.sparse)
    need(by.kind == "integer" and asking.size_of(s, via) > 1)
    return Draft(
        f"What is the smallest total {by.noun} of a path of exactly two "
        f"{hop.plural_event} from {start} to {end}?",
        f"{via.body} RETURN min({by.of('first')} + {by.of('second')})",
    )


def degree(s: Scene) -> Draft:
    named = s.mention(s.step().source)
    has = f"relationships does {named} have"
    task, rest = s.pick(
        [
            (f"How many {has}, of any type and in either direction?", "-[r]-() RETURN count(r)"),
            (f"What is the total degree of {named}?", "-[r]-() RETURN count(r)"),
            (f"How many outgoing {has}, of any type?", "-[r]->() RETURN count(r)"),
            (f"How many incoming {has}, of any type?", "<-[r]-() RETURN count(r)"),
            (
                f"How many different nodes are directly connected to {named}, in any way?",
                "--(n) RETURN count(DISTINCT n)",
            ),
        ]
    )
    need(s.value(cypher := f"MATCH {named.node()}{rest}"))
    return Draft(task, cypher)


def degree_by_type(s: Scene) -> Draft:
    named = s.mention(s.step().source)
    cypher = f"MATCH {named.node()}-[r]-() RETURN type(r), count(r)"
    need(1 < len(s.vocabulary.probe(cypher)) <= MOST_ROWS and s.names_nothing_hidden(cypher))
    task = f"How many relationships of each type does {named} have, in either direction?"
    return Draft(task, cypher)


def in_common(s: Scene) -> Draft:
    first = s.step(lambda t: t.hop.branches)
    second = s.step(lambda t: t.hop == first.hop.back, after=first)
    hop, one, another = first.hop, s.mention(first.source), s.mention(second.target)
    shared = every(s, hop.target)
    match = f"{one.node()}{hop.arrow()}{shared.match}{hop.back.arrow()}{another.node()}"
    both = hop.clause(f"both {one} and {another}", inverted=hop.inverts, several=True)
    shared = shared.matching(match, both, repeats=hop.parallel)
    if hop.agent and s.chance(0.6):
        common = f"{plural(hop.agent)} do {one} and {another} have in common?"
        if s.chance(0.5):
            return Draft(f"How many {common}", f"{shared.body} RETURN {shared.count}")
        return replace(
            asking.listing(s, shared), task=f"Which {common}{asking.named_by(hop.target)}"
        )
    return asking.counting(s, shared) if s.chance(0.6) else asking.listing_or_count(s, shared)


def both_ways(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.onward and not t.hop.mutual and t.hop.back.verb)
    hop, named = step.hop, s.mention(step.source)
    v, other = s.variable(hop.source), s.variable(hop.target, "other")
    match = f"{named.node(v)}{hop.arrow()}{hop.target.node(other)}{hop.arrow()}({v})"
    again = hop.clause(f"that same {hop.source.noun}")
    clause = hop.back.clause(named.text).joined("and also", again)
    return asking.listing_or_count(
        s, Selection(hop.target, other, match, clause, repeats=hop.parallel)
    )


def among_neighbours(s: Scene) -> Draft:
    """The relationships that close a triangle with an entity."""
    step = s.step(lambda t: t.hop.onward and not t.hop.parallel and t.hop.branches)
    hop, named = step.hop, s.mention(step.source)
    match = (
        f"{named.node('start')}{hop.arrow()}{hop.target.node('a')}{hop.arrow('r')}"
        f"{hop.target.node('b')}{hop.back.arrow()}(start)"
    )
    query = f"MATCH {match} RETURN count(r)"
    need(s.value(query))
    near = neighbours(s, named, hop).phrase()
    return Draft(
        f"Take the {near}. How many {hop.plural_event} go from one of them to another?",
        query,
    )


def top_overall(s: Scene) -> Draft:
    return tallies.top(s, tallies.of_a_label(s))


def top_matching(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.branches)
    among = every(s, step.hop.source)
    among = among.described(met_by(s, step.source, among.variable))
    return tallies.top(s, tallies.any_of(s, among, step.hop))


def top_nearby(s: Scene) -> Draft:
    first = s.step(lambda t: t.hop.branches)
    hop = s.step(lambda t: t.hop.branches, after=first).hop
    return tallies.top(s, tallies.any_of(s, neighbours(s, s.mention(first.source), first.hop), hop))


def top_by_degree(s: Scene) -> Draft:
    among = every(s, s.step().hop.source)
    body = f"{among.body}-[r]-() WITH {among.variable}, count(r) AS degree"
    most = asking.has("the most relationships of any type and direction")
    return extremes.leading(s, among, body, "degree", most, measure="number of relationships")


def top_through(s: Scene) -> Draft:
    """`Take the movies that X acted in. Who directed the largest number of them?`"""
    first = s.step(lambda t: t.hop.branches)
    hop = s.step(lambda t: t.hop.back.branches and t.hop.back.verb, after=first).hop
    named = s.mention(first.source)
    middle = neighbours(s, named, first.hop)
    ends = chain(s, named, first.hop, hop, through=middle.variable)
    total = s.name(middle.entity.nouns, "total")
    count = replace(middle, repeats=first.hop.parallel or hop.parallel).count
    body = f"{ends.body} WITH {ends.variable}, {count} AS {total}"
    most = hop.back.having("the largest number of them")
    draft = extremes.leading(s, replace(ends, clause=None), body, total, most)
    return replace(draft, task=f"Take the {middle.phrase()}. {draft.task}")


def top_partner(s: Scene) -> Draft:
    """The neighbour with which an entity has the most relationships."""
    step = s.step(
        lambda t: t.hop.parallel and t.hop.link.phrasing.has_event_noun and t.hop.branches
    )
    hop, named = step.hop, s.mention(step.source)
    near, events = neighbours(s, named, hop, relationship="r"), hop.plural_event
    by = next((x for x in hop.link.attributes if x.summed and not x.sparse), None)
    score, most = "count(r)", f"the most {events}"
    if by and s.chance(0.5):
        score, most = f"sum({by.of('r')})", f"the highest total {by.noun} of {events}"
    body = f"{near.body} WITH {near.variable}, {score} AS total"
    lead = asking.has(f"{most} {hop.link.phrasing.prepositions[not hop.forward]} {named}")
    return extremes.leading(s, replace(near, clause=None, who=False), body, "total", lead)


PATTERNS: dict[Subtype, dict[Pattern, float]] = {
    PATH: {
        shortest_along: 3,
        shortest_any: 2,
        shortest_by_type: 1,
        reachable: 2,
        on_the_way: 2,
        lightest_two_legs: 1,
    },
    TOPOLOGY: {degree: 2, degree_by_type: 0.5, in_common: 4, both_ways: 1, among_neighbours: 1},
    RANKING: {
        top_overall: 8,
        top_matching: 2,
        top_nearby: 2,
        top_by_degree: 0.3,
        top_through: 2,
        top_partner: 1,
    },
}
