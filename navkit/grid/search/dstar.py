"""A grid as the graph of a D* Lite search (Koenig and Likhachev, 2002).

The algorithm is in `navkit.search.dstar_lite`. This module supplies its edges and its heuristic,
and tells it of edits.
"""

from navkit.geometry.arrays import IntList, VecList
from navkit.grid.backend import GridBackend
from navkit.grid.cells import CellTable, magnitude
from navkit.grid.connectivity import GridRegions
from navkit.grid.costs import CellCosts
from navkit.grid.records import ALL_MOVES, FIRST_DIAGONAL
from navkit.grid.search.path_builder import CellPathBuilder
from navkit.map.backend import QueryFilter
from navkit.map.query.path import Path, new_path, polyline_length
from navkit.map.records import (
    COMPLETE,
    GOAL_OUTSIDE,
    START_OUTSIDE,
    UNREACHABLE,
    Location,
    PathRecord,
)
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.search.dstar_lite import DStarLite


@kernel
class GridDStarLite(DStarLite):
    """D* Lite whose nodes are cells. Its costs are in map units."""

    backend: GridBackend
    table: CellTable
    costs: CellCosts
    regions: GridRegions
    edits_seen: i64  # the log's `count` at the last `catch_up`

    def __init__(self, query_filter: QueryFilter, start: i32, goal: i32) -> None:
        self.backend, self.costs = GridBackend.backend_and_costs(query_filter)
        self.table, self.regions = self.backend.cell_table, self.backend.new_regions()
        self.edits_seen = self.table.log.count
        DStarLite.__init__(self, self.table.count(), 8, start, goal)

    @kernel(gil=True)
    def catch_up(self) -> Bool:
        """Tell the search of the latest edits. Returns false if the log has lost some."""
        first = self.table.log.first_after(self.edits_seen)
        if first < 0:
            return False
        for index in range(first, self.table.log.cells.count):
            cell = self.table.log.cells.items[index]
            if self.table.is_walkable(cell):
                self._follow_change(cell)
            else:
                self._follow_closing(cell)
        self.edits_seen = self.table.log.count
        return True

    @kernel(inline=True)
    def _follow_change(self, cell: i32) -> None:
        """A cell has been opened or has a new cost, which may change any edge near it."""
        self.note_cost_change(cell)
        for move in range(8):
            if self.table.is_walkable(cell + self.table.offsets[move]):
                self.note_cost_change(cell + self.table.offsets[move])

    @kernel(inline=True)
    def _follow_closing(self, cell: i32) -> None:
        """A cell has become a wall, which matters only to the cells whose next step it blocks."""
        self.note_cost_rise(cell)
        for move in range(8):
            other = cell + self.table.offsets[move]
            if self.cost_from(other) < INFINITY and not self.table.is_run_open(
                self.table.coords(other), self.table.coords(self.next_on_path(other))
            ):
                self.note_cost_rise(other)

    @kernel(gil=True)
    def is_connected(self) -> Bool:
        return self.regions.connected(self._location(self.start), self._location(self.goal), 0)

    @kernel(inline=True)
    def _location(self, cell: i32) -> Location:
        return Location(self.table.center(self.table.coords(cell)), cell)

    @kernel(gil=True)
    def path(self) -> Path:
        """Build the path from the start. The search must be finished, if the ends are connected."""
        points, nothing = VecList(), IntList()
        builder = CellPathBuilder(self.table, points)
        builder.costs, builder.cost = self.costs, INFINITY
        status = UNREACHABLE
        if self.is_connected():
            status, cell = COMPLETE, self.start
            builder.begin(self.table.coords(cell))
            while cell != self.goal:
                cell = self.next_on_path(cell)
                builder.step_to(self.table.coords(cell))
        elif not self.table.is_walkable(self.start):
            status = START_OUTSIDE
        elif not self.table.is_walkable(self.goal):
            status = GOAL_OUTSIDE
        length = polyline_length(points) if points.count else INFINITY
        cost = builder.cost * self.table.size
        answer = PathRecord(length, cost, 1, self.expanded, 0, points.count, 0, 0, 0, 0, status)
        return new_path(answer, points, nothing, nothing, self.backend)

    @kernel
    def list_adjacent(self, node: i32) -> None:
        """List a cell's edges. Blocked ones count too, since a child may still depend on one."""
        moves, own_cost = self.table.moves(node), self.costs.of(node)
        for move in range(8 if self.table.allowed_moves == ALL_MOVES else 4):
            other = node + self.table.offsets[move]
            length = self.table.size * (1.0 if move < FIRST_DIAGONAL else self.table.diagonal_cost)
            if moves >> move & 1:
                self.add_adjacent(other, length * self.costs.of(other), length * own_cost)
            else:
                self.add_adjacent(other, INFINITY, INFINITY)

    @kernel
    def least_cost(self, origin: i32, target: i32) -> f64:
        first, last = self.table.coords(origin), self.table.coords(target)
        across, down = magnitude(first.x - last.x), magnitude(first.y - last.y)
        steps = max(across, down) + (self.table.diagonal_cost - 1) * min(across, down)
        return steps * self.table.size * self.costs.min_cost
