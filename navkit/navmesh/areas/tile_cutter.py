"""Cuts one tile into triangles along chords, which are the borders and bottlenecks that cross it.

Where chords meet a side follows from that side alone, so the tiles on its two sides agree.

`HoleFiller` makes the triangles if it can. The triangulation library takes over where there are
many points, or where chords all but touch.
"""

import cython
import numpy as np

from navkit.geometry.arrays import IntList, VecList, zeroed
from navkit.geometry.half_edges import next_edge, previous_edge
from navkit.geometry.records import Vec
from navkit.geometry.vectors import (
    distance,
    distance_squared,
    dot,
    lerp,
    nearest_on_segment,
    orient,
    same,
    segment_distance_squared,
    segment_intersection,
    straddles,
    sub,
)
from navkit.native import INFINITY, Bool, Floats, Ints, f64, i32, kernel, reserve
from navkit.navmesh.areas.face_cdt import triangulate_face
from navkit.navmesh.building.adjacency import find_twins
from navkit.navmesh.building.hole_filling import HoleFiller
from navkit.navmesh.records import WALL, Chord, ChordArray, FaceTile, SideContact, SideContactArray

CONTACT_DISTANCE = 8.0  # in tolerances: a chord this near to a side or a point touches it
MAX_CHORDS_CROSSED = 256  # more are left to the library, since testing all pairs is quadratic
MAX_POINTS_FILLED = 96  # the library is quicker than `HoleFiller` for more points than this


@kernel(inline=True)
def tile_corner(tile: FaceTile, number: i32) -> Vec:
    """Side n starts at corner n. The numbers wrap round."""
    return tile.a if number % 3 == 0 else tile.b if number % 3 == 1 else tile.c


@kernel(inline=True)
def comes_before(a: Vec, b: Vec) -> Bool:
    """Orders points by x and then y, so that two faces can agree on an edge's direction."""
    return a.x < b.x or (a.x == b.x and a.y < b.y)


