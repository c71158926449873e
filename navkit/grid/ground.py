"""A grid behind the interface that queries and steering use."""

import math
from typing import Any

import cython

from navkit.errors import InputError
from navkit.geometry.arrays import zeroed
from navkit.geometry.extents import extent_with, no_extent
from navkit.geometry.records import Extent, Vec
from navkit.geometry.scalars import as_choice, as_vec
from navkit.geometry.vectors import add
from navkit.grid.boards import Boards
from navkit.grid.cells import ROOT_TWO, CellCosts, CellTable
from navkit.grid.ledger import Ledger
from navkit.grid.lines import begin_crossing, leave_cell
from navkit.grid.measuring import MeasuringCells
from navkit.grid.records import (
    BY_ANY,
    BY_ASTAR,
    BY_BFS,
    BY_CLUSTERS,
    BY_DIJKSTRA,
    BY_GATES,
    BY_GREEDY,
    BY_JUMPS,
    BY_THETA,
    CHEBYSHEV,
    EUCLIDEAN,
    FITTING_ESTIMATE,
    LANDMARKS,
    MANHATTAN,
    OCTILE,
    Tile,
)
from navkit.grid.regions import CellRegions
from navkit.grid.router import GridRouter
from navkit.grid.subgoals import Subgoals
from navkit.grid.survey import CellSurveyor, RoomInCell, RoomInLine
from navkit.native import Bool, Bytes, Floats, Ints, Readable, f64, i32, i64, kernel
from navkit.navmesh.records import EXACT
from navkit.search.records import LANDMARK_COUNT
from navkit.space.clearance import Clearance
from navkit.space.ground import Ground, Tariff
from navkit.space.path import Path
from navkit.space.path_search import PathSearch
from navkit.space.records import NOWHERE, Options
from navkit.space.requests import PathOptions

GRID_ALGORITHMS = {
    "auto": BY_ANY,
    "astar": BY_ASTAR,
    "jps": BY_JUMPS,
    "dijkstra": BY_DIJKSTRA,
    "bfs": BY_BFS,
    "greedy": BY_GREEDY,
    "theta": BY_THETA,
    "hierarchical": BY_CLUSTERS,
}
GRID_HEURISTICS = {
    "auto": FITTING_ESTIMATE,
    "manhattan": MANHATTAN,
    "octile": OCTILE,
    "chebyshev": CHEBYSHEV,
    "euclidean": EUCLIDEAN,
    "landmarks": LANDMARKS,
}
# Past one cell in this many, an edit is quicker done by going over the whole grid.
CELLS_PER_LOCAL_EDIT: i64 = 32
MOST_LANDMARK_CELLS: i64 = 2050 * 2050  # they take 32 bytes each


