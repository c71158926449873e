"""Finding which of many points, segments or triangles coincide, come near or overlap."""

from typing import Any

import cython
import numpy as np

if not cython.compiled:
    from navkit.geometry.arrays import IntList, as_vecs, zeroed
    from navkit.geometry.box_tree import BoxTree, hilbert_order
    from navkit.geometry.extents import extent_grown, extent_round, extent_with
    from navkit.geometry.records import Vec, VecArray
    from navkit.geometry.vectors import distance, orient, segment_distance_squared
    from navkit.native import Bool, Ints, Words, check_signals, f64, i32, i64, u64

STIRRING = cython.declare(u64, 0x5851F42D4C957F2D)  # odd, with its bits well mixed


def first_equals(rows: Any) -> Any:
    """For each row of numbers, the index of the first that is equal to it."""
    words: Words = np.add(rows, 0.0).reshape(-1).view(np.uint64)  # adding turns -0.0 into 0.0
    width: i64 = rows.shape[1]
    firsts: Ints = zeroed("i32", len(rows))
    table: Ints = zeroed("i32", 2 << len(rows).bit_length()) - 1  # at most half full
    mask: i64 = table.shape[0] - 1
    row: i32
    for row in range(firsts.shape[0]):
        slot = hash_of_row(words, row, width) & mask
        while table[slot] >= 0 and not are_equal_rows(words, row, table[slot], width):
            slot = (slot + 1) & mask
        if table[slot] < 0:
            table[slot] = row
        firsts[row] = table[slot]
    return firsts.base


def rank_points(points: Any) -> tuple[Any, Any]:
    """The first row of each distinct point, in order of x and then y; and each row's rank."""
    equals = first_equals(points)
    firsts = (equals == np.arange(len(equals))).nonzero()[0]
    firsts = firsts[points.take(firsts, axis=0).view(np.complex128).ravel().argsort(kind="stable")]
    ranks = np.empty(len(equals), np.intp)
    ranks[firsts] = np.arange(len(firsts))
    return firsts, ranks.take(equals)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def hash_of_row(words: Words, row: i64, width: i64) -> i64:
    mixed: u64 = 0
    for index in range(row * width, (row + 1) * width):
        mixed ^= words[index]
        mixed = (mixed ^ mixed >> 32) * STIRRING  # round numbers differ only in their high bits
        mixed = (mixed ^ mixed >> 32) * STIRRING
    return cython.cast(i64, mixed >> 32)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def are_equal_rows(words: Words, row: i64, other: i64, width: i64) -> Bool:
    for column in range(width):
        if words[row * width + column] != words[other * width + column]:
            return False
    return True


@cython.final
@cython.cclass
class BoxIndex:
    """At least one box, in any order. `look` leaves in `found` those that may meet another."""

    tree: BoxTree
    order: Ints
    found: IntList
    boxes: IntList  # that the tree goes through

    def __init__(self, lows: Any, highs: Any) -> None:
        order = hilbert_order(lows + highs)
        self.tree = BoxTree(lows.take(order, axis=0), highs.take(order, axis=0))
        self.order, self.found, self.boxes = order.astype(np.int32), IntList(), IntList()

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def look(self, a: Vec, b: Vec, c: Vec, reach: f64) -> cython.void:
        """Within `reach` of the box round these points."""
        around = extent_grown(extent_with(extent_round(a, b), c), reach)
        self.found.count = 0
        self.tree.collect_small(around, self.found, self.boxes)
        for index in range(self.found.count):
            self.found.items[index] = self.order[self.found.items[index]]


@cython.cfunc
def as_two_rows(pairs: IntList) -> Any:
    return pairs.items.base[: pairs.count].reshape(-1, 2).T.astype(np.intp)


def points_near_segments(starts: Any, ends: Any, points: Any, reach: f64) -> Any:
    """Two rows of indexes: each segment, in order, and a point within `reach` of it."""
    pairs = IntList()
    if len(points) == 0:
        return as_two_rows(pairs)
    index = BoxIndex(points, points)
    tails: VecArray = as_vecs(starts)
    heads: VecArray = as_vecs(ends)
    spots: VecArray = as_vecs(points)
    segment: i32
    for segment in range(tails.shape[0]):
        check_signals()
        tail, head = tails[segment], heads[segment]
        index.look(tail, head, head, reach)
        for place in range(index.found.count):
            point = index.found.items[place]
            if segment_distance_squared(tail, head, spots[point]) <= reach * reach:
                pairs.push(segment)
                pairs.push(point)
    return as_two_rows(pairs)


def overlapping_pairs(corners: Any, depth: f64) -> Any:
    """Two rows of indexes, the lower first, of anticlockwise faces that overlap by over `depth`.

    Only the first two numbers of a corner are read.
    """
    pairs = IntList()
    if len(corners) == 0:
        return as_two_rows(pairs)
    a, b, c = corners[:, 0, :2], corners[:, 1, :2], corners[:, 2, :2]
    index = BoxIndex(np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c))
    plan: VecArray = as_vecs(corners[..., :2])
    face: i32
    for face in range(plan.shape[0] // 3):
        check_signals()
        index.look(plan[3 * face], plan[3 * face + 1], plan[3 * face + 2], 0)
        for place in range(index.found.count):
            other = index.found.items[place]
            if face < other and faces_overlap(plan, face, other, depth):
                pairs.push(face)
                pairs.push(other)
    return as_two_rows(pairs)


def deeper_pairs(corners: Any, pairs: Any, depth: f64) -> Any:
    """Those of the pairs that overlap by over `depth`."""
    plan: VecArray = as_vecs(corners[..., :2])
    faces: Ints = pairs.T.astype(np.int32, order="C").ravel()
    deeper = IntList()
    for pair in range(faces.shape[0] // 2):
        if faces_overlap(plan, faces[2 * pair], faces[2 * pair + 1], depth):
            deeper.push(faces[2 * pair])
            deeper.push(faces[2 * pair + 1])
    return as_two_rows(deeper)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def faces_overlap(plan: VecArray, face: i32, other: i32, depth: f64) -> Bool:
    return passes_every_side(plan, face, other, depth) and (
        passes_every_side(plan, other, face, depth)
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def passes_every_side(plan: VecArray, face: i32, other: i32, depth: f64) -> Bool:
    """Whether `other` has a corner over `depth` inside each side of `face`."""
    for side in range(3):
        start, end = plan[3 * face + side], plan[3 * face + (side + 1) % 3]
        inmost = max(
            orient(start, end, plan[3 * other]),
            orient(start, end, plan[3 * other + 1]),
            orient(start, end, plan[3 * other + 2]),
        )
        if inmost <= 0 or inmost <= depth * distance(start, end):
            return False
    return True
