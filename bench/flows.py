"""How well the checks and repairs do on workflows that models wrote, and on real exports.

    python bench/flows.py DATA [--json]

DATA holds chat2workflow/outputs.jsonl and dify/. The recorded verdicts are used only to score;
no check or repair sees them. Loading in graphon is measured where the flow extra is installed.
"""

import argparse
import importlib.util
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from app.core.common.documents import parse_yaml
from app.core.common.errors import InputError
from app.core.flow.checks import check
from app.core.flow.model import Edge, Flow
from app.core.flow.nodes import End, Llm, Start
from app.core.platforms.dify.carry import same
from app.core.platforms.files import parse_flow, read_file, render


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
    refusal = None
    if importlib.util.find_spec("graphon"):
        from app.core.runtime.flows.engine import refusal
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
        "  of those, load in graphon": [loads, clean] if refusal else "not measured: no graphon",
    }


def accuracy(rows):
    def resolving(count):
        return [r for r in rows if r["valid"] and sum(r[f"test{n}"] for n in "123") == count]

    return {
        "errors on workflows that resolved all cases": flagged(resolving(3)),
        "errors on workflows that passed but resolved none": flagged(resolving(0)),
        **mended([row for row in rows if row["fail_step"] in ("step_1_1", "step_1_2")]),
    }


def exports(files):
    whole = faulty = 0
    for path in files:
        reading = read_file(path)
        through_form = parse_flow(render(reading.flow, "flow")[0], "form").flow
        again = parse_yaml(render(through_form, "dify")[0].decode(), "again")
        whole += same(again, parse_yaml(path.read_text(encoding="utf-8"), "original"))
        faulty += has_errors(reading.findings())
    return {
        "Dify exports whole after a round trip": [whole, len(files)],
        "Dify exports with errors": [faulty, len(files)],
    }


def command_time(rows):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{index}.json") for index in range(len(rows))]
        for path, row in zip(files, rows, strict=True):
            path.write_text(row["workflow"] or "", encoding="utf-8")
        started = time.perf_counter()
        command = [sys.executable, "-m", "trellisflow", "check", "--json", *map(str, files)]
        json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        wall = time.perf_counter() - started
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = usage.ru_utime + usage.ru_stime
    return {f"one `trellis check` of {len(rows)} files": f"{wall:.1f} s, {cpu:.1f} s of CPU"}


def chain(size):
    """Each step uses the step before it and the start, which is as far back as can be."""
    steps = [
        Llm(id=f"n{i}", messages=[{"user": f"{{{{#n{i - 1}.text#}}}} {{{{#n0.text#}}}}"}])
        for i in range(1, size - 1)
    ]
    end = End(id=f"n{size - 1}", outputs={"result": f"n{size - 2}.text"})
    edges = [Edge(source=f"n{i}", target=f"n{i + 1}") for i in range(size - 1)]
    return Flow(nodes=[Start(id="n0", inputs={"text": "string"}), *steps, end], edges=edges)


def scaling():
    results = {}
    for size in (250, 500, 1000, 2000):
        flow, times = chain(size), []
        for _ in range(5):
            started = time.process_time()
            assert not check(flow)
            times.append(time.process_time() - started)
        results[f"check, {size} nodes"] = f"{min(times) / size * 1e6:.0f} µs of CPU a node"
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    lines = (arguments.data / "chat2workflow" / "outputs.jsonl").read_bytes().splitlines()
    rows = [json.loads(line) for line in lines]
    results = command_time(rows) | scaling() | accuracy(rows)
    results |= exports(sorted((arguments.data / "dify").rglob("*.yml")))
    if arguments.json:
        print(json.dumps(results, indent=2))
        return
    for name, value in results.items():
        if isinstance(value, list):
            value = f"{value[0]} of {value[1]} ({value[0] / max(value[1], 1):.1%})"
        print(f"{name:52}{value}")


if __name__ == "__main__":
    main()
