"""Connects inputs and results that no node reads. Small models often forget them."""

from ...model import nodes
from ...model.references import swap_ref, uses
from ...model.values import Ref
from ..draft_editor import DraftEditor
from ..outline import body
from .prompted import with_variables
from .variables import ScopeVariable, in_scope, is_result, is_sure, used


def connect_unused(editor: DraftEditor) -> None:
    order = _running_order(editor, "")
    for name in order:
        if name in editor.briefs:
            _add_unused_to_prompt(editor, name)
    for name in order:
        if name in editor.briefs and not editor.briefs[name].change:
            _redirect_readers(editor, name, order)
    for name in order:
        _add_unused_to_prompt(editor, name, inputs_only=True)


def _running_order(editor: DraftEditor, parent: str) -> list[str]:
    return [n for top in body(editor.scope, parent) for n in (top, *_running_order(editor, top))]


def _add_unused_to_prompt(editor: DraftEditor, name: str, *, inputs_only: bool = False) -> None:
    node, scope = editor[name], editor.scope
    if not isinstance(node, nodes.Llm) or not node.messages:
        return

    def is_unused(one: ScopeVariable) -> bool:
        if (
            one.ref in read
            or one.ref.node not in editor.briefs
            or not (one.always_set and one.fits_prompt)
        ):
            return False
        source = scope.nodes[one.ref.node]
        if inputs_only or isinstance(source, nodes.Start):
            return isinstance(source, nodes.Start | nodes.DocumentExtractor)
        is_main = one.ref.variable == source.results()[0] and is_result(scope, one)
        return is_main or isinstance(source, nodes.Extractor | nodes.Iteration)

    read = used(scope)
    if loose := [one for one in in_scope(scope, name) if is_unused(one)]:
        editor.put(with_variables(node, loose))


def _redirect_readers(editor: DraftEditor, name: str, order: list[str]) -> None:
    """If nothing reads an inserted step, make later steps read it in place of its predecessor."""
    node, scope = editor[name], editor.scope
    given = node.results()
    if not given or isinstance(node, nodes.Start | nodes.Classifier):
        return
    new = Ref(name, (given[0],))
    if any(ref.node == name for ref in used(scope)):
        return
    later = [one for one in order if scope.precedes(name, one) and is_sure(scope, name, one)]
    alike = [one.ref for one in in_scope(scope, name) if one.type == scope.type_of(new)]
    for old in reversed(alike):
        readers = [one for one in later if any(use.ref == old for use in uses(editor[one]))]
        for reader in readers:
            editor.put(swap_ref(editor[reader], old, new))
            editor.notes.append(f"{editor[reader].title or reader} now reads {new}, not {old}")
        if node.parent and getattr(editor[node.parent], "collect", None) == old:
            editor.put(editor[node.parent].but(collect=new))
            return
        if readers:
            return


def read_item_in_body(editor: DraftEditor, name: str) -> None:
    """Steps that were put in a new iteration read its item where they read the whole."""
    node = editor[name]
    if not isinstance(node, nodes.Iteration) or name not in editor.briefs or not node.items:
        return
    item = Ref(name, ("item",))
    inside = [one for one in _running_order(editor, name) if one not in editor.briefs]
    source = editor.scope.nodes.get(node.items.node)
    wholes = [node.items, *([source.query] if isinstance(source, nodes.Extractor) else [])]
    for whole in wholes:
        for one in inside if item not in used(editor.scope) else ():
            editor.put(swap_ref(editor[one], whole, item))
    for one in inside:
        if item not in used(editor.scope) and isinstance(prompted := editor[one], nodes.Llm):
            offered = [found for found in in_scope(editor.scope, one) if found.ref == item]
            editor.put(with_variables(prompted, offered))
