"""Opening what a flow is run with: its rows, environment, and services or their stand-ins."""

import logging
import os
from dataclasses import replace
from os import PathLike
from pathlib import Path

from ..agents.runtime.mcp import Address, connect
from ..common.errors import InputError
from ..common.outputs import require_writable
from ..dataset.model import WorkflowTrainDataset
from ..flows.checks import check
from ..flows.model.flow import Flow
from ..flows.model.nodes import Agent, KnowledgeRetrieval
from ..flows.platforms.coze import approximations
from ..flows.retrieval.knowledge import KnowledgeBase
from ..flows.runtime.access import Access
from ..flows.runtime.agent import listed_tools
from ..flows.runtime.fixtures import nodes_by_fixture, read_fixtures
from ..flows.runtime.recording import Recording
from ..flows.runtime.run import require_engine
from ..flows.runtime.trace import Secrets
from ..flows.tuning.edit_notes import without_notes
from ..flows.tuning.evaluator import FlowEvaluator
from ..flows.tuning.masking import MARKER
from ..flows.tuning.rows import RowMapper
from ..scoring.custom import ScoringFunction
from .inputs import AnyDataset, Inputs
from .options import FlowOptions

_log = logging.getLogger(__name__)


async def flow_evaluator(
    inputs: Inputs,
    flow: Flow,
    dataset: AnyDataset,
    options: FlowOptions,
    scorer: ScoringFunction | None,
) -> tuple[FlowEvaluator, WorkflowTrainDataset]:
    """What scores the flow on a row, and the dataset, whose columns may be the flow's inputs."""
    require_engine()
    flow = without_notes(flow)
    folder = Path(dataset).parent if isinstance(dataset, str | PathLike) else Path()
    mapper = RowMapper(flow, options.output, environment_of(options), folder)
    if unknown := [name for name in mapper.environment if name[4:] not in flow.environment]:
        raise InputError(f"--env {unknown[0][4:]}: the flow has no such environment variable")
    access = await with_servers(inputs, options, access_of(inputs, options))
    evaluator = FlowEvaluator(flow, mapper, access, scorer)
    for warning in warnings_of(flow, access):
        _log.warning("%s", evaluator.secrets.hide(warning))
    if found := MARKER.search(repr(flow)):
        _log.warning("the flow has %s in place of a secret, as a round's file does", found[0])
    rows = inputs.dataset(dataset, mapper.refs)
    for row in mapper.fit(rows.data):
        for name in filter(mapper.is_file, row.inputs):
            paths = mapper.given(row)[name]
            inputs.files += map(Path, paths if isinstance(paths, list) else [paths])
    return evaluator, rows


def access_of(inputs: Inputs, options: FlowOptions) -> Access:
    hosts, fixtures = options.allow_host or (), options.fixtures
    if hosts:
        require_engine()
        from ..flows.runtime.network import Network

        Network(hosts, Secrets())  # A mistyped host should not wait for a model to load.
    knowledge = recording = None
    if options.knowledge:
        knowledge = KnowledgeBase(inputs.path(options.knowledge), require_engine().document_text)
        inputs.files += knowledge.files
    if options.recording:
        path = inputs.path(options.recording)
        if not path.exists():
            if not (hosts or options.mcp):
                raise InputError(
                    f"{path}: no such recording; to make it, give --allow-host or --mcp"
                )
            require_writable(path)
        recording = Recording(path)
    return Access(
        hosts,
        read_fixtures(inputs.path(fixtures)) if fixtures else {},
        knowledge=knowledge,
        recording=recording,
        placeholders=options.placeholders,
    )


async def with_servers(inputs: Inputs, options: FlowOptions, access: Access) -> Access:
    """The access with the tools of the user's MCP servers, which stay open as long as `inputs`."""
    tools = []
    for address in map(Address.parse, options.mcp or ()):
        server = await inputs.enter_async_context(connect(address))
        tools += [(server, tool) for tool in await server.tools()]
    return replace(access, tools=tools)


def environment_of(options: FlowOptions) -> dict[str, str]:
    values = {}
    for pair in options.env or ():
        name, equals, value = pair.partition("=")
        if not equals and name not in os.environ:
            raise InputError(f"--env {name}: no such variable is set")
        values[f"env.{name}"] = value if equals else os.environ[name]
    return values


def warnings_of(flow: Flow, access: Access) -> list[str]:
    """What would make a result misleading: the engine takes a dangling variable for empty."""
    errors = (finding for finding in check(flow) if finding.severity == "error")
    agents = (node for node in flow.nodes if isinstance(node, Agent))
    of_agents = {tool.name for node in agents for tool in listed_tools(node.arguments)}
    replaced = nodes_by_fixture(flow, access.fixtures)
    unused = (name for name, nodes in replaced.items() if not (nodes or name in of_agents))
    unasked = access.knowledge and not any(isinstance(n, KnowledgeRetrieval) for n in flow.nodes)
    return [
        *(f"unlike on Coze, {difference}" for difference in approximations(flow)),
        *(f"{error.where}: {error.message} [{error.code}]" for error in errors),
        *(f"the fixture {name!r} names no node that can take one" for name in unused),
        *(["the flow has no knowledge node for --knowledge to serve"] if unasked else []),
    ]
