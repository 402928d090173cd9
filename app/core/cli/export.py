"""trellis export"""

from pathlib import Path
from typing import Annotated

from typer import Option

from ..jobs.options import GraphOptions
from . import options as o
from .groups import Without, with_groups
from .output import emit_json, say


@with_groups
def command(
    run: o.WorkflowFile,
    *,
    to: Annotated[str, Option(help="neo4j-graphrag, langchain, chat2graph or sft.")],
    out: Annotated[Path, Option(help="The folder to write in. No file in it is replaced.")],
    source: Annotated[GraphOptions, Without("allow_writes", "query")],
    examples: Annotated[int, Option(min=0, help="Fill each prompt up to this many examples.")] = 8,
    json: o.Json = False,
) -> None:
    """Write a winner for another framework, or its rows for fine-tuning. It calls no model."""
    from ..jobs.export import export

    result = export(run, to, out, source, examples=examples)
    if json:
        emit_json(vars(result) | {"files": list(map(str, result.files))})
        return
    say(f"Wrote {', '.join(file.name for file in result.files)} in {out}")
    if result.lost:
        say("Not kept from the workflow:")
    for line in result.lost:
        say(f"- {line}")
