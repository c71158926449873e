"""Splits one face into triangles along the borders of areas.

The pieces follow from the face's corners and the areas alone. Where borders cross a side follows
from that side alone, so the faces on its two sides agree.

`HoleFiller` makes the triangles if it can. The triangulation library takes over where there are
many points, or where borders all but touch.
"""

import itertools

import cython
import numpy as np

from navkit.geometry.arguments import Point
from navkit.geometry.arrays import IntList, VecList, zeroed
from navkit.geometry.extents import extent_grown, segment_overlaps_extent
from navkit.geometry.records import Vec
from navkit.geometry.vectors import (
    distance,
    dot,
    nearest_on_segment,
    orient,
    same,
    segment_distance_squared,
    segment_intersection,
    straddles,
    sub,
)
from navkit.map.edit.shape_index import ShapeIndex
from navkit.native import INFINITY, Bool, Floats, Ints, f64, i32, kernel, reserve
from navkit.navmesh.areas.face_cdt import IndexPair, triangulate_face
from navkit.navmesh.building.adjacency import find_twins
from navkit.navmesh.building.hole_filling import HoleFiller
from navkit.navmesh.records import WALL, Chord, ChordArray, SideContact, SideContactArray
from navkit.navmesh.triangles import TriangleMesh, next_edge, previous_edge
from navkit.search.heap import Heap

CONTACT_DISTANCE = 8.0  # in tolerances: a border this near to a side touches it
MAX_CHORDS_CROSSED = 64  # more are left to the library, since testing all pairs is quadratic
MAX_POINTS_FILLED = 48  # the library is quicker than `HoleFiller` for more points than this


