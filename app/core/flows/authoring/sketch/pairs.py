"""Flows as pairs of a picture and the reply that a vision model should give for it."""

import io
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from ....common.errors import InputError, require
from ....common.files import read_text, write_atomic
from ...model.flow import Flow
from ...model.nodes import Marker
from ...platforms.files import files_in, read_flow
from ...views.draw import to_mermaid
from .chart import Flowchart, write_mermaid
from .cycles import components
from .frames import stop_at_frames
from .kinds import named, repetition
from .mermaid import read_mermaid
from .transcript import instruction

MARK, VERSION = "trellis_sketch", 1
_MOST_BOXES, _LONGEST_LABEL = 40, 40
_SIGNS = {"≠": "!=", "≤": "<=", "≥": ">="}


@dataclass(frozen=True)
class SketchPair:
    image: Path
    style: str
    prompt: str
    target: str
    """The reply that `prompt` asks for, word for word."""
    structure: str
    """The flow as `flow draw` prints it, with the types that the picture may not show."""
    source: str


def drawable(paths: list[Path]) -> tuple[list[tuple[str, Flow]], list[str]]:
    """The flows that make a readable picture, by file, and why each of the others does not."""
    require("PIL", extra="sketch")
    flows, reasons = [], []
    for file in files_in(paths):
        try:
            flow = read_flow(file)
            _check(flow, str(file))
            flows.append((str(file), flow))
        except InputError as error:
            if not file.exists():
                raise
            reasons.append(str(error))
    if not flows:
        raise InputError(reasons[0] + (", and no other flow can be drawn" if reasons[1:] else ""))
    return flows, reasons


def _check(flow: Flow, source: str) -> None:
    from .fonts import SANS, fonts_for

    if not 2 <= sum(not isinstance(node, Marker) for node in flow.nodes) <= _MOST_BOXES:
        raise InputError(f"{source}: a sketch shows from 2 to {_MOST_BOXES} nodes")
    chart = chart_of(flow, source, typed=True)
    labels = [one.label for one in chart.boxes.values()] + [one.label for one in chart.arrows]
    if not fonts_for(text := "".join(labels), SANS):
        lacking = "".join(dict.fromkeys(c for c in text if not fonts_for(c, SANS)))[:8]
        raise InputError(
            f"{source}: no installed font has {lacking or 'all of its characters'}; "
            "for Chinese, install Noto Sans CJK or WenQuanYi Micro Hei"
        )


def write_pairs(
    flows: Sequence[tuple[str, Flow]], folder: Path, count: int, seed: int
) -> Iterator[SketchPair]:
    """Each flow comes up once before any does twice, and the styles take turns."""
    from .styles import STYLES, render

    names = [f"sketch-{seed}-{number:04}" for number in range(1, count + 1)]
    for name in names:
        if (path := folder / f"{name}.json").exists():
            read_pair(path)  # Only an earlier pair may be replaced.
    shuffler, order = Random(seed), list(flows)
    for number, name in enumerate(names):
        if not number % len(order):
            shuffler.shuffle(order)
        (source, flow), rng = order[number % len(order)], Random(name)
        style_name, style = list(STYLES.items())[number % len(STYLES)]
        chart = chart_of(flow, source, typed=rng.random() < style.typed)
        for box in chart.boxes.values():
            if style.cards and box.shape != "frame":  # An editor's cards all have one shape.
                box.shape = "box"
        image, choices = render(chart, style, rng)
        file = folder / f"{name}.{'jpg' if style.photographed else 'png'}"
        image.save(content := io.BytesIO(), "JPEG" if style.photographed else "PNG", quality=80)
        write_atomic(file, content.getvalue())
        target = write_mermaid(chart)
        pair = SketchPair(
            file, style_name, instruction(), target, to_mermaid(flow), Path(source).name
        )
        data = {MARK: VERSION, **vars(pair), "image": file.name, **choices}
        write_atomic(
            file.with_suffix(".json"), json.dumps(data, ensure_ascii=False, indent=2) + "\n"
        )
        yield pair


def read_pair(path: Path) -> SketchPair:
    try:
        data = json.loads(read_text(path))
        if data[MARK] <= VERSION:
            fields = {name: data[name] for name in SketchPair.__annotations__}
            return replace(SketchPair(**fields), image=path.with_name(data["image"]))
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path}: this is not a sketch's JSON file") from error
    raise InputError(f"{path}: this sketch has version {data[MARK]}; upgrade Trellis")


def chart_of(flow: Flow, source: str, *, typed: bool) -> Flowchart:
    """What a person would draw: short labels, no two alike, and no start inside a frame."""
    chart = read_mermaid(to_mermaid(flow), f"{source}, as drawn")
    markers = {name for name, box in chart.boxes.items() if not box.label}
    chart.boxes = {name: box for name, box in chart.boxes.items() if name not in markers}
    chart.arrows = [
        replace(arrow, label=_short(arrow.label))
        for arrow in dict.fromkeys(replace(arrow, line=0) for arrow in chart.arrows)
        if not markers & {arrow.source, arrow.target}
    ]
    stop_at_frames(chart)
    if components(chart):
        raise InputError(f"{source}: the flow has a cycle; run trellis flow fix on it first")
    untitled = {node.id for node in flow.nodes if not node.title.strip()}
    seen: Counter[str] = Counter()
    for box in chart.boxes.values():
        name = named(box, any_type=True)
        title, kind = (name.title, f"{name.type} {name.tool}".strip()) if name else (box.words, "")
        # An id such as 1718 tells a reader nothing.
        is_id = title in untitled and sum(map(str.isalpha, title)) < 3
        title = ("" if is_id else _short(title)) or kind
        if box.shape == "frame" and not typed and repetition(replace(box, label=title)) != kind:
            title = f"{'Repeat' if kind == 'loop' else 'For each'}: {title}"
        seen[key := title.casefold()] += 1
        title += f" {seen[key]}" if seen[key] > 1 else ""
        box.label = f"{title}\n({kind})" if typed and kind else title
        if box.shape == "frame" and not chart.inside(box.name):
            box.shape = "box"
    return chart


def _short(label: str) -> str:
    """Without emoji and the like, which few fonts have."""
    kept = "".join(
        c if c.isalnum() or c.isascii() or c in "，。？！、：（）" else _SIGNS.get(c, " ")
        for c in label
    )
    words = " ".join(kept.split())
    return words if len(words) <= _LONGEST_LABEL else words[:_LONGEST_LABEL].rsplit(" ", 1)[0]
