"""The boxes and frames of a picture: regular, closed shapes with text inside."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

from ..chart import Shape
from .text import Line, Pixels, Rect, around, window

_CONTRASTS = (90, 40, 16, 7, 3)
"""An outline may be black on white beside ruled lines, or only a card's shade on a canvas."""
_SOLID, _SYMMETRIC = 0.92, 0.86


@dataclass(eq=False)
class Outline:
    hull: Pixels
    """Its corners, just inside the drawn line."""
    shape: Shape
    quality: float = 1.0

    @property
    def rect(self) -> Rect:
        left, top, width, height = cv2.boundingRect(self.hull)
        return left, top, left + width, top + height

    @property
    def area(self) -> float:
        return cv2.contourArea(self.hull)

    def depth(self, point: Sequence[float] | Pixels) -> float:
        """How far inside a point is; negative outside."""
        return cv2.pointPolygonTest(self.hull, (float(point[0]), float(point[1])), True)

    def holds(self, other: "Outline") -> bool:
        return other.area < 0.85 * self.area and all(self.depth(at) > 2 for at in other.hull)

    def touches(self, other: "Outline", gap: float) -> bool:
        (a, b, c, d), (e, f, g, h) = self.rect, other.rect
        if max(a - g, e - c, b - h, f - d) > gap:
            return False
        pairs = (self, other), (other, self)
        return any(one.depth(at) > -gap for one, two in pairs for at in two.hull) or bool(
            cv2.intersectConvexConvex(self.hull, other.hull)[0]
        )


def disc(radius: float) -> Pixels:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius) + 1,) * 2)


def find_outlines(image: Pixels, lines: Sequence[Line], em: float) -> list[Outline]:
    """Arrows enclose areas too. Such an area lies against the boxes that they join, and is less
    regular than they are."""
    kept: list[Outline] = []
    found = sorted(_candidates(image, lines, em), key=lambda one: -one.quality)
    for one in found:
        others = (other for other in kept if not one.holds(other) and not other.holds(one))
        if not any(one.touches(other, 0.3 * em + 2) for other in others):
            kept.append(one)
    return [one for one in kept if one.shape == "box" or not any(map(one.holds, kept))]


def _candidates(image: Pixels, lines: Sequence[Line], em: float) -> Iterator[Outline]:
    steps = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    contrast = np.maximum.reduce(cv2.split(steps))
    height, width = contrast.shape
    seen = set()
    # The last pass closes the gaps of a dashed or hand-drawn outline.
    for least, gap in (*((least, 0) for least in _CONTRASTS), (60, round(0.16 * em))):
        edges = cv2.dilate((contrast > least).astype(np.uint8), disc(gap))
        _, areas, stats, _ = cv2.connectedComponentsWithStats(1 - edges, connectivity=4)
        for line in lines:
            counts = np.bincount(areas[window(line.rect, gap + 2)].ravel(), minlength=2)
            area = counts[1:].argmax() + 1
            x, y, w, h = key = tuple(map(int, stats[area, :4])) if counts[area] else (0, 0, 0, 0)
            if key in seen or not (x and y and x + w < width and y + h < height):
                continue
            seen.add(key)
            mask = (areas[y : y + h, x : x + w] == area).astype(np.uint8)
            mask = cv2.dilate(np.pad(mask, gap), disc(gap))
            if outline := _outline(mask, np.array([x - gap, y - gap]), lines, em):
                outline.quality -= 0.02 * bool(gap)
                yield outline


