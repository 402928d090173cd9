"""Runs one flow once. Many runs may be awaited together."""

import asyncio
import importlib
import re
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from sys import version_info
from types import ModuleType
from typing import Any, TypeVar

from ...common.errors import MissingExtra, require
from ...llm.model import Model
from ..model.flow import Flow
from ..model.nodes import HttpRequest
from ..model.references import rename, safe_ids
from ..model.scope import Scope
from ..model.secrets import HIDDEN, is_secret_name, names_a_field
from ..model.values import Ref, placeholders
from ..platforms.dify import write_dify
from .access import Access
from .conversation import split_history
from .host import Host
from .inputs import bind
from .placeholders import sources_of
from .trace import EMPTY_REPLY, CannotRun, FlowRun, NodeRun

T = TypeVar("T")

_PYTHONS = ((3, 12), (3, 13))
_WINDING_DOWN = 5
_NO_HOST = "secret.invalid"


def require_engine() -> ModuleType:
    if version_info[:2] not in _PYTHONS:
        raise MissingExtra(
            "running a flow needs Python 3.12 or 3.13, as Dify's engine does, and this is "
            f"{version_info[0]}.{version_info[1]}: "
            "install Trellis there with pip install '.[flow]'"
        )
    for module in ("graphon", "pydantic_monty"):
        require(module, extra="flow")
    return importlib.import_module(".engine", __package__)


async def run_flow(
    flow: Flow, inputs: Mapping[str, Any], model: Model | None, access: Access | None = None
) -> FlowRun:
    """Every model node asks `model`, whichever one the flow names.

    Raises InputError for bad inputs or a flow that the engine will not load, and passes on the
    model's InfrastructureError and BudgetExhausted. Any other failure is the run's `error`.
    """
    return await Runnable(flow, inputs, access or Access()).run(model)


class Runnable:
    """A flow, converted for the engine and bound to its inputs."""

    def __init__(
        self, flow: Flow, inputs: Mapping[str, Any], access: Access, *, probing: bool = False
    ) -> None:
        self._engine = require_engine()
        self._safe = safe_ids(flow)
        self._original = {new: old for old, new in self._safe.items()}
        self._scope = Scope(rename(flow, self._safe))
        self._dsl = write_dify(self._scope.flow)
        self._variables = bind(self._scope, inputs, probing=probing)
        self._earlier = split_history(self._scope, inputs)[0]
        self._access = replace(access, fixtures=self._with_safe_ids(access.fixtures))
        self._secrets: list[Any] = []
        self._declared: list[str] = []
        for name, variable in flow.environment.items():
            if variable.type == "secret":
                self._secrets += [variable.value, inputs.get(f"env.{name}")]
            value = str(self._variables["env", name] or "")
            is_named = is_secret_name(name, "some value") and not names_a_field(name, value)
            if variable.type == "secret" or is_named:
                # Exports leave secrets out, and a replay has no need of them.
                if access.recording and not (access.hosts or value):
                    self._variables["env", name] = _in_place_of(name, self._scope)
                    self._secrets.append(self._variables["env", name])
                self._declared.append(str(self._variables["env", name] or ""))

    async def run(self, model: Model | None, ports: Mapping[str, str] | None = None) -> FlowRun:
        steering = None if ports is None else self._with_safe_ids(ports)
        host = Host(model, self._access, self._scope, steering)
        for secret in self._secrets:
            host.secrets.add(secret)
        host.declared = self._declared
        trace: list[NodeRun] = []
        earlier = [] if host.probing else self._earlier
        execute = partial(self._engine.execute, self._dsl, self._variables, earlier, host, trace)
        work = _in_thread(execute)
        try:
            await asyncio.wait([work], timeout=self._access.seconds)
            if not work.done():
                limit = f"the run passed its time limit of {self._access.seconds:g} s"
                host.halt("", CannotRun(limit))
            halted = host.halted
        finally:
            host.halt("", CannotRun("the run is over"))
            await asyncio.wait([work], timeout=_WINDING_DOWN)
            await _in_thread(host.sandbox.close)
        if halted and not isinstance(halted[1], CannotRun):
            raise halted[1]
        outputs, error = ({}, str(halted[1])) if halted else work.result()
        if error:
            outputs, error = {}, self._located(error, halted[0] if halted else None, trace)
        elif _is_empty(outputs) and (silent := [s for s in trace if s.note == EMPTY_REPLY]):
            # An empty reply alone fails nothing, since a prompt may ask for one.
            problem = f"{EMPTY_REPLY}, and so is the flow's output"
            outputs, error = {}, self._located(problem, silent[-1].node, trace)
        hide = host.secrets.hide
        steps = (
            replace(
                step,
                node=self._original.get(step.node, step.node),
                **{
                    name: hide(getattr(step, name))
                    for name in ("inputs", "outputs", "error", "note")
                },
            )
            for step in trace
        )
        stand_ins = {
            self._original.get(node, node): "; ".join(sorted(host.stand_ins[node]))
            for node in self._scope.order
            if host.stand_ins.get(node)
        }
        return FlowRun(
            *(hide(outputs), tuple(steps), host.usage, hide(error), bool(halted)),
            stand_ins=stand_ins,
            outage=host.outside.outage,
        )

    def _located(self, error: str, node: str | None, trace: list[NodeRun]) -> str:
        if node is None:
            node = next((s.node for s in trace if s.status == "failed" and s.error in error), "")
        if node not in self._scope.nodes:
            return error
        title = self._scope.nodes[node].title
        name = self._original.get(node, node) + (f" ({title})" if title not in ("", node) else "")
        return f"node {name}: {error}"

    def _with_safe_ids(self, by_node: Mapping[str, T]) -> dict[str, T]:
        return {self._safe.get(node, node): value for node, value in by_node.items()}


def _in_place_of(secret: str, scope: Scope) -> str:
    """What a replay gives a secret variable. The engine refuses an address that is not one."""
    for node in scope.nodes.values():
        url = node.url.strip() if isinstance(node, HttpRequest) else ""
        scheme, host = re.findall(r"(?i)^(https?://)?([^/?]*)", url)[0]
        for ref in placeholders(host):
            sources = sources_of(scope, ref.node) if ref.node in scope.nodes else [ref]
            if Ref("env", (secret,)) in sources:
                is_first = not scheme and host.startswith(ref.placeholder)
                return f"https://{_NO_HOST}" if is_first else _NO_HOST
    return HIDDEN


def _is_empty(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_is_empty, value.values() if isinstance(value, dict) else value))
    return value is None or (isinstance(value, str) and not value.strip())


def _in_thread(work: Callable[[], T]) -> "asyncio.Future[T]":
    """Use a new thread. Runs could fill the event loop's pool, which the model needs too."""
    done: Future[T] = Future()
    done.set_running_or_notify_cancel()

    def settle() -> None:
        try:
            done.set_result(work())
        except BaseException as error:  # noqa: BLE001  Raised again in whoever awaits it.
            done.set_exception(error)

    threading.Thread(target=settle, daemon=True).start()
    return asyncio.wrap_future(done)
