"""L4: recommendations by a stated rule, and one analysis that feeds another."""

from dataclasses import replace

from ....graphdb.cypher import literal
from ..model import Draft
from ..task_subtypes import ALGORITHMS, RECOMMENDATION, Subtype
from ..wording.english import plural
from . import asking, tallies
from .insights import peers_of, shares
from .scene import Pattern, Scene, key_of, need
from .selection import MOST_PATHS, Selection, every, neighbours, path
from .structure import is_onward


def most_alike(s: Scene) -> Draft:
    step = s.step(lambda t: shares(t.hop))
    hop, named = step.hop, s.mention(step.source)
    peers, body = peers_of(s, named, hop)
    size = s.cut(s.leaders(body, "shared"), (1, 1, 2, 3, 5))
    one, key = size == 1, key_of(hop.source)
    agent = None if hop.forward or not hop.only_target else hop.link.phrasing.agent
    lead = hop.having(f"the largest number of the same {hop.target.nouns}")
    if agent:
        lead = asking.has(f"the most {plural(agent)} in common with it")
    wanted = f"{'' if one else f'{size} '}{peers.head(one)}"
    task = s.say(
        f"Which {wanted} {'is' if one else 'are'} most similar to {named}, "
        f"meaning that {'it' if one and not hop.source.is_person else 'they'} {lead.one if one and not hop.source.is_person else lead.many}?",
        f"Recommend {wanted if not one else 'one ' + wanted} like {named}: "
        f"{'the one' if one else 'those'} {lead.after(hop.source, one)}.",
    )
    return Draft(
        task + asking.named_by(hop.source, one),
        f"{body} RETURN {key.of(peers.variable)} ORDER BY shared DESC LIMIT {size}",
    )


def two_steps_on(s: Scene) -> Draft:
    """Friends of friends."""
    step = s.step(lambda t: is_onward(t.hop) and t.hop.back.verb)
    hop, named, verb = step.hop, s.mention(step.source), step.hop.link.phrasing.forward
    v, via, other = s.variable(hop.source), s.name("via"), s.name("other")
    match = (
        f"{named.node(v)}{hop.arrow()}{hop.target.node(via)}{hop.arrow()}{hop.target.node(other)}"
    )
    fresh = (
        Selection(hop.target, other, match).other_than(v).only(f"NOT ({v}){hop.arrow()}({other})")
    )
    near = neighbours(s, named, hop)
    not_yet = f"Leave out those that {named} already {verb.one}."
    if not near.single and asking.size_of(s, fresh) > 5:
        body = f"{fresh.body} WITH {other}, count({'DISTINCT ' * hop.parallel}{via}) AS score"
        size = s.cut(s.leaders(body, "score"), (1, 1, 2, 3))
        lead = hop.clause(f"the largest number of the {near.phrase()}", several=True)
        wanted = (
            f"{size} {fresh.head()} {lead.many}" if size > 1 else f"{fresh.head(True)} {lead.one}"
        )
        return Draft(
            f"Which {wanted}? {not_yet}{asking.named_by(hop.target, size == 1)}",
            f"{body} RETURN {key_of(hop.target).of(other)} ORDER BY score DESC LIMIT {size}",
        )
    fresh = replace(fresh, clause=hop.clause(near.any_one()), repeats=True)
    task = f"Suggest {hop.target.nouns} for {named}: the {fresh.phrase()}. {not_yet}"
    return replace(asking.listing(s, fresh), task=task + asking.named_by(hop.target))


def what_peers_have(s: Scene) -> Draft:
    """Collaborative filtering."""
    step = s.step(lambda t: shares(t.hop) and t.hop.forward)
    hop, named, verb = step.hop, s.mention(step.source), step.hop.link.phrasing.forward
    need(hop.fan**2 * hop.back.fan < MOST_PATHS and not hop.loops)
    v, peer, item = s.variable(hop.source), s.name("peer"), s.variable(hop.target)
    match = (
        f"{named.node(v)}{hop.arrow()}{hop.target.node()}{hop.back.arrow()}"
        f"{hop.source.node(peer)}{hop.arrow()}{hop.target.node(item)}"
    )
    fresh = Selection(hop.target, item, match, repeats=True).only(f"NOT ({v}){hop.arrow()}({item})")
    peers = f"{hop.source.nouns} {hop.having(f'at least one of the same {hop.target.nouns} as {named}').after(hop.source)}"
    start, not_yet = f"Take the {peers}.", f"leaving out those that {named} {verb.one}"
    if asking.size_of(s, fresh) <= 6:
        task = f"{start} Which {fresh.head()} {hop.clause('any of them', several=True).many}, {not_yet}?"
        return replace(asking.listing(s, fresh), task=task + asking.named_by(hop.target))
    body = f"{fresh.body} WITH {item}, count(DISTINCT {peer}) AS score"
    size = s.cut(s.leaders(body, "score"), (1, 1, 2, 3))
    lead = hop.clause("the largest number of them", several=True)
    wanted = f"{size} {fresh.head()}" if size > 1 else fresh.head(True)
    return Draft(
        f"{start} Recommend the {wanted} {lead.after(hop.target, size == 1)}, {not_yet}."
        + asking.named_by(hop.target, size == 1),
        f"{body} RETURN {key_of(hop.target).of(item)} ORDER BY score DESC LIMIT {size}",
    )


