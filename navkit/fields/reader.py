"""Reading a field: for an agent that must clear the corners, and for a game's own points.

A flood's ways are those of a point, and touch the corners that they pass. The functions here turn
such a way just enough for a disc.
"""

import cython
import numpy as np

from navkit.fields.field import Field
from navkit.fields.on_mesh.face_lookup import UNDECIDED, FaceLookup
from navkit.fields.records import NO_LINK, FlowSample
from navkit.geometry.arguments import BoolArray, FloatArray, Point, PointLike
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
from navkit.map.links import Link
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

CORNER_LOOKAHEAD = 6.0  # in radii: corners further ahead are ignored
NEAR_TARGET = 0.75  # in radii: this near to a bend, a body already heads for what comes after
MIN_LEAD = 3.0  # in radii: a target that is not the end is put at least this far ahead
FACES_PER_POINT: i64 = 16  # a `FaceLookup` is worth its memory after one point for this many faces


@kernel
def cost_at(field: Field, wall_query: WallQuery, place: Position) -> f64:
    """The final cost from a position, or infinity."""
    return field.known_cost(wall_query.locate_at(place, place.point))


@kernel
def sample_for_body(
    field: Field, wall_query: WallQuery, location: Location, radius: f64, wall_distance: f64
) -> FlowSample:
    """The way on for a disc. No wall may be nearer to its centre than `wall_distance`."""
    sample = field.known_sample(location)
    if sample.cost == INFINITY:
        return sample
    near = max(NEAR_TARGET * radius, wall_query.tolerance)
    if not sample.is_end and distance(sample.target, location.point) <= near:
        sample.target = sample.after
    if radius == 0:
        return sample  # a point clears every corner
    line = strip_around(location.point, sample.target, radius)
    lead = line.length if sample.is_end else max(line.length, MIN_LEAD * radius)
    heading = line.axis
    line.length = min(lead, CORNER_LOOKAHEAD * radius)
    if line.length > 0 and wall_distance < line.length + radius:
        wall_query.gather(location.cell, line)
        heading = heading_past_corners(
            wall_query.walls,
            line,
            field.flood.corner_error,
            sample.is_end != 0 and lead == line.length,
        )
    if not (sample.is_end and same(heading, line.axis)):
        lead = lead if same(heading, line.axis) else MIN_LEAD * radius
        sample.target = along(location.point, heading, lead)
        sample.is_end = False
        sample.link = NO_LINK
    return sample


@kernel
def heading_past_corners(walls: WallList, line: Strip, corner_error: f64, ends_here: Bool) -> Vec:
    """The line's heading, turned just enough to clear the first corner within its margin."""
    heading, nearest = line.axis, line.length if ends_here else line.length + line.margin
    for index in range(walls.count):
        wall = cython.address(walls.items[index])
        corner = strip_coordinates(line, wall.start)
        if not (0 < corner.x < nearest and fabs(corner.y) < 0.99 * line.margin):
            continue
        if not is_reflex(wall.before, wall.start, wall.end, 1e-6 * line.margin):
            continue
        side = side_of_corner(wall, line, corner.y, corner_error)
        nearest = corner.x
        heading = tangent_heading(
            sub(wall.start, line.origin), line.margin if side > 0 else -line.margin
        )
    return heading


@kernel(inline=True)
def side_of_corner(wall: Pointer[Wall], line: Strip, aside: f64, corner_error: f64) -> f64:
    """Positive if the corner at the wall's start is to be passed with it on the left.

    The corner lies `aside` to the left of the line. If that is too near to tell, its walls decide.
    """
    if fabs(aside) >= corner_error:
        return aside
    return cross(
        line.axis, add(unit(sub(wall.before, wall.start)), unit(sub(wall.end, wall.start)))
    )


@kernel
def turn_from_corners(walls: WallList, line: Strip, corner_error: f64) -> f64:
    """The tangent of the turn to the left that would keep the corners a margin away.

    Corners on opposite sides cancel out.
    """
    leftward = rightward = 0.0
    for index in range(walls.count):
        wall = cython.address(walls.items[index])
        corner = strip_coordinates(line, wall.start)
        if 0 < corner.x < line.length and is_reflex(
            wall.before, wall.start, wall.end, 1e-6 * line.margin
        ):
            turn = (line.margin - fabs(corner.y)) / max(corner.x, line.margin)
            if side_of_corner(wall, line, corner.y, corner_error) > 0:
                rightward = max(rightward, turn)
            else:
                leftward = max(leftward, turn)
    return leftward - rightward


