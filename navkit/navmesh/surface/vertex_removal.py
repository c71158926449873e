"""Removes the vertices in open ground and along straight walls, which searches cannot have.

The faces round such a vertex, its fan, are taken out and the hole is filled again without it. Only
adjacency is used, so floors that overlap in plan do no harm.
"""

from navkit.geometry.arguments import FloatArray
from navkit.geometry.arrays import IntList, VecList, as_vecs, zeroed
from navkit.geometry.half_edges import face_of, next_edge, previous_edge
from navkit.geometry.records import VecArray
from navkit.geometry.vectors import straddles
from navkit.native import Bool, Ints, check_signals, f64, i32, i64, kernel
from navkit.navmesh.building.hole_filling import HoleFiller, encode_outer_twin, is_straight
from navkit.navmesh.building.refine import SHUFFLE_STRIDE
from navkit.navmesh.records import NO_VERTEX, WALL

MAX_FILLED_FAN = 32  # a wider fan is first halved by flips, since filling is at least quadratic


@kernel
class VertexRemover:
    """Works in place. A face that is no longer needed gets corners of NO_VERTEX."""

    points: VecArray
    corners: Ints  # by edge: its first vertex, as `number_fans` numbers them
    twins: Ints  # by edge
    spokes: Ints  # by vertex: an edge that starts there, which is its wall if it has one
    fan: IntList  # the edges that start at the vertex in hand
    ring: IntList  # their far vertices, which are the filler's points
    filler: HoleFiller

    def __init__(self, points: FloatArray, corners: Ints, twins: Ints, tolerance: f64) -> None:
        self.points, self.corners, self.twins = as_vecs(points), corners, twins
        self.spokes = zeroed("i32", len(points))
        self.fan, self.ring, self.filler = IntList(), IntList(), HoleFiller(VecList(), tolerance)
        for edge in range(corners.shape[0]):
            self._note_spoke(edge, True)
        for edge in range(corners.shape[0]):
            self._note_spoke(edge, twins[edge] == WALL)

    def remove_all(self) -> bool:
        """False if rounding has left a vertex in open ground."""
        count: i64 = self.points.shape[0]
        return self.remove_each([index * SHUFFLE_STRIDE % count for index in range(count)])

    def remove_each(self, waiting: list[int]) -> bool:
        """Like `remove_all`, for some of the vertices."""
        while True:
            stuck = [vertex for vertex in waiting if not self.remove(vertex)]
            if len(stuck) in (0, len(waiting)):
                return not stuck
            waiting = stuck

    @kernel
    def _note_spoke(self, edge: i32, is_wanted: Bool) -> None:
        if is_wanted:
            self.spokes[self.corners[edge]] = edge

    @kernel(public=True)
    def remove(self, vertex: i32) -> Bool:
        """Try to remove one vertex. Returns whether it is now gone, or may stay on its wall."""
        check_signals()
        is_on_wall: Bool = self.twins[self.spokes[vertex]] == WALL
        self._list_fan(vertex)
        before = self.corners[previous_edge(self.fan.items[self.fan.count - 1])]
        after, tolerance = self.ring.items[0], self.filler.tolerance
        if is_on_wall and not is_straight(
            self.points[before], self.points[vertex], self.points[after], tolerance
        ):
            return True
        while self.fan.count > MAX_FILLED_FAN and self._halve_fan():
            self._list_fan(vertex)
        if is_on_wall:
            self.ring.push(before)
            self.filler.points.push(self.points[before])
            self.filler.add_front_edge(self.fan.count, 0, WALL)
        for index in range(self.fan.count):
            beyond = self.twins[next_edge(self.fan.items[index])]
            twin: i32 = WALL if beyond == WALL else encode_outer_twin(beyond)
            self.filler.add_front_edge(index, (index + 1) % self.ring.count, twin)
        if (
            self.ring.count < 3
            or not self.filler.fill()
            or self.filler.corners.count != 3 * (self.ring.count - 2)
        ):
            return is_on_wall
        self._refill()
        return True

    @kernel
    def _list_fan(self, vertex: i32) -> None:
        self.fan.count = self.ring.count = self.filler.points.count = self.filler.front_count = 0
        edge = self.spokes[vertex]
        while edge != WALL and (self.fan.count == 0 or edge != self.spokes[vertex]):
            self.fan.push(edge)
            self.ring.push(self.corners[next_edge(edge)])
            self.filler.points.push(self.points[self.corners[next_edge(edge)]])
            edge = self.twins[previous_edge(edge)]

    @kernel
    def _halve_fan(self) -> Bool:
        """Flip away every other spoke that can be. Returns whether any was."""
        has_flipped: Bool = False
        index: i32 = 1
        while index < self.fan.count:
            is_flipped: Bool = self._flip(self.fan.items[index])
            has_flipped |= is_flipped
            index += 1 + is_flipped
        return has_flipped

    @kernel
    def _flip(self, spoke: i32) -> Bool:
        """Flip a spoke, so that its face becomes an ear outside the fan. False if that cannot be.

        The spoke before it keeps its number.
        """
        twin = self.twins[spoke]
        hub, tip = self.corners[spoke], self.corners[twin]
        before, after = self.corners[previous_edge(twin)], self.corners[previous_edge(spoke)]
        start, end = self.points[before], self.points[after]
        if not straddles(start, end, self.points[hub], self.points[tip], self.filler.tolerance):
            return False
        rim, onward = self.twins[previous_edge(twin)], self.twins[previous_edge(spoke)]
        self._join(spoke, before, rim)
        self._join(twin, after, onward)
        self._join(previous_edge(spoke), after, previous_edge(twin))
        for side in range(3):
            self._repair_spoke(3 * face_of(spoke) + side)
            self._repair_spoke(3 * face_of(twin) + side)
        return True

    @kernel(inline=True)
    def _join(self, edge: i32, vertex: i32, twin: i32) -> None:
        self.corners[edge], self.twins[edge] = vertex, twin
        if twin != WALL:
            self.twins[twin] = edge

    @kernel(inline=True)
    def _repair_spoke(self, edge: i32) -> None:
        vertex = self.corners[edge]
        is_lost: Bool = self.corners[self.spokes[vertex]] != vertex
        self._note_spoke(edge, is_lost or self.twins[edge] == WALL)

    @kernel
    def _edge_at(self, place: i32) -> i32:
        return 3 * face_of(self.fan.items[place // 3]) + place % 3

    @kernel
    def _refill(self) -> None:
        """Put the filler's faces in place of the fan's."""
        for place in range(3 * self.fan.count):
            self.corners[self._edge_at(place)] = NO_VERTEX
        for place in range(self.filler.corners.count):
            edge, twin = self._edge_at(place), self.filler.twins.items[place]
            if twin >= 0:
                twin = self._edge_at(twin)
            elif twin != WALL:
                twin = encode_outer_twin(twin)
                self.twins[twin] = edge
            vertex = self.ring.items[self.filler.corners.items[place]]
            self.corners[edge], self.twins[edge] = vertex, twin
            self._repair_spoke(edge)
