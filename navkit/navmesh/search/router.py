"""Runs one path query on a mesh, in stages that can pause when the budget is spent.

1. SEARCHING: Polyanya or A* finds a corridor of faces. On a prepared mesh, LOOKING_UP tries the hub
   labels first.
2. TRACING: the corridor is read back from the search's parents.
3. STRING_PULLING: the funnel pulls the corridor tight. Polyanya mostly skips this, since the
   corners that it passed are the taut path.
4. WIDENING: the path is moved out from its corners by the body's radius.
5. ROUNDING_HILLS: on a 3D mesh, an "auto" path that climbs much is given to a `HillSearch`.

Where costs vary or areas are forbidden, SEARCHING_AREAS hands all but the last stage to an
`AreaRouter`.
"""

import cython

from navkit.geometry.arrays import IntList
from navkit.geometry.half_edges import face_of
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance
from navkit.map.backend import QueryFilter
from navkit.map.query.interfaces import Router
from navkit.map.query.path import drop_needless_points, polyline_length
from navkit.map.query.widen import Widener
from navkit.map.records import NOWHERE, WORK_PER_QUERY, Location, SearchOptions
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.navmesh.areas.piece_meshes import PieceMeshes, PricedPieces
from navkit.navmesh.areas.pieces import PieceMesh
from navkit.navmesh.areas.router import AreaRouter
from navkit.navmesh.areas.segment_cost import SegmentCost
from navkit.navmesh.connectivity import MeshRegions
from navkit.navmesh.line_walk import LineWalk
from navkit.navmesh.records import (
    ASTAR,
    AUTOMATIC,
    LOOKING_UP,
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
from navkit.navmesh.search.corner_search import CornerSearch
from navkit.navmesh.search.corridor_search import CorridorSearch, ParentTree
from navkit.navmesh.search.funnel import Funnel, end_pivot
from navkit.navmesh.search.hub_query import HubQuery
from navkit.navmesh.search.shadows import pivot_of
from navkit.navmesh.surface.hills import HillSearch
from navkit.navmesh.triangles import TriangleMesh
from navkit.navmesh.wall_query import MeshWallQuery
from navkit.scheduler.budget import Budget
from navkit.search.landmarks import Landmarks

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
    polyanya: CornerSearch
    astar: PortalAStar
    # None until the mesh is prepared.
    prepared: HubQuery
    # None unless the mesh has steep slopes.
    hills: HillSearch
    is_uniform: Bool  # whether the present filter forbids nothing, and all ground costs 1
    allowed: PieceMeshes | None  # the backend's pieces, if it forbids areas
    priced: PricedPieces | None  # the present filter's, if costs vary under it
    area_router: AreaRouter  # None until a query needs one
    area_routers: dict[PieceMesh, AreaRouter]  # for each size of body
    area_meshes: PieceMeshes | None  # that those are on
    line_costs: SegmentCost  # None until costs vary
    landmarks: Landmarks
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

    def __init__(
        self, wall_query: MeshWallQuery, landmarks: Landmarks, regions: MeshRegions
    ) -> None:
        Router.__init__(self)
        self.landmarks, self.regions, self.is_uniform = landmarks, regions, True
        self.mesh = mesh = wall_query.mesh
        self.parents = ParentTree(1024 + mesh.face_count)
        self.polyanya = CornerSearch(mesh, landmarks, self.parents, regions.changes)
        self.astar = PortalAStar(mesh, landmarks, self.parents)
        self.polyanya.source = self.astar.source = regions.mesh
        self.walk = LineWalk(mesh, self.parents)
        self.portals = IntList()
        self.funnel = Funnel(mesh, self.portals)
        self.widener = Widener(wall_query, self.funnel.sides, self.funnel.pivots, self.points)
        if mesh.detail is not None and mesh.detail.has_hills:
            self.hills = HillSearch(mesh, wall_query, self)

    @kernel(gil=True)
    def set_filter(self, query_filter: object) -> None:
        given = cython.cast(QueryFilter, query_filter)
        self.priced = None if given is None else given.area_cache
        self.is_uniform, self.least_rate = self.priced is None and self.allowed is None, 1
        if self.priced is not None:
            self.least_rate, narrow = given.least, self.priced.meshes.narrow
            if self.line_costs is None or self.line_costs.mesh is not narrow:
                self.line_costs = SegmentCost(narrow)
            self.line_costs.rates = self.priced.rates

    @kernel
    def line_cost(self, start: Location, end: Vec) -> f64:
        if self.priced is not None:
            place = self.line_costs.mesh.inner_location(start)
            if place.cell != NOWHERE:
                return self.line_costs.line_cost(cython.address(place), end)
        return distance(start.point, end)

    @kernel
    def begin(self, start: Location, goal: Location, options: SearchOptions) -> None:
        self.start, self.goal, self.options = start, goal, options
        self.cells.count, self.polyanya.keeps_corridor = 0, False
        if self.is_uniform:
            self._begin_search()
        else:
            self._choose_area_router()
            self.stage = SEARCHING_AREAS
            self.area_router.begin_within(
                start, goal, options, self.regions.walk_bound(start, goal)
            )

    @kernel(takes_gil=True)
    def _choose_area_router(self) -> None:
        meshes = cython.cast(
            PieceMeshes, self.allowed if self.priced is None else self.priced.meshes
        )
        if meshes is not self.area_meshes:
            self.area_meshes, self.area_routers = meshes, {}
        pieces = meshes.for_radius(self.options.radius)
        if pieces not in self.area_routers:
            wall_query = MeshWallQuery(pieces, pieces.source_query.tree)
            by_length = MeshRouter(wall_query, self.landmarks, self.regions)
            router = AreaRouter(pieces, self.landmarks, by_length)
            router.points, router.cells = self.points, self.cells
            self.area_routers[pieces] = router
        self.area_router = self.area_routers[pieces]
        self.area_router.set_rates(None if self.priced is None else self.priced.rates)

    @kernel
    def _begin_search(self) -> None:
        self.stage = SEARCHING
        span = distance(self.start.point, self.goal.point)
        self.options.weight = search_weight(self.options, span)
        if self.options.algorithm == ASTAR:
            self.astar.begin(self.start, self.goal, self.options)
        elif self.prepared is not None:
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
        while not self._advance_stages(budget):
            if budget.is_spent() or self.stage != SEARCHING:
                return False
        return True

    @kernel(inline=True)
    def _advance_stages(self, budget: Budget) -> Bool:
        """Go through the stages once. It may end at SEARCHING, to search again in another way."""
        if self.stage == SEARCHING_AREAS and self.area_router.advance(budget):
            self.expanded, self.cost = self.area_router.expanded, self.area_router.cost
            self.is_stale, self.area_router.is_stale = self.area_router.is_stale, False
            self.stage = ROUTED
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
            if self.mesh.is_lazy:
                self.funnel.drop_straight_pivots()
            self.widener.begin(self.options.radius)
            self.stage = WIDENING
        if self.stage == WIDENING and self.widener.advance(budget):
            self._end_widening()
        if self.stage == ROUNDING_HILLS:
            return self._round_hills(budget)
        if self.stage != ROUTED:
            return False
        drop_needless_points(self.points, self.mesh.tolerance)
        if self.priced is None:
            self.cost = polyline_length(self.points)
        budget.spend(WORK_PER_QUERY + self.points.count // 4)
        if self.hills is None or self.options.algorithm != AUTOMATIC or self.points.count < 2:
            return True
        least = self.cost / min(self.options.weight, RADIUS_SEARCH_WEIGHT)
        if not self.hills.begin(self.start, self.goal, self.options.radius, least):
            return True
        self.stage = ROUNDING_HILLS
        return self._round_hills(budget)

    @kernel(inline=True)
    def _end_widening(self) -> None:
        self.stage = ROUTED
        if self.has_corners and self.funnel.sides.has_guessed:
            # The path runs along a wall of no thickness, and only its faces tell on which side.
            self.polyanya.keeps_corridor, self.cells.count = True, 0
            self._begin_search()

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
        """The corners that the search passed are the taut path, so it needs no funnel."""
        self.funnel.begin_taut(self.start)
        while self.portals.count > 0:
            self.funnel.add_pivot(pivot_of(self.mesh, self.portals.pop()))
        self.funnel.pivots.push(end_pivot(self.goal))
        self.cells.push(NOWHERE)
        self.widener.begin(self.options.radius)
        self.stage = WIDENING
