"""The writer that needs no model."""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from ..model import Draft
from ..task_subtypes import Subtype
from . import (
    advice,
    aggregates,
    algorithms,
    anomalies,
    chains,
    combinations,
    lookups,
    shapes,
    structure,
    writes,
)
from .scene import Pattern, Scene

_FAMILIES = (
    *(lookups, chains, combinations, aggregates, structure),
    *(shapes, anomalies, advice, algorithms, writes),
)
_TRIES = 6
"""Patterns tried for one row, before the sample is taken to have no task of that kind."""


def patterns_of(subtype: Subtype) -> dict[Pattern, float]:
    """Each with the share of the subtype's rows that it should get."""
    return {p: w for family in _FAMILIES for p, w in family.PATTERNS.get(subtype, {}).items()}


class PatternWriter:
    def __init__(self, rng: random.Random) -> None:
        self._random = rng
        self._used: Counter[Pattern] = Counter()

    def drafts(self, scene: Scene, subtype: Subtype) -> Iterator[Draft]:
        """Drafts of one subtype. Ask for the next only if the last was of no use."""
        patterns = patterns_of(subtype)
        for _ in range(_TRIES):
            # A pattern that fits seldom is tried more, until it has had its share.
            weights = [share / (1 + self._used[p] / share) ** 2 for p, share in patterns.items()]
            least = max(weights) / 10
            [pattern] = self._random.choices(list(patterns), [w + least for w in weights])
            if draft := scene.draft(pattern):
                self._used[pattern] += 1
                yield replace(draft, level=subtype.level, subtype=subtype.name)
                self._used[pattern] -= 1
