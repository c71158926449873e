"""The flood on a grid: it expands a solver's cells in order, crosses links, and starts repairs."""

import cython
import numpy as np

from navkit.fields.flood import Flood, no_sample
from navkit.fields.on_grid.dijkstra import DijkstraSolver
from navkit.fields.on_grid.fast_marching import FastMarchingSolver
from navkit.fields.on_grid.repair import CellRepair
from navkit.fields.on_grid.solver import BUCKETS_PER_STEP, CellSolver
from navkit.fields.records import NO_LINK, FlowSample
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.arrays import zeroed
from navkit.geometry.scratch import untouched
from navkit.geometry.vectors import distance
from navkit.grid.arrays import without_border
from navkit.grid.backend import GridBackend
from navkit.grid.cells import CellTable
from navkit.grid.costs import CellCosts
from navkit.grid.lines import is_in_sight
from navkit.grid.records import Coords
from navkit.map.backend import QueryFilter
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, Ints, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget

FRONT_DEPTH = 2.0  # in steps: costs this near to the front may still fall
# Beyond this many levels, rounding can swallow a step.
MAX_REPAIRED_LEVELS = 2.0**44
CRAMPED_WEIGHT = 1.5  # a walk where the body has no room counts this much, in choosing its end


@kernel
class GridFlood(Flood):
    """A flood whose items are cells."""

    by_steps: Bool  # it keeps to the grid's own moves
    solver: CellSolver  # replaced whenever the flood is cleared, as is the repairer
    repairer: CellRepair
    # By cell: one more than the first link node that lands there, or 0. The others are chained
    # through the link nodes. It has one entry if there are no links.
    landings: Ints

    def __init__(self, query_filter: QueryFilter, radius: f64, by_steps: Bool) -> None:
        Flood.__init__(self, query_filter, radius)
        self.by_steps = by_steps

    @kernel(gil=True)
    def clear(self) -> None:
        Flood.clear(self)
        backend: GridBackend
        backend, costs = GridBackend.backend_and_costs(self.query_filter)
        table = backend.cell_table
        has_many_sources: Bool = self.goals.shape[0] + len(self.links) > 1
        if self.by_steps:
            self.solver = DijkstraSolver(backend, costs, self.radius, has_many_sources)
        else:
            self.solver = FastMarchingSolver(backend, costs, self.radius, has_many_sources)
        self.repairer = CellRepair(self.solver)
        self.front_depth = FRONT_DEPTH * self.solver.min_rate * table.size
        self.landings = untouched("i32", table.count() if self.links else 1)
        if self.has_gate:
            self.solver.shut_gate(self.goals[0].point, self.gate)

    def expect_completion(self) -> None:
        self.solver.coded_costs = zeroed("u64", self.solver.table.count())

    @kernel
    def add_source(self, location: Location, cost: f64, link: i32) -> None:
        self.solver.load_near(location.cell)
        location = self.solver.at_home(location)
        if location.cell == NOWHERE:
            return
        if self.repairer.is_repairing:
            self.repairer.confirm_source(location, cost)
        else:
            self.solver.add_source(
                location, cost, link, self.goals.shape[0] + self.link_nodes.count
            )

    @kernel
    def level_at_or_above(self, cost: f64) -> f64:
        return (
            max(self.solver.queue.bucket_from(cost) * self.solver.queue.width, cost)
            if cost > 0
            else cost
        )

    @kernel
    def settle(self, limit: f64, budget: Budget) -> Bool:
        stop, count = self.solver.queue.bucket_from(limit), max(budget.work_left, 0)
        for done in range(count):
            cell = self.solver.pop_waiting(stop)
            if cell < 0:
                budget.spend(done)
                return True
            self.note_settled(self.solver.queue.level())
            if self.link_nodes.count > 0 and self.landings[cell] != 0:
                self._cross_links(cell)
            self.solver.expand(cell)
        budget.spend(count)
        return False

    @kernel(gil=True)
    def watch_landing(self, link_node: i32) -> None:
        node = cython.address(self.link_nodes.items[link_node])
        self.solver.load_near(node.landing.cell)
        node.landing = self.solver.at_home(node.landing)
        if node.landing.cell != NOWHERE:
            node.origin = self.landings[node.landing.cell]
            self.landings[node.landing.cell] = link_node + 1

    @kernel
    def _cross_links(self, cell: i32) -> None:
        """Start ways at the entrances of the links that land in this cell, if they gain by it."""
        index: i32 = self.landings[cell] - 1
        while index >= 0:
            link_node = cython.address(self.link_nodes.items[index])
            if self.relax_link(
                index,
                self.solver.cost_from(link_node.landing),
                self.solver.sources[self.solver.source_of(cell)].link,
            ):
                self.add_source(link_node.entrance, link_node.cost, index)
            index = link_node.origin - 1

    @kernel(gil=True)
    def repair_limit(self) -> f64:
        backend: GridBackend
        costs: CellCosts
        backend, costs = GridBackend.backend_and_costs(self.query_filter)
        if self.has_gate or backend.own().links or costs.min_cost == 0:
            return -INFINITY
        step: f64 = costs.min_cost * backend.cell_table.size
        return MAX_REPAIRED_LEVELS * step / BUCKETS_PER_STEP

    @kernel(gil=True)
    def begin_repair(self) -> Bool:
        backend: GridBackend
        costs: CellCosts
        backend, costs = GridBackend.backend_and_costs(self.query_filter)
        return self.repairer.begin(backend.cell_table, costs, self.reached)

    @kernel(gil=True)
    def repair(self, fresh_work: i64, budget: Budget) -> Bool:
        has_ended = self.repairer.run(fresh_work, budget)
        if has_ended and self.repairer.has_failed:
            self.clear()
        return has_ended

    @kernel
    def sample(self, location: Location, known: f64) -> FlowSample:
        home = self.solver.at_home(location)
        if self._is_cramped(home):
            return self._sample_toward_room(self.solver.table, location, known)
        return self.solver.sample(home, known)

    @kernel
    def cost(self, location: Location, known: f64) -> f64:
        home = self.solver.at_home(location)
        if self._is_cramped(home):
            return self._sample_toward_room(self.solver.table, location, known).cost
        return self.solver.settled_cost(home, known)

    @kernel(inline=True)
    def _is_cramped(self, home: Location) -> Bool:
        """Whether a wide body could not leave the cell, so that the flood never comes there."""
        return self.solver.clearance is not None and (
            home.cell == NOWHERE
            or (self.solver.exits(home.cell) == 0 and self.solver.cost_of(home.cell) == INFINITY)
        )

    @kernel
    def _sample_toward_room(self, table: CellTable, location: Location, known: f64) -> FlowSample:
        """The way from a point that is too near to a wall: first to a cell nearby that has room."""
        reach = self.solver.clearance.margin + 1
        sample, least = no_sample(location.point), INFINITY
        coords, rate = table.coords(location.cell), self.solver.rate_of(location.cell)
        first = table.coords_at(coords.x - reach, coords.y - reach)
        last = table.coords_at(coords.x + reach, coords.y + reach)
        for y in range(first.y, last.y + 1):
            for x in range(first.x, last.x + 1):
                center, cost = table.center(Coords(x, y)), self.solver.cost_of(y * table.stride + x)
                walk = rate * distance(location.point, center)
                is_better: Bool = cost < known and cost + CRAMPED_WEIGHT * walk < least
                if is_better and is_in_sight(table, location.point, center, 0):
                    least = cost + CRAMPED_WEIGHT * walk
                    sample = FlowSample(center, center, cost + walk, NO_LINK, False)
        radius = self.solver.clearance.snug_radius
        is_shut_in: Bool = least < INFINITY and is_in_sight(
            table, location.point, location.point, radius
        )
        return no_sample(location.point) if is_shut_in else sample

    @property
    def estimated_bytes(self) -> int:
        solver = self.solver
        by_cell = solver.coded_costs.base, solver.cell_sources.base, self.landings.base
        rooms = 0 if solver.clearance is None else solver.table.count()
        return rooms + int(np.sum([array.nbytes for array in (*by_cell, solver.queue.nodes.base)]))

    def cell_costs(self, known: f64) -> FloatArray:
        """Return the costs by `[row, column]`, without the border; `inf` from `known` up."""
        return without_border(self.solver.costs_below(known)).copy()

    def centers(self, rows: IntArray, columns: IntArray) -> FloatArray:
        """Return the centres of these cells, in map units. The border is not counted."""
        table = self.solver.table
        origin = table.origin.x, table.origin.y
        return np.asarray((np.column_stack([columns, rows]) + 0.5) * table.size + origin)

    def flee_candidates(self, known: f64) -> FloatArray:
        """Return the centres of the cells whose cost no side neighbour exceeds."""
        costs = np.nan_to_num(self.solver.costs_below(known), posinf=-1).reshape(-1)
        is_peak = costs >= 0
        for side in range(4):
            is_peak &= costs >= np.roll(costs, self.solver.table.offsets[side])
        rows, columns = np.divmod(np.flatnonzero(is_peak), self.solver.table.stride)
        return self.centers(rows - 1, columns - 1)
