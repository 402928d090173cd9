"""What the author writes, against Dify's own engine."""

import pytest

from app.core.flows.authoring.review import Reviewer
from support import support_app
from support.fakes import FunctionModel, in_every_role
from support.writers import author, careless

pytestmark = pytest.mark.graphon


@pytest.mark.parametrize("seed", range(12))
async def test_a_careless_models_flows_and_edits_load_and_survive_a_probe(seed):
    model = FunctionModel(careless(seed))
    writing = author(model, Reviewer(in_every_role(model), cases=0))
    first = await writing.new("Summarise a lease")
    second = await writing.edit(first.review.flow, "Alter the text as a whole")
    for done in (first, second):
        assert (done.review.faults, done.review.passed) == ((), ("check", "load", "probe"))


async def test_the_support_app_loads_and_every_branch_survives_a_probe():
    model = support_app.support_writer()
    writing = author(model, Reviewer(in_every_role(model), cases=0), by_steps=False)
    review = (await writing.new(support_app.REQUEST)).review
    assert (review.faults, review.unmet, review.passed) == ((), [], ("check", "load", "probe"))
    assert "order:fail-branch" in review.branches
