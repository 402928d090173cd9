"""The questions that can be asked of any selection. Each says exactly what it wants back."""

from dataclasses import replace

from ..model import Draft
from ..wording.attributes import Attribute
from ..wording.english import Verb, a, joined
from ..wording.hops import Clause
from ..wording.vocabulary import Entity
from .conditions import Condition
from .scene import MOST_ROWS, Scene, key_of, need
from .selection import Selection

TWO_DECIMALS = "Round to two decimals."


def has(what: str) -> Clause:
    return Clause.of(Verb.of("has"), what)


def was(what: str) -> Clause:
    return Clause.of(Verb.of("was"), what)


def size_of(s: Scene, chosen: Selection) -> int:
    return int(s.value(f"{chosen.body} RETURN count(DISTINCT {chosen.variable})"))


def narrowed(s: Scene, chosen: Selection, condition: Condition) -> Selection:
    """With one more condition, which must leave some out: else a query could ignore it."""
    fewer = chosen.meeting(condition)
    need(size_of(s, fewer) < size_of(s, chosen))
    return fewer


def named_by(entity: Entity, one: bool = False) -> str:
    """Says what stands for an entity in the answer, unless that is plainly its name."""
    key = key_of(entity)
    if key.noun in ("name", "title"):
        return ""
    return f" Give the {key.noun if one else key.nouns}."


def which(s: Scene, chosen: Selection) -> str:
    """A question whose answer is the entities' names."""
    key, clause, one = key_of(chosen.entity), chosen.clause, chosen.single
    suffix, phrase = named_by(chosen.entity, one), chosen.phrase(one)
    asked = clause and f"Which {chosen.head(one)} {clause.one if one else clause.many}?{suffix}"
    if one:
        return s.say(asked, asked, f"What is the {key.noun} of the {phrase}?")
    return s.say(
        asked,
        asked,
        asked,
        clause is not None and chosen.who and not suffix and f"Who {clause.one}?",
        f"What are the {key.nouns} of the {phrase}?",
        f"List the {key.nouns} of the {phrase}." if suffix else f"List the {phrase}.",
        not suffix and s.say(f"Find all {phrase}.", f"Show me the {phrase}."),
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
        asked,
        asked,
        asked,
        f"Count the {counted.phrase()}.",
        f"What is the number of {counted.phrase()}?",
    )
    return Draft(task, f"{chosen.body} RETURN {chosen.count}")


def listing_or_count(s: Scene, chosen: Selection) -> Draft:
    few = chosen.entity.keys and size_of(s, chosen) <= MOST_ROWS
    return listing(s, chosen) if few and (chosen.single or s.chance(0.85)) else counting(s, chosen)


