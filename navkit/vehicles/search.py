"""One query for a vehicle's path, from end to end. Each stage can pause for the budget.

| Stage | What it does |
|---|---|
| GUIDING | Finds the plain path. That places the ends, and no drive can cost less |
| THREADING | Tries one curve to the goal, and then curves from corner to corner of that path |
| GROWING | If that gave no route, or a long one, grows a tree from each end until they meet |
| APPROACHING | If there is no route and a partial one is wanted, looks for the nearest pose |
| POLISHING | Shortens the route |

A tree that runs out of poses is grown again in finer steps. So a vehicle that is boxed in costs
little to find out about, whichever end it is at. Both are grown again if the route is so roundabout
that they may have missed a gap.
"""

import cython

from navkit.geometry.records import FLAT, Vec
from navkit.geometry.vectors import scale, sub, unit
from navkit.map.backend import QueryFilter
from navkit.map.query.path import Path
from navkit.map.query.path_search import PathSearch
from navkit.map.query.thing import Thing
from navkit.map.records import (
    GAVE_UP,
    PARTIAL,
    TO_THE_POINTS,
    UNREACHABLE,
    Location,
    SearchOptions,
)
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget, Task
from navkit.vehicles.lattice import MAX_FINENESS
from navkit.vehicles.motions import is_free, turned_round
from navkit.vehicles.polish import Polish
from navkit.vehicles.records import FULL_TURN, DriveQuery, Pose, Vehicle
from navkit.vehicles.road import Road
from navkit.vehicles.track import TrackBuilder
from navkit.vehicles.tree import FINE_RANGE, BestRoute, PoseTree
from navkit.vehicles.trigonometry import direction_at, rotated

GUIDING = 0
THREADING = 1
GROWING = 2
APPROACHING = 3
POLISHING = 4
FINISHED = 5

THREADING_WEIGHT = 1.1  # These multiply a tree's estimates.
GROWING_WEIGHT = 1.02
APPROACHING_WEIGHT = 1.5
REFUGE_WEIGHT = 0.5  # the nearest refuge may lie to one side
ROOT_HEADINGS = 24  # of a tree whose end has no heading
OVERLAP = 2.5  # in turning radii: how far beyond the middle of a route each tree grows
DISTRUST = 2.5  # times a route's share of detour: how much of the other end's is not counted
ROUNDABOUT = 1.04  # in fair costs: a route that costs more is sought again in finer steps,
VERY_ROUNDABOUT = 1.35  # and this one a third time
TRAP_COST = 12.0  # in turning radii: how much further it drives, so as not to end facing a wall
CHEAP_LOOK = 1500  # in nodes: after trees so small, finer ones are grown for any roundabout route
MAX_APPROACHING = 3000  # in nodes
TAUT = 1.01  # a route that costs no more than this many times the least possible is not shortened
MAX_PASSES = 4  # of shortening

_idle_searches: list["VehicleSearch"] = []  # their scratch space is costly to make


