"""Gives a walk its heights, and a point wherever its slope changes."""

import cython

if not cython.compiled:
    from navkit.geometry.arrays import IntList, VecList, doubled, zeroed
    from navkit.geometry.places import place_between
    from navkit.geometry.records import Place, PlaceArray, Vec
    from navkit.geometry.vectors import along, distance, sub, unit
    from navkit.native import Address, Bool, bytes_at, f64, fabs, i32
    from navkit.navmesh.surfaces.relief import STRAYING, Altimeter
    from navkit.navmesh.triangles import Triangles
    from navkit.space.drape import Drape
    from navkit.space.records import Spot, Stop
    from navkit.space.stops import Stops

STRAIGHT_IN_SLACKS = cython.declare(f64, 0.01)  # a lesser kink needs no point


@cython.final
@cython.cclass
class Draper:
    """A point's walk may run along a ledge, and then only its corridor tells on which side."""

    mesh: Triangles
    altimeter: Altimeter
    cells: IntList
    is_point: Bool  # and not a body with a radius, which keeps clear of ledges
    turn: i32  # how far along the corridor it has got
    last_turn: i32
    face: i32  # of the relief, at the latest bend
    places: PlaceArray
    count: i32
    bends: IntList

    def __init__(self, mesh: Triangles, altimeter: Altimeter) -> None:
        self.mesh, self.altimeter = mesh, altimeter
        self.places, self.bends = zeroed("Place", 64), IntList(64)

    @cython.cfunc
    def drape(self, walks: Stops, points: VecList, cells: IntList, radius: f64) -> Drape:
        """The walks come last first."""
        self.cells, self.is_point, self.count, self.bends.count = cells, radius == 0, 0, 0
        for index in range(walks.count - 1, -1, -1):
            self._add_walk(walks.items[index], points)
        start = cython.cast(Address, cython.address(self.places[0]))
        places = bytes_at(start, self.count * cython.sizeof(Place))
        return Drape(places, self.bends.packed(0, self.bends.count))

    @cython.cfunc
    def _add_walk(self, walk: Stop, points: VecList) -> cython.void:
        """From its `entrance`, over its ranges of the points and the cells."""
        self.turn, self.last_turn = walk.first_cell, walk.stop_cell - 1
        self.face = self.altimeter.face_under(self.mesh, walk.entrance)
        before = walk.entrance.point
        for index in range(walk.first_point, walk.stop_point):
            point = points.items[index]
            self._add_leg(before, point)
            self.bends.push(self.count - 1)
            before = point

    @cython.cfunc
    def _add_leg(self, start: Vec, end: Vec) -> cython.void:
        is_in_doubt: Bool = self.altimeter.list_crossings(self.face, start, end) and self.is_point
        last = self.altimeter.nearest_gathered(end)
        first, heading = self.count, unit(sub(end, start))
        while self.altimeter.crossings.count > 0:
            point = along(start, heading, self.altimeter.crossings.least_key())
            face = self.altimeter.crossings.pop()
            self._add(point, self._face_at(point, face) if is_in_doubt else face, first)
        self.face = self._face_at(end, last) if is_in_doubt else last
        self._add(end, self.face, first)
        if self.is_point and self._follow_corridor_to(end):
            self._turn_at(end)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _face_at(self, point: Vec, face: i32) -> i32:
        if not self._follow_corridor_to(point):
            return face
        return self.altimeter.face_under(self.mesh, Spot(point, self.cells.items[self.turn]))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _follow_corridor_to(self, point: Vec) -> Bool:
        for turn in range(self.turn, self.last_turn + 1):
            if self._touches(turn, point):
                self.turn = turn
                return True
        return False

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _turn_at(self, bend: Vec) -> cython.void:
        """On to the last of the faces round it."""
        first = self.turn
        while self.turn < self.last_turn and self._touches(self.turn + 1, bend):
            self.turn += 1
        if self.turn > first:
            self.face = self._face_at(bend, self.face)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _touches(self, turn: i32, point: Vec) -> Bool:
        face, reach = self.cells.items[turn], 2 * STRAYING * self.mesh.tolerance
        if not self.mesh.holds(face, point, -reach):
            return False
        return distance(self.mesh.nearest_in_face(face, point), point) <= reach

    @cython.cfunc
    def _add(self, point: Vec, face: i32, first: i32) -> cython.void:
        """Places from `first` on give way to it if they add nothing."""
        place = Place(point, self.altimeter.relief.footing(face, point).height)
        if self.count > max(first, 1):
            before, last = self.places[self.count - 2], self.places[self.count - 1]
            share = distance(before.point, last.point) / (
                distance(before.point, point) + self.mesh.tolerance
            )
            kink = fabs(place_between(before, place, share).height - last.height)
            self.count -= kink <= STRAIGHT_IN_SLACKS * self.altimeter.relief.slack
        if self.count == self.places.shape[0]:
            self.places = doubled(self.places.base)
        self.places[self.count] = place
        self.count += 1
