import pytest

from app.core.common.errors import InputError
from app.core.flows.authoring.library import signature_of
from app.core.flows.authoring.outline import step_names
from app.core.flows.checks import check
from app.core.flows.model.flow import Edge
from app.core.flows.model.scope import Scope
from app.core.flows.platforms.dify import write_dify
from app.core.flows.platforms.files import files_in, parse_flow, read_flow
from support.fakes import FunctionModel, text_of
from support.writers import Checks, author, careless, step, variables, writer

FLOW = parse_flow(
    """
trellis_flow: 1
name: Entries
nodes:
- {id: start, type: start, inputs: {notes: string}}
- id: draft
  type: llm
  model: {provider: acme, name: big}
  messages: [system: Be formal. Use 80 words., user: "{{#start.notes#}}"]
- {id: polish, type: llm, messages: [user: "Polish {{#draft.text#}}"]}
- {id: save, type: markdown-exporter, format: pdf, markdown: "{{#polish.text#}}"}
- {id: end, type: end, outputs: {entry: polish.text, file: save.files}}
edges: [start -> draft, draft -> polish, polish -> save, save -> end]
""",
    "flow",
).flow
INPUTS, OUTPUTS = {"notes": "text"}, {"entry": "text", "file": "pdf"}


async def edited(
    *edits,
    flow=FLOW,
    inputs=INPUTS,
    outputs=OUTPUTS,
    change="Alter the entry",
    is_small=False,
    **more,
):
    model = writer(inputs=variables(inputs, outputs), edits={"edits": list(edits)}, **more)
    model.small = is_small
    done = await author(model, attempts=1).edit(flow, change)
    assert (done.review.faults, check(done.review.flow)) == ((), [])
    return done.review.flow


def changed(flow, before=FLOW):
    return [node.id for node in flow.nodes if node not in before.nodes]


def outputs_of(flow):
    return {name: str(ref) for name, ref in flow.node("end").outputs.items()}


def add(after, *steps):
    return {"edit": "add", "after": after, "steps": list(steps)}


def branch(instead_of, *steps):
    cases = {"old_case": "notes", "new_case": "a complaint", "type": "question-classifier"}
    return {"edit": "branch", "instead_of": instead_of, **cases, "steps": list(steps)}


async def test_a_step_for_a_new_output_leaves_the_others_as_they_were():
    flow = await edited(
        add("save", step("llm", "price")),
        outputs=OUTPUTS | {"price": "text"},
        change="Also a price",
    )
    assert changed(flow) == ["price", "end"]
    assert outputs_of(flow) == outputs_of(FLOW) | {"price": "price.text"}
    assert flow.node("price").model.name == "big"


async def test_a_step_put_between_two_stands_in_for_the_first():
    reads = {"reads": ["polish"], "instruction": "Translate it."}
    flow = await edited(add("polish", step("llm", "french")), reads=reads)
    assert flow.node("save").markdown == "{{#french.text#}}"
    assert outputs_of(flow)["entry"] == "french.text"


@pytest.mark.parametrize(
    ("old", "expected"),
    [("80 words", "Be formal. Use NEW."), ("not there", "Be formal. Use 80 words.\n\nNEW")],
)
async def test_a_change_touches_one_passage(old, expected):
    change = {"edit": "change", "step": "draft", "how": "Shorter"}
    flow = await edited(change, old={"old": old, "new": "NEW", "reads": []})
    assert changed(flow) == ["draft"]
    assert [one.text for one in flow.node("draft").messages] == [expected, "{{#start.notes#}}"]


async def test_a_change_cannot_drop_a_variable_or_name_one_that_is_not_there():
    replies = [
        {"old": "formal", "new": "{{#save.text#}}", "reads": []},
        {"old": "{{#start.notes#}}", "new": "Rhyme.", "reads": []},
    ]
    flow = await edited({"edit": "change", "step": "draft", "how": "Rhyme"}, old=replies)
    texts = [one.text for one in flow.node("draft").messages]
    assert texts == ["Be formal. Use 80 words.\n\nRhyme.", "{{#start.notes#}}"]


async def test_readers_of_a_removed_step_read_what_it_read():
    flow = await edited({"edit": "remove", "step": "polish"})
    assert changed(flow) == ["save", "end"]
    assert outputs_of(flow)["entry"] == "draft.text"
    assert Edge.parse("draft -> save") in flow.edges


