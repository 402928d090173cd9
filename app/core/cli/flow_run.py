"""`trellis flow run`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from ..common.errors import InputError, TrellisError
from ..jobs.options import FlowOptions
from . import options
from .groups import OneModel, Without, with_groups
from .output import emit_json, note, print_stand_ins, say, table

if TYPE_CHECKING:
    from ..flows.runtime.probe import Probe
    from ..flows.runtime.trace import FlowRun, NodeRun

_WIDEST = 80
_NOT_REAL = "This was a probe, not a real run: no model, tool or host was called."


@with_groups
def run(
    file: Annotated[Path, Argument(help="A flow, in any form that `flow convert` reads.")],
    inputs: Annotated[
        list[str] | None,
        Option("--input", help="NAME=VALUE; for a file, its path. Each `query` is a chat's turn."),
    ] = None,
    probe: Annotated[
        bool, Option("--probe", help="Drive every branch with placeholders and no model.")
    ] = False,
    timeout: Annotated[float, Option(min=0.001, help="Seconds for the whole run.")] = 1200,
    *,
    flow: Annotated[FlowOptions, Without("output")],
    models: OneModel,
    as_json: options.Json = False,
) -> None:
    """Run a flow on Dify's own engine, with a trace of each node."""
    import asyncio

    from ..flows.runtime.probe import Probe
    from ..jobs.flow_run import run_once

    job = run_once(file, _inputs(inputs or []), flow, models, seconds=timeout, probe=probe)
    result, warnings = asyncio.run(job)
    if isinstance(result, Probe):
        _report_probe(result, warnings, as_json)
    else:
        _report(result, warnings, as_json)


def _inputs(pairs: list[str]) -> dict[str, Any]:
    """A name given more than once makes a list."""
    values: dict[str, list[str]] = {}
    for place, pair in enumerate(pairs, 1):
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise InputError(f"--input number {place} must be written NAME=VALUE")
        values.setdefault(name, []).append(value)
    return {name: found[0] if len(found) == 1 else tuple(found) for name, found in values.items()}


def _report(result: "FlowRun", warnings: list[str], as_json: bool) -> None:
    if as_json:
        status = "failed" if result.error else "succeeded"
        emit_json({"probe": False, "status": status, "warnings": warnings, **asdict(result)})
    else:
        _show(result.trace)
        say()
        print_stand_ins(f"node {node}: {what}" for node, what in result.stand_ins.items())
        say(f"{result.usage.total:,} tokens")
        for name, value in result.outputs.items():
            if value != [] or name != "files":
                say(f"{name}: {_text(value)}")
        if not (result.outputs or result.error):
            note("warning: the run gave no outputs")
    if result.error:
        raise TrellisError(" ".join(result.error.split()))


def _report_probe(result: "Probe", warnings: list[str], as_json: bool) -> None:
    if as_json:
        status = "probe-failed" if result.errors else "probed"
        head = {"probe": True, "status": status, "note": _NOT_REAL, "errors": result.errors}
        emit_json(head | {"warnings": warnings} | asdict(result))
    else:
        for number, one in enumerate(result.passes, 1):
            way = ", ".join(f"{node}:{port}" for node, port in one.ports.items())
            say(f"Probe pass {number} of {len(result.passes)}" + (f", by {way}" if way else ""))
            _show(one.trace)
            say()
        if result.unreached:
            say(f"Not reached: {', '.join(result.unreached)}")
        say(_NOT_REAL)
    for error in result.errors:
        note(f"error: {' '.join(error.split())}")
    if result.errors:
        raise Exit(1)


def _show(trace: "tuple[NodeRun, ...]") -> None:
    def row(step: "NodeRun") -> list[object]:
        name = step.node + ("" if step.item is None else f"[{step.item}]")
        name += f", turn {step.turn}" if trace[-1].turn > 1 else ""
        result = " ".join((step.error or _text(step.outputs)).split())
        result = result if len(result) <= _WIDEST else result[: _WIDEST - 1] + "…"
        cost = [f"{step.seconds:.2f}", step.usage.total or ""]
        return [name, step.type, step.status, *cost, result, step.note]

    table(["node", "type", "status", "seconds", "tokens", "result", "note"], map(row, trace))


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
