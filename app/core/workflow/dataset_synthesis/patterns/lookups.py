"""L1: one entity, one relationship or one condition."""

from ..model import Draft
from ..task_subtypes import ATTRIBUTE, COUNT, FILTER, NEIGHBOR, ONE_STEP, Subtype
from ..wording.attributes import Attribute
from ..wording.english import a, is_plural, joined, plural
from . import asking, extremes
from .conditions import beyond, flagged, met_by, missing, one_of, worded
from .scene import Found, Mention, Pattern, Scene, key_of, need, sayable
from .selection import Selection, every, neighbours, path

_LONGEST_ANSWER = 160


def _askable(found: Found, named: Mention) -> list[Attribute]:
    return [
        attribute
        for attribute in found.entity.attributes
        if attribute is not named.key
        and found.properties.get(attribute.name) not in (None, "", [])
        and len(str(found.properties[attribute.name])) <= _LONGEST_ANSWER
    ]


def property_of(s: Scene) -> Draft:
    found = s.node()
    named, v = s.mention(found), s.variable(found.entity)
    asked = s.attribute(_askable(found, named))
    natural = None
    if asked.role == "flag":
        flag = flagged(asked, v, True)
        is_set = f"Is '{asked.name}' true for {named}?"
        task = f"Is {named} {flag.adjective}?" if flag.adjective else is_set
        return Draft(task, f"MATCH {named.node(v)} RETURN {asked.of(v)}")
    if asked.things:
        natural = f"How many {asked.things} does {named} have?"
    elif asked.participle:
        when = s.say("In what year", "When") if asked.role == "year" else "When"
        natural = f"{when} was {named} {asked.event}?"
    elif asked.is_place:
        natural = f"Which {asked.noun} is {named} in?"
    elif asked.noun == "age":
        natural = f"How old is {named}?"
    be = "are" if asked.role == "list" and is_plural(asked.noun) else "is"
    plain = f"What {be} the {asked.noun} of {named}?"
    task = s.say(natural, natural, natural, plain, plain, f"Tell me the {asked.noun} of {named}.")
    return Draft(task, f"MATCH {named.node(v)} RETURN {asked.of(v)}")


def properties_of(s: Scene) -> Draft:
    found = s.node()
    named, v = s.mention(found), s.variable(found.entity)
    options = [x for x in _askable(found, named) if x.role != "flag"]
    need(len(options) > 1)
    asked = s.random.sample(options, min(len(options), s.pick((2, 2, 3))))
    nouns = joined([x.noun for x in asked])
    return Draft(
        s.say(f"What are the {nouns} of {named}?", f"Give the {nouns} of {named}."),
        f"MATCH {named.node(v)} RETURN {', '.join(x.of(v) for x in asked)}",
    )


def labels_of(s: Scene) -> Draft:
    found = s.node()
    named = s.mention(found)
    need(len(s.vocabulary.entities) > 1 and s.chance(0.4))
    node = f"(n {named.properties})"
    cypher = f"MATCH {node} UNWIND labels(n) AS label RETURN label"
    need(s.value(f"MATCH {node} RETURN count(n)") == 1 and s.names_nothing_hidden(cypher))
    whose = f"the node whose {named.key.name} property is {named.spelled}"
    task = s.say(f"Which labels does {whose} have?", f"What are the labels of {whose}?")
    return Draft(task, cypher)


def _near(s: Scene) -> Selection:
    step = s.step()
    return neighbours(s, s.mention(step.source), step.hop)


def related(s: Scene) -> Draft:
    return asking.listing(s, _near(s))


def related_by_role(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.agent and t.hop.target.is_person)
    need(not asking.named_by(step.hop.target))
    named, role = s.mention(step.source), str(step.hop.agent)
    chosen = neighbours(s, named, step.hop)
    if asking.size_of(s, chosen) == 1:
        task = f"Who is the {role} of {named}?"
    else:
        those = f"the {plural(role)} of {named}"
        task = s.say(f"Who are {those}?", f"Who are {those}?", f"Name {those}.", f"List {those}.")
    return Draft(task, asking.listing(s, chosen).cypher)


def related_with_detail(s: Scene) -> Draft:
    return asking.with_detail(s, _near(s))


def related_in_order(s: Scene) -> Draft:
    return asking.in_order(s, _near(s))


