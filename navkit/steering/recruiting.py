"""Adds agents to a world: finds each a place to stand, a slot and a handle."""

from typing import Any

import cython

from navkit.errors import InputError
from navkit.geometry.arrays import zeroed
from navkit.geometry.places import as_place, as_places
from navkit.geometry.records import Footing, PlaceArray, Vec
from navkit.geometry.scalars import LARGEST, as_number
from navkit.native import INFINITY, Floats, Ints, check_signals, f64, i32, i64, kernel
from navkit.space.records import Spot
from navkit.steering.crowd import Crowd
from navkit.steering.handles import HandleTable
from navkit.steering.records import ALL_LAYERS, IDLE, MOST_AGENTS, Traits
from navkit.steering.roster import Roster


@kernel
class Recruiter:
    roster: Roster
    handles: HandleTable
    crowd: Crowd

    def __init__(self, handles: HandleTable, crowd: Crowd) -> None:
        self.roster, self.handles, self.crowd = handles.roster, handles, crowd

    def add_one(self, position: Any, radius: Any, max_speed: Any, costs: Any) -> Any:
        """Returns the agent."""
        point = as_place(position, "position", self.roster.ground.up)
        size = as_number(radius, "radius", -LARGEST)
        if size <= 0:
            raise InputError(f"radius must be above zero, not {size}")
        speed = as_number(max_speed, "max_speed")
        self._reserve(1)
        realm = self.roster.realm_for(costs, size)
        slot = self._enlist(self.roster.stand(point, point.point, size, realm), size, speed, realm)
        self.crowd.make_room()
        return self.handles.agent_in(slot)

    def add(self, positions: Any, radii: Floats, max_speeds: Floats, costs: Any) -> Any:
        """Returns the slots. If any body fits nowhere, none is added."""
        points: PlaceArray = as_places(positions, self.roster.ground.up)
        self._reserve(points.shape[0])
        realms: Ints = self.roster.realms_for(costs, radii.base)
        slots: Ints = zeroed("i32", points.shape[0])  # at first, the cells
        for index in range(points.shape[0]):
            place = points[index]
            spot = self.roster.stand(place, place.point, radii[index], realms[index])
            points[index].point, slots[index] = spot.point, spot.cell
            check_signals()
        for index in range(points.shape[0]):
            spot = Spot(points[index].point, slots[index])
            slots[index] = self._enlist(spot, radii[index], max_speeds[index], realms[index])
        self.crowd.make_room()
        return slots.base

    @kernel(gil=True)
    def _reserve(self, newcomers: i64) -> None:
        count = self.roster.slot_count - self.roster.free_slots.count + newcomers
        if count > MOST_AGENTS:
            raise InputError(f"a world holds at most {MOST_AGENTS:,} agents")
        self.roster.make_room(count)

    @kernel(gil=True)
    def _enlist(self, spot: Spot, radius: f64, max_speed: f64, realm: i32) -> i32:
        roster, slot = self.roster, self._free_slot()
        roster.last_serial, roster.turnover = roster.last_serial + 1, roster.turnover + 1
        walker = cython.address(roster.walkers[slot])
        walker.velocity, walker.heading = Vec(0, 0), Vec(1, 0)
        walker.radius, walker.max_speed, walker.sight = radius, max_speed, 0
        walker.realm = realm
        walker.state, walker.quirks, walker.serial = IDLE, 0, roster.last_serial
        roster.traits[slot] = Traits(
            INFINITY, INFINITY, 0, Vec(0, 0), spot.point, 1, ALL_LAYERS, 0, Footing(0, Vec(0, 0)), 0
        )
        roster.progress[slot].frustration = 0
        roster.largest_ever = max(roster.largest_ever, radius)
        roster.put(slot, spot)
        roster.note_quirks(slot)
        return slot

    @kernel(gil=True)
    def _free_slot(self) -> i32:
        roster = self.roster
        if roster.free_slots.count > 0:
            return roster.free_slots.pop()
        for column in (roster.paths, roster.detours, roster.fields, roster.parties):
            column.append(None)
        roster.slot_count += 1
        return roster.slot_count - 1
