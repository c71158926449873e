"""Finds a way round standing bodies that will not make room, such as units that hold.

The map knows nothing of bodies, so this runs A* on a lattice of its own, centred on the agent, with
points one radius apart. Near a wall the body slides as near to each point as it can, so the search
enters any gap that the body fits. The result is a detour that rejoins the agent's path.
"""

import cython
import numpy as np

from navkit.geometry.arguments import IntArray
from navkit.geometry.arrays import Marks, VecList, zeroed
from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import add, along, clamp, distance, lerp, norm, scale, sub
from navkit.map.query.path import Path, drop_needless_points
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, Location
from navkit.native import (
    INFINITY,
    Bool,
    Floats,
    Ints,
    Writable,
    f64,
    fabs,
    i32,
    i64,
    kernel,
    sqrt,
)
from navkit.scheduler.budget import Budget
from navkit.search.best_first import BestFirst
from navkit.steering.follow.claims import force_way, stands_against
from navkit.steering.follow.courses import Courses
from navkit.steering.follow.side_paths import WALL_CONTACT, path_through, reverse_points
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    ABSENT,
    INSISTS,
    STALL_INTERVAL,
    LocationArray,
    is_walking,
)

STANDING_REACH = 4.0  # in radii: a standing body this near may be the hold-up
LATTICE_REACH = 64  # points from the centre to the rim
LATTICE_SIDE = 129  # 2 * LATTICE_REACH + 1
BETTER_BY = 0.2  # in radii: a node moves only for a way that is this much shorter
WORK_PER_LATTICE_POINT = 8
TIME_TO_INSIST = 30.0  # in scaled time: a bypass that has not helped by then never will
MAX_BYPASSES = 3  # in a row that get an agent no further; it then pushes for as many tries


