"""Adds agents to a world: finds each a place to stand, a slot in the pool and a handle."""

import cython
import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import AreaCosts, FloatArray, IntArray, Number, PointLike
from navkit.geometry.arrays import zeroed
from navkit.geometry.positions import as_position, as_positions
from navkit.geometry.records import GroundPlane, PositionArray, Vec
from navkit.geometry.scalars import as_number
from navkit.map.records import Location
from navkit.native import INFINITY, Bool, Floats, Ints, check_signals, f64, i32, i64, kernel
from navkit.steering.agents import Agent
from navkit.steering.handles import HandleTable
from navkit.steering.params import as_radius
from navkit.steering.pool import AgentPool
from navkit.steering.records import ALL_LAYERS, FLIES, IN_AIR, MAX_AGENTS, NOBODY, AgentParams
from navkit.steering.state_machine import mark_spawned
from navkit.steering.step.crowd import Crowd


@kernel
class Spawner:
    """The compiled part of `World.add_agent` and `World.add_agents`."""

    pool: AgentPool
    handles: HandleTable
    crowd: Crowd

    def __init__(self, handles: HandleTable, crowd: Crowd) -> None:
        self.pool, self.handles, self.crowd = handles.pool, handles, crowd

    def add_one(
        self,
        position: PointLike,
        radius: Number,
        max_speed: Number,
        costs: AreaCosts | None,
        flies: Bool,
    ) -> Agent:
        """Check the arguments, add one agent and return its handle."""
        point = as_position(position, "position", self.pool.backend.up)
        size, speed = as_radius(radius), as_number(max_speed, "max_speed")
        self._reserve(1)
        self.pool.open_ground_at(point, size)
        filter_id = self.pool.filter_id_for(costs)
        location = self.pool.stand(point, point.point, size, IN_AIR if flies else filter_id)
        self.crowd.make_room(self.pool.slot_count - self.pool.free_slots.count + 1)
        slot = self._fill_slot(size, speed, filter_id, flies)
        self._put_down(slot, location, point.height)
        return self.handles.agent_in(slot)

    def add(
        self,
        positions: FloatArray,
        radii: Floats,
        max_speeds: Floats,
        costs: AreaCosts | None,
        flies: Ints,
    ) -> IntArray:
        """Add many agents and return their slots. If any body fits nowhere, none is added."""
        points: PositionArray = as_positions(positions, self.pool.backend.up)
        self._reserve(points.shape[0])
        for index in range(points.shape[0]):
            self.pool.open_ground_at(points[index], radii[index])
        filter_id = self.pool.filter_id_for(costs)
        slots: Ints = zeroed("i32", points.shape[0])  # at first, the cells
        for index in range(points.shape[0]):
            place, ground = points[index], IN_AIR if flies[index] else filter_id
            location = self.pool.stand(place, place.point, radii[index], ground)
            points[index].point, slots[index] = location.point, location.cell
            check_signals()
        self.crowd.make_room(self.pool.slot_count - self.pool.free_slots.count + points.shape[0])
        for index in range(points.shape[0]):
            location = Location(points[index].point, slots[index])
            slots[index] = self._fill_slot(
                radii[index], max_speeds[index], filter_id, flies[index] != 0
            )
            self._put_down(slots[index], location, points[index].height)
        return np.asarray(slots.base)

    @kernel(gil=True)
    def _reserve(self, added: i64) -> None:
        count = self.pool.slot_count - self.pool.free_slots.count + added
        if count > MAX_AGENTS:
            raise InputError(f"a world holds at most {MAX_AGENTS:,} agents")
        self.pool.make_room(count)

    @kernel(gil=True)
    def _fill_slot(self, radius: f64, max_speed: f64, filter_id: i32, flies: Bool) -> i32:
        """Take a slot, set it up for an idle agent with default settings, and return it."""
        pool, slot = self.pool, self._free_slot()
        pool.last_serial, pool.turnover = pool.last_serial + 1, pool.turnover + 1
        agent = cython.address(pool.agents[slot])
        agent.velocity, agent.heading = Vec(0, 0), Vec(1, 0)
        agent.radius, agent.max_speed, agent.neighbor_range = radius, max_speed, 0
        agent.filter_id = filter_id
        agent.flags, agent.serial = FLIES if flies else 0, pool.last_serial
        mark_spawned(pool, slot)
        pool.params[slot] = AgentParams(
            max_speed=max_speed,
            max_acceleration=INFINITY,
            max_turn_rate=INFINITY,
            turning_radius=0,
            priority=0,
            withheld_velocity=Vec(0, 0),
            previous_position=Vec(0, 0),
            layers=1,
            avoids=ALL_LAYERS,
            controlled=0,
            paused=0,
            flies=flies,
            reverses=0,
            footing=GroundPlane(0, Vec(0, 0)),
            group=0,
        )
        pool.progress[slot].slowdown = pool.progress[slot].pushed_time = 0
        pool.progress[slot].resisted_time = 0
        pool.progress[slot].from_queue.source = NOBODY
        pool.progress[slot].chosen_at = -1
        pool.max_radius_ever = max(pool.max_radius_ever, radius)
        return slot

    @kernel(gil=True)
    def _put_down(self, slot: i32, location: Location, height: f64) -> None:
        self.pool.params[slot].footing.height = height  # only a flier keeps it
        self.pool.put(slot, location)
        self.pool.update_flags(slot)

    @kernel(gil=True)
    def _free_slot(self) -> i32:
        pool = self.pool
        if pool.free_slots.count > 0:
            return pool.free_slots.pop()
        for column in (pool.paths, pool.detours, pool.fields, pool.group_orders):
            column.append(None)
        pool.slot_count += 1
        return pool.slot_count - 1
