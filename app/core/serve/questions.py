"""The queue that chat and MCP questions share, and the errors that clients are shown."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from ..agents.runtime.answer import Answer, Turn
from ..agents.runtime.runner import Runtime
from ..common.errors import TrellisError

_SPARE_THREADS = 32


class Refusal(TrellisError):
    """Why a client gets no answer. The message is fit for that client to read."""

    def __init__(self, status: int, code: str, message: str, id: str | None = None) -> None:
        """`id` is that of a question which the workflow failed, and a person may yet correct."""
        super().__init__(message)
        self.status, self.code, self.id = status, code, id


def new_id() -> str:
    """For one answer. It cannot be guessed, so only whoever got the answer can judge it."""
    return f"chatcmpl-{secrets.token_hex(12)}"


async def make_room(runtime: Runtime, concurrency: int) -> None:
    """Provide for every question in hand, so that none waits for another's slow query."""
    queries = 2 * concurrency  # A query runs to its end even when its client has left.
    threads = ThreadPoolExecutor(queries + _SPARE_THREADS)
    asyncio.get_running_loop().set_default_executor(threads)
    if graph := runtime.toolbox.graph:
        graph.make_room(queries)
        # Or else the first question would survey the graph on the event loop.
        await asyncio.to_thread(runtime.toolbox.schema_for, runtime.system)


class QuestionQueue:
    """Answers `concurrency` questions at once, while up to `queue` more wait in order."""

    def __init__(
        self,
        runtime: Runtime,
        concurrency: int,
        queue: int,
        log: Callable[[str], None],
        record: Callable[[str, str, Answer], None],
    ) -> None:
        """`record` is given each answer, after its id and the question as it was typed."""
        self.capacity = concurrency + queue
        self.log = log
        self._runtime, self._record = runtime, record
        self._turn = asyncio.Semaphore(concurrency)
        self._taken: set[asyncio.Task[Answer]] = set()
        self._closed = False

    def submit(
        self, id: str, question: str, history: Sequence[Turn] = ()
    ) -> "asyncio.Task[Answer]":
        """Raises Refusal, as the task may. Cancel the task if its client leaves."""
        if not question.strip():
            raise Refusal(400, "empty_question", "the question is empty")
        if self._closed:
            raise _stopping()
        if len(self._taken) >= self.capacity:
            self.log("refused: the queue is full")
            raise Refusal(429, "busy", "too many questions are waiting: try again shortly")
        task = asyncio.create_task(self._answer(id, question, history))
        self._taken.add(task)
        task.add_done_callback(self._forget)
        return task

    def close(self) -> None:
        """Refuse every question that has no answer yet."""
        self._closed = True
        for task in self._taken:
            task.cancel()

    def _forget(self, task: "asyncio.Task[Answer]") -> None:
        self._taken.discard(task)
        if not task.cancelled():
            task.exception()  # It is logged, and its client may have left without reading it.

    async def _answer(self, id: str, question: str, history: Sequence[Turn]) -> Answer:
        began = time.monotonic()
        try:
            async with self._turn:
                answer = await self._runtime.ask(question, history=history)
        except asyncio.CancelledError:
            if self._closed:
                raise _stopping() from None
            self.log("dropped: the client left")
            raise
        except TrellisError as error:
            # The cause names servers behind this one, which are not the client's business.
            self.log(f"failed: {error}")
            message = "the model, the graph or a tool is unavailable: see the server's log"
            raise Refusal(502, "unavailable", message) from error
        except Exception as error:
            logging.getLogger(__name__).exception("a question met a bug")
            raise Refusal(500, "internal_error", "the server failed: see its log") from error
        cost = f"{time.monotonic() - began:.2f} s, {answer.usage.total:,} tokens"
        self.log(f"{'no answer' if answer.failure else 'answered'}: {cost}")
        self._record(id, question, answer)
        if answer.failure:
            message = f"{answer.operator} gave no answer: {answer.failure}"
            raise Refusal(422, "no_answer", message, id)
        return answer


def _stopping() -> Refusal:
    return Refusal(503, "stopping", "the server is stopping")
