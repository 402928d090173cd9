"""Edits a draft: adds the steps of a plan as unfilled nodes, each with its brief."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..model import nodes
from ..model.editor import FlowEditor, Port
from ..model.flow import Flow
from ..model.nodes import CATALOGUE, ELSE_PORT, MAIN_PORT, Node
from ..model.parts import IfCase, Input
from ..model.references import fresh_name
from ..model.scope import Scope
from ..model.secrets import hide_secrets
from ..model.values import Ref
from .draft import Brief, Draft
from .names import plain, slug
from .plan import Plan, PlanStep

INPUTS = {
    "text": Input(type="string"),
    "number": Input(type="number"),
    "boolean": Input(type="boolean"),
    "document": Input(type="file", accepts=("document",)),
    "documents": Input(type="array[file]", accepts=("document",)),
    "image": Input(type="file", accepts=("image",)),
    "images": Input(type="array[file]", accepts=("image",)),
}


def kind_of(one: Input) -> str:
    """The nearest of a plan's kinds to a field of the start form."""
    if "file" not in one.type:
        return one.type if one.type in INPUTS else "text"
    kind = "image" if one.accepts == ("image",) else "document"
    return kind if one.type == "file" else f"{kind}s"


class DraftEditor(FlowEditor):
    def __init__(self, draft: Draft) -> None:
        super().__init__(draft.flow)
        self.briefs, self.notes, self.exact = dict(draft.briefs), list(draft.notes), draft.exact
        self._scope = Scope(draft.flow)

    @property
    def scope(self) -> Scope:
        if self._scope.flow is not self.flow:
            self._scope = Scope(self.flow)
        return self._scope

    @property
    def start(self) -> nodes.Start | None:
        """None for a flow that only a trigger starts."""
        return next((one for one in self.flow.nodes if isinstance(one, nodes.Start)), None)

    def draft(self) -> Draft:
        return Draft(self.flow, dict(self.briefs), tuple(self.notes), self.exact)

    def __getitem__(self, node_id: str) -> Node:
        return self.scope.nodes[node_id]

    def retype(self, node_id: str, kind: str) -> None:
        """Make a node an unfilled one of another type, in the same place."""
        kept = self[node_id].model_dump(include={"id", "title", "description", "parent"})
        old, new = self[node_id], self._blank(kind, **kept)
        self.put(new)
        for was, now in zip(old.gives(), list(new.gives())[:1], strict=False):
            self.swap(Ref(node_id, (was,)), Ref(node_id, (now,)))

    def swap(self, old: Ref, new: Ref) -> None:
        """Make the readers of `old` read `new`, except those inside the node that gives `new`."""
        self.redirect(old, new, skip=[n.id for n in self.flow.nodes if n.parent == new.node])

    def _blank(self, kind: str, **fields: Any) -> Node:
        """An unfilled node. A model node gets the same model as the flow's other model nodes."""
        node = CATALOGUE[kind](type=kind, **fields)
        chosen = (one.model for one in self.flow.nodes if isinstance(one, nodes.Prompted))
        is_prompted = isinstance(node, nodes.Prompted)
        return node.but(model=next(filter(None, chosen), None)) if is_prompted else node

    def add_step(
        self, kind: str, name: str, does: str, near: str, parent: str | None = None
    ) -> str:
        """Add an unfilled, unconnected node, listed after `near` and by default beside it."""
        node = self._blank(
            kind,
            id=slug(name, kind),
            # In an export, only an untitled node is given a free position when it is written.
            title="" if self.flow.carried else (name or kind).replace("_", " ").capitalize(),
            description=plain(does),
            parent=self[near].parent if parent is None else parent,
        )
        node_id = self.add(node, after=near)
        if not isinstance(node, nodes.Marker):
            self.briefs[node_id] = Brief(does)
        return node_id

    def add_before(self, target: str, kind: str, name: str, does: str) -> str:
        order = [one.id for one in self.flow.nodes]
        near = order[max(order.index(target) - 1, 0)]
        new = self.add_step(kind, name, does, near, self[target].parent)
        self.insert_before(target, new)
        return new

    def add_after(self, source: str, steps: Sequence[PlanStep]) -> None:
        targets = self.cut_from(source)
        self.connect_all(self.add_steps(steps, [(source, MAIN_PORT)]), targets)

    def remove(self, node_id: str) -> None:
        super().remove(node_id)
        self.briefs = {name: one for name, one in self.briefs.items() if name in self.scope.nodes}

    def add_steps(self, steps: Sequence[PlanStep], ports: list[Port]) -> list[Port]:
        """Add steps after `ports`, one after another, and give the ports that are left open."""
        for step in steps:
            new = self.add_step(step.type, step.name, step.does, ports[-1][0])
            self.connect_all(ports, [new])
            ports = [(new, MAIN_PORT)]
            if step.tool:
                self.put(self[new].but(tool=step.tool))
            if step.steps:
                self.add_steps(step.steps, [(self.add_body_start(new), MAIN_PORT)])
            if step.branches:
                names = self.add_ports(new, [branch.when for branch in step.branches])
                pairs = zip(step.branches, names, strict=True)
                ports = [
                    end for one, port in pairs for end in self.add_steps(one.steps, [(new, port)])
                ]
        return ports

    def make_optional(self, refs: Iterable[Ref]) -> None:
        """Let the user leave these out. Variables that are no input are passed over."""
        for ref in refs:
            start = self.scope.nodes.get(ref.node)
            if isinstance(start, nodes.Start) and (one := start.inputs.get(ref.variable)):
                optional = one.model_copy(update={"required": False})
                self.put(start.but(inputs=start.inputs | {ref.variable: optional}))

    def add_body_start(self, container: str) -> str:
        return self.add_step("iteration-start", f"{container}_start", "", container, container)

    def add_ports(self, node_id: str, cases: Sequence[str]) -> list[str]:
        """Add a port for each case. The last case of a new if-else is its else port."""
        node, brief = self[node_id], self.briefs.get(node_id)
        taken = set(node.ports())
        ports = [fresh_name(f"case_{len(taken - {ELSE_PORT}) + 1}", taken) for _ in cases]
        if isinstance(node, nodes.Classifier):
            classes = dict(zip(ports, map(plain, cases), strict=True))
            self.put(node.but(classes=node.classes | classes))
            return ports
        assert isinstance(node, nodes.IfElse)
        if not node.cases:
            ports[-1] = ELSE_PORT
        new = (IfCase(port=port) for port in ports if port != ELSE_PORT)
        self.put(node.but(cases=(*node.cases, *new)))
        does = brief.does if brief else node.description or node.title
        self.briefs[node_id] = Brief(does, dict(zip(ports, cases, strict=True)))
        return ports


def draft_from_plan(plan: Plan) -> Draft:
    inputs = {name: INPUTS[kind] for name, kind in plan.inputs.items()}
    start, end = nodes.Start(id="start", title="Start", inputs=inputs), nodes.End(id="end")
    about = hide_secrets(plan.request)
    flow = Flow(name=plan.name, description=about, nodes=(start, end.but(title="End")))
    editor = DraftEditor(
        Draft(flow, {start.id: Brief(), end.id: Brief(outputs=dict(plan.outputs))})
    )
    editor.connect_all(editor.add_steps(plan.steps, [(start.id, MAIN_PORT)]), [end.id])
    return editor.draft()
