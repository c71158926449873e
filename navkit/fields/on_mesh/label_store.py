"""The labels that the faces of a mesh keep, and the order in which they are processed.

That order follows from the labels alone, so what passes through a portal follows from the labels of
its two faces. A repair therefore replays a portal only if one of those faces has gained or lost a
label. It offers all their labels to the portal once more, and removes each that came through before
and does not now. A fresh flood is the same process with nothing to replay. This is change
propagation (Acar, 2005).
"""

import cython

from navkit.fields.on_mesh.label_geometry import FaceLabel, FaceLabelArray, face_of_label
from navkit.geometry.arrays import IntList, Marks, zeroed
from navkit.geometry.half_edges import face_of
from navkit.geometry.hashing import float_from_bits, float_to_bits, hash_vec
from navkit.geometry.records import Vec
from navkit.geometry.scratch import untouched
from navkit.native import Bool, Ints, Pointer, f64, i32, i64, kernel, reserve, u64
from navkit.navmesh.records import WALL
from navkit.navmesh.triangles import TriangleMesh
from navkit.search.heap import Heap

# The bits of `FaceLabel.pending`. The lowest three are the sides of its face that it is still to be
# offered to, and this one stands for the links that land there.
TO_LINKS = 8
ALL_OFFERS = 15
IS_UNCONFIRMED = 16  # it will be removed unless it is proposed again
IS_PROPOSED = 32  # it has won a slot, but its face has not accepted it yet
IS_FREE = 64  # it is on the free list
IS_CONFIRMED = 128  # it has been proposed again, and is still in the queue

# A rank is the upper half of a cost's bits, so levels are about a millionth apart.
RANK_SHIFT: u64 = 32
LABELS_PER_FACE: i64 = 2  # there is room for this many at first


@kernel(inline=True)
def rank_of(cost: f64) -> i32:
    """The number of the level that a cost is in."""
    return float_to_bits(cost) >> RANK_SHIFT


@kernel(inline=True)
def level_of(rank: i32) -> f64:
    """The lowest cost of the level with this number."""
    return float_from_bits(cython.cast(u64, rank) << RANK_SHIFT)


@kernel(inline=True)
def label_key(label: Pointer[FaceLabel]) -> f64:
    """A label's key in the queue: its level, with its digest in the lower bits to break ties."""
    return float_from_bits(float_to_bits(level_of(label.rank)) | label.digest >> RANK_SHIFT)


