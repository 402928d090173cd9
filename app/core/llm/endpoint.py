"""HTTP to one OpenAI-compatible server. Its key goes nowhere else, and into no message.

This speaks the protocol through aiohttp and not the OpenAI SDK, which takes about seven times
the CPU for each call: too much to keep a fast server busy.
"""

import asyncio
import errno
import json
import re
import time
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from .model import Unavailable, Usage

_CONNECT_SECONDS = 10
# Shorter than servers keep an idle connection, so that we never write to one that is closing.
_IDLE_SECONDS = 2


@dataclass(frozen=True)
class Response:
    status: int
    data: dict[str, Any]
    """Empty unless the body was a JSON object."""
    text: str
    retry_after: float | None


class NoResponse(Unavailable):
    """The server took the request, and then fell silent or hung up."""


class Endpoint:
    def __init__(self, url: str, key: str | None, timeout: float) -> None:
        parts = urlsplit(url)
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        self.url = f"{parts.scheme}://{parts.netloc}{path}"
        self.has_key = bool(key)
        self._query = f"?{parts.query}" if parts.query else ""
        self._secrets = [secret for secret in (key, parts.query) if secret]
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._timeout = timeout
        self._proxy = _proxy_for(parts.scheme, parts.hostname or "")
        self._sessions: dict[
            asyncio.AbstractEventLoop, tuple[aiohttp.ClientSession, AsyncGenerator[None, None]]
        ] = {}

    async def call(
        self, route: str, body: dict[str, Any] | None = None, timeout: float | None = None
    ) -> Response:
        """POST a body, or GET. Raises Unavailable unless some response arrives whole."""
        seconds = timeout or self._timeout
        session = await self._session()
        try:
            async with session.request(
                "POST" if body else "GET",
                f"{self.url}/{route}{self._query}",
                json=body,
                proxy=self._proxy,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(seconds, sock_connect=min(seconds, _CONNECT_SECONDS)),
            ) as response:
                text = (await response.read()).decode("utf-8-sig", "replace")
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            refused = error.errno == errno.ECONNREFUSED
            cause = "connection refused" if refused else self.quote(error)
            raise Unavailable(f"cannot reach the model server at {self.url}: {cause}") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            slow = isinstance(error, TimeoutError)
            cause = f"within {seconds:g} s" if slow else f"({self.quote(error)})"
            message = f"the model server at {self.url} did not answer {cause}"
            raise NoResponse(message, spent=Usage(estimated=True)) from None
        # A key too short to be a secret, such as "none", may well be a word of the reply.
        for secret in self._secrets:
            text = text.replace(secret, "[key]") if len(secret) >= 16 else text
        return Response(response.status, _object(text), text, _retry_after(response.headers))

    def quote(self, said: object) -> str:
        """What a server or library said, as one short line that holds no secret."""
        text = str(said)
        for secret in self._secrets:
            edge = r"(?<![A-Za-z0-9])" if len(secret) < 8 else ""
            text = re.sub(edge + re.escape(secret), "[key]", text)
        text = " ".join(re.sub(r"\S*\*{4,}\S*", "[key]", text).split())
        return text if len(text) <= 300 else f"{text[:300]}..."

    async def aclose(self) -> None:
        if entry := self._sessions.get(asyncio.get_running_loop()):
            await entry[1].aclose()

    async def _session(self) -> aiohttp.ClientSession:
        """A session belongs to one event loop, and callers may bring a new loop at any time."""
        loop = asyncio.get_running_loop()
        if loop not in self._sessions:
            connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS)
            session = aiohttp.ClientSession(connector=connector, headers=self._headers)
            closer = self._close_with(loop, session)
            self._sessions[loop] = session, closer
            await anext(closer)
        return self._sessions[loop][0]

    async def _close_with(
        self, loop: asyncio.AbstractEventLoop, session: aiohttp.ClientSession
    ) -> AsyncGenerator[None, None]:
        # An ending loop finalizes its open generators, which is the only such hook that it has.
        try:
            yield
        finally:
            del self._sessions[loop]
            await session.close()


def _proxy_for(scheme: str, host: str) -> str | None:
    if host in ("localhost", "::1") or host.startswith("127.") or proxy_bypass(host):
        return None
    return getproxies().get(scheme)


def _object(text: str) -> dict[str, Any]:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return data if isinstance(data, dict) else {}


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("Retry-After", "").strip()
    if not value:
        return None
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
