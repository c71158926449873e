"""Reading a field: for a body that must clear the corners, and for a game's own points."""

from typing import Any

import cython

if not cython.compiled:
    from navkit.fields.field import Field, no_guide
    from navkit.fields.records import NO_LINK, Guide
    from navkit.geometry.arrays import IntList, WallList, as_vecs, zeroed
    from navkit.geometry.records import Strip, Vec, VecArray, Wall
    from navkit.geometry.scalars import as_vec
    from navkit.geometry.sweeps import strip_coordinates, strip_round
    from navkit.geometry.vectors import (
        add,
        along,
        cross,
        distance,
        juts_out,
        norm,
        same,
        sub,
        tangent_heading,
        unit,
    )
    from navkit.native import INFINITY, Bool, Floats, Ints, f64, fabs
    from navkit.space.records import NOWHERE, Spot
    from navkit.space.surveyor import Surveyor

# Lengths are in radii.
CORNER_LOOKAHEAD = cython.declare(f64, 6)
NEAR_ROOT = cython.declare(f64, 0.75)
SHORTEST_LEAD = cython.declare(f64, 3)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def cost_at(field: Field, surveyor: Surveyor, scratch: IntList, point: Vec) -> f64:
    spot = surveyor.locate(point, point)
    if spot.cell == NOWHERE:
        return INFINITY
    cost = field.cost(spot, surveyor, scratch)
    return cost if cost < field.known else INFINITY


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def guide_body(
    field: Field, surveyor: Surveyor, scratch: IntList, spot: Spot, radius: f64, room: f64
) -> Guide:
    """A field leads a point. This leads a disc that no wall is nearer to than `room`."""
    guide = field.guide(spot, surveyor, scratch)
    if not guide.cost < field.known:
        return no_guide(spot.point)
    near = max(NEAR_ROOT * radius, surveyor.tolerance)
    if not guide.is_end and distance(guide.target, spot.point) <= near:
        guide.target = guide.after
    line = strip_round(spot.point, guide.target, radius)
    lead = line.length if guide.is_end else max(line.length, SHORTEST_LEAD * radius)
    heading = line.axis
    line.length = min(lead, CORNER_LOOKAHEAD * radius)
    if line.length > 0 and room < line.length + radius:
        surveyor.gather(spot.cell, line)
        heading = heading_past_corners(
            surveyor.walls, line, field.blur, guide.is_end != 0 and lead == line.length
        )
    if not (guide.is_end and same(heading, line.axis)):
        lead = lead if same(heading, line.axis) else SHORTEST_LEAD * radius
        guide.target, guide.is_end, guide.link = along(spot.point, heading, lead), False, NO_LINK
    return guide


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def heading_past_corners(walls: WallList, line: Strip, blur: f64, ends_here: Bool) -> Vec:
    """The line's heading, turned just enough to clear the first corner within its margin."""
    heading, nearest = line.axis, line.length if ends_here else line.length + line.margin
    for index in range(walls.count):
        wall = cython.address(walls.items[index])
        place = strip_coordinates(line, wall.start)
        if not (0 < place.x < nearest and fabs(place.y) < 0.99 * line.margin):
            continue
        if not juts_out(wall.before, wall.start, wall.end, 1e-6 * line.margin):
            continue
        side = side_of_corner(wall, line, place.y, blur)
        nearest = place.x
        heading = tangent_heading(
            sub(wall.start, line.origin), line.margin if side > 0 else -line.margin
        )
    return heading


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def side_of_corner(wall: cython.pointer[Wall], line: Strip, aside: f64, blur: f64) -> f64:
    """Positive if the wall's start, which lies `aside` to the left, is to be left on the left."""
    if fabs(aside) >= blur:
        return aside
    return cross(
        line.axis, add(unit(sub(wall.before, wall.start)), unit(sub(wall.end, wall.start)))
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def swing_off_corners(walls: WallList, line: Strip, blur: f64) -> f64:
    """The tangent of a turn to the left that keeps corners a margin off. Two sides cancel out."""
    leftward = rightward = 0.0
    for index in range(walls.count):
        wall = cython.address(walls.items[index])
        place = strip_coordinates(line, wall.start)
        if 0 < place.x < line.length and juts_out(
            wall.before, wall.start, wall.end, 1e-6 * line.margin
        ):
            turn = (line.margin - fabs(place.y)) / max(place.x, line.margin)
            if side_of_corner(wall, line, place.y, blur) > 0:
                rightward = max(rightward, turn)
            else:
                leftward = max(leftward, turn)
    return leftward - rightward


@cython.final
@cython.cclass
class FieldReader:
    field = cython.declare(Field, visibility="readonly")
    surveyor: Surveyor
    scratch: IntList

    def __init__(self, field: Field) -> None:
        self.field, self.surveyor = field, field.tariff.ground.new_surveyor()
        self.scratch = IntList()

    @cython.cfunc
    def _cost(self, point: Vec) -> f64:
        return cost_at(self.field, self.surveyor, self.scratch, point)

    @cython.cfunc
    def _direction(self, point: Vec) -> Vec:
        spot = self.surveyor.locate(point, point)
        if spot.cell == NOWHERE:
            return Vec(0, 0)
        guide = guide_body(self.field, self.surveyor, self.scratch, spot, self.field.radius, 0)
        offset = sub(guide.target, point)
        return unit(offset) if norm(offset) > self.surveyor.tolerance else Vec(0, 0)

    def distance(self, point: Any) -> float:
        return self._cost(as_vec(point, "point"))

    def direction(self, point: Any) -> tuple[float, float]:
        direction = self._direction(as_vec(point, "point"))
        return direction.x, direction.y

    def link(self, point: Any) -> Any:
        asked = as_vec(point, "point")
        spot = self.surveyor.locate(asked, asked)
        stop = (
            NO_LINK
            if spot.cell == NOWHERE
            else self.field.guide(spot, self.surveyor, self.scratch).link
        )
        return (
            None
            if stop == NO_LINK
            else self.field.tariff.ground.own().links[self.field.stops.items[stop].number]
        )

    def distances(self, points: Any) -> Any:
        vecs: VecArray = as_vecs(points)
        costs: Floats = zeroed("f64", vecs.shape[0])
        for index in range(vecs.shape[0]):
            costs[index] = self._cost(vecs[index])
        return costs.base

    def are_on_ground(self, points: Any) -> Any:
        vecs: VecArray = as_vecs(points)
        cells: Ints = zeroed("i32", vecs.shape[0])
        for index in range(vecs.shape[0]):
            cells[index] = self.surveyor.locate(vecs[index], vecs[index]).cell
        return cells.base != NOWHERE

    def directions(self, points: Any) -> Any:
        vecs: VecArray = as_vecs(points)
        directions: VecArray = zeroed("Vec", vecs.shape[0])
        for index in range(vecs.shape[0]):
            directions[index] = self._direction(vecs[index])
        return directions.base.view("f8").reshape(-1, 2)
