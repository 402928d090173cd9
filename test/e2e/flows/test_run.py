import asyncio
import json
import sys
from pathlib import Path

import pytest

from app.core.common.errors import InfrastructureError, InputError
from app.core.flows.platforms.dify import write_dify
from app.core.flows.platforms.files import read_flow
from app.core.flows.runtime.access import Access
from app.core.flows.runtime.run import require_engine, run_flow
from support.cli import trellis
from support.fakes import FunctionModel, scripted, text_of
from support.running import branch, code, flow_of, llm, saved, template
from support.server import Server

pytestmark = pytest.mark.graphon

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "examples" / "reviews.flow.yml"
TOOL = {"id": "tool", "type": "tool", "provider": "acme", "tool": "shout"}


def labeller():
    return FunctionModel(lambda request: "positive" if "Love" in text_of(request) else "negative")


async def test_a_branch_an_iteration_code_and_a_model():
    run = await run_flow(read_flow(EXAMPLE), {"reviews": "Broke. | Love it"}, labeller())
    assert run.outputs == {"summary": "1 of 2 positive", "labels": ["negative", "positive"]}
    order = ["start", "split", "any", "label", "label", "each", "tally", "done"]
    assert [step.node for step in run.trace] == order
    second = run.trace[4]
    assert (second.item, second.inputs["prompt"][-1]["text"]) == (1, "Love it")
    assert run.trace[2].port == "some"
    assert run.usage.total == run.trace[3].usage.total + second.usage.total > 0


async def test_runs_overlap_and_keep_apart():
    together = asyncio.Barrier(6)

    async def echo(request):
        await together.wait()
        return text_of(request)

    flow = flow_of(llm("ask", "{{#start.n#}}"), inputs={"n": "number"}, outputs={"n": "ask.text"})
    model, access = FunctionModel(echo), Access(seconds=60)
    runs = await asyncio.gather(*(run_flow(flow, {"n": n}, model, access) for n in range(6)))
    assert [run.outputs["n"] for run in runs] == list("012345")


async def test_a_chatflow_classifies_extracts_remembers_and_answers():
    classes = {"buy": "an order", "other": "anything else"}
    note = {"target": "conversation.last", "source": "pull.item"}
    flow = flow_of(
        {"id": "sort", "type": "question-classifier", "query": "sys.query", "classes": classes},
        {
            "id": "pull",
            "type": "parameter-extractor",
            "query": "sys.query",
            "parameters": {"item": "string"},
        },
        {"id": "keep", "type": "assigner", "assignments": [note]},
        llm(
            "rate",
            "Rate it",
            output_schema={"type": "object", "properties": {"n": {"type": "number"}}},
        ),
        {
            "id": "say",
            "type": "answer",
            "text": "{{#conversation.last#}} x{{#rate.structured_output.n#}}",
        },
        {"id": "shrug", "type": "answer", "text": "Pardon?"},
        edges=[
            "start -> sort",
            "sort:buy -> pull",
            "pull -> keep",
            "keep -> rate",
            "rate -> say",
            "sort:other -> shrug",
        ],
        mode="chat",
        conversation={"last": {"type": "string", "value": ""}},
    )
    model = scripted(
        {"category_name": "an order", "category_id": "buy"},
        {"item": "tea"},
        '```json\n{"n": 2}\n```',
    )
    run = await run_flow(flow, {"query": "Two teas"}, model)
    assert (run.error, run.outputs["answer"]) == ("", "tea x2")
    assert model.requests[0].schema["properties"]["category_id"]["enum"] == ["buy", "other"]


async def test_an_outage_is_raised_even_past_a_fail_branch():
    def down(_):
        raise InfrastructureError("the server is down")

    steps = llm("ask", "Hi", on_error="fail-branch"), template("sorry", "Sorry")
    edges = ["start -> ask", "ask -> end", "ask:fail-branch -> sorry", "sorry -> end"]
    with pytest.raises(InfrastructureError, match="down"):
        await run_flow(flow_of(*steps, outputs={}, edges=edges), {}, FunctionModel(down))


@pytest.mark.parametrize("cancelled", [False, True])
async def test_a_run_that_is_stopped_abandons_its_model_call(cancelled):
    asked, abandoned = asyncio.Event(), asyncio.Event()

    async def never(_):
        asked.set()
        try:
            await asyncio.Event().wait()
        finally:
            abandoned.set()

    flow = flow_of(llm("ask", "Hi"), outputs={})
    access = Access(seconds=60 if cancelled else 2)
    running = asyncio.create_task(run_flow(flow, {}, FunctionModel(never), access))
    await asked.wait()
    if cancelled:
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
    else:
        assert "time limit of 2 s" in (await running).error
    await asyncio.wait_for(abandoned.wait(), 30)


