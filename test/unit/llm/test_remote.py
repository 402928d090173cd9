import asyncio
import itertools
import traceback
from email.utils import formatdate
from time import time

import pytest
from pydantic import BaseModel

from app.core.common.errors import InfrastructureError
from app.core.llm.endpoint import Endpoint
from app.core.llm.model import BadReply, Message, PromptTooLong, Request
from app.core.llm.remote import RemoteModel
from app.core.llm.roles import open_models
from app.core.llm.structured import ask_for
from app.core.llm.tokens import ceiling
from app.core.llm.wrappers import Retrying
from support.server import QUIRKS, Completion, Failure, Server

MESSAGES = (Message("system", "Write Cypher."), Message("user", "Anything"))
REQUEST = Request(MESSAGES)
KEY = "sk-0123456789-not-a-real-key"


class Query(BaseModel):
    cypher: str


def in_turn(*replies):
    """The last reply repeats."""
    remaining = itertools.chain(replies, itertools.repeat(replies[-1]))
    return lambda _: next(remaining)


def connect(server, key=None, timeout=30):
    """A model that records its waits and does not sleep them."""

    async def sleep(seconds):
        model.waits.append(seconds)

    model = Retrying(RemoteModel("any", Endpoint(server.url, key, timeout)), 3, sleep)
    model.waits = []
    return model


@pytest.mark.parametrize(
    "quirks",
    [
        *([quirk] for quirk in sorted(QUIRKS)),
        ["no_json_schema", "json_object_needs_the_word"],
        ["no_json_schema_422", "no_json_object", "no_temperature", "no_max_tokens", "no_seed"],
    ],
    ids="+".join,
)
async def test_each_quirk_is_handled_and_learned_once(quirks):
    with Server(in_turn({"cypher": "RETURN 1"}), quirks=quirks) as server:
        model = connect(server)
        await model.check()
        for _ in range(2):
            sent = len(server.bodies)
            query = await ask_for(model, Query, MESSAGES, temperature=0.7, attempts=1)
            assert query.cypher == "RETURN 1"
        assert len(server.bodies) == sent + 1
        assert server.billed_calls == 2
        last = server.requests[-1]
        assert last.max_tokens == 512
        assert last.schema or '"cypher"' in last.messages[0].content


async def test_only_what_was_refused_is_given_up():
    with Server(quirks={"no_temperature"}) as server:
        await connect(server).complete(Request(MESSAGES, {"type": "object"}, sample=3))
    assert set(server.bodies[-1]) == {"model", "messages", "seed", "max_tokens", "response_format"}
    assert server.bodies[-1]["response_format"]["type"] == "json_schema"


async def test_a_refusal_that_no_fallback_cures_teaches_nothing():
    request = Request(MESSAGES, {"type": "object"})
    with Server(in_turn(Failure(400, "not today"))) as server:
        model = connect(server)
        with pytest.raises(InfrastructureError, match="not today"):
            await model.complete(request)
        server.function = in_turn("{}")
        await model.complete(request)
    assert server.requests[-1].schema == request.schema


async def test_a_model_with_no_system_role_still_gets_the_instruction():
    def reply(request):
        refuses = request.messages[0].role == "system"
        return Failure(400, "System role not supported") if refuses else "ok"

    with Server(reply) as server:
        await connect(server).complete(REQUEST)
    assert server.requests[-1].messages == (Message("user", "Write Cypher.\n\nAnything"),)


async def test_the_ceiling_covers_a_schema_that_moves_into_the_prompt():
    request = Request(MESSAGES[1:], Query.model_json_schema())
    with Server(quirks={"no_json_schema"}) as server:
        await connect(server).complete(request)
    assert sum(len(m.content.encode()) for m in server.requests[0].messages) < ceiling(request)


async def test_usage_is_the_servers_count():
    with Server() as server:
        usage = (await connect(server).complete(REQUEST)).usage
    assert (usage.total, usage.estimated) == (server.tokens, False)


@pytest.mark.parametrize("quirk", ["null_usage", "zero_usage"])
async def test_missing_usage_is_estimated_and_marked(quirk):
    with Server(in_turn("word " * 100), quirks={quirk}) as server:
        usage = (await connect(server).complete(REQUEST)).usage
    assert usage.estimated
    assert usage.total == pytest.approx(server.tokens, rel=0.2)


