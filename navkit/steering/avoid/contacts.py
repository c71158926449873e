"""The pairs of bodies that may touch in a step, and where each body will end that step."""

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import VecArray
from navkit.map.records import NOWHERE
from navkit.native import Bool, Ints, f64, i32, kernel, reserve
from navkit.steering.avoid.body_grid import BodyGrid
from navkit.steering.avoid.neighbors import PILE_SAMPLE, Neighbors
from navkit.steering.records import (
    ASLEEP,
    ContactPair,
    ContactPairArray,
)

# These are shares of the sum of the two radii.
MAX_OVERLAP = 0.035  # no step makes a deeper overlap than this
PILE_OVERLAP = 0.15  # bodies that overlap more were put down on each other, and ORCA parts them


@kernel
class ContactPairList:
    """The pairs of bodies that are near enough to touch in this step."""

    items: ContactPairArray
    count: i32

    def __init__(self) -> None:
        self.items = zeroed("ContactPair", 1024)

    @kernel(inline=True)
    def make_room(self, extra: i32) -> None:
        reserve(self.items, self.count + extra + 1)

    @kernel(inline=True)
    def note(self, nearby: Neighbors, index: i32, reach: f64) -> None:
        """Add the pairs of this body and those last found within `reach`.

        So that a pair is listed once, only its larger body adds it, unless the other is asleep.
        """
        radius = nearby.grid.bodies[index].radius
        self.make_room(nearby.count)
        count: i32 = self.count
        for near in range(nearby.count):
            if nearby.squares[near] < reach * reach:
                other = nearby.found[near]
                body = cython.address(nearby.grid.bodies[other])
                self.items[count] = ContactPair(index, other)
                is_larger: Bool = (body.radius < radius) | (
                    (body.radius == radius) & (other > index)
                )
                is_kept: Bool = is_larger | (body.flags & ASLEEP != 0)
                count += is_kept and (
                    not nearby.grid.has_layers or nearby.grid.avoids(other, index)
                )
        self.count = min(count, self.count + PILE_SAMPLE) if nearby.grid.is_piled() else count


@kernel
class Moves:
    """Where each body will end its step. Steering proposes the ends, and `Turns` corrects them."""

    grid: BodyGrid
    ends: VecArray  # by body: its position after this step
    end_cells: Ints  # by body: its cell there if it was slid along walls, else NOWHERE

    def __init__(self, grid: BodyGrid) -> None:
        self.grid = grid
        self.ends = zeroed("Vec", grid.points.shape[0])
        self.end_cells = zeroed("i32", grid.points.shape[0])

    @kernel(inline=True)
    def stay(self, index: i32) -> None:
        self.ends[index], self.end_cells[index] = self.grid.points[index], NOWHERE
