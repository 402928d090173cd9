"""A workflow's own Python and MCP tools. Nothing is imported or started unless it is allowed."""

import asyncio
import importlib
import inspect
import json
import sys
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import PydanticUserError, TypeAdapter, validate_call

from ..agents.system import AgentSystem, Tool
from ..common.errors import InputError
from ..common.settings import setting
from ..graphdb.base import GraphDb
from . import mcp
from .tools import Function, Observation, Toolbox

_TOOL_SECONDS = 60
_TRANSPORTS: dict[str, Literal["stdio", "sse", "http"]] = {
    "STDIO": "stdio",
    "SSE": "sse",
    "STREAMABLE_HTTP": "http",
    "HTTP": "http",
}


def allowed_tools(given: Collection[str]) -> set[str]:
    standing = (setting("TRELLIS_ALLOW_TOOLS") or "").split(",")
    return {*given, *(name.strip() for name in standing)}


@asynccontextmanager
async def open_toolbox(
    system: AgentSystem, graph: GraphDb | None, allowed: Collection[str] = ()
) -> AsyncIterator[Toolbox]:
    """The graph tools, and those named in `allowed` or in TRELLIS_ALLOW_TOOLS."""
    Toolbox(graph).require(system)
    allowed = [allowed] if isinstance(allowed, str) else allowed
    listed = {tool.name: tool for tool in system.tools}
    if unknown := [name for name in allowed if name not in listed]:
        raise InputError(f"cannot allow '{unknown[0]}': the workflow lists no tool of that name")
    outside: dict[str, list[Function]] = {}
    async with AsyncExitStack() as stack:
        for name, tool in listed.items():
            if tool.is_builtin or name not in allowed_tools(allowed):
                continue
            if tool.fields.get("type") == "MCP":
                server = await stack.enter_async_context(mcp.connect(_address(tool)))
                outside[name] = [
                    Function(t.name, t.description, t.input_schema, partial(_call, server, t.name))
                    for t in await server.tools()
                ]
            else:
                outside[name] = [_python(tool)]
        yield Toolbox(graph, outside)


def _address(tool: Tool) -> mcp.Address:
    config = tool.fields.get("mcp_transport_config")
    try:
        if not isinstance(config, dict):
            raise TypeError
        transport = _TRANSPORTS[str(config.get("transport_type", "STDIO")).upper()]
        return mcp.Address(
            transport,
            str(config["command" if transport == "stdio" else "url"]),
            tuple(map(str, config.get("args") or ())),
            {name: str(value) for name, value in dict(config.get("env") or {}).items()},
            {name: str(value) for name, value in dict(config.get("headers") or {}).items()},
        )
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"the tool {tool.name}: mcp_transport_config needs a transport_type "
            f"({', '.join(_TRANSPORTS)}), and a command or a url"
        ) from error


async def _call(server: mcp.Server, name: str, arguments: dict[str, Any]) -> Observation:
    try:
        return Observation(await server.call(name, arguments))
    except mcp.ToolFailed as error:
        return Observation(str(error), failed=True)


def _python(tool: Tool) -> Function:
    function: Any = _imported(tool)
    try:
        parameters = TypeAdapter(function).json_schema()
        checked = validate_call(function)
    except PydanticUserError as error:
        raise InputError(f"the tool {tool.name}: its arguments must be JSON values") from error

    async def call(arguments: dict[str, Any]) -> Observation:
        try:
            async with asyncio.timeout(_TOOL_SECONDS):
                value = await asyncio.to_thread(partial(checked, **arguments))
                value = await value if inspect.isawaitable(value) else value
        except Exception as error:  # noqa: BLE001 (the user's code may raise anything)
            return Observation(f"{type(error).__name__}: {error}", failed=True)
        is_text = isinstance(value, str)
        return Observation(value if is_text else json.dumps(value, ensure_ascii=False, default=str))

    summary = tool.fields.get("desc") or (inspect.getdoc(function) or "").partition("\n\n")[0]
    return Function(tool.name, str(summary), parameters, call)


def _imported(tool: Tool) -> Callable[..., Any]:
    """A function, a callable class, or a class with a `function`, as Chat2Graph's tools have."""
    module = tool.fields.get("module_path")
    if not isinstance(module, str):
        raise InputError(f"the tool {tool.name} has no module_path")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)  # `python` looks here, but an installed command does not.
    try:
        named = getattr(importlib.import_module(module), tool.name)
        found: Any = named() if inspect.isclass(named) else named
        function: Callable[..., Any] = (
            found
            if inspect.isroutine(found)
            else getattr(found, "function", None) or found.__call__
        )
    except Exception as error:
        problem = f"{type(error).__name__}: {error}"
        raise InputError(
            f"the tool {tool.name} cannot be loaded from {module}: {problem}"
        ) from error
    return function