def _detail(s: Scene, chosen: Selection) -> Attribute:
    return s.attribute(
        chosen.entity.details, lambda x: x.role != "flag" and (x.sortable or x not in chosen.given)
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
        first = _extreme_word(by, high)
        order = f"by {by.noun}, {first} first"
    else:
        # Cypher sorts by code point, which is alphabetical only where letter case agrees.
        need(values == sorted(values, key=lambda text: str(text).casefold()))
        order = f"alphabetically by {by.noun}"
    return Draft(
        f"List the {key.nouns} of the {chosen.phrase()}, sorted {order}.",
        f"{chosen.each_once} RETURN {key.of(v)} ORDER BY {by.of(v)}{' DESC' * high}",
        ordered=True,
    )


def _extreme_word(by: Attribute, high: bool) -> str:
    if by.role != "measure":
        return "latest" if high else "earliest"
    return "highest" if high else "lowest"


def superlative(s: Scene, by: Attribute, high: bool) -> Clause:
    """`has the most runways`, `was released first`."""
    if by.event == "born" or by.noun == "age":
        youngest = high == (by.event == "born")
        return Clause.of(Verb.of("is"), "the youngest" if youngest else "the oldest")
    if by.participle:
        when = "most recently" if high else s.say("first", "earliest")
        return was(f"{by.event} {when}")
    if by.things:
        return has(f"the {'most' if high else 'fewest'} {by.things}")
    return has(f"the {_extreme_word(by, high)} {by.noun}")


def comparative(by: Attribute, more: bool, other: str) -> Clause:
    """`has more runways than X`, `was released before X`."""
    if by.participle:
        return was(f"{by.participle} {'after' if more else 'before'} {other}")
    if by.things:
        return has(f"{'more' if more else 'fewer'} {by.things} than {other}")
    size = ("lower", "higher") if by.role == "measure" else ("earlier", "later")
    return has(f"{a(size[more])} {by.noun} than {other}")


def best(s: Scene, chosen: Selection, sizes: tuple[int, ...] = (1, 1, 1, 3, 5)) -> Draft:
    """The entity, or the few, with the most extreme value of a property."""
    by = s.attribute(chosen.entity.details, lambda x: x.sortable)
    high, chosen = s.chance(0.65), chosen.with_values(by)
    score = by.of(chosen.variable)
    return leading(
        s, chosen, chosen.each_once, score, superlative(s, by, high), by.noun, high, sizes
    )


def leading(
    s: Scene,
    among: Selection,
    body: str,
    score: str,
    lead: Clause,
    measure: str | None,
    high: bool = True,
    sizes: tuple[int, ...] = (1, 1, 2, 3, 3, 5),
) -> Draft:
    """The entities that lead by a score; `measure` names it, if it may be asked for too."""
    key, leaders = key_of(among.entity), s.leaders(body, score, high)
    size = s.cut(leaders, sizes)
    one = size == 1
    said = lead.one if one else lead.many
    if among.clause:
        opening = s.say("Of", "Among")
        task = f"{opening} the {among.phrase()}, which {'one' if one else size} {said}?"
    else:
        head = among.head(True) if one else f"{size} {among.head()}"
        asked = f"Which {head} {said}?"
        task = s.say(asked, asked, f"Find the {head} {lead.after(among.entity, one)}.")
    returned = key.of(among.variable)
    if measure and s.chance(0.4):
        task += f" Give the {key.noun} and the {measure}{'' if one else ' of each'}."
        returned += f", {score}"
    else:
        task += named_by(among.entity, one)
    return Draft(task, f"{body} RETURN {returned} ORDER BY {score}{' DESC' * high} LIMIT {size}")


def summary(s: Scene, by: Attribute, variable: str) -> tuple[str, str, str]:
    """An aggregate of a property: its words, its Cypher, and any word on rounding."""
    options = ["max", "min", *["avg"] * 3 * by.averaged, *["sum"] * 3 * by.summed]
    function = s.pick(options)
    cypher = f"{function}({by.of(variable)})"
    if function in ("max", "min"):
        return f"{_extreme_word(by, function == 'max')} {by.noun}", cypher, ""
    said = f"{'average' if function == 'avg' else 'total'} {by.noun}"
    if function == "sum" and by.kind == "integer":
        return said, cypher, ""
    return said, f"round({cypher}, 2)", f" {TWO_DECIMALS}"


def aggregate(s: Scene, chosen: Selection) -> Draft:
    by = s.attribute(chosen.entity.details, lambda x: x.sortable)
    need(size_of(s, chosen) > 1)
    said, cypher, rounding = summary(s, by, chosen.variable)
    whom = f"the {chosen.phrase()}" if chosen.where or chosen.clause else f"all {chosen.phrase()}"
    task = s.say(f"What is the {said} of {whom}?", f"Find the {said} among {whom}.")
    return Draft(task + rounding, f"{chosen.each_once} RETURN {cypher}")


def _category(s: Scene, chosen: Selection) -> tuple[Attribute, Selection, int]:
    by = s.attribute(
        chosen.entity.details, lambda x: x.role == "category" and x not in chosen.given
    )
    chosen = chosen.with_values(by)
    groups = s.value(f"{chosen.body} RETURN count(DISTINCT {by.of(chosen.variable)})")
    need(1 < groups < size_of(s, chosen))
    return by, chosen, groups


def distinct_values(s: Scene, chosen: Selection) -> Draft:
    by, chosen, groups = _category(s, chosen)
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


def breakdown(s: Scene, chosen: Selection) -> Draft:
    """Counts by a category: all of them if they are few, else the largest."""
    by, chosen, groups = _category(s, chosen)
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
