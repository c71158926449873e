"""Works out the walls inside a small rectangle, from the base mesh and the shapes on it.

Every segment there is cut wherever it meets another, and each part is a wall if the ground ends at
it. Nothing depends on the walls that the rectangle had before, so no error builds up over edits.
"""

import cython

from navkit.geometry.arrays import IntList, VecList, zeroed
from navkit.geometry.extents import (
    clip_to_extent,
    extent_around,
    extent_contains,
    extent_grown,
    segment_overlaps_extent,
)
from navkit.geometry.records import Extent, Position, Vec
from navkit.geometry.vectors import (
    add,
    distance_squared,
    dot,
    left_of,
    lerp,
    scale,
    segment_distance_squared,
    segment_intersection,
    straddles,
    sub,
    unit,
)
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.records import ADDED_GROUND, NO_SHAPE, NOWHERE, OBSTACLE
from navkit.native import Bool, f64, i32, i64, kernel, reserve
from navkit.navmesh.building.hole_filling import is_straight
from navkit.navmesh.edit.cavity import face_meets
from navkit.navmesh.edit.layers import FloorLayer
from navkit.navmesh.records import (
    GROUND_ON_LEFT,
    GROUND_ON_RIGHT,
    ON_BASE_WALL,
    ON_BORDER,
    ON_THIN_WALL,
    WALL,
    WallCandidate,
    WallCandidateArray,
)
from navkit.navmesh.wall_query import MeshWallQuery

WELD_DISTANCE = 4.0  # in tolerances: points this near are one
PROBE_DISTANCE = 12.0  # in tolerances: how far beside a candidate the ground is tested
MIN_SHAPES_TO_CULL = 3  # with this many shapes near, segments buried in others are dropped early
ABOVE_ALL: i64 = 0x7FFFFFFFFFFFFFFF  # as a key: no change of ground hides an obstacle
BOTH_SIDES = GROUND_ON_LEFT | GROUND_ON_RIGHT


@kernel(inline=True)
def reversed_candidate(candidate: WallCandidate) -> WallCandidate:
    sides = (candidate.flags & GROUND_ON_LEFT) << 1 | (candidate.flags & GROUND_ON_RIGHT) >> 1
    return WallCandidate(candidate.end, candidate.start, candidate.flags & ~BOTH_SIDES | sides)


