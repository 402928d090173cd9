"""An OpenAI-compatible server on loopback, with the quirks that real ones have.

    with Server(lambda request: {"cypher": "RETURN 1"}, quirks={"think"}) as server:
        trellis("ask", ..., "--endpoint", server.url, "--model", "any")
        assert server.tokens > 0

The function is the same as a FunctionModel's: it takes a Request and returns text or JSON-ready
data, and may be async. It can also return a Completion or a Failure.
"""

import asyncio
import base64
import inspect
import json
import threading
from dataclasses import dataclass, field

from app.core.llm.model import Message, Picture, Request

DRESSINGS = {
    "think": '<think>\nPerhaps {"wrong": 1}?\n</think>\n\n%s',
    "think_close_only": 'Perhaps {"wrong": 1}?\n</think>\n%s',
    "fence": "```json\n%s\n```",
    "preamble": "Sure! Here is the answer [as asked]:\n\n%s",
    "end_token": "%s<|im_end|>",
}
QUIRKS = {
    *DRESSINGS,
    "no_temperature",
    "no_max_tokens",
    "no_seed",
    "no_json_schema",
    "no_json_schema_422",
    "no_json_object",
    "json_object_needs_the_word",
    "null_usage",
    "zero_usage",
    "no_models_route",
    "drops_pictures",
    "free_pictures",
}


@dataclass
class Completion:
    """A billed reply whose content and finish reason are sent just as given."""

    content: object
    finish_reason: str = "stop"


@dataclass
class Failure:
    """An unbilled error. Status 0 drops the connection; `raw` replaces the JSON body."""

    status: int
    message: str = "something went wrong"
    headers: dict = field(default_factory=dict)
    raw: bytes | None = None


def count_tokens(text):
    return len(text) // 4 + 1


