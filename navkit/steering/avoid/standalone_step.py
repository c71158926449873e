"""The compiled part of `orca_velocities`: one ORCA step for bodies that belong to no world."""

import cython

from navkit.geometry.arguments import FloatArray
from navkit.geometry.arrays import IntList, WallList, zeroed
from navkit.geometry.records import Vec, VecArray, WallArray
from navkit.geometry.spatial.box_tree import BoxTree
from navkit.native import Floats, check_signals, f64, i32, kernel
from navkit.steering.avoid.body_grid import BodyGrid
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.avoid.orca import OrcaSolver
from navkit.steering.records import RecordArray


@kernel
class StandaloneStep:
    """Sorts the bodies into a grid, and solves ORCA for each. It is used once."""

    grid: BodyGrid
    nearby: Neighbors
    orca: OrcaSolver
    cell_size: f64  # of the grid
    range_limits: Floats  # `neighbor_distance` for each body, in the caller's order
    wall_horizons: Floats  # `obstacle_horizon`, likewise
    walls: WallArray
    wall_tree: BoxTree | None  # None if there are no walls
    near_ids: IntList  # this and the next are scratch: the walls near one body
    near_walls: WallList

    def __init__(
        self,
        bodies: RecordArray,
        cell_size: f64,
        range_limits: Floats,
        wall_horizons: Floats,
        walls: WallArray,
        wall_tree: BoxTree | None,
    ) -> None:
        self.grid = BodyGrid(len(bodies))
        self.grid.sort(bodies["position"].copy(), len(bodies), cell_size, bodies["radius"].min())
        self.grid.bodies.base[self.grid.places.base] = bodies
        self.nearby = Neighbors(self.grid)
        self.orca = OrcaSolver(self.nearby)
        self.cell_size = cell_size
        self.range_limits, self.wall_horizons = range_limits, wall_horizons
        self.walls, self.wall_tree = walls, wall_tree
        self.near_ids, self.near_walls = IntList(), WallList()

    def solve(self, neighbors: i32, dt: f64) -> FloatArray:
        """The new velocities, in the caller's order."""
        velocities: VecArray = zeroed("Vec", self.grid.count)
        neighbor_range = self.cell_size
        first: i32 = 0
        while first < self.grid.count:
            stop = self.orca.neighbors.begin_batch(first, self.grid.count, neighbors)
            for index in range(first, stop):
                neighbor_range = self._find_neighbors(index, neighbors, neighbor_range)
                self.orca.neighbors.add_to_batch(index, 1 / dt)
            self.orca.neighbors.make_planes()
            for index in range(first, stop):
                velocity = self._choose_velocity(index, index - first)
                velocities[self.grid.bodies[index].slot] = velocity
            first = stop
            check_signals()
        numbers: FloatArray = velocities.base.view("f8")
        return numbers.reshape(-1, 2)

    @kernel
    def _find_neighbors(self, index: i32, wanted: i32, last_range: f64) -> f64:
        """Find a body's neighbours, and return the range that they lie within.

        The body before it is close by, so that body's range is a good first guess.
        """
        self.nearby.count = 0
        if wanted == 0:
            return last_range
        body = cython.address(self.grid.bodies[index])
        guess = max(min(1.2 * last_range, 4 * self.cell_size), body.radius)
        self.nearby.find_at_least(index, wanted, guess, self.range_limits[body.slot])
        return self.nearby.keep_nearest(wanted, self.range_limits[body.slot])

    @kernel
    def _choose_velocity(self, index: i32, member: i32) -> Vec:
        body = cython.address(self.grid.bodies[index])
        horizon = self.wall_horizons[body.slot]
        self.near_ids.count = self.near_walls.count = 0
        if self.wall_tree is not None:
            reach = body.radius + horizon * body.max_speed
            self.wall_tree.collect(self.wall_tree.root, body.position, reach, self.near_ids)
        for near in range(self.near_ids.count):
            self.near_walls.push(self.walls[self.near_ids.items[near]])
        return self.orca.choose_velocity(body, member, self.near_walls, body.radius, horizon)
