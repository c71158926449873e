"""The mesh of a hex grid's cells, and the shapes that keep it in step with their edits.

Cells that differ from those that the mesh was built on become shapes of added or removed ground,
which the map then stages, saves and rolls back like any others. Each block of cells has one shape
of each kind, so a cell can change for ever without the shapes piling up.
"""

import numpy as np
import shapely

from navkit.geometry.arguments import BoolArray, FloatArray, IntArray
from navkit.hexes.arrays import HexArrays
from navkit.map.edit.editor import Editor
from navkit.map.edit.footprints import Placement, footprint_of
from navkit.map.records import ADDED_GROUND, REMOVED_GROUND
from navkit.navmesh.building.outline import Outline
from navkit.navmesh.building.triangulate import triangulate
from navkit.navmesh.triangles import TriangleMesh

BLOCK = 8  # in cells along a side. Saved maps depend on it
KINDS = (REMOVED_GROUND, ADDED_GROUND)
# A mesh's tolerance suits the size that it was built at, so it must span this share of the board.
MIN_SPAN = 1 / 4


class HexGround:
    """`base` has the cells that the mesh was built on, by `[row, column]`."""

    def __init__(self, arrays: HexArrays, base: BoolArray) -> None:
        self._arrays, self.base = arrays, base
        self._blocks_across = -(-arrays.columns // BLOCK)
        # The shapes have the map's first ids as their keys.
        self.key_count = len(KINDS) * self._blocks_across * -(-arrays.rows // BLOCK)

    @classmethod
    def of_present_cells(cls, arrays: HexArrays) -> "HexGround":
        """If those span too little, it adds the first and last cells, for `follow` to remove."""
        base = np.array(arrays.open_within(np.s_[:, :], heeds_obstacles=False))
        spans = [np.ptp(np.flatnonzero(base.any(axis))) + 1 if base.any() else 0 for axis in (0, 1)]
        if max(spans) < MIN_SPAN * max(base.shape):
            base[0, 0] = base[-1, -1] = True
        return cls(arrays, base)

    def triangulate(self) -> TriangleMesh:
        return triangulate(Outline(self._arrays.borders_of(self.base), self._is_on_base))

    def _is_on_base(self, points: FloatArray) -> BoolArray:
        is_on_base, stride = np.pad(self.base, 1), self._arrays.columns + 2
        cells = np.array([self._arrays.cell_at(*point) for point in points.tolist()], np.int64)
        columns, rows = cells.reshape(-1, 2).T + 1
        return np.asarray(
            is_on_base[rows.clip(0, len(is_on_base) - 1), columns.clip(0, stride - 1)]
        )

    def follow(self, editor: Editor, columns: IntArray, rows: IntArray) -> None:
        """Remake the shapes of the blocks that hold these cells."""
        for block in np.unique(rows // BLOCK * self._blocks_across + columns // BLOCK).tolist():
            top, left = (BLOCK * index for index in divmod(block, self._blocks_across))
            window = np.s_[top : top + BLOCK, left : left + BLOCK]
            now, base = self._arrays.open_within(window, heeds_obstacles=False), self.base[window]
            for number, cells in enumerate((now < base, now > base)):
                key = len(KINDS) * block + number + 1
                self._place(editor, key, KINDS[number], cells, (left, top))

    def _place(
        self, editor: Editor, key: int, kind: int, cells: BoolArray, first: tuple[int, int]
    ) -> None:
        before, placement = editor.edit_queue.desired(key), None
        if cells.any():
            polygons = shapely.get_parts(self._arrays.shape_of(cells, *first))
            footprint = footprint_of(polygons, polygons[:0], False, None)
            placement = Placement(footprint, footprint.center, kind)
            if isinstance(before, Placement) and before.footprint.parts == footprint.parts:
                return
        if placement is not None or before is not None:
            editor.place(key, placement)
