"""Knowledge, recorded replies, agents and placeholders. Every server here is the test's own."""

import json
import re
import sys
from pathlib import Path

import pytest

from app.core.flows.runtime.access import Access
from app.core.flows.runtime.recording import Recording
from app.core.flows.runtime.run import run_flow
from bench import authoring, flow_runs
from support.cli import trellis
from support.fakes import FunctionModel, scripted, text_of
from support.hosts import echo_host
from support.running import branch, code, flow_of, llm, saved
from support.server import Server

pytestmark = pytest.mark.graphon

TESTS = Path(__file__).parents[2]
MCP = f"'{sys.executable}' '{TESTS / 'support' / 'mcp_server.py'}'"
ASKED = {"inputs": {"q": "string"}}
WEATHER = {
    "provider_name": "acme",
    "tool_name": "weather",
    "extra": {"description": "Today's weather."},
    "schemas": [{"name": "city", "form": "llm", "type": "string"}],
    "parameters": {"city": {"auto": 1, "value": None}},
}


def agent(**arguments):
    arguments = {"instruction": "Be brief.", "query": "{{#start.q#}}", **arguments}
    return {"id": "act", "type": "agent", "provider": "a", "strategy": "b", "arguments": arguments}


def fetch(host, path="/{{#start.q#}}", **rest):
    return {"id": "get", "type": "http-request", "url": f"http://{host.host}{path}", **rest}


@pytest.fixture
def host():
    with echo_host() as server:
        yield server


def test_the_search_finds_how_many_passages_a_chatflow_needs(tmp_path, capsys):
    def reader(request):
        topics = {"kg": "heavy|weigh", "euros": "price|pay", "days": "arrive|get", "months": ""}
        unit = next(
            u for u, words in topics.items() if re.search(words, request.messages[-1].content)
        )
        product = re.search(r"(?:the|my) ([A-Z]\w+)", request.messages[-1].content)[1]
        return next(iter(re.findall(rf"{product} .*?(\d+) {unit}", text_of(request))), "Unknown")

    with Server(reader) as server:
        command = ["optimize", "--app", "manual", "--rows", "14", "--rounds", "2"]
        command += ["--out", str(tmp_path), "--endpoint", server.url, "--model", "any"]
        authoring.main(command)
        figures, calls = json.loads(capsys.readouterr().out), len(server.requests)
        authoring.main([*command, "--resume"])
        assert len(server.requests) == calls
        (tmp_path / "manual" / "new.md").write_text("More.")
        with pytest.raises(SystemExit):
            authoring.main([*command, "--resume"])
    assert "changed knowledge" in capsys.readouterr().err
    assert figures["test"]["best"] == 1 > figures["test"]["baseline"]
    assert "top_k: 4" in (tmp_path / "run" / "workflow.yml").read_text()
    named = "node find (Manual): passages from manual"
    assert figures["stand_ins"] == [named] and named in (tmp_path / "run/report.html").read_text()


def test_a_docx_is_read_and_the_run_names_its_knowledge(tmp_path):
    import docx

    (tmp_path / "docs").mkdir()
    document = docx.Document()
    for text in ("Tea costs three.", "Cake costs four."):
        document.add_paragraph(text)
    document.save(tmp_path / "docs" / "menu.docx")
    find = {"id": "find", "type": "knowledge-retrieval", "query": "start.q"}
    path = saved(tmp_path / "f.yml", find, **ASKED, outputs={"found": "find.result"})
    command = "flow", "run", path, "--input", "q=cake", "--knowledge", tmp_path / "docs"
    [found] = trellis(*command, "--json").json()["outputs"]["found"]
    assert (found["content"], found["title"]) == ("Cake costs four.", "menu.docx")
    assert "Stand-in for node find: passages from docs" in trellis(*command).out
    (tmp_path / "docs" / "bad.docx").write_text("no archive")
    done = trellis(*command)
    assert done.code == 0 and "bad.docx is left out of the knowledge: cannot be read" in done.err


def test_each_row_is_recorded_once_and_replayed_with_no_host_and_no_secret(host, tmp_path):
    key = {"type": "api-key", "config": {"type": "bearer", "api_key": "{{#env.KEY#}}"}}
    get = fetch(host, query="sig:{{#env.KEY#}}", authorization=key, headers="Cookie:id=crumb123")
    pick = code("pick", "return {'out': json.loads(b)['path'][1:3]}", variables={"b": "get.body"})
    secret = {"KEY": {"type": "secret", "value": ""}}
    flow = saved(
        tmp_path / "f.yml", get, pick, **ASKED, outputs={"o": "pick.out"}, environment=secret
    )
    rows, calls = tmp_path / "rows.csv", tmp_path / "calls.jsonl"
    rows.write_text("q,expected\nab,ab\ncd,cd\n")
    with Server(lambda _: "unused") as server:
        command = ["eval", flow, "--dataset", rows, "--recording", calls, "--json"]
        command += ["--endpoint", server.url, "--model", "any"]
        assert "no such recording" in trellis(*command).err
        live = [*command, "--allow-host", host.host, "--env", "KEY=open sesame"]
        results = [trellis(*one).json() for one in (live, live, command)]
        rows.write_text("q,expected\nef,ef\n")
        missed = trellis(*command)
    assert [one["score"] for one in results] == [1, 1, 1] and len(host.seen) == 2
    assert results[2]["stand_ins"] == ["node get: recorded replies"]
    assert "sesame" in str(host.seen) and not re.search("sesame|crumb", calls.read_text())
    assert missed.code == 2 and "has no reply of http" in missed.err and "/ef" in missed.err


