"""Flows drawn by Graphviz's `dot`, a program that is not ours, in randomly chosen looks."""

import json
import shutil
import subprocess
import textwrap
from pathlib import Path
from random import Random

from app.core.common.errors import InputError
from app.core.flows.authoring.sketch.chart import write_mermaid
from app.core.flows.authoring.sketch.pairs import SketchPair, chart_of
from app.core.flows.authoring.sketch.transcript import instruction
from app.core.flows.views.draw import to_mermaid

FONTS = ("Helvetica", "Times", "Courier", "DejaVu Sans", "DejaVu Serif", "Helvetica-Bold")
PASTELS = ("#dae8fc", "#d5e8d4", "#fff2cc", "#f8cecc", "#ececff", "lightgrey")
# Paper, lines, text in boxes, the boxes' fills, and whether a box has an outline.
THEMES = (
    ("white", "black", "black", ("white",), True),
    ("white", "black", "black", PASTELS, True),
    ("#fafafa", "#555555", "#222222", PASTELS, False),
    ("white", "#333333", "white", ("#1f4e79", "#2e7d32", "#6a1b9a", "#37474f"), False),
    ("#1e1e1e", "#cccccc", "#eeeeee", ("#2d2d30", "#264f78"), True),
)
SHAPES = {"diamond": "diamond", "store": "cylinder", "data": "parallelogram"}


def draw_flows(flows, folder, count, seed):
    """Each flow comes up once before any does twice. Every other picture states the types."""
    if count and not shutil.which("dot"):
        raise InputError("install Graphviz, or give --graphviz 0")
    order = Random(seed).sample(flows, len(flows))
    for number in range(count):
        source, flow = order[number % len(order)]
        chart = chart_of(flow, source, typed=number % 2 == 0)
        file = draw(chart, folder / f"graphviz-{seed}-{number + 1:04}.png")
        target, structure = write_mermaid(chart), to_mermaid(flow)
        yield SketchPair(file, "Graphviz", instruction(), target, structure, Path(source).name)


def draw(chart, file):
    file.parent.mkdir(parents=True, exist_ok=True)
    text = dot_of(chart, Random(file.stem))
    subprocess.run(
        ["dot", "-Tpng", "-o", file], input=text.encode(), check=True, capture_output=True
    )
    return file


def listed(**attributes):
    pairs = (
        f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in attributes.items()
    )
    return f"[{', '.join(pairs)}]"


def dot_of(chart, rng):
    paper, ink, lettering, fills, outlined = rng.choice(THEMES)
    font = {"fontname": rng.choice(FONTS), "fontsize": rng.randint(11, 16)}
    splines = rng.choice(("spline", "spline", "polyline", "ortho"))
    if any(arrow.label for arrow in chart.arrows) or any(b.frame for b in chart.boxes.values()):
        splines = splines.replace("ortho", "spline")  # It has no labels, and no ends at frames.
    step, terminal = rng.choice((("box", "ellipse"), ("box", "ellipse"), ("ellipse", "box")))
    style, width = rng.choice(("filled", "filled,rounded")), rng.choice((1, 1, 1.5, 2))
    direction = rng.choice(("TB", "TB", "LR", "LR", "BT", "RL"))
    head, columns = rng.choice(("normal", "normal", "vee", "empty")), rng.randint(16, 30)
    page = {"rankdir": direction, "splines": splines, "dpi": rng.choice((96, 96, 120, 144))}
    lines = [
        "digraph {",
        "graph " + listed(**page, **font, bgcolor=paper, color=ink, fontcolor=ink, compound=True),
        "node " + listed(**font, color=ink, fontcolor=lettering, penwidth=width * outlined),
        "edge " + listed(**font, color=ink, fontcolor=ink, penwidth=width, arrowhead=head),
    ]
    wrapper = textwrap.TextWrapper(columns, break_long_words=False, break_on_hyphens=False)
    numbers = {name: number for number, name in enumerate(chart.boxes)}

    def declare(frame):
        for box in chart.inside(frame):
            label = "\n".join(wrapper.fill(line) for line in box.label.split("\n"))
            if box.shape == "frame":
                lines.append(f"subgraph cluster{numbers[box.name]} {{ graph {listed(label=label)}")
                declare(box.name)
                lines.append("}")
            else:
                shape = SHAPES.get(box.shape, terminal if box.shape == "terminal" else step)
                look = {"style": style if shape == "box" else "filled", "shape": shape}
                look["fillcolor"] = rng.choice(fills)
                lines.append(f"n{numbers[box.name]} {listed(label=label, **look)}")

    def within(name, place):
        inside = chart.inside(name)
        return within(inside[place].name, place) if inside else numbers[name]

    declare("")
    for arrow in chart.arrows:
        look = {"label": arrow.label, "style": "dashed" if arrow.dotted else "solid"}
        ends = {"ltail": arrow.source, "lhead": arrow.target}
        look |= {end: f"cluster{numbers[name]}" for end, name in ends.items() if chart.inside(name)}
        lines.append(f"n{within(arrow.source, -1)} -> n{within(arrow.target, 0)} {listed(**look)}")
    return "\n".join([*lines, "}"])
