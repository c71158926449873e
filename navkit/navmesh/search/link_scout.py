"""Chooses among many links on a mesh: Polyanya, in which each link's landing is one more source.

It has no landmarks, since a link through a wall makes them overestimate. Where costs vary, each
straight line is charged what it truly costs, but paths still bend only at walls. So the scout may
then overlook a link that pays off only by a detour through cheap ground.
"""

import cython

from navkit.geometry.arrays import IntList
from navkit.geometry.half_edges import face_of
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance, norm, segment_distance_squared, sub
from navkit.map.query.link_access import LinkAccess
from navkit.map.query.link_estimate import LinkEstimate
from navkit.map.query.link_scout import LinkArrivals, LinkScout
from navkit.map.records import NOWHERE, Location, SearchOptions
from navkit.native import INFINITY, Bool, f64, i32, kernel, sqrt
from navkit.navmesh.areas.piece_meshes import PieceMeshes
from navkit.navmesh.records import NO_STEP, Cone, CornerNode
from navkit.navmesh.search.polyanya import PolyanyaSearch
from navkit.navmesh.search.router import MeshRouter, search_weight
from navkit.scheduler.budget import Budget

FEW_WAYS_TO_SEARCH = 3  # where the router is about as quick as the scout
FEW_WAYS_OTHERWISE = 32  # where it has hub labels, or alone can find the cheapest walk
LEAST_COST_UNIT = 0.001
FIRST_WAY = 1 << 30  # above every vertex


