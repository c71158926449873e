"""Finds a way round standing bodies that will not make room, such as units that hold.

The map knows nothing of bodies, so this runs A* on a lattice of its own, centred on the agent, with
points one radius apart. The result is a detour that rejoins the agent's path.
"""

import cython
import numpy as np

from navkit.geometry.arguments import IntArray
from navkit.geometry.arrays import Marks, VecList, zeroed
from navkit.geometry.positions import point_of
from navkit.geometry.records import FLAT, Z_UP, Position, Vec
from navkit.geometry.vectors import add, along, clamp, distance, lerp, norm, scale, sub
from navkit.map.query.height_profile import height_profile_of
from navkit.map.query.path import Path, drop_needless_points
from navkit.map.query.wall_query import WallQuery
from navkit.native import (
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
from navkit.steering.pool import AgentPool
from navkit.steering.records import ABSENT, IMMOVABLE, NO_COURSE

STANDING_REACH = 4.0  # in radii: a standing body this near may be the hold-up
LATTICE_REACH = 64  # points from the centre to the rim
LATTICE_SIDE = 129  # 2 * LATTICE_REACH + 1
LATTICE_CLEARANCE = 0.75  # in radii: with this much room at both its ends, no step crosses a wall
WORK_PER_LATTICE_POINT = 4


@kernel(inline=True)
def stands_against(pool: AgentPool, other: i32, slot: i32) -> Bool:
    """Whether `other`, as long as it stands, stays in the way of the agent in `slot`."""
    own, its = cython.address(pool.params[slot]), cython.address(pool.params[other])
    is_firm: Bool = pool.agents[other].flags & IMMOVABLE != 0 or its.priority > own.priority
    return own.avoids & its.layers != 0 and (is_firm or its.avoids & own.layers == 0)


@kernel
class BypassSearch(BestFirst):
    """A resumable A* search whose nodes are the lattice's points, numbered row by row."""

    pool: AgentPool
    wall_query: WallQuery
    center: Writable[Vec]  # where the agent stood when the search began
    height: Writable[f64]  # of the ground there
    radius: Writable[f64]  # the agent's, and the lattice's spacing
    blocked: Marks  # nodes in a standing body, or found too near a wall
    tested: Marks  # nodes that have been tested against walls
    reached: Marks  # nodes whose cost and parent are valid
    costs: Floats
    parents: Ints
    goal: Writable[i32]  # the node at which it rejoins the path; -1 if there is none
    waypoint: Writable[i32]  # the path's next waypoint after that
    points: VecList  # scratch for `detour_to`

    def __init__(self, pool: AgentPool) -> None:
        BestFirst.__init__(self)
        self.pool = pool
        size = LATTICE_SIDE * LATTICE_SIDE
        self.blocked, self.tested, self.reached = Marks(size), Marks(size), Marks(size)
        self.costs, self.parents = zeroed("f64", size), zeroed("i32", size)
        self.points = VecList()

    @kernel(gil=True)
    def begin(self, slot: i32, wall_query: WallQuery) -> None:
        self.clear(self.pool.agents[slot].position, self.pool.agents[slot].radius, wall_query)
        self.height = self.pool.params[slot].footing.height
        for other in range(self.pool.slot_count):
            if (
                self.pool.sleep_tiles[other] != ABSENT
                and self.pool.agents[other].course == NO_COURSE
            ):
                self._block_body(other, slot)
        self._choose_goal(slot)
        self.push_start()

    @kernel(gil=True)
    def clear(self, center: Vec, radius: f64, wall_query: WallQuery) -> None:
        self.restart()
        self.center, self.radius, self.wall_query = center, radius, wall_query
        self.blocked.clear()
        self.tested.clear()
        self.reached.clear()

    @kernel(gil=True)
    def push_start(self) -> None:
        if self.goal >= 0:
            self._reach(self._node_at(self.center), -1, 0)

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
        """Aim for the first free node on the path after the last blocked one."""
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
                elif is_after_block and self._has_room(node):
                    self.goal, self.waypoint, is_after_block = node, waypoint, False
            point = path.point(waypoint)

    @kernel
    def _has_room(self, node: i32) -> Bool:
        point = self._point_of(node)
        location = self.wall_query.locate_at(Position(point, self.height), point)
        return self.wall_query.fits(location, LATTICE_CLEARANCE * self.radius)

    @kernel
    def _is_free(self, node: i32) -> Bool:
        if node >= 0 and not (self.blocked.has(node) or self.tested.has(node)):
            self.tested.mark(node)
            if not self._has_room(node):
                self.blocked.mark(node)
        return node >= 0 and not self.blocked.has(node)

    @kernel
    def _reach(self, node: i32, parent: i32, cost: f64) -> None:
        if self.reached.has(node) and self.costs[node] <= cost + 1e-6 * self.radius:
            return
        self.reached.mark(node)
        self.costs[node], self.parents[node] = cost, parent
        if node == self.goal:
            self.best = cost
        else:
            self.push(cost + distance(self._point_of(node), self._point_of(self.goal)), node)

    @kernel
    def expand(self, node: i32) -> i32:
        point = self._point_of(node)
        for row in range(-1, 2):
            for column in range(-1, 2):
                step = scale(Vec(column, row), self.radius)
                other = self._node_at(add(point, step))
                if self._is_free(other):
                    self._reach(other, node, self.costs[node] + norm(step))
        return WORK_PER_LATTICE_POINT

    @kernel
    def _is_in_line(self, node: i32, other: i32) -> Bool:
        """Whether the straight line between two nodes passes only free nodes."""
        start, end = self._point_of(node), self._point_of(other)
        steps = cython.cast(i64, 2 * distance(start, end) / self.radius) + 1
        for step in range(1, steps):
            if not self._is_free(self._node_at(lerp(start, end, step / cython.cast(f64, steps)))):
                return False
        return True

    @kernel(gil=True)
    def detour_to(self, end: Position) -> Path:
        """The way that was found, pulled tight, and from its last node on to `end`."""
        self.points.count = 0
        self.points.push(end.point)
        self.points.push(self._point_of(self.goal))
        bend = node = self.goal
        while self.parents[node] >= 0:
            if node != bend and not self._is_in_line(bend, self.parents[node]):
                bend = node
                self.points.push(self._point_of(bend))
            node = self.parents[node]
        self.points.push(self.center)
        last = self.points.count - 1
        for index in range(self.points.count // 2):
            swapped = self.points.items[index]
            self.points.items[index] = self.points.items[last - index]
            self.points.items[last - index] = swapped
        drop_needless_points(self.points, self.wall_query.tolerance)
        detour: Path = Path.__new__(Path)
        detour.point_count, detour.packed_crossings = self.points.count, b""
        detour.packed_points = self.points.packed(0, self.points.count)
        if self.pool.backend.up != FLAT:
            rows = [
                point_of(Position(self.points.items[index], self.height), Z_UP)
                for index in range(self.points.count - 1)
            ]
            detour.height_profile = height_profile_of(
                [*rows, point_of(end, Z_UP)], range(self.points.count)
            )
            detour.backend = self.pool.backend
        return detour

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
