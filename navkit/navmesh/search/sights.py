"""Keeps the corners that each corner sees: a visibility graph that grows as searches need it.

It is only a cache. A shadow that is missing is swept and then read like any other, so no answer
and no count of work depends on what it holds.
"""

import cython

from navkit.geometry.arrays import IntList, Marks, zeroed
from navkit.geometry.half_edges import face_of, previous_edge
from navkit.geometry.scratch import untouched
from navkit.geometry.vectors import manhattan_norm, sub
from navkit.map.records import RIGHT
from navkit.native import Bool, Ints, f64, i32, i64, kernel, reserve
from navkit.navmesh.edit.dirty_log import DirtyFaceLog
from navkit.navmesh.records import TOO_WIDE, WALL, Shadow, ShadowArray, SightArray
from navkit.navmesh.search.shadow_sweep import ROUND_UP, ShadowSweep
from navkit.navmesh.search.shadows import narrowest_spoke, widest_arrival
from navkit.navmesh.triangles import TriangleMesh
from navkit.search.landmarks import Landmarks

MAX_ENTRIES = 1 << 26  # sights and blocks together. Beyond that, the cache starts afresh
FACES_PER_BLOCK = 32  # faces with close numbers lie close together, so edits are noted by blocks
MAX_CHANGES_TO_FOLLOW = 4096  # if more faces have changed, everything is forgotten
LAST_SERIAL = 1 << 30


@kernel(inline=True)
def shadow_number(vertex: i32, turn: i32) -> i32:
    return 2 * vertex + (turn == RIGHT)


@kernel
class SightCache:
    """Each search has its own, so threads share nothing."""

    mesh: TriangleMesh
    changes: DirtyFaceLog
    sweep: ShadowSweep
    shadows: ShadowArray  # by `shadow_number`
    sights: SightArray  # each shadow has a range of these
    sight_count: i32
    blocks: IntList  # for each shadow, a count and then the blocks whose faces it covers
    outdated: i64  # how many of the sights and blocks belong to no shadow any more
    is_listed: Marks  # by block, for the shadow in hand
    changed_at: Ints  # by block: the `serial` when an edit last changed it
    serial: i32  # grows whenever the mesh has changed
    oldest: i32  # shadows with a lower serial have been forgotten
    changes_seen: i64

    def __init__(self, mesh: TriangleMesh, landmarks: Landmarks, changes: DirtyFaceLog) -> None:
        self.mesh, self.changes, self.sweep = mesh, changes, ShadowSweep(mesh, landmarks)
        self.shadows, self.sights = zeroed("Shadow", 0), zeroed("Sight", 0)
        self.blocks, self.is_listed, self.changed_at = IntList(), Marks(0), zeroed("i32", 0)

    @kernel
    def follow_edits(self) -> None:
        """Call this before a search."""
        if self.shadows.shape[0] < 2 * self.mesh.vertex_count or self.serial > LAST_SERIAL:
            self._allocate()
        block_count = self.mesh.edges.shape[0] // (3 * FACES_PER_BLOCK) + 1
        reserve(self.changed_at, block_count)
        self.is_listed.fit(block_count)
        unseen = self.changes.total() - self.changes_seen
        if unseen > min(self.changes.faces.count, MAX_CHANGES_TO_FOLLOW):
            self._forget()
        elif unseen > 0:
            self.serial += 1
            for index in range(self.changes.faces.count - unseen, self.changes.faces.count):
                self._note_change(self.changes.faces.items[index])
        self.changes_seen = self.changes.total()

    @kernel(takes_gil=True)
    def _allocate(self) -> None:
        shadows = untouched("Shadow", 2 * self.mesh.vertices.shape[0])
        self.shadows, self.changed_at, self.serial = shadows, zeroed("i32", 0), 0
        self._forget()

    @kernel
    def _forget(self) -> None:
        self.oldest = self.serial = self.serial + 1
        self.sight_count = self.blocks.count = self.outdated = 0

    @kernel
    def _note_change(self, face: i32) -> None:
        """A new wall also changes how paths wrap its ends, from any of the faces round them."""
        self.changed_at[face // FACES_PER_BLOCK] = self.serial
        for side in range(3 if face < self.mesh.face_count else 0):
            edge = self.mesh.vertices[self.mesh.edges[3 * face + side].vertex].wall
            while edge != WALL:
                self.changed_at[face_of(edge) // FACES_PER_BLOCK] = self.serial
                edge = self.mesh.edges[previous_edge(edge)].twin

    @kernel
    def refresh(self, vertex: i32, turn: i32) -> Bool:
        """Bring a shadow up to the present serial. Returns whether it had to be swept."""
        shadow = cython.address(self.shadows[shadow_number(vertex, turn)])
        is_stale: Bool = shadow.serial < self.oldest
        for index in range(0 if is_stale else self.blocks.items[shadow.first_block]):
            block = self.blocks.items[shadow.first_block + 1 + index]
            is_stale |= self.changed_at[block] > shadow.serial
        if is_stale and shadow.serial >= self.oldest:
            block_count = self.blocks.items[shadow.first_block]
            self.outdated += max(shadow.stop - shadow.first, 0) + 1 + block_count
        if is_stale:
            self.shadows[shadow_number(vertex, turn)] = self._swept(vertex, turn)
        shadow.serial = self.serial
        return is_stale

    @kernel
    def _swept(self, vertex: i32, turn: i32) -> Shadow:
        is_whole: Bool = self.sweep.sweep(vertex, turn)
        used = self.sight_count + self.blocks.count
        if 2 * self.outdated > used + self.mesh.vertex_count or used > MAX_ENTRIES:
            self._forget()
        first, first_block = self.sight_count, self.blocks.count
        reserve(self.sights, first + self.sweep.count)
        for index in range(self.sweep.count):
            self.sights[first + index] = self.sweep.sights[index]
        self.sight_count += self.sweep.count
        reach = self._list_blocks(vertex, turn) * ROUND_UP
        stop: i32 = self.sight_count if is_whole else TOO_WIDE
        spoke = narrowest_spoke(self.mesh, vertex) / ROUND_UP
        return Shadow(self.serial, first, stop, first_block, reach, spoke, self.sweep.along_wall, 0)

    @kernel
    def _list_blocks(self, vertex: i32, turn: i32) -> f64:
        """List those of the swept faces. Returns how far the faces reach."""
        self.is_listed.clear()
        head, corner, reach = self.blocks.count, self.mesh.vertices[vertex].point, 0.0
        self.blocks.push(0)
        first = face_of(widest_arrival(self.mesh, vertex, turn).edge)
        self._list_block_of(first)
        for edge in range(3 * first, 3 * first + 3):
            reach = max(reach, manhattan_norm(sub(self.mesh.start(edge), corner)))
        for step in range(self.sweep.parents.count):
            portal = self.sweep.parents.steps[step].edge
            self._list_block_of(face_of(portal))
            reach = max(reach, manhattan_norm(sub(self.mesh.start(previous_edge(portal)), corner)))
        self.blocks.items[head] = self.blocks.count - head - 1
        return reach + 4 * self.mesh.tolerance

    @kernel(inline=True)
    def _list_block_of(self, face: i32) -> None:
        block = face // FACES_PER_BLOCK
        if not self.is_listed.has(block):
            self.is_listed.mark(block)
            self.blocks.push(block)
