"""Runs one path query where costs vary, in stages that can pause when the budget is spent.

1. SEARCHING: `AreaAStar` finds a corridor of the overlay's pieces.
2. STRING_PULLING: `AreaStringPuller` finds the cheapest line through it. A point's path ends here.
3. PINNING: for a body with a radius, the bends that costs have made are pinned clear of walls.
4. STRING_PULLING_LEG and WIDENING: each leg between pins is pulled tight and widened, in turn.
5. MEASURING: the cost of the finished path is summed.
"""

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

# A bend moves clear of walls by at most this many radii, and `PIN_FACES` faces along the corridor.
# If that is not enough, it is left out.
MAX_PIN_SHIFT = 2.0
PIN_FACES = 4
SWERVE = 2.5  # in radii: beside costlier ground, a body turns out this far before a bend


@kernel
class AreaRouter(Task):
    """The task that a `MeshRouter` hands a query to when its costs vary."""

    segment_cost: SegmentCost
    search: AreaAStar
    clearance: ClearPointFinder
    fine: PinnedCorridor  # the corridor of pieces, pinned at the borders of areas
    coarse: PinnedCorridor  # the corridor of the mesh's own faces, pinned at the bends
    puller: AreaStringPuller
    bends: PivotList  # of the path for a point
    steps: IntList  # scratch space for reversing the search's nodes
    widener: Widener
    points: VecList  # the output, shared with the `MeshRouter`
    cells: IntList  # the output faces, likewise
    cost: f64  # of the finished path
    start: Location  # on a piece, as is the goal
    goal: Location
    radius: f64
    measured_to: Location  # how far MEASURING has got
    stage: i32  # see the top of this file
    cursor: i32  # the index of the next bend, leg or point, depending on the stage
    passed: i32  # how many portals of the coarse corridor lie before that bend

    def __init__(
        self, overlay: Overlay, clearance: ClearPointFinder, regions: MeshRegions, router: Router
    ) -> None:
        self.segment_cost, self.clearance = SegmentCost(overlay), clearance
        self.search = AreaAStar(self.segment_cost, regions.mesh, regions.landmarks)
        self.fine, self.coarse = PinnedCorridor(overlay.mesh), PinnedCorridor(regions.mesh)
        self.puller, self.steps = AreaStringPuller(self.segment_cost, self.fine), IntList()
        self.bends = self.puller.bends
        funnel = self.coarse.funnel
        self.widener = Widener(clearance.wall_query, funnel.sides, funnel.pivots, VecList())
        self.points, self.cells = router.points, router.cells

    @kernel
    def begin(
        self, start: Location, goal: Location, options: SearchOptions, least_walk: f64
    ) -> None:
        """Start a query. It ends with no points if rounding has left the pieces unconnected."""
        self.start, self.goal = self.segment_cost.piece_at(start), self.segment_cost.piece_at(goal)
        self.radius, self.points.count, self.stage = options.radius, 0, ROUTED
        if NOWHERE not in (self.start.cell, self.goal.cell):
            self.search.begin(self.start, self.goal, options, least_walk)
            self.stage = SEARCHING

    @kernel
    def begin_measuring(self, start: Location) -> None:
        """Only find the cost of the path that is in `points`."""
        self.measured_to, self.cursor, self.cost = self.segment_cost.piece_at(start), 1, 0
        self.stage = MEASURING
        if self.measured_to.cell == NOWHERE:
            self.cost, self.stage = polyline_length(self.points), ROUTED

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.stage != ROUTED:
            if budget.is_spent():
                return False
            if self.stage == SEARCHING and self.search.advance(budget):
                budget.spend(self._trace())
            elif self.stage == STRING_PULLING and self.puller.advance(budget):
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
        """Read the fine corridor back from the search. Returns the work done."""
        if self.search.best == INFINITY:
            self.stage = ROUTED
            return 1
        self.fine.portals.count = self.fine.pins.count = 0
        number = self.search.last_funnel
        while number != NO_STEP:
            self.steps.push(number)
            number = self.search.funnels.items[number].previous
        self.fine.pin(self.start, 0)
        face: i32 = self.start.cell
        while self.steps.count > 0:
            funnel = self.search.funnels.items[self.steps.pop()]
            self.fine.portals.push(funnel.edge)
            if self.segment_cost.rate(face_of(funnel.edge)) != self.segment_cost.rate(face):
                crossing = Location(
                    self.search.funnels.bends[funnel.apex].point, face_of(funnel.edge)
                )
                self.fine.pin(crossing, self.fine.portals.count)
            face = face_of(funnel.edge)
        self.fine.pin(self.goal, self.fine.portals.count)
        self.puller.begin(self.search.width)
        self.stage = STRING_PULLING
        return 1 + self.fine.portals.count // 8

    @kernel
    def _end_pulling(self) -> None:
        """List the mesh's own faces and portals, and for a point the path itself."""
        self.cells.count = self.coarse.portals.count = self.coarse.pins.count = 0
        self.cells.push(self.segment_cost.overlay.source_faces[self.start.cell])
        for index in range(self.fine.portals.count):
            portal = self.segment_cost.overlay.source_edges[self.fine.portals.items[index]]
            if portal >= 0:
                self.coarse.portals.push(portal)
                self.cells.push(face_of(portal))
        self.cost = self.puller.cost
        if self.radius > 0:
            self.coarse.pin(Location(self.start.point, self.cells.items[0]), 0)
            self.cursor, self.passed, self.stage = 1, 0, PINNING
            return
        for index in range(self.bends.count):
            self.points.push(self.bends.items[index].point)
        self.stage = ROUTED

    @kernel
    def _pin_bend(self) -> i32:
        """Pin the next bend, unless it is at a wall's corner. Returns the work done.

        Widening finds the walls' corners again by itself, but no bend that costs have made.
        """
        bend = self.bends.items[self.cursor]
        self._hold_leg(self.bends.items[self.cursor - 1], bend.point)
        self.cursor += 1
        if self.cursor == self.bends.count:
            self.coarse.pin(
                Location(bend.point, self.cells.items[self.cells.count - 1]), self.cells.count - 1
            )
            self.cursor, self.stage = 0, STRING_PULLING_LEG
            self.coarse.begin_leg(0)
            return 1
        face = self.segment_cost.overlay.source_faces[bend.cell]
        for index in range(self.passed, self.cells.count):
            if self.cells.items[index] == face:  # the corridor may have gone round it
                self.passed = index
                break
        if self.clearance.wall_query.fits(Location(bend.point, face), self.radius):
            self._pin_at(bend.point)
        elif not self._is_wall_corner(face, bend.point):
            return self._pin_clear_of_walls(bend.point)
        return 2

    @kernel
    def _hold_leg(self, start: Pivot, end: Vec) -> None:
        """Pin a leg near both ends if it runs beside other ground.

        Otherwise widening at a corner would push the whole leg into the costlier ground.
        """
        leg = strip_around(start.point, end, 0)
        swerve = min(SWERVE * self.radius, leg.length / 3)
        if swerve <= self.radius:
            return
        measured_to = Location(start.point, start.cell)
        first, last = along(start.point, leg.axis, swerve), along(end, leg.axis, -swerve)
        self.segment_cost.line_cost(cython.address(measured_to), first)
        if self.segment_cost.varies_along(measured_to, last, self.radius):
            self._pin_at(first)
            self._pin_at(last)

    @kernel
    def _pin_at(self, point: Vec) -> None:
        """Pin the point if the body fits there.

        Faces already passed are skipped, since one may lie over the point on another floor.
        """
        earliest = self.coarse.pins.items[self.coarse.pins.count - 1].corner
        for index in range(max(earliest, self.passed), self.cells.count):
            location = Location(point, self.cells.items[index])
            if self.search.source.touches(location.cell, point):
                if self.clearance.wall_query.fits(location, self.radius):
                    self.coarse.pin(location, index)
                return

    @kernel
    def _is_wall_corner(self, face: i32, point: Vec) -> Bool:
        for edge in range(3 * face, 3 * face + 3):
            corner = self.search.source.vertices[self.search.source.edges[edge].vertex]
            if corner.is_reflex and distance(corner.point, point) <= self.radius / 16:
                return True
        return False

    @kernel
    def _pin_clear_of_walls(self, point: Vec) -> i32:
        """Pin the nearest point of the corridor where the body fits, if one is near."""
        earliest = self.coarse.pins.items[self.coarse.pins.count - 1].corner
        reach = MAX_PIN_SHIFT * self.radius
        best = Pivot(point, Vec(0, 0), -1, NOWHERE, 0)
        work: i32 = 1
        stop = min(self.passed + PIN_FACES + 1, self.cells.count)
        for index in range(max(self.passed - PIN_FACES, earliest), stop):
            location = clear_point_of_face(
                self.clearance,
                self.search.source,
                self.cells.items[index],
                point,
                self.radius,
                reach,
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
        self.cursor += 1
        if self.cursor < self.coarse.pins.count - 1:
            self.coarse.begin_leg(self.cursor)
            self.stage = STRING_PULLING_LEG
        else:
            self.begin_measuring(Location(self.start.point, self.cells.items[0]))

    @kernel
    def _measure(self) -> i32:
        if self.cursor >= self.points.count:
            self.stage = ROUTED
            return 1
        self.cost += self.segment_cost.line_cost(
            cython.address(self.measured_to), self.points.items[self.cursor]
        )
        self.cursor += 1
        return 1 + self.segment_cost.wall_query.gathered.count // 2
