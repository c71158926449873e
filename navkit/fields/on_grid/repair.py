"""Repairing the costs on a grid, outward from the cells that have changed.

The rule is that of Lifelong Planning A* (Koenig, Likhachev and Furcy, 2004), without a heuristic: a
cell is inconsistent if its cost differs from the best that its neighbours offer. The repair ends
where costs come out as they were, and gives the same bits as a fresh flood.
"""

from navkit.fields.on_grid.solver import MIN_RISE, CellLabel, CellSolver
from navkit.geometry.arrays import IntList, append_ints
from navkit.geometry.vectors import same
from navkit.grid.cells import CellTable
from navkit.grid.costs import CellCosts
from navkit.map.records import Location
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.search.heap import Heap

# A repair gives up once it has checked this share of what flooding took, plus the minimum below. A
# fresh flood is then the better bet.
MAX_REPAIRED_SHARE = 0.5
MIN_CHECK_LIMIT: i64 = 4096


@kernel
class CellRepair:
    """The repairs of one solver. Further edits may come before a repair has ended."""

    solver: CellSolver
    table: CellTable
    reached: f64  # the flood's level. Dearer cells are only queued, for the flood to expand
    edits_seen: i64  # the log's `count` when the latest repair began
    edited_cells: IntList  # those that have yet to be checked
    inconsistent: Heap  # cells, keyed by the lesser of their cost and their best offer
    is_repairing: Bool
    sources_found: i32  # how many have been placed again since the repair began
    check_count: i64  # how often a cell has been checked since all were last consistent
    has_failed: Bool  # the flood must be cleared

    def __init__(self, solver: CellSolver) -> None:
        self.solver, self.table = solver, solver.table
        self.edits_seen = self.table.log.count
        self.edited_cells, self.inconsistent = IntList(), Heap()

    @kernel(gil=True)
    def begin(self, table: CellTable, rates: CellCosts, reached: f64) -> Bool:
        """Take in the latest edits and the new rates. Returns false if they cannot be repaired."""
        log, first = table.log.cells, table.log.first_after(self.edits_seen)
        if (
            rates.min_cost != self.solver.min_rate
            or first < 0
            or self.edited_cells.count > log.count
        ):
            return False
        self.table = table
        self.solver.set_filter(table, rates)
        append_ints(self.edited_cells, log, first, log.count)
        self.check_count = self.check_count if self.is_repairing else 0
        self.edits_seen, self.is_repairing, self.sources_found = table.log.count, True, 0
        self.reached = reached
        # A queue that ran empty has gone past the last level.
        self.solver.queue.current = min(
            self.solver.queue.current, self.solver.queue.bucket_from(self.reached)
        )
        return True

    @kernel
    def confirm_source(self, location: Location, cost: f64) -> None:
        """Take the next source as it is placed again. If any has moved, the repair fails."""
        if self.sources_found < self.solver.source_count:
            source = self.solver.sources[self.sources_found]
            is_same: Bool = source.cell == location.cell and same(source.point, location.point)
            self.has_failed |= not (is_same and source.cost == cost)
            self.sources_found += 1
        else:
            self.has_failed = True

    @kernel
    def run(self, fresh_work: i64, budget: Budget) -> Bool:
        """Go on. Returns whether it has ended, which it may have done by failing."""
        max_checks = MIN_CHECK_LIMIT + MAX_REPAIRED_SHARE * fresh_work
        while self.is_repairing:
            self.has_failed |= self.sources_found != self.solver.source_count
            self.has_failed |= self.check_count > max_checks
            if self.has_failed:
                break
            if budget.is_spent():
                return False
            before = self.check_count
            self._take_step()
            budget.spend(max(self.check_count - before, 1))
        return True

    @kernel
    def _take_step(self) -> None:
        # The flood may have stopped in the middle of the last level.
        unexpanded = self.solver.pop_waiting(self.solver.queue.bucket_from(self.reached))
        if unexpanded >= 0:
            self._check_neighbors(unexpanded, -INFINITY)
        elif self.edited_cells.count > 0:
            self._check_around(self.edited_cells.pop())
        elif self.inconsistent.count > 0:
            level = self.inconsistent.least_key()
            self._settle(self.inconsistent.pop(), level)
        else:
            self.is_repairing = False

    @kernel(inline=True)
    def _is_consistent(self, cell: i32, label: CellLabel) -> Bool:
        is_same: Bool = label.cost == self.solver.cost_of(cell)
        return is_same and (
            label.cost == INFINITY or label.source_index == self.solver.source_of(cell)
        )

    @kernel
    def _check_cell(self, cell: i32) -> None:
        """Queue a cell if it is inconsistent. The costs set by a source cannot be repaired."""
        label, cost = self.solver.best_offer(cell, self.reached), self.solver.cost_of(cell)
        self.check_count += 1
        self.has_failed |= min(label.cost, cost) <= self.solver.max_start_cost
        if not self._is_consistent(cell, label):
            self.inconsistent.push(min(label.cost, cost), cell)

    @kernel(inline=True)
    def _check_around(self, cell: i32) -> None:
        """Check the cells whose best offers an edit of this one can change."""
        reach = 1 if self.solver.clearance is None else self.solver.clearance.margin + 2
        coords = self.table.coords(cell)
        first = self.table.coords_at(coords.x - reach, coords.y - reach)
        last = self.table.coords_at(coords.x + reach, coords.y + reach)
        for y in range(first.y, last.y + 1):
            for other in range(y * self.table.stride + first.x, y * self.table.stride + last.x + 1):
                if other == cell or self.table.is_open[other]:
                    self._check_cell(other)

    @kernel(inline=True)
    def _check_neighbors(self, cell: i32, level: f64) -> None:
        """Check those of a cell's open neighbours that cost more than the level."""
        for direction in range(8):
            other = cell + self.table.offsets[direction]
            if self.table.is_open[other] and self.solver.cost_of(other) > level:
                self._check_cell(other)

    @kernel
    def _settle(self, cell: i32, level: f64) -> None:
        """Make a cell consistent, or unreached for now. All costs below the level are right."""
        label, cost = self.solver.best_offer(cell, self.reached), self.solver.cost_of(cell)
        self.check_count += 1
        if self._is_consistent(cell, label):
            return
        if min(label.cost, cost) > level:
            self.inconsistent.push(min(label.cost, cost), cell)
            return
        beyond_effect = level + MIN_RISE * self.solver.min_rate * self.table.size
        if label.cost < beyond_effect:
            self.solver.write(cell, label.cost, label.source_index)
            if label.cost >= self.reached:
                self.solver.enqueue(cell, label.cost)
        else:
            self.solver.write(cell, INFINITY, 0)
            self._check_cell(cell)
        self._check_neighbors(cell, beyond_effect)
