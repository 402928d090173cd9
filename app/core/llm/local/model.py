"""The local model as a Model. One thread prepares it, loads it and runs every call."""

import asyncio
import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import closing, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from ...common.errors import InfrastructureError, MissingExtra, require
from ..model import Model, NoVision, Reply, Request

_MOST_THREADS = 8


class LocalModel(Model):
    local = True

    def __init__(
        self, name: str, *, threads: int, context: int, announce: Callable[[str], None]
    ) -> None:
        self.name = name
        self._settings = name, threads or default_threads(), context, announce
        self._worker: _Worker | None = None

    async def check(self) -> None:
        await asyncio.wrap_future(self._started().submit(None))

    async def complete(self, request: Request) -> Reply:
        if request.images:
            raise NoVision(
                f"the local model {self.name} reads only text: "
                "give --endpoint and --model for a server that has a vision model"
            )
        reply: Reply = await asyncio.wrap_future(self._started().submit(request))
        return reply

    async def aclose(self) -> None:
        if worker := self._worker:
            self._worker = None
            worker.stop()
            await asyncio.to_thread(worker.wait)

    def _started(self) -> "_Worker":
        if not self._worker or self._worker.stopping.is_set():
            self._worker = _Worker(*self._settings)
            # Also runs at exit, which must not pull llama.cpp from under a running step.
            weakref.finalize(self, self._worker.wait)
        return self._worker


class _Worker:
    def __init__(
        self, name: str, threads: int, context: int, announce: Callable[[str], None]
    ) -> None:
        self.stopping = threading.Event()
        self._inbox: SimpleQueue[tuple[Request | None, Future[Any]] | None] = SimpleQueue()
        self._open: set[Future[Any]] = set()
        self._failure: BaseException | None = None
        self._computing = False
        arguments = name, threads, context, announce
        self._thread = threading.Thread(target=self._run, args=arguments, daemon=True)
        self._thread.start()

    def submit(self, request: Request | None) -> Future[Any]:
        """With no request, the future only says that the model has loaded."""
        future: Future[Any] = Future()
        self._open.add(future)
        future.add_done_callback(self._open.discard)
        self._inbox.put((request, future))
        self._fail_open_calls()
        return future

    def stop(self) -> None:
        self.stopping.set()
        self._inbox.put(None)

    def wait(self) -> None:
        """Stop, and wait for llama.cpp to return. A stalled download is not waited for."""
        self.stop()
        if threading.current_thread() is not self._thread:
            self._thread.join(None if self._computing else 2)

    def _run(self, name: str, threads: int, context: int, announce: Callable[[str], None]) -> None:
        failure: BaseException = InfrastructureError("the local model was closed")
        try:
            _require_extra()
            from .prepare import Progress, prepare

            path = prepare(name, threads, Progress(announce, self.stopping.is_set))
            announce(f"Loading the local model {name}.")
            self._computing = True
            self._serve(path, threads, context)
        except Exception as error:  # noqa: BLE001  Raised again in every caller.
            failure = error
        self.stopping.set()
        self._failure = failure
        self._fail_open_calls()

    def _serve(self, path: Path, threads: int, context: int) -> None:
        from .engine import BATCH, SEQUENCES, Engine
        from .llama import Llama

        llama = Llama(
            path,
            threads=threads,
            cells=context,
            sequences=SEQUENCES,
            batch=BATCH,
            stopping=self.stopping.is_set,
        )
        with closing(llama):
            engine = Engine(llama)
            while not self.stopping.is_set():
                if engine.busy and self._inbox.empty():
                    engine.step()
                elif call := self._inbox.get():
                    request, future = call
                    if request:
                        engine.add(request, future)
                    else:
                        with suppress(InvalidStateError):
                            future.set_result(None)

    def _fail_open_calls(self) -> None:
        for future in list(self._open) if self._failure else ():
            with suppress(InvalidStateError):
                future.set_exception(self._failure)


def _require_extra() -> None:
    try:
        for module in ("llama_cpp", "gguf", "huggingface_hub"):
            require(module, extra="local")
    except MissingExtra as error:
        # Most who get here meant to use a server, and would compile llama.cpp for nothing.
        raise MissingExtra(
            "no model server is set: give --endpoint URL and --model NAME (LLM_ENDPOINT and "
            f"LLM_NAME), or --model NAME with OPENAI_API_KEY. To run a model here instead, {error}"
        ) from error


def default_threads() -> int:
    """Memory, not cores, limits llama.cpp beyond a few threads, and spare ones only spin."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = cores or 1
    return cores if cores <= 4 else min(max(cores // 2, 4), _MOST_THREADS)
