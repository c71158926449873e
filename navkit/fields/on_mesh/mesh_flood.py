"""A flow field on the mesh itself: each face keeps the few labels that are best somewhere in it.

A label is a line of sight to a root: a goal, a corner, or a point on a border between costs. As in
Polyanya (Cui, Harabor and Grastien, 2017), it crosses a face and is split at each further portal
into the part that still sees the root and the parts that must bend.

Unlike Polyanya this is approximate, which keeps the labels few. Each portal has evenly spaced
sample points, its slots, and a label passes only if it is the cheapest at one of them.
"""

from typing import cast

import cython
import numpy as np

from navkit.fields.flood import Flood, no_sample
from navkit.fields.on_mesh.label_geometry import (
    FaceLabel,
    bend_of,
    cost_by,
    face_of_label,
    fraction_before_ray,
    is_blocked_by_gate,
    portal_of,
    rooted_at,
)
from navkit.fields.on_mesh.label_store import (
    IS_PROPOSED,
    IS_UNCONFIRMED,
    TO_LINKS,
    LabelStore,
    level_of,
    rank_of,
)
from navkit.fields.records import NO_LINK, FlowSample
from navkit.geometry.arguments import FloatArray
from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.half_edges import face_of
from navkit.geometry.records import FLAT, Vec
from navkit.geometry.sweeps import strip_around, strip_coordinates
from navkit.geometry.vectors import (
    along,
    clamp,
    distance,
    lerp,
    nearest_on_segment,
    orient,
    same,
)
from navkit.map.backend import QueryFilter
from navkit.map.records import LEFT, NOWHERE, RIGHT, Location
from navkit.native import INFINITY, Bool, Ints, Pointer, f64, fabs, i32, i64, kernel, reserve, sqrt
from navkit.navmesh.areas.clear_spans import ClearSpans
from navkit.navmesh.areas.filtered_backend import pieces_for
from navkit.navmesh.areas.funnel_pool import PortalSlots
from navkit.navmesh.areas.piece_meshes import PricedPieces
from navkit.navmesh.areas.pieces import PieceMesh
from navkit.navmesh.areas.rates import Rates
from navkit.navmesh.backend import MeshBackend
from navkit.navmesh.edit.dirty_log import DirtyFaceLog
from navkit.navmesh.records import WALL
from navkit.navmesh.surface.backend import SurfaceBackend
from navkit.navmesh.surface.height_query import HeightQuery
from navkit.navmesh.triangles import TriangleMesh
from navkit.scheduler.budget import Budget

# The gap between slots is about the portal's distance from the goal, divided by this.
SLOT_DENSITY = 24.0
BORDER_SLOT_DENSITY = 64.0  # the same where the cost changes
MIN_BORDER_SLOTS = 8
# A goal may be much nearer to a border than its slots are to each other. So a border has more: at
# the goal's foot, at this many doubling distances to each side of that, and one for the way back.
NEAR_STEPS = 6
NEAR_SLOTS = 2 * NEAR_STEPS + 2
MIN_SLOT_GAIN = 1e-4  # as a share of a portal's cost: a label must win a slot by this much
BYTES_PER_FACE: i64 = 500
PIECES_PER_BORDER = 4  # an estimate
WORK_PER_FACE = 8.0  # an estimate, for spreading a whole field
WORK_PER_LABEL: i64 = 4  # for each that is accepted
WORK_PER_REPLAY: i64 = 2  # for each label that a repair looks at
MIN_DIRTY_EDGE_LIMIT: i64 = 512  # see `_max_dirty_edges`


