"""What Dify does around its engine: conversations, old graphs, and its sandbox's languages."""

import json
from pathlib import Path

import pytest

from app.core.common.errors import InputError
from app.core.flows.platforms.files import read_flow
from app.core.flows.runtime.access import Access
from app.core.flows.runtime.probe import probe_flow
from app.core.flows.runtime.run import run_flow
from support.cli import trellis
from support.fakes import FunctionModel, scripted
from support.running import code, flow_of, saved, template
from support.server import Server

pytestmark = pytest.mark.graphon

CASES = Path(__file__).parent / "cases"
SAY = {"id": "say", "type": "answer", "text": "{{#ask.text#}}"}


def remembering(**window):
    memory = {"window": {"enabled": bool(window), **window}}
    return {"id": "ask", "type": "llm", "messages": [{"system": "Chat."}], "memory": memory}


def transcript(request):
    return "/".join(message.content for message in request.messages[1:])


@pytest.mark.parametrize(
    ("name", "inputs", "output", "value"),
    [
        ("json-without-import.flow.yml", {"raw": "a"}, "out", '["a"]'),
        ("assign-in-iteration.flow.yml", {"query": "hi"}, "answer", "[hi]"),
        ("old-iteration.yml", {}, "out", ["a!", "b!"]),
    ],
)
async def test_a_flow_gives_what_it_gives_on_dify(name, inputs, output, value):
    run = await run_flow(read_flow(CASES / name), inputs, None)
    assert (run.error, run.outputs[output]) == ("", value)


async def test_a_probe_gives_a_model_passages_for_its_context():
    probe = await probe_flow(read_flow(CASES / "kb-context-probe.flow.yml"))
    assert (probe.errors, probe.unreached) == ([], ())


async def test_an_old_flow_reads_the_message_from_its_start_node():
    flow = read_flow(CASES / "start-sys-query.yml")
    model = scripted({"category_id": "a", "category_name": "Billing"})
    assert (await run_flow(flow, {"query": "my invoice"}, model)).outputs["answer"] == "Billing"
    assert "my invoice" in model.requests[0].messages[-1].content
    with pytest.raises(InputError, match="required"):
        await run_flow(flow, {}, model)


async def test_what_an_editor_leaves_behind_does_not_stop_a_run():
    steps = template("t", "fine"), code("draft", "", {"out": "file"})
    edges = ["start -> t", "t -> end", "draft -> end", "t -> deleted"]
    run = await run_flow(flow_of(*steps, outputs={"o": "t.output"}, edges=edges), {}, None)
    assert (run.error, run.outputs) == ("", {"o": "fine"})


async def test_earlier_messages_are_run_and_remembered_within_the_window():
    model = scripted("A", "B", "C")
    flow = flow_of(remembering(size=1), SAY, mode="chat")
    run = await run_flow(flow, {"query": ("a", "b", "c")}, model)
    assert list(map(transcript, model.requests)) == ["a", "a/A/b", "b/B/c"]
    assert run.outputs["answer"] == "C" and [s.turn for s in run.trace] == sorted([1, 2, 3] * 3)


async def test_given_answers_are_remembered_and_turns_are_run_only_for_their_variables():
    history = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "given"}]
    inputs, model = {"history": history, "query": "b"}, FunctionModel(transcript)
    run = await run_flow(flow_of(remembering(), SAY, mode="chat"), inputs, model)
    assert (run.outputs["answer"], len(model.requests)) == ("a/given/b", 1)

    note = {"target": "conversation.all", "operation": "append", "source": "sys.query"}
    flow = flow_of(
        {"id": "keep", "type": "assigner", "assignments": [note]},
        remembering(),
        template(
            "t", "{{ all|join }} {{ n }}", {"all": "conversation.all", "n": "sys.dialogue_count"}
        ),
        SAY | {"text": "{{#ask.text#}} {{#t.output#}}"},
        mode="chat",
        conversation={"all": {"type": "array[string]", "value": []}},
    )
    assert (await run_flow(flow, inputs, model)).outputs["answer"] == "a/given/b ab 2"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rows.csv", 'query,history,expected\nb,"[""a""]",a/a/b\nc,,c\n'),
        (
            "rows.jsonl",
            json.dumps(
                {
                    "messages": [
                        {"role": role, "content": role[0]}
                        for role in ("system", "user", "assistant", "user")
                    ],
                    "expected": "u/a/u",
                }
            ),
        ),
    ],
)
def test_rows_can_be_conversations(tmp_path, name, text):
    flow = saved(tmp_path / "f.yml", remembering(), SAY, mode="chat")
    (tmp_path / name).write_text(text)
    with Server(transcript) as server:
        given = "--dataset", tmp_path / name, "--endpoint", server.url, "--model", "any", "--json"
        done = trellis("eval", flow, *given)
    assert all(row["answer"] == row["expected"] for row in done.json()["results"])
    assert done.json()["score"] == 1 and "without the other messages" not in done.err


@pytest.mark.parametrize("history", ["we spoke", '[{"role": "tool", "content": "x"}]', "[1]"])
async def test_a_history_that_is_no_list_of_messages_is_refused(history):
    with pytest.raises(InputError, match="'history'"):
        await run_flow(flow_of(SAY, mode="chat"), {"history": history}, None)


@pytest.mark.parametrize(
    ("body", "said", "blocked"),
    [
        ("console.log(q); return {out: [...q].reverse().join('')}", "", False),
        ("return {out: missing}", "ReferenceError", False),
        ("return 1", "must return a dict", False),
        ("while (true) {}", "time limit", False),
        ("let a = []; for (;;) a.push('x'.repeat(1e7) + a.length)", "memory", False),
        ("return require('fs')", "without Node.js", True),
        ("return {out: std.open}", "ReferenceError", False),
    ],
)
async def test_javascript_runs_confined(body, said, blocked):
    step = code("c", "", variables={"q": "start.q"}, language="javascript")
    step["code"] = f"function main({{q}}) {{ {body} }}"
    flow = flow_of(step, inputs={"q": "string"}, outputs={"o": "c.out"})
    run = await run_flow(
        flow, {"q": "a字"}, None, Access(sandbox_seconds=1 if "while" in body else 10)
    )
    assert said in run.error and run.blocked == blocked
    assert run.outputs == ({} if said else {"o": "字a"})
