"""The benchmark's simulator and its arithmetic, on which the published ratios rest."""

from statistics import fmean

import numpy as np
import pytest

from bench.searching.methods import POLICIES, run_gepa_policy, run_policy
from bench.searching.simulated import token_ratio
from bench.searching.world import TEMPLATE, Simulated, World


def test_the_ratio_compares_when_each_mean_first_reaches_the_peers_last_score():
    peer = np.array([[0.2, 0.2, 0.2, 0.2, 0.6, 0.6], [0.2, 0.2, 0.2, 0.4, 0.4, 0.4]])
    assert token_ratio(peer, np.array([[0.2, 0.4, 0.5, 0.9, 0.9, 0.9]])) == 2
    assert token_ratio(peer, np.full((1, 6), 0.49)) == 0


async def test_the_true_score_is_what_many_rows_show():
    world, workflow = World("sparse", 0, 1000), frozenset({"examples.0", "retry.0", "a.0"})
    problem, rows = Simulated(world), [row for part in world.splits for row in part]
    seen = fmean([(await problem.run(workflow, row, world.models)).score for row in rows])
    assert seen == pytest.approx(world.true_score(workflow), abs=0.04)
    assert seen > world.true_score(TEMPLATE) + 0.1


async def test_every_method_keeps_the_budget_and_gains_nothing_on_the_flat_landscape():
    world, budget = World("flat", 0, 24), 150_000
    runs = [await run_policy(world, policy, 0, budget) for policy in POLICIES.values()]
    for run in (*runs, await run_gepa_policy(world, 0, budget)):
        assert budget / 2 < run.tokens <= budget
        assert [score for _, score in run.curve] == pytest.approx([0.4] * len(run.curve))
