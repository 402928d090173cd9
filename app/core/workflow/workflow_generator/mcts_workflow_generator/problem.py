"""Agent systems, as the generic search sees them."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from ....agents.checks import require_sound
from ....agents.reader import parse_system
from ....agents.runtime.prompting import opening_messages
from ....agents.system import AgentSystem
from ....agents.techniques import TECHNIQUES, examples
from ....agents.techniques.base import Work
from ....agents.techniques.recalling import remembering
from ....agents.writer import dump_system
from ....dataset.model import Row
from ....glossary.file import glossary_data
from ....llm.model import BadReply, Models
from ....llm.tokens import estimate
from ....search.problem import Context, Outcome, Problem, Proposal
from ....search.terms import checksum, describe_graph, describe_scorer
from .evaluator import Evaluator, LLMEvaluator
from .expander import Expander
from .leaks import refuse_leaks
from .model import Expansion, Scope, Trial
from .more_rows import MoreRows

_TYPICAL_REPLY = 100


@dataclass(frozen=True)
class AgentProblem(Problem[AgentSystem]):
    scope: Scope
    expander: Expander
    evaluator: Evaluator
    more: MoreRows | None = None
    held_out: Sequence[Row] = ()

    def export(self, text: str) -> str:
        """Once tested, the winner remembers all the feedback, even what was held out."""
        winner = self.load(text)
        whole = remembering(winner, [*self.scope.training, *self.held_out])
        return text if whole == winner else self.dump(whole)

    def dump(self, candidate: AgentSystem) -> str:
        return dump_system(candidate)

    def load(self, text: str) -> AgentSystem:
        system = parse_system(text, "the journal")
        return replace(system, bank=self.more.bank) if system.bank and self.more else system

    def terms(self) -> Mapping[str, str]:
        evaluator = self.evaluator
        scorer = evaluator.scorer if type(evaluator) is LLMEvaluator else evaluator
        graph = self.scope.toolbox.graph
        terms = {
            "graph": describe_graph(graph),
            "scorer": describe_scorer(scorer),
            "grain": ", ".join(sorted(self.scope.grain)),
        }
        if graph and graph.glossary:
            terms["glossary"] = f"checksum {checksum(str(glossary_data(graph.glossary)))}"
        return terms

    def kinds(self, candidate: AgentSystem) -> Mapping[str, float]:
        return self.expander.kinds(candidate, self.scope)

    async def propose(
        self, kind: str, context: Context[AgentSystem]
    ) -> Proposal[AgentSystem] | None:
        scope = replace(self.scope, training=tuple(context.rows))  # With any that were drawn.
        try:
            proposal = await self.expander.expand(Expansion(kind, scope, context))
            if proposal is None:
                return None
            # No other edit changes these, not even one from a user's own Expander.
            kept = proposal.candidate if kind in ("glossary", "feedback") else context.parent
            task, glossary, confirmed = context.parent.task, kept.glossary, kept.confirmed
            child = replace(proposal.candidate, task=task, glossary=glossary, confirmed=confirmed)
            # Score the workflow as its file reads back, since the file is what the user gets.
            child = self.load(self.dump(child))
            require_sound(child, "the edit")
            refuse_leaks(context.parent.staffed(), child, scope)
        except ValueError as error:
            raise BadReply(f"the edit was refused: {error}") from error
        return replace(proposal, candidate=child)

    async def run(self, candidate: AgentSystem, row: Row, models: Models) -> Outcome:
        trial = Trial(examples.leave_out(candidate, row), row, models, self.scope.toolbox)
        return await self.evaluator.evaluate(trial)

    def estimate(self, candidate: AgentSystem, row: Row) -> int:
        system, toolbox = candidate.staffed(), self.scope.toolbox
        total = 0
        for id in system.experts[0].order():
            operator = system.operator(id)
            tools = toolbox.tools_of(system, operator)
            messages = opening_messages(Work(system, operator, toolbox, row.task), tools)
            text = "\n".join(message.content for message in messages)
            calls = 1 + tools.can_call * (1 if operator.settings.output == "words" else 0.5)
            calls *= math.prod(technique.of(operator).cost_factor() for technique in TECHNIQUES)
            calls *= 2 if system.reasoner == "DUAL" else 1
            total += int(calls * (estimate(text) + _TYPICAL_REPLY))
        return total

    def reaches(self, parent: AgentSystem, child: AgentSystem, row: Row, outcome: Outcome) -> bool:
        return self.evaluator.reaches(parent, child, outcome)

    async def more_test_rows(self) -> Sequence[Row]:
        return await self.more.test_rows() if self.more else ()

    async def rows_like(self, failed: Sequence[Row], turn: int) -> Sequence[Row]:
        """A small optimizer reads too few failures to need them."""
        more = self.scope.has_capable_optimizer and self.more
        return await more.rows_like(failed, turn) if more else ()

    def examples(self, candidate: AgentSystem, rows: Sequence[Row]) -> Collection[str]:
        quoted = {*examples.always_shown(candidate), *(x.question for x in candidate.confirmed)}
        return {row.id for row in rows if row.task.strip() in quoted}