@kernel
class BypassSearch(BestFirst):
    """A resumable A* search whose nodes are the lattice's points, numbered row by row."""

    pool: AgentPool
    wall_query: WallQuery
    center: Writable[Vec]  # where the agent stood when the search began
    height: Writable[f64]  # of the ground there
    radius: Writable[f64]  # the agent's, and the lattice's spacing
    blocked: Marks  # nodes in a standing body
    reached: Marks  # nodes whose cost and parent are valid
    costs: Floats
    parents: Ints
    places: LocationArray  # where the body stands at each node
    goal: Writable[i32]  # the node at which it rejoins the path; -1 if there is none
    waypoint: Writable[i32]  # the path's next waypoint after that
    last: i32  # the node of the best way that is next to `goal`
    points: VecList  # scratch for `detour_to`

    def __init__(self, pool: AgentPool) -> None:
        BestFirst.__init__(self)
        self.pool = pool
        size = LATTICE_SIDE * LATTICE_SIDE
        self.blocked, self.reached, self.places = Marks(size), Marks(size), zeroed("Location", size)
        self.costs, self.parents = zeroed("f64", size), zeroed("i32", size)
        self.points = VecList()

    @kernel(gil=True)
    def begin(self, slot: i32, wall_query: WallQuery) -> None:
        self.clear(self.pool.agents[slot].position, self.pool.agents[slot].radius, wall_query)
        self.height = self.pool.params[slot].footing.height
        for other in range(self.pool.slot_count):
            stands: Bool = not is_walking(cython.address(self.pool.agents[other]))
            if stands and self.pool.sleep_tiles[other] != ABSENT:
                self._block_body(other, slot)
        self._choose_goal(slot)
        self.push_start()

    @kernel(gil=True)
    def clear(self, center: Vec, radius: f64, wall_query: WallQuery) -> None:
        self.restart()
        self.center, self.radius, self.wall_query = center, radius, wall_query
        self.blocked.clear()
        self.reached.clear()

    @kernel(gil=True)
    def push_start(self) -> None:
        if self.goal >= 0:
            self._reach(
                self.wall_query.locate_at(Position(self.center, self.height), self.center), -1, 0
            )

    @kernel(inline=True)
    def _node_at(self, point: Vec) -> i32:
        """The nearest node, or -1 on or beyond the lattice's rim."""
        place = scale(sub(point, self.center), 1 / self.radius)
        if max(fabs(place.x), fabs(place.y)) >= LATTICE_REACH - 1:
            return -1
        row = cython.cast(i32, place.y + LATTICE_REACH + 0.5)
        return row * LATTICE_SIDE + cython.cast(i32, place.x + LATTICE_REACH + 0.5)

    @kernel(inline=True)
    def _point_of(self, node: i32) -> Vec:
        place = Vec(node % LATTICE_SIDE - LATTICE_REACH, node // LATTICE_SIDE - LATTICE_REACH)
        return along(self.center, place, self.radius)

    @kernel
    def _block_body(self, other: i32, slot: i32) -> None:
        """Block the nodes in a standing body, grown so that no step between free nodes cuts it."""
        place = scale(sub(self.pool.agents[other].position, self.center), 1 / self.radius)
        touching = 1 + self.pool.agents[other].radius / self.radius
        reach = sqrt(touching * touching + 0.5)
        if max(fabs(place.x), fabs(place.y)) > LATTICE_REACH + reach:
            return
        rise = fabs(self.pool.params[other].footing.height - self.height)
        if rise > self.pool.backend.floor_reach or not stands_against(self.pool, other, slot):
            return
        place = add(place, Vec(LATTICE_REACH, LATTICE_REACH))
        for row in range(self._line(place.y - reach), self._line(place.y + reach) + 1):
            for column in range(self._line(place.x - reach), self._line(place.x + reach) + 1):
                if distance(Vec(column, row), place) < reach:
                    self.blocked.mark(row * LATTICE_SIDE + column)

    @kernel(inline=True)
    def _line(self, place: f64) -> i32:
        """The nearest row or column that is on the lattice."""
        return cython.cast(i32, clamp(place, 0, LATTICE_SIDE - 1))

    @kernel(gil=True)
    def _choose_goal(self, slot: i32) -> None:
        """Aim for the first free node on the path after the last blocked one.

        That may lie in a pocket behind the bodies, so later tries aim for the furthest.
        """
        is_retry: Bool = self.pool.requests[slot].bypasses > 0
        path = self.pool.path_of(slot)
        link = self.pool.progress[slot].link
        point = self.center
        is_after_block: Bool = False
        self.goal = -1
        for waypoint in range(
            self.pool.requests[slot].waypoint, link + 1 if link >= 0 else path.point_count
        ):
            leg = sub(path.point(waypoint), point)
            steps = cython.cast(i64, norm(leg) / self.radius) + 1
            for step in range(1, steps + 1):
                node = self._node_at(along(point, leg, step / cython.cast(f64, steps)))
                if node < 0:
                    return
                if self.blocked.has(node):
                    is_after_block = True
                elif is_after_block and self._is_on_ground(node):
                    self.goal, self.waypoint, is_after_block = node, waypoint, is_retry
            point = path.point(waypoint)

    @kernel
    def _is_on_ground(self, node: i32) -> Bool:
        """An agent that has slid along a body may have a wall between it and its waypoint."""
        place = Position(self._point_of(node), self.height)
        location = self.wall_query.locate_at(place, self.center)
        return self.wall_query.fits(location, self._body_radius() / 4)  # rounding takes the rest

    @kernel
    def _reach(self, place: Location, parent: i32, cost: f64) -> None:
        node = self._node_at(place.point)
        if node < 0 or place.cell == NOWHERE or (parent >= 0 and self.blocked.has(node)):
            return
        if self.reached.has(node) and self.costs[node] <= cost + BETTER_BY * self.radius:
            return
        self.reached.mark(node)
        self.costs[node], self.parents[node], self.places[node] = cost, parent, place
        to_go = distance(place.point, self._point_of(self.goal))
        if to_go > self.radius:
            self.push(cost + to_go, node)
        elif cost + to_go < self.best:
            self.best, self.last = cost + to_go, node

    @kernel
    def expand(self, node: i32) -> i32:
        start = self.places[node]
        for row in range(-1, 2):
            for column in range(-1, 2):
                other = node + row * LATTICE_SIDE + column
                is_known: Bool = (
                    self.reached.has(other) and self.costs[other] <= self.costs[node] + self.radius
                )
                if not (is_known or self.blocked.has(other)):
                    end = self.wall_query.slide(start, self._point_of(other), self._body_radius())
                    self._reach(end, node, self.costs[node] + distance(start.point, end.point))
        return WORK_PER_LATTICE_POINT

    @kernel(inline=True)
    def _body_radius(self) -> f64:
        return self.pool.backend.effective_radius(self.radius)

    @kernel
    def _is_in_line(self, node: i32, other: i32) -> Bool:
        """Whether the body can walk straight from one node to another."""
        start, end = self.places[node].point, self.places[other].point
        steps = cython.cast(i64, 2 * distance(start, end) / self.radius) + 1
        for step in range(1, steps):
            if self.blocked.has(self._node_at(lerp(start, end, step / cython.cast(f64, steps)))):
                return False
        return (
            self.wall_query.cast(
                self.places[node], end, WALL_CONTACT * self._body_radius()
            ).fraction
            == 1
        )

    @kernel(gil=True)
    def detour_to(self, end: Position) -> Path:
        """The way that was found, pulled tight, and from its last node on to `end`."""
        self.points.count = 0
        self.points.push(end.point)
        self.points.push(self.places[self.last].point)
        bend = node = self.last
        while self.parents[node] >= 0:
            if node != bend and not self._is_in_line(bend, self.parents[node]):
                bend = node
                self.points.push(self.places[bend].point)
            node = self.parents[node]
        self.points.push(self.center)
        reverse_points(self.points)
        drop_needless_points(self.points, self.wall_query.tolerance)
        return path_through(
            self.points, [self.height] * (self.points.count - 1) + [end.height], self.pool.backend
        )

    # For rollback and saving; see `navkit.saving.world_state`.

    @property
    def blocked_nodes(self) -> IntArray:
        return np.flatnonzero(self.blocked.stamps.base == self.blocked.stamp)

    @blocked_nodes.setter
    def blocked_nodes(self, nodes: IntArray) -> None:
        self.blocked.stamps.base[nodes] = self.blocked.stamp

    @property
    def nodes_expanded(self) -> int:
        """Setting it runs a search that has just been cleared that far."""
        return self.expanded

    @nodes_expanded.setter
    def nodes_expanded(self, count: int) -> None:
        self.push_start()
        self.advance(Budget(count * WORK_PER_LATTICE_POINT))


@kernel(gil=True)
def take_bypass(courses: Courses, slot: i32, bypass: BypassSearch) -> None:
    """Put the agent on the bypass, if one was found.

    Each try doubles the wait before the next. Only on the first is the time that the long way
    round takes not counted as being stuck.
    """
    request = cython.address(courses.pool.requests[slot])
    progress = cython.address(courses.pool.progress[slot])
    is_first: Bool = request.bypass_after == 0
    request.bypass_after = 2 * max(progress.stuck_time, 0.0) + STALL_INTERVAL
    request.bypasses += 1
    is_worth_trying: Bool = bypass.best < INFINITY and request.bypasses <= MAX_BYPASSES
    if is_worth_trying:
        if is_first:
            progress.stuck_time = -bypass.best / bypass.radius
        end = courses.pool.path_of(slot).place(bypass.waypoint)
        courses.skip_to(slot, bypass.waypoint)
        courses.start_detour(slot, bypass.detour_to(end))
    else:
        request.bypasses %= 2 * MAX_BYPASSES  # what is in the way may not be for pushing
    if not is_worth_trying or progress.stuck_time > TIME_TO_INSIST:
        force_way(courses.pool, slot, INSISTS)
