"""Runs one path query on a mesh, in stages that can pause when the budget is spent.

1. SEARCHING: Polyanya or A* finds a corridor of faces. On a prepared mesh, LOOKING_UP tries the hub
   labels first.
2. TRACING: the corridor is read back from the search's parents.
3. STRING_PULLING: the funnel pulls the corridor tight. The exact path of a point skips this and the
   next, since the corners that it passed are the path.
4. WIDENING: the path is moved out from its corners by the body's radius.
5. ROUNDING_HILLS: on a 3D mesh, an "auto" path that climbs much is given to a `HillSearch`.

Where costs vary, SEARCHING_AREAS hands the whole query to an `AreaRouter`. If rounding defeats
that, the stages above run, and MEASURING finds what their path costs.
"""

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
    ROUNDING_HILLS,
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
from navkit.navmesh.surface.hills import HillSearch
from navkit.navmesh.triangles import TriangleMesh, face_of
from navkit.scheduler.budget import Budget

# The least heuristic weight of "auto" for a body with a radius. On open ground, most of an exact
# search goes on telling apart routes that differ by less than this.
RADIUS_SEARCH_WEIGHT = 1.03
# A shorter path is searched without that weight. It has few rivals, and each needless bend would
# add a large share to it.
LONG_PATH_IN_RADII = 128.0


@kernel(inline=True)
def search_weight(options: SearchOptions, span: f64) -> f64:
    """The heuristic's weight, for ends that are `span` apart."""
    if options.algorithm == AUTOMATIC and 0 < LONG_PATH_IN_RADII * options.radius < span:
        return max(options.weight, RADIUS_SEARCH_WEIGHT)
    return options.weight