@kernel
class WallFinder:
    """Call `begin`, then `number_of` and `keep_outside` for the cavity's border, then `find`."""

    base_query: MeshWallQuery  # on the base mesh
    shape_index: ShapeIndex
    layer: FloorLayer
    base_faces: IntList  # the base mesh's faces round the extent
    tolerance: f64
    extent: Extent  # the rectangle
    has_contours: Bool  # whether a shape's top or bottom is within the layer's heights
    contours: VecList  # the ends of the segments where the ground is at those
    points: VecList  # the distinct ends and crossings of the segments
    pinned: i32  # this many of the first points are on the cavity's rim, and must stay
    ends: VecList  # two points for each input segment
    flags: IntList  # by input segment, as in `WallCandidate`
    candidates: WallCandidateArray  # the output
    candidate_count: i32
    stops: IntList  # the points along the segment that is being cut, in order
    junctions: IntList  # three numbers for each point: how many walls meet there, and two of them

    def __init__(
        self, base_query: MeshWallQuery, shape_index: ShapeIndex, layer: FloorLayer
    ) -> None:
        self.layer, self.base_faces = layer, IntList()
        self.base_query, self.shape_index, self.tolerance = (
            base_query,
            shape_index,
            base_query.tolerance,
        )
        self.points, self.ends, self.contours = VecList(), VecList(), VecList()
        self.flags, self.stops, self.junctions = IntList(), IntList(), IntList()
        self.candidates = zeroed("WallCandidate", 64)

    @kernel(gil=True)
    def begin(self, extent: Extent) -> None:
        """Collect the segments that meet the extent."""
        self.extent = extent
        self.points.count = self.ends.count = self.flags.count = self.candidate_count = 0
        self.shape_index.gather(extent_grown(extent, 2 * PROBE_DISTANCE * self.tolerance))
        layer = self.layer
        self.has_contours = layer.height_query is not None and not self.shape_index.keep_between(
            layer.low, layer.high
        )
        self.contours.count = 0
        self._add_base_walls()
        for index in range(self.shape_index.near_count):
            shape = self.shape_index.near[index]
            for first in range(shape.first, shape.stop, 2):
                self._add_within(
                    self.shape_index.points.items[first],
                    self.shape_index.points.items[first + 1],
                    ON_BORDER if first < shape.first_line else ON_BORDER | ON_THIN_WALL,
                    ABOVE_ALL if shape.kind == OBSTACLE else shape.key,
                )
            if self.has_contours:
                layer.trace_contours(shape.lowest, self.contours)
                layer.trace_contours(shape.highest, self.contours)
        for first in range(0, self.contours.count, 2):
            self._add_within(
                self.contours.items[first], self.contours.items[first + 1], ON_BORDER, ABOVE_ALL
            )

    @kernel
    def number_of(self, point: Vec) -> i32:
        """The index of this point, which is added unless one is near enough."""
        reach = WELD_DISTANCE * self.tolerance
        for index in range(self.points.count):
            if distance_squared(self.points.items[index], point) <= reach * reach:
                return index
        self.points.push(point)
        return self.points.count - 1

    @kernel
    def keep_outside(self, start: Vec, end: Vec) -> None:
        """Add a wall of the present mesh, which stays wherever it is outside the extent."""
        if not (extent_contains(self.extent, start) and extent_contains(self.extent, end)):
            self._add_segment(start, end, GROUND_ON_LEFT)

    @kernel
    def find(self) -> None:
        """Leave in each candidate's flags the sides on which it is a wall, or 0."""
        self.pinned = self.points.count
        for index in range(self.ends.count):
            point = self.ends.items[index]
            if self.flags.items[index // 2] & ON_BORDER or not extent_contains(self.extent, point):
                self.number_of(point)
        for segment in range(self.flags.count):
            for other in range(segment if self.flags.items[segment] & ON_BORDER else 0):
                self._add_crossing(segment, other)
        for segment in range(self.flags.count):
            self._cut(segment)
        for index in range(self.candidate_count):
            self.candidates[index].flags = self._walled_sides(self.candidates[index])
        self._straighten()

    @kernel
    def _add_base_walls(self) -> None:
        around = extent_grown(self.extent, 2 * PROBE_DISTANCE * self.tolerance)
        self.base_query.collect(around)
        self.base_faces.count = 0
        for index in range(self.base_query.nearby.count):
            face = self.base_query.nearby.items[index]
            is_near: Bool = face_meets(self.base_query.mesh, face, around)
            if not (is_near and self.layer.has(self.base_query.mesh, face)):
                continue
            self.base_faces.push(face)
            for edge in range(3 * face, 3 * face + 3):
                if self.base_query.mesh.edges[edge].twin == WALL:
                    start, end = self.base_query.mesh.start(edge), self.base_query.mesh.end(edge)
                    self._add_within(start, end, ON_BORDER | ON_BASE_WALL, 0)

    @kernel
    def _add_within(self, start: Vec, end: Vec, flags: i32, key: i64) -> None:
        """Add the part of a segment that is in the extent. See `ShapeIndex.buries` for the key."""
        if segment_overlaps_extent(self.extent, start, end):
            start, end = (
                clip_to_extent(self.extent, start, end),
                clip_to_extent(self.extent, end, start),
            )
            is_crowded: Bool = self.shape_index.near_count >= MIN_SHAPES_TO_CULL
            is_crowded &= not self.has_contours
            if not (
                is_crowded
                and self.shape_index.buries(start, end, key, self.tolerance * 2 * PROBE_DISTANCE)
            ):
                self._add_segment(start, end, flags)

    @kernel(inline=True)
    def _add_segment(self, start: Vec, end: Vec, flags: i32) -> None:
        self.ends.push(start)
        self.ends.push(end)
        self.flags.push(flags)

    @kernel(inline=True)
    def _add_crossing(self, segment: i32, other: i32) -> None:
        a, b = self.ends.items[2 * segment], self.ends.items[2 * segment + 1]
        c, d = self.ends.items[2 * other], self.ends.items[2 * other + 1]
        if straddles(a, b, c, d, self.tolerance) and straddles(c, d, a, b, self.tolerance):
            self.number_of(segment_intersection(a, b, c, d))

    @kernel
    def _cut(self, segment: i32) -> None:
        """Cut a segment into candidates, at every point that lies on it."""
        start, end = self.ends.items[2 * segment], self.ends.items[2 * segment + 1]
        span, reach = sub(end, start), WELD_DISTANCE * self.tolerance
        around = extent_grown(extent_around(start, end), reach)
        self.stops.count = 0
        for number in range(self.points.count):
            point = self.points.items[number]
            if (
                extent_contains(around, point)
                and segment_distance_squared(start, end, point) <= reach * reach
            ):
                self._insert_stop(number, span)
        for index in range(1, self.stops.count):
            candidate = WallCandidate(
                self.stops.items[index - 1], self.stops.items[index], self.flags.items[segment]
            )
            middle = lerp(self.points.items[candidate.start], self.points.items[candidate.end], 0.5)
            if candidate.flags & ON_BORDER or not extent_contains(self.extent, middle):
                self._add_candidate(
                    candidate if candidate.start < candidate.end else reversed_candidate(candidate)
                )

    @kernel(inline=True)
    def _insert_stop(self, number: i32, span: Vec) -> None:
        place = self.stops.count
        self.stops.push(number)
        while place > 0:
            before = self.stops.items[place - 1]
            if dot(sub(self.points.items[number], self.points.items[before]), span) >= 0:
                break
            self.stops.items[place], self.stops.items[place - 1] = before, number
            place -= 1

    @kernel
    def _add_candidate(self, candidate: WallCandidate) -> None:
        """Add a candidate, or merge its flags into one with the same ends."""
        for index in range(self.candidate_count):
            known = cython.address(self.candidates[index])
            if known.start == candidate.start and known.end == candidate.end:
                known.flags |= candidate.flags
                return
        reserve(self.candidates, self.candidate_count + 1)
        self.candidates[self.candidate_count] = candidate
        self.candidate_count += 1

    @kernel
    def _walled_sides(self, candidate: WallCandidate) -> i32:
        """The sides from which the candidate is a wall, found by testing the ground there."""
        if not candidate.flags & ON_BORDER:
            return candidate.flags
        start, end = self.points.items[candidate.start], self.points.items[candidate.end]
        middle = lerp(start, end, 0.5)
        aside = scale(left_of(unit(sub(end, start))), PROBE_DISTANCE * self.tolerance)
        left = self._kind_at(add(middle, aside))
        right = self._kind_at(sub(middle, aside))
        sides: i32 = GROUND_ON_LEFT if self._is_ground(add(middle, aside), left) else 0
        sides |= GROUND_ON_RIGHT if self._is_ground(sub(middle, aside), right) else 0
        is_thin_wall: Bool = self._is_on_line(candidate, middle) or (
            candidate.flags & ON_BASE_WALL != 0 and left != ADDED_GROUND and right != ADDED_GROUND
        )
        return sides if sides != BOTH_SIDES or is_thin_wall else 0

    @kernel(inline=True)
    def _kind_at(self, point: Vec) -> i32:
        if not self.has_contours:
            return self.shape_index.kind_at(point)
        return self.shape_index.kind_on_floor(Position(point, self.layer.height_at(point)))

    @kernel(inline=True)
    def _is_on_line(self, candidate: WallCandidate, middle: Vec) -> Bool:
        """Whether the candidate is under an obstacle that is a line."""
        if candidate.flags & ON_THIN_WALL == 0 or not self.has_contours:
            return candidate.flags & ON_THIN_WALL != 0
        place = Position(middle, self.layer.height_at(middle))
        return self.shape_index.has_line_at(place, PROBE_DISTANCE * self.tolerance)

    @kernel(inline=True)
    def _is_ground(self, point: Vec, kind: i32) -> Bool:
        if kind == NO_SHAPE:
            return self.base_query.face_holding(self.base_faces, point, point) != NOWHERE
        return kind == ADDED_GROUND

    @kernel
    def _straighten(self) -> None:
        """Join walls that carry on in one line."""
        self.junctions.count = 0
        for _ in range(3 * self.points.count):
            self.junctions.push(0)
        for index in range(self.candidate_count):
            if self.candidates[index].flags != 0:
                self._add_to_junction(self.candidates[index].start, index)
                self._add_to_junction(self.candidates[index].end, index)
        for point in range(self.pinned, self.points.count):
            if self.junctions.items[3 * point] == 2:
                self._join_at(
                    point, self.junctions.items[3 * point + 1], self.junctions.items[3 * point + 2]
                )

    @kernel(inline=True)
    def _add_to_junction(self, point: i32, candidate: i32) -> None:
        self.junctions.items[3 * point + 1 + self.junctions.items[3 * point] % 2] = candidate
        self.junctions.items[3 * point] += 1

    @kernel
    def _join_at(self, point: i32, first: i32, second: i32) -> None:
        into, onward = self.candidates[first], self.candidates[second]
        into = into if into.end == point else reversed_candidate(into)
        onward = onward if onward.start == point else reversed_candidate(onward)
        before, after = self.points.items[into.start], self.points.items[onward.end]
        if into.flags == onward.flags and is_straight(
            before, self.points.items[point], after, self.tolerance
        ):
            self.candidates[first] = WallCandidate(into.start, onward.end, into.flags)
            self.candidates[second].flags = 0
            for place in range(3 * onward.end + 1, 3 * onward.end + 3):
                if self.junctions.items[place] == second:
                    self.junctions.items[place] = first
