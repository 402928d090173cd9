"""Fills a draft's nodes in running order, and adds the steps that they cannot do without."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ....llm.model import BadReply
from ...checks import check
from ...model import nodes
from ...model.flow import Flow
from ...model.nodes import Node
from ...model.references import fresh_name, uses
from ...model.scope import Scope
from ...model.values import Ref
from ...retrieval.retriever import Retriever
from ..asking import Asker
from ..draft import Brief, Draft
from ..draft_editor import INPUTS, DraftEditor
from ..outline import body, outline_of, purpose
from ..plan import PlanStep
from . import ends, joins, logic, prompted, rounds, services, unused
from .context import NodeContext, Unfillable
from .revising import is_revisable, repoint, revise
from .variables import output_kind, used


async def _document(context: NodeContext, node: nodes.DocumentExtractor) -> nodes.DocumentExtractor:
    editor = context.editor
    if node.file and not (context.brief.fault or context.brief.change):
        return node
    if not context.offered(lambda one: one.file == "document"):
        if not (start := editor.start):
            raise Unfillable("no input or earlier step gives a document")
        name = fresh_name("document", set(start.inputs))
        editor.put(start.but(inputs=start.inputs | {name: INPUTS["document"]}))
        editor.notes.append(f"added the input {name}, for {node.id} to read")
    files = context.offered(lambda one: one.file == "document")
    unread = [one for one in files if one.ref not in used(editor.scope)]
    return node.but(file=(unread or files)[-1].ref)


_FILLERS: dict[type[Node], Callable[[NodeContext, Any], Awaitable[Node]]] = {
    nodes.Llm: prompted.llm,
    nodes.Classifier: prompted.classifier,
    nodes.Extractor: prompted.extractor,
    nodes.IfElse: logic.if_else,
    nodes.Template: logic.template,
    nodes.ListOperator: logic.list_operator,
    nodes.Code: logic.code,
    nodes.DocumentExtractor: _document,
    nodes.HttpRequest: services.http,
    nodes.Search: services.search,
    nodes.Speech: services.speech,
    nodes.Image: services.image,
    nodes.Mermaid: services.mermaid,
    nodes.MarkdownExporter: services.exporter,
    nodes.Chart: services.chart,
    nodes.KnowledgeRetrieval: services.knowledge,
    nodes.Tool: services.tool,
    nodes.Aggregator: joins.aggregator,
    nodes.Iteration: joins.iteration,
    nodes.Answer: ends.answer,
    nodes.End: ends.end,
}


def errors_of(flow: Flow) -> dict[str, str]:
    """By node, its first error."""
    errors = [one for one in check(flow) if one.severity == "error"]
    return {one.where: one.message for one in reversed(errors)}


def brief_for(scope: Scope, node_id: str, *, fault: str = "", change: str = "") -> Brief:
    """The brief for a filled node whose settings must be written again."""
    node = scope.nodes[node_id]
    given = node.outputs if isinstance(node, nodes.End) else {}
    outputs = {name: output_kind(scope, ref) for name, ref in given.items()}
    return Brief(purpose(node), outputs=outputs, fault=fault, change=change)


@dataclass(frozen=True)
class Filled:
    draft: Draft
    """Its briefs are those of every node that was written, the added ones too."""
    failures: dict[str, str]
    """By node id, why it could not be filled."""


class Filler:
    """Fills one draft, once."""

    def __init__(
        self,
        draft: Draft,
        request: str,
        asker: Asker,
        retriever: Retriever,
        progress: Callable[[str], None],
    ) -> None:
        self._editor = DraftEditor(draft)
        self._asker, self._retriever, self._progress = asker, retriever, progress
        outline = outline_of(self._editor.scope, draft.briefs)
        self._setting = f"The workflow's job:\n{request}\n\nIts steps:\n{outline}"
        self._done: set[str] = set()
        self._failures: dict[str, str] = {}
        self._inserted: list[str] = []
        self._broken_before = set(errors_of(draft.flow))

    @staticmethod
    def can_fill(node: Node) -> bool:
        return type(node) in _FILLERS

    async def fill(self) -> Filled:
        self._read_documents()
        await self._fill_level("")
        unused.connect_unused(self._editor)
        self._drop_unused_insertions()
        rounds.carry(self._editor)
        return Filled(self._editor.draft(), self._failures)

    async def _fill_level(self, parent: str) -> None:
        editor = self._editor
        while left := [name for name in body(editor.scope, parent) if name not in self._done]:
            await self._visit(left[0])

    async def _visit(self, name: str) -> None:
        editor = self._editor
        self._done.add(name)
        is_settled = name in editor.briefs or name in self._broken_before
        reads_new = any(use.ref.node in editor.briefs for use in uses(editor[name]))
        if reads_new and not is_settled and (problem := errors_of(editor.flow).get(name)):
            # A step before it has changed, and no longer gives what this one reads.
            editor.briefs[name] = brief_for(editor.scope, name, fault=problem)
        try:
            if name in editor.briefs and self.can_fill(editor[name]):
                await self._join_before(name)
                await self._fill(name)
            if isinstance(editor[name], nodes.Container):
                unused.read_item_in_body(editor, name)
                rounds.declare(editor, name, early=True)
                await self._fill_level(name)
                rounds.declare(editor, name)
                await self._collect(name)
        except (BadReply, Unfillable) as error:
            self._failures[name] = str(error)

    async def _fill(self, name: str) -> None:
        editor = self._editor
        node, brief = editor[name], editor.briefs[name]
        self._progress(f"filling {node.title or name}")

        supply = partial(self._supply, name)
        context = NodeContext(
            editor, name, brief, self._asker, self._retriever, self._setting, supply
        )
        if brief.fault and not brief.change and (mended := await repoint(context, node)):
            editor.put(mended)
            return
        filler = revise if brief.change and is_revisable(node) else _FILLERS[type(node)]
        editor.put(await filler(context, node))

    async def _supply(self, target: str, kind: str, name: str, does: str, **settings: Any) -> str:
        editor = self._editor
        new = editor.add_before(target, kind, name, does)
        if editor.exact:
            editor.notes.append(f"added {new} ({kind}), which {target} needs")
        self._inserted.append(new)
        if settings:
            editor.put(editor[new].but(**settings))
            self._done.add(new)
        else:
            await self._visit(new)
        return new

    def _read_documents(self) -> None:
        """A model reads text, not files: each new document that nothing reads gets a reader."""
        editor = self._editor
        readers = (n for n in editor.flow.nodes if isinstance(n, nodes.DocumentExtractor))
        waiting = sum(not one.file for one in readers)
        briefed = [editor[name] for name in editor.briefs]
        for start in (one for one in briefed if isinstance(one, nodes.Start)):
            unread = [
                name
                for name, one in start.inputs.items()
                if one.accepts == ("document",) and Ref(start.id, (name,)) not in used(editor.scope)
            ]
            for name in reversed(unread[waiting:]):
                step = PlanStep(name=f"{name}_text", does=f"Read {name}", type="document-extractor")
                editor.add_after(start.id, [step])
                reader = editor.scope.outgoing[start.id][0].target
                editor.put(editor[reader].but(file=Ref(start.id, (name,))))
                self._done.add(reader)
                if editor.exact:
                    editor.notes.append(f"added {reader} (document-extractor), to read {name}")

    async def _join_before(self, name: str) -> None:
        """Add an aggregator where branches meet, since no branch's variables are always set."""
        editor, node = self._editor, self._editor[name]
        if isinstance(node, nodes.Aggregator) or len(editor.scope.incoming[name]) < 2:
            return
        brief = editor.briefs[name]
        if brief.change or (isinstance(node, nodes.End) and not brief.outputs):
            return
        if joins.last_of_each_branch(editor.scope, name, "string"):
            await self._supply(name, "variable-aggregator", "either", "Join the branches")

    async def _collect(self, name: str) -> None:
        editor, node = self._editor, self._editor[name]
        if not isinstance(node, nodes.Iteration) or name not in editor.briefs:
            return
        scope = editor.scope
        ports = [
            (one, port)
            for one in body(scope, name)
            for port in scope.nodes[one].ports()
            if not any(edge.port == port for edge in scope.outgoing[one])
        ]
        if len(ports) > 1 and any(scope.forks(one) != scope.forks(name) for one, _ in ports):
            new = editor.add_step(
                "variable-aggregator", "either", "Join the branches", ports[-1][0]
            )
            editor.connect_all(ports, [new])
            await self._visit(new)
        editor.put(editor[name].but(collect=joins.last_result(editor.scope, name)))

    def _drop_unused_insertions(self) -> None:
        editor = self._editor
        for name in reversed(self._inserted):
            is_read = any(ref.node == name for ref in used(editor.scope))
            if not is_read and not self._failures:
                editor.bypass(name)
                editor.notes = [note for note in editor.notes if f"added {name} " not in note]
