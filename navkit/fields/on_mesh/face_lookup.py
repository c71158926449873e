"""A uniform grid of squares that locates points on a flat mesh sooner than its box tree does.

It is filled in lazily, and is valid only until the mesh changes.
"""

import cython

from navkit.geometry.arrays import IntList
from navkit.geometry.extents import extent_grown, extents_overlap
from navkit.geometry.records import Extent, Vec
from navkit.geometry.scratch import untouched
from navkit.geometry.vectors import along, orient_beyond, scale, sub
from navkit.map.records import NOWHERE
from navkit.native import INFINITY, Ints, f64, i32, i64, kernel, sqrt
from navkit.navmesh.triangles import TriangleMesh
from navkit.navmesh.wall_query import MeshWallQuery

SQUARES_PER_FACE = 4.0
MAX_FACES_IN_A_SQUARE = 16  # with more, the tree is as quick
UNDECIDED = -2  # the answer when the box tree has to be asked
# An entry of `list_starts` is 0 at first, and then this, since a square that is visited only once
# is not worth a list.
VISITED = 1
CROWDED = 2  # the entry of a square that has too many faces


@kernel
class FaceLookup:
    """For each square, the list of the faces that meet it."""

    wall_query: MeshWallQuery
    mesh: TriangleMesh
    corner: Vec  # the least corner of the mesh's bounds
    side: f64  # of a square, in map units
    density: f64  # 1 / side
    columns: i64
    rows: i64
    list_starts: Ints  # by square: where its list starts in `lists`
    lists: IntList  # faces; each list ends with NOWHERE

    def __init__(self, wall_query: MeshWallQuery) -> None:
        self.wall_query, self.mesh = wall_query, wall_query.mesh
        whole = wall_query.tree.nodes[wall_query.tree.root]
        span, count = sub(whole.high, whole.low), SQUARES_PER_FACE * (self.mesh.face_count + 1)
        self.side = max(sqrt(span.x * span.y / count), max(span.x, span.y) / count)
        self.corner, self.density = whole.low, 1 / self.side
        self.columns = 1 + cython.cast(i64, span.x * self.density)
        self.rows = 1 + cython.cast(i64, span.y * self.density)
        self.list_starts, self.lists = untouched("i32", self.columns * self.rows), IntList()
        self.lists.count = CROWDED + 1

    @kernel(inline=True)
    def face_at(self, point: Vec) -> i32:
        """The face that the wall query would find, or UNDECIDED, as it is for points near edges."""
        place = scale(sub(point, self.corner), self.density)
        if not (0 <= place.x < self.columns and 0 <= place.y < self.rows):
            return UNDECIDED
        column, row = cython.cast(i64, place.x), cython.cast(i64, place.y)
        square = row * self.columns + column
        if self.list_starts[square] == VISITED:
            self.list_starts[square] = self._list_faces(column, row)
        index = self.list_starts[square]
        if index <= CROWDED:
            self.list_starts[square] = max(index, VISITED)
            return UNDECIDED
        answer: i32 = NOWHERE
        while self.lists.items[index] != NOWHERE:
            face = self.lists.items[index]
            depths = self._depths_in(face, point)
            if depths.x > 0:
                return face
            answer = UNDECIDED if depths.y > 0 else answer
            index += 1
        return answer

    @kernel(inline=True)
    def _depths_in(self, face: i32, point: Vec) -> Vec:
        """`TriangleMesh.contains` for plus and minus the tolerance at once: positive for yes.

        Unlike `contains` it has no early exit, which scattered points would mispredict.
        """
        inner = outer = INFINITY
        start = self.mesh.start(3 * face + 2)
        for edge in range(3 * face, 3 * face + 3):
            end = self.mesh.start(edge)
            inner = min(inner, orient_beyond(start, end, point, self.mesh.tolerance))
            outer = min(outer, orient_beyond(start, end, point, -self.mesh.tolerance))
            start = end
        return Vec(inner, outer)

    @kernel
    def _list_faces(self, column: i64, row: i64) -> i32:
        """Make a square's list. Returns where it starts, or CROWDED."""
        middle = along(self.corner, Vec(column + 0.5, row + 0.5), self.side)
        reach, first = self.side / 2 + 4 * self.mesh.tolerance, self.lists.count
        square = extent_grown(Extent(middle, middle), reach)
        self.wall_query.collect(square)
        for index in range(self.wall_query.nearby.count):
            face = self.wall_query.nearby.items[index]
            # `contains` measures along the axes, so this is the test for a square.
            if extents_overlap(self.mesh.extent(face), square) and self.mesh.contains(
                face, middle, -reach
            ):
                self.lists.push(face)
        if self.lists.count - first > MAX_FACES_IN_A_SQUARE:
            self.lists.count = first
            return CROWDED
        self.lists.push(NOWHERE)
        return first
