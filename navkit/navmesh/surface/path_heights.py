"""Gives a path its heights, and an extra point wherever its slope changes."""

import cython

from navkit.geometry.arrays import IntList, VecList, zeroed
from navkit.geometry.half_edges import face_of
from navkit.geometry.positions import lerp_position
from navkit.geometry.records import Position, PositionArray, Strip, Vec
from navkit.geometry.sweeps import strip_around, strip_coordinates
from navkit.geometry.vectors import along, distance, lerp, manhattan_norm, sub
from navkit.map.query.height_profile import HeightProfile
from navkit.map.query.link_nodes import LinkNodes
from navkit.map.records import LinkNode, Location
from navkit.native import (
    Address,
    Bool,
    bytes_at,
    f64,
    fabs,
    i32,
    kernel,
    reserve,
)
from navkit.navmesh.records import NO_STEP, WALL
from navkit.navmesh.surface.height_query import HeightQuery
from navkit.navmesh.triangles import DETAIL_TOLERANCE, TriangleMesh, has_ledges
from navkit.search.heap import Heap

MIN_KINK = 0.01  # as a share of the detail mesh's `slack`: a smaller kink gets no point


@kernel
class PathHeights:
    """Follows each leg of a path over the detail mesh.

    The path of a point may run along a ledge, and then only its corridor tells on which side.
    """

    mesh: TriangleMesh
    height_query: HeightQuery
    cells: IntList  # the path's corridor
    minds_ledges: Bool  # false for a body with a radius, which keeps clear of them
    leg: Strip  # the one in hand
    first: i32  # the index of the leg's first entry in `places`
    portals: IntList  # those of the detail mesh that the leg crosses, the last first
    crossings: Heap  # used instead if in doubt: the faces met, by their distance along the leg
    cursor: i32  # the index in `cells` that the path has reached
    last_cell: i32  # the last index in `cells` of the walk in hand
    face: i32  # the detail face at the latest bend
    places: PositionArray  # the output
    count: i32  # how many of those there are
    bends: IntList  # the output: for each point of the flat path, its index in `places`

    def __init__(self, mesh: TriangleMesh, height_query: HeightQuery) -> None:
        self.mesh, self.height_query = mesh, height_query
        self.places, self.bends = zeroed("Position", 64), IntList(64)
        self.portals, self.crossings = IntList(), Heap()

    @kernel(gil=True)
    def height_profile(
        self, walks: LinkNodes, points: VecList, cells: IntList, radius: f64
    ) -> HeightProfile:
        """A walk is the part of a path between two links. The walks come last first."""
        self.cells, self.count, self.bends.count = cells, 0, 0
        self.minds_ledges = radius == 0 and has_ledges(self.mesh)
        for index in range(walks.count - 1, -1, -1):
            self._add_walk(walks.items[index], points)
        start = cython.cast(Address, cython.address(self.places[0]))
        places = bytes_at(start, self.count * cython.sizeof(Position))
        return HeightProfile(places, self.bends.packed(0, self.bends.count))

    @kernel(gil=True)
    def _add_walk(self, walk: LinkNode, points: VecList) -> None:
        """Add one walk, from its `entrance` over its ranges of the points and the cells."""
        self.cursor, self.last_cell = walk.first_cell, walk.stop_cell - 1
        self.face = self.height_query.face_under(self.mesh, walk.entrance)
        before = walk.entrance.point
        for index in range(walk.first_point, walk.stop_point):
            point = points.items[index]
            self._add_leg(before, point)
            self.bends.push(self.count - 1)
            before = point

    @kernel(gil=True)
    def _add_leg(self, start: Vec, end: Vec) -> None:
        self.leg = strip_around(start, end, self.height_query.detail.mesh.tolerance)
        self.first = self.count
        if self._list_portals(end):
            self._add_portals()
        else:
            self._add_crossings(end)
        self._add(end, self.face)
        if self.minds_ledges and self._follow_corridor_to(end):
            self._turn_at(end)

    @kernel
    def _list_portals(self, end: Vec) -> Bool:
        """False if the leg strays off the detail mesh by rounding, or may be on a ledge."""
        if not self.height_query.follow_line(self.face, self.leg.origin, end):
            return False
        is_uncertain: Bool = self._is_on_border(self.face)
        self.portals.count, step = 0, self.height_query.line.step
        while step != NO_STEP:
            crossed = self.height_query.line.parents.steps[step]
            self.portals.push(crossed.edge)
            is_uncertain |= self._is_on_border(face_of(crossed.edge))
            step = crossed.previous
        return not is_uncertain

    @kernel(gil=True)
    def _add_portals(self) -> None:
        while self.portals.count > 0:
            portal = self.portals.pop()
            run, self.face = self._run_to(portal), face_of(portal)
            if run > 0:
                self._add(along(self.leg.origin, self.leg.axis, run), self.face)

    @kernel(gil=True)
    def _add_crossings(self, end: Vec) -> None:
        """Add the points where the leg meets the edges of any face that touches it."""
        flood = self.height_query.flood
        is_uncertain: Bool = False
        for index in range(flood.cover_ahead(self.face, self.leg)):
            face = flood.faces.items[index]
            is_uncertain |= self._is_on_border(face)
            for edge in range(3 * face, 3 * face + 3):
                run = self._run_to(edge)
                if run > 0:
                    self.crossings.push(run, face)
        last = self.height_query.nearest_gathered(end)
        while self.crossings.count > 0:
            point = along(self.leg.origin, self.leg.axis, self.crossings.least_key())
            face = self.crossings.pop()
            self._add(point, self._face_at(point, face) if is_uncertain else face)
        self.face = self._face_at(end, last) if is_uncertain else last

    @kernel(inline=True)
    def _run_to(self, edge: i32) -> f64:
        """How far along the leg the edge meets it; 0 unless at one point, between its ends."""
        a = strip_coordinates(self.leg, self.height_query.detail.mesh.start(edge))
        b = strip_coordinates(self.leg, self.height_query.detail.mesh.end(edge))
        margin, run = self.leg.margin, 0.0
        if min(fabs(a.y), fabs(b.y)) > margin:
            run = lerp(a, b, a.y / (a.y - b.y)).x if (a.y > 0) != (b.y > 0) else 0.0
        elif max(fabs(a.y), fabs(b.y)) > margin:
            run = a.x if fabs(a.y) <= margin else b.x
        return run if margin < run < self.leg.length - margin else 0.0

    @kernel(inline=True)
    def _is_on_border(self, face: i32) -> Bool:
        """Whether the leg is in line with a side of the face that may be a ledge."""
        for edge in range(3 * face, 3 * face + 3 * self.minds_ledges):
            if self.height_query.detail.mesh.edges[edge].twin == WALL:
                a = strip_coordinates(self.leg, self.height_query.detail.mesh.start(edge))
                b = strip_coordinates(self.leg, self.height_query.detail.mesh.end(edge))
                if max(fabs(a.y), fabs(b.y)) <= self.leg.margin:
                    return True
        return False

    @kernel
    def _face_at(self, point: Vec, face: i32) -> i32:
        """The detail face at the point according to the corridor, or else `face`."""
        if not self._follow_corridor_to(point):
            return face
        return self.height_query.face_under(
            self.mesh, Location(point, self.cells.items[self.cursor])
        )

    @kernel
    def _follow_corridor_to(self, point: Vec) -> Bool:
        for cursor in range(self.cursor, self.last_cell + 1):
            if self._touches(cursor, point):
                self.cursor = cursor
                return True
        return False

    @kernel
    def _turn_at(self, bend: Vec) -> None:
        """Move on to the last of the corridor's faces round the bend."""
        first = self.cursor
        while self.cursor < self.last_cell and self._touches(self.cursor + 1, bend):
            self.cursor += 1
        if self.cursor > first:
            self.face = self._face_at(bend, self.face)

    @kernel
    def _touches(self, cursor: i32, point: Vec) -> Bool:
        face, reach = self.cells.items[cursor], 2 * DETAIL_TOLERANCE * self.mesh.tolerance
        if not self.mesh.contains(face, point, -reach):
            return False
        return distance(self.mesh.nearest_in_face(face, point), point) <= reach

    @kernel(gil=True)
    def _add(self, point: Vec, face: i32) -> None:
        """Add a point. It replaces the leg's previous point if the slope does not change there."""
        place = Position(point, self.height_query.detail.footing(face, point).height)
        if self.count > max(self.first, 1):
            before, last = self.places[self.count - 2], self.places[self.count - 1]
            share = manhattan_norm(sub(last.point, before.point)) / (
                manhattan_norm(sub(point, before.point)) + self.mesh.tolerance
            )
            kink = fabs(lerp_position(before, place, share).height - last.height)
            self.count -= kink <= MIN_KINK * self.height_query.detail.slack
        reserve(self.places, self.count + 1)
        self.places[self.count] = place
        self.count += 1
