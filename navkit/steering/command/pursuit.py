"""Goals that move: another agent, a place in a formation, or a point that is ordered anew.

A goal that is in sight is approached in a straight line, which takes no search. Otherwise the agent
gets a path, and a new one only when the goal has moved a good share of the way.

The game may stop moving a point at any time, and the agent must then take the best way to it. So
such an agent is marked GOAL_MOVED, and aims once more when the point has come to rest.
"""

import cython

from navkit.geometry.positions import distance_3d
from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import distance, dot, norm, same, sub, unit
from navkit.native import INFINITY, Bool, Writable, f64, fabs, i32, kernel, sqrt
from navkit.steering.command.ring_search import Target
from navkit.steering.command.stations import COST_OF_FAILURE, Stations, Targets, has_patience
from navkit.steering.follow.courses import Courses
from navkit.steering.follow.follower import shift_target
from navkit.steering.follow.journey import walk_left
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    ARRIVED,
    AWAITS_STATION,
    BLOCKED,
    BY_PATH,
    BY_SIGHT,
    BY_TRACK,
    CONTROLLED,
    DRIVES,
    FLIES,
    GOAL_MOVED,
    HAS_STATION,
    HAS_TARGET,
    MOVING,
    MOVING_GOAL,
    NO_COURSE,
    ON_LINK,
    PLANNING,
    YIELDING,
    is_walking,
)
from navkit.steering.state_machine import forget_progress, replan

# The way is chosen again once the goal has moved by a radius, and by this share of the distance to
# it.
STALE_LINE = 0.1
STALE_PATH = 0.25
# A goal that rises or falls by this share of `Backend.floor_reach` may have changed floor.
STALE_HEIGHT = 0.5
GOAL_REST_TIME = 0.25  # in seconds: a goal that is not ordered anew for this long has come to rest
MAX_FOLLOWER_PUSH = 4.0  # in radii: a resting follower that is pushed this far sets off again
FOLLOWING_GAP = 0.25  # in radii: the least gap between a follower and its target
STANDING_PACE = 0.25  # of its top speed: a follower that is slower than this counts as standing
CLOSING_DISTANCE = 2.0  # in radii: within this, a follower eases to its target's speed


