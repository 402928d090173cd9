"""Runs one test case, with stand-ins for the nodes that cannot run here."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

from ...llm.model import Model, Reply, Request, Wrapper
from ..model import nodes
from ..model.scope import Scope
from ..model.values import Ref
from ..runtime.fixtures import nodes_by_fixture
from ..runtime.host import Access, Host
from ..runtime.placeholders import sources_of
from ..runtime.run import run_flow
from ..runtime.stand_ins import survey
from ..runtime.trace import CannotRun, FlowRun, NodeRun
from .cases import STAND_IN_BYTES, Case, case_inputs, run_inputs, stands_in
from .results import CaseResult

_SMALL_CAP, _LARGE_CAP = 160, 1024
_CUT = "the reply was cut"


@dataclass(frozen=True)
class CaseRun:
    result: CaseResult
    trace: tuple[NodeRun, ...] = ()
    node: str = ""
    """Where it failed."""
    placeholders: frozenset[str] = frozenset()
    """The nodes that gave placeholders in place of their outputs."""
    judgeable: bool = False


class _RealPictures(Wrapper):
    async def complete(self, request: Request) -> Reply:
        if any(picture.data == STAND_IN_BYTES for picture in request.images):
            raise CannotRun("this step looks at a picture, and the case has only a stand-in")
        return await self.inner.complete(request)


class _Capped(Wrapper):
    async def complete(self, request: Request) -> Reply:
        cap = _SMALL_CAP if self.small else _LARGE_CAP
        cap *= 3 if request.schema else 1  # Half of a text is of use, and half of some JSON is not.
        return await self.inner.complete(replace(request, max_tokens=min(request.max_tokens, cap)))


class CaseRunner:
    def __init__(self, scope: Scope, model: Model, access: Access) -> None:
        self._scope, self._model, self._access = scope, _RealPictures(model), access
        # Other nodes that cannot run here are found by running. Knowing these saves runs.
        self._absent = set(survey(scope.flow, {}, replace(access, placeholders=False)).obstacles)

    def depends_on_placeholder(self, fork: str) -> bool:
        """Whether a branching node decides on a placeholder, whatever the inputs."""
        return self._depends_on(fork, self._absent, ())

    async def run(self, case: Case) -> CaseRun:
        """Raises InputError if the case does not fit the flow."""
        inputs = run_inputs(case.inputs, self._scope)
        absent = set(self._absent)
        run = await self._run(inputs, absent, _Capped(self._model))
        if run.error and not run.blocked and self._depends_on(self._at(run), self._cut(run), ()):
            run = await self._run(inputs, absent, self._model)  # Again, without the cap.
        return self._case_run(case, run, absent)

    async def _run(self, inputs: dict[str, Any], absent: set[str], model: Model) -> FlowRun:
        """Each node that cannot run here joins `absent`, and the run begins again."""
        host = Host(None, Access(), self._scope)
        while True:
            fixtures = {**self._access.fixtures, **{n: host.placeholders(n) or "" for n in absent}}
            access = replace(self._access, fixtures=fixtures)
            run = await run_flow(self._scope.flow, inputs, model, access)
            node = self._at(run) if run.blocked else ""
            if (
                not node
                or node in absent
                or node not in nodes_by_fixture(self._scope.flow, [node])[node]
            ):
                return run
            absent.add(node)

    def _case_run(self, case: Case, run: FlowRun, absent: set[str]) -> CaseRun:
        ran = list(dict.fromkeys(step.node for step in run.trace))
        slots = case_inputs(self._scope)
        files = {n: s for n, s in slots.items() if stands_in(case.inputs.get(n))}
        refs = [Ref(slot.node, (slot.variable,)) for slot in files.values()]
        fake, cut = absent.intersection(ran), self._cut(run)
        unsound = {name for name in ran if self._depends_on(name, fake, refs)}
        # The kind of a stand-in file is real, so a test of that is sound.
        blind = {name for name in unsound if self._depends_on(name, fake, ())} | {
            name for name in unsound if not isinstance(self._scope.nodes[name], nodes.IfElse)
        }
        forks = (s for s in run.trace if s.status != "failed" and s.node not in blind)
        result = CaseResult(
            case,
            "ran",
            outputs=run.outputs,
            ports=tuple(dict.fromkeys(f"{step.node}:{step.port}" for step in forks)),
            stand_ins=(*files, *(name for name in ran if name in fake or name in run.stand_ins)),
            cut=tuple(cut),
        )
        node, error = self._at(run), " ".join(run.error.split())
        if error:
            doubt = ""
            if node in unsound:
                doubt = "it failed on what a stand-in gave: "
            elif self._depends_on(node, cut, ()):
                doubt = "it failed on a reply that was cut: "
            status: Any = "not run" if run.blocked or doubt else "failed"
            reason = error if run.blocked else doubt + error
            return CaseRun(replace(result, status=status, reason=reason), run.trace, node)
        if not any(self._scope.nodes[n].final for n in ran):
            last = run.trace[-1]
            reason = f"the run stopped at {last.node}:{last.port}, which leads to no end or answer"
            return CaseRun(replace(result, status="failed", reason=reason), run.trace, last.node)
        working = (n for n in blind - fake if not self._scope.nodes[n].passes_through)
        if any(working) or any(self._depends_on(name, fake - {name}, refs) for name in fake):
            return CaseRun(replace(result, reason="its outputs rest on a stand-in"), run.trace)
        return CaseRun(result, run.trace, placeholders=frozenset(fake), judgeable=True)

    def _at(self, run: FlowRun) -> str:
        return node_named(run.error, self._scope.nodes)

    def _cut(self, run: FlowRun) -> list[str]:
        """The nodes whose replies our cap cut short, as opposed to their own `max_tokens`."""
        cap = _SMALL_CAP if self._model.small else _LARGE_CAP
        names = dict.fromkeys(step.node for step in run.trace if step.note.startswith(_CUT))
        return [name for name in names if not 0 < _own_limit(self._scope.nodes[name]) <= cap]

    def _depends_on(self, node: str, sources: Collection[str], inputs: Collection[Ref]) -> bool:
        if node not in self._scope.nodes:
            return False
        reads = sources_of(self._scope, node)
        return node in sources or any(ref.node in sources or ref in inputs for ref in reads)


def _own_limit(node: nodes.Node) -> int:
    model = node.model if isinstance(node, nodes.Prompted) else None
    return int((model.parameters.get("max_tokens") if model else 0) or 0)


def node_named(error: str, ids: Iterable[str]) -> str:
    """The node that an error of the engine's begins with, if any."""
    named = (name for name in ids if re.search(rf"(?:^|: )node {re.escape(name)}(?:: | \()", error))
    return min(named, key=lambda name: error.index(f"node {name}"), default="")
