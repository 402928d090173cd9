"""Finds `app.core`, even from a project whose own `app` hides it."""

import importlib
import sys
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType

_FOLDER = Path(__file__).resolve().parent.parent / "app" / "core"
_ALIAS = "_trellisflow_core"


def _is_visible() -> bool:
    """Whether `app.core` is ours alone. None of the user's code runs to find out."""
    try:
        app = find_spec("app")
    except ValueError:
        return False
    if app is None or app.origin is not None:
        return False
    rivals = [Path(place).resolve() for place in app.submodule_search_locations or ()]
    if _FOLDER.parent not in rivals:
        return False
    # An editable install leaves an `app/core` of our templates alone, which hides nothing.
    return not any(
        any((place / "core").rglob("*.py")) or (place / "core.py").is_file()
        for place in rivals
        if place != _FOLDER.parent
    )


@cache
def _package() -> str:
    if _is_visible():
        return "app.core"
    spec = ModuleSpec(_ALIAS, None, is_package=True)
    spec.submodule_search_locations = [str(_FOLDER)]
    sys.modules[_ALIAS] = module_from_spec(spec)
    return _ALIAS


def load(module: str) -> ModuleType:
    """Import `app.core.<module>`."""
    return importlib.import_module(f"{_package()}.{module}")
