"""Reading a field: for a body that must clear the corners, and for a game's own points."""

from typing import Any

import cython

if not cython.compiled:
    from navkit.fields.field import Field, no_guide
    from navkit.fields.records import NO_LINK, Guide
    from navkit.geometry.arrays import IntList, WallList, zeroed
    from navkit.geometry.places import as_place, as_places, point_of, points_of
    from navkit.geometry.records import FLAT, Place, PlaceArray, Strip, Vec, Wall
    from navkit.geometry.sweeps import strip_coordinates, strip_round
    from navkit.geometry.vectors import (
        add,
        along,
        cross,
        distance,
        dot,
        juts_out,
        norm,
        same,
        scale,
        sub,
        tangent_heading,
        unit,
    )
    from navkit.native import INFINITY, Bool, Floats, Ints, check_signals, f64, fabs, i32, sqrt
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
    return cost_of_spot(field, surveyor, scratch, surveyor.locate(point, point))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def cost_of_spot(field: Field, surveyor: Surveyor, scratch: IntList, spot: Spot) -> f64:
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
    far_sides: IntList
    up: i32

    def __init__(self, field: Field) -> None:
        self.field, self.surveyor = field, field.tariff.ground.new_surveyor()
        self.scratch, self.far_sides, self.up = IntList(), IntList(), field.tariff.ground.up

    @cython.cfunc
    def _locate(self, place: Place) -> Spot:
        """On a thin wall or in a pinch, it takes the cheapest side."""
        spot = self.surveyor.locate_at(place, place.point)
        if self.surveyor.had_choice:
            self.far_sides.count = 0
            self.surveyor.add_far_sides(place, self.far_sides)
            for index in range(self.far_sides.count):
                other = Spot(place.point, self.far_sides.items[index])
                if self._cost_from(other) < self._cost_from(spot):
                    spot = other
        return spot

    @cython.cfunc
    @cython.inline
    def _cost_from(self, spot: Spot) -> f64:
        return cost_of_spot(self.field, self.surveyor, self.scratch, spot)

    @cython.cfunc
    def _cost(self, place: Place) -> f64:
        return self._cost_from(self._locate(place))

    @cython.cfunc
    def _direction(self, place: Place) -> Place:
        spot = self._locate(place)
        if spot.cell == NOWHERE:
            return Place(Vec(0, 0), 0)
        guide = guide_body(self.field, self.surveyor, self.scratch, spot, self.field.radius, 0)
        offset = sub(guide.target, place.point)
        if not norm(offset) > self.surveyor.tolerance:
            return Place(Vec(0, 0), 0)
        if self.up == FLAT:
            return Place(unit(offset), 0)
        rise = dot(self.surveyor.footing(spot).gradient, offset)
        length = sqrt(dot(offset, offset) + rise * rise)
        return Place(scale(offset, 1 / length), rise / length)

    def distance(self, point: Any) -> float:
        return self._cost(as_place(point, "point", self.up))

    def direction(self, point: Any) -> tuple[Any, ...]:
        direction = self._direction(as_place(point, "point", self.up))
        return point_of(direction, self.up)

    def link(self, point: Any) -> Any:
        asked = as_place(point, "point", self.up)
        spot = self._locate(asked)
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
        places: PlaceArray = as_places(points, self.up)
        costs: Floats = zeroed("f64", places.shape[0])
        for index in range(places.shape[0]):
            costs[index] = self._cost(places[index])
            check_signals()
        return costs.base

    def are_on_ground(self, points: Any) -> Any:
        places: PlaceArray = as_places(points, self.up)
        cells: Ints = zeroed("i32", places.shape[0])
        for index in range(places.shape[0]):
            cells[index] = self._locate(places[index]).cell
        return cells.base != NOWHERE

    def directions(self, points: Any) -> Any:
        places: PlaceArray = as_places(points, self.up)
        directions: PlaceArray = zeroed("Place", places.shape[0])
        for index in range(places.shape[0]):
            directions[index] = self._direction(places[index])
            check_signals()
        return points_of(directions.base, self.up)
