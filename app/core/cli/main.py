"""The command's entry point. Command modules import what they need only when they run."""

import importlib
import logging
import sys
from typing import Annotated

import typer

from ..common.errors import InputError, TrellisError
from .output import LogHandler, note, say

_COMMANDS = ["demo", "synth", "optimize", "ask", "eval", "compare", "report", "serve", "check"]
_COMMANDS += ["export"]
_GROUPS = ["graph", "dataset", "flow", "retriever"]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"trellis {version('trellisflow')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    pass


def build() -> typer.Typer:
    app = typer.Typer(
        help="Turn a graph database and one sentence into a tested, optimized LLM workflow.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.callback()(_options)
    for name in _COMMANDS + _GROUPS:
        module = importlib.import_module(f".{name}", __package__)
        if name in _GROUPS:
            app.add_typer(module.commands, name=name)
        else:
            app.command(name)(module.command)
    return app


def main() -> None:
    log, handler = logging.getLogger(__name__.removesuffix(".cli.main")), LogHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        build()(prog_name="trellis")
    except TrellisError as error:
        note(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        note(f"error: {error}")
        sys.exit(1)
    finally:
        log.removeHandler(handler)
