"""What will stand in for each of a flow's outside services, and which have nothing.

This is found without calling a model or a host. A run reports the same in `FlowRun.stand_ins`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..model import nodes
from ..model.flow import Flow
from ..model.scope import Scope
from ..model.values import PLACEHOLDER, Ref
from .access import Access
from .agent import listed_tools, takes_mcp_tools, uses_tools
from .fixtures import dify_data, fixed_nodes, names_of, service_of
from .recording import HTTP
from .trace import CannotRun, Secrets

FIXTURE, PLACEHOLDERS, RECORDED = "a fixture", "placeholders", "recorded replies"
TOOL_LOOP = "Trellis's own loop over its tools"
NO_FILES = "the prompt without its files"
NO_MCP_TOOLS = "no tools in place of its MCP server's"
MCP_TOOLS = "mcp tools"
"""What the list of the user's MCP tools is recorded under."""

OTHERWISE = "give its outputs with --fixtures, or pass --placeholders"
NOT_SENT = "a probe sends no request"
NO_BRANCH = "only its platform can choose which branch this node takes"
NO_MCP = f"this agent takes its tools from an MCP server: name one with --mcp, {OTHERWISE}"

_IMPORTS_REQUESTS = re.compile(r"\brequests\.\w+\(|^\s*from requests import", re.M)


@dataclass
class Services:
    stand_ins: dict[str, str] = field(default_factory=dict)
    obstacles: dict[str, str] = field(default_factory=dict)
    """For each node that cannot run, why, and what to do."""


def named(node: nodes.Node) -> str:
    return node.id + (f" ({node.title})" if node.title not in ("", node.id) else "")


def described(flow: Flow, stand_ins: Mapping[str, str]) -> list[str]:
    return [f"node {named(n)}: {stand_ins[n.id]}" for n in flow.nodes if n.id in stand_ins]


def passages_from(access: Access) -> str:
    return f"passages from {access.knowledge.name}" if access.knowledge else ""


def branches_on_platform(scope: Scope, node: str) -> bool:
    """Whether edges leave it by ports that we do not know, as they do for a person's choice."""
    return any(edge.port not in scope.nodes[node].ports() for edge in scope.outgoing[node])


def how_to_serve(node: nodes.Node, service: str, names: Sequence[str]) -> str:
    if isinstance(node, nodes.KnowledgeRetrieval):
        return f"its knowledge base is on its platform: serve it with --knowledge, {OTHERWISE}"
    what = f"the tool {names[-1]}" if "/" in service else "it"
    return (
        f"{what} runs only on its platform: serve a tool called {names[-1]!r} with --mcp, "
        + OTHERWISE
    )


def survey(flow: Flow, inputs: Mapping[str, Any], access: Access) -> Services:
    """Of the nodes on every branch, since an edit may send a row down any."""
    scope, data, found = Scope(flow), dify_data(flow), Services()
    fixed = fixed_nodes(flow, access.fixtures)
    for node in (node for node in scope.nodes.values() if node.id in scope.reachable):
        try:
            what = _stand_in(scope, node, data[node.id], inputs, access, node.id in fixed)
        except CannotRun as error:
            what = PLACEHOLDERS
            if not access.placeholders:
                found.obstacles[node.id] = str(error)
        if what:
            found.stand_ins[node.id] = what
    return found


def _stand_in(
    scope: Scope,
    node: nodes.Node,
    data: Mapping[str, Any],
    inputs: Mapping[str, Any],
    access: Access,
    is_fixed: bool,
) -> str:
    names = names_of(node.id, data)
    if node.platform_only and branches_on_platform(scope, node.id):
        raise CannotRun(NO_BRANCH)
    if is_fixed:
        return FIXTURE
    if isinstance(node, nodes.KnowledgeRetrieval) and access.knowledge:
        return passages_from(access)
    if isinstance(node, nodes.Agent) and runs_as_loop(node, names, access):
        return "; ".join([TOOL_LOOP, *_of_agent(node, access)])
    if node.platform_only:
        return _of_tool(node, service_of(node.id, data), names, access)
    if isinstance(node, nodes.HttpRequest):
        return _of_http(_origin(scope.flow, node, inputs), access)
    if isinstance(node, nodes.Code) and _IMPORTS_REQUESTS.search(node.code):
        return _of_http("", access)
    return ""


def runs_as_loop(node: nodes.Node, names: Sequence[str], access: Access) -> bool:
    """Whether we run this agent, as opposed to a tool or a recording that stands for all of it."""
    recorded = access.recording and access.recording.has(service_of(node.id, {}))
    return uses_tools(node) and not (recorded or access.tool_called(names))


def _of_agent(node: nodes.Agent, access: Access) -> list[str]:
    found = []
    for tool in listed_tools(node.arguments):
        try:
            fixed = tool.name in access.fixtures
            what = FIXTURE if fixed else _of_tool(node, tool.service, [tool.name], access)
        except CannotRun:
            if not access.placeholders:
                raise
            what = PLACEHOLDERS
        found.append(f"{what} for {tool.name}")
    if takes_mcp_tools(node.arguments):
        recorded = access.recording and access.recording.has(MCP_TOOLS)
        if not (access.tools or recorded or access.placeholders):
            raise CannotRun(NO_MCP)
        served = RECORDED if access.recording else "the tools of --mcp"
        found.append(f"{served} for its MCP server" if access.tools or recorded else NO_MCP_TOOLS)
    return found


def _of_tool(node: nodes.Node, service: str, names: Sequence[str], access: Access) -> str:
    served = access.tool_called(names)
    if access.recording and (served or access.recording.has(service)):
        return RECORDED
    if not served:
        raise CannotRun(how_to_serve(node, service, names))
    return f"MCP tool {served[1].name}"


def _of_http(origin: str, access: Access) -> str:
    """`origin` is empty where only a run can tell it. A host that is really asked has none."""
    import httpx

    from .network import Network

    try:
        if origin:
            Network(access.hosts, Secrets()).admit(httpx.URL(origin))
        elif not access.hosts:
            raise CannotRun("no host is allowed: pass --allow-host")
    except CannotRun as error:
        if not (access.recording and access.recording.has(HTTP)):
            raise CannotRun(f"{error}, {OTHERWISE}") from error
    except httpx.InvalidURL:
        return ""  # It would fail on its platform too.
    return RECORDED if access.recording else ""


def _origin(flow: Flow, node: nodes.HttpRequest, inputs: Mapping[str, Any]) -> str:
    def known(ref: Ref) -> str:
        variable = flow.environment.get(ref.variable) if ref.node == "env" else None
        return str(inputs.get(str(ref), variable.value) or "") if variable else "{"

    url = PLACEHOLDER.sub(lambda found: known(Ref.of(found[1])), node.url.strip())
    origin = "/".join(url.partition("?")[0].split("/")[:3])
    return origin if "{" not in origin and "://" in origin else ""
