"""`trellis optimize`, `eval` and `compare` on flows, run by Dify's engine on a fake model."""

import asyncio
import base64
import gzip
import json
import re
import socket
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from app.core.dataset.model import Row
from app.core.flows.model.nodes import Llm
from app.core.flows.platforms.dify import write_dify
from app.core.flows.platforms.files import files_in, parse_flow, read_file, render
from app.core.flows.runtime.access import Access
from app.core.flows.runtime.run import require_engine
from app.core.flows.tuning import answers, edits, examples, proposals
from app.core.flows.tuning.evaluator import FlowEvaluator
from app.core.flows.tuning.masking import SecretMasking
from app.core.flows.tuning.rows import RowMapper
from app.core.flows.tuning.target import TargetFormat
from app.core.search.history import read_run
from support.cli import trellis
from support.fakes import FunctionModel, in_every_role, scripted, text_of
from support.flow_search import ASK, KEY, doubler, doubles, expansion_of, exported, pupil
from support.flows import SAMPLE
from support.running import code, flow_of
from support.server import Failure, Server

pytestmark = pytest.mark.graphon

ROWS = ("--dataset", "rows.json")
RUN = (*ROWS, "--out", "run", "--json")


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    Path("rows.json").write_text(json.dumps([row.model_dump() for row in doubles(30)]))
    with Server(pupil) as running:
        for name, value in {"ENDPOINT": running.url, "NAME": "any", "RETRIES": "0"}.items():
            monkeypatch.setenv(f"LLM_{name}", value)
        yield running


def saved(flow, format="dify", name="app"):
    path = Path(f"{name}.zip" if format == "coze" else f"{name}.yml")
    path.write_bytes(render(flow, format)[0])
    return path


def optimize(flow, *more):
    return trellis("optimize", "--template", saved(flow), *RUN, *more)


async def tried(flow, model, row=None):
    mapper = RowMapper(flow)
    [row] = mapper.fit([row or doubles()[1]])
    return await FlowEvaluator(flow, mapper, Access()).run(flow, row, in_every_role(model))


@pytest.mark.parametrize("format", ["dify", "coze", "flow"])
def test_the_winner_is_better_and_in_the_format_that_came_in(server, format):
    template = saved(doubler(), format)
    before = template.read_bytes()
    result = trellis("optimize", "--template", template, *RUN, "--rounds", 2).json()
    winner = read_file(Path(result["workflow"]))
    assert (winner.format, Path(result["workflow"]).suffix) == (format, template.suffix)
    assert result["test"]["baseline"] == 0 and result["test"]["significant"]
    assert result["tokens"] == server.tokens and template.read_bytes() == before
    assert "trellis" not in winner.flow.carried and not winner.findings()
    assert require_engine().refusal(write_dify(winner.flow)) is None
    assert trellis("check", "run").code == 0

    page = Path("run/report.html").read_text()
    assert b"<svg" in base64.b64decode(re.search(r"svg\+xml;base64,([^\"]+)", page)[1])
    assert re.search(r'<ins class="added">[^<]*marker\d+x', page) and "carried" not in page
    assert f"<code>workflow{template.suffix}</code>" in page

    compared = trellis("compare", "run/round1", "run", *ROWS, "--json")
    assert (compared.json()["baseline"], compared.json()["best"]) == (0, 0.8)
    assert "4 rows are among a workflow's own examples" in compared.err


def test_no_held_out_row_and_no_secret_reaches_a_prompt_or_a_file(server, monkeypatch):
    monkeypatch.setenv("OTHER", other := "0ther-s3cret-value")
    system = {"system": f"Work it out, with {KEY}, {{{{#env.KEY#}}}} and {{{{#env.OTHER#}}}}."}
    environment = {
        "KEY": {"type": "secret", "value": KEY},
        "OTHER": {"type": "secret", "value": ""},
    }
    flow = doubler(ASK | {"messages": [system, ASK["messages"][1]]}, environment=environment)
    with Server(pupil) as optimizer:
        done = optimize(
            flow, "--rounds", 7, "--env", "OTHER", "--optimizer-endpoint", optimizer.url
        )
    run, winner = read_run(Path("run")), Path(done.json()["workflow"])
    asked = [text_of(request) for request in optimizer.requests]
    taught = "".join([*asked, *(node.edit.workflow for node in run.rounds.values())])
    held_out = [row.task for row in (*run.started.validation, *run.started.test)]
    assert asked and not any(task in taught for task in held_out)

    packs = re.findall(r'id="pack-\d+">([^<]+)', Path("run/report.html").read_text())
    shown = [done.out, done.err, *asked, *map(text_of, server.requests)]
    shown += [gzip.decompress(base64.b64decode(pack)).decode() for pack in packs]
    shown += [f.read_text() for f in Path("run").rglob("*.*") if f.resolve() != winner]
    assert packs and not any(KEY in text or other in text for text in shown)
    assert read_file(winner).flow.environment == flow.environment
    assert other not in winner.read_text() and winner.stat().st_mode & 0o777 == 0o600


