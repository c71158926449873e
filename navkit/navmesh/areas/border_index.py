"""A spatial index of a mesh's areas and their borders.

Adding or removing an area changes only this index. Faces are cut along the borders later, when a
query gets to them.
"""

from collections.abc import Sequence

import cython

from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.extents import (
    as_extent,
    extent_around,
    extent_contains,
    extent_grown,
    extents_overlap,
    segment_overlaps_extent,
)
from navkit.geometry.records import Extent, Position, Vec
from navkit.geometry.shapes.contours import Contour
from navkit.geometry.spatial.quadtree import Quadtree
from navkit.geometry.vectors import (
    distance,
    lerp,
    manhattan_norm,
    orient,
    same,
    segments_gap_squared,
    sub,
)
from navkit.map.edit.footprints import Bounds
from navkit.native import INFINITY, Bool, Readable, f64, fabs, i32, i64, kernel, reserve
from navkit.navmesh.records import (
    GROUND_PATCH,
    NO_BORDER,
    OPEN_GROUND,
    AreaBorder,
    AreaBorderArray,
    BorderedArea,
    BorderedAreaArray,
    ExtentArray,
    Piece,
)

REMEMBERED_CHANGES = 256  # a reader that falls further behind must start afresh
MAX_BORDERS_SCANNED = 64  # of one area. With more, the quadtree finds those that matter
# A long side of a thin area becomes several borders, since a search tries only so many ways across
# each. A border is at most this many times as long as its area is thick...
BORDER_ASPECT = 8.0
MAX_BORDERS_ADDED = 512.0  # ...unless the area would gain more borders than this


@kernel
def longest_border(contour: Contour) -> f64:
    area = perimeter = 0.0
    for segment in range(contour.border_count):
        start, end = contour.end(2 * segment), contour.end(2 * segment + 1)
        area += orient(contour.end(0), start, end) / 2
        perimeter += distance(start, end)
    return max(BORDER_ASPECT * 2 * fabs(area) / perimeter, perimeter / MAX_BORDERS_ADDED)


@kernel
def part_count(contour: Contour, segment: i32, longest: f64) -> i32:
    if segment >= contour.border_count:
        return 1
    length = distance(contour.end(2 * segment), contour.end(2 * segment + 1))
    return 1 + cython.cast(i32, length / longest)


