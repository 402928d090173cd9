"""The user's own scoring function: finding it, calling it, and checking what it returns."""

import asyncio
import hashlib
import importlib
import inspect
import sys
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from importlib.util import module_from_spec, spec_from_file_location
from numbers import Real
from pathlib import Path
from types import ModuleType

from ..common.errors import InputError
from ..dataset.model import Row
from .verdict import Verdict

ScoringFunction = Callable[[Row, str], float | bool | Awaitable[float | bool]]


def load_scorer(reference: str) -> ScoringFunction:
    """The function that `file.py:function` or `module:function` names. This runs its module."""
    where, _, name = reference.rpartition(":")
    if not where or not name.isidentifier():
        raise InputError(f"scorer {reference!r}: write it as file.py:function or module:function")
    path = Path(where).expanduser().resolve() if where.endswith(".py") else None
    if path and not path.is_file():
        raise InputError(f"scorer {reference!r}: no such file: {where}")
    # As when Python runs a script, what lies beside it can be imported.
    if (folder := str(path.parent if path else Path.cwd())) not in sys.path:
        sys.path.append(folder)
    with _blamed_on(f"scorer {reference!r}: loading {where}"):
        module = _run_file(path) if path else importlib.import_module(where)
    function = getattr(module, name, None)
    if not callable(function):
        raise InputError(f"scorer {reference!r}: {where} has no function named {name}")
    try:
        inspect.signature(function).bind(None, None)
    except (TypeError, ValueError) as error:
        raise InputError(f"scorer {reference!r}: it must take (row, answer): {error}") from error
    return function


async def score_with(function: ScoringFunction, row: Row, text: str) -> Verdict:
    about = f"scorer {getattr(function, '__name__', 'function')}, on {row.task!r:.60},"
    with _blamed_on(about):
        # In a thread, so that a slow function does not hold up the model calls in flight.
        value: object = await asyncio.to_thread(function, row, text)
        if inspect.isawaitable(value):
            value = await value
    if getattr(value, "shape", None) == ():  # NumPy's truth values are not numbers to Python.
        value = value.item()  # type: ignore[attr-defined]
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{about} returned {value!r:.40}, not a bool or a number from 0 to 1")
    return Verdict(float(value), f"the scoring function gave {float(value):g}", "user")


def _run_file(path: Path) -> ModuleType:
    name = f"_trellis_scorer_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    spec = spec_from_file_location(name, path)
    assert spec and spec.loader  # Every .py file has a loader.
    module = sys.modules[name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@contextmanager
def _blamed_on(subject: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:  # The user's code may raise anything at all.
        last = traceback.extract_tb(error.__traceback__)[-1]
        is_theirs = last.filename != __file__ and not last.filename.startswith("<")
        place = f" ({Path(last.filename).name}, line {last.lineno})" if is_theirs else ""
        message = " ".join(str(error).split())
        raise InputError(f"{subject} raised {type(error).__name__}: {message}{place}") from error