def _outline(mask: Pixels, corner: Pixels, lines: Sequence[Line], em: float) -> Outline | None:
    """The outline of an area, if it is like that of a box."""
    contour = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
    hull = cv2.convexHull(contour)[:, 0]
    outline = Outline((hull + corner).astype(np.int32), "box")
    inside = [line for line in lines if outline.depth(line.centre) > 0]
    if not inside:
        return None
    (left, top, right, bottom), (height, width) = around(inside), mask.shape
    solid: Pixels = cv2.drawContours(np.zeros_like(mask), [contour], 0, (1,), cv2.FILLED)
    convex: Pixels = cv2.fillConvexPoly(np.zeros_like(mask), hull, (1,))
    letters = np.flatnonzero((solid & ~mask).any(axis=0))
    is_tight = width < right - left + 0.15 * em and height < bottom - top + 0.3 * em
    if is_tight and (not letters.size or width - np.ptp(letters) < 0.3 * em or height < 0.7 * em):
        return None  # The backing of an arrow's label, or a hole in a letter.
    dip = _dip(solid)
    solid[:dip] = 1
    for line in inside:  # Letters that touch the outline cut into the area.
        cv2.rectangle(solid, line.rect[:2] - corner, line.rect[2:] - corner, (1,), cv2.FILLED)
    size = convex.sum()
    solidity = (solid & convex).sum() / size
    mirrored = max((convex & turned).sum() for turned in (convex[:, ::-1], convex[::-1, ::-1]))
    symmetry = mirrored / (2 * size - mirrored)
    middle = (np.array([left + right, top + bottom]) / 2 - corner) / (width, height)
    off_centre = np.abs(middle - 0.5).max()
    is_square = size > 0.9 * mask.size
    if solidity < _SOLID or symmetry < _SYMMETRIC or (off_centre > 0.2 and not is_square):
        return None
    outline.quality = 2 * solidity + symmetry - off_centre / 2
    outline.shape = "store" if dip else _shape(hull, width, height)
    if dip:  # Take in the cylinder's lid.
        lid = (hull * (1, -1) + (0, height - 1.6 * dip - 2) + corner).astype(np.int32)
        outline.hull = cv2.convexHull(np.vstack([outline.hull, lid]))[:, 0]
    return outline


def _dip(solid: Pixels) -> int:
    """How far a cylinder's lid reaches into its side, or 0 for another shape."""
    height, width = solid.shape
    columns = solid[:, [width // 40, width // 4, width // 2, 3 * width // 4, -1 - width // 40]]
    tops, bottoms = columns.argmax(axis=0), columns[::-1].argmax(axis=0)
    sags = min(tops[1:4]) - max(tops[[0, 4]]) >= 2 and min(bottoms[[0, 4]]) - bottoms[2] >= 2
    return int(tops[2]) + 1 if sags and tops[2] < height / 2 else 0


def _shape(hull: Pixels, width: int, height: int) -> Shape:
    filled, side = cv2.contourArea(hull) / (width * height), min(width, height)
    if filled < 0.62 and len(cv2.approxPolyDP(hull, 0.1 * side, True)) <= 5:
        corners = Outline(hull, "box")
        if corners.depth((width / 2, 0)) > -0.15 * side < corners.depth((0, height / 2)):
            return "diamond"
    polygon = cv2.approxPolyDP(hull, max(0.025 * side, 1.5), True)
    if len(polygon) <= 6 and cv2.contourArea(polygon) > 0.94 * cv2.contourArea(hull):
        return "data" if len(polygon) == 4 and filled < 0.88 else "box"
    outline = Outline(hull, "box")
    gaps = [-outline.depth((x, y)) for x in (0, width - 1) for y in (0, height - 1)]
    return "terminal" if np.median(gaps) > 0.165 * side else "box"


def find_rectangles(ink: Pixels, em: float) -> Iterator[Outline]:
    """Large upright rectangles. Arrows that cross a frame cut its area apart, but not its sides."""
    joined = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, np.ones((1, round(0.4 * em) | 1), np.uint8))
    level = cv2.morphologyEx(joined, cv2.MORPH_OPEN, np.ones((1, round(2 * em) | 1), np.uint8))
    bars = [bar for bar in cv2.connectedComponentsWithStats(level)[2][1:] if bar[3] < em / 2]
    tall = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, np.ones((round(0.4 * em) | 1, 1), np.uint8))
    reach = round(em)
    for (x, y, w, h, _), (other_x, low, other_w, other_h, _) in combinations(bars, 2):
        if max(abs(x - other_x), abs(x + w - other_x - other_w)) > em / 2 or low - y < 2.5 * em:
            continue
        sides = []
        for start, stop in (
            (max(x - reach, 0), x + reach // 2),
            (x + w - reach // 2, x + w + reach),
        ):
            covered = tall[y + reach : low - reach, start:stop].mean(axis=0)
            if covered.max() > 0.85:
                sides.append(start + int(covered.argmax()))
        if len(sides) == 2:
            (left, right), top, bottom = sides, y + h // 2, low + other_h // 2
            corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
            yield Outline(np.array(corners, np.int32), "frame")