async def test_a_reply_that_is_not_utf8_is_replayed_without_the_secret_that_it_echoes(
    host, tmp_path
):
    get, path = fetch(host, "/raw", headers="X-Api-Key:opensesame"), tmp_path / "calls.jsonl"
    flow = flow_of(get, outputs={"body": "get.body"})
    live = await run_flow(flow, {}, None, Access([host.host], recording=Recording(path)))
    replayed = await run_flow(flow, {}, None, Access(recording=Recording(path)))
    assert live.outputs == replayed.outputs and "[secret]" in replayed.outputs["body"]
    assert "ÿ" in path.read_text(encoding="utf-8") and "opensesame" not in path.read_text("utf-8")


async def test_a_key_that_names_a_field_is_no_secret(host, tmp_path):
    get = fetch(host, "/date", query="sort_key:{{#env.SORT_KEY#}}", headers="X-Sort-Key:date")
    plain = {"SORT_KEY": {"type": "string", "value": "date"}}
    flow = flow_of(get, outputs={"body": "get.body"}, environment=plain)
    for hosts in ([host.host], []):
        run = await run_flow(flow, {}, None, Access(hosts, recording=Recording(tmp_path / "c")))
        assert json.loads(run.outputs["body"])["path"] == "/date?sort_key=date"


@pytest.mark.parametrize(("before", "scheme"), [("", "http://"), ("http://", "")])
async def test_an_address_in_a_secret_variable_is_replayed_without_it(
    host, tmp_path, before, scheme
):
    get, path = fetch(host, url=before + "{{#env.BASE#}}/a"), tmp_path / "calls.jsonl"
    secret = {"BASE": {"type": "secret", "value": ""}}
    flow = flow_of(get, outputs={"status": "get.status_code"}, environment=secret)
    given = {"env.BASE": scheme + host.host}
    await run_flow(flow, given, None, Access([host.host], recording=Recording(path)))
    run = await run_flow(flow, {}, None, Access(recording=Recording(path)))
    assert (run.error, run.outputs, len(host.seen)) == ("", {"status": 200}, 1)


async def test_a_host_that_is_down_is_reported_and_not_recorded(host, tmp_path):
    flow, path = flow_of(fetch(host, "/?status=503"), outputs={}), tmp_path / "calls.jsonl"
    run = await run_flow(flow, {}, None, Access([host.host], recording=Recording(path)))
    assert run.outage == "node get: the host answered with status 503" and not path.exists()


async def test_code_reaches_allowed_hosts_through_requests_and_is_recorded(host, tmp_path):
    body = f"""import requests, logging, uuid
from urllib.parse import quote
logging.getLogger("c").info(str(uuid.uuid4()))
try:
    reply = requests.post("http://{host.host}/" + quote("a b"), json={{"n": 1}}, timeout=5)
    reply.raise_for_status()
except requests.exceptions.RequestException:
    return {{"out": "caught"}}
return {{"out": reply.json()["path"] + reply.json()["sent"].replace(" ", "")}}"""
    flow, path = flow_of(code("c", body), outputs={"o": "c.out"}), tmp_path / "calls.jsonl"
    refused = await run_flow(flow, {}, None)
    assert refused.blocked and "--allow-host" in refused.error and not host.seen
    for hosts in ([host.host], []):
        run = await run_flow(flow, {}, None, Access(hosts, recording=Recording(path)))
        assert (run.error, run.outputs, len(host.seen)) == ("", {"o": '/a%20b{"n":1}'}, 1)


async def test_an_agent_calls_a_recorded_tool_with_the_arguments_that_it_chose():
    flow = flow_of(agent(tools=[WEATHER]), **ASKED, outputs={"o": "act.text"})
    access = Access(recording=Recording(TESTS / "samples" / "recording-v1.jsonl"))
    call = {"tool": "weather", "arguments": {"city": "Oslo"}}
    model = scripted(call, {"tool": "none", "arguments": {}}, "Take a coat.")
    run = await run_flow(flow, {"q": "Oslo?"}, model, access)
    assert run.outputs == {"o": "Take a coat."} and run.trace[1].usage == run.usage
    assert "Today's weather." in text_of(model.requests[0]) and "Rain." in text_of(
        model.requests[2]
    )
    assert run.stand_ins["act"].endswith("recorded replies for weather")

    stuck = FunctionModel(lambda request: call if request.schema else "Done.")
    assert not (await run_flow(flow, {"q": "Oslo?"}, stuck, access)).error
    assert len(stuck.requests) == 3
    stopped = await run_flow(flow, {"q": "Oslo?"}, stuck)
    assert stopped.blocked and "the tool weather runs only on its platform" in stopped.error


