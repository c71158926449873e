"""Sends part of a queue by another route, when that is quicker than waiting.

1. Find the bottleneck ahead of the agent that asked, and count the agents that head for it.
2. Build a flow field that leads to the far side of that bottleneck without passing through it.
3. Find the other route's own bottleneck, and count the agents there.
4. Put on that field those who gain by it, starting with the one whose way grows least.

A diverted agent follows the field until it is half way round, and then plans its own path, which no
longer leads back. Times are given as the length that could be walked in them.
"""

import cython

from navkit.fields.factory import blank_field, field_cell_size
from navkit.fields.field import Field
from navkit.fields.reader import cost_at
from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import distance
from navkit.map.backend import QueryFilter
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, Pointer, Writable, f64, fabs, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.steering.follow.courses import Courses
from navkit.steering.plan.bottleneck import BottleneckFinder, crossing_of, middle_of, passes_through
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    BLOCKED,
    BUILDING_DIVERSION_FIELD,
    BY_FIELD,
    BY_PATH,
    BY_SIGHT,
    COUNTING_AT_JAM,
    COUNTING_AT_OTHER,
    DIVERSION_DONE,
    FINDING_JAM,
    FINDING_OTHER_BOTTLENECK,
    FLIES,
    LISTING_CANDIDATES,
    MOVING,
    SENDING_CANDIDATES,
    Progress,
    has_moving_goal,
    is_walking,
)
from navkit.steering.state_machine import start_moving

QUEUE_REACH = 100.0  # in radii: how far from a gate its queue reaches
MAX_OTHER_ROUTE_WALK = 400.0  # in radii: how far the other route is searched for a gate
MIN_TIME_SAVED = 16.0  # in radii: an agent that would save less stays in the queue
# As measured at doors: a body takes this many times its radius squared, over the gate's width, to
# pass.
GATE_TIME = 5.4
TURNING_GATE_TIME = 7.5  # the same for those who come to the gate along a wall
DIVERTED = 2  # the goal group of diverted agents that had none; all others are odd
# A queue that has stood still is expected to stand this many times as long again.
STANDSTILL_WEIGHT = 4.0
MIN_REJOIN_DISTANCE = 12.0  # in radii
DIVERSION_COOLDOWN: i64 = 4  # stalls that the agents of a queue sit out before one asks again
SLOTS_PER_SLICE = 32  # how many agents are counted between looks at the budget
MAX_WAYPOINTS_TO_GATE = 64  # how far along a path a gate is looked for


