"""Finds the cheapest route to one goal over the map's links, and pays only for those near its way.

A link can help only if a lower bound on the whole trip by it is under the cost of walking. Those
links lie in an ellipse round the two ends, which a quadtree finds. What follows depends on how many
there are:

- Among a few, a `LegSearch` tries the walks between them with the map's own router. So a map with
  a few links keeps all its speed-ups, such as landmarks and hub labels.
- Among many, a `LinkScout` searches the ground with each link as one more edge. The `LegSearch`
  then only fills in the walks between the links that it chose.

A goal in another region may not be reachable at all. `LinkReach` can tell, but it looks at every
link, so it is asked only once the scout has done about as much work.
"""

from navkit.geometry.arrays import IntList
from navkit.geometry.extents import extent_grown
from navkit.geometry.records import Extent
from navkit.map.query.interfaces import Regions, Router
from navkit.map.query.leg_search import GOAL_NODE, WORK_PER_LEG_SLICE, LegSearch
from navkit.map.query.link_access import LinkAccess
from navkit.map.query.link_estimate import LinkEstimate
from navkit.map.query.link_reach import LINKS_PER_WORK, NO_REGION, LinkReach
from navkit.map.query.link_scout import LinkScout
from navkit.map.records import MAX_LINK_SHIFT, NOWHERE, STATUS_ONLY, Location, SearchOptions
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget, Task
from navkit.search.heap import Heap

# The stages of a `LinkSearch`.
CHECKING_REGION = 0
CHOOSING_LINKS = 1
WALKING_WITHOUT_LINKS = 2
SCOUTING = 3
CHECKING_REACH = 4
JOINING_LEGS = 5
LINKS_SEARCHED = 6

LIKELY_DETOUR = 1.02  # before a walk is searched, it is taken to cost this many times its bound
MAX_WAYS_EXAMINED = 256  # an ellipse that holds more has many, even if few are worth taking
WORK_PER_LISTING = 8


