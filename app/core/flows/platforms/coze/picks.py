"""Coze reaches into lists: `books[1].title`, and `books.title` for the first book's title.
A Flow's references do not, so a code step after the list's source picks the value."""

from functools import partial

from ...model.editor import FlowEditor
from ...model.flow import Flow
from ...model.nodes import Code, Container, Loop, Node, Start, Unknown
from ...model.references import map_refs
from ...model.scope import Scope
from ...model.values import Ref
from .read_state import ReadState
from .values import data_type, type_of

_PICK = """\
def main(value):
    try:
        return {{'value': value{}}}
    except (LookupError, TypeError):
        return {{'value': None}}
"""


def resolved(flow: Flow, reading: ReadState) -> Flow:
    """The flow with our names for Coze's variables, and the steps that pick from lists."""
    scope = Scope(flow)
    steps: dict[tuple[str, Ref, str], Code] = {}

    def ours(node: Node, ref: Ref) -> Ref:
        path, slot = reading.follow(ref)
        first = next((place for place, part in enumerate(path) if isinstance(part, int)), len(path))
        source = reading.resolve(Ref(ref.node, tuple(map(str, path[:first]))))
        if first == len(path) or isinstance(node, Unknown):
            return source
        if not (after := _giver(source, node, scope)):
            return reading.resolve(ref)
        subscripts = "".join(f"[{part!r}]" for part in path[first:])
        if (key := (after.id, source, subscripts)) not in steps:
            steps[key] = Code(
                id=reading.new_id(node.id, "pick"),
                title=f"Pick {source.path[-1]}{subscripts}",
                parent=after.parent,
                variables={"value": source},
                code=_PICK.format(subscripts),
                outputs={"value": data_type(type_of(slot))},
            )
            if after.parent == source.node and isinstance(scope.nodes[source.node], Loop):
                reading.approximate(node.id, f"it reads {ref} as it was when the round began")
        return Ref(steps[key].id, ("value",))

    editor = FlowEditor(flow)
    editor.set_nodes(map_refs(node, partial(ours, node)) for node in flow.nodes)
    for (after_id, _, _), step in steps.items():
        editor.insert_after(after_id, [editor.add(step, after=after_id)])
    return editor.flow


def _giver(ref: Ref, user: Node, scope: Scope) -> Node | None:
    """The node after which a variable is set, as `user` sees it."""
    if ref.node in scope.globals:
        return next((node for node in scope.flow.nodes if isinstance(node, Start)), None)
    source = scope.nodes.get(ref.node)
    if isinstance(source, Container) and source.id in (user.id, *scope.containers(user.id)):
        return scope.entry(source)
    return source
