"""Tells which points are inside a solid, however its triangles are wound.

A shell is a set of triangles that are joined edge to edge. It is closed if it has no loose edge, or
has them only round its base, as a box without a bottom does. A point is inside a closed shell if
an odd number of its triangles are overhead.

A closed shell is a solid unless it is plainly a room: it holds other shells, and is either round
all the scenery or wound inside out where most are not.
"""

import numpy as np

from navkit.baking.islands import number_sets, unite
from navkit.baking.primitives import as_vec3s, flat, height_at, plane_through
from navkit.baking.records import NOTHING, Box, BoxArray
from navkit.baking.simplifying import edge_after
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.extents import extent_around, extent_including
from navkit.geometry.hashing import hash_slot, hash_word
from navkit.geometry.records import Vec3, Vec3Array
from navkit.geometry.soup.stitching import number_corners
from navkit.geometry.spatial.pairs import BoxIndex
from navkit.geometry.vectors import orient
from navkit.native import INFINITY, Bool, Floats, Ints, check_signals, i32, i64, kernel, u64

# Points are moved by these odd shares of the snap, so that none is exactly under an edge.
NUDGE = (0.3183099, 0.1414214, 0.0)


def are_inside_solids(points: FloatArray, corners: FloatArray, snap: float) -> BoolArray:
    """For each of (n, 3) points. The triangles' `corners` are wound as the scenery had them."""
    is_inside = np.zeros(len(points), bool)
    below, overhead = triangles_overhead(points + np.multiply(NUDGE, snap), corners)
    if len(below) == 0:
        return is_inside
    shells = Shells(corners)
    numbers, boxes, volumes, openings = shells.tables()
    is_closed = openings <= boxes[:, 2] + snap
    pairs, counts = np.unique(below * len(boxes) + numbers[overhead], return_counts=True)
    point, shell = np.divmod(pairs[counts % 2 == 1], len(boxes))
    is_within = is_closed[shell] & (boxes[shell, 2] < points[point, 2])
    point, shell = point[is_within], shell[is_within]
    is_solid = np.ones(len(boxes), bool)
    for suspect in _possible_rooms(np.unique(shell), boxes, volumes * is_closed, snap):
        low, high = boxes[suspect, :3] - snap, boxes[suspect, 3:] + snap
        holds = ((boxes[:, :3] >= low) & (boxes[:, 3:] <= high)).all(axis=1)
        is_solid[suspect] = holds.sum() == 1 and not (holds.all() and volumes[suspect] < 0)
    for index in np.argsort(-np.abs(volumes[shell]), kind="stable").tolist():
        is_inside[point[index]] = is_solid[shell[index]]  # the smallest shell decides
    return is_inside


def _possible_rooms(
    shells: IntArray, boxes: FloatArray, volumes: FloatArray, snap: float
) -> list[int]:
    low, high = boxes[:, :3].min(axis=0) + snap, boxes[:, 3:].max(axis=0) - snap
    is_round_all = ((boxes[shells, :3] <= low) & (boxes[shells, 3:] >= high)).all(axis=1)
    usual = 1 if np.sign(volumes).sum() >= 0 else -1
    return list(shells[is_round_all | (usual * volumes[shells] < 0)].tolist())


