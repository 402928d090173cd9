"""Dividing rows into those a search learns from, chooses on, and is finally scored on."""

import random
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import NamedTuple

from ..common.errors import InputError
from .model import FEEDBACK, Row

SHARES = (0.4, 0.3, 0.3)
MIN_QUESTIONS = 6
_ENOUGH_FEEDBACK = 20


class Splits(NamedTuple):
    train: list[Row]
    validation: list[Row]
    test: list[Row]


def split(rows: Sequence[Row], seed: int = 0) -> Splits:
    """About 40/30/30 at every level. The order in which the rows come makes no difference."""
    rows = sorted(rows, key=lambda row: row.id)
    questions = _units(rows, lambda row: [wording(row.task)])
    if len(questions) < MIN_QUESTIONS:
        raise InputError(
            f"the dataset is too small to split: it has {len(questions)} different "
            f"question{'s' * (len(questions) != 1)}, and training, validation and test need "
            f"at least {MIN_QUESTIONS} rows between them"
        )
    related = _units(rows, lambda row: [wording(row.task), row.group, row.cypher])
    together = _deal(related, seed)
    least = (max(2, 0.6 * share * len(rows)) for share in SHARES)
    if all(len(part) >= size for part, size in zip(together, least, strict=True)):
        return together
    return _deal(questions, seed)


def split_for_feedback(rows: Sequence[Row], seed: int, known: Collection[str]) -> Splits:
    """As `split`, but feedback is too scarce to spend on validation. If there is enough, 30% of
    it tests and the rest teaches. The template has been taught the `known` questions already."""
    said = [row for row in rows if row.task_subtype == FEEDBACK]
    train, validation, test = split([row for row in rows if row.task_subtype != FEEDBACK], seed)
    new = [row for row in said if row.task not in known]
    held = split(new, seed).test if len({wording(x.task) for x in new}) >= _ENOUGH_FEEDBACK else []
    taught = sorted((row for row in said if row not in held), key=lambda row: row.id)
    return Splits([*train, *taught], validation, [*test, *held])


def unlike(rows: Iterable[Row], *others: Iterable[Row]) -> list[Row]:
    """Those that share neither their question nor their query with any of the others."""
    taken = {x for part in others for row in part for x in (row.task.strip(), row.cypher) if x}
    return [row for row in rows if taken.isdisjoint((row.task.strip(), row.cypher))]


def wording(task: str) -> str:
    """Equal for two questions that differ only in case, spacing or punctuation."""
    text = unicodedata.normalize("NFKC", task).casefold()
    return re.sub(r"[\s'\"‘’“”]|[?!.,。](?!\d)", "", text)


def _units(rows: Sequence[Row], ties: Callable[[Row], list[str | None]]) -> list[list[Row]]:
    """The rows in bundles, such that two rows which share any tie are in one bundle."""
    leaders = list(range(len(rows)))

    def leader(at: int) -> int:
        while leaders[at] != at:
            leaders[at] = leaders[leaders[at]]
            at = leaders[at]
        return at

    first: dict[Hashable, int] = {}
    for at, row in enumerate(rows):
        for tie in enumerate(ties(row)):
            if tie[1]:
                leaders[leader(at)] = leader(first.setdefault(tie, at))
    units: dict[int, list[Row]] = {}
    for at, row in enumerate(rows):
        units.setdefault(leader(at), []).append(row)
    return list(units.values())


def _deal(units: list[list[Row]], seed: int) -> Splits:
    """Give each unit, the largest first, to the split that is furthest short of its share."""
    chance = random.Random(seed)
    units = chance.sample(units, len(units))
    units.sort(key=lambda unit: (-len(unit), unit[0].level or ""))
    splits = Splits([], [], [])
    owed: list[Counter[str]] = [Counter() for _ in splits]
    for unit in units:
        levels = Counter(row.level or "" for row in unit)
        for debt, share in zip(owed, SHARES, strict=True):
            # In tenths of a row, so that sums are exact.
            debt.update({level: round(10 * share) * count for level, count in levels.items()})
        needs = [
            2 * len(unit) * debt.total() + sum(debt[level] * n for level, n in levels.items())
            for debt in owed
        ]
        neediest = needs.index(max(needs))
        splits[neediest].extend(unit)
        owed[neediest].subtract({level: 10 * count for level, count in levels.items()})
    for part in splits:
        chance.shuffle(part)
    return splits
