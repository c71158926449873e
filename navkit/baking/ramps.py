"""Gives the ground its heights, with a short ramp in front of each step, so that it has no jumps.

A vertex is as high as the highest face round it, so the ground is never under the scenery. The
edges that this tilts are split near the vertex, and the rest of each face stays in its plane.
"""

import numpy as np

from navkit.baking.plan_mesh import PlanMesh
from navkit.baking.polygons import PolygonMesher
from navkit.baking.primitives import height_at, lifted, no_range, range_with
from navkit.baking.records import NOTHING, Limits, RangeArray, Stop
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.arrays import zeroed
from navkit.geometry.half_edges import next_edge
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance, lerp
from navkit.native import Bool, check_signals, f64, i32, kernel

MIN_STEP = 8.0  # in snaps: a lower step needs no ramp
MAX_RAMP_SHARE = 0.45  # of an edge
KEYS_PER_EDGE = 6  # three pieces, with two sides each


@kernel
class RampBuilder:
    """Reads a `PlanMesh`, and writes the finished mesh."""

    mesh: PlanMesh
    limits: Limits
    run: f64  # the length of a ramp
    heights: RangeArray  # by vertex: those of the faces round it
    mesher: PolygonMesher

    def __init__(self, mesh: PlanMesh) -> None:
        self.mesh, self.limits, self.run = mesh, mesh.limits, mesh.limits.gap / 2
        self.heights = zeroed("Range", mesh.points.shape[0])
        for vertex in range(mesh.points.shape[0]):
            self.heights[vertex] = no_range()
        for edge in range(mesh.starts.shape[0]):
            vertex = mesh.starts[edge]
            if vertex != NOTHING:
                height = height_at(mesh.plane_of(edge), mesh.points[vertex])
                self.heights[vertex] = range_with(self.heights[vertex], height)
        keys = KEYS_PER_EDGE * mesh.starts.shape[0]
        self.mesher = PolygonMesher(keys, 2 * mesh.owners.shape[0], self.limits.rounding)

    def build(self) -> tuple[FloatArray, IntArray]:
        """The (n, 3, 3) corners of the faces, and the twin of each edge."""
        face: i32
        for face in range(self.mesh.owners.shape[0]):
            if self.mesh.starts[3 * face] != NOTHING:
                check_signals()
                for edge in range(3 * face, 3 * face + 3):
                    self._add_stops(edge)
                self.mesher.close(face)
        twins = self.mesher.twins.array()
        return self.mesher.corners.base[: len(twins)].view(np.float64).reshape(-1, 3, 3), twins

    @kernel(inline=True)
    def _is_newel(self, vertex: i32) -> Bool:
        """Whether stairs wind up round the vertex. A small hole is left there, as for a post."""
        heights = self.heights[vertex]
        return heights.high - heights.low > min(3 * self.limits.step, self.limits.height)

    @kernel(inline=True)
    def _height_on(self, edge: i32, point: Vec) -> f64:
        """The height of the higher of the edge's two faces."""
        height, twin = height_at(self.mesh.plane_of(edge), point), self.mesh.twins[edge]
        return (
            height if twin == NOTHING else max(height, height_at(self.mesh.plane_of(twin), point))
        )

    @kernel
    def _add_stops(self, edge: i32) -> None:
        """Add the edge's first vertex, and the points at which it is split."""
        start, end = self.mesh.starts[edge], self.mesh.starts[next_edge(edge)]
        if not self._is_newel(start):
            self._add(edge, self.mesh.points[start], self.heights[start].high, self._key(edge, 0))
        is_split_early: Bool = self._is_split(edge, start, end)
        is_split_late: Bool = self._is_split(edge, end, start)
        if is_split_early:
            self._add_split(edge, start, end, self._key(edge, 1 if is_split_late else 2))
        if is_split_late:
            self._add_split(
                edge, end, start, NOTHING if self._is_newel(end) else self._key(edge, 2)
            )

    @kernel(inline=True)
    def _key(self, edge: i32, piece: i32) -> i32:
        """Piece 0 starts at the edge's start, 2 ends at its end, and 1 is between two splits."""
        twin = self.mesh.twins[edge]
        if twin == NOTHING:
            return NOTHING
        if piece == 0 and not self._has_split(edge):
            piece = 1
        if edge < twin:
            return KEYS_PER_EDGE * edge + 2 * piece
        return KEYS_PER_EDGE * twin + 2 * (2 - piece) + 1

    @kernel(inline=True)
    def _has_split(self, edge: i32) -> Bool:
        start, end = self.mesh.starts[edge], self.mesh.starts[next_edge(edge)]
        return self._is_split(edge, start, end) or self._is_split(edge, end, start)

    @kernel
    def _is_split(self, edge: i32, vertex: i32, other: i32) -> Bool:
        """Whether the edge is split near its end at `vertex`."""
        heights, least = self.heights[vertex], MIN_STEP * self.limits.snap
        if heights.high - heights.low <= least:
            return False
        point = self.mesh.points[vertex]
        return self._is_newel(vertex) or (
            heights.high - self._height_on(edge, point) > least
            and distance(point, self.mesh.points[other]) > self.run
        )

    @kernel
    def _add_split(self, edge: i32, vertex: i32, other: i32, key: i32) -> None:
        near, far = self.mesh.points[vertex], self.mesh.points[other]
        point = lerp(near, far, min(self.run / distance(near, far), MAX_RAMP_SHARE))
        self._add(edge, point, self._height_on(edge, point), key)

    @kernel(inline=True)
    def _add(self, edge: i32, point: Vec, height: f64, key: i32) -> None:
        rise = height - height_at(self.mesh.plane_of(edge), point)
        self.mesher.add_stop(Stop(lifted(point, height), key, rise > MIN_STEP * self.limits.snap))
