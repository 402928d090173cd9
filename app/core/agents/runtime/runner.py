"""Runs an agent system on a task: the leader's jobs, each through an expert's operators."""

from collections.abc import Sequence
from typing import Self

from ...common.errors import InputError
from ...llm.model import BadReply, Declined, Model
from ..system import AgentSystem
from ..techniques.base import Work
from ..techniques.talking import talks
from .answer import LEADER, Answer, LinkedValue, Output, Trace, TracedModel, Turn
from .conversation import standing_alone
from .leader import Assignment, assign
from .operators import run_operator
from .tools import Toolbox


class Runtime:
    """Answers tasks. It keeps no state between them, so any number may run at once."""

    def __init__(
        self, system: AgentSystem, model: Model, toolbox: Toolbox, strong: Model | None = None
    ) -> None:
        toolbox.require(system)
        self.system, self.model, self.toolbox = system.staffed(), model, toolbox
        self.strong = strong

    async def checked(self) -> Self:
        """Raises if a model cannot be used."""
        for model in filter(None, (self.model, self.strong)):
            await model.check()
        return self

    async def ask(
        self, task: str, *, may_write: bool = False, history: Sequence[Turn] = ()
    ) -> Answer:
        """`history` holds the earlier turns. Writes, where allowed, are rolled back."""
        if not task.strip():
            raise InputError("the question is empty")
        return await _TaskRun(self, may_write).answer(task, history)


class _TaskRun:
    """One task on its way through the experts, with what it has gathered so far."""

    def __init__(self, runtime: Runtime, may_write: bool) -> None:
        self.system, self.model, self.toolbox = runtime.system, runtime.model, runtime.toolbox
        self.strong, self.may_write = runtime.strong, may_write
        self.trace = Trace()
        self.queries: list[str] = []
        self.writes: list[str] = []
        self.experts: list[str] = []
        self.notes: list[str] = []
        self.links: list[LinkedValue] = []

    async def answer(self, task: str, history: Sequence[Turn]) -> Answer:
        leader = TracedModel(self.model, self.trace, LEADER)
        try:
            task = await standing_alone(task, history, self.system, self.toolbox, leader)
            jobs = await assign(self.system, leader, task)
        except BadReply as error:
            output = Output(
                failure=str(error), operator=LEADER, declined=isinstance(error, Declined)
            )
        else:
            output = await self._run_experts(jobs)
        is_empty = output.status == "answered" and output.finds_nothing
        return Answer(
            output.text,
            output.rows,
            output.columns,
            tuple(self.queries),
            self.trace.usage,
            output.failure,
            tuple(self.writes),
            output.operator,
            tuple(self.experts),
            tuple(self.trace.steps),
            output.declined,
            tuple(dict.fromkeys(self.notes)),
            task,
            "empty" if is_empty else output.status,
            tuple(dict.fromkeys(self.links)),
            output.choices,
            output.truncated,
            talks(self.system),
        )

    async def _run_experts(self, jobs: Sequence[Assignment]) -> Output:
        outputs: dict[int, Output] = {}
        for number, job in enumerate(jobs, start=1):
            inputs = {f"job {n} ({jobs[n - 1].task})": outputs[n].text for n in job.after}
            outputs[number] = await self._run_expert(job, inputs)
            if outputs[number].failure or outputs[number].status != "answered":
                return outputs[number]
        consumed = {number for job in jobs for number in job.after}
        return _joined([output for number, output in outputs.items() if number not in consumed])

    async def _run_expert(self, job: Assignment, given: dict[str, str]) -> Output:
        expert = self.system.expert(job.expert)
        self.experts.append(expert.name)
        predecessors = expert.predecessors()
        outputs: dict[str, Output] = {}
        for id in expert.order():
            inputs = {earlier: outputs[earlier].text for earlier in predecessors[id]} or given
            writes = tuple(self.writes) if self.may_write else None
            operator, strong = self.system.operator(id), self.strong
            strong = strong and TracedModel(strong, self.trace, id)
            work = Work(
                self.system, operator, self.toolbox, job.task, inputs, writes, strong=strong
            )
            outputs[id] = output = await run_operator(work, self.model, self.trace)
            self.queries += output.queries
            self.writes += output.writes
            self.notes += output.notes
            self.links += output.links
            if output.failure or output.status != "answered":
                return output
        consumed = {earlier for listed in predecessors.values() for earlier in listed}
        return _joined([output for id, output in outputs.items() if id not in consumed])


def _joined(outputs: Sequence[Output]) -> Output:
    if len(outputs) == 1:
        return outputs[0]
    return Output("\n\n".join(output.text for output in outputs), operator=outputs[-1].operator)
