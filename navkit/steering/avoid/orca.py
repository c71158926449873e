"""One body's new velocity, from its neighbours' planes and its walls'."""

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
        """For that member of the neighbours' batch. `radius` and `horizon` are for the walls."""
        self.program.begin(body.max_speed, walls.count)
        if walls.count > 0:
            self.wall_planes.add(walls, body.position, body.velocity, radius, horizon)
        self.neighbors.choose(member, body.velocity)
        # A crowd with one goal flows faster for the care; others force their way in any case.
        return self.program.solve(body.preferred, body.push_strength > 0 and body.goal_group == 0)
