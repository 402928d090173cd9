"""What a technique is, and the values that its hooks receive."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from pydantic import BaseModel, ConfigDict

from ...grounding.grounding import Grounding
from ...llm.model import Model, Request
from ..edits import Edit
from ..expansion import EditKind, Scope
from ..runtime.answer import Output
from ..runtime.tools import Observation, Toolbox
from ..system import AgentSystem, Example, Operator


@dataclass(frozen=True)
class Work:
    """One operator's work on one task."""

    system: AgentSystem
    operator: Operator
    toolbox: Toolbox
    task: str
    inputs: Mapping[str, str] = field(default_factory=dict)
    """The outputs of earlier operators, by their source."""
    writes: tuple[str, ...] | None = None
    """None for a question. For a write task, the statements that have been made so far."""
    sample: int = 0
    """Which of `samples` independent tries this is. The first is greedy; the rest are sampled."""
    samples: int = 1
    restarts: int = 0
    """How many times this try has started over."""
    strong: Model | None = None
    """The user's stronger model, if they gave one."""
    gaps: tuple[str, ...] = ()
    """What the task speaks of that the graph may not hold, as it was typed."""
    may_decline: bool = False

    @property
    def queries_graph(self) -> bool:
        return self.toolbox.tools_of(self.system, self.operator).has_cypher

    @property
    def is_plain_question(self) -> bool:
        """Whether it is a question for the graph, on which no other operator has worked."""
        return self.queries_graph and self.writes is None and not self.inputs

    @property
    def grounding(self) -> Grounding:
        """The first use takes seconds, so an `answer` hook should await `read_task` before."""
        return self.toolbox.grounding_for(self.system)

    async def read_task(self) -> None:
        """Find the task's clues in a thread, so that later hooks have them at once."""
        await asyncio.to_thread(lambda: self.grounding.clues(self.task))


@dataclass(frozen=True)
class Prompt:
    """The parts of a prompt that a technique may change, in the order that the model reads them."""

    schema: str
    """The graph's schema with the glossary's notes. Empty if the operator is not shown it."""
    instructions: str
    examples: tuple[Example, ...] = ()
    notes: tuple[str, ...] = ()
    """Shown after the task. What differs by task costs least here, past the cached prefix."""

    def noting(self, heading: str, lines: Sequence[str]) -> Self:
        """With one more note, if there are any lines."""
        return replace(self, notes=(*self.notes, "\n".join([heading, *lines]))) if lines else self


@dataclass(frozen=True)
class Retry:
    message: str
    """What the model is told, unless it starts over."""
    start_over: bool = False
    """Drop the conversation and build a new prompt. Ignored once there is a result or a write."""


Answering = Callable[[Work, Model], Awaitable[Output]]
Querying = Callable[[str], Awaitable[Observation]]


class Technique(BaseModel):
    """One way to make an operator do better: its settings, its hooks and its edits.

    To add one, subclass this in a new file, and list the class in `TECHNIQUES`. The first line of
    that file's docstring is what an export tells users that they lose.

    Settings are the subclass's fields. They are stored under the operator's `trellis` key, so a
    name must be unique among all techniques. Every technique is called for every operator, so
    with its defaults a new one must change nothing: stored workflows then behave as before.

    Hooks are `answer`, `prompt`, `request`, `query` and `review`. They nest:

        answer: for each try:
            prompt
            for each step: request, model call, query, review

    Tasks run at once, also on Ray workers, and a resumed run replays them from cached replies. So
    a hook keeps no state, uses no randomness, and calls only the models that it is given. Anything
    costly, such as an index, is cached by `work.toolbox`. A hook reports a bad query or reply in
    its result, and lets exceptions through.

    Edits are `edit_kinds` and `simplifications`, by which a search turns it on, up and down.
    """

    model_config = ConfigDict(frozen=True)

    @classmethod
    def of(cls, operator: Operator) -> Self:
        """The technique, with this operator's settings."""
        return cls.model_validate(operator.settings.model_extra)

    async def answer(self, work: Work, model: Model, proceed: Answering) -> Output:
        """Wraps the operator's whole work. Call `proceed` once, several times, or not at all."""
        return await proceed(work, model)

    def prompt(self, work: Work, prompt: Prompt) -> Prompt:
        """Changes what the model reads. A forecast calls it too, so it has no model."""
        return prompt

    def request(self, work: Work, request: Request) -> Request:
        """Changes how the model is asked."""
        return request

    async def query(self, work: Work, cypher: str, proceed: Querying) -> Observation:
        """Wraps the running of one query that the model wrote. `proceed` runs any query."""
        return await proceed(cypher)

    def review(self, work: Work, seen: Observation, retries: int) -> Retry | None:
        """Whether to reject what a step gave, after `retries` earlier rejections in this try.

        The first technique to reject it decides. A failure that none rejects ends the try.
        """
        return None

    def cost_factor(self) -> float:
        """How many times as many model calls a task takes with it, for a forecast."""
        return 1

    @classmethod
    def edit_kinds(cls) -> Mapping[str, EditKind]:
        """The kinds of edit that turn it on or tune it, by a name that no other kind has."""
        return {}

    @classmethod
    def edit_weights(cls, system: AgentSystem, scope: Scope) -> Mapping[str, float]:
        """Weights that replace those of its kinds for this system. Zero withholds a kind."""
        return {}

    def simplifications(self, operator: Operator) -> list[Edit]:
        """Edits that turn it down or off. The search keeps one if the score holds."""
        return []
