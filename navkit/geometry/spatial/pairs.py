"""Finds all the pairs among many points, segments or triangles that coincide or come close.

Exact matches are found with a hash table, and near ones with a `BoxTree`. Building a mesh uses them
to weld vertices and to find T-junctions and overlapping floors.
"""

import numpy as np

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.arrays import IntList, as_vecs, zeroed
from navkit.geometry.extents import empty_extent, extent_including
from navkit.geometry.hashing import hash_slot, hash_word
from navkit.geometry.records import VecArray
from navkit.geometry.spatial.box_tree import BoxTree, hilbert_order
from navkit.geometry.spatial.slivers import SliverGroups
from navkit.geometry.vectors import distance, orient, segment_distance_squared
from navkit.native import Bool, Ints, Words, check_signals, f64, i32, i64, kernel, u64

BOXES_PER_BATCH = 8
MAX_BOXES_MET: i64 = 128  # for each face and each pair found; only slivers' boxes meet more


def first_equal_rows(rows: FloatArray | IntArray) -> IntArray:
    """For each row of a 2D array of numbers, the index of the first row that is equal to it."""
    words: Words = np.add(rows, 0.0).reshape(-1).view(np.uint64)  # adding turns -0.0 into 0.0
    width: i64 = rows.shape[1]
    firsts: Ints = zeroed("i32", len(rows))
    table: Ints = _empty_table(len(rows))
    mask: i64 = table.shape[0] - 1
    row: i32
    for row in range(firsts.shape[0]):
        slot = hash_slot(hash_of_row(words, row, width), mask + 1)
        while table[slot] >= 0 and not are_equal_rows(words, row, table[slot], width):
            slot = (slot + 1) & mask
        if table[slot] < 0:
            table[slot] = row
        firsts[row] = table[slot]
    return np.asarray(firsts.base)


@kernel(gil=True)
def _empty_table(count: int) -> IntArray:
    """A hash table for linear probing, which `count` entries leave at most half full."""
    return np.full(2 << count.bit_length(), -1, np.int32)


def opposite_edges(starts: Ints) -> IntArray:
    """For each edge of some triangles, the edge that runs the other way, or -1.

    `starts` holds the vertex at the start of each edge, three to a triangle. If several edges run
    the same way between two vertices, only the first is given an opposite.
    """
    table: Ints = _empty_table(starts.shape[0])
    opposites: Ints = np.full(starts.shape[0], -1, np.int32)
    mask: i64 = table.shape[0] - 1
    edge: i32
    for edge in range(starts.shape[0]):
        start, end = starts[edge], _end_of(starts, edge)
        low: u64 = min(start, end)
        high: u64 = max(start, end)
        slot = hash_slot(hash_word(hash_word(0, low), high), mask + 1)
        while table[slot] >= 0:
            other = table[slot]
            if starts[other] == start and _end_of(starts, other) == end:
                break
            if starts[other] == end and _end_of(starts, other) == start:
                if opposites[other] < 0:
                    opposites[edge], opposites[other] = other, edge
                break
            slot = (slot + 1) & mask
        else:
            table[slot] = edge
    return np.asarray(opposites.base)


@kernel(inline=True)
def _end_of(starts: Ints, edge: i32) -> i32:
    return starts[edge - 2 if edge % 3 == 2 else edge + 1]


def rank_points(points: FloatArray) -> tuple[IntArray, IntArray]:
    """Sort (n, 2) points by x and then y, and merge the equal ones.

    Returns the first row of each distinct point, in that order, and each row's rank in it.
    """
    equals = first_equal_rows(points)
    firsts = (equals == np.arange(len(equals))).nonzero()[0]
    firsts = firsts[points.take(firsts, axis=0).view(np.complex128).ravel().argsort(kind="stable")]
    ranks = np.empty(len(equals), np.intp)
    ranks[firsts] = np.arange(len(firsts))
    return firsts, ranks.take(equals)


