"""Reading a field: for a body that must clear the corners, and for a game's own points."""

from typing import Any

import cython

from navkit.fields.face_lattice import UNDECIDED, FaceLattice
from navkit.fields.field import Field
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
from navkit.native import (
    INFINITY,
    Bool,
    Floats,
    Ints,
    Pointer,
    Readable,
    check_signals,
    f64,
    fabs,
    i32,
    i64,
    kernel,
    sqrt,
)
from navkit.navmesh.survey import MeshSurveyor
from navkit.space.ground import Tariff
from navkit.space.records import NOWHERE, Spot
from navkit.space.surveyor import Surveyor

# Lengths are in radii.
CORNER_LOOKAHEAD = 6.0
NEAR_ROOT = 0.75
SHORTEST_LEAD = 3.0
FACES_PER_READING: i64 = 16  # with more readings, a lattice is worth its memory


@kernel
def cost_at(field: Field, surveyor: Surveyor, scratch: IntList, point: Vec) -> f64:
    return field.known_cost(surveyor.locate(point, point), surveyor, scratch)


@kernel
def guide_body(
    field: Field, surveyor: Surveyor, scratch: IntList, spot: Spot, radius: f64, room: f64
) -> Guide:
    """A field leads a point. This leads a disc that no wall is nearer to than `room`."""
    guide = field.known_guide(spot, surveyor, scratch)
    if guide.cost == INFINITY:
        return guide
    near = max(NEAR_ROOT * radius, surveyor.tolerance)
    if not guide.is_end and distance(guide.target, spot.point) <= near:
        guide.target = guide.after
    if radius == 0:
        return guide  # a point clears every corner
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


@kernel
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


@kernel(inline=True)
def side_of_corner(wall: Pointer[Wall], line: Strip, aside: f64, blur: f64) -> f64:
    """Positive if the wall's start, which lies `aside` to the left, is to be left on the left."""
    if fabs(aside) >= blur:
        return aside
    return cross(
        line.axis, add(unit(sub(wall.before, wall.start)), unit(sub(wall.end, wall.start)))
    )


@kernel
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


@kernel
class FieldReader:
    field: Readable[Field]
    surveyor: Surveyor
    scratch: IntList
    far_sides: IntList
    lattice: FaceLattice  # None until it has been given many points, and on all but flat meshes
    readings: i64
    up: i32
    tariff: Tariff  # this and the next two are the field's, when it was made
    version: i64
    known: f64

    def __init__(self, field: Field) -> None:
        self.field, self.surveyor = field, field.tariff.ground.new_surveyor()
        self.scratch, self.far_sides, self.up = IntList(), IntList(), field.tariff.ground.up
        self.tariff, self.version, self.known = field.tariff, field.version, field.known

    @property
    def is_current(self) -> bool:
        """Not after an edit, nor if a rollback has taken some of the field away."""
        field = self.field
        is_same: Bool = field.tariff is self.tariff and field.version == self.version
        is_same = is_same and self.version == self.tariff.ground.own().version
        return is_same and field.known >= self.known and not field.is_renumbered()

    @kernel(gil=True)
    def _locate(self, place: Place) -> Spot:
        """On a thin wall or in a pinch, it takes the cheapest side."""
        face: i32 = UNDECIDED if self.lattice is None else self.lattice.face_at(place.point)
        if face != UNDECIDED:
            return Spot(place.point, face)
        spot = self.surveyor.locate_at(place, place.point)
        if self.surveyor.had_choice:
            self.far_sides.count = 0
            self.surveyor.add_far_sides(place, self.far_sides)
            for index in range(self.far_sides.count):
                other = Spot(place.point, self.far_sides.items[index])
                if self._cost_from(other) < self._cost_from(spot):
                    spot = other
        return spot

    @kernel(inline=True, gil=True)
    def _cost_from(self, spot: Spot) -> f64:
        return self.field.known_cost(spot, self.surveyor, self.scratch)

    @kernel(gil=True)
    def _cost(self, place: Place) -> f64:
        return self._cost_from(self._locate(place))

    @kernel(gil=True)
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

    @kernel(gil=True)
    def _batch_of(self, points: Any) -> Any:
        self.readings += len(points)
        if self.lattice is None and self.up == FLAT and isinstance(self.surveyor, MeshSurveyor):
            faces = cython.cast(MeshSurveyor, self.surveyor).mesh.face_count
            if self.readings * FACES_PER_READING > faces:
                self.lattice = FaceLattice(self.surveyor)
        return as_places(points, self.up)

    def distance(self, point: Any) -> float:
        return self._cost(as_place(point, "point", self.up))

    def direction(self, point: Any) -> tuple[Any, ...]:
        direction = self._direction(as_place(point, "point", self.up))
        return point_of(direction, self.up)

    def link(self, point: Any) -> Any:
        asked = as_place(point, "point", self.up)
        spot = self._locate(asked)
        stop = self.field.known_guide(spot, self.surveyor, self.scratch).link
        return (
            None
            if stop == NO_LINK
            else self.field.tariff.ground.own().links[self.field.stops.items[stop].number]
        )

    def distances(self, points: Any) -> Any:
        places: PlaceArray = self._batch_of(points)
        costs: Floats = zeroed("f64", places.shape[0])
        for index in range(places.shape[0]):
            costs[index] = self._cost(places[index])
            check_signals()
        return costs.base

    def are_on_ground(self, points: Any) -> Any:
        places: PlaceArray = self._batch_of(points)
        cells: Ints = zeroed("i32", places.shape[0])
        for index in range(places.shape[0]):
            cells[index] = self._locate(places[index]).cell
        return cells.base != NOWHERE

    def directions(self, points: Any) -> Any:
        places: PlaceArray = self._batch_of(points)
        directions: PlaceArray = zeroed("Place", places.shape[0])
        for index in range(places.shape[0]):
            directions[index] = self._direction(places[index])
            check_signals()
        return points_of(directions.base, self.up)
