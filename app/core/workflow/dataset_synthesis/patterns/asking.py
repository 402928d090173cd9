"""Listing and counting any selection. Each question says exactly what it wants back."""

from dataclasses import replace

from ..model import Draft
from ..wording.attributes import Attribute
from ..wording.english import Verb, joined
from ..wording.hops import Clause
from ..wording.vocabulary import Entity
from .conditions import Condition
from .scene import MOST_ROWS, Scene, key_of, need
from .selection import Selection

TWO_DECIMALS = "Round to two decimals."


def has(what: str) -> Clause:
    return replace(Clause.of(Verb.of("has"), what), short=f"with {what}")


def was(what: str) -> Clause:
    return Clause.of(Verb.of("was"), what)


def size_of(s: Scene, chosen: Selection) -> int:
    return int(s.value(f"{chosen.body} RETURN count(DISTINCT {chosen.variable})"))


def fewer(s: Scene, before: Selection, after: Selection) -> Selection:
    """A condition must leave some out, or a query that ignored it would be right too."""
    need(size_of(s, after) < size_of(s, before))
    return after


def narrowed(s: Scene, chosen: Selection, condition: Condition) -> Selection:
    return fewer(s, chosen, chosen.meeting(condition))


def named_by(entity: Entity, one: bool = False) -> str:
    """Says what stands for an entity in the answer, unless that is plainly its name."""
    key = key_of(entity)
    if key.noun in ("name", "title"):
        return ""
    return f" Give the {key.noun if one else key.nouns}."


def leaving_out(draft: Draft, opening: str, what: object) -> Draft:
    """The question after an opening, with an exception said before the form of the answer."""
    question, give, form = draft.task.partition(" Give the ")
    return replace(draft, task=f"{opening} {question} Leave out {what}.{give}{form}")


def which(s: Scene, chosen: Selection) -> str:
    """A question whose answer is the entities' names."""
    key, clause, one = key_of(chosen.entity), chosen.clause, chosen.single
    suffix, phrase = named_by(chosen.entity, one), chosen.phrase(one)
    said = (clause.one if one else clause.many) if clause else None
    asked = said and f"Which {chosen.head(one)} {said}?{suffix}"
    who = clause is not None and chosen.who and not suffix and f"Who {clause.one}?"
    if one:
        return s.say(asked, asked, who, who, f"What is the {key.noun} of the {phrase}?")
    plainly = s.say("List the", "List all", "Find all", "Show me the", "Name the")
    return s.say(
        *[asked] * 3,
        *[who] * 2,
        f"What are the {key.nouns} of the {phrase}?",
        f"List the {key.nouns} of the {phrase}." if suffix else f"{plainly} {phrase}.",
        not suffix and f"{plainly} {phrase}.",
    )


def listing(s: Scene, chosen: Selection) -> Draft:
    name = key_of(chosen.entity).of(chosen.variable)
    need(0 < size_of(s, chosen) <= MOST_ROWS)
    return Draft(which(s, chosen), f"{chosen.body} RETURN {'DISTINCT ' * chosen.repeats}{name}")


def counting(s: Scene, chosen: Selection) -> Draft:
    need(not chosen.single and size_of(s, chosen) > (0 if s.chance(0.2) else 1))
    unqualified = chosen.repeats and not chosen.noun.startswith("other")
    counted = replace(chosen, noun=f"different {chosen.noun}") if unqualified else chosen
    asked = f"How many {counted.head()} {counted.clause.many if counted.clause else 'are there'}?"
    task = s.say(
        *[asked] * 4,
        f"Count the {counted.phrase()}.",
        f"What is the total number of {counted.phrase()}?",
    )
    return Draft(task, f"{chosen.body} RETURN {chosen.count}")


def listing_or_count(s: Scene, chosen: Selection) -> Draft:
    few = chosen.entity.keys and size_of(s, chosen) <= MOST_ROWS
    return listing(s, chosen) if few and (chosen.single or s.chance(0.85)) else counting(s, chosen)


def _detail(s: Scene, chosen: Selection) -> Attribute:
    return s.attribute(
        chosen.entity.details,
        lambda x: x.role not in ("flag", "code") and (x.sortable or x not in chosen.given),
    )


def with_detail(s: Scene, chosen: Selection) -> Draft:
    """The entities and one more of their properties; of a single entity, that property alone."""
    key, detail, v = key_of(chosen.entity), _detail(s, chosen), chosen.variable
    need(0 < size_of(s, chosen) <= MOST_ROWS)
    start = f"{chosen.body} RETURN {'DISTINCT ' * chosen.repeats}"
    if chosen.single:
        return Draft(
            f"What is the {detail.noun} of the {chosen.phrase(True)}?", start + detail.of(v)
        )
    both = joined([key.noun, detail.noun])
    task = s.say(
        f"Give the {both} of each {chosen.phrase(True)}.",
        f"What are the {key.nouns} and {detail.nouns} of the {chosen.phrase()}?",
        f"For each {chosen.phrase(True)}, show the {both}.",
    )
    return Draft(task, f"{start}{key.of(v)}, {detail.of(v)}")


def in_order(s: Scene, chosen: Selection) -> Draft:
    key, v = key_of(chosen.entity), chosen.variable
    by = s.attribute([key, *chosen.entity.details], lambda x: x.sortable or x.role == "name")
    high = by.sortable and s.chance(0.5)
    size = size_of(s, chosen)
    need(1 < size <= MOST_ROWS)
    values = s.leaders(chosen.each_once, by.of(v), high)
    need(None not in values and len(set(map(str, values))) == size)
    if by.sortable:
        order = f"by {by.noun}, {by.extreme(high)} first"
    else:
        # Cypher sorts by code point, which is alphabetical only where letter case agrees.
        need(values == sorted(values, key=lambda text: str(text).casefold()))
        order = f"alphabetically by {by.noun}"
    return Draft(
        f"List the {key.nouns} of the {chosen.phrase()}, sorted {order}.",
        f"{chosen.each_once} RETURN {key.of(v)} ORDER BY {by.of(v)}{' DESC' * high}",
        ordered=True,
    )
