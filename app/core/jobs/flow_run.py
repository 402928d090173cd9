"""Running a flow once."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..flows.model.scope import Scope
from ..flows.platforms.files import read_flow
from ..flows.runtime.fixtures import fixed_nodes
from ..flows.runtime.inputs import bind, fixed_ids
from ..flows.runtime.probe import Probe, probe_flow
from ..flows.runtime.run import require_engine, run_flow
from ..flows.runtime.trace import FlowRun
from ..flows.tuning.prompt_text import asks_model
from .flow_inputs import access_of, environment_of, warnings_of, with_servers
from .inputs import AnyModels, Inputs
from .options import FlowOptions

_log = logging.getLogger(__name__)


async def run_once(
    file: Path,
    values: dict[str, Any],
    options: FlowOptions,
    models: AnyModels,
    *,
    seconds: float,
    probe: bool,
) -> tuple[FlowRun | Probe, list[str]]:
    """The run, or with `probe` a pass over every branch with no model; and the warnings."""
    flow = read_flow(file)
    require_engine()
    async with Inputs() as inputs:
        given = values | environment_of(options)
        access = replace(access_of(inputs, options), seconds=seconds)
        for warning in (warnings := warnings_of(flow, access)):
            _log.warning("%s", warning)
        if probe:
            return await probe_flow(flow, given, access), warnings
        if access.recording:
            given = fixed_ids(Scope(flow), repr(sorted(values.items()))) | given
        bind(Scope(flow), given)  # A mistyped input should not wait for a model to load.
        access, model = await with_servers(inputs, options, access), None
        fixed = fixed_nodes(flow, access.fixtures)
        if any(asks_model(node) and node.id not in fixed for node in flow.nodes):
            model = inputs.models(models).executor
            await model.check()
        return await run_flow(flow, given, model, access), warnings
