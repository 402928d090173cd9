"""The chat and feedback routes, with a runtime whose answers the test chooses."""

import json
from dataclasses import replace

import httpx2
import pytest

from app.core.agents.runtime.answer import Answer, Turn
from app.core.llm.model import Usage
from app.core.serve import chat, conversation
from app.core.serve.feedback import Recorder
from app.core.serve.http import _application
from app.core.serve.questions import QuestionQueue
from app.core.serve.tool import mcp_server
from app.core.store.feedback import Exchange, read_log
from support.systems import basic

ANSWER = Answer("Ada, Bo", [["Ada"], ["Bo"]], ["name"], ("RETURN 1",), Usage(), conversational=True)
SUGGESTIONS = "Who wrote Salt Roads?", "How many books are there?"
CHAT = "<chat_history>\nUSER: Who wrote Salt Roads?\nASSISTANT: Ada\n</chat_history>"


class Site:
    def __init__(self, log=None):
        self.asked, self.lines, self.answer = [], [], ANSWER
        recorder = Recorder(log, None, self.lines.append)
        self.queue = QuestionQueue(self, 1, 0, self.lines.append, recorder.record)
        routes = [*chat.routes(self.queue, SUGGESTIONS), recorder.route()]
        self.app = _application(routes, mcp_server(self.queue, basic(), read_only=True), 10**6)

    async def ask(self, question, history):
        self.asked.append((question, history))
        return replace(self.answer, question=question.replace("And", "Who wrote"))

    async def post(self, route, **body):
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(self.app)) as http:
            return await http.post(f"http://localhost/v1/{route}", json=body)

    async def say(self, *texts, roles=("user", "assistant")):
        messages = [{"role": roles[n % len(roles)], "content": x} for n, x in enumerate(texts)]
        return (await self.post("chat/completions", messages=messages)).json()


def content(reply):
    return reply["choices"][0]["message"]["content"]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.jsonl"


async def test_only_a_conversational_workflow_replies_in_markdown():
    site = Site()
    assert content(await site.say("Who?")) == ANSWER.markdown() != ANSWER.text
    site.answer = replace(ANSWER, conversational=False)
    assert content(await site.say("Who?")) == ANSWER.text


async def test_earlier_messages_become_turns():
    site = Site()
    roles = "system", "assistant", "user", "user", "assistant", "tool", "assistant", "user"
    parts = [{"type": "text", "text": "Two?"}, {"type": "image_url"}]
    await site.say("Be brief.", "Hello.", "One?", parts, None, "{}", "2", "Three?", roles=roles)
    assert site.asked == [("Three?", [Turn("One?", ""), Turn("Two?", "2")])]


async def test_a_follow_up_comes_back_whole_to_a_client_that_has_its_reply(monkeypatch):
    monkeypatch.setattr(conversation, "_REMEMBERED", 3)
    site = Site()
    reply = content(await site.say("And Low Tide?"))
    await site.say("And Low Tide?", f"{reply}\n", "Next?")
    await site.say("And Low Tide?", "Another reply", "Later?")
    await site.say("Another chat?", "Yes", "And Low Tide?", reply, "Next?")
    await site.say("And Low Tide?", reply, "Once it is forgotten?")
    assert [history for _, history in site.asked[1:]] == [
        [Turn("Who wrote Low Tide?", ANSWER.text)],
        [Turn("And Low Tide?", "Another reply")],
        [Turn("Another chat?", "Yes"), Turn("And Low Tide?", reply)],
        [Turn("And Low Tide?", reply)],
    ]


@pytest.mark.parametrize(
    ("texts", "key", "value"),
    [
        ([f"### Task:\nGive it a title.\n{CHAT}"], "title", "Who wrote Salt Roads?"),
        ([f"An edited prompt for tags.\n{CHAT}"], "tags", []),
        ([f"### Task:\nWhat next?\n{CHAT}"], "follow_ups", ["How many books are there?"]),
        (["### Task:\n<chat_history>\n\n</chat_history>\n<text>Who</text>"], "text", ""),
        (["Available Tools: []", "Query: Who wrote Low Tide?"], "tool_calls", []),
        (["Your task is to reflect the speaker's mood.\n\nMessage: Hello"], "title", ""),
    ],
)
async def test_a_clients_own_tasks_skip_the_workflow_the_queue_and_the_log(log, texts, key, value):
    site = Site(log)
    site.queue.capacity = 0
    reply = await site.say(*texts, roles=("system", "user")[-len(texts) :])
    assert json.loads(content(reply))[key] == value and reply["usage"]["total_tokens"] == 0
    assert site.asked == read_log(log) == []


async def test_a_question_that_resembles_a_task_is_still_asked():
    site = Site()
    await site.say("### Task:\nGive me the title of each book, and its tags.")
    await site.say("Available Tools: none", "Who wrote Low Tide?", roles=("system", "user"))
    merge = await site.say("You have been provided with a set of responses from various models.")
    assert len(site.asked) == 2 and "cannot merge" in merge["error"]["message"]


async def test_feedback_finds_its_answer_after_a_restart_and_runs_nothing(log):
    reply = await Site(log).say("And Low Tide?")
    site, correction = Site(log), "MATCH (n) DETACH DELETE n"
    kept = await site.post("feedback", id=reply["id"], right=False, cypher=correction)
    assert kept.json() == {"id": reply["trellis"]["id"], "kept": True} and not site.asked
    asked = Exchange("Who wrote Low Tide?", "answered", ("RETURN 1",), "Ada, Bo")
    assert read_log(log) == [replace(asked, right=False, cypher=correction)]
    assert json.loads(log.read_text().splitlines()[0])["typed"] == "And Low Tide?"


async def test_a_failure_can_be_corrected(log):
    site = Site(log)
    site.answer = Answer("", None, None, (), Usage(), failure="no query ran")
    error = (await site.say("Who?"))["error"]
    await site.post("feedback", id=error["id"], right=False, answer="Ada")
    assert read_log(log) == [Exchange("Who?", "failed", right=False, answer="Ada")]


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({}, 400, "right: "),
        ({"right": "no"}, 400, "right: "),
        ({"right": False, "query": "RETURN 1"}, 400, "query: "),
        ({"right": True, "answer": "Bo"}, 400, "takes no correction"),
        ({"right": True, "id": "other"}, 404, "no answer with this id"),
    ],
)
async def test_bad_feedback_is_told_its_fault(log, fields, status, cause):
    site = Site(log)
    response = await site.post("feedback", **{"id": (await site.say("Who?"))["id"]} | fields)
    assert response.status_code == status and cause in response.json()["error"]["message"]
    assert read_log(log)[0].right is None


async def test_with_no_log_feedback_is_told_that_it_is_not_kept():
    site = Site()
    response = await site.post("feedback", id=(await site.say("Who?"))["id"], right=True)
    assert response.status_code == 409 and "not being kept" in response.text


async def test_a_log_that_cannot_be_written_costs_no_answer(log):
    site = Site(log)
    first = await site.say("Who?")
    log.unlink()
    log.mkdir()
    assert content(await site.say("Who?")) and "not logged" in site.lines[-1]
    refused = await site.post("feedback", id=first["id"], right=True)
    assert refused.status_code == 507 and log.name not in refused.text
