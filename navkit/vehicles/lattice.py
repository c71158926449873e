"""How finely a tree steps, and which poses count as alike, at each level of fineness.

Keeping one pose of each box wears away the edge of what can be reached, by up to a box's width in
every step. Halving both steps and boxes would leave that loss as it is, and a tight bend would be
missed at every level. So boxes narrow faster than steps shorten, and a step gets more curvatures to
choose from. A vehicle that reverses can win back what it has lost, by short steps to and fro.
"""

import cython

from navkit.geometry.hashing import hash_word
from navkit.geometry.records import Vec
from navkit.geometry.vectors import manhattan_norm, unit
from navkit.native import INFINITY, f64, fabs, i32, i64, kernel, u64
from navkit.vehicles.buckets import place_digest
from navkit.vehicles.records import Pose, Vehicle
from navkit.vehicles.trigonometry import seen_along

MAX_FINENESS = 4
GRAIN = 0.52  # in turning radii; each level of fineness halves it
SECTORS = 16  # of heading; each level doubles them
BOX_LENGTH = 0.9  # in steps, so that a step leaves its box
BOX_WIDTH = 0.6  # in grains
MEETING_SIZE = 2.0  # in grains: the side of the boxes in which two trees meet
MEETING_SECTORS = 8


@kernel(inline=True)
def grain(vehicle: Vehicle, fineness: i32) -> f64:
    return GRAIN * vehicle.turning_radius / (1 << fineness)


@kernel(inline=True)
def grains_per_step(vehicle: Vehicle, fineness: i32) -> i32:
    """This is also how many curvatures a step has to each side."""
    return 1 if vehicle.reverse_rate < INFINITY else 1 << ((fineness + 1) >> 1)


@kernel(inline=True)
def alike_digest(vehicle: Vehicle, pose: Pose, fineness: i32, floor: i64) -> u64:
    """Names the poses of which a tree keeps only the cheapest."""
    size = grain(vehicle, fineness)
    box = Vec(BOX_LENGTH * grains_per_step(vehicle, fineness) * size, BOX_WIDTH * size)
    return _pose_digest(pose, box, floor, SECTORS << fineness)


@kernel(inline=True)
def meeting_digest(vehicle: Vehicle, pose: Pose, fineness: i32, floor: i64) -> u64:
    """Names the poses that are near enough to try a curve from one tree to the other."""
    size = MEETING_SIZE * grain(vehicle, fineness)
    return _pose_digest(pose, Vec(size, size), floor, MEETING_SECTORS << fineness)


@kernel(inline=True)
def _pose_digest(pose: Pose, box: Vec, floor: i64, sectors: i64) -> u64:
    """Names the heading's sector, and the point's box among those that lie along that sector."""
    across = pose.heading.x / manhattan_norm(pose.heading)
    round_diamond = 1 - across if pose.heading.y >= 0 else 3 + across  # from 0 to 4
    sector = cython.cast(i64, round_diamond * sectors / 4 + 0.5) & (sectors - 1)
    middle = 4.0 * sector / sectors
    across = fabs(middle - 2) - 1
    axis = unit(Vec(across, 1 - fabs(across) if middle < 2 else fabs(across) - 1))
    local = seen_along(axis, pose.point)
    digest = place_digest(Vec(local.x / box.x, local.y / box.y), 1, floor)
    return hash_word(digest, cython.cast(u64, sector + (sectors << 32)))
