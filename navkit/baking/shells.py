"""Sorts triangles into shells, which are sets that are joined edge to edge.

Where over two triangles share an edge they are paired in the order given, so boxes that touch stay
apart.
"""

from typing import NamedTuple

import numpy as np

from navkit.baking.primitives import as_vec3s, box_with, flat, no_box
from navkit.baking.records import NOTHING, BoxArray
from navkit.baking.union_find import number_sets, unite
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.half_edges import next_edge
from navkit.geometry.hashing import hash_slot, hash_word
from navkit.geometry.records import Vec3Array
from navkit.geometry.soup.indexed import IndexedTriangles
from navkit.geometry.vectors import orient
from navkit.native import INFINITY, Bytes, Floats, Ints, check_signals, i32, i64, kernel, u64


class Shells(NamedTuple):
    """The first two arrays are by triangle, and the rest by shell."""

    of_face: IntArray
    neighbors: IntArray  # (n, 3): the triangles that are paired with its edges, or NOTHING
    lows: FloatArray  # (m, 3): the least corner of its box
    highs: FloatArray
    volumes: FloatArray  # above its lowest point; negative if it is wound inside out
    openings: FloatArray  # the height of its highest unpaired edge, or minus infinity
    is_wound_one_way: BoolArray  # if not, the sign of its volume means nothing


def find_shells(triangles: IndexedTriangles) -> Shells:
    """The triangles must be welded."""
    finder: ShellFinder = ShellFinder(triangles)
    return finder.measure(triangles.points)


@kernel
class ShellFinder:
    corners: Ints  # by edge: the point at which it starts
    neighbors: Ints  # by edge
    numbers: Ints  # by triangle: its shell, once the forest has been numbered
    count: i32  # of shells
    table: Ints  # a hash table, with the latest edge between each two points
    # Pairs of triangles that share an edge, but do not run along it in opposite ways as its only
    # two. A shell that holds such a pair may be wound both ways.
    doubts: IntList

    def __init__(self, triangles: IndexedTriangles) -> None:
        self.corners, self.doubts = triangles.faces.reshape(-1), IntList()
        self.neighbors = np.full(triangles.faces.size, NOTHING, np.int32)
        self.numbers = np.arange(len(triangles.faces), dtype=np.int32)
        self.table = np.full(4 * len(triangles.faces) + 1, NOTHING, np.int32)
        edge: i32
        for edge in range(self.corners.shape[0]):
            if edge % 4096 == 0:
                check_signals()
            if self.corners[edge] != self.corners[next_edge(edge)]:
                self._pair(edge)
        self.count = number_sets(self.numbers)

    @kernel(inline=True)
    def _ends(self, edge: i32) -> u64:
        start: u64 = self.corners[edge]
        end: u64 = self.corners[next_edge(edge)]
        return min(start, end) << 32 | max(start, end)

    @kernel(inline=True)
    def _pair(self, edge: i32) -> None:
        ends = self._ends(edge)
        slot: i64 = hash_slot(hash_word(0, ends), self.table.shape[0])
        while self.table[slot] != NOTHING and self._ends(self.table[slot]) != ends:
            slot = slot + 1 if slot + 1 < self.table.shape[0] else 0
        other = self.table[slot]
        self.table[slot] = edge
        if other == NOTHING:
            return
        if self.neighbors[other] != NOTHING or self.corners[other] == self.corners[edge]:
            self.doubts.push(edge // 3)
            self.doubts.push(other // 3)
        if self.neighbors[other] == NOTHING:
            self.neighbors[edge], self.neighbors[other] = other // 3, edge // 3
            unite(self.numbers, edge // 3, other // 3)

    def measure(self, point_array: FloatArray) -> Shells:
        points: Vec3Array = as_vec3s(point_array)
        boxes: BoxArray = zeroed("Box", self.count)
        volumes: Floats = zeroed("f64", self.count)
        openings: Floats = np.full(self.count, -INFINITY)
        is_wound_one_way: Bytes = np.ones(self.count, np.uint8)
        for shell in range(self.count):
            boxes[shell] = no_box()
        edge: i32
        for edge in range(self.corners.shape[0]):
            shell = self.numbers[edge // 3]
            start, end = self.corners[edge], self.corners[next_edge(edge)]
            boxes[shell] = box_with(boxes[shell], points[start])
            if self.neighbors[edge] == NOTHING and start != end:
                openings[shell] = max(openings[shell], points[start].z, points[end].z)
        for face in range(self.numbers.shape[0]):
            a, b = points[self.corners[3 * face]], points[self.corners[3 * face + 1]]
            c, shell = points[self.corners[3 * face + 2]], self.numbers[face]
            height = (a.z + b.z + c.z) / 3 - boxes[shell].low.z
            volumes[shell] += orient(flat(a), flat(b), flat(c)) * height / 2
        while self.doubts.count > 0:
            shell = self.numbers[self.doubts.pop()]
            if shell == self.numbers[self.doubts.pop()]:
                is_wound_one_way[shell] = False
        bounds = boxes.base.view(np.float64).reshape(-1, 2, 3)
        return Shells(
            self.numbers.base,
            self.neighbors.base.reshape(-1, 3),
            bounds[:, 0],
            bounds[:, 1],
            volumes.base,
            openings.base,
            is_wound_one_way.base.view(bool),
        )