def relationship_property(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.forward and t.hop.link.attributes)
    hop, start, end = step.hop, s.mention(step.source), s.mention(step.target)
    asked = s.attribute(
        hop.link.attributes, lambda x: x.name in step.properties and x.role != "flag"
    )
    match = f"MATCH {path(start.node(), hop, end.node(), 'r')}"
    verb, event = hop.link.phrasing.forward, hop.event(start.text, end.text)
    happened = f"{verb.auxiliary} {start} {verb.rest} {end}"
    if s.value(f"{match} RETURN count(r)") > 1:
        task = f"What are the {asked.nouns} of the {hop.event(start.text, end.text, several=True)}?"
    elif asked.role == "time" and asked.event == "created":
        task = f"When {happened}?" if verb.auxiliary == "did" else f"When was the {event} created?"
    elif hop.link.phrasing.has_event_noun or asked.role in ("time", "year"):
        task = f"What {'are' if is_plural(asked.noun) else 'is'} the {asked.noun} of the {event}?"
    elif asked.noun in ("role", "roles"):
        task = f"In what {asked.noun} {happened}?"
    else:
        task = f"With what {asked.noun} {happened}?"
    return Draft(task, f"{match} RETURN {asked.of('r')}")


def related_with_relationship_property(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.link.attributes and t.hop.branches and not t.hop.parallel)
    chosen = neighbours(s, s.mention(step.source), step.hop, relationship="r")
    asked = s.attribute(step.hop.link.attributes, lambda x: x.role != "flag")
    key, said = key_of(chosen.entity), step.hop.link.phrasing
    need(asking.size_of(s, chosen) <= 6)
    of_what = f" of the {said.event}" * (said.has_event_noun or asked.role == "time")
    return Draft(
        f"For each {chosen.phrase(True)}, give the {key.noun} and the {asked.noun}{of_what}.",
        f"{chosen.body} RETURN {key.of(chosen.variable)}, {asked.of('r')}",
    )


def how_related(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.forward)
    ends = (step.hop.source.label, step.hop.target.label)
    need(sum(kind[1:] == ends for kind in s.vocabulary.links) > 1 and s.chance(0.5))
    start, end = s.mention(step.source), s.mention(step.target)
    cypher = f"MATCH {start.node()}-[r]->{end.node()} RETURN DISTINCT type(r)"
    need(s.names_nothing_hidden(cypher))
    return Draft(f"Which types of relationship go from {start} to {end}?", cypher)


def _many(s: Scene) -> Found:
    return s.node(lambda found: found.entity.count > 2)


def _filtered(s: Scene) -> Selection:
    found = _many(s)
    chosen = every(s, found.entity)
    return chosen.meeting(met_by(s, found, chosen.variable))


def matching(s: Scene) -> Draft:
    ask = s.pick((asking.listing, asking.listing, asking.listing, asking.with_detail))
    return ask(s, _filtered(s))


def past_threshold(s: Scene) -> Draft:
    chosen = every(s, _many(s).entity)
    by = s.attribute(chosen.entity.details, lambda x: x.is_number)
    condition = beyond(s, by, chosen.variable, chosen.with_values(by).body)
    ask = s.pick((asking.listing, asking.listing, asking.listing, asking.with_detail))
    return ask(s, chosen.meeting(condition))


def matching_text(s: Scene) -> Draft:
    found = _many(s)
    chosen = every(s, found.entity)
    text = s.attribute(found.entity.attributes, lambda x: x.role in ("name", "text"))
    return asking.listing(s, chosen.meeting(worded(s, found, text, chosen.variable)))


def matching_either(s: Scene) -> Draft:
    found = _many(s)
    by = s.attribute(found.entity.details, lambda x: x.role == "category" and x.distinct > 2)
    values = {n.properties.get(by.name) for n in s.nodes if n.entity is found.entity}
    usable = sorted(value for value in values if isinstance(value, str) and sayable(value))
    need(len(usable) > 1)
    chosen = every(s, found.entity)
    either = one_of(by, chosen.variable, s.random.sample(usable, 2))
    return asking.listing_or_count(s, chosen.meeting(either))


def lacking_value(s: Scene) -> Draft:
    chosen = every(s, _many(s).entity)
    gappy = s.attribute(chosen.entity.details, lambda x: x.sparse and x.role != "flag")
    return asking.listing_or_count(s, chosen.meeting(missing(gappy, chosen.variable)))


def extreme(s: Scene) -> Draft:
    return extremes.best(s, every(s, _many(s).entity))


