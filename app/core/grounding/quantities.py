"""Finds dates, numbers and quoted text in a question, and the properties that could hold them."""

import calendar
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import lru_cache
from typing import cast

from ..glossary.draft_properties import read_date
from ..glossary.vocabulary import Attribute
from ..questions.estimates import as_number
from ..questions.tree import Condition, Operator, Period, Unit
from .mention import Mention, Owner
from .text import SPELT, Span, Text

_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
_MONTH = rf"(?P<name>{'|'.join(_MONTHS)})(?:[a-z]*(?:ary|ber|ust)|ch|il|e|y|t)?\.?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4})"
_DATES = [
    re.compile(rf"\b{pattern}\b", re.IGNORECASE)
    for pattern in (
        rf"{_YEAR}[-/](?P<month>\d\d?)[-/]{_DAY}",
        rf"{_DAY}[-/.](?P<month>\d\d?)[-/.]{_YEAR}",
        rf"(?P<month>\d\d?)[-/.]{_DAY}[-/.]{_YEAR}",
        rf"{_MONTH} (?:the )?{_DAY}(?:,? {_YEAR})?",
        rf"{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?",
        rf"{_MONTH},? (?:of )?{_YEAR}",
    )
]
ABOUT_NOW = re.compile(
    r"\b(?:today|tomorrow|yesterday|now|ago|so far|to date|overdue|upcoming|how old"
    r"|currently|at present|expired"
    r"|(?:this|last|next|past|current) (?:\w+ )?(?:day|week|month|quarter|year)s?)\b|今|昨|去年",
    re.IGNORECASE,
)
"""Finds the words by which an answer depends on the day that it is asked."""
_RELATIVE = re.compile(
    r"\b(?:today|yesterday|(?:this|(?<!the )last) (?P<unit>month|year))\b", re.IGNORECASE
)
_NUMBER = re.compile(
    rf"(?<![\w:/.-])(?:(-?\d+(?:,\d{{3}})*(?:\.\d+)?)(s?)|({'|'.join(SPELT)}))(?!\w|[:/.-]\(?\d)",
    re.IGNORECASE,
)
_BEFORE: dict[Operator, str] = {
    "<=": "at most|on or before|no more than|up to|or equal to(?<=less than or equal to)|<=",
    ">=": "at least|no (?:less|fewer) than|or equal to|since|on or after|minimum(?: \\w+)? of|>=",
    ">": "over|above|after|exceed\\w*|(?:more|greater|higher|longer|larger|later) than|>",
    "<": "under|below|before|prior to|(?:less|fewer|lower|shorter|smaller|earlier) than|<",
}
_AFTER: dict[Operator, str] = {
    ">=": "or (?:more|later|above|higher|after)|onwards?",
    "<=": "or (?:less|fewer|earlier|below|lower|before)",
}
_BEFORE_A_SIZE, _LARGEST_SIZE = (
    ("top", "first", "last", "bottom", "which", "what", "the", "are"),
    100,
)
_FILLER = r"""(?: the)?(?: year)?[\s'"$€£-]*$"""
_SEARCHES = re.compile(r"\b(contain|includ|mention|word|phrase|start|begin|featur|involv)")


@dataclass(frozen=True)
class Number:
    span: Span
    value: int | float
    operator: Operator
    is_size: bool = False
    """Whether it says how many are wanted: `the top 3`."""


def find_dates(text: Text, owners: Sequence[Owner]) -> list[Mention]:
    mentions, taken = list[Mention](), dict[int, Span]()
    for found in (found for pattern in _DATES for found in pattern.finditer(text.typed)):
        span = text.span(*found.span())
        if any(taken.get(at, span) != span for at in span.places):
            continue
        for owner, attribute in _attributes(owners, "date"):
            if period := _period(found.groupdict(), attribute):
                taken |= dict.fromkeys(span.places, span)
                mentions += _in_time(span, _operator(text, span), owner, attribute, period)
    return [*mentions, *_from_today(text, owners)]


def _from_today(text: Text, owners: Sequence[Owner]) -> Iterator[Mention]:
    """`yesterday`, `last year`. The graph need not have anything from then."""
    for found in _RELATIVE.finditer(text.typed):
        span, unit = text.span(*found.span()), cast(Unit, (found["unit"] or "day").lower())
        period = _around(date.today(), unit)
        if found[0].lower().startswith(("last", "yesterday")):
            period = _around(period.start - timedelta(days=1), unit)
        operator = _operator(text, span)
        for owner, attribute in _attributes(owners, "date"):
            for mention in _in_time(span, operator, owner, attribute, period):
                yield replace(mention, confidence=0.9)
        for owner, attribute in _attributes(owners, "year") if unit == "year" else ():
            yield Mention(span, owner, (Condition(attribute, operator, period.start.year),), 0.8)


def _around(day: date, unit: Unit) -> Period:
    first = {"day": day, "month": day.replace(day=1), "year": day.replace(month=1, day=1)}
    return Period(first[unit], unit)


def _period(parts: dict[str, str], attribute: Attribute) -> Period | None:
    days = _days(attribute)
    years = [int(parts["year"])] if parts["year"] else list({day.year for day in days})
    month = int(parts.get("month") or _MONTHS[parts["name"].lower()])
    with suppress(ValueError):
        [year] = years
        start = date(year, month, int(parts.get("day") or 1))
        return (
            Period(start, "day", days.get(start, "")) if "day" in parts else Period(start, "month")
        )
    return None


