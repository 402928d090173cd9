"""Repairs that put a converting step between a value and a node that takes another type."""

from ..model import Edge
from ..nodes import (
    Chart,
    Classifier,
    DocumentExtractor,
    Extractor,
    Iteration,
    Llm,
    Node,
    Template,
)
from ..parts import Parameter
from ..references import swap_ref
from ..values import Ref, placeholders
from .draft import Draft


def _insert(draft: Draft, adapter: Node, node: Node, old: Ref, field: str | None = None) -> Node:
    """Run `adapter` just before `node`, which then uses its result in place of `old`."""
    name = draft.add(adapter.but(parent=node.parent), after=node.id)
    draft.edges = [
        Edge(source=edge.source, port=edge.port, target=name) if edge.target == node.id else edge
        for edge in draft.edges
    ]
    draft.connect(name, node.id)
    node = swap_ref(node, old, Ref(name, (next(iter(adapter.gives())),)), field)
    draft.put(node)
    return node


def join_chart_data(draft: Draft) -> None:
    for node in draft.faulty("bad-tool-input"):
        refs = placeholders(f"{node.data} {node.labels}") if isinstance(node, Chart) else []
        for ref in dict.fromkeys(refs):
            if draft.scope.type_of(ref) in ("array[number]", "array[string]"):
                template = "{{ values | join(';') }}"
                joiner = Template(
                    id=f"{node.id}_join", variables={"values": ref}, template=template
                )
                node = _insert(draft, joiner, node, ref)
                draft.did("bad-tool-input", node.id, f"added a template that joins {ref} with ';'")


def convert_inputs(draft: Draft) -> None:
    """Only two conversions are plain enough: a list that a model wrote, and a file's text."""
    scope = draft.scope
    for node in draft.faulty("type-mismatch"):
        if isinstance(node, Iteration):
            writer = scope.nodes.get(node.items.node)
            if isinstance(writer, Llm) and node.items.path == ("text",):
                items = Parameter(type="array[string]", description="The items that the text lists")
                reader = Extractor(
                    id=f"{node.id}_items",
                    model=writer.model,
                    query=node.items,
                    parameters={"items": items},
                )
                _insert(draft, reader, node, node.items, "items")
                message = f"added a parameter extractor that reads {node.items} as a list"
                draft.did("type-mismatch", node.id, message, guess=True)
        elif isinstance(node, Classifier) and scope.type_of(ref := node.query) == "file":
            _insert(draft, DocumentExtractor(id=f"{node.id}_text", file=ref), node, ref, "query")
            draft.did("type-mismatch", node.id, f"added a document extractor for {ref}", guess=True)
