"""Finds dead ends: trees of faces with one way in, worth entering only for a goal inside them.

Faces with one neighbour are peeled off until only loops are left. They are then ranked in
depth-first order, so that each tree is a range of ranks, and the edge into it stores that range. A
search tests its goal's rank against the range in `TriangleMesh.can_pass`.
"""

import cython

from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.half_edges import face_of
from navkit.native import Ints, i32, kernel
from navkit.navmesh.records import WALL
from navkit.navmesh.triangles import TriangleMesh


@kernel
class DeadEnds:
    """The scratch space for ranking one mesh."""

    mesh: TriangleMesh
    exits: Ints  # by face: how many neighbours are not yet peeled; -1 once the face itself is
    entrances: Ints  # by face: the edge that leads into it, once it is peeled
    sizes: Ints  # by face: how many faces hang from it, itself included
    peeled: IntList  # the faces, in the order of peeling

    def __init__(self, mesh: TriangleMesh) -> None:
        self.mesh = mesh
        self.exits = zeroed("i32", mesh.face_count)
        self.entrances = zeroed("i32", mesh.face_count)
        self.sizes = zeroed("i32", mesh.face_count) + 1
        self.peeled = IntList(mesh.face_count + 1)

    def label(self) -> None:
        """Write the ranks of the mesh's faces and edges."""
        self.mesh.ranks = zeroed("i32", self.mesh.face_count)
        for edge in range(3 * self.mesh.face_count):
            self.mesh.edges[edge].rank_count = self.mesh.face_count
            self.exits[face_of(edge)] += self.mesh.edges[edge].twin != WALL
        for face in range(self.mesh.face_count):
            self._peel_from(face)
        self._rank()

    @kernel
    def _peel_from(self, face: i32) -> None:
        """List the faces of a dead end, each before the face that it hangs from."""
        while self.exits[face] == 1:
            self.exits[face] = -1
            self.peeled.push(face)
            for edge in range(3 * face, 3 * face + 3):
                twin = self.mesh.edges[edge].twin
                if twin != WALL and self.exits[face_of(twin)] >= 0:
                    self.entrances[face] = twin
            parent = face_of(self.entrances[face])
            self.sizes[parent] += self.sizes[face]
            self.exits[parent] -= 1
            face = parent

    @kernel(gil=True)
    def _rank(self) -> None:
        next_ranks: Ints = zeroed("i32", self.mesh.face_count)  # the first unused under each face
        total: i32 = 0
        for face in range(self.mesh.face_count):
            if self.exits[face] >= 0:
                self.mesh.ranks[face] = total
                next_ranks[face] = total + 1
                total += self.sizes[face]
        while self.peeled.count > 0:
            face = self.peeled.pop()
            entrance = cython.address(self.mesh.edges[self.entrances[face]])
            parent = face_of(self.entrances[face])
            self.mesh.ranks[face] = entrance.first_rank = next_ranks[parent]
            entrance.rank_count = self.sizes[face]
            next_ranks[parent] += self.sizes[face]
            next_ranks[face] = self.mesh.ranks[face] + 1
