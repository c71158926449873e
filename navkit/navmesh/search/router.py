"""A walk over a mesh: find a corridor, pull it tight, widen it."""

from typing import Any

import cython

from navkit.geometry.arrays import IntList
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance
from navkit.map.backend import QueryFilter
from navkit.map.query.clear_point import ClearPointFinder
from navkit.map.query.interfaces import Router
from navkit.map.query.path import drop_needless_points, polyline_length
from navkit.map.query.widen import Widener
from navkit.map.records import NOWHERE, WORK_PER_QUERY, Location, SearchOptions
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.navmesh.areas.router import AreaRouter
from navkit.navmesh.connectivity import MeshRegions
from navkit.navmesh.line_walk import LineWalk
from navkit.navmesh.records import (
    ASTAR,
    AUTOMATIC,
    LOOKING_UP,
    MEASURING,
    NO_STEP,
    ROUTED,
    SEARCHING,
    SEARCHING_AREAS,
    STRING_PULLING,
    TRACING,
    WIDENING,
)
from navkit.navmesh.search.astar import PortalAStar
from navkit.navmesh.search.corridor_search import CorridorSearch, ParentTree
from navkit.navmesh.search.funnel import Funnel
from navkit.navmesh.search.hub_query import HubQuery
from navkit.navmesh.search.polyanya import PolyanyaSearch
from navkit.navmesh.triangles import TriangleMesh, face_of
from navkit.scheduler.budget import Budget

# The least weight of "auto" for a body. On open ground, most of an exact search goes on telling
# apart routes that differ by less than this.
RADIUS_SEARCH_WEIGHT = 1.03
# In radii. A shorter way has few rivals, and each needless bend would add a large share to it.
LONG_PATH_IN_RADII = 128.0