async def test_a_failure_names_its_node_under_the_users_own_id():
    flow = flow_of(code("step-1", "x = 1\nreturn 1 / 0", title="Divide"), outputs={})
    run = await run_flow(flow, {}, None)
    assert run.error == "node step-1 (Divide): ZeroDivisionError: division by zero (line 3)"
    assert (run.trace[-1].node, run.trace[-1].status, run.outputs) == ("step-1", "failed", {})


async def test_a_fail_branch_takes_a_failure():
    steps = code("try", "return 1 / 0", on_error="fail-branch"), template("ok", "fine")
    edges = ["start -> try", "try -> ok", "try:fail-branch -> end"]
    run = await run_flow(
        flow_of(*steps, outputs={"why": "try.error_message"}, edges=edges), {}, None
    )
    assert "ZeroDivisionError" in run.outputs["why"]
    assert [step.status for step in run.trace] == ["succeeded", "handled", "succeeded"]


async def test_documents_are_read_and_code_sees_files_as_data(tmp_path):
    (tmp_path / "a.txt").write_text("héllo", encoding="utf-8")
    (tmp_path / "b.csv").write_text("x,y\n1,2\n")
    (tmp_path / "c.pptx").write_bytes(b"slides")
    flow = flow_of(
        {"id": "read", "type": "document-extractor", "file": "start.files"},
        code("name", "return {'out': files[1]['filename']}", variables={"files": "start.files"}),
        inputs={"files": "array[file]"},
        outputs={"texts": "read.text", "name": "name.out"},
    )
    run = await run_flow(flow, {"files": [tmp_path / "a.txt", tmp_path / "b.csv"]}, None)
    assert run.outputs["texts"][0] == "héllo"
    assert "| 1 | 2 |" in run.outputs["texts"][1]
    assert run.outputs["name"] == "b.csv"
    refused = await run_flow(flow, {"files": tmp_path / "c.pptx"}, None)
    assert "c.pptx cannot be read offline" in refused.error


async def test_a_platform_node_needs_a_fixture_only_when_it_is_reached():
    flow = flow_of(
        branch("if", "start.q", "not empty"),
        {"id": "find", "type": "knowledge-retrieval", "title": "Manual", "query": "start.q"},
        llm("ask", "{{#context#}}", context="find.result"),
        inputs={"q": "string"},
        outputs={"text": "ask.text"},
        edges=["start -> if", "if:true -> find", "find -> ask", "ask -> end"],
    )
    model = FunctionModel(text_of)
    assert not (await run_flow(flow, {"q": ""}, model)).error
    stopped = await run_flow(flow, {"q": "how"}, model)
    assert stopped.error.startswith("node find (Manual):") and "--fixtures" in stopped.error
    run = await run_flow(flow, {"q": "how"}, model, Access(fixtures={"Manual": ["Press it."]}))
    assert run.outputs["text"].strip() == "Press it."
    assert (run.trace[2].inputs, run.trace[2].note) == ({"query": "how"}, "fixture")


async def test_the_engine_says_why_it_refuses_a_flow():
    refusal = require_engine().refusal
    assert refusal(write_dify(read_flow(EXAMPLE))) is None
    bad_type = flow_of(code("a", "return {}", {"out": "file"}), outputs={})
    assert refusal(write_dify(bad_type)).startswith("node a: outputs.out.type")
    assert "no node type 'novel'" in refusal(write_dify(flow_of({"id": "a", "type": "novel"})))
    cycle = flow_of(template("a", ""), template("b", ""), edges=["start -> a", "a -> b", "b -> a"])
    with pytest.raises(InputError, match="cycle"):
        await run_flow(cycle, {}, None)


def test_the_command_prints_a_trace_or_json_and_needs_no_model_for_code(tmp_path):
    step = code("twice", "return {'out': n * 2}", {"out": "number"}, {"n": "start.n"})
    path = saved(tmp_path / "f.yml", step, inputs={"n": "number"}, outputs={"n": "twice.out"})
    done = trellis("flow", "run", path, "--input", "n=21")
    assert done.code == 0 and "twice" in done.out and done.out.endswith("n: 42\n")
    result = trellis("flow", "run", path, "--input", "n=1.5", "--json").json()
    assert (result["status"], result["probe"], result["outputs"]) == (
        "succeeded",
        False,
        {"n": 3.0},
    )
    assert trellis("flow", "run", path, "--input", "n=many").code == 2


