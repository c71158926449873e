"""The grid's implementation of `Backend`, through which queries and steering see any map."""

from __future__ import annotations

import math

import cython
import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import BoolArray, FloatArray, IntArray, PointLike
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
from navkit.grid.connectivity import FLOOD_PER_EDIT, CellRegions, GridRegions
from navkit.grid.costs import CellCosts
from navkit.grid.lines import begin_ray, leave_cell
from navkit.grid.nearest import NearestByCells, NearestOnGrid
from navkit.grid.precompute.landmarks import CellLandmarkStage
from navkit.grid.ray_caster import GridRayCaster
from navkit.grid.records import STRAIGHT_MOVES, Coords
from navkit.grid.search.bitboards import Bitboards
from navkit.grid.search.jps import JumpPointSearch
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
from navkit.map.query.ray_caster import RayCaster
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, SearchOptions
from navkit.native import Bool, Bytes, Ints, Readable, f64, i32, i64, kernel
from navkit.search.records import LANDMARK_COUNT

# If more than one cell in this many changes, rebuilding the indexes is quicker than updating them,
# and the subgoals are no longer worth keeping.
CELLS_PER_LOCAL_EDIT: i64 = 32
CELLS_PER_RIM_NODE = 4  # a node pool has this much room to spare for a `WideSearch`


