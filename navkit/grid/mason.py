"""A grid's edits as patches that can be undone."""

import math
from typing import Any, NamedTuple

import numpy as np

from navkit.geometry.arguments import IntArray
from navkit.grid.layers import Layers
from navkit.grid.stamping import Stamper
from navkit.grid.terrain import GridTerrain
from navkit.space.editor import Editor
from navkit.space.footprints import Bounds, Placement, bounds_within
from navkit.space.imprints import Imprints
from navkit.space.records import CLOSES, OPENS, PAVED
from navkit.space.watchers import ANY_EFFECT

MOST_CELLS_AT_ONCE = 1024


class CellPatch(NamedTuple):
    """Other values for some cells of one of the layers' arrays."""

    layer: Any
    cells: IntArray
    values: Any


class CellWriter:
    """Swaps patches into a grid's layers."""

    def __init__(self, terrain: GridTerrain) -> None:
        self._terrain, self._layers = terrain, terrain.layers

    def swap(self, patch: CellPatch) -> CellPatch:
        layer, cells, values = patch
        if layer.dtype != bool:
            self._layers.cost = layer  # a rollback may have taken it away
        if layer is not self._layers.blocked:
            self._terrain.forget_costs()
        flat = layer.reshape(-1)
        replaced, flat[cells] = flat[cells], values
        self._terrain.refresh(cells)
        return CellPatch(layer, cells, replaced)


class GridMason(CellWriter):
    """An obstacle blocks every cell that it enters."""

    def __init__(self, terrain: GridTerrain, imprints: Imprints) -> None:
        super().__init__(terrain)
        self.frame = terrain.layers.bounds
        self._stamper = Stamper(terrain.whole, imprints)
        self._blocked = terrain.layers.blocked = np.zeros(terrain.layers.walkable.size, bool)

    def mend(self, bounds: Bounds) -> CellPatch | None:
        cells = self._stamper.changes(bounds, self._blocked.view(np.uint8))
        return (
            self.swap(CellPatch(self._blocked, cells, ~self._blocked[cells]))
            if len(cells)
            else None
        )

    def reach(self, placement: Placement) -> Bounds:
        """Whole cells. A line along a border takes those after it."""
        (x, y), size = self._layers.origin, self._layers.size
        bounds, slack = placement.bounds, 0.5 if placement.footprint.has_lines else 0
        left, top = math.floor((bounds[0] - x) / size), math.floor((bounds[1] - y) / size)
        right, bottom = (
            math.ceil((bounds[2] - x) / size + slack),
            math.ceil((bounds[3] - y) / size + slack),
        )
        return x + left * size, y + top * size, x + right * size, y + bottom * size

    def is_large(self, placement: Placement, is_sliced: bool) -> bool:
        """In one go, many cells are sooner changed together."""
        if not is_sliced:
            return False
        left, top, right, bottom = bounds_within(placement.bounds, self.frame)
        across, down = (right - left) / self._layers.size, (bottom - top) / self._layers.size
        return min(across, down) >= 0 and (across + 1) * (down + 1) > MOST_CELLS_AT_ONCE


def write_cells(
    editor: Editor, terrain: GridTerrain, layer: Any, cells: IntArray, values: Any
) -> None:
    """Into the layer of what is walkable, or that of the costs."""
    is_changed = layer.reshape(-1)[cells] != values
    cells, values = cells[is_changed], values[is_changed]
    if len(cells) == 0:
        return
    is_one_way = layer.dtype == bool and (len(values) == 1 or values.all() == values.any())
    effects = ANY_EFFECT if not is_one_way else OPENS if values[0] else CLOSES
    change = _bounds_of(terrain.layers, cells), effects
    editor.amend(CellWriter(terrain), CellPatch(layer, cells, values), change)


def change_ground(editor: Editor, terrain: GridTerrain, placement: Placement) -> None:
    """A cell is walkable only if all of it is."""
    imprints, adds = Imprints(placement.bounds), placement.kind == PAVED
    imprints.put(1, placement.kind, placement.footprint.contour, placement.shift)
    cells = Stamper(terrain.whole, imprints).cells_under(placement.bounds, adds)
    write_cells(editor, terrain, terrain.layers.walkable, cells, np.full(len(cells), adds))


def _bounds_of(layers: Layers, cells: IntArray) -> Bounds:
    stride, (x, y), size = layers.columns + 2, layers.origin, layers.size
    if len(cells) == 1:
        top, left = bottom, right = divmod(int(cells[0]), stride)
    else:
        rows, columns = np.divmod(cells, stride)
        top, left, bottom, right = map(int, (rows.min(), columns.min(), rows.max(), columns.max()))
    return x + (left - 1) * size, y + (top - 1) * size, x + right * size, y + bottom * size
