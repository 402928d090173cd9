"""The arrows of a picture: which boxes each curve joins, and which way it points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

import cv2
import numpy as np

from .curves import Curve, Tangle
from .ink import close_gaps, fill_heads, rim, thin
from .outlines import Outline
from .text import Pixels, Rect, window

_HEAD = 0.006
"""The least ink beside a line's end that makes an arrowhead, in squares of the text's height."""


@dataclass(frozen=True)
class Link:
    source: int
    target: int
    points: Pixels
    dotted: bool
    has_head: bool


def find_links(
    ink: Pixels, covered: Pixels, outlines: Sequence[Outline], labels: Sequence[Rect], em: float
) -> tuple[list[Link], Pixels, int]:
    """The links between outlines, the way that most of them run, and how many other lines leave
    a box and reach none."""
    clearance = cv2.distanceTransform(1 - covered, cv2.DIST_L2, 3)
    frames = [one for one in outlines if one.shape == "frame"]
    joined = fill_heads(close_gaps(ink, clearance, frames, labels, em), em) & (1 - covered)
    # With a rim around each box, every line that touches one is thinned right up to it.
    thinned = thin(joined | rim(covered)) & (clearance > 1.5)

    def box_at(point: Pixels) -> int | None:
        gaps = {n: abs(one.depth(point)) for n, one in enumerate(outlines)}
        nearest = min(gaps, key=gaps.__getitem__, default=None)
        is_near = clearance[point[1], point[0]] < 0.55 * em
        at_frame = nearest is not None and outlines[nearest] in frames and gaps[nearest] < 0.7 * em
        return nearest if is_near or at_frame else None

    tangle = Tangle(thinned, clearance < 2.5, box_at, em)
    solid = fill_heads(ink, em) & (1 - covered)
    for rect in labels:  # A letter that touches a line is no head.
        solid[window(rect, -0.15 * em)] = 0
    heads, least = _heads(solid, tangle.curves(), em)
    curves = tangle.curves([knot for knot, size in heads.items() if size > least])
    heads, least = _heads(solid, curves, em)

    def lead(curve: Curve) -> float:
        """Positive if the head is at the curve's last point, and 0 if that is in doubt."""
        first, last = (heads[knot] for knot in curve.ends)
        return last - first if max(first, last) > max(least, 1.5 * min(first, last)) else 0

    # An editor draws no heads, and marks both ends of a line alike.
    pointed = [c for c in curves if lead(c) and min(heads[knot] for knot in c.ends) < least]
    if len(pointed) < 0.4 * len(curves):
        heads = dict.fromkeys(heads, 0.0)

    def way(curve: Curve) -> Pixels:
        first, last = (outlines[tangle.boxes[knot]].hull.mean(axis=0) for knot in curve.ends)
        return np.sign(last - first) * (abs(curve.points[-1] - curve.points[0]) > em / 2)

    # A line with no clear head runs with the others, or else rightward or downward.
    flow = sum((np.sign(lead(curve)) * way(curve) for curve in curves), np.zeros(2))
    if not any(heads.values()):
        flow = sum((abs(way(curve)) for curve in curves), np.zeros(2))
    flow[abs(flow).argmin()] *= 0.01
    links, tips = [], np.array([curve.points[end] for curve in curves for end in (0, -1)])
    for curve in curves:
        source, target = (tangle.boxes[knot] for knot in curve.ends)
        x, y = (points := curve.points).T
        if source == target and not (lead(curve) and clearance[y, x].max() > 0.7 * em):
            continue
        if (lead(curve) or way(curve) @ flow) < 0:
            source, target, points = target, source, points[::-1]
        dotted = np.count_nonzero(np.diff(ink[y, x])) > max(len(x) / em, 3)
        is_alone = (np.abs(tips[:, None] - points[[0, -1]]).max(axis=2) < em).sum() == 2
        if is_alone and not lead(curve) and min(heads[knot] for knot in curve.ends) > 2 * least:
            links.append(Link(target, source, points[::-1], bool(dotted), False))  # Two in one.
        links.append(Link(source, target, points, bool(dotted), bool(lead(curve))))
    for one, other in _abutting(ink & (1 - _drawn(curves, ink, round(em))), outlines, em):
        if not any({link.source, link.target} == {one, other} for link in links):
            ends = np.array([outlines[n].hull.mean(axis=0) for n in (one, other)])
            inward = np.sign(ends[1] - ends[0]) @ flow >= 0
            source, target = (one, other) if inward else (other, one)
            links.append(Link(source, target, ends[:1].astype(int), False, False))
    return links, flow, _loose(thinned, curves, clearance, em)


