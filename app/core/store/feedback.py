"""The log that `trellis serve --log` keeps: questions, their queries, and people's feedback.

It is JSON Lines. Each line states the format's version, so logs may be joined, split or rotated.
"""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import IO, Annotated, Literal, Self

from pydantic import BaseModel, Field, StrictBool, TypeAdapter, ValidationError, model_validator

from ..common.errors import InfrastructureError, InputError
from ..common.files import MIB

LOG_VERSION = 1
_VERSION_KEY = "trellis_log"
_OPENING = f'{{"{_VERSION_KEY}":'.encode()

Status = Literal["answered", "empty", "not_found", "ambiguous", "unanswerable", "chat", "failed"]


@dataclass(frozen=True)
class Exchange:
    """A question, the reply that it got, and the last feedback on that reply."""

    question: str
    """As it would be asked alone, if it was a follow-up."""
    status: str
    queries: tuple[str, ...] = ()
    text: str = ""
    """The reply, cut if it was long."""
    right: bool | None = None
    """None if nobody has said."""
    cypher: str | None = None
    """A correction as a query. It is a stranger's text, and has been neither checked nor run."""
    answer: str | None = None
    """A correction in words."""


class Asked(BaseModel):
    event: Literal["question"] = "question"
    id: str
    question: str
    typed: str | None = None
    """What the person wrote, where it differs from `question`."""
    status: Status
    queries: tuple[str, ...] = ()
    text: str = ""


class Feedback(BaseModel, str_strip_whitespace=True):
    event: Literal["feedback"] = "feedback"
    id: str
    right: StrictBool
    cypher: str | None = None
    answer: str | None = None

    @model_validator(mode="after")
    def _corrects_only_what_is_wrong(self) -> Self:
        self.cypher, self.answer = self.cypher or None, self.answer or None
        if self.right and (self.cypher or self.answer):
            raise ValueError("an answer that is right takes no correction")
        return self


_EVENT: TypeAdapter[Asked | Feedback] = TypeAdapter(
    Annotated[Asked | Feedback, Field(discriminator="event")]
)


def is_log(path: Path) -> bool:
    """Whether a file is a log, of any version. An empty file is a log with no questions yet."""
    with suppress(OSError, ValueError, RecursionError):
        if path.is_file():
            with path.open("rb") as file:
                first = file.readline(16 * MIB)
            if _is_torn(first) or first.startswith(_OPENING):
                return True
            return isinstance(record := json.loads(first), dict) and _VERSION_KEY in record
    return False


def read_log(path: Path) -> list[Exchange]:
    """Every question in the order asked. A last line that a kill cut short is passed over."""
    exchanges: dict[str, Exchange] = {}
    for place, event in _events(path):
        if isinstance(event, Asked):
            asked = Exchange(event.question, event.status, event.queries, event.text)
            exchanges.setdefault(event.id, asked)
        elif event.id in exchanges:
            exchanges[event.id] = replace(
                exchanges[event.id], right=event.right, cypher=event.cypher, answer=event.answer
            )
        else:
            message = "%s: this feedback is left out, because its question is not in the file"
            logging.getLogger(__name__).warning(message, place)
    return list(exchanges.values())


class Log:
    """A log to append to. Each line reaches the file at once, so there is nothing to close."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not is_log(path):
            raise InputError(f"{path}: this is not a log of `trellis serve`; name a new file")
        self.path = path
        with self._appending():
            pass
        self.ids = {event.id for _, event in _events(path) if isinstance(event, Asked)}
        """Of the questions so far, including those of earlier runs of the server."""

    def append(self, event: Asked | Feedback) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        record = {_VERSION_KEY: LOG_VERSION, "time": now} | event.model_dump(exclude_none=True)
        # A model can write half of a surrogate pair, which UTF-8 cannot hold.
        line = json.dumps(record, ensure_ascii=False).encode(errors="replace") + b"\n"
        with self._appending() as file:
            _end_last_line(file)
            file.write(line)
        self.ids.add(event.id)

    @contextmanager
    def _appending(self) -> Iterator[IO[bytes]]:
        """A new file is for its owner alone, since it will hold parts of the graph."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with open(self.path, "a+b", opener=partial(os.open, mode=0o600)) as file:
                yield file
        except OSError as error:
            cause = error.strerror or error
            raise InfrastructureError(f"{self.path}: cannot be written: {cause}") from error


def _events(path: Path) -> Iterator[tuple[str, Asked | Feedback]]:
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if line.strip() and not _is_torn(line):
                    place = f"{path}, line {number}"
                    yield place, _event(line, place)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error


def _event(line: bytes, place: str) -> Asked | Feedback:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        raise InputError(f"{place}: the line is damaged: it is not JSON") from None
    version = record.get(_VERSION_KEY) if isinstance(record, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{place}: this line was not written by `trellis serve --log`")
    if version > LOG_VERSION:
        raise InputError(
            f"{place}: format version {version} is newer than this Trellis can read "
            f"({LOG_VERSION}); upgrade Trellis"
        )
    try:
        return _EVENT.validate_python(record)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"][1:2]), first["msg"]])
        raise InputError(f"{place}: {cause}") from error


def _is_torn(line: bytes) -> bool:
    """Whether it is the start of one of our lines, left by a kill or a full disk."""
    if line.endswith(b"\n") or not _OPENING.startswith(line[: len(_OPENING)]):
        return False
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return True
    return False


def _end_last_line(file: IO[bytes]) -> None:
    """Cut off a torn last line. A whole one, as an editor may leave it, gets its line end."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - 1, 0))
    if file.read(1) in (b"", b"\n"):
        return
    file.seek(0)
    last = next(line for line in file if not line.endswith(b"\n"))
    if _is_torn(last):
        file.truncate(size - len(last))
    else:
        file.write(b"\n")
