"""One ORCA step for bodies that belong to no world."""

from typing import Any

import cython

from navkit.geometry.arrays import IntList, WallList, zeroed
from navkit.geometry.records import Vec, VecArray, WallArray
from navkit.geometry.spatial.box_tree import BoxTree
from navkit.native import Floats, check_signals, f64, i32, kernel
from navkit.steering.avoid.body_grid import BodyGrid
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.avoid.orca import OrcaSolver


@kernel
class StandaloneStep:
    grid: BodyGrid
    nearby: Neighbors
    orca: OrcaSolver
    cell_size: f64
    sight_limits: Floats  # this and the next are in the caller's order
    wall_horizons: Floats
    walls: WallArray
    wall_tree: BoxTree  # None if there are no walls
    near_ids: IntList
    near_walls: WallList

    def __init__(
        self,
        bodies: Any,
        cell_size: f64,
        sight_limits: Floats,
        wall_horizons: Floats,
        walls: WallArray,
        wall_tree: Any,
    ) -> None:
        self.grid = BodyGrid(len(bodies))
        self.grid.sort(bodies["position"].copy(), len(bodies), cell_size, bodies["radius"].min())
        self.grid.bodies.base[self.grid.places.base] = bodies
        self.nearby = Neighbors(self.grid)
        self.orca = OrcaSolver(self.nearby)
        self.cell_size = cell_size
        self.sight_limits, self.wall_horizons = sight_limits, wall_horizons
        self.walls, self.wall_tree = walls, wall_tree
        self.near_ids, self.near_walls = IntList(), WallList()

    def solve(self, neighbors: i32, dt: f64) -> Any:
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
        return velocities.base.view("f8").reshape(-1, 2)

    @kernel
    def _find_neighbors(self, index: i32, wanted: i32, last_sight: f64) -> f64:
        """The body before is close by, so its sight is a good guess at this one's."""
        self.nearby.count = 0
        if wanted == 0:
            return last_sight
        body = cython.address(self.grid.bodies[index])
        guess = max(min(1.2 * last_sight, 4 * self.cell_size), body.radius)
        self.nearby.find_at_least(index, wanted, guess, self.sight_limits[body.slot])
        return self.nearby.keep_nearest(wanted, self.sight_limits[body.slot])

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