def test_killed_and_resumed_equals_uninterrupted(server):
    command = ["optimize", "--template", str(saved(doubler())), *ROWS, "--json", "--rounds", "5"]
    whole = trellis(*command, "--out", "whole").json()
    hanging, left = threading.Event(), iter(range(server.billed_calls // 2))

    async def reply(request):
        if next(left, None) is None:
            hanging.set()
            await asyncio.Event().wait()
        return pupil(request)

    server.function = reply
    with subprocess.Popen([sys.executable, "-m", "trellisflow", *command, "--out", "run"]) as child:
        reached = hanging.wait(180)
        child.kill()
    assert reached and trellis("report", "run", "--json").json()["finished"] is False
    server.function = pupil
    resumed = trellis(*command, "--out", "run", "--resume", "--concurrency", 2).json()
    for key in whole.keys() - {"workflow", "report", "spend"}:
        assert resumed[key] == whole[key], key
    assert Path("run/workflow.yml").read_bytes() == Path("whole/workflow.yml").read_bytes()


def test_a_search_that_the_first_release_began_is_resumed(server):
    stored = SAMPLE.with_name("flow-v1-from-dify.yml")
    flow, journal = read_file(stored).flow, Path("run/journal.jsonl")
    Path("given.yml").write_text("{find: [A passage.], get: {body: fine}}")
    assert optimize(flow, "--fixtures", "given.yml", "--rounds", 1).code == 0
    events = [json.loads(line) for line in journal.read_text().splitlines()]
    [root] = filter(None, (event.get("expansion") for event in events))
    root |= {"workflow": stored.read_text(encoding="utf-8"), "fingerprint": "as it was then"}
    journal.write_text("".join(f"{json.dumps(event)}\n" for event in events))
    again = "--fixtures", "given.yml", "--rounds", 2, "--resume"
    changed = flow.with_node(flow.node("find").but(top_k=2))
    assert "changed template" in optimize(changed, *again).err
    assert optimize(flow, *again).json()["best_round"] == 2


def test_a_dry_run_calls_nothing_and_its_least_budget_holds(server):
    cap = optimize(doubler(), "--dry-run").json()["least_tokens"]
    assert not server.bodies and not Path("run").exists()
    assert "is too small" in optimize(doubler(), "--budget-tokens", 50).err
    result = optimize(doubler(), "--budget-tokens", cap).json()
    assert 0 < server.tokens == result["tokens"] <= cap and result["test"]["left_out"] == 0


def test_an_outage_is_no_wrong_answer_and_the_output_may_not_change(server):
    flow = doubler(outputs={"result": "ask.text", "echo": "start.q"})
    server.function = lambda _: Failure(503)
    stopped = optimize(flow, "--output", "result", "--rounds", 1)
    assert stopped.code == 1 and "--resume" in stopped.err
    assert not read_run(Path("run")).template.scores
    assert "changed output (it was result)" in optimize(flow, "--output", "echo", "--resume").err


def test_a_host_that_is_down_is_an_outage(server):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # It never listens.
        host = f"127.0.0.1:{ours.getsockname()[1]}"
        flow = doubler({"id": "fetch", "type": "http-request", "url": f"http://{host}/"}, ASK)
        stopped = optimize(flow, "--allow-host", host)
    assert stopped.code == 1 and "node fetch: the request failed: ConnectError" in stopped.err
    assert not read_run(Path("run")).template.scores


async def test_a_flow_that_fails_scores_zero_with_its_reason():
    parse = code("parse", 'return {"out": str(int(x))}', variables={"x": "ask.text"})
    outcome = await tried(doubler(ASK, parse, outputs={"r": "parse.out"}), scripted("many"))
    assert (outcome.score, outcome.blame) == (0, "ask")
    assert outcome.reason.startswith("node parse:") and "ValueError" in outcome.reason


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"type": "google-search", "query": "{{#ask.text#}}"}, "runs only on its platform"),
        ({"type": "http-request", "url": "http://127.0.0.1:9/{{#ask.text#}}"}, "--allow-host"),
        (code("", 'import numpy\nreturn {"out": ""}'), "only part of Python"),
        (code("", "", language="javascript") | {"code": "require('fs')"}, "without Node.js"),
    ],
)
def test_what_cannot_run_here_is_refused_before_any_call(server, step, message):
    flow = doubler(ASK, step | {"id": "late"})
    for refused in (optimize(flow), trellis("eval", "app.yml", *ROWS)):
        assert refused.code == 2 and "cannot run here: node late" in refused.err
        assert message in refused.err
    assert not server.bodies and not Path("run").exists()
    Path("fixtures.yml").write_text("late: anything")
    assert trellis("eval", "app.yml", *ROWS, "--fixtures", "fixtures.yml").code == 0


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--graph", "g.cypher"], "--graph does not apply to a flow"),
        (["--executor", "ray"], "--executor ray does not apply to a flow"),
        (["--env", "NOPE=1"], "--env NOPE: the flow has no such environment variable"),
        (["--template", "init_template/qa_template.yml", "--output", "x"], "an agent workflow"),
        (["--template", "workflow.zip", "--out", "."], "workflow.zip: this is an input"),
    ],
)
def test_bad_options_are_refused(server, more, message):
    saved(doubler(), "coze", "workflow")
    refused = optimize(doubler(), *more)
    assert refused.code == 2 and message in refused.err and not server.bodies


