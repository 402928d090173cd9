"""All the routes on one port, until a signal stops them."""

import asyncio
import socket
from types import FrameType
from typing import Any

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from uvicorn.protocols.http.h11_impl import H11Protocol

from . import chat
from .address import url_of
from .guard import HEALTH, Guard
from .questions import QuestionQueue, Refusal
from .replies import refuse, reply

_GRACE_SECONDS = 25  # Under the 30 that container platforms wait before they kill.
_SPARE_CONNECTIONS = 512
_HEADER_SECONDS = 10
_OFFERED = "GET /, POST /v1/chat/completions, POST /v1/feedback, GET /v1/models and POST /mcp"


async def serve_http(
    questions: QuestionQueue,
    routes: list[Route],
    mcp: MCPServer[Any],
    listener: socket.socket,
    token: str | None,
    max_bytes: int,
) -> None:
    config = uvicorn.Config(
        Guard(_application(routes, mcp, max_bytes), token, max_bytes),
        http=_TimedHeaders,
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        limit_concurrency=questions.capacity + _SPARE_CONNECTIONS,
        # Longer than clients keep an idle connection, so that none writes to one that is closing.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_GRACE_SECONDS + 2,
    )
    await _Server(config, questions).serve([listener])


def _application(routes: list[Route], mcp: MCPServer[Any], max_bytes: int) -> Starlette:
    # With no sessions, nothing is kept between requests that one client could reach of another's.
    mcp_app = mcp.streamable_http_app(
        stateless_http=True,
        json_response=True,
        json_cancel_on_disconnect=True,
        max_request_body_size=max_bytes,
        # The guard does this for every route.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )

    async def health(_: Request) -> Response:
        return reply({"status": "ok"})

    async def refused(_: Request, error: Any) -> Response:
        return refuse(error)

    async def lost(_: Request, error: Any) -> Response:
        response = refuse(Refusal(error.status_code, "no_route", f"this server offers {_OFFERED}"))
        response.headers.update(error.headers or {})
        return response

    return Starlette(
        routes=[
            *routes,
            Route("/mcp", mcp_app, methods=["POST"]),
            Route(HEALTH, health),
        ],
        exception_handlers={Refusal: refused, HTTPException: lost},
        lifespan=lambda _: mcp.session_manager.run(),
    )


class _TimedHeaders(H11Protocol):
    """Closes a connection whose headers are slow to arrive. Uvicorn would wait for ever."""

    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._time()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        self._time()

    def _time(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self._timer = self._timer or self.loop.call_later(_HEADER_SECONDS, self.transport.close)
        elif self._timer:
            self._timer.cancel()
            self._timer = None


class _Server(uvicorn.Server):
    """A signal is the usual way to stop, so it ends in status 0 and every client gets a reply."""

    def __init__(self, config: uvicorn.Config, questions: QuestionQueue) -> None:
        super().__init__(config)
        self._questions = questions
        self._loop = asyncio.get_running_loop()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        for url in map(url_of, sockets or ()):
            others = f"chat at {url}/v1 (model {chat.MODEL}) and MCP at {url}/mcp"
            self._questions.log(f"serving a page at {url}/ with {others}")

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._questions.log(f"stopping: questions in hand get {_GRACE_SECONDS} s, or Ctrl-C again")
        self._loop.call_later(_GRACE_SECONDS, self._questions.close)
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self.should_exit:
            self._loop.call_soon_threadsafe(self._questions.close)
        self.should_exit = True
