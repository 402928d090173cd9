"""How well the checks and repairs do on workflows that models wrote, and on real exports.

    python bench/flows.py [--data DATA] [--json]

DATA holds chat2workflow/outputs.jsonl, dify/, coze/ and exports/. The recorded verdicts are
used only to score; no check or repair sees them. Loading in graphon is measured where the flow
extra is installed.
"""

import argparse
import importlib.util
import json
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "test")]

from app.core.common.documents import parse_yaml  # noqa: E402
from app.core.common.errors import InputError  # noqa: E402
from app.core.flows.checks import check  # noqa: E402
from app.core.flows.checks.code import parse_python  # noqa: E402
from app.core.flows.platforms.dify import NotAFlow  # noqa: E402
from app.core.flows.platforms.dify.carry import same  # noqa: E402
from app.core.flows.platforms.files import parse_flow, read_file, render  # noqa: E402
from support.coze import exported  # noqa: E402
from support.flows import long_flow  # noqa: E402

NO_ENGINE = "not measured: no graphon"
if importlib.util.find_spec("graphon"):
    from app.core.flows.runtime.engine import refusal
else:
    refusal = None


def has_errors(findings):
    return any(finding.severity == "error" for finding in findings)


def read(row):
    try:
        return parse_flow(row["workflow"] or "", "output")
    except InputError:
        return None


def flagged(rows):
    readings = map(read, rows)
    return [sum(one is None or has_errors(one.findings()) for one in readings), len(rows)]


def mended(rows):
    """Judged on the Dify file that is written, read back as a user's would be."""
    clean = no_guess = no_new_step = loads = 0
    for reading in filter(None, map(read, rows)):
        fixed, changes = reading.repaired()
        text = render(fixed.flow, "dify")[0].decode()
        if has_errors(fixed.findings()) or has_errors(parse_flow(text, "fixed").findings()):
            continue
        clean += 1
        no_guess += not any(change.guess for change in changes)
        before = {node.id for node in reading.flow.nodes}
        no_new_step += all(n.id in before or n.type.endswith("-start") for n in fixed.flow.nodes)
        loads += bool(refusal) and refusal(parse_yaml(text, "fixed")) is None
    return {
        "free of errors after repair": [clean, len(rows)],
        "  of those, with no guess": [no_guess, clean],
        "  of those, with no step added": [no_new_step, clean],
        "  of those, load in graphon": [loads, clean] if refusal else NO_ENGINE,
    }


def accuracy(rows):
    def resolving(count):
        return [r for r in rows if r["valid"] and sum(r[f"test{n}"] for n in "123") == count]

    return {
        "errors on workflows that resolved all cases": flagged(resolving(3)),
        "errors on workflows that resolved one or two": flagged(resolving(1) + resolving(2)),
        "errors on workflows that passed but resolved none": flagged(resolving(0)),
        **mended([row for row in rows if row["fail_step"] in ("step_1_1", "step_1_2")]),
    }


def exports(files):
    """Each error is listed, since only a reader can tell whether it is a true fault."""
    flows = whole = loads = 0
    faults = {}
    for path in files:
        try:
            reading = read_file(path)
        except NotAFlow:
            continue
        flows += 1
        through_form = parse_flow(render(reading.flow, "flow")[0], "form").flow
        again = parse_yaml(render(through_form, "dify")[0].decode(), "again")
        whole += same(again, parse_yaml(path.read_text(encoding="utf-8"), "original"))
        loads += bool(refusal) and refusal(again) is None
        if errors := [one.message for one in reading.findings() if one.severity == "error"]:
            faults[f"  {path.name}"] = "; ".join(errors)
    return {
        "Dify exports that are flows": [flows, len(files)],
        "Dify exports whole after a round trip": [whole, flows],
        "Dify exports that load in graphon": [loads, flows] if refusal else NO_ENGINE,
        "Dify exports with errors": [len(faults), flows],
        **faults,
    }


def packages(canvas_files, zip_files):
    """A canvas is packed as Coze's cloud packs it, and must then give the same nodes."""
    alike = loads = 0
    for path in canvas_files:
        data = json.loads(path.read_bytes())
        with suppress(InputError):
            packed = parse_flow(exported(data.get("json", data)), path.name)
            alike += packed.flow.nodes == read_file(path).flow.nodes
    for path in zip_files:
        with suppress(InputError):
            loads += bool(read_file(path).flow.nodes)
    return {
        "Coze canvases that load from a rebuilt ZIP": [alike, len(canvas_files)],
        "real Coze ZIPs that load": [loads, len(zip_files)] if zip_files else "none in DATA",
    }


def canvases(files):
    """Those named workflow_* are the examples of Coze's own validator, faulty on purpose."""
    results = {}
    for kind, is_faulty in (("sound", False), ("faulty", True)):
        chosen = [path for path in files if path.name.startswith("workflow_") == is_faulty]
        errors = sum(has_errors(read_file(path).findings()) for path in chosen)
        results[f"{kind} Coze canvases with errors"] = [errors, len(chosen)]
    return results


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def command_time(rows):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{index}.json") for index in range(len(rows))]
        for path, row in zip(files, rows, strict=True):
            path.write_text(row["workflow"] or "", encoding="utf-8")
        before, started = children_cpu(), time.perf_counter()
        command = [sys.executable, "-m", "trellisflow", "check", "--json", *map(str, files)]
        json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        wall = time.perf_counter() - started
    cpu = children_cpu() - before
    return {f"one `trellis check` of {len(rows)} files": f"{wall:.1f} s, {cpu:.1f} s of CPU"}


def cpu_time(work, *arguments, repeats):
    times = []
    for _ in range(repeats):
        parse_python.cache_clear()
        started = time.process_time()
        work(*arguments)
        times.append(time.process_time() - started)
    return min(times)


def scaling():
    results = {}
    for size in (250, 500, 1000, 2000):
        flow = long_flow(size)
        content = render(flow, "dify")[0]
        alone = cpu_time(check, flow, repeats=5)
        whole = cpu_time(lambda file: parse_flow(file, "long").findings(), content, repeats=2)
        results[f"CPU a node, at {size} nodes"] = (
            f"{alone / size * 1e3:.2f} ms to check, {whole / size * 1e3:.2f} ms from a Dify file"
        )
    return results


def found(data, folders, suffix):
    return [path for name in folders for path in sorted((data / name).rglob(f"*{suffix}"))]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    lines = (arguments.data / "chat2workflow" / "outputs.jsonl").read_bytes().splitlines()
    rows = [json.loads(line) for line in lines]
    results = command_time(rows) | scaling() | accuracy(rows)
    results |= exports(found(arguments.data, ("dify", "exports"), ".yml"))
    drawn = found(arguments.data, ("coze", "exports"), ".json")
    results |= canvases(drawn) | packages(drawn, found(arguments.data, ("coze", "exports"), ".zip"))
    if arguments.json:
        print(json.dumps(results, indent=2))
        return
    for name, value in results.items():
        if isinstance(value, list):
            value = f"{value[0]} of {value[1]} ({value[0] / max(value[1], 1):.1%})"
        print(f"{name:52}{value}")


if __name__ == "__main__":
    main()
