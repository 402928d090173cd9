import json

import pytest

from app.core.common.errors import InputError
from app.core.flows.authoring import library
from app.core.flows.authoring.plan import STEP_TYPES, Plan, walk
from app.core.flows.checks import check
from support.fakes import text_of
from support.flows import SAMPLE
from support.writers import author, question, step, variables, writer

SIGNATURE = variables({"topic": "text"}, {"poem": "text"}, "Poem")
ONE_STEP = {"steps": [step("llm", "poem")]}


@pytest.mark.parametrize("text", ["", " \n", "make me a good workflow", "?!", "帮我做一个工作流"])
async def test_an_empty_or_vague_request_costs_no_token(text):
    model = writer()
    with pytest.raises(InputError, match=r"request is (empty|too vague.*): say what goes in"):
        await author(model).new(text)
    assert not model.requests


async def test_a_request_in_which_the_model_finds_no_job_is_vague():
    with pytest.raises(InputError, match="too vague"):
        await author(writer(title=variables({}, {}, ""))).new("Purple monkey dishwasher")


async def test_the_nearest_template_is_the_last_example():
    model = writer(title=SIGNATURE, steps=ONE_STEP)
    await author(model).outline("Search the web for news of a comet, and report")
    example = json.loads(model.requests[-1].messages[-2].content)
    assert "google-search" in [one["type"] for one in example["steps"]]


async def test_a_users_export_is_a_template_too():
    model = writer(title=SIGNATURE, steps=ONE_STEP)
    catalogs = [SAMPLE.parents[2] / "examples" / "reviews.flow.yml"]
    await author(model, catalogs=catalogs).outline("Review tally: label reviews and count labels")
    example = json.loads(model.requests[-1].messages[-2].content)["steps"]
    assert [one["type"] for one in example] == ["code", "if-else"]
    assert example[1]["branches"][0]["steps"][0]["steps"][0]["name"] == "label"


async def test_keywords_correct_a_small_model_and_never_a_capable_one():
    model = writer(title=variables({"topic": "text"}, {"verse": "image"}, "Poem"), steps=ONE_STEP)
    request = "Take some photos (variable shots). Output a Word file (variable verse)."
    plan = await author(model).outline(request)
    assert (plan.inputs, plan.outputs) == ({"topic": "text", "shots": "text"}, {"verse": "image"})
    await author(model).outline("Rate the wines one by one")
    assert "calls for" not in text_of(model.requests[-1])
    model.small = True
    plan = await author(model).outline(request)
    assert (plan.inputs, plan.outputs) == ({"shots": "images"}, {"verse": "docx"})


def types_offered(request):
    return {name for name in STEP_TYPES if f'"{name}"' in json.dumps(request.schema)}


async def test_a_small_model_is_offered_only_the_steps_that_have_grounds():
    small, large = (writer(title=SIGNATURE, steps=ONE_STEP) for _ in range(2))
    small.small = True
    for model in (small, large):
        await author(model).outline("Fetch a URL and write a poem on it")
    assert types_offered(small.requests[-1]) == {"llm", "template-transform", "http-request"}
    assert types_offered(large.requests[-1]) > {"code", "iteration", "if-else", "tts"}


async def test_steps_that_are_named_and_that_a_small_model_left_out_are_added():
    model = writer(title=SIGNATURE, steps=ONE_STEP)
    model.small = True
    request = "Search the web, write poems on the results one by one, and join them with a template"
    plan = await author(model).outline(request)
    types = [one.type for one in walk(plan.steps)]
    assert types == ["llm", "google-search", "iteration", "llm", "template-transform"]


async def test_a_branch_that_writes_gets_the_file_that_its_fellow_has():
    ways = [
        {"when": "a", "steps": [step("llm", "a"), step("markdown-exporter", "file")]},
        {"when": "b", "steps": [step("llm", "b")]},
        {"when": "c", "steps": [step("template-transform", "c")]},
    ]
    model = writer(title=SIGNATURE, steps={"steps": [step("if-else", "fork", branches=ways)]})
    plan = await author(model).outline("Write a poem")
    last = [branch.steps[-1].type for branch in plan.steps[0].branches]
    assert last == ["markdown-exporter", "markdown-exporter", "template-transform"]


@pytest.mark.parametrize("entry", library.entries(), ids=lambda entry: entry.name)
async def test_every_template_fills_to_a_sound_flow_with_its_signature(entry):
    plan = entry.data["plan"]
    model = writer(
        method={"method": "get", "url": [{"text": "", "variable": "url"}], "body": ""},
        items={"items": "plants", "operator": "", "value": "", "order": "asc", "limit": 5},
        source={
            "source": next(iter(plan.inputs)) + "_text" * ("document" in plan.inputs.values()),
            "fields": [{"name": "plants", "type": "list", "about": "the plants"}],
        },
    )
    done = await author(model, attempts=1).new("", plan)
    assert (done.review.faults, check(done.review.flow)) == ((), [])
    found = library.signature_of(done.review.flow)
    assert (found.inputs, found.outputs) == (plan.inputs, plan.outputs)
    assert "steps" not in map(question, model.requests)


async def test_a_plan_that_names_an_unknown_tool_is_refused():
    plan = Plan(steps=[step("tool", "x", tool="acme/post")], outputs={"x": "text"})
    with pytest.raises(InputError, match="the tool acme/post: give its --catalog"):
        await author(writer()).new("", plan)


async def test_one_chinese_word_can_be_a_job():
    plan = await author(writer(title=SIGNATURE, steps=ONE_STEP)).outline("写诗")
    assert plan.outputs == {"poem": "text"}


@pytest.mark.parametrize(("words", "kind"), [("a ticket", "text"), ("an uploaded one", "document")])
async def test_a_small_model_gets_a_document_only_if_the_request_speaks_of_one(words, kind):
    model = writer(
        title=variables({"ticket": "document"}, {"label": "text"}, "Label"), steps=ONE_STEP
    )
    model.small = True
    assert (await author(model).outline(f"Label {words}")).inputs == {"ticket": kind}


async def test_a_small_model_that_leaves_out_a_named_fork_is_asked_once_more():
    ways = [{"when": name, "steps": [step("llm", name)]} for name in "ab"]
    forked = {"steps": [step("question-classifier", "fork", branches=ways)]}
    model = writer(title=SIGNATURE, steps=[ONE_STEP, forked])
    model.small = True
    plan = await author(model).outline("Detect the reader's intent, and write a poem to suit")
    assert [one.type for one in plan.steps] == ["question-classifier"]
