"""A loose quadtree of numbered boxes that come and go.

Its shape and the order of its items follow from what it holds, and not from how they came there.
"""

from typing import Any

from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.extents import as_extent, extent_grown, extents_overlap
from navkit.geometry.records import Extent, Quad, QuadArray, QuadItem, QuadItemArray, Vec
from navkit.geometry.vectors import add, lerp, sub
from navkit.native import Ints, fabs, i32, kernel, reserve

DEEPEST_QUAD = 24


@kernel
class Quadtree:
    """The root is quad 0, and keeps the items that lie outside it."""

    quads: QuadArray
    children: Ints  # four for each quad; 0 where there is none
    quad_count: i32
    free_quads: IntList
    quad_items: QuadItemArray

    def __init__(self, bounds: Any) -> None:
        whole = as_extent(bounds)
        middle, size = lerp(whole.low, whole.high, 0.5), sub(whole.high, whole.low)
        self.quads, self.children = zeroed("Quad", 2), zeroed("i32", 4 * 2)
        self.quad_items, self.free_quads = zeroed("QuadItem", 2), IntList(2)
        self.quads[0], self.quad_count = Quad(middle, max(size.x, size.y) / 2, -1, -1), 1

    @kernel
    def insert(self, item: i32, extent: Extent) -> None:
        reserve(self.quad_items, item + 1)
        quad = self._home(extent)
        before: i32 = -1
        following = self.quads[quad].head
        while following > item:
            before, following = following, self.quad_items[following].following
        self.quad_items[item] = QuadItem(extent, quad, following)
        if before < 0:
            self.quads[quad].head = item
        else:
            self.quad_items[before].following = item

    @kernel
    def remove(self, item: i32) -> None:
        filing = self.quad_items[item]
        before = self.quads[filing.quad].head
        if before == item:
            self.quads[filing.quad].head = filing.following
            self._prune(filing.quad)
            return
        while self.quad_items[before].following != item:
            before = self.quad_items[before].following
        self.quad_items[before].following = filing.following

    @kernel
    def collect(self, quad: i32, extent: Extent, items: IntList) -> None:
        """Append the items under `quad` whose boxes meet the extent."""
        item = self.quads[quad].head
        while item >= 0:
            if extents_overlap(self.quad_items[item].extent, extent):
                items.push(item)
            item = self.quad_items[item].following
        for place in range(4 * quad, 4 * quad + 4):
            child = self.children[place]
            if child != 0 and extents_overlap(self.reach(child), extent):
                self.collect(child, extent, items)

    @kernel
    def count_within(self, quad: i32, extent: Extent, most: i32) -> i32:
        """How many items `collect` would give. It stops once there are over `most`."""
        count: i32 = 0
        item = self.quads[quad].head
        while item >= 0 and count <= most:
            count += extents_overlap(self.quad_items[item].extent, extent)
            item = self.quad_items[item].following
        for place in range(4 * quad, 4 * quad + 4):
            child = self.children[place]
            if count <= most and child != 0 and extents_overlap(self.reach(child), extent):
                count += self.count_within(child, extent, most - count)
        return count

    @kernel(inline=True)
    def reach(self, quad: i32) -> Extent:
        """All that is under a quad lies in this, unless it is the root."""
        center = self.quads[quad].center
        return extent_grown(Extent(center, center), 2 * self.quads[quad].half)

    @kernel
    def _home(self, extent: Extent) -> i32:
        """The smallest quad that holds the box's middle, and is twice as large as it."""
        middle = lerp(extent.low, extent.high, 0.5)
        size = max(extent.high.x - extent.low.x, extent.high.y - extent.low.y)
        offset = sub(middle, self.quads[0].center)
        quad: i32 = 0
        if max(fabs(offset.x), fabs(offset.y)) > self.quads[0].half:
            return quad
        for _ in range(DEEPEST_QUAD):
            if 2 * size > self.quads[quad].half:
                break
            quad = self._child_toward(quad, middle)
        return quad

    @kernel(inline=True)
    def _child_toward(self, quad: i32, point: Vec) -> i32:
        center, half = self.quads[quad].center, self.quads[quad].half / 2
        place: i32 = 4 * quad + (point.x >= center.x) + 2 * (point.y >= center.y)
        if self.children[place] == 0:
            if self.free_quads.count == 0:
                reserve(self.quads, self.quad_count + 1)
                reserve(self.children, 4 * self.quad_count + 4)
                self.free_quads.push(self.quad_count)
                self.quad_count += 1
            child = self.free_quads.pop()
            step = Vec(half if place & 1 else -half, half if place & 2 else -half)
            self.quads[child], self.children[place] = Quad(add(center, step), half, quad, -1), child
        return self.children[place]

    @kernel
    def _prune(self, quad: i32) -> None:
        while quad != 0 and self.quads[quad].head < 0:
            for place in range(4 * quad, 4 * quad + 4):
                if self.children[place] != 0:
                    return
            parent = self.quads[quad].parent
            for place in range(4 * parent, 4 * parent + 4):
                if self.children[place] == quad:
                    self.children[place] = 0
            self.free_quads.push(quad)
            quad = parent
