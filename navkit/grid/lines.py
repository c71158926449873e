"""Straight lines over cells: whether they are free, what they cost, and smoothing by them."""

import cython

from navkit.geometry.arrays import VecList
from navkit.geometry.records import Vec
from navkit.geometry.vectors import along, clamp, distance, sub, unit
from navkit.grid.cells import CellCosts, CellTable
from navkit.grid.records import Crossing
from navkit.native import (
    INFINITY,
    Bool,
    Pointer,
    f64,
    fabs,
    i32,
    i64,
    kernel,
    sqrt,
)
from navkit.scheduler.budget import Budget, Task

# In cells: a line keeps at least this far from a corner, so it never passes between two.
LEAST_BERTH = 1e-7
CELLS_PER_WORK: i64 = 16


@kernel
def is_in_sight(table: CellTable, start: Vec, end: Vec, radius: f64) -> Bool:
    """Whether every cell is open that the band between two points touches, row by row."""
    a, b = table.in_cells(start), table.in_cells(end)
    reach = radius / table.size - LEAST_BERTH
    first = table.tile_at(min(a.x, b.x) - reach, min(a.y, b.y) - reach)
    last = table.tile_at(max(a.x, b.x) + reach, max(a.y, b.y) + reach)
    left, right = min(first.x, last.x), max(first.x, last.x)
    slope, half_width = 0.0, INFINITY
    if fabs(b.y - a.y) > LEAST_BERTH:
        slope = (b.x - a.x) / (b.y - a.y)
        half_width = max(reach, LEAST_BERTH) * sqrt(1 + slope * slope) + fabs(slope) / 2
    for y in range(min(first.y, last.y), max(first.y, last.y) + 1):
        middle = a.x + (y + 0.5 - a.y) * slope
        low = cython.cast(i32, clamp(middle - half_width, left, right))
        high = cython.cast(i32, clamp(middle + half_width, left, right))
        for cell in range(y * table.stride + low, y * table.stride + high + 1):
            if not table.is_open[cell]:
                return False
    return True


@kernel(inline=True)
def share_to_border(place: f64, whole: i32, span: f64) -> f64:
    return INFINITY if span == 0 else (whole + (span > 0) - place) / span


@kernel
def begin_crossing(table: CellTable, start: Vec, end: Vec) -> Crossing:
    """Both points must be on the grid."""
    a = table.in_cells(start)
    span = sub(table.in_cells(end), a)
    inside = along(a, unit(span), LEAST_BERTH)
    tile = table.tile_at(inside.x, inside.y)
    return Crossing(
        table.cell(tile),
        1 if span.x > 0 else -1,
        table.stride if span.y > 0 else -table.stride,
        False,
        0,
        share_to_border(a.x, tile.x, span.x),
        share_to_border(a.y, tile.y, span.y),
        1 / fabs(span.x),
        1 / fabs(span.y),
    )


@kernel(inline=True)
def leave_cell(crossing: Pointer[Crossing]) -> f64:
    """Go on to the next cell, diagonally at a corner. Returns the share that lay in this one."""
    entered_at = crossing.left_at
    crossing.left_at = min(crossing.next_x, crossing.next_y, 1.0)
    same_place = crossing.left_at + LEAST_BERTH * min(crossing.x_gap, crossing.y_gap)
    crossing.is_over = same_place >= 1
    if crossing.next_x <= same_place:
        crossing.cell += crossing.x_step
        crossing.next_x += crossing.x_gap
    if crossing.next_y <= same_place:
        crossing.cell += crossing.y_step
        crossing.next_y += crossing.y_gap
    return crossing.left_at - entered_at


@kernel
def cost_of_line(table: CellTable, costs: CellCosts, start: Vec, end: Vec) -> f64:
    if costs.is_uniform:
        return costs.least * distance(start, end)
    crossing, rate = begin_crossing(table, start, end), 0.0
    while not crossing.is_over and 0 <= crossing.cell < table.count():
        cell = crossing.cell
        share = leave_cell(cython.address(crossing))
        # A line may run along a wall, whose cost means nothing.
        rate += share * (costs.of(cell) if table.is_open[cell] else costs.least)
    return rate * distance(start, end)


@kernel
class Smoother(Task):
    """From each point kept, it finds a far one that a line reaches at no more cost.

    It doubles its stride until that fails, and then halves it.
    """

    table: CellTable
    costs: CellCosts
    rough: VecList  # filled by the caller
    smooth: VecList
    radius: f64
    cost: f64
    anchor: i32
    reached: i32
    missed: i32  # past the end, until a line has failed

    def __init__(self, table: CellTable, smooth: VecList) -> None:
        self.table, self.rough, self.smooth = table, VecList(), smooth

    @kernel
    def begin(self, radius: f64) -> None:
        self.radius, self.cost, self.smooth.count = radius, 0, 0
        self._keep(0)

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.anchor < self.rough.count - 1:
            if budget.is_spent():
                return False
            probe = min(2 * self.reached - self.anchor, (self.reached + self.missed) // 2)
            if probe == self.reached:
                self.cost += self._line_cost(self.anchor, probe)
                self._keep(probe)
            elif self._is_shortcut(probe):
                self.reached = probe
            else:
                self.missed = probe
            length = probe - self.anchor
            budget.spend(1 + (length // CELLS_PER_WORK if self.costs.is_uniform else length))
        return True

    @kernel
    def _keep(self, index: i32) -> None:
        self.smooth.push(self.rough.items[index])
        self.anchor, self.reached, self.missed = index, index + 1, self.rough.count

    @kernel
    def _line_cost(self, first: i32, last: i32) -> f64:
        return cost_of_line(self.table, self.costs, self.rough.items[first], self.rough.items[last])

    @kernel
    def _is_shortcut(self, probe: i32) -> Bool:
        start, end = self.rough.items[self.anchor], self.rough.items[probe]
        if not is_in_sight(self.table, start, end, self.radius):
            return False
        if self.costs.is_uniform:
            return True
        detour = self._line_cost(self.anchor, self.reached)
        for index in range(self.reached, probe):
            detour += self._line_cost(index, index + 1)
        return self._line_cost(self.anchor, probe) <= detour * (1 + LEAST_BERTH)
