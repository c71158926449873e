"""Whether two faces are connected, for a body of any radius, without a search."""

import cython
import numpy as np

from navkit.geometry.arrays import zeroed
from navkit.geometry.vectors import distance, distance_squared
from navkit.map.query.interfaces import Regions
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, Ints, f64, i32, kernel
from navkit.navmesh.edit.components import Rezoner, Zoning
from navkit.navmesh.edit.undo_log import MeshUndoLog
from navkit.navmesh.records import RegionLink, RegionLinkArray
from navkit.navmesh.triangles import TriangleMesh, face_of
from navkit.search.landmarks import Landmarks

MAX_ZONINGS = 8
LONGEST_IDLE_ZONING = 1024  # edits
SPARE_ZONES = 4096  # unused ones, beyond the number of faces


@kernel
class MeshRegions(Regions):
    """The regions of every radius in one forest.

    Faces were joined from the widest portal to the narrowest, so links narrow toward a root,
    and a body's region is named by the last face it can climb to.

    An edit makes the forest stale. The few widths that are then asked about get a `Zoning` each,
    which edits mend. If there are more than a few, the forest is grown again.
    """

    mesh: TriangleMesh
    links: RegionLinkArray
    landmarks: Landmarks  # set once they are placed, which takes the regions
    is_stale: Bool
    zonings: Zoning  # the first of the chain, or None
    zoning_count: i32
    rezoner: Rezoner

    def __init__(self, mesh: TriangleMesh) -> None:
        self.mesh, self.is_stale = mesh, True
        self._grow_forest()

    @kernel(gil=True)
    def _grow_forest(self) -> None:
        edges = self.mesh.edges.base[: 3 * self.mesh.face_count]
        portals = np.flatnonzero(edges["twin"] > np.arange(len(edges))).astype(np.int32)
        widest_first: Ints = portals[np.argsort(-edges["width"][portals])]
        links: RegionLinkArray = zeroed("RegionLink", self.mesh.face_count)
        if not self.is_stale:  # another thread has done it meanwhile
            return
        self.links = links
        for face in range(self.mesh.face_count):
            self.links[face] = RegionLink(-1, face, 1)
        for index in range(widest_first.shape[0]):
            self._join(widest_first[index])
        self.is_stale = False

    @kernel(gil=True)
    def follow(self, undo_log: MeshUndoLog) -> None:
        """After the faces in the journal have changed."""
        self.is_stale = True
        if self.rezoner is None:
            self.rezoner = Rezoner(self.mesh)
        zoning, self.zonings, self.zoning_count = self.zonings, cython.cast(Zoning, None), 0
        while zoning is not None:
            following = zoning.following
            zoning.idle_edits += 1
            is_bloated: Bool = zoning.parents.count > self.mesh.face_count + SPARE_ZONES
            if zoning.idle_edits < LONGEST_IDLE_ZONING and not is_bloated:
                self.rezoner.rezone(zoning, undo_log)
                self._keep(zoning)
            zoning = following

    @kernel(gil=True)
    def _keep(self, zoning: Zoning) -> None:
        zoning.following, self.zonings = self.zonings, zoning
        self.zoning_count += 1

    @kernel(takes_gil=True)
    def _learn(self, width: f64) -> None:
        if self.zoning_count < MAX_ZONINGS:
            self._keep(Zoning(self.mesh, width))
        else:
            self._grow_forest()

    @kernel(gil=True)
    def expect(self, radius: f64) -> None:
        if self.mesh.face_count > 0:
            self.connected(0, 0, radius)

    @kernel
    def _join(self, portal: i32) -> None:
        edge = self.mesh.edges[portal]
        small, large = self.region(face_of(portal), 0), self.region(face_of(edge.twin), 0)
        if self.links[small].size > self.links[large].size:
            small, large = large, small
        if small != large:
            self.links[small].parent = large
            self.links[small].width = edge.width
            self.links[large].size += self.links[small].size

    @kernel(inline=True)
    def region(self, face: i32, width: f64) -> i32:
        while self.links[face].width >= width:
            face = self.links[face].parent
        return face

    @kernel
    def connected(self, cell: i32, other: i32, radius: f64) -> Bool:
        width = self.mesh.min_portal_width(radius)
        while self.is_stale:
            answer: i32 = -1 if self.zonings is None else self.zonings.compare(cell, other, width)
            if answer >= 0:
                return answer == 1
            self._learn(width)
        return self.region(cell, width) == self.region(other, width)

    @kernel
    def least_walk(self, location: Location, other: Location, radius: f64) -> f64:
        if NOWHERE in (location.cell, other.cell) or not self.connected(
            location.cell, other.cell, radius
        ):
            return INFINITY
        near, other_near = self._nearest_vertex(location), self._nearest_vertex(other)
        detours = distance(self.mesh.vertices[near].point, location.point)
        detours += distance(self.mesh.vertices[other_near].point, other.point)
        return max(
            distance(location.point, other.point),
            self.landmarks.lower_bound(near, other_near) - detours,
        )

    @kernel(inline=True)
    def _nearest_vertex(self, location: Location) -> i32:
        nearest = 3 * location.cell
        for edge in range(nearest + 1, nearest + 3):
            if distance_squared(self.mesh.start(edge), location.point) < distance_squared(
                self.mesh.start(nearest), location.point
            ):
                nearest = edge
        return self.mesh.edges[nearest].vertex
