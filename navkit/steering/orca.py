"""Optimal reciprocal collision avoidance (van den Berg, Guy, Lin and Manocha, 2011).

Each neighbour rules out a half-plane of velocities, such that if both keep out of theirs they
will not touch within the horizon. Each makes half of the change that this needs.
"""

from typing import Any

import cython

if not cython.compiled:
    from navkit.geometry.arrays import IntList, WallList, zeroed
    from navkit.geometry.box_tree import BoxTree
    from navkit.geometry.records import Vec, VecArray, WallArray
    from navkit.geometry.vectors import clamp, dot, scale, sub, unit
    from navkit.native import Bool, Floats, Lanes, check_signals, f32, f64, i32, i64, sqrtf
    from navkit.steering.neighbors import NeighborGrid
    from navkit.steering.orca_walls import WallPlanes
    from navkit.steering.records import BodyArray, Plane
    from navkit.steering.velocity_program import VelocityProgram

# The furthest neighbour is looked for this much beyond where it last was.
SIGHT_MARGIN = cython.declare(f64, 1.06)


@cython.final
@cython.cclass
class Avoidance:
    """Neighbours are laid out in single-precision lanes, so that their planes vectorise."""

    grid: NeighborGrid
    program: VelocityProgram
    wall_planes: WallPlanes
    offset_x: Lanes
    offset_y: Lanes
    closing_x: Lanes  # own velocity less the neighbour's
    closing_y: Lanes
    reach: Lanes  # the two radii
    normal_x: Lanes
    normal_y: Lanes
    change: Lanes  # the least, along the normal, that avoids the neighbour

    def __init__(self, grid: NeighborGrid) -> None:
        self.grid = grid
        self.program = VelocityProgram()
        self.wall_planes = WallPlanes(self.program)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def choose_velocity(self, index: i32, dt: f64) -> Vec:
        """Follows `program.begin`, any walls, and a search of the grid for the neighbours."""
        body = cython.address(self.grid.bodies[index])
        count = self.grid.found_count
        self._load_lanes(index)
        self._make_planes(count, 1 / body.horizon, 1 / dt)
        first = self.program.count
        for lane in range(count):
            normal = Vec(self.normal_x[lane], self.normal_y[lane])
            offset = dot(normal, body.velocity) + 0.5 * self.change[lane]
            self.program.planes[first + lane] = Plane(normal, offset)
        self.program.count += count
        return self.program.solve(body.preferred)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _load_lanes(self, index: i32) -> cython.void:
        body = self.grid.bodies[index]
        for lane in range(self.grid.found_count):
            other = cython.address(self.grid.bodies[self.grid.found[lane]])
            offset = sub(other.position, body.position)
            if self.grid.squares[lane] < 1e-12 * body.radius * body.radius:
                offset = scale(parting_direction(body.slot, other.slot), 1e-6 * body.radius)
            self.offset_x[lane], self.offset_y[lane] = offset.x, offset.y
            self.closing_x[lane] = body.velocity.x - other.velocity.x
            self.closing_y[lane] = body.velocity.y - other.velocity.y
            self.reach[lane] = body.radius + other.radius

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _make_planes(self, count: i32, horizon_rate: f32, step_rate: f32) -> cython.void:
        """The velocities that collide form a cone with a rounded tip; find the way out of it."""
        zero: f32 = 0
        tiny: f32 = 1e-30
        for lane in range((count + 3) & ~3):
            x, y, reach = self.offset_x[lane], self.offset_y[lane], self.reach[lane]
            closing_x, closing_y = self.closing_x[lane], self.closing_y[lane]
            squared = x * x + y * y
            leg_squared = squared - reach * reach
            rate = horizon_rate if leg_squared > zero else step_rate  # overlapping: part at once
            tip_x, tip_y = closing_x - rate * x, closing_y - rate * y
            from_tip = sqrtf(tip_x * tip_x + tip_y * tip_y)
            by_tip: Bool = (leg_squared <= zero) | (tip_x * x + tip_y * y < -reach * from_tip)
            leg = sqrtf(max(leg_squared, zero))
            leg = leg if x * tip_y > y * tip_x else -leg
            divisor = max(from_tip if by_tip else squared, tiny)
            normal_x = (tip_x if by_tip else -x * reach - y * leg) / divisor
            normal_y = (tip_y if by_tip else x * leg - y * reach) / divisor
            to_leg = -(normal_x * closing_x + normal_y * closing_y)
            self.normal_x[lane], self.normal_y[lane] = normal_x, normal_y
            self.change[lane] = reach * rate - from_tip if by_tip else to_leg


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def parting_direction(slot: i64, other: i64) -> Vec:
    """For two bodies on one spot: arbitrary, but opposite for the two, and the same every run."""
    mixed = (min(slot, other) * 7919 + max(slot, other) * 104729) % 1000003
    mixed = (mixed * mixed + 12345) % 1000003
    direction = unit(Vec(mixed % 1000 - 499.5, mixed // 1000 - 499.5))
    return direction if slot < other else scale(direction, -1)


def solve_bare_step(
    body_array: Any,
    wall_array: Any,
    wall_tree: BoxTree,
    neighbors: i32,
    sight_limits: Floats,
    wall_horizons: Floats,
    dt: f64,
    cell_size: f64,
) -> Any:
    """New velocities for bodies that belong to no world. `wall_tree` may be None."""
    bodies: BodyArray = body_array
    walls: WallArray = wall_array
    velocities: VecArray = zeroed("Vec", bodies.shape[0])
    grid = NeighborGrid(bodies.shape[0])
    grid.sort(bodies, bodies.shape[0], cell_size, body_array["radius"].min())
    avoidance = Avoidance(grid)
    near_ids, near_walls = IntList(), WallList()
    sight = cell_size
    for index in range(grid.count):
        body = grid.bodies[index]
        near_ids.count = near_walls.count = grid.found_count = 0
        horizon = wall_horizons[body.slot]
        if wall_tree is not None:
            reach = body.radius + horizon * body.max_speed
            wall_tree.collect(wall_tree.root, body.position, reach, near_ids)
        for near in range(near_ids.count):
            near_walls.push(walls[near_ids.items[near]])
        avoidance.program.begin(body.max_speed, near_walls.count)
        avoidance.wall_planes.add(near_walls, body.position, body.velocity, body.radius, horizon)
        if neighbors > 0:
            # The body before is close by, so its sight is a good guess.
            guess = clamp(1.2 * sight, body.radius, max(4 * cell_size, body.radius))
            grid.find_at_least(index, neighbors, guess, sight_limits[body.slot])
            sight = grid.keep_nearest(neighbors, sight_limits[body.slot])
        velocities[body.slot] = avoidance.choose_velocity(index, dt)
        if index % 4096 == 0:
            check_signals()
    return velocities.base.view("f8").reshape(-1, 2)
