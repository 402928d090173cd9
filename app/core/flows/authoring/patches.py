"""A patch to a flow, in our YAML form. A new flow is a patch to an empty one.

    nodes:
    - {id: reply, model: {parameters: {temperature: 0}}}    # merged into the node with this id
    edges: [fetch:fail-branch -> sorry]                     # added
    remove: [old_step, fetch -> old_step]

The writer sees the flow without its secrets, and whatever it leaves as shown stays as it is.
"""

import re
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from ...common.errors import InputError
from ..model import nodes
from ..model.editor import FlowEditor
from ..model.flow import Edge, Flow
from ..model.parts import Part, Variable
from ..model.redaction import redacted
from ..model.secrets import HIDDEN
from ..platforms.form import MARK, VERSION, dump_node, dump_yaml, read_form, write_form

_LISTS = ("nodes", "edges", "remove")
_HEAD = ("name", "description", "mode", "environment", "conversation")


class _Window(Part):
    enabled: bool
    size: int | None = None


class _Memory(BaseModel):
    window: _Window


class _Field(BaseModel):
    type: Literal["text", "file"]


class _Body(BaseModel):
    type: Literal["none", "json", "raw-text", "form-data", "x-www-form-urlencoded", "binary"]
    data: list[_Field]


class _Authorization(BaseModel):
    type: Literal["no-auth", "api-key"]
    config: dict[str, str | None] | None = None


# A Flow holds these settings as Dify spells them, and checks nothing inside them.
_SHAPES: dict[str, type[BaseModel]] = {
    "memory": _Memory,
    "body": _Body,
    "authorization": _Authorization,
}


def shown(flow: Flow) -> str:
    """The flow as a model may see it."""
    form = write_form(redacted(flow))
    return dump_yaml({key: form[key] for key in form if key not in (MARK, "carried")})


def patched(flow: Flow, patch: Any, request: str) -> Flow:
    """Raises ValueError, with words for the writer, if the patch does not fit."""
    if not isinstance(patch, dict):
        raise ValueError("the reply must be one YAML mapping")
    if unknown := [key for key in patch if key not in (MARK, *_HEAD, *_LISTS)]:
        raise ValueError(f"{unknown[0]!r} is not a key; use {', '.join((*_HEAD, *_LISTS))}")
    for key in _LISTS:
        if not isinstance(patch.get(key) or [], list):
            raise ValueError(f"{key} must be a list")
    editor = FlowEditor(_with_head(flow, patch, request))
    for name in map(str, patch.get("remove") or ()):
        _remove(editor, name, flow)
    safe, ids = redacted(flow), set[str]()
    for one in patch.get("nodes") or ():
        if not isinstance(one, dict) or "id" not in one or str(one["id"]) in ids:
            raise ValueError("each node must be a mapping with an id of its own")
        ids.add(name := str(one["id"]))
        if any(node.id == name for node in editor.flow.nodes):
            editor.put(_node({**one, "id": name}, flow.node(name), safe.node(name)))
        else:
            editor.add(_node(one))
    new = {edge.key: edge for edge in _read({"edges": patch.get("edges")}).edges}
    had = {edge.key for edge in editor.flow.edges}
    editor.set_edges((*editor.flow.edges, *(new[key] for key in new if key not in had)))
    return editor.flow


def _read(data: dict[str, Any]) -> Flow:
    try:
        return read_form({MARK: VERSION, **data}, "the reply")
    except InputError as error:
        raise ValueError(str(error).removeprefix("the reply: ")) from None


def _remove(editor: FlowEditor, name: str, flow: Flow) -> None:
    edge = Edge.parse(name)
    if name not in {node.id for node in flow.nodes}:
        if edge is None or edge.key not in {one.key for one in flow.edges}:
            raise ValueError(f"remove: there is no node or edge {name!r}")
        editor.disconnect(lambda one: one.key == edge.key)
    elif any(node.id == name for node in editor.flow.nodes):
        editor.remove(name)


def _with_head(flow: Flow, patch: dict[str, Any], request: str) -> Flow:
    given = {key: patch[key] for key in _HEAD if key in patch}
    real, safe = (one.model_dump(include={*_HEAD}) for one in (flow, redacted(flow)))
    head = _read(_merged(real, safe, given))

    def variable(one: Variable, old: Variable | None) -> Variable:
        """A secret's value comes from the user, and never from the writer."""
        if "secret" not in (one.type, old and old.type) or one == old:
            return one
        if one.value and str(one.value) in request:
            return one
        value = old.value if old else ""
        return one.model_copy(update={"type": "secret", "value": value})

    environment = {n: variable(v, flow.environment.get(n)) for n, v in head.environment.items()}
    return flow.but(**{key: getattr(head, key) for key in _HEAD} | {"environment": environment})


