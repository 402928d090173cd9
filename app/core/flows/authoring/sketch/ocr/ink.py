"""The ink of a picture's arrows: what is left without boxes, frames and text, with gaps closed."""

from collections.abc import Sequence
from itertools import combinations, pairwise

import cv2
import numpy as np
from skimage.morphology import skeletonize

from .outlines import Outline, disc
from .text import Line, Pixels, Rect, window

_FAINTEST = 18


def ink_of(image: Pixels, boxes: Sequence[Outline], lines: Sequence[Line], em: float) -> Pixels:
    """What stands out from the paper near it, and is not far fainter than the arrows are."""
    small = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_NEAREST)
    usual_paper = np.median(small[::4, ::4], axis=(0, 1)).tolist()
    for box in boxes:  # Or the paper between two filled boxes would be taken for ink.
        cv2.fillConvexPoly(small, box.hull // 2, usual_paper)
    paper = cv2.resize(cv2.medianBlur(small, round(0.9 * em) | 1), image.shape[1::-1])
    contrast = np.maximum.reduce(cv2.split(cv2.absdiff(image, paper)))
    # Arrows are what lies beside boxes. A grid or ruled lines are there too, and are fainter.
    near = np.zeros_like(contrast)
    for reach, value in ((1.5 * em, 1), (0.35 * em, 0)):
        for box in boxes:
            cv2.polylines(near, [box.hull], True, (value,), round(2 * reach))
    for box in boxes:
        cv2.fillConvexPoly(near, box.hull, (0,))
    for line in lines:
        near[window(line.rect, 2)] = 0
    drawn = contrast[(near > 0) & (contrast > _FAINTEST)]
    usual = np.percentile(drawn, 95) if drawn.size else 0
    ink = (contrast > max(0.33 * usual, _FAINTEST)).astype(np.uint8)
    specks = _specks(ink, em)
    for line in lines:
        specks[window(line.rect)] = 0
    return ink & ~specks


def _specks(ink: Pixels, em: float) -> Pixels:
    """The dots of a canvas stand farther apart than those of a dotted line."""
    _, marks, stats, _ = cv2.connectedComponentsWithStats(ink)
    specks = (stats[:, 2:4].max(axis=1) <= 0.2 * em + 1)[marks].astype(np.uint8)
    _, groups, stats, _ = cv2.connectedComponentsWithStats(cv2.dilate(specks, disc(0.2 * em)))
    return specks & (stats[:, 2:4].max(axis=1) < 0.8 * em)[groups]


def erase_text(ink: Pixels, covered: Pixels, lines: Sequence[Line], em: float) -> list[Line]:
    """Erase the marks that lie wholly within a line of text. Returns the lines that had their
    own marks, since OCR takes some arrowheads for letters."""
    real = []
    for line in lines:
        place = window(line.rect, 0.15 * em + 1)
        part, at_box = ink[place], cv2.dilate(covered[place], disc(1)) > 0
        _, marks = cv2.connectedComponents(part)
        outer = np.concatenate([marks[0], marks[-1], marks[:, 0], marks[:, -1], marks[at_box]])
        own = (marks > 0) & ~np.isin(marks, outer)
        if own.sum() > 0.25 * part.sum():
            letters = np.flatnonzero(own.any(axis=0)) + place[1].start
            crossed = np.flatnonzero((part & ~own)[len(part) // 2]) + place[1].start
            real += _split(line, letters, crossed, em)
        part[own] = 0
    return real


def _split(line: Line, letters: Pixels, crossed: Pixels, em: float) -> list[Line]:
    """OCR joins the labels of arrows that run side by side. They part at a wide gap between the
    columns that have `letters`, or at one that is `crossed` by an arrow."""
    left, top, right, bottom = line.rect
    letters = letters[(left <= letters) & (letters <= right)]
    spaces = [n for n, char in enumerate(line.text) if char in " /|\\"]
    wide = max(0.5 * em, 1.4 * (right - left) / len(line.text))
    for end, start in pairwise(letters.tolist() if spaces else ()):
        is_crossed = start - end > 0.25 * em and ((end < crossed) & (crossed < start)).any()
        if start - end > wide or is_crossed:
            share = ((end + start) / 2 - left) / (right - left)
            at = min(spaces, key=lambda n: abs((n + 0.5) / len(line.text) - share))
            rest = Line(line.text[at + 1 :], (start, top, right, bottom))
            first = Line(line.text[:at], (left, top, end, bottom))
            return [first, *_split(rest, letters, crossed, em)]
    return [line]


def cover(ink: Pixels, boxes: Sequence[Outline], em: float) -> Pixels:
    """The pixels of the boxes, with their drawn outlines, however thick or doubled."""
    covered = np.zeros_like(ink)
    reach = round(0.5 * em) + 2
    for box in boxes:
        part = window(box.rect, reach + 2)
        outside = np.ones_like(ink[part])
        cv2.fillConvexPoly(outside, box.hull - (part[1].start, part[0].start), (0,))
        distance = cv2.distanceTransform(outside, cv2.DIST_L2, 5)
        rings = np.ceil(distance).astype(int).ravel()
        inked = np.bincount(rings, ink[part].ravel()) / np.maximum(np.bincount(rings), 1)
        width = max(np.flatnonzero(inked[: reach + 1] > 0.6), default=0)
        while width < reach and inked[width + 1] > 0.12:
            width += 1
        covered[part] |= distance <= max(width, 1) + 1.5
        if box.shape == "diamond":  # The drawn points of a flat one reach far beyond its inside.
            centre = np.reshape(box.rect, (2, 2)).mean(axis=0)
            grown = centre + (box.hull - centre) * (1 + (width + 1) / max(box.depth(centre), 1))
            cv2.fillConvexPoly(covered, grown.round().astype(np.int32), (1,))
    return covered


def close_gaps(
    ink: Pixels, clearance: Pixels, frames: Sequence[Outline], labels: Sequence[Rect], em: float
) -> Pixels:
    """Join the ends of lines across dashes, frames and labels. `clearance` is each pixel's
    distance from the nearest box."""
    joined = ink.copy()
    curves = thin(ink)
    # A short spur beside a box is the barb of a head.
    barbs = cv2.dilate(curves & (neighbours(curves) > 2) & (clearance < em), disc(0.4 * em))
    for at in _ends(curves, (clearance > 0.25 * em) & (barbs == 0)):
        at_frame = any(abs(frame.depth(at)) < 0.1 * em + 5 for frame in frames)
        if not at_frame and any(distance(rect, at)[0] == 0 for rect in labels):
            continue  # It may be the end of a letter that touches a line.
        for other in _across(ink, at, round(0.5 * em) + (14 if at_frame else 1)):
            cv2.line(joined, at, other, (1,), 2)
    loose = _ends(thin(joined), clearance > 0.5 * em)
    for rect in labels:
        near = {at: _heading(joined, at, em) for at in loose if distance(rect, at).min() < 0.9 * em}
        pairs = [(_facing(a, b, near, rect), a, b) for a, b in combinations(near, 2)]
        for facing, a, b in sorted(pairs, reverse=True):
            if facing > 0.6 and a in near and b in near:
                cv2.line(joined, a, b, (1,), 2)
                del near[a], near[b]
    return joined


def fill_heads(ink: Pixels, em: float) -> Pixels:
    """Fill small holes, such as that of a hollow arrowhead."""
    _, holes, stats, _ = cv2.connectedComponentsWithStats(1 - ink, connectivity=4)
    is_small = (stats[:, 4] < 0.2 * em * em) & (stats[:, 2:4].max(axis=1) < 0.8 * em)
    return ink | is_small[holes]


def distance(rect: Rect, points: Pixels | tuple[int, int]) -> Pixels:
    """Of each point from a rectangle."""
    at = np.atleast_2d(points)
    return np.hypot(*np.maximum(np.maximum(rect[:2] - at, at - rect[2:]), 0).T)


def thin(ink: Pixels) -> Pixels:
    return skeletonize(ink > 0).astype(np.uint8)


def neighbours(curves: Pixels) -> Pixels:
    """For each pixel of a thinned line, how many others it touches."""
    return cv2.boxFilter(curves, -1, (3, 3), normalize=False, borderType=0) - curves


def _ends(curves: Pixels, where: Pixels) -> list[tuple[int, int]]:
    ys, xs = np.nonzero(curves & (neighbours(curves) < 2) & where)
    return list(zip(xs.tolist(), ys.tolist(), strict=True))


def _marks(ink: Pixels, at: tuple[int, int], reach: int) -> tuple[Pixels, list[Pixels]]:
    """The pixels near a point, as offsets: those of its own mark, and of each other mark."""
    part = window((*at, *at), reach)
    count, marks = cv2.connectedComponents(ink[part])
    origin = np.array([at[0] - part[1].start, at[1] - part[0].start])
    offsets = [np.argwhere(marks == mark)[:, ::-1] - origin for mark in range(1, count)]
    return offsets.pop(marks[origin[1], origin[0]] - 1), offsets


def _heading(ink: Pixels, at: tuple[int, int], em: float) -> Pixels:
    """The way that a line is going where it ends."""
    behind = _marks(ink, at, round(0.6 * em))[0].mean(axis=0)
    return -behind / max(np.hypot(*behind), 1)


def _across(ink: Pixels, at: tuple[int, int], reach: int) -> list[tuple[int, int]]:
    """Where a line goes on after a short gap. A dot has no direction, and gets two neighbours."""
    own, others = _marks(ink, at, reach)
    behind = own.mean(axis=0)
    is_dot = np.hypot(*behind) < 1
    found = []
    for offsets in others:
        far = np.hypot(*offsets.T)
        ahead = is_dot | (-offsets @ behind > 0.6 * far * np.hypot(*behind))
        if (usable := ahead & (far <= reach)).any():
            x, y = offsets[usable][far[usable].argmin()].tolist()
            found.append((far[usable].min(), (at[0] + x, at[1] + y)))
    return [point for _, point in sorted(found)[: 1 + int(is_dot)]]


def _facing(
    a: tuple[int, int], b: tuple[int, int], headings: dict[tuple[int, int], Pixels], label: Rect
) -> float:
    """1 if two ends point at each other across a label."""
    way = np.subtract(b, a)
    if distance(label, a + way / 2)[0] > 0:
        return 0
    return float(min(headings[a] @ way, -headings[b] @ way) / np.hypot(*way))


def rim(covered: Pixels) -> Pixels:
    return covered - cv2.erode(covered, disc(2))
