"""Results go to standard output; progress and errors to standard error. Text stays text."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

from ..common.printable import printable


def say(text: object = "") -> None:
    print(printable(text))


def note(text: object) -> None:
    print(printable(text), file=sys.stderr, flush=True)


class LogHandler(logging.Handler):
    """Prints what the jobs and the readers log."""

    def emit(self, record: logging.LogRecord) -> None:
        note("warning: " * (record.levelno == logging.WARNING) + self.format(record))


def emit_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(Text(printable(name)), overflow="fold") for name in header)
    grid = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(grid)


class Show(Protocol):
    def __call__(self, text: str, /) -> None: ...


@contextmanager
def status() -> Iterator[Show]:
    """One line that is rewritten on a terminal, and printed every few seconds when piped."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("") as line:
            yield lambda text: line.update(Text(printable(text)))
        return

    import time

    last = time.monotonic()

    def show(text: str) -> None:
        nonlocal last
        if time.monotonic() - last >= 10:
            last = time.monotonic()
            note(text)

    yield show


def print_stand_ins(lines: Iterable[str]) -> None:
    for line in lines:
        say(f"Stand-in for {line}")
