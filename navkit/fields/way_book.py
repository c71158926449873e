"""The ways that the faces of a mesh keep, and the order in which they are taken up.

That order follows from the ways alone, so what passes through a portal follows from the ways of its
two faces. A repair therefore hears a portal again only if one of those has gained or lost a way: it
offers them all once more, and strikes out what came through before and does not now. A fresh flood
is the same, with nothing to hear again. This is change propagation (Acar, 2005).
"""

import cython

from navkit.fields.records import (
    ALL_OFFERS,
    IS_CONFIRMED,
    IS_DOUBTED,
    IS_PROPOSED,
    IS_SPARE,
    FieldWay,
    FieldWayArray,
)
from navkit.fields.way_geometry import face_of_way
from navkit.geometry.arrays import IntList, Marks, zeroed
from navkit.geometry.bits import bits_of, number_from, with_pair
from navkit.geometry.records import Vec
from navkit.native import Bool, Ints, Pointer, f64, i32, i64, kernel, reserve, u64
from navkit.navmesh.records import WALL
from navkit.navmesh.triangles import Triangles, face_of
from navkit.search.heap import Heap

# A turn is the upper half of a cost's bits, so levels are about a millionth apart.
TURN_SHIFT: u64 = 32
WAYS_PER_FACE: i64 = 2  # that there is room for at first


@kernel(inline=True)
def turn_of(cost: f64) -> i32:
    return bits_of(cost) >> TURN_SHIFT


@kernel(inline=True)
def level_of(turn: i32) -> f64:
    return number_from(cython.cast(u64, turn) << TURN_SHIFT)


@kernel(inline=True)
def agenda_key(way: Pointer[FieldWay]) -> f64:
    return number_from(bits_of(level_of(way.turn)) | way.digest >> TURN_SHIFT)


