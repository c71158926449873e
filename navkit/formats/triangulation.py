"""Splits the many-sided faces of OBJ and `.mesh` files into triangles.

Convex faces, which are nearly all, become fans, in one pass over arrays. The others go through
ear clipping. A library could do that, but its choice of diagonals would change with its version,
and on a face that is not flat the diagonals decide the heights.
"""

import bisect
import collections
from collections.abc import Iterator

import numpy as np

from navkit.errors import FormatError
from navkit.geometry.arguments import FloatArray, IntArray

NO_HUB = -1
MAX_TESTS_PER_CORNER = 1000  # keeps the time linear in the file, whatever shape a face has


def triangulate(vertices: FloatArray, corners: IntArray, counts: IntArray) -> IntArray:
    """The (n, 3) triangles of some faces, as indexes of the 2D or 3D `vertices`.

    `corners` holds each face's vertex indexes, one face after another, and `counts` says how many
    each has: three or more. Triangles wind as their face does.
    """
    if len(corners) == 3 * len(counts):
        return corners.reshape(-1, 3)
    ends = np.cumsum(counts, dtype=np.intp)
    starts, face_of = ends - counts, np.repeat(np.arange(len(counts), dtype=np.intp), counts)
    after = np.arange(1, len(corners) + 1, dtype=np.intp)
    after[ends - 1] = starts
    points = _flattened(vertices[corners] - vertices[corners[starts]][face_of], after, face_of)
    hubs = _fan_hubs(points, after, face_of)
    hubs[counts == 3] = starts[counts == 3]
    is_fan, hub_of = hubs != NO_HUB, hubs[face_of]
    everyone = np.arange(len(corners), dtype=np.intp)
    spokes = np.flatnonzero((hub_of != NO_HUB) & (hub_of != everyone) & (hub_of != after))
    fans = np.column_stack([hub_of[spokes], spokes, after[spokes]])
    ears = [
        start + corner
        for start, end in zip(starts[~is_fan].tolist(), ends[~is_fan].tolist(), strict=True)
        for triangle in _EarClipper(points[start:end].tolist()).triangles()
        for corner in triangle
    ]
    return np.asarray(corners[np.concatenate([fans, np.array(ears, np.intp).reshape(-1, 3)])])


def _fan_hubs(points: FloatArray, after: IntArray, face_of: IntArray) -> IntArray:
    """For each convex face, the first corner from which a fan has no flat triangle, or `NO_HUB`."""
    before = np.empty_like(after)
    before[after] = np.arange(len(after))
    out = points[after] - points
    into = out[before]
    turns, is_onward = _cross(into, out), into[:, 0] * out[:, 0] + into[:, 1] * out[:, 1] > 0
    is_convex = np.bincount(face_of, (turns < 0) | ((turns == 0) & ~is_onward)) == 0
    able = np.flatnonzero(is_convex[face_of] & (turns[before] > 0) & (turns[after] > 0))
    faces, firsts = np.unique(face_of[able], return_index=True)
    hubs = np.full(len(is_convex), NO_HUB, np.intp)
    hubs[faces] = able[firsts]
    return hubs


def _cross(first: FloatArray, second: FloatArray) -> FloatArray:
    return np.asarray(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0])


def _flattened(points: FloatArray, after: IntArray, face_of: IntArray) -> FloatArray:
    """Each face as seen along the axis that it faces most, from the side where it turns left."""
    planes = np.array([(0, 1), (1, 2), (2, 0)] if points.shape[1] == 3 else [(0, 1)], np.intp)
    views = (points[:, plane] for plane in planes)
    areas = np.array([np.bincount(face_of, _cross(view, view[after])) for view in views])
    best = np.abs(areas).argmax(axis=0)[face_of]
    axes = np.where(areas[best, face_of, None] < 0, planes[best, ::-1], planes[best])
    return np.take_along_axis(points, axes, axis=1)


