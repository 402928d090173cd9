"""What a follow-up names outright gets made, however poorly a small model answers."""

import pytest

from app.core.flows.authoring.asking import Asker
from app.core.flows.authoring.library import signature_of
from app.core.flows.authoring.plan import Plan
from app.core.flows.authoring.signature import Signature
from app.core.flows.authoring.signature_change import read_change
from app.core.flows.model.references import uses
from support.fakes import FunctionModel
from support.running import flow_of, llm
from support.writers import author, careless, question, small, step, variables, writer

PLAN = Plan(
    inputs={"photo": "image", "tone": "text"},
    steps=[step("llm", "draft"), step("llm", "caption")],
    outputs={"caption": "text"},
)
CHANGES = [
    ("Read it aloud. Return only the recording (variable clip).", ["clip"], {"tts"}),
    ("Also return a poster (variable art).", ["caption", "art"], {"text2image"}),
    (
        "Add an item to the output: a PDF (variable sheet).",
        ["caption", "sheet"],
        {"markdown-exporter"},
    ),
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


async def edited(change, seed=0, plan=PLAN):
    flow = (await author(writer()).new("Caption a photo", plan)).review.flow
    review = (await author(small(at_random(seed))).edit(flow, change)).review
    assert (review.faults, review.unmet) == ((), [])
    return review.flow


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("does", "required"),
    [("Answer it without the photo", []), ("Answer it from the photo", ["photo"])],
)
async def test_a_branch_with_its_own_input_is_taken_when_that_is_given(does, required, seed):
    flow = await edited(f"Add a branch. The user gives a riddle (variable riddle). {does}.", seed)
    inputs, [case] = flow.node("start").inputs, flow.node("route").cases
    assert list(inputs) == ["photo", "tone", "riddle"]
    assert [name for name, one in inputs.items() if one.required] == required
    assert [(str(x.variable), x.operator) for x in case.conditions] == [
        ("start.riddle", "not empty")
    ]
    readers = {n.id for n in flow.nodes for use in uses(n) if use.ref.variable == "riddle"}
    assert readers - {"route"} and readers.isdisjoint({"draft", "caption"})


@pytest.mark.parametrize("seed", range(4))
async def test_one_branch_that_is_chosen_by_meaning_gets_one_class_before_the_work(seed):
    change = "Add a branch. The user gives a wish (variable wish). Judge its intent."
    flow = await edited(change, seed)
    assert len(flow.node("route").classes) == 2
    assert [edge.source for edge in flow.edges if edge.target == "route"] == ["start"]


async def test_a_document_that_both_branches_need_is_read_before_they_part():
    change = "Add a branch. Users can also enter a query (variable query), to put to the memo."
    flow = await edited(change, plan=MEMO)
    assert [edge.source for edge in flow.edges if edge.target == "route"] == ["memo_text"]
    assert [one.required for one in flow.node("start").inputs.values()] == [True, False]


RIDDLE = "Add a branch. The user gives a riddle (variable riddle). Solve it."
MEMO = Plan(inputs={"memo": "document"}, steps=[step("llm", "gist")], outputs={"gist": "text"})


async def changed(flow, change, **replies):
    return (await author(small(writer(**replies))).edit(flow, change)).review


def branching(instead_of, *cases):
    common = {"edit": "branch", "instead_of": instead_of, "type": "question-classifier"}
    steps = [step("llm", "reply")]
    return {"edits": [common | {"old_case": "Other", "new_case": x, "steps": steps} for x in cases]}


async def test_each_document_of_a_branch_is_read_there():
    change = (
        "Add a branch. The user uploads a lease file (variable lease) "
        "and a bill file (variable bill). Compare them with the memo."
    )
    flow = (await changed(await edited(RIDDLE, plan=MEMO), change)).flow
    read = [node.file.variable for node in flow.nodes if node.type == "document-extractor"]
    assert sorted(read) == ["bill", "lease", "memo", "memo"]
    newest, _ = flow.node("route").cases
    assert (newest.join, len(newest.conditions)) == ("and", 3)


@pytest.mark.parametrize(
    ("change", "cases", "after"),
    [
        ("Add a branch for complaints and another branch for refunds.", 2, "draft"),
        ("Add a branch after the draft: show the user a warning for a rude input.", 1, "draft"),
        ("Add a branch for when the user does not give a source (variable source).", 1, "start"),
    ],
)
async def test_the_branches_and_the_test_that_a_request_states_are_kept(change, cases, after):
    flow = (await author(writer()).new("Caption a photo", PLAN)).review.flow
    flow = (await changed(flow, change, edits=branching("caption", *"AB"[:cases]))).flow
    assert len(flow.node("route").classes) == cases + 1
    assert [edge.source for edge in flow.edges if edge.target == "route"] == [after]


async def test_paths_that_all_run_keep_their_own_end():
    flow = flow_of(
        llm("a", "A {{#start.q#}}"),
        llm("b", "B {{#start.q#}}"),
        inputs={"q": "string"},
        outputs={"x": "a.text", "y": "b.text"},
        edges=["start -> a", "start -> b", "a -> end", "b -> end"],
    )
    review = await changed(flow, RIDDLE)
    assert review.faults == () and review.flow.node("end") == flow.node("end")


async def test_an_input_that_is_tested_for_being_empty_may_be_left_out():
    tests = {"tests": [{"variable": "tone", "operator": "empty"}], "join": "and"}
    flow = (await author(writer()).new("Caption a photo", PLAN)).review.flow
    change = "If the tone is empty, be neutral; otherwise follow it."
    inputs = (
        (await author(small(writer(tests=tests))).edit(flow, change)).review.flow.nodes[0].inputs
    )
    assert (inputs["photo"].required, inputs["tone"].required) == (True, False)


@pytest.mark.parametrize(
    "gives",
    [
        "Also output a poster (variable hint) in this branch.",
        "This branch returns the solution and a poster (variable hint).",
    ],
)
async def test_an_output_of_the_new_branch_alone_is_added_to_its_own_end(gives):
    flow = await edited(f"Add a branch. The user gives a riddle (variable riddle). {gives}")
    ends = sorted(list(node.outputs) for node in flow.nodes if node.type == "end")
    assert ends == [["caption"], ["caption", "hint"]]


@pytest.mark.parametrize(
    ("change", "inputs"),
    [
        ("The tone is no longer needed in the output.", ["photo", "tone"]),
        ("Users also upload other photos (variable photos).", ["photo", "tone", "photos"]),
        ("Users give another tone (variables tone_1, tone_2).", ["photo", "tone_1", "tone_2"]),
        ("Users give another tone (variable tone_2).", ["photo", "tone", "tone_2"]),
    ],
)
async def test_words_alone_drop_an_input_only_for_its_numbered_successors(change, inputs):
    now = Signature(PLAN.inputs, PLAN.outputs)
    unchanged = small(writer(inputs=variables(now.inputs, now.outputs)))
    assert list((await read_change(Asker(unchanged), now, change)).inputs) == inputs


async def test_a_recording_that_is_no_longer_an_output_is_no_longer_made():
    steps = [step("llm", "tale"), step("tts", "clip")]
    plan = Plan(inputs={"topic": "text"}, steps=steps, outputs={"clip": "audio"})
    flow = await edited("Return only a PDF (variable book).", plan=plan)
    types = {node.type for node in flow.nodes}
    assert "markdown-exporter" in types and "tts" not in types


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
