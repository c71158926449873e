"""Applying edits to a grid, each as a patch that can be undone."""

import math
from typing import NamedTuple, Protocol, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.scratch import untouched
from navkit.grid.arrays import GridArrays
from navkit.grid.backend import GridBackend
from navkit.grid.edit.rasterizer import ShapeRasterizer
from navkit.map.edit.changes import ANY_EFFECT
from navkit.map.edit.editor import Editor
from navkit.map.edit.footprints import Bounds, Placement, bounds_within
from navkit.map.edit.journal import Journal
from navkit.map.edit.shape_index import ShapeIndex
from navkit.map.records import ADDED_GROUND, CLOSES, OPENS

CellValues: TypeAlias = NDArray[np.bool_ | np.float64]  # whether cells are open, or their costs

MAX_CELLS_AT_ONCE = 1024  # under a budget, a shape over more cells than this is applied in pieces


class CellTerrain(Protocol):
    """What writing to cells needs of a terrain."""

    journal: Journal

    @property
    def arrays(self) -> GridArrays: ...

    def refresh(self, cells: IntArray) -> None:
        """Pass on to the backend what the arrays now say of these cells."""

    def recover(self, cells: IntArray) -> None:
        """Like `refresh`, when the last one may have failed half way."""


class EditedTerrain(CellTerrain, Protocol):
    """What shapes need of a `GridTerrain`, which makes its own patcher."""

    whole: GridBackend


class CellPatch(NamedTuple):
    """New values for some cells of one of the `GridArrays`."""

    array: CellValues  # `walkable`, `cost` or `blocked`
    cells: IntArray  # their numbers
    values: CellValues


class CellWriter:
    """Writes patches into a grid's arrays, and tells its backend."""

    def __init__(self, terrain: CellTerrain) -> None:
        self._terrain, self._arrays = terrain, terrain.arrays

    def swap(self, patch: CellPatch) -> CellPatch:
        """Apply a patch, and return the patch that undoes it."""
        array, cells, values = patch
        if array.dtype != bool:
            self._arrays.cost = cast(FloatArray, array)  # a rollback may have taken it away
        flat = array.reshape(-1)
        replaced = flat[cells]
        self._terrain.journal.note(self._take_back, flat, cells, replaced)
        flat[cells] = values
        self._terrain.refresh(cells)
        return CellPatch(array, cells, replaced)

    def _take_back(self, flat: CellValues, cells: IntArray, replaced: CellValues) -> None:
        flat[cells] = replaced
        self._terrain.recover(cells)


class GridPatcher(CellWriter):
    """Keeps the blocked cells in step with the obstacles. One blocks every cell that it enters."""

    def __init__(self, terrain: EditedTerrain, shape_index: ShapeIndex) -> None:
        super().__init__(terrain)
        self.frame = terrain.arrays.bounds
        self._rasterizer = ShapeRasterizer(terrain.whole, shape_index)
        self._blocked = terrain.arrays.blocked = untouched("u8", terrain.arrays.walkable.size).view(
            bool
        )

    def update_within(self, bounds: Bounds) -> CellPatch | None:
        """Block and free the cells within the bounds. Returns the undoing patch, if any."""
        cells = self._rasterizer.changes(bounds, self._blocked.view(np.uint8))
        return (
            self.swap(CellPatch(self._blocked, cells, ~self._blocked[cells]))
            if len(cells)
            else None
        )

    def reach(self, placement: Placement) -> Bounds:
        """The bounds of the cells that a shape can change. A line on a border takes the next."""
        (x, y), size = self._arrays.origin, self._arrays.size
        bounds, slack = placement.bounds, 0.5 if placement.footprint.has_lines else 0
        left, top = math.floor((bounds[0] - x) / size), math.floor((bounds[1] - y) / size)
        right = math.ceil((bounds[2] - x) / size + slack)
        bottom = math.ceil((bounds[3] - y) / size + slack)
        return x + left * size, y + top * size, x + right * size, y + bottom * size

    def is_large(self, placement: Placement, is_sliced: bool) -> bool:
        """Whether to apply a shape in pieces. Without a budget, all at once is quicker."""
        if not is_sliced:
            return False
        left, top, right, bottom = bounds_within(placement.bounds, self.frame)
        across, down = (right - left) / self._arrays.size, (bottom - top) / self._arrays.size
        return min(across, down) >= 0 and (across + 1) * (down + 1) > MAX_CELLS_AT_ONCE


def write_cells(
    editor: Editor, terrain: EditedTerrain, array: CellValues, cells: IntArray, values: CellValues
) -> None:
    """Edit some cells of `walkable` or `cost`. Those that would not change are left out."""
    is_changed = array.reshape(-1)[cells] != values
    cells, values = cells[is_changed], values[is_changed]
    if len(cells) == 0:
        return
    change = _bounds_of(terrain.arrays, cells), effects_of(values)
    editor.amend(CellWriter(terrain), CellPatch(array, cells, values), change)


def effects_of(values: CellValues) -> int:
    """Whether writing these values opens ground, closes it, or may do either."""
    is_one_way = values.dtype == bool and (len(values) == 1 or values.all() == values.any())
    return ANY_EFFECT if not is_one_way else OPENS if values[0] else CLOSES


def change_ground(editor: Editor, terrain: EditedTerrain, placement: Placement) -> None:
    """Add the cells that a shape covers wholly, or remove all those that it enters."""
    editor.repair()
    shape_index, adds = ShapeIndex(placement.bounds), placement.kind == ADDED_GROUND
    shape_index.put(1, placement.kind, placement.footprint.contour, placement.shift)
    cells = ShapeRasterizer(terrain.whole, shape_index).cells_under(placement.bounds, adds)
    write_cells(editor, terrain, terrain.arrays.walkable, cells, np.full(len(cells), adds))


def _bounds_of(arrays: GridArrays, cells: IntArray) -> Bounds:
    """The box round some cells, in map units."""
    stride, (x, y), size = arrays.columns + 2, arrays.origin, arrays.size
    if len(cells) == 1:
        top, left = bottom, right = divmod(int(cells[0]), stride)
    else:
        rows, columns = np.divmod(cells, stride)
        top, left, bottom, right = map(int, (rows.min(), columns.min(), rows.max(), columns.max()))
    return x + (left - 1) * size, y + (top - 1) * size, x + right * size, y + bottom * size
