"""Settings that come from the environment, read when they are needed."""

import os
from pathlib import Path


def setting(*names: str) -> str | None:
    """The value of the first of these environment variables that is set and not blank."""
    return next((value for name in names if (value := os.environ.get(name, "").strip())), None)


def cache_dir() -> Path:
    """Where prepared models and parsed graphs are kept. Everything in it can be made again."""
    if chosen := setting("TRELLIS_CACHE"):
        return Path(chosen).expanduser()
    return Path(setting("XDG_CACHE_HOME") or "~/.cache").expanduser() / "trellis"
