"""Sorts long, thin triangles into small groups, such that any two that overlap share a group.

Bounding boxes cannot part slivers that lie side by side on a diagonal, or that fan out from one
vertex. Their own sides can, so a group is cut along a side of one of its members, again and again.
"""

import numpy as np

from navkit.geometry.arrays import IntList
from navkit.geometry.hashing import hash_slot, hash_word
from navkit.geometry.records import VecArray
from navkit.geometry.vectors import orient
from navkit.native import Bool, f64, i32, kernel, reserve

SMALL_GROUP = 16  # one of this size is not cut
SIDES_TO_TRY = 24
MAX_PAIRS_KEPT = 0.85  # a cut is made only if it leaves under this share of the group's pairs


@kernel
class SliverGroups:
    """While `next_group` returns True, a group is in `faces`, from `first` to the end."""

    plan: VecArray  # three corners to a face
    faces: IntList  # the groups that wait, one after another
    firsts: IntList  # where each of them starts
    first: i32

    def __init__(self, plan: VecArray) -> None:
        self.plan, self.faces, self.firsts = plan, IntList(), IntList()
        self.faces.take(np.arange(plan.shape[0] // 3, dtype=np.int32))
        self.firsts.push(0)
        self.first = self.faces.count

    @kernel
    def next_group(self) -> Bool:
        if self.firsts.count == 0:
            return False
        self.faces.count, self.first = self.first, self.firsts.pop()
        while self.faces.count - self.first > SMALL_GROUP and self._cut_anywhere():
            pass
        return True

    @kernel
    def _cut_anywhere(self) -> Bool:
        count = self.faces.count - self.first
        for attempt in range(SIDES_TO_TRY):
            place = hash_slot(hash_word(hash_word(0, count), attempt), count)
            if self._cut(self.faces.items[self.first + place], attempt % 3):
                return True
        return False

    @kernel
    def _cut(self, face: i32, side: i32) -> Bool:
        """Leave the faces right of a side to wait, and go on with those on its left."""
        start, end = self.plan[3 * face + side], self.plan[3 * face + (side + 1) % 3]
        stop, count = self.faces.count, self.faces.count - self.first
        reserve(self.faces.items, stop + 2 * count)
        right: i32 = 0
        left: i32 = 0
        for index in range(self.first, stop):
            other = self.faces.items[index]
            a, b = (
                orient(start, end, self.plan[3 * other]),
                orient(start, end, self.plan[3 * other + 1]),
            )
            c = orient(start, end, self.plan[3 * other + 2])
            self.faces.items[stop + right] = self.faces.items[stop + count + left] = other
            right += min(a, b, c) < 0
            left += max(a, b, c) > 0
        if _squared(right) + _squared(left) > MAX_PAIRS_KEPT * _squared(count):
            return False
        self.faces.count = self.first
        self.firsts.push(self.first)
        self._push_copies(stop, right)
        self.first = self.faces.count
        self._push_copies(stop + count, left)
        return True

    @kernel(inline=True)
    def _push_copies(self, first: i32, count: i32) -> None:
        for index in range(first, first + count):
            self.faces.push(self.faces.items[index])


@kernel(inline=True)
def _squared(count: f64) -> f64:
    return count * count
