"""What the author writes, against Dify's own engine."""

import pytest

from app.core.flows.authoring.plan import Plan
from app.core.flows.authoring.review import Reviewer
from app.core.flows.runtime.run import run_flow
from support import support_app
from support.fakes import FunctionModel, in_every_role, text_of
from support.writers import author, careless, small, step, writer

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


async def test_each_branch_runs_on_its_own_inputs_alone(tmp_path):
    plan = Plan(inputs={"memo": "document"}, steps=[step("llm", "gist")], outputs={"gist": "text"})
    flow = (await author(writer()).new("Summarise a memo", plan)).review.flow
    for brings in ("a riddle (variable riddle)", "a PDF file (variable lease)"):
        change = f"Add another branch. The user provides {brings}. Explain it."
        flow = (await author(small(writer())).edit(flow, change)).review.flow
    for name in ("memo", "riddle", "lease"):
        (path := tmp_path / f"{name}.txt").write_text(f"All about {name}s")
        given = "All about riddles" if name == "riddle" else path
        run = await run_flow(flow, {name: given}, FunctionModel(text_of))
        assert not run.error and f"All about {name}s" in run.outputs["gist"]
