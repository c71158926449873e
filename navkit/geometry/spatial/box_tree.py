"""A bounding-volume hierarchy that is built once and never changed: a packed Hilbert R-tree.

The method is Kamel and Faloutsos's ("On packing R-trees", 1993). The caller sorts its items along a
Hilbert curve, so that neighbours in the array are neighbours in space. Each run of a few items is
then a leaf, and each run of a few nodes has one parent. The tree keeps no list of the items: a leaf
is a range of their indexes.
"""

import cython
import numpy as np
from numpy.typing import NDArray

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.arrays import IntList, as_vecs, zeroed
from navkit.geometry.extents import empty_extent, extent_including, extents_overlap
from navkit.geometry.records import BoxNode, BoxNodeArray, Extent, Vec, VecArray
from navkit.geometry.vectors import clamp, distance_squared, scale, sub
from navkit.native import Bool, LongInts, f64, i32, i64, kernel

BRANCHING = 4  # children of a node
HILBERT_BITS = 16  # of each coordinate


@kernel
def hilbert_key(x: i64, y: i64) -> i64:
    """How far along the Hilbert curve a point of the integer lattice is."""
    key: i64 = 0
    for bit in range(HILBERT_BITS - 1, -1, -1):
        right = (x >> bit) & 1
        up = (y >> bit) & 1
        key = 4 * key + ((3 * right) ^ up)
        mirror = -(right & (up ^ 1))
        swap = (x ^ y) & (up - 1)
        x ^= mirror ^ swap
        y ^= mirror ^ swap
    return key


def hilbert_order(points: FloatArray) -> IntArray:
    """The indexes that sort (n, 2) points along a Hilbert curve.

    Points that are close together then tend to be close in memory too.
    """
    vecs: VecArray = as_vecs(points)
    keys: LongInts = zeroed("i64", len(points))
    whole = extent_of(vecs)
    extent = max(whole.high.x - whole.low.x, whole.high.y - whole.low.y)
    steps_per_unit = ((1 << HILBERT_BITS) - 1) / extent if extent > 0 else 0.0
    for index in range(vecs.shape[0]):
        scaled = scale(sub(vecs[index], whole.low), steps_per_unit)
        key = hilbert_key(cython.cast(i64, scaled.x), cython.cast(i64, scaled.y))
        keys[index] = key << 31 | index  # distinct, so that any sort gives the same order
    return np.asarray(np.sort(keys.base) & 0x7FFFFFFF)


@kernel(inline=True)
def box_distance_squared(node: BoxNode, point: Vec) -> f64:
    nearest = Vec(clamp(point.x, node.low.x, node.high.x), clamp(point.y, node.low.y, node.high.y))
    return distance_squared(nearest, point)


def as_rows(vecs: NDArray[np.void]) -> FloatArray:
    """View an array of `Vec` structs as an (n, 2) array: the reverse of `as_vecs`."""
    return np.frombuffer(vecs).reshape(-1, 2)


@kernel
def extent_of(points: VecArray) -> Extent:
    extent = empty_extent()
    for index in range(points.shape[0]):
        extent = extent_including(extent, points[index])
    return extent


@kernel(inline=True)
def parent_count(count: i32) -> i32:
    return (count + BRANCHING - 1) // BRANCHING


@kernel
class BoxTree:
    """A tree of boxes over numbered items. It is quick if the items are in `hilbert_order`."""

    nodes: BoxNodeArray  # level by level: the leaves first and the root last
    leaf_count: i32
    root: i32  # its index in `nodes`

    def __init__(self, lows: FloatArray, highs: FloatArray) -> None:
        """Take the least and greatest corners of one or more items, as two (n, 2) arrays."""
        self.leaf_count = total = width = parent_count(len(lows))
        while width > 1:
            width = parent_count(width)
            total += width
        self.nodes, self.root = zeroed("BoxNode", total), total - 1
        self._box_items(as_vecs(lows), as_vecs(highs))
        self._box_nodes()

    @kernel
    def _box_items(self, lows: VecArray, highs: VecArray) -> None:
        count: i32 = lows.shape[0]
        for leaf in range(self.leaf_count):
            first, stop = BRANCHING * leaf, min(BRANCHING * (leaf + 1), count)
            box = empty_extent()
            for item in range(first, stop):
                box = extent_including(extent_including(box, lows[item]), highs[item])
            self.nodes[leaf] = BoxNode(box.low, box.high, first, stop)

    @kernel
    def _box_nodes(self) -> None:
        first: i32 = 0
        level_stop = self.leaf_count
        for node in range(self.leaf_count, self.root + 1):
            if first == level_stop:
                level_stop = node
            stop = min(first + BRANCHING, level_stop)
            box = empty_extent()
            for child in range(first, stop):
                box = extent_including(
                    extent_including(box, self.nodes[child].low), self.nodes[child].high
                )
            self.nodes[node], first = BoxNode(box.low, box.high, first, stop), stop

    @kernel
    def collect(self, node: i32, point: Vec, reach: f64, items: IntList) -> None:
        """Append the items of each leaf under `node` whose box is within `reach` of `point`."""
        for child in range(self.nodes[node].first, self.nodes[node].stop):
            if node < self.leaf_count:
                items.push(child)
            elif box_distance_squared(self.nodes[child], point) <= reach * reach:
                self.collect(child, point, reach, items)

    @kernel
    def collect_within(self, node: i32, extent: Extent, items: IntList) -> None:
        """Append the items of each leaf under `node` whose box overlaps `extent`."""
        for child in range(self.nodes[node].first, self.nodes[node].stop):
            if node < self.leaf_count:
                items.push(child)
            elif extents_overlap(Extent(self.nodes[child].low, self.nodes[child].high), extent):
                self.collect_within(child, extent, items)

    @kernel
    def collect_small(self, extent: Extent, items: IntList, waiting: IntList) -> None:
        """Like `collect_within` from the root, but quicker for a small extent.

        It goes breadth first, with `waiting` as its queue, and has no hard-to-predict branch.
        """
        waiting.count = 0
        waiting.push(self.root)
        done: i32 = 0
        while done < waiting.count:
            node = cython.address(self.nodes[waiting.items[done]])
            is_leaf: Bool = waiting.items[done] < self.leaf_count
            for child in range(node.first, node.stop):
                if is_leaf:
                    items.push(child)
                else:
                    waiting.push(child)
                    box = cython.address(self.nodes[child])
                    beside = max(box.low.x - extent.high.x, extent.low.x - box.high.x)
                    above = max(box.low.y - extent.high.y, extent.low.y - box.high.y)
                    waiting.count -= (beside > 0) | (above > 0)
            done += 1
