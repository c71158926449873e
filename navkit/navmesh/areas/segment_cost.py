"""Prices pieces, and straight lines across them, under one query filter."""

import cython

from navkit.geometry.half_edges import face_of
from navkit.geometry.records import Strip, Vec
from navkit.geometry.sweeps import strip_around, strip_coordinates
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Pointer, f64, fabs, i32, i64, kernel
from navkit.navmesh.areas.pieces import PieceMesh
from navkit.navmesh.areas.rates import Rates
from navkit.navmesh.records import WALL
from navkit.navmesh.wall_query import MeshWallQuery


@kernel
class SegmentCost:
    """A mesh of pieces together with their rates."""

    mesh: PieceMesh
    rates: Rates
    wall_query: MeshWallQuery  # floods over the pieces

    def __init__(self, mesh: PieceMesh) -> None:
        self.mesh, self.wall_query = mesh, MeshWallQuery(mesh, mesh.source_query.tree)

    @kernel(inline=True)
    def rate(self, piece: i64) -> f64:
        """The cost of a unit of length in the piece."""
        return self.rates.of(cython.address(self.mesh.pieces[piece]))

    @kernel
    def line_cost(self, start: Pointer[Location], end: Vec) -> f64:
        """The cost of a line that crosses no wall. Moves `start`, on a piece, to the line's end."""
        strip = strip_around(start.point, end, 8 * self.mesh.tolerance)
        self.wall_query.gather(start.cell, strip)
        cost = strip.length
        for index in range(self.wall_query.gathered.count):
            cost += self._surcharge(self.wall_query.gathered.items[index], strip)
        piece = self.wall_query.gathered_cell(end)
        start.point = end
        if piece != NOWHERE:
            start.cell = piece
        return max(cost, 0.0)

    @kernel
    def _surcharge(self, piece: i32, strip: Strip) -> f64:
        """What the line pays in this piece beyond its length.

        A line along a border pays the cheaper side's rate. If the rates are equal, each counts
        half.
        """
        extra = self.rate(piece) - 1
        if extra == 0:
            return 0
        first, last = INFINITY, -INFINITY
        for edge in range(3 * piece, 3 * piece + 3):
            a = strip_coordinates(strip, self.mesh.start(edge))
            b = strip_coordinates(strip, self.mesh.end(edge))
            if fabs(a.y) <= strip.margin:
                first, last = min(first, a.x), max(last, a.x)
                if fabs(b.y) <= strip.margin:
                    extra = self._share_along(edge)
            elif fabs(b.y) > strip.margin and a.y * b.y < 0:
                crossing = a.x + (b.x - a.x) * a.y / (a.y - b.y)
                first, last = min(first, crossing), max(last, crossing)
        return extra * max(min(last, strip.length) - max(first, 0.0), 0.0)

    @kernel(inline=True)
    def _share_along(self, edge: i32) -> f64:
        twin, rate = self.mesh.edges[edge].twin, self.rate(face_of(edge))
        other = INFINITY if twin == WALL else self.rate(face_of(twin))
        return rate - 1 if rate < other else (rate - 1) / 2 if rate == other else 0.0