@kernel
class GridGround(Ground):
    """Serves bodies up to a cell wide. Edits change it in place."""

    cells_table: CellTable
    regions: CellRegions
    boards: Boards
    plain_costs: CellCosts
    subgoals: Readable[Subgoals]  # or None
    drift: i64  # how many cells differ from those that the subgoals were found on
    opened: Extent  # in cells: round those that have been opened since

    def __init__(self, table: CellTable, tolerance: f64, whole: Any = None) -> None:
        self.cells_table, self.regions = table, CellRegions(table)
        self.boards, self.plain_costs = Boards(table, table.jump_rule), CellCosts()
        for row in range(table.height):
            self.boards.fill_row(row)
        Ground.__init__(self, tolerance, whole)
        self.widest_radius = table.size / 2 + tolerance

    @property
    def edit_count(self) -> int:
        return self.cells_table.edit_count

    def edit(self, cells: Ints, states: Bytes, is_trial: Bool = False) -> int:
        """Open or close cells. One that stays as it was is taken to have a new cost.

        Returns the change in the number of open cells. A trial, and its undoing, leave no trace.
        """
        table, gain = self.cells_table, 0
        is_local: Bool = cells.shape[0] * CELLS_PER_LOCAL_EDIT <= table.count()
        if not (is_local and self.whole is None) and not is_trial:
            self.subgoals = cython.cast(Subgoals, None)
        elif self.has_fresh_subgoals() and not is_trial:
            self.subgoals = self.subgoals.freeze()
        for index in range(cells.shape[0]):
            cell = cells[index]
            if not is_trial:
                table.note_edit(cell)
            if table.is_open[cell] != states[index]:
                table.is_open[cell] = states[index]
                gain += 1 if states[index] else -1
                if self.subgoals is not None and not is_trial:
                    self._note_drift(cell)
                if is_local:
                    self._follow_edit(cell)
        if not is_local:
            self._follow_edits()
        if self.drift * CELLS_PER_LOCAL_EDIT > table.count():
            self.subgoals, self.drift = cython.cast(Subgoals, None), 0
        return gain

    @kernel
    def _note_drift(self, cell: i32) -> None:
        is_open, tile = self.cells_table.is_open[cell], self.cells_table.tile(cell)
        differs: Bool = is_open != self.subgoals.table.is_open[cell]
        self.drift += 1 if differs else -1
        if self.drift == 0:
            self.opened = no_extent()
        elif differs and is_open:
            self.opened = extent_with(self.opened, Vec(tile.x, tile.y))

    @kernel(public=True)
    def has_fresh_subgoals(self) -> Bool:
        return self.subgoals is not None and self.subgoals.table is self.cells_table

    @kernel
    def _follow_edit(self, cell: i32) -> None:
        tile, stride = self.cells_table.tile(cell), self.cells_table.stride
        for y in range(max(tile.y - 1, 1), min(tile.y + 2, self.cells_table.height - 1)):
            for x in range(max(tile.x - 1, 1), min(tile.x + 2, stride - 1)):
                self.cells_table.survey(y * stride + x, y * stride + x + 1)
                self.boards.refresh(Tile(x, y))
        self.regions.follow_edit(cell)

    @kernel
    def _follow_edits(self) -> None:
        stride = self.cells_table.stride
        self.cells_table.survey(stride + 1, self.cells_table.count() - stride - 1)
        for y in range(self.cells_table.height):
            for x in range(stride):
                self.boards.refresh(Tile(x, y))
        self.regions.relabel()

    def adopt(self, subgoals: Subgoals) -> None:
        self.subgoals, self.drift, self.opened = subgoals, 0, no_extent()

    @staticmethod
    def parts_of(tariff: Tariff) -> tuple[Any, Any]:
        ground = cython.cast(GridGround, tariff.ground)
        return ground, ground.plain_costs if tariff.chart is None else tariff.chart

    def open_cells(self) -> Any:
        """With the border. It must not be changed."""
        return self.cells_table.is_open.base.view(bool).reshape(self.cells_table.height, -1)

    def all_costs(self, costs: CellCosts) -> Any:
        """Likewise."""
        values: Floats = zeroed("f64", self.cells_table.count())
        for cell in range(self.cells_table.count()):
            values[cell] = costs.of(cell)
        return values.base.reshape(self.cells_table.height, -1)

    def has_room_for_landmarks(self) -> bool:
        return self.cells_table.count() <= MOST_LANDMARK_CELLS

    def suits_subgoals(self, costs: CellCosts) -> bool:
        return costs.is_uniform and not self.cells_table.cuts_corners

    def is_prepared_for(self, costs: CellCosts) -> bool:
        if self.suits_subgoals(costs):
            return self.subgoals is not None and self.subgoals.labels is not None
        return costs.usual_landmarks == LANDMARK_COUNT and costs.has_landmarks(self.cells_table)

    @kernel(gil=True)
    def new_surveyor(self) -> Any:
        return CellSurveyor(self.cells_table, self.tolerance)

    @kernel(gil=True)
    def new_search(self) -> Any:
        surveyor, ledger = self.new_surveyor(), Ledger(self.cells_table.count())
        clearance = Clearance(surveyor)
        return PathSearch(
            surveyor,
            self.regions,
            RoomInCell(self.cells_table, clearance),
            RoomInLine(self.regions, clearance, ledger),
            GridRouter(self.boards, ledger, self.plain_costs),
        )

    @kernel(gil=True)
    def update(self, search: Any) -> None:
        own = cython.cast(PathSearch, search)
        router = cython.cast(GridRouter, own.router)
        Ground.update(self, search)
        if router.subgoals is not self.subgoals:
            router.adopt(self.subgoals)
        router.subgoals_edit, router.opened = self.cells_table.edit_count, self.opened

    @kernel(gil=True)
    def choose_method(
        self, algorithm: Any, heuristic: Any, tariff: Any, options: Options
    ) -> Options:
        options.algorithm = as_choice(algorithm, "algorithm", GRID_ALGORITHMS)
        options.heuristic = as_choice(heuristic, "heuristic", GRID_HEURISTICS)
        if options.radius > self.widest_radius:
            self._check_wide(algorithm, options)
            options.algorithm = EXACT
            return options
        costs: CellCosts = cython.cast(Tariff, tariff).chart
        self._check_algorithm(algorithm, costs is None or costs.is_uniform, options)
        if options.heuristic != FITTING_ESTIMATE:
            options.algorithm = BY_ASTAR if options.algorithm == BY_ANY else options.algorithm
            self._check_heuristic(algorithm, heuristic, options)
        if options.heuristic == LANDMARKS:
            self._measure(tariff)
        return options

    @kernel(gil=True)
    def _check_wide(self, algorithm: Any, options: Options) -> None:
        wants_shortest: Bool = options.algorithm in (BY_ANY, BY_ASTAR, BY_DIJKSTRA, BY_THETA)
        if options.heuristic != FITTING_ESTIMATE or not wants_shortest:
            what = "a heuristic" if options.heuristic else f"algorithm {algorithm!r}"
            raise InputError(
                f"{what} needs a body that fits in a cell, and radius {options.radius:g} is over "
                f"{self.cells_table.size / 2:g}; use 'auto'"
            )

    @kernel(gil=True)
    def _check_algorithm(self, algorithm: Any, is_uniform: Bool, options: Options) -> None:
        if options.algorithm in (BY_JUMPS, BY_THETA) and not is_uniform:
            raise InputError(
                f"algorithm {algorithm!r} needs every cell to cost the same; use 'auto'"
            )
        grazes: Bool = self.cells_table.cuts_corners and options.radius > 0
        if options.algorithm in (BY_JUMPS, BY_CLUSTERS) and grazes:
            raise InputError(
                f"algorithm {algorithm!r} cuts corners on this grid, which a body with a radius "
                "cannot; use 'auto'"
            )

    @kernel(gil=True)
    def _check_heuristic(self, algorithm: Any, name: Any, options: Options) -> None:
        if options.algorithm not in (BY_ASTAR, BY_GREEDY):
            raise InputError(f"algorithm {algorithm!r} takes no heuristic but 'auto'")
        claimed = {MANHATTAN: 2, OCTILE: ROOT_TWO, EUCLIDEAN: ROOT_TWO}.get(options.heuristic, 1)
        if claimed > self.cells_table.diagonal_cost:
            raise InputError(
                f"heuristic {name!r} would overestimate: it counts a diagonal step as "
                f"{claimed:.4g}, and here one costs {self.cells_table.diagonal_cost:.4g}"
            )
        if options.heuristic == LANDMARKS and not self.has_room_for_landmarks():
            raise InputError("heuristic 'landmarks' takes a grid of at most 2,048 by 2,048 cells")

    @kernel(gil=True)
    def _measure(self, tariff: Tariff) -> None:
        ground: GridGround
        costs: CellCosts
        ground, costs = GridGround.parts_of(tariff)
        if not costs.has_landmarks(ground.cells_table):
            measuring = MeasuringCells(ground, costs, LANDMARK_COUNT)
            measuring.complete()
            measuring.hand_over(False)

    def sketch_options(self, options: PathOptions) -> PathOptions:
        """Turn those of a hierarchical query into those of its coarse half."""
        options.values.algorithm, options.values.takes_links = BY_GATES, False
        return options

    def cell_at(self, point: Any) -> tuple[int, int]:
        place = self._place_of(as_vec(point, "point"))
        return math.floor(place.x) - 1, math.floor(place.y) - 1

    @kernel(public=True)
    def cell_number(self, point: Any, name: str) -> i32:
        table, place = self.cells_table, self._place_of(as_vec(point, name))
        if not (1 <= place.x < table.stride - 1 and 1 <= place.y < table.height - 1):
            raise InputError(f"{name} is off the grid")
        return table.cell(table.tile_at(place.x, place.y))

    @kernel(gil=True)
    def _place_of(self, point: Vec) -> Vec:
        """In cells, and inside the cell that holds it."""
        search: PathSearch = self.borrow_search()
        cell = search.surveyor.locate(point, point).cell
        self.give_back(search)
        if cell == NOWHERE:
            return self.cells_table.in_cells(add(point, Vec(self.tolerance, self.tolerance)))
        tile = self.cells_table.tile(cell)
        return Vec(tile.x, tile.y)

    def cells(self, path: Any) -> Any:
        route: Path = path
        link_points = {index for index, _ in route.links}
        cells: list[tuple[int, int]] = []
        for index in range(route.point_count):
            is_walked = index + 1 < route.point_count and index not in link_points
            end = route.point(index + is_walked)
            crossing = begin_crossing(self.cells_table, route.point(index), end)
            while not crossing.is_over:
                tile = self.cells_table.tile(crossing.cell)
                if not cells or cells[len(cells) - 1] != (tile.x - 1, tile.y - 1):
                    cells.append((tile.x - 1, tile.y - 1))
                leave_cell(cython.address(crossing))
        return cells
