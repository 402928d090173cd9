"""The narrow path: steps are planned, then filled one by one, and a fault goes back to its step."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from ..model import nodes
from ..retrieval.retriever import Retriever
from .asking import Asker
from .draft import Draft
from .draft_editor import DraftEditor
from .filling import Filled, Filler, brief_for
from .results import Fault, Review

_FAULTS_TOLD = 3

Drafting = Callable[[Asker, str], Awaitable[Draft]]
"""Makes a draft, given the faults of the previous attempt."""


class StepWriter:
    """A `source` that is a draft comes from the user, so no attempt plans the steps again."""

    def __init__(self, retriever: Retriever, job: str, source: Draft | Drafting) -> None:
        self._retriever, self._job, self._source = retriever, job, source
        self._draft = source if isinstance(source, Draft) else None
        self._written: Draft | None = None
        self._blamed: Counter[str] = Counter()
        self._seen: Review | None = None

    async def write(
        self, asker: Asker, last: Review | None, progress: Callable[[str], None]
    ) -> Filled | None:
        """None if no further attempt could mend the last."""
        if last and not last.faults:
            return None
        if last and self._written and last is not self._seen:
            self._seen, may_replan = last, not isinstance(self._source, Draft)
            self._blamed.update({fault.node for fault in last.faults})
            written = replace(self._written, flow=last.flow)
            self._draft = _to_rewrite(written, last.faults, self._blamed, may_replan)
        if self._draft is None:
            if isinstance(self._source, Draft):
                return None
            progress("planning")
            self._draft = await self._source(asker, _feedback(last.faults) if last else "")
            self._written = None
            self._blamed.clear()
        filled = await Filler(self._draft, self._job, asker, self._retriever, progress).fill()
        earlier = self._written.briefs if self._written else {}
        self._written = replace(filled.draft, briefs={**earlier, **filled.draft.briefs})
        return filled


def _to_rewrite(
    written: Draft, faults: Sequence[Fault], blamed: Counter[str], may_replan: bool
) -> Draft | None:
    """A draft of the nodes to fill again, or None if the flow must be planned again, as when a
    step fails twice. A code step that fails twice becomes a model step instead."""
    editor = DraftEditor(replace(written, briefs={}))
    for fault in faults:
        node = editor.scope.nodes.get(fault.node)
        is_repeated = blamed[fault.node] > 1 and may_replan
        if node is None or not Filler.can_fill(node):
            if may_replan:
                return None
            continue
        first = written.briefs.get(node.id) or brief_for(editor.scope, node.id)
        if is_repeated and isinstance(node, nodes.Code) and not first.change:
            editor.retype(node.id, "llm")
            editor.briefs[node.id] = replace(first, fault="")
            editor.notes.append(f"{node.id} asks a model, since no code for it worked")
        elif is_repeated:
            return None
        else:
            editor.briefs[node.id] = replace(first, fault=fault.problem)
    return editor.draft() if editor.briefs else None


def _feedback(faults: Sequence[Fault]) -> str:
    lines = [f"- {f.node or 'the whole'}: {f.problem[:300]}" for f in faults[:_FAULTS_TOLD]]
    return "\n".join(["An earlier attempt failed, so find another way. Its faults:", *lines])
