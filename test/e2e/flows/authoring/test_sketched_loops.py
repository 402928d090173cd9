"""The loops that are made of a sketch's arrows, on Dify's own engine."""

import pytest

from app.core.flows.runtime.run import run_flow
from support.charts import RETRY, written
from support.fakes import FunctionModel, text_of

pytestmark = pytest.mark.graphon


async def ran(chart, *choices):
    """Each classifier takes the next of `choices`, and the last for ever."""
    flow, left, drafts = await written(chart), list(choices), []

    def reply(request):
        if "category_id" in text_of(request):
            return {"category_id": left.pop(0) if len(left) > 1 else left[0], "category_name": ""}
        drafts.append(text_of(request))
        return f"text {len(drafts)}"

    inputs = dict.fromkeys(flow.nodes[0].inputs, "tea")
    run = await run_flow(flow, inputs, FunctionModel(reply))
    assert not run.error
    return run, drafts, [step.node for step in run.trace if flow.node(step.node).type == "llm"]


@pytest.mark.parametrize(("choices", "rounds"), [("112", 3), ("1", 5)])
async def test_a_retry_stops_at_its_exit_or_at_its_bound(choices, rounds):
    run, prompts, _ = await ran(RETRY, *choices)
    assert run.outputs == {"last_draft": f"text {rounds}"} and "text 1" in prompts[1]


@pytest.mark.parametrize(
    ("choices", "steps"),
    [
        ("1213", ["plan", "write", "write", "plan", "write", "publish"]),
        ("224", ["write", "write", "discard"]),
    ],
)
async def test_each_arrow_leads_where_it_was_drawn(choices, steps):
    chart = """flowchart TD
      N{New?} -->|yes| Plan --> Write --> Q{Verdict?} -->|replan| Plan
      N -->|no| Write
      Q -->|rewrite| Write
      Q -->|good| Publish
      Q -->|hopeless| Discard"""
    assert (await ran(chart, *choices))[2] == steps
