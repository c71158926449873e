"""Goals that move: another agent, a place in a formation, or a point that is ordered anew.

A goal that is in sight is approached in a straight line, which takes no search. Otherwise the agent
gets a path, and a new one only when the goal has moved a good share of the way.

The game may stop moving a point at any time, and the agent must then take the best way to it. So
such an agent is marked GOAL_MOVED, and aims once more when the point has come to rest.
"""

import cython

from navkit.geometry.positions import distance_3d
from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import distance, dot, same, sub, unit
from navkit.native import INFINITY, Bool, Writable, f64, fabs, i32, kernel
from navkit.steering.follow.courses import Courses
from navkit.steering.follow.follower import shift_target
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    ARRIVED,
    BLOCKED,
    BY_PATH,
    BY_SIGHT,
    CONTROLLED,
    FLIES,
    GOAL_MOVED,
    MOVING,
    MOVING_GOAL,
    NO_COURSE,
    ON_LINK,
    PLANNING,
    YIELDING,
    is_walking,
)
from navkit.steering.state_machine import replan

# The way is chosen again once the goal has moved by a radius, and by this share of the distance to
# it.
STALE_LINE = 0.1
STALE_PATH = 0.25
# A goal that rises or falls by this share of `Backend.floor_reach` may have changed floor.
STALE_HEIGHT = 0.5
GOAL_REST_TIME = 0.25  # in seconds: a goal that is not ordered anew for this long has come to rest
MAX_FOLLOWER_PUSH = 4.0  # in radii: a resting follower that is pushed this far sets off again
CLOSING_DISTANCE = 2.0  # in radii: within this, a follower eases to its target's speed


@kernel
class Pursuits:
    """Keeps the courses of agents up to date with goals that move."""

    pool: AgentPool
    courses: Courses
    # By the follower's slot: the number of its order, its target's slot and serial, and the
    # distance to keep.
    targets: Writable[dict[int, tuple[int, int, int, float]]]

    def __init__(self, courses: Courses) -> None:
        self.pool, self.courses = courses.pool, courses
        self.targets = {}

    @kernel(gil=True)
    def is_following(self, slot: i32) -> Bool:
        return slot in self.targets and self.targets[slot][0] == self.pool.requests[slot].number

    @kernel(gil=True)
    def advance(self) -> list[int]:
        """Update every follower. Returns the slots of those whose target has been removed."""
        ended, orphaned = [], []
        slot: i32
        for slot, (number, target, serial, gap) in self.targets.items():
            if self.pool.requests[slot].number != number:
                ended.append(slot)
            elif self.pool.is_alive(target, serial):
                self._follow_target(slot, target, gap)
            else:
                orphaned.append(slot)
        for slot in ended:
            del self.targets[slot]
        return orphaned

    @kernel(gil=True)
    def _follow_target(self, slot: i32, target_slot: i32, gap: f64) -> None:
        """Set a follower's goal and speed limit. It may arrive only while its target stands."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        target = cython.address(self.pool.agents[target_slot])
        is_target_moving: Bool = is_walking(target) or (
            target.flags & CONTROLLED != 0 and not same(target.velocity, Vec(0, 0))
        )
        place = self.place_of_target(slot, target_slot)
        excess = distance_3d(self.pool.place_of(slot), place) - gap
        progress.stop_distance, progress.speed_limit = gap, INFINITY
        progress.jam_time = 0  # it may get no nearer because the target moves
        if is_target_moving:
            progress.stop_distance = MOVING_GOAL
        if is_target_moving and agent.course == BY_SIGHT:
            closing = excess / (CLOSING_DISTANCE * agent.radius) * agent.max_speed
            receding = dot(target.velocity, unit(sub(target.position, agent.position)))
            progress.speed_limit = max(receding + closing, 0.0)
        if agent.course != NO_COURSE or excess > agent.radius:
            self.pursue(slot, place)
        if agent.state == ARRIVED and excess > agent.radius:
            pushed = distance(agent.position, progress.target)
            if pushed > MAX_FOLLOWER_PUSH * agent.radius:
                self.aim(slot)

    @kernel(gil=True)
    def place_of_target(self, slot: i32, target_slot: i32) -> Position:
        """A follower that flies keeps its height, unless its target flies too."""
        place = self.pool.place_of(target_slot)
        if self.pool.agents[slot].flags & ~self.pool.agents[target_slot].flags & FLIES:
            place.height = self.pool.params[slot].footing.height
        return place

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
        agent.flags &= ~GOAL_MOVED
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
        if self.pool.agents[slot].course == BY_PATH and self.pool.requests[slot].bypass_after > 0:
            return False
        follower = self.courses.follower
        return follower.can_go_straight(slot, place.point) and follower.wall_query.gathered_floor(
            place
        )
