"""The search loop: select a round, edit it, race the child, and at the end score the test split."""

import json
import logging
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from random import Random
from typing import Generic

from ..common.errors import BudgetExhausted, InfrastructureError, InputError
from ..dataset.model import Row
from ..dataset.splits import Splits, unlike
from ..store.records import (
    Drawn,
    Event,
    Finished,
    Judged,
    Proposed,
    Reopened,
    Score,
    SearchResult,
    Spend,
    Stalled,
    Started,
    StepDone,
    Stopped,
    StopReason,
    WinnerChosen,
)
from .evaluation import RoundScorer
from .evidence import STUDIED
from .expansion import ChildProposer, fingerprint
from .faults import stop_on_common_fault, warn_of_faults
from .final_test import rows_due
from .forecast import GROWTH, Planner, forecast
from .history import History, Round
from .ledger import Cost, Ledger
from .options import Options
from .problem import C, Problem, Runner
from .race import LEAST_BATCH, Decision, Race, RowBatch
from .results import search_result, write_round, write_run
from .selectors import Selector, TreeSelector, round_logs

_MOST_STALLS = 4
_PLAYOFF_SHARE = 0.08
"""The playoff's share of the budget. It also takes at most this share of the search's steps."""
_PLAYOFF_STEPS = 5
"""The playoff may always take this many steps, if the budget allows."""
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    round_number: int
    rounds: int
    activity: str
    best_round: int
    best_score: float
    spend: Spend
    judged: bool = False
    """True once for each round, when it ends: `activity` then tells its edit and its fate."""

    def __str__(self) -> str:
        state = f"best {self.best_score:.0%} | {self.spend.tokens:,} tokens"
        return f"round {self.round_number}/{self.rounds} | {state} | {self.activity}"


