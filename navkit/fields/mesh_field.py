"""A field on the mesh itself: each face keeps the few ways that are best somewhere in it.

A way is a straight line of sight to a root: a goal, a corner, or a point of a border between costs.
It crosses a face and is offered to the next portals, split into the part that still sees the root
and the parts that must bend. It goes on only where it is cheapest at one of a portal's slots.
"""

from typing import Any

import cython
import numpy as np

from navkit.fields.field import Field, no_guide
from navkit.fields.records import (
    IS_DOUBTED,
    IS_PROPOSED,
    NO_LINK,
    TO_LINKS,
    FieldWay,
    Guide,
)
from navkit.fields.way_book import WayBook, level_of, turn_of
from navkit.fields.way_geometry import (
    bend_of,
    cost_by,
    face_of_way,
    is_shut_by,
    portal_of,
    rooted_at,
    share_short_of,
)
from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.records import FLAT, Vec
from navkit.geometry.vectors import (
    distance,
    lerp,
    nearest_on_segment,
    orient,
    same,
)
from navkit.native import INFINITY, Bool, Ints, Pointer, f64, i32, i64, kernel, reserve
from navkit.navmesh.change_log import ChangeLog
from navkit.navmesh.ground import MeshGround
from navkit.navmesh.overlay import Overlay
from navkit.navmesh.records import WALL
from navkit.navmesh.triangles import Triangles, face_of
from navkit.navmesh.ways import Slots
from navkit.scheduler.budget import Budget
from navkit.space.ground import Tariff
from navkit.space.records import LEFT, NOWHERE, RIGHT, Spot
from navkit.space.surveyor import Surveyor

# Slots are this many times closer together than a portal is far from the goal.
SLOT_DENSITY = 24.0
BORDER_SLOT_DENSITY = 64.0
FEWEST_BORDER_SLOTS = 8
LEAST_SLOT_GAIN = 1e-4  # of a portal's length: near ties are not redone
BYTES_PER_FACE: i64 = 500
WORK_PER_FACE = 8.0
WORK_PER_WAY: i64 = 4  # that is kept
WORK_PER_HEARING: i64 = 2  # of a way, in a repair
SLOTS_PER_FACE: i64 = 6  # that there is room for at first
FEWEST_SUSPECTS: i64 = 512


