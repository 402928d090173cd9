"""What every HTTP request passes first: who sent it, and how large it is."""

import asyncio
from hmac import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .address import is_loopback
from .questions import Refusal
from .replies import refuse

HEALTH, PAGE = "/health", "/"
# What containers call their host. Nobody can own a name under `.internal`.
_FROM_CONTAINERS = ("host.docker.internal", "host.containers.internal")
_BODY_SECONDS = 30


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, max_bytes: int) -> None:
        self._app, self._token, self._max_bytes = app, token, max_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] == HEALTH:
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            self._admit(request.headers, scope["path"])
            unread: list[Message] = [{"type": "http.request", "body": await self._body(request)}]
        except Refusal as refusal:
            return await refuse(refusal)(scope, receive, send)
        except ClientDisconnect:
            return

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, replay, send)

    def _admit(self, headers: Headers, path: str) -> None:
        if self._token:
            if path == PAGE:  # It holds no data, and is where a person types the token.
                return
            scheme, _, given = headers.get("authorization", "").partition(" ")
            matches = compare_digest(given.strip().encode(), self._token.encode())
            if scheme.lower() != "bearer" or not matches:
                raise Refusal(401, "invalid_api_key", "the bearer token is missing or wrong")
        # Any web page can make its visitor's browser call loopback. These headers give it away.
        elif not _is_local(headers):
            message = "with no token set, the Host and Origin headers must name loopback"
            raise Refusal(403, "forbidden_origin", message)

    async def _body(self, request: Request) -> bytes:
        body = bytearray()
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                async for part in request.stream():
                    body += part
                    if len(body) > self._max_bytes:
                        limit = f"the limit of {self._max_bytes // 1024:,} KiB"
                        raise Refusal(413, "request_too_large", f"the request passes {limit}")
        except TimeoutError:
            message = f"the request took over {_BODY_SECONDS} s to arrive"
            raise Refusal(408, "request_timeout", message) from None
        return bytes(body)


def _is_local(headers: Headers) -> bool:
    urls = f"//{headers.get('host')}", *headers.getlist("origin")
    try:
        host, *origins = (urlsplit(url).hostname or "" for url in urls)
    except ValueError:
        return False
    return (is_loopback(host) or host in _FROM_CONTAINERS) and all(map(is_loopback, origins))
