"""Keeping questions and feedback in the log. Feedback is only written down: none of it is run."""

from collections.abc import Callable
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ..agents.runtime.answer import Answer
from ..common.errors import InfrastructureError
from ..store.feedback import Asked, Feedback, Log
from .questions import Refusal
from .replies import parse, reply

_REPLY_CHARS = 4000
_SHORTEST_SECRET = 8  # A shorter token would be found in ordinary words.


class _Sent(Feedback, extra="forbid"):
    """A correction under a misspelt key would otherwise be lost without a word."""


class Recorder:
    """With no path it keeps nothing, and tells those who send feedback so."""

    def __init__(self, path: Path | None, token: str | None, warn: Callable[[str], None]) -> None:
        self._log = Log(path) if path else None
        self._secret = token if token and len(token) >= _SHORTEST_SECRET else None
        self._warn = warn

    def record(self, id: str, typed: str, answer: Answer) -> None:
        if self._log is None:
            return
        question = answer.question or typed
        asked = Asked(
            id=id,
            question=self._hidden(question),
            typed=self._hidden(typed) if typed.strip() != question.strip() else None,
            status="failed" if answer.failure else answer.status,
            queries=tuple(map(self._hidden, answer.queries)),
            text=self._hidden(answer.text)[:_REPLY_CHARS],
        )
        try:
            self._log.append(asked)
        except InfrastructureError as error:  # The answer is still worth giving.
            self._warn(f"not logged: {error}")

    def route(self) -> Route:
        return Route("/v1/feedback", self._receive, methods=["POST"])

    async def _receive(self, request: Request) -> Response:
        sent = parse(_Sent, await request.body())
        if self._log is None:
            message = "feedback is not being kept: the server was started without --log"
            raise Refusal(409, "no_log", message)
        if sent.id not in self._log.ids:
            raise Refusal(404, "unknown_answer", "id: the log has no answer with this id")
        sent.cypher, sent.answer = (x and self._hidden(x) for x in (sent.cypher, sent.answer))
        try:
            self._log.append(sent)
        except InfrastructureError as error:
            self._warn(f"not logged: {error}")
            raise Refusal(507, "not_kept", "the server cannot write its log") from error
        return reply({"id": sent.id, "kept": True})

    def _hidden(self, text: str) -> str:
        """A person may paste the token into the wrong box."""
        return text.replace(self._secret, "[token]") if self._secret else text
