"""Repairs of a value whose type is not the one that a node takes."""

from ..checks.code import Program, parse_python
from ..checks.code_types import list_parameters
from ..model.nodes import (
    Chart,
    Classifier,
    Code,
    DocumentExtractor,
    Extractor,
    Iteration,
    ListOperator,
    Llm,
    Node,
    Template,
)
from ..model.parts import Parameter
from ..model.references import swap_ref
from ..model.values import Ref, placeholders
from .fixer import Fixer


def _insert(fixer: Fixer, adapter: Node, node: Node, old: Ref, field: str | None = None) -> Node:
    """Run `adapter` just before `node`, which then uses its result in place of `old`."""
    name = fixer.add(adapter.but(parent=node.parent), after=node.id)
    fixer.insert_before(node.id, name)
    node = swap_ref(node, old, Ref(name, (next(iter(adapter.gives())),)), field)
    fixer.put(node)
    return node


def widen_parameters(fixer: Fixer) -> None:
    """Have an extractor give an array, where a later step takes a list of the values."""
    for node in fixer.faulty("code-type", "type-mismatch"):
        for ref in _taken_as_lists(node):
            source = next((one for one in fixer.flow.nodes if one.id == ref.node), None)
            if not isinstance(source, Extractor):
                continue
            old = source.parameters.get(ref.variable)
            if old and old.type in ("string", "number", "boolean"):
                new = old.model_copy(update={"type": f"array[{old.type}]"})
                fixer.put(source.but(parameters=source.parameters | {ref.variable: new}))
                message = f"declared {ref.variable} as {new.type}, as {node.id} takes it"
                code = "code-type" if isinstance(node, Code) else "type-mismatch"
                fixer.record(code, source.id, message, guess=True)


def _taken_as_lists(node: Node) -> list[Ref]:
    if isinstance(node, Iteration | ListOperator):
        return [node.items]
    if not isinstance(node, Code):
        return []
    program = parse_python(node.code)
    names = list_parameters(program.main) if isinstance(program, Program) and program.main else []
    return [node.variables.get(name, Ref()) for name in names]


def join_chart_data(fixer: Fixer) -> None:
    for node in fixer.faulty("bad-tool-input"):
        refs = placeholders(f"{node.data} {node.labels}") if isinstance(node, Chart) else []
        for ref in dict.fromkeys(refs):
            if fixer.scope.type_of(ref) in ("array[number]", "array[string]"):
                template = "{{ values | join(';') }}"
                joiner = Template(
                    id=f"{node.id}_join", variables={"values": ref}, template=template
                )
                node = _insert(fixer, joiner, node, ref)
                fixer.record(
                    "bad-tool-input", node.id, f"added a template that joins {ref} with ';'"
                )


def convert_inputs(fixer: Fixer) -> None:
    """Add a node that converts a model's text to a list, or a file to its text."""
    scope = fixer.scope
    for node in fixer.faulty("type-mismatch", "file-as-text"):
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
                _insert(fixer, reader, node, node.items, "items")
                message = f"added a parameter extractor that reads {node.items} as a list"
                fixer.record("type-mismatch", node.id, message, guess=True)
        elif (
            isinstance(node, Classifier | Extractor) and scope.type_of(ref := node.query) == "file"
        ):
            _insert(fixer, DocumentExtractor(id=f"{node.id}_text", file=ref), node, ref, "query")
            fixer.record(
                "type-mismatch", node.id, f"added a document extractor for {ref}", guess=True
            )
