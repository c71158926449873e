"""The public class `HexGrid`.

Its mesh takes far longer to build than its cells, and a game that only moves cell by cell never
needs one. So it is built when any of the attributes that depend on it is first read.
"""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
import shapely
from numpy.typing import ArrayLike

from navkit.formats.files import blaming
from navkit.formats.level import LevelOptions, Names
from navkit.formats.reading import File, read_level
from navkit.geometry.arguments import FloatArray, IntArray, Point, PointLike, as_sizes
from navkit.geometry.positions import as_point
from navkit.grid.arguments import read_cells
from navkit.grid.edit.cell_array import CellArray, CostArray, WalkableArray
from navkit.grid.edit.patcher import CellPatch, CellValues, CellWriter, effects_of
from navkit.grid.saving import digest_cells
from navkit.hexes.area_raster import AreaRaster
from navkit.hexes.arrays import HexArrays, HexLayout
from navkit.hexes.ground import HexGround
from navkit.hexes.loading import describe_hexagons, level_hexagons, read_hexagons, tiles_of
from navkit.hexes.rasterizer import HexRasterizer, ObstacleCells
from navkit.hexes.terrain import HexBackend, HexTerrain
from navkit.map.areas import Area
from navkit.map.edit.footprints import Bounds, Placement
from navkit.map.edit.guard import EditGuard
from navkit.map.links import Link
from navkit.map.obstacles import Obstacle
from navkit.map.records import ADDED_GROUND
from navkit.map.saving.archive import Document, require
from navkit.map.terrain import checked_costs
from navkit.navmesh.loading import load_saved
from navkit.navmesh.mesh_map import MeshMap
from navkit.navmesh.triangles import TriangleMesh
from navkit.scheduler.lock import MapLock, synchronized
from navkit.search.landmarks import Landmarks
from navkit.turns.board import Board, CellLike, as_any_cell
from navkit.turns.board_state import BoardState
from navkit.turns.lattice import CellLattice
from navkit.turns.locks import adopt_lock


