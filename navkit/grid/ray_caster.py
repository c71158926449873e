"""A grid's `RayCaster`, which steps from cell to cell (Amanatides and Woo, 1987)."""

from navkit.geometry.records import FLAT, Position, Vec
from navkit.geometry.vectors import sub
from navkit.grid.cells import CellTable
from navkit.grid.records import ALL_MOVES, Coords
from navkit.map.query.ray_caster import GRAZE, IN_DOUBT, RayCaster
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import Location
from navkit.native import INFINITY, Bool, f64, fabs, i32, kernel

MAX_BLOCKER_REACH = 32  # in cells: how far along a wall the blocker is made to reach, each way


@kernel
class GridRayCaster(RayCaster):
    table: CellTable
    graze: f64  # in cells

    def __init__(self, wall_query: WallQuery, table: CellTable) -> None:
        RayCaster.__init__(self, wall_query, FLAT)
        self.table, self.graze = table, GRAZE * wall_query.tolerance / table.size

    @kernel
    def walk(self, start: Location, end: Position, radius: f64) -> f64:
        """A body under two cells wide is free as long as no closed cell is next to its own."""
        if radius > (1 - self.graze) * self.table.size:
            return IN_DOUBT
        origin = self.table.to_cell_space(start.point)
        span = sub(self.table.to_cell_space(end.point), origin)
        coords = self.table.coords_at(origin.x, origin.y)
        within = Vec(origin.x - coords.x, origin.y - coords.y)
        if min(within.x, within.y, 1 - within.x, 1 - within.y) <= self.graze:
            return IN_DOUBT
        # Distances are fractions of the ray: between two borders, and to the next of each kind.
        x_gap = 1 / fabs(span.x) if span.x != 0 else INFINITY
        y_gap = 1 / fabs(span.y) if span.y != 0 else INFINITY
        next_x = (1 - within.x if span.x > 0 else within.x) * x_gap
        next_y = (1 - within.y if span.y > 0 else within.y) * y_gap
        x_step = 1 if span.x > 0 else -1
        y_step = self.table.stride if span.y > 0 else -self.table.stride
        doubt = self.graze * ((x_gap if span.x != 0 else 0) + (y_gap if span.y != 0 else 0))
        cell = start.cell
        while radius == 0 or self.table.neighbors(cell) == ALL_MOVES:
            if min(next_x, next_y) >= 1:
                return 1
            is_across: Bool = next_x < next_y
            if fabs(next_x - next_y) <= doubt and not self._is_open_round(cell, x_step, y_step):
                return IN_DOUBT
            step = x_step if is_across else y_step
            if not self.table.is_open[cell + step]:
                fraction = min(next_x, next_y)
                if self.wants_blocker:
                    self._note_blocker(cell, step)
                return fraction if fraction < 1 - doubt else IN_DOUBT
            cell += step
            next_x += x_gap if is_across else 0
            next_y += 0 if is_across else y_gap
        return IN_DOUBT

    @kernel(inline=True)
    def _is_open_round(self, cell: i32, x_step: i32, y_step: i32) -> Bool:
        """Whether all four cells at the corner ahead are open."""
        beside = self.table.is_open[cell + x_step] & self.table.is_open[cell + y_step]
        return (beside & self.table.is_open[cell + x_step + y_step]) != 0

    @kernel
    def _note_blocker(self, cell: i32, step: i32) -> None:
        """The blocker is the side of the row of closed cells that a step from this cell meets."""
        wall, coords = self.table.coords(cell + step), self.table.coords(cell)
        ahead = Coords(wall.x - coords.x, wall.y - coords.y)
        x, y = coords.x + 0.5 + ahead.x / 2.0, coords.y + 0.5 + ahead.y / 2.0
        right = 0.5 + self._count_closed(wall, ahead.y, -ahead.x)
        left = 0.5 + self._count_closed(wall, -ahead.y, ahead.x)
        self.blocker_start = self.table.to_world(x + right * ahead.y, y - right * ahead.x)
        self.blocker_end = self.table.to_world(x - left * ahead.y, y + left * ahead.x)
        self.has_blocker = True

    @kernel
    def _count_closed(self, first: Coords, dx: i32, dy: i32) -> i32:
        """How many cells in a row are closed, after `first` in that direction."""
        for count in range(MAX_BLOCKER_REACH):
            coords = self.table.coords_at(first.x + dx * (count + 1), first.y + dy * (count + 1))
            if self.table.is_open[self.table.cell(coords)]:
                return count
        return MAX_BLOCKER_REACH