def _abutting(ink: Pixels, outlines: Sequence[Outline], em: float) -> Iterator[tuple[int, int]]:
    """Each box and frame that stand so close that a head alone is the arrow between them."""
    for (b, box), (f, frame) in permutations(enumerate(outlines), 2):
        is_pair = frame.shape == "frame" != box.shape and not frame.holds(box)
        if is_pair and box.touches(frame, em):
            rows, columns = part = window(box.rect, em)
            marks = np.argwhere(ink[part])[:, ::-1] + (columns.start, rows.start)
            between = [at for at in marks if box.depth(at) + frame.depth(at) > -em]
            if sum(frame.depth(at) < 0 for at in between) > 0.01 * em * em:
                yield b, f


def _drawn(curves: Sequence[Curve], like: Pixels, width: int) -> Pixels:
    paths = [curve.points.astype(np.int32) for curve in curves]
    return cv2.polylines(np.zeros_like(like), paths, False, (1,), width)


def _heads(ink: Pixels, curves: Sequence[Curve], em: float) -> tuple[dict[int, float], float]:
    """For each end of a curve, how much ink near it belongs to no line. That finds filled, hollow
    and open heads alike, and is not misled by lines that fan out. Also, the least for a head."""
    if not curves:
        return {}, _HEAD
    x, y = np.concatenate([curve.points for curve in curves]).T
    half_width = np.median(cv2.distanceTransform(ink, cv2.DIST_L2, 3)[y, x].clip(1))
    lines = _drawn(curves, ink, 1)
    for points in (way for curve in curves for way in (curve.points, curve.points[::-1])):
        beyond = 2 * points[0] - points[: round(em)][-1]  # A line may meet its box at a slant.
        cv2.line(lines, points[0].tolist(), beyond.tolist(), (1,))
    off_line = cv2.distanceTransform(1 - lines, cv2.DIST_L2, 3) > half_width + 0.5
    centres = {
        knot: points[min(round(0.3 * em), len(points) // 3)]
        for curve in curves
        for knot, points in zip(curve.ends, (curve.points, curve.points[::-1]), strict=True)
    }
    places, sizes = np.array(list(centres.values())), {}
    for knot, at in centres.items():
        part = window((*at, *at), 0.5 * em)
        spare = np.argwhere(ink[part] & off_line[part])[:, ::-1] + (part[1].start, part[0].start)
        nearest = np.linalg.norm(spare[:, None] - places, axis=2).min(axis=1)
        sizes[knot] = float((np.linalg.norm(spare - at, axis=1) < nearest + 1.5).sum()) / em**2
    usual = np.median([max(sizes[knot] for knot in curve.ends) for curve in curves])
    return sizes, max(_HEAD, 0.3 * float(usual))


def _loose(thinned: Pixels, curves: Sequence[Curve], clearance: Pixels, em: float) -> int:
    left = thinned & (1 - _drawn(curves, thinned, 3))
    _, marks, stats, _ = cv2.connectedComponentsWithStats(left)
    begun = np.unique(marks[(left > 0) & (clearance < 0.3 * em)])
    far = np.unique(marks[(left > 0) & (clearance > em)])
    return int((stats[np.intersect1d(begun, far), 4] > 1.5 * em).sum())
