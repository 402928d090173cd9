"""Typed edits of a flow. Each marks the nodes that it affects, to be filled again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..model import nodes
from ..model.nodes import MAIN_PORT, Node
from ..model.references import uses
from ..model.values import Ref
from .branch_edits import AddBranch, AddInputBranch, past_readers
from .draft import Brief
from .draft_editor import INPUTS, DraftEditor
from .filling import brief_for, errors_of
from .library import signature_of
from .plan import EXPORTS, PlanStep
from .signature import Signature

_PLACES = ("position", "positionAbsolute")


@dataclass(frozen=True)
class AddSteps:
    after: str
    steps: tuple[PlanStep, ...]

    def apply(self, editor: DraftEditor) -> None:
        node = editor[self.after]
        if node.final:
            editor.connect_all(editor.add_steps(self.steps, editor.cut_into(node.id)), [node.id])
        elif MAIN_PORT in node.ports():
            editor.add_after(past_readers(editor, node.id), self.steps)
        else:
            raise ValueError(f"{node.id} branches: add after a step of one branch, or add a branch")


@dataclass(frozen=True)
class ChangeStep:
    step: str
    how: str

    def apply(self, editor: DraftEditor) -> None:
        earlier = editor.briefs.get(self.step, Brief()).change
        how = f"{earlier} {self.how}".strip()
        editor.briefs[self.step] = brief_for(editor.scope, self.step, change=how)


@dataclass(frozen=True)
class RemoveStep:
    step: str

    def apply(self, editor: DraftEditor) -> None:
        node, scope = editor[self.step], editor.scope
        if MAIN_PORT not in node.ports() or len(node.ports()) > 1:
            raise ValueError(f"{node.id} branches, so it cannot be taken out of a chain")
        if node.parent and len(scope.children[node.parent]) < 3:
            raise ValueError(f"{node.id} is all that {node.parent} repeats: remove that instead")
        # Whoever read its result now reads what it was given, where that is of the same type.
        reads = [use.ref for use in uses(node) if use.field not in ("collect", "until")]
        reads.sort(key=lambda ref: scope.order.index(ref.node) if ref.node in scope.nodes else -1)
        for name in node.results()[:1]:
            old = Ref(node.id, (name,))
            for new in [ref for ref in reads if scope.type_of(ref) == scope.type_of(old)][-1:]:
                editor.swap(old, new)
        editor.bypass(node.id)


@dataclass(frozen=True)
class Repeat:
    first: str
    last: str
    for_each: str

    def apply(self, editor: DraftEditor) -> None:
        chain = self._chain(editor)
        does = f"For each {self.for_each}"
        ports, targets = editor.cut_into(chain[0]), editor.cut_from(chain[-1])
        each = editor.add_step("iteration", "each", does, ports[-1][0])
        editor.connect_all(ports, [each])
        for name in chain:
            editor.put(_moved(editor[name], each))
        editor.connect(editor.add_body_start(each), chain[0])
        join = PlanStep(
            name="joined", does=f"Join the results of {each}", type="template-transform"
        )
        ((joined, _),) = editor.add_steps([join], [(each, MAIN_PORT)])
        editor.connect_all([(joined, MAIN_PORT)], targets)
        for name in editor[chain[-1]].results()[:1]:
            old = Ref(chain[-1], (name,))
            new = Ref(joined if editor.scope.type_of(old) == "string" else each, ("output",))
            editor.swap(old, new)

    def _chain(self, editor: DraftEditor) -> list[str]:
        scope, chain = editor.scope, [self.first]
        while True:
            node = editor[chain[-1]]
            if node.parent or node.ports() != (MAIN_PORT,) or isinstance(node, nodes.Container):
                break
            if node.id == self.last:
                # Several files are read at once, and the iteration goes through their texts.
                while len(chain) > 1 and isinstance(editor[chain[0]], nodes.DocumentExtractor):
                    del chain[0]
                return chain
            following = [edge.target for edge in scope.outgoing[node.id]]
            if len(following) != 1 or len(scope.incoming[following[0]]) != 1:
                break
            chain += following
        raise ValueError(
            "only a plain chain of steps, with no branch or iteration, can be repeated"
        )


Edit = AddSteps | ChangeStep | RemoveStep | AddBranch | Repeat


def apply_edits(editor: DraftEditor, edits: Sequence[Edit], signature: Signature) -> None:
    """Raises ValueError, with the reason, for an edit that does not fit the flow."""
    before, old = signature_of(editor.flow), {*editor.scope.nodes}
    broken = errors_of(editor.flow)
    # Last, since the other edits may name a step that is removed.
    for edit in sorted(edits, key=lambda edit: isinstance(edit, RemoveStep)):
        if not isinstance(edit, RemoveStep) or edit.step in editor.scope.nodes:
            edit.apply(editor)
    _set_inputs(editor, before, signature)
    for edit in edits:
        if isinstance(edit, AddInputBranch):
            edit.free_inputs(editor)
    if all(isinstance(editor[name], nodes.FileMaker) for name in {*editor.scope.nodes} - old):
        _convert_outputs(editor, before, signature, {*editor.scope.nodes} - old)
    _set_outputs(editor, before, signature, {*editor.scope.nodes} - old)
    _drop_unwanted_files(editor, signature)
    gone = [name for name in before.inputs if name not in signature.inputs]
    editor.notes += [f"the flow no longer takes {name}" for name in gone]
    for name, problem in errors_of(editor.flow).items():
        if name in old and name not in broken and name not in editor.briefs:
            editor.briefs[name] = brief_for(editor.scope, name, fault=problem)


def _set_inputs(editor: DraftEditor, before: Signature, after: Signature) -> None:
    start = editor.start
    if start is None or before.inputs == after.inputs:
        return
    inputs = {
        name: start.inputs[name] if before.inputs.get(name) == kind else INPUTS[kind]
        for name, kind in after.inputs.items()
    }
    new = [name for name in inputs if name not in start.inputs]
    for name in [name for name in start.inputs if name not in inputs]:
        old = Ref(start.id, (name,))
        alike = [
            one for one in new if after.inputs[one].rstrip("s") == before.inputs[name].rstrip("s")
        ]
        if alike:
            new.remove(alike[0])
            editor.swap(old, Ref(start.id, (alike[0],)))
    editor.put(start.but(inputs=inputs))
    for node in editor.flow.nodes:
        # If a document input is gone or has become text, its extractor is removed.
        if not isinstance(node, nodes.DocumentExtractor) or node.file.node != start.id:
            continue
        if not after.inputs.get(node.file.variable, "").startswith("document"):
            editor.swap(Ref(node.id, ("text",)), node.file)
            editor.bypass(node.id)
    editor.briefs[start.id] = Brief()


def _convert_outputs(
    editor: DraftEditor, before: Signature, after: Signature, new: set[str]
) -> None:
    """Save each output that has become a file of another format, in place of `new` exporters."""
    kinds = {
        n: k for n, k in after.outputs.items() if k in EXPORTS and before.outputs.get(n, k) != k
    }
    ends = [node for node in editor.flow.nodes if isinstance(node, nodes.End)]
    is_all = after.outputs.keys() <= before.outputs.keys()
    for name in new if kinds and is_all else ():
        editor.bypass(name)
    for end, name in ((end, name) for end in ends for name in kinds if name in end.outputs):
        ref = end.outputs[name]
        if isinstance(source := editor.scope.nodes.get(ref.node), nodes.MarkdownExporter):
            editor.put(source.but(format=kinds[name], description=f"Save as {kinds[name]}"))
        elif before.outputs[name] == "text":
            saver = editor.add_before(end.id, "markdown-exporter", f"{name}_file", f"Save {name}")
            editor.put(editor[saver].but(markdown=ref.placeholder, format=kinds[name]))
            del editor.briefs[saver]
            outputs = editor.flow.node(end.id).model_dump()["outputs"] | {name: f"{saver}.files"}
            editor.put(end.but(outputs={key: Ref.of(one) for key, one in outputs.items()}))


def _set_outputs(editor: DraftEditor, before: Signature, after: Signature, added: set[str]) -> None:
    """Give the new outputs to the ends after a new step, or to all ends if there is no such end."""
    scope = editor.scope
    ends = [one for one in editor.flow.nodes if isinstance(one, nodes.End)]
    fed = [one for one in ends if any(scope.precedes(name, one.id) for name in added)] or ends
    new = {name for name, kind in after.outputs.items() if before.outputs.get(name) != kind}
    for end in ends:
        brief = editor.briefs.get(end.id) or brief_for(scope, end.id)
        outputs = {
            name: kind if name in new else brief.outputs[name]
            for name, kind in after.outputs.items()
            if name in brief.outputs or (name in new and end in fed)
        }
        # A new branch's own end may give what no other does.
        known = before.outputs.keys() | after.outputs.keys()
        outputs |= {name: kind for name, kind in brief.outputs.items() if name not in known}
        if outputs != brief.outputs:
            editor.briefs[end.id] = replace(brief, outputs=outputs or dict(after.outputs))


def _drop_unwanted_files(editor: DraftEditor, after: Signature) -> None:
    """Stop making a recording or a document that is no longer an output, if nothing reads it."""
    ends = [one for one in editor.flow.nodes if isinstance(one, nodes.End)]
    given = [(name, ref.node) for end in ends for name, ref in end.outputs.items()]
    steps = (one for one in editor.flow.nodes if not isinstance(one, nodes.End))
    needed = {use.ref.node for one in steps for use in uses(one)}
    needed |= {source for name, source in given if name in after.outputs}
    for source in dict.fromkeys(source for _, source in given if source not in needed):
        node = editor.scope.nodes.get(source)
        if not isinstance(node, nodes.Speech | nodes.MarkdownExporter):
            continue
        may_be_renamed = node.file_kind() in after.outputs.values()
        if len(node.ports()) == 1 and not may_be_renamed:
            editor.bypass(source)


def _moved(node: Node, parent: str) -> Node:
    """The node inside a container, without its old position in the platform's editor."""
    carried = {
        platform: {key: value for key, value in kept.items() if key not in _PLACES}
        for platform, kept in node.carried.items()
    }
    return node.but(parent=parent, carried=carried)