@kernel
class BorderIndex:
    """The areas and borders. Their numbers depend on the past, so no result may depend on them."""

    areas: BorderedAreaArray
    area_tree: Quadtree
    slots: dict[int, int]  # by key, the area's number
    free_areas: IntList
    borders: AreaBorderArray
    border_tree: Quadtree
    border_count: Readable[i32]  # of those in use
    free_borders: IntList
    changes: ExtentArray  # a ring of the extents of the areas that last came or went
    change_count: i64  # how many ever have

    def __init__(self, bounds: Bounds) -> None:
        self.areas, self.borders = zeroed("BorderedArea", 2), zeroed("AreaBorder", 2)
        self.area_tree, self.border_tree, self.slots = Quadtree(bounds), Quadtree(bounds), {}
        self.free_areas, self.free_borders = IntList(2), IntList(2)
        self.changes = zeroed("Extent", REMEMBERED_CHANGES)

    def put(self, key: i64, contour: Contour, band: Sequence[float], name: i32, cost: f64) -> None:
        """Add an area that covers the ground between two heights. If that fails, none is added."""
        area: i32 = len(self.slots)
        longest = INFINITY if cost == INFINITY else longest_border(contour)
        count: i32 = 0
        for segment in range(contour.count):
            count += part_count(contour, segment, longest)
        reserve(self.areas, area + 1)
        reserve(self.borders, self.border_count + count)
        # So that `discard` needs no memory.
        reserve(self.free_areas.items, area + 1)
        reserve(self.free_borders.items, self.border_count + count)
        if self.free_areas.count > 0:
            area = self.free_areas.items[self.free_areas.count - 1]
        self.area_tree.insert(area, contour.extent)
        self.free_areas.count = max(self.free_areas.count - 1, 0)
        self.areas[area] = BorderedArea(
            contour.extent, band[0], band[1], cost, key, name, NO_BORDER, 0, 0
        )
        self.slots[key] = area
        self._note_change(contour.extent)
        try:
            self._add_borders(area, contour, longest)
        except MemoryError:
            self.discard(key)
            raise

    @kernel(gil=True)
    def _add_borders(self, area: i32, contour: Contour, longest: f64) -> None:
        number: i32 = 0
        for segment in range(contour.count):
            first, last = contour.end(2 * segment), contour.end(2 * segment + 1)
            start, parts = first, part_count(contour, segment, longest)
            for part in range(1, parts + 1):
                end = last if part == parts else lerp(first, last, part / cython.cast(f64, parts))
                self._add_border(area, number, start, end)
                start, number = end, number + 1
            if segment < contour.border_count:
                self.areas[area].border_count = number

    @kernel(gil=True)
    def _add_border(self, area: i32, number: i32, start: Vec, end: Vec) -> None:
        spare = self.free_borders.count
        border: i32 = self.free_borders.items[spare - 1] if spare > 0 else self.border_count
        self.border_tree.insert(border, extent_around(start, end))
        self.free_borders.count, self.border_count = max(spare - 1, 0), self.border_count + 1
        self.borders[border] = AreaBorder(
            start, end, area, number, self.areas[area].first_border, 0
        )
        self.areas[area].first_border = border

    def discard(self, key: i64) -> None:
        area: i32 = self.slots.pop(key, -1)
        if area < 0:
            return
        border = self.areas[area].first_border
        while border != NO_BORDER:
            self.border_tree.remove(border)
            self.free_borders.push(border)
            border, self.border_count = self.borders[border].following, self.border_count - 1
        self.area_tree.remove(area)
        self.free_areas.push(area)
        self._note_change(self.areas[area].extent)

    @kernel(inline=True)
    def _note_change(self, extent: Extent) -> None:
        self.changes[self.change_count % REMEMBERED_CHANGES] = extent
        self.change_count += 1

    def kinds_within(self, bounds: Bounds) -> frozenset[tuple[int, float]]:
        """The name and the cost of each area that may lie there."""
        found, kinds = IntList(8), set()
        self.area_tree.collect(0, as_extent(bounds), found)
        for index in range(found.count):
            kinds.add((self.areas[found.items[index]].name, self.areas[found.items[index]].cost))
        return frozenset(kinds)

    @kernel
    def count_borders(self, quad: i32, extent: Extent, size: f64, most: i32) -> i32:
        """How many borders smaller than `size` lie in the extent. It stops once past `most`."""
        count: i32 = 0
        border = self.border_tree.quads[quad].head
        while border >= 0 and count <= most:
            own = self.border_tree.quad_items[border].extent
            count += extents_overlap(own, extent) and manhattan_norm(sub(own.high, own.low)) < size
            border = self.border_tree.quad_items[border].following
        for slot in range(4 * quad, 4 * quad + 4):
            child = self.border_tree.children[slot]
            if child and count <= most and extents_overlap(self.border_tree.reach(child), extent):
                count += self.count_borders(child, extent, size, most - count)
        return count