@kernel
class ConeScout(PolyanyaSearch):
    """In its queue a way comes after the corners, and in `parents` it is its own complement.

    If the backend forbids areas, its mesh is the pieces.
    """

    router: MeshRouter
    access: LinkAccess
    estimate: LinkEstimate
    arrivals: LinkArrivals  # each one's origin is a step in `parents`
    goal_face: i32  # the base class is not told it, since it would measure the last line itself
    cost_unit: f64  # the search counts in lengths of the cheapest ground, which cost this
    greed: f64  # the query's weight
    watched: i32  # how many ways the present expansion has looked at

    def __init__(self, router: MeshRouter, access: LinkAccess, estimate: LinkEstimate) -> None:
        PolyanyaSearch.__init__(self, router.mesh, router.regions.landmarks, router.parents)
        self.router, self.access, self.estimate = router, access, estimate
        self.arrivals = LinkArrivals()
        self.is_watching = self.records_corners = True

    @kernel
    def begin_under(
        self, start: Location, goal: Location, options: SearchOptions, limit: f64
    ) -> None:
        if self.router.allowed is not None:
            self._take_pieces(options.radius)
        start = self.mesh.inner_location(start)
        goal = self.mesh.inner_location(goal)
        self.reset()
        self.arrivals.clear(self.access.table.count)
        self.access.expect_bins(self.source.face_count)
        if NOWHERE in (start.cell, goal.cell):
            return
        self.bounds.forget()
        self.goal, self.goal_face = Location(goal.point, NOWHERE), goal.cell
        self.inner_goal = self.mesh.nearest_in_face(goal.cell, goal.point)
        self.width = self.mesh.min_portal_width(options.radius)
        self.cost_unit = max(self.router.least_rate, LEAST_COST_UNIT)
        self.greed = search_weight(options, distance(start.point, goal.point))
        self.weight = self.greed * self.estimate.rate / self.cost_unit
        self.best, self.watched = limit / self.cost_unit, 0
        self.enter(start.cell)
        self.push_source(start, 0, NO_STEP)

    @kernel(takes_gil=True)
    def _take_pieces(self, radius: f64) -> None:
        self.mesh = cython.cast(PieceMeshes, self.router.allowed).for_radius(radius)

    @kernel
    def expand(self, node: i32) -> i32:
        self.watched = 0
        work: i32 = 1
        if ~node >= FIRST_WAY:
            self._cross(~node - FIRST_WAY)
        else:
            work = PolyanyaSearch.expand(self, node)
        return work + self.watched // 4

    @kernel
    def watch(self, face: i32, cone: Cone, sees_all: Bool) -> None:
        if face == self.goal_face:
            self._watch_goal(cone, sees_all)
        cell: i32 = self.mesh.outer_location(Location(cone.root, face)).cell
        if not self.access.has_bin(cell):
            self._fill_bin(cell)
        for index in range(self.access.bins[cell].first, self.access.bins[cell].stop):
            way = self.access.binned.items[index]
            entrance = Location(self.access.entrance(way).point, face)
            self.watched += 1
            if self.mesh.is_lazy and not self.mesh.touches(face, entrance.point):
                continue
            if sees_all or self._covers(cone, sub(entrance.point, cone.root)):
                self._arrive(way, cone.cost + self._line_cost(entrance, cone.root), cone.step)

    @kernel
    def _fill_bin(self, face: i32) -> None:
        """The ways far from the face itself are dropped first, since placing one is costly."""
        shift = self.access.find_near(self.source.extent(face))
        count, self.access.found.count = self.access.found.count, 0
        for index in range(count):
            way = self.access.found.items[index]
            if self.source.contains(face, self.access.table.entrance_of(way), -shift):
                self.access.found.push(way)
        self.access.fill_bin(face, face)

    @kernel
    def _watch_goal(self, cone: Cone, sees_all: Bool) -> None:
        if sees_all or self.sees_goal(cone):
            goal = Location(self.goal.point, self.goal_face)
            self.offer(cone.cost + self._line_cost(goal, cone.root), cone.step)

    @kernel(inline=True)
    def _line_cost(self, location: Location, root: Vec) -> f64:
        if self.router.priced is None:
            return distance(location.point, root)
        self.watched += 8
        return self.router.line_cost(self.mesh.outer_location(location), root) / self.cost_unit

    @kernel
    def _arrive(self, way: i32, cost: f64, step: i32) -> None:
        """Keep a walk to a way's entrance if it is the cheapest, and queue the crossing."""
        if cost < self.arrivals.cost(way) - self.mesh.tolerance:
            self.arrivals.set(way, cost, step)
            key = self._cost_across(way) + self._estimate_at(self.access.landing(way).point)
            self._enqueue(key, ~(FIRST_WAY + way))

    @kernel(inline=True)
    def _cost_across(self, way: i32) -> f64:
        """With a little more, so that of equal routes it takes the one with fewer links."""
        price = self.access.price(way) / self.cost_unit
        return self.arrivals.cost(way) + price + 4 * self.mesh.tolerance

    @kernel
    def _cross(self, way: i32) -> None:
        cost = self._cost_across(way)
        if self.arrivals.arrivals[way].is_crossed or self.arrivals.cost(way ^ 1) <= cost:
            return  # the second is a walk to the landing that is no dearer
        self.arrivals.arrivals[way].is_crossed = True
        step = self.parents.extend(self.arrivals.arrivals[way].origin, ~way)
        landing = self.mesh.inner_location(self.access.landing(way))
        if landing.cell != NOWHERE:
            self.enter(landing.cell)
            self.push_source(landing, cost, step)

    @kernel(inline=True)
    def _estimate_at(self, point: Vec) -> f64:
        return self.greed * self.estimate.at(point) / self.cost_unit

    @kernel
    def _corner_key(self, vertex: i32) -> f64:
        return self.corner_nodes[vertex].cost + self._estimate_at(self.mesh.vertices[vertex].point)

    @kernel
    def _relax_corner(self, vertex: i32, arrival: CornerNode) -> None:
        if self.router.priced is not None:
            corner = Location(self.mesh.vertices[vertex].point, face_of(arrival.edge))
            line_cost = self._line_cost(corner, sub(corner.point, arrival.heading))
            arrival.cost += line_cost - norm(arrival.heading)
        PolyanyaSearch._relax_corner(self, vertex, arrival)

    @kernel
    def _push_cone(self, cone: Cone) -> None:
        left = self._heuristic(cone)
        if self.estimate.count > 0:
            start, end = self.mesh.start(cone.edge), self.mesh.end(cone.edge)
            onward = self.estimate.by_shortcut_from(start, end) / self.cost_unit
            left = min(left, sqrt(segment_distance_squared(start, end, cone.root)) + onward)
        if cone.cost + left < self.best:
            self._enqueue(cone.cost + left, self.pool.put(cone))

    @kernel
    def list_ways(self, ways: IntList) -> None:
        step = self.last_step
        while step != NO_STEP:
            if self.parents.steps[step].edge < 0:
                ways.push(~self.parents.steps[step].edge)
            step = self.parents.steps[step].previous


@kernel
class MeshLinkScout(LinkScout):
    """The `LinkScout` of a mesh, which runs a `ConeScout`."""

    router: MeshRouter
    search: ConeScout

    def __init__(self, router: MeshRouter, access: LinkAccess, estimate: LinkEstimate) -> None:
        LinkScout.__init__(self, access, estimate)
        self.router, self.search = router, ConeScout(router, access, estimate)

    @kernel
    def few_ways(self) -> i32:
        is_alike: Bool = self.router.is_uniform and self.router.prepared is None
        return FEW_WAYS_TO_SEARCH if is_alike else FEW_WAYS_OTHERWISE

    @kernel
    def is_exact(self, options: SearchOptions) -> Bool:
        return self.router.priced is None

    @kernel
    def begin(self, start: Location, goal: Location, options: SearchOptions, limit: f64) -> None:
        LinkScout.begin(self, start, goal, options, limit)
        # It overrates walks where costs vary, so no limit could be trusted.
        self.search.begin_under(start, goal, options, limit if self.is_exact(options) else INFINITY)

    @kernel
    def advance(self, budget: Budget) -> Bool:
        if not self.search.advance(budget):
            return False
        self.expanded = self.search.expanded
        self.search.list_ways(self.ways)
        return True
