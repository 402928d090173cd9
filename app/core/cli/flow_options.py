"""Options of the commands that score a flow on rows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from .flow_run import AllowHost, Env, Fixtures

__all__ = ["AllowHost", "Env", "Fixtures", "FlowOptions", "Output"]

Output = Annotated[
    str | None, Option(metavar="NAME", help="The flow's output to score, if it has several.")
]


@dataclass(frozen=True)
class FlowOptions:
    output: str | None
    fixtures: Path | None
    allow_host: list[str] | None
    env: list[str] | None
