"""The services that the engine calls in one run: the model, sandbox, network and tools.

The engine calls these from its own threads, while the model and the tools live on the event loop.
"""

import asyncio
import contextvars
import json
import threading
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, TypeVar

from ...agents.runtime.mcp import ToolFailed
from ...common.errors import TrellisError
from ...llm.model import BadReply, Message, Model, NoVision, Reply, Request, Usage
from ..model.nodes import KnowledgeRetrieval
from ..model.scope import Scope
from .access import TOP_K, Access
from .agent import AgentTool, takes_mcp_tools
from .conversation import Exchange
from .fixtures import names_of, service_of
from .outputs import Outputs, missing, passage, placeholder_outputs, shaped
from .placeholders import TEXT, paths_into, sources_of
from .sandbox import Sandbox
from .stand_ins import (
    FIXTURE,
    NO_BRANCH,
    NO_FILES,
    NO_MCP,
    NO_MCP_TOOLS,
    PLACEHOLDERS,
    TOOL_LOOP,
    branches_on_platform,
    passages_from,
)
from .trace import EMPTY_REPLY, CannotRun, NodeFailed, Secrets

T = TypeVar("T")


class Host:
    def __init__(
        self,
        model: Model | None,
        access: Access,
        scope: Scope,
        ports: Mapping[str, str] | None = None,
    ) -> None:
        """`ports` steers the run, and makes it a probe."""
        from .outside import Outside

        self.model, self.access, self.scope, self.ports = model, access, scope, ports
        self.secrets = Secrets()
        self.declared: list[str] = []
        """The values of the flow's secret variables."""
        self.sandbox = Sandbox(access.sandbox_seconds)
        self.outside = Outside(self)
        self.usage = Usage()
        self.memory: list[Exchange] = []
        self.notes: dict[str, str] = {}
        self.stand_ins: dict[str, set[str]] = defaultdict(set)
        self.halted: tuple[str, TrellisError] | None = None
        self.abort: Callable[[], None] = lambda: None
        self._faked: set[str] = set()
        self._thread = threading.local()
        self._context = contextvars.copy_context()
        self._waiting: set[Future[Any]] = set()
        with suppress(RuntimeError):  # A flow is also built, but not run, with no loop.
            self._loop = asyncio.get_running_loop()

    @property
    def probing(self) -> bool:
        return self.ports is not None

    def halt(self, node: str, error: TrellisError) -> None:
        self.halted = self.halted or (node, error)
        self.abort()
        for future in list(self._waiting):
            future.cancel()

    @contextmanager
    def serving(self, node: str) -> Iterator[None]:
        """Halt on an outage or a missing service, which the engine would treat as a node error."""
        if self.halted:
            raise NodeFailed("the run was stopped")
        try:
            yield
        except (NodeFailed, BadReply, ToolFailed):
            raise
        except TrellisError as error:
            lacks = getattr(self._thread, "lacks", None)
            if lacks is not None and isinstance(error, CannotRun):
                lacks.append(str(error))
            else:
                self.halt(node, error)
            raise

    @contextmanager
    def tolerating(self) -> Iterator[list[str]]:
        """Within it, what this thread's node lacks is listed, and does not halt the run."""
        self._thread.lacks = []
        try:
            yield self._thread.lacks
        finally:
            self._thread.lacks = None

    def complete(self, node: str, request: Request) -> Reply:
        with self.serving(node):
            reply = self.wait(self._complete(node, request))
            if reply.truncated and not reply.text.strip():
                raise BadReply(f"the model used all {request.max_tokens} tokens before it answered")
        if self.probing:
            self.notes[node] = "placeholder"
        elif reply.truncated:
            self.notes[node] = f"the reply was cut at {request.max_tokens} tokens"
        elif not reply.text.strip():
            self.notes[node] = EMPTY_REPLY
        return reply

    def has_fixture(self, node: str, data: Mapping[str, Any]) -> bool:
        return any(name in self.access.fixtures for name in names_of(node, data))

    def history(self, turns: int | None = None) -> list[Message]:
        """The conversation so far, or its last few turns."""
        recent = self.memory[-turns:] if turns else self.memory
        pairs = ((Message("user", e.query), Message("assistant", e.answer or "")) for e in recent)
        return [message for pair in pairs for message in pair]

    def stood_in(self, node: str, what: str) -> None:
        self.stand_ins[node].add(what)

    def is_read(self, node: str, variable: str) -> bool:
        return any(path[0] == variable for path in paths_into(self.scope, node))

    def rests_on_placeholder(self, node: str) -> bool:
        """Whether it reads what a placeholder went into. An agent may have read its own."""
        sources = sources_of(self.scope, node) if self._faked else ()
        return any(ref.node in self._faked for ref in sources) or (
            node in self._faked and TOOL_LOOP in self.stand_ins[node]
        )

    def follows_a_guess(self, node: str) -> bool:
        """Whether a placeholder decided a branch before it, or how often its container repeats."""
        if not self._faked:
            return False
        scope = self.scope
        forks = (
            name
            for name, one in scope.nodes.items()
            if scope.precedes(name, node)
            and (len(one.ports()) > 1 or branches_on_platform(scope, name))
        )
        deciders = (*forks, *scope.containers(node))
        return any(name in self._faked or self.rests_on_placeholder(name) for name in deciders)

    def stand_in(self, node: str, data: Mapping[str, Any], arguments: Outputs) -> Outputs:
        """The outputs of a node that the engine does not run."""
        names, known = names_of(node, data), self.scope.nodes[node]
        with self.serving(node):
            if not self.probing and branches_on_platform(self.scope, node):
                raise CannotRun(NO_BRANCH)
            for name in names:
                if name in self.access.fixtures:
                    return self._taken(node, FIXTURE, self.access.fixtures[name])
            if self.probing:
                return self.placeholders(node)
            if isinstance(known, KnowledgeRetrieval) and self.access.knowledge:
                query, within = str(arguments.get("query", "")), (known.title, *known.datasets)
                found = self.access.knowledge.search(query, known.top_k or TOP_K, within)
                result = [passage(p.text, p.document, s, n) for n, (p, s) in enumerate(found, 1)]
                return self._taken(node, passages_from(self.access), {"result": result})
            reply, source = self.outside.call_tool(node, service_of(node, data), names, arguments)
            return self._taken(node, source, reply)

    def agent_tools(self, node: str, arguments: Outputs) -> list[AgentTool]:
        self.stood_in(node, TOOL_LOOP)
        with self.serving(node):
            tools = self.outside.agent_tools(arguments)
            if takes_mcp_tools(arguments) and not any(t.service[:4] == "mcp/" for t in tools):
                if not self.access.placeholders:
                    raise CannotRun(NO_MCP)
                self.stood_in(node, NO_MCP_TOOLS)
        return tools

    def agent_call(self, node: str, tool: AgentTool, arguments: Outputs) -> str:
        """What the agent is told. A tool's failure is for it to deal with."""
        with self.serving(node):
            try:
                if tool.name in self.access.fixtures:
                    reply, source = self.access.fixtures[tool.name], FIXTURE
                else:
                    reply, source = self.outside.call_tool(
                        node, tool.service, [tool.name], arguments
                    )
            except ToolFailed as error:
                return str(error)
            except CannotRun:
                if not self.access.placeholders:
                    raise
                reply, source = TEXT, PLACEHOLDERS
                self._faked.add(node)
        self.stood_in(node, f"{source} for {tool.name}")
        return reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)

    def placeholders(self, node: str, reason: str = "") -> Outputs:
        self.notes[node] = f"placeholder, because {reason}" if reason else "placeholder"
        self.stood_in(node, PLACEHOLDERS)
        self._faked.add(node)
        return placeholder_outputs(self.scope, node)

    def _taken(self, node: str, source: str, reply: Any) -> Outputs:
        outputs = shaped(self.scope, node, reply)
        lacking = ", ".join(missing(self.scope, node, outputs))
        self.notes[node] = source.removeprefix("a ") + f", which lacks {lacking}" * bool(lacking)
        self.stood_in(node, source)
        return outputs

    async def _complete(self, node: str, request: Request) -> Reply:
        if self.model is None:
            raise CannotRun("this node needs a model, and the run has none")
        try:
            reply = await self.model.complete(request)
        except NoVision as error:
            if not (self.access.placeholders and request.images):
                raise CannotRun(f"the prompt holds a picture, and {error}") from error
            self.stood_in(node, NO_FILES)
            texts = tuple(replace(message, images=()) for message in request.messages)
            return await self._complete(node, replace(request, messages=texts))
        self.usage += reply.usage
        return reply

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        future = self._context.copy().run(asyncio.run_coroutine_threadsafe, work, self._loop)
        self._waiting.add(future)
        try:
            if self.halted:
                future.cancel()
            return future.result()
        finally:
            self._waiting.discard(future)
