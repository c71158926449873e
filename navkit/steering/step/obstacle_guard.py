"""Keeps agents out of obstacles that still wait in the map's edit queue.

A tick may not have time to apply every edit. Until it does, the map does not know of a new
obstacle, so any step that would walk into one is undone.
"""

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.extents import extent_around, extent_grown
from navkit.geometry.records import GroundPlane, Position, Vec
from navkit.geometry.vectors import (
    same,
    segment_distance_squared,
    segments_gap_squared,
)
from navkit.map.edit.shape_index import ShapeIndex
from navkit.native import Array, Bool, f64, kernel, reserve
from navkit.steering.pool import AgentPool
from navkit.steering.records import DRIVES, FLIES, ON_LINK, AgentRecordArray

GroundPlaneArray = Array[GroundPlane]


@kernel
class ObstacleGuard:
    """Call `note_places` before a step, and `enforce` after it."""

    pool: AgentPool
    agents: AgentRecordArray  # this and the next are copies from before the step, by slot
    footings: GroundPlaneArray

    def __init__(self, pool: AgentPool) -> None:
        self.pool = pool
        self.agents, self.footings = zeroed("AgentRecord", 1), zeroed("GroundPlane", 1)

    def note_places(self) -> None:
        reserve(self.agents, self.pool.slot_count)
        reserve(self.footings, self.pool.slot_count)
        for slot in range(self.pool.slot_count):
            self.agents[slot] = self.pool.agents[slot]
            self.footings[slot] = self.pool.params[slot].footing

    def enforce(self, awaited: ShapeIndex) -> None:
        """Put back each agent whose step ran into one of these waiting obstacles."""
        for slot in range(self.pool.slot_count):
            before, agent = (
                cython.address(self.agents[slot]),
                cython.address(self.pool.agents[slot]),
            )
            is_on_foot: Bool = (
                ON_LINK not in (before.state, agent.state) and not agent.flags & FLIES
            )
            start = Position(before.position, self.footings[slot].height)
            if is_on_foot and self._runs_in(awaited, start, agent.position, agent.radius):
                agent.position, agent.velocity = before.position, Vec(0, 0)
                agent.cell_position = before.cell_position
                agent.cell = before.cell
                agent.heading = before.heading if agent.flags & DRIVES else agent.heading
                agent.wall_distance = before.wall_distance
                self.pool.params[slot].footing = self.footings[slot]
                self.pool.wake(slot)

    @kernel(gil=True)
    def _runs_in(self, awaited: ShapeIndex, place: Position, end: Vec, radius: f64) -> Bool:
        """Whether a move touches a waiting obstacle, and gets nearer to it than its start was."""
        start = place.point
        if same(start, end):
            return False
        awaited.gather(extent_grown(extent_around(start, end), radius))
        if self.pool.backend.is_stacked:
            awaited.keep_between(place.height, place.height)
        for index in range(awaited.near_count):
            for first in range(awaited.near[index].first, awaited.near[index].stop, 2):
                a, b = awaited.points.items[first], awaited.points.items[first + 1]
                gap = min(segment_distance_squared(a, b, start), radius * radius)
                if segments_gap_squared(a, b, start, end) < gap:
                    return True
        return False
