"""A loose quadtree (Ulrich, Game Programming Gems, 2000) of numbered boxes that come and go.

A loose square's items may stick out of it, so each item is in exactly one square. The tree's shape
and the order of its items depend only on what it holds, and not on the order of the insertions and
removals. An edit that is undone therefore leaves no trace in later queries.
"""

from collections.abc import Sequence

from navkit.geometry.arguments import FloatArray
from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.extents import as_extent, extent_grown, extents_overlap
from navkit.geometry.records import Extent, Quad, QuadArray, QuadItem, QuadItemArray, Vec
from navkit.geometry.vectors import add, lerp, sub
from navkit.native import Ints, fabs, i32, kernel, reserve

MAX_QUAD_DEPTH = 24


@kernel
class Quadtree:
    """A spatial index of boxes. The root is quad 0, and also holds any item outside the bounds."""

    quads: QuadArray
    children: Ints  # four slots for each quad; 0 where there is no child
    quad_count: i32  # of quads ever used, the free ones included
    free_quads: IntList  # removed from the tree, and ready for reuse
    quad_items: QuadItemArray  # by item; each quad's list runs from its highest item to its lowest

    def __init__(self, bounds: Sequence[float] | FloatArray) -> None:
        whole = as_extent(bounds)
        middle, size = lerp(whole.low, whole.high, 0.5), sub(whole.high, whole.low)
        self.quads, self.children = zeroed("Quad", 2), zeroed("i32", 4 * 2)
        self.quad_items, self.free_quads = zeroed("QuadItem", 2), IntList(2)
        self.quads[0], self.quad_count = Quad(middle, max(size.x, size.y) / 2, -1, -1), 1

    @kernel
    def clear(self) -> None:
        for slot in range(4 * self.quad_count):
            self.children[slot] = 0
        self.quads[0].head, self.quad_count, self.free_quads.count = -1, 1, 0

    @kernel
    def insert(self, item: i32, extent: Extent) -> None:
        reserve(self.quad_items, item + 1)
        quad = self._quad_for(extent)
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
        entry = self.quad_items[item]
        before = self.quads[entry.quad].head
        if before == item:
            self.quads[entry.quad].head = entry.following
            self._prune(entry.quad)
            return
        while self.quad_items[before].following != item:
            before = self.quad_items[before].following
        self.quad_items[before].following = entry.following

    @kernel
    def collect(self, quad: i32, extent: Extent, items: IntList) -> None:
        """Append the items under `quad` whose boxes overlap the extent."""
        item = self.quads[quad].head
        while item >= 0:
            if extents_overlap(self.quad_items[item].extent, extent):
                items.push(item)
            item = self.quad_items[item].following
        for slot in range(4 * quad, 4 * quad + 4):
            child = self.children[slot]
            if child != 0 and extents_overlap(self.reach(child), extent):
                self.collect(child, extent, items)

    @kernel
    def count_within(self, quad: i32, extent: Extent, most: i32) -> i32:
        """How many items `collect` would give. Counting stops once it has passed `most`."""
        count: i32 = 0
        item = self.quads[quad].head
        while item >= 0 and count <= most:
            count += extents_overlap(self.quad_items[item].extent, extent)
            item = self.quad_items[item].following
        for slot in range(4 * quad, 4 * quad + 4):
            child = self.children[slot]
            if count <= most and child != 0 and extents_overlap(self.reach(child), extent):
                count += self.count_within(child, extent, most - count)
        return count

    @kernel(inline=True)
    def reach(self, quad: i32) -> Extent:
        """The extent that contains every item under a quad other than the root."""
        center = self.quads[quad].center
        return extent_grown(Extent(center, center), 2 * self.quads[quad].half)

    @kernel
    def _quad_for(self, extent: Extent) -> i32:
        """The smallest quad that contains the box's centre and is at least twice the box's size."""
        middle = lerp(extent.low, extent.high, 0.5)
        size = max(extent.high.x - extent.low.x, extent.high.y - extent.low.y)
        offset = sub(middle, self.quads[0].center)
        quad: i32 = 0
        if max(fabs(offset.x), fabs(offset.y)) > self.quads[0].half:
            return quad
        for _ in range(MAX_QUAD_DEPTH):
            if 2 * size > self.quads[quad].half:
                break
            quad = self._child_toward(quad, middle)
        return quad

    @kernel(inline=True)
    def _child_toward(self, quad: i32, point: Vec) -> i32:
        """The child of `quad` that contains `point`. It is made if it is missing."""
        center, half = self.quads[quad].center, self.quads[quad].half / 2
        slot: i32 = 4 * quad + (point.x >= center.x) + 2 * (point.y >= center.y)
        if self.children[slot] == 0:
            if self.free_quads.count == 0:
                reserve(self.quads, self.quad_count + 1)
                reserve(self.children, 4 * self.quad_count + 4)
                reserve(self.free_quads.items, self.quad_count)  # so `remove` needs no memory
                self.free_quads.push(self.quad_count)
                self.quad_count += 1
            child = self.free_quads.pop()
            step = Vec(half if slot & 1 else -half, half if slot & 2 else -half)
            self.quads[child], self.children[slot] = Quad(add(center, step), half, quad, -1), child
        return self.children[slot]

    @kernel
    def _prune(self, quad: i32) -> None:
        """Free the quad if it is empty, and then each ancestor that this leaves empty."""
        while quad != 0 and self.quads[quad].head < 0:
            for slot in range(4 * quad, 4 * quad + 4):
                if self.children[slot] != 0:
                    return
            parent = self.quads[quad].parent
            for slot in range(4 * parent, 4 * parent + 4):
                if self.children[slot] == quad:
                    self.children[slot] = 0
            self.free_quads.push(quad)
            quad = parent
