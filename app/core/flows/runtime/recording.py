"""Replies of tools and HTTP hosts, kept in a file and found again by their arguments.

The file is JSON Lines: a version, and then one call a line.

    {"trellis_recording": 1}
    {"service": "acme/weather", "arguments": {"city": "Oslo"}, "reply": "Rain."}

It holds no secret. Where hiding one changed the arguments, `key` is the checksum of the call.
"""

import hashlib
import json
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...common.documents import parse_json, require_version
from ...common.errors import InfrastructureError, InputError
from ...common.files import read_text
from ..model.secrets import HIDDEN, hide_secrets, is_secret_name, secrets_in, without_scheme
from .trace import Secrets

MARK, VERSION = "trellis_recording", 1
HTTP = "http"
RAW = "latin-1"
"""The `encoding` of an HTTP reply that is not UTF-8."""

_ALIAS = re.compile(r"SECRET-[0-9a-f]{8}-\d+")
_KEEP_IDS = "id"
"""Under this name the detector passes over ids and checksums, which a replay needs."""


@dataclass(frozen=True)
class Call:
    service: str
    arguments: Any
    """JSON data, with the flow's secret variables already hidden."""
    credentials: tuple[str, ...] = ()
    """What was sent to be let in. A reply may echo it."""


class Recording:
    """Threads may share it. Equal calls that overlap reach the service once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._replies: dict[str, Any] = {}
        self._services: set[str] = set()
        self._fresh: set[str] = set()
        self._aliases: dict[str, str] = {}
        self._lock = threading.Lock()
        self._in_flight: dict[str, threading.Lock] = defaultdict(threading.Lock)
        text = read_text(path) if path.exists() else ""
        lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
        for number, line in lines:
            entry = parse_json(line, str(path), first_line=number)
            if number == lines[0][0]:
                require_version(entry, MARK, VERSION, str(path), "a recording")
            else:
                self._load(entry, f"{path}, line {number}")
        self._lead = "" if not text or text.endswith("\n") else "\n"
        if not lines:
            self._lead += json.dumps({MARK: VERSION}) + "\n"

    def has(self, service: str) -> bool:
        return service in self._services

    def reply(
        self,
        call: Call,
        ask: Callable[[], Any] | None,
        lasting: Callable[[Any], bool] = lambda _: True,
    ) -> Any:
        """The recorded reply, or else what `ask` gives, which is recorded if it is `lasting`.

        None if there is neither. A reply that issued a credential, as a login does, is stored
        without it, so each process asks for that again if it can.
        """
        with self._lock:
            arguments = _replaced(call.arguments, self._aliases)
            key = _key(call.service, arguments)
            in_flight = self._in_flight[key]
        with in_flight:
            known = self._replies.get(key)
            usable = key in self._fresh or not (known is None or _ALIAS.search(json.dumps(known)))
            if usable or ask is None:
                return known
            reply = ask()
            if lasting(reply):
                with self._lock:
                    entry = self._without_secrets(key, call, arguments, reply)
                    if known is None:
                        self._append(entry)
                    self._replies[key] = reply
                    self._fresh.add(key)
            return reply

    def _load(self, entry: Any, place: str) -> None:
        if not isinstance(entry, dict) or any(
            entry.get(name) is None for name in ("service", "arguments", "reply")
        ):
            raise InputError(f"{place}: a recorded call has a service, arguments and a reply")
        service, reply = str(entry["service"]), entry["reply"]
        if service == HTTP and not _is_response(reply):
            raise InputError(f"{place}: an HTTP reply has a status, and may have headers and text")
        self._replies[str(entry.get("key") or _key(service, entry["arguments"]))] = reply
        self._services.add(service)

    def _without_secrets(self, key: str, call: Call, arguments: Any, reply: Any) -> dict[str, Any]:
        sent = Secrets()
        for secret in (*call.credentials, *_credentials_in(arguments)):
            sent.add(secret)
        reply = sent.hide(reply)
        # An alias stands for the credential in later calls too, so that those are found again.
        for number, issued in enumerate(_credentials_in(reply)):
            self._aliases.setdefault(issued, f"SECRET-{key[:8]}-{number}")
        shown = hide_secrets(sent.hide(arguments))
        entry = {"service": call.service, "arguments": shown}
        entry["reply"] = _replaced(reply, self._aliases)
        return entry if shown == arguments else entry | {"key": key}

    def _append(self, entry: dict[str, Any]) -> None:
        line = f"{self._lead}{json.dumps(entry, ensure_ascii=False)}\n"
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab", buffering=0) as file:
                file.write(line.encode(errors="backslashreplace"))
        except OSError as error:
            raise InfrastructureError(
                f"{self.path}: cannot be written: {error.strerror or error}"
            ) from error
        self._lead = ""
        self._services.add(entry["service"])


def _key(service: str, arguments: Any) -> str:
    return hashlib.sha256(json.dumps([service, arguments], sort_keys=True).encode()).hexdigest()


def _is_response(reply: Any) -> bool:
    kinds = {"status": int, "headers": dict, "text": str, "encoding": str}
    fits = isinstance(reply, dict) and all(type(v) is kinds.get(k) for k, v in reply.items())
    return fits and "status" in reply and reply.get("encoding", RAW) == RAW


def _texts(value: Any, name: str = "") -> Iterable[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict | list):
        members = value.items() if isinstance(value, dict) else ((name, one) for one in value)
        for key, member in members:
            yield from _texts(member, str(key))


def _credentials_in(value: Any) -> list[str]:
    """Secrets by their name or shape. A short one could also be a word of the reply."""
    found = (
        secret
        for name, text in _texts(value)
        for secret in (*secrets_in(text, _KEEP_IDS), *_whole(name, text))
        if len(secret) >= _shortest(secret) and HIDDEN not in secret and not _ALIAS.search(secret)
    )
    return list(dict.fromkeys(found))


def _shortest(secret: str) -> int:
    if not re.search(r"\d", secret):
        return 16
    return 6 if re.search(r"[A-Za-z]", secret) else 8


def _whole(name: str, text: str) -> list[str]:
    return [without_scheme(text)] if is_secret_name(name, text) else []


def _replaced(value: Any, aliases: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(member, aliases) for key, member in value.items()}
    if isinstance(value, list):
        return [_replaced(member, aliases) for member in value]
    for secret in sorted(aliases, key=len, reverse=True) if isinstance(value, str) else ():
        value = value.replace(secret, aliases[secret])
    return value