def triangles_overhead(points: FloatArray, corners: FloatArray) -> IntArray:
    """A (2, n) array of indexes: each column is a point, and a triangle straight above it."""
    places: Vec3Array = as_vec3s(points)
    scenery: Vec3Array = as_vec3s(corners)
    index, pairs = BoxIndex(points[:, :2], points[:, :2]), IntList()
    triangle: i32
    for triangle in range(scenery.shape[0] // 3):
        a, b, c = scenery[3 * triangle], scenery[3 * triangle + 1], scenery[3 * triangle + 2]
        if orient(flat(a), flat(b), flat(c)) == 0:
            continue
        index.near.count = 0
        extent = extent_including(extent_around(flat(a), flat(b)), flat(c))
        index.tree.collect_within(index.tree.root, extent, index.near)
        for place in range(index.near.count):
            point = index.order[index.near.items[place]]
            if _is_under(places[point], a, b, c):
                pairs.push(point)
                pairs.push(triangle)
    return np.array(pairs.array().reshape(-1, 2).T, np.int64)


@kernel(inline=True)
def _is_under(place: Vec3, a: Vec3, b: Vec3, c: Vec3) -> Bool:
    point = flat(place)
    first, second = orient(flat(a), flat(b), point), orient(flat(b), flat(c), point)
    third = orient(flat(c), flat(a), point)
    if min(first, second, third) <= 0 <= max(first, second, third):
        return False
    return height_at(plane_through(a, b, c), point) > place.z


@kernel
class Shells:
    """Sorts triangles into shells.

    Where over two share an edge they are paired in the order given, so touching boxes stay apart.
    """

    corners: Vec3Array
    vertices: Ints  # by corner: a number that equal points share
    numbers: Ints  # by triangle: its shell
    loose: Ints  # a hash table of edges; one that has found its partner is stored as -2 - edge
    count: i32

    def __init__(self, corners: FloatArray) -> None:
        self.corners, self.vertices = as_vec3s(corners), number_corners(corners)
        self.numbers = np.arange(len(corners), dtype=np.int32)
        self.loose = np.full(1 << (4 * len(corners)).bit_length(), NOTHING, np.int32)
        edge: i32
        for edge in range(self.vertices.shape[0]):
            if edge % 4096 == 0:
                check_signals()
            self._pair(edge)
        self.count = number_sets(self.numbers)

    @kernel(inline=True)
    def _ends(self, edge: i32) -> u64:
        start: u64 = self.vertices[edge]
        end: u64 = self.vertices[edge_after(edge)]
        return min(start, end) << 32 | max(start, end)

    @kernel(inline=True)
    def _pair(self, edge: i32) -> None:
        if self.vertices[edge] == self.vertices[edge_after(edge)]:
            return
        ends = self._ends(edge)
        size: i64 = self.loose.shape[0]
        slot = hash_slot(hash_word(0, ends), size)
        while self.loose[slot] != NOTHING:
            other = self.loose[slot]
            if self._ends(other if other >= 0 else -2 - other) == ends:
                break
            slot = (slot + 1) & (size - 1)
        if self.loose[slot] >= 0:
            unite(self.numbers, edge // 3, self.loose[slot] // 3)
            self.loose[slot] = -2 - edge
        else:
            self.loose[slot] = edge

    def tables(self) -> tuple[IntArray, FloatArray, FloatArray, FloatArray]:
        """Each triangle's shell; and each shell's box, signed volume and highest loose edge."""
        boxes: BoxArray = zeroed("Box", self.count)
        volumes: Floats = zeroed("f64", self.count)
        openings: Floats = np.full(self.count, -INFINITY)
        for shell in range(self.count):
            boxes[shell] = Box(
                Vec3(INFINITY, INFINITY, INFINITY), Vec3(-INFINITY, -INFINITY, -INFINITY)
            )
        for corner in range(self.corners.shape[0]):
            shell = self.numbers[corner // 3]
            boxes[shell] = _box_with(boxes[shell], self.corners[corner])
        for triangle in range(self.numbers.shape[0]):
            a, b = self.corners[3 * triangle], self.corners[3 * triangle + 1]
            c, shell = self.corners[3 * triangle + 2], self.numbers[triangle]
            height = (a.z + b.z + c.z) / 3 - boxes[shell].low.z
            volumes[shell] += orient(flat(a), flat(b), flat(c)) * height / 2
        for slot in range(self.loose.shape[0]):
            edge = self.loose[slot]
            if edge >= 0:
                shell = self.numbers[edge // 3]
                top = max(self.corners[edge].z, self.corners[edge_after(edge)].z)
                openings[shell] = max(openings[shell], top)
        bounds = boxes.base.view(np.float64).reshape(-1, 6)
        return self.numbers.base, bounds, volumes.base, openings.base


@kernel(inline=True)
def _box_with(box: Box, point: Vec3) -> Box:
    low = Vec3(min(box.low.x, point.x), min(box.low.y, point.y), min(box.low.z, point.z))
    high = Vec3(max(box.high.x, point.x), max(box.high.y, point.y), max(box.high.z, point.z))
    return Box(low, high)