async def test_a_first_branch_brings_a_classifier_and_a_second_joins_it():
    once = await edited(branch("draft", step("llm", "sorry")))
    assert not {"draft", "polish", "save"} & set(changed(once))
    twice = await edited(branch("sorry", step("template-transform", "no")), flow=once)
    assert [node.type for node in twice.nodes].count("question-classifier") == 1
    assert len(twice.node("route").classes) == 3
    joined = {
        name: sorted(one.node for one in twice.node(ref.node).variables)
        for name, ref in twice.node("end").outputs.items()
    }
    assert joined == {"entry": ["no", "polish", "sorry"], "file": ["markdown_exporter", "save"]}


async def test_repeated_steps_read_the_item_and_later_ones_the_joined_results():
    repeat = {"edit": "repeat", "first": "draft", "last": "polish", "for_each": "item"}
    flow = await edited(repeat, pieces={"pieces": [{"text": "", "variable": "each"}]})
    assert [node.id for node in flow.nodes if node.parent] == ["each_start", "draft", "polish"]
    assert flow.node("draft").messages[1].text == "{{#each.item#}}"
    assert flow.node("save").markdown == "{{#joined.output#}}"


async def test_a_renamed_input_is_renamed_wherever_it_is_read():
    flow = await edited(inputs={"jottings": "text"}, change="Call the input jottings")
    assert changed(flow) == ["start", "draft"]
    assert flow.node("draft").messages[1].text == "{{#start.jottings#}}"


async def test_a_new_input_is_read_by_some_step():
    flow = await edited(inputs=INPUTS | {"tone": "text"}, change="Let the user give a tone")
    assert "{{#start.tone#}}" in flow.node("draft").messages[1].text


async def test_variables_that_the_change_does_not_speak_of_stay():
    change = {"edit": "change", "step": "draft", "how": "Shorter"}
    flow = await edited(
        change,
        inputs={"text": "document"},
        outputs={"short_entry": "text"},
        change="Keep it shorter",
        is_small=True,
        old={"old": "80", "new": "40", "reads": []},
    )
    assert changed(flow) == ["draft"]


async def test_the_reviewer_is_told_which_nodes_to_spare():
    reviewer = Checks()
    model = writer(
        inputs=variables(INPUTS, OUTPUTS), edits={"edits": [add("draft", step("llm", "x"))]}
    )
    await author(model, reviewer).edit(FLOW, "Check the facts", request="Write entries")
    assert reviewer.calls[0]["frozen"] == {"start", "draft", "save", "end"}
    assert reviewer.calls[0]["request"] == "Write entries\nA later change: Check the facts"


async def test_a_change_that_changes_nothing_is_not_a_result():
    model = writer(inputs=variables(INPUTS, OUTPUTS), edits={"edits": []})
    with pytest.raises(InputError, match="no edit makes this change"):
        await author(model).edit(FLOW, "Alter the entry")
    assert len(model.requests) == 3


async def test_a_vague_change_and_a_broken_flow_are_refused():
    with pytest.raises(InputError, match="change is too vague"):
        await author(writer()).edit(FLOW, "make it better")
    looped = FLOW.but(edges=(*FLOW.edges, Edge.parse("save -> draft")))
    with pytest.raises(InputError, match="trellis flow fix"):
        await author(writer()).edit(looped, "Alter the entry")


async def test_a_key_in_a_prompt_reaches_no_model():
    leaky = FLOW.node("draft").messages[0].model_copy(update={"text": 'api_key = "sk-12345678"'})
    draft = FLOW.node("draft").but(messages=(leaky,))
    flow = FLOW.but(nodes=tuple(draft if node.id == "draft" else node for node in FLOW.nodes))
    model = writer(
        inputs=variables(INPUTS, OUTPUTS),
        edits={"edits": [{"edit": "change", "step": "draft", "how": "Rhyme"}]},
        old={"old": "", "new": "Rhyme.", "reads": []},
    )
    done = await author(model).edit(flow, "Alter the entry")
    assert "sk-12345678" in done.review.flow.node("draft").messages[0].text
    assert not any("sk-12345678" in text_of(request) for request in model.requests)


@pytest.mark.parametrize("seed", range(25))
async def test_any_edit_leaves_a_sound_flow_or_says_why_not(seed):
    done = await author(FunctionModel(careless(seed))).edit(FLOW, "Alter the text as a whole")
    errors = [one for one in check(done.review.flow) if one.severity == "error"]
    assert done.review.faults or not errors
    assert done.review.flow != FLOW or done.review.faults


