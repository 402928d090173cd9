"""The flags for a graph, the models and a flow, declared once for every command that has them."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Annotated, Any, get_args, get_origin

from typer import Option

from ..common.files import using_encoding
from ..jobs.options import GraphOptions, ModelOptions
from . import options as o


def _of_models(text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel=o.MODELS)


_FLAGS = {
    "graph": Option("--graph", help=o.GRAPH_HELP),
    "exclude": Option(help="A label, relationship type or property to hide. Repeatable."),
    "query_timeout": Option(min=0.001, help="Seconds that one query may take."),
    "allow_writes": Option("--allow-writes", help="Let write tasks run on Neo4j, and roll back."),
    "allow_indexes": Option("--allow-indexes", help="Allow full-text and vector index lookups."),
    "glossary": Option(metavar="FILE", help="Your words for the graph: see `graph describe`."),
    "endpoint": _of_models("An OpenAI-compatible base URL. Repeat to spread calls."),
    "model": _of_models("The server's model name, or a GGUF file."),
    "optimizer_model": _of_models("Writes rows and proposes edits."),
    "optimizer_endpoint": _of_models("The optimizer's server, if another."),
    "judge_model": _of_models("Scores what code cannot."),
    "judge_endpoint": _of_models("The judge's server, if another."),
    "strong_model": _of_models("Takes the questions whose first result is in doubt."),
    "strong_endpoint": _of_models("The strong model's server, if another."),
    "reasoning_effort": _of_models("How long a model may think: none, low, medium, high..."),
    "small": _of_models(
        "Whether it needs short prompts. Default: by its name.", "--small/--no-small"
    ),
    "concurrency": Option(min=1, help="Model calls in flight at once."),
    "output": Option(metavar="NAME", help="The flow's output to score, if it has several."),
    "fixtures": Option(help="YAML or JSON: outputs, by node id, title or tool name."),
    "allow_host": Option(help="A host that HTTP nodes may reach. Repeatable."),
    "env": Option(help="NAME=VALUE for the flow's environment, or NAME to take it from yours."),
    "knowledge": Option(metavar="DIR", help="Your documents, for a flow's knowledge nodes."),
    "mcp": Option(help="An MCP server for a flow's tools: a URL or a command. Repeatable."),
    "recording": Option(metavar="FILE", help="Record tools' and hosts' replies, and replay them."),
    "placeholders": Option("--placeholders", help="Stand in for steps that cannot run here."),
    "encoding": Option(metavar="NAME", help="Of files that are not UTF-8, such as cp1250."),
}


class Without:
    """Leaves out the flags whose names begin so: `Annotated[ModelOptions, Without("judge")]`."""

    def __init__(self, *prefixes: str) -> None:
        self.prefixes = prefixes


ReadOnlyGraph = Annotated[GraphOptions, Without("allow_writes")]
SchemaOnly = Annotated[GraphOptions, Without("allow", "query")]
OneModel = Annotated[ModelOptions, Without("optimizer", "judge", "strong", "concurrency")]
AnsweringModels = Annotated[ModelOptions, Without("optimizer", "judge", "concurrency")]
JudgedModels = Annotated[ModelOptions, Without("optimizer")]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--encoding`, and a flag for each field of a parameter that is a dataclass.

    A command may declare a field again as a parameter of its own, to make it required or an
    argument. The value then goes to both.
    """
    own = dict(inspect.signature(command).parameters)
    groups: dict[str, Any] = {}
    flags: dict[str, inspect.Parameter] = {}
    for name, parameter in own.items():
        kind = parameter.annotation
        kind, *marks = get_args(kind) if get_origin(kind) is Annotated else (kind,)
        if not is_dataclass(kind):
            flags[name] = parameter.replace(kind=parameter.KEYWORD_ONLY)
            continue
        groups[name] = kind
        left_out = tuple(prefix for mark in marks for prefix in mark.prefixes)
        for field in fields(kind):
            if field.name not in own and not field.name.startswith(left_out):
                flags[field.name] = _flag(field.name, field.type, field.default)
    flags["encoding"] = _flag("encoding", str | None, None)

    @wraps(command)
    def run(**given: Any) -> None:
        for name, kind in groups.items():
            given[name] = kind(**{f.name: given[f.name] for f in fields(kind) if f.name in given})
        with using_encoding(given["encoding"]):
            command(**{name: given[name] for name in own})

    run.__signature__ = inspect.Signature(list(flags.values()))  # type: ignore[attr-defined]
    run.__annotations__ = {name: flag.annotation for name, flag in flags.items()}
    return run


def _flag(name: str, kind: Any, default: Any) -> inspect.Parameter:
    annotation = Annotated[kind, _FLAGS[name]]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )
