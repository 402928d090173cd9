"""The edits that give a flow a new branch."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import combinations

from ..model import nodes
from ..model.editor import Port
from ..model.nodes import Node
from ..model.parts import Condition, IfCase
from ..model.values import Ref
from .completion import with_file
from .draft import Brief
from .draft_editor import INPUTS, DraftEditor
from .filling import brief_for
from .filling.variables import GIVEN, inputs_sought
from .library import signature_of
from .outline import body, downstream
from .plan import PlanStep


@dataclass(frozen=True)
class AddBranch:
    instead_of: str
    old_case: str
    new_case: str
    steps: tuple[PlanStep, ...]
    type: str = "question-classifier"
    """The type of the branching step to add, if there is none at that place."""
    outputs: Mapping[str, str] = field(default_factory=dict)
    """What the branch gives at an end of its own. With none, it joins the others."""

    def apply(self, editor: DraftEditor) -> None:
        first, scope = self.instead_of, editor.scope
        while isinstance(editor[first], nodes.Start | nodes.DocumentExtractor):
            if len(scope.outgoing[first]) != 1:
                raise ValueError("name the first step that only the old case needs")
            first = scope.outgoing[first][0].target
        forks = [first] if editor[first].group == "branch" else scope.forks(first)
        if beside := [
            n
            for n in forks
            if editor[n].group == "branch" and editor[n].parent == editor[first].parent
        ]:
            fork = beside[-1]
            (port,) = editor.add_ports(fork, [self.new_case])
        else:
            does = f"Tell apart: {self.old_case}; {self.new_case}"
            ports = editor.cut_into(first)
            fork = editor.add_step(self.type, "route", does, ports[-1][0])
            editor.connect_all(ports, [fork])
            port, old = editor.add_ports(fork, [self.new_case, self.old_case])
            editor.connect(fork, first, old)
        self.add_steps(editor, fork, port)

    def add_steps(self, editor: DraftEditor, fork: str, port: str) -> None:
        scope = editor.scope
        ways = [way for p in editor[fork].ports() if (way := downstream(scope, fork, p))]
        order = body(scope, editor[fork].parent)
        shared = [name for name in order if all(name in way for way in ways)]
        if len(ways) == 1:
            # There is no second way to meet yet, so the two meet at the end.
            shared = [name for name in shared if not scope.outgoing[name]]
            shared = shared if len(shared) == 1 and editor[shared[0]].final else []
            # Of paths that all run, none could give way to the new one.
            sources = [edge.source for name in shared for edge in scope.incoming[name]]
            if any(scope.together(*pair) for pair in combinations(sources, 2)):
                shared = []
        if self.outputs and not editor[fork].parent:
            shared = []
        before = [name for name in order if name in set().union(*ways) and name not in shared]
        makers = [
            _as_step(editor[name]) for name in before if isinstance(editor[name], nodes.FileMaker)
        ]
        steps = with_file(self.steps, makers if shared else [])
        ports = editor.add_steps(steps, [(fork, port)])
        for name in shared:
            if isinstance(editor[name], nodes.Aggregator) and name not in editor.briefs:
                editor.briefs[name] = brief_for(editor.scope, name)
        meeting = shared[0] if shared else _new_end(editor, fork, ports, self.outputs)
        if meeting:
            editor.connect_all(ports, [meeting])
            if editor[meeting].final and meeting not in editor.briefs:
                editor.briefs[meeting] = brief_for(editor.scope, meeting)


@dataclass(frozen=True)
class AddInputBranch(AddBranch):
    """A branch with inputs of its own. It is taken when they are given, which needs no model."""

    given: Mapping[str, str] = field(default_factory=dict)
    """The kind of each, by name."""
    shared: Collection[str] = ()
    """The flow's other inputs that it needs too. The user may leave the rest out."""

    def apply(self, editor: DraftEditor) -> None:
        start = _start(editor).id
        last = past_readers(editor, start) if self._shares_a_document(editor) else start
        following = [edge.target for edge in editor.scope.outgoing[last]]
        if len(following) == 1 and inputs_sought(editor.scope, editor[following[0]]):
            fork = following[0]
            (port,) = editor.add_ports(fork, [self.new_case])
        else:
            targets = editor.cut_from(last)
            fork = editor.add_step("if-else", "route", "Choose by the inputs that are given", last)
            editor.connect(last, fork)
            port, old = editor.add_ports(fork, [self.new_case, self.old_case])
            editor.connect_all([(fork, old)], targets)
        # What other runs may lack is part of the test, and a document is read inside the branch.
        form, kinds = _start(editor).inputs, signature_of(editor.flow).inputs
        optional = {name: kinds[name] for name in self.shared if not form[name].required}
        sought = {**self.given, **optional}
        join = "or" if {*self.given.values()} <= {"text", "number"} and not optional else "and"
        tests = [
            Condition(variable=Ref(start, (n,)), operator=GIVEN[INPUTS[kind].type == "file"])
            for n, kind in sought.items()
        ]
        node = editor[fork]
        assert isinstance(node, nodes.IfElse)
        case = IfCase.model_validate({"port": port, "join": join, "conditions": tests})
        editor.put(node.but(cases=(case, *(one for one in node.cases if one.port != port))))
        del editor.briefs[fork]
        self.add_steps(editor, fork, port)
        for name in (name for name, kind in sought.items() if kind.startswith("document")):
            first = next(edge.target for edge in editor.scope.outgoing[fork] if edge.port == port)
            reader = editor.add_before(first, "document-extractor", f"{name}_text", f"Read {name}")
            editor.put(editor[reader].but(file=Ref(start, (name,))))
        editor.notes.append(f"the new branch is taken when a run gives {f' {join} '.join(sought)}")

    def free_inputs(self, editor: DraftEditor) -> None:
        start, needed = _start(editor), {*self.shared}
        if self._shares_a_document(editor):  # Then every old one is read before the fork.
            needed |= self._documents(editor)
        editor.make_optional(Ref(start.id, (name,)) for name in start.inputs.keys() - needed)

    def _documents(self, editor: DraftEditor) -> set[str]:
        inputs = signature_of(editor.flow).inputs
        return {n for n, kind in inputs.items() if kind.startswith("document")} - {*self.given}

    def _shares_a_document(self, editor: DraftEditor) -> bool:
        return not self._documents(editor).isdisjoint(self.shared)


