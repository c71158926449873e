"""Tells whether a body of any radius can get from one place to another, without a path search."""

import cython
import numpy as np

from navkit.geometry.arrays import IntList, Marks, zeroed
from navkit.geometry.half_edges import face_of
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance, distance_squared, lerp
from navkit.map.query.interfaces import Regions
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, Ints, f64, i32, i64, kernel, reserve
from navkit.navmesh.edit.dirty_log import DirtyFaceLog
from navkit.navmesh.records import RegionLink, RegionLinkArray
from navkit.navmesh.triangles import TriangleMesh
from navkit.scheduler.budget import Budget
from navkit.search.connectivity import find_set, merge_sets, new_set
from navkit.search.heap import Heap
from navkit.search.landmarks import Landmarks

FACES_PER_CLOCK_READ = 8  # of a flood


@kernel
class RegionForest:
    """The connected regions of the base mesh, for every radius at once.

    The faces were joined as in Kruskal's algorithm, from the widest portal to the narrowest. Links
    therefore narrow toward a root, and a body's region is named by the last face that it can
    climb to. Unlike the union-find of `search/connectivity.py`, paths must never be shortened.
    """

    links: RegionLinkArray  # by face

    def __init__(self, mesh: TriangleMesh) -> None:
        edges = mesh.edges.base[: 3 * mesh.face_count]
        portals = np.flatnonzero(edges["twin"] > np.arange(len(edges))).astype(np.int32)
        widest_first: Ints = portals[np.argsort(-edges["width"][portals])]
        self.links = zeroed("RegionLink", mesh.face_count)
        for face in range(mesh.face_count):
            self.links[face] = RegionLink(-1, face, 1)
        for index in range(widest_first.shape[0]):
            edge = mesh.edges[widest_first[index]]
            self._join(face_of(widest_first[index]), face_of(edge.twin), edge.width)

    @kernel
    def _join(self, face: i32, other: i32, width: f64) -> None:
        small, large = self.region(face, 0), self.region(other, 0)
        if self.links[small].size > self.links[large].size:
            small, large = large, small
        if small != large:
            self.links[small].parent = large
            self.links[small].width = width
            self.links[large].size += self.links[small].size

    @kernel(inline=True)
    def region(self, face: i32, width: f64) -> i32:
        """The face that names the region of `face` for this width."""
        while self.links[face].width >= width:
            face = self.links[face].parent
        return face


