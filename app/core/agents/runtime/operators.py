"""Runs one operator on one task: a loop of model calls and tool calls, with techniques' hooks."""

import json
from dataclasses import replace
from functools import partial

from ...common.prompts import prompt
from ...llm.model import BadReply, Declined, Message, Model, Reply, Request
from ...llm.structured import unfence, visible
from ..system import CYPHER_TOOL
from ..techniques import TECHNIQUES
from ..techniques.base import Answering, Querying, Retry, Work
from .answer import Output, Trace, TracedModel, TraceStep
from .prompting import opening_messages
from .replies import Call, Final, Query, is_blank, object_schema, parse_reply, reply_schema
from .tools import Observation, output_of

_TEMPERATURE = 0.7
_SHOWN_CHARS = 4000
_EMPTY = "the reply was empty"


async def run_operator(work: Work, model: Model, trace: Trace) -> Output:
    async def one_try(work: Work, model: Model) -> Output:
        return await _Conversation(work, model, trace).run()

    answer: Answering = one_try
    for technique in reversed(TECHNIQUES):
        answer = partial(technique.of(work.operator).answer, proceed=answer)
    output = await answer(work, TracedModel(model, trace, work.operator.id))
    ran = {step.input for step in trace.steps if step.kind == "tool"}
    for query in (x for x in output.queries if x not in ran):  # A technique's own.
        shown = output.text[:_SHOWN_CHARS]
        trace.steps.append(TraceStep(work.operator.id, "tool", CYPHER_TOOL, query, shown))
    return replace(output, operator=work.operator.id)


class _Conversation:
    """One try at a task, from the opening messages to an output."""

    def __init__(self, work: Work, model: Model, trace: Trace) -> None:
        self.work, self.model, self.trace = work, model, trace
        self.settings = work.operator.settings
        self.tools = work.toolbox.tools_of(work.system, work.operator)
        self.techniques = [technique.of(work.operator) for technique in TECHNIQUES]
        self.messages = opening_messages(work, self.tools)
        self.openings = [tuple(self.messages)]
        self.queries: list[str] = []
        self.writes: list[str] = []
        self.notes: list[str] = []

    async def run(self) -> Output:
        try:
            output = await (self._use_tools() if self.tools.can_call else self._just_answer())
        except BadReply as error:
            output = Output(failure=str(error), declined=isinstance(error, Declined))
        return replace(
            output, queries=tuple(self.queries), writes=tuple(self.writes), notes=tuple(self.notes)
        )

    async def _just_answer(self) -> Output:
        await self._think()
        reply = await self._ask(self.messages, None)
        if reply.truncated:
            return Output(reply.text, failure=self._cut_off())
        return Output(reply.text, failure=_EMPTY if is_blank(unfence(reply.text)) else None)

    async def _use_tools(self) -> Output:
        in_words, steps = self.settings.output == "words", self.settings.steps
        # A model that may answer before it has looked at the graph makes the answer up.
        must_look = self.tools.has_cypher and not self.work.inputs
        retries, has_result = 0, False
        last_rows: Output | None = None
        for step in range(steps):
            may_answer = in_words and (has_result or not must_look)
            seen = await self._step(not may_answer or step < steps - 1, may_answer)
            if isinstance(seen, Final):
                return Output(seen.text)
            if seen.result and not in_words:
                last_rows = output_of(seen.result)
            if not seen.is_final and (retry := self._review(seen, retries)):
                retries += 1
                if retry.start_over and not has_result and not self.writes:
                    self._start_over()
                else:
                    self._tell(retry.message)
            elif seen.failed:
                return last_rows or Output(failure=seen.text)
            elif not in_words:
                return last_rows if seen.result and last_rows else Output(seen.text)
            else:
                has_result = True
                more = "\n(There is more.)" if len(seen.text) > _SHOWN_CHARS else ""
                self._tell(f"Result:\n{seen.text[:_SHOWN_CHARS]}{more}")
        return last_rows or Output(failure=f"no answer after {steps} steps")

    async def _step(self, may_call: bool, may_answer: bool) -> Observation | Final:
        await self._think()
        schema = reply_schema(self.tools, may_call=may_call, may_answer=may_answer)
        reply = await self._ask(self.messages, schema)
        if reply.truncated:
            raise BadReply(self._cut_off())
        self.messages.append(Message("assistant", reply.text))
        try:
            meant = parse_reply(reply.text, self.tools, may_answer=may_answer)
        except ValueError as error:
            return Observation(str(error), failed=True)
        return meant if isinstance(meant, Final) else await self._call(meant)

    async def _call(self, call: Query | Call) -> Observation:
        if isinstance(call, Query):
            seen = await self._query(call.cypher)
            name, given = CYPHER_TOOL, seen.query or call.cypher
        else:
            name, given = call.function.name, json.dumps(call.arguments, ensure_ascii=False)
            seen = await call.function.call(call.arguments)
        shown = seen.text[:_SHOWN_CHARS]
        self.trace.steps.append(
            TraceStep(self.work.operator.id, "tool", name, given, shown, seen.failed)
        )
        return seen

    async def _query(self, cypher: str) -> Observation:
        run: Querying = partial(self.work.toolbox.cypher, writes=self.work.writes)
        for technique in reversed(self.techniques):
            run = partial(technique.query, self.work, proceed=run)
        seen = await run(cypher)
        if seen.wrote:
            self.writes.append(seen.query)
            self.work = replace(self.work, writes=(*(self.work.writes or ()), seen.query))
        if seen.wrote or seen.result:
            self.queries.append(seen.query)
            self.notes += seen.notes
        return seen

    def _review(self, seen: Observation, retries: int) -> Retry | None:
        verdicts = (technique.review(self.work, seen, retries) for technique in self.techniques)
        return next(filter(None, verdicts), None)

    async def _think(self) -> None:
        """DUAL: a thinker, who has no tools, says what the actor should do next."""
        if self.work.system.reasoner == "MONO":
            return
        *earlier, last = self.messages
        asked = Message("user", f"{last.content}\n\n{prompt(__file__, 'think')}")
        plan = await self._ask([*earlier, asked], object_schema(plan={"type": "string"}))
        self.messages[-1] = Message("user", f"{last.content}\n\nFollow this: {plan.text}")

    async def _ask(self, messages: list[Message], schema: dict[str, object] | None) -> Reply:
        # After a restart with the same prompt, a new sample number avoids the same reply.
        repeats = self.openings.count(self.openings[-1]) - 1
        sample = self.work.sample + repeats * self.work.samples
        temperature = _TEMPERATURE if sample else 0.0
        request = Request(tuple(messages), schema, self.settings.max_tokens, temperature, sample)
        for technique in self.techniques:
            request = technique.request(self.work, request)
        reply = await self.model.complete(request)
        if reply.truncated and not visible(reply.text):
            # Reasoning took every token. Our own clients add room for it, but a user's Model
            # may not, and nor did the release that wrote an old cache.
            roomier = replace(request, max_tokens=8 * self.settings.max_tokens)
            reply = await self.model.complete(roomier)
        return replace(reply, text=visible(reply.text))

    def _start_over(self) -> None:
        self.work = replace(self.work, restarts=self.work.restarts + 1)
        self.messages = opening_messages(self.work, self.tools)
        self.openings.append(tuple(self.messages))

    def _tell(self, text: str) -> None:
        self.messages.append(Message("user", text))

    def _cut_off(self) -> str:
        return f"the reply passed max_tokens ({self.settings.max_tokens})"