def test_a_tool_takes_a_fixture_or_an_mcp_tool_or_stops(tmp_path):
    tool = TOOL | {"arguments": {"text": "say {{#start.q#}}", "unknown": 1}}
    path = saved(tmp_path / "f.yml", tool, inputs={"q": "string"}, outputs={"said": "tool.text"})
    command = ("flow", "run", path, "--input", "q=a=b", "--json")
    stopped = trellis(*command)
    assert (stopped.code, stopped.json()["status"]) == (1, "failed")
    assert "the tool shout runs only on its platform" in stopped.err
    (tmp_path / "fixtures.json").write_text(json.dumps({"shout": {"text": "canned"}}))
    assert trellis(*command, "--fixtures", tmp_path / "fixtures.json").json()["outputs"] == {
        "said": "canned"
    }
    server = f"'{sys.executable}' '{ROOT / 'test' / 'support' / 'mcp_server.py'}'"
    assert trellis(*command, "--mcp", server).json()["outputs"] == {"said": "SAY A=B"}


async def test_cozes_loop_with_state_runs_as_it_reads(shared_data):
    flow = read_flow(shared_data / "coze" / "loop_selector_variable_assign_text_processor.json")
    run = await run_flow(flow, {"query1": ["a", "bb", "c", "d", "e"]}, None)
    assert run.outputs == {"output": "d", "converted": ["new_a", "new_c"]}
    run = await run_flow(flow, {"query1": ["a"]}, None)
    assert run.outputs == {"output": "a", "converted": ["new_a"]}


def test_fixtures_spare_the_model_and_one_that_names_nothing_is_reported(tmp_path):
    (tmp_path / "fixtures.yml").write_text("Label it: positive\nlabl: negative\nany: {}\n")
    done = trellis(
        *("flow", "run", EXAMPLE, "--input", "reviews=a|b", "--json"),
        *("--fixtures", tmp_path / "fixtures.yml"),
    )
    assert done.json()["outputs"]["summary"] == "2 of 2 positive"
    assert [warning.split("'")[1] for warning in done.json()["warnings"]] == ["labl", "any"]
    assert "'labl' names no node" in done.err


def test_the_command_asks_the_server_that_it_is_given():
    with Server(lambda request: "positive" if "Love" in text_of(request) else "no") as server:
        done = trellis(
            *("flow", "run", EXAMPLE, "--input", "reviews=Broke in a day. | Love it!"),
            *("--endpoint", server.url, "--model", "any"),
        )
    assert done.code == 0 and "summary: 1 of 2 positive" in done.out


async def test_a_fixture_that_lacks_what_a_later_node_reads_says_so():
    flow = flow_of(code("c", "", {"a": "string", "b": "string"}), outputs={"a": "c.a", "b": "c.b"})
    run = await run_flow(flow, {}, None, Access(fixtures={"c": {"a": "given"}}))
    assert run.trace[1].note == "fixture, which lacks b"


@pytest.mark.parametrize(
    ("body", "is_fault"),
    [
        ("callable(len)", False),
        ("'{a}'.format_map({'a': 1})", False),
        ("'a'.encode('gbk')", False),
        ("import re\nre.sub('a', lambda found: 'b', 'a')", False),
        ("import json\njson.loads('1', strict=False)", False),
        ("class Own(Exception): pass", False),
        ("calable(len)", True),
        ("'a'.append('b')", True),
        ("'a'.encode('utf-9')", True),
    ],
)
async def test_what_the_sandbox_lacks_is_not_taken_for_the_codes_fault(body, is_fault):
    step = code("c", f"{body}\nreturn {{'out': ''}}", on_error="fail-branch")
    flow = flow_of(step, outputs={}, edges=["start -> c", "c:fail-branch -> end"])
    run = await run_flow(flow, {}, None)
    assert run.trace[1].status == "handled" if is_fault else "only part of Python" in run.error


@pytest.mark.parametrize("reply", ["", " \n", "<think>hmm</think>"])
def test_a_flow_that_an_empty_reply_leaves_empty_fails_and_stops_an_eval(tmp_path, reply):
    step, ends = llm("ask", "{{#start.q#}}"), {"out": "ask.text"}
    flow = saved(tmp_path / "f.yml", step, inputs={"q": "string"}, outputs=ends)
    rows = tmp_path / "rows.json"
    rows.write_text(json.dumps([{"task": f"q{n}", "verifier": "x"} for n in range(30)]))
    with Server(lambda _: reply) as server:
        given = flow, "--endpoint", server.url, "--model", "any"
        run = trellis("flow", "run", *given, "--input", "q=hi")
        scored = trellis("eval", *given, "--dataset", rows, "--concurrency", 2)
    assert run.code == 1 and "node ask: the model's reply was empty" in run.err
    assert scored.code == 1 and "rows failed alike" in scored.err and len(server.requests) < 15


async def test_an_empty_reply_beside_other_outputs_is_only_noted():
    ends = {"out": "ask.text", "q": "start.q"}
    flow = flow_of(llm("ask", "{{#start.q#}}"), inputs={"q": "string"}, outputs=ends)
    run = await run_flow(flow, {"q": "hi"}, scripted(""))
    assert (run.error, run.trace[1].note) == ("", "the model's reply was empty")