class _EarClipper:
    """Cuts a polygon that turns left into triangles, one ear at a time.

    An ear is a corner whose triangle with its two neighbours holds no other corner. A corner in
    the middle of a straight side is kept, because the face beyond that side may end there.
    """

    def __init__(self, points: list[list[float]]) -> None:
        count = len(points)
        self._points = points
        self._before = [count - 1, *range(count - 1)]
        self._after = [*range(1, count), 0]
        self._remains, self._count = [True] * count, count
        self._left_over = list(range(count))  # the corners that remained when ears last ran out
        self._untested = collections.deque(range(count))
        self._tests_left = MAX_TESTS_PER_CORNER * count
        # Sorted along each axis, to find the corners near an ear without looking at them all.
        self._sorted = []
        for values in zip(*points, strict=True):
            order = sorted(range(count), key=values.__getitem__)
            self._sorted.append((order, [values[corner] for corner in order]))

    def triangles(self) -> Iterator[tuple[int, int, int]]:
        """Its triangles, as indexes of its points."""
        self._drop_spikes(list(range(self._count)))
        while self._count >= 3:
            b = self._next_ear()
            if self._turn(b)[0] > 0:
                yield self._before[b], b, self._after[b]
            self._drop_spikes(self._drop(b))

    def _next_ear(self) -> int:
        while self._untested:
            b = self._untested.popleft()
            if self._remains[b] and self._turn(b)[0] > 0 and self._is_empty(b):
                return b
        # The face touches or crosses itself. Cutting off its least corner changes it least.
        self._spend(self._count)
        self._left_over = [b for b in self._left_over if self._remains[b]]
        return min(self._left_over, key=lambda b: abs(self._turn(b)[0]))

    def _spend(self, tests: int) -> None:
        self._tests_left -= tests
        if self._tests_left < 0:
            raise FormatError(
                f"a face of {len(self._points):,} corners is over the limit of what navkit splits; "
                "export it as triangles"
            )

    def _turn(self, b: int) -> tuple[float, float]:
        """The cross product and the dot product of the two sides that meet at a corner."""
        (ax, ay), (bx, by), (cx, cy) = self._tips(b)
        ux, uy, vx, vy = bx - ax, by - ay, cx - bx, cy - by
        return ux * vy - uy * vx, ux * vx + uy * vy

    def _tips(self, b: int) -> tuple[list[float], ...]:
        return self._points[self._before[b]], self._points[b], self._points[self._after[b]]

    def _drop(self, b: int) -> list[int]:
        """Take a corner out, and return its neighbours: only they can have become ears."""
        a, c = self._before[b], self._after[b]
        self._after[a], self._before[c], self._remains[b] = c, a, False
        self._count -= 1
        self._untested += (a, c)
        return [a, c]

    def _drop_spikes(self, corners: list[int]) -> None:
        """A repeated corner, or one where the outline doubles back, would make false ears."""
        while corners and self._count > 3:
            if self._remains[b := corners.pop()]:
                cross, dot = self._turn(b)
                if cross == 0 and dot <= 0:
                    corners += self._drop(b)

    def _is_empty(self, b: int) -> bool:
        """Whether no other corner lies in the triangle of this one and its neighbours."""
        (ax, ay), (bx, by), (cx, cy) = tips = self._tips(b)
        spans = [
            (order, bisect.bisect_left(values, min(ends)), bisect.bisect_right(values, max(ends)))
            for (order, values), ends in zip(self._sorted, zip(*tips, strict=True), strict=True)
        ]
        order, first, stop = min(spans, key=lambda span: span[2] - span[1])
        self._spend(stop - first)
        for corner in order[first:stop]:
            x, y = point = self._points[corner]
            if (
                self._remains[corner]
                and (bx - ax) * (y - ay) >= (by - ay) * (x - ax)
                and (cx - bx) * (y - by) >= (cy - by) * (x - bx)
                and (ax - cx) * (y - cy) >= (ay - cy) * (x - cx)
                # A face with a hole passes through some points twice.
                and (point not in tips or self._leads_into(corner, tips))
            ):
                return False
        return True

    def _leads_into(self, corner: int, tips: tuple[list[float], ...]) -> bool:
        """For a corner that lies on a tip of an ear, whether one of its sides enters the ear."""
        (ax, ay), (bx, by), (cx, cy) = tips
        before, point, after = self._tips(corner)
        return point == tips[1] and any(
            (bx - ax) * (y - ay) > (by - ay) * (x - ax)
            and (cx - bx) * (y - by) > (cy - by) * (x - bx)
            for x, y in (before, after)
        )
