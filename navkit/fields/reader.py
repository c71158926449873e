"""Reading a field: for a body that must clear the corners, and for a game's own points."""

from typing import Any

import cython

from navkit.fields.field import Field
from navkit.fields.on_mesh.face_lookup import UNDECIDED, FaceLookup
from navkit.fields.records import NO_LINK, FlowSample
from navkit.geometry.arrays import IntList, WallList, zeroed
from navkit.geometry.positions import as_position, as_positions, point_of, points_of
from navkit.geometry.records import FLAT, Position, PositionArray, Strip, Vec, Wall
from navkit.geometry.sweeps import strip_around, strip_coordinates
from navkit.geometry.vectors import (
    add,
    along,
    cross,
    distance,
    dot,
    is_reflex,
    norm,
    same,
    scale,
    sub,
    tangent_heading,
    unit,
)
from navkit.map.backend import QueryFilter
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, Location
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
from navkit.navmesh.wall_query import MeshWallQuery

# Lengths are in radii.
CORNER_LOOKAHEAD = 6.0
NEAR_ROOT = 0.75
MIN_LEAD = 3.0
FACES_PER_READING: i64 = 16  # with more readings, a lattice is worth its memory


@kernel
def cost_at(field: Field, wall_query: WallQuery, scratch: IntList, point: Vec) -> f64:
    return field.known_cost(wall_query.locate(point, point), wall_query, scratch)


@kernel
def sample_for_body(
    field: Field,
    wall_query: WallQuery,
    scratch: IntList,
    location: Location,
    radius: f64,
    room: f64,
) -> FlowSample:
    """A field leads a point. This leads a disc that no wall is nearer to than `room`."""
    sample = field.known_sample(location, wall_query, scratch)
    if sample.cost == INFINITY:
        return sample
    near = max(NEAR_ROOT * radius, wall_query.tolerance)
    if not sample.is_end and distance(sample.target, location.point) <= near:
        sample.target = sample.after
    if radius == 0:
        return sample  # a point clears every corner
    line = strip_around(location.point, sample.target, radius)
    lead = line.length if sample.is_end else max(line.length, MIN_LEAD * radius)
    heading = line.axis
    line.length = min(lead, CORNER_LOOKAHEAD * radius)
    if line.length > 0 and room < line.length + radius:
        wall_query.gather(location.cell, line)
        heading = heading_past_corners(
            wall_query.walls, line, field.blur, sample.is_end != 0 and lead == line.length
        )
    if not (sample.is_end and same(heading, line.axis)):
        lead = lead if same(heading, line.axis) else MIN_LEAD * radius
        sample.target, sample.is_end, sample.link = (
            along(location.point, heading, lead),
            False,
            NO_LINK,
        )
    return sample