async def test_real_exports_keep_every_record_that_an_edit_does_not_concern(shared_data):
    for path in files_in([shared_data / "dify"]):
        flow = read_flow(path)
        scope, now = Scope(flow), signature_of(flow)
        first = next((n for n in flow.nodes if n.type == "llm" and n.id in scope.reachable), None)
        if first is None:
            continue
        model = writer(
            inputs=variables(now.inputs, now.outputs),
            edits={"edits": [add(step_names(scope)[first.id], step("llm", "french"))]},
        )
        done = await author(model, attempts=1).edit(flow, "Translate the reply")
        assert not done.review.faults, path.name
        before, after = (
            {one["id"]: one for one in write_dify(f)["workflow"]["graph"]["nodes"]}
            for f in (flow, done.review.flow)
        )
        differing = [name for name in before if before[name] != after[name]]
        assert all("french" in str(after[name]) for name in differing), path.name
        assert len(after) > len(before)


async def test_a_branch_that_names_fewer_outputs_gets_an_end_of_its_own():
    change = "Add a branch for complaints. In that case output only the reply (variable entry)."
    flow = await edited(branch("draft", step("llm", "sorry")), change=change, is_small=True)
    assert flow.node("end") == FLOW.node("end")
    assert {n: str(ref) for n, ref in flow.node("end_2").outputs.items()} == {"entry": "sorry.text"}


async def test_a_new_file_is_of_the_new_text():
    change = "Also output a price list as a PDF (variable prices)."
    outputs = OUTPUTS | {"prices": "pdf"}
    flow = await edited(add("save", step("llm", "price")), outputs=outputs, change=change)
    assert outputs_of(flow) == outputs_of(FLOW) | {"prices": "prices.files"}
    assert flow.node("prices").markdown == "{{#price.text#}}"


async def test_a_header_is_kept_and_hidden_and_an_unread_document_stays_unread():
    flow = parse_flow(
        """
trellis_flow: 1
nodes:
- {id: start, type: start, inputs: {spare: {type: file, accepts: [document]}}}
- id: get
  type: http-request
  url: https://a.example/v1
  headers: Authorization:Bearer abc12345xyz
- {id: end, type: end, outputs: {page: get.body}}
edges: [start -> get, get -> end]
""",
        "flow",
    ).flow
    model = writer(
        inputs=variables({"spare": "document"}, {"page": "text"}),
        edits={"edits": [{"edit": "change", "step": "get", "how": "Use v2"}]},
        old={"old": "v1", "new": "v2"},
    )
    after = (await author(model).edit(flow, "Call version two")).review.flow
    assert changed(after, flow) == ["get"]
    assert after.node("get") == flow.node("get").but(url="https://a.example/v2")
    assert not any("abc12345xyz" in text_of(request) for request in model.requests)


async def test_an_output_that_the_writer_adds_takes_over_no_other():
    outputs = OUTPUTS | {"reply": "text"}
    flow = await edited(add("save", step("llm", "reply")), outputs=outputs, change="Draft a reply")
    assert outputs_of(flow) == outputs_of(FLOW) | {"reply": "reply.text"}


async def test_a_models_name_is_changed_and_no_setting_leaks_into_the_prompt():
    change = {"edit": "change", "step": "draft", "how": "Use another model"}
    flow = await edited(change, old={"old": "big", "new": "bigger", "reads": []})
    assert flow.node("draft").model.name == "bigger"
    assert flow.node("draft").messages == FLOW.node("draft").messages
    model = writer(edits={"edits": [change]}, old={"old": "acme", "new": "other", "reads": []})
    model.small = True
    (fault,) = (await author(model, attempts=1).edit(FLOW, "Switch provider")).review.faults
    assert "only its prompt and its model" in fault.problem


async def test_a_changed_if_else_keeps_the_cases_that_stay_the_same():
    flow = parse_flow(
        """
trellis_flow: 1
nodes:
- {id: start, type: start, inputs: {n: number}}
- id: test
  type: if-else
  cases:
  - {port: high, conditions: [{variable: start.n, operator: ">", value: "80"}]}
  - {port: mid, conditions: [{variable: start.n, operator: ">", value: "50"}]}
- {id: end, type: end, outputs: {n: start.n}}
edges: [start -> test, "test:high -> end", "test:mid -> end", "test:false -> end"]
""",
        "flow",
    ).flow
    tests = [
        {"tests": [{"variable": "n", "operator": ">", "value": n}], "join": "or"} for n in (90, 50)
    ]
    change = {"edit": "change", "step": "test", "how": "High is over 90"}
    after = await edited(change, flow=flow, inputs={"n": "number"}, outputs={}, tests=tests)
    high, mid = after.node("test").cases
    assert (high.conditions[0].value, mid) == (90, flow.node("test").cases[1])
