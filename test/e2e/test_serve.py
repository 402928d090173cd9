"""`trellis serve` in a process of its own, met by the real `openai` and `mcp` clients."""

import asyncio
import json
import os
import re
import signal
import socket
import subprocess
import sys

import httpx2
import openai
import pytest
import uvicorn
from mcp import Client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from app.core.agents.writer import dump_system
from app.core.serve import chat, guard
from app.core.serve import http as http_server
from app.core.serve.address import is_loopback
from app.core.store.feedback import read_log
from support.cli import trellis
from support.server import Server
from support.serving import BASIC, PATIENCE, TOKEN, Parrot, command, connection, serving, until
from support.systems import basic

AUTHORS = "MATCH (a:Author) RETURN a.name ORDER BY a.name"


@pytest.fixture(scope="module")
def _open(library_file):
    with serving(library_file) as served:
        yield served


@pytest.fixture(scope="module")
def _strict(library_file, tmp_path_factory):
    workflow = tmp_path_factory.mktemp("strict") / "workflow.yml"
    workflow.write_text(dump_system(basic(talk=False)))
    limits = "--concurrency", 1, "--queue", 1, "--max-request-kib", 2, "--exclude", "born"
    log = workflow.parent / "log.jsonl"
    settings = {"workflow": workflow.parent, "TRELLIS_TOKEN": TOKEN}
    with serving(library_file, *limits, "--log", log, **settings) as served:
        served.kept = log
        yield served


def holding(served):
    served.model.function.go.clear()
    yield served
    served.model.function.go.set()
    asyncio.run(until(lambda: not served.model.in_flight))


@pytest.fixture
def served(_open):
    yield from holding(_open)


@pytest.fixture
def strict(_strict):
    """It has a token, a log, tight limits and a hidden property, and was given a run folder."""
    yield from holding(_strict)


@pytest.fixture
def doomed(library_file):
    with serving(library_file, "--concurrency", 2) as served:
        yield served


def said(question):
    return {"model": "trellis", "messages": [{"role": "user", "content": question}]}


async def by_chat(served, question, key="unused"):
    async with served.chat(key) as client:
        return (await client.chat.completions.create(**said(question))).choices[0].message.content


async def by_stream(served, question, key="unused"):
    async with served.chat(key) as client:
        chunks = await client.chat.completions.create(**said(question), stream=True)
        return "".join([chunk.choices[0].delta.content or "" async for chunk in chunks])


async def by_mcp(served, question, key="unused"):
    headers = {"Authorization": f"Bearer {key}"}
    async with (
        connection(headers=headers) as http,
        Client(streamable_http_client(f"{served.url}/mcp", http_client=http)) as client,
    ):
        [tool] = (await client.list_tools()).tools
        result = await client.call_tool(tool.name, {"question": question})
    return "error: " * result.is_error + result.content[0].text


FRONTS = by_chat, by_stream, by_mcp


async def test_chat_gives_the_answer_with_its_query_and_its_cost(served):
    before = served.model.tokens
    history = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "RETURN 'earlier'"},
        {"role": "assistant", "content": None},
        {"role": "user", "content": [{"type": "text", "text": AUTHORS}]},
    ]
    async with served.chat() as client:
        [model] = (await client.models.list()).data
        assert await client.models.retrieve(model.id) == model
        done = await client.chat.completions.create(model=model.id, messages=history, top_p=0.5)
    openai.types.chat.ChatCompletion.model_validate(done.to_dict())
    assert re.findall(r"Ada Reyes|Bo Lindqvist", done.choices[0].message.content) == [
        "Ada Reyes",
        "Bo Lindqvist",
    ]
    assert done.trellis["queries"] == [AUTHORS]
    assert done.trellis["rows"] == [["Ada Reyes"], ["Bo Lindqvist"]]
    assert done.usage.total_tokens == served.model.tokens - before
    assert served.url.startswith("http://127.0.0.1:") and "Author" not in served.log


