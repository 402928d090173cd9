"""`trellis flow`: converting and repairing workflows, and the group that holds the rest."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..common.errors import InputError
from . import flow_author, flow_run, flow_sketches, flow_view, options
from .groups import with_groups
from .output import emit_json, note, say

if TYPE_CHECKING:
    from ..common.findings import Finding
    from ..jobs.flow_files import WrittenFlow

commands = typer.Typer(
    help="Write, edit, convert, repair, run and compare Dify and Coze workflows.",
    no_args_is_help=True,
)


class Format(StrEnum):
    flow = "flow"
    dify = "dify"
    coze = "coze"
    coze_studio = "coze-studio"
    chat2workflow = "chat2workflow"


To = Annotated[Format, typer.Option("--to", help="The format to write.", case_sensitive=False)]


@commands.command()
@with_groups
def convert(
    file: Annotated[Path, typer.Argument(help="A flow in any format.")],
    to: To,
    out: Annotated[Path, typer.Option(help="The file to write.")],
    dify_version: flow_author.DifyVersion = None,
    as_json: options.Json = False,
) -> None:
    """Write a flow in another format, naming whatever that format cannot express."""
    from ..jobs.flow_files import write_flow

    if file.is_dir():
        raise InputError(f"{file}: convert takes one file; trellis flow fix takes a folder")
    written = write_flow(file, out, to.value, dify_version=dify_version)
    errors = sum(one.severity == "error" for one in written.findings)
    changes, losses = written.changes, written.losses
    if as_json:
        result = {"file": str(file), "from": written.source_format, "to": to, "out": str(out)}
        emit_json(result | {"changes": [*map(asdict, changes)], "losses": losses, "errors": errors})
        return
    for change in changes:
        note(_change_line(asdict(change)))
    for loss in losses:
        note(f"not expressed: {loss}")
    if errors:
        note(f"the flow has {_count(errors, 'error')}: see trellis check and trellis flow fix")
    say(f"wrote {out} ({written.source_format} to {to})")


@commands.command()
@with_groups
def fix(
    files: Annotated[list[Path], typer.Argument(help="Flows in any format, or folders of them.")],
    to: To,
    out: Annotated[Path, typer.Option(help="The folder to write into.")],
    dify_version: flow_author.DifyVersion = None,
    as_json: options.Json = False,
) -> None:
    """Repair flows with no model, listing every change. Exits with 1 if any still has errors."""
    from ..jobs.flow_files import fix_flows

    results = []
    for source, fixed in fix_flows(files, out, to, dify_version):
        results.append({"file": str(source), **_as_data(fixed)})
        if not as_json:
            _show(results[-1])
    failed = sum(result["status"] in ("faulty", "unreadable") for result in results)
    if as_json:
        emit_json({"files": results})
    else:
        say(f"{len(results) - failed} of {_count(len(results), 'file')} free of errors")
    raise typer.Exit(1 if failed else 0)


def _as_data(fixed: "WrittenFlow | Finding") -> dict[str, Any]:
    from ..common.findings import Finding

    if isinstance(fixed, Finding):
        empty: dict[str, Any] = {"out": None, "changes": [], "losses": []}
        status = "unreadable" if fixed.severity == "error" else "skipped"
        return {"status": status, **empty, "findings": [asdict(fixed)]}
    faulty = any(one.severity == "error" for one in fixed.findings)
    return {
        "status": "faulty" if faulty else "repaired" if fixed.changes else "unchanged",
        "out": str(fixed.out),
        "changes": [asdict(change) for change in fixed.changes],
        "losses": fixed.losses,
        "findings": [asdict(one) for one in fixed.findings],
    }


def _show(result: dict[str, Any]) -> None:
    status = "still has errors" if result["status"] == "faulty" else result["status"]
    say(f"{result['file']}: {status}" + (f", wrote {result['out']}" if result["out"] else ""))
    for change in result["changes"]:
        say(f"  {_change_line(change)}")
    for loss in result["losses"]:
        say(f"  not expressed: {loss}")
    for one in result["findings"]:
        if one["severity"] == "error" or status == "skipped":
            say("  {severity} {code} at {where}: {message}; {fix}".format(**one))


def _change_line(change: dict[str, Any]) -> str:
    kind = "guess" if change["guess"] else "fixed"
    return f"{kind} {change['code']} at {change['where']}: {change['message']}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


commands.command("new")(flow_author.new)
commands.command("edit")(flow_author.edit)
commands.command("run")(flow_run.run)
commands.command("draw")(flow_view.draw)
commands.command("diff")(flow_view.diff)
commands.command("sketches")(flow_sketches.sketches)
commands.command("train-vision")(flow_sketches.train_vision)
