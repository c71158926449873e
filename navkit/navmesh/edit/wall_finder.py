"""Works out the walls inside a small rectangle from the floor and the shapes that lie on it.

Every segment there is cut wherever it meets another, and each stretch is a wall if the ground
ends at it. Nothing depends on the walls that the rectangle had before, so no error builds up.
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
from navkit.geometry.records import Extent, Vec
from navkit.geometry.vectors import (
    add,
    distance_squared,
    dot,
    left_of,
    lerp,
    manhattan_norm,
    orient,
    scale,
    segment_distance_squared,
    segment_intersection,
    straddles,
    sub,
    unit,
)
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.records import ADDED_GROUND, NO_SHAPE, NOWHERE
from navkit.native import Bool, f64, fabs, i32, kernel, reserve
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

# In tolerances: points this near are one, and the ground is tested this far from a stretch.
WELD_DISTANCE = 4.0
PROBING_REACH = 12.0
SMALLEST_HEAP = 3  # of shapes: from there on, buried segments are sought
BOTH_SIDES = GROUND_ON_LEFT | GROUND_ON_RIGHT


@kernel(inline=True)
def turned_round(stretch: WallCandidate) -> WallCandidate:
    sides = (stretch.flags & GROUND_ON_LEFT) << 1 | (stretch.flags & GROUND_ON_RIGHT) >> 1
    return WallCandidate(stretch.end, stretch.start, stretch.flags & ~BOTH_SIDES | sides)


@kernel(inline=True)
def is_straight(before: Vec, point: Vec, after: Vec, tolerance: f64) -> Bool:
    bulge = fabs(orient(before, after, point))
    return (
        bulge <= tolerance * manhattan_norm(sub(after, before)) / 4
        and dot(sub(before, point), sub(after, point)) < 0
    )


@kernel
class WallFinder:
    floor: MeshWallQuery
    shape_index: ShapeIndex
    layer: FloorLayer
    floor_faces: IntList  # round the extent
    tolerance: f64
    extent: Extent
    points: VecList
    pinned: i32  # this many of the first points must stay
    ends: VecList  # two for each segment
    flags: IntList  # of each segment
    stretches: WallCandidateArray
    candidate_count: i32
    stops: IntList  # the points along one segment
    meeting: IntList  # three for each point: how many walls meet there, and two of them

    def __init__(self, floor: MeshWallQuery, shape_index: ShapeIndex, layer: FloorLayer) -> None:
        self.layer, self.floor_faces = layer, IntList()
        self.floor, self.shape_index, self.tolerance = floor, shape_index, floor.tolerance
        self.points, self.ends = VecList(), VecList()
        self.flags, self.stops, self.meeting = IntList(), IntList(), IntList()
        self.stretches = zeroed("WallCandidate", 64)

    @kernel(gil=True)
    def begin(self, extent: Extent) -> Bool:
        """Takes in the segments that meet the extent. False if a shape ends within the deck."""
        self.extent = extent
        self.points.count = self.ends.count = self.flags.count = self.candidate_count = 0
        self.shape_index.gather(extent_grown(extent, 2 * PROBING_REACH * self.tolerance))
        layer = self.layer
        if layer.height_query is not None and not self.shape_index.keep_between(
            layer.low, layer.high
        ):
            return False
        self._add_floor_walls()
        for index in range(self.shape_index.near_count):
            imprint = self.shape_index.near[index]
            for first in range(imprint.first, imprint.stop, 2):
                self._add_within(
                    self.shape_index.points.items[first],
                    self.shape_index.points.items[first + 1],
                    ON_BORDER if first < imprint.first_line else ON_BORDER | ON_THIN_WALL,
                )

        return True

    @kernel
    def number_of(self, point: Vec) -> i32:
        reach = WELD_DISTANCE * self.tolerance
        for index in range(self.points.count):
            if distance_squared(self.points.items[index], point) <= reach * reach:
                return index
        self.points.push(point)
        return self.points.count - 1

    @kernel
    def keep_outside(self, start: Vec, end: Vec) -> None:
        """A wall of the mesh, which stands wherever it is outside the extent."""
        if not (extent_contains(self.extent, start) and extent_contains(self.extent, end)):
            self._add_segment(start, end, GROUND_ON_LEFT)

    @kernel
    def find(self) -> None:
        """Leaves stretches whose facts are the sides on which they are walls, if any."""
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
            self.stretches[index].flags = self._walled_sides(self.stretches[index])
        self._straighten()

    @kernel
    def _add_floor_walls(self) -> None:
        self.floor.collect(extent_grown(self.extent, 2 * PROBING_REACH * self.tolerance))
        self.floor_faces.count = 0
        for index in range(self.floor.nearby.count):
            face = self.floor.nearby.items[index]
            if not self.layer.has(self.floor.mesh, face):
                continue
            self.floor_faces.push(face)
            for edge in range(3 * face, 3 * face + 3):
                if self.floor.mesh.edges[edge].twin == WALL:
                    start, end = self.floor.mesh.start(edge), self.floor.mesh.end(edge)
                    self._add_within(start, end, ON_BORDER | ON_BASE_WALL)

    @kernel
    def _add_within(self, start: Vec, end: Vec, flags: i32) -> None:
        if segment_overlaps_extent(self.extent, start, end):
            start, end = (
                clip_to_extent(self.extent, start, end),
                clip_to_extent(self.extent, end, start),
            )
            is_heaped: Bool = self.shape_index.near_count >= SMALLEST_HEAP
            if not (
                is_heaped
                and self.shape_index.buries(start, end, self.tolerance * 2 * PROBING_REACH)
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
            stretch = WallCandidate(
                self.stops.items[index - 1], self.stops.items[index], self.flags.items[segment]
            )
            middle = lerp(self.points.items[stretch.start], self.points.items[stretch.end], 0.5)
            if stretch.flags & ON_BORDER or not extent_contains(self.extent, middle):
                self._add_stretch(stretch if stretch.start < stretch.end else turned_round(stretch))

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
    def _add_stretch(self, stretch: WallCandidate) -> None:
        for index in range(self.candidate_count):
            known = cython.address(self.stretches[index])
            if known.start == stretch.start and known.end == stretch.end:
                known.flags |= stretch.flags
                return
        reserve(self.stretches, self.candidate_count + 1)
        self.stretches[self.candidate_count] = stretch
        self.candidate_count += 1

    @kernel
    def _walled_sides(self, stretch: WallCandidate) -> i32:
        if not stretch.flags & ON_BORDER:
            return stretch.flags
        start, end = self.points.items[stretch.start], self.points.items[stretch.end]
        middle = lerp(start, end, 0.5)
        aside = scale(left_of(unit(sub(end, start))), PROBING_REACH * self.tolerance)
        left, right = (
            self.shape_index.kind_at(add(middle, aside)),
            self.shape_index.kind_at(sub(middle, aside)),
        )
        sides: i32 = GROUND_ON_LEFT if self._is_ground(add(middle, aside), left) else 0
        sides |= GROUND_ON_RIGHT if self._is_ground(sub(middle, aside), right) else 0
        is_thin_wall: Bool = stretch.flags & ON_THIN_WALL != 0 or (
            stretch.flags & ON_BASE_WALL != 0 and left != ADDED_GROUND and right != ADDED_GROUND
        )
        return sides if sides != BOTH_SIDES or is_thin_wall else 0

    @kernel(inline=True)
    def _is_ground(self, point: Vec, kind: i32) -> Bool:
        if kind == NO_SHAPE:
            return self.floor._holder(self.floor_faces, point, point) != NOWHERE
        return kind == ADDED_GROUND

    @kernel
    def _straighten(self) -> None:
        """Join walls that carry on in one line."""
        self.meeting.count = 0
        for _ in range(3 * self.points.count):
            self.meeting.push(0)
        for index in range(self.candidate_count):
            if self.stretches[index].flags != 0:
                self._meet(self.stretches[index].start, index)
                self._meet(self.stretches[index].end, index)
        for point in range(self.pinned, self.points.count):
            if self.meeting.items[3 * point] == 2:
                self._join_at(
                    point, self.meeting.items[3 * point + 1], self.meeting.items[3 * point + 2]
                )

    @kernel(inline=True)
    def _meet(self, point: i32, stretch: i32) -> None:
        self.meeting.items[3 * point + 1 + self.meeting.items[3 * point] % 2] = stretch
        self.meeting.items[3 * point] += 1

    @kernel
    def _join_at(self, point: i32, first: i32, second: i32) -> None:
        into, onward = self.stretches[first], self.stretches[second]
        into = into if into.end == point else turned_round(into)
        onward = onward if onward.start == point else turned_round(onward)
        before, after = self.points.items[into.start], self.points.items[onward.end]
        if into.flags == onward.flags and is_straight(
            before, self.points.items[point], after, self.tolerance
        ):
            self.stretches[first] = WallCandidate(into.start, onward.end, into.flags)
            self.stretches[second].flags = 0
            for place in range(3 * onward.end + 1, 3 * onward.end + 3):
                if self.meeting.items[place] == second:
                    self.meeting.items[place] = first
