"""trellis ask"""

from typing import Annotated

from typer import Argument

from . import options as o
from .output import emit_json, note, say


def command(
    workflow: o.WorkflowFile,
    question: Annotated[str, Argument(help="The question, in words.")],
    graph: o.OptionalGraph = None,
    exclude: o.Exclude = None,
    query_timeout: o.QueryTimeout = 10.0,
    allow_tool: o.AllowTool = None,
    endpoint: o.Endpoint = None,
    model: o.ModelName = None,
    json: o.Json = False,
) -> None:
    """Answer one question with a workflow."""
    import asyncio

    from ..common.errors import InputError, TrellisError
    from ..llm.roles import open_models
    from ..runtime.agents import Runtime
    from ..runtime.answer import Answer
    from ..runtime.outside import open_toolbox
    from .inputs import graph_of, system_of

    if not question.strip():
        raise InputError("the question is empty")
    system = system_of(workflow, allow_tool)
    executor = open_models(endpoints=endpoint, model=model, announce=note).executor

    async def ask() -> Answer:
        with graph_of(graph, exclude, query_timeout) as db:
            async with open_toolbox(system, db, allow_tool or ()) as toolbox:
                try:
                    await executor.check()
                    return await Runtime(system, executor, toolbox).ask(question)
                finally:
                    await executor.aclose()

    answer = asyncio.run(ask())
    if json:
        emit_json(answer.summary())
    elif not answer.failure:
        say(answer.text)
        for query in answer.queries:
            note(f"query: {query}")
        note(f"tokens: {answer.usage.total:,}{' (estimated)' * answer.usage.estimated}")
    if answer.failure:
        raise TrellisError(f"{answer.operator} gave no answer: {answer.failure}")