@pytest.mark.parametrize("format", ["dify", "coze"])
async def test_each_added_step_does_its_job_in_the_written_file(format):
    flow = exported(doubler(), format)
    [ask], target = (
        (n for n in flow.nodes if isinstance(n, Llm)),
        TargetFormat(flow, format, SecretMasking(flow)),
    )
    for edit, replies, last_sees in [
        (edits.ThinkFirst(ask), ["twice 101", "202"], "twice 101"),
        (edits.CheckAfter(ask), ["203", "202"], "203"),
        (edits.Vote(ask), ["7", "202", "202 "], "Take 101"),
        (edits.Vote(ask), ["202", "8", "9"], "Take 101"),
    ]:
        model = scripted(*replies)
        winner = parse_flow(target.render(edit.apply(flow)), "winner").flow
        assert (await tried(winner, model)).answer == "202"
        assert len(model.requests) == len(replies) and last_sees in text_of(model.requests[-1])


async def test_a_cut_does_in_the_sandbox_what_it_did_when_it_was_chosen():
    reply = '**Note** “so”:\n```json\n{"n": 1,202.5}\n```\nThe 答案: `red-fox`.'
    flow = doubler()
    for cut in answers.PATTERNS:
        child = edits.Trim(flow.node("ask"), cut).apply(flow)
        model = FunctionModel(lambda request: {"correct": False} if request.schema else reply)
        assert (await tried(child, model)).answer == cut.of(reply) != reply, cut.name


async def test_a_chatflow_is_shown_examples_before_the_users_message():
    ask = ASK | {"messages": ASK["messages"][:1], "memory": {"window": {"enabled": False}}}
    flow = flow_of(ask, {"id": "say", "type": "answer", "text": "{{#ask.text#}}"}, mode="chat")
    child = (await examples.worked_examples(expansion_of(flow))).candidate
    model, row = FunctionModel(pupil), Row(task="Take 4", verifier="8")
    assert (await tried(child, model, row)).score == 1
    roles = [message.role for message in model.requests[0].messages]
    assert roles == ["system", *["user", "assistant"] * 4, "user"]


async def test_edits_of_real_exports_load(shared_data):
    engine, made = require_engine(), 0
    for path in files_in([shared_data / "dify", shared_data / "coze"]):
        reading = read_file(path)
        if not any(isinstance(node, Llm) for node in reading.flow.nodes):
            continue
        base, masking = expansion_of(doubler()), SecretMasking(reading.flow)
        flow = masking.mask(reading.flow)
        target = TargetFormat(flow, reading.format, masking)
        setup, context = replace(base.setup, target=target), replace(base.context, parent=flow)
        expansion = replace(base, setup=setup, context=context)
        for kind in (proposals.think, proposals.check, proposals.remove):
            if proposal := await kind(expansion):
                winner = parse_flow(target.render(proposal.candidate), path.name).flow
                refusals = [engine.refusal(write_dify(one)) for one in (reading.flow, winner)]
                assert refusals[0] or not refusals[1], (path.name, proposal.description)
                made += 1
    assert made > 25
