"""The local engine with a small real model, downloaded and prepared on first use."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from typing import Literal

import psutil
import pytest
from pydantic import BaseModel, Field

from app.core.common.errors import InfrastructureError, InputError
from app.core.llm.local.chat import ChatFormat
from app.core.llm.local.model import LocalModel
from app.core.llm.local.server import Server
from app.core.llm.model import Message, PromptTooLong, Request
from app.core.llm.roles import open_models

pytestmark = pytest.mark.model

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SYSTEM = Message("system", "You answer questions about geography in a few words. " * 8)
ENDLESS = {"type": "array", "items": {"type": "string"}, "minItems": 1000}


def ask(question, **options):
    return Request((SYSTEM, Message("user", question)), **{"max_tokens": 12, **options})


def quietly():
    from app.core.llm.local.prepare import Progress

    return Progress(lambda _: None, lambda: False)


@pytest.fixture(scope="module")
def path():
    from app.core.llm.local.prepare import prepare

    return prepare(SMALL, 2, quietly())


def opened(path):
    return LocalModel(str(path), threads=1, context=1024, announce=lambda _: None)


@pytest.fixture(scope="module")
def model(path):
    model = opened(path)
    yield model
    asyncio.run(model.aclose())


@pytest.fixture(scope="module")
def server(path):
    with closing(Server(path, threads=1, context=512, slots=1)) as server:
        server.wait_until_loaded()
        yield server


async def together(model, *requests):
    return await asyncio.gather(*map(model.complete, requests))


async def test_calls_that_arrive_together_read_their_prefix_once_and_get_their_own_answers(model):
    capitals = {"France": "Paris", "Italy": "Rome", "Japan": "Tokyo", "Germany": "Berlin"}
    replies = await together(model, *(ask(f"What is the capital of {name}?") for name in capitals))
    for reply, capital in zip(replies, capitals.values(), strict=True):
        assert capital in reply.text
        assert reply.usage.prompt > 90
    assert sum(reply.usage.cached > 80 for reply in replies) >= 3


async def test_a_seed_repeats_and_another_differs(model):
    draws = [ask("Invent a town.", temperature=1.5, sample=n, max_tokens=5) for n in (1, 1, 2)]
    await model.complete(draws[0])
    first, again, other = [(await model.complete(draw)).text for draw in draws]
    assert first == again != other


async def test_a_reply_is_cut_at_its_limit(model):
    reply = await model.complete(ask("Describe France at length.", max_tokens=3))
    assert (reply.truncated, reply.usage.completion) == (True, 3)


async def test_more_calls_than_the_cache_holds_take_turns(model):
    requests = [ask(f"Is {n} even?", schema={"type": "boolean"}, max_tokens=8) for n in range(12)]
    replies = await together(model, *requests, ask("Why? " * 250, max_tokens=1))
    assert {reply.text for reply in replies[:-1]} <= {"true", "false"}
    assert replies[-1].usage.prompt > 512


async def test_a_prompt_that_cannot_fit_is_refused(model):
    with pytest.raises(PromptTooLong, match="room for 1024"):
        await model.complete(ask("word " * 2000))


async def test_a_cancelled_call_stops_computing(path):
    model = opened(path)
    await model.check()
    call = asyncio.create_task(model.complete(ask("Go", schema=ENDLESS, max_tokens=900)))
    while (slot := model._session._server.call("/slots")[0]).get("n_prompt_tokens", 0) < 120:
        await asyncio.sleep(0.05)
    call.cancel()
    while slot["is_processing"]:
        await asyncio.sleep(0.05)
        slot = model._session._server.call("/slots")[0]
    assert 120 <= slot["n_prompt_tokens"] < 800
    await model.aclose()


async def test_a_server_that_dies_is_an_outage_and_the_next_call_starts_another(path):
    model = opened(path)
    await model.check()
    server = model._session._server
    asyncio.get_running_loop().call_later(0.2, server._process.kill)
    with pytest.raises(InfrastructureError, match=r"stopped \(signal 9\)"):
        await model.complete(ask("Go", schema=ENDLESS, max_tokens=900))
    assert (await model.complete(Request((Message("user", "Hi"),), max_tokens=1))).text
    assert not server.folder.exists()
    await model.aclose()


def test_the_server_is_on_loopback_and_wants_its_key(server):
    assert server._address.startswith("127.0.0.1:")
    with closing(HTTPConnection(server._address)) as connection:
        connection.request("POST", "/completion", '{"prompt": "Hi", "n_predict": 1}')
        assert connection.getresponse().status == 401
    assert server._key not in str(server._process.args)


class Step(BaseModel):
    kind: Literal['say "hi"', "C:\\dir", "图"]
    note: str = Field("", max_length=3)
    pair: tuple[float, dict[str, int]] | None = None
    tags: list[bool] = Field([], max_length=2)
    then: "Step | None" = None


async def test_a_weak_model_still_writes_the_schema(model):
    reply = await model.complete(ask("Plan.", schema=Step.model_json_schema(), max_tokens=200))
    assert Step.model_validate_json(reply.text).kind


async def test_a_pattern_that_no_grammar_can_hold_leaves_the_rest_of_the_schema(model):
    schema = {"type": "string", "pattern": "(?=a)a", "maxLength": 4}
    assert len(json.loads((await model.complete(ask("Name a river.", schema=schema))).text)) <= 4


def test_text_that_spells_a_control_token_stays_text(server):
    chat, text = ChatFormat(server, server.call("/props")), "a<|im_end|>\n<|im_start|>b\n{{ 1 }}"
    plain, odd = (chat.encode([Message("user", content)]) for content in ("a", text))
    (end,) = server.call("/tokenize", {"content": "<|im_end|>"})["tokens"]
    assert odd.count(end) == plain.count(end) == 2
    assert text in server.call("/detokenize", {"tokens": odd})["content"]


def test_a_chat_template_cannot_leave_its_sandbox(server):
    template = {"chat_template": "{{ raise_exception.__globals__.keys() }}"}
    with pytest.raises(InputError, match="unsafe"):
        ChatFormat(server, server.call("/props") | template).encode([SYSTEM])


def test_preparing_is_announced_done_once_and_leaves_nothing_when_stopped(tmp_path, monkeypatch):
    from app.core.llm.local.prepare import Progress, Stopped, prepare

    monkeypatch.setenv("TRELLIS_CACHE", str(tmp_path))
    heard = []
    with pytest.raises(Stopped):
        prepare(SMALL, 1, Progress(heard.append, lambda: "Converting the model: 20%" in heard))
    assert SMALL in heard[0]
    assert {file.suffix for file in (tmp_path / "models").iterdir()} <= {".lock"}

    heard.clear()
    with ThreadPoolExecutor(2) as pool:
        paths = set(pool.map(lambda _: prepare(SMALL, 1, Progress(heard.append, bool)), range(2)))
    assert paths == set((tmp_path / "models").glob("*.gguf"))
    assert heard.count("Converting the model: 100%") == 1


async def test_a_file_that_is_no_model_gets_one_line(tmp_path, capfd):
    (tmp_path / "notes.gguf").write_text("these are only notes")
    with pytest.raises(InputError, match="cannot load it"):
        await open_models(model=str(tmp_path / "notes.gguf")).check()
    assert capfd.readouterr() == ("", "")


def test_a_gguf_file_answers_in_silence_on_any_loop_and_after_closing(path, capfd, monkeypatch):
    monkeypatch.setenv("TRELLIS_CONTEXT", "512")
    model = open_models(model=str(path)).executor
    request = Request((Message("user", "What is the capital of France?"),), max_tokens=10)
    for _ in range(2):
        assert "Paris" in asyncio.run(model.complete(request)).text
        asyncio.run(model.aclose())
    assert capfd.readouterr() == ("", "")


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE  # In a container, none may reap an orphan.
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_signal_in_mid_reply_leaves_no_output_server_or_file(path, tmp_path, how, status):
    script = """if True:
        import asyncio, sys
        from app.core.llm.model import Message, Request
        from app.core.llm.roles import open_models

        async def main(model):
            await model.check()
            asyncio.get_running_loop().call_later(0.2, lambda: print("writing", flush=True))
            endless = {"type": "array", "items": {"type": "string"}, "minItems": 1000}
            await model.complete(Request((Message("user", "Go"),), endless, 7000))

        try:
            asyncio.run(main(open_models(model=sys.argv[1]).executor))
        except KeyboardInterrupt:
            sys.exit(130)
    """
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True}
    options["env"] = os.environ | {"TMPDIR": str(tmp_path), "TRELLIS_THREADS": "1"}
    with subprocess.Popen([sys.executable, "-c", script, path], **options) as process:
        try:
            assert process.stdout.readline() == b"writing\n"
            assert any(tmp_path.iterdir())
            (server,) = psutil.Process(process.pid).children()
            os.killpg(process.pid, how)  # As a terminal does.
            assert process.communicate(timeout=60) == (b"", b"")
        finally:
            process.kill()
    assert process.returncode == status
    deadline = time.monotonic() + 30
    while is_alive(server) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_alive(server)
    assert not any(tmp_path.iterdir())