class OfTheMesh:
    """An attribute that `HexGrid._build_mesh` sets. Until it has, reading it builds the mesh."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, grid: "HexGrid | None", owner: type) -> Any:
        if grid is None:
            return self
        with grid._lock:
            if not grid._has_mesh:
                grid._build_mesh()
        return vars(grid)[self._name]


@synchronized
class HexGrid(Board, MeshMap):
    """A map of hexagons, each walkable or not, and each with a cost.

    `find_route` and `movement_range` take and give cells, for units that step from one to the next.
    It also answers every query of a `Map` and carries agents. Those use points in map units, and
    move freely over the walkable cells, as on a `NavMesh`.

    Args:
        walkable: The cells by `[row, column]`, in any form that `Grid` takes. It is copied.
        cost: One number, or one for each cell; 1 by default. A step costs what the cell that it
            enters costs. `math.inf` is a wall.
        layout: `"odd-r"`, the default, and `"even-r"` have a corner at the top, and shift the odd
            or even rows by half a cell toward greater x. `"odd-q"` and `"even-q"` are flat at the
            top, and shift those columns toward greater y.
        cell_size: The distance between the centres of two neighbours, in map units; 1 by default.
            Or the `(width, height)` of a hexagon's picture, if that is not regular.
        origin: The least corner of the box round the board, in map units.

    Raises:
        InputError: The rows differ in length, a cost is negative, the layout is unknown, or the
            grid has over 4,096 cells on a side.

    Examples:
        >>> board = navkit.HexGrid(["...", "##.", "..."], cell_size=32)
        >>> board.find_route((0, 0), (0, 2)).nodes
        [(0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (1, 2), (0, 2)]
        >>> board.cell_at(board.center_of((2, 1)))
        (2, 1)
    """

    _kind = "hexagons"
    _terrain: HexTerrain
    _ground: HexGround
    if not TYPE_CHECKING:  # all that `MeshMap._set_up` and `Map.__init__` set, but for the lock
        _ground, _triangles, _mesh_backend, _base_bounds = (OfTheMesh() for _ in range(4))
        _summed_areas, _terrain, _backend, _queries = (OfTheMesh() for _ in range(4))
        _editor, _idle_batches, _obstacles = (OfTheMesh() for _ in range(3))

    def __init__(
        self,
        walkable: ArrayLike | Iterable[str],
        *,
        cost: ArrayLike | None = None,
        layout: HexLayout = "odd-r",
        cell_size: float | tuple[float, float] = 1,
        origin: PointLike = (0, 0),
    ) -> None:
        states, costs = read_cells(walkable, cost)
        width, height = as_sizes(cell_size, "cell_size", 2).tolist()
        if np.ndim(cell_size) == 0:
            height *= 2 / math.sqrt(3)
        elif isinstance(layout, str) and layout.endswith("q"):
            width, height = height, width
        tiles = tiles_of(states.shape, layout, (width, height / 2, height / 4), origin)
        self._set_up_cells(HexArrays(states, costs, tiles))

    def _set_up_cells(self, arrays: HexArrays) -> None:
        tiles = arrays.tiles
        self._arrays, self._lock = arrays, MapLock()
        self._lattice = CellLattice.of_hexagons(
            tiles.rows, tiles.columns, tiles.shifts_rows, tiles.shifts_even
        )
        self._rasterizer, self._area_raster = HexRasterizer(arrays), AreaRaster(arrays)
        self._obstacle_cells = ObstacleCells(arrays, self._rasterizer)
        self._known_state: tuple[int, BoardState] | None = None  # a count of edits, and the state

    @classmethod
    def load(
        cls, file: File, *, solid: Names | None = None, **options: Unpack[LevelOptions]
    ) -> Self:
        """Make a hex grid from one of Tiled's hexagonal maps, or open one that `save` wrote.

        The cells, their layout and their size in pixels are the map's own. A cell is walkable only
        if all of it is.

        Args:
            file: The file's path.
            solid: The layers or tiles of the level that are walls, as for `NavMesh.load`.
            **options: The other level options of `NavMesh.load`, such as `walkable` and `costs`.

        Raises:
            UnreadableFileError: The file cannot be opened.
            FormatError: The file is damaged, or is not a hexagonal map.
            InputError: An option is wrong.

        Examples:
            >>> navkit.HexGrid(["..#", "..."], layout="even-q").save("isle.navkit")
            >>> navkit.HexGrid.load("isle.navkit").layout
            'even-q'
        """
        if saved := load_saved(cls, file, {"solid": solid, **options}):
            return saved
        level, grid = read_level(file, solid=solid, **options), object.__new__(cls)
        with blaming(file):
            grid._set_up_cells(level_hexagons(level))
            for area in level.areas:
                grid.add_area(area.shape, area.name, cost=area.cost)
        return grid

    @property
    def walkable(self) -> CellArray:
        """Which cells are ground, by `[row, column]`. Assigning to cells edits the grid.

        Slices and masks work as in NumPy. Obstacles do not show here.
        """
        return WalkableArray(self)

    @property
    def cost(self) -> CellArray:
        """The cost of each cell, by `[row, column]`. Assigning to cells edits the grid.

        Slices and masks work as in NumPy. A cost is 0 or more, and `math.inf` is a wall.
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
    def layout(self) -> HexLayout:
        """Which lines are shifted: `"odd-r"`, `"even-r"`, `"odd-q"` or `"even-q"`."""
        return self._arrays.layout

    @property
    def cell_size(self) -> float:
        """The distance between the centres of two neighbours in a straight line, in map units."""
        return self._arrays.size

    @property
    def bounds(self) -> Bounds:
        """The least x and y of the board, and then the greatest, in map units."""
        return self._arrays.bounds

    def cell_at(self, point: PointLike) -> tuple[int, int]:
        """Return the (x, y), or column and row, of the hexagon that holds a point.

        That cell may be a wall, or off the board. A point on a border belongs to a walkable cell,
        if one meets it.

        Args:
            point: A point in map units.

        Examples:
            >>> navkit.HexGrid(["..", ".."], cell_size=32).cell_at((30, 45))
            (0, 1)
        """
        return self._arrays.cell_at(*as_point(point, "point")[:2])

    def center_of(self, cell: CellLike) -> Point:
        """Return the centre of a hexagon, in map units.

        Args:
            cell: The cell's (x, y), or column and row. It may be off the board.

        Raises:
            InputError: `cell` is not a pair of whole numbers.

        Examples:
            >>> navkit.HexGrid(["..", ".."], cell_size=(32, 40)).center_of((0, 1))
            (32.0, 50.0)
        """
        return self._arrays.center(*as_any_cell(cell))

    def _corners(self, columns: IntArray, rows: IntArray) -> FloatArray:
        return self._arrays.corners(columns, rows)

    def _board_state(self) -> BoardState:
        """It reads the shapes as the game has left them, so it need not wait for the mesh."""
        edit_count = -1
        if (editor := self.__dict__.get("_editor")) is not None:
            editor.repair()
            edit_count = editor.edit_count
        if self._known_state is None or self._known_state[0] != edit_count:
            self._known_state = edit_count, self._new_state()
        return self._known_state[1]

    def _new_state(self) -> BoardState:
        if not self._has_mesh:
            return BoardState(self._lattice, self._arrays, checked_costs)
        self._obstacle_cells.follow(self._editor.edit_queue.placements())
        state = BoardState(self._lattice, self._arrays, self._terrain.checked)
        if areas := tuple(self.areas):
            state.set_areas(areas, self._area_raster.of(areas))
        self._add_links(state, self._backend.links)
        return state

    # Editing cells.

    def _repair(self) -> None:
        if self._has_mesh:
            self._editor.repair()

    def _change_ground(self, placement: Placement) -> None:
        adds, parts = placement.kind == ADDED_GROUND, shapely.get_parts(placement.shape)
        cells = self._rasterizer.covered(parts) if adds else self._rasterizer.entered(parts)
        self._write_walkable(cells, np.full(len(cells), adds))

    def _write_walkable(self, cells: IntArray, values: CellValues) -> None:
        with self._lock:
            self._repair()
            self._write(self._arrays.walkable, cells, values)

    def _write_costs(self, cells: IntArray, values: CellValues) -> None:
        with self._lock:
            if self._has_mesh:
                self._editor.end_preview()  # or ending it later would take a new array away again
            self._write(self._arrays.own_costs(), cells, values)

    def _write(self, array: CellValues, cells: IntArray, values: CellValues) -> None:
        is_changed = array.reshape(-1)[cells] != values
        patch = CellPatch(array, cells[is_changed], values[is_changed])
        if self._has_mesh and is_changed.any():
            self._write_to_mesh(patch)
        elif is_changed.any():
            with EditGuard(self._lock):
                self._known_state, array.reshape(-1)[cells] = None, values
                self._arrays.lower_min_cost(cells)

    def _write_to_mesh(self, patch: CellPatch) -> None:
        """Change the cells and the shapes that follow them: all of that, or none."""
        editor, (columns, rows) = self._editor, self._arrays.cells_of(patch.cells)
        corners = self._arrays.corners(columns, rows).reshape(-1, 2)
        left, top, right, bottom = np.concatenate([corners.min(0), corners.max(0)]).tolist()
        mark = editor.mark()
        try:
            change = (left, top, right, bottom), effects_of(patch.values)
            editor.amend(CellWriter(self._terrain), patch, change)
            self._ground.follow(editor, columns, rows)
        except BaseException:
            editor.journal.insist(lambda: editor.return_to(mark))
            raise

    # The mesh.

    @property
    def _has_mesh(self) -> bool:
        return "_editor" in self.__dict__

    def _build_mesh(self) -> None:
        """It is built on a stand-in, so that neither a failure nor another thread finds a part."""
        twin = object.__new__(HexGrid)
        twin._arrays, twin._lock = self._arrays, self._lock
        ground = twin._ground = HexGround.of_present_cells(self._arrays)
        twin._set_up(ground.triangulate())
        twin._editor.last_id = ground.key_count
        ground.follow(twin._editor, *np.array([[0, self.columns - 1], [0, self.rows - 1]]))
        self.__dict__.update(twin.__dict__)

    def _new_terrain(self, triangles: TriangleMesh, landmarks: Landmarks | None) -> HexTerrain:
        backend = HexBackend(triangles, landmarks)
        backend.arrays = self._arrays
        adopt_lock(backend, self._lock)
        return HexTerrain(backend, self._arrays)

    # Saving.

    def _describe_ground(self) -> Document:
        mesh = {"mesh": super()._describe_ground(), "mesh_cells": self._ground.base}
        return describe_hexagons(self._arrays) | mesh

    def _digest_ground(self) -> bytes:
        return digest_cells(self._arrays) + ascii(self._arrays.tiles).encode()

    def _set_up_ground(self, saved: Document, tables: Document | None) -> None:
        self._set_up_cells(read_hexagons(saved))
        require(saved["mesh_cells"].shape == (self.rows, self.columns), "the mesh")
        self._ground = HexGround(self._arrays, saved["mesh_cells"] != 0)
        super()._set_up_ground(saved["mesh"], tables)

    def _lay_shapes(self, tables: Document | None) -> None:
        """The first ids are kept for the shapes that follow the cells."""
        parts: list[Obstacle | Area | Link] = [*self.obstacles, *self.areas, *self.links]
        ids = [part.id for part in parts]
        require(self._ground.key_count < min([*ids, self._editor.last_id + 1]), "an id")
        super()._lay_shapes(tables)

    def __repr__(self) -> str:
        return f"<HexGrid of {self.rows} rows and {self.columns} columns, {self.layout}>"