@kernel
class MeshRouter(Router):
    """The `Router` of a mesh. It owns all the scratch space of one query."""

    mesh: TriangleMesh
    parents: ParentTree  # shared by the two searches and the line walk
    polyanya: PolyanyaSearch
    astar: PortalAStar
    # None until the mesh is prepared.
    prepared: HubQuery
    # None until a query's costs vary.
    area_router: AreaRouter
    # None unless the mesh has steep slopes.
    hills: HillSearch
    is_uniform: Bool  # whether all ground costs the same under the present filter
    clearance: ClearPointFinder  # kept only to make the `area_router`
    regions: MeshRegions
    walk: LineWalk  # finds the corridor of a path that was looked up, and not searched for
    portals: IntList  # the corridor, last portal first
    funnel: Funnel
    widener: Widener
    start: Location
    goal: Location
    options: SearchOptions
    stage: i32  # see the top of this file
    step: i32  # how far back TRACING has got
    has_corners: Bool  # whether `portals` holds the path's corners instead

    def __init__(self, clearance: ClearPointFinder, regions: MeshRegions) -> None:
        Router.__init__(self)
        self.clearance, self.regions = clearance, regions
        self.mesh = mesh = regions.mesh
        wall_query, landmarks = clearance.wall_query, regions.landmarks
        self.parents = ParentTree(1024 + mesh.face_count)
        self.polyanya = PolyanyaSearch(mesh, landmarks, self.parents)
        self.astar = PortalAStar(mesh, landmarks, self.parents)
        self.walk = LineWalk(mesh, self.parents)
        self.portals = IntList()
        self.funnel = Funnel(mesh, self.portals)
        self.widener = Widener(wall_query, self.funnel.sides, self.funnel.pivots, self.points)
        if mesh.detail is not None and mesh.detail.has_hills:
            self.hills = HillSearch(mesh, wall_query, self)

    @kernel(gil=True)
    def set_filter(self, query_filter: object) -> None:
        given = cython.cast(QueryFilter, query_filter)
        self.is_uniform = given is None or given.area_cache is None
        self.least_rate = 1.0 if self.is_uniform else given.least
        if not self.is_uniform:
            if (
                self.area_router is None
                or self.area_router.segment_cost.overlay is not given.area_cache
            ):
                self.area_router = AreaRouter(given.area_cache, self.clearance, self.regions, self)
            self.area_router.segment_cost.set_filter(given)

    @kernel
    def line_cost(self, start: Location, end: Vec) -> f64:
        place = (
            Location(end, NOWHERE)
            if self.is_uniform
            else self.area_router.segment_cost.piece_at(start)
        )
        if place.cell == NOWHERE:
            return distance(start.point, end)
        return self.area_router.segment_cost.line_cost(cython.address(place), end)

    @kernel
    def begin(self, start: Location, goal: Location, options: SearchOptions) -> None:
        self.start, self.goal, self.options = start, goal, options
        self.cells.count = 0
        if self.is_uniform:
            self._begin_search()
        else:
            self.stage = SEARCHING_AREAS
            self.area_router.begin(start, goal, options, self.regions.least_walk(start, goal, 0))

    @kernel
    def _begin_search(self) -> None:
        self.stage = SEARCHING
        span = distance(self.start.point, self.goal.point)
        self.options.weight = search_weight(self.options, span)
        if self.options.algorithm == ASTAR:
            self.astar.begin(self.start, self.goal, self.options)
        elif self.prepared is not None and self.is_uniform:
            self.stage = LOOKING_UP
        else:
            self.polyanya.begin(self.start, self.goal, self.options)

    @kernel
    def tighten(self, weight: f64) -> Bool:
        if self.options.algorithm == ASTAR or self.prepared is not None or not self.is_uniform:
            return False
        self.polyanya.tighten(weight)
        self.cells.count, self.stage = 0, SEARCHING
        return True

    @kernel
    def advance(self, budget: Budget) -> Bool:
        if self.stage == SEARCHING_AREAS and self.area_router.advance(budget):
            self.expanded, self.stage = self.area_router.search.expanded, ROUTED
            if self.points.count == 0:
                self._begin_search()
        if self.stage == LOOKING_UP and not budget.is_spent():
            self._look_up(budget)
        if self.stage == SEARCHING:
            if self.options.algorithm == ASTAR:
                self._search(self.astar, budget)
            else:
                self._search(self.polyanya, budget)
        if self.stage == TRACING:
            self._trace(budget)
        if self.stage == STRING_PULLING and self.funnel.advance(budget):
            self.widener.begin(self.options.radius)
            self.stage = WIDENING
        if self.stage == WIDENING and self.widener.advance(budget):
            self._end_path()
        if self.stage == ROUNDING_HILLS:
            return self._round_hills(budget)
        if not (
            self.stage == ROUTED or (self.stage == MEASURING and self.area_router.advance(budget))
        ):
            return False
        drop_needless_points(self.points, self.mesh.tolerance)
        self.cost = polyline_length(self.points) if self.is_uniform else self.area_router.cost
        budget.spend(WORK_PER_QUERY + self.points.count // 4)
        if self.hills is None or self.options.algorithm != AUTOMATIC or self.points.count < 2:
            return True
        least = self.cost / min(self.options.weight, RADIUS_SEARCH_WEIGHT)
        if not self.hills.begin(self.start, self.goal, self.options.radius, least):
            return True
        self.stage = ROUNDING_HILLS
        return self._round_hills(budget)

    @kernel
    def _round_hills(self, budget: Budget) -> Bool:
        if not self.hills.advance(budget):
            return False
        drop_needless_points(self.points, self.mesh.tolerance)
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
            self.polyanya.begin(self.start, self.goal, self.options)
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
        for index in range(self.portals.count - 1, self.funnel.skipped - 1, -1):
            self.cells.push(face_of(self.portals.items[index]))
        self.stage = STRING_PULLING

    @kernel
    def _join_corners(self) -> None:
        """Make the path from the corners that the search passed."""
        self.points.count = 0
        self.points.push(self.start.point)
        while self.portals.count > 0:
            self.points.push(self.mesh.vertices[self.portals.pop()].point)
        self.points.push(self.goal.point)
        self.cells.push(NOWHERE)
        self._end_path()

    @kernel
    def _end_path(self) -> None:
        self.stage = ROUTED if self.is_uniform else MEASURING
        if not self.is_uniform:
            self.area_router.begin_measuring(self.start)
