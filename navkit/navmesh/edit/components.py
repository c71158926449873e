"""The regions of an edited mesh for bodies of one width, kept up to date where it changes."""

from __future__ import annotations

from navkit.geometry.arrays import IntList, Marks, zeroed
from navkit.native import Ints, f64, i32, kernel, reserve
from navkit.navmesh.edit.undo_log import MeshUndoLog
from navkit.navmesh.triangles import TriangleMesh, face_of

NO_ZONE = -1


@kernel(inline=True)
def root_in(parents: IntList, item: i32) -> i32:
    while parents.items[item] != item:
        item = parents.items[item]
    return item


@kernel
class Zoning:
    """One of a chain, each for its own width. Zones that have been joined point to the oldest."""

    width: f64
    zones: Ints  # by face
    parents: IntList  # by zone
    idle_edits: i32  # since it was last asked
    following: Zoning

    def __init__(self, mesh: TriangleMesh, width: f64) -> None:
        self.width, self.parents = width, IntList()
        self.zones = zeroed("i32", mesh.ranks.shape[0]) + NO_ZONE
        waiting = IntList()
        for seed in range(mesh.face_count):
            if self.zones[seed] == NO_ZONE:
                self.zones[seed] = self.new_zone()
                waiting.push(seed)
                self._flood(mesh, waiting)

    @kernel
    def fit(self, face_count: i32) -> None:
        reserve(self.zones, face_count)

    @kernel
    def _flood(self, mesh: TriangleMesh, waiting: IntList) -> None:
        while waiting.count > 0:
            face = waiting.pop()
            for edge in range(3 * face, 3 * face + 3):
                beyond = face_of(mesh.edges[edge].twin)
                if mesh.edges[edge].width >= self.width and self.zones[beyond] == NO_ZONE:
                    self.zones[beyond] = self.zones[face]
                    waiting.push(beyond)

    @kernel(inline=True)
    def new_zone(self) -> i32:
        self.parents.push(self.parents.count)
        return self.parents.count - 1

    @kernel
    def join(self, zone: i32, other: i32) -> i32:
        """Returns the zone that both now are. The first may be NO_ZONE."""
        other = root_in(self.parents, other)
        if zone == NO_ZONE:
            return other
        self.parents.items[max(zone, other)] = min(zone, other)
        return min(zone, other)

    @kernel
    def compare(self, face: i32, other: i32, width: f64) -> i32:
        """1 if the faces are in one zone and 0 if not; -1 if the chain lacks that width."""
        if width != self.width:
            return -1 if self.following is None else self.following.compare(face, other, width)
        if self.idle_edits != 0:
            self.idle_edits = 0
        return root_in(self.parents, self.zones[face]) == root_in(self.parents, self.zones[other])


@kernel
class Rezoner:
    """Floods from all the changed faces at once, until at most one flood still spreads.

    A flood that has run dry is a whole zone. The last need not be finished, so the work is that
    of the parts that were cut off, or of the shortest way round.
    """

    mesh: TriangleMesh
    reached: IntList
    is_reached: Marks
    floods: Ints  # by face
    parents: IntList  # by flood: those that have met are one
    waiting: IntList  # by flood: how many of its faces are still to be spread from
    new_zones: IntList  # by flood
    spreading: i32

    def __init__(self, mesh: TriangleMesh) -> None:
        self.mesh, self.is_reached, self.floods = mesh, Marks(0), zeroed("i32", 0)
        self.reached, self.parents = IntList(), IntList()
        self.waiting, self.new_zones = IntList(), IntList()

    @kernel(gil=True)
    def rezone(self, zoning: Zoning, undo_log: MeshUndoLog) -> None:
        count = self.mesh.face_count
        reserve(self.floods, count)
        zoning.fit(count)
        self.is_reached.fit(count)
        self._begin(undo_log)
        changed = self.reached.count
        done: i32 = 0
        while done < changed or self.spreading > 1:
            self._spread_from(self.reached.items[done], zoning.width)
            done += 1
        self._name_zones(zoning, changed)

    @kernel
    def _begin(self, undo_log: MeshUndoLog) -> None:
        self.is_reached.clear()
        self.reached.count = self.parents.count = self.waiting.count = self.new_zones.count = 0
        for index in range(undo_log.reshaped_faces):
            if undo_log.live_face(index) >= 0:
                self.parents.push(self.parents.count)
                self.waiting.push(0)
                self.new_zones.push(NO_ZONE)
                self._reach(undo_log.live_face(index), self.parents.count - 1)
        self.spreading = self.parents.count

    @kernel(inline=True)
    def _reach(self, face: i32, flood: i32) -> None:
        self.is_reached.mark(face)
        self.reached.push(face)
        self.floods[face] = flood
        self.waiting.items[flood] += 1

    @kernel(inline=True)
    def _flood_of(self, face: i32) -> i32:
        flood = root_in(self.parents, self.floods[face])
        self.parents.items[self.floods[face]] = flood
        return flood

    @kernel
    def _spread_from(self, face: i32, width: f64) -> None:
        flood = self._flood_of(face)
        for edge in range(3 * face, 3 * face + 3):
            if self.mesh.edges[edge].width < width:
                continue
            beyond = face_of(self.mesh.edges[edge].twin)
            if not self.is_reached.has(beyond):
                self._reach(beyond, flood)
                continue
            other = self._flood_of(beyond)
            if other != flood:
                flood, other = min(flood, other), max(flood, other)
                self.parents.items[other] = flood
                self.waiting.items[flood] += self.waiting.items[other]
                self.spreading -= 1
        self.waiting.items[flood] -= 1
        self.spreading -= self.waiting.items[flood] == 0

    @kernel
    def _name_zones(self, zoning: Zoning, changed: i32) -> None:
        """The unfinished flood joins all the zones that it has entered."""
        for index in range(changed, self.reached.count):
            face = self.reached.items[index]
            flood = self._flood_of(face)
            if self.waiting.items[flood] > 0:
                self.new_zones.items[flood] = zoning.join(
                    self.new_zones.items[flood], zoning.zones[face]
                )
        for index in range(self.reached.count):
            face = self.reached.items[index]
            flood = self._flood_of(face)
            if self.new_zones.items[flood] == NO_ZONE:
                self.new_zones.items[flood] = zoning.new_zone()
            zoning.zones[face] = self.new_zones.items[flood]
