"""Carries agents across links. One that crosses is off the ground, and collides with nothing.

An agent that finds a link full stands at its entrance, and the others queue behind it as at a door.
One that waits on a manual link stays solid until the game moves it.
"""

from collections import Counter

import cython

from navkit.errors import InputError
from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import add, clamp, dot, scale, sub
from navkit.map.links import Link
from navkit.map.records import NOWHERE
from navkit.native import f64, i32, i64, kernel, sqrt
from navkit.steering.follow.courses import Courses
from navkit.steering.follow.landing import MAX_RINGS, NEAR_RINGS, Landings
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    AWAITS_LINK,
    BOARDED,
    BY_FIELD,
    MOVING,
    NO_COURSE,
    ON_LINK,
    PAUSED,
    PLANNING,
)
from navkit.steering.state_machine import enter_link, leave_link

WIDENING = 4.0  # how many times as fast as an agent walks its search for a landing place grows


@kernel
class LinkTraversal:
    """Puts agents on links, moves them along, and lands them at the far end."""

    pool: AgentPool
    courses: Courses
    landings: Landings
    # Those who have reached a link of limited capacity in this step: minus their wait, and a slot.
    applicants: list[tuple[float, int]]

    def __init__(self, courses: Courses) -> None:
        self.pool, self.courses = courses.pool, courses
        self.landings, self.applicants = Landings(courses.follower), []

    @kernel(gil=True)
    def apply(self, slot: i32) -> None:
        """The agent has reached its link. Call `admit_applicants` after the last one of a step."""
        if link_ahead(self.pool, slot).capacity is None:
            self._begin(slot)
        else:
            self.applicants.append((-self.pool.progress[slot].stuck_time, slot))

    @kernel(gil=True)
    def admit_applicants(self, dt: f64) -> None:
        """Whoever has waited longest goes first, at either end."""
        if not self.applicants:
            return
        applicants, self.applicants = self.applicants, []
        loads = Counter([link.id for link in self.pool.links_in_use.values()])
        slot: i32
        for _, slot in sorted(applicants):
            agent, progress = (
                cython.address(self.pool.agents[slot]),
                cython.address(self.pool.progress[slot]),
            )
            if agent.course == NO_COURSE or progress.link < 0:
                continue  # it has given way since
            link = link_ahead(self.pool, slot)
            if link.capacity is None or loads[link.id] < link.capacity:
                loads[link.id] += 1
                self._begin(slot)
            else:
                agent.flags |= AWAITS_LINK
                progress.stuck_time += dt * agent.max_speed / agent.radius
                progress.jam_time = 0  # so that its queue does not count as a deadlock

    @kernel(gil=True)
    def _begin(self, slot: i32) -> None:
        agent, request = (
            cython.address(self.pool.agents[slot]),
            cython.address(self.pool.requests[slot]),
        )
        progress, link = cython.address(self.pool.progress[slot]), link_ahead(self.pool, slot)
        progress.line_start, progress.stuck_time = progress.target, 0
        if agent.course == BY_FIELD:
            landing = self.pool.field_of(slot).flood.link_nodes.items[progress.link].landing
            self.courses.follower.select_filter(slot)
            end, state_after_link = self.courses.follower.wall_query.place_of(landing), PLANNING
        else:
            end, state_after_link = self.pool.path_of(slot).place(request.waypoint + 1), MOVING
        progress.target, request.target_height = end.point, end.height
        request.link_time_left = crossing_time(link, self.pool.params[slot].max_speed)
        agent.flags |= BOARDED if link.manual else 0
        enter_link(self.pool, slot, link, state_after_link)

    @kernel(gil=True)
    def advance_all(self, dt: f64) -> None:
        self.landings.bodies.is_current = False
        if not self.pool.links_in_use:
            return
        slot: i32
        for slot, link in list(self.pool.links_in_use.items()):
            self.pool.agents[slot].velocity = Vec(0, 0)
            if not (link.manual or self.pool.agents[slot].flags & PAUSED):
                self._advance(slot, dt)

    @kernel(gil=True)
    def _advance(self, slot: i32, dt: f64) -> None:
        """Move along a straight line, and land at its end."""
        agent, request = (
            cython.address(self.pool.agents[slot]),
            cython.address(self.pool.requests[slot]),
        )
        share = dt / max(request.link_time_left, dt)
        step = scale(sub(self.pool.progress[slot].target, agent.position), share)
        agent.position, agent.velocity = add(agent.position, step), scale(step, 1 / dt)
        footing = cython.address(self.pool.params[slot].footing)
        rise = (request.target_height - footing.height) * share
        footing.height += rise
        footing.gradient = scale(step, rise / dot(step, step) if dot(step, step) > 0 else 0.0)
        request.link_time_left = max(request.link_time_left - dt, 0.0)
        if request.link_time_left == 0:
            self._try_to_land(slot, dt)

    @kernel(gil=True)
    def _try_to_land(self, slot: i32, dt: f64) -> None:
        """While the end is crowded the agent waits on the link, and looks ever further for room."""
        progress, radius = cython.address(self.pool.progress[slot]), self.pool.agents[slot].radius
        ring = NEAR_RINGS + cython.cast(i32, clamp(progress.stuck_time, 0, MAX_RINGS - NEAR_RINGS))
        found = self.landings.find(slot, self._end_of(slot), ring, ring)
        if found.cell != NOWHERE or self.landings.end.cell == NOWHERE:
            self._land(slot, found.point)
        elif ring == MAX_RINGS:
            progress.stuck_time = 0
        else:
            progress.stuck_time += min(
                WIDENING * dt * self.pool.params[slot].max_speed / radius, 1.0
            )

    def finish(self, slot: i32, serial: i64) -> None:
        """Land the agent at once, for `Agent.finish_link`."""
        if self.pool.agents[self.pool.checked_slot(slot, serial)].state != ON_LINK:
            raise InputError("this agent is not on a link")
        self.landings.bodies.is_current = False
        self._land(slot, self.landings.find(slot, self._end_of(slot), 0, MAX_RINGS).point)

    @kernel(gil=True)
    def _end_of(self, slot: i32) -> Position:
        return Position(self.pool.progress[slot].target, self.pool.requests[slot].target_height)

    @kernel(gil=True)
    def _land(self, slot: i32, point: Vec) -> None:
        """Put the agent down, from where it goes on along its path."""
        request = cython.address(self.pool.requests[slot])
        leave_link(self.pool, slot, Position(point, request.target_height))
        self.landings.bodies.update(slot)
        if request.state_after_link == MOVING:
            request.links_crossed += 1
            self.courses.resume_path_at(slot, request.waypoint + 1)


@kernel(gil=True)
def link_ahead(pool: AgentPool, slot: i32) -> Link:
    """The next link on the course of an agent whose `Progress.link` says that there is one."""
    if pool.agents[slot].course == BY_FIELD:
        flood = pool.field_of(slot).flood
        return flood.link_of(pool.progress[slot].link)
    return pool.path_of(slot).link(pool.requests[slot].links_crossed)


@kernel(gil=True)
def crossing_time(link: Link, speed: f64) -> f64:
    """The seconds that it takes to cross the link."""
    if link.duration is not None:
        return link.duration
    squared = 0.0
    for start, end in zip(link.start, link.end, strict=True):
        squared += (end - start) * (end - start)
    return sqrt(squared) / speed if speed > 0 else 0.0