@kernel
class LinkSearch(Task):
    """Call `reset` for each start, and `begin` for each goal. The result is in `legs`."""

    access: LinkAccess
    regions: Regions
    router: Router
    legs: LegSearch
    reach: LinkReach
    scout: LinkScout  # None until the map has links
    from_start: LinkEstimate
    to_goal: LinkEstimate
    allowance: Budget  # the scout's budget
    listed: Heap  # the ways in the ellipse that are worth taking, by rank
    examined: i32  # how many ways have been found in the ellipse
    has_links: Bool  # whether this query may take any
    start: Location
    goal: Location
    options: SearchOptions
    stage: i32
    is_connected: Bool  # whether the goal can be reached on foot
    scout_work: i64  # done for this goal
    has_scouted: Bool  # whether the scout has finished, and its ways may yet prove of no use

    def __init__(self, access: LinkAccess, regions: Regions, router: Router) -> None:
        self.access, self.regions, self.router = access, regions, router
        self.legs, self.reach = LegSearch(regions, router), LinkReach(access, regions)
        self.from_start, self.to_goal = LinkEstimate(), LinkEstimate()
        self.allowance, self.listed = Budget(), Heap()

    @kernel
    def add_surcharge(self, link_id: i64, extra: f64) -> None:
        """Add to a link's cost, until the search is next given a filter."""
        self.access.add_surcharge(link_id, extra)

    @kernel(inline=True)
    def may_take_links(self, options: SearchOptions) -> Bool:
        return options.takes_links != 0 and self.access.table.count > 0 and self.scout is not None

    @kernel
    def reset(self, start: Location, options: SearchOptions) -> None:
        self.start, self.options, self.has_links = start, options, self.may_take_links(options)
        self.legs.leg_expansions = 0
        self.reach.reset(start)
        if self.has_links:
            self.access.prepare(options.radius, self.scout.walks_straight(options))
            self.from_start.aim(start.point, self.access.prices, self.router.least_rate, True)

    @kernel
    def least_cost(self, goal: Location) -> f64:
        """A lower bound on the cost from the start. It is infinite only if there is no route."""
        if goal.cell == NOWHERE:
            return INFINITY
        if self.has_links:
            return self.least_cost_within(Extent(goal.point, goal.point))
        walk = self.regions.least_walk(self.start, goal, self.options.radius)
        return walk * self.router.least_rate if walk < INFINITY else walk

    @kernel
    def least_cost_within(self, extent: Extent) -> f64:
        """The same for any goal in a box, if the query may take links."""
        return max(self.from_start.within(extent) - self._margin(), 0.0)

    @kernel(inline=True)
    def _margin(self) -> f64:
        """What a link may gain on the estimates, since a body does not use its very ends."""
        shifts = 2 * MAX_LINK_SHIFT * self.options.radius
        return (shifts + self.scout.walk_slack) * self.router.least_rate

    @kernel
    def begin(self, goal: Location, limit: f64) -> None:
        """Look for a route that costs less than `limit`."""
        self.goal, self.scout_work, self.has_scouted = goal, 0, False
        self.legs.reset(self.start, goal, self.options, limit)
        self.stage = LINKS_SEARCHED if goal.cell == NOWHERE else CHECKING_REGION

    @kernel
    def _check_region(self) -> None:
        self.is_connected = self.regions.connected(self.start, self.goal, self.options.radius)
        if not self.is_connected and self._is_out_of_reach():
            self.stage = LINKS_SEARCHED
        elif self.options.algorithm == STATUS_ONLY:
            self.stage = CHECKING_REACH
        else:
            self.stage = CHOOSING_LINKS

    @kernel
    def _is_out_of_reach(self) -> Bool:
        """Whether it is known that no link leads to the goal's region."""
        return not self.has_links or (
            self.reach.is_known and self.reach.region_at(self.goal) == NO_REGION
        )

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.stage != LINKS_SEARCHED:
            if self.stage == CHECKING_REGION:
                if not self.regions.learn(self.start, self.goal, self.options.radius, budget):
                    return False
                self._check_region()
            elif self.stage == CHECKING_REACH:
                if not (self.is_connected or self.reach.advance(budget)):
                    return False
                self._end_checking()
            elif self.stage in (WALKING_WITHOUT_LINKS, JOINING_LEGS):
                if not self.legs.advance(budget):
                    return False
                self._end_legs()
            elif budget.is_spent():
                return False
            else:
                budget.spend(self._scout() if self.stage == SCOUTING else self._choose())
        return True

    @kernel
    def _end_legs(self) -> None:
        if self.stage == WALKING_WITHOUT_LINKS:
            self.stage, self.legs.has_walked = CHOOSING_LINKS, True
        elif self.has_scouted and min(self.legs.cost(), self.legs.limit) == INFINITY:
            self.stage = CHECKING_REACH
        else:
            self.stage = LINKS_SEARCHED

    @kernel
    def _choose(self) -> i64:
        """Choose the next stage by how many links may help. Returns the work done."""
        if not self.has_links:
            self.stage = JOINING_LEGS
            return 1 + self.legs.begin(True)
        self.to_goal.aim(self.goal.point, self.access.prices, self.router.least_rate, False)
        limit = min(self.legs.limit, self.legs.cost())
        if self.access.table.way_count <= self.scout.few_ways():
            limit = INFINITY
        elif self.is_connected and not self.legs.has_walked:
            likely = LIKELY_DETOUR * self.legs.least_cost(self.start, self.goal)
            if not self.scout.is_exact(self.options) or self._list_few(min(likely, limit)):
                self.stage = WALKING_WITHOUT_LINKS
                return WORK_PER_LISTING + self.legs.begin(True)
            return self._begin_scouting(limit)
        if not self._list_few(limit):
            return self._begin_scouting(limit)
        while self.listed.count > 0:
            self._add_way(self.listed.pop())
        self.stage = JOINING_LEGS
        return WORK_PER_LISTING + self.legs.begin(False)

    @kernel
    def _list_few(self, limit: f64) -> Bool:
        """List the ways by which the trip may cost less than `limit`. False if they are many."""
        self.listed.count = self.examined = 0
        return self._list_under(0, limit + self._margin())

    @kernel
    def _list_under(self, quad: i32, limit: f64) -> Bool:
        way = self.access.table.entrances.quads[quad].head
        while way >= 0:
            if self._least_cost_by(way) < limit and not self._list_way(way):
                return False
            way = self.access.table.entrances.quad_items[way].following
        for corner in range(4 * quad, 4 * quad + 4):
            child = self.access.table.entrances.children[corner]
            if child == 0:
                continue
            square = self.access.table.entrances.quads[child]  # it holds its entrances themselves
            box = extent_grown(Extent(square.center, square.center), square.half)
            may_help: Bool = self.from_start.within(box) + self.to_goal.within(box) < limit
            if may_help and not self._list_under(child, limit):
                return False
        return True

    @kernel(inline=True)
    def _least_cost_by(self, way: i32) -> f64:
        price = self.access.prices.price_of(self.access.table.records[way >> 1])
        before = self.from_start.at(self.access.table.entrance_of(way))
        return before + price + self.to_goal.at(self.access.table.entrance_of(way ^ 1))

    @kernel
    def _list_way(self, way: i32) -> Bool:
        self.examined += 1
        if self.access.is_worth_taking(way):
            self.listed.push(self.access.table.rank_of(way), way)
        return self.listed.count <= self.scout.few_ways() and self.examined <= MAX_WAYS_EXAMINED

    @kernel
    def _add_way(self, way: i32) -> None:
        entrance, landing = self.access.entrance(way), self.access.landing(way)
        self.legs.nodes.add_link(entrance, landing, self.access.price(way), way)

    @kernel
    def _begin_scouting(self, limit: f64) -> i64:
        self.stage = SCOUTING
        self.scout.begin(self.start, self.goal, self.options, limit)
        return WORK_PER_LISTING

    @kernel
    def _scout(self) -> i64:
        """Give the scout one slice of work, and return how much it used."""
        self.allowance.work_left = WORK_PER_LEG_SLICE
        self.has_scouted = self.scout.advance(self.allowance)
        work = 1 + WORK_PER_LEG_SLICE - self.allowance.work_left
        self.scout_work += work
        if self.has_scouted:
            self.legs.leg_expansions += self.scout.expanded
            work += self._join(self.scout.ways, self.scout.is_exact(self.options))
        elif self.scout_work * LINKS_PER_WORK > 2 * self.access.table.count:
            self.stage = SCOUTING if self.is_connected or self.reach.is_known else CHECKING_REACH
        return work

    @kernel
    def _end_checking(self) -> None:
        self.stage = LINKS_SEARCHED
        if not self.is_connected and self._is_out_of_reach():
            return
        if self.options.algorithm == STATUS_ONLY:
            self.legs.nodes.items[GOAL_NODE].cost = 0
        elif not self.has_scouted:
            self.stage = SCOUTING
        else:  # the scout has missed the way, so take any that gets there
            self.has_scouted, self.legs.nodes.count = False, 1
            self.reach.list_ways_to(self.goal, self.scout.ways)
            self._join(self.scout.ways, False)

    @kernel
    def _join(self, ways: IntList, are_all_needed: Bool) -> i64:
        """Begin to fill in the walks between some ways, which are listed last first."""
        for index in range(ways.count):
            self._add_way(ways.items[index])
        self.stage = JOINING_LEGS
        return self.legs.begin(are_all_needed or ways.count > self.scout.few_ways())
