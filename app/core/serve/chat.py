"""The OpenAI-compatible front: the last message is the question, and the rest its history."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from ..agents.runtime.answer import Answer
from ..llm.model import Usage
from .client_tasks import task_reply
from .conversation import Conversations, Message, content_of, last_question, summary_of
from .questions import QuestionQueue, Refusal, new_id
from .replies import error_body, parse, reply

MODEL = "trellis"
_KEEP_ALIVE_SECONDS = 10


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class _Chat(BaseModel):
    """Other fields are ignored: the workflow sets its own prompts, tools and sampling."""

    messages: list[Message] = Field(min_length=1)
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    n: Literal[1] | None = None


def routes(questions: QuestionQueue, suggestions: Sequence[str]) -> list[Route]:
    conversations = Conversations()
    card = {"id": MODEL, "object": "model", "created": int(time.time()), "owned_by": MODEL}

    async def models(_: Request) -> Response:
        return reply({"object": "list", "data": [card]})

    async def model(_: Request) -> Response:
        return reply(card)

    def begin(id: str, messages: list[Message]) -> "asyncio.Future[Answer]":
        question = last_question(messages)
        if (text := task_reply(messages, suggestions)) is not None:
            done: asyncio.Future[Answer] = asyncio.Future()
            done.set_result(Answer(text, None, None, (), Usage()))
            return done

        def remember(work: "asyncio.Task[Answer]") -> None:
            if not work.cancelled() and not work.exception():
                conversations.remember(messages, work.result())

        work = questions.submit(id, question, conversations.history(messages[:-1]))
        work.add_done_callback(remember)
        return work

    async def complete(request: Request) -> Response:
        chat = parse(_Chat, await request.body())
        work = begin(id := new_id(), chat.messages)
        # The body has been read, so the next thing to arrive is the end of the exchange.
        ended = asyncio.ensure_future(request.receive())
        ended.add_done_callback(lambda _: work.cancel())
        head = {"id": id, "created": int(time.time()), "model": MODEL}
        if chat.stream:
            counted = bool(chat.stream_options and chat.stream_options.include_usage)
            unbuffered = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
            events = _events(work, head, counted)
            return StreamingResponse(events, headers=unbuffered, media_type="text/event-stream")
        await asyncio.wait([work])
        return Response(status_code=499) if work.cancelled() else reply(_whole(work.result(), head))

    return [
        Route("/v1/chat/completions", complete, methods=["POST"]),
        Route("/v1/models", models),
        Route(f"/v1/models/{MODEL}", model),
    ]


def _whole(answer: Answer, head: dict[str, Any]) -> dict[str, Any]:
    message = {"role": "assistant", "content": content_of(answer)}
    return head | {
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": _usage(answer),
        "trellis": summary_of(answer, head["id"]),
    }


async def _events(
    work: "asyncio.Future[Answer]", head: dict[str, Any], counted: bool
) -> AsyncIterator[str]:
    """A retry or a vote can overturn any draft, so no text goes out before the workflow ends."""
    head = head | {"object": "chat.completion.chunk"}

    def chunk(delta: dict[str, str], finish: str | None = None, **more: Any) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return _event(head | {"choices": [choice], **more})

    yield chunk({"role": "assistant", "content": ""})
    while not (await asyncio.wait([work], timeout=_KEEP_ALIVE_SECONDS))[0]:
        yield ": working\n\n"
    if work.cancelled():
        return
    try:
        answer = work.result()
    except Refusal as refusal:
        yield _event(error_body(refusal))
        return
    yield chunk({"content": content_of(answer)})
    yield chunk({}, "stop", trellis=summary_of(answer, head["id"]))
    if counted:
        yield _event(head | {"choices": [], "usage": _usage(answer)})
    yield "data: [DONE]\n\n"


def _event(body: dict[str, Any]) -> str:
    return f"data: {json.dumps(body)}\n\n"


def _usage(answer: Answer) -> dict[str, int]:
    usage = answer.usage
    return {
        "prompt_tokens": usage.prompt,
        "completion_tokens": usage.completion,
        "total_tokens": usage.total,
    }
