"""A field on the mesh itself: each face keeps the few ways that are best somewhere in it.

A way is a straight line of sight to a root: a goal, a corner, or a point of a border between costs.
It crosses a face and is offered to the next portals, split into the part that still sees the root
and the parts that must bend. It goes on only where it is cheapest at one of a portal's slots.
"""

from typing import Any

import cython
import numpy as np

from navkit.fields.field import Field, no_sample
from navkit.fields.on_mesh.label_geometry import (
    bend_of,
    cost_by,
    face_of_label,
    fraction_before_ray,
    is_blocked_by_gate,
    portal_of,
    rooted_at,
)
from navkit.fields.on_mesh.label_store import LabelStore, level_of, rank_of
from navkit.fields.records import (
    IS_PROPOSED,
    IS_UNCONFIRMED,
    NO_LINK,
    TO_LINKS,
    FaceLabel,
    FlowSample,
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
from navkit.map.backend import QueryFilter
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import LEFT, NOWHERE, RIGHT, Location
from navkit.native import INFINITY, Bool, Ints, Pointer, f64, i32, i64, kernel, reserve
from navkit.navmesh.areas.funnel_pool import PortalSlots
from navkit.navmesh.areas.overlay import Overlay
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.edit.dirty_log import DirtyFaceLog
from navkit.navmesh.records import WALL
from navkit.navmesh.triangles import TriangleMesh, face_of
from navkit.scheduler.budget import Budget

# Slots are this many times closer together than a portal is far from the goal.
SLOT_DENSITY = 24.0
BORDER_SLOT_DENSITY = 64.0
MIN_BORDER_SLOTS = 8
MIN_SLOT_GAIN = 1e-4  # of a portal's length: near ties are not redone
BYTES_PER_FACE: i64 = 500
WORK_PER_FACE = 8.0
WORK_PER_LABEL: i64 = 4  # that is kept
WORK_PER_REPLAY: i64 = 2  # of a way, in a repair
SLOTS_PER_FACE: i64 = 6  # that there is room for at first
MIN_DIRTY_EDGE_LIMIT: i64 = 512


@kernel
class MeshFlood(Field):
    mesh: TriangleMesh
    overlay: Overlay  # None on uniform ground; else `mesh` is its pieces
    revision: i64  # of the overlay
    changes: DirtyFaceLog  # of `mesh`
    changes_seen: i64
    width: f64
    store: LabelStore
    slots: PortalSlots  # a portal's two sides share them. They are held by tickets
    landings: Ints  # by face, one more than the first stop that lands there
    landing_faces: IntList

    def __init__(self, query_filter: QueryFilter, radius: f64) -> None:
        Field.__init__(self, query_filter, radius)
        self.unit, self.store, self.slots = WORK_PER_LABEL, LabelStore(), PortalSlots(0)
        self.landings, self.landing_faces = zeroed("i32", 0), IntList()

    @kernel(gil=True)
    def clear(self) -> None:
        Field.clear(self)
        backend = cython.cast(MeshBackend, self.query_filter.backend)
        self.mesh, self.changes, self.overlay = (
            backend.mesh,
            backend.changes,
            self.query_filter.area_cache,
        )
        self.width = self.mesh.min_portal_width(self.radius)
        if self.overlay is not None:
            self.mesh, self.changes = self.overlay.mesh, self.overlay.dirty_pieces
        self.store.clear(self.mesh)
        if self.slots.items.shape[0] <= SLOTS_PER_FACE * self.mesh.face_count // 2:
            self.slots.items = zeroed("PortalSlot", SLOTS_PER_FACE * self.mesh.face_count)
        self._begin_pass()

    @kernel(gil=True)
    def repair_limit(self) -> f64:
        return -INFINITY if self.has_gate else INFINITY

    @kernel(gil=True)
    def begin_repair(self) -> Bool:
        if self.overlay is not self.query_filter.area_cache:
            return False
        mesh = cython.cast(MeshBackend, self.query_filter.backend).mesh
        if self.overlay is None and self.mesh is not mesh:
            return False
        log, first = self.changes.faces, self.changes_seen - self.changes.forgotten
        if (
            first < 0
            or self.store.dirty_edges.count + 3 * (log.count - first) > self._max_dirty_edges()
        ):
            return False
        self.store.suspend()
        for index in range(first, log.count):
            self.store.forget_face(log.items[index])
        self._begin_pass()
        return True

    @kernel(gil=True)
    def _max_dirty_edges(self) -> i64:
        """With more, a fresh flood is sooner done."""
        return MIN_DIRTY_EDGE_LIMIT + self.mesh.face_count

    @kernel(gil=True)
    def _begin_pass(self) -> None:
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
            if not self.store.reopen_one():
                return True
            budget.spend(WORK_PER_REPLAY)
        return False

    @property
    def estimated_bytes(self) -> int:
        count = self.mesh.face_count if self.overlay is None else self.overlay.piece_count
        return BYTES_PER_FACE * count

    @kernel(public=True)
    def is_renumbered(self) -> Bool:
        if self.overlay is None or self.is_outdated:
            return False
        return self.overlay.revision != self.revision

    def flee_candidates(self) -> Any:
        points, starts, _ = self.mesh.tables()
        faces = np.unique(starts, return_index=True)[1] // 3
        if self.overlay is not None:
            faces = self.overlay.source_faces.base[faces]
            points, faces = points[faces != NOWHERE], faces[faces != NOWHERE]
        backend: Any = self.query_filter.backend
        places = points if backend.up == FLAT else backend.lift(points, faces)
        return places if self.overlay is None else np.unique(places, axis=0)

    @kernel(inline=True)
    def _rate(self, face: i32) -> f64:
        return 1.0 if self.overlay is None else self.query_filter.rates[self.overlay.areas[face]]

    @kernel(inline=True)
    def _face_at(self, location: Location) -> i32:
        return location.cell if self.overlay is None else self.overlay.piece_at(location).cell

    @kernel
    def sample(self, location: Location, wall_query: WallQuery, scratch: IntList) -> FlowSample:
        sample, face = no_sample(location.point), self._face_at(location)
        index: i32 = 0 if face == NOWHERE else self.store.last_labels[face]
        while index != 0:
            way = cython.address(self.store.ways[index])
            cost = cost_by(way, location.point, self._rate(face))
            if cost < sample.cost:
                bend = bend_of(way, location.point)
                if not same(bend, way.root):
                    sample = FlowSample(bend, way.root, cost, NO_LINK, False)
                else:
                    sample = FlowSample(
                        bend, way.after, cost, way.link if way.is_end else NO_LINK, way.is_end
                    )
            index = way.earlier
        return sample

    @kernel
    def add_source(self, location: Location, cost: f64, link: i32) -> None:
        self._add_source(location, cost, link, 0)

    @kernel
    def _add_source(self, location: Location, cost: f64, link: i32, turn: i32) -> None:
        face, point = self._face_at(location), location.point
        if face != NOWHERE:
            way = FaceLabel(
                point, point, point, point, cost, 0, turn, 0, ~(3 * face), 0, link, True
            )
            self.store.propose(way, cost, 1 + self.seeded)  # two goals may coincide

    @kernel(gil=True)
    def watch(self, stop: i32) -> None:
        face = self._face_at(self.stops.items[stop].landing)
        if face != NOWHERE:
            self.stops.items[stop].origin, self.landings[face] = self.landings[face], stop + 1
            self.landing_faces.push(face)
            self.store.requeue_face(face, TO_LINKS, WALL)

    @kernel
    def level_at_or_above(self, cost: f64) -> f64:
        turn = rank_of(cost)
        return level_of(turn + (level_of(turn) < cost)) if cost > 0 else cost

    @kernel
    def flood(self, limit: f64, budget: Budget) -> Bool:
        is_repair: Bool = limit < INFINITY
        stop = self.level_at_or_above(limit)
        while not budget.is_spent():
            if not self.store.queue.least_key() < stop:
                return True
            is_kept = self._process(self.store.take())
            budget.spend(WORK_PER_REPLAY if is_repair else is_kept)
        return False

    @kernel(inline=True)
    def _process(self, node: i32) -> Bool:
        """Returns whether that has given a face another way."""
        way = cython.address(self.store.ways[node])
        if way.pending & IS_UNCONFIRMED:
            self.store.remove(node)
        elif way.pending != IS_PROPOSED:
            self._expand(node)
        elif self._is_beaten(way) or self.store.confirms(node):
            self.store.discard(node)
        else:
            self.note_settled(level_of(way.turn))
            if self.store.keep(node):
                self._expand(node)
            return True
        return False

    @kernel(inline=True)
    def _is_beaten(self, proposal: Pointer[FaceLabel]) -> Bool:
        if proposal.edge < 0:
            return False
        return not self.slots.is_held(portal_of(self.mesh, proposal.edge), proposal.earlier)

    @kernel
    def _expand(self, node: i32) -> None:
        way = self.store.ways[node]
        self.store.ways[node].pending = 0
        face = face_of_label(cython.address(way))
        rate = self._rate(face)
        if way.pending & TO_LINKS:
            self._cross_links(way, face, rate)
        for edge in range(3 * face, 3 * face + 3):
            if not way.pending >> (edge - 3 * face) & 1 or self.mesh.edges[edge].width < self.width:
                continue
            if self.has_gate and is_blocked_by_gate(self.gate, self.mesh, edge, self.blur):
                continue
            beyond = self._rate(face_of(self.mesh.edges[edge].twin))
            if beyond == rate and edge != way.edge:
                self._split(way, edge, rate)
            elif edge != way.edge or beyond > rate:  # it may go along a border's cheap side
                self._cross_border(way, edge, rate)

    @kernel(inline=True)
    def _cross_links(self, way: FaceLabel, face: i32, rate: f64) -> None:
        index: i32 = self.landings[face] - 1
        while index >= 0:
            stop = cython.address(self.stops.items[index])
            if self.relax_link(
                index, cost_by(cython.address(way), stop.landing.point, rate), way.link
            ):
                self._add_source(stop.entrance, stop.cost, index, way.turn)
            index = stop.origin - 1

    @kernel
    def _split(self, way: FaceLabel, edge: i32, rate: f64) -> None:
        """Seen from the root, the edge starts on the right."""
        right, left = self.mesh.start(edge), self.mesh.end(edge)
        last = fraction_before_ray(way.root, way.left, right, left, LEFT, self.mesh.tolerance)
        first = 1 - fraction_before_ray(
            way.root, way.right, left, right, RIGHT, self.mesh.tolerance
        )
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
        if cost + MIN_SLOT_GAIN * portal_cost + self.mesh.tolerance >= slot.cost:
            return False
        slot.cost, slot.funnel = cost, self.store.proposal_count
        return True

    @kernel
    def _offer(self, way: FaceLabel, edge: i32, left: Vec, right: Vec, rate: f64) -> None:
        start, end = self.mesh.start(edge), self.mesh.end(edge)
        length, nearest = distance(start, end), nearest_on_segment(right, left, way.root)
        way.left, way.right, way.edge = left, right, self.mesh.edges[edge].twin
        if orient(start, end, way.root) <= self.mesh.tolerance * length:  # in line with the edge
            is_on_edge: Bool = distance(nearest, way.root) <= 4 * self.mesh.tolerance
            way = rooted_at(way, way.root if is_on_edge else nearest, rate)
        key = way.cost + rate * distance(nearest, way.root)
        portal = portal_of(self.mesh, edge)
        first = self._slots_of(portal, SLOT_DENSITY * length / (key + length), 3)
        count, is_needed = self.slots.items[first].slot_count, 0
        for index in range(count):
            cost = cost_by(cython.address(way), self._slot_point(portal, index, count), rate)
            is_needed |= self._wins(first + index, cost, rate * length)
        if is_needed:
            self.store.propose(way, key, 0)

    @kernel
    def _cross_border(self, way: FaceLabel, edge: i32, rate: f64) -> None:
        """Each slot that it wins is a new root, from which all the next face is in sight."""
        twin = self.mesh.edges[edge].twin
        portal, length = (
            portal_of(self.mesh, edge),
            distance(self.mesh.start(edge), self.mesh.end(edge)),
        )
        dearer = max(rate, self._rate(face_of(twin))) * length
        near = cost_by(cython.address(way), self.mesh.start(edge), rate)
        first = self._slots_of(
            portal, BORDER_SLOT_DENSITY * dearer / (near + dearer), MIN_BORDER_SLOTS
        )
        count = self.slots.items[first].slot_count
        for index in range(count):
            point = self._slot_point(portal, index, count)
            if self._wins(first + index, cost_by(cython.address(way), point, rate), rate * length):
                onward = rooted_at(
                    rooted_at(way, bend_of(cython.address(way), point), rate), point, rate
                )
                onward.edge = twin
                self.store.propose(onward, onward.cost, 0)
