"""What the fields on a grid share: a cost for each cell, and a flood in nearly that order."""

import math
from typing import Any

import cython
import numpy as np

from navkit.fields.field import Field
from navkit.fields.records import CellLabel, Gate, Source, SourceArray
from navkit.geometry.arrays import IntList, zeroed
from navkit.geometry.hashing import float_from_bits, float_to_bits
from navkit.geometry.records import Vec
from navkit.geometry.vectors import orient, segment_distance_squared
from navkit.grid.backend import GridBackend
from navkit.grid.cells import CellTable
from navkit.grid.costs import CellCosts
from navkit.grid.records import Coords
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import Location
from navkit.native import (
    INFINITY,
    Bool,
    Bytes,
    Ints,
    Words,
    f64,
    fabs,
    i32,
    i64,
    kernel,
    reserve,
    u64,
)
from navkit.scheduler.budget import Budget
from navkit.search.bucket_queues import BucketQueue

BUCKETS_PER_STEP = 8.0  # or up to twice as many
FRONT_DEPTH = 2.0  # in steps: costs this near to the front may still fall
GATE_THICKNESS = 1.01  # in cells: no step gets over it
# In steps: a cell costs at least this much more than those that its cost follows from. That is
# several buckets, so their rough order gives the same bits as an exact one would.
MIN_RISE = 0.7
FREE_RATE = 1e-9  # for cells that cost nothing, which still need a slope
INFINITY_BITS: u64 = 0x7FF0000000000000
WAITING_BIT: u64 = 0x8000000000000000


@kernel(gil=True)
def level_width(step: f64) -> f64:
    """The greatest power of two that is narrow enough."""
    return math.ldexp(0.5, math.frexp(step / BUCKETS_PER_STEP)[1])


