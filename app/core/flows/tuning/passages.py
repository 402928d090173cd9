"""The edit of a knowledge node: how many passages it gives."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from ...search.evidence import failures, folded, quotes
from ..model.flow import Flow
from ..model.nodes import KnowledgeRetrieval
from ..runtime.access import TOP_K, Knowledge
from ..runtime.fixtures import dify_data
from .edits import FlowEdit
from .expansion import FlowExpansion, Proposed

_MOST = 10
"""The highest top-k that Dify's editor offers."""


@dataclass(frozen=True)
class SetTopK(FlowEdit):
    k: int

    def apply(self, flow: Flow) -> Flow:
        return flow.with_node(self.node.but(top_k=self.k))

    def describe(self) -> str:
        return f"have {self._name} give {self.k} passage{'s' * (self.k != 1)}"


async def top_k(expansion: FlowExpansion) -> Proposed:
    """First the fewest passages that hold every expected answer that any passage holds. Rows whose
    answer is no quotation show nothing, so twice and half as many come next."""
    knowledge = expansion.setup.knowledge
    if knowledge is None:
        return None
    await failures(expansion.context, 2)
    edits = []
    for node in _tunable(expansion):
        now = node.top_k or TOP_K
        ranks = [rank async for rank in _ranks(expansion, node, knowledge)]
        choices = dict.fromkeys([max(ranks, default=now), min(2 * now, _MOST), max(now // 2, 1)])
        edits += [SetTopK(node, k) for k in choices if k != now]
    return expansion.first(
        edits, "Too few passages miss the answer, and too many cost and distract."
    )


def _tunable(expansion: FlowExpansion) -> Iterator[KnowledgeRetrieval]:
    """In Dify's old `single` mode, top-k is the knowledge base's setting and not the node's."""
    data, running = dify_data(expansion.flow), expansion.scope.reachable - expansion.setup.fixed
    for node in expansion.flow.nodes:
        is_single = data[node.id].get("retrieval_mode") == "single"
        if isinstance(node, KnowledgeRetrieval) and node.id in running and not is_single:
            yield node


async def _ranks(
    expansion: FlowExpansion, node: KnowledgeRetrieval, knowledge: Knowledge
) -> AsyncIterator[int]:
    """For each row whose query is known, the place of the first passage with its answer."""
    asks = [name for name, ref in expansion.setup.mapper.refs.items() if ref == node.query]
    outcomes = {row.id: outcome for row, outcome in await expansion.context.outcomes()}
    for row in expansion.context.rows:
        asked = outcomes[row.id].trace.get("queries", {}) if row.id in outcomes else {}
        query = asked.get(node.id) or next((row.inputs.get(name) for name in asks), None)
        found = knowledge.search(str(query), _MOST, (node.title, *node.datasets)) if query else ()
        holds = [quotes(folded(passage.text), row.verifier) for passage, _ in found]
        if any(holds):
            yield holds.index(True) + 1
