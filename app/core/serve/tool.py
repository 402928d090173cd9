"""The MCP server: one tool, `ask`."""

import json
import signal
from importlib.metadata import version
from typing import Annotated, Any

from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field

from ..agents.system import AgentSystem
from .conversation import content_of, summary_of
from .questions import QuestionQueue, Refusal, new_id


def mcp_server(questions: QuestionQueue, system: AgentSystem, *, read_only: bool) -> MCPServer[Any]:
    """`read_only` is a promise to the client, which the workflow's own tools could break."""
    server: MCPServer[Any] = MCPServer(
        "trellis", version=version("trellisflow"), log_level=None, subscriptions=False
    )
    skills = " ".join(expert.desc.strip() for expert in system.staffed().experts)
    limit = " This server never changes the graph." if read_only else ""

    @server.tool(
        description=f"Ask one self-contained question in plain words. {skills}{limit}",
        annotations=ToolAnnotations(read_only_hint=read_only),
    )
    async def ask(
        question: Annotated[str, Field(description="The question, in words.")],
    ) -> CallToolResult:
        try:
            answer = await questions.submit(id := new_id(), question)
        except Refusal as refusal:
            return CallToolResult(content=[TextContent(text=_whole(str(refusal)))], is_error=True)
        summary = json.loads(_whole(json.dumps(summary_of(answer, id), ensure_ascii=False)))
        text = TextContent(text=_whole(content_of(answer)))
        return CallToolResult(content=[text], structured_content=summary)

    return server


async def serve_stdio(questions: QuestionQueue, server: MCPServer[Any]) -> None:
    """Until the input ends."""
    # The SDK reads in a thread that cannot be interrupted, so Ctrl-C would wait for a line.
    # Nothing is lost by ending outright: tools' servers stop as their own input closes.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    questions.log("serving MCP on standard input and output")
    await server.run_stdio_async()


def _whole(text: str) -> str:
    """A model can write half of a surrogate pair, which the SDK cannot send."""
    return text.encode(errors="replace").decode()
