"""A field on the mesh itself: each face keeps the few ways that are best somewhere in it.

A way is a straight line of sight to a root: a goal, a corner, or a point of a border between costs.
It crosses a face and is offered to the next portals, split into the part that still sees the root
and the parts that must bend. It goes on only where it is cheapest at one of a portal's slots.
"""

from typing import Any

import cython
import numpy as np

if not cython.compiled:
    from navkit.fields.field import Field, no_guide
    from navkit.fields.records import NO_LINK, FieldWay, FieldWayArray, Guide
    from navkit.geometry.arrays import IntList, doubled, zeroed
    from navkit.geometry.records import FLAT, Vec
    from navkit.geometry.sweeps import strip_coordinates, strip_round
    from navkit.geometry.vectors import (
        cross,
        distance,
        lerp,
        nearest_on_segment,
        orient,
        rough_norm,
        same,
        sub,
    )
    from navkit.native import Bool, Ints, f64, fabs, i32, i64
    from navkit.navmesh.carving import comes_before
    from navkit.navmesh.ground import MeshGround
    from navkit.navmesh.overlay import Overlay
    from navkit.navmesh.triangles import Triangles, face_of
    from navkit.navmesh.ways import Slots
    from navkit.space.ground import Tariff
    from navkit.space.records import LEFT, NOWHERE, RIGHT, Spot
    from navkit.space.surveyor import Surveyor

# Slots are this many times closer together than a portal is far from the goal.
SLOT_DENSITY = cython.declare(f64, 24)
BORDER_SLOT_DENSITY = cython.declare(f64, 64)
FEWEST_BORDER_SLOTS = cython.declare(i32, 8)
LEAST_SLOT_GAIN = cython.declare(f64, 1e-4)  # of a portal's length: near ties are not redone
BYTES_PER_FACE = cython.declare(i64, 500)
WORK_PER_FACE = cython.declare(f64, 8)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def bend_of(way: cython.pointer[FieldWay], point: Vec) -> Vec:
    """Where the way from a point of its face first turns."""
    sight = sub(point, way.root)
    if cross(sub(way.left, way.root), sight) > 0:
        return way.left
    return way.right if cross(sub(way.right, way.root), sight) < 0 else way.root


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def cost_by(way: cython.pointer[FieldWay], point: Vec, rate: f64) -> f64:
    bend = bend_of(way, point)
    if same(bend, way.root):
        return way.cost + rate * distance(point, bend)
    return way.cost + rate * (distance(point, bend) + distance(bend, way.root))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def rooted_at(way: FieldWay, point: Vec, rate: f64) -> FieldWay:
    if not same(point, way.root):
        way.cost += rate * distance(point, way.root)
        way.after, way.is_end = way.root, False
    way.root = way.left = way.right = point
    return way


