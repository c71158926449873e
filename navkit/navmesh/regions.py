"""Whether two faces are connected, for a body of any radius, without a search."""

import cython
import numpy as np

if not cython.compiled:
    from navkit.geometry.arrays import zeroed
    from navkit.geometry.vectors import distance, distance_squared
    from navkit.native import INFINITY, Bool, Ints, f64, i32
    from navkit.navmesh.records import RegionLink, RegionLinkArray
    from navkit.navmesh.triangles import Triangles, face_of
    from navkit.search.landmarks import Landmarks
    from navkit.space.parts import Regions
    from navkit.space.records import NOWHERE, Spot


@cython.final
@cython.cclass
class MeshRegions(Regions):
    """The regions of every radius in one forest.

    Faces were joined from the widest portal to the narrowest, so links narrow toward a root,
    and a body's region is named by the last face it can climb to.
    """

    mesh: Triangles
    links: RegionLinkArray
    landmarks: Landmarks  # set once they are placed, which takes the regions

    def __init__(self, mesh: Triangles) -> None:
        self.mesh = mesh
        self.links = zeroed("RegionLink", mesh.face_count)
        for face in range(mesh.face_count):
            self.links[face] = RegionLink(-1, face, 1)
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

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def least_walk(self, spot: Spot, other: Spot, radius: f64) -> f64:
        if NOWHERE in (spot.cell, other.cell) or not self.connected(spot.cell, other.cell, radius):
            return INFINITY
        near, other_near = self._nearest_vertex(spot), self._nearest_vertex(other)
        detours = distance(self.mesh.vertices[near].point, spot.point)
        detours += distance(self.mesh.vertices[other_near].point, other.point)
        return max(
            distance(spot.point, other.point),
            self.landmarks.least_between(near, other_near) - detours,
        )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _nearest_vertex(self, spot: Spot) -> i32:
        nearest = 3 * spot.cell
        for edge in range(nearest + 1, nearest + 3):
            if distance_squared(self.mesh.start(edge), spot.point) < distance_squared(
                self.mesh.start(nearest), spot.point
            ):
                nearest = edge
        return self.mesh.edges[nearest].vertex
