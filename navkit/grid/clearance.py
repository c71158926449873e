"""Where a body has room on a grid: for each cell, the sides that its centre can cross.

A body up to a cell wide can cross any side between two open cells. For a wider one, the answer is
exact because walls are whole cells:

- The points of a side at which the body fits are one interval, its *span*.
- Inside a cell, the body can get from any span to any other, unless two corners of walls pinch the
  cell's very centre. Such a cell is *split* in two parts. Only one of them is kept, since the
  other can be walked round.

Nothing is measured until it is needed, and then one tile at a time. All lengths are in cells. A
vertex has the number of the cell whose least corner it is. A cell's corner n lies between its sides
n and n + 1.
"""

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec
from navkit.geometry.scratch import untouched
from navkit.geometry.vectors import clamp
from navkit.grid.cells import TILE_SHIFT, TILE_SIDE, CellTable
from navkit.grid.records import FIRST_DIAGONAL, STRAIGHT_MOVES, Coords
from navkit.map.records import NOWHERE, Location
from navkit.native import Array, Bool, Bytes, IntLanes, Struct, f64, i32, i64, kernel, sqrt

# A cell's room is a byte. Bit n says that side n can be crossed, and bit 4 + n that the body fits
# at corner n, and can get from there to such a side. These values stand for themselves:
NO_ROOM = 0
POCKET = 0x10  # the body may fit somewhere in the cell, but cannot leave it
ALL_ROOM = 0xFF
MEASURED_SIDE = TILE_SIDE + 2  # a tile is measured with the cells round it


class Span(Struct):
    """A part of a side, as distances from its lesser end. It is empty if `low` exceeds `high`."""

    low: f64
    high: f64


class TileStamp(Struct):
    """What a tile's rooms were measured for. The times are those of the `CellLog`."""

    reach: f64
    measured: i64
    checked: i64  # when they were last found to be still right


TileStampArray = Array[TileStamp]


