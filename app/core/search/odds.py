"""How likely a child is to beat its rival, from the rows that both have run.

Any edit shakes up some answers by chance, and a few edits also shift the true score. The
posterior over both is computed on a grid. It counts fixes among the rival's failures and breaks
among its successes apart, so it stays valid when a race takes the failures first.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_NO_EFFECT = 0.5
"""The prior share of edits that change nothing. The rest help or harm in equal parts."""
_TYPICAL_EFFECT = 0.12
_CHURN = (0.03, 0.12, 0.3, 0.55)
"""Shares of rows that an edit may answer afresh, for better or worse."""


class Tally(NamedTuple):
    """Sums over paired rows. A score between 0 and 1 counts as part failure, part success."""

    rows: int = 0
    failures: float = 0.0
    """What the rival missed."""
    fixed: float = 0.0
    broken: float = 0.0
    base: float = 0.5
    """The rival's score over all rows."""

    @property
    def net(self) -> float:
        return round(self.fixed - self.broken, 9)


@dataclass(frozen=True)
class Odds:
    better: float
    """The probability that the child is truly better."""
    gain: float
    """The expected gain."""
    promise: float
    """The gain to hope for from the child, as a multiple of an untried edit's."""
    error: float
    """The standard deviation of the gain."""
    fix_rate: float
    break_rate: float


@lru_cache(maxsize=4096)
def odds(tally: Tally) -> Odds:
    gain, churn, prior = _grid()
    base = min(max(tally.base, 0.05), 0.95)
    fix = churn * base + np.maximum(gain, 0) / (1 - base)
    lose = churn * (1 - base) + np.maximum(-gain, 0) / base
    # A rival that misses little leaves little to gain, for this edit or for any other.
    prior = prior * ((fix < 1.1) & (lose < 1.1))
    fix, lose = np.minimum(fix, 0.98), np.minimum(lose, 0.98)
    evidence = (
        tally.fixed * np.log(fix)
        + (tally.failures - tally.fixed) * np.log1p(-fix)
        + tally.broken * np.log(lose)
        + (tally.rows - tally.failures - tally.broken) * np.log1p(-lose)
    )
    weight = prior * np.exp(evidence - evidence[prior > 0].max(), where=prior > 0, out=0 * prior)
    weight /= weight.sum()
    upside, mean = np.maximum(gain, 0), weight @ gain
    return Odds(
        better=float(weight @ (gain > 0)),
        gain=float(mean),
        promise=float((weight @ upside) / (prior @ upside / prior.sum())),
        error=float(np.sqrt(weight @ (gain - mean) ** 2)),
        fix_rate=float(weight @ fix),
        break_rate=float(weight @ lose),
    )


@lru_cache(maxsize=4096)
def gain_over_pool(tally: Tally, pool: int) -> float:
    """The gain on all `pool` rows: as seen on the paired ones, and as expected on the rest."""
    chances, unseen = odds(tally), pool - tally.rows
    failures = min(max(pool * (1 - tally.base) - tally.failures, 0), unseen)
    expected = failures * chances.fix_rate - (unseen - failures) * chances.break_rate
    return (tally.net + expected) / pool


@cache
def _grid() -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    gains = np.arange(-30, 31) * 0.03
    prior = np.exp(-np.abs(gains) / _TYPICAL_EFFECT) * (gains != 0)
    prior = prior / prior.sum() * (1 - _NO_EFFECT) + _NO_EFFECT * (gains == 0)
    return np.tile(gains, len(_CHURN)), np.repeat(_CHURN, len(gains)), np.tile(prior, len(_CHURN))
