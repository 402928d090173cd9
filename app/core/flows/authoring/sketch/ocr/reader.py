"""Puts a picture's text, outlines and arrows together as a flowchart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import networkx as nx
import numpy as np

from ..chart import FROM_A_PICTURE, Arrow, Box, Flowchart
from ..kinds import repetition
from .arrows import Link, find_links
from .ink import cover, distance, erase_text, ink_of
from .outlines import Outline, disc, find_outlines, find_rectangles
from .text import Line, Pixels, around, label_of, paragraphs, window

_SMALLEST_TEXT, _LARGEST_TEXT = 18, 40


def chart_in(image: Pixels, lines: Sequence[Line]) -> Flowchart:
    """The flowchart in an RGB picture that has these lines of text. It may have no boxes."""
    chart = Flowchart(notes=[FROM_A_PICTURE])
    if not (lines := [line for line in lines if any(map(str.isalnum, line.text))]):
        return chart
    image, lines, em = _rescaled(image, lines)
    outlines = find_outlines(image, lines, em)
    innermost = [one for one in outlines if not any(map(one.holds, outlines))]
    ink = ink_of(image, innermost, lines, em)
    boxes, frames = _boxes_and_frames(outlines, ink, lines, em)
    if set(boxes) != set(innermost):
        ink = ink_of(image, boxes, lines, em)
    covered = cover(ink, boxes, em)
    ink &= 1 - covered
    free = [line for line in lines if not any(box.depth(line.centre) > 0 for box in boxes)]
    texts = paragraphs(erase_text(ink, covered, free, em), ink, em)
    for drawn in sorted(find_rectangles(ink, em), key=lambda one: one.area):
        is_known = any(np.abs(np.subtract(drawn.rect, one.rect)).max() < em for one in frames)
        if not is_known and any(map(drawn.holds, boxes)):
            frames.append(drawn)
    for frame in frames:
        cv2.polylines(ink, [frame.hull], True, (0,), round(0.2 * em) + 4)

    labels = {box: _label(box, innermost, lines) for box in boxes}
    for frame in sorted(frames, key=lambda one: one.area):
        heading = _heading(frame, boxes, texts, em)
        texts = [text for text in texts if text is not heading]
        labels[frame] = label_of(heading)
    found = list(labels)
    links, flow, loose = find_links(ink, covered, found, [around(text) for text in texts], em)
    for one in (boxed := list(_boxed_labels(found, links))):
        chart.notes.append(f"the small box {labels[one]!r} is taken for an arrow's label")
    joined = {found[n] for link in links for n in (link.source, link.target)}
    for box in boxes:  # One that no line reaches is a label, a button or a title.
        if box not in joined and (box in boxed or not any(frame.holds(box) for frame in frames)):
            del labels[box]
            texts.append([line for line in lines if box.depth(line.centre) > 0])
    for one in sorted(labels, key=lambda one: one.hull.mean(axis=0) @ flow):
        outer = min((f for f in frames if f.holds(one)), key=lambda f: f.area, default=None)
        name, frame_name = str(found.index(one)), "" if outer is None else str(found.index(outer))
        chart.boxes[name] = Box(name, labels[one], one.shape, frame_name)
    # A box's branches are listed from the left, or from the top.
    across, order = abs(flow).argmin(), list(chart.boxes)
    links.sort(key=lambda k: (order.index(str(k.source)), k.points[: round(2 * em)][-1, across]))
    _add_arrows(chart, links, texts, em)
    if loose:
        chart.notes.append(f"{loose} of the picture's lines could not be followed to a second box")
    return chart


def _rescaled(image: Pixels, lines: Sequence[Line]) -> tuple[Pixels, list[Line], float]:
    """Every length is measured in `em`, the height of a line of text."""
    em = float(np.median([min(r - x, b - y) for x, y, r, b in (line.rect for line in lines)]))
    scale = min(float(np.clip(em, _SMALLEST_TEXT, _LARGEST_TEXT)) / max(em, 1), 2)
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    scaled = []
    for line in lines:
        left, top, right, bottom = (round(side * scale) for side in line.rect)
        scaled.append(Line(line.text, (left, top, right, bottom)))
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=how)
    return image, scaled, max(em * scale, _SMALLEST_TEXT)


def _boxes_and_frames(
    outlines: list[Outline], ink: Pixels, lines: Sequence[Line], em: float
) -> tuple[list[Outline], list[Outline]]:
    """An outline around others is a frame, or else a card with fields, which no line touches."""
    boxes: list[Outline] = []
    frames = []
    for one in sorted(outlines, key=lambda one: one.area):
        inner = [box for box in boxes if one.holds(box)]
        own = [ln for ln in lines if one.depth(ln.centre) > 0]
        own = [line for line in own if not any(box.depth(line.centre) > 0 for box in inner)]
        repeats = repetition(Box("", label_of(own)))
        if inner and (repeats or any(_is_joined(box, ink, lines, em) for box in inner)):
            one.shape = "frame"
            frames.append(one)
        else:
            boxes = [*(box for box in boxes if box not in inner), one]
    return boxes, frames


def _label(box: Outline, innermost: Sequence[Outline], lines: Sequence[Line]) -> str:
    """A card's is `title: fields`, so that a title such as LLM names its type."""
    inside = [line for line in lines if box.depth(line.centre) > 0]
    is_card = any(map(box.holds, innermost))
    first_row = min(line.rect[3] for line in inside)
    title = [line for line in inside if not is_card or line.centre[1] < first_row]
    rest = [line for line in inside if line not in title]
    return ": ".join(label_of(part) for part in (title, rest) if part)


