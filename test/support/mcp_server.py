"""An MCP server for tests. Run as a script: with no argument on stdio, or `TRANSPORT PORT`."""

import asyncio
import os
import sys

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("test")


@server.tool()
def shout(text: str) -> str:
    """Say it louder."""
    return text.upper()


@server.tool()
def refuse() -> str:
    raise ToolError("not today")


@server.tool()
async def dawdle() -> str:
    await asyncio.sleep(60)
    return "late"


@server.tool()
def process() -> int:
    return os.getpid()


@server.tool()
def key(ctx: Context) -> str:
    """The secret that it was given, by header or by environment."""
    headers = getattr(ctx.request_context.request, "headers", {})
    return headers.get("x-key") or os.environ.get("KEY", "none")


@server.tool()
def crash() -> str:
    os._exit(1)


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run(sys.argv[1], host="127.0.0.1", port=int(sys.argv[2]))
    else:
        server.run()
