"""The ways that the faces of a mesh keep, and the order in which they are taken up.

That order follows from the ways alone, so what passes through a portal follows from the ways of its
two faces. A repair therefore hears a portal again only if one of those has gained or lost a way: it
offers them all once more, and strikes out what came through before and does not now. A fresh flood
is the same, with nothing to hear again. This is change propagation (Acar, 2005).
"""

import cython

from navkit.fields.on_mesh.label_geometry import face_of_label
from navkit.fields.records import (
    ALL_OFFERS,
    IS_CONFIRMED,
    IS_PROPOSED,
    IS_SPARE,
    IS_UNCONFIRMED,
    FaceLabel,
    FaceLabelArray,
)
from navkit.geometry.arrays import IntList, Marks, zeroed
from navkit.geometry.hashing import float_from_bits, float_to_bits, hash_vec
from navkit.geometry.records import Vec
from navkit.native import Bool, Ints, Pointer, f64, i32, i64, kernel, reserve, u64
from navkit.navmesh.records import WALL
from navkit.navmesh.triangles import TriangleMesh, face_of
from navkit.search.heap import Heap

# A turn is the upper half of a cost's bits, so levels are about a millionth apart.
RANK_SHIFT: u64 = 32
LABELS_PER_FACE: i64 = 2  # that there is room for at first


@kernel(inline=True)
def rank_of(cost: f64) -> i32:
    return float_to_bits(cost) >> RANK_SHIFT


@kernel(inline=True)
def level_of(turn: i32) -> f64:
    return float_from_bits(cython.cast(u64, turn) << RANK_SHIFT)


@kernel(inline=True)
def label_key(way: Pointer[FaceLabel]) -> f64:
    return float_from_bits(float_to_bits(level_of(way.turn)) | way.digest >> RANK_SHIFT)