@kernel
class RegionFlood:
    """Finds out whether two faces are connected, by flooding from each toward the other.

    It ends when the floods meet, or when one has covered its whole region. The faces keep their
    labels until the mesh changes, so later questions are mostly answered at once.
    """

    mesh: TriangleMesh
    width: f64  # the narrowest portal that the body can pass
    epoch: i64  # names the state of the mesh that the labels are for
    labels: Ints  # by face; two faces are connected if their labels are in one set
    is_labelled: Marks
    merged: IntList  # the union-find of labels
    is_whole: IntList  # by set: whether it has all the faces of its region
    first: Location  # the two places of the floods under way
    second: Location
    first_front: Heap
    second_front: Heap
    is_flooded: Marks  # by face, in those floods

    def __init__(self) -> None:
        self.labels, self.is_labelled, self.is_flooded = zeroed("i32", 0), Marks(0), Marks(0)
        self.merged, self.is_whole = IntList(), IntList()
        self.first_front, self.second_front = Heap(), Heap()

    @kernel(inline=True)
    def use(self, mesh: TriangleMesh, width: f64, epoch: i64) -> None:
        """Forget the labels, unless they are for that state of that mesh, and that width."""
        if mesh is not self.mesh or width != self.width or epoch != self.epoch:
            self._forget(mesh, width, epoch)

    @kernel(takes_gil=True)
    def _forget(self, mesh: TriangleMesh, width: f64, epoch: i64) -> None:
        self.mesh, self.width, self.epoch, self.first.cell = mesh, width, epoch, NOWHERE
        self.merged.count = self.is_whole.count = 0
        self.is_labelled.clear()

    @kernel
    def is_joined(self, face: i32, other: i32) -> Bool:
        """The answer, once `learn` has returned true."""
        return self._set_of(face) == self._set_of(other)

    @kernel
    def learn(self, first: Location, second: Location, budget: Budget | None) -> Bool:
        """Flood until the answer is known (true), or the budget's deadline has come (false)."""
        self._fit()
        if self._is_known(first.cell, second.cell):
            return True
        if first.cell != self.first.cell or second.cell != self.second.cell:
            self.first, self.second = first, second
            self.is_flooded.clear()
            self.first_front.count = self.second_front.count = 0
            self._reach(first.cell, 0, self.first_front)
            self._reach(second.cell, 0, self.second_front)
        while budget is None or not budget.is_spent():
            for _ in range(FACES_PER_CLOCK_READ // 2):
                self._spread(self.first_front, first.cell, second.point)
                self._spread(self.second_front, second.cell, first.point)
                if self._is_known(first.cell, second.cell):
                    self.first.cell = NOWHERE
                    return True
            if budget is not None:
                budget.read_clock()
        return False

    @kernel(inline=True)
    def _is_known(self, face: i32, other: i32) -> Bool:
        one = self._set_of(face)
        another = self._set_of(other)
        return one == another or (self.is_whole.items[one] | self.is_whole.items[another]) != 0

    @kernel(inline=True)
    def _fit(self) -> None:
        reserve(self.labels, self.mesh.face_count)
        self.is_labelled.fit(self.mesh.face_count)
        self.is_flooded.fit(self.mesh.face_count)

    @kernel(inline=True)
    def _set_of(self, face: i32) -> i32:
        if not self.is_labelled.has(face):
            self.is_whole.push(False)
            self.labels[face] = new_set(self.merged)
            self.is_labelled.mark(face)
        return find_set(self.merged, self.labels[face])

    @kernel(inline=True)
    def _reach(self, face: i32, key: f64, front: Heap) -> None:
        front.push(key, face)
        self.is_flooded.mark(face)

    @kernel
    def _spread(self, front: Heap, origin: i32, target: Vec) -> None:
        face, label = front.pop(), self.labels[origin]
        if self.mesh.is_lazy:
            self.mesh.complete(face)
            self._fit()
        for edge in range(3 * face, 3 * face + 3):
            if self.mesh.edges[edge].width < self.width:
                continue
            beyond = face_of(self.mesh.edges[edge].twin)
            if not self.is_labelled.has(beyond):
                self.labels[beyond] = label
                self.is_labelled.mark(beyond)
            elif self.labels[beyond] != label:
                merge_sets(self.merged, self.labels[beyond], label)
            if not self.is_flooded.has(beyond):
                middle = lerp(self.mesh.start(edge), self.mesh.end(edge), 0.5)
                self._reach(beyond, distance_squared(middle, target), front)
        if front.count == 0 and not self.is_joined(self.first.cell, self.second.cell):
            self.is_whole.items[self._set_of(origin)] = True


@kernel
class MeshRegions(Regions):
    """The `Regions` of a mesh: the forest's until it is edited, and then what floods find.

    It holds scratch space, so each search has its own.
    """

    mesh: TriangleMesh
    forest: RegionForest
    landmarks: Landmarks
    changes: DirtyFaceLog
    for_points: RegionFlood
    for_bodies: RegionFlood  # of the radius last asked about

    def __init__(
        self, mesh: TriangleMesh, forest: RegionForest, landmarks: Landmarks, changes: DirtyFaceLog
    ) -> None:
        self.mesh, self.forest, self.landmarks, self.changes = mesh, forest, landmarks, changes
        self.for_points, self.for_bodies = RegionFlood(), RegionFlood()

    @kernel
    def learn(self, location: Location, other: Location, radius: f64, budget: Budget) -> Bool:
        return self.compare(location, other, radius, budget) >= 0

    @kernel
    def connected(self, location: Location, other: Location, radius: f64) -> Bool:
        return self.compare(location, other, radius, None) == 1

    @kernel
    def group_of(self, location: Location, radius: f64) -> i32:
        """An edited mesh has one group, since its floods' labels depend on what has been asked."""
        if self.mesh.index is not None:
            return 0
        return self.forest.region(location.cell, self.mesh.min_portal_width(radius))

    @kernel
    def compare(self, first: Location, second: Location, radius: f64, budget: Budget | None) -> i32:
        """1 if they are connected, 0 if not, and -1 if the deadline came first."""
        if self.mesh.index is not None:
            return self.compare_on(self.mesh, self.changes.total(), first, second, radius, budget)
        width = self.mesh.min_portal_width(radius)
        return self.forest.region(first.cell, width) == self.forest.region(second.cell, width)

    @kernel
    def compare_on(
        self,
        mesh: TriangleMesh,
        epoch: i64,
        first: Location,
        second: Location,
        radius: f64,
        budget: Budget | None,
    ) -> i32:
        """Like `compare`, by flooding that mesh."""
        if radius > 0:
            self.for_bodies.use(mesh, mesh.min_portal_width(radius), epoch)
            return ask_flood(self.for_bodies, first, second, budget)
        self.for_points.use(mesh, 0, epoch)
        return ask_flood(self.for_points, first, second, budget)

    @kernel
    def least_walk(self, location: Location, other: Location, radius: f64) -> f64:
        if NOWHERE in (location.cell, other.cell) or not self.connected(location, other, radius):
            return INFINITY
        return self.walk_bound(location, other)

    @kernel
    def walk_bound(self, location: Location, other: Location) -> f64:
        """`least_walk`, for places that are known to be connected."""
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


@kernel(inline=True)
def ask_flood(flood: RegionFlood, first: Location, second: Location, budget: Budget | None) -> i32:
    if not flood.learn(first, second, budget):
        return -1
    return cython.cast(i32, flood.is_joined(first.cell, second.cell))
