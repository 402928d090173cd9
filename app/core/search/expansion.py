"""Making a child: which kind of edit to try, and what the edit may see."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from functools import partial
from random import Random
from typing import Generic

from ..dataset.model import Row
from ..llm.model import BadReply, Models
from ..store.records import Proposed, Stalled
from .evaluation import RoundScorer
from .history import History, Round
from .problem import Branch, C, Context, Outcome, Problem, Tried
from .race import Race, RowBatch

_REMEMBERED = 12
_BRANCHES = 5
_DOUBLING = 0.2
_MOST_BATCHES = 4
"""How many batches of training rows a proposal may run to find failures."""


def fingerprint(problem: Problem[C], candidate: C) -> str:
    text = problem.fingerprint(candidate)
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


def learned_weights(
    priors: Mapping[str, float], parent: Round, history: History
) -> dict[str, float]:
    """Each kind's prior weight, doubled for every `_DOUBLING` of its `optimistic_gain`.

    A kind that helped once may not help again. So once it has been tried on this parent, it gets
    no credit here for its gains elsewhere, and each such try halves its weight.
    """
    here = Counter(parent.declined) + Counter(child.edit.kind for child in parent.children)

    def doublings(kind: str) -> float:
        earned = history.ratings.optimistic_gain(kind) / _DOUBLING
        return min(earned, 0) - here[kind] if here[kind] else earned

    return {kind: prior * 2 ** doublings(kind) for kind, prior in priors.items()}


class ChildProposer(Generic[C]):
    def __init__(
        self,
        problem: Problem[C],
        history: History,
        scorer: RoundScorer[C],
        race: Race,
        models: Models,
        *,
        learning: bool,
    ) -> None:
        self._problem = problem
        self._history = history
        self._scorer = scorer
        self._race = race
        self._models = models
        self._learning = learning

    async def expand(self, parent: Round, rng: Random) -> Proposed | Stalled:
        problem, context = self._problem, self._context(parent, rng)
        seen = {node.edit.fingerprint for node in self._history.rounds.values()}
        declined: list[str] = []
        for kind in self._kinds(parent, rng):
            try:
                proposal = await problem.propose(kind, context)
            except BadReply:
                proposal = None
            if proposal is None or (mark := fingerprint(problem, proposal.candidate)) in seen:
                declined.append(kind)
                continue
            quoted = problem.examples(proposal.candidate, context.rows)
            return Proposed(
                round_number=context.round_number,
                parent=parent.number,
                kind=kind,
                description=proposal.description,
                reflection=proposal.reflection,
                workflow=problem.dump(proposal.candidate),
                fingerprint=mark,
                barred=sorted({*quoted, *proposal.studied} & self._history.train.keys()),
                declined=declined,
                confirmed=proposal.confirmed,
            )
        return Stalled(parent=parent.number, declined=declined)

    def _kinds(self, parent: Round, rng: Random) -> list[str]:
        offered = self._problem.kinds(self._scorer.candidate(parent))
        priors = {kind: offered[kind] for kind in sorted(offered) if offered[kind] > 0}
        if not self._learning:  # A weighted draw without replacement.
            return sorted(priors, key=lambda kind: rng.expovariate(priors[kind]))
        weights = learned_weights(priors, parent, self._history)
        return sorted(weights, key=lambda kind: (-weights[kind], rng.random()))

    def _context(self, parent: Round, rng: Random) -> Context[C]:
        history, candidate = self._history, self._scorer.candidate
        line, estimates = set(parent.lineage()), history.estimates()
        others = sorted(
            (n for n in history.rounds.values() if n.alive and n not in line),
            key=lambda node: -estimates[node.number],
        )
        branches: list[Branch[C]] = []
        for node in others:
            fork = next(ancestor for ancestor in node.lineage() if ancestor in line)
            if fork is not parent and len(branches) < _BRANCHES:
                number = node.number
                branches.append(Branch(number, candidate(node), candidate(fork), estimates[number]))
        nearby = [node for node in history.rounds.values() if node.parent in line][-_REMEMBERED:]

        def gain(node: Round) -> float:
            return estimates[node.number] - estimates[node.edit.parent or 1]

        return Context(
            parent=candidate(parent),
            parent_round=parent.number,
            round_number=len(history.rounds) + 1,
            rows=list(history.train.values()),
            outcomes=partial(self._outcomes, parent),
            branches=branches,
            tried=[
                Tried(n.edit.kind, n.edit.description, n.kept, gain(n), n.parent is parent)
                for n in nearby
            ],
            models=self._models,
            rng=rng,
        )

    async def _outcomes(self, parent: Round, failures: int = 0) -> list[tuple[Row, Outcome]]:
        train, known = self._history.train, partial(self._scorer.known, parent)
        for _ in range(_MOST_BATCHES):
            scores = (score for score in map(known, train) if score and score.score is not None)
            failed = [train[score.row] for score in scores if (score.score or 0) < 1]
            missing, weak = failures - len(failed), {row.task_subtype for row in failed}
            rows = [row for row in self._race.rows_left(parent) if row in train and not known(row)]
            if missing <= 0 or not rows:
                break
            # Rows of the kinds that have failed are the likeliest to give more failures.
            rows.sort(key=lambda row: train[row].task_subtype not in weak)
            await self._scorer.run_batch(
                RowBatch(parent, None, rows, max(missing, self._race.batch))
            )
        found = [
            (train[score.row], outcome)
            for score in map(known, train)
            if score and score.score is not None and (outcome := self._history.outcome(score))
        ]
        return sorted(found, key=lambda pair: pair[1].score)
