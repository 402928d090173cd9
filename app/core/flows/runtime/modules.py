"""Modules that Dify's sandbox has and Monty lacks, served from outside the sandbox.

Each function takes and gives plain data. Only `requests` reaches anything, and it goes the way of
an HTTP node: to allowed hosts, through the recording.
"""

import json
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any
from urllib import parse

from .trace import NodeFailed

Send = Callable[..., tuple[int, dict[str, str], bytes]]

_METHODS = ("get", "head", "post", "put", "patch", "delete")
_ERRORS = ("RequestException", "ConnectionError", "HTTPError", "Timeout")
_LEVELS = {"DEBUG": 10, "INFO": 20, "WARNING": 30, "ERROR": 40, "CRITICAL": 50}
_LOGGING = ("debug", "info", "warning", "error", "exception", "critical", "setLevel", "basicConfig")
_URLS = ("quote", "quote_plus", "unquote", "unquote_plus", "urlencode", "urljoin", "parse_qs")
_LONGEST_WAIT = 60


@dataclass
class Response:
    status_code: int
    headers: dict[str, str]
    content: bytes
    text: str
    ok: bool
    url: str

    def json(self) -> Any:
        return json.loads(self.text)

    def raise_for_status(self) -> None:
        if not self.ok:
            raise OSError(f"{self.status_code} Error for url: {self.url}")


def _nothing(*_: Any, **__: Any) -> None:
    """A log line would go nowhere on Dify either."""


def host_modules(monty: Any, send: Send) -> dict[str, Any]:
    """For `Monty.checkout`. `send` takes a method, a URL and httpx's names for the rest."""
    module = monty.ExternalModule

    def request(method: str, url: str, params: Any = None, **given: Any) -> Any:
        seconds = given.pop("timeout", None)
        seconds = min(seconds, _LONGEST_WAIT) if type(seconds) in (int, float) else _LONGEST_WAIT
        verify, data = bool(given.pop("verify", True)), given.pop("data", None)
        headers = {str(k): str(v) for k, v in (given.pop("headers", None) or {}).items()}
        body = {"json": given.pop("json", None), "params": params, "headers": headers}
        body["data" if isinstance(data, Mapping) else "content"] = data
        if given:
            raise NotImplementedError(f"requests is served without {', '.join(given)}")
        try:
            status, received, content = send(
                method.upper(), url, timeout=(seconds,) * 3, verify=verify, **body
            )
        except NodeFailed as error:
            raise OSError(str(error)) from error
        received |= {name.title(): value for name, value in received.items()}
        text = content.decode(errors="replace")
        response = Response(status, received, content, text, status < 400, url)
        return monty.ClassInstance(response, eager_attrs="all", allowed_methods="all")

    errors = dict.fromkeys(_ERRORS, OSError)  # What they all derive from in requests.
    verbs = {name: partial(request, name) for name in _METHODS}
    silent = dict.fromkeys(_LOGGING, _nothing)
    logger = monty.ClassInstance(SimpleNamespace(**silent), allowed_methods=_LOGGING)
    return {
        "requests": module({"request": request, "exceptions": module(errors), **verbs, **errors}),
        "logging": module({**silent, **_LEVELS, "getLogger": lambda *_: logger}),
        "urllib": module({"parse": module({name: getattr(parse, name) for name in _URLS})}),
        "uuid": module({"uuid4": lambda: str(uuid.uuid4())}),
    }
