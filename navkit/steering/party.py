"""Agents that were given one order together, and share its planning."""

from typing import Any

import cython

from navkit.fields.field import Field
from navkit.geometry.places import as_place, point_of, same_place
from navkit.geometry.records import Place, Vec
from navkit.geometry.vectors import distance
from navkit.native import INFINITY, Bool, f64, i32, kernel, sqrt
from navkit.space.ground import Tariff
from navkit.space.path import Path
from navkit.space.records import COMPLETE, WORK_PER_QUERY, Spot
from navkit.steering.records import PLANNING
from navkit.steering.roster import Roster

SMALLEST_ARMY = 32  # from this size on, a party always takes a field
# A goal that had to move further than this many radii to give the body room was not reached.
FURTHEST_GOAL_SHIFT = 4.0


@kernel(gil=True)
def misses_goal(path: Path, goal: Vec, radius: f64) -> Bool:
    shift = distance(path.point(path.point_count - 1), goal)
    return path.outcome != COMPLETE or shift > FURTHEST_GOAL_SHIFT * radius


@kernel(gil=True)
def form_company(roster: Roster, first: i32) -> None:
    """Those who were sent to one point one after the other walk and arrive as a group does."""
    if not is_sent_alone(roster, first):
        return
    goal, members = roster.goal(first), [first]
    squares = roster.walkers[first].radius * roster.walkers[first].radius
    slot: i32
    for slot in roster.queue:
        if not (same_place(roster.goal(slot), goal) and is_sent_alone(roster, slot)):
            break
        members.append(slot)
        squares += roster.walkers[slot].radius * roster.walkers[slot].radius
    for slot in members if len(members) > 1 else ():
        roster.gather(slot, sqrt(squares))


@kernel(gil=True)
def is_sent_alone(roster: Roster, slot: i32) -> Bool:
    progress = cython.address(roster.progress[slot])
    is_plain: Bool = progress.gathering == 0 and progress.stop_distance >= 0
    return is_plain and roster.walkers[slot].state == PLANNING and roster.parties[slot] is None


@kernel
class Party:
    """The first member to be planned for scouts a route, from which the party decides."""

    goal: Place
    up: i32
    radius: f64  # of its largest member
    size: i32
    tariff: Tariff  # of its scout. Members with other costs plan alone
    route: Path
    field: Field  # None if its members are led some other way

    def __init__(self, goal: Any, radius: f64, size: i32, up: i32) -> None:
        self.goal, self.radius, self.size = as_place(goal, "goal", up), radius, size
        self.up = up

    @kernel(gil=True)
    def serves(self, tariff: Tariff) -> Bool:
        if self.tariff is None:
            self.tariff = tariff
        return self.tariff is tariff

    @kernel(gil=True)
    def origin(self, scout: i32, spot: Spot) -> Spot:
        return spot

    @kernel(gil=True)
    def adopt(self, route: Path) -> None:
        self.route = route

    @kernel(gil=True)
    def admit(self, slot: i32) -> Bool:
        """Lead this member from now on, or return false."""
        return False


@kernel
class Convoy(Party):
    """Takes a field, unless a path for each would be cheaper."""

    cache: Any

    def __init__(self, goal: Any, radius: f64, size: i32, cache: Any) -> None:
        Party.__init__(self, goal, radius, size, cache.map._ground.up)
        self.cache = cache

    @kernel(gil=True)
    def adopt(self, route: Path) -> None:
        self.route = route
        if route.point_count > 0:
            end = route.place(route.point_count - 1)
            work = (self.size - 1) * (route.expansions + WORK_PER_QUERY)
            worth = INFINITY if self.size >= SMALLEST_ARMY else work
            self.field = self.cache.field_to(
                self.tariff, point_of(end, self.up), self.radius, route.total_cost, worth
            )
