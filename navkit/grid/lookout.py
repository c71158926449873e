"""Looking far about for walls. On a grid, spreading cell by cell is too slow for that."""

from navkit.geometry.records import Strip, Vec, Wall
from navkit.geometry.sweeps import strip_coordinates, strip_touches
from navkit.geometry.vectors import along, orient, rough_norm
from navkit.grid.cells import CellTable
from navkit.grid.records import ALL_MOVES, STRAIGHT_MOVES, Tile
from navkit.grid.survey import CellSurveyor
from navkit.native import Bool, i32, i64, kernel, u8
from navkit.space.surveyor import Surveyor


@kernel(public=True)
def lookout_for(surveyor: Surveyor) -> Surveyor:
    """For finding walls, which it leaves in the surveyor's `walls`, but not for moving."""
    return CellLookout(surveyor) if isinstance(surveyor, CellSurveyor) else surveyor


@kernel
class CellLookout(Surveyor):
    """Scans rows, so it also finds walls that others hide, unless they face away."""

    cells: CellSurveyor
    table: CellTable

    def __init__(self, cells: CellSurveyor) -> None:
        Surveyor.__init__(self, cells.tolerance)
        self.cells, self.table, self.walls = cells, cells.table, cells.walls

    @kernel
    def gather(self, cell: i32, strip: Strip) -> i32:
        a = self.table.in_cells(strip.origin)
        b = self.table.in_cells(along(strip.origin, strip.axis, strip.length))
        reach = strip.margin * rough_norm(strip.axis) / self.table.size
        first = self.table.tile_at(min(a.x, b.x) - reach, min(a.y, b.y) - reach)
        last = self.table.tile_at(max(a.x, b.x) + reach, max(a.y, b.y) + reach)
        self.walls.count = 0
        for y in range(first.y, last.y + 1):
            start, stop = self.table.cell(Tile(first.x, y)), self.table.cell(Tile(last.x, y)) + 1
            if not self._is_in_the_open(start, stop):
                self._scan(start, stop, strip)
        return last.y - first.y

    @kernel
    def gathered_cell(self, point: Vec) -> i32:
        return self.cells.locate(point, point).cell

    @kernel(inline=True)
    def _is_in_the_open(self, start: i64, stop: i64) -> Bool:
        common: u8 = ALL_MOVES
        for cell in range(start, stop):
            common &= self.table.around[cell]
        return common == ALL_MOVES

    @kernel
    def _scan(self, start: i32, stop: i32, strip: Strip) -> None:
        for cell in range(start, stop):
            around: i32 = self.table.around[cell]
            if self.table.is_open[cell] and around & STRAIGHT_MOVES != STRAIGHT_MOVES:
                for side in range(4):
                    if not around >> side & 1:
                        self._consider(self.cells._wall(cell, side), strip)

    @kernel(inline=True)
    def _consider(self, wall: Wall, strip: Strip) -> None:
        facing = max(
            orient(wall.start, wall.end, strip.origin),
            orient(wall.before, wall.start, strip.origin),
        )
        a, b = strip_coordinates(strip, wall.start), strip_coordinates(strip, wall.end)
        if facing >= -self.tolerance * self.table.size and strip_touches(strip, a, b):
            self.walls.push(wall)
