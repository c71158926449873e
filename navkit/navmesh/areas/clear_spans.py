"""Finds the part of a portal where a body is clear of the walls.

A search that prices the ground must keep to those parts. Otherwise a cheap strip beside a wall
would lure it, though the body's centre can never be there.
"""

import cython

from navkit.geometry.half_edges import face_of, next_edge
from navkit.geometry.records import Strip, Vec
from navkit.geometry.sweeps import strip_around, strip_coordinates
from navkit.geometry.vectors import cross, dot, lerp, norm, sub
from navkit.native import INFINITY, Bool, Pointer, f64, fabs, i32, kernel, reserve, sqrt
from navkit.navmesh.areas.pieces import PieceMesh
from navkit.navmesh.areas.records import OTHER_BODIES, ClearEnd
from navkit.navmesh.areas.tile_cutter import comes_before
from navkit.navmesh.wall_query import MeshWallQuery


@kernel
def covered_range(start: Vec, end: Vec, radius: f64) -> tuple[f64, f64]:
    """The range of the x axis that is within the radius of a segment. It may be empty."""
    low, high = INFINITY, -INFINITY
    span = sub(end, start)
    for turn in range(2):
        corner = end if turn else start
        if fabs(corner.y) < radius:
            half = sqrt(radius * radius - corner.y * corner.y)
            low, high = min(low, corner.x - half), max(high, corner.x + half)
        if span.y != 0:  # where the axis crosses a line beside the segment
            x = (cross(start, span) + (radius if turn else -radius) * norm(span)) / span.y
            if 0 <= dot(sub(Vec(x, 0), start), span) <= dot(span, span):
                low, high = min(low, x), max(high, x)
    return low, high


@kernel
class ClearSpans:
    """The portals of a `PieceMesh`, as one body finds them. The mesh keeps what is measured."""

    mesh: PieceMesh
    wall_query: MeshWallQuery  # on the pieces
    radius: f64
    width: f64  # the narrowest portal that the body can pass

    def __init__(self, mesh: PieceMesh) -> None:
        self.mesh, self.wall_query = mesh, MeshWallQuery(mesh, mesh.source_query.tree)

    @kernel(inline=True)
    def set_radius(self, radius: f64) -> None:
        self.radius, self.width = radius, self.mesh.min_portal_width(radius)

    @kernel(inline=True)
    def is_open(self, edge: i32) -> Bool:
        """Whether the body can cross an edge of a complete piece. Ask before `start` or `end`."""
        if self.mesh.edges[edge].width < self.width:
            return False
        return self.inset(edge) <= 1

    @kernel(inline=True)
    def inset(self, edge: i32) -> f64:
        """The share of an edge, from its start, that is too near a wall."""
        return 0.0 if self.radius == 0 else self._measured(edge).inset

    @kernel(inline=True)
    def start(self, edge: i32) -> Vec:
        """The first point of an open edge where the body fits."""
        return self.mesh.corner(edge) if self.radius == 0 else self._measured(edge).point

    @kernel(inline=True)
    def end(self, edge: i32) -> Vec:
        if self.radius == 0:
            return self.mesh.corner(next_edge(edge))
        return self._measured(self.mesh.edges[edge].twin).point

    @kernel(inline=True)
    def _measured(self, edge: i32) -> Pointer[ClearEnd]:
        if self.mesh.spans[edge].radius != self.radius:
            self._recall(edge)
        return cython.address(self.mesh.spans[edge])

    @kernel
    def _recall(self, edge: i32) -> None:
        """Bring back what has been set aside for this body, or else measure the portal."""
        first, count = OTHER_BODIES * edge, self.mesh.spans[edge].set_aside
        for index in range(first, first + count):
            kept = self.mesh.other_spans[index]
            if kept.radius == self.radius:
                self.mesh.other_spans[index], kept.set_aside = self.mesh.spans[edge], count
                self.mesh.spans[edge] = kept
                return
        self._measure(edge)

    @kernel
    def _store(self, edge: i32, point: Vec, inset: f64) -> None:
        last = self.mesh.spans[edge]
        if last.radius not in (0, self.radius):
            reserve(self.mesh.other_spans, OTHER_BODIES * (edge + 1))
            last.set_aside = min(last.set_aside + 1, OTHER_BODIES)
            self.mesh.other_spans[OTHER_BODIES * edge + last.set_aside - 1] = last
        self.mesh.spans[edge] = ClearEnd(point, self.radius, inset, last.set_aside)

    @kernel
    def _measure(self, edge: i32) -> None:
        twin = self.mesh.edges[edge].twin
        if comes_before(self.mesh.end(edge), self.mesh.start(edge)):
            edge, twin = twin, edge
        start, end = self.mesh.corner(edge), self.mesh.corner(twin)
        line = strip_around(start, end, self.radius)
        self.wall_query.gather(face_of(edge), line)
        low = self._first_clear(line) / line.length
        back = self._first_clear(strip_around(end, start, self.radius)) / line.length
        closed = 0.0 if low <= 1 and back <= 1 else INFINITY
        self._store(edge, lerp(start, end, low), low + closed)
        self._store(twin, lerp(end, start, back), back + closed)

    @kernel
    def _first_clear(self, line: Strip) -> f64:
        """How far along the line the body is first clear of the gathered walls."""
        reached, radius = 0.0, self.radius - 1.5 * self.mesh.tolerance
        has_moved: Bool = True
        while has_moved and reached <= line.length:
            has_moved = False
            for index in range(self.wall_query.walls.count):
                wall = self.wall_query.walls.items[index]
                start, end = strip_coordinates(line, wall.start), strip_coordinates(line, wall.end)
                low, high = covered_range(start, end, radius)
                if low < reached < high:
                    reached, has_moved = high, True
        return reached
