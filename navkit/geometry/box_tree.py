"""A static tree of bounding boxes over items that are already in Hilbert order."""

from typing import Any

import cython
import numpy as np

if not cython.compiled:
    from navkit.geometry.arrays import IntList, as_vecs, zeroed
    from navkit.geometry.extents import extents_meet
    from navkit.geometry.records import BoxNode, BoxNodeArray, Extent, Vec, VecArray
    from navkit.geometry.vectors import clamp, distance_squared, scale, sub
    from navkit.native import Bool, LongInts, f64, i32, i64

BRANCHING = cython.declare(i32, 4)
HILBERT_BITS = cython.declare(i32, 16)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def hilbert_key(x: i64, y: i64) -> i64:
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


def hilbert_order(points: Any) -> Any:
    """The order that keeps near points together, and so their memory too."""
    vecs: VecArray = as_vecs(points)
    keys: LongInts = zeroed("i64", len(points))
    low = Vec(points[:, 0].min(), points[:, 1].min())
    extent: f64 = max(points[:, 0].max() - low.x, points[:, 1].max() - low.y)
    zoom = ((1 << HILBERT_BITS) - 1) / extent if extent > 0 else 0.0
    for index in range(vecs.shape[0]):
        place = scale(sub(vecs[index], low), zoom)
        key = hilbert_key(cython.cast(i64, place.x), cython.cast(i64, place.y))
        keys[index] = key << 31 | index  # distinct, so that any sort gives the same order
    return np.sort(keys.base) & 0x7FFFFFFF


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def box_distance_squared(node: BoxNode, point: Vec) -> f64:
    nearest = Vec(clamp(point.x, node.low.x, node.high.x), clamp(point.y, node.low.y, node.high.y))
    return distance_squared(nearest, point)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def box_holds(node: BoxNode, point: Vec, slack: f64) -> Bool:
    beside = max(node.low.x - point.x, point.x - node.high.x)
    return (beside <= slack) & (max(node.low.y - point.y, point.y - node.high.y) <= slack)


@cython.final
@cython.cclass
class BoxTree:
    """The leaves come first in `nodes` and the root last."""

    nodes: BoxNodeArray
    leaf_count: i32
    root: i32

    def __init__(self, lows: Any, highs: Any) -> None:
        """Takes the opposite corners of at least one box, as two (n, 2) arrays."""
        levels: list[Any] = []
        first_child = 0
        while not levels or len(lows) > 1:
            firsts = np.arange(0, len(lows), BRANCHING)
            level = zeroed("BoxNode", len(firsts))
            level["first"] = first_child + firsts
            level["stop"] = first_child + np.minimum(firsts + BRANCHING, len(lows))
            first_child += len(lows) if levels else 0
            lows = np.minimum.reduceat(lows, firsts)
            highs = np.maximum.reduceat(highs, firsts)
            level["low"] = as_vecs(lows)
            level["high"] = as_vecs(highs)
            levels.append(level)
        self.nodes = np.concatenate(levels)
        self.leaf_count = len(levels[0])
        self.root = self.nodes.shape[0] - 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def collect(self, node: i32, point: Vec, reach: f64, items: IntList) -> cython.void:
        """Append the items of each leaf under `node` whose box is within `reach` of `point`."""
        for child in range(self.nodes[node].first, self.nodes[node].stop):
            if node < self.leaf_count:
                items.push(child)
            elif box_distance_squared(self.nodes[child], point) <= reach * reach:
                self.collect(child, point, reach, items)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def collect_within(self, node: i32, extent: Extent, items: IntList) -> cython.void:
        """The same for the boxes that meet an extent."""
        for child in range(self.nodes[node].first, self.nodes[node].stop):
            if node < self.leaf_count:
                items.push(child)
            elif extents_meet(Extent(self.nodes[child].low, self.nodes[child].high), extent):
                self.collect_within(child, extent, items)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def collect_at(self, point: Vec, slack: f64, items: IntList, waiting: IntList) -> cython.void:
        """The same for a point itself, with no hard-to-predict branch on the boxes."""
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
                    waiting.count -= not box_holds(self.nodes[child], point, slack)
            done += 1