@kernel
class WayBook:
    mesh: Triangles
    ways: FieldWayArray  # the first is not used
    count: i32
    spare: i32  # the first of a chain of ways to use again
    last_ways: Ints  # by face. Each chain runs back in order
    agenda: Heap  # the ways that have duties
    ties: IntList
    tickets: i32  # how many proposals there have been in this hearing
    is_heard: Marks  # by edge
    suspects: IntList  # edges that have yet to be heard again
    sources: IntList  # at least the kept ways that came through no portal
    undoubted: i32  # how many of the first of those have yet to be doubted

    def __init__(self) -> None:
        self.ways, self.last_ways = zeroed("FieldWay", 0), zeroed("i32", 0)
        self.agenda, self.is_heard = Heap(), Marks(0)
        self.ties, self.suspects, self.sources = IntList(), IntList(), IntList()

    @kernel(gil=True)
    def clear(self, mesh: Triangles) -> None:
        self.mesh, self.count, self.spare = mesh, 1, 0
        if self.ways.shape[0] <= WAYS_PER_FACE * mesh.face_count // 2:
            self.ways = zeroed("FieldWay", WAYS_PER_FACE * mesh.face_count + 16)
        self.last_ways = zeroed("i32", mesh.face_count)
        self.agenda.count = self.suspects.count = self.sources.count = 0
        self.adjourn()

    @kernel(gil=True)
    def adjourn(self) -> None:
        """The mesh has changed. Whatever is unfinished will be heard again."""
        for index in range(self.agenda.count):
            self._put_off(self.agenda.entries[index].node)
        self.agenda.count, self.tickets, self.undoubted = 0, 0, self.sources.count
        self.is_heard.fit(3 * self.mesh.face_count)
        self.is_heard.clear()
        reserve(self.last_ways, self.mesh.face_count)

    @kernel
    def _put_off(self, node: i32) -> None:
        way = cython.address(self.ways[node])
        if way.edge >= 0 and way.duties & (IS_PROPOSED | IS_DOUBTED):
            self.suspects.push(way.edge)
        for side in range(3):
            if way.duties >> side & 1:
                self.suspects.push(3 * face_of_way(way) + side)
        if way.duties & IS_PROPOSED:
            self.discard(node)
        else:
            way.duties = 0

    @kernel
    def forget_face(self, face: i32) -> None:
        """One that has changed, or is gone. Call after `adjourn`."""
        while face < self.last_ways.shape[0] and self.last_ways[face] != 0:
            node = self.last_ways[face]
            self.last_ways[face] = self.ways[node].earlier
            self.discard(node)
        for edge in range(3 * face, 3 * face + 3):
            self.suspects.push(edge)

    @kernel
    def reopen_one(self) -> Bool:
        """False if all that was in doubt is on the agenda."""
        if self.undoubted > 0:
            self.undoubted -= 1
            self._doubt_source(self.undoubted)
            return True
        if self.suspects.count == 0:
            return False
        edge = self.suspects.pop()
        twin: i32 = self.mesh.edges[edge].twin if edge < 3 * self.mesh.face_count else WALL
        # An overlay's unused pieces still point at their former neighbours.
        if twin != WALL and self.mesh.edges[twin].twin == edge:
            self._hear(edge)
        return True

    @kernel
    def _doubt_source(self, index: i32) -> None:
        node = self.sources.items[index]
        way = cython.address(self.ways[node])
        if way.edge < 0 and not way.duties & (IS_DOUBTED | IS_PROPOSED | IS_SPARE):
            self._charge(node, IS_DOUBTED)
        else:
            self.sources.items[index] = self.sources.pop()

    @kernel
    def recall(self, face: i32, duties: i32, entrance: i32) -> None:
        """Give the face's ways those duties, and doubt those that came in by that edge."""
        node = self.last_ways[face]
        while node != 0:
            is_doubted: Bool = entrance >= 0 and self.ways[node].edge == entrance
            self._charge(node, duties | IS_DOUBTED * is_doubted)
            node = self.ways[node].earlier

    @kernel(inline=True)
    def _hear(self, edge: i32) -> None:
        twin = self.mesh.edges[edge].twin
        if twin != WALL and not self.is_heard.has(edge):
            self.is_heard.mark(edge)
            self.is_heard.mark(twin)
            self.recall(face_of(edge), 1 << edge % 3, edge)
            self.recall(face_of(twin), 1 << twin % 3, twin)

    @kernel(inline=True)
    def _charge(self, node: i32, duties: i32) -> None:
        if self.ways[node].duties == 0:
            self.agenda.push(agenda_key(cython.address(self.ways[node])), node)
        self.ways[node].duties |= duties

    @kernel(inline=True)
    def propose(self, way: FieldWay, least_cost: f64, salt: i32) -> None:
        """It comes after the way that it was made from, whose turn it still has."""
        way.turn = max(turn_of(max(least_cost, self.mesh.tolerance)), way.turn + 1)
        edge = way.edge if way.edge >= 0 else ~way.edge
        digest = with_pair(with_pair(0, self.mesh.start(edge)), self.mesh.end(edge))
        digest = with_pair(with_pair(with_pair(digest, way.root), way.left), way.right)
        digest = with_pair(with_pair(digest, way.after), Vec(way.cost, way.turn))
        way.digest = with_pair(digest, Vec(2.0 * way.link + way.is_end, salt))
        way.duties, way.earlier, node = IS_PROPOSED, self.tickets, self._new_node()
        self.ways[node], self.tickets = way, self.tickets + 1
        self.agenda.push(agenda_key(cython.address(way)), node)

    @kernel(inline=True)
    def take(self) -> i32:
        """The first on the agenda, which must not be empty."""
        key = self.agenda.least_key()
        first = self.agenda.pop()
        while self.agenda.count > 0 and self.agenda.least_key() == key:
            other = self.agenda.pop()
            if self._precedes(other, first):
                first, other = other, first
            self.ties.push(other)
        while self.ties.count > 0:
            self.agenda.push(key, self.ties.pop())
        return first

    @kernel(inline=True)
    def _precedes(self, node: i32, other: i32) -> Bool:
        """A proposal goes before the kept way that it would confirm."""
        a, b = cython.address(self.ways[node]), cython.address(self.ways[other])
        if a.turn != b.turn:
            return a.turn < b.turn
        return a.digest < b.digest or (a.digest == b.digest and a.duties == IS_PROPOSED)

    @kernel(inline=True)
    def confirms(self, proposal: i32) -> Bool:
        """Whether its face has kept the same way before, which is then beyond doubt."""
        way = cython.address(self.ways[proposal])
        node = self.last_ways[face_of_way(way)]
        while node != 0:
            if self.ways[node].digest == way.digest and self.ways[node].duties & IS_DOUBTED:
                self.ways[node].duties ^= IS_DOUBTED | IS_CONFIRMED
                return True
            node = self.ways[node].earlier
        return False

    @kernel(inline=True)
    def keep(self, node: i32) -> Bool:
        """Returns whether it is still the first. If not, it is back on the agenda."""
        way = cython.address(self.ways[node])
        self._hear_face(face_of_way(way))
        later: i32 = 0
        way.duties, way.earlier = ALL_OFFERS, self.last_ways[face_of_way(way)]
        while way.earlier != 0 and self._precedes(node, way.earlier):
            later = way.earlier
            way.earlier = self.ways[later].earlier
        self._chain(face_of_way(way), later, node)
        if way.edge < 0:
            self.sources.push(node)
        if self.agenda.least_key() > agenda_key(way):
            return True
        self.agenda.push(agenda_key(way), node)
        return False

    @kernel
    def strike_out(self, node: i32) -> None:
        face = face_of_way(cython.address(self.ways[node]))
        later: i32 = 0
        other = self.last_ways[face]
        while other != node:
            later, other = other, self.ways[other].earlier
        self._chain(face, later, self.ways[node].earlier)
        self.discard(node)
        self._hear_face(face)

    @kernel(inline=True)
    def _chain(self, face: i32, later: i32, node: i32) -> None:
        if later == 0:
            self.last_ways[face] = node
        else:
            self.ways[later].earlier = node

    @kernel(inline=True)
    def _hear_face(self, face: i32) -> None:
        for edge in range(3 * face, 3 * face + 3):
            self._hear(edge)

    @kernel(inline=True)
    def discard(self, node: i32) -> None:
        self.ways[node].duties, self.ways[node].earlier = IS_SPARE, self.spare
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
