"""Follows thinned lines from box to box, through the places where they cross, fork or merge."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from .ink import neighbours
from .text import Pixels

_SHARPEST = np.radians(115)
_MOST_STEPS = 150
_AROUND = [step for step in product((-1, 0, 1), repeat=2) if step != (0, 0)]

Route = tuple[int, ...]
"""Stretches of line, in order. Stretch `n ^ 1` is stretch `n` taken backward."""


@dataclass(frozen=True)
class Curve:
    points: Pixels
    ends: tuple[int, int]
    """The knots at which it begins and ends."""


class Tangle:
    """Thinned lines as a graph: knots, where lines end or meet, and the stretches between them."""

    def __init__(
        self, curves: Pixels, at_box: Pixels, box_at: Callable[[Pixels], int | None], em: float
    ) -> None:
        """`at_box` marks the pixels beside a box, where a line ends even if it meets another."""
        self._em = em
        touching = neighbours(curves)
        special = cv2.dilate(curves & ((touching != 2) | at_box), np.ones((3, 3), np.uint8))
        _, knots, _, self.places = cv2.connectedComponentsWithStats(special & curves)
        self.boxes: dict[int, int] = {}
        """For each knot at which a line ends on a box, that box."""
        for y, x in np.argwhere(curves & ((touching < 2) | at_box)):
            if (box := box_at(np.array([x, y]))) is not None:
                self.boxes[int(knots[y, x])] = box
        self._stretches: list[Curve] = []
        self._leaving: dict[int, list[int]] = defaultdict(list)
        self._walk(curves, knots)
        self._followed: dict[int, list[tuple[float, Route]]] = {}

    def _walk(self, curves: Pixels, knots: Pixels) -> None:
        knot_at = {(x, y): int(knots[y, x]) for y, x in np.argwhere(curves).tolist()}
        left = {at for at, knot in knot_at.items() if not knot}

        def beside(at: tuple[int, int]) -> list[tuple[int, int]]:
            return [near for x, y in _AROUND if (near := (at[0] + x, at[1] + y)) in knot_at]

        for start in (at for at, knot in knot_at.items() if knot):
            for first in beside(start):
                if first not in left:
                    continue
                path = [start, first]
                while path[-1] in left:
                    left.remove(path[-1])
                    path += [at for at in beside(path[-1]) if at != path[-2]][:1]
                for way in (path, path[::-1]):
                    self._leaving[knot_at[way[0]]].append(len(self._stretches))
                    self._stretches.append(
                        Curve(np.array(way), (knot_at[way[0]], knot_at[way[-1]]))
                    )

    def curves(self, heads: Collection[int] = ()) -> list[Curve]:
        """Each stretch belongs to the curve that is found by going on as straight as can be, both
        ways. If it is known which knots are `heads`, a curve should have one."""
        found, taken = [], set[int]()
        length = [len(stretch.points) for stretch in self._stretches]
        for seed in sorted(range(0, len(length), 2), key=lambda n: -length[n]):
            if seed in taken:
                continue
            options = []
            for (one, back), (other, on) in product(self._follow(seed ^ 1), self._follow(seed)):
                route = (*(n ^ 1 for n in back[:0:-1]), *on)
                first, last = self._stretches[route[0]].ends[0], self._stretches[route[-1]].ends[1]
                is_odd = bool(heads) and (first in heads) == (last in heads)
                is_loop = self.boxes[first] == self.boxes[last]
                cost = one + other + 5.5 * is_odd + 3 * is_loop
                # From barb to barb of one head is no way back to the same box.
                is_barb = is_loop and sum(length[n] for n in route) < 2 * self._em
                if len({n // 2 for n in route}) == len(route) and not is_barb:
                    options.append((cost, route, (first, last)))
            if options:
                _, route, ends = min(options)
                new = sum(length[n] for n in route if n not in taken)
                if new >= min(1.5 * self._em, 0.6 * sum(length[n] for n in route)):
                    taken |= {way for n in route for way in (n, n ^ 1)}
                    found.append(Curve(self._points(route), ends))
        return found

    def _points(self, route: Route) -> Pixels:
        return np.concatenate([self._stretches[n].points for n in route])

    def _follow(self, first: int) -> list[tuple[float, Route]]:
        """The straightest routes that begin with a stretch and end on a box."""
        if first in self._followed:
            return self._followed[first]
        found = self._followed[first] = []
        pending: list[tuple[float, Route]] = [(0.0, (first,))]
        seen: set[int] = set()
        while pending and len(seen) < _MOST_STEPS and len(found) < 6:
            cost, route = heapq.heappop(pending)
            if route[-1] in seen:
                continue
            seen.add(route[-1])
            knot = self._stretches[route[-1]].ends[1]
            if knot in self.boxes:
                found.append((cost, route))
                continue
            for onward in self._leaving[knot]:
                if onward ^ 1 not in route and (bend := self._bend((*route, onward))) is not None:
                    heapq.heappush(pending, (bend, (*route, onward)))
        return found

    def _bend(self, route: Route) -> float | None:
        """How much a route turns at its knots, seen from near and from afar. None for a hairpin."""
        points = self._points(route)
        at = np.cumsum([len(self._stretches[n].points) for n in route[:-1]])
        total = 0.0
        for reach in (round(0.6 * self._em), round(1.8 * self._em)):
            before = (points[at] - points[np.maximum(at - reach, 0)]) @ (1, 1j)
            after = (points[np.minimum(at + reach, len(points) - 1)] - points[at]) @ (1, 1j)
            turns = np.abs(np.angle(after * before.conj()))
            turns *= np.minimum(np.minimum(abs(before), abs(after)) / (0.4 * self._em), 1)
            if reach < self._em and turns.max() > _SHARPEST:
                return None
            total += float((turns**2).sum())
        return total