async def test_a_stream_opens_before_the_answer_and_ends_with_the_usage(served):
    text = "held 图\u2028data: [DONE]"
    options = {"stream": True, "stream_options": {"include_usage": True}}
    async with served.chat() as client:
        stream = await client.chat.completions.create(**said(f"RETURN '{text}'"), **options)
        assert (await anext(stream)).choices[0].delta.role == "assistant"
        served.model.function.go.set()
        content, finish, usage = chunks = [chunk async for chunk in stream]
    for chunk in chunks:
        openai.types.chat.ChatCompletionChunk.model_validate(chunk.to_dict())
    assert content.choices[0].delta.content == finish.trellis["answer"]
    assert finish.choices[0].finish_reason == "stop" and finish.trellis["rows"] == [[text]]
    assert not usage.choices and usage.usage.total_tokens == finish.trellis["tokens"] > 0


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_mcp_offers_one_read_only_tool(served, mode):
    async with Client(f"{served.url}/mcp", mode=mode) as client:
        [tool] = (await client.list_tools()).tools
        result = await client.call_tool(tool.name, {"question": "RETURN 6 * 7"})
        empty = await client.call_tool(tool.name, {"question": " "})
    assert tool.annotations.read_only_hint and "questions about the graph" in tool.description
    assert result.content[0].text == "42"
    assert (
        result.structured_content["queries"] == ["RETURN 6 * 7"] and result.structured_content["id"]
    )
    assert empty.is_error and empty.content[0].text == "the question is empty"


async def test_mcp_over_stdio_is_not_garbled_by_a_tool_that_prints(library_file, tmp_path):
    (tmp_path / "noisy.py").write_text("print('hello', end='')\ndef hum(): ...")
    workflow = tmp_path / "workflow.yml"
    entry = "tools:\n  - {name: hum, module_path: noisy}\n"
    workflow.write_text(BASIC.read_text().replace("tools:\n", entry, 1))
    with Server(Parrot()) as model, (tmp_path / "log").open("w") as log:
        line = command(library_file, model, "--stdio", "--allow-tool", "hum", workflow=workflow)
        started = StdioServerParameters(
            command=line[0], args=line[1:], env=dict(os.environ), cwd=tmp_path
        )
        async with Client(stdio_client(started, errlog=log)) as client:
            [tool] = (await client.list_tools()).tools
            result = await client.call_tool("ask", {"question": "RETURN 6 * 7"})
    assert "RETURN 6 * 7" in result.content[0].text and result.structured_content["answer"] == "42"
    assert not tool.annotations.read_only_hint
    assert (tmp_path / "log").read_text().startswith("hello")


def test_ctrl_c_ends_a_stdio_server_that_is_waiting_for_input(library_file):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with (
        Server() as model,
        subprocess.Popen(command(library_file, model, "--stdio"), **pipes) as process,
    ):
        process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["id"] == 1
        process.send_signal(signal.SIGINT)
        process.wait(PATIENCE)
        assert b"Traceback" not in process.stderr.read()


async def test_a_slow_answer_keeps_its_stream_alive(monkeypatch):
    monkeypatch.setattr(chat, "_KEEP_ALIVE_SECONDS", 0)
    events = chat._events(asyncio.Future(), {}, counted=False)
    assert '"assistant"' in await anext(events) and await anext(events) == ": working\n\n"


async def test_a_body_that_never_ends_is_given_up(monkeypatch):
    async def stalled():
        yield b"{"
        await asyncio.Future()

    monkeypatch.setattr(guard, "_BODY_SECONDS", 0.01)
    async with connection(transport=httpx2.ASGITransport(guard.Guard(None, None, 9))) as http:
        assert (await http.post("http://localhost/mcp", content=stalled())).status_code == 408


