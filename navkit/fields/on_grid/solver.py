"""What the two solvers on a grid share: a cost for each cell, and the queue of cells to expand.

The queue is a ring of buckets (Dial, 1969), which keeps only a rough order. Each bucket is one
level of the flood.
"""

import math

import numpy as np

from navkit.fields.flood import no_sample
from navkit.fields.on_grid.sources import END_OF_LIST, Source, Sources
from navkit.fields.records import FlowSample, Gate
from navkit.geometry.arguments import FloatArray
from navkit.geometry.arrays import zeroed
from navkit.geometry.hashing import float_from_bits, float_to_bits
from navkit.geometry.records import Vec
from navkit.geometry.scratch import untouched
from navkit.geometry.vectors import orient, segment_distance_squared
from navkit.grid.backend import GridBackend
from navkit.grid.cells import CellTable
from navkit.grid.clearance import Clearance
from navkit.grid.costs import CellCosts
from navkit.grid.records import STRAIGHT_MOVES, Coords
from navkit.map.records import Location
from navkit.native import (
    INFINITY,
    Bool,
    Bytes,
    IntLanes,
    Ints,
    Struct,
    Words,
    f64,
    fabs,
    i32,
    i64,
    kernel,
    u64,
)
from navkit.search.bucket_queues import BucketQueue

BUCKETS_PER_STEP = 8.0  # to the cost of the cheapest step; rounding can double it
MAX_BATCH = 128
GATE_THICKNESS = 1.01  # in cells: thick enough that no step gets over it
# In steps: a cell costs at least this much more than those that its cost follows from. That is
# several buckets, so their rough order gives the same bits as an exact order would.
MIN_RISE = 0.7
# In steps: the same for a link's source and its landing. It is still a whole bucket.
MIN_LINK_RISE = 0.125
FREE_RATE = 1e-9  # stands in for a cost of 0, since a field needs a slope everywhere
INFINITY_BITS: u64 = 0x7FF0000000000000  # see `CellSolver.coded_costs`
WAITING_BIT: u64 = 0x8000000000000000


class CellLabel(Struct):
    """A cell's cost, and the source that its way ends at."""

    cost: f64
    source_index: i32


@kernel(gil=True)
def level_width(step: f64) -> f64:
    """The width of a bucket: the greatest power of two that is narrow enough."""
    return math.ldexp(0.5, math.frexp(step / BUCKETS_PER_STEP)[1])