@kernel
class MeshField(Field):
    mesh: Triangles
    overlay: Overlay  # None on uniform ground; else `mesh` is its pieces
    revision: i64  # of the overlay
    changes: ChangeLog  # of `mesh`
    changes_seen: i64
    width: f64
    book: WayBook
    slots: Slots  # a portal's two sides share them. They are held by tickets
    landings: Ints  # by face, one more than the first stop that lands there
    landing_faces: IntList

    def __init__(self, tariff: Tariff, radius: f64) -> None:
        Field.__init__(self, tariff, radius)
        self.unit, self.book, self.slots = WORK_PER_WAY, WayBook(), Slots(0)
        self.landings, self.landing_faces = zeroed("i32", 0), IntList()

    @kernel(gil=True)
    def clear(self) -> None:
        Field.clear(self)
        ground = cython.cast(MeshGround, self.tariff.ground)
        self.mesh, self.changes, self.overlay = ground.mesh, ground.changes, self.tariff.chart
        self.width = self.mesh.least_width(self.radius)
        if self.overlay is not None:
            self.mesh, self.changes = self.overlay.mesh, self.overlay.piece_changes
        self.book.clear(self.mesh)
        if self.slots.items.shape[0] <= SLOTS_PER_FACE * self.mesh.face_count // 2:
            self.slots.items = zeroed("Slot", SLOTS_PER_FACE * self.mesh.face_count)
        self._begin_hearing()

    @kernel(gil=True)
    def repairable_below(self) -> f64:
        return -INFINITY if self.has_gate else INFINITY

    @kernel(gil=True)
    def begin_repair(self) -> Bool:
        if self.overlay is not self.tariff.chart:
            return False
        mesh = cython.cast(MeshGround, self.tariff.ground).mesh
        if self.overlay is None and self.mesh is not mesh:
            return False
        log, first = self.changes.faces, self.changes_seen - self.changes.forgotten
        if first < 0 or self.book.suspects.count + 3 * (log.count - first) > self._most_suspects():
            return False
        self.book.adjourn()
        for index in range(first, log.count):
            self.book.forget_face(log.items[index])
        self._begin_hearing()
        return True

    @kernel(gil=True)
    def _most_suspects(self) -> i64:
        """With more, a fresh flood is sooner done."""
        return FEWEST_SUSPECTS + self.mesh.face_count

    @kernel(gil=True)
    def _begin_hearing(self) -> None:
        self.changes_seen = self.changes.forgotten + self.changes.faces.count
        self.revision = 0 if self.overlay is None else self.overlay.revision
        self.slots.fit(3 * self.mesh.face_count)
        self.slots.met.clear()
        self.slots.count = 0
        while self.landing_faces.count > 0:
            self.landings[self.landing_faces.pop()] = 0
        reserve(self.landings, self.mesh.face_count)

    @kernel(gil=True)
    def repair(self, budget: Budget) -> Bool:
        while not budget.is_spent():
            if not self.book.reopen_one():
                return True
            budget.spend(WORK_PER_HEARING)
        return False

    @property
    def most_bytes(self) -> int:
        count = self.mesh.face_count if self.overlay is None else self.overlay.piece_count
        return BYTES_PER_FACE * count

    @kernel(public=True)
    def is_renumbered(self) -> Bool:
        if self.overlay is None or self.is_outdated:
            return False
        return self.overlay.revision != self.revision

    def refuges(self) -> Any:
        points, starts, _ = self.mesh.tables()
        faces = np.unique(starts, return_index=True)[1] // 3
        if self.overlay is not None:
            faces = self.overlay.bases.base[faces]
            points, faces = points[faces != NOWHERE], faces[faces != NOWHERE]
        ground: Any = self.tariff.ground
        places = points if ground.up == FLAT else ground.lift(points, faces)
        return places if self.overlay is None else np.unique(places, axis=0)

    @kernel(inline=True)
    def _rate(self, face: i32) -> f64:
        return 1.0 if self.overlay is None else self.tariff.rates[self.overlay.areas[face]]

    @kernel(inline=True)
    def _face_at(self, spot: Spot) -> i32:
        return spot.cell if self.overlay is None else self.overlay.piece_at(spot).cell

    @kernel
    def guide(self, spot: Spot, surveyor: Surveyor, scratch: IntList) -> Guide:
        guide, face = no_guide(spot.point), self._face_at(spot)
        index: i32 = 0 if face == NOWHERE else self.book.last_ways[face]
        while index != 0:
            way = cython.address(self.book.ways[index])
            cost = cost_by(way, spot.point, self._rate(face))
            if cost < guide.cost:
                bend = bend_of(way, spot.point)
                if not same(bend, way.root):
                    guide = Guide(bend, way.root, cost, NO_LINK, False)
                else:
                    guide = Guide(
                        bend, way.after, cost, way.link if way.is_end else NO_LINK, way.is_end
                    )
            index = way.earlier
        return guide

    @kernel
    def add_source(self, spot: Spot, cost: f64, link: i32) -> None:
        self._add_source(spot, cost, link, 0)

    @kernel
    def _add_source(self, spot: Spot, cost: f64, link: i32, turn: i32) -> None:
        face, point = self._face_at(spot), spot.point
        if face != NOWHERE:
            way = FieldWay(point, point, point, point, cost, 0, turn, 0, ~(3 * face), 0, link, True)
            self.book.propose(way, cost, 1 + self.seeded)  # two goals may coincide

    @kernel(gil=True)
    def watch(self, stop: i32) -> None:
        face = self._face_at(self.stops.items[stop].landing)
        if face != NOWHERE:
            self.stops.items[stop].origin, self.landings[face] = self.landings[face], stop + 1
            self.landing_faces.push(face)
            self.book.recall(face, TO_LINKS, WALL)

    @kernel
    def level_from(self, cost: f64) -> f64:
        turn = turn_of(cost)
        return level_of(turn + (level_of(turn) < cost)) if cost > 0 else cost

    @kernel
    def flood(self, limit: f64, budget: Budget) -> Bool:
        is_repair: Bool = limit < INFINITY
        stop = self.level_from(limit)
        while not budget.is_spent():
            if not self.book.agenda.least_key() < stop:
                return True
            is_kept = self._take_up(self.book.take())
            budget.spend(WORK_PER_HEARING if is_repair else is_kept)
        return False

    @kernel(inline=True)
    def _take_up(self, node: i32) -> Bool:
        """Returns whether that has given a face another way."""
        way = cython.address(self.book.ways[node])
        if way.duties & IS_DOUBTED:
            self.book.strike_out(node)
        elif way.duties != IS_PROPOSED:
            self._pass_on(node)
        elif self._is_beaten(way) or self.book.confirms(node):
            self.book.discard(node)
        else:
            self.note_settled(level_of(way.turn))
            if self.book.keep(node):
                self._pass_on(node)
            return True
        return False

    @kernel(inline=True)
    def _is_beaten(self, proposal: Pointer[FieldWay]) -> Bool:
        if proposal.edge < 0:
            return False
        return not self.slots.is_held(portal_of(self.mesh, proposal.edge), proposal.earlier)

    @kernel
    def _pass_on(self, node: i32) -> None:
        way = self.book.ways[node]
        self.book.ways[node].duties = 0
        face = face_of_way(cython.address(way))
        rate = self._rate(face)
        if way.duties & TO_LINKS:
            self._cross_links(way, face, rate)
        for edge in range(3 * face, 3 * face + 3):
            if not way.duties >> (edge - 3 * face) & 1 or self.mesh.edges[edge].width < self.width:
                continue
            if self.has_gate and is_shut_by(self.gate, self.mesh, edge, self.blur):
                continue
            beyond = self._rate(face_of(self.mesh.edges[edge].twin))
            if beyond == rate and edge != way.edge:
                self._split(way, edge, rate)
            elif edge != way.edge or beyond > rate:  # it may go along a border's cheap side
                self._cross_border(way, edge, rate)

    @kernel(inline=True)
    def _cross_links(self, way: FieldWay, face: i32, rate: f64) -> None:
        index: i32 = self.landings[face] - 1
        while index >= 0:
            stop = cython.address(self.stops.items[index])
            if self.gains_by(
                index, cost_by(cython.address(way), stop.landing.point, rate), way.link
            ):
                self._add_source(stop.entrance, stop.cost, index, way.turn)
            index = stop.origin - 1

    @kernel
    def _split(self, way: FieldWay, edge: i32, rate: f64) -> None:
        """Seen from the root, the edge starts on the right."""
        right, left = self.mesh.start(edge), self.mesh.end(edge)
        last = share_short_of(way.root, way.left, right, left, LEFT, self.mesh.tolerance)
        first = 1 - share_short_of(way.root, way.right, left, right, RIGHT, self.mesh.tolerance)
        first_seen = right if first == 0 else left if first == 1 else lerp(right, left, first)
        last_seen = left if last == 1 else right if last == 0 else lerp(right, left, last)
        if first < last:
            self._offer(way, edge, last_seen, first_seen, rate)
        if last < 1 and (first < 1 or last > 0):
            self._offer(rooted_at(way, way.left, rate), edge, left, last_seen, rate)
        if first > 0:
            self._offer(rooted_at(way, way.right, rate), edge, first_seen, right, rate)
        if first == 1 and last == 0:  # only rounding leads here
            self._offer(rooted_at(way, way.left, rate), edge, left, right, rate)

    @kernel(inline=True)
    def _slots_of(self, portal: i32, wanted: f64, fewest: i32) -> i32:
        return self.slots.first(portal, fewest + cython.cast(i32, wanted))

    @kernel(inline=True)
    def _slot_point(self, portal: i32, index: i32, count: i32) -> Vec:
        if index == count - 1:
            return self.mesh.end(portal)
        return lerp(self.mesh.start(portal), self.mesh.end(portal), index / (count - 1.0))

    @kernel(inline=True)
    def _wins(self, index: i32, cost: f64, portal_cost: f64) -> Bool:
        """If so, the slot belongs to the next way that is proposed."""
        slot = cython.address(self.slots.items[index])
        if cost + LEAST_SLOT_GAIN * portal_cost + self.mesh.tolerance >= slot.cost:
            return False
        slot.cost, slot.way = cost, self.book.tickets
        return True

    @kernel
    def _offer(self, way: FieldWay, edge: i32, left: Vec, right: Vec, rate: f64) -> None:
        start, end = self.mesh.start(edge), self.mesh.end(edge)
        length, nearest = distance(start, end), nearest_on_segment(right, left, way.root)
        way.left, way.right, way.edge = left, right, self.mesh.edges[edge].twin
        if orient(start, end, way.root) <= self.mesh.tolerance * length:  # in line with the edge
            is_on_edge: Bool = distance(nearest, way.root) <= 4 * self.mesh.tolerance
            way = rooted_at(way, way.root if is_on_edge else nearest, rate)
        key = way.cost + rate * distance(nearest, way.root)
        portal = portal_of(self.mesh, edge)
        first = self._slots_of(portal, SLOT_DENSITY * length / (key + length), 3)
        count, is_needed = self.slots.items[first].siblings, 0
        for index in range(count):
            cost = cost_by(cython.address(way), self._slot_point(portal, index, count), rate)
            is_needed |= self._wins(first + index, cost, rate * length)
        if is_needed:
            self.book.propose(way, key, 0)

    @kernel
    def _cross_border(self, way: FieldWay, edge: i32, rate: f64) -> None:
        """Each slot that it wins is a new root, from which all the next face is in sight."""
        twin = self.mesh.edges[edge].twin
        portal, length = (
            portal_of(self.mesh, edge),
            distance(self.mesh.start(edge), self.mesh.end(edge)),
        )
        dearer = max(rate, self._rate(face_of(twin))) * length
        near = cost_by(cython.address(way), self.mesh.start(edge), rate)
        first = self._slots_of(
            portal, BORDER_SLOT_DENSITY * dearer / (near + dearer), FEWEST_BORDER_SLOTS
        )
        count = self.slots.items[first].siblings
        for index in range(count):
            point = self._slot_point(portal, index, count)
            if self._wins(first + index, cost_by(cython.address(way), point, rate), rate * length):
                onward = rooted_at(
                    rooted_at(way, bend_of(cython.address(way), point), rate), point, rate
                )
                onward.edge = twin
                self.book.propose(onward, onward.cost, 0)
