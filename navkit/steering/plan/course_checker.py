"""After edits have closed ground, finds the agents whose way is blocked.

A long wall crosses most paths, and checking them all can take more than a frame. So a pass over the
agents pauses at a deadline. One that has yet to be checked walks on, and the wall still stops it.
"""

import cython

from navkit.geometry.extents import (
    extent_around,
    extent_grown,
)
from navkit.geometry.records import Vec
from navkit.geometry.vectors import nearest_on_segment
from navkit.map.query.path import Path
from navkit.native import INFINITY, Bool, Writable, f64, i32, kernel, perf_counter
from navkit.steering.follow.courses import Courses
from navkit.steering.follow.follower import PathFollower
from navkit.steering.plan.box_list import BoxList
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    BLOCKED,
    BY_PATH,
    BY_SIGHT,
    CONTROLLED,
    FLIES,
    MOVING,
    ON_LINK,
    PLAN_DETOUR,
)
from navkit.steering.state_machine import forget_progress, replan

# However late it is, a run checks this many slots, and enough to end a pass in this many runs.
MIN_CHECKS, MAX_RUNS_PER_PASS = 32, 16
CHECKS_PER_CLOCK_READ = 8


@kernel
class CourseChecker:
    """Checks each agent's course against the boxes where ground was closed."""

    pool: AgentPool
    courses: Courses
    follower: PathFollower
    closed: BoxList  # those of the present pass; empty between passes
    closed_since: BoxList  # those that wait for the next
    next_slot: i32  # of the present pass
    deadline: Writable[f64]  # on `perf_counter`

    def __init__(self, courses: Courses) -> None:
        self.pool, self.courses, self.follower = courses.pool, courses, courses.follower
        self.closed, self.closed_since, self.deadline = BoxList(), BoxList(), INFINITY

    @property
    def waiting(self) -> int:
        """How many slots the present pass has left."""
        return self.pool.slot_count - self.next_slot if self.closed.count > 0 else 0

    @kernel(gil=True)
    def add(self, closed: BoxList) -> None:
        for index in range(closed.count):
            self.closed_since.push(closed.items[index])

    @kernel(public=True)
    def run(self) -> None:
        """Check until the deadline. The agents' cells must be up to date."""
        due: i32 = max(MIN_CHECKS, self.pool.slot_count // MAX_RUNS_PER_PASS)
        while self._has_next():
            if due <= 0 and due % CHECKS_PER_CLOCK_READ == 0 and self._is_late():
                return
            agent = cython.address(self.pool.agents[self.next_slot])
            is_walker: Bool = not agent.flags & (CONTROLLED | FLIES)
            if is_walker and agent.state in (MOVING, BLOCKED, ON_LINK):
                self._check_course(self.next_slot)
            self.next_slot, due = self.next_slot + 1, due - 1

    @kernel(gil=True)
    def _has_next(self) -> Bool:
        """Begin the next pass if this one is over. Returns whether a slot is left to check."""
        if self.closed.count == 0 or self.next_slot >= self.pool.slot_count:
            self.closed, self.closed_since = self.closed_since, self.closed
            self.closed_since.count = self.next_slot = 0
        return self.closed.count > 0 and self.pool.slot_count > 0

    @kernel
    def _is_late(self) -> Bool:
        return self.deadline < INFINITY and perf_counter() >= self.deadline

    def forget(self) -> None:
        """Drop the checks that are left, for agents that a rollback has replaced."""
        self.closed.count = self.closed_since.count = 0
        self.deadline = INFINITY

    @kernel(gil=True)
    def _check_course(self, slot: i32) -> None:
        """Ask for a new path if the old one is cut, or for a detour if the target is hidden."""
        agent = cython.address(self.pool.agents[slot])
        self.follower.select_filter(slot)
        target = self.pool.progress[slot].target
        if self.pool.paths[slot] is not None and self._is_path_cut(slot):
            forget_progress(self.pool, slot)  # its way may now be longer
            replan(self.pool, slot)
        elif agent.course in (BY_PATH, BY_SIGHT) and not self._is_line_open(slot, target):
            self.courses.seek(slot, PLAN_DETOUR)

    @kernel(gil=True)
    def _is_line_open(self, slot: i32, target: Vec) -> Bool:
        agent = cython.address(self.pool.agents[slot])
        line = extent_grown(extent_around(agent.position, target), agent.radius)
        return not self.closed.overlaps(line) or self.follower.sees_target(slot)

    @kernel(gil=True)
    def _is_path_cut(self, slot: i32) -> Bool:
        """Whether closed ground cuts the agent's detour, or the part of its path still ahead."""
        agent = cython.address(self.pool.agents[slot])
        path = self.pool.path_of(slot)
        detour: Path | None = self.pool.detours[slot]
        request, wall_query = cython.address(self.pool.requests[slot]), self.follower.wall_query
        if agent.state == ON_LINK:
            return request.state_after_link == MOVING and self.closed.cuts(
                path, wall_query, request.waypoint + 1, path.point(request.waypoint + 1)
            )
        if detour is not None and self.closed.cuts(detour, wall_query, 0, detour.point(0)):
            return True
        behind = max(request.waypoint - 1, 0)
        if request.links_crossed > 0 and path.link_point(request.links_crossed - 1) == behind:
            behind = request.waypoint  # that leg was a link
        start = nearest_on_segment(path.point(behind), path.point(request.waypoint), agent.position)
        return self.closed.cuts(path, wall_query, behind, start)