@kernel
class BorderLookup:
    """Reads an index. It holds scratch space, so each thread needs its own."""

    index: BorderIndex
    reach: f64  # a border that comes this near to another touches it
    borders: IntList  # left by `list_borders`
    areas: IntList  # scratch space, as is the next
    crossed: IntList

    def __init__(self, index: BorderIndex, reach: f64) -> None:
        self.index, self.reach = index, reach
        self.borders, self.areas, self.crossed = IntList(), IntList(), IntList()

    @kernel
    def list_borders(self, extent: Extent) -> None:
        """Fill `borders` with those in the extent that no later area hides, in a fixed order."""
        self.borders.count = 0
        self.index.border_tree.collect(0, extent, self.borders)
        count, self.borders.count = self.borders.count, 0
        for index in range(count):
            number = self.borders.items[index]
            border = self.index.borders[number]
            if not segment_overlaps_extent(extent, border.start, border.end):
                continue
            if same(border.start, border.end) or self._is_hidden(border):
                continue
            place = self.borders.count
            while place > 0 and self._precedes(
                border, self.index.borders[self.borders.items[place - 1]]
            ):
                self.borders.items[place] = self.borders.items[place - 1]
                place -= 1
            self.borders.items[place], self.borders.count = number, self.borders.count + 1

    @kernel(inline=True)
    def _precedes(self, border: AreaBorder, other: AreaBorder) -> Bool:
        if border.area == other.area:
            return border.number < other.number
        return self.index.areas[border.area].key < self.index.areas[other.area].key

    @kernel
    def _is_hidden(self, border: AreaBorder) -> Bool:
        own = self.index.areas[border.area]
        self.areas.count = 0
        self.index.area_tree.collect(0, Extent(border.start, border.start), self.areas)
        for index in range(self.areas.count):
            other = cython.address(self.index.areas[self.areas.items[index]])
            if (
                other.key > own.key
                and (other.name == GROUND_PATCH) == (own.name == GROUND_PATCH)
                and other.lowest <= own.lowest
                and own.highest <= other.highest
                and other.border_count <= MAX_BORDERS_SCANNED
                and extent_contains(other.extent, border.end)
                and self._hides(self.areas.items[index], border)
            ):
                return True
        return False

    @kernel
    def _hides(self, area: i32, border: AreaBorder) -> Bool:
        """Whether the border lies well inside the area, or the area has the very same one."""
        is_inside: Bool = self._covers(area, border.start)
        around = extent_grown(extent_around(border.start, border.end), self.reach)
        number = self.index.areas[area].first_border
        while number != NO_BORDER:
            own = self.index.borders[number]
            if same(own.start, border.start) and same(own.end, border.end):
                return True
            if is_inside and extents_overlap(around, extent_around(own.start, own.end)):
                gap = segments_gap_squared(own.start, own.end, border.start, border.end)
                is_inside = gap > self.reach * self.reach
            number = own.following
        return is_inside

    @kernel
    def label_at(self, place: Position) -> Piece:
        """A piece with the name and costs of the ground at a position."""
        label = Piece(1, 1, OPEN_GROUND, 0, 0, False)
        top_area: i64 = -1
        top_patch: i64 = -1
        self.areas.count = 0
        self.index.area_tree.collect(0, Extent(place.point, place.point), self.areas)
        for index in range(self.areas.count):
            area = cython.address(self.index.areas[self.areas.items[index]])
            is_patch: Bool = area.name == GROUND_PATCH
            if (
                area.key <= (top_patch if is_patch else top_area)
                or not area.lowest < place.height <= area.highest
                or not self._covers(self.areas.items[index], place.point)
            ):
                continue
            if is_patch:
                label.factor, top_patch = area.cost, area.key
            else:
                label.name, label.cost, top_area = area.name, area.cost, area.key
        return label

    @kernel
    def _covers(self, area: i32, point: Vec) -> Bool:
        """Whether the area holds the point in plan, by counting the crossings of a ray."""
        is_inside: Bool = False
        if self.index.areas[area].border_count <= MAX_BORDERS_SCANNED:
            border = self.index.areas[area].first_border
            while border != NO_BORDER:
                is_inside ^= self._is_crossed(border, area, point)
                border = self.index.borders[border].following
            return is_inside
        self.crossed.count = 0
        ray = Extent(point, Vec(self.index.areas[area].extent.high.x, point.y))
        self.index.border_tree.collect(0, ray, self.crossed)
        for index in range(self.crossed.count):
            is_inside ^= self._is_crossed(self.crossed.items[index], area, point)
        return is_inside

    @kernel(inline=True)
    def _is_crossed(self, number: i32, area: i32, point: Vec) -> Bool:
        border = cython.address(self.index.borders[number])
        if (border.start.y > point.y) == (border.end.y > point.y) or border.area != area:
            return False
        is_left: Bool = orient(border.start, border.end, point) > 0
        is_rising: Bool = border.end.y > border.start.y
        return is_left == is_rising and border.number < self.index.areas[area].border_count