@kernel
class VehicleSearch(Task):
    """Call `begin`, then `advance` or `finish`, then `found`, and `release`."""

    query_filter: QueryFilter
    plain: PathSearch  # borrowed from the filter
    query: DriveQuery
    road: Road
    route: BestRoute
    outward: PoseTree  # from the start
    inward: PoseTree  # from the goal; empty if the drive may end elsewhere
    polish: Polish
    builder: TrackBuilder
    start: Location  # both ends, moved clear of walls
    goal: Location
    guide: i32  # the first corner of the plain path
    plain_cost: f64
    least: f64  # no route costs less
    stage: i32
    status: i32  # a `PathStatus`, which is final once the stage is FINISHED
    expanded: i64  # nodes, in both trees
    give_up_at: i64  # the value of `expanded` at which the stage ends
    spent: i64  # units of work since `begin`; spending as much again restores this state

    def __init__(self) -> None:
        self.road, self.route = Road(), BestRoute()
        self.outward = PoseTree(self.road, self.route, False)
        self.inward = PoseTree(self.road, self.route, True)
        self.outward.other, self.inward.other = self.inward, self.outward
        self.polish, self.builder = Polish(self.road, self.route), TrackBuilder()

    @kernel(gil=True)
    def begin(
        self, query_filter: QueryFilter, options: SearchOptions, vehicle: Vehicle, query: DriveQuery
    ) -> None:
        """`options` are those of the plain paths. Add any discs to `road` afterwards."""
        self.query_filter, self.plain, self.query = (
            query_filter,
            query_filter.borrow_search(),
            query,
        )
        if not is_free(query.start_heading):
            self.query.start_heading = unit(query.start_heading)
        if not is_free(query.goal_heading):
            self.query.goal_heading = unit(query.goal_heading)
        self.road.begin(self.plain, query_filter, vehicle)
        options.radius, options.smooth, options.weight = vehicle.radius, TO_THE_POINTS, 1
        options.takes_links, options.partial = False, query.partial
        self.plain.begin(query.start, query.goal, options)
        options.partial = False
        for tree in (self.outward, self.inward):
            guides = cython.cast(PoseTree, tree).guides
            guides.search, guides.options, guides.up = self.plain, options, query_filter.backend.up
        self.stage, self.route.cost = GUIDING, INFINITY
        self.expanded = self.spent = 0

    @kernel(gil=True)
    def stop_short(self, thing: Thing, stop_distance: f64) -> None:
        """After `begin`: end where a plain path would, to the thing or else to the query's goal."""
        options = self.outward.guides.options
        options.partial = self.query.partial
        self.plain.begin_to_either(self.query.start, self.query.goal, thing, stop_distance, options)

    @kernel(gil=True)
    def found(self) -> Path:
        """The result of the finished search."""
        self.builder.begin(self.road.vehicle.radius)
        if self.route.cost == INFINITY:
            return self.builder.no_path(self.query_filter, self.status)
        self.add_to_builder()
        return self.builder.path(self.road, self.query_filter, self.start, self.status)

    @kernel
    def add_to_builder(self) -> None:
        start = Pose(self.start.point, self.route.heading)
        self.builder.add_route(start, self.route.motions, self.goal.point)

    @kernel(gil=True)
    def release(self) -> None:
        """Give back this search and the plain one, and keep nothing of their map alive."""
        self.plain.release()
        self.road.end()
        self.plain = self.outward.guides.search = cython.cast(PathSearch, None)
        self.inward.guides.search, self.query_filter = self.plain, cython.cast(QueryFilter, None)
        if len(_idle_searches) < 2:
            _idle_searches.append(self)

    @kernel
    def advance(self, budget: Budget) -> Bool:
        self.spent += budget.unspent()
        while self.stage != FINISHED and not budget.is_spent():
            if self.stage == GUIDING:
                if self.plain.advance(budget) and not budget.is_spent():
                    self._end_guiding()
                    budget.spend(self.road.take_work() + self.plain.router.points.count)
            elif self.stage == POLISHING:
                self.stage = FINISHED if self.polish.advance(budget) else POLISHING
            elif self.outward.guides.is_searching:
                self.outward.guides.advance(budget)
            elif self.inward.guides.is_searching:
                self.inward.guides.advance(budget)
            else:
                self._take_turn()
                budget.spend(self.road.take_work())
        self.spent -= budget.unspent()
        return self.stage == FINISHED

    @kernel
    def _end_guiding(self) -> None:
        self.status, self.start = self.plain.status, self.plain.start
        if self.plain.router.points.count == 0:
            self.stage = FINISHED
            return
        self.outward.guides.corner_count = 0
        self.guide = self.outward.guides.read_path()
        self.goal = self.outward.guides.end
        if self.outward.guides.up == FLAT:
            self.goal = self.road.wall_query.locate(self.goal.point, self.start.point)
        corner_count = self.outward.guides.corner_count
        self.outward.guides.aim_at(self.road.wall_query.place_of(self.goal))
        self.outward.guides.corner_count = corner_count
        self.inward.guides.aim_at(self.road.wall_query.place_of(self.start))
        self.outward.goal = Pose(self.goal.point, self.query.goal_heading)
        self.inward.goal = turned_round(Pose(self.start.point, self.query.start_heading))
        self.outward.goal_height = self.road.height_at(self.goal)
        self.inward.goal_height = self.road.height_at(self.start)
        self.outward.near, self.outward.seeks_refuge = self.query.near, self.query.seeks_refuge != 0
        self.least = self.plain_cost = self.plain.router.cost
        self.outward.plain_cost = self.inward.plain_cost = self.plain_cost
        self._begin_threading()
        if self.query.seeks_refuge:
            self._begin_growing()

    @kernel
    def _first_heading(self) -> Vec:
        """The start's heading, or else that of the plain path."""
        if not is_free(self.query.start_heading):
            return self.query.start_heading
        return unit(sub(self.outward.guides.corners[self.guide].entry.point, self.start.point))

    @kernel
    def _begin_threading(self) -> None:
        query = self.query
        self.stage, self.give_up_at = THREADING, self.query.max_expanded
        self.inward.clear()
        self.outward.clear()
        self.outward.takes_steps, self.outward.weight, self.outward.fineness = (
            False,
            THREADING_WEIGHT,
            0,
        )
        is_choosy: Bool = query.drives_on != 0 and is_free(query.goal_heading)
        self.outward.trap_cost = TRAP_COST * self.road.vehicle.turning_radius if is_choosy else 0.0
        heading = self._first_heading()
        if is_free(query.start_heading) and not is_free(query.goal_heading):
            self._drive_from_goal()
        root = self.outward.add_root(self.start, heading, query.gear)
        self.outward.nodes[root].corner, self.outward.nodes[root].rest = (
            self.guide,
            self.plain_cost,
        )
        if not is_free(query.start_heading):
            pose = Pose(self.start.point, heading)
            self.least = max(
                self.least, self.road.find_curves(pose, query.gear, self.outward.goal, INFINITY)
            )
        if not self.outward.guides.is_goal(self.guide) and self.least > self.plain_cost:
            self.outward.drive_to_goal(
                root
            )  # it may swing clear of what the plain path turns round

    @kernel
    def _drive_from_goal(self) -> None:
        """With no heading at the start, the shortest curve is found from the other end."""
        pose = turned_round(self.outward.goal)
        self.least = max(self.least, self.road.find_curves(pose, 0, self.inward.goal, INFINITY))
        self.inward.drive_to_goal(self.inward.add_root(self.goal, pose.heading, 0))
        self.inward.clear()

    @kernel
    def _take_turn(self) -> None:
        """Take one node, or else go on to the next stage."""
        if self.stage == GROWING:
            if self.route.cost < INFINITY:
                self._improve()
            elif self.inward.count > 0 and self.inward.expanded < self.outward.expanded:
                self._grow(self.inward)
            else:
                self._grow(self.outward)
            return
        is_over: Bool = self.outward.least_key() == INFINITY or self._is_worn_out(self.outward)
        if self.route.cost == INFINITY and not is_over:
            self._step(self.outward)
        elif self.stage == APPROACHING:
            self._end_approaching()
        elif self.route.cost <= self._fair_cost():
            self._begin_polishing()
        else:
            self._begin_growing()

    @kernel(inline=True)
    def _is_worn_out(self, tree: PoseTree) -> Bool:
        return self.expanded >= self.give_up_at or tree.is_full()

    @kernel(inline=True)
    def _step(self, tree: PoseTree) -> None:
        self.expanded -= tree.expanded
        tree.step()
        self.expanded += tree.expanded

    @kernel
    def _begin_growing(self) -> None:
        self.stage, self.give_up_at = GROWING, self.expanded + self.query.max_expanded
        self.outward.weight = self.inward.weight = max(GROWING_WEIGHT, self.query.slack - 0.05)
        fine_until = FINE_RANGE * self.road.vehicle.turning_radius * self.road.least_rate
        self._plant(self.outward, 1, fine_until)
        if self.query.seeks_refuge:
            self.outward.weight = REFUGE_WEIGHT
        elif self.query.near == 0:
            self._plant(self.inward, 1, fine_until)

    @kernel
    def _plant(self, tree: PoseTree, fineness: i32, fine_until: f64) -> None:
        """Begin the tree anew, with a root for each heading that its end may have."""
        tree.clear()
        tree.takes_steps, tree.fineness, tree.fine_until = True, fineness, fine_until
        location = self.goal if tree.is_from_goal else self.start
        heading = scale(tree.other.goal.heading, -1)
        if not is_free(heading):
            tree.add_root(location, heading, 0.0 if tree.is_from_goal else self.query.gear)
            return
        for root in range(ROOT_HEADINGS):
            turn = direction_at(root * FULL_TURN / ROOT_HEADINGS)
            tree.add_root(location, rotated(self._first_heading(), turn), 0)

    @kernel
    def _grow(self, tree: PoseTree) -> None:
        """Take a node in search of a first route."""
        if self._is_worn_out(tree):
            self._fail(GAVE_UP)
        elif tree.least_key() < INFINITY:
            self._step(tree)
        elif tree.fineness < MAX_FINENESS:
            self._refine(tree)
        else:
            self._fail(UNREACHABLE)

    @kernel(inline=True)
    def _fair_cost(self) -> f64:
        """A route that costs no more is taken without further search."""
        return self.query.slack * self.least

    @kernel(inline=True)
    def _refine(self, tree: PoseTree) -> None:
        self._plant(tree, tree.fineness + 1, tree.furthest + tree.fine_until)

    @kernel
    def _improve(self) -> None:
        """Take a node in search of a better route. Each tree need cover only its half of one."""
        self.give_up_at = min(self.give_up_at, self.expanded + self.query.patience)
        is_over: Bool = (
            self._is_worn_out(self.outward) or self.inward.is_full() or self.inward.count == 0
        )
        if is_over or self.route.cost <= self._fair_cost():
            self._begin_polishing()
            return
        wanted = self.route.cost / self.query.slack
        overlap = OVERLAP * self.road.vehicle.turning_radius * self.road.least_rate
        self.outward.horizon = self.inward.horizon = wanted / 2 + overlap
        is_outward_open, is_inward_open = (
            self._may_beat(self.outward, wanted),
            self._may_beat(self.inward, wanted),
        )
        if is_inward_open and (self.inward.expanded < self.outward.expanded or not is_outward_open):
            self._step(self.inward)
        elif is_outward_open:
            self._step(self.outward)
        elif self._may_have_missed_gap():
            self._look_closer(self.outward)
            self._look_closer(self.inward)
        else:
            self._begin_polishing()

    @kernel
    def _may_beat(self, tree: PoseTree, wanted: f64) -> Bool:
        """Whether the tree may yet find its half of a route that costs less than `wanted`.

        The other tree tells what its own end adds to the plain path. One detour may serve both
        ends, though, and the more likely so the more roundabout the route is.
        """
        other_key = min(tree.other.end_key, tree.other.least_key())
        if other_key == INFINITY:
            return False
        other_end = max(other_key / tree.weight - self.plain_cost, 0.0)
        trust = max(1 - DISTRUST * (1 - self.plain_cost / self.route.cost), 0.0)
        return tree.least_key() / tree.weight + trust * other_end < wanted

    @kernel(inline=True)
    def _may_have_missed_gap(self) -> Bool:
        """Whether the route is so roundabout that finer steps are worth their cost."""
        fineness = min(self.outward.fineness, self.inward.fineness)
        if fineness == MAX_FINENESS or self.route.cost <= ROUNDABOUT * self._fair_cost():
            return False
        if fineness == 1 or self.outward.expanded + self.inward.expanded < CHEAP_LOOK:
            return True
        return fineness == 2 and self.route.cost > VERY_ROUNDABOUT * self._fair_cost()

    @kernel(inline=True)
    def _look_closer(self, tree: PoseTree) -> None:
        self._plant(tree, min(tree.fineness + 1, MAX_FINENESS), tree.fine_until)

    @kernel
    def _fail(self, status: i32) -> None:
        """Finish with no path, or else ask for less."""
        if not self.query.partial:
            self.stage, self.status = FINISHED, status
            return
        self.status = PARTIAL
        if not is_free(self.query.goal_heading):
            self.query.goal_heading = self.outward.goal.heading = Vec(0, 0)
            self._begin_growing()
            return
        self.stage, self.give_up_at = APPROACHING, self.expanded + MAX_APPROACHING
        self.inward.clear()
        self.outward.weight = APPROACHING_WEIGHT
        self._plant(self.outward, 1, FINE_RANGE * self.road.vehicle.turning_radius)

    @kernel
    def _end_approaching(self) -> None:
        if self.route.cost == INFINITY:
            self.outward.end_at(max(self.outward.nearest, 0))
        self._begin_polishing()

    @kernel
    def _begin_polishing(self) -> None:
        is_taut: Bool = self.route.cost <= TAUT * self.least and self.stage == THREADING
        query = self.query
        has_free_end: Bool = is_free(query.goal_heading) and not (
            query.drives_on or query.seeks_refuge
        )
        self.stage = POLISHING
        self.polish.begin(self.start, query.gear, has_free_end, 0 if is_taut else MAX_PASSES)


@kernel(gil=True)
def borrow_vehicle_search() -> VehicleSearch:
    """The caller must `begin` it, and then `release` it."""
    return _idle_searches.pop() if _idle_searches else VehicleSearch()
