import pickle
from dataclasses import replace

import pytest

from app.core.common.errors import InfrastructureError, InputError
from app.core.llm import sight
from app.core.llm.local.vision import LocalVision, NoVisionModel, is_stuck
from app.core.llm.model import BadReply, Message, NoVision, Picture, Request
from app.core.llm.roles import open_models, open_vision
from app.core.llm.tokens import ceiling
from app.core.search.ledger import _key
from support.fakes import scripted
from support.server import Failure, Server

CAT = Picture("image/png", b"\x89PNG cat")
TEXT = Request((Message("system", "Be brief."), Message("user", "What is it?")))
LOOK = Request((TEXT.messages[0], Message("user", "What is it?", (CAT,))))


def sighted(request):
    if not request.images:
        return "It is blue."
    return "Purple." if request.images == sight.eye_test().images else "a cat"


async def test_a_picture_goes_as_a_data_url_in_one_call():
    with Server(sighted) as server:
        reply = await open_vision("m", server.url).complete(LOOK)
    (body,) = server.bodies
    assert reply.text == "a cat" and body["messages"][0]["content"] == "Be brief."
    assert body["messages"][1]["content"] == [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORyBjYXQ="}},
        {"type": "text", "text": "What is it?"},
    ]
    assert ceiling(TEXT) < reply.usage.prompt < ceiling(LOOK)


async def test_a_picture_survives_rewording():
    def no_system(request):
        refuses = request.messages[0].role == "system"
        return Failure(400, "System role not supported") if refuses else "{}"

    with Server(no_system, quirks={"no_json_schema"}) as server:
        await open_vision("m", server.url).complete(replace(LOOK, schema={"type": "object"}))
    (message,) = server.requests[-1].messages
    assert message.images == (CAT,) and message.content.startswith("Be brief.")


@pytest.mark.parametrize(
    ("status", "complaint"),
    [
        (400, "Invalid content type. image_url is only supported by certain models."),
        (400, "At most 0 image(s) may be provided in one request."),
        (400, "m is not a multimodal model"),
        (400, "messages[1].content must be a string"),
        (404, "No endpoints found that support image input"),
        (500, "image input is not supported - hint: you may need to provide the mmproj"),
        (500, 'can only concatenate str (not "list") to str'),
    ],
)
async def test_a_refusal_is_told_at_once(status, complaint):
    refusing = Server(lambda _: Failure(status, complaint))
    with refusing as server, pytest.raises(NoVision, match="name a vision model"):
        await open_vision("m", server.url).complete(replace(LOOK, sample=3))
    assert len(server.bodies) == 1


async def test_a_missing_model_is_not_said_to_be_blind():
    refusing = Server(lambda _: Failure(404, "model 'llama-vision' not found"))
    with refusing as server, pytest.raises(InfrastructureError, match="does not serve"):
        await open_vision("llama-vision", server.url).complete(LOOK)


async def test_a_bad_picture_is_not_blamed_on_the_model():
    refusing = Server(lambda _: Failure(400, "You uploaded an unsupported image."))
    with refusing as server, pytest.raises(BadReply, match="refused a picture"):
        await open_vision("m", server.url).complete(LOOK)


@pytest.mark.parametrize("usage", [set(), {"null_usage"}])
async def test_a_server_that_drops_pictures_is_found_out_once(usage):
    with Server(sighted, quirks={"drops_pictures", *usage}) as server:
        model = open_vision("m", server.url)
        for _ in range(2):
            with pytest.raises(NoVision, match="cannot tell its colour"):
                await model.complete(LOOK)
        assert len(server.bodies) == 2
        assert (await model.complete(TEXT)).text == "It is blue."


async def test_a_server_that_sees_for_free_is_tested_once_and_the_test_is_counted():
    with Server(sighted, quirks={"free_pictures"}) as server:
        model = open_vision("m", server.url)
        replies = [await model.complete(LOOK) for _ in range(2)]
    assert [reply.text for reply in replies] == ["a cat"] * 2 and len(server.bodies) == 3
    assert sum(reply.usage.total for reply in replies) == server.tokens


async def test_an_estimate_allows_for_the_picture():
    with Server(sighted, quirks={"null_usage"}) as server:
        usage = (await open_vision("m", server.url).complete(LOOK)).usage
    assert usage.estimated and 765 < usage.prompt < ceiling(LOOK)


async def test_the_local_text_model_refuses_before_it_loads():
    with pytest.raises(NoVision, match="reads only text"):
        await open_models(announce=pytest.fail).executor.complete(LOOK)


def test_cache_keys_tell_pictures_apart_and_are_unchanged_without_one():
    dog = Request((TEXT.messages[0], Message("user", "What is it?", (replace(CAT, data=b"dog"),))))
    keys = [_key("executor", scripted(), request) for request in (TEXT, LOOK, dog)]
    assert len(set(keys)) == 3 and keys[0] == "b58548aeccaa2b21c669ec4e47e46e35"
    assert _key("executor", scripted(), pickle.loads(pickle.dumps(LOOK))) == keys[1]


async def test_the_vision_role_falls_back_on_the_executors_server(monkeypatch):
    with Server() as main, Server() as own:
        monkeypatch.setenv("LLM_APIKEY", "main-key")
        given = {"model": "text", "endpoints": [main.url]}
        for name, endpoint in ((None, None), ("eyes", None), ("far", own.url)):
            await open_vision(name, endpoint, **given).complete(LOOK)
    assert [body["model"] for body in main.bodies + own.bodies] == ["text", "eyes", "far"]
    assert (main.keys_seen, own.keys_seen) == ({"main-key"}, {None})


def test_with_no_server_there_is_no_vision_model_unless_one_is_named(monkeypatch):
    assert isinstance(open_vision(model="owner/text-model"), NoVisionModel)
    served = {"model": "text", "endpoints": ["http://localhost:1/v1"]}
    assert isinstance(open_vision("ocr", **served), NoVisionModel)
    monkeypatch.setenv("LLM_VISION_NAME", "owner/eyes")
    assert isinstance(model := open_vision(), LocalVision) and model.name == "owner/eyes"
    monkeypatch.delenv("LLM_VISION_NAME")
    with pytest.raises(InputError, match="needs a model's name"):
        open_vision(endpoint="http://localhost:1/v1")


def test_only_a_reply_that_goes_round_is_stuck():
    opening = list(range(100, 130))
    assert is_stuck(opening + [1, 2, 3] * 16) and is_stuck(opening + list(range(20)) * 3)
    assert not is_stuck(opening + [1, 2, 3] * 5) and not is_stuck(opening + list(range(30)) * 2)
