"""Flows as a search problem. Every candidate has its secrets masked."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from ...common.documents import parse_yaml
from ...dataset.model import Row
from ...llm.model import Models
from ...llm.tokens import estimate
from ...search.evidence import folded, quotes
from ...search.problem import Context, Outcome, Problem
from ...search.terms import describe_scorer
from ..model.flow import Flow
from ..model.nodes import Classifier, Extractor, KnowledgeRetrieval, Node, Prompted
from ..model.references import uses
from ..model.scope import Scope
from ..platforms.dify import write_dify
from ..platforms.files import read_stored
from ..platforms.form import MARK, dump_yaml, write_form
from ..runtime.access import TOP_K
from . import edit_notes, examples, passages, prompt_text, proposals, reflection
from .evaluator import FlowEvaluator
from .expansion import FlowExpansion, Proposed, SearchSetup

_KINDS: dict[str, tuple[Callable[[FlowExpansion], Awaitable[Proposed]], float]] = {
    "examples": (examples.worked_examples, 8),
    "format": (proposals.answer_format, 6),
    "top-k": (passages.top_k, 9),
    "trim": (proposals.trim, 4),
    "lesson": (reflection.lesson, 2),
    "rewrite": (reflection.rewrite, 2),
    "remove": (proposals.remove, 2),
    "think": (proposals.think, 1.5),
    "check": (proposals.check, 1),
    "vote": (proposals.vote, 1),
}
_TYPICAL_REPLY = 100
_TYPICAL_TOOL_USE = 1000
_TYPICAL_ITEMS = 3
_SHORTEST_QUOTE = 12
"""A shorter input may stand in a prompt by chance."""


def quoted_rows(flow: Flow, rows: Sequence[Row]) -> set[str]:
    """The rows that appear in a prompt, whether an edit or the flow's author put them there."""
    prose, noted = folded(prompt_text.all_prompts(flow)), set(edit_notes.quoted(flow))

    def is_written(row: Row) -> bool:
        longest = max(map(str, row.inputs.values()), key=len, default="")
        return len(longest) >= _SHORTEST_QUOTE and quotes(prose, longest)

    return {row.id for row in rows if row.id in noted or is_written(row)}


@dataclass(frozen=True)
class FlowProblem(Problem[Flow]):
    setup: SearchSetup
    evaluator: FlowEvaluator

    def dump(self, candidate: Flow) -> str:
        return dump_yaml(write_form(candidate))

    def load(self, text: str) -> Flow:
        return read_stored(parse_yaml(text, "the journal"), "the journal")

    def winner_file(self) -> str:
        return self.setup.target.file

    def export(self, text: str) -> bytes:
        return self.setup.target.render(self.load(text))

    def terms(self) -> Mapping[str, str]:
        return {
            "format": self.setup.target.format,
            "output": self.setup.mapper.output,
            "scorer": describe_scorer(self.evaluator.scorer),
            "knowledge": self.setup.knowledge.checksum if self.setup.knowledge else "none",
            "set of stand-ins": "; ".join(self.stand_ins()) or "none",
        }

    def stand_ins(self) -> Sequence[str]:
        return self.evaluator.stand_ins

    def fingerprint(self, candidate: Flow) -> str:
        return self.dump(edit_notes.without_notes(candidate))

    def is_respelled(self, stored: str, candidate: Flow) -> bool:
        if not stored.startswith(f"{MARK}:"):  # The run was an agent's.
            return False
        old = self.load(stored)
        if self.setup.target.format == "dify":
            return write_dify(old) == write_dify(candidate)
        return old == candidate

    def kinds(self, candidate: Flow) -> Mapping[str, float]:
        weights = {name: weight for name, (_, weight) in _KINDS.items()}
        if not self.setup.knowledge:
            del weights["top-k"]
        return weights | ({"examples": 2} if edit_notes.quoted(candidate) else {})

    async def propose(self, kind: str, context: Context[Flow]) -> Proposed:
        return await _KINDS[kind][0](FlowExpansion(self.setup, context))

    async def run(self, candidate: Flow, row: Row, models: Models) -> Outcome:
        return await self.evaluator.run(self.setup.target.whole(candidate), row, models)

    def estimate(self, candidate: Flow, row: Row) -> int:
        scope, total = Scope(candidate), 0.0
        for name in scope.reachable - self.setup.fixed:
            if prompt_text.asks_model(node := scope.nodes[name]):
                text = f"{prompt_text.prompt_of(node)}\n{row.task}"
                tokens = estimate(text) + self._unwritten(scope, node, row)
                reply = _TYPICAL_REPLY // (4 if isinstance(node, Classifier | Extractor) else 1)
                times = _TYPICAL_ITEMS ** len(scope.containers(name)) / 2 ** len(scope.forks(name))
                total += (tokens + reply) * times
        return max(round(total), 1)

    def _unwritten(self, scope: Scope, node: Node, row: Row) -> int:
        """The tokens that a node reads beyond its prompt: Dify's wording, tools and passages."""
        tokens = node.builtin_tokens if isinstance(node, Prompted) else _TYPICAL_TOOL_USE
        for source in (scope.nodes.get(use.ref.node) for use in uses(node)):
            if isinstance(source, KnowledgeRetrieval) and self.setup.knowledge:
                found = self.setup.knowledge.search(row.task, source.top_k or TOP_K, ())
                tokens += sum(estimate(passage.text) for passage, _ in found)
        return tokens

    def reaches(self, parent: Flow, child: Flow, row: Row, outcome: Outcome) -> bool:
        """Whether the edit can affect the row: it changed a node or an edge on the row's path."""
        passed = set(outcome.trace["nodes"])

        def way(flow: Flow) -> object:
            edges = {edge.key for edge in flow.edges if passed & {edge.source, edge.target}}
            return {node.id: node for node in flow.nodes if node.id in passed}, edges

        return not passed or way(parent) != way(child)

    def examples(self, candidate: Flow, rows: Sequence[Row]) -> Collection[str]:
        return quoted_rows(candidate, rows)