def _leader(s: Scene, tally: tallies.Tally) -> tuple[str, str]:
    """The query that keeps only the entity with the best score, and its description."""
    s.cut(s.leaders(tally.body, tally.score), (1,))
    among = tally.among
    return (
        f"{tally.body} ORDER BY {tally.score} DESC LIMIT 1",
        f"the {among.head(True)} {tally.most.after(among.entity, True)}",
    )


def path_to_the_leader(s: Scene) -> Draft:
    hop = s.step(lambda t: t.hop.branches).hop
    tally = tallies.count_of(s, every(s, hop.source), hop)
    first, leader = _leader(s, tally)
    named, v = s.mention(s.node()), tally.among.variable
    start = s.variable(named.entity, "start")
    cypher = (
        f"{first} MATCH {named.node(start)} WHERE {start} <> {v} "
        f"MATCH path = shortestPath(({start})-[*]-({v})) RETURN length(path)"
    )
    need(s.value(cypher))
    return Draft(
        f"Take {leader}. How many hops is it from {named}, "
        "over relationships of any type, in either direction?",
        cypher,
    )


def around_the_leader(s: Scene) -> Draft:
    """A ranking, and then a question about the winner's neighbourhood."""
    hop = s.step(lambda t: t.hop.branches).hop
    tally = tallies.count_of(s, every(s, hop.source), hop)
    first, leader = _leader(s, tally)
    onward = s.hop(lambda h: h.source is hop.source and h.branches)
    near = every(s, onward.target)
    start = f"{first.removeprefix('MATCH ')} MATCH "
    match = start + path(f"({tally.among.variable})", onward, near.match)
    near = replace(
        near, match=match, clause=onward.clause(f"that {hop.source.noun}"), repeats=onward.parallel
    )
    ask = s.pick((asking.best, asking.best, asking.aggregate, _ranked_again))
    draft = ask(s, near)
    return replace(draft, task=f"Take {leader}. {draft.task}")


def _ranked_again(s: Scene, among: Selection) -> Draft:
    hop = s.hop(lambda h: h.source is among.entity and h.branches)
    return tallies.top(s, tallies.count_of(s, among, hop))


def overlap(s: Scene) -> Draft:
    """Jaccard similarity: common neighbours over all neighbours."""
    first = s.step(lambda t: shares(t.hop))
    second = s.step(lambda t: t.hop == first.hop.back, after=first)
    hop, one, another = first.hop, s.mention(first.source), s.mention(second.target)
    near, key, v = neighbours(s, one, hop), one.key, s.variable(hop.source, "either")
    need(key is another.key)
    match = path(hop.source.node(v), hop, hop.target.node(near.variable))
    cypher = (
        f"MATCH {match} WHERE {key.of(v)} IN {literal([one.value, another.value])} "
        f"WITH {near.variable}, count(DISTINCT {v}) AS sides "
        "RETURN round(toFloat(count(CASE WHEN sides = 2 THEN 1 END)) / count(*), 2)"
    )
    need(0 < s.value(cypher) < 1)
    theirs = near.said(hop.clause(another.text)).phrase()
    return Draft(
        f"What is the Jaccard similarity between the set of {near.said(hop.clause(one.text)).phrase()} "
        f"and the set of {theirs}? {asking.TWO_DECIMALS}",
        cypher,
    )


PATTERNS: dict[Subtype, dict[Pattern, float]] = {
    RECOMMENDATION: {most_alike: 3, two_steps_on: 2, what_peers_have: 2},
    ALGORITHMS: {around_the_leader: 4, path_to_the_leader: 2, overlap: 1},
}
