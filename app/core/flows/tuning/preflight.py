"""What would stop a flow from running here, found without calling a model or a host."""

from collections.abc import Mapping
from typing import Any

from ...common.errors import InputError
from ..model.flow import Flow
from ..runtime.access import Access
from ..runtime.probe import probe_flow
from ..runtime.run import require_engine
from ..runtime.stand_ins import NOT_SENT, OTHERWISE, PLACEHOLDERS, described, named, survey

_BEYOND_THE_SANDBOX = "placeholder, because the sandbox "
_MOST_NAMED = 5
_ANY_OTHER = f"any other step that cannot run here, or fails on a placeholder: {PLACEHOLDERS}"


async def require_runnable(flow: Flow, inputs: Mapping[str, Any], access: Access) -> list[str]:
    """What will stand in for each service. Raises InputError if a node on any branch cannot run."""
    require_engine()
    found = survey(flow, inputs, access)
    if not found.obstacles:
        probe = await probe_flow(flow, inputs, access)
        for step in (step for one in probe.passes for step in one.trace):
            if step.note.startswith(_BEYOND_THE_SANDBOX) and NOT_SENT not in step.note:
                found.stand_ins[step.node] = PLACEHOLDERS
                if not access.placeholders:
                    found.obstacles[step.node] = (
                        f"{step.note.partition('because ')[2]}; {OTHERWISE}"
                    )
    if found.obstacles:
        lines = [f"node {named(flow.node(name))}: {why}" for name, why in found.obstacles.items()]
        more = f". And {len(lines) - _MOST_NAMED} more" * (len(lines) > _MOST_NAMED)
        raise InputError(f"this flow cannot run here: {'. '.join(lines[:_MOST_NAMED])}{more}")
    return described(flow, found.stand_ins) + [_ANY_OTHER] * access.placeholders
