"""Turns what a user gives into the variables that a run starts with."""

import json
import math
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_OID, uuid4, uuid5

from ...common.errors import InputError
from ...common.files import read_bytes
from ..model.nodes import Prompted, Start
from ..model.parts import Input
from ..model.scope import Scope
from ..model.values import is_array, item_of
from .conversation import split_history
from .placeholders import Upload, paths_into, placeholder, with_fields

Selector = tuple[str, str]

_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_NUMBERS = dict.fromkeys(("number", "integer", "float"), (int, float))
_KINDS: dict[str, tuple[type, ...]] = {**_NUMBERS, "boolean": (bool,), "object": (dict,)}


def bind(scope: Scope, given: Mapping[str, Any], *, probing: bool = False) -> dict[Selector, Any]:
    """Text is read as the input's type, and a file is given by its path.

    Besides the start node's inputs, a name may be `sys.X`, `env.X` or `conversation.X`.
    """
    slots, given = _slots(scope), split_history(scope, given)[1]
    names = {".".join(key) if key[0] in scope.globals else key[1]: key for key in slots}
    known = ", ".join(name for name in names if "." not in name or slots[names[name]].required)
    if ("sys", "query") in slots:
        names.setdefault("query", ("sys", "query"))
    values: dict[Selector, Any] = {}
    for name, value in given.items():
        if name not in names:
            raise InputError(f"this flow has no input {name!r}; it takes: {known or 'none'}")
        if value is not None:
            values[names[name]] = _checked(name, value, slots[names[name]])
    for name, selector in names.items():
        slot = slots[selector]
        if selector in values:
            continue
        if slot.default not in (None, "") and "file" not in slot.type:
            values[selector] = _default(slot)
        elif probing:
            sample = {selector[1]: slot.options[0] if slot.options else placeholder(slot.type)}
            values[selector] = with_fields(sample, paths_into(scope, selector[0]))[selector[1]]
        elif slot.required:
            raise InputError(f"the input {name!r} ({slot.type}) is required: --input {name}=VALUE")
        else:
            values[selector] = [] if is_array(slot.type) else slot.default
    return values


def fixed_ids(scope: Scope, seed: str) -> dict[str, str]:
    """Inputs for the run's ids. Random ones would miss the cache and the recording each time."""
    ids = (name for name in scope.globals["sys"] if name.endswith("_id"))
    return {f"sys.{name}": str(uuid5(NAMESPACE_OID, name + seed)) for name in ids}


def reads_query(scope: Scope) -> bool:
    """Whether a chat's message reaches any node."""
    remembers = any(isinstance(node, Prompted) and node.memory for node in scope.flow.nodes)
    return remembers or ("query",) in paths_into(scope, "sys")


def _slots(scope: Scope) -> dict[Selector, Input]:
    flow = scope.flow
    starts = [node for node in flow.nodes if isinstance(node, Start)]
    slots = {(node.id, name): slot for node in starts for name, slot in node.inputs.items()}
    asked = reads_query(scope)
    for name, kind in scope.globals["sys"].items():
        default = {"query": "", "files": None, "dialogue_count": 1}.get(name, _identity(name))
        required = name == "query" and asked
        slots["sys", name] = Input(type=str(kind), required=required, default=default)
    for section, variables in (("env", flow.environment), ("conversation", flow.conversation)):
        for name, one in variables.items():
            slots[section, name] = Input(type=one.type, required=False, default=one.value)
    return slots


def _identity(name: str) -> Any:
    return int(time.time()) if name == "timestamp" else str(uuid4())


def _default(slot: Input) -> Any:
    try:
        return _read(slot.default, slot.type)
    except ValueError:
        return slot.default


def _checked(name: str, value: Any, slot: Input) -> Any:
    if isinstance(value, tuple) and not is_array(slot.type):
        raise InputError(f"the input {name!r} takes one value, and was given {len(value)}")
    try:
        value = _read(value, slot.type)
    except InputError as error:
        raise InputError(f"the input {name!r}: {error}") from error
    except OSError as error:
        raise InputError(f"the input {name!r} must be a file's path: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"the input {name!r} must be of type {slot.type}") from error
    if slot.options and slot.type == "string" and value not in slot.options:
        raise InputError(f"the input {name!r} must be one of: {', '.join(slot.options)}")
    return value


def _read(value: Any, kind: str) -> Any:
    if kind == "file":
        return value if isinstance(value, Upload) else _upload(str(value))
    if is_array(kind):
        if isinstance(value, str) and value.lstrip().startswith("[") and not _is_file(value, kind):
            value = json.loads(value)
        items = value if isinstance(value, list | tuple) else [value]
        return [_read(item, item_of(kind)) for item in items]
    if kind not in _KINDS:
        as_given = isinstance(value, str) or kind == "any"
        return value if as_given else json.dumps(value, ensure_ascii=False)
    if isinstance(value, str):
        value = _parse(value.strip(), kind)
    if type(value) not in _KINDS[kind] or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError(kind)
    return value


def _parse(text: str, kind: str) -> Any:
    if kind in _NUMBERS:
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return _TRUTH.get(text.lower()) if kind == "boolean" else json.loads(text)


def _is_file(text: str, kind: str) -> bool:
    return "file" in kind and not text.rstrip().endswith("]")


def _upload(text: str) -> Upload:
    path = Path(text if os.path.lexists(text) else text.removeprefix("@")).expanduser()
    return Upload(path.name, read_bytes(path))
