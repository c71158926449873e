"""Finds the place soonest reached from which a body touches a thing, or has it within range.

Those places form a region, which walls may cut into any number of pieces. The box round it is split
into quarters, in order of a lower bound on cost. A box is dropped if it is out of range, or if the
body can stand nowhere in it. A small box gives one place, and the route there is searched unless
those searched before show that it can gain little.

Each route is then improved. From its last bend outside the region, it is aimed straight at the
thing. So the result is exact for the way round the walls that it takes, and the boxes only have to
find that way.
"""

from navkit.geometry.arrays import zeroed
from navkit.geometry.extents import extent_distance, extent_grown
from navkit.geometry.records import Extent, Vec
from navkit.geometry.vectors import add, distance, lerp, same
from navkit.map.query.goal_search import GoalSearch
from navkit.map.query.interfaces import NearestSearch
from navkit.map.query.link_nodes import LinkedRoute
from navkit.map.query.link_search import LinkSearch
from navkit.map.query.thing import RANGE_SLACK, Thing
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, Location, SearchBox, SearchBoxArray
from navkit.native import INFINITY, Bool, f64, i32, kernel, reserve
from navkit.scheduler.budget import Budget

HALF_DIAGONAL = 1.4142136  # of a square, in half sides; rounded up
# A box gives a place once its side is under these shares of the whole box's and of the walk.
SHARE_OF_THING = 0.125
SHARE_OF_WALK = 0.04
LIKELY_SHARE_OF_GAP = 0.2  # until there is a route, the walk is taken for at least this share
# A box whose place is no goal is split until its side is under these shares of the range and of its
# gap to the thing. So a thing that can be seen only from close by is not missed.
SHARE_OF_REACH = 0.08
SHARE_OF_GAP = 0.5
FINEST_SHARE = 0.004  # of the thing with the body round it: no box's side need be less
NEGLIGIBLE_GAIN = 0.005  # as a share of the cheapest route: no place is tried for less
MAX_TRIALS = 64  # once there is a route
MAX_IMPROVEMENTS = 4  # of one route
BISECTIONS = 12
ARC_BULGE = 0.02  # in radii: the bends of a path round a corner may be this much too far from it
WORK_PER_PLACE = 6
AMPLE_WORK = 1 << 30


