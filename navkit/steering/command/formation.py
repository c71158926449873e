"""Moves a formation along its route.

An invisible anchor travels the route at the slowest member's speed. Each member pursues a point a
little ahead of its place relative to the anchor. Rows follow the bends of the route, and narrow
between walls. Near the goal the members are sent to their final places one by one.
"""

import cython
import numpy as np

from navkit.geometry.arguments import FloatArray, PointLike
from navkit.geometry.arrays import as_vecs, zeroed
from navkit.geometry.records import Position, Vec, VecArray
from navkit.geometry.vectors import (
    add,
    along,
    clamp,
    cross,
    distance,
    dot,
    left_of,
    lerp,
    orient,
    scale,
    sub,
    unit,
)
from navkit.map.query.path import Path
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, Location
from navkit.native import (
    INFINITY,
    Bool,
    Floats,
    Ints,
    LongInts,
    Readable,
    Writable,
    f64,
    i32,
    kernel,
)
from navkit.steering.command.formation_layout import FormationLayout
from navkit.steering.command.pursuit import Pursuits
from navkit.steering.group_order import GroupOrder, misses_goal
from navkit.steering.pool import AgentPool
from navkit.steering.records import PLANNING
from navkit.steering.state_machine import start_order

# Lengths are in radii of the largest member.
SLOT_LOOKAHEAD = 3.0  # how far ahead of its place a member aims
TOLERATED_LAG = 1.0  # the anchor slows down when a member lags by more than this
STOPPING_LAG = 8.0  # at this lag the anchor is down to `MIN_PACE`
MIN_PACE = 0.15  # a share of full speed, so that one stuck member does not stop the rest
PLACING_STRIDE = 0.5  # places are worked out again each time the anchor has gone this far
MAX_UNCROSSING_ROUNDS = 64


