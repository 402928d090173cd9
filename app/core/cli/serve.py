"""trellis serve"""

from pathlib import Path
from typing import Annotated

from typer import Option

from . import options as o
from .groups import AnsweringModels, ReadOnlyGraph, with_groups
from .output import note

_LIMITS = "Limits"


@with_groups
def command(
    workflow: o.WorkflowFile,
    *,
    source: ReadOnlyGraph,
    models: AnsweringModels,
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8642,
    token: Annotated[
        str | None, Option(envvar="TRELLIS_TOKEN", help="The bearer token that clients must send.")
    ] = None,
    stdio: Annotated[
        bool, Option("--stdio", help="Speak MCP on standard input and output, and open no port.")
    ] = False,
    log: Annotated[
        Path | None,
        Option(metavar="FILE", help="Append questions, queries and feedback, as JSON Lines."),
    ] = None,
    allow_tool: o.AllowTool = None,
    concurrency: Annotated[
        int, Option(min=1, help="Questions answered at once.", rich_help_panel=_LIMITS)
    ] = 8,
    queue: Annotated[
        int, Option(min=0, help="How many more may wait.", rich_help_panel=_LIMITS)
    ] = 256,
    max_request_kib: Annotated[
        int, Option(min=1, help="The largest HTTP request.", rich_help_panel=_LIMITS)
    ] = 256,
) -> None:
    """Offer a workflow as a web page, an OpenAI-compatible chat endpoint and an MCP server."""
    import asyncio
    import sys
    from contextlib import redirect_stdout

    from ..common.errors import require

    for module in ("mcp", "starlette", "uvicorn"):
        require(module, extra="serve")

    from ..jobs.ask import open_runtime
    from ..jobs.inputs import Inputs
    from ..serve import chat, page
    from ..serve.address import listen
    from ..serve.feedback import Recorder
    from ..serve.http import serve_http
    from ..serve.questions import QuestionQueue, make_room
    from ..serve.suggestions import introduce
    from ..serve.tool import mcp_server, serve_stdio

    async def serve() -> None:
        async with Inputs() as inputs:
            # The port comes first: finding it taken should not wait for a model to load.
            listener = None if stdio else inputs.enter_context(listen(host, port, token))
            with redirect_stdout(sys.stderr):  # A tool's module may print as it is imported.
                runtime = await open_runtime(inputs, workflow, source, models, allow_tool or ())
            if log:
                inputs.check_outputs(log.expanduser())
            recorder = Recorder(log and log.expanduser(), token, note)
            await make_room(runtime, concurrency)
            questions = QuestionQueue(runtime, concurrency, queue, note, recorder.record)
            mcp = mcp_server(questions, runtime.system, read_only=not runtime.toolbox.external)
            if listener is None:
                return await serve_stdio(questions, mcp)
            about = introduce(workflow.expanduser(), runtime.toolbox.graph)
            routes = [
                *chat.routes(questions, about.suggestions),
                *page.routes(about, keeps_feedback=log is not None),
                recorder.route(),
            ]
            await serve_http(questions, routes, mcp, listener, token, max_request_kib * 1024)

    asyncio.run(serve())
