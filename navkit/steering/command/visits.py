"""Spreads the agents that were sent to a thing: over it if it is open ground, or else round it."""

import cython

from navkit.geometry.extents import extent_distance
from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import distance, lerp
from navkit.map.query.thing import Thing
from navkit.map.records import Location
from navkit.native import Bool, f64, i32, kernel
from navkit.steering.command.ring_search import Target
from navkit.steering.command.stations import Stations, Targets
from navkit.steering.follow.follower import PathFollower
from navkit.steering.pool import AgentPool, thing_order_of
from navkit.steering.records import (
    ARRIVED,
    AWAITS_STATION,
    FLIES,
    HAS_PLACE,
    HAS_STATION,
    HAS_TARGET,
    KEEPS_PLACE,
    TARGET_FLAGS,
)
from navkit.steering.state_machine import replan
from navkit.steering.thing_order import ThingOrder

PLACES_TRIED_PER_STEP = 8  # by one agent


@kernel
class ThingTarget(Target):
    """A thing, as the middle of a ring."""

    thing: Thing
    is_below: Bool  # the agent flies, and may be at any height

    @kernel
    def gap(self, point: Vec) -> f64:
        return self.thing.gap(point)

    @kernel
    def outward(self, point: Vec) -> Vec:
        return self.thing.outward(point)

    @kernel
    def onto_ring(self, point: Vec, gap: f64) -> Vec:
        return self.thing.onto_ring(point, gap)

    @kernel
    def is_in_way(self, start: Vec, end: Vec, radius: f64) -> Bool:
        return False

    @kernel
    def is_seen_from(self, location: Location, follower: PathFollower) -> Bool:
        height = follower.wall_query.footing(location).height
        is_on_floor: Bool = self.is_below or self.thing.covers_height(height)
        return is_on_floor and self.thing.is_seen_from(
            location, follower.wall_query, follower.sight
        )


@kernel
class Visits(Targets):
    """Attends to the agents whose group order is a `ThingOrder`."""

    pool: AgentPool
    stations: Stations
    target: ThingTarget  # scratch for `of`

    def __init__(self, stations: Stations) -> None:
        self.pool, self.stations, self.target = stations.pool, stations, ThingTarget()

    @kernel(gil=True)
    def advance(self) -> None:
        if not self.pool.may_have_visitors:
            return
        self.pool.may_have_visitors = False
        for slot in range(self.pool.slot_count):
            if self.pool.group_orders[slot] is None:
                continue
            order = thing_order_of(self.pool, slot)
            if order is not None:
                self.pool.may_have_visitors = True
                self._attend(slot, order)

    @kernel(gil=True)
    def _attend(self, slot: i32, order: ThingOrder) -> None:
        """One that has a further order only touches the thing."""
        agent = cython.address(self.pool.agents[slot])
        if agent.flags & HAS_PLACE:
            return
        had_station: Bool = agent.flags & HAS_STATION != 0
        agent.flags |= HAS_TARGET
        self.pool.requests[slot].target_id = order.target_id
        if self.pool.progress[slot].has_next_order and not had_station:
            agent.flags &= ~AWAITS_STATION
            self.pool.progress[slot].stop_distance = 0
        elif not (had_station or self._is_near(slot, order) or agent.state == ARRIVED):
            return
        elif not had_station and order.has_free_place():
            self._take_place(slot, order)
        elif not self.stations.attend(slot, self.of(slot)) and had_station:
            self.approach_again(slot)

    @kernel(inline=True)
    def _is_near(self, slot: i32, order: ThingOrder) -> Bool:
        agent = cython.address(self.pool.agents[slot])
        reach = order.reach_of(agent.radius) + self.stations.claim_range(slot)
        return (
            agent.flags & AWAITS_STATION != 0
            or extent_distance(order.thing.extent, agent.position) < reach
        )

    @kernel(gil=True)
    def _take_place(self, slot: i32, order: ThingOrder) -> None:
        """If the planner finds no way to the place, the agent comes here again."""
        agent, follower = cython.address(self.pool.agents[slot]), self.stations.courses.follower
        follower.select_filter(slot)
        height = order.height_for(self.pool.place_of(slot))
        for _ in range(min(PLACES_TRIED_PER_STEP, order.place_count)):
            point = order.take_place(agent.position)
            location = follower.wall_query.locate_at(Position(point, height), point)
            if follower.wall_query.fits(location, self.pool.backend.effective_radius(agent.radius)):
                agent.flags = agent.flags & ~(TARGET_FLAGS | KEEPS_PLACE) | HAS_PLACE
                self.pool.progress[slot].stop_distance = 0
                self.pool.set_goal(slot, follower.wall_query.place_of(location))
                replan(self.pool, slot)
                return

    @kernel(gil=True)
    def of(self, slot: i32) -> Target:
        order, agent = thing_order_of(self.pool, slot), cython.address(self.pool.agents[slot])
        low, high, target = order.thing.extent.low, order.thing.extent.high, self.target
        target.thing, target.is_below = order.thing, agent.flags & FLIES != 0
        target.center, target.size = Position(lerp(low, high, 0.5), 0), distance(low, high) / 2
        target.reach = target.path_end = order.reach_of(agent.radius)
        target.touching = agent.radius if order.thing.is_solid else 0.0
        return target

    @kernel(gil=True)
    def approach_again(self, slot: i32) -> None:
        self.pool.agents[slot].flags &= ~AWAITS_STATION
        self.pool.progress[slot].stop_distance = 0
        replan(self.pool, slot)
