"""The errors that a user is meant to read. Anything else that escapes is a bug."""

import importlib
from types import ModuleType


class TrellisError(Exception):
    """A failure whose one-line message names the cause and the place."""


class InputError(TrellisError, ValueError):
    """A file, argument or setting is wrong. Trying again will not help."""


class InfrastructureError(TrellisError):
    """A model server, database or disk failed. It says nothing about a workflow's quality."""


class BudgetExhausted(TrellisError):
    """The next model call could pass a cap, so it was not made."""


class MissingExtra(TrellisError, ImportError):
    """An optional part of Trellis is not installed."""


def require(module: str, *, extra: str) -> ModuleType:
    """Import a module that an extra provides, or say what to install."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtra(
            f"this needs the '{extra}' extra ({error}): "
            f"run pip install '.[{extra}]' in the Trellis checkout"
        ) from error