@kernel
class Clearance:
    """The rooms of the cells, for one radius at a time. Call `load` on a tile before reading it."""

    table: CellTable
    tolerance: f64  # in map units
    reach: f64  # the body's radius, less rounding; 0 for any that fits in a cell
    snug_radius: f64  # in map units, and a little less again: lines between spans clear this
    margin: i32  # walls that are more cells than this away do not touch a body in a cell
    rooms: Bytes  # by cell
    stamps: TileStampArray  # by tile
    # Scratch for one tile. Each of the next four has a word for a row, and a bit for a column.
    first: Coords  # the cell and the vertex of row 0 and column 0
    blocked_vertices: IntLanes
    # Those of the following that one run of walls blocks from end to end.
    blocked_across: IntLanes  # the sides that run along x
    blocked_down: IntLanes  # the sides that run along y
    blocked_cells: IntLanes
    own_rooms: Bytes  # by row and column: before the neighbours have had their say

    def __init__(self, table: CellTable, tolerance: f64) -> None:
        self.table, self.tolerance = table, tolerance
        self.rooms = untouched("u8", table.count())
        self.stamps = untouched("TileStamp", table.tile_count())
        self.own_rooms = zeroed("u8", MEASURED_SIDE * MEASURED_SIDE)

    @kernel(inline=True)
    def set_radius(self, radius: f64) -> None:
        """The radius is in map units."""
        reach = (radius - 2 * self.tolerance) / self.table.size
        widest: f64 = min(self.table.stride, self.table.height)  # such a body fits nowhere
        self.reach = min(reach, widest) if self.table.is_wide(radius) else 0.0
        self.snug_radius = radius - 3 * self.tolerance
        self.margin = cython.cast(i32, self.reach) + (self.reach > 0)

    @kernel(inline=True)
    def load(self, tile: i32) -> None:
        stamp = self.stamps[tile]
        if stamp.checked != self.table.log.time or stamp.reach != self.reach:
            self._refresh(tile)

    @kernel(inline=True)
    def load_around(self, coords: Coords, distance: i32) -> None:
        """Load every cell that is at most that many columns and rows away."""
        first = self.table.coords_at(coords.x - distance, coords.y - distance)
        last = self.table.coords_at(coords.x + distance, coords.y + distance)
        for y in range(first.y >> TILE_SHIFT, (last.y >> TILE_SHIFT) + 1):
            for x in range(first.x >> TILE_SHIFT, (last.x >> TILE_SHIFT) + 1):
                self.load(y * self.table.tiles_across + x)

    @kernel
    def _refresh(self, tile: i32) -> None:
        stamp, first = self.stamps[tile], self.table.first_of_tile(tile)
        changed = self.table.last_change_near(first, self.margin + 1)
        if stamp.reach != self.reach or stamp.measured <= 0 or stamp.measured < changed:
            self._measure(first)
            stamp.measured = self.table.log.time
        self.stamps[tile] = TileStamp(self.reach, stamp.measured, self.table.log.time)

    @kernel
    def _measure(self, first: Coords) -> None:
        self.first = Coords(first.x - 1, first.y - 1)
        is_near_walls: Bool = self.reach > 0 and self._block_round_walls()
        for row in range(MEASURED_SIDE if is_near_walls else 0):
            for column in range(MEASURED_SIDE):
                self.own_rooms[row * MEASURED_SIDE + column] = self._own_room(column, row)
        for y in range(first.y, min(first.y + TILE_SIDE, self.table.height)):
            for x in range(first.x, min(first.x + TILE_SIDE, self.table.stride)):
                cell = self.table.cell(Coords(x, y))
                if is_near_walls:
                    self.rooms[cell] = self._agreed_room(x - self.first.x, y - self.first.y)
                elif self.reach > 0:
                    self.rooms[cell] = ALL_ROOM
                else:
                    self.rooms[cell] = self.table.neighbors(cell) & STRAIGHT_MOVES

    @kernel
    def _block_round_walls(self) -> Bool:
        """Fill the four masks from each run of walls within reach. Returns whether there is one."""
        for row in range(MEASURED_SIDE + 1):
            self.blocked_vertices[row] = self.blocked_across[row] = 0
            self.blocked_down[row] = self.blocked_cells[row] = 0
        far = MEASURED_SIDE - 1 + self.margin
        low = self.table.coords_at(self.first.x - self.margin, self.first.y - self.margin)
        high = self.table.coords_at(self.first.x + far, self.first.y + far)
        has_walls: Bool = False
        for y in range(low.y, high.y + 1):
            start, row_cell = low.x, y * self.table.stride
            for x in range(low.x, high.x + 2):
                if x > high.x or self.table.is_walkable(row_cell + x):
                    if start < x:
                        self._block_round_run(start, x, y)
                        has_walls = True
                    start = x + 1
        return has_walls

    @kernel
    def _block_round_run(self, start: i32, stop: i32, y: i32) -> None:
        above: i32 = 0
        top = y - self.first.y
        for row in range(max(top + 1 - self.margin, 0), min(top + self.margin, MEASURED_SIDE) + 1):
            gap: f64 = max(top - row, row - top - 1)
            spread = cython.cast(i32, sqrt(max(self.reach * self.reach - gap * gap, 0.0)))
            left = cython.cast(i32, clamp(start - spread - self.first.x, 0, MEASURED_SIDE + 1))
            right = cython.cast(i32, clamp(stop + spread + 1 - self.first.x, 0, MEASURED_SIDE + 1))
            blocked: i32 = (1 << right) - (1 << left)
            self.blocked_vertices[row] |= blocked
            self.blocked_across[row] |= blocked & blocked >> 1
            if above != 0:
                self.blocked_down[row - 1] |= blocked & above
                self.blocked_cells[row - 1] |= blocked & above & (blocked & above) >> 1
            above = blocked

    @kernel(inline=True)
    def _own_room(self, column: i32, row: i32) -> i32:
        """The room of a cell near the tile, with only the kept part of a split one."""
        upper = ~self.blocked_vertices[row] >> column & 3
        lower = ~self.blocked_vertices[row + 1] >> column & 3
        x, y = self.first.x + column, self.first.y + row
        if not (0 < x < self.table.stride - 1 and 0 < y < self.table.height - 1):
            return NO_ROOM
        if upper & lower == 3:
            return ALL_ROOM
        if self.blocked_cells[row] >> column & 1:
            return NO_ROOM
        cell, corners = self.table.cell(Coords(x, y)), lower >> 1 | (lower & 1) << 1 | upper << 2
        sides = (corners | corners << 1 | corners >> 3) & STRAIGHT_MOVES
        blocked = self.blocked_down[row] >> column + 1 & 1
        blocked |= (self.blocked_across[row + 1] >> column & 1) << 1
        blocked |= (self.blocked_down[row] >> column & 1) << 2
        blocked |= (self.blocked_across[row] >> column & 1) << 3
        for side in range(4 if sides | blocked != STRAIGHT_MOVES else 0):
            if not (sides | blocked) >> side & 1:
                span = self.span(cell, side)
                sides |= 1 << side if span.low <= span.high else 0
        return self._kept_sides(cell, sides, corners) | corners << 4 or POCKET

    @kernel(inline=True)
    def _kept_sides(self, cell: i32, sides: i32, corners: i32) -> i32:
        """Of a split cell's two parts, keep the one that is the only way between its sides."""
        for diagonal in range(2):
            part = sides_at_corner(diagonal + 1)
            may_split: Bool = corners & 5 << diagonal == 0 and 0 != sides & part != sides
            if may_split and self._is_split(cell, diagonal):
                is_needed: Bool = sides & part == part and not corners >> diagonal + 1 & 1
                sides &= part if is_needed else ~part
        return sides

    @kernel(inline=True)
    def _agreed_room(self, column: i32, row: i32) -> i32:
        """A cell's room, without the sides that a split neighbour has not kept."""
        place = row * MEASURED_SIDE + column
        room: i32 = self.own_rooms[place]
        if room in (NO_ROOM, ALL_ROOM):
            return room
        sides = room & (
            self.own_rooms[place + 1] >> 2 & 1
            | self.own_rooms[place + MEASURED_SIDE] >> 2 & 2
            | self.own_rooms[place - 1] << 2 & 4
            | self.own_rooms[place - MEASURED_SIDE] << 2 & 8
        )
        return sides | room & (sides | sides >> 1 | sides << 3) << 4 or POCKET

    @kernel
    def span(self, cell: i32, side: i32) -> Span:
        """Where the body fits on one side of a cell that is not in the border."""
        vertex = cell + (self.table.offsets[side] if side < 2 else 0)
        along, across = self.table.offsets[(side + 1) & 1], self.table.offsets[side & 1]
        span = self._narrowed(Span(0, 1), vertex, along, across)
        return self._narrowed(span, vertex - across, along, -across)

    @kernel
    def _narrowed(self, span: Span, cell: i32, along: i32, away: i32) -> Span:
        """Take from a span what the walls on one side of it block. `cell` is the one beside it."""
        for gap in range(self.margin):
            if not self.table.is_walkable(cell):
                return Span(1, 0)
            spread = sqrt(max(self.reach * self.reach - gap * gap, 0.0))
            span.low = max(span.low, self._overlap(cell, -along, spread))
            span.high = min(span.high, 1 - self._overlap(cell, along, spread))
            cell += away
        return span

    @kernel(inline=True)
    def _overlap(self, cell: i32, step: i32, spread: f64) -> f64:
        """By how much the open cells beyond this one fall short of the length `spread`."""
        while spread > 0 and self.table.is_walkable(cell + step):
            cell, spread = cell + step, spread - 1
        return max(spread, 0.0)

    @kernel
    def _is_split(self, cell: i32, diagonal: i32) -> Bool:
        """Whether two walls pinch the centre, from beyond this corner and the opposite one."""
        coords, sign = self.table.coords(cell), self.table.dx[FIRST_DIAGONAL + diagonal]
        columns = min(self.margin, coords.x, self.table.stride - 1 - coords.x)
        for dy in range(1, min(self.margin, coords.y, self.table.height - 1 - coords.y) + 1):
            for dx in range(1, columns + 1):
                if (dx - 0.5) * (dx - 0.5) + (dy - 0.5) * (dy - 0.5) >= self.reach * self.reach:
                    break
                offset = sign * dx + dy * self.table.stride
                is_open = self.table.is_walkable(cell + offset)
                if not (is_open or self.table.is_walkable(cell - offset)):
                    return True
        return False

    @kernel
    def sides_near(self, location: Location) -> i32:
        """The sides of the location's cell, or if that is split, of the part that holds it."""
        cell: i32 = location.cell
        if self.rooms[cell] in (NO_ROOM, ALL_ROOM):
            return STRAIGHT_MOVES
        place, coords = self.table.to_cell_space(location.point), self.table.coords(cell)
        offset = Vec(place.x - coords.x - 0.5, place.y - coords.y - 0.5)
        if self._is_split(cell, 0):
            return sides_at_corner(1 if offset.y > offset.x else 3)
        if self._is_split(cell, 1):
            return sides_at_corner(0 if offset.y > -offset.x else 2)
        return STRAIGHT_MOVES

    @kernel
    def can_leave_by(self, cell: i32, side: i32) -> Bool:
        """Whether a side leads into the kept part of the next cell, from either part of this."""
        if self.rooms[cell] >> side & 1:
            return True
        span, beyond = self.span(cell, side), cell + self.table.offsets[side]
        return span.low <= span.high and not (
            self._is_split(beyond, 0) or self._is_split(beyond, 1)
        )

    @kernel
    def home(self, location: Location) -> i32:
        """The cell whose room the body is in: its own, or one next to a part that is not kept.

        It is NOWHERE if there is none. The cells round the location must be loaded.
        """
        cell: i32 = location.cell
        sides = self.sides_near(location) if self.reach > 0 else STRAIGHT_MOVES
        if sides == STRAIGHT_MOVES or self.rooms[cell] & sides:
            return cell
        for side in range(4):
            if sides >> side & 1 and self.can_leave_by(cell, side):
                return cell + self.table.offsets[side]
        return NOWHERE


@kernel(inline=True)
def sides_at_corner(corner: i32) -> i32:
    """The two sides that meet at a corner, as bits."""
    return 1 << corner | 1 << ((corner + 1) & 3)
