"""Typed placeholder values, in place of models, tools and HTTP."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...llm.model import Model, Reply, Request, Usage
from ..model.nodes import Assigner, Iteration
from ..model.references import uses
from ..model.scope import Scope
from ..model.values import Ref

TEXT = "placeholder"
_DEEPEST = 8


@dataclass(frozen=True)
class Upload:
    """A file that is given to a flow."""

    name: str
    content: bytes


def placeholder(kind: str) -> Any:
    """A value of one of Dify's variable types."""
    if kind.startswith("array"):
        return [placeholder(kind[len("array[") : -1])]
    if kind == "file":
        return Upload(f"{TEXT}.txt", TEXT.encode())
    return {"number": 1, "integer": 1, "boolean": True, "object": {}}.get(kind, TEXT)


def paths_into(scope: Scope, node: str) -> list[tuple[str, ...]]:
    """What the rest of the flow reads from a node."""
    refs = (use.ref for other in scope.nodes.values() for use in uses(other))
    return [ref.path for ref in refs if ref.node == node and ref.path]


def sources_of(scope: Scope, node: str) -> list[Ref]:
    """The variables that a node's result depends on, the nearest first."""
    found = [use.ref for use in uses(scope.nodes[node])]
    setters = (n for n in scope.nodes.values() if isinstance(n, Assigner))
    sets = [one for setter in setters for one in setter.assignments if one.source]
    for ref in found:
        source = scope.nodes.get(ref.node)
        if isinstance(source, Iteration) and ref.variable in source.gives_inside():
            further = [source.items]
        else:
            further = [use.ref for use in uses(source)] if source else []
        if ref.node != node:
            further += [one.source for one in sets if one.target == ref]
        found += [one for one in dict.fromkeys(further) if one not in found]
    return [Ref(ref.node, ref.path[:1]) for ref in found]


def with_fields(values: dict[str, Any], paths: Iterable[Sequence[str]]) -> dict[str, Any]:
    """The values, with a placeholder at each path that leads into an object or to a new name."""
    for *way, name in sorted(paths, key=len, reverse=True):
        place: Any = values
        for key in way:
            place = place.setdefault(key, {}) if isinstance(place, dict) else None
        if isinstance(place, dict):
            place.setdefault(name, TEXT)
    return values


def instance_of(schema: Any, root: Any = None, depth: int = 0) -> Any:
    """A value with the shape that a JSON schema gives."""
    if not isinstance(schema, Mapping) or depth > _DEEPEST:
        return TEXT
    root = root or schema
    if reference := schema.get("$ref"):
        *_, section, name = ["", *str(reference).split("/")]
        return instance_of(root.get(section, {}).get(name), root, depth + 1)
    if "const" in schema or schema.get("enum"):
        return schema["const"] if "const" in schema else schema["enum"][0]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return instance_of(choices[0], root, depth + 1)
    kind = schema.get("type", "object" if "properties" in schema else "string")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            fields = schema.get("properties") or {}
            return {name: instance_of(field, root, depth + 1) for name, field in fields.items()}
        case "array":
            item = instance_of(schema.get("items"), root, depth + 1)
            return [item] * min(max(schema.get("minItems", 1), 1), 100)
        case "number" | "integer":
            return schema.get("minimum", min(1, schema.get("maximum", 1)))
        case other:
            return placeholder(str(other))


class NoModel(Model):
    """Answers a probe's model nodes, so that their prompts are still rendered."""

    name = TEXT

    async def complete(self, request: Request) -> Reply:
        return Reply(json.dumps(instance_of(request.schema)) if request.schema else TEXT, Usage())
