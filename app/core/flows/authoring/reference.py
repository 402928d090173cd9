"""The node types and their settings in words, from the classes. People and writers read it."""

import inspect
import json
from collections.abc import Iterable
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from ..checks.conditions import UNARY, condition_operators
from ..model import nodes, parts
from ..model.scope import CHAT_SYSTEM, SYSTEM
from ..model.values import FILE_ATTRIBUTES, Ref


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def typed(variables: nodes.Gives) -> str:
    known = {name: kind for name, kind in variables.items() if isinstance(kind, str)}
    return quoted(f"{name}:{known[name]}" if name in known else name for name in variables)


def shape(hint: Any) -> str:
    """How a setting is written. Empty for text, numbers and other plain values."""
    origin, inner = get_origin(hint), get_args(hint)
    if origin in (Annotated, Union, UnionType):
        return shape(next(one for one in inner if one is not NoneType))
    if origin is Literal:
        return "|".join(inner)
    if origin in (dict, tuple):
        return f"{{{shape(inner[1])}}}" if origin is dict else f"[{shape(inner[0])}]"
    return "ref" if hint is Ref else hint.__name__ if is_part(hint) else ""


def is_part(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, parts.Part)


def setting(kind: type[parts.Part], name: str) -> str:
    field = kind.model_fields[name]
    holds = shape(field.annotation)
    if allowed := "|".join(filter(None, getattr(kind, "choices", {}).get(name, ()))):
        holds = allowed if field.annotation is str else f"{{{allowed}}}"
    text = f"{name}:{holds}" if holds else name
    if not field.is_required() and field.default:
        return f"`{text}={json.dumps(field.default).strip(chr(34))}`"
    is_needed = field.is_required() or name in getattr(kind, "needs", ())
    return f"**`{text}`**" if is_needed else f"`{text}`"


def entry(name: str, kind: type[parts.Part], settings: Iterable[str]) -> str:
    about = " ".join(inspect.cleandoc(kind.__doc__ or "").split())
    listed = ", ".join(setting(kind, one) for one in settings)
    return f"- `{name}`: {about}" + (f"  Settings: {listed}." if listed else "")


def node_entry(name: str, kind: type[nodes.Node]) -> str:
    text, blank = entry(name, kind, kind.settings()), kind(id="", type=name)
    text += f" Gives {typed(blank.gives())}." if blank.gives() else ""
    return text + (f" Its body sees {typed(blank.gives_inside())}." * bool(blank.gives_inside()))


@cache
def form_reference() -> str:
    own = [v for v in vars(parts).values() if is_part(v) and v not in (parts.Part, parts.Typed)]
    operators = {
        kind: quoted(one for one in condition_operators(kind) if one not in UNARY)
        for kind in ("string", "number", "boolean", "array")
    }
    sections = {
        "Node types": [node_entry(name, kind) for name, kind in nodes.CATALOGUE.items()],
        "Parts of settings": [entry(part.__name__, part, part.model_fields) for part in own],
        "Built-in variables": [
            f"- `sys`: {typed(SYSTEM)}; in a chatflow also {typed(CHAT_SYSTEM)}.",
            f"- A file: {quoted(FILE_ATTRIBUTES)}.",
        ],
        "Operators": [f"- {k}: {v}." for k, v in {"any type": quoted(UNARY), **operators}.items()],
    }
    return "\n\n".join(f"## {title}\n\n" + "\n".join(lines) for title, lines in sections.items())
