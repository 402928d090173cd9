"""What a follow-up names outright gets made, however poorly a small model answers."""

import pytest

from app.core.flows.authoring.library import signature_of
from app.core.flows.authoring.plan import Plan
from support.fakes import FunctionModel
from support.writers import author, careless, question, small, step, writer

PLAN = Plan(
    inputs={"photo": "image", "tone": "text"},
    steps=[step("llm", "draft"), step("llm", "caption")],
    outputs={"caption": "text"},
)
CHANGES = [
    ("Read it aloud. Return only the recording (variable clip).", ["clip"], {"tts"}),
    ("Also return a poster (variable art).", ["caption", "art"], {"text2image"}),
    ("Users now upload several photos.", ["caption"], {"iteration"}),
    ("Check the facts with a web search.", ["caption"], {"google-search"}),
    (
        "Add a branch that handles complaints.",
        ["caption"],
        {"question-classifier", "variable-aggregator"},
    ),
    ("If the tone is empty, be neutral; otherwise follow it.", ["caption"], {"if-else"}),
    ("Also output a pie chart of the colours (variable hues).", ["caption", "hues"], {"echarts"}),
]


def at_random(seed):
    return FunctionModel(careless(seed, ("Write the whole answer",)))


def with_no_edit(seed):
    reply = at_random(seed).function
    return FunctionModel(lambda r: "Hmm." if question(r) in ("edits", "inputs") else reply(r))


@pytest.mark.parametrize("model", [at_random, with_no_edit])
@pytest.mark.parametrize(("change", "outputs", "types"), CHANGES)
async def test_the_variables_and_steps_that_are_named_are_made(model, change, outputs, types):
    flow = (await author(writer()).new("Caption a photo", PLAN)).review.flow
    review = (await author(small(model(len(change)))).edit(flow, change)).review
    after = signature_of(review.flow)
    assert (review.faults, review.unmet) == ((), [])
    assert (list(after.inputs), list(after.outputs)) == (["photo", "tone"], outputs)
    assert types <= {node.type for node in review.flow.nodes}


async def test_outputs_that_become_files_keep_their_names_and_their_own_texts():
    plan = Plan(
        inputs={"topic": "text"},
        steps=[step("llm", "quiz"), step("llm", "key")],
        outputs={"quiz": "text", "key": "text"},
    )
    flow = (await author(writer()).new("Write a quiz", plan)).review.flow
    changes = {"pdf": "Turn both into PDF files. Return only those.", "docx": "Switch to DOCX."}
    for kind, change in changes.items():
        flow = (await author(small(with_no_edit(0))).edit(flow, change)).review.flow
        savers = {name: flow.node(ref.node) for name, ref in flow.node("end").outputs.items()}
        assert {name: (one.format, one.markdown) for name, one in savers.items()} == {
            name: (kind, f"{{{{#{name}.text#}}}}") for name in plan.outputs
        }
        assert len(flow.nodes) == 6