def _start(editor: DraftEditor) -> nodes.Start:
    if not editor.start:
        raise ValueError("this flow has no start form, so a branch can bring no input")
    return editor.start


def past_readers(editor: DraftEditor, name: str) -> str:
    """The node to add steps after: `name`, or the last document extractor that follows it."""
    while isinstance(editor[name], nodes.Start | nodes.DocumentExtractor):
        following = [editor[edge.target] for edge in editor.scope.outgoing[name]]
        if len(following) != 1 or not isinstance(following[0], nodes.DocumentExtractor):
            break
        name = following[0].id
    return name


def _new_end(editor: DraftEditor, fork: str, ports: list[Port], outputs: Mapping[str, str]) -> str:
    """Add an end for a new branch, if the other branches have their own. An iteration gets none."""
    if parent := editor[fork].parent:
        editor.briefs.setdefault(parent, brief_for(editor.scope, parent))
        return ""
    kind = "answer" if editor.flow.mode == "chat" else "end"
    new = editor.add_step(kind, kind, "", ports[-1][0])
    texts = {n: k for n, k in signature_of(editor.flow).outputs.items() if k == "text"}
    editor.briefs[new] = Brief(outputs=outputs or dict(list(texts.items())[:1]))
    return new


def _as_step(node: Node) -> PlanStep:
    does = (
        f"Save the text as a {node.format} file" if isinstance(node, nodes.MarkdownExporter) else ""
    )
    return PlanStep(name=node.type, does=does or node.description, type=node.type)
