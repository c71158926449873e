"""What can be known about a route before searching: whether there is one, and where it is not."""

import cython
import numpy as np

if not cython.compiled:
    from navkit.geometry.arrays import IntList, zeroed
    from navkit.native import Bool, Ints, f64, i32
    from navkit.navmesh.records import WALL, Link, LinkArray, PocketArray
    from navkit.navmesh.triangles import Triangles, face_of
    from navkit.space.ground import Regions

# Ranks are below this, so a face with a pocket this large is never skipped.
EVERY_FACE = cython.declare(i32, 0x7FFFFFFF)


@cython.final
@cython.cclass
class MeshRegions(Regions):
    """The regions of every radius in one forest.

    Faces were joined from the widest portal to the narrowest, so links narrow toward a root,
    and a body's region is named by the last face it can climb to.
    """

    mesh: Triangles
    links: LinkArray

    def __init__(self, mesh: Triangles) -> None:
        self.mesh = mesh
        self.links = zeroed("Link", mesh.face_count)
        for face in range(mesh.face_count):
            self.links[face] = Link(-1, face, 1)
        edges = mesh.edges.base
        portals = np.flatnonzero(edges["twin"] > np.arange(len(edges))).astype(np.int32)
        widest_first: Ints = portals[np.argsort(-edges["width"][portals])]
        for index in range(widest_first.shape[0]):
            self._join(widest_first[index])

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _join(self, portal: i32) -> cython.void:
        edge = self.mesh.edges[portal]
        small, large = self.region(face_of(portal), 0), self.region(face_of(edge.twin), 0)
        if self.links[small].size > self.links[large].size:
            small, large = large, small
        if small != large:
            self.links[small].parent = large
            self.links[small].width = edge.width
            self.links[large].size += self.links[small].size

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def region(self, face: i32, width: f64) -> i32:
        while self.links[face].width >= width:
            face = self.links[face].parent
        return face

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def connected(self, cell: i32, other: i32, radius: f64) -> Bool:
        width = self.mesh.least_width(radius)
        return self.region(cell, width) == self.region(other, width)


@cython.final
@cython.cclass
class Pockets:
    """Dead ends: trees of faces with one way in, which only a goal inside them is worth."""

    faces: PocketArray

    def __init__(self, mesh: Triangles) -> None:
        self.faces = zeroed("Pocket", mesh.face_count)
        exits: Ints = zeroed("i32", mesh.face_count)
        parents: Ints = zeroed("i32", mesh.face_count)
        peeled = IntList(mesh.face_count + 1)
        self._peel(mesh, exits, parents, peeled)
        self._rank(exits, parents, peeled)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _peel(self, mesh: Triangles, exits: Ints, parents: Ints, peeled: IntList) -> cython.void:
        """List the faces of dead ends, each before the face that it hangs from."""
        for face in range(mesh.face_count):
            self.faces[face].size = 1
            for edge in range(3 * face, 3 * face + 3):
                exits[face] += mesh.edges[edge].twin != WALL
        for leaf in range(mesh.face_count):
            face = leaf
            while exits[face] == 1:
                exits[face] = -1
                peeled.push(face)
                for edge in range(3 * face, 3 * face + 3):
                    twin = mesh.edges[edge].twin
                    if twin != WALL and exits[face_of(twin)] >= 0:
                        parents[face] = face_of(twin)
                self.faces[parents[face]].size += self.faces[face].size
                face = parents[face]
                exits[face] -= 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _rank(self, exits: Ints, parents: Ints, peeled: IntList) -> cython.void:
        next_rank = exits  # reused: the first rank not yet given out under each face
        total: i32 = 0
        face: i32
        for face in range(self.faces.shape[0]):
            if exits[face] >= 0:
                self.faces[face].rank = total
                next_rank[face] = total + 1
                total += self.faces[face].size
                self.faces[face].size = EVERY_FACE
        while peeled.count > 0:
            face = peeled.pop()
            self.faces[face].rank = next_rank[parents[face]]
            next_rank[parents[face]] += self.faces[face].size
            next_rank[face] = self.faces[face].rank + 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def leads_to(self, face: i32, entered: i32, goal_rank: i32) -> Bool:
        """Whether stepping from `face` into `entered` can be part of a route to the goal."""
        pocket = self.faces[entered]
        return pocket.size >= self.faces[face].size or 0 <= goal_rank - pocket.rank < pocket.size
