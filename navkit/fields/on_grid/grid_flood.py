"""The flood on a grid: it expands a solver's cells in order, crosses links, and starts repairs."""

import numpy as np

from navkit.fields.flood import Flood, no_sample
from navkit.fields.on_grid.dijkstra import DijkstraSolver
from navkit.fields.on_grid.fast_marching import FastMarchingSolver
from navkit.fields.on_grid.repair import CellRepair
from navkit.fields.on_grid.solver import BUCKETS_PER_STEP, MIN_LINK_RISE, CellSolver
from navkit.fields.records import NO_LINK, FlowSample
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.arrays import zeroed
from navkit.geometry.vectors import distance
from navkit.grid.arrays import without_border
from navkit.grid.backend import GridBackend
from navkit.grid.cells import CellTable
from navkit.grid.costs import CellCosts
from navkit.grid.lines import is_in_sight
from navkit.grid.records import Coords
from navkit.map.backend import MIN_RADIUS, QueryFilter
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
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
    source_total: i64  # at most, once all goals and links are placed

    def __init__(self, query_filter: QueryFilter, radius: f64, by_steps: Bool) -> None:
        Flood.__init__(self, query_filter, radius)
        self.by_steps = by_steps

    @kernel(gil=True)
    def clear(self) -> None:
        Flood.clear(self)
        backend: GridBackend
        backend, costs = GridBackend.backend_and_costs(self.query_filter)
        if self.by_steps:
            self.solver = DijkstraSolver(backend, costs, self.radius)
        else:
            self.solver = FastMarchingSolver(backend, costs, self.radius)
        self._count_sources()
        self.repairer = CellRepair(self.solver)
        self.front_depth = FRONT_DEPTH * self.solver.min_rate * backend.cell_table.size
        if self.has_gate:
            self.solver.shut_gate(self.goals[0].point, self.gate)

    def expect_completion(self) -> None:
        self.solver.coded_costs = zeroed("u64", self.solver.table.count())

    @kernel(gil=True)
    def _count_sources(self) -> None:
        self.source_total = self.goals.shape[0] + 2 * len(self.links)
        self.solver.has_many_sources |= self.source_total > 1

    @kernel(inline=True)
    def _at_home(self, location: Location) -> Location:
        self.solver.load_near(location.cell)
        return self.solver.at_home(location)

    @kernel
    def add_source(self, location: Location, cost: f64, link: i32) -> None:
        location = self._at_home(location)
        if location.cell != NOWHERE:
            source_index = self.solver.sources.add_goal(location, cost)
            self.solver.place_starts(source_index, self.source_total)
            if not self.repairer.is_repairing:
                self.solver.relax_starts(source_index)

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
        done: i64 = 0
        while done < count and self.solver.take_batch(stop, count - done):
            settled = self.solver.expand_batch()
            if settled > 0:
                self.note_settled(self.solver.queue.level())
                self.overshoot += (settled - 1) * (self.solver.queue.level() == self.reached)
                done += settled
        budget.spend(done)
        return done < count

    @kernel(gil=True)
    def watch_landing(self, link_node: i32) -> None:
        nodes = self.link_nodes
        nodes.items[link_node].landing = self._at_home(nodes.items[link_node].landing)
        node = nodes.items[link_node]
        node.entrance = self._at_home(node.entrance)
        if NOWHERE in (node.entrance.cell, node.landing.cell):
            return
        node.link_cost += MIN_RADIUS * self.query_filter.backend.tolerance  # a tie goes to the walk
        is_way_back: Bool = link_node > 0 and nodes.items[link_node - 1].number == node.number
        source_index = self.solver.sources.add_link(
            node, link_node, 2 * node.number + is_way_back, self.repairer.is_repairing
        )
        self.solver.place_starts(source_index, self.source_total)

    @kernel(gil=True)
    def repair_limit(self) -> f64:
        backend: GridBackend
        costs: CellCosts
        backend, costs = GridBackend.backend_and_costs(self.query_filter)
        step: f64 = costs.min_cost * backend.cell_table.size
        if self.has_gate or step == 0 or self._has_link_under(MIN_LINK_RISE * step):
            return -INFINITY
        return MAX_REPAIRED_LEVELS * step / BUCKETS_PER_STEP

    @kernel(gil=True)
    def _has_link_under(self, cost: f64) -> Bool:
        """Fast marching rounds the cost of such a link up, but steps must be exact."""
        links = self.query_filter.backend.links
        return self.by_steps and links.prices(self.query_filter.costs).least_cost < cost

    @kernel(gil=True)
    def can_follow_links(self) -> Bool:
        return True

    @kernel(gil=True)
    def begin_repair(self) -> Bool:
        backend: GridBackend
        costs: CellCosts
        backend, costs = GridBackend.backend_and_costs(self.query_filter)
        self.links = backend.links.enabled_links()
        self._count_sources()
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
        by_cell = 8 + 4 * solver.has_many_sources + (solver.clearance is not None)
        return by_cell * solver.table.count() + int(solver.queue.nodes.base.nbytes)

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
