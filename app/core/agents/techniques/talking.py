"""Talking: greet, decline what the graph cannot answer, ask who is meant, and know the date."""

import asyncio
import json
import re
from dataclasses import replace
from datetime import date

from ...cypher import tree as t
from ...cypher.labels import names_in
from ...cypher.parser import try_parse
from ...cypher.spelling import literal
from ...glossary.english import joined, stems, words
from ...graphdb.diagnosis import keys_by_owner
from ...grounding.clues import Clues
from ...grounding.gaps import gaps, strangers
from ...grounding.namesakes import find_namesakes
from ...grounding.quantities import ABOUT_NOW
from ...grounding.text import folded
from ...llm.model import Model, Request
from ..runtime.answer import Output
from ..runtime.queries import is_query
from ..runtime.replies import object_schema
from ..runtime.tools import Observation
from ..system import AgentSystem
from .base import Answering, Prompt, Querying, Technique, Work
from .linking import absent_texts
from .proposing import Proposing

_SMALL_TALK = re.compile(
    r"(?:(?:hi|hello|hey|good (?:morning|afternoon|evening)|thanks|thank you|cheers|bye|goodbye"
    r"|ok|okay|great|there|again|a lot|very much|help|please|how are you|who are you"
    r"|what can (?:you do|i ask(?: you)?)|what do you know|你 好|谢 谢)\b ?)+"
)
_CANNOT = "unanswerable"
_MOST_TOPICS = 6


def is_small_talk(message: str) -> bool:
    return bool(_SMALL_TALK.fullmatch(" ".join(folded(message))))


def talks(system: AgentSystem) -> bool:
    return any(Talking.of(operator).talk for operator in system.operators_in_use())


class Talking(Technique):
    talk: bool = False

    async def answer(self, work: Work, model: Model, proceed: Answering) -> Output:
        if not self._applies(work):
            return await proceed(work, model)
        if is_small_talk(work.task):
            topics = await asyncio.to_thread(_topics, work)
            return Output(f"You can ask me about {topics}.", status="chat")
        clues = await asyncio.to_thread(_clues, work)
        if asking := await asyncio.to_thread(_which_one, work, clues):
            return asking
        work = replace(work, gaps=tuple(map(clues.text.shown, gaps(clues))))
        # A small model cannot tell a synonym from a gap, so it gets no say once the encoder has.
        if work.gaps and model.small and Proposing.of(work.operator).synonyms:
            return _declined(work)
        may_decline = bool(work.gaps) and not model.small
        output = await proceed(replace(work, may_decline=may_decline), model)
        if _CANNOT in (output.failure, output.text.strip()) and output.rows is None:
            return _declined(work)
        return output if output.failure else await asyncio.to_thread(_found, work, clues, output)

    def prompt(self, work: Work, prompt: Prompt) -> Prompt:
        """Each note is only for the questions that need it, so the others cost no more."""
        notes = []
        if self.talk and ABOUT_NOW.search(work.task):
            notes.append(f"Today is {date.today():%A, %Y-%m-%d}.")
        if work.may_decline:
            reply = json.dumps({"answer": _CANNOT})
            notes.append(f"If the schema has nothing for {_lacking(work)}, reply {reply}.")
        return replace(prompt, notes=(*prompt.notes, *notes))

    def request(self, work: Work, request: Request) -> Request:
        if not (work.may_decline and request.schema):
            return request
        forms = request.schema.get("anyOf", [request.schema])
        if not any("answer" in form.get("properties", ()) for form in forms):
            forms = [*forms, object_schema(answer={"enum": [_CANNOT]})]
        return replace(request, schema={"type": "object", "anyOf": forms})

    async def query(self, work: Work, cypher: str, proceed: Querying) -> Observation:
        """A model that has to invent a property for the word has found nothing that means it."""
        if work.gaps and (query := try_parse(cypher)):
            nodes, links = keys_by_owner(work.toolbox.graph_schema)
            known = {*nodes, *links}.union(*nodes.values(), *links.values())
            invented = {word for name in names_in(query) - known for word in words(name)}
            unknown = (word for gap in work.gaps for word in folded(gap))
            if any(stems(word) & stems(other) for word in unknown for other in invented):
                return Observation(_CANNOT, failed=True, is_final=True)
        return await proceed(cypher)

    def _applies(self, work: Work) -> bool:
        return self.talk and work.is_plain_question and not is_query(work.task)


def _clues(work: Work) -> Clues:
    return work.grounding.clues(work.task, Proposing.of(work.operator).synonyms)


def _lacking(work: Work) -> str:
    return joined([f'"{gap}"' for gap in work.gaps], "or") if work.gaps else "that"


def _topics(work: Work) -> str:
    entities = sorted(work.grounding.vocabulary.entities, key=lambda x: -len(x.neighbours))
    nouns = list(dict.fromkeys(entity.nouns for entity in entities))
    return joined(nouns[:_MOST_TOPICS] + ["more"] * bool(nouns[_MOST_TOPICS:]) or ["this graph"])


def _declined(work: Work) -> Output:
    return Output(
        f"I cannot answer that: I found nothing about {_lacking(work)} in the graph. "
        f"You can ask me about {_topics(work)}.",
        status="unanswerable",
    )


def _which_one(work: Work, clues: Clues) -> Output | None:
    if not (found := find_namesakes(clues, work.grounding)):
        return None
    names = joined([*found.meant, *["another"] * found.has_more], "or")
    return Output(
        f"Which {clues.text.shown(found.span)} do you mean: {names}?",
        status="ambiguous",
        choices=tuple(clues.text.replacing({found.span: name}) for name in found.meant),
    )


def _found(work: Work, clues: Clues, output: Output) -> Output:
    """Tells a name that is not there from one that has nothing to show."""
    queries = [query for query in map(try_parse, output.queries) if query]
    has_text = any(isinstance(x.value, str) for query in queries for x in query.find(t.Literal))
    if output.finds_nothing:
        missing = [text for query in queries for text in absent_texts(query, work.grounding)]
    else:  # A query that has no text at all has passed over the name.
        passed_over = strangers(clues) if queries and not has_text else ()
        missing = [clues.text.shown(span) for span in passed_over]
        if missing:
            note = (
                f"The query leaves out {joined([*map(literal, missing)])}, which I could not find."
            )
            return replace(output, notes=(*output.notes, note))
    if not missing:
        return output
    names = joined([literal(text) for text in dict.fromkeys(missing)], "or")
    return replace(output, text=f"I could not find {names} in the graph.", status="not_found")
