"""Loads Dify DSL data into graphon, runs it, and turns the engine's events into a trace."""

import logging
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from graphon import engine_events as events
from graphon.dsl.entities import DslKind
from graphon.dsl.errors import DslError
from graphon.dsl.importer import _build_plan, _select_root_node_id
from graphon.engine import Engine
from graphon.graph.graph import Graph
from graphon.runtime.init_params import InitParams
from graphon.runtime.runtime_state import RuntimeState
from graphon.runtime.variable_pool import VariablePool
from pydantic import ValidationError

from ....common.errors import InputError
from ....llm.model import Usage
from ...model.flow import Flow
from ...model.nodes import Assigner
from ...model.scope import Scope
from ..access import Access
from ..conversation import Exchange
from ..host import Host
from ..trace import CannotRun, NodeRun
from .chat import SharingIteration
from .files import FileStore, plain
from .graph import runnable
from .nodes import PLATFORM_TYPES, NodeFactory, explain, node_class

_MOST_STEPS = 10_000
_WORKERS = 8
_ENDINGS: dict[type, Any] = {
    events.NodeRunSucceededEvent: "succeeded",
    events.NodeRunFailedEvent: "failed",
    events.NodeRunExceptionEvent: "handled",
}
_UNTRACED = ("iteration-start", "loop-start")
_NOISE = ("usage", "__usage", "model_provider", "model_name")

Variables = Mapping[tuple[str, str], Any]


def refusal(dsl: Mapping[str, Any]) -> str | None:
    """Why graphon does not load this Dify DSL data, or None if it does. Nothing is run."""
    try:
        engine = _load(dsl, {}, Host(None, Access(), Scope(Flow())), FileStore(), strict=True)
    except InputError as error:
        return str(error)
    for node in engine.graph.graph_config["nodes"]:
        if node["data"]["type"] not in PLATFORM_TYPES and not node_class(node["data"]):
            return f"node {node['id']}: graphon has no node type {node['data']['type']!r}"
    return None


def execute(
    dsl: Mapping[str, Any],
    variables: Variables,
    earlier: Sequence[Exchange],
    host: Host,
    trace: list[NodeRun],
) -> tuple[dict[str, Any], str]:
    """Run to the end, blocking. Gives the outputs and any error, and adds to `trace` as it goes.

    The `earlier` turns of a chat are run first, unless their answers are all that they leave.
    """
    dsl, files, kept = runnable(dsl, host.scope), FileStore(), dict(variables)
    assigners = (node for node in host.scope.nodes.values() if isinstance(node, Assigner))
    has_state = any(one.target.node == "conversation" for n in assigners for one in n.assignments)

    def run_turn(given: Variables) -> tuple[dict[str, Any], str]:
        count = {("sys", "dialogue_count"): len(host.memory) + 1} if earlier else {}
        try:
            engine = _load(dsl, {**kept, **count, **given}, host, files)
        except InputError as error:
            raise InputError(f"graphon cannot load this flow: {error}") from error
        result = _run(engine, host, trace)
        pool = engine.runtime_state.variable_pool
        kept.update({key: pool.get(key) for key in kept if key[0] == "conversation"})
        return result

    for turn in earlier:
        answer = turn.answer
        if answer is None or has_state:
            outputs, error = run_turn({("sys", "query"): turn.query, ("sys", "files"): []})
            if error or host.halted:
                return {}, f"{error} (in turn {len(host.memory) + 1})"
            answer = str(outputs.get("answer", "")) if answer is None else answer
        host.memory.append(Exchange(turn.query, answer))
    return run_turn({})


def _run(engine: Engine, host: Host, trace: list[NodeRun]) -> tuple[dict[str, Any], str]:
    host.abort = engine.request_abort
    titles: dict[str, str] = {}
    error_text = ""
    for event in engine.run():
        if isinstance(event, events.NodeRunStartedEvent):
            titles[event.node_id] = event.node_title
        elif type(event) in _ENDINGS and event.node_type not in _UNTRACED:
            trace.append(_step(event, titles.get(event.node_id, ""), host))
            if len(trace) > _MOST_STEPS:
                host.halt("", CannotRun(f"the run passed {_MOST_STEPS:,} steps"))
        elif isinstance(event, events.GraphRunFailedEvent):
            error_text = event.error or "the engine gave no reason"
            break  # Asked for another event, the engine would raise the same failure.
    return plain(engine.runtime_state.outputs), error_text


def _load(
    dsl: Mapping[str, Any], variables: Variables, host: Host, files: FileStore, strict: bool = False
) -> Engine:
    for name in ("graphon", "pypdf"):  # They log tracebacks, with the values that caused them.
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [logging.NullHandler()], False
    pool = VariablePool()
    try:
        plan = _build_plan(dsl, kind=DslKind.APP)
        config = plan.document.graph_config
        if config is None:
            raise ValueError(plan.load_reason)
        for selector, value in variables.items():
            pool.add(selector, files.admit(value))
        state = RuntimeState(variable_pool=pool, start_at=time.time(), workflow_id="flow")
        params = InitParams(workflow_id="flow", graph_config=config, run_context={}, call_depth=0)
        factory = NodeFactory(host, files, params, state, strict)
        graph = Graph.init(
            graph_config=config, node_factory=factory, root_node_id=_select_root_node_id(config)
        )
        # graphon builds a container's body only on entering it, which is too late to refuse it.
        for node in config["nodes"]:
            if node["data"]["type"] in ("iteration", "loop"):
                Graph.init(
                    graph_config=config,
                    node_factory=factory,
                    root_node_id=node["data"]["start_node_id"],
                    container_id=node["id"],
                )
    except ValidationError as error:
        raise InputError(explain(error)) from error
    except (DslError, ValueError, TypeError, LookupError) as error:
        raise InputError(" ".join(str(error).split())) from error
    return Engine(
        graph=graph,
        runtime_state=state,
        workers=_WORKERS,
        container_handler_factories=[SharingIteration],
        file_runtime=files,
    )


def _step(event: Any, title: str, host: Host) -> NodeRun:
    result = event.node_run_result
    inputs = {name: value for name, value in result.inputs.items() if name not in _NOISE}
    if "prompts" in result.process_data:
        inputs["prompt"] = result.process_data["prompts"]
    outputs = dict(result.outputs)
    if event.node_type == "start":  # Its outputs are the whole pool, the environment included.
        outputs = inputs
    elif "prompt" in inputs:
        outputs = {name: value for name, value in outputs.items() if name not in _NOISE}
    finished = event.finished_at or datetime.now(UTC).replace(tzinfo=None)
    return NodeRun(
        node=event.node_id,
        type=str(event.node_type),
        title=title,
        status=_ENDINGS[type(event)],
        inputs=plain(inputs),
        outputs=plain(outputs),
        port=result.edge_source_handle,
        seconds=round((finished - event.start_at).total_seconds(), 3),
        usage=Usage(result.llm_usage.prompt_tokens, result.llm_usage.completion_tokens),
        error=getattr(event, "error", ""),
        note=host.notes.pop(event.node_id, ""),
        item=result.metadata.get("iteration_index", result.metadata.get("loop_index")),
        turn=len(host.memory) + 1,
    )
