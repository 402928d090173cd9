"""A model behind an OpenAI-compatible server. One attempt a call: retries wrap this."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..common.errors import InfrastructureError, TrellisError
from . import dialect, sight
from .endpoint import Endpoint, NoResponse, Response
from .model import (
    BadReply,
    Message,
    Model,
    NoVision,
    PromptTooLong,
    Reply,
    Request,
    Unavailable,
    Usage,
)
from .structured import visible
from .tokens import estimate, estimate_prompt

_CHECK_SECONDS = 2
_OVERFLOW = re.compile(
    r"context[ _](length|window|size)|max_model_len|(prompt|input) is too long|too many (input )?"
    r"tokens|maximum (number of|prompt|input) (tokens|length)|"
    r"max_(new_)?tokens\W* (is too|must be)",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content[ _](filter|policy|management)|flagged", re.IGNORECASE)
_BAD_KEY = re.compile(r"api[ _-]?key", re.IGNORECASE)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance", re.IGNORECASE)


class RemoteModel(Model):
    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self.name = name
        self._endpoint = endpoint
        self._refused: frozenset[str] = frozenset()
        self._sees: bool | None = None

    async def complete(self, request: Request) -> Reply:
        if not request.images or self._sees:
            return await self._complete(request)
        if self._sees is None:
            reply = await self._complete(request)
            if sight.was_counted(request, reply):
                self._sees = True
                return reply
            test = await self._complete(sight.eye_test())
            self._sees = sight.passed(test)
            if self._sees:
                return replace(reply, usage=reply.usage + test.usage)
        raise self._no_vision("it takes a picture without a word, and cannot tell its colour")

    async def _complete(self, request: Request) -> Reply:
        refused = self._refused
        while True:
            body = dialect.word(request, self.name, refused)
            response = await self._endpoint.call("chat/completions", body)
            if response.status == 200 and (response.data.get("choices") or _billed(response.data)):
                # Only now is it known that giving those features up was what helped.
                self._refused |= refused
                return _read(response.data, body, dialect.conversation(request, refused))
            if request.images and (refusal := self._picture_refused(response)):
                raise refusal
            if not (feature := _refused_feature(response, body)):
                raise self._failure(response)
            refused |= {feature}

    async def check(self) -> None:
        """List the models. Many servers have no such route, or list names other than they take."""
        try:
            response = await self._endpoint.call("models", timeout=_CHECK_SECONDS)
        except NoResponse:
            response = await self._endpoint.call("models", timeout=4 * _CHECK_SECONDS)
        may_not_list = re.search(r"scope|permission", response.text, re.IGNORECASE)
        if response.status in (401, 403) and not may_not_list:
            raise self._failure(response)

    async def aclose(self) -> None:
        await self._endpoint.aclose()

    def _no_vision(self, evidence: str) -> NoVision:
        return NoVision(
            f"{self.name} at {self._endpoint.url} does not see pictures: name a vision model "
            f"({evidence})"
        )

    def _picture_refused(self, response: Response) -> TrellisError | None:
        # Some servers quote the request after the complaint, and the request has an image.
        complaint = re.split(r"; messages = |data:image/", _complaint(response))[0]
        if response.status not in (200, 400, 404, 415, 422, 500, 501) or any(
            other.search(complaint) for other in (_OVERFLOW, _FILTERED, _BAD_KEY, _NO_CREDIT)
        ):
            return None
        said = f"HTTP {response.status}: {self._endpoint.quote(complaint)}"
        # A name such as llama-vision would match whatever is said of it.
        complaint = re.sub(rf"(?<![\w-]){re.escape(self.name)}(?![\w-])", "", complaint)
        if sight.BAD_PICTURE.search(complaint):
            return BadReply(f"the model server at {self._endpoint.url} refused a picture ({said})")
        return self._no_vision(said) if sight.TEXT_ONLY.search(complaint) else None

    def _failure(self, response: Response) -> TrellisError:
        status, text = response.status, response.text
        server = f"the model server at {self._endpoint.url}"
        said = f"HTTP {status}: {self._endpoint.quote(_complaint(response))}"
        if status in (401, 403) or (status == 400 and _BAD_KEY.search(text)):
            if self._endpoint.has_key:
                return InfrastructureError(f"{server} refused the API key ({said})")
            return InfrastructureError(
                f"{server} wants an API key, and none was given for it: set LLM_APIKEY, or the "
                f"role's own key ({said})"
            )
        if status == 402 or _NO_CREDIT.search(text):
            return InfrastructureError(f"{server} says that the account has no credit ({said})")
        if status == 413 or (status != 429 and _OVERFLOW.search(text)):
            return PromptTooLong(f"the prompt is too long for {self.name} ({said})")
        if status == 400 and _FILTERED.search(text):
            return BadReply(f"{server} declined the prompt ({said})")
        if status == 200:
            doubt = Usage(estimated="error" not in response.data)
            return Unavailable(f"{server} sent no chat completion ({said})", spent=doubt)
        if status in (408, 409, 429) or (status >= 500 and status != 501):
            return Unavailable(f"{server} is failing or busy ({said})", response.retry_after)
        if status in (404, 405, 501) or 300 <= status < 400:
            return InfrastructureError(
                f"{server} does not serve {self.name}: check the name, and the address, which "
                f"usually ends in /v1 ({said})"
            )
        return InfrastructureError(f"{server} refused the request ({said})")


def _refused_feature(response: Response, body: dict[str, Any]) -> str | None:
    if response.status not in (400, 422, 500):
        return None
    # Some servers quote the whole request back, so only the complaint itself is searched.
    complaint = _complaint(response)
    if any(other.search(complaint) for other in (_OVERFLOW, _FILTERED, _BAD_KEY, _NO_CREDIT)):
        return None
    return dialect.blame(body, complaint, guess=response.status != 500)


def _complaint(response: Response) -> str:
    said = response.data.get("error") or response.data.get("detail") or response.data
    if isinstance(said, list):
        return "; ".join(f"{p.get('loc')}: {p.get('msg')}" for p in said if isinstance(p, dict))
    if isinstance(said, dict) and said.get("message"):
        return str(said["message"]) + (f" [{said['param']}]" if said.get("param") else "")
    return said if isinstance(said, str) else response.text or "no body"


def _read(data: dict[str, Any], body: dict[str, Any], sent: Sequence[Message]) -> Reply:
    choices = data.get("choices")
    choice = _mapping(choices[0] if isinstance(choices, list) and choices else None)
    message = _mapping(choice.get("message"))
    text = _text(message.get("content"))
    counted = _billed(data) or Usage()
    prompt = counted.prompt or estimate_prompt(sent)
    thought = _text(message.get("reasoning_content") or message.get("reasoning"))
    completion = counted.completion or estimate(thought + text)
    truncated = choice.get("finish_reason") in ("length", "max_tokens")
    if truncated and not counted.completion:
        completion = body.get("max_tokens") or body.get("max_completion_tokens") or completion
    guessed = (prompt, completion) != (counted.prompt, counted.completion)
    return Reply(visible(text), Usage(prompt, completion, guessed), truncated)


def _billed(data: dict[str, Any]) -> Usage | None:
    usage = _mapping(data.get("usage"))
    prompt, completion, total = (
        int(count) if isinstance(count, int | float) and 0 < count < 1e12 else 0
        for count in (usage.get(f"{part}_tokens") for part in ("prompt", "completion", "total"))
    )
    if prompt:
        # Some servers bill reasoning in the total alone.
        completion = max(completion, total - prompt)
    return Usage(prompt, completion) if prompt or completion else None


def _text(content: object) -> str:
    if isinstance(content, list):
        return "".join(_text(_mapping(part).get("text")) for part in content)
    if isinstance(content, dict):
        content = json.dumps(content, ensure_ascii=False)
    # JSON can carry half a surrogate pair, which no file or terminal can.
    return content.encode("utf-8", "replace").decode() if isinstance(content, str) else ""


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