@kernel
class ThingSearch(GoalSearch):
    """In its queue, a node is the index of a box. `goals` are the places that have been tried."""

    thing: Thing
    wall_query: WallQuery
    sight: WallQuery  # for lines of sight, which no forbidden area stops
    nearest_in_line: NearestSearch
    allowance: Budget  # for that
    route: LinkedRoute  # of the latest trial
    radius: f64  # of the body
    reach: f64  # how far its centre may be from the thing
    leeway: f64  # what that may be exceeded by
    finest: f64  # a side that is small enough for any box
    boxes: SearchBoxArray
    box_count: i32
    improvements: i32  # how often in a row the route on trial has been improved

    def __init__(
        self,
        link_search: LinkSearch,
        wall_query: WallQuery,
        nearest_in_line: NearestSearch,
        route: LinkedRoute,
    ) -> None:
        GoalSearch.__init__(self, link_search)
        self.wall_query, self.nearest_in_line, self.route = wall_query, nearest_in_line, route
        self.allowance, self.boxes = Budget(), zeroed("SearchBox", 4)

    @kernel(gil=True)
    def aim(self, thing: Thing, radius: f64, stop_distance: f64, whole: WallQuery | None) -> None:
        """`whole` ignores forbidden areas. It is None if `wall_query` does."""
        self.thing, self.sight = thing, self.wall_query if whole is None else whole
        self.radius, self.reach = radius, radius + stop_distance
        self.leeway = RANGE_SLACK * self.wall_query.tolerance
        size = distance(thing.extent.low, thing.extent.high) + 2 * radius
        self.finest = max(FINEST_SHARE * size, self.leeway)

    @kernel
    def begin(self) -> None:
        """Call it after `aim`, once `link_search` has been given the start."""
        self.forget_goals()
        self.box_count = 0
        start = self.link_search.start
        if self.is_at_goal(start):
            self._stay_at(start)
            return
        whole = extent_grown(self.thing.extent, self.reach + self.leeway)
        half = max(whole.high.x - whole.low.x, whole.high.y - whole.low.y) / 2
        middle = Location(lerp(whole.low, whole.high, 0.5), NOWHERE)
        self._push_box(SearchBox(middle, half, self.thing.lowest, self.thing.highest))
        straight = self._approach(start)
        if self.is_at_goal(straight):
            self._try(straight, 0)

    @kernel
    def _stay_at(self, start: Location) -> None:
        self.cheapest.clear()
        self.cheapest.points.push(start.point)
        self.cheapest.cells.push(start.cell)
        self.cheapest.make_one_walk(start)
        self.cheapest.cost = 0

    # The region of goals.

    @kernel
    def is_at_goal(self, location: Location) -> Bool:
        """Whether a body there is in range and, if the thing is solid, sees its nearest point."""
        gap = self.thing.gap(location.point)
        if location.cell == NOWHERE or gap > self.reach + self.leeway:
            return False
        if not self.thing.covers_height(self.wall_query.footing(location).height):
            return False
        is_touching: Bool = gap <= self.radius + self.leeway
        return is_touching or self.thing.is_seen_from(location, self.wall_query, self.sight)

    @kernel
    def _approach(self, location: Location) -> Location:
        """Where a body ends up that heads straight for the thing until it is in range."""
        if self.thing.gap(location.point) <= self.reach:
            return location
        aim = self.thing.onto_ring(location.point, self.reach)
        location = self.wall_query.slide(location, aim, self.radius)
        return location if self.radius > 0 else self.wall_query.nudge_off_wall(location)

    # The boxes.

    @kernel
    def _push_box(self, box: SearchBox) -> None:
        center, corner = box.place.point, HALF_DIAGONAL * box.half
        gap = distance(center, self.thing.nearest(center))
        gap = -gap if self.thing.contains(center) else gap
        # A walk gets into range at the region's border, unless it has a link or needs sight.
        is_inner: Bool = gap + corner < self.reach and not (
            self.link_search.has_links or self.thing.is_solid or self.thing.floor_reach > 0
        )
        if gap - corner <= self.reach + self.leeway and not is_inner:
            self._push_node(self._least_cost(extent_grown(Extent(center, center), box.half)), box)

    @kernel
    def _least_cost(self, extent: Extent) -> f64:
        if self.link_search.has_links:
            return self.link_search.least_cost_within(extent)
        start = self.link_search.start.point
        line = max(extent_distance(extent, start), self.thing.gap(start) - self.reach)
        return line * self.link_search.router.least_rate

    @kernel
    def _push_node(self, key: f64, box: SearchBox) -> None:
        if key < self.cutoff:
            reserve(self.boxes, self.box_count + 1)
            self.boxes[self.box_count] = box
            self.frontier.push(key, self.box_count)
            self.box_count += 1

    @kernel
    def expand(self, node: i32) -> i32:
        box = self.boxes[node]
        if box.place.cell != NOWHERE:
            if self._may_gain(box.place):
                self._try(box.place, 0)
            return 1 + self.goal_count
        place = self._standing_place(box)
        work: i32 = WORK_PER_PLACE + AMPLE_WORK - self.allowance.work_left
        if place.cell == NOWHERE:
            return work
        is_small: Bool = self._is_small(box)
        if is_small:
            box = self._keep_to_floor(box, place)
            place = self._approach(self._approach(place))
            if self.is_at_goal(place):
                self._push_node(self.link_search.least_cost(place), SearchBox(place, 0, 0, 0))
                return work
        if not (is_small and self._is_tiny(box)):
            self._split(box)
        return work

    @kernel
    def _standing_place(self, box: SearchBox) -> Location:
        """The place nearest the box's centre where the body fits, if it may be in the box."""
        self.nearest_in_line.begin(box.place, self.radius)
        self.nearest_in_line.keep_between(box.lowest, box.highest)
        self.nearest_in_line.best = HALF_DIAGONAL * box.half + self.leeway
        self.nearest_in_line.homes.count = 0
        if not self.link_search.has_links:
            self.nearest_in_line.homes.push(self.link_search.start)
        self.allowance.work_left = AMPLE_WORK
        self.nearest_in_line.advance(self.allowance)
        place = self.nearest_in_line.found
        return place if place.cell == NOWHERE else self.wall_query.nudge_off_wall(place)

    @kernel
    def _is_small(self, box: SearchBox) -> Bool:
        cost, rate = self.cheapest.cost, self.link_search.router.least_rate
        if cost == INFINITY:
            gap = self.thing.gap(self.link_search.start.point)
            cost = max(self.level, LIKELY_SHARE_OF_GAP * gap * rate)
        return 2 * box.half <= self.finest or (
            box.half <= SHARE_OF_THING * self.boxes[0].half
            and 2 * box.half * rate <= SHARE_OF_WALK * cost
        )

    @kernel
    def _is_tiny(self, box: SearchBox) -> Bool:
        gap = max(self.thing.gap(box.place.point), self.radius)
        return 2 * box.half <= max(
            self.finest, min(SHARE_OF_REACH * self.reach, SHARE_OF_GAP * gap)
        )

    @kernel
    def _keep_to_floor(self, box: SearchBox, place: Location) -> SearchBox:
        """Narrow a box to the floor of a place in it. The floors over and under it are queued."""
        if self.thing.floor_reach == 0:
            return box
        height = self.wall_query.footing(place).height
        lowest, highest = height - self.thing.floor_reach, height + self.thing.floor_reach
        if box.lowest < lowest:
            self._push_node(self.level, SearchBox(box.place, box.half, box.lowest, lowest))
        if highest < box.highest:
            self._push_node(self.level, SearchBox(box.place, box.half, highest, box.highest))
        return SearchBox(box.place, box.half, max(lowest, box.lowest), min(highest, box.highest))

    @kernel
    def _split(self, box: SearchBox) -> None:
        half = box.half / 2
        for corner in range(4):
            step = Vec(half if corner & 1 else -half, half if corner & 2 else -half)
            center = Location(add(box.place.point, step), NOWHERE)
            self._push_box(SearchBox(center, half, box.lowest, box.highest))

    # The routes.

    @kernel
    def _may_gain(self, place: Location) -> Bool:
        """False if going by this place would have been a cheaper way to one that was tried."""
        if self.goal_count >= MAX_TRIALS:
            return False
        for index in range(self.goal_count):
            tried = self.goals[index]
            line = distance(place.point, tried.place.point) * self.link_search.router.least_rate
            if tried.cost - line >= self.cutoff and self._walks_to(place, tried.place):
                line = self.link_search.router.line_cost(place, tried.place.point)
                if tried.cost - line >= self.cutoff:
                    return False
        return True

    @kernel
    def _walks_to(self, start: Location, end: Location) -> Bool:
        """Whether the body can go straight there."""
        is_clear: Bool = self.wall_query.cast(start, end.point, self.radius).fraction == 1
        return is_clear and self.wall_query.gathered_floor(self.wall_query.place_of(end))

    @kernel
    def _try(self, place: Location, improvements: i32) -> None:
        self.improvements = improvements
        self.begin_trial(place, INFINITY)

    @kernel
    def end_trial(self) -> i32:
        if self.link_search.legs.cost() == INFINITY:
            return 1
        goal = self.link_search.goal
        self.link_search.legs.write_route(self.route)
        self._extend_to(goal)
        self.add_goal(goal)
        self.goals[self.goal_count - 1].cost = self.route.cost
        if self.route.cost < self.cheapest.cost:
            self.cheapest.copy(self.route)
            self.cutoff = (1 - NEGLIGIBLE_GAIN) * self.route.cost
        if self.improvements < MAX_IMPROVEMENTS:
            self._improve(goal)
        return 2 * WORK_PER_PLACE

    @kernel
    def _extend_to(self, goal: Location) -> None:
        """A grid's route ends at the centre of the goal's cell, which may be out of range."""
        end = Location(self.route.points.items[self.route.points.count - 1], goal.cell)
        if not same(end.point, goal.point) and not self.is_at_goal(end):
            self.route.points.push(goal.point)
            self.route.walks.items[0].stop_point += 1
            self.route.cost += self.link_search.router.line_cost(end, goal.point)

    @kernel
    def _improve(self, goal: Location) -> None:
        """Go back along the route to its last bend out of range, and try a nearer end."""
        index, cost = self.route.points.count - 1, self.route.cost
        inside = bend = Location(self.route.points.items[index], goal.cell)
        is_inside: Bool = True
        while is_inside and index > self.route.last_landing():
            index -= 1
            inside = bend
            bend = self.wall_query.slide(inside, self.route.points.items[index], 0)
            cost -= self.link_search.router.line_cost(bend, inside.point)
            beyond = self.thing.gap(bend.point) - self.reach
            is_inside = self.leeway < beyond <= ARC_BULGE * self.radius or self.is_at_goal(bend)
        if self._try_straight(bend, cost, self._approach(bend)) or is_inside:
            return
        # A wall is in the way of that line, so the route will have to bend again.
        aim = self.thing.onto_ring(bend.point, self.reach)
        aside = self._approach(self.wall_query.slide(goal, aim, self.radius))
        least = cost + distance(bend.point, aside.point) * self.link_search.router.least_rate
        if not self._try_straight(bend, cost, self._border_between(bend, inside)):
            self._try_if_cheaper(aside, least)

    @kernel
    def _try_straight(self, bend: Location, cost: f64, end: Location) -> Bool:
        """`cost` is that of the route as far as `bend`."""
        return self.is_at_goal(end) and self._try_if_cheaper(
            end, cost + self.link_search.router.line_cost(bend, end.point)
        )

    @kernel
    def _try_if_cheaper(self, end: Location, likely_cost: f64) -> Bool:
        if likely_cost >= self.cheapest.cost - self.leeway or not self.is_at_goal(end):
            return False
        for index in range(self.goal_count):
            if distance(self.goals[index].place.point, end.point) <= self.leeway:
                return False
        self._try(end, self.improvements + 1)
        return True

    @kernel
    def _border_between(self, outside: Location, inside: Location) -> Location:
        """Where a straight walk gets into the region of goals. The body fits there."""
        far, border = outside.point, inside
        for _ in range(BISECTIONS):
            middle = self.wall_query.slide(inside, lerp(inside.point, far, 0.5), 0)
            if not self.is_at_goal(middle):
                far = middle.point
                continue
            inside = middle
            if self.wall_query.fits(middle, self.radius):
                border = middle
        return border if self.wall_query.fits(border, self.radius) else self.link_search.goal
