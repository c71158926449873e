"""Pulls a wide body's path tight, round the corners of walls and across borders between costs.

It is a pattern search. Each bend in turn tries a step in a few directions, and takes any that makes
the path cheaper and leaves the body room. It is then dropped if it is not needed, or else cut into
two bends, which rounds a corner. Each round halves the step.
"""

import cython

from navkit.geometry.arrays import VecList, append_vecs
from navkit.geometry.records import Vec
from navkit.geometry.vectors import add, along, clamp, distance, dot, lerp, scale, sub, unit
from navkit.grid.cells import CellTable
from navkit.grid.costs import CellCosts
from navkit.grid.lines import (
    CELLS_PER_WORK,
    begin_ray,
    cost_of_line,
    is_in_sight,
    leave_cell,
    rate_along,
)
from navkit.native import Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget, Task

FIRST_STEP = 1.0  # in cells
LAST_STEP = 0.015
LAST_STEP_SHARE = 0.002  # of the mean leg: where all cells cost the same, less gains nothing
MIN_GAIN = 1e-9  # as a share of the cost of a bend's two legs; less may be only rounding
MIN_CUT_TURN_COS = 0.966  # a bend that turns by under 15 degrees is not cut
# The directions that a bend tries. Those along the axes slide it along a border between costs.
TOWARD_BEFORE = 0
TOWARD_AFTER = 1
INWARD = 2
OUTWARD = 3
FIRST_AXIS = 4
TRIAL_COUNT = 8