def _is_joined(box: Outline, ink: Pixels, lines: Sequence[Line], em: float) -> bool:
    covered = cover(ink, [box], em)
    beside = cv2.dilate(covered, disc(0.25 * em)) & (1 - covered) & ink
    for line in lines:
        beside[window(line.rect)] = 0
    return bool(beside.sum() > 0.15 * em)


def _boxed_labels(outlines: Sequence[Outline], links: list[Link]) -> Iterator[Outline]:
    """Some programs draw a low box around an arrow's label. No head points at it, and the line
    that comes in goes on as an arrow. The two are made one in `links`."""

    def height(one: Outline) -> int:
        return one.rect[3] - one.rect[1]

    steps = [height(outlines[link.target]) for link in links if link.has_head]
    for n, one in enumerate(outlines):
        if not steps or one.shape == "frame" or height(one) > 0.85 * np.median(steps):
            continue
        own = sorted((k for k in links if n in (k.source, k.target)), key=lambda k: k.has_head)
        if [link.has_head for link in own] == [False, True] and own[1].target != n:
            stem, arrow = own
            source = stem.source + stem.target - n
            before = stem.points if stem.target == n else stem.points[::-1]
            points = np.vstack([before, one.hull.mean(axis=0).astype(int), arrow.points])
            links[:] = [link for link in links if link is not stem and link is not arrow]
            links.append(replace(arrow, source=source, points=points))
            yield one


def _heading(
    frame: Outline, boxes: Sequence[Outline], texts: Sequence[list[Line]], em: float
) -> list[Line]:
    """The text along the top of a frame, or else along its bottom."""
    _, top, _, bottom = frame.rect
    rects = [box.rect for box in boxes if frame.holds(box)]
    inside = [text for text in texts if frame.depth(text[0].centre) > 0]
    highest, lowest = min(rect[1] for rect in rects), max(rect[3] for rect in rects)
    above = [t for t in inside if t[0].centre[1] < min(highest, top + 2 * em)]
    below = [t for t in inside if t[-1].centre[1] > max(lowest, bottom - 2 * em)]
    return (above or below[::-1] or [[]])[0]


def _add_arrows(chart: Flowchart, links: list[Link], texts: list[list[Line]], em: float) -> None:
    """Texts and arrows are paired off so that each text is as near to its arrow as can be."""
    near = nx.Graph()
    for t, text in enumerate(texts):
        left, top, right, bottom = rect = around(text)
        middle = ((left + right) // 2, (top + bottom) // 2) * 2
        for n, link in enumerate(links):
            if (gap := distance(rect, link.points).min()) < 1.5 * em:
                gap += min(distance(middle, link.points).min() / 10, em / 2)
                near.add_edge(("link", n), ("text", t), weight=round(10 * (2.5 * em - gap)))
    labelled = {n: t for (_, n), (_, t) in map(sorted, nx.max_weight_matching(near))}
    arrows = []
    for n, link in enumerate(links):
        label = label_of(texts[labelled[n]]).replace("\n", " ") if n in labelled else ""
        arrows.append(Arrow(str(link.source), str(link.target), label, link.dotted))
    chart.arrows = list(dict.fromkeys(arrows))
    if headless := sum(not link.has_head for link in links):
        chart.notes.append(f"{headless} of the arrows have no clear head: check their direction")
    if unused := [label_of(text) for t, text in enumerate(texts) if t not in labelled.values()]:
        chart.notes.append(f"text in no box and on no arrow is left out: {unused}"[:300])
