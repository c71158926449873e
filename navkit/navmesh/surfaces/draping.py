"""Gives a walk its heights, and a point wherever its slope changes."""

from typing import Any

import cython

if not cython.compiled:
    from navkit.geometry.arrays import IntList, VecList
    from navkit.geometry.places import as_place, place_between, point_of
    from navkit.geometry.records import Z_UP, Place, Vec
    from navkit.geometry.vectors import along, distance, sub, unit
    from navkit.native import Bool, f64, fabs, i32, i64
    from navkit.navmesh.surfaces.relief import STRAYING, Altimeter
    from navkit.navmesh.survey import MeshSurveyor
    from navkit.navmesh.triangles import Triangles
    from navkit.space.records import Spot, Stop

STRAIGHT_IN_SLACKS = cython.declare(f64, 0.01)  # a lesser kink needs no point


@cython.final
@cython.cclass
class Draper:
    """A point's walk may run along a ledge, and then only its corridor tells on which side."""

    mesh: Triangles
    altimeter: Altimeter
    cells: IntList  # None for a body with a radius
    turn: i32  # how far along the corridor it has got
    last_turn: i32
    face: i32  # of the relief, at the latest bend
    rows: list[Any]
    bends: list[Any]

    def __init__(self, surveyor: MeshSurveyor, cells: Any) -> None:
        self.mesh, self.altimeter, self.cells = surveyor.mesh, surveyor.altimeter, cells
        self.rows, self.bends = [], []

    @cython.cfunc
    def add_walk(self, walk: Stop, points: VecList) -> cython.void:
        """From its `entrance`, over its ranges of the points and the cells."""
        self.turn, self.last_turn = walk.first_cell, walk.stop_cell - 1
        self.face = self.altimeter.face_under(self.mesh, walk.entrance)
        before = walk.entrance.point
        for index in range(walk.first_point, walk.stop_point):
            point = points.items[index]
            self._add_leg(before, point)
            self.bends.append(len(self.rows) - 1)
            before = point

    @cython.cfunc
    def _add_leg(self, start: Vec, end: Vec) -> cython.void:
        self.altimeter.list_crossings(self.face, start, end)
        first, heading = len(self.rows), unit(sub(end, start))
        while self.altimeter.crossings.count > 0:
            point = along(start, heading, self.altimeter.crossings.least_key())
            self._add(point, self._face_at(point, self.altimeter.crossings.pop()), first)
        self.face = self._face_at(end, self.altimeter.walk(self.face, start, end))
        self._add(end, self.face, first)
        self._turn_at(end)

    @cython.cfunc
    def _face_at(self, point: Vec, face: i32) -> i32:
        for turn in range(self.turn, self.turn if self.cells is None else self.last_turn + 1):
            if self._touches(turn, point):
                self.turn = turn
                return self.altimeter.face_under(self.mesh, Spot(point, self.cells.items[turn]))
        return face

    @cython.cfunc
    def _turn_at(self, bend: Vec) -> cython.void:
        """On to the last of the faces round it."""
        while (
            self.cells is not None
            and self.turn < self.last_turn
            and self._touches(self.turn + 1, bend)
        ):
            self.turn += 1
            self.face = self.altimeter.face_under(
                self.mesh, Spot(bend, self.cells.items[self.turn])
            )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _touches(self, turn: i32, point: Vec) -> Bool:
        nearest = self.mesh.nearest_in_face(self.cells.items[turn], point)
        return distance(nearest, point) <= 2 * STRAYING * self.mesh.tolerance

    @cython.cfunc
    def _add(self, point: Vec, face: i32, first: i64) -> cython.void:
        """Rows from `first` on give way to it if they add nothing."""
        place = Place(point, self.altimeter.relief.footing(face, point).height)
        count = len(self.rows)
        if count > first:
            before = as_place(self.rows[count - 2], "a point", Z_UP)
            last = as_place(self.rows[count - 1], "a point", Z_UP)
            share = distance(before.point, last.point) / (
                distance(before.point, point) + self.mesh.tolerance
            )
            kink = fabs(place_between(before, place, share).height - last.height)
            if kink <= STRAIGHT_IN_SLACKS * self.altimeter.relief.slack:
                self.rows.pop()
        self.rows.append(point_of(place, Z_UP))
