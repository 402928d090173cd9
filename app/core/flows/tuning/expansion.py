"""What a proposal may know about the flow to edit. It holds no validation or test row."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from ...search.evidence import suspects
from ...search.problem import Context, Proposal
from ..model import nodes
from ..model.flow import Flow
from ..model.scope import Scope
from ..model.values import PLACEHOLDER, Ref
from ..runtime.access import Knowledge
from . import edit_notes, prompt_text
from .edits import FlowEdit
from .rows import RowMapper
from .target import TargetFormat

N = TypeVar("N", bound=nodes.Node)

Proposed = Proposal[Flow] | None


@dataclass(frozen=True)
class SearchSetup:
    """What stays the same throughout a search."""

    task: str
    mapper: RowMapper
    target: TargetFormat
    fixed: frozenset[str]
    """The nodes that a fixture stands in for. An edit of one could not be measured."""
    knowledge: Knowledge | None = None


@dataclass(frozen=True)
class FlowExpansion:
    setup: SearchSetup
    context: Context[Flow]

    @property
    def flow(self) -> Flow:
        return self.context.parent

    @cached_property
    def scope(self) -> Scope:
        return Scope(self.flow)

    @cached_property
    def model_nodes(self) -> list[nodes.Node]:
        """The model nodes that may be edited. Those that `vote` and `think` added may not."""
        copies = {n for n, (role, _) in edit_notes.added(self.flow).items() if role != "check"}
        running = self.scope.reachable - self.setup.fixed - copies
        return [n for n in self.flow.nodes if prompt_text.asks_model(n) and n.id in running]

    @cached_property
    def results(self) -> list[Ref]:
        """The variables that become the scored output as they are, or only trimmed."""
        output, added = self.setup.mapper.output, edit_notes.added(self.flow)
        pending: list[Ref] = []
        for node in self.flow.nodes:
            if isinstance(node, nodes.End):
                pending += [ref for name, ref in node.outputs.items() if output in ("", name)]
            elif isinstance(node, nodes.Answer) and PLACEHOLDER.fullmatch(node.text.strip()):
                pending.append(Ref.of(node.text.strip()))
        found = []
        while pending:
            if (ref := pending.pop(0)) in found:
                continue
            found.append(ref)
            source = self.scope.nodes.get(ref.node)
            if isinstance(source, nodes.Aggregator):
                pending += source.groups.get(ref.variable, source.variables)
            elif ref.node in added:
                pending.append(Ref(added[ref.node][1], ("text",)))
        return found

    @property
    def answer_nodes(self) -> list[nodes.Llm]:
        """The nodes whose reply is the answer."""
        writers = (node for node in self.model_nodes if isinstance(node, nodes.Llm))
        return [n for n in writers if Ref(n.id, ("text",)) in self.results and not n.output_schema]

    @property
    def answering_agents(self) -> list[nodes.Agent]:
        agents = (node for node in self.model_nodes if isinstance(node, nodes.Agent))
        return [node for node in agents if Ref(node.id, ("text",)) in self.results]

    def lacking(self, role: str, among: Iterable[N]) -> list[N]:
        """The nodes of `among` that have no added step of this role, and are not one themselves."""
        added = edit_notes.added(self.flow).items()
        served = {node for name, (own, of) in added if own == role for node in (name, of)}
        return [node for node in among if node.id not in served]

    async def suspects(self, among: Sequence[N]) -> list[N]:
        return await suspects(self.context, among)

    def child(self, edit: FlowEdit) -> Flow:
        """Raises ValueError if the edit may not be made."""
        child = edit.apply(self.flow)
        self.setup.target.admit(child)
        return child

    def first(
        self, edits: Iterable[FlowEdit], reflection: str = "", studied: tuple[str, ...] = ()
    ) -> Proposed:
        """The first of these edits that may be made. Those tried on this parent come last."""
        tried = {one.description for one in self.context.tried if one.same_parent}
        for edit in sorted(edits, key=lambda edit: edit.describe() in tried):
            try:
                return Proposal(self.child(edit), edit.describe(), reflection, studied)
            except ValueError:
                continue
        return None
