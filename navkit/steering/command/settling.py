"""The end of a formation's march: its members get final places, and are let go once all are there.

Members that are on their final places still trade them with latecomers, so all arrive together.
"""

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Position, PositionArray, VecArray
from navkit.geometry.vectors import (
    along,
    distance,
    left_of,
)
from navkit.map.query.wall_query import WallQuery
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
    i64,
    kernel,
)
from navkit.steering.command.final_places import FinalPlaces
from navkit.steering.command.formation_layout import FormationLayout
from navkit.steering.command.formation_route import FormationRoute
from navkit.steering.command.pursuit import Pursuits
from navkit.steering.command.trading import (
    NEAR_END,
    gains_by_trade,
    is_awaited,
    may_be_in_way,
    wants_trade,
)
from navkit.steering.group_order import GroupOrder, misses_goal
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    ON_LINK,
)
from navkit.steering.state_machine import replan, start_order

MAX_FREE_SPACING = 3.0  # in radii: between places that stand in for those which walls cut off
TRADERS_PER_STEP: i64 = 32  # this many members look for a trade in one step


@kernel
class Settling(GroupOrder):
    """The part of a `Formation` that knows its members and where they end."""

    pool: AgentPool
    pursuits: Pursuits
    wall_query: Writable[WallQuery]
    layout: Readable[FormationLayout]
    way: FormationRoute  # None until there is a route to follow
    slots: Readable[Ints]  # by member
    # By member: the `MoveRequest.number` under which it joined, or 0 until then.
    numbers: Writable[LongInts]
    offsets: Writable[VecArray]  # by member: its place in the layout
    trades: Writable[Ints]  # by member: how often it has traded its final place
    ends: Writable[PositionArray]  # by member: its final place. Empty until one is needed
    is_finished: Writable[Bool]  # the members have been let go, at their final places
    final_places: FinalPlaces  # lays out `ends`; None unless a deadline has paused it

    @kernel(gil=True)
    def is_present(self, member: i32) -> Bool:
        """Whether the member has set off, and has had no other order since."""
        return self.numbers[member] == self.pool.requests[self.slots[member]].number

    @kernel(gil=True)
    def _head_for(self, slot: i32, place: Position) -> None:
        self.pool.set_goal(slot, place)
        if self.pool.agents[slot].state == ON_LINK:
            replan(self.pool, slot)
        else:
            self.pursuits.aim(slot)

    @kernel(gil=True)
    def _end_of(self, member: i32) -> Position:
        while self.ends.shape[0] == 0:
            self._lay_out_further()
        return self.ends[member]

    @kernel(gil=True)
    def _lay_out_further(self) -> None:
        if self.final_places is None:
            self.final_places = self._new_final_places()
        if self.final_places.step(self.wall_query, self.pool.backend.version):
            self.ends, self.final_places = self.final_places.places, cython.cast(FinalPlaces, None)

    @kernel(gil=True)
    def _new_final_places(self) -> FinalPlaces:
        end, ahead = self.way.place_at(INFINITY), self.way.direction_at(INFINITY)
        before = self.way.place_at(self.way.length - self.radius).point
        wanted: VecArray = zeroed("Vec", self.size)
        radii: Floats = zeroed("f64", self.size)
        for member in range(self.size):
            offset = self.way.turned(self.offsets[member], INFINITY)
            wanted[member] = along(along(end.point, ahead, offset.x), left_of(ahead), offset.y)
            radii[member] = min(self.pool.agents[self.slots[member]].radius, self.radius)
        spacing = min(self.layout.recipe[2], MAX_FREE_SPACING * self.radius)
        places = FinalPlaces(end, before, ahead, self.way.radius, wanted, spacing)
        if not self.way.turns:
            places.keep_apart(radii)
        return places

    @kernel(gil=True)
    def _finish_or_trade(self, slowest: f64) -> None:
        """For members that all head for their final places: let them go once all are there."""
        for member in range(self.size):
            if self.is_present(member) and is_awaited(self.pool, self.slots[member], self.radius):
                for turn in range(min(TRADERS_PER_STEP, self.size)):
                    self._seek_trade((self.pool.steps * TRADERS_PER_STEP + turn) % self.size)
                return
        self.is_finished = True
        for member in range(self.size):
            if self.is_present(member):
                self._let_go(member, slowest)

    @kernel(gil=True)
    def _seek_trade(self, member: i32) -> None:
        """Trade final places with the first neighbour that gains by it."""
        slot, follower = self.slots[member], self.pursuits.courses.follower
        keeps_shape: Bool = not self.way.turns
        if not (self.is_present(member) and wants_trade(self.pool, slot, self.radius, keeps_shape)):
            return
        for other in range(self.size):
            partner = self.slots[other]
            if (
                may_be_in_way(self.pool, partner, slot, self.radius)
                and self.is_present(other)
                and gains_by_trade(
                    follower, slot, partner, keeps_shape, self._excess(member, other)
                )
            ):
                mine, theirs = self._end_of(member), self._end_of(other)
                self.ends[member], self.ends[other] = theirs, mine
                self.trades[member] += 1
                self.trades[other] += 1
                self._head_for(slot, theirs)
                self._head_for(partner, mine)
                return

    @kernel(gil=True)
    def _excess(self, member: i32, other: i32) -> i32:
        """How many times over both have made the trades that sorting a single file could need."""
        return min(self.trades[member], self.trades[other]) // self.size

    @kernel(gil=True)
    def _let_go(self, member: i32, speed_limit: f64) -> None:
        """Give the member its final place as an order of its own."""
        slot = self.slots[member]
        request = cython.address(self.pool.requests[slot])
        start_order(self.pool, slot, self._end_of(member), (None, 0.0, 0.0))
        self.numbers[member] = request.number
        if distance(self.pool.agents[slot].position, request.goal) <= NEAR_END * self.radius:
            self.pool.progress[slot].speed_limit = speed_limit
        self.note_if_blocked(slot)

    @kernel(gil=True)
    def note_if_blocked(self, slot: i32) -> None:
        """If the route ends short of the goal, let the member remember that goal for itself."""
        request = cython.address(self.pool.requests[slot])
        if self.way is not None and misses_goal(self.route, self.goal.point, self.radius):
            request.blocked_formation_size = self.size
            request.planned_goal, request.planned_goal_height = self.goal.point, self.goal.height
