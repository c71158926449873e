"""Repairing the costs on a grid, outward from the cells that have changed.

The rule is that of Lifelong Planning A* (Koenig, Likhachev and Furcy, 2004), without a heuristic: a
cell is inconsistent if its cost differs from the best that its neighbours offer. The repair ends
where costs come out as they were, and gives the same bits as a fresh flood.
"""

from navkit.fields.on_grid.solver import MIN_LINK_RISE, MIN_RISE, CellLabel, CellSolver
from navkit.fields.on_grid.sources import END_OF_LIST, CellEntry, CellEntryArray, Sources
from navkit.geometry.arrays import IntList, append_ints, zeroed
from navkit.grid.cells import CellTable
from navkit.grid.costs import CellCosts
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.search.heap import Heap

# A repair gives up once it has checked this share of what flooding took, plus the minimum below. A
# fresh flood is then the better bet.
MAX_REPAIRED_SHARE = 0.5
MIN_CHECK_LIMIT: i64 = 4096
STARTS_PER_STEP = 16  # most are as they were, which is quickly seen


@kernel
class CellRepair:
    """The repairs of one solver. Further edits may come before a repair has ended.

    The sources are placed again for each repair, so the old and the new start cells are checked.
    """

    solver: CellSolver
    sources: Sources
    table: CellTable
    reached: f64  # the flood's level. Dearer cells are only queued, for the flood to expand
    edits_seen: i64  # the log's `count` when the latest repair began
    edited_cells: IntList  # those that have yet to be checked
    old_starts: CellEntryArray  # likewise
    old_start_count: i32
    starts_checked: i32  # how many of the new ones have been
    links_checked: i32
    # Cells, and the complements of links' sources, by the lesser of their cost and best offer.
    inconsistent: Heap
    is_repairing: Bool
    check_count: i64  # how often a cell has been checked since all were last consistent
    has_failed: Bool  # the flood must be cleared

    def __init__(self, solver: CellSolver) -> None:
        self.solver, self.sources, self.table = solver, solver.sources, solver.table
        self.edits_seen, self.old_starts = self.table.log.count, zeroed("CellEntry", 2)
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
        self._take_old_starts()
        self.check_count = self.check_count if self.is_repairing else 0
        self.edits_seen, self.is_repairing, self.reached = table.log.count, True, reached
        # A queue that ran empty has gone past the last level.
        self.solver.queue.current = min(
            self.solver.queue.current, self.solver.queue.bucket_from(self.reached)
        )
        return True

    @kernel(gil=True)
    def _take_old_starts(self) -> None:
        """Empty the sources. During a repair, no cell has changed until all starts are checked."""
        starts = self.sources.starts
        if self.old_start_count == 0:
            self.old_starts, starts.entries = starts.entries.base, self.old_starts.base
            self.old_start_count = starts.count
        self.sources.clear()
        self.starts_checked = self.links_checked = 0

    @kernel
    def run(self, fresh_work: i64, budget: Budget) -> Bool:
        """Go on. Returns whether it has ended, which it may have done by failing."""
        max_checks = MIN_CHECK_LIMIT + MAX_REPAIRED_SHARE * fresh_work
        while self.is_repairing:
            self.has_failed = self.check_count > max_checks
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
        elif self.old_start_count > 0:
            for _ in range(min(STARTS_PER_STEP, self.old_start_count)):
                self.old_start_count -= 1
                self._check_start(self.old_starts[self.old_start_count])
        elif self.starts_checked < self.sources.starts.count:
            for _ in range(min(STARTS_PER_STEP, self.sources.starts.count - self.starts_checked)):
                self._check_start(self.sources.starts.entries[self.starts_checked])
                self.starts_checked += 1
        elif self.links_checked < self.sources.landings.count:
            self._check_link(self.sources.landings.entries[self.links_checked].source_index)
            self.links_checked += 1
        elif self.edited_cells.count > 0:
            self._check_around(self.edited_cells.pop())
        elif self.inconsistent.count > 0:
            level = self.inconsistent.least_key()
            node = self.inconsistent.pop()
            if node >= 0:
                self._settle(node, level)
            else:
                self._settle_link(~node, level)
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
        """Queue a cell if it is inconsistent."""
        label, cost = self.solver.best_offer(cell, self.reached), self.solver.cost_of(cell)
        self.check_count += 1
        if not self._is_consistent(cell, label):
            self.inconsistent.push(min(label.cost, cost), cell)

    @kernel
    def _check_start(self, start: CellEntry) -> None:
        """Check a cell that may have gained or lost a source's offer, unless that cannot matter."""
        offer = self.solver.start_offer(start.cell)
        may_have_lost: Bool = self.solver.source_of(start.cell) == start.source_index
        may_gain: Bool = offer.cost <= self.solver.cost_of(start.cell)
        if (may_have_lost or may_gain) and not self._is_consistent(start.cell, offer):
            self._check_cell(start.cell)

    @kernel(inline=True)
    def _link_offer(self, source_index: i32) -> f64:
        link = self.sources.items[source_index]
        is_reached: Bool = self.solver.cost_of(link.landing.cell) < self.reached
        return self.solver.cost_over(link) if is_reached else INFINITY

    @kernel
    def _check_link(self, source_index: i32) -> None:
        offer, cost = self._link_offer(source_index), self.sources.items[source_index].cost
        if offer != cost:
            self.inconsistent.push(min(offer, cost), ~source_index)

    @kernel(inline=True)
    def _check_links_to(self, cell: i32) -> None:
        entry = self.sources.landings.first(cell)
        while entry != END_OF_LIST:
            self._check_link(self.sources.landings.entries[entry].source_index)
            entry = self.sources.landings.entries[entry].following

    @kernel(inline=True)
    def _beyond_effect(self, level: f64) -> f64:
        """No change at this level or above can alter an offer that is below the result."""
        rise = MIN_LINK_RISE if self.sources.landings.count > 0 else MIN_RISE
        return level + rise * self.solver.min_rate * self.table.size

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
        beyond_effect = self._beyond_effect(level)
        if label.cost < beyond_effect:
            self.solver.write(cell, label.cost, label.source_index)
            if label.cost >= self.reached:
                self.solver.enqueue(cell, label.cost)
        else:
            self.solver.write(cell, INFINITY, 0)
            self._check_cell(cell)
        self._check_neighbors(cell, beyond_effect)
        if self.sources.landings.count > 0:
            self._check_links_to(cell)
            for side in range(4 if self.table.is_open[cell] else 0):  # it shapes their slopes
                self._check_links_to(cell + self.table.offsets[side])

    @kernel
    def _settle_link(self, source_index: i32, level: f64) -> None:
        """The same for a link."""
        if not self.sources.is_placed(source_index):
            return  # it was queued before the latest edit
        offer, link = self._link_offer(source_index), self.sources.items[source_index]
        if offer == link.cost:
            return
        if min(offer, link.cost) <= level:
            is_final: Bool = offer < self._beyond_effect(level)
            self.sources.items[source_index].cost = offer if is_final else INFINITY
            for entry in range(link.first_start, link.stop_start):
                self._check_start(self.sources.starts.entries[entry])
            self.check_count += (link.stop_start - link.first_start) // STARTS_PER_STEP
        self._check_link(source_index)
