"""Carries agents across links. An agent on a link is off the ground, and collides with nothing."""

import cython

from navkit.errors import InputError
from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import add, dot, scale, sub
from navkit.native import INFINITY, f64, i32, i64, kernel
from navkit.steering.follow.courses import Courses
from navkit.steering.pool import AgentPool
from navkit.steering.records import BY_FIELD, MOVING, ON_LINK, PAUSED, PLANNING
from navkit.steering.state_machine import enter_link, leave_link


@kernel
class LinkTraversal:
    """Puts agents on links, moves them along, and lands them at the far end."""

    pool: AgentPool
    courses: Courses

    def __init__(self, courses: Courses) -> None:
        self.pool, self.courses = courses.pool, courses

    @kernel(gil=True)
    def begin(self, slot: i32) -> None:
        """Put the agent on the link that its path or field has led it to."""
        request = cython.address(self.pool.requests[slot])
        progress = cython.address(self.pool.progress[slot])
        if self.pool.agents[slot].course == BY_FIELD:
            stop = self.pool.field_of(slot).flood.link_nodes.items[progress.link]
            link = self.pool.backend.links[stop.number]
            progress.target, state_after_link = stop.landing.point, PLANNING
            self.courses.follower.select_filter(slot)
            request.target_height = self.courses.follower.wall_query.footing(stop.landing).height
        else:
            path = self.pool.path_of(slot)
            link = path.link(request.links_crossed)
            progress.target, state_after_link = path.point(request.waypoint + 1), MOVING
            request.target_height = path.place(request.waypoint + 1).height
        enter_link(self.pool, slot, link, state_after_link)
        request.link_cost_left = INFINITY if link.manual else link.cost

    @kernel(gil=True)
    def advance_all(self, dt: f64) -> None:
        if self.pool.links_in_use:
            for slot in list(self.pool.links_in_use):
                self._advance(slot, dt)

    @kernel(gil=True)
    def _advance(self, slot: i32, dt: f64) -> None:
        """Move in a straight line, in the time that a walk as long as the link's cost takes."""
        agent = cython.address(self.pool.agents[slot])
        request = cython.address(self.pool.requests[slot])
        if request.link_cost_left == INFINITY or agent.flags & PAUSED:
            agent.velocity = Vec(0, 0)
            return
        paid = agent.max_speed * dt
        if paid >= request.link_cost_left:
            self._land(slot)
            return
        step = scale(
            sub(self.pool.progress[slot].target, agent.position), paid / request.link_cost_left
        )
        agent.position, agent.velocity = add(agent.position, step), scale(step, 1 / dt)
        footing = cython.address(self.pool.params[slot].footing)
        rise = (request.target_height - footing.height) * (paid / request.link_cost_left)
        footing.height += rise
        footing.gradient = scale(step, rise / dot(step, step) if dot(step, step) > 0 else 0.0)
        request.link_cost_left -= paid

    def finish(self, slot: i32, serial: i64) -> None:
        """Land the agent at once, for `Agent.finish_link`."""
        if self.pool.agents[self.pool.checked_slot(slot, serial)].state != ON_LINK:
            raise InputError("this agent is not on a link")
        self._land(slot)

    @kernel(gil=True)
    def _land(self, slot: i32) -> None:
        """Put the agent down at the far end, from where it goes on along its path."""
        landing = Position(self.pool.progress[slot].target, self.pool.requests[slot].target_height)
        request = cython.address(self.pool.requests[slot])
        leave_link(self.pool, slot, landing)
        if request.state_after_link == MOVING:
            request.links_crossed += 1
            self.courses.resume_path_at(slot, request.waypoint + 1)
