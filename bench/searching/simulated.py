"""The simulated track: every method on every landscape, and the figures drawn from that."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean, median, stdev
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .methods import ABLATIONS, BUDGET, POLICIES, ROWS, Curve, Run, run_gepa_policy, run_policy
from .plot import plot
from .world import LANDSCAPES, ROW_TOKENS, World

T = TypeVar("T")
Scores = NDArray[np.float64]

PEERS = ("chat2graph", "gepa", "random")
_HOPEFUL = [name for name in LANDSCAPES if name != "flat"]
_FLAT_SIZES = (24, 48, 120)
_ABLATION_BUDGET = BUDGET // 3
_GRID = np.arange(0, BUDGET + 1, 2500)
_LABEL = "A simulation: no language model was called."


def compare_methods(seeds: range, picture: Path | None = None) -> dict[str, Any]:
    began = time.monotonic()
    cases = [(landscape, seed) for seed in seeds for landscape in _HOPEFUL]
    found = _each(_compete, cases)
    claims = _each(_claims_a_gain, [(rows, seed) for seed in seeds for rows in _FLAT_SIZES])

    runs = {method: [case[0][method] for case in found] for method in ("trellis", *PEERS)}
    # Indexed by seed, landscape and tokens spent.
    scores = {
        method: np.array([_on_grid(r.curve) for r in rs]).reshape(len(seeds), len(_HOPEFUL), -1)
        for method, rs in runs.items()
    }
    ours = scores["trellis"]
    baselines = {name: fmean(case[1][name] for case in found) for name in found[0][1]}
    if picture:
        means = {method: table.mean(axis=(0, 1)) for method, table in scores.items()}
        picture.write_text(plot(_GRID, means, baselines["examples"]), encoding="utf-8")
    draws = np.random.default_rng(0).integers(len(seeds), size=(400, len(seeds)))
    return {
        "simulated": True,
        "label": _LABEL,
        "first_seed": seeds.start,
        "seeds": len(seeds),
        "rows": ROWS,
        "budget_tokens": BUDGET,
        "token_ratio": {peer: token_ratio(scores[peer], ours) for peer in PEERS},
        "token_ratio_interval": {
            peer: np.quantile(
                [token_ratio(scores[peer][draw], ours[draw]) for draw in draws], [0.025, 0.975]
            )
            .round(2)
            .tolist()
            for peer in PEERS
        },
        "false_claim_rate": round(fmean(claims), 4),
        "runs_where_nothing_helps": len(claims),
        "test_score": {
            **{method: _final(table) for method, table in scores.items()},
            **{name: round(score, 3) for name, score in baselines.items()},
        },
        "claimed_gain_rate": round(fmean(run.claimed for run in runs["trellis"]), 3),
        "most_tokens": {method: max(run.tokens for run in rs) for method, rs in runs.items()},
        "run_by_run": {peer: _run_by_run(runs[peer], runs["trellis"]) for peer in PEERS},
        "landscapes": {
            name: {
                "test_score": {method: _final(table[:, at]) for method, table in scores.items()},
                "token_ratio": {p: token_ratio(scores[p][:, at], ours[:, at]) for p in PEERS},
            }
            for at, name in enumerate(_HOPEFUL)
        },
        "seconds": round(time.monotonic() - began),
    }


def ablate(seeds: range) -> dict[str, Any]:
    """The change in true score without each mechanism, with its standard error over worlds."""
    found = _each(_ablate, [(landscape, seed) for seed in seeds for landscape in _HOPEFUL])

    def change(name: str, measure: Callable[[Scores], float]) -> str:
        points = [100 * (measure(case[name]) - measure(case["nothing"])) for case in found]
        return f"{fmean(points):+.1f} ± {stdev(points) / len(points) ** 0.5:.1f}"

    return {
        "simulated": True,
        "label": _LABEL,
        "first_seed": seeds.start,
        "seeds": len(seeds),
        "budget_tokens": _ABLATION_BUDGET,
        "without": {
            name: {
                "points_at_the_end": change(name, lambda scores: scores[-1]),
                "points_along_the_way": change(name, fmean),
            }
            for name in ABLATIONS
            if name != "nothing"
        },
    }


def token_ratio(theirs: Scores, ours: Scores) -> float:
    """The peer's tokens over ours, for the mean curve to first reach the peer's final score.

    Every run counts, whether or not it gets there. It is zero if our mean never does.
    """
    peer, own = (table.reshape(-1, table.shape[-1]).mean(axis=0) for table in (theirs, ours))
    target = peer[-1] - 1e-9
    if own.max() < target or peer[0] >= target:
        return 0.0
    return round(float(np.argmax(peer >= target) / np.argmax(own >= target)), 2)


def _run_by_run(theirs: Sequence[Run], ours: Sequence[Run]) -> dict[str, float]:
    """The same ratio for single runs, in which the luck of the proposals weighs far more."""

    def reached(curve: Curve, target: float) -> float:
        return next((tokens for tokens, score in curve if score >= target - 1e-9), float("inf"))

    pairs = [(peer.curve, own.curve) for peer, own in zip(theirs, ours, strict=True)]
    ratios = [
        reached(peer, peer[-1][1]) / reached(own, peer[-1][1])
        for peer, own in pairs
        if peer[-1][1] > peer[0][1]  # A peer that gained nothing has set no mark.
    ] or [0.0]
    return {
        "median_ratio": round(median(ratios), 2),
        "never_reached": round(fmean(ratio == 0 for ratio in ratios), 3),
        "ended_ahead": round(fmean(own[-1][1] > peer[-1][1] for peer, own in pairs), 3),
    }


def _compete(landscape: str, seed: int) -> tuple[dict[str, Run], dict[str, float]]:
    world = World(landscape, seed, ROWS)
    runs = {name: asyncio.run(run_policy(world, policy, seed)) for name, policy in POLICIES.items()}
    runs["gepa"] = asyncio.run(run_gepa_policy(world, seed))
    votes = max(round(runs["trellis"].cost) // 2 * 2 + 1, 3)
    return runs, {
        "examples": world.examples_score(),
        "voting": world.voting_score(votes),
        "template": runs["trellis"].curve[0][1],
    }


def _claims_a_gain(rows: int, seed: int) -> bool:
    budget = (100 + 3 * rows) * ROW_TOKENS
    world = World("flat", seed, rows)
    return asyncio.run(run_policy(world, POLICIES["trellis"], seed, budget)).claimed


def _ablate(landscape: str, seed: int) -> dict[str, Scores]:
    world, spent = World(landscape, seed, ROWS), _GRID <= _ABLATION_BUDGET
    return {
        name: _on_grid(asyncio.run(run_policy(world, policy, seed, _ABLATION_BUDGET)).curve)[spent]
        for name, policy in ABLATIONS.items()
    }


def _each(work: Callable[..., T], cases: Sequence[tuple[Any, ...]]) -> list[T]:
    with ProcessPoolExecutor() as pool:
        return list(pool.map(work, *zip(*cases, strict=True)))


def _on_grid(curve: Curve) -> Scores:
    tokens, scores = map(np.array, zip(*curve, strict=True))
    return scores[np.maximum(np.searchsorted(tokens, _GRID, side="right") - 1, 0)]


def _final(table: Scores) -> float:
    return round(float(table[..., -1].mean()), 3)
