"""Agents that were given one order together, and share its planning."""

from typing import Any, TypeAlias

from navkit.fields.field import Field
from navkit.geometry.positions import as_position, point_of
from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import distance
from navkit.map.backend import QueryFilter
from navkit.map.query.path import Path
from navkit.map.records import COMPLETE, WORK_PER_QUERY, Location
from navkit.native import INFINITY, Bool, Readable, Writable, f64, i32, kernel

MIN_SIZE_FOR_FIELD = 32  # from this size on, a party always takes a field
# A goal that had to move further than this many radii to give the body room was not reached.
MAX_GOAL_SHIFT = 4.0


@kernel(gil=True)
def misses_goal(path: Path, goal: Vec, radius: f64) -> Bool:
    shift = distance(path.point(path.point_count - 1), goal)
    return path.outcome != COMPLETE or shift > MAX_GOAL_SHIFT * radius


@kernel
class GroupOrder:
    """The first member to be planned for scouts a route, from which the party decides."""

    goal: Readable[Position]
    up: i32
    radius: Readable[f64]  # of its largest member
    size: Readable[i32]
    query_filter: Writable[QueryFilter]  # of its scout. Members with other costs plan alone
    route: Writable[Path]
    field: Writable[Field]  # None if its members are led some other way

    def __init__(self, goal: Any, radius: f64, size: i32, up: i32) -> None:
        self.goal, self.radius, self.size = as_position(goal, "goal", up), radius, size
        self.up = up

    @kernel(gil=True)
    def serves(self, query_filter: QueryFilter) -> Bool:
        if self.query_filter is None:
            self.query_filter = query_filter
        return self.query_filter is query_filter

    @kernel(gil=True)
    def origin(self, scout: i32, location: Location) -> Location:
        return location

    @kernel(gil=True)
    def adopt(self, route: Path) -> None:
        self.route = route

    @kernel(gil=True)
    def admit(self, slot: i32) -> Bool:
        """Lead this member from now on, or return false."""
        return False

    @property
    def goal_point(self) -> tuple[float, ...]:
        """The goal as the game gave it."""
        return point_of(self.goal, self.up)


@kernel
class GatherOrder(GroupOrder):
    """Takes a field, unless a path for each would be cheaper."""

    cache: Any

    def __init__(self, goal: Any, radius: f64, size: i32, cache: Any) -> None:
        GroupOrder.__init__(self, goal, radius, size, cache.map._backend.up)
        self.cache = cache

    @kernel(gil=True)
    def adopt(self, route: Path) -> None:
        self.route = route
        if route.point_count > 0:
            end = route.place(route.point_count - 1)
            work = (self.size - 1) * (route.expansions + WORK_PER_QUERY)
            worth = INFINITY if self.size >= MIN_SIZE_FOR_FIELD else work
            self.field = self.cache.field_to(
                self.query_filter, point_of(end, self.up), self.radius, route.total_cost, worth
            )


# What an order says besides its goal: the group order that it is part of, and the values of
# `Progress.gather_radius` and `Progress.stop_distance`. A plain tuple is quick to make and unpack.
OrderTerms: TypeAlias = tuple[GroupOrder | None, float, float]
