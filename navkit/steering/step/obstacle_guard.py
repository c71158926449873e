"""Keeps agents out of obstacles that still wait in the map's edit queue.

A tick may not have time to apply every edit. Until it does, the map does not know of a new
obstacle, so any step that would walk into one is undone.
"""

import cython

from navkit.geometry.extents import extent_around, extent_grown
from navkit.geometry.records import Position, Vec
from navkit.geometry.vectors import (
    same,
    segment_distance_squared,
    segments_gap_squared,
)
from navkit.map.edit.shape_index import ShapeIndex
from navkit.native import Bool, f64, kernel
from navkit.steering.pool import AgentPool
from navkit.steering.records import DRIVES, FLIES, ON_LINK, AgentParamsArray, AgentRecordArray


@kernel
class ObstacleGuard:
    """Make one before a step, and call `enforce` after it."""

    pool: AgentPool
    awaited: ShapeIndex  # the shapes of the waiting obstacles
    agents: AgentRecordArray  # this and the next are copies from before the step
    params: AgentParamsArray

    def __init__(self, pool: AgentPool, awaited: ShapeIndex) -> None:
        self.pool, self.awaited = pool, awaited
        self.agents, self.params = pool.table.copy(), pool.params_table.copy()

    def enforce(self) -> None:
        """Put back each agent whose step ran into a waiting obstacle."""
        for slot in range(self.agents.shape[0]):
            before, agent = self.agents[slot], cython.address(self.pool.agents[slot])
            is_on_foot: Bool = (
                ON_LINK not in (before.state, agent.state) and not agent.flags & FLIES
            )
            start = Position(before.position, self.params[slot].footing.height)
            if is_on_foot and self._runs_in(start, agent.position, agent.radius):
                agent.position, agent.velocity = before.position, Vec(0, 0)
                agent.cell_position = before.cell_position
                agent.cell = before.cell
                agent.heading = before.heading if agent.flags & DRIVES else agent.heading
                agent.wall_distance = before.wall_distance
                self.pool.params[slot].footing = self.params[slot].footing
                self.pool.wake(slot)

    @kernel(gil=True)
    def _runs_in(self, place: Position, end: Vec, radius: f64) -> Bool:
        """Whether a move touches a waiting obstacle, and gets nearer to it than its start was."""
        start = place.point
        if same(start, end):
            return False
        self.awaited.gather(extent_grown(extent_around(start, end), radius))
        if self.pool.backend.is_stacked:
            self.awaited.keep_between(place.height, place.height)
        for index in range(self.awaited.near_count):
            for first in range(self.awaited.near[index].first, self.awaited.near[index].stop, 2):
                a, b = self.awaited.points.items[first], self.awaited.points.items[first + 1]
                gap = min(segment_distance_squared(a, b, start), radius * radius)
                if segments_gap_squared(a, b, start, end) < gap:
                    return True
        return False
