"""Runs a flow's Python, JavaScript and Jinja in other processes: no files, no network, bounded."""

import builtins
import codecs
import json
import math
import re
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from ...common.errors import InfrastructureError, require
from .modules import Send, host_modules
from .trace import CannotRun, NodeFailed

MEMORY = 256 * 2**20
_INTERPRETER = 64 * 2**20
# Dify's runner imports these two beside the code, and real code relies on that.
_CALL = """
import json
from base64 import b64decode
json.dumps({}main(**json.loads(_inputs)))"""
_OF_NODE = re.compile(
    r"ReferenceError: '?(require|process|Buffer|fetch|URL\w*|Intl|crypto|Text..coder|setTimeout)\b"
)
_NOT_IN_MONTY = (ImportError, NotImplementedError)
_GAP = re.compile(
    r"^AttributeError: (module |type object |'(type|module)' object)"
    r"|^TypeError: (JSON(De|En)coder.* unexpected keyword|.*(not yet support|Monty does not))"
)


class UnexpectedInput(NodeFailed):
    """Code or a template failed in a way that other inputs of the same types might not cause."""


class Sandbox:
    """Starts its workers when they are first needed. Threads may share it."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._cleanup = ExitStack()
        self._starting, self._working = threading.Lock(), threading.Lock()
        self._pool: Any = None
        self._worker: subprocess.Popen[bytes] | None = None

    def close(self) -> None:
        self._cleanup.close()

    def call_main(self, code: str, inputs: Mapping[str, Any], send: Send) -> dict[str, Any]:
        """What the code's `main` returns, after a trip through JSON as on Dify.

        `send` makes the calls of `requests`.
        """
        monty = require("pydantic_monty", extra="flow")
        with self._starting:
            if self._pool is None:
                pool = monty.Monty(request_timeout=2 * self._seconds + 5)
                self._pool = self._cleanup.enter_context(pool)
        limits = {
            "max_feed_duration_secs": self._seconds,
            "max_total_sleep_secs": self._seconds,
            "max_memory": MEMORY,
        }
        call = _CALL.format("await " if re.search(r"^async\s+def\s+main\b", code, re.M) else "")
        try:
            modules = host_modules(monty, send)
            with self._pool.checkout(limits=limits, external_modules=modules) as session:
                text = session.feed_run(
                    code + call,
                    inputs={"_inputs": json.dumps(inputs)},
                    print_callback=monty.CollectString(),
                )
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
            raise _failure(error, code) from error
        except monty.MontyError as error:
            raise NodeFailed(f"the sandbox stopped the code: {error}") from error
        return _returned(text)

    def call_javascript(self, code: str, inputs: Mapping[str, Any]) -> dict[str, Any]:
        require("quickjs", extra="flow")
        reply = self._ask_worker("the code", "javascript", code, inputs)
        if "error" not in reply:
            return _returned(reply["text"])
        message = reply["error"].removeprefix("JSException: ").partition("\n")[0]
        if _OF_NODE.match(message):
            raise CannotRun(f"the sandbox has JavaScript without Node.js: {message}")
        of_input = re.search(r"JSON|unexpected token|of (null|undefined)", message)
        raise (UnexpectedInput if of_input else NodeFailed)(message)

    def render(self, template: str, variables: Mapping[str, Any]) -> str:
        reply = self._ask_worker("the template", "jinja", template, variables)
        if "error" in reply:
            kind = UnexpectedInput if reply["error"].startswith("UndefinedError") else NodeFailed
            raise kind(f"the template failed: {reply['error']}")
        return reply["text"]

    def _ask_worker(self, what: str, *job: Any) -> dict[str, str]:
        request = json.dumps(job).encode() + b"\n"
        with self._working:
            worker = self._worker = self._worker or self._start_worker()
            assert worker.stdin and worker.stdout
            timer = threading.Timer(self._seconds, worker.kill)
            timer.start()
            with suppress(OSError):
                worker.stdin.write(request)
                worker.stdin.flush()
            line = worker.stdout.readline()
            timer.cancel()
            if not line.endswith(b"\n"):
                self._worker = None
                raise NodeFailed(
                    f"{what} passed its time limit ({self._seconds:g} s) or its memory limit"
                )
        return json.loads(line)

    def _start_worker(self) -> "subprocess.Popen[bytes]":
        script = Path(__file__).with_name("worker.py")
        limits = (MEMORY + _INTERPRETER, math.ceil(self._seconds))
        worker = subprocess.Popen(
            [sys.executable, "-P", script, *map(str, limits)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._cleanup.enter_context(suppress(BrokenPipeError))
        self._cleanup.enter_context(worker)
        self._cleanup.callback(worker.kill)
        assert worker.stdout
        if not worker.stdout.readline():
            raise InfrastructureError("the process for templates and JavaScript did not start")
        return worker


def _returned(text: str) -> dict[str, Any]:
    result = json.loads(text)
    if not isinstance(result, dict):
        raise NodeFailed(f"main must return a dict, not {type(result).__name__}")
    return result


def _failure(error: Any, code: str) -> NodeFailed | CannotRun:
    cause, lines = error.exception(), code.split("\n")
    frames = [frame for frame in error.traceback() if frame.line <= len(lines)]
    message = error.display("type-msg") + (f" (line {frames[-1].line})" if frames else "")
    if isinstance(cause, _NOT_IN_MONTY) or _python_has(message):
        return CannotRun(f"the sandbox has only part of Python: {message}")
    deliberate = not frames or re.search(r"\braise\b", lines[frames[-1].line - 1])
    if not deliberate and (isinstance(cause, LookupError | ValueError) or "NoneType" in message):
        return UnexpectedInput(message)
    return NodeFailed(message)


def _python_has(message: str) -> bool:
    """Whether what the error misses is in real Python, so that the code is not at fault."""
    if found := re.match(r"NameError: name '(\w+)'", message):
        return hasattr(builtins, found[1])
    if found := re.match(r"AttributeError: '(\w+)' object has no attribute '(\w+)'", message):
        kind = getattr(builtins, found[1], None)
        if isinstance(kind, type) and hasattr(kind, found[2]):
            return True
    if found := re.match(r"LookupError: unknown encoding: ([\w-]+)", message):
        with suppress(LookupError):
            return bool(codecs.lookup(found[1]))
    return bool(_GAP.match(message))