@kernel
class Diversion:
    """The resumable plan for one queue, made on behalf of all who head for the same gate.

    All its state is in its attributes, so that a world can be saved between any two steps. A load
    is a sum of squared radii, which measures how long those bodies take to pass a gate.
    """

    pool: AgentPool
    courses: Courses
    filter_id: i32  # this and the next two are those of the agent that asked
    query_filter: Writable[QueryFilter]
    radius: Writable[f64]
    wall_query: WallQuery
    field: Writable[Field]  # leads round the jammed gate
    jam: Writable[BottleneckFinder]  # finds the jammed gate
    other: Writable[BottleneckFinder]  # finds the narrowest gate on the way round
    stage: Writable[i32]  # FINDING_JAM to DIVERSION_DONE
    # How far the stage has got through the slots, the queue or the candidates.
    cursor: Writable[i32]
    load: Writable[f64]  # of the agents in the latest count
    standstill: Writable[f64]  # the shortest time that any of them has been stuck
    queued_agents: Writable[list[tuple[int, int]]]  # their slots and order numbers
    jam_load: Writable[f64]  # of the agents at the jammed gate
    delay: Writable[f64]  # the expected wait there
    # What the way round adds, what it costs in all, a slot and its order number.
    candidates: Writable[list[tuple[float, float, int, int]]]
    moved: Writable[f64]  # the load of those that have been sent round

    def __init__(self, courses: Courses, slot: i32) -> None:
        self.pool, self.courses = courses.pool, courses
        self.filter_id = self.pool.agents[slot].filter_id
        self.radius = self.pool.agents[slot].radius
        self.query_filter = self.pool.filters.query_filter(self.filter_id)
        location = courses.follower.location(slot)
        self.wall_query = courses.follower.wall_query
        self.jam = self._new_finder(location)
        self.jam.field, self.jam.path = self.pool.fields[slot], self.pool.path_of(slot)
        self.jam.waypoint = self.pool.requests[slot].waypoint
        self.queued_agents, self.candidates = [], []

    @kernel(gil=True)
    def run(self, budget: Budget) -> Bool:
        """Work until the plan is done or the budget is spent. Returns whether it is done."""
        while self.stage != DIVERSION_DONE:
            if budget.is_spent():
                return False
            budget.spend(self._step())
        return True

    @kernel(gil=True)
    def _new_finder(self, location: Location) -> BottleneckFinder:
        grain = field_cell_size(self.query_filter)
        finder: BottleneckFinder = BottleneckFinder(self.wall_query, self.radius, grain)
        finder.location = location
        return finder

    @kernel(gil=True)
    def _step(self) -> i64:
        """Do a little of the present stage. Each stage's method returns the work that it did."""
        if self.stage == FINDING_JAM:
            return self._find_gate(self.jam, QUEUE_REACH * self.radius, DIVERSION_DONE)
        if self.stage == FINDING_OTHER_BOTTLENECK:
            reach = min(0.75 * self.candidates[0][1], MAX_OTHER_ROUTE_WALK * self.radius)
            return self._find_gate(self.other, reach, SENDING_CANDIDATES)
        if self.stage in (COUNTING_AT_JAM, COUNTING_AT_OTHER):
            return self._count()
        if self.stage == BUILDING_DIVERSION_FIELD:
            return self._spread()
        return (
            self._list_next_candidate() if self.stage == LISTING_CANDIDATES else self._send_next()
        )

    @kernel(gil=True)
    def _enter(self, stage: i32) -> None:
        self.stage, self.cursor = stage, 0

    @kernel(gil=True)
    def _find_gate(self, finder: BottleneckFinder, reach: f64, stage_without_gate: i32) -> i64:
        """Walk a stride, and end the stage after `reach` or where the way ends."""
        work: i64 = finder.advance_stride() if finder.walked < reach else 0
        if work == 0:
            self.load, self.standstill, self.queued_agents = 0, INFINITY, []
            self._enter(stage_without_gate if finder.width == INFINITY else self.stage + 1)
        return work

    @kernel(gil=True)
    def _count(self) -> i64:
        if self.cursor < self.pool.slot_count:
            self.cursor += SLOTS_PER_SLICE
            finder: BottleneckFinder = self.jam if self.stage == COUNTING_AT_JAM else self.other
            return self._count_some(finder, self.cursor - SLOTS_PER_SLICE)
        if self.stage == COUNTING_AT_JAM:
            self._weigh_jam()
        else:
            self._enter(SENDING_CANDIDATES)
        return 0

    @kernel(gil=True)
    def _weigh_jam(self) -> None:
        """Estimate the wait at the gate, and start the field if the wait is long enough."""
        slot: i32
        for slot, _ in self.queued_agents:
            self.pool.requests[slot].diversion_cooldown = DIVERSION_COOLDOWN
        self.jam_load = self.load
        self.delay = max(
            GATE_TIME * self.load / self.jam.width, STANDSTILL_WEIGHT * self.standstill
        )
        if not self.queued_agents or self.delay < 2 * MIN_TIME_SAVED * self.radius:
            self._enter(DIVERSION_DONE)
            return
        self.field = blank_field(self.query_filter, self.radius)
        self.field.set_gated_place(self.jam.past, self.jam.gate, self.jam.gate_height)
        self._enter(BUILDING_DIVERSION_FIELD)

    @kernel(gil=True)
    def _count_some(self, finder: BottleneckFinder, first: i32) -> i64:
        work: i64 = 1
        middle = middle_of(finder.gate)
        for slot in range(first, min(first + SLOTS_PER_SLICE, self.pool.slot_count)):
            agent = cython.address(self.pool.agents[slot])
            is_near: Bool = distance(agent.position, middle) < QUEUE_REACH * self.radius
            if not (is_near and is_walking(agent)) or agent.flags & FLIES:
                continue
            if not self._is_level_with_gate(finder, self.pool.place_of(slot)):
                continue
            work += 2
            if self._heads_for(slot, finder):
                self.load += agent.radius * agent.radius
                stuck_time = self.pool.progress[slot].stuck_time * agent.radius
                self.standstill = min(self.standstill, stuck_time)
                self.queued_agents.append((slot, self.pool.requests[slot].number))
        return work

    @kernel(gil=True)
    def _is_level_with_gate(self, finder: BottleneckFinder, place: Position) -> Bool:
        rise = fabs(place.height - finder.gate_height)
        return not self.pool.backend.is_stacked or rise <= self.pool.backend.floor_reach

    @kernel(gil=True)
    def _heads_for(self, slot: i32, finder: BottleneckFinder) -> Bool:
        """Whether the agent's course leads through the finder's gate."""
        gate = finder.gate
        point, progress = self.pool.agents[slot].position, self.pool.progress[slot]
        if self.pool.agents[slot].course == BY_FIELD:
            self.courses.follower.select_filter(slot)
            middle, wall_query = middle_of(gate), self.courses.follower.wall_query
            rest = cost_at(
                self.pool.field_of(slot), wall_query, Position(middle, finder.gate_height)
            )
            left = distance(point, progress.target) + progress.length_beyond
            width = distance(gate.start, gate.end)
            return rest < left and rest + distance(point, middle) < left + width
        if self.pool.agents[slot].course == BY_SIGHT:
            return passes_through(gate, point, progress.target)
        path = self.pool.path_of(slot)
        first = self.pool.requests[slot].waypoint
        for waypoint in range(first, min(first + MAX_WAYPOINTS_TO_GATE, path.point_count)):
            if passes_through(gate, point, path.point(waypoint)):
                crossing = crossing_of(gate, point, path.point(waypoint))
                place = path.place_on_leg(max(waypoint - 1, 0), crossing)
                if self._is_level_with_gate(finder, place):
                    return True
            point = path.point(waypoint)
        return False

    @kernel(gil=True)
    def _spread(self) -> i64:
        """Grow the field, until it covers every way round that could beat the wait."""
        allowance: Budget = Budget(0)
        direct = self._direct(self.jam.past.point)
        if self.field.known < self.delay + direct + QUEUE_REACH * self.radius:
            self.field.spread_one_slice(allowance)
        else:
            self._enter(LISTING_CANDIDATES)
        return -allowance.work_left

    @kernel(gil=True)
    def _direct(self, point: Vec) -> f64:
        """The length of the way through the jammed gate, to the field's goal beyond it."""
        middle = middle_of(self.jam.gate)
        return distance(point, middle) + distance(middle, self.jam.past.point)

    @kernel(gil=True)
    def _is_free_to_go(self, slot: i32, number: i64) -> Bool:
        """Whether the agent still has the same order, and can use the field."""
        agent, progress = self.pool.agents[slot], self.pool.progress[slot]
        is_alike: Bool = agent.filter_id == self.filter_id and agent.radius <= self.radius
        return (
            self.pool.requests[slot].number == number
            and agent.state in (MOVING, BLOCKED)
            and is_alike
            and may_be_diverted(agent.course, cython.address(progress))
        )

    @kernel(gil=True)
    def _add_candidate(
        self, slot: i32, number: i64, candidates: list[tuple[float, float, int, int]]
    ) -> None:
        point = self.pool.agents[slot].position
        if self._is_free_to_go(slot, number):
            cost = cost_at(self.field, self.wall_query, self.pool.place_of(slot))
            if self._direct(point) < cost < INFINITY:
                candidates.append((cost - self._direct(point), cost, slot, number))

    @kernel(gil=True)
    def _list_next_candidate(self) -> i64:
        if self.cursor < len(self.queued_agents):
            slot, number = self.queued_agents[self.cursor]
            self._add_candidate(slot, number, self.candidates)
            self.cursor += 1
            return 2
        self._enter(DIVERSION_DONE)
        if self.candidates:
            self.candidates.sort()
            place = self.pool.place_of(cython.cast(i32, self.candidates[0][2]))
            self.other = self._new_finder(self.wall_query.locate_at(place, place.point))
            self.other.field = self.field
            self._enter(
                DIVERSION_DONE if self.other.location.cell == NOWHERE else FINDING_OTHER_BOTTLENECK
            )
        return 0

    @kernel(gil=True)
    def _send_next(self) -> i64:
        """Send the next candidate round, if it gains by that after those already sent."""
        slot: i32
        extra, cost, slot, number = self.candidates[self.cursor]
        passage, soonest = self.jam.passage_end - self.jam.passage_start, self.candidates[0][1]
        waiting = max(cost - extra, self.delay * (1 - self.moved / self.jam_load) + passage)
        going = max(cost, soonest + TURNING_GATE_TIME * (self.load + self.moved) / self.other.width)
        if going + MIN_TIME_SAVED * self.radius < waiting and self._is_free_to_go(slot, number):
            most_extra = self.candidates[len(self.candidates) - 1][0]
            self._send(slot, most_extra / 2 + self._direct(middle_of(self.jam.gate)))
            self.moved += self.pool.agents[slot].radius * self.pool.agents[slot].radius
        self.cursor += 1
        if self.cursor == len(self.candidates):
            self._enter(DIVERSION_DONE)
        return 4

    @kernel(gil=True)
    def _send(self, slot: i32, rejoin_distance: f64) -> None:
        if rejoin_distance < MIN_REJOIN_DISTANCE * self.radius:
            return  # so small a way round is the work of avoidance, and its end could be missed
        if self.field.covers(self.courses.follower.location(slot)):
            start_moving(self.pool, slot)
            self.courses.start_field(slot, self.field)
            progress = cython.address(self.pool.progress[slot])
            progress.rejoin_distance = rejoin_distance
            progress.goal_group = progress.goal_group or DIVERTED

    def blank_finder(self) -> BottleneckFinder:
        """For a diversion that is being restored, once it has its query filter and its radius."""
        if self.wall_query is None:
            self.filter_id = self.pool.filters.numbers.get(self.query_filter.terms, -1)
            self.wall_query = self.query_filter.backend.new_wall_query()
        return self._new_finder(Location(Vec(0, 0), NOWHERE))


@kernel(inline=True)
def may_be_diverted(course: i32, progress: Pointer[Progress]) -> Bool:
    """Whether the agent has a fixed goal, and is not on a diversion already."""
    has_fixed_goal: Bool = course in (BY_PATH, BY_FIELD) and not has_moving_goal(progress)
    return has_fixed_goal and progress.rejoin_distance == 0