@kernel
class MeshFlood(Flood):
    """A flood whose items are labels. If areas matter, its faces are pieces."""

    mesh: TriangleMesh
    gate_query: HeightQuery  # None until a gate on stacked floors needs it
    source: TriangleMesh  # the map's own mesh
    pieces: PieceMesh  # the same as `mesh`; None if that is the map's own
    rates: Rates  # None if all the ground that is allowed costs the same
    spans: ClearSpans  # None unless costs vary and the body has a radius
    revision: i64  # that of `pieces`, when this pass began
    changes: DirtyFaceLog  # the log of the edited faces of `mesh`
    changes_seen: i64  # how many entries it had ever had when this pass began
    min_width: f64  # of a portal that the body can pass
    store: LabelStore
    # Shared by a portal's two sides. Each holds the number of the proposal that won it.
    slots: PortalSlots
    landings: Ints  # by face: one more than the first link node that lands there, or 0
    landing_faces: IntList  # the faces for which that is not 0

    def __init__(self, query_filter: QueryFilter, radius: f64) -> None:
        Flood.__init__(self, query_filter, radius)
        self.work_per_item, self.store, self.slots = WORK_PER_LABEL, LabelStore(), PortalSlots(0)
        self.landings, self.landing_faces = zeroed("i32", 0), IntList()

    @kernel(gil=True)
    def clear(self) -> None:
        Flood.clear(self)
        backend = cython.cast(MeshBackend, self.query_filter.backend)
        self.mesh, self.source, self.changes = backend.mesh, backend.mesh, backend.changes
        self.min_width = self.mesh.min_portal_width(self.radius)
        self.pieces, self.spans = (
            pieces_for(self.query_filter, self.radius),
            cython.cast(ClearSpans, None),
        )
        if self.pieces is not None:
            self.pieces.follow()
            self.mesh, self.changes = self.pieces, self.pieces.dirty_pieces
        if self.query_filter.area_cache is not None and self.radius > 0:
            self.spans = ClearSpans(self.pieces)
            self.spans.set_radius(self.radius)
        face_count = self._expected_faces()
        self.store.clear(self.mesh, face_count)
        self._begin_pass()

    @kernel(gil=True)
    def repair_limit(self) -> f64:
        return -INFINITY if self.has_gate else INFINITY

    @kernel(gil=True)
    def begin_repair(self) -> Bool:
        if self.pieces is not pieces_for(self.query_filter, self.radius):
            return False
        priced: PricedPieces = self.query_filter.area_cache
        if (priced is None) != (self.rates is None):
            return False
        if self.pieces is not None:
            self.pieces.follow()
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
    def _expected_faces(self) -> i32:
        """Unlike the number of pieces, this does not depend on what queries have touched."""
        borders: i32 = 0 if self.pieces is None else self.pieces.areas.border_count
        return self.source.face_count + PIECES_PER_BORDER * borders

    @kernel(gil=True)
    def _max_dirty_edges(self) -> i64:
        """With more edges than this to replay, a fresh flood is quicker than a repair."""
        return MIN_DIRTY_EDGE_LIMIT + self._expected_faces()

    @kernel(gil=True)
    def _begin_pass(self) -> None:
        """Empty the slots and landings, for a fresh flood or for a repair."""
        self.changes_seen = self.changes.total()
        self.revision = 0 if self.pieces is None else self.pieces.revision
        self.rates = self.query_filter.area_cache and self.query_filter.area_cache.rates
        self.slots.fit(3 * self.mesh.face_count)
        self.slots.met.clear()
        self.slots.count = 0
        while self.landing_faces.count > 0:
            self.landings[self.landing_faces.pop()] = 0
        reserve(self.landings, self.mesh.face_count)

    @kernel(gil=True)
    def repair(self, fresh_work: i64, budget: Budget) -> Bool:
        while not budget.is_spent():
            if not self.store.reopen_one():
                return True
            budget.spend(WORK_PER_REPLAY)
        return False

    @property
    def estimated_bytes(self) -> int:
        return BYTES_PER_FACE * self._expected_faces()

    @kernel(public=True)
    def is_renumbered(self) -> Bool:
        if self.pieces is None:
            return False
        self.pieces.follow()
        return self.pieces.revision != self.revision

    def flee_candidates(self, known: f64) -> FloatArray:
        """Return the mesh's vertices. Of pieces, it has only those that the flood has reached."""
        points, starts, _ = self.mesh.tables()
        if self.pieces is None:
            faces = np.unique(starts, return_index=True)[1] // 3
        else:
            reached = np.flatnonzero(self.store.last_labels.base)
            points = points.reshape(-1, 3, 2)[reached].reshape(-1, 2)
            faces = self.pieces.pieces.base["face"][reached].repeat(3)
        backend = self.query_filter.backend.own()
        if backend.up != FLAT:
            points = cast(SurfaceBackend, backend).lift(points, faces)
        return points if self.pieces is None else np.unique(points, axis=0)

    @kernel(inline=True)
    def _rate(self, face: i32) -> f64:
        """What a unit of length costs in a face."""
        if self.rates is None:
            return 1
        return self.rates.of(cython.address(self.pieces.pieces[face]))

    @kernel(inline=True)
    def _face_at(self, location: Location) -> i32:
        if self.pieces is None:
            return location.cell
        face: i32 = self.pieces.inner_location(location).cell
        self._make_room()
        return face

    @kernel(inline=True)
    def _make_room(self) -> None:
        """Make room for the pieces that the mesh has gained."""
        self.store.fit()
        self.slots.fit(3 * self.mesh.face_count)
        reserve(self.landings, self.mesh.face_count)

    @kernel
    def sample(self, location: Location, known: f64) -> FlowSample:
        sample, face = no_sample(location.point), self._face_at(location)
        index: i32 = 0 if face == NOWHERE else self.store.last_labels[face]
        while index != 0:
            label = cython.address(self.store.labels[index])
            cost = cost_by(label, location.point, self._rate(face))
            if cost < sample.cost:
                bend = bend_of(label, location.point)
                if not same(bend, label.root):
                    sample = FlowSample(bend, label.root, cost, NO_LINK, False)
                else:
                    sample = FlowSample(
                        bend,
                        label.after,
                        cost,
                        label.link if label.is_end else NO_LINK,
                        label.is_end,
                    )
            if self.rates is not None and label.edge >= 0:
                sample = self._by_border(label, location.point, sample)
            index = label.earlier
        return sample

    @kernel(inline=True)
    def _by_border(self, label: Pointer[FaceLabel], point: Vec, best: FlowSample) -> FlowSample:
        """The way to a root on a border along its cheap side, if that is better than `best`.

        Without it, a point in costly ground would have to walk through that to the nearest slot.
        """
        rate = self._rate(face_of(label.edge))
        cheaper = self._rate(face_of(self.mesh.edges[label.edge].twin))
        if cheaper >= rate:
            return best
        border = strip_around(self.mesh.start(label.edge), self.mesh.end(label.edge), 0)
        place, root = strip_coordinates(border, point), strip_coordinates(border, label.root).x
        lead = fabs(place.y) * cheaper / sqrt(rate * rate - cheaper * cheaper)  # by Snell's law
        joined = clamp(clamp(root, place.x - lead, place.x + lead), 0, border.length)
        target = along(border.origin, border.axis, joined)
        cost = label.cost + cheaper * fabs(root - joined) + rate * distance(point, target)
        if cost >= best.cost - self.mesh.tolerance:
            return best
        if distance(point, target) <= self.corner_error:
            return FlowSample(label.root, label.after, cost, NO_LINK, False)
        return FlowSample(target, label.root, cost, NO_LINK, False)

    @kernel
    def add_source(self, location: Location, cost: f64, link: i32) -> None:
        self._add_source(location, cost, link, 0)

    @kernel
    def _add_source(self, location: Location, cost: f64, link: i32, rank: i32) -> None:
        face, point = self._face_at(location), location.point
        if face != NOWHERE:
            label = FaceLabel(
                point, point, point, point, cost, 0, rank, 0, ~(3 * face), 0, link, True
            )
            self.store.propose(label, cost, 1 + self.seeded)  # two goals may coincide

    @kernel(gil=True)
    def watch_landing(self, link_node: i32) -> None:
        face = self._face_at(self.link_nodes.items[link_node].landing)
        if face != NOWHERE:
            self.link_nodes.items[link_node].origin = self.landings[face]
            self.landings[face] = link_node + 1
            self.landing_faces.push(face)
            self.store.requeue_face(face, TO_LINKS, WALL)

    @kernel
    def level_at_or_above(self, cost: f64) -> f64:
        rank = rank_of(cost)
        return level_of(rank + (level_of(rank) < cost)) if cost > 0 else cost

    @kernel
    def settle(self, limit: f64, budget: Budget) -> Bool:
        is_repair: Bool = limit < INFINITY
        stop = self.level_at_or_above(limit)
        while not budget.is_spent():
            if not self.store.queue.least_key() < stop:
                return True
            is_kept = self._process(self.store.pop_first())
            budget.spend(WORK_PER_REPLAY if is_repair else is_kept)
        return False

    @kernel(inline=True)
    def _process(self, node: i32) -> Bool:
        """Do what is pending for a label. Returns whether its face has gained it as a new one."""
        label = cython.address(self.store.labels[node])
        if label.pending & IS_UNCONFIRMED:
            self.store.remove(node)
        elif label.pending != IS_PROPOSED:
            self._expand(node)
        elif self._is_beaten(label) or self.store.confirms(node):
            self.store.free(node)
        else:
            self.note_settled(level_of(label.rank))
            if self.store.accept(node):
                self._expand(node)
            return True
        return False

    @kernel(inline=True)
    def _is_beaten(self, proposal: Pointer[FaceLabel]) -> Bool:
        """Whether later proposals have taken all the slots that this one won."""
        if proposal.edge < 0:
            return False
        return not self.slots.is_held(portal_of(self.mesh, proposal.edge), proposal.earlier)

    @kernel
    def _expand(self, node: i32) -> None:
        """Offer a label to those portals and links of its face that are pending."""
        label = self.store.labels[node]
        self.store.labels[node].pending = 0
        face = face_of_label(cython.address(label))
        if self.pieces is not None:
            self.pieces.complete(face)
            self._make_room()
        rate = self._rate(face)
        if label.pending & TO_LINKS:
            self._cross_links(label, face, rate)
        for edge in range(3 * face, 3 * face + 3):
            if (
                not label.pending >> (edge - 3 * face) & 1
                or self.mesh.edges[edge].width < self.min_width
            ):
                continue
            if self.spans is not None and not self.spans.is_open(edge):
                continue
            if self.has_gate and self._is_gated(edge):
                continue
            beyond = self._rate(face_of(self.mesh.edges[edge].twin))
            if beyond == rate and edge != label.edge:
                self._split(label, edge, rate)
            elif edge != label.edge or beyond > rate:  # it may go along a border's cheap side
                self._cross_border(label, edge, rate)

    @kernel(takes_gil=True)
    def _is_gate_on_floor_of(self, face: i32) -> Bool:
        if self.gate_query is None:
            self.gate_query = HeightQuery(self.source.detail)
        point = self.mesh.nearest_in_face(face, lerp(self.gate.start, self.gate.end, 0.5))
        under = self.gate_query.face_under(
            self.source, self.mesh.outer_location(Location(point, face))
        )
        rise = self.source.detail.footing(under, point).height - self.gate_height
        return fabs(rise) <= self.source.detail.reach

    @kernel
    def _is_gated(self, edge: i32) -> Bool:
        if not is_blocked_by_gate(self.gate, self.mesh, edge, self.corner_error):
            return False
        beyond = face_of(self.mesh.edges[edge].twin)
        return not self.mesh.is_stacked or self._is_gate_on_floor_of(beyond)

    @kernel(inline=True)
    def _cross_links(self, label: FaceLabel, face: i32, rate: f64) -> None:
        index: i32 = self.landings[face] - 1
        while index >= 0:
            link_node = cython.address(self.link_nodes.items[index])
            if self.relax_link(
                index, cost_by(cython.address(label), link_node.landing.point, rate), label.link
            ):
                self._add_source(link_node.entrance, link_node.cost, index, label.rank)
            index = link_node.origin - 1

    @kernel
    def _split(self, label: FaceLabel, edge: i32, rate: f64) -> None:
        """Offer the parts of an edge that see the root, or bend. From the root, it starts right."""
        right, left = self.mesh.start(edge), self.mesh.end(edge)
        last = fraction_before_ray(label.root, label.left, right, left, LEFT, self.mesh.tolerance)
        first = 1 - fraction_before_ray(
            label.root, label.right, left, right, RIGHT, self.mesh.tolerance
        )
        first_seen = right if first == 0 else left if first == 1 else lerp(right, left, first)
        last_seen = left if last == 1 else right if last == 0 else lerp(right, left, last)
        if first < last:
            self._offer(label, edge, last_seen, first_seen, rate)
        if last < 1 and (first < 1 or last > 0):
            self._offer(rooted_at(label, label.left, rate), edge, left, last_seen, rate)
        if first > 0:
            self._offer(rooted_at(label, label.right, rate), edge, first_seen, right, rate)
        if first == 1 and last == 0:  # only rounding leads here
            self._offer(rooted_at(label, label.left, rate), edge, left, right, rate)

    @kernel(inline=True)
    def _slots_of(self, portal: i32, wanted: f64, fewest: i32) -> i32:
        """The index of a portal's first slot. The first label to come sets their number."""
        return self.slots.first(portal, fewest + cython.cast(i32, wanted))

    @kernel(inline=True)
    def _slot_point(self, portal: i32, index: i32, count: i32) -> Vec:
        if index == count - 1:
            return self.mesh.end(portal)
        return lerp(self.mesh.start(portal), self.mesh.end(portal), index / (count - 1.0))

    @kernel(inline=True)
    def _wins(self, index: i32, cost: f64, portal_cost: f64) -> Bool:
        """Whether this cost beats the slot's. If so, the slot goes to the next proposal."""
        slot = cython.address(self.slots.items[index])
        if cost + MIN_SLOT_GAIN * portal_cost + self.mesh.tolerance >= slot.cost:
            return False
        slot.cost, slot.funnel = cost, self.store.proposal_count
        return True

    @kernel
    def _offer(self, label: FaceLabel, edge: i32, left: Vec, right: Vec, rate: f64) -> None:
        """Propose a label for the stretch from `left` to `right` of an edge, if it wins a slot."""
        start, end = self.mesh.start(edge), self.mesh.end(edge)
        length, nearest = distance(start, end), nearest_on_segment(right, left, label.root)
        label.left, label.right, label.edge = left, right, self.mesh.edges[edge].twin
        if orient(start, end, label.root) <= self.mesh.tolerance * length:  # in line with the edge
            is_on_edge: Bool = distance(nearest, label.root) <= 4 * self.mesh.tolerance
            label = rooted_at(label, label.root if is_on_edge else nearest, rate)
        key = label.cost + rate * distance(nearest, label.root)
        portal = portal_of(self.mesh, edge)
        span = max(rate, 1.0) * length
        first = self._slots_of(portal, SLOT_DENSITY * span / (key + span), 3)
        count, is_needed = self.slots.items[first].slot_count, 0
        for index in range(count):
            cost = cost_by(cython.address(label), self._slot_point(portal, index, count), rate)
            is_needed |= self._wins(first + index, cost, rate * length)
        if is_needed:
            self.store.propose(label, key, 0)

    @kernel
    def _cross_border(self, label: FaceLabel, edge: i32, rate: f64) -> None:
        """Cross to other costs. Each slot won is a new root, which all the next face can see."""
        portal = portal_of(self.mesh, edge)
        border = strip_around(self.mesh.start(portal), self.mesh.end(portal), 0)
        whole = rate * border.length
        dearer = max(whole, self._rate(face_of(self.mesh.edges[edge].twin)) * border.length)
        near = cost_by(cython.address(label), self.mesh.start(edge), rate)
        wanted = BORDER_SLOT_DENSITY * dearer / (near + dearer)
        first = self._slots_of(portal, wanted, MIN_BORDER_SLOTS + NEAR_SLOTS)
        count: i32 = self.slots.items[first].slot_count - NEAR_SLOTS
        for index in range(count):
            point = self._slot_point(portal, index, count)
            self._cross_at(label, edge, point, first + index, whole, 0)
        gap, goal = border.length / count, strip_coordinates(border, label.root)
        if edge == label.edge and label.cost < dearer / count:
            self._cross_at(label, edge, label.root, first + count + NEAR_SLOTS - 1, 0, NEAR_SLOTS)
        elif label.is_end and self.mesh.tolerance < fabs(goal.y) < 2 * gap:
            for index in range(NEAR_SLOTS - 1):
                step: i32 = (index + 1) // 2
                offset = fabs(goal.y) * ((1 << step) - 1) / 4
                place = goal.x + (offset if index % 2 else -offset)
                if offset < 2 * gap and 0 < place < border.length:
                    point = along(border.origin, border.axis, place)
                    self._cross_at(label, edge, point, first + count + index, 0, 1 + index)

    @kernel(inline=True)
    def _cross_at(
        self, label: FaceLabel, edge: i32, point: Vec, slot: i32, portal_cost: f64, salt: i32
    ) -> None:
        rate = self._rate(face_of(edge))
        if self._wins(slot, cost_by(cython.address(label), point, rate), portal_cost):
            onward = rooted_at(label, bend_of(cython.address(label), point), rate)
            onward = rooted_at(onward, point, rate)
            onward.edge = self.mesh.edges[edge].twin
            self.store.propose(onward, onward.cost, salt)
