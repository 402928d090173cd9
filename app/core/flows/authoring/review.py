"""The reviewer: the cheapest stage first, stopping at the first that finds a fault."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from ...common.errors import InputError, MissingExtra, TrellisError
from ...llm.model import Models
from ...search.ledger import Ledger
from ...store.folder import RunStore
from ..model.flow import Flow
from ..model.nodes import Start
from ..model.references import rename, safe_ids
from ..model.scope import Scope
from ..platforms.dify import write_dify
from ..runtime.host import Access
from ..runtime.placeholders import sources_of
from ..runtime.probe import probe_flow
from ..runtime.run import require_engine
from . import static
from .branches import ways_of
from .case_runner import CaseRun, CaseRunner, node_named
from .case_writer import CaseWriter
from .cases import Case
from .judge import Judge, one_line
from .results import STAGES, Fault, Review, Stage
from .suite import Suite

__all__ = ["Fault", "Review", "Reviewer"]


class Reviewer:
    """`cases` is the least number to run; more are written if the branches need them."""

    def __init__(
        self,
        models: Models,
        *,
        cases: int = 3,
        access: Access | None = None,
        target: str = "dify",
        dify_version: str | None = None,
        progress: Callable[[str], None] = lambda _: None,
    ) -> None:
        # A ledger answers a repeated request from memory, so an unchanged node is paid for once.
        self.models = Ledger(RunStore(None), models).models
        self.cases, self.access, self.target = cases, access or Access(), target
        self.dify_version, self.progress = dify_version, progress
        self.written: list[Case] = []

    async def review(
        self,
        flow: Flow,
        request: str,
        earlier: Sequence[Case] = (),
        *,
        frozen: Collection[str] = (),
    ) -> Review:
        """`frozen` nodes are never repaired. Their own faults are reported as `inherited`."""
        return await _Reviewing(self, flow, request, earlier, frozenset(frozen)).finish()


class _Reviewing:
    """A review in progress. Each stage's results are kept, even if a later one is stopped."""

    def __init__(
        self,
        reviewer: Reviewer,
        flow: Flow,
        request: str,
        earlier: Sequence[Case],
        frozen: frozenset[str],
    ) -> None:
        self._by, self._models, self._frozen = reviewer, reviewer.models, frozen
        self._request = request.strip() or flow.description.strip()
        reviewer.progress("checking")
        flow, repairs = static.repaired(flow, frozen)
        self._scope = Scope(flow)
        self._suite = Suite(self._scope, earlier, reviewer.written, reviewer.progress)
        judge = self._models.judge.name
        same = judge == self._models.optimizer.name
        self._review = Review(flow, repairs=tuple(repairs), judge=judge, self_judged=same)

    async def finish(self) -> Review:
        stages = (self._check, self._load, self._probe, self._run, self._judge)
        try:
            for stage, work in zip(STAGES, stages, strict=True):
                await work()
                if self._review.faults or self._review.skipped:
                    break
                self._note(passed=(*self._review.passed, stage))
        except TrellisError as error:  # The budget, an outage or a refused key: not the flow.
            self._note(stopped=str(error))
        suite = self._suite
        return replace(
            self._review,
            cases=tuple(suite.cases),
            results=tuple(case_run.result for case_run in suite.case_runs),
            branches=tuple(suite.ways),
            unreached=suite.unreached,
            shortfall=suite.shortfall,
        )

    def _note(self, **fields: Any) -> None:
        self._review = replace(self._review, **fields)

    def _found(self, faults: Iterable[Fault]) -> None:
        for fault in faults:
            field = "inherited" if fault.node in self._frozen else "faults"
            if fault not in (known := getattr(self._review, field)):
                self._note(**{field: (*known, fault)})

    def _failure(self, node: str, problem: str, stage: Stage) -> Fault:
        """If a frozen node fails on a changed node's result, blame the changed node."""
        if node in self._frozen and not any(f.node == node for f in self._review.inherited):
            for ref in sources_of(self._scope, node):
                source = self._scope.nodes.get(ref.node)
                if source and source.id not in self._frozen and not isinstance(source, Start):
                    return Fault(source.id, f"a later step fails on its result: {problem}", stage)
        return Fault(node, problem, stage)

    async def _check(self) -> None:
        flow = self._scope.flow
        findings = static.findings_of(flow)
        written, stubs, losses = static.as_written(flow, self._by.target, self._by.dify_version)
        warnings = tuple(one for one in findings if one.severity == "warning")
        self._note(warnings=warnings, stubs=tuple(stubs), losses=tuple(losses))
        self._found(static.faults_of(flow, findings, self._frozen) or written)

    async def _load(self) -> None:
        self._by.progress("loading the flow in graphon")
        try:
            engine = await asyncio.to_thread(require_engine)
        except MissingExtra as error:
            self._note(skipped=str(error))
            return
        safe = safe_ids(self._scope.flow)
        if refusal := engine.refusal(write_dify(rename(self._scope.flow, safe))):
            ids = {safe.get(name, name): name for name in self._scope.nodes}
            self._found([Fault(ids.get(node_named(refusal, ids), ""), refusal, "load")])

    async def _probe(self) -> None:
        self._by.progress("probing every branch")
        try:
            probe = await probe_flow(self._scope.flow, access=self._by.access)
        except InputError as error:
            node = node_named(str(error), self._scope.nodes)
            if node in self._frozen or (not node and self._review.inherited):
                self._note(skipped="the engine refuses a step that the change left alone")
            else:
                self._found([Fault(node, str(error), "probe")])
            return
        self._suite.ways = ways_of(self._scope, (one.ports for one in probe.passes))
        for problem in probe.errors:
            node = node_named(problem, self._scope.nodes)
            self._found([self._failure(node, " ".join(problem.split()), "probe")])
        lost = [name for name in probe.unreached if name not in self._frozen]
        if lost and not probe.errors:
            self._found([Fault("", f"no run can reach {', '.join(lost)}", "probe")])

    async def _run(self) -> None:
        if not self._by.cases:
            self._note(skipped="no test cases were asked for")
            return
        runner = CaseRunner(self._scope, self._models.executor, self._by.access)
        writer = CaseWriter(self._models.optimizer, self._scope, self._request)
        try:
            await self._suite.rerun(runner)
            if not any(one.result.status == "failed" for one in self._suite.case_runs):
                await self._suite.extend(runner, writer, self._by.cases)
        finally:
            failed = (one for one in self._suite.case_runs if one.result.status == "failed")
            # One fault a node is enough: the cases that fail there mostly do so alike.
            faults = {fault.node: fault for fault in map(self._run_fault, reversed([*failed]))}
            self._found(faults.values())

    def _run_fault(self, case_run: CaseRun) -> Fault:
        problem = f"given {one_line(case_run.result.case.shown)}, {case_run.result.reason}"
        if any(step.status == "failed" for step in case_run.trace):
            return self._failure(case_run.node, problem, "run")
        return Fault(case_run.node if case_run.node in self._frozen else "", problem, "run")

    async def _judge(self) -> None:
        judge, case_runs = (
            Judge(self._models.judge, self._scope, self._request),
            self._suite.case_runs,
        )
        for place, case_run in enumerate(case_runs):
            if not case_run.judgeable:
                continue
            result, fault = replace(case_run.result, reason="no request says what is right"), None
            if self._request or case_run.result.case.expect:
                self._by.progress(f"judging {result.case.name}")
                result, fault = await judge.judge(case_run)
            case_runs[place] = replace(case_run, result=result)
            self._found([fault] if fault else [])
