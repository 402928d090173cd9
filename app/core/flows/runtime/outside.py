"""A run's calls to tools and HTTP hosts: replayed if they are recorded, and otherwise live."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import httpx

from ..model.secrets import SHORTEST, hide_secrets, is_secret_name, names_a_field, without_scheme
from .agent import AgentTool, listed_tools, takes_mcp_tools
from .network import Network, Unreachable
from .recording import HTTP, RAW, Call
from .stand_ins import MCP_TOOLS, RECORDED, how_to_serve
from .trace import CannotRun, NodeFailed, Secrets

if TYPE_CHECKING:
    from .host import Host

_DOWN = (429, 502, 503, 504)
_PASSING = (401, 403, 408, 429)
"""With these statuses, and those from 500, the same request may well get another reply later."""
_OF_THE_TRANSFER = ("connection", "content-encoding", "content-length", "transfer-encoding")


class Outside:
    def __init__(self, host: "Host") -> None:
        self._host, self._access = host, host.access
        self._network = Network(host.access.hosts, host.secrets)
        self.outage = ""
        """The first host that was down. It counts even if a fail branch handled it."""

    def call_tool(
        self, node: str, service: str, names: Sequence[str], arguments: Mapping[str, Any]
    ) -> tuple[Any, str]:
        """The reply of the tool that has one of these names, and where it came from."""
        ask, source = None, RECORDED
        if found := self._access.tool_called(names):
            server, tool = found
            known = tool.input_schema.get("properties") or arguments
            given = {name: value for name, value in arguments.items() if name in known}
            source = RECORDED if self._access.recording else f"MCP tool {tool.name}"

            def ask() -> str:
                return self._host.wait(server.call(tool.name, given))

        lack = CannotRun(how_to_serve(self._host.scope.nodes[node], service, names))
        return self._reply(node, Call(service, dict(arguments)), ask, lack), source

    def agent_tools(self, arguments: Mapping[str, Any]) -> list[AgentTool]:
        """The tools that the node lists, and the user's MCP tools if it takes such."""
        offered = [
            AgentTool(t.name, f"mcp/{t.name}", t.description, t.input_schema.get("properties", {}))
            for _, t in self._access.tools
        ]
        if recording := self._access.recording:
            names = [tool.name for tool in offered]
            listing = (lambda: [asdict(tool) for tool in offered]) if offered else None
            recorded = recording.reply(Call(MCP_TOOLS, {}), listing) or ()
            offered += [AgentTool(**one) for one in recorded if one["name"] not in names]
        served = {tool.name: tool for tool in offered}
        tools = {
            tool.name: replace(served[tool.name], service=tool.service, settings=tool.settings)
            if tool.name in served
            else tool
            for tool in listed_tools(arguments)
        }
        return list((served | tools if takes_mcp_tools(arguments) else tools).values())

    def request(
        self,
        node: str,
        method: str,
        url: str,
        *,
        timeout: Sequence[float] = (10, 60, 60),
        verify: bool = True,
        secret_header: str = "",
        **body: Any,
    ) -> tuple[int, dict[str, str], bytes]:
        """The status, headers and content. `body` has httpx's names for a request's parts."""
        body = {name: value for name, value in body.items() if value is not None}
        self._host.secrets.add(body.get("headers", {}).get(secret_header))
        try:
            target = httpx.URL(url)
            target = target.copy_merge_params(query) if (query := body.pop("params", 0)) else target
        except (httpx.InvalidURL, UnicodeError) as error:
            raise NodeFailed(f"the request failed: {type(error).__name__}: {error}") from error
        send = partial(self._send, node, method, target, timeout=timeout, verify=verify, **body)
        lack = None
        try:
            self._network.admit(target)
        except CannotRun as error:
            lack = error
        call = _http_call(method, target, body, secret_header)
        reply = self._reply(node, call, None if lack else send, lack, _is_lasting)
        if self._access.recording:
            self._host.stood_in(node, RECORDED)
        content = reply.get("text", "").encode(reply.get("encoding", "utf-8"), "replace")
        return reply["status"], reply.get("headers", {}), content

    def _send(self, node: str, method: str, url: httpx.URL, **rest: Any) -> dict[str, Any]:
        try:
            response, content = self._network.request(method, url, **rest)
        except Unreachable as error:
            self.outage = self.outage or f"node {node}: {error.kind}"
            raise
        if (status := response.status_code) in _DOWN:
            self.outage = self.outage or f"node {node}: the host answered with status {status}"
        headers = {k: v for k, v in response.headers.items() if k not in _OF_THE_TRANSFER}
        if self._access.recording and not self._host.is_read(node, "headers"):
            headers = {k: v for k, v in headers.items() if not is_secret_name(k, v)}
        try:
            return {"status": status, "headers": headers, "text": content.decode()}
        except UnicodeDecodeError:  # A character for each byte, so that a secret can still be seen.
            text = content.decode(RAW)
            return {"status": status, "headers": headers, "text": text, "encoding": RAW}

    def _reply(
        self,
        node: str,
        call: Call,
        ask: Callable[[], Any] | None,
        lack: CannotRun | None,
        lasting: Callable[[Any], bool] = lambda _: True,
    ) -> Any:
        if ask and (self._host.rests_on_placeholder(node) or self._host.follows_a_guess(node)):
            ask, lack = None, CannotRun("a real service is not sent what rests on a placeholder")
        recording, declared = self._access.recording, Secrets()
        if recording is None:
            reply = ask() if ask else None
        else:
            secrets = [one for one in self._host.declared if len(one) >= SHORTEST]
            for secret in secrets:
                declared.add(secret)
            arguments = declared.hide(call.arguments)
            call = Call(call.service, arguments, (*call.credentials, *secrets))
            reply = recording.reply(call, ask, lasting)
            if reply is None:
                shown = json.dumps(hide_secrets(arguments), ensure_ascii=False)[:400]
                missed = f"{recording.path} has no reply of {call.service} to {shown}"
                raise CannotRun(f"{missed}, and {lack}")
        if reply is None:
            raise lack or CannotRun("the service gave no reply")
        return reply


def _is_lasting(reply: Mapping[str, Any]) -> bool:
    return reply["status"] < 500 and reply["status"] not in _PASSING


def _http_call(method: str, url: httpx.URL, body: Mapping[str, Any], secret_header: str) -> Call:
    """A request without its credentials, which do not change what it asks for."""
    headers, credentials = {}, []
    for name, value in body.get("headers", {}).items():
        is_credential = is_secret_name(name, "some value") and not names_a_field(name)
        if is_credential or name == secret_header:
            credentials += [without_scheme(value)] * (len(value) >= SHORTEST)
        elif name.lower() != "content-type":
            headers[name.lower()] = value
    parts = {name: value for name, value in body.items() if name != "headers"}
    arguments = {"method": method, "url": str(url), "headers": headers, **parts}
    kept = {name: value for name, value in arguments.items() if value}
    plain = json.loads(json.dumps(kept, default=lambda raw: hashlib.sha256(raw).hexdigest()))
    return Call(HTTP, plain, tuple(credentials))
