"""Agents that fly. They steer as others do, but over a map that has no walls, areas or links."""

import cython

from navkit.geometry.records import GroundPlane, Position, Vec
from navkit.geometry.vectors import distance, scale, sub, unit
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import Location
from navkit.native import Bool, f64, fabs, i32, kernel, sqrt
from navkit.steering.pool import AgentPool
from navkit.steering.records import AIR_CELL, is_walking

MAX_STEEPNESS = 1000.0  # rise over run; it stands for a flight straight up or down


@kernel
class OpenAir(WallQuery):
    """The wall query of fliers: one cell that holds every point."""

    altitude: f64  # the height that it gives to each point

    @kernel
    def locate(self, point: Vec, toward: Vec) -> Location:
        return Location(point, AIR_CELL)

    @kernel
    def gathered_cell(self, point: Vec) -> i32:
        return AIR_CELL

    @kernel
    def footing(self, location: Location) -> GroundPlane:
        return GroundPlane(self.altitude, Vec(0, 0))

    @kernel
    def place_toward(self, start: Location, end: Vec) -> Position:
        return Position(end, self.altitude)


@kernel(inline=True)
def rise_left(pool: AgentPool, slot: i32) -> f64:
    """How far a flier's target is above it."""
    return pool.requests[slot].target_height - pool.params[slot].footing.height


@kernel
def climb(pool: AgentPool, slot: i32, dt: f64, moves_agents: Bool) -> None:
    """On a 3D mesh, take a flier up or down the straight line to its target for one step.

    That line becomes the slope that it is on, which slows its progress as seen from above.
    """
    agent, progress = cython.address(pool.agents[slot]), cython.address(pool.progress[slot])
    footing, rise = cython.address(pool.params[slot].footing), rise_left(pool, slot)
    if rise == 0 or not is_walking(agent):
        footing.gradient = Vec(0, 0)
        return
    run = max(distance(progress.target, agent.position), fabs(rise) / MAX_STEEPNESS)
    footing.gradient = scale(unit(sub(progress.target, agent.position)), rise / run)
    share = min(agent.max_speed, progress.speed_limit) * dt / sqrt(run * run + rise * rise)
    if moves_agents:
        footing.height = pool.requests[slot].target_height - rise * max(1 - share, 0.0)
    if fabs(rise) > run:  # its progress does not show from above
        progress.stall_time = progress.stuck_time = 0