def _node(
    given: dict[str, Any], old: nodes.Node | None = None, safe: nodes.Node | None = None
) -> nodes.Node:
    """A node of the same type is merged with the old one. One of another type replaces it."""
    place = f"node {given['id']}"
    if "carried" in given or (given.get("problem") and not isinstance(old, nodes.Unknown)):
        raise ValueError(f"{place}: carried and problem are not settings")
    if not (old and safe and given.get("type", old.type) == old.type):
        old = safe = None
    data = _merged(dump_node(old) if old else {}, dump_node(safe) if safe else {}, given)
    (node,) = _read({"nodes": [data]}).nodes
    if old is None and isinstance(node, nodes.Unknown):
        raise ValueError(f"{place}: its type must be one of {', '.join(nodes.CATALOGUE)}")
    # A setting in the wrong place would be carried along, and do nothing.
    had = old.model_extra if old else None
    for name in sorted({*(node.model_extra or ())} - {*(had or ())}):
        raise ValueError(f"{place}: {name} is not a setting; it has {', '.join(node.settings())}")
    for name, shape in _SHAPES.items():
        if (value := getattr(node, name, None)) not in (None, getattr(old, name, None)):
            try:
                shape.model_validate(value)
            except ValidationError as error:
                first = error.errors()[0]
                path = ".".join(map(str, (name, *first["loc"])))
                raise ValueError(f"{place}: {path}: {first['msg']}") from None
    return node.but(carried=old.carried) if old else node


def _merged(real: Any, safe: Any, patch: Any) -> Any:
    """JSON Merge Patch (RFC 7386), where `safe` is `real` as the writer saw it."""
    if patch == _as_lists(safe):
        return real
    if not isinstance(patch, dict):
        return _unmasked(patch, dict(_masks(real, safe)))
    real, safe = (one if isinstance(one, dict) else {} for one in (real, safe))
    patch = {str(key).lower() if isinstance(key, bool) else str(key): patch[key] for key in patch}
    return {
        key: _merged(real.get(key), safe.get(key), patch[key]) if key in patch else real[key]
        for key in {**real, **patch}
        if patch.get(key, True) is not None
    }


def _as_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_lists(member) for key, member in value.items()}
    return [*map(_as_lists, value)] if isinstance(value, list | tuple) else value


def _labels(text: str) -> list[str]:
    """For each hidden secret in a text, the word before it, and how many times that has come."""
    words = [re.findall(r"[\w-]+", f"- {part}"[-80:])[-1:] for part in text.split(HIDDEN)[:-1]]
    return [f"{word}{words[:place].count(word)}" for place, word in enumerate(words)]


def _masks(real: Any, safe: Any) -> Iterator[tuple[str, str]]:
    if isinstance(safe, str) and isinstance(real, str) and HIDDEN in safe:
        if found := re.fullmatch("(.+?)".join(map(re.escape, safe.split(HIDDEN))), real, re.S):
            yield from zip(_labels(safe), found.groups(), strict=True)
    elif isinstance(safe, dict) and isinstance(real, dict):
        for key in safe:
            yield from _masks(real.get(key), safe[key])
    elif isinstance(safe, list | tuple) and isinstance(real, list | tuple):
        for pair in zip(real, safe, strict=False):
            yield from _masks(*pair)


def _unmasked(value: Any, masks: dict[str, str]) -> Any:
    """A rewritten setting gets each secret back, after the word that it stood after."""
    if isinstance(value, dict):
        return {key: _unmasked(member, masks) for key, member in value.items()}
    if isinstance(value, list):
        return [_unmasked(member, masks) for member in value]
    if not isinstance(value, str) or HIDDEN not in value:
        return value
    if not masks.keys() >= {*_labels(value)}:
        raise ValueError(f"{HIDDEN} can stay where it is, but cannot be moved or copied")
    secrets = [*(masks[label] for label in _labels(value)), ""]
    return "".join(map(str.__add__, value.split(HIDDEN), secrets))
