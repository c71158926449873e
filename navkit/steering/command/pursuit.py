"""Goals that move: another agent, or a place in a formation.

A goal that is in sight is approached in a straight line, which takes no search. Otherwise the agent
gets a path, and a new one only when the goal has moved a good share of the way.
"""

import cython

from navkit.geometry.positions import distance_3d
from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import distance, dot, same, sub, unit
from navkit.native import INFINITY, Bool, Writable, f64, i32, kernel
from navkit.steering.follow.courses import Courses
from navkit.steering.follow.follower import shift_target
from navkit.steering.pool import AgentPool
from navkit.steering.records import BY_PATH, BY_SIGHT, CONTROLLED, NO_COURSE, ON_LINK, PLANNING
from navkit.steering.state_machine import replan

# The way is chosen again once the goal has moved by a radius, and by this share of the distance to
# it.
STALE_LINE = 0.1
STALE_PATH = 0.25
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
        is_target_moving: Bool = target.course != NO_COURSE or (
            target.flags & CONTROLLED != 0 and not same(target.velocity, Vec(0, 0))
        )
        place = self.pool.place_of(target_slot)
        excess = distance_3d(self.pool.place_of(slot), place) - gap
        progress.stop_distance, progress.speed_limit = gap, INFINITY
        if is_target_moving:
            progress.stop_distance = -1
        if is_target_moving and agent.course == BY_SIGHT:
            closing = excess / (CLOSING_DISTANCE * agent.radius) * agent.max_speed
            receding = dot(target.velocity, unit(sub(target.position, agent.position)))
            progress.speed_limit = max(receding + closing, 0.0)
        if agent.course != NO_COURSE or excess > agent.radius:
            self.pursue(slot, place)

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
        stale = STALE_LINE if agent.course == BY_SIGHT else STALE_PATH
        slack = max(agent.radius, stale * distance(agent.position, goal))
        if (
            agent.state != ON_LINK
            and distance_3d(place, Position(request.planned_goal, request.planned_goal_height))
            > slack
        ):
            self.aim(slot)

    @kernel(gil=True)
    def aim(self, slot: i32) -> None:
        """Choose the way to the agent's goal: straight if the goal is in sight, else by a path."""
        agent = cython.address(self.pool.agents[slot])
        request = cython.address(self.pool.requests[slot])
        request.planned_goal, request.planned_goal_height = request.goal, request.goal_height
        is_held_up: Bool = agent.course == BY_PATH and request.bypass_after > 0
        follower, goal = self.courses.follower, self.pool.goal(slot)
        if is_held_up or not (
            follower.can_go_straight(slot, goal.point) and follower.wall_query.gathered_floor(goal)
        ):
            replan(self.pool, slot)
        elif agent.course != BY_SIGHT or agent.state == PLANNING:
            self.courses.start_line(slot, goal)
