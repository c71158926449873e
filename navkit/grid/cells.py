"""The table of a grid's open cells, and the arithmetic of cells, tiles, directions and distances.

Each cell keeps one byte that says which of its neighbours are open. Moves are looked up by that
byte, so an edit changes only nine bytes.

A query that forbids areas reads the same arrays through a *view*: a table that also looks at each
cell's kind of area. So whatever may be given a view reads `is_walkable` and `neighbors`.
"""

from __future__ import annotations

from collections.abc import Sequence

import cython

from navkit.geometry.arguments import BoolArray
from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec
from navkit.geometry.scratch import untouched
from navkit.geometry.vectors import clamp
from navkit.grid.edit_log import CellLog
from navkit.grid.move_tables import move_tables_for
from navkit.grid.records import ALL_MOVES, FIRST_DIAGONAL, STRAIGHT_MOVES, Coords
from navkit.native import Bool, Bytes, IntLanes, Ints, f64, i32, i64, kernel

FOUR_WAYS = 2  # the `diagonal_cost` of a grid without diagonals: two straight steps

ROOT_TWO = 1.4142135623730951  # written out, since a power may round differently by platform
# The weight of a diagonal is a multiple of this, so that sums are exact and equal routes tie.
DIAGONAL_QUANTUM = 2.0**-32
# The weight is at least this far inside the range from 1 to 2, which JPS's pruning needs. JPS can
# then serve four-way grids, and diagonals that cost 1, as well.
DIAGONAL_MARGIN = 2.0**-24
WIDEST_NARROW_RADIUS = 0.5 + 1e-9  # in cells
TILE_SHIFT = 4
TILE_SIDE = 1 << TILE_SHIFT  # in cells: what is worked out lazily is kept by squares of this side


@kernel(inline=True)
def magnitude(number: i32) -> i32:
    """The absolute value of an integer."""
    return max(number, -number)


