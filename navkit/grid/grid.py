"""The public class `Grid`."""

import reprlib
from collections.abc import Iterable
from typing import Self, TypedDict, Unpack

import numpy as np
import shapely
from numpy.typing import ArrayLike

from navkit.errors import InputError
from navkit.formats.files import blaming
from navkit.formats.level import LevelOptions, Names
from navkit.formats.raster import level_cells
from navkit.formats.reading import File, read_level
from navkit.geometry.arguments import (
    AreaCosts,
    FloatArray,
    IntArray,
    Point,
    PointLike,
    as_points,
)
from navkit.geometry.scalars import as_flag, as_number
from navkit.grid import saving
from navkit.grid.areas.cost_areas import cost_areas
from navkit.grid.areas.filters import GridTerrain
from navkit.grid.arguments import read_cells, read_text
from navkit.grid.arrays import GridArrays, without_border
from navkit.grid.backend import GridBackend
from navkit.grid.cells import FOUR_WAYS, ROOT_TWO
from navkit.grid.coarse_route import CoarseRoute
from navkit.grid.edit.blocked_cells import blocked_squares
from navkit.grid.edit.cell_array import CellArray, CostArray, WalkableArray
from navkit.grid.edit.patcher import CellValues, change_ground, write_cells
from navkit.grid.move_tables import move_tables_for
from navkit.grid.precompute.pipeline import GridPreparation
from navkit.grid.replanner import GridReplanner
from navkit.grid.search.node_labeller import GridNodeLabeller
from navkit.grid.tables import speedups_of
from navkit.map.areas import Area
from navkit.map.edit.footprints import Placement
from navkit.map.query.path_request import PathRequest
from navkit.map.saving.archive import Document
from navkit.navmesh.building.outline import Outline, outline_cells
from navkit.navmesh.loading import load_saved
from navkit.scheduler.lock import synchronized
from navkit.turns.board import Board, as_any_cell
from navkit.turns.board_state import BoardState
from navkit.turns.lattice import CellLattice


class GridOptions(TypedDict, total=False):
    """The keyword arguments of `Grid`, which `Grid.from_text` passes on."""

    cost: ArrayLike | None
    cell_size: float
    origin: PointLike
    diagonal: bool
    diagonal_cost: float
    cut_corners: bool


