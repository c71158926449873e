"""Leads a formation's members along its route. `settling` takes over at the end.

An invisible anchor travels the route at about the slowest member's speed. A member that sees its
place pursues a point a little ahead of it. One that does not is a straggler: it takes its own path
to a meeting point further along the route, and falls in again when it can. So nobody turns back in
a doorway, and the anchor need not wait there for those who queue.
"""

import cython
import numpy as np

from navkit.geometry.arguments import FloatArray, Point, PointLike
from navkit.geometry.arrays import as_vecs, zeroed
from navkit.geometry.positions import as_position, distance_3d, point_of
from navkit.geometry.records import Position, Vec, VecArray
from navkit.geometry.vectors import (
    clamp,
    distance,
    dot,
    norm,
    sub,
)
from navkit.map.query.path import Path
from navkit.map.records import NOWHERE, Location
from navkit.native import (
    INFINITY,
    Bool,
    Ints,
    Writable,
    f64,
    i32,
    kernel,
)
from navkit.scheduler.budget import Budget, is_late
from navkit.steering.command.final_places import FinalPlaces
from navkit.steering.command.formation_layout import FormationLayout
from navkit.steering.command.formation_route import FormationRoute
from navkit.steering.command.pursuit import STALE_PATH, Pursuits
from navkit.steering.command.settling import Settling
from navkit.steering.command.trading import (
    Uncrossing,
    knows_way,
    walk_to_goal,
)
from navkit.steering.follow.flight import OpenAir
from navkit.steering.group_order import GroupOrder
from navkit.steering.records import (
    BY_SIGHT,
    DRIVES,
    IMMOVABLE,
    MOVING_GOAL,
    ON_LINK,
    PLANNING,
    YIELDING,
)
from navkit.steering.state_machine import start_order

# Lengths are in radii of the largest member, and paces are shares of the slowest member's speed.
SLOT_LOOKAHEAD = 3.0  # how far ahead of its place a member aims
PLACING_STRIDE = 0.5  # places are worked out again each time the anchor has gone this far
TOLERATED_LAG = 1.0  # the anchor slows down when a member lags by more than this
SLOWING_LAG = 3.0  # at this lag the anchor is down to its least pace
OPEN_PACE = 0.25  # the anchor's least, where the formation has room to wait in nobody's way
TIGHT_PACE = 0.75  # its least elsewhere, as long as most members can keep their places
MAX_WAITING = 0.3  # all its waiting makes the march at most this share longer
WAITING_PACE = 0.5  # of a straggler that is ahead of its place, as a share of the anchor's speed
MEETING_LEAD = 16.0  # a meeting point is at least this far ahead of a straggler and of its place
NEAR_MEETING = 8.0  # this near to it, the straggler takes the next
MAX_FALL_IN = 16.0  # a straggler falls in only if its place is this near
MAX_SIGHT = 100.0  # one that sets off looks for its place this far beyond the formation's width
IN_PLACE = 0  # in `Formation.meetings`, for a member that is no straggler


