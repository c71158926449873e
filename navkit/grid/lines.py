"""Straight lines over cells: whether they are free, what they cost, and smoothing by them."""

import cython

from navkit.geometry.arrays import VecList
from navkit.geometry.records import Vec
from navkit.geometry.vectors import along, clamp, distance, sub, unit
from navkit.grid.cells import CellCosts, CellTable
from navkit.grid.records import GridRay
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
MIN_CORNER_GAP = 1e-7
CELLS_PER_WORK: i64 = 16


@kernel
def is_in_sight(table: CellTable, start: Vec, end: Vec, radius: f64) -> Bool:
    """Whether every cell is open that the band between two points touches, row by row."""
    a, b = table.to_cell_space(start), table.to_cell_space(end)
    reach = radius / table.size - MIN_CORNER_GAP
    first = table.coords_at(min(a.x, b.x) - reach, min(a.y, b.y) - reach)
    last = table.coords_at(max(a.x, b.x) + reach, max(a.y, b.y) + reach)
    left, right = min(first.x, last.x), max(first.x, last.x)
    slope, half_width = 0.0, INFINITY
    if fabs(b.y - a.y) > MIN_CORNER_GAP:
        slope = (b.x - a.x) / (b.y - a.y)
        half_width = max(reach, MIN_CORNER_GAP) * sqrt(1 + slope * slope) + fabs(slope) / 2
    for y in range(min(first.y, last.y), max(first.y, last.y) + 1):
        middle = a.x + (y + 0.5 - a.y) * slope
        low = cython.cast(i32, clamp(middle - half_width, left, right))
        high = cython.cast(i32, clamp(middle + half_width, left, right))
        for cell in range(y * table.stride + low, y * table.stride + high + 1):
            if not table.is_open[cell]:
                return False
    return True


@kernel(inline=True)
def fraction_to_border(place: f64, whole: i32, span: f64) -> f64:
    return INFINITY if span == 0 else (whole + (span > 0) - place) / span


@kernel
def begin_ray(table: CellTable, start: Vec, end: Vec) -> GridRay:
    """Both points must be on the grid."""
    a = table.to_cell_space(start)
    span = sub(table.to_cell_space(end), a)
    inside = along(a, unit(span), MIN_CORNER_GAP)
    coords = table.coords_at(inside.x, inside.y)
    return GridRay(
        table.cell(coords),
        1 if span.x > 0 else -1,
        table.stride if span.y > 0 else -table.stride,
        False,
        0,
        fraction_to_border(a.x, coords.x, span.x),
        fraction_to_border(a.y, coords.y, span.y),
        1 / fabs(span.x),
        1 / fabs(span.y),
    )


@kernel(inline=True)
def leave_cell(ray: Pointer[GridRay]) -> f64:
    """Go on to the next cell, diagonally at a corner. Returns the share that lay in this one."""
    entered_at = ray.left_at
    ray.left_at = min(ray.next_x, ray.next_y, 1.0)
    same_position = ray.left_at + MIN_CORNER_GAP * min(ray.x_gap, ray.y_gap)
    ray.is_over = same_position >= 1
    if ray.next_x <= same_position:
        ray.cell += ray.x_step
        ray.next_x += ray.x_gap
    if ray.next_y <= same_position:
        ray.cell += ray.y_step
        ray.next_y += ray.y_gap
    return ray.left_at - entered_at


@kernel
def cost_of_line(table: CellTable, costs: CellCosts, start: Vec, end: Vec) -> f64:
    if costs.is_uniform:
        return costs.least * distance(start, end)
    ray, rate = begin_ray(table, start, end), 0.0
    while not ray.is_over and 0 <= ray.cell < table.count():
        cell = ray.cell
        share = leave_cell(cython.address(ray))
        # A line may run along a wall, whose cost means nothing.
        rate += share * (costs.of(cell) if table.is_open[cell] else costs.least)
    return rate * distance(start, end)


@kernel
class LineSmoother(Task):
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
        return self._line_cost(self.anchor, probe) <= detour * (1 + MIN_CORNER_GAP)
