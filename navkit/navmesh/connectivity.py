"""Tells whether a body of any radius can get from one face to another, without a search."""

import cython
import numpy as np

from navkit.geometry.arrays import zeroed
from navkit.geometry.vectors import distance, distance_squared
from navkit.map.query.interfaces import Regions
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, Ints, f64, i32, kernel
from navkit.navmesh.edit.components import ComponentUpdater, FaceComponents
from navkit.navmesh.edit.undo_log import MeshUndoLog
from navkit.navmesh.records import RegionLink, RegionLinkArray
from navkit.navmesh.triangles import TriangleMesh, face_of
from navkit.search.landmarks import Landmarks

MAX_WIDTHS = 8  # how many `FaceComponents` an edited mesh keeps
MAX_IDLE_EDITS = 1024  # a width that no query has asked about for this long is dropped
SPARE_LABELS = 4096  # a width whose labels outnumber the faces by this many is dropped too


@kernel
class MeshRegions(Regions):
    """The connected regions for every radius, in one forest.

    The faces were joined as in Kruskal's algorithm, from the widest portal to the narrowest. Links
    therefore narrow toward a root, and a body's region is named by the last face that it can
    climb to. Unlike the union-find of `search/connectivity.py`, paths must never be shortened.

    An edit makes the forest stale. The few widths that are then asked about each get
    `FaceComponents`, which edits keep up to date. With more widths, the forest is grown again.
    """

    mesh: TriangleMesh
    links: RegionLinkArray  # by face
    landmarks: Landmarks  # set after construction, since placing them needs the regions
    is_stale: Bool  # whether an edit has come since the forest was grown
    chain: FaceComponents  # the first of the `FaceComponents`, or None
    chain_length: i32
    # None until the first edit.
    updater: ComponentUpdater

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
        """Catch up with an edit, whose changed faces are in the undo log."""
        self.is_stale = True
        if self.updater is None:
            self.updater = ComponentUpdater(self.mesh)
        components, self.chain, self.chain_length = self.chain, cython.cast(FaceComponents, None), 0
        while components is not None:
            following = components.following
            components.idle_edits += 1
            is_bloated: Bool = components.merged.count > self.mesh.face_count + SPARE_LABELS
            if components.idle_edits < MAX_IDLE_EDITS and not is_bloated:
                self.updater.update(components, undo_log)
                self._keep(components)
            components = following

    @kernel(gil=True)
    def forget(self) -> None:
        """Drop all that is known, after an edit that was not followed to its end."""
        self.is_stale, self.chain, self.chain_length = True, cython.cast(FaceComponents, None), 0

    @kernel(gil=True)
    def _keep(self, components: FaceComponents) -> None:
        components.following, self.chain = self.chain, components
        self.chain_length += 1

    @kernel(takes_gil=True)
    def _learn(self, width: f64) -> None:
        """Make the regions known for a width that the chain lacks."""
        if self.chain_length < MAX_WIDTHS:
            self._keep(FaceComponents(self.mesh, width))
        else:
            self._grow_forest()

    @kernel(gil=True)
    def expect(self, radius: f64) -> None:
        if self.mesh.face_count > 0:
            anywhere = Location(self.mesh.start(0), 0)
            self.connected(anywhere, anywhere, radius)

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
        """The face that names the region of `face` for this width. The forest must not be stale."""
        while self.links[face].width >= width:
            face = self.links[face].parent
        return face

    @kernel
    def group_of(self, location: Location, radius: f64) -> i32:
        return (
            0 if self.is_stale else self.region(location.cell, self.mesh.min_portal_width(radius))
        )

    @kernel
    def connected(self, location: Location, other_place: Location, radius: f64) -> Bool:
        cell, other, width = location.cell, other_place.cell, self.mesh.min_portal_width(radius)
        while self.is_stale:
            answer: i32 = -1 if self.chain is None else self.chain.compare(cell, other, width)
            if answer >= 0:
                return answer == 1
            self._learn(width)
        return self.region(cell, width) == self.region(other, width)

    @kernel
    def least_walk(self, location: Location, other: Location, radius: f64) -> f64:
        if NOWHERE in (location.cell, other.cell) or not self.connected(location, other, radius):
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