@kernel
class FieldReader:
    """Answers the queries of a `FlowField`, for as long as the field stays as it was."""

    field: Readable[Field]
    wall_query: WallQuery
    far_sides: IntList  # scratch: the other cells that hold a point
    # None until it has been given many points, and always except on flat meshes.
    face_lookup: FaceLookup
    batched_points: i64  # how many points it has been given in batches
    up: i32  # the axis of height, or FLAT
    query_filter: QueryFilter  # this and the next two are the field's, when the reader was made
    version: i64
    known: f64

    def __init__(self, field: Field, may_be_partial: Bool = False) -> None:
        self.field, self.wall_query = field, field.flood.query_filter.backend.new_wall_query()
        self.far_sides, self.up = IntList(), field.flood.query_filter.backend.up
        self.query_filter = field.flood.query_filter
        self.version = field.version
        self.known = field.known if may_be_partial else INFINITY

    @property
    def is_current(self) -> bool:
        """False after an edit, and if a rollback has taken some of the field away."""
        field = self.field
        is_same: Bool = (
            field.flood.query_filter is self.query_filter and field.version == self.version
        )
        is_same = is_same and self.version == self.query_filter.backend.own().version
        return is_same and field.known >= self.known and not field.is_renumbered()

    @kernel(gil=True)
    def _locate(self, position: Position) -> Location:
        """Locate a point. On a thin wall or in a pinch, take the cheapest side."""
        face: i32 = (
            UNDECIDED if self.face_lookup is None else self.face_lookup.face_at(position.point)
        )
        if face != UNDECIDED:
            return Location(position.point, face)
        location = self.wall_query.locate_at(position, position.point)
        if self.wall_query.had_choice:
            self.far_sides.count = 0
            self.wall_query.add_far_sides(position, self.far_sides)
            for index in range(self.far_sides.count):
                other = Location(position.point, self.far_sides.items[index])
                if self._cost_from(other) < self._cost_from(location):
                    location = other
        return location

    @kernel(inline=True, gil=True)
    def _cost_from(self, location: Location) -> f64:
        return self.field.known_cost(location)

    @kernel(gil=True)
    def _cost(self, position: Position) -> f64:
        return self._cost_from(self._locate(position))

    @kernel(gil=True)
    def _direction(self, position: Position) -> Position:
        location = self._locate(position)
        if location.cell == NOWHERE:
            return Position(Vec(0, 0), 0)
        sample = sample_for_body(self.field, self.wall_query, location, self.field.flood.radius, 0)
        offset = sub(sample.target, position.point)
        if not norm(offset) > self.wall_query.tolerance:
            return Position(Vec(0, 0), 0)
        if self.up == FLAT:
            return Position(unit(offset), 0)
        rise = dot(self.wall_query.footing(location).gradient, offset)
        length = sqrt(dot(offset, offset) + rise * rise)
        return Position(scale(offset, 1 / length), rise / length)

    @kernel(gil=True)
    def _note_batch(self, count: i64) -> None:
        """Count a batch of points, and make the `face_lookup` once it would pay."""
        self.batched_points += count
        if (
            self.face_lookup is None
            and self.up == FLAT
            and isinstance(self.wall_query, MeshWallQuery)
        ):
            faces = cython.cast(MeshWallQuery, self.wall_query).mesh.face_count
            if self.batched_points * FACES_PER_POINT > faces:
                self.face_lookup = FaceLookup(self.wall_query)

    def distance(self, point: PointLike) -> float:
        return self._cost(as_position(point, "point", self.up))

    def direction(self, point: PointLike) -> Point:
        direction = self._direction(as_position(point, "point", self.up))
        return point_of(direction, self.up)

    def link(self, point: PointLike) -> Link | None:
        asked = as_position(point, "point", self.up)
        location = self._locate(asked)
        link_node = self.field.known_sample(location).link
        if link_node == NO_LINK:
            return None
        flood = self.field.flood
        return flood.link_of(link_node)

    def distances(self, points: FloatArray) -> FloatArray:
        self._note_batch(len(points))
        positions: PositionArray = as_positions(points, self.up)
        costs: Floats = zeroed("f64", positions.shape[0])
        for index in range(positions.shape[0]):
            costs[index] = self._cost(positions[index])
            check_signals()
        return np.asarray(costs.base)

    def are_on_ground(self, points: FloatArray) -> BoolArray:
        self._note_batch(len(points))
        positions: PositionArray = as_positions(points, self.up)
        cells: Ints = zeroed("i32", positions.shape[0])
        for index in range(positions.shape[0]):
            cells[index] = self._locate(positions[index]).cell
        return np.asarray(cells.base != NOWHERE)

    def directions(self, points: FloatArray) -> FloatArray:
        self._note_batch(len(points))
        positions: PositionArray = as_positions(points, self.up)
        directions: PositionArray = zeroed("Position", positions.shape[0])
        for index in range(positions.shape[0]):
            directions[index] = self._direction(positions[index])
            check_signals()
        return np.asarray(points_of(directions.base, self.up))
