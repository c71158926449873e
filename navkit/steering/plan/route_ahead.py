"""The line that an agent is about to walk, whichever kind of course it follows."""

import cython

from navkit.fields.reader import sample_for_body
from navkit.geometry.arrays import VecList
from navkit.geometry.records import Vec
from navkit.geometry.vectors import (
    add,
    clamp_length,
    distance,
    dot,
    nearest_on_segment,
    same,
    sub,
    unit,
)
from navkit.map.query.path import Path
from navkit.native import INFINITY, Bool, f64, i32, kernel
from navkit.steering.avoid.contacts import PILE_OVERLAP
from navkit.steering.follow.follower import PathFollower
from navkit.steering.records import BY_FIELD, BY_PATH, RoutePoint

# Lengths are in radii of that agent.
ROUTE_LENGTH = 48.0  # how far ahead a route reaches
FIELD_STRIDE = 4.0  # the longest stride of a trial walk down a field
CLEAR_OF_ROUTE = 0.98  # in sums of two radii; bodies may overlap by more than this leaves


@kernel
class RouteAhead:
    """A polyline from an agent's position on. Its methods take the radius of another body."""

    points: VecList  # empty if it stands for nobody
    radius: f64  # of the agent
    length_left: f64  # how much longer `extend` may make it
    is_cut_short: Bool  # the agent will walk on beyond the last point

    def __init__(self) -> None:
        self.points = VecList()

    @kernel(gil=True)
    def trace(self, follower: PathFollower, slot: i32, length: f64) -> None:
        """Follow the agent's course for this many of its radii, or to its goal or next link."""
        pool, progress = follower.pool, cython.address(follower.pool.progress[slot])
        self.radius, self.is_cut_short = pool.agents[slot].radius, False
        self.points.count, self.length_left = 0, length * self.radius
        self.points.push(pool.agents[slot].position)
        if pool.agents[slot].course == BY_FIELD:
            self._trace_field(follower, slot)
            return
        self.extend(progress.target)
        if progress.detour_waypoint > 0:
            detour = cython.cast(Path, pool.detours[slot])
            self._extend_by(detour, progress.detour_waypoint + 1, detour.point_count)
        if pool.agents[slot].course == BY_PATH:
            path = pool.path_of(slot)
            stop = progress.link + 1 if progress.link >= 0 else path.point_count
            self._extend_by(path, pool.requests[slot].waypoint + 1, stop)

    @kernel(gil=True)
    def _extend_by(self, path: Path, first: i32, stop: i32) -> None:
        for waypoint in range(first, stop):
            if self.is_cut_short:
                break
            self.extend(path.point(waypoint))

    @kernel(gil=True)
    def _trace_field(self, follower: PathFollower, slot: i32) -> None:
        location, field = follower.location(slot), follower.pool.field_of(slot)
        radius = follower.pool.backend.effective_radius(self.radius)
        for _ in range(cython.cast(i32, ROUTE_LENGTH)):
            guide = sample_for_body(field, follower.wall_query, location, radius, 0)
            if guide.cost == INFINITY or self.is_cut_short:
                break
            if guide.is_end:
                self.extend(guide.target)
                return
            stride = clamp_length(sub(guide.target, location.point), FIELD_STRIDE * self.radius)
            location = follower.wall_query.slide(location, add(location.point, stride), radius)
            self.extend(location.point)
        self.is_cut_short = True

    @kernel
    def extend(self, point: Vec) -> None:
        last = self.last()
        if not (self.is_cut_short or same(last, point)):
            self.is_cut_short = distance(last, point) > self.length_left
            self.points.push(add(last, clamp_length(sub(point, last), self.length_left)))
            self.length_left -= distance(last, point)

    @kernel(inline=True)
    def last(self) -> Vec:
        return self.points.items[self.points.count - 1]

    @kernel
    def nearest_to(self, point: Vec) -> RoutePoint:
        """The route's nearest point. An empty route is infinitely far away."""
        best, walked = RoutePoint(point, INFINITY, 0), 0.0
        for index in range(self.points.count):
            start, end = self.points.items[max(index - 1, 0)], self.points.items[index]
            nearest = nearest_on_segment(start, end, point)
            if distance(nearest, point) < best.gap:
                best = RoutePoint(
                    nearest, distance(nearest, point), walked + distance(start, nearest)
                )
            walked += distance(start, end)
        return best

    @kernel(inline=True)
    def room_for(self, radius: f64) -> f64:
        """How far from the route a body is out of the way."""
        return CLEAR_OF_ROUTE * (radius + self.radius)

    @kernel
    def is_near(self, point: Vec, radius: f64) -> Bool:
        return self.nearest_to(point).gap < self.room_for(radius)

    @kernel
    def is_behind_start(self, point: Vec, radius: f64) -> Bool:
        """Whether a body here is squeezing past the agent."""
        if self.points.count < 2:
            return False
        first = self.points.items[0]
        is_behind: Bool = dot(sub(point, first), sub(self.points.items[1], first)) < 0
        return is_behind and distance(point, first) < radius + self.radius

    @kernel
    def crosses_end(self, start: Vec, end: Vec, radius: f64) -> Bool:
        """Whether a stride meets the agent at its route's end, other than to back away from it."""
        if self.points.count < 2:
            return False
        touching = (1 - PILE_OVERLAP) * (radius + self.radius)
        if distance(start, self.last()) >= touching:
            return distance(end, self.last()) < touching
        onward = unit(sub(self.last(), self.points.items[self.points.count - 2]))
        return dot(sub(end, start), onward) > -radius / 2