@kernel(inline=True)
def hash_of_row(words: Words, row: i64, width: i64) -> u64:
    digest: u64 = 0
    for index in range(row * width, (row + 1) * width):
        digest = hash_word(digest, words[index])
    return digest


@kernel(inline=True)
def are_equal_rows(words: Words, row: i64, other: i64, width: i64) -> Bool:
    for column in range(width):
        if words[row * width + column] != words[other * width + column]:
            return False
    return True


@kernel
class BoxIndex:
    """One or more boxes, given in any order, sorted into a `BoxTree`."""

    tree: BoxTree
    order: Ints  # for each item of the tree, the index at which its box was given
    lows: VecArray  # the least corner of each box, in the tree's order
    highs: VecArray  # the greatest corner, likewise
    near: IntList  # scratch: the items that the tree offers
    nodes: IntList  # scratch: the queue of the descent
    found: IntList  # the output of `find_overlaps`

    def __init__(self, lows: FloatArray, highs: FloatArray) -> None:
        order = hilbert_order(lows + highs)
        lows, highs = lows.take(order, axis=0), highs.take(order, axis=0)
        self.tree, self.order = BoxTree(lows, highs), order.astype(np.int32)
        self.lows, self.highs = as_vecs(lows), as_vecs(highs)
        self.near, self.nodes, self.found = IntList(), IntList(), IntList()

    @kernel
    def find_overlaps(self, queries: "BoxIndex", first: i32) -> None:
        """Find the boxes that overlap a batch of the boxes of `queries`, from number `first` on.

        `found` is set to pairs: a query box, then one of this index. The boxes of a batch are
        neighbours, so one descent of the tree serves them all. An index that queries itself finds
        each pair once.
        """
        stop = min(first + BOXES_PER_BATCH, queries.order.shape[0])
        around = empty_extent()
        for own in range(first, stop):
            around = extent_including(
                extent_including(around, queries.lows[own]), queries.highs[own]
            )
        self.near.count = self.found.count = 0
        self.tree.collect_small(around, self.near, self.nodes)
        for index in range(self.near.count):
            other = self.near.items[index]
            low, high = self.lows[other], self.highs[other]
            for own in range(first, min(stop, other) if queries is self else stop):
                is_beside: Bool = (low.x > queries.highs[own].x) | (high.x < queries.lows[own].x)
                if not (
                    is_beside | (low.y > queries.highs[own].y) | (high.y < queries.lows[own].y)
                ):
                    self.found.push(queries.order[own])
                    self.found.push(self.order[other])


@kernel(gil=True)
def as_two_rows(pairs: IntList) -> IntArray:
    """A flat list of pairs as a (2, n) array."""
    return np.array(pairs.array().reshape(-1, 2).T, np.intp)


def points_near_segments(
    starts: FloatArray, ends: FloatArray, points: FloatArray, reach: f64
) -> IntArray:
    """A (2, n) array of indexes: each column is a segment, and a point within `reach` of it."""
    pairs = IntList()
    if len(points) == 0 or len(starts) == 0:
        return as_two_rows(pairs)
    index = BoxIndex(points, points)
    segments = BoxIndex(np.minimum(starts, ends) - reach, np.maximum(starts, ends) + reach)
    tails: VecArray = as_vecs(starts)
    heads: VecArray = as_vecs(ends)
    vecs: VecArray = as_vecs(points)
    first: i32
    for first in range(0, tails.shape[0], BOXES_PER_BATCH):
        check_signals()
        index.find_overlaps(segments, first)
        while index.found.count > 0:
            point = index.found.pop()
            segment = index.found.pop()
            gap = segment_distance_squared(tails[segment], heads[segment], vecs[point])
            if gap <= reach * reach:
                pairs.push(segment)
                pairs.push(point)
    return as_two_rows(pairs)


