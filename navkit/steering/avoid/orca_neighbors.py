"""Optimal reciprocal collision avoidance (van den Berg, Guy, Lin and Manocha, 2011).

Each neighbour rules out a half-plane of velocities, such that if both keep out of theirs they
will not touch within the horizon. Each makes half of the change that this needs.
"""

import cython

from navkit.geometry.records import Vec
from navkit.geometry.vectors import dot, scale, sub, unit
from navkit.native import (
    IntLanes,
    Lanes,
    copysignf,
    f32,
    f64,
    fabsf,
    i32,
    i64,
    kernel,
    memcpy,
    sqrtf,
)
from navkit.steering.avoid.body_grid import BodyGrid
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.records import MAX_NEIGHBORS, HalfPlane

MIN_SHARE = 0.1  # even one that outranks another swerves a little


@kernel
class NeighborPlanes:
    """Works on a batch of bodies at a time, with a single-precision lane for each neighbour.

    Making the planes, and finding the one that a velocity violates most, then vectorise.
    """

    nearby: Neighbors
    grid: BodyGrid
    batch_size: i32
    first_lanes: IntLanes  # of each body in the batch, and then of the next to come
    offset_x: Lanes
    offset_y: Lanes
    closing_x: Lanes  # own velocity less the neighbour's
    closing_y: Lanes
    reach: Lanes  # the two radii
    rate: Lanes  # one over the horizon
    share: Lanes  # of the change that is needed; a half, unless the grid is ranked
    normal_x: Lanes
    normal_y: Lanes
    change: Lanes  # in own velocity along the normal: the least that avoids the neighbour
    first: i64  # the lanes of the chosen body
    count: i32
    velocity: Vec

    def __init__(self, nearby: Neighbors) -> None:
        self.nearby, self.grid = nearby, nearby.grid
        self.share_evenly()

    @kernel
    def share_evenly(self) -> None:
        for lane in range(MAX_NEIGHBORS + 4):
            self.share[lane] = 0.5

    @kernel(inline=True)
    def begin_batch(self, first: i32, stop: i32, neighbors: i32) -> i32:
        """Returns where the batch that starts at this body stops."""
        self.batch_size = 0
        return min(first + MAX_NEIGHBORS // max(neighbors, 1), stop)

    @kernel(inline=True)
    def add_to_batch(self, index: i32, step_rate: f64) -> None:
        """Its neighbours are those last found."""
        body = self.grid.bodies[index]
        rate = 1 / body.horizon
        first: i64 = self.first_lanes[self.batch_size]
        count: i64 = self.nearby.count
        for near in range(count):
            other = cython.address(self.grid.bodies[self.nearby.found[near]])
            offset = sub(other.position, body.position)
            lane, reach = first + near, body.radius + other.radius
            self.rate[lane] = rate
            if self.nearby.squares[near] <= reach * reach:
                self.rate[lane] = step_rate  # they overlap, and must part at once
                if self.nearby.squares[near] < 1e-12 * reach * reach:
                    offset = scale(parting_direction(body.slot, other.slot), 1e-6 * reach)
            self.offset_x[lane], self.offset_y[lane] = offset.x, offset.y
            self.closing_x[lane] = body.velocity.x - other.velocity.x
            self.closing_y[lane] = body.velocity.y - other.velocity.y
            self.reach[lane] = reach
        for near in range(count if self.grid.is_ranked else 0):
            share = self.grid.share_of_way(index, self.nearby.found[near], 0.5)
            self.share[first + near] = max(share, MIN_SHARE)
        self.batch_size += 1
        self.first_lanes[self.batch_size] = first + count

    @kernel(inline=True)
    def make_planes(self) -> None:
        """The velocities that collide form a cone with a rounded tip; find the way out of it."""
        # Choices are made by weights of 0 or 1: given conditions, compilers work out both sides.
        zero: f32 = 0  # a literal would widen the arithmetic to double precision
        one: f32 = 1
        tiny: f32 = 1e-30
        for lane in range(whole_vectors(self.first_lanes[self.batch_size])):
            x, y, reach = self.offset_x[lane], self.offset_y[lane], self.reach[lane]
            closing_x, closing_y = self.closing_x[lane], self.closing_y[lane]
            squared = x * x + y * y
            leg_squared = squared - reach * reach
            rate = self.rate[lane]
            tip_x, tip_y = closing_x - rate * x, closing_y - rate * y
            tip_squared = tip_x * tip_x + tip_y * tip_y
            inward = tip_x * x + tip_y * y
            past_tip = inward * fabsf(inward) + reach * reach * tip_squared
            by_leg = cython.cast(f32, (past_tip >= zero) & (leg_squared > zero))
            by_tip = one - by_leg
            root: f32 = sqrtf(by_tip * tip_squared + by_leg * leg_squared)
            leg: f32 = copysignf(root, x * tip_y - y * tip_x - tiny)
            shrink: f32 = one / (by_tip * root + by_leg * squared + tiny)
            normal_x = (by_tip * tip_x - by_leg * (x * reach + y * leg)) * shrink
            normal_y = (by_tip * tip_y + by_leg * (x * leg - y * reach)) * shrink
            self.normal_x[lane], self.normal_y[lane] = normal_x, normal_y
            needed = rate * reach - normal_x * tip_x - normal_y * tip_y
            self.change[lane] = needed * self.share[lane]

    @kernel(inline=True)
    def choose(self, member: i32, velocity: Vec) -> None:
        """Make `worst` and `plane` speak of this member of the batch."""
        self.first = self.first_lanes[member]
        self.count = self.first_lanes[member + 1] - self.first
        self.velocity = velocity

    @kernel(inline=True)
    def worst(self, velocity: Vec, allowed: f32) -> i32:
        """The plane that `velocity` violates most, if by more than `allowed`; else negative."""
        change_x: f32 = velocity.x - self.velocity.x
        change_y: f32 = velocity.y - self.velocity.y
        count = self.count
        highest: i32 = -1
        bits: i32 = 0
        near: i32
        for near in range(whole_vectors(count)):
            lane = self.first + near
            excess: f32 = self.change[lane] - allowed
            excess -= self.normal_x[lane] * change_x + self.normal_y[lane] * change_y
            # Positive floats sort as their bits do, and the lowest bits can carry the plane.
            memcpy(cython.address(bits), cython.address(excess), 4)
            key: i32 = (bits & -MAX_NEIGHBORS) | near | ((count - 1 - near) >> 31)
            highest = max(highest, key)
        return highest if highest < 0 else highest & (MAX_NEIGHBORS - 1)

    @kernel(inline=True)
    def plane(self, near: i32) -> HalfPlane:
        normal = Vec(self.normal_x[self.first + near], self.normal_y[self.first + near])
        return HalfPlane(normal, dot(normal, self.velocity) + self.change[self.first + near])


@kernel(inline=True)
def whole_vectors(count: i32) -> i32:
    return (count + 3) & ~3


@kernel
def parting_direction(slot: i64, other: i64) -> Vec:
    """For two bodies on one spot: arbitrary, but opposite for the two, and the same every run."""
    mixed = (min(slot, other) * 7919 + max(slot, other) * 104729) % 1000003
    mixed = (mixed * mixed + 12345) % 1000003
    direction = unit(Vec(mixed % 1000 - 499.5, mixed // 1000 - 499.5))
    return direction if slot < other else scale(direction, -1)