@kernel
def heading_past_corners(walls: WallList, line: Strip, blur: f64, ends_here: Bool) -> Vec:
    """The line's heading, turned just enough to clear the first corner within its margin."""
    heading, nearest = line.axis, line.length if ends_here else line.length + line.margin
    for index in range(walls.count):
        wall = cython.address(walls.items[index])
        place = strip_coordinates(line, wall.start)
        if not (0 < place.x < nearest and fabs(place.y) < 0.99 * line.margin):
            continue
        if not is_reflex(wall.before, wall.start, wall.end, 1e-6 * line.margin):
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
def turn_from_corners(walls: WallList, line: Strip, blur: f64) -> f64:
    """The tangent of a turn to the left that keeps corners a margin off. Two sides cancel out."""
    leftward = rightward = 0.0
    for index in range(walls.count):
        wall = cython.address(walls.items[index])
        place = strip_coordinates(line, wall.start)
        if 0 < place.x < line.length and is_reflex(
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
    wall_query: WallQuery
    scratch: IntList
    far_sides: IntList
    face_lookup: FaceLookup  # None until it has been given many points, and on all but flat meshes
    readings: i64
    up: i32
    query_filter: QueryFilter  # this and the next two are the field's, when it was made
    version: i64
    known: f64

    def __init__(self, field: Field) -> None:
        self.field, self.wall_query = field, field.query_filter.backend.new_wall_query()
        self.scratch, self.far_sides, self.up = IntList(), IntList(), field.query_filter.backend.up
        self.query_filter, self.version, self.known = field.query_filter, field.version, field.known

    @property
    def is_current(self) -> bool:
        """Not after an edit, nor if a rollback has taken some of the field away."""
        field = self.field
        is_same: Bool = field.query_filter is self.query_filter and field.version == self.version
        is_same = is_same and self.version == self.query_filter.backend.own().version
        return is_same and field.known >= self.known and not field.is_renumbered()

    @kernel(gil=True)
    def _locate(self, place: Position) -> Location:
        """On a thin wall or in a pinch, it takes the cheapest side."""
        face: i32 = UNDECIDED if self.face_lookup is None else self.face_lookup.face_at(place.point)
        if face != UNDECIDED:
            return Location(place.point, face)
        location = self.wall_query.locate_at(place, place.point)
        if self.wall_query.had_choice:
            self.far_sides.count = 0
            self.wall_query.add_far_sides(place, self.far_sides)
            for index in range(self.far_sides.count):
                other = Location(place.point, self.far_sides.items[index])
                if self._cost_from(other) < self._cost_from(location):
                    location = other
        return location

    @kernel(inline=True, gil=True)
    def _cost_from(self, location: Location) -> f64:
        return self.field.known_cost(location, self.wall_query, self.scratch)

    @kernel(gil=True)
    def _cost(self, place: Position) -> f64:
        return self._cost_from(self._locate(place))

    @kernel(gil=True)
    def _direction(self, place: Position) -> Position:
        location = self._locate(place)
        if location.cell == NOWHERE:
            return Position(Vec(0, 0), 0)
        sample = sample_for_body(
            self.field, self.wall_query, self.scratch, location, self.field.radius, 0
        )
        offset = sub(sample.target, place.point)
        if not norm(offset) > self.wall_query.tolerance:
            return Position(Vec(0, 0), 0)
        if self.up == FLAT:
            return Position(unit(offset), 0)
        rise = dot(self.wall_query.footing(location).gradient, offset)
        length = sqrt(dot(offset, offset) + rise * rise)
        return Position(scale(offset, 1 / length), rise / length)

    @kernel(gil=True)
    def _batch_of(self, points: Any) -> Any:
        self.readings += len(points)
        if (
            self.face_lookup is None
            and self.up == FLAT
            and isinstance(self.wall_query, MeshWallQuery)
        ):
            faces = cython.cast(MeshWallQuery, self.wall_query).mesh.face_count
            if self.readings * FACES_PER_READING > faces:
                self.face_lookup = FaceLookup(self.wall_query)
        return as_positions(points, self.up)

    def distance(self, point: Any) -> float:
        return self._cost(as_position(point, "point", self.up))

    def direction(self, point: Any) -> tuple[Any, ...]:
        direction = self._direction(as_position(point, "point", self.up))
        return point_of(direction, self.up)

    def link(self, point: Any) -> Any:
        asked = as_position(point, "point", self.up)
        location = self._locate(asked)
        stop = self.field.known_sample(location, self.wall_query, self.scratch).link
        return (
            None
            if stop == NO_LINK
            else self.field.query_filter.backend.own().links[self.field.stops.items[stop].number]
        )

    def distances(self, points: Any) -> Any:
        places: PositionArray = self._batch_of(points)
        costs: Floats = zeroed("f64", places.shape[0])
        for index in range(places.shape[0]):
            costs[index] = self._cost(places[index])
            check_signals()
        return costs.base

    def are_on_ground(self, points: Any) -> Any:
        places: PositionArray = self._batch_of(points)
        cells: Ints = zeroed("i32", places.shape[0])
        for index in range(places.shape[0]):
            cells[index] = self._locate(places[index]).cell
        return cells.base != NOWHERE

    def directions(self, points: Any) -> Any:
        places: PositionArray = self._batch_of(points)
        directions: PositionArray = zeroed("Position", places.shape[0])
        for index in range(places.shape[0]):
            directions[index] = self._direction(places[index])
            check_signals()
        return points_of(directions.base, self.up)
