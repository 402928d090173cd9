"""L2: totals, averages and counts by group."""

from ..model import Draft
from ..task_subtypes import AGGREGATE, Subtype
from ..wording.attributes import Attribute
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


def _summary(
    s: Scene, by: Attribute, variable: str, body: str, group: str = ""
) -> tuple[str, str, str]:
    """An aggregate of a property: its words, its Cypher, and any word on rounding."""
    function = s.pick(["max", "min", *["avg"] * 3 * by.averaged, *["sum"] * 3 * by.summed])
    cypher = f"{function}({by.of(variable)})"
    if function in ("max", "min"):
        return f"{by.extreme(function == 'max')} {by.noun}", cypher, ""
    said = f"{'average' if function == 'avg' else 'total'} {by.noun}"
    if function == "sum" and by.kind == "integer":
        return said, cypher, ""
    return said, s.rounded(body, cypher, group), f" {asking.TWO_DECIMALS}"


def summarized(s: Scene, chosen: Selection) -> Draft:
    by = s.attribute(chosen.entity.details, lambda x: x.is_number or (x.sortable and s.chance(0.3)))
    need(asking.size_of(s, chosen) > 1 and by not in chosen.given)
    said, cypher, rounding = _summary(s, by, chosen.variable, chosen.each_once)
    whom = f"the {chosen.phrase()}" if chosen.where or chosen.clause else f"all {chosen.phrase()}"
    task = s.say(f"What is the {said} of {whom}?", f"Find the {said} among {whom}.")
    return Draft(task + rounding, f"{chosen.each_once} RETURN {cypher}")


def of_property(s: Scene) -> Draft:
    return summarized(s, _some(s))


def _category(s: Scene) -> tuple[Attribute, Selection, int]:
    chosen = _some(s)
    by = s.attribute(
        chosen.entity.details, lambda x: x.role == "category" and x not in chosen.given
    )
    chosen = chosen.with_values(by)
    groups = s.value(f"{chosen.body} RETURN count(DISTINCT {by.of(chosen.variable)})")
    need(1 < groups < asking.size_of(s, chosen))
    return by, chosen, groups


def distinct_values(s: Scene) -> Draft:
    by, chosen, groups = _category(s)
    value = by.of(chosen.variable)
    if groups > MOST_ROWS or s.chance(0.3):
        return Draft(
            f"How many different {by.nouns} are there among the {chosen.phrase()}?",
            f"{chosen.body} RETURN count(DISTINCT {value})",
        )
    task = s.say(
        f"What are the different {by.nouns} of the {chosen.phrase()}?",
        f"List the distinct {by.nouns} of the {chosen.phrase()}.",
    )
    return Draft(task, f"{chosen.body} RETURN DISTINCT {value}")


def by_category(s: Scene) -> Draft:
    """Counts by a category: all of them if they are few, else the largest."""
    by, chosen, groups = _category(s)
    value, total = by.of(chosen.variable), s.name(chosen.entity.nouns, "total")
    if groups <= MOST_ROWS and s.chance(0.6):
        task = s.say(
            f"Count the {chosen.phrase()} by {by.noun}.",
            f"For each {by.noun}, what is the number of {chosen.phrase()}?",
        )
        return Draft(task, f"{chosen.body} RETURN {value}, {chosen.count} AS {total}")
    group = s.name(by.noun, "category")
    body = f"{chosen.body} WITH {value} AS {group}, {chosen.count} AS {total}"
    size = s.cut(s.leaders(body, total), (1, 1, 3, 5))
    ending = f"ORDER BY {total} DESC LIMIT {size}"
    if size == 1:
        task = f"What is the most common {by.noun} among the {chosen.phrase()}?"
        return Draft(task, f"{body} RETURN {group} {ending}")
    return Draft(
        f"What are the {size} most common {by.nouns} among the {chosen.phrase()}, "
        f"and how many {chosen.entity.nouns} does each have?",
        f"{chosen.body} RETURN {value}, {chosen.count} AS {total} {ending}",
    )


def of_relationships(s: Scene) -> Draft:
    step = s.step(lambda t: t.hop.branches and t.hop.link.phrasing.has_event_noun)
    hop = step.hop
    by = s.attribute(hop.link.attributes, lambda x: x.is_number or (x.sortable and s.chance(0.3)))
    if hop.only_target and hop.back.only_target and s.chance(0.15):
        source, events = hop.source.node(), f"all {hop.plural_event}"
    else:
        named = s.mention(step.source)
        source, events = named.node(), f"the {hop.events(named.text)}"
    match = f"MATCH {path(source, hop, hop.target.node(), 'r')}"
    need(s.value(f"{match} RETURN count(r)") > 1)
    said, cypher, rounding = _summary(s, by, "r", match)
    return Draft(f"What is the {said} of {events}?{rounding}", f"{match} RETURN {cypher}")


def per_category(s: Scene) -> Draft:
    chosen = every(s, s.node(lambda n: n.entity.count > 4).entity)
    group = s.attribute(
        chosen.entity.details,
        lambda x: x.role == "category" and x.distinct <= MOST_ROWS and not x.sparse,
    )
    by = s.attribute(chosen.entity.details, lambda x: x.is_number and not x.sparse)
    said, cypher, rounding = _summary(
        s, by, chosen.variable, chosen.body, group.of(chosen.variable)
    )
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


def group_above(s: Scene) -> Draft:
    return tallies.above(s, tallies.of_a_label(s))


def count_groups_above(s: Scene) -> Draft:
    return tallies.how_many_above(s, tallies.of_a_label(s))


def average_count(s: Scene) -> Draft:
    tally = tallies.of_a_label(s)
    need(tally.directly)
    return Draft(
        f"On average, how many {plural(str(tally.noun))} do {tally.among.head()} have, "
        f"counting only those with at least one? {asking.TWO_DECIMALS}",
        f"{tally.body} RETURN {s.rounded(tally.body, f'avg({tally.score})')}",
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
