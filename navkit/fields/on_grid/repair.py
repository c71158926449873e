"""Repairs a flood on a grid, outward from the cells that have changed.

It ends where the costs come out as they were, and gives the same bits as a fresh flood. The rule is
that of Lifelong Planning A* (Koenig, Likhachev and Furcy, 2004).
"""

from navkit.fields.on_grid.cell_flood import BUCKETS_PER_STEP, MIN_RISE, CellFlood
from navkit.fields.records import CellLabel
from navkit.geometry.arrays import IntList, append_ints
from navkit.geometry.vectors import same
from navkit.grid.backend import GridBackend
from navkit.grid.costs import CellCosts
from navkit.map.backend import QueryFilter
from navkit.map.records import Location
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.search.heap import Heap

CELLS_COMPARED_PER_WORK: i64 = 8
# Once a repair has taken this share of what flooding did, a fresh flood is the better bet.
MAX_REPAIRED_SHARE = 0.5
MIN_CHECK_LIMIT: i64 = 4096
# Beyond this many levels, rounding can swallow a step.
MAX_REPAIRED_LEVELS = 2.0**44


@kernel
class RepairableCellFlood(CellFlood):
    edits_seen: i64  # the table's `edit_count` when the latest repair began
    edited_cells: IntList  # cells that have yet to be looked at
    former_rates: CellCosts
    uncompared: i64  # this many of the first cells may have had another rate there
    inconsistent: (
        Heap  # cells, by the lesser of the cost that they have and the one they are offered
    )
    is_repairing: Bool
    sources_found: i32  # again, while seeding for a repair
    check_count: i64  # how often it has weighed a cell since it was last in order
    has_failed: Bool

    def __init__(self, query_filter: QueryFilter, radius: f64) -> None:
        CellFlood.__init__(self, query_filter, radius)
        self.edited_cells, self.inconsistent = IntList(), Heap()

    @kernel(gil=True)
    def clear(self) -> None:
        CellFlood.clear(self)
        self.edits_seen, self.former_rates = self.table.edit_count, self.rates
        self.edited_cells.count = self.inconsistent.count = self.uncompared = 0
        self.is_repairing = self.has_failed = False

    @kernel(gil=True)
    def repair_limit(self) -> f64:
        backend: GridBackend
        rates: CellCosts
        backend, rates = GridBackend.backend_and_costs(self.query_filter)
        if self.has_gate or backend.own().links or rates.min_cost == 0:
            return -INFINITY
        step: f64 = rates.min_cost * backend.cell_table.size
        return MAX_REPAIRED_LEVELS * step / BUCKETS_PER_STEP

    @kernel(gil=True)
    def begin_repair(self) -> Bool:
        backend: GridBackend
        rates: CellCosts
        backend, rates = GridBackend.backend_and_costs(self.query_filter)
        log, first = self.table.edited_cells, self.table.first_edit_after(self.edits_seen)
        is_alike: Bool = backend.cell_table is self.table and rates.min_cost == self.least_rate
        if not is_alike or first < 0 or self.edited_cells.count > log.count:
            return False
        if rates is not self.rates:
            if self.uncompared > 0:
                return False
            self.former_rates, self.rates, self.uncompared = self.rates, rates, self.table.count()
        append_ints(self.edited_cells, log, first, log.count)
        self.check_count = self.check_count if self.is_repairing else 0
        self.edits_seen, self.is_repairing, self.sources_found = self.table.edit_count, True, 0
        # An empty queue has run on past the last level.
        self.queue.current = min(self.queue.current, self.queue.bucket_from(self.reached))
        return True

    @kernel
    def add_source(self, location: Location, cost: f64, link: i32) -> None:
        if not self.is_repairing:
            CellFlood.add_source(self, location, cost, link)
        elif self.sources_found < self.source_count:
            source = self.sources[self.sources_found]
            is_same: Bool = source.cell == location.cell and same(source.point, location.point)
            self.has_failed |= not (is_same and source.cost == cost)
            self.sources_found += 1
        else:
            self.has_failed = True

    @kernel(gil=True)
    def repair(self, budget: Budget) -> Bool:
        most = MIN_CHECK_LIMIT + MAX_REPAIRED_SHARE * self.work_done
        while self.is_repairing:
            if (
                self.has_failed
                or self.sources_found != self.source_count
                or self.check_count > most
            ):
                self.clear()
            elif budget.is_spent():
                return False
            else:
                before = self.check_count
                self._take_step()
                budget.spend(max(self.check_count - before, 1))
        return True

    @kernel
    def _take_step(self) -> None:
        # The flood may have stopped in the middle of the last level.
        unexpanded = self.pop_waiting(self.queue.bucket_from(self.reached))
        if unexpanded >= 0:
            self._check_neighbors(unexpanded, -INFINITY)
        elif self.edited_cells.count > 0:
            self._check_around(self.edited_cells.pop())
        elif self.uncompared > 0:
            self._compare_rates()
        elif self.inconsistent.count > 0:
            level = self.inconsistent.least_key()
            self._settle(self.inconsistent.pop(), level)
        else:
            self.is_repairing = False

    @kernel
    def _compare_rates(self) -> None:
        first = max(self.uncompared - CELLS_COMPARED_PER_WORK, 0)
        for cell in range(first, self.uncompared):
            if self.table.is_open[cell] and self.rates.of(cell) != self.former_rates.of(cell):
                self._check_around(cell)
        self.uncompared = first

    @kernel(inline=True)
    def _is_consistent(self, cell: i32, lead: CellLabel) -> Bool:
        is_same: Bool = lead.cost == self.cost_of(cell)
        return is_same and (lead.cost == INFINITY or lead.origin == self.source_of(cell))

    @kernel
    def _check_cell(self, cell: i32) -> None:
        lead, cost = self.best_offer(cell), self.cost_of(cell)
        self.check_count += 1
        self.has_failed |= min(lead.cost, cost) <= self.max_start_cost
        if not self._is_consistent(cell, lead):
            self.inconsistent.push(min(lead.cost, cost), cell)

    @kernel(inline=True)
    def _check_around(self, cell: i32) -> None:
        self._check_cell(cell)
        self._check_neighbors(cell, -INFINITY)

    @kernel(inline=True)
    def _check_neighbors(self, cell: i32, level: f64) -> None:
        for direction in range(8):
            other = cell + self.table.offsets[direction]
            if self.table.is_open[other] and self.cost_of(other) > level:
                self._check_cell(other)

    @kernel
    def _settle(self, cell: i32, level: f64) -> None:
        """All costs below the level are right."""
        lead, cost = self.best_offer(cell), self.cost_of(cell)
        self.check_count += 1
        if self._is_consistent(cell, lead):
            return
        if min(lead.cost, cost) > level:
            self.inconsistent.push(min(lead.cost, cost), cell)
            return
        beyond_effect = level + MIN_RISE * self.least_rate * self.table.size
        if lead.cost < beyond_effect:
            self.write(cell, lead.cost, lead.origin)
            if lead.cost >= self.reached:
                self.enqueue(cell, lead.cost)
        else:
            self.write(cell, INFINITY, 0)
            self._check_cell(cell)
        self._check_neighbors(cell, beyond_effect)