def _pair(s: Scene) -> tuple[Mention, Mention, Attribute]:
    first = s.node(lambda n: any(m is not n and m.entity is n.entity for m in s.nodes))
    second = s.node(lambda n: n is not first and n.entity is first.entity)
    by = s.attribute(first.entity.details, lambda x: x.sortable)
    values = {str(n.properties[by.name]) for n in (first, second) if by.name in n.properties}
    need(len(values) == 2)
    return s.mention(first), s.mention(second), by


def comparison(s: Scene) -> Draft:
    first, second, by = _pair(s)
    more = s.chance(0.5)
    verb, _, rest = extremes.comparative(by, more, second.text).one.partition(" ")
    task = f"Was {first} {rest}?" if verb == "was" else f"Does {first} have {rest}?"
    test = f"{by.of('a')} {'>' if more else '<'} {by.of('b')}"
    return Draft(task, f"MATCH {first.node('a')}, {second.node('b')} RETURN {test}")


def difference(s: Scene) -> Draft:
    first, second, by = _pair(s)
    need(by.is_number)
    gap = f"abs({by.of('a')} - {by.of('b')})"
    task = f"By how much do the {by.nouns} of {first} and {second} differ?"
    if by.role == "year" and by.participle:
        task = f"How many years apart were {first} and {second} {by.event}?"
    match = f"MATCH {first.node('a')}, {second.node('b')}"
    if by.kind == "float":
        task, gap = f"{task} {asking.TWO_DECIMALS}", s.rounded(match, gap)
    return Draft(task, f"{match} RETURN {gap}")


def whether_related(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.forward)
    target = step.target
    if s.chance(0.6):
        target = s.node(lambda n: n.entity is target.entity and n not in (step.source, step.target))
    start, end, verb = s.mention(step.source), s.mention(target), step.hop.link.phrasing.forward
    return Draft(
        f"{verb.auxiliary.capitalize()} {start} {verb.rest} {end}?",
        f"MATCH {path(start.node(), step.hop, end.node(), 'r')} RETURN count(r) > 0",
    )


def longest_text(s: Scene) -> Draft:
    chosen = every(s, _many(s).entity)
    text = s.attribute(chosen.entity.attributes, lambda x: x.role in ("name", "text"))
    need(chosen.entity.count > 9)
    high = s.chance(0.7)
    lead = asking.has(f"the {'longest' if high else 'shortest'} {text.noun}")
    body, score = chosen.with_values(text).body, f"size({text.of(chosen.variable)})"
    return extremes.leading(s, chosen, body, score, lead, high=high)


def count_all(s: Scene) -> Draft:
    return asking.counting(s, every(s, s.node().entity))


def count_matching(s: Scene) -> Draft:
    return asking.counting(s, _filtered(s))


def count_related(s: Scene) -> Draft:
    return asking.counting(s, _near(s))


def count_relationships(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.link.phrasing.has_event_noun and t.hop.branches)
    named = s.mention(step.source)
    events = step.hop.events(named.text)
    return Draft(
        s.say(f"How many {events} are there?", f"Count the {events}."),
        f"MATCH {path(named.node(), step.hop, step.hop.target.node(), 'r')} RETURN count(r)",
    )


def count_connected(s: Scene) -> Draft:
    hop = s.step().hop
    chosen = every(s, hop.source)
    some = f"at least one {hop.target.noun}" if hop.branches else a(hop.target.noun)
    match, repeats = path(chosen.match, hop, hop.target.node()), hop.branches or hop.parallel
    linked = chosen.matching(match, hop.having(some, one=True), repeats=repeats)
    return asking.counting(s, asking.fewer(s, chosen, linked))


PATTERNS: dict[Subtype, dict[Pattern, float]] = {
    ATTRIBUTE: {property_of: 5, properties_of: 2, labels_of: 1},
    NEIGHBOR: {
        related: 6,
        related_by_role: 2,
        related_with_detail: 2,
        related_in_order: 1,
        relationship_property: 2,
        related_with_relationship_property: 1,
        how_related: 0.5,
    },
    FILTER: {
        matching: 3,
        past_threshold: 3,
        matching_text: 3,
        matching_either: 1,
        lacking_value: 1,
    },
    ONE_STEP: {extreme: 5, comparison: 1, difference: 1, whether_related: 1, longest_text: 0.7},
    COUNT: {
        count_all: 1,
        count_matching: 3,
        count_related: 3,
        count_relationships: 1,
        count_connected: 1,
    },
}
