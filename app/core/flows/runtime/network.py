"""HTTP for flows. Every request, redirects included, must name a host that the user allowed."""

from collections.abc import Sequence
from typing import Any

import httpx

from ...common.errors import InputError
from .trace import CannotRun, NodeFailed, Secrets

_LARGEST = 10 * 2**20  # Dify's limit on a response.
_REDIRECTS = 10
_PORTS = {"http": 80, "https": 443}
_HARMLESS = ("accept", "accept-encoding", "content-length", "content-type", "host", "user-agent")
_NO_ANSWER = (httpx.TimeoutException, httpx.NetworkError, httpx.RemoteProtocolError)


class Unreachable(NodeFailed):
    """The host did not answer."""

    kind = ""
    """The message without its details, which may quote a URL."""


class Network:
    def __init__(self, hosts: Sequence[str], secrets: Secrets) -> None:
        self._allowed = [_host_and_port(host) for host in hosts]
        self._secrets = secrets

    def request(
        self, method: str, url: httpx.URL, *, timeout: Sequence[float], verify: bool, **body: Any
    ) -> tuple[httpx.Response, bytes]:
        """The last response and its content. `timeout` is for connecting, reading and writing."""
        connect, read, write = timeout
        limits = httpx.Timeout(connect, read=read, write=write)
        try:
            # trust_env would add the user's own logins, from .netrc, to a stranger's flow.
            with httpx.Client(timeout=limits, verify=verify, trust_env=False) as client:
                return self._follow(client, client.build_request(method, url, **body))
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            kind = f"the request failed: {type(error).__name__}"
            if not isinstance(error, _NO_ANSWER):
                raise NodeFailed(f"{kind}: {error}") from error
            unreachable = Unreachable(f"{kind}: {error}")
            unreachable.kind = kind
            raise unreachable from error

    def _follow(self, client: httpx.Client, request: httpx.Request) -> tuple[httpx.Response, bytes]:
        for name, value in (*request.headers.items(), *request.url.params.multi_items()):
            self._secrets.add_field(name, value)
        self.admit(request.url)
        for _ in range(_REDIRECTS + 1):
            response = client.send(request, stream=True)
            try:
                if response.next_request is None:
                    for cookie in response.headers.get_list("set-cookie"):
                        self._secrets.add_field("cookie", cookie.split(";")[0].partition("=")[2])
                    return response, _content(response)
            finally:
                response.close()
            previous, request = request.url, response.next_request
            self.admit(request.url)
            if request.url.netloc != previous.netloc:
                for name in set(request.headers) - set(_HARMLESS):
                    del request.headers[name]
        raise NodeFailed(f"the request was redirected more than {_REDIRECTS} times")

    def admit(self, url: httpx.URL) -> None:
        port = url.port or _PORTS.get(url.scheme)
        for host, allowed_port in self._allowed:
            named = url.host == host or (host.startswith("*.") and url.host.endswith(host[1:]))
            if named and allowed_port in (None, port) and url.scheme in _PORTS:
                return
        place = url.netloc.decode()
        raise CannotRun(f"HTTP to {place} is not allowed: to allow it, pass --allow-host {place}")


def _host_and_port(text: str) -> tuple[str, int | None]:
    # A scheme with no default port, so that an explicit 80 or 443 is kept.
    wildcard, name = ("*.", text[2:]) if text.startswith("*.") else ("", text)
    try:
        url = httpx.URL("any://" + name.split("://")[-1].lower())
    except httpx.InvalidURL:
        url = httpx.URL()
    if not url.host or "*" in name or url.path.strip("/"):
        raise InputError(f"{text!r} is not a host: give NAME, NAME:PORT or *.DOMAIN")
    return wildcard + url.host, url.port


def _content(response: httpx.Response) -> bytes:
    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > _LARGEST:
            raise NodeFailed(f"the response is larger than {_LARGEST // 2**20} MB")
    return bytes(content)
