"""Deals with agents that the game has moved itself, by `teleport`, `push` or their positions."""

import cython

from navkit.geometry.arguments import FloatArray, PointLike
from navkit.geometry.positions import as_position, as_positions, distance_3d, same_position
from navkit.geometry.records import FLAT, GroundPlane, Position, PositionArray, Vec
from navkit.geometry.vectors import add, distance
from navkit.map.records import NOWHERE, Location
from navkit.native import Bool, Ints, i32, i64, kernel
from navkit.steering.command.formation import Formation
from navkit.steering.command.pursuit import Pursuits
from navkit.steering.follow.follower import PathFollower
from navkit.steering.group_order import GatherOrder
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    ARRIVED,
    BOARDED,
    CONTROLLED,
    IDLE,
    NO_PATH,
    ON_LINK,
    PAUSED,
    STRANDED,
)
from navkit.steering.state_machine import (
    forget_progress,
    leave_link,
    retry_order,
    stop_agent,
    stop_and_replan,
)

MAX_PUSH = 4.0  # in radii: an agent that is placed further than this beyond one step has jumped


@kernel
class Relocations:
    """Puts agents where the game says. One that has jumped plans again from there."""

    pool: AgentPool
    pursuits: Pursuits
    follower: PathFollower

    def __init__(self, pursuits: Pursuits) -> None:
        self.pool, self.pursuits = pursuits.pool, pursuits
        self.follower = pursuits.courses.follower

    def teleport(self, slot: i32, serial: i64, position: PointLike) -> None:
        agent = cython.address(self.pool.agents[self.pool.checked_slot(slot, serial)])
        point = as_position(position, "position", self.pool.backend.up)
        self.pool.open_ground_at(point, agent.radius)
        self.pool.follow_map()
        location = self.pool.stand(point, point.point, agent.radius, self.pool.ground_of(slot))
        is_under_way, before = self.pool.is_under_way(slot), self.pool.place_of(slot)
        if agent.state == ON_LINK:
            self.pool.requests[slot].state_after_link = IDLE
            leave_link(self.pool, slot, Position(location.point, point.height))
        self.pool.params[slot].footing.height = point.height
        self.pool.put(slot, location)
        self.pool.params[slot].previous_position, agent.velocity = location.point, Vec(0, 0)
        if agent.state != ARRIVED or distance_3d(before, self.pool.place_of(slot)) > agent.radius:
            self._think_again(slot, is_under_way)

    def push_all(self, slots: Ints, offsets: FloatArray) -> None:
        moves: PositionArray = as_positions(offsets, self.pool.backend.up)
        for index in range(slots.shape[0]):
            self.push(slots[index], moves[index].point)

    @kernel(gil=True)
    def push(self, slot: i32, offset: Vec) -> None:
        """Slide an agent along walls. The next step finds out if it needs a way back."""
        self.pool.follow_map()
        agent = cython.address(self.pool.agents[slot])
        if agent.flags & (PAUSED | STRANDED) or agent.state == ON_LINK:
            return
        if agent.flags & CONTROLLED:  # its cell is not kept up
            self.follower.select_filter(slot)
            start = self.follower.wall_query.locate_at(self.pool.place_of(slot), agent.position)
        else:
            start = self.follower.location(slot)
        if start.cell != NOWHERE:
            self.pool.put(slot, self.follower.slide(start, add(start.point, offset), agent.radius))

    def place_all(self, slots: Ints, positions: FloatArray) -> None:
        points: PositionArray = as_positions(positions, self.pool.backend.up)
        for index in range(slots.shape[0]):
            self.place(slots[index], points[index])

    @kernel(gil=True)
    def place(self, slot: i32, place: Position) -> None:
        """An agent keeps its course if it could have walked or been pushed straight there."""
        if not self.pool.agents[slot].flags & CONTROLLED:
            self.pool.open_ground_at(place, 0)
        self.pool.follow_map()
        agent = cython.address(self.pool.agents[slot])
        if same_position(place, self.pool.place_of(slot)):
            return
        moved = distance(place.point, agent.position)
        is_far: Bool = moved > MAX_PUSH * agent.radius + agent.max_speed * self.pursuits.courses.dt
        is_free: Bool = not is_far and moved < agent.wall_distance and self.pool.backend.up == FLAT
        if is_free or agent.flags & CONTROLLED or agent.state == ON_LINK:
            self.pool.params[slot].footing = GroundPlane(place.height, Vec(0, 0))
            agent.position, agent.wall_distance = place.point, agent.wall_distance - moved
            agent.flags &= ~BOARDED
            self.pool.wake(slot)
            return
        start = self.follower.location(slot)
        location = self.follower.wall_query.locate_at(place, agent.position)
        if location.cell == NOWHERE:
            self.pool.put_near(slot, place)
        else:
            self.pool.params[slot].footing.height = place.height
            self.pool.put(slot, location)
        if agent.flags & STRANDED:
            return
        if is_far or not self._is_straight_walk(start, self.pool.place_of(slot)):
            self._think_again(slot, self.pool.is_under_way(slot))

    @kernel(gil=True)
    def _is_straight_walk(self, start: Location, end: Position) -> Bool:
        """Whether no wall is between the two, and the walk comes out on the floor of `end`."""
        wall_query = self.follower.wall_query
        if start.cell == NOWHERE or wall_query.cast(start, end.point, 0).fraction < 1:
            return False
        return wall_query.gathered_floor(end)

    @kernel(gil=True)
    def _think_again(self, slot: i32, is_under_way: Bool) -> None:
        """The agent has jumped, so whatever it knew about the way to its goal may be wrong."""
        state, request = self.pool.agents[slot].state, cython.address(self.pool.requests[slot])
        forget_progress(self.pool, slot)
        if request.is_partial and isinstance(self.pool.group_orders[slot], GatherOrder):
            self.pool.group_orders[slot] = None  # its field leads to where the others must stop
        if is_under_way and isinstance(self.pool.group_orders[slot], Formation):
            cython.cast(Formation, self.pool.group_orders[slot]).note_if_blocked(slot)
        if self.pursuits.is_following(slot):
            stop_and_replan(self.pool, slot)
        elif state == NO_PATH or (is_under_way and request.blocked_formation_size > 0):
            self.pool.drop_course(slot)
            retry_order(self.pool, slot)
        elif is_under_way:
            stop_and_replan(self.pool, slot)
        elif state == ARRIVED:  # its order is done, and it is no longer at the goal
            stop_agent(self.pool, slot)