@kernel
class Pursuits(Targets):
    """Keeps the courses of agents up to date with goals that move."""

    pool: AgentPool
    courses: Courses
    stations: Stations
    target: Target  # scratch for `of`
    # By the follower's slot: the number of its order, its target's slot and serial, and the
    # distance that was asked for.
    targets: Writable[dict[int, tuple[int, int, int, float]]]

    def __init__(self, stations: Stations) -> None:
        self.pool, self.courses, self.stations = stations.pool, stations.courses, stations
        self.target, self.targets = Target(), {}

    @kernel(gil=True)
    def is_following(self, slot: i32) -> Bool:
        return slot in self.targets and self.targets[slot][0] == self.pool.requests[slot].number

    @kernel(gil=True)
    def advance(self) -> list[int]:
        """Update every follower. Returns the slots of those whose target has been removed."""
        ended, orphaned = [], []
        slot: i32
        for slot, (number, target, serial, asked) in self.targets.items():
            if self.pool.requests[slot].number != number:
                ended.append(slot)
            elif self.pool.is_alive(target, serial):
                self._follow(slot, target, asked)
            else:
                orphaned.append(slot)
        for slot in ended:
            del self.targets[slot]
        return orphaned

    @kernel(gil=True)
    def _follow(self, slot: i32, target_slot: i32, asked: f64) -> None:
        """A follower chases a target that moves, and takes a station at one that stands."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        had_station: Bool = agent.flags & HAS_STATION != 0
        agent.flags |= HAS_TARGET
        self.pool.requests[slot].target_id = target_slot
        self._describe_target(slot, target_slot, asked)
        place = self.target.center
        progress.speed_limit, progress.march_beyond = INFINITY, 0
        excess = distance_3d(self.pool.place_of(slot), place) - self.target.reach
        if self._is_moving(target_slot):
            self.stations.release(slot)
            self.pool.requests[slot].station_tries = 0
            forget_progress(self.pool, slot)
            self._chase(slot, target_slot, excess)
        elif self.stations.attend(slot, self.target):
            self.pool.requests[slot].planned_goal = place.point
            self.pool.requests[slot].planned_goal_height = place.height
            return
        is_walking_on: Bool = agent.course != NO_COURSE or agent.state == PLANNING
        if had_station and (is_walking_on or excess > agent.radius):
            self.approach_again(slot)
        elif is_walking_on or excess > agent.radius:
            self.pursue(slot, place)
        if agent.state == ARRIVED and excess > agent.radius and has_patience(self.pool, slot):
            pushed = distance(agent.position, progress.target)
            if pushed > MAX_FOLLOWER_PUSH * agent.radius:
                self.pool.requests[slot].station_tries += COST_OF_FAILURE
                self.aim(slot)

    @kernel(gil=True)
    def _is_moving(self, slot: i32) -> Bool:
        """Two that follow each other never stop walking by themselves, but they do slow down."""
        agent = cython.address(self.pool.agents[slot])
        if agent.flags & CONTROLLED:
            return not same(agent.velocity, Vec(0, 0))
        if agent.flags & DRIVES:
            return agent.course != NO_COURSE and not same(agent.velocity, Vec(0, 0))
        if agent.flags & HAS_TARGET and self.pool.requests[slot].target_id >= 0:
            return is_walking(agent) and norm(agent.velocity) > STANDING_PACE * agent.max_speed
        return is_walking(agent)

    @kernel(gil=True)
    def _chase(self, slot: i32, target_slot: i32, excess: f64) -> None:
        """It eases to its target's speed, and comes after it in the order of right of way."""
        agent, target = (
            cython.address(self.pool.agents[slot]),
            cython.address(self.pool.agents[target_slot]),
        )
        progress = cython.address(self.pool.progress[slot])
        progress.stop_distance = MOVING_GOAL
        progress.march_beyond = walk_left(self.pool, target_slot) if is_walking(target) else 0.0
        if agent.course in (BY_SIGHT, BY_TRACK):
            closing = excess / (CLOSING_DISTANCE * agent.radius) * agent.max_speed
            if agent.course == BY_TRACK and excess > 0:
                closing = min(closing, sqrt(self.pool.params[slot].max_acceleration * excess))
            receding = dot(target.velocity, unit(sub(target.position, agent.position)))
            progress.speed_limit = max(receding + closing, 0.0)

    @kernel(gil=True)
    def of(self, slot: i32) -> Target:
        _, target_slot, _, asked = self.targets[slot]
        self._describe_target(slot, target_slot, asked)
        return self.target

    @kernel(gil=True)
    def _describe_target(self, slot: i32, target_slot: i32, asked: f64) -> None:
        """A follower never asks for a height that it cannot have."""
        agent, target = (
            cython.address(self.pool.agents[slot]),
            cython.address(self.pool.agents[target_slot]),
        )
        self.target.center = self.pool.place_of(target_slot)
        self.target.touching = (1 + FOLLOWING_GAP) * agent.radius + target.radius
        self.target.reach = max(asked, self.target.touching)
        if agent.flags & ~target.flags & FLIES:
            self.target.center.height = self.pool.params[slot].footing.height
        elif target.flags & ~agent.flags & FLIES:
            self.courses.follower.select_filter(slot)
            floor = self.courses.follower.wall_query.floor_height(self.target.center)
            self.target.center.height = floor if floor < INFINITY else self.target.center.height

    @kernel(gil=True)
    def approach_again(self, slot: i32) -> None:
        self.pool.set_goal(slot, self.of(slot).center)
        if self.pool.agents[slot].state != ON_LINK:
            self.aim(slot)

    @kernel(gil=True)
    def pursue(self, slot: i32, place: Position) -> None:
        """Move the agent's goal to `place`, and choose its way again if that has gone stale."""
        agent = cython.address(self.pool.agents[slot])
        request = cython.address(self.pool.requests[slot])
        goal = place.point
        self.pool.set_goal(slot, place)
        if agent.course == BY_SIGHT and agent.state != PLANNING:
            progress = cython.address(self.pool.progress[slot])
            progress.min_remaining += distance(goal, progress.target)
            shift_target(progress, agent.position, goal)
            request.target_height = place.height
        if agent.state != ON_LINK and self._is_stale(slot):
            self.aim(slot)

    @kernel(gil=True)
    def _is_stale(self, slot: i32) -> Bool:
        """Whether the goal has moved so far that another way to it may be much better."""
        agent = cython.address(self.pool.agents[slot])
        request = cython.address(self.pool.requests[slot])
        rise = fabs(request.goal_height - request.planned_goal_height)
        if self.pool.backend.is_stacked and rise > STALE_HEIGHT * self.pool.backend.floor_reach:
            return True
        share = STALE_LINE if agent.course == BY_SIGHT else STALE_PATH
        slack = max(agent.radius, share * distance(agent.position, request.goal))
        planned = Position(request.planned_goal, request.planned_goal_height)
        return distance_3d(self.pool.goal(slot), planned) > slack

    @kernel(gil=True)
    def is_goal_moving(self, slot: i32) -> Bool:
        """Whether the game has only just given the agent its goal."""
        idle_steps = self.pool.steps - self.pool.requests[slot].ordered_at - 1
        return idle_steps * self.courses.dt < GOAL_REST_TIME

    @kernel(gil=True)
    def aim_again(self, slot: i32) -> None:
        """Catch up with a goal that has come to rest, unless a new plan is coming anyway."""
        is_walking: Bool = self.pool.agents[slot].state in (MOVING, BLOCKED)
        is_diverted: Bool = self.pool.progress[slot].rejoin_distance > 0
        if is_walking and not (is_diverted or self.is_goal_moving(slot)):
            self.aim(slot)

    @kernel(gil=True)
    def aim(self, slot: i32) -> None:
        """Choose the way to the agent's goal: straight if the goal is in sight, else by a path."""
        agent = cython.address(self.pool.agents[slot])
        request = cython.address(self.pool.requests[slot])
        if agent.flags & YIELDING:
            return  # it plans anew afterwards
        request.planned_goal, request.planned_goal_height = request.goal, request.goal_height
        agent.flags &= ~(GOAL_MOVED | AWAITS_STATION)
        if not self.can_walk_straight(slot, self.pool.goal(slot)):
            replan(self.pool, slot)
        elif agent.state == PLANNING or not self._is_on_line(slot):
            self.courses.start_line(slot, self.pool.goal(slot))

    @kernel(gil=True)
    def _is_on_line(self, slot: i32) -> Bool:
        is_aimed: Bool = same(self.pool.progress[slot].target, self.pool.requests[slot].goal)
        return is_aimed and self.pool.agents[slot].course == BY_SIGHT

    @kernel(gil=True)
    def can_walk_straight(self, slot: i32, place: Position) -> Bool:
        """False if a wall is in the way, or a standing body that the agent is walking round."""
        if self.pool.agents[slot].flags & DRIVES:
            return False
        if self.pool.agents[slot].course == BY_PATH and self.pool.requests[slot].bypass_after > 0:
            return False
        follower = self.courses.follower
        return follower.can_go_straight(slot, place.point) and follower.wall_query.gathered_floor(
            place
        )