@kernel
class TileCutter:
    """Call `begin`, `add_chord` and `cut`, and read `corners` and `twins`."""

    tolerance: f64
    reach: f64  # `CONTACT_DISTANCE` in the map's units
    filler: HoleFiller
    tile: FaceTile
    points: VecList  # those on the tile's rim come first, anticlockwise, and then those inside
    sides: IntList  # by point of the rim: a bit for each side that it is on
    chords: ChordArray
    chord_count: i32
    contacts: SideContactArray  # of the side in hand, in order
    contact_count: i32
    chords_at_next_corner: IntList  # those through the corner that is to be numbered next
    stops: IntList  # the points along the chord in hand, in order
    pairs: IntList  # two points for each edge that the triangles must have inside the tile
    corners: IntList  # the output: the point at which each edge starts, three to a piece
    twins: IntList  # the output: each edge's twin, or WALL on the rim

    def __init__(self, tolerance: f64) -> None:
        self.tolerance, self.reach, self.points = tolerance, CONTACT_DISTANCE * tolerance, VecList()
        self.sides, self.chords_at_next_corner = IntList(), IntList()
        self.stops, self.pairs = IntList(), IntList()
        self.filler = HoleFiller(self.points, tolerance)
        self.corners, self.twins = self.filler.corners, self.filler.twins
        self.chords, self.contacts = zeroed("Chord", 16), zeroed("SideContact", 32)

    @kernel(inline=True)
    def begin(self, tile: FaceTile) -> None:
        self.tile, self.chord_count = tile, 0

    @kernel
    def add_chord(self, start: Vec, end: Vec, width: f64) -> None:
        """Add a segment, unless it plainly misses the tile."""
        for side in range(3):
            a, b = tile_corner(self.tile, side), tile_corner(self.tile, side + 1)
            if max(orient(a, b, start), orient(a, b, end)) < -2 * self.reach * distance(a, b):
                return
        reserve(self.chords, self.chord_count + 1)
        self.chords[self.chord_count] = Chord(start, end, width, -1, -1)
        self.chord_count += 1

    @kernel
    def cut(self) -> None:
        self.points.count = self.sides.count = self.pairs.count = 0
        self.chords_at_next_corner.count = 0
        reserve(self.contacts, 2 * self.chord_count)
        for side in range(3):
            self._add_side(side)
        self._end_chords_at(0)
        self._list_pairs()
        if self.points.count == 3:
            self.corners.count = self.twins.count = 0
            for corner in range(3):
                self._add_edge(corner, WALL)
        elif not (self._try_filling() or self._try_library(True)):
            self._fan_out()

    @kernel
    def _add_side(self, side: i32) -> None:
        """Add to the rim the side's first corner, and the points where chords meet the side."""
        start, end = tile_corner(self.tile, side), tile_corner(self.tile, side + 1)
        self._add_to_rim(start, 1 << side | 1 << (side + 2) % 3)
        corner = self.points.count - 1
        self._end_chords_at(corner)
        for chord in range(self.chord_count):
            if self._passes(self.chords[chord].start, self.chords[chord].end, start):
                self._note_end(chord, corner)
        is_backward: Bool = comes_before(end, start)
        self._list_contacts(end if is_backward else start, start if is_backward else end)
        for index in range(self.contact_count):
            contact = self.contacts[self.contact_count - 1 - index if is_backward else index]
            if same(contact.point, end):
                self.chords_at_next_corner.push(contact.chord)
            elif same(contact.point, start):
                self._note_end(contact.chord, corner)
            else:
                if not same(contact.point, self.points.items[self.points.count - 1]):
                    self._add_to_rim(contact.point, 1 << side)
                self._note_end(contact.chord, self.points.count - 1)

    @kernel(inline=True)
    def _passes(self, start: Vec, end: Vec, point: Vec) -> Bool:
        return segment_distance_squared(start, end, point) <= self.reach * self.reach

    @kernel
    def _list_contacts(self, low: Vec, high: Vec) -> None:
        """Fill `contacts` for one side. Those that all but coincide get one point."""
        self.contact_count = 0
        for chord in range(self.chord_count):
            a, b, count = self.chords[chord].start, self.chords[chord].end, self.contact_count
            for turn in range(2):
                end = b if turn else a
                if self._passes(low, high, end):
                    self._add_contact(chord, nearest_on_segment(low, high, end), low)
            if (
                self.contact_count == count
                and straddles(low, high, a, b, 0)
                and straddles(a, b, low, high, self.reach / 2)
            ):
                self._add_contact(chord, segment_intersection(low, high, a, b), low)
        point = low
        for index in range(self.contact_count):
            if distance(self.contacts[index].point, high) <= 2 * self.reach:
                point = high
            elif distance(self.contacts[index].point, point) > 2 * self.reach:
                point = self.contacts[index].point
            self.contacts[index].point = point

    @kernel
    def _add_contact(self, chord: i32, point: Vec, low: Vec) -> None:
        place, run = self.contact_count, distance_squared(point, low)
        while place > 0:
            before = self.contacts[place - 1]
            lead = run - distance_squared(before.point, low)
            if lead > 0 or (lead == 0 and not comes_before(point, before.point)):
                break
            self.contacts[place] = before
            place -= 1
        self.contacts[place] = SideContact(point, chord)
        self.contact_count += 1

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

    @kernel
    def _list_pairs(self) -> None:
        """Add the points inside the tile, and fill `pairs`."""
        for chord in range(self.chord_count):
            self._note_inner_end(chord, self.chords[chord].start)
            self._note_inner_end(chord, self.chords[chord].end)
        for chord in range(self.chord_count if self.chord_count <= MAX_CHORDS_CROSSED else 0):
            for other in range(chord if self._is_inside(chord) else 0):
                self._add_crossing(self.chords[chord], other)
        for chord in range(self.chord_count):
            if self._is_inside(chord):
                self._split_chord(self.chords[chord])

    @kernel(inline=True)
    def _is_inside(self, chord: i32) -> Bool:
        """False if the chord misses the tile, only touches it, or runs along a side."""
        first, last = self.chords[chord].first, self.chords[chord].last
        is_on_rim: Bool = max(first, last) < self.sides.count
        return first != last and not (
            is_on_rim and self.sides.items[first] & self.sides.items[last]
        )

    @kernel
    def _note_inner_end(self, chord: i32, end: Vec) -> None:
        """Add an end of the chord's segment as a point, if it is well inside the tile."""
        for side in range(3):
            start, stop = tile_corner(self.tile, side), tile_corner(self.tile, side + 1)
            low, high = (stop, start) if comes_before(stop, start) else (start, stop)
            if orient(start, stop, end) <= 0 or self._passes(low, high, end):
                return
        self._note_end(chord, self._inner_point(end))

    @kernel
    def _inner_point(self, point: Vec) -> i32:
        for number in range(self.sides.count, self.points.count):
            if distance_squared(self.points.items[number], point) <= self.reach * self.reach:
                return number
        self.points.push(point)
        return self.points.count - 1

    @kernel(inline=True)
    def _add_crossing(self, chord: Chord, other: i32) -> None:
        if self._is_inside(other):
            a, b = self.points.items[chord.first], self.points.items[chord.last]
            c = self.points.items[self.chords[other].first]
            d = self.points.items[self.chords[other].last]
            if straddles(a, b, c, d, self.reach) and straddles(c, d, a, b, self.reach):
                self._inner_point(segment_intersection(a, b, c, d))

    @kernel
    def _split_chord(self, chord: Chord) -> None:
        """Add a pair for each part of the chord between the points that lie on it."""
        start, end = self.points.items[chord.first], self.points.items[chord.last]
        self.stops.count = 0
        self.stops.push(chord.first)
        for number in range(self.sides.count, self.points.count):
            point = self.points.items[number]
            if number in (chord.first, chord.last) or not self._passes(start, end, point):
                continue
            place = self.stops.count
            self.stops.push(number)
            while place > 1 and (
                dot(sub(point, self.points.items[self.stops.items[place - 1]]), sub(end, start)) < 0
            ):
                self.stops.items[place] = self.stops.items[place - 1]
                place -= 1
            self.stops.items[place] = number
        self.stops.push(chord.last)
        for index in range(1, self.stops.count):
            one, other = self.stops.items[index - 1], self.stops.items[index]
            self._add_pair(min(one, other), max(one, other))

    @kernel(inline=True)
    def _add_pair(self, first: i32, last: i32) -> None:
        for index in range(0, self.pairs.count, 2):
            if self.pairs.items[index] == first and self.pairs.items[index + 1] == last:
                return
        self.pairs.push(first)
        self.pairs.push(last)

    @kernel
    def _try_filling(self) -> Bool:
        """Triangulate the quick way, which fails where chords all but touch."""
        if self.chord_count > MAX_CHORDS_CROSSED:
            return False
        if self.points.count > MAX_POINTS_FILLED:
            return self._try_library(False)
        self.filler.front_count = 0
        for index in range(self.pairs.count):
            self.filler.add_front_edge(self.pairs.items[index], self.pairs.items[index ^ 1], WALL)
        for number in range(self.sides.count):
            self.filler.add_front_edge(number, (number + 1) % self.sides.count, WALL)
        if not self.filler.fill():
            return False
        self._link_chords()
        return self._keeps_rim() and not self._has_slivers()

    @kernel
    def _link_chords(self) -> None:
        """Make twins of the two sides of each chord, which the filler took for walls."""
        for edge in range(self.corners.count):
            start, end = self.corners.items[edge], self.corners.items[next_edge(edge)]
            for other in range(edge if self.twins.items[edge] == WALL else 0):
                if (
                    self.corners.items[other] == end
                    and self.corners.items[next_edge(other)] == start
                    and self.twins.items[other] == WALL
                ):
                    self.twins.items[edge], self.twins.items[other] = other, edge
                    break

    @kernel(takes_gil=True)
    def _try_library(self, is_thorough: Bool) -> Bool:
        """Triangulate with the library. On failure the points are left as they were."""
        given = np.frombuffer(self.points.packed(0, self.points.count)).reshape(-1, 2)
        pairs = self.pairs.array().reshape(-1, 2).tolist()
        made = triangulate_face(given, self.sides.count, pairs, self.tolerance, is_thorough)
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
            if orient(a, b, self.corner(previous_edge(edge))) < self.tolerance * distance(a, b):
                return True
        return False

    @kernel
    def _fan_out(self) -> None:
        """If rounding defeats the chords, a plain fan still joins the neighbouring tiles."""
        rim = self.points.count = self.sides.count
        self.points.push(lerp(self.tile.a, lerp(self.tile.b, self.tile.c, 0.5), 0.5))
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
    def side_under(self, edge: i32) -> i32:
        """The side of the tile that an edge of the rim lies on: 0, 1 or 2."""
        start, end = self.corners.items[edge], self.corners.items[next_edge(edge)]
        return (self.sides.items[start] & self.sides.items[end]) >> 1

    @kernel
    def width_of(self, edge: i32) -> f64:
        """The least width of the chords that an edge lies along."""
        width, start, end = INFINITY, self.corner(edge), self.corner(next_edge(edge))
        slack = 16 * self.reach * self.reach  # a point may have been moved twice
        for index in range(self.chord_count):
            chord = cython.address(self.chords[index])
            if (
                chord.width < width
                and segment_distance_squared(chord.start, chord.end, start) <= slack
                and segment_distance_squared(chord.start, chord.end, end) <= slack
            ):
                width = chord.width
        return width
