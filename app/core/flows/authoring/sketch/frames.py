"""Makes a chart's frames and arrows into what a Flow can hold."""

from dataclasses import replace

from .branches import forks
from .chart import Arrow, Box, Flowchart
from .cycles import components
from .kinds import named, repetition


def dissolve_groups(chart: Flowchart) -> None:
    """A frame that repeats nothing is only a heading. Its arrows go to its first or last boxes.
    A frame `Repeat ...` is a heading too, over a cycle that is added if none is drawn."""
    frames = [box for box in chart.boxes.values() if box.shape == "frame"]
    for frame in sorted(frames, key=lambda box: -len(chart.around(box.name))):
        names = [named(box) for box in (frame, *chart.inside(frame.name))]
        is_spelled_out = any(n and n.type in ("loop", "loop-end") and n.stated for n in names)
        if not chart.inside(frame.name):
            frame.shape = "box"
        elif not repetition(frame) or (repetition(frame) == "loop" and not is_spelled_out):
            _dissolve(chart, frame)


def _dissolve(chart: Flowchart, frame: Box) -> None:
    members = [box.name for box in chart.inside(frame.name)]
    held = {
        name: member
        for name in chart.boxes
        for member in (name, *chart.around(name))
        if member in members
    }
    pairs = [(held.get(arrow.source), held.get(arrow.target)) for arrow in chart.arrows]
    inner = [(source, target) for source, target in pairs if source and target and source != target]
    first = [name for name in members if all(target != name for _, target in inner)] or members[:1]
    last = [name for name in members if all(source != name for source, _ in inner)] or members[-1:]
    chart.arrows = [
        replace(arrow, source=source, target=target)
        for arrow in chart.arrows
        if not (frame.name in (ends := {arrow.source, arrow.target}) and ends & held.keys())
        for source in (last if arrow.source == frame.name else [arrow.source])
        for target in (first if arrow.target == frame.name else [arrow.target])
    ]
    if repetition(frame) and not any(held.keys() & set(group) for group in components(chart)):
        for box in (chart.boxes[name] for name in last):
            if not ((called := named(box)) and called.type in ("end", "loop-end")):
                chart.arrows += [Arrow(box.name, to, frame.words, line=frame.line) for to in first]
    for name in members:
        chart.boxes[name].frame = frame.frame
    del chart.boxes[frame.name]


def stop_at_frames(chart: Flowchart) -> None:
    """No edge crosses a container's boundary, so an arrow that does is attached to the frame."""
    arrows = []
    for arrow in chart.arrows:
        sources, targets = ([end, *chart.around(end)] for end in (arrow.source, arrow.target))
        if arrow.source in targets[1:] or arrow.target in sources[1:]:
            chart.notes.append(f"{_told(chart, arrow)} is left out: the frame repeats its boxes")
            continue
        source, target = next(
            (source, target)
            for source in sources
            for target in targets
            if chart.boxes[source].frame == chart.boxes[target].frame
        )
        if source != arrow.source:
            arrows += _way_out(chart, arrow)
        if (source, target) != (arrow.source, arrow.target):
            chart.notes.append(f"{_told(chart, arrow)} is attached to the frame that it crosses")
        label = arrow.label if source == arrow.source else ""
        arrows.append(replace(arrow, source=source, target=target, label=label))
    chart.arrows = arrows


def _way_out(chart: Flowchart, arrow: Arrow) -> list[Arrow]:
    """One branch of a fork that leaves a frame ends its loop, or the work on one item."""
    box = chart.boxes[arrow.source]
    if not forks(box, chart.leaving(box.name)):
        return []
    name, label = f"{box.frame} exit", "Leave (loop-end)"
    if repetition(frame := chart.boxes[box.frame]) != "loop":
        label = "This item's result (variable-aggregator)"
        chart.notes.append(f"{_told(chart, arrow)} ends one item's work: {frame} does every item")
    chart.boxes.setdefault(name, Box(name, label, frame=frame.name, line=arrow.line))
    return [replace(arrow, target=name)]


def _told(chart: Flowchart, arrow: Arrow) -> str:
    return f"the arrow from {chart.boxes[arrow.source]} to {chart.boxes[arrow.target]}"
