"""Says whether a body would overlap others at a point. It serves work that is done between steps.

The proximity grid of a step holds only the bodies near somebody who is awake, and is out of date
once they have moved. So this scans one packed point for each agent.
"""

import cython

from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.records import Position, Vec, VecArray
from navkit.geometry.vectors import distance_squared, segment_distance_squared
from navkit.native import INFINITY, Bool, f64, fabs, i32, i64, kernel, reserve
from navkit.steering.follow.claims import stands_against
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    ABSENT,
    DRIVES,
    HAS_STATION,
    KEEPS_PLACE,
    NO_COURSE,
    NOBODY,
    is_walking,
)

ELBOW_ROOM = 1.025  # in sums of two radii: a tighter gap cannot be walked into
PARKING_ROOM = 1.5  # and a tighter one than this cannot be driven into
SQUEEZE = 0.9  # an agent gets past a body that leaves it this much


@kernel
class Occupancy:
    """Call `gather` for one agent and one neighbourhood, and then ask about points in it."""

    pool: AgentPool
    is_for_stations: Bool  # an agent with a station counts as there, and only firm bodies matter
    points: VecArray  # by slot; infinite for an agent that is not on the ground or in the air
    is_current: Bool  # set it to false once the agents may have moved
    slot: i32  # of the agent that looks for room
    room: f64  # how much it needs: ELBOW_ROOM or PARKING_ROOM
    work: i64  # about how many distances it has measured, since this was last set to 0
    near: IntList  # the slots of those that it must not overlap

    def __init__(self, pool: AgentPool, is_for_stations: Bool) -> None:
        self.pool, self.is_for_stations = pool, is_for_stations
        self.points, self.near = zeroed("Vec", 0), IntList()

    @kernel
    def update(self, slot: i32) -> None:
        """Note a change to one agent, so that the others need not be read again."""
        if not self.is_current:
            return
        self.points[slot] = self.pool.agents[slot].position
        if self.pool.sleep_tiles[slot] == ABSENT:
            self.points[slot] = Vec(INFINITY, INFINITY)
        elif self.is_for_stations and self.pool.agents[slot].flags & HAS_STATION:
            self.points[slot] = self.pool.requests[slot].goal

    @kernel
    def gather(self, slot: i32, center: Vec, reach: f64) -> None:
        """List those that the agent could touch, if its centre is within `reach` of `center`."""
        if not self.is_current:
            reserve(self.points, self.pool.slot_count)
            self.is_current = True
            for other in range(self.pool.slot_count):
                self.update(other)
        self.slot, self.near.count = slot, 0
        self.room = PARKING_ROOM if self.pool.agents[slot].flags & DRIVES else ELBOW_ROOM
        self.work += self.pool.slot_count
        reach += self.room * (self.pool.agents[slot].radius + self.pool.max_radius_ever)
        for other in range(self.pool.slot_count):
            if distance_squared(self.points[other], center) < reach * reach and self._counts(other):
                self.near.push(other)

    @kernel
    def _counts(self, other: i32) -> Bool:
        own, its = (
            cython.address(self.pool.params[self.slot]),
            cython.address(self.pool.params[other]),
        )
        if other == self.slot or own.flies != its.flies or own.avoids & its.layers == 0:
            return False
        agent = cython.address(self.pool.agents[other])
        if not self.is_for_stations or agent.flags & (HAS_STATION | KEEPS_PLACE):
            return True
        return self._stands_firm(other)

    @kernel(inline=True)
    def _stands_firm(self, other: i32) -> Bool:
        agent = cython.address(self.pool.agents[other])
        is_moving: Bool = agent.course != NO_COURSE if agent.flags & DRIVES else is_walking(agent)
        return not is_moving and stands_against(self.pool, other, self.slot)

    @kernel(inline=True)
    def touching(self, other: i32) -> f64:
        """How far the agent's centre is from the other's when the two all but touch."""
        return self.room * (self.pool.agents[self.slot].radius + self.pool.agents[other].radius)

    @kernel
    def first_overlapped(self, place: Position) -> i32:
        """The slot of a body that the agent would overlap there, or NOBODY."""
        reach = self.room * (self.pool.agents[self.slot].radius + self.pool.max_radius_ever)
        self.work += self.near.count
        for index in range(self.near.count):
            other = self.near.items[index]
            squared = distance_squared(place.point, self.points[other])
            if squared < reach * reach and self._overlaps(other, squared, place.height):
                return other
        return NOBODY

    @kernel
    def first_on_line(self, start: Position, end: Vec, squeezes: Bool) -> i32:
        """The same, for anywhere on a straight line. One that squeezes pushes those that let it."""
        widening = (self.room / SQUEEZE) * (self.room / SQUEEZE) if squeezes else 1.0
        for index in range(self.near.count):
            other = self.near.items[index]
            squared = segment_distance_squared(start.point, end, self.points[other])
            if not self._overlaps(other, widening * squared, start.height):
                continue
            has_station: Bool = self.pool.agents[other].flags & HAS_STATION != 0
            if not squeezes or has_station or self._stands_firm(other):
                return other
        return NOBODY

    @kernel(inline=True)
    def _overlaps(self, other: i32, squared_distance: f64, height: f64) -> Bool:
        if squared_distance >= self.touching(other) * self.touching(other):
            return False
        rise = fabs(self.pool.params[other].footing.height - height)
        return not self.pool.backend.is_stacked or rise <= self.pool.backend.floor_reach