@kernel
class MeshRouter(Router):
    mesh: TriangleMesh
    parents: ParentTree
    exact: PolyanyaSearch
    astar: PortalAStar
    prepared: HubQuery  # None until the mesh is
    terrain: AreaRouter  # None until costs vary
    is_uniform: Bool
    clearance: ClearPointFinder
    regions: MeshRegions
    walk: LineWalk
    portals: IntList
    funnel: Funnel
    widener: Widener
    start: Location
    goal: Location
    options: SearchOptions
    stage: i32
    step: i32
    has_corners: Bool  # in place of portals

    def __init__(self, clearance: ClearPointFinder, regions: MeshRegions) -> None:
        Router.__init__(self)
        self.clearance, self.regions = clearance, regions
        self.mesh = mesh = regions.mesh
        wall_query, landmarks = clearance.wall_query, regions.landmarks
        self.parents = ParentTree(1024 + mesh.face_count)
        self.exact = PolyanyaSearch(mesh, landmarks, self.parents)
        self.astar = PortalAStar(mesh, landmarks, self.parents)
        self.walk = LineWalk(mesh, self.parents)
        self.portals = IntList()
        self.funnel = Funnel(mesh, self.portals)
        self.widener = Widener(wall_query, self.funnel.sides, self.funnel.pivots, self.points)

    @kernel(gil=True)
    def set_filter(self, query_filter: Any) -> None:
        table: QueryFilter = query_filter
        self.is_uniform = table is None or table.area_cache is None
        self.least_rate = 1.0 if self.is_uniform else table.least
        if not self.is_uniform:
            if self.terrain is None or self.terrain.segment_cost.overlay is not table.area_cache:
                self.terrain = AreaRouter(table.area_cache, self.clearance, self.regions, self)
            self.terrain.segment_cost.set_filter(table)

    @kernel
    def line_cost(self, start: Location, end: Vec) -> f64:
        place = (
            Location(end, NOWHERE) if self.is_uniform else self.terrain.segment_cost.piece_at(start)
        )
        if place.cell == NOWHERE:
            return distance(start.point, end)
        return self.terrain.segment_cost.line_cost(cython.address(place), end)

    @kernel
    def begin(self, start: Location, goal: Location, options: SearchOptions) -> None:
        self.start, self.goal, self.options = start, goal, options
        self.cells.count = 0
        if self.is_uniform:
            self._begin_search()
        else:
            self.stage = SEARCHING_AREAS
            self.terrain.begin(start, goal, options, self.regions.least_walk(start, goal, 0))

    @kernel
    def _begin_search(self) -> None:
        self.stage = SEARCHING
        span = distance(self.start.point, self.goal.point)
        if (
            self.options.algorithm == AUTOMATIC
            and 0 < LONG_PATH_IN_RADII * self.options.radius < span
        ):
            self.options.weight = max(self.options.weight, RADIUS_SEARCH_WEIGHT)
        if self.options.algorithm == ASTAR:
            self.astar.begin(self.start, self.goal, self.options)
        elif self.prepared is not None and self.is_uniform:
            self.stage = LOOKING_UP
        else:
            self.exact.begin(self.start, self.goal, self.options)

    @kernel
    def tighten(self, weight: f64) -> Bool:
        if self.options.algorithm == ASTAR or self.prepared is not None or not self.is_uniform:
            return False
        self.exact.tighten(weight)
        self.cells.count, self.stage = 0, SEARCHING
        return True

    @kernel
    def advance(self, budget: Budget) -> Bool:
        if self.stage == SEARCHING_AREAS and self.terrain.advance(budget):
            self.expanded, self.stage = self.terrain.search.expanded, ROUTED
            if self.points.count == 0:
                self._begin_search()
        if self.stage == LOOKING_UP and not budget.is_spent():
            self._look_up(budget)
        if self.stage == SEARCHING:
            if self.options.algorithm == ASTAR:
                self._search(self.astar, budget)
            else:
                self._search(self.exact, budget)
        if self.stage == TRACING:
            self._trace(budget)
        if self.stage == STRING_PULLING and self.funnel.advance(budget):
            self.widener.begin(self.options.radius)
            self.stage = WIDENING
        if self.stage == WIDENING and self.widener.advance(budget):
            self._end_walk()
        if not (self.stage == ROUTED or (self.stage == MEASURING and self.terrain.advance(budget))):
            return False
        drop_needless_points(self.points, self.mesh.tolerance)
        self.cost = polyline_length(self.points) if self.is_uniform else self.terrain.cost
        budget.spend(WORK_PER_QUERY + self.points.count // 4)
        return True

    @kernel
    def _search(self, search: CorridorSearch, budget: Budget) -> None:
        if not search.advance(budget):
            return
        is_lost: Bool = search.best == INFINITY and self.start.cell != self.goal.cell
        if is_lost and self.options.algorithm != ASTAR:
            # Rounding has hidden a corner. Portals need no sight, and so cannot be missed.
            self.options.algorithm = ASTAR
            self._begin_search()
        else:
            self._begin_trace(search.last_step, search.expanded)
            self.has_corners = search.records_corners

    @kernel
    def _look_up(self, budget: Budget) -> None:
        if not self.prepared.find(self.start, self.goal, self.options.radius):
            self.stage = SEARCHING
            self.exact.begin(self.start, self.goal, self.options)
        elif self.options.radius > 0 or self.mesh.detail is not None:
            self._begin_trace(self.walk.step, 0)
        else:
            self.prepared.write_points(self.start.point, self.goal.point, self.points)
            self.cells.push(NOWHERE)  # the corridor is traced when it is asked for
            self.stage, self.expanded = ROUTED, 0
        budget.spend(1 + self.prepared.work // 2)

    @kernel
    def _begin_trace(self, last_step: i32, expanded: i64) -> None:
        self.step, self.expanded = last_step, expanded
        self.portals.count, self.has_corners = 0, False
        self.stage = TRACING

    @kernel
    def _trace(self, budget: Budget) -> None:
        while self.step != NO_STEP:
            if budget.is_spent():
                return
            self.portals.push(self.parents.steps[self.step].edge)
            self.step = self.parents.steps[self.step].previous
            budget.spend(self.portals.count % 8 == 0)
        if self.has_corners:
            self._join_corners()
            return
        self.funnel.begin(self.start, self.goal)
        self.cells.push(self.funnel.pivots.items[0].cell)
        for index in range(self.portals.count - 1, self.funnel.spared - 1, -1):
            self.cells.push(face_of(self.portals.items[index]))
        self.stage = STRING_PULLING

    @kernel
    def _join_corners(self) -> None:
        self.points.count = 0
        self.points.push(self.start.point)
        while self.portals.count > 0:
            self.points.push(self.mesh.vertices[self.portals.pop()].point)
        self.points.push(self.goal.point)
        self.cells.push(NOWHERE)
        self._end_walk()

    @kernel
    def _end_walk(self) -> None:
        self.stage = ROUTED if self.is_uniform else MEASURING
        if not self.is_uniform:
            self.terrain.begin_measuring(self.start)