def overlapping_pairs(corners: FloatArray, depth: f64, stops_early: Bool = False) -> IntArray:
    """The pairs of anticlockwise triangles that overlap in plan by more than `depth`.

    Each column of the (2, n) result is a pair of indexes, the lower first. With `stops_early` it
    has only the first few that are found.
    """
    pairs = IntList()
    if len(corners) == 0:
        return as_two_rows(pairs)
    a, b, c = corners[:, 0, :2], corners[:, 1, :2], corners[:, 2, :2]
    index = BoxIndex(np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c))
    plan: VecArray = as_vecs(corners[..., :2])
    boxes_met: i64 = 0
    first: i32
    for first in range(0, plan.shape[0] // 3, BOXES_PER_BATCH):
        check_signals()
        index.find_overlaps(index, first)
        boxes_met += index.found.count // 2
        if boxes_met > MAX_BOXES_MET * (plan.shape[0] // 3 + pairs.count // 2):
            return _overlapping_slivers(plan, depth, stops_early)
        while index.found.count > 0:
            face = index.found.pop()
            other = index.found.pop()
            if faces_overlap(plan, face, other, depth):
                pairs.push(min(face, other))
                pairs.push(max(face, other))
        if stops_early and pairs.count > 0:
            break
    return as_two_rows(pairs)


@kernel(gil=True)
def _overlapping_slivers(plan: VecArray, depth: f64, stops_early: Bool) -> IntArray:
    groups, pairs = SliverGroups(plan), IntList()
    while groups.next_group() and not (stops_early and pairs.count > 0):
        for index in range(groups.first, groups.faces.count):
            check_signals()
            for later in range(index + 1, groups.faces.count):
                face, other = groups.faces.items[index], groups.faces.items[later]
                if faces_overlap(plan, face, other, depth):
                    pairs.push(face)
                    pairs.push(other)
    return np.unique(as_two_rows(pairs), axis=1)


def has_overlaps(corners: FloatArray, depth: f64) -> bool:
    """Whether any two anticlockwise triangles overlap in plan by more than `depth`."""
    return overlapping_pairs(corners, depth, True).size > 0


def filter_overlapping_pairs(corners: FloatArray, pairs: IntArray, depth: f64) -> IntArray:
    """Those of the (2, n) `pairs` whose triangles overlap in plan by more than `depth`."""
    plan: VecArray = as_vecs(corners[..., :2])
    faces: Ints = pairs.T.astype(np.int32, order="C").ravel()
    deeper = IntList()
    for pair in range(faces.shape[0] // 2):
        if faces_overlap(plan, faces[2 * pair], faces[2 * pair + 1], depth):
            deeper.push(faces[2 * pair])
            deeper.push(faces[2 * pair + 1])
    return as_two_rows(deeper)


@kernel(inline=True)
def faces_overlap(plan: VecArray, face: i32, other: i32, depth: f64) -> Bool:
    """The separating-axis test: two triangles overlap unless a side of one separates them."""
    return crosses_every_side(plan, face, other, depth) and (
        crosses_every_side(plan, other, face, depth)
    )


@kernel(inline=True)
def crosses_every_side(plan: VecArray, face: i32, other: i32, depth: f64) -> Bool:
    """Whether `other` has a corner over `depth` inside each side of `face`."""
    for side in range(3):
        start, end = plan[3 * face + side], plan[3 * face + (side + 1) % 3]
        deepest = max(
            orient(start, end, plan[3 * other]),
            orient(start, end, plan[3 * other + 1]),
            orient(start, end, plan[3 * other + 2]),
        )
        if deepest <= 0 or deepest <= depth * distance(start, end):
            return False
    return True


def number_fans(twins: Ints) -> IntArray:
    """A number for the start of each edge, shared by the faces that join round that corner."""
    fans: Ints = zeroed("i32", twins.shape[0]) - 1
    count: i32 = 0
    first: i32
    for is_open in (True, False):
        for first in range(twins.shape[0]):
            if fans[first] < 0 and (twins[first] < 0 or not is_open):
                edge = first
                while edge >= 0 and fans[edge] < 0:
                    fans[edge] = count
                    edge = twins[edge + 2 if edge % 3 == 0 else edge - 1]
                count += 1
    return np.asarray(fans.base)
