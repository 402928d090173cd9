import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from app.core.common.errors import InputError
from app.core.flows.runtime.recording import Call, Recording

SAMPLE = Path(__file__).parents[2] / "samples" / "recording-v1.jsonl"
HEAD = '{"trellis_recording": 1}\n'


@pytest.fixture
def path(tmp_path):
    return tmp_path / "calls.jsonl"


def test_the_sample_is_replayed_by_its_arguments():
    recording = Recording(SAMPLE)
    assert recording.reply(Call("acme/weather", {"city": "Oslo"}), None) == "Rain."
    assert recording.reply(Call("acme/weather", {"city": "Rome"}), None) is None
    assert recording.reply(Call("other/weather", {"city": "Oslo"}), None) is None
    order = Call("http", {"url": "https://shop.example/orders/7", "method": "GET"})
    assert recording.reply(order, None)["status"] == 200


def test_equal_calls_that_overlap_are_made_once(path):
    recording, together, asked = Recording(path), threading.Barrier(4), []

    def call(_):
        together.wait()
        return recording.reply(Call("a/b", {}), lambda: asked.append(1) or "yes")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, range(4))) == ["yes"] * 4
    assert len(asked) == 1 and len(path.read_text().splitlines()) == 2


def test_a_reply_that_may_change_is_not_kept(path):
    assert Recording(path).reply(Call("a/b", {}), lambda: "busy", lambda _: False) == "busy"
    assert not path.exists()


def test_arguments_that_look_secret_are_hidden_and_still_told_apart(path):
    calls = [Call("a/b", {"page_token": f"cursor-000{n}"}) for n in (1, 2)]
    for page, call in enumerate(calls):
        Recording(path).reply(call, lambda page=page: f"page {page}")
    assert "cursor" not in path.read_text()
    assert [Recording(path).reply(call, None) for call in calls] == ["page 0", "page 1"]


def test_ids_and_words_in_a_reply_are_kept(path):
    reply = json.dumps({"id": "a1b2c3d4e5f6a7b8c9d0e1f2", "primary_key": "name", "name": "Ada"})
    Recording(path).reply(Call("a/b", {}), lambda: reply)
    assert Recording(path).reply(Call("a/b", {}), None) == reply


def test_a_login_is_kept_without_its_token_and_what_follows_is_found_again(path):
    def visit(token, live):
        recording = Recording(path)
        issue = (lambda: json.dumps({"access_token": token})) if live else None
        got = json.loads(recording.reply(Call("a/login", {}), issue))["access_token"]
        read = Call("a/read", {"url": f"/items?auth={got}"})
        return got, recording.reply(read, (lambda: f"read with {token[:3]}") if live else None)

    assert visit("one-123456", True) == ("one-123456", "read with one")
    assert visit("two-123456", True) == ("two-123456", "read with one")
    assert visit("", False)[1] == "read with one"
    assert "123456" not in path.read_text()


def test_a_line_written_by_hand_survives_the_next_call(path):
    path.write_text(HEAD + '{"service": "a/b", "arguments": {}, "reply": "mine"}')
    Recording(path).reply(Call("a/c", {}), lambda: "新")
    assert [Recording(path).reply(Call(s, {}), None) for s in ("a/b", "a/c")] == ["mine", "新"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"question": "a"}\n', "not a recording"),
        ('{"trellis_recording": 2}\n', "upgrade Trellis"),
        (HEAD + '{"service": "a/b"', "line 2"),
        (HEAD + '\n{"service": "a/b", "reply": 1}', "line 3: a recorded call has"),
        (HEAD + '{"service": "http", "arguments": {}, "reply": "hi"}', "has a status"),
    ],
)
def test_another_file_is_refused(path, text, said):
    path.write_text(text)
    with pytest.raises(InputError, match=said):
        Recording(path)


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ('{"data": "eyJhbGciOiJub25lIn0.eyJzdWIiOiJib2IifQ.c2lnbmVk"}', "eyJzdWIi"),
        ("password=hunter2&user=bob", "hunter2"),
        ('{"sent": "password=hunter2&user=bob"}', "hunter2"),
    ],
)
def test_a_jwt_and_a_forms_first_field_are_left_out(path, text, secret):
    Recording(path).reply(Call("a/sent", {"content": text}), lambda: "fine")
    Recording(path).reply(Call("a/got", {}), lambda: text)
    assert secret not in path.read_text() and len(path.read_text().splitlines()) == 3