@lru_cache(maxsize=4096)
def _days(attribute: Attribute) -> dict[date, str]:
    """The days that were seen, each as the graph spells it if that is as text."""
    form, is_text = attribute.entry.format or "%Y-%m-%d", attribute.values.stored == "string"
    read = ((read_date(str(value), form), value) for value in attribute.values.seen)
    return {found.date(): value if is_text else "" for found, value in read if found}


def _in_time(
    span: Span, operator: Operator, owner: Owner, attribute: Attribute, period: Period
) -> Iterator[Mention]:
    days, start, following = _days(attribute), period.start, _following(period)
    if not days or following is None:
        return
    condition = {
        "=": Condition(attribute, "during", period),
        ">=": Condition(attribute, "since", period),
        ">": Condition(attribute, "since", Period(following, period.unit)),
        "<": Condition(attribute, "before", period),
        "<=": Condition(attribute, "before", Period(following, period.unit)),
    }[operator]
    is_within = min(days) < following and start <= max(days)
    yield Mention(span, owner, (condition,), 0.9 if is_within else 0.4)


def _following(period: Period) -> date | None:
    lengths: dict[Unit, int] = {"day": 1, "month": 31, "year": 366}
    with suppress(OverflowError):
        later = period.start + timedelta(days=lengths[period.unit])
        return later if period.unit == "day" else later.replace(day=1)
    return None


def find_numbers(text: Text) -> list[Number]:
    """A decade is two numbers with one span."""
    numbers = []
    for found in _NUMBER.finditer(text.typed):
        span, digits = text.span(*found.span()), (found[1] or "").replace(",", "")
        value = as_number(digits) if digits else SPELT.index(found[3].casefold())
        if value is not None and found[2] and len(digits) == 4:
            numbers += [Number(span, value, ">="), Number(span, value + 9, "<=")]
        elif value is not None and (found[0].casefold() != "one" or _operator(text, span) != "="):
            operator, before = _operator(text, span), text.words[: span.start]
            is_small = isinstance(value, int) and 1 < value <= _LARGEST_SIZE and operator == "="
            is_asked = (
                span.start == text.request
                or before[-1] in _BEFORE_A_SIZE
                or before[-2:] == ["names", "of"]
            )
            numbers.append(
                Number(span, value, operator, is_small and is_asked and text.after(span)[:1] == " ")
            )
    return numbers


def _operator(text: Text, span: Span) -> Operator:
    before, after = text.before(span), text.after(span)
    if re.search(rf"\bbetween{_FILLER}", before) or (
        re.search(rf"\bfrom{_FILLER}", before) and re.match(r"\W* to \W*\d", after)
    ):
        return ">="
    if re.search(rf"\b(between [^a-z]*(\w+ \d[^a-z]*)?and|from [^a-z]+to){_FILLER}", before):
        return "<="
    said = [x for x, words in _BEFORE.items() if re.search(rf"(?<!\w)({words}){_FILLER}", before)]
    said += [x for x, words in _AFTER.items() if re.match(rf"\W*({words})\b", after)]
    return said[0] if said else "="


def place_numbers(numbers: Sequence[Number], owners: Sequence[Owner]) -> Iterator[Mention]:
    """A number could be of many properties, so only a year is placed with any confidence."""
    groups: list[list[Number]] = []
    for number in (number for number in numbers if not number.is_size):
        last = groups[-1][-1] if groups else number
        is_range = (last.operator, number.operator) == (">=", "<=")
        if is_range and number.span.start <= last.span.end + 1:
            groups[-1].append(number)
        else:
            groups.append([number])
    for bounds in groups:
        span, value = Span(bounds[0].span.places | bounds[-1].span.places), bounds[0].value
        for owner, attribute in _attributes(owners, "number", "amount", "year"):
            low, high = _range(attribute)
            is_near = low - (high - low) / 2 <= value <= high + (high - low) / 2
            if attribute.kind != "year" or 1000 <= value < 3000:
                conditions = tuple(Condition(attribute, x.operator, x.value) for x in bounds)
                likely = 0.8 if attribute.kind == "year" else 0.45
                yield Mention(span, owner, conditions, likely if is_near else likely / 2)
        if all(isinstance(x.value, int) and 1000 <= x.value < 3000 for x in bounds):
            for owner, attribute in _attributes(owners, "date"):
                years = [Period(date(int(x.value), 1, 1), "year") for x in bounds]
                pairs = zip(bounds, years, strict=True)
                each = [
                    m for x, y in pairs for m in _in_time(span, x.operator, owner, attribute, y)
                ]
                if each:
                    conditions = tuple(mention.conditions[0] for mention in each)
                    yield Mention(span, owner, conditions, max(x.confidence for x in each) - 0.1)


@lru_cache(maxsize=4096)
def _range(attribute: Attribute) -> tuple[float, float]:
    numbers = [x for x in map(as_number, attribute.values.seen) if x is not None] or [0]
    return min(numbers), max(numbers)


def place_quotations(text: Text, owners: Sequence[Owner]) -> Iterator[Mention]:
    """Text to look for inside a stored one: `a title containing 'Night'`."""
    for span, quoted in text.quotations.items():
        if cues := _SEARCHES.findall(" ".join(text.words[max(span.start - 5, 0) : span.start])):
            operator: Operator = "starts" if {"start", "begin"} & {*cues} else "contains"
            for owner, attribute in _attributes(owners, "name", "text", "category", "code"):
                if attribute.values.stored == "string":
                    yield Mention(span, owner, (Condition(attribute, operator, quoted),), 0.45)


def _attributes(owners: Sequence[Owner], *kinds: str) -> Iterator[tuple[Owner, Attribute]]:
    return ((owner, x) for owner in owners for x in owner.attributes if x.kind in kinds)