@kernel
class Formation(GroupOrder):
    """A group order whose members keep to the places of a `FormationLayout`."""

    pool: AgentPool
    pursuits: Pursuits
    wall_query: Writable[WallQuery]
    # `Orders.formations`, which this joins when its first member sets off.
    under_way: list["Formation"]
    layout: Readable[FormationLayout]
    slots: Readable[Ints]  # by member
    # By member: the `MoveRequest.number` under which it joined, or 0 until then.
    numbers: Writable[LongInts]
    members: dict[int, int]  # the member's index, by slot
    offsets: Writable[VecArray]  # by member: its place in the layout
    places: Writable[VecArray]  # by member: the point that it pursues
    turns: Bool  # as in the layout
    half_width: f64  # the layout's, plus a radius
    route_distances: Floats  # how far along the route each of its points is
    travelled: Writable[f64]  # how far along the route the anchor is
    placed_at: Writable[f64]  # the value of `travelled` when `places` were last worked out

    def __init__(
        self,
        goal: PointLike,
        radius: f64,
        slots: Ints,
        layout: FormationLayout,
        pursuits: Pursuits,
        under_way: list["Formation"],
    ) -> None:
        GroupOrder.__init__(self, goal, radius, slots.shape[0], pursuits.pool.backend.up)
        self.pool, self.pursuits = pursuits.pool, pursuits
        self.slots, self.layout, self.under_way = slots, layout, under_way
        self.numbers, self.places = zeroed("i64", self.size), zeroed("Vec", self.size)
        self.offsets = zeroed("Vec", self.size)
        self.members = {slot: member for member, slot in enumerate(slots.base.tolist())}

    @kernel(gil=True)
    def _positions(self) -> FloatArray:
        numbers: FloatArray = self.pool.table["position"][self.slots.base].view("f8")
        return numbers.reshape(-1, 2)

    @kernel(gil=True)
    def origin(self, first_member: i32, location: Location) -> Location:
        """The members' centroid, or as near to it as the nearest member can slide."""
        follower, positions = self.pursuits.courses.follower, self._positions()
        x, y = positions.mean(axis=0)
        nearest: i32 = self.slots.base[np.argmin(((positions - (x, y)) ** 2).sum(axis=1))]
        is_alike: Bool = (
            self.pool.agents[nearest].filter_id == self.pool.agents[first_member].filter_id
        )
        if is_alike and self.pool.agents[nearest].state == PLANNING:
            location = follower.location(nearest)
        self.wall_query = follower.wall_query
        return self.wall_query.slide(
            location, Vec(x, y), self.pool.backend.effective_radius(self.radius)
        )

    @kernel(gil=True)
    def adopt(self, route: Path) -> None:
        """Take the route, and give out the places for the direction in which it starts."""
        self.route = route
        if route.point_count == 0:
            return
        self.measure_route()
        ahead = self._direction_at(0)
        starts, offsets = self.layout.assign(self._positions(), (ahead.x, ahead.y))
        self.offsets = as_vecs(offsets)
        if self.turns:
            uncross(as_vecs(starts), self.offsets)
        self.travelled, self.placed_at = 0, -INFINITY

    @kernel(gil=True)
    def measure_route(self) -> None:
        self.route_distances = zeroed("f64", self.route.point_count)
        for index in range(1, self.route.point_count):
            leg = distance(self.route.point(index - 1), self.route.point(index))
            self.route_distances[index] = self.route_distances[index - 1] + leg
        self.half_width, self.turns = self.layout.half_width + self.radius, self.layout.turns

    @kernel(gil=True)
    def admit(self, slot: i32) -> Bool:
        member: i32 = self.members[slot]
        if self.route.point_count == 0 or self.numbers[member] != 0:
            return False
        if self not in self.under_way:
            self.under_way.append(self)
        self.numbers[member] = self.pool.requests[slot].number
        self.pool.progress[slot].stop_distance = -1
        place = self._place_of(member)
        self.places[member] = place.point
        self.pool.set_goal(slot, place)
        self.pursuits.aim(slot)
        return True

    @kernel(gil=True)
    def _point_at(self, travelled: f64) -> Vec:
        return self._on_route(travelled).point

    @kernel(gil=True)
    def _on_route(self, travelled: f64) -> Position:
        """The point that lies this far along the route, or the nearer end."""
        low: i32 = 0
        high: i32 = self.route.point_count - 1
        if travelled <= 0 or travelled >= self.route_distances[high]:
            return self.route.place(low if travelled <= 0 else high)
        while high - low > 1:
            middle: i32 = (low + high) // 2
            low, high = (
                (middle, high) if self.route_distances[middle] <= travelled else (low, middle)
            )
        leg = self.route_distances[high] - self.route_distances[low]
        share = (travelled - self.route_distances[low]) / leg
        return self.route.place_on_leg(
            low, lerp(self.route.point(low), self.route.point(high), share)
        )

    @kernel(gil=True)
    def _direction_at(self, travelled: f64) -> Vec:
        """The route's direction, averaged over the formation's width so that rows wheel."""
        travelled = clamp(travelled, 0, self.route.total_length)
        return unit(
            sub(
                self._point_at(travelled + self.half_width),
                self._point_at(travelled - self.half_width),
            )
        )

    @kernel(gil=True)
    def _offset_of(self, member: i32, ahead: Vec) -> Vec:
        """The member's place as (ahead, to the left), for a formation that moves along `ahead`."""
        offset = self.offsets[member]
        return offset if self.turns else Vec(dot(ahead, offset), cross(ahead, offset))

    @kernel(gil=True)
    def _place_of(self, member: i32) -> Position:
        """The point that a member should pursue now.

        The middle of its row stays on the route. The row shifts away from a wall on one side, and
        closes up between two walls.
        """
        offset = self._offset_of(member, self._direction_at(self.travelled))
        travelled = self.travelled + offset.x + SLOT_LOOKAHEAD * self.radius
        ahead, middle = self._direction_at(travelled), self._point_at(travelled)
        row_middle = self.wall_query.locate_at(self._on_route(travelled), middle)
        if row_middle.cell == NOWHERE:  # the route is on a link here
            last = Position(self.places[member], self.pool.requests[self.slots[member]].goal_height)
            return last if self.placed_at > -INFINITY else self.route.place(0)
        radius = self.pool.backend.effective_radius(self.radius)
        overrun = travelled - clamp(travelled, 0, self.route.total_length)
        if overrun != 0:
            row_middle = self.wall_query.slide(row_middle, along(middle, ahead, overrun), radius)
        width = 2 * self.layout.half_width
        if width == 0:
            return self.wall_query.place_of(row_middle)
        left = self._free_share(row_middle, scale(left_of(ahead), width), radius) * width
        right = self._free_share(row_middle, scale(left_of(ahead), -width), radius) * width
        squeeze = min((left + right) / width, 1.0)
        shift = min(max(0.0, squeeze * width / 2 - right), left - squeeze * width / 2)
        aside = clamp(shift + squeeze * offset.y, -right, left)
        return self.wall_query.place_toward(
            row_middle, along(row_middle.point, left_of(ahead), aside)
        )

    @kernel(gil=True)
    def _free_share(self, row_middle: Location, reach: Vec, radius: f64) -> f64:
        """The share of `reach` that a body can move from `start` before it meets a wall."""
        return self.wall_query.cast(row_middle, add(row_middle.point, reach), radius).fraction

    @kernel(gil=True)
    def is_present(self, member: i32) -> Bool:
        """Whether the member has set off, and has had no other order since."""
        return self.numbers[member] == self.pool.requests[self.slots[member]].number

    @kernel(gil=True)
    def advance(self, dt: f64) -> Bool:
        """Move the anchor, and the members' goals with it. Returns false once the move is over."""
        if self.travelled + SLOT_LOOKAHEAD * self.radius >= self.route.total_length:
            self._finish()
            return False
        speed = self._slowest() * self._pace()
        if speed == INFINITY:
            return False
        self.travelled += speed * dt
        is_due: Bool = self.travelled - self.placed_at >= PLACING_STRIDE * self.radius
        for member in range(self.size):
            if not self.is_present(member):
                continue
            slot = self.slots[member]
            if is_due:
                place = self._place_of(member)
                self.places[member] = place.point
                self.pursuits.pursue(slot, place)
            since = 0.0 if is_due else self.travelled - self.placed_at
            gap = distance(self.pool.agents[slot].position, self.places[member]) + since
            catch_up = gap / (SLOT_LOOKAHEAD * self.radius)
            self.pool.progress[slot].speed_limit = speed * catch_up * catch_up
        self.placed_at = self.travelled if is_due else self.placed_at
        return True

    @kernel(gil=True)
    def _slowest(self) -> f64:
        """The lowest top speed among the members that can move; infinite if there is none."""
        slowest = INFINITY
        for member in range(self.size):
            speed = self.pool.agents[self.slots[member]].max_speed
            if self.is_present(member) and speed > 0:
                slowest = min(slowest, speed)
        return slowest

    @kernel(gil=True)
    def _pace(self) -> f64:
        """The anchor's speed as a share of `_slowest`. It is below 1 while any member lags."""
        lag = 0.0
        for member in range(self.size):
            agent = cython.address(self.pool.agents[self.slots[member]])
            if self.is_present(member) and agent.max_speed > 0:
                lag = max(
                    lag,
                    distance(agent.position, self.places[member]) / self.radius - SLOT_LOOKAHEAD,
                )
        return clamp((STOPPING_LAG - lag) / (STOPPING_LAG - TOLERATED_LAG), MIN_PACE, 1)

    @kernel(gil=True)
    def _finish(self) -> None:
        """Send each member to its final place, with an order of its own."""
        end, ahead = self._point_at(INFINITY), self._direction_at(INFINITY)
        center = self.wall_query.locate_at(
            self._on_route(INFINITY), self._point_at(self.route.total_length - self.radius)
        )
        radius = self.pool.backend.effective_radius(self.radius)
        slowest = self._slowest()
        is_partial = misses_goal(self.route, self.goal.point, self.radius)
        for member in range(self.size):
            if not self.is_present(member):
                continue
            slot, offset = self.slots[member], self._offset_of(member, ahead)
            place = along(along(end, ahead, offset.x), left_of(ahead), offset.y)
            location = self.wall_query.slide(center, place, radius)
            start_order(self.pool, slot, self.wall_query.place_of(location), (None, 0.0, 0.0))
            self.pool.progress[slot].speed_limit = slowest
            if is_partial:
                request = cython.address(self.pool.requests[slot])
                request.blocked_formation_size = self.size
                request.planned_goal = self.goal.point
                request.planned_goal_height = self.goal.height

    def resume(self) -> None:
        """Call once its state has been restored."""
        if self.wall_query is None and self.query_filter is not None:
            self.wall_query = self.query_filter.backend.new_wall_query()
        if self.route is not None and self.route.point_count > 0:
            self.measure_route()


@kernel(gil=True)
def uncross(starts: VecArray, ends: VecArray) -> None:
    """Swap ends until no two segments cross. Each swap shortens their sum, so this terminates."""
    for _ in range(MAX_UNCROSSING_ROUNDS):
        is_clear: Bool = True
        for one in range(starts.shape[0]):
            for other in range(one):
                a, b, c, d = starts[one], ends[one], starts[other], ends[other]
                if orient(a, b, c) * orient(a, b, d) < 0 and orient(c, d, a) * orient(c, d, b) < 0:
                    ends[one], ends[other], is_clear = d, b, False
        if is_clear:
            return