@kernel
class LabelStore:
    mesh: TriangleMesh
    ways: FaceLabelArray  # the first is not used
    count: i32
    spare: i32  # the first of a chain of ways to use again
    last_labels: Ints  # by face. Each chain runs back in order
    queue: Heap  # the ways that have duties
    ties: IntList
    proposal_count: i32  # how many proposals there have been in this hearing
    is_replayed: Marks  # by edge
    dirty_edges: IntList  # edges that have yet to be heard again
    sources: IntList  # at least the kept ways that came through no portal
    unchecked_sources: i32  # how many of the first of those have yet to be doubted

    def __init__(self) -> None:
        self.ways, self.last_labels = zeroed("FaceLabel", 0), zeroed("i32", 0)
        self.queue, self.is_replayed = Heap(), Marks(0)
        self.ties, self.dirty_edges, self.sources = IntList(), IntList(), IntList()

    @kernel(gil=True)
    def clear(self, mesh: TriangleMesh) -> None:
        self.mesh, self.count, self.spare = mesh, 1, 0
        if self.ways.shape[0] <= LABELS_PER_FACE * mesh.face_count // 2:
            self.ways = zeroed("FaceLabel", LABELS_PER_FACE * mesh.face_count + 16)
        self.last_labels = zeroed("i32", mesh.face_count)
        self.queue.count = self.dirty_edges.count = self.sources.count = 0
        self.suspend()

    @kernel(gil=True)
    def suspend(self) -> None:
        """The mesh has changed. Whatever is unfinished will be heard again."""
        for index in range(self.queue.count):
            self._defer(self.queue.entries[index].node)
        self.queue.count, self.proposal_count, self.unchecked_sources = 0, 0, self.sources.count
        self.is_replayed.fit(3 * self.mesh.face_count)
        self.is_replayed.clear()
        reserve(self.last_labels, self.mesh.face_count)

    @kernel
    def _defer(self, node: i32) -> None:
        way = cython.address(self.ways[node])
        if way.edge >= 0 and way.pending & (IS_PROPOSED | IS_UNCONFIRMED):
            self.dirty_edges.push(way.edge)
        for side in range(3):
            if way.pending >> side & 1:
                self.dirty_edges.push(3 * face_of_label(way) + side)
        if way.pending & IS_PROPOSED:
            self.discard(node)
        else:
            way.pending = 0

    @kernel
    def forget_face(self, face: i32) -> None:
        """One that has changed, or is gone. Call after `suspend`."""
        while face < self.last_labels.shape[0] and self.last_labels[face] != 0:
            node = self.last_labels[face]
            self.last_labels[face] = self.ways[node].earlier
            self.discard(node)
        for edge in range(3 * face, 3 * face + 3):
            self.dirty_edges.push(edge)

    @kernel
    def reopen_one(self) -> Bool:
        """False if all that was in doubt is on the agenda."""
        if self.unchecked_sources > 0:
            self.unchecked_sources -= 1
            self._recheck_source(self.unchecked_sources)
            return True
        if self.dirty_edges.count == 0:
            return False
        edge = self.dirty_edges.pop()
        twin: i32 = self.mesh.edges[edge].twin if edge < 3 * self.mesh.face_count else WALL
        # An overlay's unused pieces still point at their former neighbours.
        if twin != WALL and self.mesh.edges[twin].twin == edge:
            self._replay_portal(edge)
        return True

    @kernel
    def _recheck_source(self, index: i32) -> None:
        node = self.sources.items[index]
        way = cython.address(self.ways[node])
        if way.edge < 0 and not way.pending & (IS_UNCONFIRMED | IS_PROPOSED | IS_SPARE):
            self._enqueue(node, IS_UNCONFIRMED)
        else:
            self.sources.items[index] = self.sources.pop()

    @kernel
    def requeue_face(self, face: i32, pending: i32, entrance: i32) -> None:
        """Give the face's ways those duties, and doubt those that came in by that edge."""
        node = self.last_labels[face]
        while node != 0:
            is_unconfirmed: Bool = entrance >= 0 and self.ways[node].edge == entrance
            self._enqueue(node, pending | IS_UNCONFIRMED * is_unconfirmed)
            node = self.ways[node].earlier

    @kernel(inline=True)
    def _replay_portal(self, edge: i32) -> None:
        twin = self.mesh.edges[edge].twin
        if twin != WALL and not self.is_replayed.has(edge):
            self.is_replayed.mark(edge)
            self.is_replayed.mark(twin)
            self.requeue_face(face_of(edge), 1 << edge % 3, edge)
            self.requeue_face(face_of(twin), 1 << twin % 3, twin)

    @kernel(inline=True)
    def _enqueue(self, node: i32, pending: i32) -> None:
        if self.ways[node].pending == 0:
            self.queue.push(label_key(cython.address(self.ways[node])), node)
        self.ways[node].pending |= pending

    @kernel(inline=True)
    def propose(self, way: FaceLabel, least_cost: f64, salt: i32) -> None:
        """It comes after the way that it was made from, whose turn it still has."""
        way.turn = max(rank_of(max(least_cost, self.mesh.tolerance)), way.turn + 1)
        edge = way.edge if way.edge >= 0 else ~way.edge
        digest = hash_vec(hash_vec(0, self.mesh.start(edge)), self.mesh.end(edge))
        digest = hash_vec(hash_vec(hash_vec(digest, way.root), way.left), way.right)
        digest = hash_vec(hash_vec(digest, way.after), Vec(way.cost, way.turn))
        way.digest = hash_vec(digest, Vec(2.0 * way.link + way.is_end, salt))
        way.pending, way.earlier, node = IS_PROPOSED, self.proposal_count, self._new_node()
        self.ways[node], self.proposal_count = way, self.proposal_count + 1
        self.queue.push(label_key(cython.address(way)), node)

    @kernel(inline=True)
    def take(self) -> i32:
        """The first on the agenda, which must not be empty."""
        key = self.queue.least_key()
        first = self.queue.pop()
        while self.queue.count > 0 and self.queue.least_key() == key:
            other = self.queue.pop()
            if self._precedes(other, first):
                first, other = other, first
            self.ties.push(other)
        while self.ties.count > 0:
            self.queue.push(key, self.ties.pop())
        return first

    @kernel(inline=True)
    def _precedes(self, node: i32, other: i32) -> Bool:
        """A proposal goes before the kept way that it would confirm."""
        a, b = cython.address(self.ways[node]), cython.address(self.ways[other])
        if a.turn != b.turn:
            return a.turn < b.turn
        return a.digest < b.digest or (a.digest == b.digest and a.pending == IS_PROPOSED)

    @kernel(inline=True)
    def confirms(self, proposal: i32) -> Bool:
        """Whether its face has kept the same way before, which is then beyond doubt."""
        way = cython.address(self.ways[proposal])
        node = self.last_labels[face_of_label(way)]
        while node != 0:
            if self.ways[node].digest == way.digest and self.ways[node].pending & IS_UNCONFIRMED:
                self.ways[node].pending ^= IS_UNCONFIRMED | IS_CONFIRMED
                return True
            node = self.ways[node].earlier
        return False

    @kernel(inline=True)
    def keep(self, node: i32) -> Bool:
        """Returns whether it is still the first. If not, it is back on the agenda."""
        way = cython.address(self.ways[node])
        self._replay_face(face_of_label(way))
        later: i32 = 0
        way.pending, way.earlier = ALL_OFFERS, self.last_labels[face_of_label(way)]
        while way.earlier != 0 and self._precedes(node, way.earlier):
            later = way.earlier
            way.earlier = self.ways[later].earlier
        self._chain(face_of_label(way), later, node)
        if way.edge < 0:
            self.sources.push(node)
        if self.queue.least_key() > label_key(way):
            return True
        self.queue.push(label_key(way), node)
        return False

    @kernel
    def remove(self, node: i32) -> None:
        face = face_of_label(cython.address(self.ways[node]))
        later: i32 = 0
        other = self.last_labels[face]
        while other != node:
            later, other = other, self.ways[other].earlier
        self._chain(face, later, self.ways[node].earlier)
        self.discard(node)
        self._replay_face(face)

    @kernel(inline=True)
    def _chain(self, face: i32, later: i32, node: i32) -> None:
        if later == 0:
            self.last_labels[face] = node
        else:
            self.ways[later].earlier = node

    @kernel(inline=True)
    def _replay_face(self, face: i32) -> None:
        for edge in range(3 * face, 3 * face + 3):
            self._replay_portal(edge)

    @kernel(inline=True)
    def discard(self, node: i32) -> None:
        self.ways[node].pending, self.ways[node].earlier = IS_SPARE, self.spare
        self.spare = node

    @kernel(inline=True)
    def _new_node(self) -> i32:
        node = self.spare
        if node != 0:
            self.spare = self.ways[node].earlier
            return node
        reserve(self.ways, self.count + 1)
        self.count += 1
        return self.count - 1
