"""A walk over ground whose cost varies: find a corridor of pieces, pull it, fit a body to it."""

import cython

from navkit.geometry.arrays import IntList, VecList, append_vecs
from navkit.geometry.records import Vec
from navkit.geometry.sweeps import strip_around
from navkit.geometry.vectors import along, distance
from navkit.map.query.clear_point import ClearPointFinder
from navkit.map.query.interfaces import Router
from navkit.map.query.path import polyline_length
from navkit.map.query.widen import PivotList, Widener
from navkit.map.records import NOWHERE, Location, Pivot, SearchOptions
from navkit.native import INFINITY, Bool, f64, i32, kernel
from navkit.navmesh.areas.astar import AreaAStar
from navkit.navmesh.areas.overlay import Overlay
from navkit.navmesh.areas.pinned_corridor import PinnedCorridor
from navkit.navmesh.areas.segment_cost import SegmentCost
from navkit.navmesh.areas.string_pulling import AreaStringPuller
from navkit.navmesh.connectivity import MeshRegions
from navkit.navmesh.records import (
    MEASURING,
    NO_STEP,
    PINNING,
    ROUTED,
    SEARCHING,
    STRING_PULLING,
    STRING_PULLING_LEG,
    WIDENING,
)
from navkit.navmesh.search.nearest import clear_point_of_face
from navkit.navmesh.triangles import face_of
from navkit.scheduler.budget import Budget, Task

# A bend moves clear of walls by at most this many radii, and faces. Past that, it is left out.
FURTHEST_PIN_SHIFT = 2.0
PIN_FACES = 4
SWERVE = 2.5  # in radii: beside dearer ground, a body turns out this late


