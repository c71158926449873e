"""Optimal reciprocal collision avoidance (ORCA): one body's new velocity.

See van den Berg, Guy, Lin and Manocha, "Reciprocal n-Body Collision Avoidance" (2011). Each
neighbour and each wall rules out a half-plane of velocities. If two bodies both stay in their
half-planes, they do not touch within the time horizon. A small linear program then picks the
allowed velocity that is nearest to the preferred one.

The velocities match those of RVO2, the authors' library. The work is arranged differently:
neighbours' half-planes are made in vectorised batches, and the linear program takes the most
violated constraint first. Bodies of different priority also share the change unevenly.
"""

from navkit.geometry.arrays import WallList
from navkit.geometry.records import Vec
from navkit.native import Pointer, f64, i32, kernel
from navkit.steering.avoid.linear_program import LinearProgram
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.avoid.orca_neighbors import NeighborPlanes
from navkit.steering.avoid.orca_walls import WallPlanes
from navkit.steering.records import Body


@kernel
class OrcaSolver:
    """Solves ORCA for the bodies of one batch. Each thread has a solver of its own."""

    neighbors: NeighborPlanes
    program: LinearProgram
    wall_planes: WallPlanes

    def __init__(self, nearby: Neighbors) -> None:
        self.neighbors = NeighborPlanes(nearby)
        self.program = LinearProgram(self.neighbors)
        self.wall_planes = WallPlanes(self.program)

    @kernel(inline=True)
    def choose_velocity(
        self, body: Pointer[Body], member: i32, walls: WallList, radius: f64, horizon: f64
    ) -> Vec:
        """The new velocity of the body that is number `member` in the neighbours' batch.

        `radius` and `horizon` apply to the walls only.
        """
        self.program.begin(body.max_speed, walls.count)
        if walls.count > 0:
            self.wall_planes.add(walls, body.position, body.velocity, radius, horizon)
        self.neighbors.choose(member, body.velocity)
        if body.push_strength > 0:
            self.neighbors.relax(body)
            for wall in range(self.program.hard_count):
                self.program.hard[wall].offset -= body.push_strength * body.max_speed
        return self.program.solve(body.preferred)
