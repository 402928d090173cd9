"""Turns a follow-up into a question that stands alone: by code where it can, else by the model."""

import asyncio
from collections.abc import Sequence

from pydantic import BaseModel, Field

from ...common.prompts import prompt
from ...grounding.follow_ups import guesses, is_follow_up, with_parts_replaced
from ...grounding.grounding import Grounding
from ...grounding.namesakes import find_namesakes
from ...grounding.text import Text
from ...llm.model import Message, Model
from ...llm.structured import Unusable, ask_for
from ..system import AgentSystem
from ..techniques.proposing import SURE, rated_first, uses_synonyms
from ..techniques.talking import is_small_talk
from .answer import Turn
from .queries import is_query
from .tools import Toolbox

_MOST_TURNS, _SHOWN_TURNS, _SHOWN_CHARS = 12, 4, 200


class _Rewritten(BaseModel):
    question: str = Field(min_length=1)


async def standing_alone(
    message: str, history: Sequence[Turn], system: AgentSystem, toolbox: Toolbox, model: Model
) -> str:
    """A message that needs no earlier turn comes back as it is, and costs no tokens."""
    turns = [x for x in history if Text(x.question).words and not is_small_talk(x.question)]
    if not turns or is_small_talk(message) or is_query(message):
        return message

    def by_code() -> str | None:
        if not (toolbox.graph and system.operators_with_cypher()):
            return None if is_follow_up(Text(message), None) else message
        reader = _Reader(toolbox.grounding_for(system), uses_synonyms(system))
        return reader.completed(message, turns[-_MOST_TURNS:])

    return await asyncio.to_thread(by_code) or await _by_model(message, turns, model)


class _Reader:
    def __init__(self, grounding: Grounding, synonyms: bool) -> None:
        self.grounding, self.synonyms = grounding, synonyms

    def completed(self, message: str, turns: Sequence[Turn]) -> str | None:
        """None if it takes a model. The turns may be follow-ups themselves."""
        later = self.grounding.clues(message)
        if not (turns and is_follow_up(later.text, later)):
            return message
        if not (question := self.completed(turns[-1].question, turns[:-1])):
            return None
        earlier = self.grounding.clues(question)
        if chosen := self._chosen(question, message):
            return chosen
        if replaced := with_parts_replaced(earlier, later):
            return replaced
        reply = self.grounding.clues(turns[-1].answer.strip().partition("\n")[0])
        rated = [(self._chance(guess), guess) for guess in guesses(earlier, later, reply)]
        chance, best = max(rated, key=lambda pair: pair[0], default=(0, ""))
        return best if chance >= SURE else None

    def _chosen(self, question: str, message: str) -> str | None:
        """After "Which do you mean?", the choice with that number or those words."""
        clues = self.grounding.clues(question)
        if not (found := find_namesakes(clues, self.grounding)):
            return None
        said = Text(message)
        words = {said.words[at] for at in said.content}
        fitting = [x for at, x in enumerate(found.meant, 1) if words == {str(at)}]
        fitting = fitting or [x for x in found.meant if words <= {*Text(x).words}]
        return clues.text.replacing({found.span: fitting[0]}) if len(fitting) == 1 else None

    def _chance(self, question: str) -> float:
        return rated_first(self.grounding, question, self.synonyms)[0]


async def _by_model(message: str, turns: Sequence[Turn], model: Model) -> str:
    said = "\n".join(
        f"Question: {x.question}\nAnswer: {' '.join(x.answer.split())[:_SHOWN_CHARS]}"
        for x in turns[-_SHOWN_TURNS:]
    )
    messages = [
        Message("system", prompt(__file__, "follow_up")),
        Message("user", f"{said}\n\nFollow-up: {message}"),
    ]
    try:
        return (await ask_for(model, _Rewritten, messages, max_tokens=128)).question
    except Unusable:
        return f"{turns[-1].question} {message}"