def test_an_agent_is_optimized_over_mcp_tools_and_its_winner_replays(tmp_path, monkeypatch):
    def shouter(request):
        heard = re.findall(r"Result of shout:\n(\w+)", text_of(request))
        if request.schema and "tool" in request.schema["properties"]:
            word = request.messages[1].content
            return {"tool": "none" if heard else "shout", "arguments": {"text": word}}
        return (
            heard[-1]
            if "Be brief.\n\n" in text_of(request).partition("Answer the")[0][:-2]
            else "?"
        )

    monkeypatch.chdir(tmp_path)
    step = agent(mcp_server="http://unasked.invalid/sse")
    saved(tmp_path / "f.yml", step, **ASKED, outputs={"o": "act.text"})
    Path("rows.csv").write_text("q,expected\n" + "".join(f"w{n},W{n}\n" for n in range(10)))
    Path("exact.py").write_text("def score(row, answer):\n    return answer == row.verifier\n")
    with Server(shouter) as server:
        common = ["--dataset", "rows.csv", "--scorer", "exact.py:score", "--json"]
        common += ["--endpoint", server.url, "--model", "any"]
        search = ["optimize", "--template", "f.yml", "--out", "run", "--rounds", 2, *common]
        assert "name one with --mcp" in trellis(*search).err
        result = trellis(*search, "--mcp", MCP, "--recording", "calls.jsonl").json()
        replayed = trellis("eval", "run", *common, "--recording", "calls.jsonl").json()
    assert (result["test"]["baseline"], result["test"]["best"], replayed["score"]) == (0, 1, 1)
    assert result["stand_ins"] == replayed["stand_ins"] != []


async def test_placeholders_carry_a_run_to_its_end_and_are_named(host):
    flow = flow_of(
        {"id": "tool", "type": "tool", "provider": "acme", "tool": "x"},
        code("parse", "return {'out': json.loads(t)['a']}", variables={"t": "tool.text"}),
        fetch(host, "/{{#parse.out#}}"),
        code("lib", "import numpy"),
        branch("if", "tool.text", ">", "1"),
        code("real", "return {'out': 'computed'}"),
        outputs={"a": "lib.out", "b": "real.out"},
        edges=[
            "start -> tool",
            "tool -> parse",
            "parse -> get",
            "get -> lib",
            "lib -> if",
            "if:true -> real",
            "real -> end",
        ],
    )
    run = await run_flow(flow, {}, None, Access([host.host], placeholders=True))
    assert run.outputs == {"a": "placeholder", "b": "computed"} and not host.seen
    assert run.stand_ins == dict.fromkeys(("tool", "parse", "get", "lib", "if"), "placeholders")


async def test_nothing_is_sent_behind_a_branch_that_a_placeholder_decided(host):
    def flow(tested):
        return flow_of(
            {"id": "tool", "type": "tool", "provider": "acme", "tool": "x"},
            branch("if", tested, "not empty"),
            fetch(host, "/order", method="post"),
            **ASKED,
            outputs={},
            edges=["start -> tool", "tool -> if", "if:true -> get", "get -> end"],
        )

    access = Access([host.host], placeholders=True)
    run = await run_flow(flow("tool.text"), {"q": "a"}, None, access)
    assert (run.error, run.stand_ins["get"], host.seen) == ("", "placeholders", [])
    await run_flow(flow("start.q"), {"q": "a"}, None, access)
    assert len(host.seen) == 1


async def test_placeholders_do_not_hide_a_flows_own_fault():
    parse = code("parse", "return {'out': json.loads(t)}", variables={"t": "ask.text"})
    flow = flow_of(llm("ask", "Hi"), parse, outputs={})
    run = await run_flow(flow, {}, scripted("prose"), Access(placeholders=True))
    assert run.error.startswith("node parse:") and not run.stand_ins


async def test_a_trigger_and_a_persons_choice_take_placeholders():
    flow = flow_of(
        {"id": "hook", "type": "trigger-webhook"},
        {"id": "ask", "type": "human-input"},
        code("yes", "return {'out': 'yes'}"),
        code("no", "return 1 / 0"),
        outputs={"o": "yes.out"},
        edges=["hook -> ask", "ask:approve -> yes", "ask:reject -> no", "yes -> end"],
    )
    flow = flow.but(nodes=flow.nodes[1:])
    run = await run_flow(flow, {}, None, Access(placeholders=True))
    assert (run.error, run.outputs, list(run.stand_ins)) == ("", {"o": "yes"}, ["hook", "ask"])


def test_the_benchmark_runs_on_real_exports(shared_data, capsys):
    flow_runs.main(["--data", str(shared_data), "--only", "paul-00[134]", "--json"])
    results = json.loads(capsys.readouterr().out)
    assert results["failures"] == [] and results["run to the end"][0] > 0