class Server:
    """Runs in a thread of its own. `key`, `quirks`, `delay` and `function` may change mid-run."""

    def __init__(
        self,
        function=lambda _: "ok",
        *,
        quirks=(),
        delay=0.0,
        slots=None,
        key=None,
        models=("any",),
    ):
        assert set(quirks) <= QUIRKS, f"unknown quirks: {set(quirks) - QUIRKS}"
        self.function, self.quirks, self.delay = function, set(quirks), delay
        self.key, self.models = key, models
        self.bodies = []  # Of every chat request, refused ones included.
        self.requests = []  # Those that reached the function.
        self.keys_seen = set()
        self.prompt_tokens = self.completion_tokens = self.billed_calls = 0
        self.in_flight = self.peak = 0
        self._slots = asyncio.Semaphore(slots or 1 << 30)
        self._faults = []

    @property
    def tokens(self):
        return self.prompt_tokens + self.completion_tokens

    def __enter__(self):
        listening = threading.Event()
        self._thread = threading.Thread(
            target=asyncio.run, args=[self._run(listening)], daemon=True
        )
        self._thread.start()
        listening.wait()
        return self

    def __exit__(self, *_):
        self.stop()
        if self._faults:
            raise self._faults[0]

    def stop(self):
        """Go down: drop every connection and refuse new ones."""
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stopping.set)
            self._thread.join()

    async def _run(self, listening):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        listener = await asyncio.start_server(self._converse, "127.0.0.1", 0, backlog=1024)
        self.url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/v1"
        listening.set()
        await self._stopping.wait()
        listener.close()

    async def _converse(self, reader, writer):
        try:
            while True:
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().splitlines()[:-1]
                headers = {k.lower(): v for k, _, v in (line.partition(": ") for line in lines)}
                body = await reader.readexactly(int(headers.get("content-length", 0)))
                answer = await self._route(first.split()[1].partition("?")[0], headers, body)
                if isinstance(answer, Failure) and answer.status == 0:
                    return
                writer.write(_encode(answer))
        except (asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            pass
        except Exception as fault:  # noqa: BLE001  The test's function failed; __exit__ says so.
            self._faults.append(fault)
        finally:
            writer.close()

    async def _route(self, path, headers, body):
        key = headers.get("authorization", "").removeprefix("Bearer ") or None
        self.keys_seen.add(key)
        lists_models = path == "/v1/models" and "no_models_route" not in self.quirks
        if path != "/v1/chat/completions" and not lists_models:
            return Failure(404, "Not Found")
        if self.key and key != self.key:
            return Failure(401, f"Incorrect API key provided: {key}")
        if lists_models:
            return {"object": "list", "data": [{"id": name} for name in self.models]}
        body = json.loads(body)
        self.bodies.append(body)
        if refusal := self._refusal(body):
            return refusal
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            async with self._slots:
                return await self._complete(body)
        finally:
            self.in_flight -= 1

    def _refusal(self, body):
        for name in ("temperature", "max_tokens", "seed"):
            if name in body and f"no_{name}" in self.quirks:
                return Failure(400, f"Unsupported parameter: '{name}' is not supported here.")
        kind = body.get("response_format", {}).get("type")
        if f"no_{kind}" in self.quirks:
            return Failure(400, f"This response_format type is unavailable now: {kind}")
        if f"no_{kind}_422" in self.quirks:
            return Failure(422, raw=b"Failed to deserialize the body into the target type")
        needs_word = kind == "json_object" and "json_object_needs_the_word" in self.quirks
        if needs_word and not any("json" in m["content"].lower() for m in body["messages"]):
            return Failure(400, "'messages' must contain the word 'json' to use 'json_object'.")
        return None

    def _message(self, message):
        if isinstance(parts := message["content"], str):
            return Message(message["role"], parts)
        urls = [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]
        pairs = (url.removeprefix("data:").split(";base64,") for url in urls)
        images = tuple(Picture(kind, base64.b64decode(data)) for kind, data in pairs)
        text = "".join(part.get("text", "") for part in parts)
        return Message(message["role"], text, () if "drops_pictures" in self.quirks else images)

    async def _complete(self, body):
        request = Request(
            tuple(map(self._message, body["messages"])),
            body.get("response_format", {}).get("json_schema", {}).get("schema"),
            body.get("max_tokens") or body.get("max_completion_tokens") or 1 << 20,
            body.get("temperature", 1.0),
            body.get("seed", 0),
        )
        self.requests.append(request)
        if self.delay:
            await asyncio.sleep(self.delay)
        reply = self.function(request)
        if inspect.isawaitable(reply):
            reply = await reply
        if isinstance(reply, Failure):
            return reply
        if not isinstance(reply, Completion):
            reply = self._write(reply, request.max_tokens)
        prompt = count_tokens("\n".join(message.content for message in request.messages))
        prompt += 0 if "free_pictures" in self.quirks else 765 * len(request.images)
        completion = min(count_tokens(str(reply.content or "")), request.max_tokens)
        self.prompt_tokens += prompt
        self.completion_tokens += completion
        self.billed_calls += 1
        if "zero_usage" in self.quirks:
            prompt = completion = 0
        usage = {
            "prompt_tokens": prompt,
            "completion_tokens": completion,
            "total_tokens": prompt + completion,
        }
        message = {"role": "assistant", "content": reply.content}
        return {
            "object": "chat.completion",
            "model": body.get("model"),
            "choices": [{"index": 0, "message": message, "finish_reason": reply.finish_reason}],
            "usage": None if "null_usage" in self.quirks else usage,
        }

    def _write(self, reply, max_tokens):
        text = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
        for quirk in ("fence", "preamble", "think", "think_close_only", "end_token"):
            if quirk in self.quirks:
                text = DRESSINGS[quirk] % text
        if count_tokens(text) > max_tokens:
            return Completion(text[: 4 * max_tokens - 1], "length")
        return Completion(text)


def _encode(answer):
    status, headers, raw = 200, {}, None
    if isinstance(answer, Failure):
        status, headers, raw = answer.status, answer.headers, answer.raw
        answer = {"error": {"message": answer.message}}
    body = json.dumps(answer).encode() if raw is None else raw
    headers = {"Content-Type": "application/json", "Content-Length": len(body), **headers}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {status} Status\r\n{head}\r\n".encode() + body