@kernel
class CellTable:
    """Which cells are open, and the kind of area that each is in.

    Cells are numbered row by row. A border of walls surrounds them, so no step leaves the table.
    """

    stride: i32  # the number of columns, with the border
    height: i32  # the number of rows, with the border
    origin: Vec  # the least corner of the cells inside the border, in map units
    size: f64  # a cell's side, in map units
    is_open: Bytes  # by cell: 1 or 0
    open_neighbors: Bytes  # by cell: a bit for each direction with an open neighbour; 0 for a wall
    area_kinds: Ints  # by cell: see `AreaPainter`; 0 outside all areas
    is_view: Bool
    is_allowed: Bytes  # in a view, by kind of area. The last entry stands for all later kinds
    move_table: Bytes  # `MoveTables.moves`
    successor_table: Bytes  # `MoveTables.successors`
    stop_table: Bytes  # `MoveTables.jump_stops`
    # The directions that a path may take. JPS uses diagonals on a four-way grid too, where each
    # stands for two straight steps.
    allowed_moves: i32
    cuts_corners: Bool  # whether a diagonal may pass the corner of a wall
    diagonal_cost: f64  # 1, `ROOT_TWO` or `FOUR_WAYS`
    diagonal_weight: f64  # that cost as searches count it: see `DIAGONAL_MARGIN`
    dx: IntLanes  # by direction: -1, 0 or 1
    dy: IntLanes
    offsets: IntLanes  # by direction: what a step adds to a cell's number
    directions: IntLanes  # the direction of the step (dx, dy), at index `4 + dx + 3 * dy`
    tiles_across: i32
    log: CellLog

    def __init__(
        self,
        is_open: BoolArray,
        size: f64,
        origin: Sequence[float],
        diagonal_cost: f64,
        cuts_corners: Bool,
        whole: CellTable | None = None,
    ) -> None:
        """`is_open` must have the border already. The table shares that array's memory.

        With `whole`, it shares all else with that table too.
        """
        self.height, self.stride = is_open.shape
        self.origin, self.size = Vec(origin[0], origin[1]), size
        self.is_open = is_open.reshape(-1).view("u1")
        self.move_table, self.successor_table, self.stop_table, _ = move_tables_for(cuts_corners)
        self.allowed_moves = STRAIGHT_MOVES if diagonal_cost == FOUR_WAYS else ALL_MOVES
        self.cuts_corners, self.diagonal_cost = cuts_corners, diagonal_cost
        weight = clamp(diagonal_cost, 1 + DIAGONAL_MARGIN, 2 - DIAGONAL_MARGIN)
        self.diagonal_weight = round(weight / DIAGONAL_QUANTUM) * DIAGONAL_QUANTUM
        steps = (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)
        for direction, (dx, dy) in enumerate(steps):
            self.dx[direction], self.dy[direction] = dx, dy
            self.offsets[direction] = dx + dy * self.stride
            self.directions[4 + dx + 3 * dy] = direction
        self.tiles_across = (self.stride + TILE_SIDE - 1) >> TILE_SHIFT
        if whole is None:
            self.open_neighbors = zeroed("u8", is_open.size)
            self.area_kinds, self.log = untouched("i32", is_open.size), CellLog(self.tile_count())
            self.update_neighbors(self.stride + 1, self.count() - self.stride - 1)
        else:
            self.open_neighbors, self.area_kinds = whole.open_neighbors, whole.area_kinds
            self.log = whole.log

    @kernel(gil=True)
    def view(self) -> CellTable:
        """The same cells, with walls in place of the kinds of area that `is_allowed` excludes."""
        view = self._alike(self.is_open.base, self)
        view.is_view, view.is_allowed = True, zeroed("u8", 1) + 1
        return view

    @kernel(gil=True)
    def copy(self) -> CellTable:
        """The cells as they are now, with no areas. What a view forbids becomes plain walls."""
        is_open = self.is_open.base.copy()
        if self.is_view:
            is_open &= self.is_allowed.base.take(self.area_kinds.base, mode="clip")
        return self._alike(is_open, None)

    @kernel(gil=True)
    def _alike(self, is_open: BoolArray, whole: CellTable | None) -> CellTable:
        shaped, origin = is_open.reshape(self.height, -1), (self.origin.x, self.origin.y)
        return CellTable(shaped, self.size, origin, self.diagonal_cost, self.cuts_corners, whole)

    @kernel(inline=True)
    def count(self) -> i32:
        """The number of cells, with the border."""
        return self.stride * self.height

    @kernel
    def update_neighbors(self, first: i64, stop: i64) -> None:
        """Recompute `open_neighbors` for a range of cells, outside the first and last rows."""
        stride: i64 = self.stride
        for cell in range(first, stop):
            self.open_neighbors[cell] = self.is_open[cell] * (
                self.is_open[cell + 1]
                | self.is_open[cell + stride] << 1
                | self.is_open[cell - 1] << 2
                | self.is_open[cell - stride] << 3
                | self.is_open[cell + stride + 1] << 4
                | self.is_open[cell + stride - 1] << 5
                | self.is_open[cell - stride - 1] << 6
                | self.is_open[cell - stride + 1] << 7
            )

    @kernel(inline=True)
    def is_walkable(self, cell: i64) -> Bool:
        return self.is_open[cell] != 0 and not (self.is_view and self._is_forbidden(cell))

    @kernel(inline=True)
    def _is_forbidden(self, cell: i64) -> Bool:
        return not self.is_allowed[min(self.area_kinds[cell], self.is_allowed.shape[0] - 1)]

    @kernel(inline=True)
    def neighbors(self, cell: i64) -> i32:
        """`open_neighbors`, without those that are forbidden."""
        return self._allowed_neighbors(cell) if self.is_view else self.open_neighbors[cell]

    @kernel
    def _allowed_neighbors(self, cell: i64) -> i32:
        mask: i32 = self.open_neighbors[cell]
        if mask == 0 or self._is_forbidden(cell):
            return 0
        for direction in range(8 if self.is_at_border(cell) else 0):
            if self._is_forbidden(cell + self.offsets[direction]):
                mask &= ~(1 << direction)
        return mask

    @kernel(inline=True)
    def is_at_border(self, cell: i64) -> Bool:
        """Whether any neighbour is in another kind of area. The cell must be inside the border."""
        differences: i32 = 0
        for direction in range(8):
            differences |= self.area_kinds[cell + self.offsets[direction]] ^ self.area_kinds[cell]
        return differences != 0

    @kernel(inline=True)
    def is_wide(self, radius: f64) -> Bool:
        """Whether a body is wider than a cell, by more than rounding."""
        return radius > WIDEST_NARROW_RADIUS * self.size

    @kernel(inline=True)
    def tile_count(self) -> i32:
        return self.tiles_across * ((self.height + TILE_SIDE - 1) >> TILE_SHIFT)

    @kernel(inline=True)
    def tile_of(self, coords: Coords) -> i32:
        return (coords.y >> TILE_SHIFT) * self.tiles_across + (coords.x >> TILE_SHIFT)

    @kernel(inline=True)
    def first_of_tile(self, tile: i32) -> Coords:
        row = tile // self.tiles_across
        return Coords(tile - row * self.tiles_across << TILE_SHIFT, row << TILE_SHIFT)

    @kernel
    def last_change_near(self, first: Coords, margin: i32) -> i64:
        """The log's time when a tile, or any within `margin` cells of it, last changed."""
        low = self.coords_at(first.x - margin, first.y - margin)
        high = self.coords_at(first.x + TILE_SIDE - 1 + margin, first.y + TILE_SIDE - 1 + margin)
        time: i64 = 0
        for y in range(low.y >> TILE_SHIFT, (high.y >> TILE_SHIFT) + 1):
            for x in range(low.x >> TILE_SHIFT, (high.x >> TILE_SHIFT) + 1):
                time = max(time, self.log.tile_times[y * self.tiles_across + x])
        return time

    @kernel(inline=True)
    def moves(self, cell: i64) -> i32:
        """The directions in which the corner rule lets one leave the cell, as bits."""
        return self.move_table[self.neighbors(cell)]

    @kernel(inline=True)
    def body_moves(self, cell: i64, radius: f64) -> i32:
        """The directions in which a body's path may leave the cell. Each move works both ways."""
        moves = self.moves(cell) & self.allowed_moves
        if self.cuts_corners and radius > 0:  # only a point can graze a corner
            straight = moves & STRAIGHT_MOVES
            moves &= STRAIGHT_MOVES | (straight & (straight >> 1 | straight << 3)) << 4
        return moves

    @kernel(inline=True)
    def coords(self, cell: i32) -> Coords:
        row = cell // self.stride
        return Coords(cell - row * self.stride, row)

    @kernel(inline=True)
    def cell(self, coords: Coords) -> i32:
        return coords.y * self.stride + coords.x

    @kernel(inline=True)
    def to_cell_space(self, point: Vec) -> Vec:
        """Convert a point from map units. The whole parts of the result are its `Coords`."""
        return Vec(
            (point.x - self.origin.x) / self.size + 1, (point.y - self.origin.y) / self.size + 1
        )

    @kernel(inline=True)
    def to_world(self, x: f64, y: f64) -> Vec:
        """Convert a point from cell space to map units."""
        return Vec(self.origin.x + (x - 1) * self.size, self.origin.y + (y - 1) * self.size)

    @kernel(inline=True)
    def coords_at(self, x: f64, y: f64) -> Coords:
        """The cell at a point of cell space. Any point off the grid is in the border."""
        return Coords(
            cython.cast(i32, clamp(x, 0, self.stride - 1)),
            cython.cast(i32, clamp(y, 0, self.height - 1)),
        )

    @kernel(inline=True)
    def center(self, coords: Coords) -> Vec:
        """The middle of a cell, in map units."""
        return self.to_world(coords.x + 0.5, coords.y + 0.5)

    @kernel(inline=True)
    def corner(self, cell: i32, side: i32) -> Coords:
        """The corner at which a side of the cell ends, going round with the cell on the left."""
        coords, diagonal = self.coords(cell), FIRST_DIAGONAL + side
        return Coords(coords.x + (self.dx[diagonal] > 0), coords.y + (self.dy[diagonal] > 0))

    @kernel(inline=True)
    def octile(self, coords: Coords, other: Coords) -> f64:
        """The octile distance: the weight of the shortest path if there were no walls."""
        across, down = magnitude(coords.x - other.x), magnitude(coords.y - other.y)
        return max(across, down) + (self.diagonal_weight - 1) * min(across, down)

    @kernel(inline=True)
    def direction(self, dx: i32, dy: i32) -> i32:
        """The direction whose steps have the signs of `dx` and `dy`."""
        return self.directions[4 + (dx > 0) - (dx < 0) + 3 * ((dy > 0) - (dy < 0))]

    @kernel(inline=True)
    def bend(self, start: Coords, end: Coords) -> Coords:
        """The cell where the direct path turns. That path runs diagonally, and then straight."""
        dx, dy = end.x - start.x, end.y - start.y
        steps = min(magnitude(dx), magnitude(dy))
        return Coords(
            start.x + (steps if dx > 0 else -steps), start.y + (steps if dy > 0 else -steps)
        )

    @kernel(inline=True)
    def last_move(self, start: Coords, end: Coords) -> i32:
        """The direction of the straight run that ends the direct path. There must be one."""
        dx, dy = end.x - start.x, end.y - start.y
        is_across: Bool = magnitude(dx) > magnitude(dy)
        return self.direction(dx * is_across, dy * (not is_across))

    @kernel
    def has_direct_path(self, start: Coords, end: Coords) -> Bool:
        """Whether no wall blocks the direct path: diagonally to the `bend`, and then straight."""
        bend = self.bend(start, end)
        return self.is_run_open(start, bend) and self.is_run_open(bend, end)

    @kernel(inline=True)
    def is_run_open(self, start: Coords, end: Coords) -> Bool:
        """Whether no wall blocks the way between two cells of one row, column or diagonal."""
        move, last = self.direction(end.x - start.x, end.y - start.y), self.cell(end)
        cell = self.cell(start)
        while cell != last and self.moves(cell) >> move & 1:
            cell += self.offsets[move]
        return cell == last
