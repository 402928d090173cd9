"""Reading users' text files, and writing ours so that a crash loses nothing."""

import os
from pathlib import Path

from .errors import InputError


def read_text(path: Path) -> str:
    """The text of a user's file."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path}: {error}") from error


def write_atomic(path: Path, content: str | bytes) -> None:
    """Replace a file whole, or leave it as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    partial.write_bytes(content.encode() if isinstance(content, str) else content)
    partial.replace(path)