@pytest.mark.parametrize(
    ("completion", "text", "truncated"),
    [
        (Completion(None, "length"), "", True),
        (Completion('{"cypher": "RETURN"}', "length"), '{"cypher": "RETURN"}', True),
        (Completion([{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]), "ab", False),
        (Completion("half \ud83d"), "half ?", False),
    ],
)
async def test_odd_content_is_read_and_billed(completion, text, truncated):
    with Server(in_turn(completion)) as server:
        reply = await connect(server).complete(REQUEST)
    assert (reply.text, reply.truncated, reply.usage.total) == (text, truncated, server.tokens)


@pytest.mark.parametrize("content", [None, '{"cypher": "RETURN"}'])
async def test_a_cut_reply_is_asked_for_again(content):
    with Server(in_turn(Completion(content, "length"), {"cypher": "RETURN 1"})) as server:
        assert (await ask_for(connect(server), Query, MESSAGES)).cypher == "RETURN 1"


@pytest.mark.parametrize(
    ("failure", "in_doubt"),
    [
        (Failure(503), False),
        (Failure(429), False),
        (Failure(200, "upstream error"), False),
        (Failure(200, raw=b'{"choices": [{"mess'), True),
        (Failure(0), True),
    ],
)
async def test_a_passing_failure_is_retried_and_a_lost_reply_marks_the_count(failure, in_doubt):
    with Server(in_turn(failure, failure, "ok")) as server:
        model = connect(server)
        reply = await model.complete(REQUEST)
    assert (reply.text, reply.usage.total, reply.usage.estimated) == ("ok", server.tokens, in_doubt)
    assert model.waits[0] < model.waits[1]


@pytest.mark.parametrize(
    ("header", "least", "most"),
    [(lambda: "7", 7, 8), (lambda: "86400", 60, 60), (lambda: formatdate(time() + 50), 20, 51)],
)
async def test_retry_after_is_honoured_within_a_bound(header, least, most):
    with Server(in_turn(Failure(429, headers={"Retry-After": header()}), "ok")) as server:
        model = connect(server)
        await model.complete(REQUEST)
    assert least <= model.waits[0] <= most


@pytest.mark.parametrize(
    ("failure", "error", "says", "calls"),
    [
        (Failure(503), InfrastructureError, "HTTP 503", 4),
        (Failure(429, headers={"Retry-After": "1"}), InfrastructureError, "HTTP 429", 10),
        (Failure(429, "insufficient_quota"), InfrastructureError, "no credit", 1),
        (Failure(404, "no such model"), InfrastructureError, "does not serve any", 1),
        (Failure(400, "maximum context length is 8 tokens"), PromptTooLong, "too long", 1),
        (Failure(500, "exceeds the available context size"), PromptTooLong, "too long", 1),
        (Failure(400, "stopped by the content filter"), BadReply, "declined", 1),
    ],
)
async def test_a_lasting_failure_has_the_right_kind(failure, error, says, calls):
    with Server(in_turn(failure)) as server, pytest.raises(error, match=says):
        await connect(server).complete(REQUEST)
    assert len(server.bodies) == calls


async def test_a_silent_server_times_out():
    with Server(delay=60) as server, pytest.raises(InfrastructureError, match="not answer within"):
        await connect(server, timeout=0.02).complete(REQUEST)


@pytest.mark.parametrize("key", [KEY, "hunter2"])
async def test_a_key_that_expires_stops_the_run_and_is_not_repeated(key):
    with Server(key=key) as server:
        model = connect(server, key)
        await model.complete(REQUEST)
        server.key = "rotated"
        with pytest.raises(InfrastructureError, match="refused the API key") as caught:
            await model.complete(REQUEST)
    assert key not in "".join(traceback.format_exception(caught.value))
    assert not model.waits


async def test_a_key_echoed_in_a_reply_is_hidden():
    with Server(in_turn(f"you sent {KEY}")) as server:
        assert (await connect(server, KEY).complete(REQUEST)).text == "you sent [key]"


async def test_a_redirect_is_not_followed():
    with Server() as other:
        moved = Failure(307, headers={"Location": f"{other.url}/chat/completions"})
        with Server(in_turn(moved)) as server, pytest.raises(InfrastructureError, match="307"):
            await connect(server, KEY).complete(REQUEST)
    assert not other.keys_seen


async def test_check_names_a_missing_key_and_a_server_that_is_down_without_retrying():
    with Server(key=KEY) as server:
        model = connect(server)
        with pytest.raises(InfrastructureError, match="LLM_APIKEY"):
            await model.check()
    await model.aclose()
    with pytest.raises(InfrastructureError, match=f"{server.url}: connection refused"):
        await model.check()
    assert not server.bodies
    assert not model.waits


async def test_calls_are_spread_and_fail_over(monkeypatch):
    monkeypatch.setenv("LLM_RETRIES", "0")
    with Server(delay=0.01) as first, Server(delay=0.01) as second:
        model = open_models(endpoints=[first.url, second.url], model="any").executor
        await asyncio.gather(*(model.complete(REQUEST) for _ in range(8)))
        assert (first.billed_calls, second.billed_calls) == (4, 4)
        first.stop()
        await model.check()
        await asyncio.gather(*(model.complete(REQUEST) for _ in range(8)))
        assert second.billed_calls == 12
    with pytest.raises(InfrastructureError) as caught:
        await model.complete(REQUEST)
    assert first.url in str(caught.value)
    assert second.url in str(caught.value)


async def test_a_server_that_failed_rests():
    with Server(in_turn(Failure(503))) as failing, Server() as sound:
        model = open_models(endpoints=[failing.url, sound.url], model="any").executor
        for _ in range(4):
            await model.complete(REQUEST)
    assert (len(failing.bodies), sound.billed_calls) == (1, 4)


@pytest.mark.filterwarnings("error")
def test_the_limit_holds_over_all_roles_and_on_each_new_event_loop():
    async def crowd():
        roles = [models.executor, models.judge] * 5
        await asyncio.gather(*(model.complete(REQUEST) for model in roles))

    with Server(delay=0.05) as server:
        models = open_models(endpoints=[server.url], model="a", judge_model="b", concurrency=3)
        asyncio.run(crowd())
        asyncio.run(crowd())
    assert (server.peak, server.billed_calls, models.executor.slots) == (3, 20, 3)
