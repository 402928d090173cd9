"""The outputs of a node that the engine does not run: from a reply, or placeholders."""

import json
from contextlib import suppress
from typing import Any

from ..model.nodes import Unknown
from ..model.references import uses
from ..model.scope import Scope
from ..model.values import Ref
from .placeholders import TEXT, paths_into, placeholder, with_fields

Outputs = dict[str, Any]


def passage(text: str, document: str = TEXT, score: float = 1, position: int = 1) -> Outputs:
    """One item of a knowledge node's result, with the fields that flows read of Dify's."""
    metadata = {"_source": "knowledge", "document_name": document, "position": position}
    return {"content": text, "title": document, "metadata": metadata | {"score": round(score, 4)}}


def placeholder_outputs(scope: Scope, node: str) -> Outputs:
    kinds = _declared(scope, node)
    # What the node does not declare has the type that its readers want.
    for use in (use for other in scope.nodes.values() for use in uses(other)):
        if use.wants and use.ref == Ref(node, (use.ref.variable,)) and scope.nodes[node].open_ended:
            wanted = use.wants.types[0]
            kinds.setdefault(use.ref.variable, "array[string]" if wanted == "array" else wanted)
    outputs = {name: placeholder(kind) for name, kind in kinds.items()}
    # A model takes a list of objects as its context only if they are passages.
    outputs |= {name: [passage(TEXT)] for name, kind in kinds.items() if kind == "array[object]"}
    with_fields(outputs, _wanted(scope, node))
    return outputs | ({"status_code": 200, "body": "{}"} if "status_code" in outputs else {})


def shaped(scope: Scope, node: str, reply: Any) -> Outputs:
    """A reply as the node's outputs, with empty lists for those that it leaves out."""
    declared = _declared(scope, node)
    outputs: Outputs = {name: [] for name, kind in declared.items() if kind.startswith("array")}
    names = {*declared, *(path[0] for path in _wanted(scope, node))}
    if isinstance(reply, dict) and (not names or names & reply.keys()):
        return outputs | reply
    text = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
    if declared.get("result") == "array[object]":
        passages = reply if isinstance(reply, list) else [text]
        return {"result": [p if isinstance(p, dict) else {"content": p} for p in passages]}
    if "json" in outputs:
        with suppress(ValueError):
            parsed = json.loads(text)
            items = parsed if isinstance(parsed, list) else [parsed]
            outputs["json"] = [item for item in items if isinstance(item, dict)]
    if "status_code" in declared:
        outputs |= {"status_code": 200, "headers": {}}
    texts = [name for name, kind in declared.items() if kind == "string"] or sorted(names)
    return outputs | {texts[0] if texts else "text": text}


def missing(scope: Scope, node: str, outputs: Outputs) -> list[str]:
    """The variables that later nodes read and the outputs lack. The engine would ignore them."""
    return sorted({path[0] for path in _wanted(scope, node)} - outputs.keys())


def _declared(scope: Scope, node: str) -> dict[str, str]:
    known = scope.nodes[node]
    if isinstance(known, Unknown):
        return dict(known.data.get("gives") or {})
    return {name: scope.type_of(Ref(node, (name,))) for name in known.gives()}


def _wanted(scope: Scope, node: str) -> list[tuple[str, ...]]:
    known = scope.nodes[node]
    return [p for p in paths_into(scope, node) if known.open_ended or p[0] in known.gives()]