@cython.final
@cython.cclass
class MeshField(Field):
    mesh: Triangles
    overlay: Overlay  # None on uniform ground; else `mesh` is its pieces
    revision: i64  # of the overlay
    width: f64
    ways: FieldWayArray
    way_count: i32
    last_ways: Ints  # by face
    slots: Slots  # a portal's two sides share them
    landings: Ints  # by face, one more than the first stop that lands there

    def __init__(self, tariff: Tariff, radius: f64) -> None:
        Field.__init__(self, tariff, radius)
        self.mesh = cython.cast(MeshGround, tariff.ground).mesh
        self.width = self.mesh.least_width(self.radius)
        self.overlay = tariff.chart
        if self.overlay is not None:
            self.mesh, self.revision = self.overlay.mesh, self.overlay.revision
        self.ways, self.way_count = zeroed("FieldWay", 2 * self.mesh.face_count + 16), 1
        self.last_ways = zeroed("i32", self.mesh.face_count)
        self.landings = zeroed("i32", self.mesh.face_count)
        self.slots = Slots(3 * self.mesh.face_count)

    @property
    def most_bytes(self) -> int:
        count = self.mesh.face_count if self.overlay is None else self.overlay.piece_count
        return BYTES_PER_FACE * count

    @property
    def is_renumbered(self) -> bool:
        return self.overlay is not None and self.overlay.revision != self.revision

    def refuges(self) -> Any:
        points, starts, _ = self.mesh.tables()
        faces = np.unique(starts, return_index=True)[1] // 3
        if self.overlay is not None:
            faces = self.overlay.bases.base[faces]
            points, faces = points[faces != NOWHERE], faces[faces != NOWHERE]
        ground: Any = self.tariff.ground
        places = points if ground.up == FLAT else ground.lift(points, faces)
        return places if self.overlay is None else np.unique(places, axis=0)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _rate(self, face: i32) -> f64:
        return 1.0 if self.overlay is None else self.tariff.rates[self.overlay.areas[face]]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _portal_of(self, edge: i32) -> i32:
        """One of its two sides, whichever way the faces are numbered."""
        is_first: Bool = comes_before(self.mesh.start(edge), self.mesh.end(edge))
        return edge if is_first else self.mesh.edges[edge].twin

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _face_at(self, spot: Spot) -> i32:
        return spot.cell if self.overlay is None else self.overlay.piece_at(spot).cell

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def guide(self, spot: Spot, surveyor: Surveyor, scratch: IntList) -> Guide:
        guide, face = no_guide(spot.point), self._face_at(spot)
        index: i32 = 0 if face == NOWHERE else self.last_ways[face]
        while index != 0:
            way = cython.address(self.ways[index])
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

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def add_source(self, spot: Spot, cost: f64, link: i32) -> cython.void:
        face, point = self._face_at(spot), spot.point
        if face != NOWHERE:  # an edge's complement marks a way that came through no portal
            self._queue(
                FieldWay(point, point, point, point, cost, ~(3 * face), 0, link, True), cost
            )

    @cython.cfunc
    def watch(self, stop: i32) -> cython.void:
        face = self._face_at(self.stops.items[stop].landing)
        if face != NOWHERE:
            self.stops.items[stop].origin, self.landings[face] = self.landings[face], stop + 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _queue(self, way: FieldWay, key: f64) -> cython.void:
        if self.way_count == self.ways.shape[0]:
            self._grow()
        self.ways[self.way_count] = way
        self.frontier.push(key, self.way_count)
        self.way_count += 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def expand(self, node: i32) -> i32:
        way = self.ways[node]
        if way.edge >= 0 and not self.slots.is_held(self._portal_of(way.edge), node):
            return 1
        face = face_of(way.edge if way.edge >= 0 else ~way.edge)
        rate = self._rate(face)
        self.ways[node].earlier, self.last_ways[face] = self.last_ways[face], node
        self._cross_links(way, face, rate)
        work: i32 = 1
        for edge in range(3 * face, 3 * face + 3):
            if self.mesh.edges[edge].width < self.width or (self.has_gate and self._is_shut(edge)):
                continue
            beyond = self._rate(face_of(self.mesh.edges[edge].twin))
            if beyond == rate and edge != way.edge:
                work += self._split(way, edge, rate)
            elif edge != way.edge or beyond > rate:  # it may go along a border's cheap side
                work += self._cross_border(way, edge, rate)
        return work

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _is_shut(self, edge: i32) -> Bool:
        """Whether it lies on the gate, as a bottleneck does, or leads to a face across it."""
        gate = strip_round(self.gate.start, self.gate.end, 0)
        a = strip_coordinates(gate, self.mesh.start(edge))
        b = strip_coordinates(gate, self.mesh.end(edge))
        if max(fabs(a.y), fabs(b.y)) < self.blur:
            return 0 < (a.x + b.x) / 2 < gate.length
        face = face_of(self.mesh.edges[edge].twin)
        for side in range(3 * face, 3 * face + 3):
            a = strip_coordinates(gate, self.mesh.start(side))
            b = strip_coordinates(gate, self.mesh.end(side))
            if min(a.y, b.y) < -self.blur and max(a.y, b.y) > self.blur:
                crossing = lerp(a, b, a.y / (a.y - b.y)).x
                if -self.blur < crossing < gate.length + self.blur:
                    return True
        return False

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _cross_links(self, way: FieldWay, face: i32, rate: f64) -> cython.void:
        index: i32 = self.landings[face] - 1
        while index >= 0:
            stop = cython.address(self.stops.items[index])
            if self.gains_by(
                index, cost_by(cython.address(way), stop.landing.point, rate), way.link
            ):
                self.add_source(stop.entrance, stop.cost, index)
            index = stop.origin - 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _split(self, way: FieldWay, edge: i32, rate: f64) -> i32:
        """Seen from the root, the edge starts on the right. Returns the work."""
        right, left = self.mesh.start(edge), self.mesh.end(edge)
        last = self._share_short_of(way.root, way.left, right, left, LEFT)
        first = 1 - self._share_short_of(way.root, way.right, left, right, RIGHT)
        first_seen = right if first == 0 else left if first == 1 else lerp(right, left, first)
        last_seen = left if last == 1 else right if last == 0 else lerp(right, left, last)
        work: i32 = 0
        if first < last:
            work += self._offer(way, edge, last_seen, first_seen, rate)
        if last < 1 and (first < 1 or last > 0):
            work += self._offer(rooted_at(way, way.left, rate), edge, left, last_seen, rate)
        if first > 0:
            work += self._offer(rooted_at(way, way.right, rate), edge, first_seen, right, rate)
        if first == 1 and last == 0:  # only rounding leads here
            work += self._offer(rooted_at(way, way.left, rate), edge, left, right, rate)
        return work

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _share_short_of(self, root: Vec, bound: Vec, near: Vec, far: Vec, side: f64) -> f64:
        """How much of the way from `near` to `far` is not past the ray through `bound`."""
        ray = sub(bound, root)
        slack = self.mesh.tolerance * rough_norm(ray)
        at_near, at_far = side * cross(ray, sub(near, root)), side * cross(ray, sub(far, root))
        if at_near > slack:
            return 0
        if at_far <= slack:
            return 1
        return 0.0 if at_near >= -slack else at_near / (at_near - at_far)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _slots_of(self, portal: i32, wanted: f64, fewest: i32) -> i32:
        return self.slots.first(portal, fewest + cython.cast(i32, wanted))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _slot_point(self, portal: i32, index: i32, count: i32) -> Vec:
        if index == count - 1:
            return self.mesh.end(portal)
        return lerp(self.mesh.start(portal), self.mesh.end(portal), index / (count - 1.0))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _wins(self, index: i32, cost: f64, portal_cost: f64) -> Bool:
        """If so, the slot belongs to the next way that is queued."""
        slot = cython.address(self.slots.items[index])
        if cost + LEAST_SLOT_GAIN * portal_cost + self.mesh.tolerance >= slot.cost:
            return False
        slot.cost, slot.way = cost, self.way_count
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _offer(self, way: FieldWay, edge: i32, left: Vec, right: Vec, rate: f64) -> i32:
        start, end = self.mesh.start(edge), self.mesh.end(edge)
        length, nearest = distance(start, end), nearest_on_segment(right, left, way.root)
        way.left, way.right, way.edge = left, right, self.mesh.edges[edge].twin
        if orient(start, end, way.root) <= self.mesh.tolerance * length:  # in line with the edge
            is_on_edge: Bool = distance(nearest, way.root) <= 4 * self.mesh.tolerance
            way = rooted_at(way, way.root if is_on_edge else nearest, rate)
        key = way.cost + rate * distance(nearest, way.root)
        portal = self._portal_of(edge)
        first = self._slots_of(portal, SLOT_DENSITY * length / (key + length), 3)
        count, is_needed = self.slots.items[first].siblings, 0
        for index in range(count):
            cost = cost_by(cython.address(way), self._slot_point(portal, index, count), rate)
            is_needed |= self._wins(first + index, cost, rate * length)
        if is_needed:
            self._queue(way, key)
        return 1 + count // 8

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _cross_border(self, way: FieldWay, edge: i32, rate: f64) -> i32:
        """Each slot that it wins is a new root, from which all the next face is in sight."""
        twin = self.mesh.edges[edge].twin
        portal, length = self._portal_of(edge), distance(self.mesh.start(edge), self.mesh.end(edge))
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
                self._queue(onward, onward.cost)
        return 1 + count // 8

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(check=False)
    def _grow(self) -> cython.void:
        self.ways = doubled(self.ways.base)
