"""Keeps bodies from overlapping when ORCA cannot satisfy everyone.

Overlaps are first pushed apart. What then still overlaps too much stays where it was, which is
always possible, so an overlap can never grow past `DEEPEST_OVERLAP`.
"""

import cython

if not cython.compiled:
    from navkit.geometry.arrays import Marks, doubled, zeroed
    from navkit.geometry.records import VecArray
    from navkit.geometry.vectors import along, distance_squared, dot, norm, same, scale, sub
    from navkit.native import Bool, f64, i32
    from navkit.steering.neighbors import FULLEST_CELL, PILE_SAMPLE, NeighborGrid
    from navkit.steering.orca import parting_direction
    from navkit.steering.records import Pair, PairArray

DEEPEST_OVERLAP = cython.declare(f64, 0.04)  # as a share of the two radii
IGNORED_OVERLAP = cython.declare(f64, 0.005)  # so that a crowd at rest is still


@cython.final
@cython.cclass
class Contacts:
    grid: NeighborGrid
    ends: VecArray  # where each sorted body will be after this step
    pushed: Marks
    pairs: PairArray  # those near enough to touch in this step
    count: i32

    def __init__(self, grid: NeighborGrid) -> None:
        self.grid = grid
        self.ends = zeroed("Vec", grid.points.shape[0])
        self.pushed = Marks(grid.points.shape[0])
        self.pairs = zeroed("Pair", 1024)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def note_neighbors(self, index: i32, margin: f64) -> cython.void:
        """Keep pairs from the grid's latest answer. The larger body of each is the one to."""
        radius = self.grid.bodies[index].radius
        most: i32 = PILE_SAMPLE if self.grid.fullest > FULLEST_CELL else -1
        widest = 2 * radius + margin
        for near in range(self.grid.found_count):
            if self.grid.squares[near] >= widest * widest:
                continue
            other = self.grid.found[near]
            other_radius = self.grid.bodies[other].radius
            if other_radius < radius or (other_radius == radius and other > index):
                if self.count == self.pairs.shape[0]:
                    self._grow()
                self.pairs[self.count] = Pair(index, other)
                self.count += 1
                most -= 1
                if most == 0:
                    return

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def push_apart(self) -> Bool:
        """One sweep. Returns whether anything was pushed."""
        any_pushed: Bool = False
        for index in range(self.count):
            first, second = self.pairs[index].first, self.pairs[index].second
            one, other = (
                cython.address(self.grid.bodies[first]),
                cython.address(self.grid.bodies[second]),
            )
            touching = (one.radius + other.radius) * (1 - IGNORED_OVERLAP)
            offset = sub(self.ends[second], self.ends[first])
            if dot(offset, offset) >= touching * touching:
                continue
            apart = norm(offset)
            direction = (
                scale(offset, 1 / apart) if apart > 0 else parting_direction(one.slot, other.slot)
            )
            depth = one.radius + other.radius - apart
            # The lighter body gives more of the way.
            share = (
                other.radius
                * other.radius
                / (one.radius * one.radius + other.radius * other.radius)
            )
            self.ends[first] = along(self.ends[first], direction, -depth * share)
            self.ends[second] = along(self.ends[second], direction, depth * (1 - share))
            self.pushed.mark(first)
            self.pushed.mark(second)
            any_pushed = True
        return any_pushed

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def hold_back(self) -> Bool:
        """One sweep that cancels the moves that leave a pair too deep. Returns whether any did."""
        any_held: Bool = False
        for index in range(self.count):
            first, second = self.pairs[index].first, self.pairs[index].second
            least = self.grid.bodies[first].radius + self.grid.bodies[second].radius
            least *= least * (1 - DEEPEST_OVERLAP) * (1 - DEEPEST_OVERLAP)
            after = distance_squared(self.ends[first], self.ends[second])
            if after >= least:
                continue
            # Bodies put down on top of each other must be free to jostle their way out.
            if distance_squared(self.grid.points[first], self.grid.points[second]) < least:
                continue
            if distance_squared(self.grid.points[first], self.ends[second]) < least:
                first, second = second, first
            if same(self.ends[first], self.grid.points[first]):
                first = second
            self.ends[first] = self.grid.points[first]
            any_held = True
        return any_held

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(check=False)
    def _grow(self) -> cython.void:
        self.pairs = doubled(self.pairs.base)
