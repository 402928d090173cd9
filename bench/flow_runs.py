"""How many real Dify exports run to the end, and how many `optimize` accepts. A simulation.

    python bench/flow_runs.py [--data DATA] [--why] [--json]

DATA holds dify/ and exports/. The model is a stand-in that fills in any schema and otherwise says
"placeholder". No host is allowed, so none is contacted. Each flow gets made-up inputs of the
declared types. A run counts if it has no error and reaches an end or an answer.
"""

import argparse
import asyncio
import json
import logging
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from app.core.common.errors import TrellisError  # noqa: E402
from app.core.dataset.model import Row, WorkflowTrainDataset  # noqa: E402
from app.core.flows.model.nodes import Agent, End, Prompted, Start  # noqa: E402
from app.core.flows.model.scope import Scope  # noqa: E402
from app.core.flows.platforms.files import read_flow  # noqa: E402
from app.core.flows.runtime.inputs import reads_query  # noqa: E402
from app.core.flows.runtime.placeholders import NoModel, placeholder  # noqa: E402
from app.core.flows.tuning.subject import FlowSubject  # noqa: E402
from app.core.jobs.flow_inputs import flow_evaluator  # noqa: E402
from app.core.jobs.flow_run import run_once  # noqa: E402
from app.core.jobs.inputs import Inputs  # noqa: E402
from app.core.jobs.optimize import aoptimize  # noqa: E402
from app.core.jobs.options import FlowOptions  # noqa: E402
from app.core.llm.model import Models  # noqa: E402
from app.core.workflow.workflow_generator.optimization import Optimization  # noqa: E402

MODELS = Models(NoModel(), NoModel(), NoModel())
QUESTION = "How long is the warranty?"
ROWS = 6


def inputs_of(flow, folder, number=0):
    """A value for each input that has no default. Text differs with `number`."""
    given = {"sys.query": f"{QUESTION} ({number})"} if reads_query(Scope(flow)) else {}
    given = given if flow.mode == "chat" else {}
    for start in (node for node in flow.nodes if isinstance(node, Start)):
        given = {"query": given["sys.query"]} if given and "query" not in start.inputs else given
        for name, slot in start.inputs.items():
            if "file" in slot.type:
                given[name] = str(folder / "manual.txt")
            elif slot.options:
                given[name] = slot.options[0]
            elif slot.default not in (None, ""):
                given[name] = slot.default
            else:
                is_text = slot.type == "string"
                given[name] = f"{QUESTION} ({number})" if is_text else placeholder(slot.type)
    return given


async def why_not_run(path, flow, folder, options):
    run, _ = await run_once(
        path, inputs_of(flow, folder), options, MODELS, seconds=120, probe=False
    )
    if not run.error and not any(flow.node(step.node).final for step in run.trace):
        return "it reached no end or answer", run
    return run.error, run


async def accepted(path, flow, folder, search):
    """Raises what `optimize` would, up to its first model call, or with `search` to its end."""
    ends = [name for node in flow.nodes if isinstance(node, End) for name in node.outputs]
    output = ends[0] if ends and flow.mode != "chat" else None
    options = FlowOptions(output=output, knowledge=folder, placeholders=True)
    rows = []
    for number in range(ROWS):
        given = inputs_of(flow, folder, number) or {"sys.files": str(folder / "manual.txt")}
        rows.append(Row(task=f"row {number}", verifier="Two years", inputs=given))
    if search:
        with tempfile.TemporaryDirectory() as out:
            common = {"template": path, "dataset": rows, "models": MODELS, "flow": options}
            await aoptimize(**common, rounds=2, out=out, scorer=lambda row, answer: 0)
        return
    async with Inputs() as inputs:
        dataset = WorkflowTrainDataset(data=rows)
        evaluator, dataset = await flow_evaluator(inputs, flow, dataset, options, None)
        await Optimization(FlowSubject(evaluator, "dify")).forecast(dataset)


async def measure(paths, folder, search):
    counts, failures = Counter(), []

    async def attempt(name, path, work):
        try:
            result = await work
        except TrellisError as error:
            result = str(error), None
        why, run = result or ("", None)
        counts[name] += not why
        failures.extend([f"{name}: {path.name}: {' '.join(why.split())[:240]}"] * bool(why))
        return None if why else run

    for path in paths:
        try:
            flow = read_flow(path)
        except TrellisError:
            continue  # A chat or agent app, which has no workflow.
        counts["flows"] += 1
        options = FlowOptions(knowledge=folder, placeholders=True)
        if run := await attempt("run", path, why_not_run(path, flow, folder, options)):
            counts["real"] += not any("placeholder" in what for what in run.stand_ins.values())
        if any(isinstance(node, Prompted | Agent) for node in flow.nodes):
            counts["with a model"] += 1
            await attempt("optimize", path, accepted(path, flow, folder, search))
    return {
        "run to the end": [counts["run"], counts["flows"]],
        "  with no placeholder": [counts["real"], counts["flows"]],
        "with a model step, accepted by optimize": [counts["optimize"], counts["with a model"]],
    }, failures


def main(argv):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    parser.add_argument("--only", default="*", help="a pattern for the files' names")
    parser.add_argument("--search", action="store_true", help="run each search, for two rounds")
    parser.add_argument("--why", action="store_true", help="list what stopped each file")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args(argv)
    folders = (arguments.data / name for name in ("dify", "exports"))
    paths = sorted(path for one in folders for path in one.rglob(f"{arguments.only}.yml"))
    if not paths:
        parser.error(f"{arguments.data} has no export in dify/ or exports/")
    logging.getLogger("app").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "manual.txt").write_text("The warranty lasts two years.\n\nReturns are free.")
        results, failures = asyncio.run(measure(paths, Path(folder), arguments.search))
    if arguments.json:
        print(json.dumps(results | {"failures": failures}, indent=2, ensure_ascii=False))
        return
    for name, (count, total) in results.items():
        print(f"{name:44}{count} of {total} ({count / max(total, 1):.0%})")
    print(*(failures if arguments.why else ()), sep="\n", end="\n" * arguments.why)


if __name__ == "__main__":
    main(sys.argv[1:])