@kernel
class CellSolver:
    """The costs of the cells, and the rule by which each follows from its neighbours'.

    A subclass supplies the rule, as the methods from `list_starts` on.
    """

    table: CellTable
    rates: CellCosts  # what each cell costs for a unit of length
    radius: f64  # the body's, in map units
    min_rate: f64  # the least of the rates; above 0
    clearance: Clearance  # None unless the body is wider than a cell
    is_plain: Bool  # the table's own neighbours are the way on: nothing is forbidden or shut
    is_shut: Bytes  # by cell: whether a gate closes it; empty without a gate
    # By cell: the bits of its cost, XOR those of infinity. Zeroed memory then reads as unreached,
    # so a field pays only for the pages that it spreads over. The sign bit is set while the cell
    # waits in the queue.
    coded_costs: Words
    queue: BucketQueue
    batch: IntLanes  # cells of one bucket. Taking each on its own is a fifth slower
    batch_count: i32
    sources: Sources
    has_many_sources: Bool  # otherwise `cell_sources` is not kept
    cell_sources: Ints  # by cell: the index of the source that its way ends at

    def __init__(self, backend: GridBackend, rates: CellCosts, radius: f64) -> None:
        table = backend.cell_table
        self.radius, self.is_shut = radius, zeroed("u8", 0)
        if table.is_wide(radius):
            self.clearance = Clearance(table, backend.tolerance)
            self.clearance.set_radius(radius)
        self.set_filter(table, rates)
        self.min_rate = rates.min_cost or FREE_RATE
        self.coded_costs = untouched("u64", table.count())
        capacity = table.stride + table.height | 16
        self.queue = BucketQueue(level_width(self.min_rate * table.size), capacity)
        self.sources, self.cell_sources = Sources(table.count()), untouched("i32", table.count())

    @kernel(gil=True)
    def set_filter(self, table: CellTable, rates: CellCosts) -> None:
        """Read the cells through these, which may differ from the last only in edited cells."""
        self.table, self.rates = table, rates
        self.is_plain = not table.is_view and self.clearance is None
        if self.clearance is not None:
            self.clearance.table = table

    @kernel(inline=True)
    def exits(self, cell: i64) -> i32:
        """The sides by which the body can leave a cell, as the lowest four bits."""
        return self.table.open_neighbors[cell] if self.is_plain else self._own_exits(cell)

    @kernel
    def _own_exits(self, cell: i64) -> i32:
        is_wide: Bool = self.clearance is not None
        sides = self.clearance.rooms[cell] if is_wide else self.table.neighbors(cell)
        for side in range(4 if self.is_shut.shape[0] > 0 and sides != 0 else 0):
            sides &= ~((self.is_shut[cell] | self.is_shut[cell + self.table.offsets[side]]) << side)
        return sides & STRAIGHT_MOVES

    @kernel(inline=True)
    def load_near(self, cell: i64) -> None:
        """Measure a wide body's room as far from a cell as a sample may look."""
        if self.clearance is not None:
            self.clearance.load_around(self.table.coords(cell), self.clearance.margin + 3)

    @kernel(inline=True)
    def at_home(self, location: Location) -> Location:
        """The location, with the cell whose cost it has. See `Clearance.home`."""
        if self.clearance is None:
            return location
        return Location(location.point, self.clearance.home(location))

    def costs_below(self, known: f64) -> FloatArray:
        """Return the costs by `[row, column]`, with the border; `inf` from `known` up."""
        costs = np.abs((self.coded_costs.base ^ np.uint64(INFINITY_BITS)).view(np.float64))
        return np.where(costs < known, costs, np.inf).reshape(self.table.height, -1)

    @kernel(gil=True)
    def shut_gate(self, goal: Vec, gate: Gate) -> None:
        """Close the cells along the goal's side of the gate."""
        self.is_shut, self.is_plain = untouched("u8", self.table.count()), False
        a, b = self.table.to_cell_space(gate.start), self.table.to_cell_space(gate.end)
        beyond = orient(a, b, self.table.to_cell_space(goal))  # the other side stays open
        first = self.table.coords_at(min(a.x, b.x) - 1, min(a.y, b.y) - 1)
        last = self.table.coords_at(max(a.x, b.x) + 1, max(a.y, b.y) + 1)
        for y in range(first.y, last.y + 1):
            for x in range(first.x, last.x + 1):
                center = Vec(x + 0.5, y + 0.5)
                squared = segment_distance_squared(a, b, center)
                if orient(a, b, center) * beyond >= 0 and squared < GATE_THICKNESS * GATE_THICKNESS:
                    self.is_shut[self.table.cell(Coords(x, y))] = True

    @kernel(inline=True)
    def rate_of(self, cell: i64) -> f64:
        return self.min_rate if self.rates.is_uniform else max(self.rates.of(cell), self.min_rate)

    @kernel(inline=True)
    def cost_of(self, cell: i64) -> f64:
        return fabs(float_from_bits(self.coded_costs[cell] ^ INFINITY_BITS))

    @kernel(inline=True)
    def source_of(self, cell: i64) -> i32:
        return self.cell_sources[cell] if self.has_many_sources else 0

    @kernel(inline=True)
    def source_at(self, cell: i64) -> Source:
        return self.sources.items[self.source_of(cell)]

    @kernel(inline=True)
    def write(self, cell: i64, cost: f64, source_index: i32) -> None:
        self.coded_costs[cell] = float_to_bits(cost) ^ INFINITY_BITS
        if self.has_many_sources:
            self.cell_sources[cell] = source_index

    @kernel(inline=True)
    def enqueue(self, cell: i64, cost: f64) -> None:
        self.coded_costs[cell] |= WAITING_BIT
        self.queue.push(cost, cell)

    @kernel(inline=True)
    def _stops_waiting(self, cell: i64) -> Bool:
        """Take a cell that has come out of the queue. False if that entry was stale."""
        is_waiting: Bool = self.coded_costs[cell] & WAITING_BIT != 0
        if not is_waiting or self.queue.bucket_of(self.cost_of(cell)) > self.queue.current:
            return False
        self.coded_costs[cell] ^= WAITING_BIT
        return True

    @kernel(inline=True)
    def pop_waiting(self, stop: i64) -> i32:
        """Take the next cell that waits before bucket `stop`, or -1."""
        while True:
            cell = self.queue.pop(stop)
            if cell < 0 or self._stops_waiting(cell):
                return cell

    @kernel(inline=True)
    def take_batch(self, stop: i64, most: i64) -> Bool:
        """Fill `batch` from the next bucket before `stop`. Returns false if there is none."""
        self.batch[0] = self.queue.pop(stop)
        if self.batch[0] < 0:
            return False
        self.batch_count = min(1 + self.queue.left_in_bucket(), most, MAX_BATCH)
        first = self.queue.take_from_bucket(self.batch_count - 1)
        for index in range(1, self.batch_count):
            self.batch[index] = self.queue.nodes[first + index - 1]
        return True

    @kernel(inline=True)
    def settles(self, cell: i64) -> Bool:
        """Whether a cell of the batch is to be expanded. If so, its links have been crossed."""
        if not self._stops_waiting(cell):
            return False
        if self.sources.landings.count > 0 and self.sources.landings.first(cell) != END_OF_LIST:
            self._cross_links(cell)
        return True

    @kernel
    def _cross_links(self, cell: i32) -> None:
        """Start ways at the entrances of the links that land in this cell."""
        entry = self.sources.landings.first(cell)
        while entry != END_OF_LIST:
            landing = self.sources.landings.entries[entry]
            cost = self.cost_over(self.sources.items[landing.source_index])
            self.sources.items[landing.source_index].cost = cost
            self.relax_starts(landing.source_index)
            entry = landing.following

    @kernel(inline=True)
    def relax(self, cell: i64, cost: f64, source_index: i32) -> None:
        """Lower a cell's cost if this offer is better.

        Between equal offers the earliest source wins, so the order of offers does not matter.
        """
        if cost < self.cost_of(cell):
            self.write(cell, cost, source_index)
            self.enqueue(cell, cost)
        elif self.has_many_sources and cost == self.cost_of(cell):
            self.cell_sources[cell] = min(self.cell_sources[cell], source_index)

    @kernel(inline=True)
    def better_label(self, label: CellLabel, cost: f64, neighbor: i64, reached: f64) -> CellLabel:
        """The better of a label and a neighbour's offer. An unsettled neighbour does not count."""
        if self.cost_of(neighbor) < reached:
            return better_of(label, CellLabel(cost, self.source_of(neighbor)))
        return label

    @kernel
    def start_offer(self, cell: i32) -> CellLabel:
        """The best label that a cell gets straight from a source."""
        label, entry = CellLabel(INFINITY, 0), self.sources.starts.first(cell)
        while entry != END_OF_LIST:
            start = self.sources.starts.entries[entry]
            cost = self.start_cost(self.sources.items[start.source_index], cell)
            label, entry = better_of(label, CellLabel(cost, start.source_index)), start.following
        return label

    @kernel
    def place_starts(self, source_index: i32, source_total: i64) -> None:
        """`source_total` is about how many sources the flood has in all."""
        self.sources.items[source_index].first_start = self.sources.starts.count
        self.list_starts(source_index, source_total)
        self.sources.items[source_index].stop_start = self.sources.starts.count

    @kernel
    def relax_starts(self, source_index: i32) -> None:
        source = self.sources.items[source_index]
        for entry in range(source.first_start, source.stop_start):
            cell = self.sources.starts.entries[entry].cell
            self.relax(cell, self.start_cost(source, cell), source_index)

    @kernel(inline=True)
    def settled_cost(self, location: Location, known: f64) -> f64:
        """The cost from a point if its cell's is below `known`, and else infinity.

        What other cells hold depends on the order in which the last level was taken.
        """
        return self.cost_from(location) if self.cost_of(location.cell) < known else INFINITY

    @kernel
    def list_starts(self, source_index: i32, source_total: i64) -> None:
        """Add a source's start cells to `sources.starts`."""
        self.sources.starts.add(self.sources.items[source_index].cell, source_index)

    @kernel
    def start_cost(self, source: Source, cell: i32) -> f64:
        """What a source offers one of its start cells."""
        return source.cost

    @kernel
    def cost_over(self, link: Source) -> f64:
        """The cost from a link's entrance, given that its landing is settled."""
        return self.cost_of(link.landing.cell) + link.link_cost

    @kernel
    def cost_from(self, location: Location) -> f64:
        """The cost from a point, which may not be final."""
        return self.cost_of(location.cell)

    @kernel
    def best_offer(self, cell: i32, reached: f64) -> CellLabel:
        """The best label that a cell is offered, by sources and by neighbours below `reached`."""
        return CellLabel(INFINITY, 0)

    @kernel
    def expand_batch(self) -> i32:
        """Relax the neighbours of each cell of `batch` that `settles`. Returns how many did.

        Each solver has the loop, so that its own rule is compiled into it.
        """
        return 0

    @kernel
    def sample(self, location: Location, known: f64) -> FlowSample:
        """See `Flood.sample`."""
        return no_sample(location.point)


@kernel(inline=True)
def better_of(label: CellLabel, other: CellLabel) -> CellLabel:
    """Between equal costs the earliest source wins, as in `CellSolver.relax`."""
    is_tie: Bool = other.cost == label.cost and other.source_index < label.source_index
    return other if other.cost < label.cost or is_tie else label
