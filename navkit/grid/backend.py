"""The grid's implementation of `Backend`, through which queries and steering see any map."""

import math

import cython
import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import BoolArray, FloatArray, PointLike
from navkit.geometry.arrays import zeroed
from navkit.geometry.extents import empty_extent, extent_including
from navkit.geometry.records import Extent, Vec
from navkit.geometry.scalars import as_choice, as_vec
from navkit.geometry.vectors import add
from navkit.grid.algorithms import (
    AUTO_HEURISTIC,
    BY_ASTAR,
    BY_AUTO,
    BY_HPA_COARSE,
    GRID_ALGORITHMS,
    GRID_HEURISTICS,
    LANDMARKS,
    MAX_LANDMARK_CELLS,
    check_algorithm,
    check_heuristic,
    check_wide_body,
)
from navkit.grid.cells import CellTable
from navkit.grid.connectivity import CellRegions
from navkit.grid.costs import CellCosts
from navkit.grid.lines import begin_ray, leave_cell
from navkit.grid.nearest import NearestInCell, NearestOnGrid
from navkit.grid.precompute.landmarks import CellLandmarkStage
from navkit.grid.records import Coords
from navkit.grid.search.bitboards import Bitboards
from navkit.grid.search.link_scout import GridLinkScout
from navkit.grid.search.node_pool import GridNodePool
from navkit.grid.search.router import GridRouter
from navkit.grid.search.subgoals import Subgoals
from navkit.grid.wall_query import GridWallQuery
from navkit.map.backend import Backend, QueryFilter
from navkit.map.query.clear_point import ClearPointFinder
from navkit.map.query.link_scout import LinkScout
from navkit.map.query.path import Path
from navkit.map.query.path_search import PathSearch
from navkit.map.query.queries import PathOptions
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, SearchOptions
from navkit.native import Bool, Bytes, Floats, Ints, Readable, f64, i32, i64, kernel
from navkit.navmesh.records import EXACT
from navkit.search.records import LANDMARK_COUNT

# If more than one cell in this many changes, rebuilding the indexes is quicker than updating them,
# and the subgoals are no longer worth keeping.
CELLS_PER_LOCAL_EDIT: i64 = 32