@kernel
class LabelStore:
    """The labels of one flood. A "node" is a label's index."""

    mesh: TriangleMesh
    labels: FaceLabelArray  # index 0 is not used, and stands for none
    count: i32  # how many of them have ever been used
    free_list: i32  # the first of a chain of labels to use again, or 0
    last_labels: Ints  # by face: the last of its labels, which are chained by `earlier`
    queue: Heap  # the labels for which something is pending
    ties: IntList  # scratch for `pop_first`
    proposal_count: i32  # in this pass; so the number of the next
    is_replayed: Marks  # by edge: whether its portal has been replayed in this pass
    dirty_edges: IntList  # those that have yet to be replayed
    sources: IntList  # the accepted labels that came through no portal, and some former ones
    unchecked_sources: i32  # how many of the first of those have yet to be marked unconfirmed

    def __init__(self) -> None:
        self.labels, self.last_labels = zeroed("FaceLabel", 0), zeroed("i32", 0)
        self.queue, self.is_replayed = Heap(), Marks(0)
        self.ties, self.dirty_edges, self.sources = IntList(), IntList(), IntList()

    @kernel(gil=True)
    def clear(self, mesh: TriangleMesh, face_count: i32) -> None:
        """`face_count` is about how many faces the mesh has, or will have if it is lazy."""
        self.mesh, self.count, self.free_list = mesh, 1, 0
        reserve(self.labels, LABELS_PER_FACE * face_count + 16)
        self.last_labels = untouched("i32", face_count)
        self.queue.count = self.dirty_edges.count = self.sources.count = 0
        self.suspend()

    @kernel(gil=True)
    def suspend(self) -> None:
        """End the pass because the mesh has changed. What is unfinished will be replayed."""
        for index in range(self.queue.count):
            self._defer(self.queue.entries[index].node)
        self.queue.count, self.proposal_count, self.unchecked_sources = 0, 0, self.sources.count
        self.is_replayed.clear()
        self.fit()

    @kernel(inline=True)
    def fit(self) -> None:
        self.is_replayed.fit(3 * self.mesh.face_count)
        reserve(self.last_labels, self.mesh.face_count)

    @kernel(inline=True)
    def enter(self, face: i32) -> None:
        """Call it before reading a face's twins."""
        if self.mesh.is_lazy:
            self.mesh.complete(face)
            self.fit()

    @kernel
    def _defer(self, node: i32) -> None:
        """Take a label out of the queue, and mark the edges that it concerns as dirty."""
        label = cython.address(self.labels[node])
        if label.edge >= 0 and label.pending & (IS_PROPOSED | IS_UNCONFIRMED):
            self.dirty_edges.push(label.edge)
        for side in range(3):
            if label.pending >> side & 1:
                self.dirty_edges.push(3 * face_of_label(label) + side)
        if label.pending & IS_PROPOSED:
            self.free(node)
        else:
            label.pending = 0

    @kernel
    def forget_face(self, face: i32) -> None:
        """Drop the labels of a face that has changed or is gone. Call `suspend` first."""
        while face < self.last_labels.shape[0] and self.last_labels[face] != 0:
            node = self.last_labels[face]
            self.last_labels[face] = self.labels[node].earlier
            self.free(node)
        for edge in range(3 * face, 3 * face + 3):
            self.dirty_edges.push(edge)

    @kernel
    def reopen_one(self) -> Bool:
        """Queue the labels of one source or dirty edge. Returns false if none is left."""
        if self.unchecked_sources > 0:
            self.unchecked_sources -= 1
            self._recheck_source(self.unchecked_sources)
            return True
        if self.dirty_edges.count == 0:
            return False
        edge = self.dirty_edges.pop()
        if edge < 3 * self.mesh.face_count:
            self._replay_portal(edge)
        return True

    @kernel
    def _recheck_source(self, index: i32) -> None:
        node = self.sources.items[index]
        label = cython.address(self.labels[node])
        if label.edge < 0 and not label.pending & (IS_UNCONFIRMED | IS_PROPOSED | IS_FREE):
            self._enqueue(node, IS_UNCONFIRMED)
        else:
            self.sources.items[index] = self.sources.pop()

    @kernel
    def requeue_face(self, face: i32, pending: i32, entrance: i32) -> None:
        """Queue a face's labels with these bits. Those that came by `entrance` are unconfirmed."""
        node = self.last_labels[face]
        while node != 0:
            is_unconfirmed: Bool = entrance >= 0 and self.labels[node].edge == entrance
            self._enqueue(node, pending | IS_UNCONFIRMED * is_unconfirmed)
            node = self.labels[node].earlier

    @kernel(inline=True)
    def _replay_portal(self, edge: i32) -> None:
        self.enter(face_of(edge))
        twin = self.mesh.edges[edge].twin
        if twin != WALL and not self.is_replayed.has(edge):
            self.is_replayed.mark(edge)
            self.is_replayed.mark(twin)
            self.requeue_face(face_of(edge), 1 << edge % 3, edge)
            self.requeue_face(face_of(twin), 1 << twin % 3, twin)

    @kernel(inline=True)
    def _enqueue(self, node: i32, pending: i32) -> None:
        if self.labels[node].pending == 0:
            self.queue.push(label_key(cython.address(self.labels[node])), node)
        self.labels[node].pending |= pending

    @kernel(inline=True)
    def propose(self, label: FaceLabel, least_cost: f64, salt: i32) -> None:
        """Queue a new label. It arrives with its parent's rank, and gets a later one."""
        label.rank = max(rank_of(max(least_cost, self.mesh.tolerance)), label.rank + 1)
        edge = label.edge if label.edge >= 0 else ~label.edge
        digest = hash_vec(hash_vec(0, self.mesh.start(edge)), self.mesh.end(edge))
        digest = hash_vec(hash_vec(hash_vec(digest, label.root), label.left), label.right)
        digest = hash_vec(hash_vec(digest, label.after), Vec(label.cost, label.rank))
        label.digest = hash_vec(digest, Vec(2.0 * label.link + label.is_end, salt))
        label.pending, label.earlier, node = IS_PROPOSED, self.proposal_count, self._new_node()
        self.labels[node], self.proposal_count = label, self.proposal_count + 1
        self.queue.push(label_key(cython.address(label)), node)

    @kernel(inline=True)
    def pop_first(self) -> i32:
        """Take the first label from the queue, which must not be empty."""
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
        """The order of labels. A proposal comes before the accepted label that it would confirm."""
        a, b = cython.address(self.labels[node]), cython.address(self.labels[other])
        if a.rank != b.rank:
            return a.rank < b.rank
        return a.digest < b.digest or (a.digest == b.digest and a.pending == IS_PROPOSED)

    @kernel(inline=True)
    def confirms(self, proposal: i32) -> Bool:
        """If the face has an unconfirmed label equal to the proposal, confirm it and say so."""
        label = cython.address(self.labels[proposal])
        node = self.last_labels[face_of_label(label)]
        while node != 0:
            if (
                self.labels[node].digest == label.digest
                and self.labels[node].pending & IS_UNCONFIRMED
            ):
                self.labels[node].pending ^= IS_UNCONFIRMED | IS_CONFIRMED
                return True
            node = self.labels[node].earlier
        return False

    @kernel(inline=True)
    def accept(self, node: i32) -> Bool:
        """Add a proposal to its face. Returns whether it may be expanded at once.

        It goes back in the queue if replaying the face has queued labels that come before it.
        """
        label = cython.address(self.labels[node])
        self._replay_face(face_of_label(label))
        later: i32 = 0
        label.pending, label.earlier = ALL_OFFERS, self.last_labels[face_of_label(label)]
        while label.earlier != 0 and self._precedes(node, label.earlier):
            later = label.earlier
            label.earlier = self.labels[later].earlier
        self._chain(face_of_label(label), later, node)
        if label.edge < 0:
            self.sources.push(node)
        if self.queue.least_key() > label_key(label):
            return True
        self.queue.push(label_key(label), node)
        return False

    @kernel
    def remove(self, node: i32) -> None:
        """Remove an unconfirmed label from its face, whose portals must then be replayed."""
        face = face_of_label(cython.address(self.labels[node]))
        later: i32 = 0
        other = self.last_labels[face]
        while other != node:
            later, other = other, self.labels[other].earlier
        self._chain(face, later, self.labels[node].earlier)
        self.free(node)
        self._replay_face(face)

    @kernel(inline=True)
    def _chain(self, face: i32, later: i32, node: i32) -> None:
        """Make `node` the label before `later`, or the face's last if `later` is 0."""
        if later == 0:
            self.last_labels[face] = node
        else:
            self.labels[later].earlier = node

    @kernel(inline=True)
    def _replay_face(self, face: i32) -> None:
        for edge in range(3 * face, 3 * face + 3):
            self._replay_portal(edge)

    @kernel(inline=True)
    def free(self, node: i32) -> None:
        self.labels[node].pending, self.labels[node].earlier = IS_FREE, self.free_list
        self.free_list = node

    @kernel(inline=True)
    def _new_node(self) -> i32:
        node = self.free_list
        if node != 0:
            self.free_list = self.labels[node].earlier
            return node
        reserve(self.labels, self.count + 1)
        self.count += 1
        return self.count - 1
