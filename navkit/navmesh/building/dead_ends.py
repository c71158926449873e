"""Dead ends: trees of faces with one way in, worth entering only for a goal inside them.

Faces are ranked so that each such tree is a range of ranks, and its entrance stores the range.
"""

import cython

from navkit.geometry.arrays import IntList, zeroed
from navkit.native import Ints, i32, kernel
from navkit.navmesh.records import WALL
from navkit.navmesh.triangles import TriangleMesh, face_of


@kernel
class DeadEnds:
    mesh: TriangleMesh
    exits: Ints  # how many of a face's neighbours are not yet peeled; -1 once it is itself
    entrances: Ints  # the edge that leads into a peeled face
    sizes: Ints
    peeled: IntList

    def __init__(self, mesh: TriangleMesh) -> None:
        self.mesh = mesh
        self.exits = zeroed("i32", mesh.face_count)
        self.entrances = zeroed("i32", mesh.face_count)
        self.sizes = zeroed("i32", mesh.face_count) + 1
        self.peeled = IntList(mesh.face_count + 1)

    def label(self) -> None:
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
