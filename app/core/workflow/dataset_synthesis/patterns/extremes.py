"""Superlatives, comparatives and the top few."""

import re
from dataclasses import replace

from ..model import Draft
from ..wording.attributes import Attribute
from ..wording.english import Verb, a
from ..wording.hops import Clause
from .asking import has, named_by, was
from .scene import Scene, key_of
from .selection import Selection


def superlative(s: Scene, by: Attribute, high: bool) -> Clause:
    """`has the most runways`, `was released first`."""
    if by.event == "born" or by.noun == "age":
        youngest = high == (by.event == "born")
        return Clause.of(Verb.of("is"), "the youngest" if youngest else "the oldest")
    if by.participle:
        when = "most recently" if high else s.say("first", "earliest")
        return replace(was(f"{by.participle} {when}"), short=None)
    if by.things:
        return has(f"the {'most' if high else 'fewest'} {by.things}")
    return has(f"the {by.extreme(high)} {by.noun}")


def comparative(by: Attribute, more: bool, other: str) -> Clause:
    """`has more runways than X`, `was released before X`."""
    if by.participle:
        return was(f"{by.participle} {'after' if more else 'before'} {other}")
    if by.things:
        return has(f"{'more' if more else 'fewer'} {by.things} than {other}")
    size = ("lower", "higher") if by.role == "measure" else ("earlier", "later")
    return has(f"{a(size[more])} {by.noun} than {other}")


def best(s: Scene, chosen: Selection) -> Draft:
    """The entity, or the few, with the most extreme value of a property."""
    by = s.attribute(chosen.entity.details, lambda x: x.sortable and x not in chosen.given)
    high, chosen = s.chance(0.6), chosen.with_values(by)
    return leading(
        s,
        chosen,
        chosen.each_once,
        by.of(chosen.variable),
        superlative(s, by, high),
        measure=by.noun,
        high=high,
        top_by=high and by.role == "measure",
    )


def leading(
    s: Scene,
    among: Selection,
    body: str,
    score: str,
    lead: Clause,
    *,
    measure: str | None = None,
    high: bool = True,
    top_by: bool = False,
) -> Draft:
    """The entities that lead by a score.

    `measure` names the score, if it may be asked for too; `top_by`, that this name is enough.
    """
    key, size = key_of(among.entity), s.cut(s.leaders(body, score, high), (1, 1, 1, 2, 3, 3, 5, 5))
    one = size == 1
    said, head = (lead.one, among.head(True)) if one else (lead.many, f"{size} {among.head()}")
    if among.clause:
        opening = f"{s.say('Of', 'Among')} the {among.phrase()}"
        task = f"{opening}, which {'one' if one else size} {said}?"
    elif age := re.fullmatch("(?:is|are) the (youngest|oldest)", said):
        ranked = f"is the {age[1]} {among.head(True)}"
        ranked = ranked if one else f"are the {size} {age[1]} {among.head()}"
        task = f"{'Who' if among.entity.is_person else 'Which'} {ranked}?"
    else:
        leaders = among.said(lead).phrase(one)
        those = leaders if one else f"{size} {leaders}"
        what = "Who" if among.entity.is_person else "What"
        task = s.say(
            *[f"Which {head} {said}?"] * 2,
            *[one and among.who and f"Who {said}?"] * 2,
            f"{s.say('Find', 'Show me' if one else 'List')} the {those}.",
            not one and f"{what} are the {those}?",
            not one and top_by and f"{what} are the top {head} by {measure}?",
        )
    returned = key.of(among.variable)
    if measure and s.chance(0.3):
        task += f" Give the {key.noun} and the {measure}{'' if one else ' of each'}."
        returned += f", {score}"
    else:
        task += named_by(among.entity, one)
    return Draft(task, f"{body} RETURN {returned} ORDER BY {score}{' DESC' * high} LIMIT {size}")
