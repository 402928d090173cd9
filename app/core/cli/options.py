"""Options that several commands share, so that each is spelled and explained once."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_MODELS = "Models"
_BUDGET = "Budget"

Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, Option(help="Seed for every random choice.")]
Concurrency = Annotated[int, Option(min=1, help="Model calls in flight at once.")]

_GRAPH = "A bolt:// or neo4j:// address, or a graph file or folder."
Graph = Annotated[str, Option("--graph", help=_GRAPH)]
OptionalGraph = Annotated[str | None, Option("--graph", help=_GRAPH)]
Exclude = Annotated[
    list[str] | None,
    Option(help="A label, relationship type or property to keep from models. Repeatable."),
]
AllowWrites = Annotated[
    bool, Option("--allow-writes", help="Let write tasks run on Neo4j. They are rolled back.")
]
QueryTimeout = Annotated[float, Option(min=0.001, help="Seconds that one query may take.")]

WorkflowFile = Annotated[Path, Argument(help="A workflow file, or a run folder.")]
DatasetFile = Annotated[Path, Option("--dataset", help="Rows, as JSON, JSON Lines, CSV or xlsx.")]
AllowTool = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Let this Python or MCP tool of the workflow run. Repeatable."),
]
ScorerName = Annotated[
    str | None,
    Option("--scorer", metavar="FILE.py:FUNCTION", help="Your own scoring function."),
]

BudgetTokens = Annotated[int | None, Option(help="A hard cap.", rich_help_panel=_BUDGET)]
BudgetUsd = Annotated[
    float | None, Option(help="A hard cap. It needs --price.", rich_help_panel=_BUDGET)
]
BudgetMinutes = Annotated[float | None, Option(help="A hard cap.", rich_help_panel=_BUDGET)]
Prices = Annotated[
    list[str] | None,
    Option(
        metavar="IN,OUT",
        help="Dollars a million prompt and reply tokens. For another role: judge=IN,OUT.",
        rich_help_panel=_BUDGET,
    ),
]

Endpoint = Annotated[
    list[str] | None,
    Option(help="An OpenAI-compatible base URL. Repeat to spread calls.", rich_help_panel=_MODELS),
]
ModelName = Annotated[
    str | None,
    Option("--model", help="The server's model name, or a GGUF file.", rich_help_panel=_MODELS),
]
OptimizerModel = Annotated[
    str | None, Option(help="Writes rows and proposes edits.", rich_help_panel=_MODELS)
]
OptimizerEndpoint = Annotated[
    str | None, Option(help="The optimizer's server, if another.", rich_help_panel=_MODELS)
]
JudgeModel = Annotated[str | None, Option(help="Scores what code cannot.", rich_help_panel=_MODELS)]
JudgeEndpoint = Annotated[
    str | None, Option(help="The judge's server, if another.", rich_help_panel=_MODELS)
]
