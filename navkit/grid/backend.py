"""A grid behind the interface that queries and steering use."""

import math
from typing import Any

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
from navkit.grid.search.node_pool import GridNodePool
from navkit.grid.search.router import GridRouter
from navkit.grid.search.subgoals import Subgoals
from navkit.grid.wall_query import GridWallQuery
from navkit.map.backend import Backend, QueryFilter
from navkit.map.query.clear_point import ClearPointFinder
from navkit.map.query.path import Path
from navkit.map.query.path_search import PathSearch
from navkit.map.query.queries import PathOptions
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, SearchOptions
from navkit.native import Bool, Bytes, Floats, Ints, Readable, f64, i32, i64, kernel
from navkit.navmesh.records import EXACT
from navkit.search.records import LANDMARK_COUNT

# Past one cell in this many, an edit is quicker done by going over the whole grid.
CELLS_PER_LOCAL_EDIT: i64 = 32


@kernel
class GridBackend(Backend):
    """Serves bodies up to a cell wide. Edits change it in place."""

    cell_table: CellTable
    regions: Readable[CellRegions]
    bitboards: Bitboards
    plain_costs: CellCosts
    subgoals: Readable[Subgoals]  # or None
    changed_cell_count: i64  # how many cells differ from those that the subgoals were found on
    opened_extent: Extent  # in cells: round those that have been opened since

    def __init__(self, table: CellTable, tolerance: f64, whole: Any = None) -> None:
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
        """Open or close cells. One that stays as it was is taken to have a new cost.

        Returns the change in the number of open cells. A trial, and its undoing, leave no trace.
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
            self._rebuild_indexes()
        if self.changed_cell_count * CELLS_PER_LOCAL_EDIT > table.count():
            self.subgoals, self.changed_cell_count = cython.cast(Subgoals, None), 0
        return open_change

    @kernel
    def _count_changed_cell(self, cell: i32) -> None:
        is_open, coords = self.cell_table.is_open[cell], self.cell_table.coords(cell)
        differs: Bool = is_open != self.subgoals.table.is_open[cell]
        self.changed_cell_count += 1 if differs else -1
        if self.changed_cell_count == 0:
            self.opened_extent = empty_extent()
        elif differs and is_open:
            self.opened_extent = extent_including(self.opened_extent, Vec(coords.x, coords.y))

    @kernel(public=True)
    def has_fresh_subgoals(self) -> Bool:
        return self.subgoals is not None and self.subgoals.table is self.cell_table

    @kernel
    def _update_indexes(self, cell: i32) -> None:
        coords, stride = self.cell_table.coords(cell), self.cell_table.stride
        for y in range(max(coords.y - 1, 1), min(coords.y + 2, self.cell_table.height - 1)):
            for x in range(max(coords.x - 1, 1), min(coords.x + 2, stride - 1)):
                self.cell_table.update_neighbors(y * stride + x, y * stride + x + 1)
                self.bitboards.refresh(Coords(x, y))
        self.regions.follow_edit(cell)

    @kernel
    def _rebuild_indexes(self) -> None:
        stride = self.cell_table.stride
        self.cell_table.update_neighbors(stride + 1, self.cell_table.count() - stride - 1)
        for y in range(self.cell_table.height):
            for x in range(stride):
                self.bitboards.refresh(Coords(x, y))
        self.regions.relabel()

    def adopt(self, subgoals: Subgoals) -> None:
        self.subgoals, self.changed_cell_count, self.opened_extent = subgoals, 0, empty_extent()

    @staticmethod
    def backend_and_costs(query_filter: QueryFilter) -> tuple["GridBackend", CellCosts]:
        backend = cython.cast(GridBackend, query_filter.backend)
        return (
            backend,
            backend.plain_costs if query_filter.area_cache is None else query_filter.area_cache,
        )

    def open_cells(self) -> BoolArray:
        """With the border. It must not be changed."""
        is_open: BoolArray = self.cell_table.is_open.base.view(bool)
        return is_open.reshape(self.cell_table.height, -1)

    def all_costs(self, costs: CellCosts) -> FloatArray:
        """Likewise."""
        values: Floats = zeroed("f64", self.cell_table.count())
        for cell in range(self.cell_table.count()):
            values[cell] = costs.of(cell)
        return np.reshape(values.base, (self.cell_table.height, -1))

    def has_room_for_landmarks(self) -> bool:
        return self.cell_table.count() <= MAX_LANDMARK_CELLS

    def suits_subgoals(self, costs: CellCosts) -> bool:
        return costs.is_uniform and not self.cell_table.cuts_corners

    def is_prepared_for(self, costs: CellCosts) -> bool:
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
    def update(self, search: PathSearch) -> None:
        router = cython.cast(GridRouter, search.router)
        Backend.update(self, search)
        if router.subgoals is not self.subgoals:
            router.adopt(self.subgoals)
        router.subgoals_edit_count, router.opened_extent = (
            self.cell_table.edit_count,
            self.opened_extent,
        )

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
        backend: GridBackend
        costs: CellCosts
        backend, costs = GridBackend.backend_and_costs(query_filter)
        if not costs.has_landmarks(backend.cell_table):
            stage = CellLandmarkStage(backend.regions, costs, LANDMARK_COUNT)
            stage.complete()
            stage.publish(False)

    def coarse_options(self, options: PathOptions) -> PathOptions:
        """Turn those of a hierarchical query into those of its coarse half."""
        options.values.algorithm, options.values.takes_links = BY_HPA_COARSE, False
        return options

    def cell_at(self, point: PointLike) -> tuple[int, int]:
        place = self._cell_space_of(as_vec(point, "point"))
        return math.floor(place.x) - 1, math.floor(place.y) - 1

    @kernel(public=True)
    def cell_number(self, point: PointLike, name: str) -> i32:
        table, place = self.cell_table, self._cell_space_of(as_vec(point, name))
        if not (1 <= place.x < table.stride - 1 and 1 <= place.y < table.height - 1):
            raise InputError(f"{name} is off the grid")
        return table.cell(table.coords_at(place.x, place.y))

    @kernel(gil=True)
    def _cell_space_of(self, point: Vec) -> Vec:
        """In cells, and inside the cell that holds it."""
        search: PathSearch = self.borrow_search()
        cell = search.wall_query.locate(point, point).cell
        search.release()
        if cell == NOWHERE:
            return self.cell_table.to_cell_space(add(point, Vec(self.tolerance, self.tolerance)))
        coords = self.cell_table.coords(cell)
        return Vec(coords.x, coords.y)

    def cells(self, path: Any) -> Any:
        route: Path = path
        link_points = {index for index, _ in route.links}
        cells: list[tuple[int, int]] = []
        for index in range(route.point_count):
            is_walked = index + 1 < route.point_count and index not in link_points
            end = route.point(index + is_walked)
            ray = begin_ray(self.cell_table, route.point(index), end)
            while not ray.is_over:
                coords = self.cell_table.coords(ray.cell)
                if not cells or cells[len(cells) - 1] != (coords.x - 1, coords.y - 1):
                    cells.append((coords.x - 1, coords.y - 1))
                leave_cell(cython.address(ray))
        return cells
