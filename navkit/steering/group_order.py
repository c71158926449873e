"""One order given to several agents together, so that they share its planning.

The first member that the planner serves searches a route for the whole group. The order then
decides how its members are led: by one flow field, by places in a formation, or by a path each.
"""

from typing import TypeAlias

import cython

from navkit.fields.cache import FieldCache
from navkit.fields.field import Field
from navkit.geometry.arguments import Point, PointLike
from navkit.geometry.positions import as_position, point_of
from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import distance
from navkit.map.backend import QueryFilter
from navkit.map.query.path import Path
from navkit.map.records import COMPLETE, WORK_PER_QUERY, Location
from navkit.native import INFINITY, Bool, Pointer, Readable, Writable, f64, i32, kernel
from navkit.scheduler.budget import Budget
from navkit.steering.records import FLIES, AgentRecord

MIN_SIZE_FOR_FIELD = 32  # a group this large always takes a field
# In radii: a goal that had to move further for the body to fit was not reached.
MAX_GOAL_SHIFT = 4.0
# A small member keeps to the field of the largest while its way costs no more than this many times
# the best, plus this many radii.
MAX_DETOUR = 1.05
DETOUR_SLACK = 4.0


@kernel(gil=True)
def misses_goal(path: Path, goal: Vec, radius: f64) -> Bool:
    """Whether the path ends so far from the goal that walking it ends in NO_PATH."""
    shift = distance(path.point(path.point_count - 1), goal)
    return path.outcome != COMPLETE or shift > MAX_GOAL_SHIFT * radius


@kernel
class GroupOrder:
    """The base class of shared orders. On its own, it leaves each member to search a path."""

    goal: Readable[Position]
    up: i32  # the map's vertical axis, or FLAT
    radius: Readable[f64]  # of its largest member
    size: Readable[i32]  # the number of members when the order was given
    flies: Readable[Bool]  # its members do, and so it has no query filter
    # Of the first member served; members with another one plan alone.
    query_filter: Writable[QueryFilter]
    route: Writable[Path]  # None until it has been searched
    field: Writable[Field | None]  # None if the members are led in some other way

    def __init__(self, goal: PointLike, radius: f64, size: i32, up: i32) -> None:
        self.goal, self.radius, self.size = as_position(goal, "goal", up), radius, size
        self.up = up

    @kernel(gil=True)
    def suits(self, agent: Pointer[AgentRecord]) -> Bool:
        """False if the agent has grown, taken off or landed since it was given the order."""
        return agent.radius <= self.radius and self.flies == (agent.flags & FLIES != 0)

    @kernel(gil=True)
    def serves(self, query_filter: QueryFilter) -> Bool:
        """Whether members with this filter share the plan. The first filter asked about wins."""
        if self.query_filter is None:
            self.query_filter = query_filter
        return self.query_filter is query_filter

    @kernel(gil=True)
    def origin(self, first_member: i32, location: Location) -> Location:
        """Where the route starts, given the first member served and its location."""
        return location

    @kernel(gil=True)
    def adopt(self, route: Path) -> None:
        """Take the route that the planner has found."""
        self.route = route

    @kernel(gil=True)
    def get_ready(self, budget: Budget) -> Bool:
        """Go on with the work between `adopt` and `admit`. It pauses only for the clock."""
        return True

    @kernel(gil=True)
    def drop_route(self) -> None:
        """Have the next member that the planner serves search it again."""
        self.route, self.field = cython.cast(Path, None), None

    @kernel(gil=True)
    def admit(self, slot: i32) -> Bool:
        """Lead this member from now on and return true, or return false to let it plan alone."""
        return False

    @property
    def goal_point(self) -> Point:
        """The goal as the game gave it."""
        return point_of(self.goal, self.up)


@kernel
class GatherOrder(GroupOrder):
    """Sends a group to one point, by a flow field unless a path for each would be less work.

    While the game keeps moving the point, the members keep one order, whose `goal` falls behind
    their own until `renew_gather_order` replaces it.
    """

    cache: FieldCache  # shares fields with other orders and requests
    smallest: Readable[f64]  # the radius of its smallest member

    def __init__(
        self, goal: PointLike, smallest: f64, radius: f64, size: i32, cache: FieldCache
    ) -> None:
        GroupOrder.__init__(self, goal, radius, size, cache.map._backend.up)
        self.smallest, self.cache = smallest, cache

    @kernel(gil=True)
    def moved_to(self, goal: Position) -> "GatherOrder":
        """The same order to another point, with no plan as yet."""
        point = point_of(goal, self.up)
        return GatherOrder(point, self.smallest, self.radius, self.size, self.cache)

    @kernel(gil=True)
    def is_like(self, other: "GatherOrder") -> Bool:
        """Whether this order's kind of plan suits the other's members."""
        is_same_class: Bool = self.radius == other.radius and self.smallest <= other.smallest
        return is_same_class and other.size <= 2 * self.size

    @kernel(gil=True)
    def adopt(self, route: Path) -> None:
        self.route = route
        if route.point_count > 0:
            end = route.place(route.point_count - 1)
            work = (self.size - 1) * (route.expansions + WORK_PER_QUERY)
            worth = INFINITY if self.size >= MIN_SIZE_FOR_FIELD else work
            self.field = self.cache.field_to(
                self.query_filter,
                point_of(end, self.up),
                self.radius,
                self.size,
                route.total_cost,
                worth,
            )

    @kernel(gil=True)
    def may_miss_gaps(self, location: Location) -> Bool:
        """False if no gap could make the way from here much shorter than the order's field does."""
        if self.smallest == self.radius:
            return False
        end = self.route.point(self.route.point_count - 1)
        straight = self.query_filter.least * distance(location.point, end)
        return self.is_roundabout(location, 0.0 if self.cache.map._backend.links else straight)

    @kernel(gil=True)
    def is_roundabout(self, location: Location, cost: f64) -> Bool:
        """Whether the order's field costs much more than that from the location."""
        slack = DETOUR_SLACK * self.radius * self.query_filter.least
        return cython.cast(Field, self.field).known_cost(location) > MAX_DETOUR * cost + slack

    @kernel(gil=True)
    def field_of_smallest(self) -> Field:
        """A field to the same end as the order's, through every gap that any member fits.

        If there is no room for one, it is the order's own.
        """
        end = point_of(self.route.place(self.route.point_count - 1), self.up)
        field = self.cache.field_to(self.query_filter, end, self.smallest, self.size, 0, INFINITY)
        return cython.cast(Field, self.field if field is None else field)


# What an order says besides its goal: the group order that it is part of, and the values of
# `Progress.gather_radius` and `Progress.stop_distance`. A plain tuple is quick to make and unpack.
OrderTerms: TypeAlias = tuple[GroupOrder | None, float, float]
