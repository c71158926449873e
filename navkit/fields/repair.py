"""Repairs a flood on a grid, outward from the cells that have changed.

It ends where the costs come out as they were, and gives the same bits as a fresh flood. The rule is
that of Lifelong Planning A* (Koenig, Likhachev and Furcy, 2004).
"""

from navkit.fields.cell_field import BUCKETS_A_STEP, LEAST_RISE, CellField
from navkit.fields.records import Lead
from navkit.geometry.arrays import IntList, append_ints
from navkit.geometry.vectors import same
from navkit.grid.cells import CellCosts
from navkit.grid.ground import GridGround
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.search.heap import Heap
from navkit.space.ground import Tariff
from navkit.space.records import Spot

CELLS_COMPARED_PER_WORK: i64 = 8
# Once a repair has taken this share of what flooding did, a fresh flood is the better bet.
MOST_REPAIRED_SHARE = 0.5
FEWEST_DOUBTS: i64 = 4096
# Beyond this many levels, rounding can swallow a step.
MOST_REPAIRED_LEVELS = 2.0**44


@kernel
class MendableCells(CellField):
    edits_seen: i64  # the table's `edit_count` when the latest repair began
    edited: IntList  # cells that have yet to be looked at
    former_rates: CellCosts
    uncompared: i64  # this many of the first cells may have had another rate there
    doubtful: Heap  # cells, by the lesser of the cost that they have and the one they are offered
    is_repairing: Bool
    sources_found: i32  # again, while seeding for a repair
    doubts: i64  # how often it has weighed a cell since it was last in order
    has_failed: Bool

    def __init__(self, tariff: Tariff, radius: f64) -> None:
        CellField.__init__(self, tariff, radius)
        self.edited, self.doubtful = IntList(), Heap()

    @kernel(gil=True)
    def clear(self) -> None:
        CellField.clear(self)
        self.edits_seen, self.former_rates = self.table.edit_count, self.rates
        self.edited.count = self.doubtful.count = self.uncompared = 0
        self.is_repairing = self.has_failed = False

    @kernel(gil=True)
    def repairable_below(self) -> f64:
        ground: GridGround
        rates: CellCosts
        ground, rates = GridGround.parts_of(self.tariff)
        if self.has_gate or ground.own().links or rates.least == 0:
            return -INFINITY
        step: f64 = rates.least * ground.cells_table.size
        return MOST_REPAIRED_LEVELS * step / BUCKETS_A_STEP

    @kernel(gil=True)
    def begin_repair(self) -> Bool:
        ground: GridGround
        rates: CellCosts
        ground, rates = GridGround.parts_of(self.tariff)
        log, first = self.table.edited, self.table.first_edit_after(self.edits_seen)
        is_alike: Bool = ground.cells_table is self.table and rates.least == self.least_rate
        if not is_alike or first < 0 or self.edited.count > log.count:
            return False
        if rates is not self.rates:
            if self.uncompared > 0:
                return False
            self.former_rates, self.rates, self.uncompared = self.rates, rates, self.table.count()
        append_ints(self.edited, log, first, log.count)
        self.doubts = self.doubts if self.is_repairing else 0
        self.edits_seen, self.is_repairing, self.sources_found = self.table.edit_count, True, 0
        # An empty queue has run on past the last level.
        self.queue.current = min(self.queue.current, self.queue.bucket_from(self.reached))
        return True

    @kernel
    def add_source(self, spot: Spot, cost: f64, link: i32) -> None:
        if not self.is_repairing:
            CellField.add_source(self, spot, cost, link)
        elif self.sources_found < self.source_count:
            source = self.sources[self.sources_found]
            is_same: Bool = source.cell == spot.cell and same(source.point, spot.point)
            self.has_failed |= not (is_same and source.cost == cost)
            self.sources_found += 1
        else:
            self.has_failed = True

    @kernel(gil=True)
    def repair(self, budget: Budget) -> Bool:
        most = FEWEST_DOUBTS + MOST_REPAIRED_SHARE * self.work_done
        while self.is_repairing:
            if self.has_failed or self.sources_found != self.source_count or self.doubts > most:
                self.clear()
            elif budget.is_spent():
                return False
            else:
                before = self.doubts
                self._take_step()
                budget.spend(max(self.doubts - before, 1))
        return True

    @kernel
    def _take_step(self) -> None:
        # The flood may have stopped in the middle of the last level.
        unexpanded = self.next_due(self.queue.bucket_from(self.reached))
        if unexpanded >= 0:
            self._doubt_neighbors(unexpanded, -INFINITY)
        elif self.edited.count > 0:
            self._doubt_round(self.edited.pop())
        elif self.uncompared > 0:
            self._compare_rates()
        elif self.doubtful.count > 0:
            level = self.doubtful.least_key()
            self._settle(self.doubtful.pop(), level)
        else:
            self.is_repairing = False

    @kernel
    def _compare_rates(self) -> None:
        first = max(self.uncompared - CELLS_COMPARED_PER_WORK, 0)
        for cell in range(first, self.uncompared):
            if self.table.is_open[cell] and self.rates.of(cell) != self.former_rates.of(cell):
                self._doubt_round(cell)
        self.uncompared = first

    @kernel(inline=True)
    def _is_right(self, cell: i32, lead: Lead) -> Bool:
        is_same: Bool = lead.cost == self.cost_of(cell)
        return is_same and (lead.cost == INFINITY or lead.origin == self.origin_of(cell))

    @kernel
    def _doubt(self, cell: i32) -> None:
        lead, cost = self.best_way(cell), self.cost_of(cell)
        self.doubts += 1
        self.has_failed |= min(lead.cost, cost) <= self.planted
        if not self._is_right(cell, lead):
            self.doubtful.push(min(lead.cost, cost), cell)

    @kernel(inline=True)
    def _doubt_round(self, cell: i32) -> None:
        self._doubt(cell)
        self._doubt_neighbors(cell, -INFINITY)

    @kernel(inline=True)
    def _doubt_neighbors(self, cell: i32, level: f64) -> None:
        for direction in range(8):
            other = cell + self.table.offsets[direction]
            if self.table.is_open[other] and self.cost_of(other) > level:
                self._doubt(other)

    @kernel
    def _settle(self, cell: i32, level: f64) -> None:
        """All costs below the level are right."""
        lead, cost = self.best_way(cell), self.cost_of(cell)
        self.doubts += 1
        if self._is_right(cell, lead):
            return
        if min(lead.cost, cost) > level:
            self.doubtful.push(min(lead.cost, cost), cell)
            return
        beyond_effect = level + LEAST_RISE * self.least_rate * self.table.size
        if lead.cost < beyond_effect:
            self.write(cell, lead.cost, lead.origin)
            if lead.cost >= self.reached:
                self.enqueue(cell, lead.cost)
        else:
            self.write(cell, INFINITY, 0)
            self._doubt(cell)
        self._doubt_neighbors(cell, beyond_effect)
