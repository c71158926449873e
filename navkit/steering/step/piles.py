"""Bodies that were put down on top of each other, and how they spread out.

Avoidance and taking turns would only stir a pile, and their work grows with its density. So a body
in one has neither. It drifts at a velocity of its own, until it is clear.
"""

from navkit.geometry.records import Vec
from navkit.geometry.vectors import dot, manhattan_norm, scale
from navkit.native import Bool, Pointer, f64, i32, i64, kernel
from navkit.steering.avoid.body_grid import BodyGrid
from navkit.steering.avoid.contacts import PILE_OVERLAP
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.avoid.standing import (
    MIN_PILE_SIZE,
    MIN_RESTING_SPEED,
    count_overlaps,
    spread_point,
)
from navkit.steering.records import MAX_AGENTS, Body

PACKED_AREA = 3.46  # in radii squared: what each disc takes in the densest packing


@kernel
def has_overfull_cell(grid: BodyGrid, smallest: f64) -> Bool:
    """Whether a cell holds more bodies than could stand in it, if all had the smallest radius."""
    side = 1 / (grid.cells_per_unit * smallest) + 2
    return grid.is_piled() or grid.fullest > side * side / PACKED_AREA


@kernel(inline=True)
def is_in_pile(nearby: Neighbors, index: i32) -> Bool:
    """`nearby` must hold the body's neighbours."""
    return count_overlaps(nearby, index, PILE_OVERLAP) >= MIN_PILE_SIZE


@kernel
def drift_of(body: Pointer[Body], step: i64) -> Vec:
    """The velocity with which a body leaves a pile. The body keeps it until it meets a wall.

    The bodies' velocities are spread evenly over a disc, so that the pile thins evenly.
    """
    was_piled: Bool = body.neighbor_range == 0
    is_moving: Bool = manhattan_norm(body.velocity) > MIN_RESTING_SPEED * body.max_speed
    if was_piled and is_moving and body.wall_distance > 1.01 * body.radius:
        return body.velocity
    draw: f64 = body.slot + (step & 0xFFFF) * 104729
    while True:
        place = spread_point(draw)
        if dot(place, place) <= 1:
            return scale(place, body.max_speed)
        draw += MAX_AGENTS
