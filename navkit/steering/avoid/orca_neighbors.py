"""ORCA's half-planes between bodies. The `orca` module gives the method and its paper.

The relative velocities at which two discs collide within the horizon form a cone with a rounded
tip: the velocity obstacle. The half-plane asks for a share of the smallest change that leaves the
cone, and relies on the other body for the rest.
"""

import cython

from navkit.geometry.records import Vec
from navkit.geometry.vectors import dot, scale, sub, unit
from navkit.native import (
    IntLanes,
    Lanes,
    Pointer,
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
from navkit.steering.avoid.right_of_way import goes_before
from navkit.steering.records import KEEPS_PLACE, MAX_NEIGHBORS, Body, HalfPlane

MIN_SHARE = 0.1  # even a walking body that outranks another swerves a little


@kernel
class NeighborPlanes:
    """The half-planes of a batch of bodies, with one single-precision lane for each neighbour.

    In this layout the C compiler vectorises both the making of the planes and the search for the
    most violated one. Call `begin_batch`, `add_to_batch` for each body, `make_planes`, and then
    `choose` for each body.
    """

    nearby: Neighbors
    grid: BodyGrid
    batch_size: i32  # the number of bodies added so far
    first_lanes: IntLanes  # where each body's lanes start, and then the first free lane
    offset_x: Lanes  # the neighbour's position less the body's
    offset_y: Lanes
    closing_x: Lanes  # the body's velocity less the neighbour's
    closing_y: Lanes
    reach: Lanes  # the sum of the two radii
    rate: Lanes  # one over the horizon in seconds
    share: Lanes  # of the change that this body makes; a half between equals that both dodge
    waits: Lanes  # if the body pushes: 1 if the neighbour walks and goes before it, else 0
    normal_x: Lanes  # the half-plane's normal
    normal_y: Lanes
    change: Lanes  # the least change of velocity along the normal that avoids the neighbour
    first: i64  # the first lane of the chosen body
    count: i32  # how many lanes it has
    velocity: Vec  # its present velocity

    def __init__(self, nearby: Neighbors) -> None:
        self.nearby, self.grid = nearby, nearby.grid

    @kernel(inline=True)
    def begin_batch(self, first: i32, stop: i32, neighbors: i32) -> i32:
        """Start a batch at body `first`, and return the index at which the batch ends."""
        self.batch_size = 0
        return min(first + MAX_NEIGHBORS // max(neighbors, 1), stop)

    @kernel(inline=True)
    def add_to_batch(self, index: i32, step_rate: f64) -> None:
        """Add a body, whose neighbours are those that `nearby` last found."""
        body = cython.address(self.grid.bodies[index])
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
            self.share[lane] = 1.0 if other.flags & KEEPS_PLACE else 0.5
            self.reach[lane] = reach
        for near in range(count if self.grid.is_ranked else 0):
            share = self.grid.share_of_way(index, self.nearby.found[near], self.share[first + near])
            self.share[first + near] = max(share, MIN_SHARE) if body.is_walking else share
        for near in range(count if body.push_strength > 0 else 0):
            other = cython.address(self.grid.bodies[self.nearby.found[near]])
            self.waits[first + near] = other.is_walking & goes_before(other, body)
        self.batch_size += 1
        self.first_lanes[self.batch_size] = first + count

    @kernel(inline=True)
    def make_planes(self) -> None:
        """For every lane, find the shortest way out of the cone: by its tip or by a leg."""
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
        """Select the member of the batch that `worst` and `plane` refer to."""
        self.first = self.first_lanes[member]
        self.count = self.first_lanes[member + 1] - self.first
        self.velocity = velocity

    @kernel(inline=True)
    def relax(self, body: Pointer[Body]) -> None:
        """Weaken the chosen body's planes by its `push_strength`.

        At full strength it heeds only those that it waits for. It does not back away from them,
        since they will push it if they need the room. Within its `queue_gap` of one, it may follow
        but not come nearer. This loop runs on into the next body's lanes, and leaves them alone.
        """
        one: f32 = 1
        tiny: f32 = 1e-30
        own_x: f32 = self.velocity.x
        own_y: f32 = self.velocity.y
        strength: f32 = body.push_strength
        all_speeds: f32 = 2 * body.max_speed
        gap, count = body.queue_gap, self.count
        near: i32
        for near in range(whole_vectors(count)):
            lane, is_own = self.first + near, cython.cast(f32, near < count)
            x, y, waits = self.offset_x[lane], self.offset_y[lane], self.waits[lane] * is_own
            normal_x, normal_y, change = self.normal_x[lane], self.normal_y[lane], self.change[lane]
            slack = _above_zero(normal_x * own_x + normal_y * own_y + change) + _above_zero(-change)
            change -= strength * is_own * (slack + (one - waits) * all_speeds)
            apart: f32 = sqrtf(x * x + y * y) + tiny
            keeps_off = waits * cython.cast(f32, apart < self.reach[lane] + gap)
            away_x, away_y = -x / apart, -y / apart
            own_away = away_x * own_x + away_y * own_y
            receding = away_x * self.closing_x[lane] + away_y * self.closing_y[lane] - own_away
            rest = one - keeps_off
            self.normal_x[lane] = rest * normal_x + keeps_off * away_x
            self.normal_y[lane] = rest * normal_y + keeps_off * away_y
            self.change[lane] = rest * change - keeps_off * (_above_zero(receding) + own_away)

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
def _above_zero(value: f32) -> f32:
    """The value or zero, whichever is more, without a branch."""
    half: f32 = 0.5
    size: f32 = fabsf(value)
    return half * (value + size)


@kernel(inline=True)
def whole_vectors(count: i32) -> i32:
    """Round up to a multiple of four lanes."""
    return (count + 3) & ~3


@kernel
def parting_direction(slot: i64, other: i64) -> Vec:
    """A direction in which to part two bodies that are on one point.

    It is arbitrary, but opposite for the two bodies, and the same in every run.
    """
    mixed = (min(slot, other) * 7919 + max(slot, other) * 104729) % 1000003
    mixed = (mixed * mixed + 12345) % 1000003
    direction = unit(Vec(mixed % 1000 - 499.5, mixed // 1000 - 499.5))
    return direction if slot < other else scale(direction, -1)
