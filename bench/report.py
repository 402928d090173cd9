"""How fast the report of a large run opens, and a picture of any run's report.

    python bench/report.py [--rounds 100] [--rows 500] [--json]
    python bench/report.py --picture RUN FILE [--dark]

The large run is a simulation. Both need `chromium` on the PATH and `pip install playwright`;
the picture also needs `pip install pillow`.
"""

import argparse
import io
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "test")]

from app.core.common.errors import TrellisError  # noqa: E402
from app.core.report.page import render, write_report  # noqa: E402
from app.core.search.history import read_run  # noqa: E402
from support.browser import PATIENCE_MS, chromium  # noqa: E402
from support.runs import made_up_run  # noqa: E402

REPEATS = 5
# Two frames, so that the one in which the page changed has been painted.
PAINTED = "await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));"
OPEN = f"async () => {{ {PAINTED} return performance.now(); }}"
ACTIONS = {
    "choose_round": "document.querySelector('.lines input:not(:checked)').click();",
    "search_rows": """const find = document.querySelector('#find');
        find.value = 'e'; find.dispatchEvent(new Event('input'));""",
    "open_trace": """document.querySelector('#table td button').click();
        while (!document.querySelector('#trace').open) await new Promise(r => setTimeout(r));""",
}


def visit(browser: Browser, report: Path) -> dict[str, float]:
    """Milliseconds by the page's own clock, in a new profile.

    `open_cpu` is the CPU time of the page's process, which other load moves far less.
    """
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        session = context.new_cdp_session(page)
        session.send("Performance.enable")
        page.goto(report.as_uri())
        times = {"open": page.evaluate(OPEN)}
        metrics = session.send("Performance.getMetrics")["metrics"]
        times["open_cpu"] = next(1000 * m["value"] for m in metrics if m["name"] == "ProcessTime")
        if not page.locator("#table tbody tr").count():
            sys.exit("error: the page opened without its table")
        for name, action in ACTIONS.items():
            body = f"const t = performance.now(); {action} {PAINTED} return performance.now() - t;"
            times[name] = page.evaluate(f"async () => {{ {body} }}")
        return times


def measure(rounds: int, rows: int) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = made_up_run(Path(scratch), rounds=rounds, rows=rows)
        started = time.process_time()
        report = write_report(folder)
        figures: dict[str, object] = {
            "rounds": rounds,
            "rows": rows,
            "write_cpu_seconds": round(time.process_time() - started, 1),
            "traces_mb": round((folder / "traces.jsonl").stat().st_size / 1e6, 1),
            "report_mb": round(report.stat().st_size / 1e6, 1),
            "rounds_with_traces": report.read_text("utf-8").count(' id="pack-'),
        }
        figures["load_average"] = round(os.getloadavg()[0], 1)
        with chromium() as browser:
            visits = [visit(browser, report) for _ in range(REPEATS)]
    for name in visits[0]:
        times = [found[name] for found in visits]
        figures[f"{name}_ms"] = {
            "median": round(statistics.median(times)),
            "most": round(max(times)),
        }
    return figures


def picture(run: Path, file: Path, *, dark: bool) -> None:
    """The page down to the end of the tree. The run folder is only read."""
    from PIL import Image

    html = render(read_run(run))
    with chromium() as browser:
        page = browser.new_page(
            viewport={"width": 1180, "height": 800},
            device_scale_factor=1.5,
            color_scheme="dark" if dark else "light",
        )
        page.set_default_timeout(PATIENCE_MS)
        page.set_content(html)
        tree = page.locator("#tree").bounding_box()
        clip = {"x": 0, "y": 0, "width": 1180, "height": tree["y"] + tree["height"] + 24}
        image = Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True)))
    few = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    few.save(file, optimize=True)
    print(f"{file}: {file.stat().st_size / 1000:.0f} KB")


def main() -> None:
    parser = argparse.ArgumentParser(description="How fast the report of a large run opens.")
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--rows", type=int, default=500, help="rows that every round is scored on")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--picture", nargs=2, type=Path, metavar=("RUN", "FILE"))
    parser.add_argument("--dark", action="store_true", help="take the picture in the dark theme")
    args = parser.parse_args()
    if args.rounds < 2 or args.rows < 4:
        parser.error("the run needs at least 2 rounds and 4 rows")
    try:
        if args.picture:
            picture(*args.picture, dark=args.dark)
        elif args.json:
            print(json.dumps(measure(args.rounds, args.rows), indent=2))
        else:
            for name, value in measure(args.rounds, args.rows).items():
                print(f"{name:20}{value}")
    except (TrellisError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
