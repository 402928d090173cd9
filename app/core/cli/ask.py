"""trellis ask"""

import io
import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from . import options as o
from .groups import AnsweringModels, ReadOnlyGraph, with_groups
from .output import emit_json, note, say, table

if TYPE_CHECKING:
    from ..agents.runtime.answer import Answer

_FAREWELLS = ("exit", "quit", "bye")


@with_groups
def command(
    workflow: o.WorkflowFile,
    question: Annotated[
        str | None, Argument(help="The question, in words. With none, a conversation opens.")
    ] = None,
    *,
    source: ReadOnlyGraph,
    models: AnsweringModels,
    allow_tool: o.AllowTool = None,
    json: o.Json = False,
) -> None:
    """Answer one question with a workflow, or hold a conversation."""
    import asyncio

    from ..agents.runtime.answer import Turn
    from ..common.errors import InputError, TrellisError
    from ..jobs.ask import open_runtime
    from ..jobs.inputs import Inputs

    if question is not None and not question.strip():
        raise InputError("the question is empty")

    async def talk() -> None:
        async with Inputs() as inputs:
            runtime = await open_runtime(inputs, workflow, source, models, allow_tool or ())
            history: list[Turn] = []
            while asked := question or await _next_question():
                answer = await runtime.ask(asked, history=history)
                history.append(Turn(answer.question, answer.text))
                failure = f"{answer.operator} gave no answer: {answer.failure}"
                if json:
                    emit_json(answer.summary() | ({} if question else answer.details()))
                elif not answer.failure:
                    _show(answer, asked, in_full=not question or _is_for_a_person(answer))
                if answer.failure and question:
                    raise TrellisError(failure)
                if answer.failure:
                    note(failure)
                if question:
                    return

    asyncio.run(talk())


async def _next_question() -> str | None:
    """None once the input ends."""
    while True:
        if sys.stdin.isatty():
            print("\n> ", end="", file=sys.stderr, flush=True)
        line = await _read_line()
        if not line or line.strip().lower() in _FAREWELLS:
            return None
        if line.strip():
            return line.strip()


async def _read_line() -> str:
    """In a thread that Ctrl-C need not wait for, while the loop keeps its connections alive."""
    import asyncio
    from concurrent.futures import Future
    from threading import Thread

    line = Future[bytes]()
    line.set_running_or_notify_cancel()
    # Unbuffered, since Python cannot exit while a thread holds a buffered reader's lock.
    raw = io.FileIO(sys.stdin.fileno(), closefd=False)
    Thread(target=lambda: line.set_result(raw.readline()), daemon=True).start()
    return (await asyncio.wrap_future(line)).decode(sys.stdin.encoding, "replace")


def _is_for_a_person(answer: "Answer") -> bool:
    """A lone value that is piped stays bare, for the script that reads it."""
    is_value = bool(answer.rows and answer.sentence)
    return answer.conversational and (sys.stdout.isatty() or not is_value)


def _show(answer: "Answer", typed: str, *, in_full: bool) -> None:
    from ..dataset.render import render_value

    if answer.question != typed:
        note(f"read as: {answer.question}")
    if not in_full or answer.sentence:
        say(answer.sentence if in_full else answer.text)
    else:
        table(answer.headers or (), (list(map(render_value, row)) for row in answer.rows or ()))
    for text in answer.remarks if in_full else answer.notes:
        note(f"note: {text}")
    for link in answer.links:
        note(f"linked: {link.typed} is {link.label}.{link.property} {link.value}")
    for query in answer.queries:
        note(f"query: {query}")
    note(f"tokens: {answer.usage.total:,}{' (estimated)' * answer.usage.estimated}")
    sys.stdout.flush()
