"""Proposing: code reads the task against the graph, and offers the queries that it may mean."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean

from pydantic import Field

from ...dataset.model import Row
from ...graphdb.base import GraphDb, QueryError
from ...grounding import synonyms
from ...grounding.clues import Clues
from ...grounding.grounding import Grounding
from ...grounding.proposals import MOST_TRIED, Proposal, confidence, corrections
from ...llm.model import Model
from ...scoring.alternatives import match_on_graph
from ...scoring.matcher import match
from ...scoring.verdict import RIGHT, Attempt
from ..edits import Configure, Edit
from ..expansion import EditKind, Expansion, MaybeProposal, Scope, turning_on
from ..runtime.answer import Output
from ..runtime.tools import output_of, result_text
from ..system import AgentSystem, Operator
from .base import Answering, Prompt, Technique, Work

SHOWN = 2
SURE = 0.5
_THRESHOLDS = (0.25, SURE, 0.7, 0.8, 0.9, 0.95)
_FOR_A_LARGE_MODEL = 0.9
"""Our own rows flatter the shortcut. On people's questions a large model beats it below this."""
_LAST_RESORT = 0.2
_MOST_JUDGED, _WORTH_SHOWING = 200, 0.1
_HEADING = "Queries that run, likeliest first. Use one if it fits the task, or correct it:"


class Proposing(Technique):
    proposals: int = Field(default=0, ge=0, le=MOST_TRIED)
    """How many of the queries the model is shown."""
    shortcut: float | None = Field(default=None, gt=0, le=1, strict=True)
    """From this confidence up, the first query is the answer, and no model is called."""
    synonyms: bool = False
    """Let a sentence encoder guess at words that the glossary lacks."""

    async def answer(self, work: Work, model: Model, proceed: Answering) -> Output:
        if not ((self.proposals or self.shortcut) and work.is_plain_question):
            return await proceed(work, model)
        found = await asyncio.to_thread(self._found, work)
        clues = work.grounding.clues(work.task, self.synonyms)
        chance = confidence(clues, found) * (work.operator.settings.output == "rows")
        is_sure = self.shortcut and chance >= self.shortcut and not work.gaps
        if is_sure and (own := await _run(work, clues, found[0])):
            return own
        output = await proceed(work, model)
        has_nothing = (output.failure and not output.declined) or output.finds_nothing
        if has_nothing and chance >= _LAST_RESORT and found[0].finds and not work.gaps:
            return await _run(work, clues, found[0]) or output
        return output

    def prompt(self, work: Work, prompt: Prompt) -> Prompt:
        if not (self.proposals and work.is_plain_question) or work.restarts:
            return prompt
        queries = [proposal.cypher for proposal in self._found(work)[: self.proposals]]
        return prompt.noting(_HEADING, queries)

    def _found(self, work: Work) -> list[Proposal]:
        return work.grounding.proposals(work.task, self.synonyms)

    @classmethod
    def edit_kinds(cls) -> Mapping[str, EditKind]:
        return {"propose": EditKind(_turn_on, 24)}

    @classmethod
    def edit_weights(cls, system: AgentSystem, scope: Scope) -> Mapping[str, float]:
        is_off = any(not cls.of(operator).proposals for operator in system.operators_with_cypher())
        return {} if is_off else {"propose": 0}

    def simplifications(self, operator: Operator) -> list[Edit]:
        """Synonyms stay: our own rows use the glossary's words, and so cannot show their worth."""
        return (
            [Configure(operator=operator.id, changes={"proposals": 1})]
            if self.proposals > 1
            else []
        )


def uses_synonyms(system: AgentSystem) -> bool:
    return any(Proposing.of(operator).synonyms for operator in system.operators_with_cypher())


async def _run(work: Work, clues: Clues, proposal: Proposal) -> Output | None:
    output = await answer_by(work, proposal.cypher)
    return output and replace(output, notes=tuple(corrections(clues, proposal)))


async def answer_by(work: Work, cypher: str) -> Output | None:
    """A query's result as the answer, with no model. None if the query fails."""
    seen = await work.toolbox.cypher(cypher, None)
    if not seen.result or seen.failed:
        return None
    return replace(output_of(seen.result), queries=(seen.query,))


def shortcut_basis(system: AgentSystem) -> object:
    """Equal for two systems that give the same answer wherever one of them needs no model."""
    each = [(x.id, x.settings.output, Proposing.of(x)) for x in system.operators_with_cypher()]
    settings = [(id, output, own.shortcut, own.synonyms) for id, output, own in each]
    return settings, [x.chains for x in system.experts], system.glossary, system.confirmed


async def _turn_on(expansion: Expansion) -> MaybeProposal:
    """The shortcut gets the lowest threshold at which it beats the workflow on the training rows,
    which takes no model to find out."""
    context, toolbox = expansion.context, expansion.scope.toolbox
    has_encoder = await asyncio.to_thread(synonyms.is_available)
    grounding = await asyncio.to_thread(toolbox.grounding_for, expansion.system)
    rows = [row for row in context.rows if row.task_type == "query"][:_MOST_JUDGED]
    judged = [await asyncio.to_thread(_judged, row, grounding, has_encoder) for row in rows]
    if sum(right for _, right in judged) <= _WORTH_SHOWING * len(judged):
        return None
    # Two imagined failures keep a lucky start from setting the bar.
    to_beat = fmean([0, 0, *(outcome.score for _, outcome in await context.outcomes())])
    changes: dict[str, object] = {"proposals": SHOWN, "synonyms": has_encoder}
    reflection = "No confidence makes the first query better than the model's."
    for threshold in _THRESHOLDS:
        taken = [right for chance, right in judged if chance >= threshold]
        is_allowed = context.models.executor.small or threshold >= _FOR_A_LARGE_MODEL
        # Below even odds, a proposal must still be likelier to be right than the model is.
        is_allowed &= threshold >= min(SURE, to_beat)
        if is_allowed and taken and fmean(taken) >= max(to_beat, threshold):
            changes["shortcut"] = threshold
            reflection = (
                f"With no model, it takes {len(taken)} of {len(rows)} training rows, "
                f"and gets {sum(taken)} right."
            )
            break
    proposal = await turning_on(**changes)(expansion)
    return proposal and replace(proposal, reflection=reflection)


def _judged(row: Row, grounding: Grounding, guessing: bool) -> tuple[float, bool]:
    """The first query's confidence, and whether it is right."""
    chance, cypher = rated_first(grounding, row.task, guessing)
    return chance, chance > 0 and is_right(grounding.vocabulary.graph, row, cypher)


def rated_first(grounding: Grounding, question: str, guessing: bool) -> tuple[float, str]:
    """The first query's confidence, and the query if there is one."""
    found = grounding.proposals(question, guessing)
    return confidence(grounding.clues(question, guessing), found), found[0].cypher if found else ""


def is_right(graph: GraphDb, row: Row, cypher: str) -> bool:
    """A verdict that would take a judge counts as wrong."""
    try:
        result = graph.query(cypher)
    except QueryError:
        return False
    attempt = Attempt(result_text(result), result.rows)
    if row.cypher and row.answer:
        return match_on_graph(graph, row, attempt)[1] == RIGHT
    return match(row, attempt) == RIGHT
