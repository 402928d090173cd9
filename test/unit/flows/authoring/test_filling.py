import pytest

from app.core.flows.authoring.plan import Plan
from app.core.flows.authoring.review import Reviewer
from app.core.flows.authoring.sketch import draft_of
from app.core.flows.authoring.summary import summarize
from app.core.flows.checks import check
from app.core.flows.model.scope import Scope
from app.core.flows.retrieval.retriever import open_retriever
from support.fakes import FunctionModel, in_every_role, text_of
from support.writers import author, careless, question, small, step, variables, writer

REFERENCE_CODES = {
    *("unknown-node", "unknown-variable", "not-upstream", "out-of-scope", "other-branch"),
    *("bad-placeholder", "template-syntax", "template-variable", "unsafe-name"),
}


async def built(steps, inputs=None, outputs=None, model=None, **options):
    plan = Plan(inputs=inputs or {"topic": "text"}, steps=steps, outputs=outputs or {"out": "text"})
    done = await author(model or writer(), attempts=1, **options).new("Do the job", plan)
    assert (done.review.faults, check(done.review.flow)) == ((), [])
    return done.review.flow


def prompt(*reads):
    return {"reads": list(reads), "instruction": "Do it well."}


def fork(*branches, kind="question-classifier"):
    ways = [{"when": f"way {n}", "steps": steps} for n, steps in enumerate(branches)]
    return step(kind, "fork", branches=ways)


def types(flow):
    return [flow.node(name).type for name in Scope(flow).order if not flow.node(name).parent][1:-1]


def offered(request):
    choice = request.schema["properties"]["reads"]["items"]
    return choice.get("enum") or [choice["const"]]


@pytest.mark.parametrize("seed", range(25))
async def test_no_reply_that_a_schema_allows_leaves_a_dangling_reference(seed):
    done = await author(FunctionModel(careless(seed)), attempts=1).new("Summarise a lease")
    findings = check(done.review.flow)
    assert not [one for one in findings if one.code in REFERENCE_CODES]
    assert done.review.faults or not [one for one in findings if one.severity == "error"]


async def test_a_step_is_offered_neither_another_branch_nor_the_inside_of_an_iteration():
    each = step("iteration", "each", steps=[step("llm", "inner")])
    model = writer()
    await built([fork([step("llm", "a")], [step("llm", "b")]), each, step("llm", "z")], model=model)
    assert [offered(one) for one in model.requests if question(one) == "reads"] == [
        ["topic", "fork"],
        ["topic", "fork"],
        ["topic", "fork", "either", "items", "item"],
        ["topic", "fork", "either", "items", "each"],
    ]


async def test_a_server_that_ignores_the_schema_is_held_to_it():
    model = writer(reads=[prompt("ghost"), prompt("topic")])
    flow = await built([step("llm", "out")], model=model)
    assert flow.node("out").messages[1].text == "topic:\n{{#start.topic#}}"
    assert "reads.0: Input should be 'topic'" in text_of(model.requests[-1])


async def test_a_document_is_read_a_picture_is_seen_and_a_file_is_saved():
    inputs, outputs = {"lease": "document", "photo": "image"}, {"out": "text", "file": "docx"}
    flow = await built([step("llm", "out")], inputs, outputs, writer(reads=prompt("photo")))
    assert types(flow) == ["document-extractor", "llm", "markdown-exporter"]
    assert str(flow.node("out").vision) == "start.photo"
    assert "{{#lease_text.text#}}" in flow.node("out").messages[-1].text
    assert (flow.node("file").format, flow.node("file").markdown) == ("docx", "{{#out.text#}}")


async def test_an_iteration_gets_a_list_reads_its_item_and_is_joined():
    each = step("iteration", "each", steps=[step("llm", "inner")])
    flow = await built([each], model=writer(reads=prompt("topic")))
    assert types(flow) == ["parameter-extractor", "iteration", "template-transform"]
    assert "{{#each.item#}}" in flow.node("inner").messages[-1].text
    assert str(flow.node("each").collect) == "inner.text"


async def test_the_texts_and_the_files_of_branches_are_each_joined():
    ways = ([step("llm", n), step("markdown-exporter", f"{n}_file")] for n in "ab")
    flow = await built([fork(*ways)], outputs={"out": "text", "file": "pdf"})
    joined = {
        name: [*map(str, flow.node(ref.node).variables)]
        for name, ref in flow.node("end").outputs.items()
    }
    assert {name: sorted(refs) for name, refs in joined.items()} == {
        "out": ["a.text", "b.text"],
        "file": ["a_file.files", "b_file.files"],
    }


