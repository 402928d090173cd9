"""Answering questions with a workflow, for `ask`, `serve` and the demo."""

from collections.abc import Collection

from ..agents.runtime.answer import Answer
from ..agents.runtime.external_tools import open_toolbox
from ..agents.runtime.runner import Runtime
from .inputs import AnyGraph, AnyModels, AnyPath, Inputs


async def ask(
    workflow: AnyPath,
    question: str,
    graph: AnyGraph,
    models: AnyModels,
    allow_tools: Collection[str],
) -> Answer:
    async with Inputs() as inputs:
        runtime = await open_runtime(inputs, workflow, graph, models, allow_tools)
        return await runtime.ask(question)


async def open_runtime(
    inputs: Inputs,
    workflow: AnyPath,
    graph: AnyGraph,
    models: AnyModels,
    allow_tools: Collection[str],
) -> Runtime:
    system, opened = inputs.system(workflow, allow_tools), inputs.models(models)
    opening = open_toolbox(system, await inputs.graph(graph), allow_tools)
    toolbox = await inputs.enter_async_context(opening)
    return await Runtime(system, opened.executor, toolbox, opened.strong).checked()
