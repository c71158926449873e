"""Gives each agent the top speed of the ground that it is on, before a step."""

import cython

from navkit.geometry.vectors import clamp_length
from navkit.native import Bool, f64, i32, kernel
from navkit.steering.pool import AgentPool
from navkit.steering.records import AWAKE, FLIES


@kernel
class GroundSpeeds:
    """All else reads `AgentRecord.max_speed`, so every timer and horizon scales with the ground."""

    pool: AgentPool
    are_plain: Bool  # every agent is known to have its own top speed

    def __init__(self, pool: AgentPool) -> None:
        self.pool = pool

    @kernel
    def update(self) -> None:
        if self.pool.backend.area_index.has_speeds:
            self.are_plain = False
            for slot in range(self.pool.slot_count):
                if self.pool.sleep_tiles[slot] == AWAKE:
                    self._set_share(slot, self._share_under(slot))
        elif not self.are_plain:
            self.are_plain = True
            for slot in range(self.pool.slot_count):
                self._set_share(slot, 1)

    @kernel(inline=True)
    def _share_under(self, slot: i32) -> f64:
        if self.pool.agents[slot].flags & FLIES:
            return 1
        return self.pool.backend.area_index.speed_at(self.pool.place_of(slot))

    @kernel(inline=True)
    def _set_share(self, slot: i32, share: f64) -> None:
        agent = cython.address(self.pool.agents[slot])
        speed = share * self.pool.params[slot].max_speed
        if speed < agent.max_speed:  # mud slows it at once, whatever its limits
            agent.velocity = clamp_length(agent.velocity, speed)
        agent.max_speed = speed