async def test_an_empty_branch_passes_on_what_came_before():
    flow = await built([step("llm", "draft"), fork([], [step("llm", "better")])])
    assert [*map(str, flow.node("either").variables)] == ["better.text", "draft.text"]


async def test_branches_inside_an_iteration_are_joined_there():
    each = step("iteration", "each", steps=[fork([step("llm", "a")], [step("llm", "b")])])
    flow = await built([each])
    assert (flow.node("either").parent, str(flow.node("each").collect)) == ("each", "either.output")


async def test_two_outputs_are_not_one_result_twice():
    flow = await built([step("llm", "title")], outputs={"title": "text", "body": "text"})
    bound = {name: str(ref) for name, ref in flow.node("end").outputs.items()}
    assert bound == {"title": "title.text", "body": "body.text"}


async def test_a_number_is_tested_as_a_number():
    test = {"tests": [{"variable": "days", "operator": ">=", "value": 3}], "join": "and"}
    steps = [fork([step("llm", "a")], [step("llm", "b")], kind="if-else")]
    flow = await built(steps, {"days": "number"}, model=writer(tests=test))
    (condition,) = flow.node("fork").cases[0].conditions
    assert (str(condition.variable), condition.operator, condition.value) == ("start.days", "≥", 3)


async def test_faulty_code_goes_back_with_the_reason():
    good = 'def main(topic):\n    return {"result": re.sub("a", "b", topic)}'
    model = writer(reads={"reads": ["topic"], "returns": "text"}, code=["def main(:", good])
    flow = await built([step("code", "out")], model=model)
    assert flow.node("out").code.startswith("import re\n")
    assert "That code cannot be used: line 1" in text_of(model.requests[-1])


async def test_a_tool_and_a_knowledge_base_come_from_the_catalog(tmp_path):
    (tmp_path / "catalog.yml").write_text(CATALOG)
    steps = [step("knowledge-retrieval", "found", "Look up the tide tables"), step("llm", "note")]
    steps.append(step("tool", "out", "Post the note", tool="acme/chat/post"))
    model = writer(
        message={
            "message": {"text": "Tide: ", "variable": "note"},
            "room": {"text": "", "variable": ""},
        }
    )
    flow = await built(steps, model=model, catalogs=[tmp_path / "catalog.yml"])
    assert flow.node("found").datasets == ("kb-7",)
    assert str(flow.node("note").context) == "found.result"
    tool = flow.node("out")
    assert (tool.provider, tool.tool) == ("acme/chat", "post")
    assert tool.arguments == {"message": "Tide: {{#note.text#}}"}


CATALOG = """
trellis_catalog: 1
tools:
- provider: acme/chat
  tool: post
  description: Posts a message
  parameters: {message: what to say, room: where}
tables:
- {name: Recipes, id: kb-1, description: cakes}
- {name: Tide tables, id: kb-7, description: high and low water}
"""


async def test_a_drawing_keeps_its_nodes_and_edges():
    chart = """flowchart TD
        s([Start]) --> q{What kind of note?}
        q -->|praise| a[Write thanks]
        q -->|complaint| b[Write an apology]
        a & b --> e([End])"""
    draft = draft_of(chart, open_retriever(), "chart.mmd")
    model = small(writer(title=variables({"note": "document"}, {"reply": "pdf"}, "Notes")))
    flow = (await author(model).new(chart, draft)).review.flow
    assert ([n.id for n in flow.nodes], flow.edges) == (
        [n.id for n in draft.flow.nodes],
        draft.flow.edges,
    )
    assert not [one for one in check(flow) if one.severity == "error"]
    assert len(flow.node("end").outputs) == 2


async def test_a_drawing_that_speaks_of_a_file_takes_one_and_says_what_reads_it():
    chart = "flowchart TD\n  a([Upload PDF]) --> b[Summarise it] --> e([End])"
    model = writer(title=variables({"report": "document"}, {"summary": "text"}, "Summary"))
    done = await author(model).new(chart, draft_of(chart, open_retriever(), "chart.mmd"))
    assert types(done.review.flow) == ["document-extractor", "llm"]
    assert "added report_text (document-extractor), to read report" in done.notes


@pytest.mark.parametrize(("target", "is_draft"), [("coze", True), ("dify", False)])
async def test_a_step_that_the_target_holds_only_as_a_stub_makes_a_draft(target, is_draft):
    plan = Plan(inputs={"lease": "document"}, steps=[step("llm", "out")], outputs={"out": "text"})
    model = writer()
    reviewer = Reviewer(in_every_role(model), cases=0, target=target)
    done = await author(model, reviewer).new("Do the job", plan)
    assert (done.review.draft, done.attempts) == (is_draft, 1)
    assert (
        "at lease_text (Lease text): the coze file" in summarize(done.review, target)
    ) == is_draft
