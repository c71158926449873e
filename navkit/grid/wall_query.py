"""Locating points on a grid, and finding the walls near a point or a move.

A wall is one side of an open cell that has a closed cell beyond it.
"""

from navkit.geometry.arrays import IntList
from navkit.geometry.records import Strip, Vec, Wall
from navkit.geometry.scratch import untouched
from navkit.geometry.sweeps import strip_coordinates, strip_touches
from navkit.geometry.vectors import (
    add,
    along,
    clamp_length,
    left_of,
    manhattan_norm,
    orient,
    scale,
    sub,
)
from navkit.grid.cells import CellTable
from navkit.grid.records import ALL_MOVES, STRAIGHT_MOVES, Coords
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, Location
from navkit.native import Bool, Bytes, f64, i32, i64, kernel, u8
from navkit.navmesh.wall_query import THIN_WALL_OFFSET


@kernel
class GridWallQuery(WallQuery):
    """Finds walls by a flood fill from a known cell, so it finds none behind other walls."""

    table: CellTable
    slack: f64  # the tolerance, in cells
    spread: IntList  # the cells that the latest `gather` visited, in order
    seen: Bytes  # the same cells, as a bit each. A long line then touches few pages of memory

    def __init__(self, table: CellTable, tolerance: f64) -> None:
        WallQuery.__init__(self, tolerance)
        self.table, self.slack = table, tolerance / table.size
        self.spread, self.seen = IntList(), untouched("u8", table.count() // 8 + 1)

    @kernel(inline=True)
    def _has_seen(self, cell: i32) -> Bool:
        return self.seen[cell >> 3] >> (cell & 7) & 1 != 0

    @kernel(inline=True)
    def _visit(self, cell: i32) -> None:
        self.spread.push(cell)
        self.seen[cell >> 3] |= 1 << (cell & 7)

    @kernel(public=True)
    def has_cell(self, cell: i64) -> Bool:
        return 0 <= cell < self.table.count() and self.table.is_walkable(cell)

    @kernel
    def locate(self, point: Vec, toward: Vec) -> Location:
        return Location(point, self._cell_holding(point, False))

    @kernel
    def gathered_cell(self, point: Vec) -> i32:
        return self._cell_holding(point, True)

    @kernel(inline=True)
    def _cell_holding(self, point: Vec, must_be_seen: Bool) -> i32:
        """The open cell at a point, or NOWHERE.

        A point on a border belongs to the cell after it if that is open, and else to the one
        before.
        """
        place = self.table.to_cell_space(point)
        last = self.table.coords_at(place.x + self.slack, place.y + self.slack)
        first = self.table.coords_at(place.x - self.slack, place.y - self.slack)
        for y in range(last.y, first.y - 1, -1):
            for x in range(last.x, first.x - 1, -1):
                cell = self.table.cell(Coords(x, y))
                if self.table.is_walkable(cell) and (not must_be_seen or self._has_seen(cell)):
                    return cell
        return NOWHERE

    @kernel
    def gather(self, cell: i32, strip: Strip) -> i32:
        for index in range(self.spread.count):
            self.seen[self.spread.items[index] >> 3] = 0
        self.walls.count = self.spread.count = 0
        self._visit(cell)
        across = scale(Vec(strip.axis.x, -strip.axis.y), self.table.size)
        down = left_of(across)
        done: i32 = 0
        while done < self.spread.count:
            cell = self.spread.items[done]
            coords = self.table.coords(cell)
            least = strip_coordinates(strip, self.table.to_world(coords.x, coords.y))
            right, below = add(least, across), add(least, down)
            most = add(right, down)
            self._spread_over(cell, 0, strip, right, most)
            self._spread_over(cell, 1, strip, most, below)
            self._spread_over(cell, 2, strip, below, least)
            self._spread_over(cell, 3, strip, least, right)
            done += 1
        return done

    @kernel(inline=True)
    def _spread_over(self, cell: i32, side: i32, strip: Strip, start: Vec, end: Vec) -> None:
        """If one side of a cell meets the strip, record it as a wall or go on across it."""
        beyond = cell + self.table.offsets[side]
        if not self.table.is_walkable(beyond):
            if strip_touches(strip, start, end):
                self.walls.push(self._wall(cell, side))
        elif not self._has_seen(beyond) and strip_touches(strip, start, end):
            self._visit(beyond)

    @kernel
    def _wall(self, cell: i32, side: i32) -> Wall:
        """The wall on one side of a cell, with the corners before and after it."""
        back, forward = (side + 3) & 3, (side + 1) & 3
        start, end = self.table.corner(cell, back), self.table.corner(cell, side)
        return Wall(
            self._next_corner(start, self._turn(cell, side, back)),
            self.table.to_world(start.x, start.y),
            self.table.to_world(end.x, end.y),
            self._next_corner(end, self._turn(cell, side, forward)),
            self.table.cell(start),
            cell,
        )

    @kernel(inline=True)
    def _turn(self, cell: i32, side: i32, along: i32) -> i32:
        """The direction in which the wall on that side goes on, beyond its end toward `along`."""
        beside = cell + self.table.offsets[along]
        if not self.table.is_walkable(beside):
            return side ^ 2
        return side if self.table.is_walkable(beside + self.table.offsets[side]) else along

    @kernel(inline=True)
    def _next_corner(self, corner: Coords, direction: i32) -> Vec:
        return self.table.to_world(
            corner.x + self.table.dx[direction], corner.y + self.table.dy[direction]
        )

    @kernel
    def nudge_off_wall(self, location: Location) -> Location:
        """Where two walls touch at a corner, move a point on it into its own cell."""
        holding_cell = self._cell_holding(location.point, False)
        if holding_cell == NOWHERE:
            return location
        own, other = self.table.coords(location.cell), self.table.coords(holding_cell)
        if self.table.is_walkable(
            self.table.cell(Coords(own.x, other.y))
        ) or self.table.is_walkable(self.table.cell(Coords(other.x, own.y))):
            return location
        inward = clamp_length(
            sub(self.table.center(own), location.point), THIN_WALL_OFFSET * self.tolerance
        )
        return Location(add(location.point, inward), location.cell)


@kernel(public=True)
def long_range_wall_query(wall_query: WallQuery) -> WallQuery:
    """Return a query that finds the walls of a large area sooner, if the map has one.

    It leaves them in the `walls` of the given query. It must not be used to move a body.
    """
    return RowScanWallQuery(wall_query) if isinstance(wall_query, GridWallQuery) else wall_query


@kernel
class RowScanWallQuery(WallQuery):
    """Finds walls by scanning rows, which is quicker than a flood fill over a large area.

    It also finds walls that are hidden behind others, unless they face away.
    """

    cells: GridWallQuery
    table: CellTable

    def __init__(self, cells: GridWallQuery) -> None:
        WallQuery.__init__(self, cells.tolerance)
        self.cells, self.table, self.walls = cells, cells.table, cells.walls

    @kernel
    def gather(self, cell: i32, strip: Strip) -> i32:
        a = self.table.to_cell_space(strip.origin)
        b = self.table.to_cell_space(along(strip.origin, strip.axis, strip.length))
        reach = strip.margin * manhattan_norm(strip.axis) / self.table.size
        first = self.table.coords_at(min(a.x, b.x) - reach, min(a.y, b.y) - reach)
        last = self.table.coords_at(max(a.x, b.x) + reach, max(a.y, b.y) + reach)
        self.walls.count = 0
        for y in range(first.y, last.y + 1):
            start = self.table.cell(Coords(first.x, y))
            stop = self.table.cell(Coords(last.x, y)) + 1
            if not self._is_in_the_open(start, stop):
                self._scan(start, stop, strip)
        return last.y - first.y

    @kernel
    def gathered_cell(self, point: Vec) -> i32:
        return self.cells.locate(point, point).cell

    @kernel(inline=True)
    def _is_in_the_open(self, start: i64, stop: i64) -> Bool:
        """Whether no cell in a range has a closed neighbour."""
        common: u8 = ALL_MOVES
        for cell in range(start, stop):
            common &= self.table.open_neighbors[cell]
        for cell in range(start, stop if self.table.is_view else start):
            common &= self.table.neighbors(cell)
        return common == ALL_MOVES

    @kernel
    def _scan(self, start: i32, stop: i32, strip: Strip) -> None:
        for cell in range(start, stop):
            open_neighbors = self.table.neighbors(cell)
            if open_neighbors & STRAIGHT_MOVES != STRAIGHT_MOVES and self.table.is_walkable(cell):
                for side in range(4):
                    if not open_neighbors >> side & 1:
                        self._consider(self.cells._wall(cell, side), strip)

    @kernel(inline=True)
    def _consider(self, wall: Wall, strip: Strip) -> None:
        """Record a wall if it meets the strip, and it or the one before faces the origin."""
        facing = max(
            orient(wall.start, wall.end, strip.origin),
            orient(wall.before, wall.start, strip.origin),
        )
        a, b = strip_coordinates(strip, wall.start), strip_coordinates(strip, wall.end)
        if facing >= -self.tolerance * self.table.size and strip_touches(strip, a, b):
            self.walls.push(wall)
