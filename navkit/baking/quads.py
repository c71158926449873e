"""Joins pairs of triangles into flat quadrilaterals, which halves the work on most scenery."""

import numpy as np

from navkit.baking.primitives import as_vec3s
from navkit.baking.records import NOTHING
from navkit.geometry.arguments import BoolArray, IntArray
from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec3, Vec3Array
from navkit.geometry.soup.indexed import IndexedTriangles
from navkit.native import Bool, Bytes, Ints, f64, fabs, i32, kernel, sqrt

MAX_AREA_RATIO = 64.0  # a facet's plane is its first triangle's, so that must be no sliver


@kernel
class QuadJoiner:
    """Call `facets` once. Only triangles that both may be floors, or that both may not, join."""

    points: Vec3Array
    corners: Ints  # three to a triangle
    is_floor: Bytes  # by triangle
    is_taken: Bytes
    tolerance: f64  # how far a fourth corner may be off the plane of the other three
    quads: Ints  # the output: four corners to a facet

    def __init__(self, triangles: IndexedTriangles, is_floor: BoolArray, tolerance: f64) -> None:
        self.points, self.corners = as_vec3s(triangles.points), triangles.faces.reshape(-1)
        self.is_floor, self.is_taken = is_floor.view(np.uint8), zeroed("u8", len(is_floor))
        self.tolerance, self.quads = tolerance, zeroed("i32", 4 * len(is_floor))

    def facets(self, neighbor_array: IntArray) -> tuple[IntArray, BoolArray]:
        """The corners of the facets, and which may be floors. See `Shells` for the neighbours."""
        neighbors: Ints = neighbor_array.reshape(-1)
        kinds: Bytes = zeroed("u8", self.is_floor.shape[0])
        count: i32 = 0
        face: i32
        for face in range(self.is_floor.shape[0]):
            if self.is_taken[face]:
                continue
            self.is_taken[face] = True
            for corner in range(4):
                self.quads[4 * count + corner] = self.corners[3 * face + corner % 3]
            self._add_best_partner(4 * count, face, neighbors)
            kinds[count] = self.is_floor[face]
            count += 1
        return self.quads.base[: 4 * count], kinds.base[:count].view(bool)

    @kernel(inline=True)
    def _add_best_partner(self, first: i32, face: i32, neighbors: Ints) -> None:
        """Try the next triangle first, since most exporters write a quadrilateral's halves so."""
        for is_next in range(1, -1, -1):
            for edge in range(3 * face, 3 * face + 3):
                other = neighbors[edge]
                if other == NOTHING or (other == face + 1) != is_next or self.is_taken[other]:
                    continue
                if self.is_floor[other] == self.is_floor[face] and self._join(first, other):
                    self.is_taken[other] = True
                    return

    @kernel
    def _join(self, first: i32, other: i32) -> Bool:
        """Add a triangle to the facet that starts at `first`, if they make a convex, flat one."""
        shared: i32 = 0  # a bit for each corner of the facet
        d: i32 = NOTHING
        for corner in range(3 * other, 3 * other + 3):
            matches: i32 = 0
            for own in range(3):
                matches |= (self.quads[first + own] == self.corners[corner]) << own
            shared |= matches
            d = d if matches else self.corners[corner]
        if d == NOTHING or shared not in (0b011, 0b101, 0b110):
            return False
        apex: i32 = (0b111 - shared) // 2
        a, b = self.quads[first + (apex + 2) % 3], self.quads[first + apex]
        c = self.quads[first + (apex + 1) % 3]
        if not self._is_flat_and_convex(
            self.points[a], self.points[b], self.points[c], self.points[d], self.is_floor[other]
        ):
            return False
        self.quads[first], self.quads[first + 1] = a, b
        self.quads[first + 2], self.quads[first + 3] = c, d
        return True

    @kernel(inline=True)
    def _is_flat_and_convex(self, a: Vec3, b: Vec3, c: Vec3, d: Vec3, is_floor: i32) -> Bool:
        """A floor's flatness is measured straight up."""
        normal = _turn(a, b, c)
        size = fabs(normal.z) if is_floor else sqrt(_inner(normal, normal))
        return (
            fabs(_inner(normal, _from(a, d))) <= self.tolerance * size
            and min(_inner(normal, _turn(b, c, d)), _inner(normal, _turn(d, a, b))) >= 0
            and 0 < _inner(normal, _turn(c, d, a)) < MAX_AREA_RATIO * _inner(normal, normal)
        )


@kernel(inline=True)
def _from(start: Vec3, end: Vec3) -> Vec3:
    return Vec3(end.x - start.x, end.y - start.y, end.z - start.z)


@kernel(inline=True)
def _inner(a: Vec3, b: Vec3) -> f64:
    return a.x * b.x + a.y * b.y + a.z * b.z


@kernel(inline=True)
def _turn(a: Vec3, b: Vec3, c: Vec3) -> Vec3:
    """The normal of a triangle, as long as twice its area."""
    u, v = _from(a, b), _from(b, c)
    return Vec3(u.y * v.z - u.z * v.y, u.z * v.x - u.x * v.z, u.x * v.y - u.y * v.x)