@kernel
class FaceSplitter:
    """The scratch space for splitting faces. `split_face` fills `corners` and `twins`."""

    source: TriangleMesh  # the mesh whose faces are split
    areas: ShapeIndex
    filler: HoleFiller
    reach: f64  # `CONTACT_DISTANCE` in the map's units
    face: i32  # the one in hand
    points: VecList  # those on the face's rim come first, anticlockwise, and then those inside
    sides: IntList  # by point of the rim: a bit for each side that it is on
    numbers: dict[Point, int]  # the index of each point inside the face, by its coordinates
    chords: ChordArray
    chord_count: i32
    contacts: SideContactArray  # of the side in hand
    order: Heap  # sorts the contacts along that side
    stack: IntList  # the sorted contacts
    chords_at_next_corner: IntList  # those through the corner that is to be numbered next
    corners: IntList  # the output: the point at which each edge starts, three to a piece
    twins: IntList  # the output: each edge's twin, or WALL on the rim

    def __init__(self, source: TriangleMesh, areas: ShapeIndex) -> None:
        self.source, self.areas = source, areas
        self.reach, self.points, self.order = CONTACT_DISTANCE * source.tolerance, VecList(), Heap()
        self.sides, self.stack, self.chords_at_next_corner = IntList(), IntList(), IntList()
        self.filler = HoleFiller(self.points, source.tolerance)
        self.corners, self.twins = self.filler.corners, self.filler.twins
        self.chords, self.contacts = zeroed("Chord", 16), zeroed("SideContact", 32)

    @kernel(gil=True)
    def split_face(self, face: i32) -> None:
        self.face, self.points.count, self.sides.count = face, 0, 0
        self._list_chords()
        for side in range(3):
            self._add_side(side)
        self._end_chords_at(0)
        pairs = self._pairs() if self.chord_count > 0 else []
        if self.points.count == 3:
            self.corners.count = self.twins.count = 0
            for corner in range(3):
                self._add_edge(corner, WALL)
        elif not (self._try_filling(pairs) or self._try_library(pairs, True)):
            self._fan_out()

    @kernel(gil=True)
    def _list_chords(self) -> None:
        extent = extent_grown(self.source.extent(self.face), 2 * self.reach)
        self.areas.gather(extent)
        self.chord_count = 0
        reserve(self.chords, self.areas.points.count)
        reserve(self.contacts, 2 * self.areas.points.count)
        for first in range(0, self.areas.points.count, 2):
            start, end = self.areas.points.items[first], self.areas.points.items[first + 1]
            if segment_overlaps_extent(extent, start, end) and not same(start, end):
                self.chords[self.chord_count] = Chord(start, end, -1, -1)
                self.chord_count += 1

    @kernel
    def _add_side(self, side: i32) -> None:
        """Add to the rim the side's first corner, and the points where borders meet the side."""
        start, end = self.source.start(3 * self.face + side), self.source.end(3 * self.face + side)
        self._add_to_rim(start, 1 << side | 1 << (side + 2) % 3)
        self._end_chords_at(self.points.count - 1)
        for chord in range(self.chord_count):
            line = self.chords[chord]
            if segment_distance_squared(line.start, line.end, start) <= self.reach * self.reach:
                self._note_end(chord, self.points.count - 1)
        is_backward: Bool = comes_before(end, start)
        self._order_contacts(end if is_backward else start, start if is_backward else end)
        corner = self.points.count - 1
        for index in range(self.stack.count):
            contact = self.contacts[
                self.stack.items[self.stack.count - 1 - index if is_backward else index]
            ]
            if same(contact.point, end):
                self.chords_at_next_corner.push(contact.chord)
            elif same(contact.point, start):
                self._note_end(contact.chord, corner)
            else:
                if not same(contact.point, self.points.items[self.points.count - 1]):
                    self._add_to_rim(contact.point, 1 << side)
                self._note_end(contact.chord, self.points.count - 1)

    @kernel
    def _order_contacts(self, low: Vec, high: Vec) -> None:
        """Sort a side's contacts onto the stack. Those that all but coincide get one point."""
        self.stack.count = 0
        for chord in range(self.chord_count):
            self._add_contacts(chord, low, high)
        point = low
        while self.order.count > 0:
            number = self.order.pop()
            if distance(self.contacts[number].point, high) <= 2 * self.reach:
                point = high
            elif distance(self.contacts[number].point, point) > 2 * self.reach:
                point = self.contacts[number].point
            self.contacts[number].point = point
            self.stack.push(number)

    @kernel(inline=True)
    def _add_contacts(self, chord: i32, low: Vec, high: Vec) -> None:
        a, b, count = self.chords[chord].start, self.chords[chord].end, self.order.count
        for turn in range(2):
            end = b if turn else a
            if segment_distance_squared(low, high, end) <= self.reach * self.reach:
                self._add_contact(chord, nearest_on_segment(low, high, end), low)
        if (
            self.order.count == count
            and straddles(low, high, a, b, 0)
            and straddles(a, b, low, high, self.reach / 2)
        ):
            self._add_contact(chord, segment_intersection(low, high, a, b), low)

    @kernel(inline=True)
    def _add_contact(self, chord: i32, point: Vec, low: Vec) -> None:
        self.contacts[self.order.count] = SideContact(point, chord)
        self.order.push(distance(point, low), self.order.count)

    @kernel(inline=True)
    def _add_to_rim(self, point: Vec, sides: i32) -> None:
        self.points.push(point)
        self.sides.push(sides)

    @kernel
    def _end_chords_at(self, corner: i32) -> None:
        while self.chords_at_next_corner.count > 0:
            self._note_end(self.chords_at_next_corner.pop(), corner)

    @kernel
    def _note_end(self, chord: i32, number: i32) -> None:
        """Extend the chord to a point that it passes through."""
        line = cython.address(self.chords[chord])
        if line.first < 0:
            line.first = line.last = number
        point, heading = self.points.items[number], sub(line.end, line.start)
        if dot(sub(point, self.points.items[line.first]), heading) < 0:
            line.first = number
        elif dot(sub(point, self.points.items[line.last]), heading) > 0:
            line.last = number

    @kernel(gil=True)
    def _pairs(self) -> list[IndexPair]:
        """The two ends of each chord that does not run along a side, as indexes of points."""
        self.numbers = {}
        pairs: dict[IndexPair, None] = {}  # a set that keeps its order
        for chord in range(self.chord_count):
            self._note_inner_end(chord, self.chords[chord].start)
            self._note_inner_end(chord, self.chords[chord].end)
            first, last = self.chords[chord].first, self.chords[chord].last
            is_on_rim: Bool = max(first, last) < self.sides.count
            if first != last and not (
                is_on_rim and self.sides.items[first] & self.sides.items[last]
            ):
                pairs[min(first, last), max(first, last)] = None
        return list(pairs) if len(pairs) > MAX_CHORDS_CROSSED else self._crossed(list(pairs))

    @kernel(gil=True)
    def _crossed(self, pairs: list[IndexPair]) -> list[IndexPair]:
        """Cut chords where they plainly cross. The library can too, but takes far longer."""
        stops = [[(0.0, first), (INFINITY, last)] for first, last in pairs]
        for one in range(len(pairs)):
            a, b = self._point(pairs[one][0]), self._point(pairs[one][1])
            for other in range(one):
                c, d = self._point(pairs[other][0]), self._point(pairs[other][1])
                if straddles(a, b, c, d, self.reach) and straddles(c, d, a, b, self.reach):
                    point = segment_intersection(a, b, c, d)
                    stops[one].append((distance(a, point), self.points.count))
                    stops[other].append((distance(c, point), self.points.count))
                    self.points.push(point)
        return [
            (near[1], far[1]) for line in stops for near, far in itertools.pairwise(sorted(line))
        ]

    @kernel(inline=True)
    def _point(self, number: i32) -> Vec:
        return self.points.items[number]

    @kernel(gil=True)
    def _note_inner_end(self, chord: i32, end: Vec) -> None:
        """Add an end of the chord's segment as a point, if it is well inside the face."""
        if not self.source.contains(self.face, end, 0):
            return
        for edge in range(3 * self.face, 3 * self.face + 3):
            start, stop = self.source.start(edge), self.source.end(edge)
            low, high = (stop, start) if comes_before(stop, start) else (start, stop)
            if segment_distance_squared(low, high, end) <= self.reach * self.reach:
                return
        number: i32 = self.numbers.setdefault((end.x, end.y), self.points.count)
        if number == self.points.count:
            self.points.push(end)
        self._note_end(chord, number)

    @kernel(gil=True)
    def _try_filling(self, pairs: list[IndexPair]) -> Bool:
        """Triangulate the quick way, which fails where chords all but touch."""
        if self.points.count > MAX_POINTS_FILLED:
            return self._try_library(pairs, False)
        self.filler.front_count = 0
        for first, last in pairs:
            self.filler.add_front_edge(first, last, WALL)
            self.filler.add_front_edge(last, first, WALL)
        for number in range(self.sides.count):
            self.filler.add_front_edge(number, (number + 1) % self.sides.count, WALL)
        if not self.filler.fill():
            return False
        self._link_chords()
        return self._keeps_rim() and not self._has_slivers()

    @kernel
    def _link_chords(self) -> None:
        """Make twins of the two sides of each chord, which the filler took for walls."""
        corners, twins = self.corners.items, self.twins.items
        for edge in range(self.corners.count):
            start, end = corners[edge], corners[next_edge(edge)]
            for other in range(edge if twins[edge] == WALL else 0):
                is_opposite: Bool = corners[other] == end and corners[next_edge(other)] == start
                if twins[other] == WALL and is_opposite:
                    twins[edge], twins[other] = other, edge
                    break

    @kernel(gil=True)
    def _try_library(self, pairs: list[IndexPair], is_thorough: Bool) -> Bool:
        """Triangulate with the library. On failure the points are left as they were."""
        given = np.frombuffer(self.points.packed(0, self.points.count)).reshape(-1, 2)
        made = triangulate_face(given, self.sides.count, pairs, self.source.tolerance, is_thorough)
        if made is None:
            return False
        numbers: Floats = made[0]
        corners: Ints = made[1]
        twins: Ints = find_twins(corners, made[2])
        self.points.count = self.sides.count
        for index in range(2 * self.sides.count, numbers.shape[0], 2):
            self.points.push(Vec(numbers[index], numbers[index + 1]))
        self.corners.count = self.twins.count = 0
        for edge in range(corners.shape[0]):
            self._add_edge(corners[edge], twins[edge])
        if self._keeps_rim() and (is_thorough or not self._has_slivers()):
            return True
        self.points.count = 0
        for index in range(len(given)):
            self.points.push(Vec(given[index, 0], given[index, 1]))
        return False

    @kernel
    def _keeps_rim(self) -> Bool:
        """Whether the outer edges of the pieces are exactly the rim's."""
        count: i32 = 0
        for edge in range(self.corners.count):
            if self.twins.items[edge] == WALL:
                start, end = self.corners.items[edge], self.corners.items[next_edge(edge)]
                if start >= self.sides.count or end != (start + 1) % self.sides.count:
                    return False
                count += 1
        return count == self.sides.count

    @kernel
    def _has_slivers(self) -> Bool:
        for edge in range(self.corners.count):
            a, b = self.corner(edge), self.corner(next_edge(edge))
            if orient(a, b, self.corner(previous_edge(edge))) < self.source.tolerance * distance(
                a, b
            ):
                return True
        return False

    @kernel
    def _fan_out(self) -> None:
        """If rounding defeats the borders, a plain fan still joins the neighbouring faces."""
        rim = self.points.count = self.sides.count
        self.points.push(self.source.middle(self.face))
        self.corners.count = self.twins.count = 0
        for piece in range(rim):
            following = (piece + 1) % rim
            self._add_edge(piece, WALL)
            self._add_edge(following, 3 * following + 2)
            self._add_edge(rim, 3 * ((piece + rim - 1) % rim) + 1)

    @kernel(inline=True)
    def _add_edge(self, start: i32, twin: i32) -> None:
        self.corners.push(start)
        self.twins.push(twin)

    @kernel(inline=True)
    def corner(self, edge: i32) -> Vec:
        return self.points.items[self.corners.items[edge]]

    @kernel(inline=True)
    def side_after(self, number: i32) -> i32:
        """The side along which the rim goes on from this point: 0, 1 or 2."""
        both = self.sides.items[number] & self.sides.items[(number + 1) % self.sides.count]
        return both >> 1


@kernel(inline=True)
def comes_before(a: Vec, b: Vec) -> Bool:
    """Orders points by x and then y, so that two faces can agree on an edge's direction."""
    return a.x < b.x or (a.x == b.x and a.y < b.y)
