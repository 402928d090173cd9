"""A stored workflow, ready to be asked from any thread or event loop."""

import asyncio
import atexit
import threading
from collections.abc import Collection, Coroutine, Sequence
from concurrent.futures import Future
from contextlib import AsyncExitStack, suppress
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar

from ...common.errors import InputError
from ...glossary.loading import AnyGlossary, with_glossary
from ...graphdb.base import GraphDb
from ...graphdb.open import open_graph
from ...llm.model import Model
from ...llm.roles import open_models
from ..reader import read_system
from ..system import AgentSystem
from .answer import Answer, Turn
from .external_tools import open_toolbox
from .runner import Runtime

T = TypeVar("T")


def load_workflow(
    path: str | PathLike[str],
    graph: GraphDb | str | PathLike[str] | None = None,
    *,
    model: Model | str | None = None,
    endpoint: str | None = None,
    allow_tools: Collection[str] = (),
    glossary: AnyGlossary | None = None,
    strong_model: Model | str | None = None,
) -> "Workflow":
    """Open a workflow file, or the winner in a run folder.

    The models default to those in the settings. `glossary` replaces the workflow's own.
    """
    system = read_system(Path(path))
    return Workflow(system, graph, model, endpoint, allow_tools, glossary, strong_model)


def _turns(history: Sequence[Answer | tuple[str, str]]) -> list[Turn]:
    if not all(
        isinstance(x, Answer) or (isinstance(x, tuple | list) and len(x) == 2) for x in history
    ):
        raise InputError("the history is a list of earlier answers, or of (question, reply) pairs")
    return [Turn(x.question, x.text) if isinstance(x, Answer) else Turn(*x) for x in history]


class Workflow:
    """Made by `load_workflow`. It only ever reads the graph.

    It keeps an event loop of its own, so `ask` also works where one is running, as in a notebook.
    """

    def __init__(
        self,
        system: AgentSystem,
        graph: GraphDb | str | PathLike[str] | None,
        model: Model | str | None,
        endpoint: str | None,
        allow_tools: Collection[str],
        glossary: AnyGlossary | None = None,
        strong: Model | str | None = None,
    ) -> None:
        self.system = system
        self._opened = AsyncExitStack()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="trellis", daemon=True)
        self._thread.start()
        atexit.register(self._close_at_exit)
        try:
            opening = self._open(system, graph, model, endpoint, allow_tools, glossary, strong)
            self._runtime = self._wait(opening)
        except BaseException:
            self.close()
            raise

    def ask(self, question: str, history: Sequence[Answer | tuple[str, str]] = ()) -> Answer:
        """`history` holds the earlier answers of a conversation, or its questions with their
        replies, oldest first. A follow-up is completed from them."""
        return self._wait(self._runtime.ask(question, history=_turns(history)))

    async def aask(self, question: str, history: Sequence[Answer | tuple[str, str]] = ()) -> Answer:
        asking = self._runtime.ask(question, history=_turns(history))
        return await asyncio.wrap_future(self._submit(asking))

    def close(self) -> None:
        """Release what `load_workflow` opened. A graph or model that was passed in stays open."""
        if self._loop.is_closed():
            return
        atexit.unregister(self._close_at_exit)
        self._wait(self._shut())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _close_at_exit(self) -> None:
        """For a script that never closes it. In a forked child the loop's thread is gone."""
        if self._thread.is_alive():
            # Closing the local model may start a thread, which Python refuses at exit.
            with suppress(RuntimeError):
                self.close()

    async def _open(
        self,
        system: AgentSystem,
        graph: GraphDb | str | PathLike[str] | None,
        model: Model | str | None,
        endpoint: str | None,
        allow_tools: Collection[str],
        glossary: AnyGlossary | None,
        strong: Model | str | None,
    ) -> Runtime:
        if isinstance(graph, str | PathLike):
            graph = self._opened.enter_context(open_graph(graph))
        if glossary is not None:
            if graph is None:
                raise InputError("a glossary describes a graph: give the graph too")
            graph = with_glossary(graph, glossary)
        toolbox = await self._opened.enter_async_context(open_toolbox(system, graph, allow_tools))
        if not isinstance(model, Model) or isinstance(strong, str):
            name, strong_name = (x if isinstance(x, str) else None for x in (model, strong))
            endpoints = [endpoint] if endpoint else ()
            opened = open_models(model=name, endpoints=endpoints, strong_model=strong_name)
            self._opened.push_async_callback(opened.aclose)
            model = model if isinstance(model, Model) else opened.executor
            strong = strong if isinstance(strong, Model) else opened.strong
        return await Runtime(system, model, toolbox, strong).checked()

    async def _shut(self) -> None:
        await self._opened.aclose()
        for task in (unfinished := asyncio.all_tasks() - {asyncio.current_task()}):
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)

    def _submit(self, work: Coroutine[Any, Any, T]) -> "Future[T]":
        if self._loop.is_closed():
            work.close()
            raise InputError("the workflow is closed")
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        future = self._submit(work)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C, the model should not go on.