@kernel
class Tightener(Task):
    """Each round reads the points from `loose`, and writes them to `points`."""

    table: CellTable
    costs: CellCosts
    points: VecList  # the input and the result
    loose: VecList
    radius: f64  # the body's, in map units
    cost: f64  # of the points that this round has written
    step: f64  # of this round, in map units
    last_step: f64
    is_reading: Bool  # the last round's points are being copied to `loose`
    index: i32  # of the next point to copy, or else of the bend in hand
    trial: i32  # the direction that it tries next
    stride: f64  # how far it tries to go. This doubles as long as it succeeds
    legs_cost: f64  # of its two legs

    def __init__(self, table: CellTable, points: VecList) -> None:
        self.table, self.points, self.loose = table, points, VecList()

    @kernel
    def begin(self, radius: f64, cost: f64) -> None:
        """`cost` is that of the points as they are."""
        self.radius, self.last_step = radius, LAST_STEP * self.table.size
        if self.costs.is_uniform and cost > 0:
            mean_leg = cost / self.costs.min_cost / (self.points.count - 1)
            self.last_step = clamp(LAST_STEP_SHARE * mean_leg, self.last_step, self.table.size / 4)
        self._begin_round(FIRST_STEP * self.table.size)

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.step >= self.last_step:
            if budget.is_spent():
                return False
            if self.is_reading:
                budget.spend(self._read_leg())
            elif self.index < self.loose.count - 1:
                budget.spend(self._work_on_bend())
            else:
                self._keep(self.loose.items[self.index])
                self._begin_round(self.step / 2)
        return True

    @kernel
    def _begin_round(self, step: f64) -> None:
        self.step, self.is_reading, self.index, self.loose.count = step, True, 1, 0
        append_vecs(self.loose, self.points, 0, 1)

    @kernel
    def _read_leg(self) -> i64:
        """Copy one leg, with a bend wherever its cost changes. Returns the work done."""
        start, end = self.points.items[self.index - 1], self.points.items[self.index]
        if not self.costs.is_uniform:
            ray = begin_ray(self.table, start, end)
            rate = rate_along(self.table, self.costs, ray)
            leave_cell(cython.address(ray))
            while not ray.is_over and 0 <= ray.cell < self.table.count():
                before, rate = rate, rate_along(self.table, self.costs, ray)
                if rate != before:
                    self.loose.push(lerp(start, end, ray.left_at))
                leave_cell(cython.address(ray))
        self.loose.push(end)
        self.index += 1
        if self.index == self.points.count:
            self.is_reading, self.points.count, self.cost, self.index, self.trial = (
                False,
                1,
                0,
                1,
                -1,
            )
        return self._work_along(start, end)

    @kernel
    def _work_on_bend(self) -> i64:
        """Make one trial with the bend in hand. Returns the work done."""
        before = self.points.items[self.points.count - 1]
        bend, after = self.loose.items[self.index], self.loose.items[self.index + 1]
        if self.trial < 0:
            self.legs_cost = self._cost(before, bend) + self._cost(bend, after)
            self.trial, self.stride = 0, self.step
        elif self.trial == (OUTWARD if self.costs.is_uniform else TRIAL_COUNT):
            self._finish_bend(before, bend, after)
            self.index, self.trial = self.index + 1, -1
        elif self._try_move(before, self._moved(before, bend, after), after):
            self.stride *= 2
        else:
            self.trial, self.stride = self.trial + 1, self.step
        return self._work_along(before, bend) + self._work_along(bend, after)

    @kernel(inline=True)
    def _moved(self, before: Vec, bend: Vec, after: Vec) -> Vec:
        back, onward = unit(sub(before, bend)), unit(sub(after, bend))
        direction = back if self.trial == TOWARD_BEFORE else onward
        if self.trial >= FIRST_AXIS:
            side = self.trial - FIRST_AXIS
            direction = Vec(self.table.dx[side], self.table.dy[side])
        elif self.trial >= INWARD:
            direction = scale(unit(add(back, onward)), 1 if self.trial == INWARD else -1)
        return along(bend, direction, self.stride)

    @kernel
    def _try_move(self, before: Vec, bend: Vec, after: Vec) -> Bool:
        if not is_in_sight(self.table, bend, bend, self.radius):
            return False
        cost = self._cost(before, bend) + self._cost(bend, after)
        if cost >= self.legs_cost * (1 - MIN_GAIN):
            return False
        if not (
            self._has_leg(bend, before, TOWARD_BEFORE) and self._has_leg(bend, after, TOWARD_AFTER)
        ):
            return False
        self.loose.items[self.index], self.legs_cost = bend, cost
        return True

    @kernel(inline=True)
    def _has_leg(self, bend: Vec, end: Vec, trial_along: i32) -> Bool:
        """Whether a moved bend sees one of its neighbours. It does if it slid toward that one."""
        has_slid: Bool = self.trial == trial_along and self.stride < distance(
            self.loose.items[self.index], end
        )
        return has_slid or self._is_clear(bend, end)

    @kernel
    def _finish_bend(self, before: Vec, bend: Vec, after: Vec) -> None:
        """Drop the bend, cut it in two, or keep it."""
        is_needless: Bool = self._cost(before, after) <= self.legs_cost * (1 + MIN_GAIN)
        if is_needless and self._is_clear(before, after):
            return
        back, onward = unit(sub(before, bend)), unit(sub(after, bend))
        cut = min(self.step, distance(before, bend) / 2, distance(bend, after) / 2)
        first, second = along(bend, back, cut), along(bend, onward, cut)
        is_cut: Bool = (
            -dot(back, onward) < MIN_CUT_TURN_COS
            and self._cost(first, second) + MIN_GAIN * self.legs_cost
            < self._cost(first, bend) + self._cost(bend, second)
            and self._is_clear(first, second)
        )
        if is_cut:
            self._keep(first)
        self._keep(second if is_cut else bend)

    @kernel
    def _keep(self, point: Vec) -> None:
        self.cost += self._cost(self.points.items[self.points.count - 1], point)
        self.points.push(point)

    @kernel(inline=True)
    def _cost(self, start: Vec, end: Vec) -> f64:
        return cost_of_line(self.table, self.costs, start, end)

    @kernel(inline=True)
    def _is_clear(self, start: Vec, end: Vec) -> Bool:
        return is_in_sight(self.table, start, end, self.radius)

    @kernel(inline=True)
    def _work_along(self, start: Vec, end: Vec) -> i64:
        return 1 + cython.cast(i64, distance(start, end) / self.table.size) // CELLS_PER_WORK