async def search(
    problem: Problem[C],
    template: C,
    splits: Splits,
    ledger: Ledger,
    options: Options | None = None,
    *,
    name: str = "",
    task: str = "",
    selector: Selector | None = None,
    runner: Runner[C] | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> SearchResult:
    """Search from the template, or go on from where the ledger's store left off."""
    options, store = options or Options(), ledger.store
    started = Started(
        name=name,
        task=task,
        seed=options.seed,
        models={role: model.name for role, model in ledger.models.by_role().items()},
        train=splits.train,
        validation=splits.validation,
        test=splits.test,
        winner_file=problem.winner_file(),
        terms=dict(problem.terms()),
        stand_ins=list(problem.stand_ins()),
    )
    root = Proposed(
        round_number=1,
        workflow=problem.dump(template),
        fingerprint=fingerprint(problem, template),
        barred=sorted(problem.examples(template, splits.train)),
    )
    if history := History.read(store):
        if history.rounds and problem.is_respelled(history.template.edit.workflow, template):
            root = history.template.edit
        _require_same_run(history, started, root)
        ledger.resume_clock(history.spend.seconds)
    else:
        pool = {row.id for row in (*splits.train, *splits.validation)}
        if not pool or not splits.test or any(row.id in pool for row in splits.test):
            raise InputError("a search needs rows to learn from, and other rows to test on")
        expected = forecast(problem, template, splits, options, ledger.budget)
        expected.require_enough(ledger.budget, Cost.of(ledger.spend()))
        # A small model is likely to be on a CPU, where a long race would leave time for no other.
        batch = LEAST_BATCH if ledger.models.executor.small else expected.batch
        started = started.model_copy(update={"batch": batch})
        history = History(store, started)
        store.record(started)
    guess = problem.estimate(template, started.test[0])
    planner = Planner(history, ledger, guess)
    engine = _Engine(problem, history, ledger, planner, options, selector, runner, progress)
    return await engine.run(root)


def _require_same_run(history: History, now: Started, root: Proposed) -> None:
    def rows(started: Started) -> str:
        return json.dumps(started.model_dump(include={"train", "validation", "test"}), default=str)

    then = history.started
    changes = {
        # These come first: a changed graph changes the dataset's answers too.
        **{f"{name} (it was {t})": t != now.terms.get(name) for name, t in then.terms.items()},
        f"seed (it was {then.seed})": then.seed != now.seed,
        "dataset": rows(then) != rows(now) or then.task != now.task,
        "template": history.rounds and history.template.edit.fingerprint != root.fingerprint,
        **{f"{x} model (it was {m})": m != now.models.get(x) for x, m in then.models.items()},
        "strong model (it had none)": now.models.keys() - then.models.keys(),
    }
    if changed := next((what for what, differs in changes.items() if differs), None):
        raise InputError(f"{history.files.folder}: cannot resume with a changed {changed}")


class _Engine(Generic[C]):
    """Each method looks at the history, does one step, and records it. Nothing else is kept."""

    def __init__(
        self,
        problem: Problem[C],
        history: History,
        ledger: Ledger,
        planner: Planner,
        options: Options,
        selector: Selector | None,
        runner: Runner[C] | None,
        progress: Callable[[Progress], None] | None,
    ) -> None:
        self.problem = problem
        self.history = history
        self.ledger = ledger
        self.planner = planner
        self.options = options
        self.selector = selector or TreeSelector()
        self.progress = progress
        self.activity = ""
        self.race = Race(history, racing=options.racing)
        self.scorer = RoundScorer(problem, history, ledger, runner, options.concurrency, self._say)
        self.proposer = ChildProposer(
            problem, history, self.scorer, self.race, ledger.models, learning=options.learning
        )

    async def run(self, root: Proposed) -> SearchResult:
        history = self.history
        if not history.rounds:
            self._record_step(root)
        if (stop := history.stopped) and stop.limit and self._limit(stop.reason) > stop.limit:
            self._record(Reopened())
        while not history.stopped:
            try:
                async with self.ledger.in_time():
                    await (self._start_round() if history.latest.verdict else self._race_round())
            except BudgetExhausted:
                self._stop_for(self.ledger.reached)
        if not history.latest.verdict:
            self._judge(history.latest, Decision(len(history.rounds) == 1, "The budget ran out."))
        while not history.winner_chosen:
            try:
                async with self.ledger.in_time():
                    await self._play_off()
            except BudgetExhausted:
                self._record(WinnerChosen(best_round=history.best.number))
        result = history.result or await self._test(history.stopped)
        write_run(self.ledger.store, history, result, self.problem.export)
        return result

    async def _start_round(self) -> None:
        history, options, best = self.history, self.options, self.history.best
        count = len(history.rounds)
        idle = count - max(number for number, _ in history.best_changes)
        rows_to_try = self.race.alone(best) if best.score == 1 else None
        needed = self.planner.rows(best, self.race.least * GROWTH if count > 1 else self.race.batch)
        if options.racing and count > 1:
            needed = needed.plus(Cost.of(history.spend), _PLAYOFF_SHARE)
        if best.score == 1 and not rows_to_try:
            self._stop("perfect_score", f"Round {best.number} solved every row it was scored on.")
        elif count >= options.rounds:
            self._stop("max_rounds", f"The limit of {options.rounds} rounds was reached.")
        elif idle >= options.patience:
            self._stop("plateau", f"None of the last {idle} rounds was a new best.")
        elif history.stalls >= _MOST_STALLS:
            self._stop("no_new_edits", "No edit gave a workflow that had not been tried.")
        elif (
            cap := self._cap_in_the_way(rows_to_try) if rows_to_try else self._reserve(needed, best)
        ):
            self._stop_for(cap)
        elif rows_to_try:  # The best has no failure to learn from yet, so run more rows.
            await self._run(rows_to_try)
        elif drawn := await self._rows_where_it_fails(best):
            self._record(Drawn(train=drawn))
        else:
            rng = self.selector.rng = Random(f"{options.seed} {count} {history.stalls}")
            chosen = self.selector.select(options.top_k, round_logs(history))
            parent = history.rounds.get(getattr(chosen, "round_number", 0))
            if parent is None:
                raise InputError(f"the selector must return one of the logs, not {chosen!r}")
            parent = parent if history.may_win(parent) else history.base
            self._say(f"editing round {parent.number}", round_number=count + 1)
            self._record_step(await self.proposer.expand(parent, rng))

    async def _rows_where_it_fails(self, node: Round) -> list[Row]:
        """More training rows, once it has run them all and failures are too rare to learn from."""
        train = self.history.train
        scores = (x for x in node.scores.values() if x.row in train and x.score is not None)
        failed = [train[x.row] for x in scores if (x.score or 0) < 1]
        is_rare = 0 < len(failed) < min(STUDIED, len(train) / 2)
        if not is_rare or not train.keys().isdisjoint(self.race.rows_left(node)):
            return []
        return self._fresh(await self.problem.rows_like(failed, len(self.history.rounds)))

    def _fresh(self, drawn: Iterable[Row]) -> list[Row]:
        return unlike(drawn, self.history.pool.values(), self.history.test.values())

    async def _race_round(self) -> None:
        node = self.history.latest
        if node.parent is None:
            await self._score_roughly(node)
            self._judge(node, Decision(True, "It is the baseline."))
            return
        if node.edit.confirmed:
            await self._score_roughly(node)
            self._judge(node, Decision(True, "It comes from people's feedback."), node)
            return
        next_step = self.race.against_parent(node, node.parent)
        if isinstance(next_step, RowBatch):
            if not self._cap_in_the_way(next_step):
                await self._run(next_step)
                return
            next_step = Decision(
                False, "The budget had no room to race it further and then test it."
            )
        elif next_step.won and not self._can_test(node):
            next_step = Decision(False, "The budget had no room to test it.")
        # The new scores also change earlier rounds' ratings, so any kept round may become the best.
        kept = [n for n in self.history.rounds.values() if n.kept or (n is node and next_step.won)]
        self._judge(node, next_step, self.race.leader(kept, self._can_test))

    async def _score_roughly(self, node: Round) -> None:
        if not node.scores and (batch := self.race.alone(node)):
            self.ledger.reserved = self.planner.test()
            if self.options.racing and self.ledger.models.executor.small:
                batch = replace(batch, size=self.race.batch)  # A rough figure will do.
            await self._run(batch, must_score=True)

    async def _play_off(self) -> None:
        """Give the contenders more rows, so that a lucky early score does not decide the winner."""
        history = self.history
        steps = len(history.steps) - history.steps_at_stop
        over = steps >= max(_PLAYOFF_SHARE * history.steps_at_stop, _PLAYOFF_STEPS)
        for node in self.race.contenders():
            if node in history.promoted:  # Or three rounds could unseat each other for ever.
                continue
            next_step = self.race.against_best(node, last=over)
            if isinstance(next_step, RowBatch) and self._cap_in_the_way(next_step):
                next_step = self.race.against_best(node, last=True)
            if isinstance(next_step, RowBatch):
                await self._run(next_step)
                return
            if next_step.won and self._can_test(node):
                self._judge(node, Decision(True, f"It won the playoff. {next_step.why}"), node)
                return
        self._record(WinnerChosen(best_round=history.best.number))

    async def _test(self, stopped: Stopped) -> SearchResult:
        history, self.ledger.reserved = self.history, Cost()
        try:
            async with self.ledger.in_time():
                while await self._look():
                    pass
        except BudgetExhausted:
            self._record_step()
        warn_of_faults(self._faults([*history.best.scores.values(), *history.best.test.values()]))
        result = search_result(history, stopped)
        self._record(Finished(result=result))
        return result

    async def _look(self) -> bool:
        """One step of the final test. False if it has none left."""
        history = self.history
        finalists = list(dict.fromkeys((history.template, history.best)))
        due, wants_more = rows_due(history)
        if rows := [row for row in due if not all(row in node.test for node in finalists)]:
            self._say("scoring the held-out rows")
            await self.scorer.run(finalists, rows)
            self._record_step()
        elif wants_more and (drawn := self._fresh(await self.problem.more_test_rows())):
            self._record(Drawn(test=drawn))
        else:
            return False
        return True

    def _can_test(self, node: Round) -> bool:
        return not self.planner.cap_in_the_way(self.planner.test(node))

    def _cap_in_the_way(self, batch: RowBatch) -> StopReason | None:
        cost, rows = Cost(), batch.rows[: batch.size]
        for node in filter(None, (batch.node, batch.rival)):
            cost = cost.plus(self.planner.rows(node, sum(row not in node.scores for row in rows)))
        # Until a child has run, its cost is a guess, and it may well be far cheaper to test.
        return self._reserve(cost, batch.node if batch.node.rows else self.history.best)

    def _reserve(self, step: Cost, finalist: Round) -> StopReason | None:
        """Reserve the final test's cost. Gives the cap that this step would then exceed, if any."""
        self.ledger.reserved = self.planner.test(self.history.best, finalist)
        return self.planner.cap_in_the_way(step, self.ledger.reserved, self.ledger.slack())

    async def _run(self, batch: RowBatch, *, must_score: bool = False) -> None:
        rival = f" against round {batch.rival.number}" if batch.rival else ""
        self._say(f"scoring round {batch.node.number}{rival}")
        await self.scorer.run_batch(batch)
        if must_score:
            faults = self._faults(scores := self.scorer.pending.values())
            if all(score.score is None for score in scores):
                raise InfrastructureError(
                    f"there was no readable verdict on any of the template's rows: {faults[0]}"
                )
            stop_on_common_fault(faults, len(faults))
        self._record_step()

    def _faults(self, scores: Iterable[Score]) -> list[str]:
        return [out.fault if out else "" for out in map(self.history.outcome, scores)]

    def _judge(self, node: Round, decision: Decision, leader: Round | None = None) -> None:
        leader = leader or self.history.best
        self._record(
            Judged(
                round_number=node.number,
                kept=decision.won,
                why=decision.why,
                best_round=leader.number,
            )
        )
        write_round(self.ledger.store, node, self.history.estimates()[node.number])
        fate = "kept" if decision.won else "dropped"
        line = f"{node.edit.description.rstrip('.')}: {fate}. {decision.why}"
        self._say(line, round_number=node.number, judged=True)

    def _stop_for(self, cap: StopReason) -> None:
        self.scorer.pending.clear()
        amount = self.ledger.budget.amount(cap)
        if len(self.history.rounds) == 1:
            _log.warning(
                "the budget of %s leaves no room to try an edit: raise it, and resume", amount
            )
        self._stop(cap, f"The rest of the budget of {amount} was needed for the final test.")

    def _stop(self, reason: StopReason, detail: str) -> None:
        limit = self._limit(reason)
        self._record(
            Stopped(reason=reason, detail=detail, limit=limit if limit < math.inf else None)
        )

    def _limit(self, reason: StopReason) -> float:
        budget = self.ledger.budget
        limits = {
            "max_rounds": self.options.rounds,
            "budget_tokens": budget.tokens,
            "budget_usd": budget.usd,
            "budget_minutes": budget.minutes,
        }
        return limits.get(reason) or math.inf

    def _record_step(self, expansion: Proposed | Stalled | None = None) -> None:
        scores = self.scorer.take()
        self._record(StepDone(scores=scores, expansion=expansion, spend=self.ledger.spend()))

    def _record(self, event: Event) -> None:
        self.ledger.store.record(event)
        self.history.apply(event)

    def _say(self, activity: str = "", *, round_number: int = 0, judged: bool = False) -> None:
        self.activity = activity or self.activity
        if self.progress:
            best = self.history.best
            self.progress(
                Progress(
                    round_number=round_number or len(self.history.rounds),
                    rounds=self.options.rounds,
                    activity=self.activity,
                    best_round=best.number,
                    best_score=best.score,
                    spend=self.ledger.spend(),
                    judged=judged,
                )
            )