@kernel
class GridBackend(Backend):
    """A grid's open cells, with the indexes that its searches need. Edits change it in place.

    A grid has one for all its cells. A filter that forbids areas gets a `view` of that one.
    """

    cell_table: CellTable
    regions: Readable[CellRegions]  # this and the next two are shared with views
    bitboards: Bitboards  # for JPS
    borders: Bitboards  # see `JumpPointSearch`
    plain_costs: CellCosts  # every cell costs 1; for a query filter that has no costs of its own
    subgoals: Subgoals  # None if the grid has none
    subgoals_edit_count: i64  # when it was given them. A view's last only until the next edit
    changed_cell_count: i64  # how many cells differ from those that the subgoals were found on
    # In cell space: the box round the cells that were walls then and are open now.
    opened_extent: Extent

    def __init__(self, table: CellTable, tolerance: f64, whole: GridBackend | None = None) -> None:
        self.cell_table, self.plain_costs = table, CellCosts()
        if whole is None:
            self.regions = CellRegions(table)
            self.bitboards = Bitboards(table, table.stop_table)
            self.borders = Bitboards(table, table.stop_table)
            for row in range(table.height):
                self.bitboards.fill_row(row)
        else:
            self.regions, self.bitboards, self.borders = (
                whole.regions,
                whole.bitboards,
                whole.borders,
            )
        Backend.__init__(self, tolerance, whole)
        self.edit_margin = 2 * self.cell_table.size

    def view(self) -> GridBackend:
        """A backend in which some kinds of area can be made walls. It copies nothing."""
        return GridBackend(self.cell_table.view(), self.tolerance, self)

    def forbid(self, kinds: IntArray) -> None:
        """Add to the kinds that a view forbids."""
        before = self.cell_table.is_allowed.base
        is_allowed = np.ones(max(len(before), kinds.max() + 2), np.uint8)
        is_allowed[: len(before)], is_allowed[kinds] = before, False
        self.cell_table.is_allowed = is_allowed

    @kernel(public=True)
    def surveyed(self) -> GridBackend:
        """A backend to precompute on: its regions are exact, and it is not a view."""
        if self.cell_table.is_view:
            return GridBackend(self.cell_table.copy(), self.tolerance)
        if not self.regions.is_exact:
            self.regions.relabel()
        return self

    @property
    def edit_count(self) -> int:
        return self.cell_table.log.count

    @property
    def area_kinds(self) -> IntArray:
        return np.asarray(self.cell_table.area_kinds.base)

    def new_costs(self, least: f64, own: FloatArray | None, rates: FloatArray | None) -> CellCosts:
        return CellCosts(least, own, self.cell_table, rates)

    @kernel(inline=True)
    def set_area_kind(self, coords: Coords, kind: i32) -> None:
        """Call `update_borders` afterwards."""
        cell = self.cell_table.cell(coords)
        if self.cell_table.area_kinds[cell] != kind:
            self.cell_table.log.add(cell)
            self.cell_table.log.touch(self.cell_table.tile_of(coords))
            self.cell_table.area_kinds[cell] = kind

    @kernel
    def update_borders(self, first: Coords, last: Coords) -> None:
        """Follow changes of area within a box, which must not reach into the border of walls."""
        for y in range(max(first.y - 1, 1), min(last.y + 2, self.cell_table.height - 1)):
            for x in range(max(first.x - 1, 1), min(last.x + 2, self.cell_table.stride - 1)):
                is_stop = self.cell_table.is_at_border(self.cell_table.cell(Coords(x, y)))
                if is_stop != self.borders.has_stop(Coords(x, y)):
                    self.borders.set_stops(Coords(x, y), STRAIGHT_MOVES if is_stop else 0)

    def expect_edits(self) -> None:
        """Do now what would slow down the first edit."""
        if self.has_fresh_subgoals():
            self.subgoals.freeze()

    def edit(self, cells: Ints, states: Bytes, is_trial: Bool = False) -> int:
        """Open or close cells, and return the change in the number of open ones.

        A cell whose state stays the same is logged too, since its cost may have changed. A trial
        edit, which is undone at once, is not logged and leaves the subgoals alone.
        """
        table, open_change = self.cell_table, 0
        is_local: Bool = cells.shape[0] * CELLS_PER_LOCAL_EDIT <= table.count()
        self.regions.flood_left = FLOOD_PER_EDIT
        if not is_local and not is_trial:
            self.subgoals = cython.cast(Subgoals, None)
        elif self.has_fresh_subgoals() and not is_trial:
            self.subgoals = self.subgoals.freeze()
        for index in range(cells.shape[0]):
            cell = cells[index]
            if not is_trial:
                table.log.add(cell)
            table.log.touch(table.tile_of(table.coords(cell)))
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
        if self.cell_table.is_view:
            return self.usable_subgoals() is not None
        return self.subgoals is not None and self.subgoals.table is self.cell_table

    @kernel(gil=True)
    def usable_subgoals(self) -> Subgoals:
        if self.cell_table.is_view and self.subgoals_edit_count != self.cell_table.log.count:
            self.subgoals = cython.cast(Subgoals, None)
        return self.subgoals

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
        self.subgoals_edit_count = self.cell_table.log.count

    @staticmethod
    def backend_and_costs(query_filter: QueryFilter) -> tuple[GridBackend, CellCosts]:
        """Return the two parts of a grid's query filter, with their real types."""
        backend = cython.cast(GridBackend, query_filter.backend)
        return (
            backend,
            backend.plain_costs if query_filter.area_cache is None else query_filter.area_cache,
        )

    def open_cells(self) -> BoolArray:
        """The whole grid's open cells by `[row, column]`, with the border. Do not change them."""
        is_open: BoolArray = self.cell_table.is_open.base.view(bool)
        return is_open.reshape(self.cell_table.height, -1)

    def has_room_for_landmarks(self) -> bool:
        return self.cell_table.count() <= MAX_LANDMARK_CELLS

    def suits_subgoals(self, costs: CellCosts) -> bool:
        """Whether a subgoal graph gives the shortest paths at these costs."""
        return costs.is_uniform and not self.cell_table.cuts_corners

    def is_prepared_for(self, costs: CellCosts) -> bool:
        """Whether everything that `prepare()` makes for these costs is there."""
        if self.suits_subgoals(costs):
            return self.usable_subgoals() is not None and self.subgoals.labels is not None
        return costs.default_landmark_count == LANDMARK_COUNT and costs.has_landmarks(
            self.cell_table
        )

    @kernel(gil=True)
    def new_wall_query(self) -> WallQuery:
        return GridWallQuery(self.cell_table, self.tolerance)

    @kernel(gil=True)
    def new_regions(self) -> GridRegions:
        return GridRegions(self.cell_table, self.regions, self.tolerance)

    @kernel(gil=True)
    def new_search(self) -> PathSearch:
        table, wall_query, regions = self.cell_table, self.new_wall_query(), self.new_regions()
        node_pool = GridNodePool(table.count() + table.count() // CELLS_PER_RIM_NODE)
        jps = JumpPointSearch(table, self.bitboards, self.borders, node_pool)
        finder = ClearPointFinder(wall_query)
        return PathSearch(
            wall_query,
            regions,
            NearestByCells(regions, finder, node_pool),
            NearestOnGrid(regions, finder, node_pool),
            GridRouter(jps, regions.clearance, self.plain_costs),
        )

    @kernel(gil=True)
    def new_ray_caster(self, wall_query: WallQuery) -> RayCaster:
        return GridRayCaster(wall_query, self.cell_table)

    @kernel(gil=True)
    def new_link_scout(self, search: PathSearch) -> LinkScout:
        router = cython.cast(GridRouter, search.router)
        return GridLinkScout(router, search.link_search.access, search.link_search.to_goal)

    @kernel(gil=True)
    def update(self, search: PathSearch) -> None:
        router = cython.cast(GridRouter, search.router)
        Backend.update(self, search)
        if router.subgoals is not self.usable_subgoals():
            router.adopt(self.subgoals)
        router.subgoals_edit_count = self.cell_table.log.count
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
        if self.cell_table.is_wide(options.radius):
            check_wide_body(self.cell_table, algorithm, options)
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
            stage = backend.landmark_stage(costs, LANDMARK_COUNT)
            stage.complete()
            stage.publish(False)

    @kernel(public=True)
    def landmark_stage(self, costs: CellCosts, count: i32) -> CellLandmarkStage:
        return CellLandmarkStage(self.cell_table, self.surveyed().regions, costs, count)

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