@pytest.mark.parametrize("before", [b"", b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"])
async def test_slow_headers_lose_their_connection_and_a_slow_answer_does_not(monkeypatch, before):
    async def slow_app(scope, receive, send):
        await asyncio.sleep(0.4)
        await send({"type": "http.response.start", "status": 204})
        await send({"type": "http.response.body"})

    monkeypatch.setattr(http_server, "_HEADER_SECONDS", 0.2)
    config = uvicorn.Config(slow_app, http=http_server._TimedHeaders, lifespan="off")
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        running = asyncio.create_task(server.serve([listener]))
        await until(lambda: server.started)
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        if before:
            writer.write(before)
            assert b"204" in await reader.readuntil(b"\r\n\r\n")
        writer.write(b"GET / HTTP/1.1\r\nX: ")
        await until(lambda: server.server_state.connections)
        await until(lambda: writer.write(b"x") or not server.server_state.connections)
        writer.close()
        server.should_exit = True
        await running


async def test_64_clients_at_once_each_get_their_own_answer(served):
    served.model.peak, first = 0, len(served.model.requests)
    names = [f"held client{n}x" for n in range(64)]
    asking = asyncio.gather(
        *(FRONTS[n % 3](served, f"RETURN '{name}'") for n, name in enumerate(names))
    )
    await until(lambda: served.model.in_flight == 8)
    served.model.function.go.set()
    assert await asking == names and served.model.peak == 8
    prompts = [str(request.messages) for request in served.model.requests[first:]]
    assert sorted(re.findall(r"held client\d+x", p) for p in prompts) == sorted([n] for n in names)


async def test_a_write_is_refused_and_changes_nothing(served):
    with pytest.raises(openai.UnprocessableEntityError, match="gave no answer"):
        await by_chat(served, "MATCH (b:Book) DETACH DELETE b")
    assert "gave no answer" in await by_mcp(served, "CREATE (:Book {title: 'New'})")
    assert await by_chat(served, "MATCH (b:Book) RETURN count(b)") == "2"


async def test_an_outage_is_told_apart_and_its_cause_stays_in_the_log(served):
    with pytest.raises(openai.InternalServerError) as whole:
        await by_chat(served, "outage")
    with pytest.raises(openai.APIError, match="unavailable"):
        await by_stream(served, "outage")
    assert (whole.value.status_code, whole.value.code) == (502, "unavailable")
    assert "127.0.0.1" not in whole.value.message + await by_mcp(served, "outage")
    await until(lambda: served.model.url in served.log)


async def test_half_a_surrogate_pair_from_the_model_still_arrives(served):
    answers = [await ask(served, "half a pair") for ask in FRONTS]
    assert [answer[:5] for answer in answers] == ["half "] * 3


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"{", "the body"),
        (b"\xff", "the body"),
        (b"[" * 5000, "the body"),
        ([], "the body"),
        ({"messages": []}, "messages"),
        (said(7), "messages.0.content"),
        (said("\ud83d"), "the body"),
        (said(" "), "empty"),
        (said([{"type": "image_url", "image_url": {}}]), "only text"),
        ({"messages": [{"role": "assistant", "content": "Hi"}]}, "the user's"),
        (said("RETURN 1") | {"n": 2}, "n: "),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_bad_request_is_told_its_fault(served, body, cause):
    calls = len(served.model.requests)
    response = await served.post(content=body if isinstance(body, bytes) else json.dumps(body))
    assert response.status_code == 400 and cause in response.json()["error"]["message"]
    assert len(served.model.requests) == calls


async def test_a_wrong_route_lists_the_right_ones(served):
    response = await served.post("/chat/completions")
    assert response.status_code == 404 and "/v1/chat/completions" in response.text
    assert httpx2.get(f"{served.url}/mcp", trust_env=False).status_code == 405


@pytest.mark.parametrize("route", ["/v1/chat/completions", "/v1/feedback", "/mcp", "/"])
@pytest.mark.parametrize(
    "headers",
    [
        *({"Host": host} for host in ("pages.test", "[", "host.docker.internal.pages.test")),
        *({"Origin": url} for url in ("https://pages.test", "null", "http://host.docker.internal")),
    ],
)
async def test_with_no_token_a_web_page_is_turned_away(served, route, headers):
    assert (await served.post(route, json=said("RETURN 1"), headers=headers)).status_code == 403


async def test_the_token_guards_every_route_but_health_and_the_bare_page(strict):
    assert [await ask(strict, "RETURN 1", TOKEN) for ask in FRONTS] == ["1"] * 3
    with pytest.raises(openai.AuthenticationError):
        await by_chat(strict, "RETURN 1", TOKEN[:-1])
    for route in ("/v1/chat/completions", "/v1/models", "/v1/about", "/v1/feedback", "/mcp"):
        for given in (b"", b"Bearer", b"Bearer \xe9", f"Basic {TOKEN}".encode()):
            response = await strict.post(route, headers={"Authorization": given})
            assert response.status_code == 401
    assert httpx2.get(f"{strict.url}/health", trust_env=False).json() == {"status": "ok"}
    assert httpx2.get(strict.url, trust_env=False).status_code == 200
    assert TOKEN not in strict.log and strict.model.keys_seen == {None}


async def test_a_container_may_use_its_name_for_the_host(served, strict):
    headers = {"Host": "host.docker.internal:8642", "Authorization": f"Bearer {TOKEN}"}
    for server in (served, strict):
        assert (await server.post(json=said("RETURN 1"), headers=headers)).status_code == 200


async def test_every_front_is_logged_and_the_token_is_not(strict):
    before = len(read_log(strict.kept))
    for ask in FRONTS:
        await ask(strict, f"RETURN '{TOKEN}'", TOKEN)
    assert [x.queries for x in read_log(strict.kept)[before:]] == [("RETURN '[token]'",)] * 3
    assert TOKEN not in strict.kept.read_text()


async def test_what_is_excluded_stays_hidden(strict):
    answer = await by_chat(strict, "MATCH (a:Author {name: 'Ada Reyes'}) RETURN a", TOKEN)
    assert "Ada Reyes" in answer and "1950" not in answer


@pytest.mark.parametrize("route", ["/v1/chat/completions", "/mcp"])
async def test_a_large_request_is_refused_even_if_it_gives_no_length(strict, route):
    async def pieces():
        for _ in range(3):
            yield b" " * 1000

    for content in (b" " * 2049, pieces()):
        response = await strict.post(
            route, content=content, headers={"Authorization": f"Bearer {TOKEN}"}
        )
        assert response.status_code == 413 and "2 KiB" in response.text


async def test_a_full_queue_refuses_the_next_and_loses_none(strict):
    async with strict.chat(TOKEN) as client:
        taken = [
            await client.chat.completions.create(**said(f"RETURN 'held {n}'"), stream=True)
            for n in range(2)
        ]
        with pytest.raises(openai.RateLimitError) as refused:
            await by_stream(strict, "RETURN 1", TOKEN)
        assert refused.value.response.headers["Retry-After"] == "1"
        assert "too many" in await by_mcp(strict, "RETURN 1", TOKEN)
        strict.model.function.go.set()
        for n, stream in enumerate(taken):
            assert f"held {n}" in [chunk.choices[0].delta.content async for chunk in stream]


@pytest.mark.parametrize("ask", FRONTS)
async def test_a_client_that_leaves_frees_its_place(strict, ask):
    leaving = asyncio.create_task(ask(strict, "RETURN 'held'", TOKEN))
    await until(lambda: strict.model.in_flight)
    leaving.cancel()
    await asyncio.wait([leaving])
    assert await asyncio.wait_for(by_chat(strict, "RETURN 1", TOKEN), PATIENCE) == "1"


async def test_a_signal_lets_running_and_waiting_questions_finish(doomed):
    asking = asyncio.gather(by_chat(doomed, "RETURN 'held'"), by_mcp(doomed, "RETURN 'held'"))
    await until(lambda: doomed.model.in_flight == 2)
    async with doomed.chat() as client:
        waiting = await client.chat.completions.create(**said("RETURN 'last'"), stream=True)
        doomed.process.send_signal(signal.SIGTERM)
        await until(lambda: "stopping" in doomed.log)
        doomed.model.function.go.set()
        assert "last" in [chunk.choices[0].delta.content async for chunk in waiting]
    assert await asking == ["held", "held"] and doomed.end() == 0
    assert all(line.startswith(("serving", "stopping", "answered")) for line in doomed.lines)


async def test_a_second_signal_stops_at_once_and_tells_the_clients(doomed):
    asking = asyncio.gather(
        by_chat(doomed, "RETURN 'held'"), by_mcp(doomed, "RETURN 'held'"), return_exceptions=True
    )
    await until(lambda: doomed.model.in_flight == 2)
    doomed.process.send_signal(signal.SIGINT)
    await until(lambda: "stopping" in doomed.log)
    doomed.process.send_signal(signal.SIGINT)
    refused, mcp = await asking
    assert (refused.status_code, mcp, doomed.end()) == (503, "error: the server is stopping", 0)


def test_what_would_stop_the_server_is_one_line(library_file, monkeypatch):
    monkeypatch.delenv("TRELLIS_TOKEN", raising=False)
    with Server() as model, socket.create_server(("127.0.0.1", 0)) as taken:
        port, graph = taken.getsockname()[1], ("--graph", library_file)
        for arguments, cause in [
            ([*graph, "--host", "0.0.0.0"], "TRELLIS_TOKEN"),
            ([*graph, "--host", "", "--token", ""], "TRELLIS_TOKEN"),
            ([*graph, "--token", "two words"], "no spaces"),
            ([*graph, "--port", port], f"port {port}: Address already in use"),
            (["--port", 0], "give --graph"),
            ([*graph, "--port", 0, "--log", library_file], "this is an input"),
            ([*graph, "--port", 0, "--log", library_file.parent], "this is a folder"),
        ]:
            done = trellis("serve", BASIC, "--endpoint", model.url, "--model", "any", *arguments)
            assert done.code == 2 and cause in done.err and done.err.count("\n") == 1
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "'serve' extra" in trellis("serve", BASIC).err


def test_only_loopback_counts_as_loopback():
    assert all(map(is_loopback, ["127.0.0.1", "127.8.0.1", "::1", "LocalHost"]))
    assert not any(
        map(is_loopback, ["", "::", "0.0.0.0", "127.0.0.1.pages.test", "localhost.test"])
    )