@kernel
class AreaRouter(Task):
    segment_cost: SegmentCost
    search: AreaAStar
    clearance: ClearPointFinder
    fine: PinnedCorridor  # of pieces, pinned at the borders
    coarse: PinnedCorridor  # of the map's faces, pinned at the bends
    pull: AreaStringPuller
    bends: PivotList  # of the taut path
    steps: IntList
    widener: Widener
    points: VecList  # this and the next two are the output
    cells: IntList
    cost: f64
    start: Location
    goal: Location
    radius: f64
    place: Location  # how far the cost has been measured
    stage: i32
    turn: i32  # the leg, bend or point that is next
    passed: i32  # portals before that bend

    def __init__(
        self, overlay: Overlay, clearance: ClearPointFinder, regions: MeshRegions, router: Router
    ) -> None:
        self.segment_cost, self.clearance = SegmentCost(overlay), clearance
        self.search = AreaAStar(self.segment_cost, regions.mesh, regions.landmarks)
        self.fine, self.coarse = PinnedCorridor(overlay.mesh), PinnedCorridor(regions.mesh)
        self.pull, self.steps = AreaStringPuller(self.segment_cost, self.fine), IntList()
        self.bends = self.pull.bends
        funnel = self.coarse.funnel
        self.widener = Widener(clearance.wall_query, funnel.sides, funnel.pivots, VecList())
        self.points, self.cells = router.points, router.cells

    @kernel
    def begin(
        self, start: Location, goal: Location, options: SearchOptions, least_walk: f64
    ) -> None:
        """It ends with no points if rounding has left the pieces apart."""
        self.start, self.goal = self.segment_cost.piece_at(start), self.segment_cost.piece_at(goal)
        self.radius, self.points.count, self.stage = options.radius, 0, ROUTED
        if NOWHERE not in (self.start.cell, self.goal.cell):
            self.search.begin(self.start, self.goal, options, least_walk)
            self.stage = SEARCHING

    @kernel
    def begin_measuring(self, start: Location) -> None:
        """Only find the cost of the points."""
        self.place, self.turn, self.cost = self.segment_cost.piece_at(start), 1, 0
        self.stage = MEASURING
        if self.place.cell == NOWHERE:
            self.cost, self.stage = polyline_length(self.points), ROUTED

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.stage != ROUTED:
            if budget.is_spent():
                return False
            if self.stage == SEARCHING and self.search.advance(budget):
                budget.spend(self._trace())
            elif self.stage == STRING_PULLING and self.pull.advance(budget):
                self._end_pulling()
            elif self.stage == PINNING:
                budget.spend(self._pin_bend())
            elif self.stage == STRING_PULLING_LEG and self.coarse.funnel.advance(budget):
                self.widener.begin(self.radius)
                self.stage = WIDENING
            elif self.stage == WIDENING and self.widener.advance(budget):
                self._take_wide_leg()
            elif self.stage == MEASURING:
                budget.spend(self._measure())
        return True

    @kernel
    def _trace(self) -> i32:
        if self.search.best == INFINITY:
            self.stage = ROUTED
            return 1
        self.fine.portals.count = self.fine.pins.count = 0
        number = self.search.last_way
        while number != NO_STEP:
            self.steps.push(number)
            number = self.search.ways.items[number].previous
        self.fine.pin(self.start, 0)
        face: i32 = self.start.cell
        while self.steps.count > 0:
            way = self.search.ways.items[self.steps.pop()]
            self.fine.portals.push(way.edge)
            if self.segment_cost.rate(face_of(way.edge)) != self.segment_cost.rate(face):
                crossing = Location(self.search.ways.bends[way.apex].point, face_of(way.edge))
                self.fine.pin(crossing, self.fine.portals.count)
            face = face_of(way.edge)
        self.fine.pin(self.goal, self.fine.portals.count)
        self.pull.begin(self.search.width)
        self.stage = STRING_PULLING
        return 1 + self.fine.portals.count // 8

    @kernel
    def _end_pulling(self) -> None:
        """List the map's own faces and portals, and for a point the path itself."""
        self.cells.count = self.coarse.portals.count = self.coarse.pins.count = 0
        self.cells.push(self.segment_cost.overlay.source_faces[self.start.cell])
        for index in range(self.fine.portals.count):
            portal = self.segment_cost.overlay.source_edges[self.fine.portals.items[index]]
            if portal >= 0:
                self.coarse.portals.push(portal)
                self.cells.push(face_of(portal))
        self.cost = self.pull.cost
        if self.radius > 0:
            self.coarse.pin(Location(self.start.point, self.cells.items[0]), 0)
            self.turn, self.passed, self.stage = 1, 0, PINNING
            return
        for index in range(self.bends.count):
            self.points.push(self.bends.items[index].point)
        self.stage = ROUTED

    @kernel
    def _pin_bend(self) -> i32:
        """Widening finds the walls' corners again by itself, but no bend that costs have made."""
        bend = self.bends.items[self.turn]
        self._hold_leg(self.bends.items[self.turn - 1], bend.point)
        self.turn += 1
        if self.turn == self.bends.count:
            self.coarse.pin(
                Location(bend.point, self.cells.items[self.cells.count - 1]), self.cells.count - 1
            )
            self.turn, self.stage = 0, STRING_PULLING_LEG
            self.coarse.begin_leg(0)
            return 1
        face = self.segment_cost.overlay.source_faces[bend.cell]
        for index in range(self.passed, self.cells.count):
            if self.cells.items[index] == face:  # it may have been passed for the other side's sake
                self.passed = index
                break
        if self.clearance.wall_query.fits(Location(bend.point, face), self.radius):
            self._pin_at(bend.point)
        elif not self._is_wall_corner(face, bend.point):
            return self._pin_clear_of_walls(bend.point)
        return 2

    @kernel
    def _hold_leg(self, start: Pivot, end: Vec) -> None:
        """Or else a corner at one end would push all of it into the dearer ground beside it."""
        leg = strip_around(start.point, end, 0)
        swerve = min(SWERVE * self.radius, leg.length / 3)
        if swerve <= self.radius:
            return
        place = Location(start.point, start.cell)
        first, last = along(start.point, leg.axis, swerve), along(end, leg.axis, -swerve)
        self.segment_cost.line_cost(cython.address(place), first)
        if self.segment_cost.varies_along(place, last, self.radius):
            self._pin_at(first)
            self._pin_at(last)

    @kernel
    def _pin_at(self, point: Vec) -> None:
        """If the body fits there. An earlier face may lie over the point, on another floor."""
        earliest = self.coarse.pins.items[self.coarse.pins.count - 1].corner
        for index in range(max(earliest, self.passed), self.cells.count):
            location = Location(point, self.cells.items[index])
            if self.search.base.touches(location.cell, point):
                if self.clearance.wall_query.fits(location, self.radius):
                    self.coarse.pin(location, index)
                return

    @kernel
    def _is_wall_corner(self, face: i32, point: Vec) -> Bool:
        for edge in range(3 * face, 3 * face + 3):
            corner = self.search.base.vertices[self.search.base.edges[edge].vertex]
            if corner.is_reflex and distance(corner.point, point) <= self.radius / 16:
                return True
        return False

    @kernel
    def _pin_clear_of_walls(self, point: Vec) -> i32:
        earliest = self.coarse.pins.items[self.coarse.pins.count - 1].corner
        reach = FURTHEST_PIN_SHIFT * self.radius
        best = Pivot(point, Vec(0, 0), -1, NOWHERE, 0)
        work: i32 = 1
        stop = min(self.passed + PIN_FACES + 1, self.cells.count)
        for index in range(max(self.passed - PIN_FACES, earliest), stop):
            location = clear_point_of_face(
                self.clearance, self.search.base, self.cells.items[index], point, self.radius, reach
            )
            work += self.clearance.work
            if location.cell != NOWHERE:
                best = Pivot(location.point, Vec(0, 0), index, location.cell, 0)
                reach = distance(location.point, point)
        if best.cell != NOWHERE:
            self.coarse.pins.push(best)
        return work

    @kernel
    def _take_wide_leg(self) -> None:
        append_vecs(self.points, self.widener.points, 0, self.widener.points.count)
        self.turn += 1
        if self.turn < self.coarse.pins.count - 1:
            self.coarse.begin_leg(self.turn)
            self.stage = STRING_PULLING_LEG
        else:
            self.begin_measuring(Location(self.start.point, self.cells.items[0]))

    @kernel
    def _measure(self) -> i32:
        if self.turn >= self.points.count:
            self.stage = ROUTED
            return 1
        self.cost += self.segment_cost.line_cost(
            cython.address(self.place), self.points.items[self.turn]
        )
        self.turn += 1
        return 1 + self.segment_cost.wall_query.spread.count // 2