@kernel
class GridBackend(Backend):
    """A grid's open cells, with the indexes that its searches need. Edits change it in place.

    It serves bodies up to a cell wide. A grid has one for all its cells, and one more for each set
    of forbidden areas that is in use.
    """

    cell_table: CellTable
    regions: Readable[CellRegions]
    bitboards: Bitboards  # for JPS
    plain_costs: CellCosts  # every cell costs 1; for a query filter that has no costs of its own
    subgoals: Readable[Subgoals]  # None if the grid has none
    changed_cell_count: i64  # how many cells differ from those that the subgoals were found on
    # In cell space: the box round the cells that were walls then and are open now.
    opened_extent: Extent

    def __init__(self, table: CellTable, tolerance: f64, whole: Backend | None = None) -> None:
        self.cell_table, self.regions = table, CellRegions(table)
        self.bitboards, self.plain_costs = Bitboards(table, table.stop_table), CellCosts()
        for row in range(table.height):
            self.bitboards.fill_row(row)
        Backend.__init__(self, tolerance, whole)
        self.widest_radius = table.size / 2 + tolerance

    @property
    def edit_count(self) -> int:
        return self.cell_table.edit_count

    def edit(self, cells: Ints, states: Bytes, is_trial: Bool = False) -> int:
        """Open or close cells, and return the change in the number of open ones.

        A cell whose state stays the same is logged too, since its cost may have changed. A trial
        edit, which is undone at once, is not logged and leaves the subgoals alone.
        """
        table, open_change = self.cell_table, 0
        is_local: Bool = cells.shape[0] * CELLS_PER_LOCAL_EDIT <= table.count()
        if not (is_local and self.whole is None) and not is_trial:
            self.subgoals = cython.cast(Subgoals, None)
        elif self.has_fresh_subgoals() and not is_trial:
            self.subgoals = self.subgoals.freeze()
        for index in range(cells.shape[0]):
            cell = cells[index]
            if not is_trial:
                table.log_edit(cell)
            if table.is_open[cell] != states[index]:
                table.is_open[cell] = states[index]
                open_change += 1 if states[index] else -1
                if self.subgoals is not None and not is_trial:
                    self._count_changed_cell(cell)
                if is_local:
                    self._update_indexes(cell)
        if not is_local:
            self.rebuild_indexes()
        if self.changed_cell_count * CELLS_PER_LOCAL_EDIT > table.count():
            self.subgoals, self.changed_cell_count = cython.cast(Subgoals, None), 0
        return open_change

    @kernel
    def _count_changed_cell(self, cell: i32) -> None:
        """Note that the cell now differs from the subgoals' copy, or agrees with it again."""
        is_open, coords = self.cell_table.is_open[cell], self.cell_table.coords(cell)
        differs: Bool = is_open != self.subgoals.table.is_open[cell]
        self.changed_cell_count += 1 if differs else -1
        if self.changed_cell_count == 0:
            self.opened_extent = empty_extent()
        elif differs and is_open:
            self.opened_extent = extent_including(self.opened_extent, Vec(coords.x, coords.y))

    @kernel(public=True)
    def has_fresh_subgoals(self) -> Bool:
        """Whether there are subgoals, and no cell has been edited since they were found."""
        return self.subgoals is not None and self.subgoals.table is self.cell_table

    @kernel
    def _update_indexes(self, cell: i32) -> None:
        """Update the neighbour masks, bitboards and regions round one changed cell."""
        coords, stride = self.cell_table.coords(cell), self.cell_table.stride
        for y in range(max(coords.y - 1, 1), min(coords.y + 2, self.cell_table.height - 1)):
            for x in range(max(coords.x - 1, 1), min(coords.x + 2, stride - 1)):
                self.cell_table.update_neighbors(y * stride + x, y * stride + x + 1)
                self.bitboards.refresh(Coords(x, y))
        self.regions.follow_edit(cell)

    @kernel(public=True)
    def rebuild_indexes(self) -> None:
        stride = self.cell_table.stride
        self.cell_table.update_neighbors(stride + 1, self.cell_table.count() - stride - 1)
        for y in range(self.cell_table.height):
            for x in range(stride):
                self.bitboards.refresh(Coords(x, y))
        self.regions.relabel()

    def adopt(self, subgoals: Subgoals) -> None:
        """Start to use subgoals that were found on the present cells."""
        self.subgoals, self.changed_cell_count, self.opened_extent = subgoals, 0, empty_extent()

    @staticmethod
    def backend_and_costs(query_filter: QueryFilter) -> tuple["GridBackend", CellCosts]:
        """Return the two parts of a grid's query filter, with their real types."""
        backend = cython.cast(GridBackend, query_filter.backend)
        return (
            backend,
            backend.plain_costs if query_filter.area_cache is None else query_filter.area_cache,
        )

    def open_cells(self) -> BoolArray:
        """Return the open cells by `[row, column]`, with the border. Do not change them."""
        is_open: BoolArray = self.cell_table.is_open.base.view(bool)
        return is_open.reshape(self.cell_table.height, -1)

    def all_costs(self, costs: CellCosts) -> FloatArray:
        """Return the cost of every cell by `[row, column]`, with the border."""
        values: Floats = zeroed("f64", self.cell_table.count())
        for cell in range(self.cell_table.count()):
            values[cell] = costs.of(cell)
        return np.reshape(values.base, (self.cell_table.height, -1))

    def has_room_for_landmarks(self) -> bool:
        return self.cell_table.count() <= MAX_LANDMARK_CELLS

    def suits_subgoals(self, costs: CellCosts) -> bool:
        """Whether a subgoal graph gives the shortest paths at these costs."""
        return costs.is_uniform and not self.cell_table.cuts_corners

    def is_prepared_for(self, costs: CellCosts) -> bool:
        """Whether everything that `prepare()` makes for these costs is there."""
        if self.suits_subgoals(costs):
            return self.subgoals is not None and self.subgoals.labels is not None
        return costs.default_landmark_count == LANDMARK_COUNT and costs.has_landmarks(
            self.cell_table
        )

    @kernel(gil=True)
    def new_wall_query(self) -> WallQuery:
        return GridWallQuery(self.cell_table, self.tolerance)

    @kernel(gil=True)
    def new_search(self) -> PathSearch:
        wall_query, node_pool = self.new_wall_query(), GridNodePool(self.cell_table.count())
        clearance = ClearPointFinder(wall_query)
        return PathSearch(
            wall_query,
            self.regions,
            NearestInCell(self.cell_table, clearance),
            NearestOnGrid(self.regions, clearance, node_pool),
            GridRouter(self.bitboards, node_pool, self.plain_costs),
        )

    @kernel(gil=True)
    def new_link_scout(self, search: PathSearch) -> LinkScout:
        router = cython.cast(GridRouter, search.router)
        return GridLinkScout(router, search.link_search.access, search.link_search.to_goal)

    @kernel(gil=True)
    def update(self, search: PathSearch) -> None:
        router = cython.cast(GridRouter, search.router)
        Backend.update(self, search)
        if router.subgoals is not self.subgoals:
            router.adopt(self.subgoals)
        router.subgoals_edit_count = self.cell_table.edit_count
        router.opened_extent = self.opened_extent

    @kernel(gil=True)
    def choose_method(
        self,
        algorithm: object,
        heuristic: object,
        query_filter: QueryFilter,
        options: SearchOptions,
    ) -> SearchOptions:
        options.algorithm = as_choice(algorithm, "algorithm", GRID_ALGORITHMS)
        options.heuristic = as_choice(heuristic, "heuristic", GRID_HEURISTICS)
        if options.radius > self.widest_radius:
            check_wide_body(self.cell_table, algorithm, options)
            options.algorithm = EXACT
            return options
        costs: CellCosts = query_filter.area_cache
        check_algorithm(self.cell_table, algorithm, costs is None or costs.is_uniform, options)
        if options.heuristic != AUTO_HEURISTIC:
            options.algorithm = BY_ASTAR if options.algorithm == BY_AUTO else options.algorithm
            check_heuristic(self.cell_table, algorithm, heuristic, options)
        if options.heuristic == LANDMARKS:
            self._place_landmarks(query_filter)
        return options

    @kernel(gil=True)
    def _place_landmarks(self, query_filter: QueryFilter) -> None:
        """Measure landmarks for a query that asks for them, unless there are valid ones."""
        backend: GridBackend
        costs: CellCosts
        backend, costs = GridBackend.backend_and_costs(query_filter)
        if not costs.has_landmarks(backend.cell_table):
            stage = CellLandmarkStage(backend.regions, costs, LANDMARK_COUNT)
            stage.complete()
            stage.publish(False)

    def coarse_options(self, options: PathOptions) -> PathOptions:
        """Change a hierarchical query's options, so that it stops after the coarse search."""
        options.values.algorithm, options.values.takes_links = BY_HPA_COARSE, False
        return options

    def cell_at(self, point: PointLike) -> tuple[int, int]:
        """Return the (x, y) of the cell at a point, as the game counts: without the border."""
        place = self._cell_space_of(as_vec(point, "point"))
        return math.floor(place.x) - 1, math.floor(place.y) - 1

    @kernel(public=True)
    def cell_number(self, point: PointLike, name: str) -> i32:
        """Return the number of the cell at a point. `name` is the argument's, for errors."""
        table, place = self.cell_table, self._cell_space_of(as_vec(point, name))
        if not (1 <= place.x < table.stride - 1 and 1 <= place.y < table.height - 1):
            raise InputError(f"{name} is off the grid")
        return table.cell(table.coords_at(place.x, place.y))

    @kernel(gil=True)
    def _cell_space_of(self, point: Vec) -> Vec:
        """Convert a point to cell space, so that on a border it falls in an open cell."""
        search: PathSearch = self.borrow_search()
        cell = search.wall_query.locate(point, point).cell
        search.release()
        if cell == NOWHERE:
            return self.cell_table.to_cell_space(add(point, Vec(self.tolerance, self.tolerance)))
        coords = self.cell_table.coords(cell)
        return Vec(coords.x, coords.y)

    def cells(self, path: Path) -> list[tuple[int, int]]:
        """List the (x, y) of the cells that a path crosses, leaving out those under links."""
        link_points = {index for index, _ in path.links}
        cells: list[tuple[int, int]] = []
        for index in range(path.point_count):
            is_walked = index + 1 < path.point_count and index not in link_points
            end = path.point(index + is_walked)
            ray = begin_ray(self.cell_table, path.point(index), end)
            while not ray.is_over:
                coords = self.cell_table.coords(ray.cell)
                if not cells or cells[len(cells) - 1] != (coords.x - 1, coords.y - 1):
                    cells.append((coords.x - 1, coords.y - 1))
                leave_cell(cython.address(ray))
        return cells
