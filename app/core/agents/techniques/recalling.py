"""Recalling: answer a question that people have confirmed or corrected with their own query."""

import asyncio
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache, lru_cache

from ...cypher import tree as t
from ...cypher.labels import lookups
from ...cypher.parser import try_parse
from ...cypher.printer import show
from ...dataset.model import FEEDBACK, Row
from ...dataset.splits import wording
from ...glossary.english import joined
from ...grounding.clues import LIKELY, Clues, places_of
from ...grounding.gaps import gaps
from ...grounding.grounding import Grounding
from ...grounding.learning import learn_words, with_words
from ...grounding.lexicon import Wording
from ...grounding.quantities import ABOUT_NOW
from ...grounding.text import Span, folded
from ...llm.model import Model
from ...search.problem import Proposal
from ..edits import AgenticConfigSection
from ..expansion import EditKind, Expansion, MaybeProposal, Scope
from ..runtime.answer import Output
from ..system import AgentSystem, Confirmed
from .base import Answering, Technique, Work
from .linking import Linking, with_links
from .proposing import answer_by, is_right, rated_first, uses_synonyms

_SIGNS = re.compile(r"[<>=!%≤≥≠]")
_words, _wording = lru_cache(maxsize=65536)(folded), lru_cache(maxsize=65536)(wording)


class Recalling(Technique):
    """It has no setting: a workflow with no confirmed questions recalls nothing."""

    async def answer(self, work: Work, model: Model, proceed: Answering) -> Output:
        if work.system.confirmed and work.is_plain_question:
            cypher = await asyncio.to_thread(_recalled, work)
            if cypher and (output := await answer_by(work, cypher)):
                is_linking = Linking.of(work.operator).link
                return await asyncio.to_thread(with_links, work, output) if is_linking else output
        return await proceed(work, model)

    @classmethod
    def edit_kinds(cls) -> Mapping[str, EditKind]:
        return {"feedback": EditKind(_learn, 1000, tuple(AgenticConfigSection))}

    @classmethod
    def edit_weights(cls, system: AgentSystem, scope: Scope) -> Mapping[str, float]:
        has_news = remembering(system, scope.training) != system
        return {} if has_news and system.operators_with_cypher() else {"feedback": 0}


def remembering(system: AgentSystem, rows: Iterable[Row]) -> AgentSystem:
    """With the rows that came from feedback. One about today would be wrong tomorrow."""
    known = {wording(x.question): x for x in system.confirmed}
    for row in rows:
        if row.task_subtype == FEEDBACK and row.cypher and not ABOUT_NOW.search(row.task):
            known[wording(row.task)] = Confirmed(row.task, row.cypher)
    return replace(system, confirmed=tuple(known.values()))


def forgetting(system: AgentSystem, questions: Iterable[str]) -> AgentSystem:
    doubted = {*map(wording, questions)}
    kept = (x for x in system.confirmed if wording(x.question) not in doubted)
    return replace(system, confirmed=tuple(kept))


def _recalled(work: Work) -> str | None:
    """The query of the same question, or else of one that differs only in its values."""
    latest, plain = work.system.confirmed[::-1], wording(work.task)
    for known in latest:
        if _wording(known.question) == plain:
            return known.cypher
    clues = work.grounding.clues(work.task)
    return next(filter(None, (_with_other_values(known, clues) for known in latest)), None)


def _with_other_values(known: Confirmed, clues: Clues) -> str | None:
    old, new = _words(known.question), clues.text.words
    values = places_of([*(x for x in clues.mentions if x.confidence >= LIKELY), *clues.numbers])
    if not {word for at, word in enumerate(new) if at not in values} <= {*old}:
        return None
    has_same_signs = _SIGNS.findall(known.question) == _SIGNS.findall(clues.text.typed)
    if not (has_same_signs and (query := try_parse(known.cypher))):
        return None
    edits = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    changed = [(old[a:b], {*range(c, d)}) for kind, a, b, c, d in edits if kind != "equal"]
    swaps = [_swap(query, words, places, clues) for words, places in changed]
    if not (swaps and all(swaps)):
        return None
    for before, after in filter(None, swaps):
        query = query.swap(before, after)
    return show(query)


def _swap(
    query: t.Query, words: list[str], places: set[int], clues: Clues
) -> tuple[t.Literal, t.Literal] | None:
    """The query's one literal that had some words, and the value that now stands in their place."""
    holding = [x for x in query.find(t.Literal) if {*words} <= {*folded(str(x.value))}]
    if len(holding) != 1 or not (words and places):
        return None
    [old] = holding
    if isinstance(old.value, int) and not isinstance(old.value, bool):
        numbers = [x for x in clues.numbers if x.span == Span(frozenset(places))]
        # In `year >= 1997 AND year < 1998`, the other bound would have to move too.
        compared = (x.value for test in query.find(t.Binary) for x in test.find(t.Literal))
        is_alone = all(x is old.value or not isinstance(x, int | float) for x in compared)
        return (old, t.Literal(numbers[0].value)) if len(numbers) == 1 and is_alone else None
    keys = {(name, x.key) for x in lookups(query) if x.literal is old for name in x.owners}
    for mention in sorted(clues.mentions, key=lambda x: -x.confidence):
        condition = mention.conditions[0]
        fits = (
            mention.owner.part.name,
            mention.attribute.name,
        ) in keys and condition.operator == "="
        if fits and mention.confidence >= LIKELY and places <= mention.span.places:
            return old, t.Literal(condition.value)
    return None


async def _learn(expansion: Expansion) -> MaybeProposal:
    """The database has confirmed each query and judged each word, so the edit is not raced."""
    parent, rows = expansion.system, expansion.context.rows
    child = remembering(parent, rows)
    count = len({*child.confirmed} - {*parent.confirmed})
    said = [f"remember {count} confirmed question{'s' * (count != 1)}"]
    if parent.glossary:
        solved = [row for row in rows if row.task_subtype == FEEDBACK and row.cypher]
        grounding = await asyncio.to_thread(expansion.scope.toolbox.grounding_for, parent)
        words = await asyncio.to_thread(words_for, solved, grounding, uses_synonyms(parent))
        child = replace(child, glossary=with_words(parent.glossary, words))
        said += [f"learn {joined([repr(x.text) for x in words])}"] if words else []
    return Proposal(child, "; ".join(said), confirmed=True)


def words_for(rows: list[Row], grounding: Grounding, synonyms: bool) -> list[Wording]:
    @cache
    def solves(at: int, cypher: str) -> bool:
        return is_right(grounding.vocabulary.graph, rows[at], cypher)

    def worth(taught: Grounding, at: int) -> int:
        if gaps(taught.clues(rows[at].task, synonyms)):
            return -1
        chance, cypher = rated_first(taught, rows[at].task, synonyms)
        return int(chance > 0 and solves(at, cypher))

    return learn_words(grounding, [(row.task, row.cypher or "") for row in rows], worth)
