"""L2: totals, averages and counts by group."""

from ..model import Draft
from ..task_subtypes import AGGREGATE, Subtype
from ..wording.english import plural
from . import asking, tallies
from .conditions import met_by
from .scene import MOST_ROWS, Pattern, Scene, key_of, need
from .selection import Selection, every, neighbours, path


def _some(s: Scene) -> Selection:
    """All of a label, those that meet a condition, or the neighbours of one entity."""
    if s.chance(0.5):
        step = s.step(lambda t: t.hop.branches)
        return neighbours(s, s.mention(step.source), step.hop)
    found = s.node(lambda n: n.entity.count > 2)
    chosen = every(s, found.entity)
    return chosen if s.chance(0.5) else chosen.described(met_by(s, found, chosen.variable))


def of_property(s: Scene) -> Draft:
    return asking.aggregate(s, _some(s))


def distinct_values(s: Scene) -> Draft:
    return asking.distinct_values(s, _some(s))


def by_category(s: Scene) -> Draft:
    return asking.breakdown(s, _some(s))


def of_relationships(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.branches and t.hop.link.phrasing.has_event_noun)
    by = s.attribute(step.hop.link.attributes, lambda x: x.sortable)
    named = s.mention(step.source)
    match = f"MATCH {path(named.node(), step.hop, step.hop.target.node(), 'r')}"
    need(s.value(f"{match} RETURN count(r)") > 1)
    said, cypher, rounding = asking.summary(s, by, "r")
    return Draft(
        f"What is the {said} of the {step.hop.events(named.text)}?{rounding}",
        f"{match} RETURN {cypher}",
    )


def per_category(s: Scene) -> Draft:
    chosen = every(s, s.node(lambda n: n.entity.count > 4).entity)
    group = s.attribute(
        chosen.entity.details,
        lambda x: x.role == "category" and x.distinct <= MOST_ROWS and not x.sparse,
    )
    by = s.attribute(chosen.entity.details, lambda x: x.is_number and not x.sparse)
    said, cypher, rounding = asking.summary(s, by, chosen.variable)
    return Draft(
        f"For each {group.noun}, what is the {said} of its {chosen.entity.nouns}?{rounding}",
        f"{chosen.body} RETURN {group.of(chosen.variable)}, {cypher}",
    )


def by_year(s: Scene) -> Draft:
    chosen = _some(s)
    by = s.attribute(chosen.entity.details, lambda x: x.participle and x not in chosen.given)
    chosen, total = chosen.with_values(by), s.name(chosen.entity.nouns, "total")
    year = by.of(chosen.variable) + ".year" * (by.role == "time")
    body = f"{chosen.body} WITH {year} AS year, {chosen.count} AS {total}"
    counts = s.leaders(body, total)
    need(len(counts) > 1 and counts[0] > 1)
    if len(counts) <= 6 and s.chance(0.5):
        return Draft(
            f"How many of the {chosen.phrase()} were {by.event} in each year?",
            f"{chosen.body} RETURN {year} AS year, {chosen.count} AS {total}",
        )
    s.cut(counts, (1,))
    task = f"In which year were the most {chosen.head()} {by.event}?"
    if chosen.where or chosen.clause:
        task = f"Among the {chosen.phrase()}, in which year were the most {by.event}?"
    return Draft(task, f"{body} RETURN year ORDER BY {total} DESC LIMIT 1")


def _tally(s: Scene) -> tallies.Tally:
    hop = s.step(lambda t: t.hop.branches).hop
    build = tallies.total_of if hop.link.attributes and s.chance(0.3) else tallies.count_of
    return build(s, every(s, hop.source), hop)


def group_above(s: Scene) -> Draft:
    return tallies.above(s, _tally(s))


def count_groups_above(s: Scene) -> Draft:
    return tallies.how_many_above(s, _tally(s))


def average_count(s: Scene) -> Draft:
    tally = _tally(s)
    need(tally.noun and tally.directly)
    return Draft(
        f"On average, how many {plural(str(tally.noun))} do {tally.among.head()} have, "
        f"counting only those with at least one? {asking.TWO_DECIMALS}",
        f"{tally.body} RETURN round(avg({tally.score}), 2)",
    )


def count_for_each(s: Scene) -> Draft:
    first = s.step(lambda t: t.hop.branches)
    hop = s.step(lambda t: t.hop.branches, after=first).hop
    near = neighbours(s, s.mention(first.source), first.hop)
    tally, key = tallies.count_of(s, near, hop), key_of(near.entity)
    # An entity with none would be missing from the answer, where a reader expects a zero.
    need(1 < asking.size_of(s, near) == s.value(f"{tally.body} RETURN count(*)") <= 6)
    need(tally.directly)
    return Draft(
        f"For each {near.phrase(True)}, give the {key.noun} and the {tally.measure}.",
        f"{tally.body} RETURN {key.of(near.variable)}, {tally.score}",
    )


PATTERNS: dict[Subtype, dict[Pattern, float]] = {
    AGGREGATE: {
        of_property: 4,
        of_relationships: 3,
        group_above: 5,
        count_groups_above: 1,
        distinct_values: 1,
        by_category: 2,
        per_category: 1,
        by_year: 1,
        average_count: 1,
        count_for_each: 1,
    }
}