@synchronized
class Grid(Board):
    """A map of square cells, each walkable or not, and each with a cost.

    It answers every query of a `Map`, and carries agents. Points are in map units. A path runs
    from the centre of the start's cell to that of the goal's. For a turn-based game, `find_route`
    and `movement_range` take and give cells instead of points.

    Args:
        walkable: The cells by `[row, column]`: an array or nested lists, where true or non-zero is
            walkable. Or lines of text, where `.`, `1` and a space are ground, and `#`, `@` and `0`
            are walls. It is copied.
        cost: One number, or one for each cell; 1 by default. A step costs its length times the cost
            of the cell that it enters. `math.inf` is a wall.
        cell_size: The side of a cell, in map units.
        origin: The least corner of cell (0, 0), in map units.
        diagonal: Whether paths go eight ways, or only four.
        diagonal_cost: The cost of a diagonal step, in cells: √2 or 1. It changes a path's `cost`,
            but not its `length`.
        cut_corners: Whether a diagonal may pass the corner of a wall. It never passes between two
            walls that touch.

    Raises:
        InputError: The rows differ in length, a letter is unknown, a cost is negative, or the grid
            has over 67,108,864 cells, or over 32,768 on a side.

    Examples:
        >>> grid = navkit.Grid(["....", ".##.", "...."], cell_size=32)
        >>> grid.find_path((10, 40), (120, 40)).cells
        [(0, 1), (0, 2), (1, 2), (2, 2), (3, 2), (3, 1)]
    """

    _labeller = GridNodeLabeller()
    _kind = "grid"
    _edits_undo_preparing = True
    _terrain: GridTerrain
    _known_state: tuple[int, BoardState] | None = None  # a version of the map, and its state

    def __init__(
        self,
        walkable: ArrayLike | Iterable[str],
        *,
        cost: ArrayLike | None = None,
        cell_size: float = 1,
        origin: PointLike = (0, 0),
        diagonal: bool = True,
        diagonal_cost: float = ROOT_TWO,
        cut_corners: bool = False,
    ) -> None:
        states, costs = read_cells(walkable, cost)
        if as_number(cell_size, "cell_size") == 0:
            raise InputError("cell_size must be above zero")
        x, y = as_points([origin], "origin")[0].tolist()
        step_cost = _diagonal_cost(diagonal_cost) if as_flag(diagonal, "diagonal") else FOUR_WAYS
        cuts = as_flag(cut_corners, "cut_corners") and step_cost != FOUR_WAYS
        self._set_up(
            GridTerrain(GridArrays(states, costs, float(cell_size), (x, y), step_cost, cuts))
        )

    def _set_up(self, terrain: GridTerrain) -> None:
        self._arrays, self._whole = terrain.arrays, terrain.whole
        arrays, moves = terrain.arrays, move_tables_for(terrain.arrays.cuts_corners).moves
        self._lattice = CellLattice.of_squares(
            arrays.rows, arrays.columns, arrays.diagonal_cost, moves
        )
        super().__init__(terrain)

    @classmethod
    def from_text(
        cls, text: str | Iterable[str], *, solid: str = "#", **options: Unpack[GridOptions]
    ) -> Self:
        """Make a grid from text with letters of your own.

        Args:
            text: A string or a list of strings, with a line for each row. Empty lines are skipped.
            solid: The letters that are walls. All others are ground.
            **options: The keyword arguments of `Grid`.

        Raises:
            InputError: The lines differ in length, or an option is wrong.

        Examples:
            >>> navkit.Grid.from_text(["~T~", "~~~"], solid="T").area
            5.0
        """
        if not isinstance(solid, str):
            raise InputError(f"solid must be a string of letters, not {reprlib.repr(solid)}")
        return cls(read_text(text, solid), **options)

    @classmethod
    def load(
        cls,
        file: File,
        *,
        solid: Names | None = None,
        cell_size: float | None = None,
        diagonal: bool = True,
        diagonal_cost: float = ROOT_TWO,
        cut_corners: bool = False,
        **options: Unpack[LevelOptions],
    ) -> Self:
        """Make a grid from a level file, or open one that `save` wrote.

        A cell is walkable only if all of it is.

        Args:
            file: The file's path.
            solid: The layers or tiles of the level that are walls, as for `NavMesh.load`.
            cell_size: The side of a cell, in the level's units. By default, the cells are the
                level's own square tiles.
            diagonal: As for `Grid`.
            diagonal_cost: As for `Grid`.
            cut_corners: As for `Grid`.
            **options: The other level options of `NavMesh.load`, such as `costs` and `y_up`.

        Raises:
            UnreadableFileError: The file cannot be opened.
            FormatError: The file is damaged, or of an unknown kind.
            InputError: An option is wrong.

        Examples:
            >>> navkit.Grid(["..#", "..."], cell_size=32).save("cave.navkit")
            >>> navkit.Grid.load("cave.navkit").cell_size
            32.0
        """
        own = {
            "solid": solid,
            "cell_size": cell_size,
            "diagonal": diagonal,
            "cut_corners": cut_corners,
        }
        if saved := load_saved(cls, file, {**own, "diagonal_cost": diagonal_cost, **options}):
            return saved
        level = read_level(file, solid=solid, **options)
        with blaming(file):
            cells = level_cells(level, cell_size)
        grid = cls(
            cells.walkable,
            cell_size=cells.size,
            origin=cells.origin,
            diagonal=diagonal,
            diagonal_cost=diagonal_cost,
            cut_corners=cut_corners,
        )
        with blaming(file):
            for area in level.areas:
                grid.add_area(area.shape, area.name, cost=area.cost)
        return grid

    @property
    def walkable(self) -> CellArray:
        """Which cells are ground, by `[row, column]`. Assigning to cells edits the grid.

        Slices and masks work as in NumPy. Obstacles do not show here.

        Examples:
            >>> grid = navkit.Grid(["...", "..."])
            >>> grid.walkable[:, 1] = False
            >>> grid.reachable((0.5, 0.5), (2.5, 0.5))
            False
        """
        return WalkableArray(self)

    @property
    def cost(self) -> CellArray:
        """The cost of each cell, by `[row, column]`. Assigning to cells edits the grid.

        Slices and masks work as in NumPy. A cost is 0 or more, and `math.inf` is a wall.

        Examples:
            >>> grid = navkit.Grid(["..."])
            >>> grid.cost[0, 1] = 5
            >>> grid.find_path((0.5, 0.5), (2.5, 0.5)).cost
            6.0
        """
        return CostArray(self)

    @property
    def rows(self) -> int:
        """The number of cells along y."""
        return self._arrays.rows

    @property
    def columns(self) -> int:
        """The number of cells along x."""
        return self._arrays.columns

    @property
    def cell_size(self) -> float:
        """The side of a cell, in map units."""
        return self._arrays.size

    @property
    def origin(self) -> Point:
        """The least corner of cell (0, 0), in map units."""
        return self._arrays.origin

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """The least x and y of the grid, and then the greatest, in map units."""
        return self._arrays.bounds

    @property
    def area(self) -> float:
        """The area of the cells that are open now, in square map units."""
        self._backend.preview_edits()
        return self._terrain.open_count * (self.cell_size * self.cell_size)

    @property
    def walls(self) -> FloatArray:
        """The segments that bound the open cells, as an (n, 2, 2) array in map units."""
        return self._outline().borders if self.area else np.empty((0, 2, 2))

    def cell_at(self, point: PointLike) -> tuple[int, int]:
        """Return the (x, y), or column and row, of the cell that holds a point.

        That cell may be a wall, or off the grid. A point on a border belongs to the cell after it,
        unless only the one before is walkable.

        Args:
            point: A point in map units.

        Examples:
            >>> navkit.Grid(["..", ".."], cell_size=32).cell_at((40, 10))
            (1, 0)
        """
        self._backend.preview_edits()
        return self._whole.cell_at(point)

    def center_of(self, cell: Iterable[int]) -> Point:
        """Return the centre of a cell, in map units.

        Args:
            cell: The cell's (x, y), or column and row. It may be off the grid.

        Raises:
            InputError: `cell` is not a pair of whole numbers.

        Examples:
            >>> navkit.Grid(["..", ".."], cell_size=32).center_of((1, 0))
            (48.0, 16.0)
        """
        x, y = as_any_cell(cell)
        (left, top), size = self._arrays.origin, self._arrays.size
        return left + (x + 0.5) * size, top + (y + 0.5) * size

    def replanner(
        self, start: PointLike, goal: PointLike, *, costs: AreaCosts | None = None
    ) -> GridReplanner:
        """Make a search to one goal that repairs itself as cells change, by D* Lite.

        Use it for fog of war, and for maps that are being discovered. It takes no links, and has no
        radius.

        Args:
            start: Where the unit is, in map units.
            goal: Where it is going.
            costs: Costs for named areas, in place of their own.

        Raises:
            InputError: `start` or `goal` is off the grid, or a cost is wrong.

        Examples:
            >>> grid = navkit.Grid(["....", "...."])
            >>> scout = grid.replanner((0.5, 0.5), (3.5, 0.5))
            >>> grid.walkable[0, 1] = False
            >>> scout.next_step
            (0.5, 1.5)
        """
        self._backend.preview_edits()
        first, last = self._whole.cell_number(start, "start"), self._whole.cell_number(goal, "goal")
        return GridReplanner(self._queries, first, last, costs)

    def coarse_route(
        self, start: PointLike, goal: PointLike, *, costs: AreaCosts | None = None
    ) -> CoarseRoute:
        """Find the waypoints of a long route now, and each leg only when it is needed.

        This is the first half of `algorithm="hierarchical"`. It takes no links.

        Args:
            start: Where the route begins, in map units.
            goal: Where it ends.
            costs: Costs for named areas, in place of their own.

        Returns:
            The route, which is false if there is none. Iterate over it to get the legs.

        Examples:
            >>> route = navkit.Grid(np.ones((200, 200))).coarse_route((0, 0), (199, 150))
            >>> next(iter(route)).points[-1] == route.waypoints[1]
            True
        """
        options = self._options(algorithm="hierarchical", costs=costs)
        coarse_path = PathRequest(start, goal, self._whole.coarse_options(options)).result()
        return CoarseRoute(self, coarse_path, costs)

    def _corners(self, columns: IntArray, rows: IntArray) -> FloatArray:
        return self._arrays.corners(columns, rows)

    def _repair(self) -> None:
        self._editor.repair()

    def _write_walkable(self, cells: IntArray, values: CellValues) -> None:
        write_cells(self._editor, self._terrain, self._arrays.walkable, cells, values)

    def _write_costs(self, cells: IntArray, values: CellValues) -> None:
        self._editor.end_preview()  # ending it later would take a new array of costs away again
        write_cells(self._editor, self._terrain, self._terrain.own_costs(), cells, values)

    def _board_state(self) -> BoardState:
        self._backend.preview_edits()
        if self._known_state is None or self._known_state[0] != self._backend.version:
            state = BoardState(self._lattice, self._arrays, self._terrain.checked)
            if self._terrain.areas:
                state.set_areas(self._terrain.numbered_kinds(), self._whole.area_kinds)
            self._add_links(state, self._backend.links)
            self._known_state = self._backend.version, state
        return self._known_state[1]

    def _has_speedups(self) -> bool:
        backend, costs = GridBackend.backend_and_costs(self._queries.query_filter(None))
        return backend.is_prepared_for(costs)

    def _preparation(self) -> GridPreparation:
        return GridPreparation(self._queries.query_filter(None))

    def _speedups(self) -> object:
        return speedups_of(self._queries.query_filter(None))

    def _describe_ground(self) -> Document:
        return saving.describe_cells(self._arrays)

    def _digest_ground(self) -> bytes:
        return saving.digest_cells(self._arrays)

    def _describe_tables(self) -> Document:
        query_filters = {"plain": self._terrain.plain, "usual": self._queries.query_filter(None)}
        tables = {
            name: saving.describe_speedups(query_filter)
            for name, query_filter in query_filters.items()
        }
        if query_filters["usual"].backend is self._whole:
            tables["plain"]["subgoals"] = None  # they are the same
        return tables

    def _set_up_ground(self, saved: Document, tables: Document | None) -> None:
        arrays = saving.read_cells(saved, (1, ROOT_TWO, FOUR_WAYS))
        self._set_up(GridTerrain(arrays, precomputes=tables is None))

    def _lay_shapes(self, tables: Document | None) -> None:
        if self._editor.applier.laid:
            self._editor.applier.patcher.update_within(self.bounds)
        if tables is not None:
            saving.read_speedups(tables["plain"], self._terrain.plain, self._arrays)
            saving.read_speedups(tables["usual"], self._queries.query_filter(None), self._arrays)

    def _change_ground(self, placement: Placement) -> None:
        change_ground(self._editor, self._terrain, placement)

    def _blocked_by(
        self, parts: list[shapely.Geometry], is_obstacle: bool
    ) -> list[shapely.Geometry]:
        return blocked_squares(self._whole, self._arrays, parts, is_obstacle)

    def _outline(self) -> Outline:
        self._backend.preview_edits()
        return outline_cells(without_border(self._whole.open_cells()), self.cell_size, self.origin)

    def _cost_areas(self) -> list[Area]:
        """Return the cells' own costs as areas, for a mesh of this grid."""
        costs = np.where(self._whole.open_cells(), self._arrays.costs(), np.nan)
        return cost_areas(self._arrays, without_border(costs))

    def _sample(self, n: int, generator: "np.random.Generator") -> FloatArray:
        cells = generator.choice(np.flatnonzero(self._whole.open_cells()), n)
        rows, columns = np.divmod(cells, self.columns + 2)
        places = np.column_stack([columns, rows]) - 1 + generator.random((n, 2))
        return np.asarray(places * self.cell_size + self.origin)

    def __repr__(self) -> str:
        return f"<Grid of {self.rows} rows and {self.columns} columns, area {self.area:.6g}>"


def _diagonal_cost(value: float) -> float:
    """Return the allowed cost that the value stands for, so that 1.414 means √2."""
    for allowed in (ROOT_TWO, 1.0):
        if abs(as_number(value, "diagonal_cost") - allowed) < 1e-3:
            return allowed
    raise InputError(f"diagonal_cost must be math.sqrt(2) or 1, not {value}")