@kernel
class CellFlood(Field):
    """A subclass supplies `start_source`, `expand`, `best_offer` and `sample`."""

    table: CellTable
    rates: CellCosts
    least_rate: f64
    max_start_cost: f64  # no dearer cell was offered a cost straight from a source
    is_open: Bytes  # the table's own, unless there is a gate
    # Each cost's bits, flipped where infinity's are set. Fresh memory then reads as unreached, so
    # a field pays only for the pages that it spreads over. The sign is set while a cell waits.
    coded_costs: Words
    queue: BucketQueue
    sources: SourceArray
    source_count: i32
    has_many_sources: Bool  # not with one source
    cell_sources: Ints  # by cell, the source that it leads to
    landings: Ints  # by cell, one more than the first stop that lands there; only with stops

    @kernel(gil=True)
    def clear(self) -> None:
        Field.clear(self)
        backend: GridBackend
        backend, self.rates = GridBackend.backend_and_costs(self.query_filter)
        self.table, self.is_open = backend.cell_table, backend.cell_table.is_open
        self.coded_costs = zeroed("u64", self.table.count())
        self.sources, self.source_count, self.max_start_cost = zeroed("Source", 4), 0, 0
        self.least_rate = self.rates.min_cost or FREE_RATE
        self.depth = FRONT_DEPTH * self.least_rate * self.table.size
        self.queue = BucketQueue(
            level_width(self.least_rate * self.table.size),
            self.table.stride + self.table.height | 16,
        )
        self.has_many_sources = self.goals.shape[0] + len(self.links) > 1
        self.cell_sources = zeroed("i32", self.table.count() if self.has_many_sources else 1)
        self.landings = zeroed("i32", self.table.count() if self.links else 1)
        if self.has_gate:
            self._shut_gate(self.goals[0].point, self.gate)

    @kernel(gil=True)
    def _shut_gate(self, goal: Vec, gate: Gate) -> None:
        self.is_open = self.is_open.base.copy()
        a, b = self.table.to_cell_space(gate.start), self.table.to_cell_space(gate.end)
        beyond = orient(a, b, self.table.to_cell_space(goal))  # the queue's own side stays open
        first = self.table.coords_at(min(a.x, b.x) - 1, min(a.y, b.y) - 1)
        last = self.table.coords_at(max(a.x, b.x) + 1, max(a.y, b.y) + 1)
        for y in range(first.y, last.y + 1):
            for x in range(first.x, last.x + 1):
                center = Vec(x + 0.5, y + 0.5)
                squared = segment_distance_squared(a, b, center)
                if orient(a, b, center) * beyond >= 0 and squared < GATE_THICKNESS * GATE_THICKNESS:
                    self.is_open[self.table.cell(Coords(x, y))] = False

    @property
    def estimated_bytes(self) -> int:
        arrays = [
            self.coded_costs.base,
            self.cell_sources.base,
            self.landings.base,
            self.queue.nodes.base,
        ]
        return int(np.sum([array.nbytes for array in arrays]))

    def cell_costs(self) -> Any:
        return self._padded_costs()[1 : self.table.height - 1, 1 : self.table.stride - 1].copy()

    def _padded_costs(self) -> Any:
        costs = np.abs((self.coded_costs.base ^ np.uint64(INFINITY_BITS)).view(np.float64))
        return np.where(costs < self.known, costs, np.inf).reshape(self.table.height, -1)

    def flee_candidates(self) -> Any:
        """The centres of the cells from which no step to the side leads further away."""
        costs = np.nan_to_num(self._padded_costs(), posinf=-1).reshape(-1)
        is_peak = costs >= 0
        for side in range(4):
            is_peak &= costs >= np.roll(costs, self.table.offsets[side])
        rows, columns = np.divmod(np.flatnonzero(is_peak), self.table.stride)
        return self.centers(rows - 1, columns - 1)

    def centers(self, rows: Any, columns: Any) -> Any:
        origin = self.table.origin
        return (np.column_stack([columns, rows]) + 0.5) * self.table.size + (origin.x, origin.y)

    @kernel(inline=True)
    def rate_of(self, cell: i64) -> f64:
        return (
            self.least_rate if self.rates.is_uniform else max(self.rates.of(cell), self.least_rate)
        )

    @kernel(inline=True)
    def cost_of(self, cell: i64) -> f64:
        return fabs(float_from_bits(self.coded_costs[cell] ^ INFINITY_BITS))

    @kernel(inline=True)
    def source_of(self, cell: i64) -> i32:
        return self.cell_sources[cell] if self.has_many_sources else 0

    @kernel(inline=True)
    def write(self, cell: i64, cost: f64, origin: i32) -> None:
        self.coded_costs[cell] = float_to_bits(cost) ^ INFINITY_BITS
        if self.has_many_sources:
            self.cell_sources[cell] = origin

    @kernel(inline=True)
    def enqueue(self, cell: i64, cost: f64) -> None:
        self.coded_costs[cell] |= WAITING_BIT
        self.queue.push(cost, cell)

    @kernel(inline=True)
    def pop_waiting(self, stop: i64) -> i32:
        """A cell that waits before that bucket, or -1. Each is due once for each cost it has."""
        while True:
            cell = self.queue.pop(stop)
            if cell < 0:
                return cell
            is_waiting: Bool = self.coded_costs[cell] & WAITING_BIT != 0
            if is_waiting and self.queue.bucket_of(self.cost_of(cell)) <= self.queue.current:
                self.coded_costs[cell] ^= WAITING_BIT
                return cell

    @kernel(inline=True)
    def reach(self, cell: i64, cost: f64, origin: i32) -> None:
        """Of equal ways, the earliest source's counts, so the order of offers does not matter."""
        if cost < self.cost_of(cell):
            self.write(cell, cost, origin)
            self.enqueue(cell, cost)
        elif self.has_many_sources and cost == self.cost_of(cell):
            self.cell_sources[cell] = min(self.cell_sources[cell], origin)

    @kernel
    def best_offer(self, cell: i32) -> CellLabel:
        """The least that its settled neighbours offer it."""
        return CellLabel(INFINITY, 0)

    @kernel(inline=True)
    def better_label(self, lead: CellLabel, cost: f64, neighbor: i64) -> CellLabel:
        origin = self.source_of(neighbor)
        is_better: Bool = cost < lead.cost or (cost == lead.cost and origin < lead.origin)
        return (
            CellLabel(cost, origin) if is_better and self.cost_of(neighbor) < self.reached else lead
        )

    @kernel
    def add_source(self, location: Location, cost: f64, link: i32) -> None:
        reserve(self.sources, self.source_count + 1)
        self.sources[self.source_count] = Source(location.point, cost, location.cell, link)
        self.source_count += 1
        self.start_source(self.source_count - 1)

    @kernel
    def start_source(self, origin: i32) -> None:
        """Lower the first cells of a new source."""

    @kernel
    def cost_from(self, location: Location) -> f64:
        return self.cost_of(location.cell)

    @kernel
    def cost(self, location: Location, wall_query: WallQuery, scratch: IntList) -> f64:
        return self.settled_cost(location)

    @kernel(inline=True)
    def settled_cost(self, location: Location) -> f64:
        """What unsettled cells hold depends on the order in which the last level was taken."""
        return self.cost_from(location) if self.cost_of(location.cell) < self.known else INFINITY

    @kernel(gil=True)
    def watch(self, stop: i32) -> None:
        cell = self.stops.items[stop].landing.cell
        self.stops.items[stop].origin, self.landings[cell] = self.landings[cell], stop + 1

    @kernel
    def expand(self, cell: i64) -> None:
        """Make offers to its neighbours."""

    @kernel
    def level_at_or_above(self, cost: f64) -> f64:
        return max(self.queue.bucket_from(cost) * self.queue.width, cost) if cost > 0 else cost

    @kernel
    def flood(self, limit: f64, budget: Budget) -> Bool:
        stop, count = self.queue.bucket_from(limit), max(budget.work_left, 0)
        for done in range(count):
            cell = self.pop_waiting(stop)
            if cell < 0:
                budget.spend(done)
                return True
            self.note_settled(self.queue.level())
            if self.stops.count > 0 and self.landings[cell] != 0:
                self._cross_links(cell)
            self.expand(cell)
        budget.spend(count)
        return False

    @kernel
    def _cross_links(self, cell: i32) -> None:
        index: i32 = self.landings[cell] - 1
        while index >= 0:
            stop = cython.address(self.stops.items[index])
            if self.relax_link(
                index, self.cost_from(stop.landing), self.sources[self.source_of(cell)].link
            ):
                self.add_source(stop.entrance, stop.cost, index)
            index = stop.origin - 1
