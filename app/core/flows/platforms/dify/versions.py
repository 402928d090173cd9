"""The versions of Dify's DSL that can be written, and what the older ones lack."""

import re
from collections.abc import Iterator

from ....common.errors import InputError
from ...model.flow import Flow
from ...model.nodes import Llm
from ...model.scope import Scope

DSL_VERSION = "0.7.0"
_OLDEST = "0.1.5"  # That of Dify 1.0, the first whose models and tools are plugins.


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def require_version(version: str) -> None:
    is_version = re.fullmatch(r"\d{1,3}\.\d{1,3}\.\d{1,3}", version, re.A)
    if not is_version or not _numbers(_OLDEST) <= _numbers(version) <= _numbers(DSL_VERSION):
        raise InputError(
            f"{version!r:.40} is not a DSL version from {_OLDEST} to {DSL_VERSION}; "
            "give the version that an export from your Dify states"
        )


def too_new(flow: Flow, version: str) -> Iterator[str]:
    """What a Dify of this DSL version does not have."""
    stated, scope = _numbers(version), Scope(flow)
    if stated < (0, 2, 0):
        for node in flow.nodes:
            if isinstance(node, Llm) and node.output_schema is not None:
                yield f"node {node.id}: Dify had no structured output at DSL {version}"
    if stated < (0, 3, 1):
        for node in flow.nodes:
            if node.declares_outputs and "boolean" in str(scope.variables(node.id).values()):
                yield f"node {node.id}: Dify had no boolean variables at DSL {version}"