@kernel
class Formation(Settling):
    """A group order whose members keep to the places of a `FormationLayout`."""

    # `Orders.formations`, which this joins when its first member sets off.
    under_way: list["Formation"]
    members: dict[int, int]  # the member's index, by slot
    places: Writable[VecArray]  # by member: the point that it pursues, unless it straggles
    # By member: the index of the route's point that it heads for. The number of points stands for
    # its final place, and IN_PLACE for its place in the march.
    meetings: Writable[Ints]
    facing: Writable[Vec]  # that of the formation which this one replaces; else zero
    travelled: Writable[f64]  # how far along the route the anchor is
    waited: Writable[f64]  # how much further it would be, if it had never slowed down
    placed_at: Writable[f64]  # the value of `travelled` when `places` were last worked out
    latest_goal: Writable[Point | None]  # where the game has since moved the goal to, if it has
    uncrossing: Uncrossing  # of the offsets; None unless a deadline has paused it

    def __init__(
        self,
        goal: PointLike,
        radius: f64,
        slots: Ints,
        layout: FormationLayout,
        pursuits: Pursuits,
        under_way: list["Formation"],
        flies: Bool,
    ) -> None:
        GroupOrder.__init__(self, goal, radius, slots.shape[0], pursuits.pool.backend.up)
        self.pool, self.pursuits = pursuits.pool, pursuits
        self.slots, self.layout, self.under_way = slots, layout, under_way
        self.numbers, self.meetings = zeroed("i64", self.size), zeroed("i32", self.size)
        self.offsets, self.places = zeroed("Vec", self.size), zeroed("Vec", self.size)
        self.ends, self.trades = zeroed("Position", 0), zeroed("i32", self.size)
        self.flies = flies
        if flies:
            air = OpenAir(self.pool.backend.tolerance)
            air.altitude, self.wall_query = self.goal.height, air
        self.members = {slot: member for member, slot in enumerate(slots.base.tolist())}

    def resume(self) -> None:
        """Call once its state has been restored."""
        if self.wall_query is None and self.query_filter is not None:
            self.wall_query = self.query_filter.backend.new_wall_query()
        self._measure_route()

    @kernel(gil=True)
    def has_member(self, member: i32) -> Bool:
        """Whether the member is present, or waits to set off."""
        return self.is_present(member) or self.pool.group_orders[self.slots[member]] is self

    @kernel(gil=True)
    def wanted_goal(self) -> Position:
        if self.latest_goal is None:
            return self.goal
        return as_position(self.latest_goal, "goal", self.up)

    # Setting off.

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
        is_alike: Bool = self.pool.ground_of(nearest) == self.pool.ground_of(first_member)
        if is_alike and self.pool.agents[nearest].state == PLANNING:
            location = follower.location(nearest)
        self.wall_query = self.wall_query if self.flies else follower.wall_query
        return self.wall_query.slide(
            location, Vec(x, y), self.pool.backend.effective_radius(self.radius)
        )

    @kernel(gil=True)
    def adopt(self, route: Path) -> None:
        """Take the route, and give out the places for the direction in which it starts."""
        self.route = route
        self.meetings.base.fill(IN_PLACE)
        self._measure_route()
        if self.way is None:
            return
        ahead = self.way.direction_at(0)
        starts, offsets = self.layout.assign(self._positions(), (ahead.x, ahead.y))
        self.offsets, self.ends = as_vecs(offsets), zeroed("Position", 0)
        self.final_places = cython.cast(FinalPlaces, None)
        if self.way.turns:
            self.uncrossing = Uncrossing(as_vecs(starts), self.offsets)
        self.travelled, self.waited, self.placed_at = 0, 0, -INFINITY

    @kernel(gil=True)
    def get_ready(self, budget: Budget) -> Bool:
        """Under a clock, the final places are laid out now, since later that could not pause."""
        while self.uncrossing is not None:
            if self.uncrossing.step():
                self.uncrossing = cython.cast(Uncrossing, None)
            elif is_late(budget):
                return False
        while self.way is not None and self.ends.shape[0] == 0 and budget.deadline < INFINITY:
            self._lay_out_further()
            if self.ends.shape[0] == 0 and is_late(budget):
                return False
        return True

    @kernel(gil=True)
    def _measure_route(self) -> None:
        self.way = cython.cast(FormationRoute, None)
        if self.route is not None and self.route.point_count > 0:
            radius = self.pool.backend.effective_radius(self.radius)
            self.way = FormationRoute(self.route, self.layout, radius, self.facing)

    @kernel(gil=True)
    def admit(self, slot: i32) -> Bool:
        member: i32 = self.members[slot]
        if self.way is None:
            self.pool.progress[slot].speed_limit = INFINITY
            return False
        if self not in self.under_way:
            self.under_way.append(self)
        if self.is_present(member):
            return False
        if self.is_finished:
            self._let_go(member, INFINITY)
            return True
        self.numbers[member] = self.pool.requests[slot].number
        self.pool.progress[slot].stop_distance = MOVING_GOAL
        if self._is_at_end() or self.pool.agents[slot].flags & DRIVES:  # a car only keeps pace
            self._send_to(member, self.route.point_count)
        else:
            self._set_off(member)
        return True

    @kernel(gil=True)
    def _set_off(self, member: i32) -> None:
        """One that is far from the rest or ahead of them must not go back to fetch them."""
        slot, place = self.slots[member], self._find_place(member)
        to_place = sub(place.point, self.pool.agents[slot].position)
        is_ahead: Bool = dot(to_place, self.way.direction_at(0)) < 0
        is_near: Bool = norm(to_place) < MAX_SIGHT * self.radius + 2 * self.layout.half_width
        if not is_ahead and is_near and self._is_in_sight(slot, place):
            self._fall_in(member, place)
        elif norm(to_place) < MEETING_LEAD * self.radius:
            self._straggle(member)
        else:
            self._send_to(member, self.route.point_count)

    @kernel(gil=True)
    def start_over(self) -> None:
        """Hand the members to a formation that plans afresh from where they are."""
        goal = self.wanted_goal()
        point = point_of(goal, self.up)
        fresh = Formation(
            point, self.radius, self.slots, self.layout, self.pursuits, self.under_way, self.flies
        )
        fresh.facing = self.facing if self.way is None else self.way.direction_at(self.travelled)
        self.drop_route()  # for those that have it queued
        for member in range(self.size):
            if self.has_member(member):
                progress = cython.address(self.pool.progress[self.slots[member]])
                speed_limit = progress.speed_limit
                start_order(self.pool, self.slots[member], goal, (fresh, 0.0, 0.0))
                progress.speed_limit = speed_limit

    @kernel(gil=True)
    def drop_route(self) -> None:
        self._leave()
        self.route = cython.cast(Path, None)
        self.way, self.is_finished = cython.cast(FormationRoute, None), False

    @kernel(gil=True)
    def _leave(self) -> None:
        if self in self.under_way:
            self.under_way.remove(self)

    # The march.

    @kernel(gil=True)
    def advance(self, dt: f64) -> None:
        """Move the anchor, and the members' goals with it.

        A formation that has finished stays listed, so that a repeat of its order is recognised.
        """
        if self.is_finished:
            if not self.is_present(0):
                self._leave()
            return
        slowest = self._slowest()
        if slowest < 0:
            self._leave()
        elif self.latest_goal is not None and (self._is_at_end() or self._is_stale()):
            self.start_over()
        elif self._is_at_end():
            self._settle(slowest)
        elif slowest < INFINITY:
            self._march(slowest, dt)

    @kernel(gil=True)
    def _slowest(self) -> f64:
        """The lowest top speed above zero. It is infinite if none can move, and -1 if all left."""
        slowest, is_anybody_left = INFINITY, False
        for member in range(self.size):
            if self.is_present(member):
                speed = self.pool.agents[self.slots[member]].max_speed
                slowest, is_anybody_left = min(slowest, speed if speed > 0 else INFINITY), True
        return slowest if is_anybody_left else -1.0

    @kernel(gil=True)
    def _is_at_end(self) -> Bool:
        return self.travelled + SLOT_LOOKAHEAD * self.radius >= self.way.length

    @kernel(gil=True)
    def _is_stale(self) -> Bool:
        """Whether the goal's move and the anchor's add up to a good share of the route."""
        change = self.travelled + distance_3d(self.goal, self.wanted_goal())
        has_set_off: Bool = self.travelled >= SLOT_LOOKAHEAD * self.radius
        return has_set_off and change > STALE_PATH * self.way.length

    @kernel(gil=True)
    def _march(self, slowest: f64, dt: f64) -> None:
        speed = slowest * self._pace()
        self.travelled += speed * dt
        self.waited += (slowest - speed) * dt
        is_due: Bool = self.travelled - self.placed_at >= PLACING_STRIDE * self.radius
        self.placed_at = self.travelled if is_due else self.placed_at
        for member in range(self.size):
            if not self.is_present(member):
                continue
            agent = cython.address(self.pool.agents[self.slots[member]])
            if is_due and agent.state != ON_LINK and not agent.flags & YIELDING:
                self._lead(member)
            self.pool.progress[self.slots[member]].march_beyond = self._march_beyond(member)
            if self.meetings[member] == IN_PLACE:
                catch_up = 1 + self._lag(member) / (SLOT_LOOKAHEAD * self.radius)
                self.pool.progress[self.slots[member]].speed_limit = speed * catch_up * catch_up
            else:
                self._limit_straggler(member, speed)

    @kernel(gil=True)
    def _march_beyond(self, member: i32) -> f64:
        """How much of the route lies beyond the member's present goal."""
        meeting = self.meetings[member]
        if meeting == self.route.point_count:
            return 0
        reached = (
            self._row_of(member) + SLOT_LOOKAHEAD * self.radius
            if meeting == IN_PLACE
            else self.way.distances[meeting]
        )
        return max(self.way.length - reached, 0.0)

    @kernel(gil=True)
    def _pace(self) -> f64:
        """The anchor's pace. It waits for laggards only where that holds up no queue."""
        lag, majority = 0.0, 0
        for member in range(self.size):
            is_movable: Bool = not self.pool.agents[self.slots[member]].flags & IMMOVABLE
            if self.is_present(member) and is_movable:
                lag = max(lag, self._lag(member) / self.radius)
                majority += 1 if self.meetings[member] == IN_PLACE else -1
        slowing = clamp((lag - TOLERATED_LAG) / (SLOWING_LAG - TOLERATED_LAG), 0, 1)
        if slowing == 0 or self.waited > MAX_WAITING * self.way.length:
            return 1
        if self.way.is_roomy(self.wall_query, self.travelled):
            return 1 - slowing * (1 - OPEN_PACE)
        return 1.0 if majority < 0 else 1 - slowing * (1 - TIGHT_PACE)

    @kernel(gil=True)
    def _lag(self, member: i32) -> f64:
        """How far the member is behind its place. It is below zero if the member is ahead."""
        slot, meeting = self.slots[member], self.meetings[member]
        if meeting == IN_PLACE:
            gap = distance(self.pool.agents[slot].position, self.places[member])
            since = 0.0 if self.placed_at == -INFINITY else self.travelled - self.placed_at
            return gap + since - SLOT_LOOKAHEAD * self.radius
        if not knows_way(self.pool, slot):
            return 0
        if meeting == self.route.point_count:
            return walk_to_goal(self.pool, slot) - (self.way.length - self.travelled)
        return walk_to_goal(self.pool, slot) - (self.way.distances[meeting] - self._row_of(member))

    @kernel(gil=True)
    def _limit_straggler(self, member: i32, speed: f64) -> None:
        """It hurries while it is behind, and eases off at its goal so as not to count as stuck."""
        slot, lag, slack = self.slots[member], self._lag(member), SLOT_LOOKAHEAD * self.radius
        if knows_way(self.pool, slot):
            limit = INFINITY if lag > slack else speed if lag > -slack else WAITING_PACE * speed
            easing = self.pool.agents[slot].max_speed * walk_to_goal(self.pool, slot) / self.radius
            self.pool.progress[slot].speed_limit = min(limit, easing)

    @kernel(gil=True)
    def _row_of(self, member: i32) -> f64:
        """How far along the route the member's place is."""
        return self.travelled + self.way.turned(self.offsets[member], self.travelled).x

    @kernel(gil=True)
    def _find_place(self, member: i32) -> Position:
        """The point that the member should pursue now. Its height is infinite over a gap."""
        row = self._row_of(member) + SLOT_LOOKAHEAD * self.radius
        middle = self.way.middle_of_row(self.wall_query, row)
        if middle.cell == NOWHERE:
            return Position(middle.point, INFINITY)
        aside = self.way.turned(self.offsets[member], self.travelled).y
        return self.way.seat(self.wall_query, middle, row, aside)

    @kernel(gil=True)
    def _is_in_sight(self, slot: i32, place: Position) -> Bool:
        return place.height < INFINITY and self.pursuits.can_walk_straight(slot, place)

    @kernel(gil=True)
    def _lead(self, member: i32) -> None:
        """Move the member's goal on, and let it fall out of the formation or in."""
        slot = self.slots[member]
        agent = cython.address(self.pool.agents[slot])
        if self.meetings[member] == IN_PLACE:
            place = self._find_place(member)
            is_keeping_up: Bool = agent.course == BY_SIGHT and place.height < INFINITY
            if is_keeping_up and agent.state != PLANNING:
                self.places[member] = place.point
                self.pursuits.pursue(slot, place)
            if agent.state == PLANNING or not is_keeping_up:
                self._straggle(member)
        elif knows_way(self.pool, slot) and not self._try_to_fall_in(member):
            is_last: Bool = self.meetings[member] == self.route.point_count
            if not is_last and walk_to_goal(self.pool, slot) < NEAR_MEETING * self.radius:
                self._straggle(member)

    @kernel(gil=True)
    def _try_to_fall_in(self, member: i32) -> Bool:
        """One that stands in a queue keeps to its path, and one that is ahead does not go back."""
        slot, lag = self.slots[member], self._lag(member) / self.radius
        agent = cython.address(self.pool.agents[slot])
        speed = min(agent.max_speed, self.pool.progress[slot].speed_limit)
        if norm(agent.velocity) < speed / 2 or not -SLOT_LOOKAHEAD < lag < MAX_FALL_IN:
            return False
        place = self._find_place(member)
        if not self._is_in_sight(slot, place):
            return False
        self._fall_in(member, place)
        return True

    @kernel(gil=True)
    def _fall_in(self, member: i32, place: Position) -> None:
        self.meetings[member], self.places[member] = IN_PLACE, place.point
        self._head_for(self.slots[member], place)

    @kernel(gil=True)
    def _straggle(self, member: i32) -> None:
        """Send the member to the next meeting point."""
        reached = max(self._row_of(member), self.way.distances[self.meetings[member]])
        corner = self.way.corner_after(reached + MEETING_LEAD * self.radius)
        self._send_to(member, corner + (corner == self.route.point_count - 1))

    @kernel(gil=True)
    def _send_to(self, member: i32, meeting: i32) -> None:
        is_last: Bool = meeting == self.route.point_count
        place = self._end_of(member) if is_last else self.route.place(meeting)
        self.meetings[member] = meeting
        self._head_for(self.slots[member], place)

    @kernel(gil=True)
    def _settle(self, slowest: f64) -> None:
        """Bring the members to their final places."""
        for member in range(self.size):
            if self.is_present(member):
                if self.meetings[member] != self.route.point_count:
                    self._send_to(member, self.route.point_count)
                self.pool.progress[self.slots[member]].march_beyond = 0
                self._limit_straggler(member, slowest)
        self._finish_or_trade(slowest)
