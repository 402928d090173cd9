"""What a sketch's loop carries: each step's last result, for the next round and for later steps."""

from typing import Any

from ...model import nodes
from ...model.parts import Assignment, Variable
from ...model.references import fresh_name, uses
from ...model.scope import Scope
from ...model.values import DATA_TYPES, Ref, is_array
from ..draft import NEXT
from ..draft_editor import DraftEditor
from ..names import slug
from ..outline import body
from .prompted import with_variables
from .variables import in_scope, is_sure, used

_EMPTY: dict[str, Any] = {"string": "", "number": 0, "boolean": False, "object": {}}


def declare(editor: DraftEditor, name: str, *, early: bool = False) -> None:
    """Give the loop a variable for each result. A small model would take last round's result for
    this round's, so it sees them `early` only if the first step is not one that `carry` feeds."""
    loop, scope = editor[name], editor.scope
    if not (editor.exact and isinstance(loop, nodes.Loop) and NEXT in loop.variables):
        return
    if early and all(isinstance(one, nodes.Llm | nodes.Classifier) for one in _first(scope, loop)):
        return
    kinds = {variable: scope.type_of(ref) for variable, ref in _results(scope, name).items()}
    new = {v: Variable(type=k, value=[] if is_array(k) else _EMPTY[k]) for v, k in kinds.items()}
    editor.put(loop.but(variables=new | loop.variables | new))


def carry(editor: DraftEditor) -> None:
    """Store the results where a round ends, and show them to the model that begins the next."""
    for name in [one.id for one in editor.flow.nodes if isinstance(one, nodes.Loop)]:
        declare(editor, name)
        loop, scope = editor[name], editor.scope
        if not (editor.exact and isinstance(loop, nodes.Loop) and NEXT in loop.variables):
            continue
        results = _results(scope, name)
        for keep in _keepers(scope, name):
            stored = (
                Assignment(target=Ref(name, (variable,)), source=ref)
                for variable, ref in results.items()
                if _is_set(scope, ref, keep.id)
            )
            editor.put(keep.but(assignments=(keep.assignments[0], *stored)))
        for first in _first(scope, loop):
            known = {use.ref for use in uses(first)}
            last = [
                v for v in in_scope(scope, first.id) if v.ref.node == name and v.ref not in known
            ]
            if isinstance(first, nodes.Llm):
                editor.put(with_variables(first, last))
            elif isinstance(first, nodes.Classifier):
                shown = (f"\n\n{one.name}:\n{one.ref.placeholder}" for one in last)
                editor.put(first.but(instruction=first.instruction + "".join(shown)))


def _first(scope: Scope, loop: nodes.Loop) -> list[nodes.Node]:
    """The steps that a round may begin with, and the if-else that chooses among them."""
    start = scope.entry(loop)
    first = [scope.nodes[edge.target] for edge in scope.outgoing[start.id]] if start else []
    choosers = [one for one in first if any(use.ref.variable == NEXT for use in uses(one))]
    return first + [scope.nodes[e.target] for one in choosers for e in scope.outgoing[one.id]]


def _keepers(scope: Scope, loop: str) -> list[nodes.Assigner]:
    assigners = (one for one in scope.children[loop] if isinstance(one, nodes.Assigner))
    return [a for a in assigners if a.assignments and a.assignments[0].target.variable == NEXT]


def _is_set(scope: Scope, ref: Ref, at: str) -> bool:
    return scope.precedes(ref.node, at) and is_sure(scope, ref.node, at)


def _results(scope: Scope, loop: str) -> dict[str, Ref]:
    """By the loop's variable for it, each result that is sure to be set where some round ends."""
    results, taken, read = {}, {NEXT}, {ref.node for ref in used(scope)}
    for step in (scope.nodes[name] for name in body(scope, loop)):
        is_spare = isinstance(step, nodes.Aggregator) and step.id not in read
        if is_spare or isinstance(step, nodes.Classifier) or not step.results():
            continue
        ref = Ref(step.id, (step.results()[0],))
        is_kept = any(_is_set(scope, ref, keep.id) for keep in _keepers(scope, loop))
        if is_kept and scope.type_of(ref) in DATA_TYPES:
            results[fresh_name(slug(f"last_{step.id}"[:26], "last"), taken)] = ref
    return results
