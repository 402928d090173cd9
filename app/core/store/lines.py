"""An append-only, versioned JSON Lines file that survives a crash in the middle of a line."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ..common.errors import InfrastructureError, InputError

FORMAT_VERSION = 1
_encode = json.JSONEncoder(separators=(",", ":"), default=str).encode


class Lines:
    """Records, each found again by its offset. With no path they are kept in memory.

    `scan` must run to its end before `append`: that is how a torn last line is found.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._memory = io.BytesIO()
        self._writer: IO[bytes] | None = None
        self._end = 0

    def scan(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Every whole record, with its offset."""
        self._end = 0
        if self.path and not self.path.exists():
            return
        with self._reader() as file:
            file.seek(0)
            for number, line in enumerate(file, 1):
                record = _parse(line)
                if record is None:
                    if line.endswith(b"\n") and file.read().strip():
                        raise InputError(f"{self.path}, line {number}: the line is damaged")
                    return
                offset, self._end = self._end, self._end + len(line)
                if number == 1:
                    self._check_version(record.get("format_version"))
                else:
                    yield offset, record

    def read(self, offset: int) -> dict[str, Any]:
        with self._reader() as file:
            file.seek(offset)
            record: dict[str, Any] = json.loads(file.readline())
            return record

    def append(self, record: dict[str, Any]) -> int:
        if not self._end:
            self._write({"format_version": FORMAT_VERSION})
        return self._write(record)

    def close(self) -> None:
        if self._writer and self.path:
            self._writer.close()
        self._writer = None

    def _write(self, record: dict[str, Any]) -> int:
        line = _encode(record).encode() + b"\n"
        try:
            if self._writer is None:
                self._writer = self.path.open("ab", buffering=0) if self.path else self._memory
                self._writer.truncate(self._end)  # Cuts off a torn line.
            self._writer.seek(self._end)
            rest = line
            while rest:  # A disk that is filling up takes part of a write before it refuses.
                rest = rest[self._writer.write(rest) :]
        except OSError as error:
            self.close()
            raise InfrastructureError(
                f"{self.path}: cannot be written: {error.strerror or error}"
            ) from error
        offset, self._end = self._end, self._end + len(line)
        return offset

    @contextmanager
    def _reader(self) -> Iterator[IO[bytes]]:
        if self.path is None:
            yield self._memory
            return
        try:
            with self.path.open("rb") as file:
                yield file
        except OSError as error:
            raise InputError(f"{self.path}: cannot be read: {error.strerror or error}") from error

    def _check_version(self, version: object) -> None:
        if not isinstance(version, int):
            raise InputError(f"{self.path}: this file was not written by Trellis")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.path}: format version {version} is newer than this Trellis can read "
                f"({FORMAT_VERSION}); upgrade Trellis"
            )


def _parse(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line) if line.endswith(b"\n") else None
    except ValueError:
        return None
    return record if isinstance(record, dict) else None
