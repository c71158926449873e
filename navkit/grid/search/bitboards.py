"""Scanning along a row or a column 64 cells at a time, for jump point search.

These are the block-based jumps of Harabor and Grastien (2014). Ours store the places where a scan
stops, and not the walls, so a scan reads one row of bits in place of three.
"""

from navkit.geometry.scratch import untouched
from navkit.grid.cells import CellTable
from navkit.grid.records import Coords
from navkit.native import Bool, Bytes, IntLanes, Words, i32, i64, kernel, u64

# Finds the lowest set bit: multiplying by each power of two brings a different six bits of this de
# Bruijn sequence to the top.
DE_BRUIJN: u64 = 0x03F79D71B4CB0A89


@kernel
class Bitboards:
    """For each straight direction, a bit for each cell: whether a scan that way stops there.

    Each direction's bits are in the order of travel, so every scan looks for the lowest set bit. A
    "position" is the index of a bit among all four boards.
    """

    table: CellTable
    stop_table: Bytes  # by neighbour mask: the directions in which a scan stops at such a cell
    words: Words  # the four boards, one after another
    origins: IntLanes  # by direction: the position of cell (0, 0)
    x_steps: IntLanes  # by direction: what the next column adds to a position
    y_steps: IntLanes  # the same for the next row
    bit_numbers: IntLanes  # see `DE_BRUIJN`

    def __init__(self, table: CellTable, stop_table: Bytes) -> None:
        self.table, self.stop_table = table, stop_table
        count = table.count()
        self.words = untouched("u64", count // 16 + 2)
        for direction in range(4):
            sign = 1 if direction < 2 else -1
            self.origins[direction] = direction * count + (0 if sign > 0 else count - 1)
            self.x_steps[direction] = sign * (table.height if direction % 2 else 1)
            self.y_steps[direction] = sign * (1 if direction % 2 else table.stride)
        for bit in range(64):
            self.bit_numbers[DE_BRUIJN << bit >> 58] = bit

    @kernel(inline=True)
    def position(self, coords: Coords, direction: i32) -> i64:
        return (
            self.origins[direction]
            + coords.x * self.x_steps[direction]
            + coords.y * self.y_steps[direction]
        )

    @kernel(inline=True)
    def shift(self, direction: i32, move: i32) -> i64:
        """What a move adds to a position on the board of `direction`."""
        return (
            self.table.dx[move] * self.x_steps[direction]
            + self.table.dy[move] * self.y_steps[direction]
        )

    @kernel(inline=True)
    def refresh(self, coords: Coords) -> None:
        """Recompute one cell's four bits from its neighbour mask."""
        self.set_stops(coords, self.stop_table[self.table.open_neighbors[self.table.cell(coords)]])

    @kernel(inline=True)
    def has_stop(self, coords: Coords) -> Bool:
        """Whether a scan in direction 0 stops at the cell."""
        position = self.position(coords, 0)
        return self.words[position >> 6] >> (position & 63) & 1 != 0

    @kernel(inline=True)
    def set_stops(self, coords: Coords, stops: u64) -> None:
        one: u64 = 1
        for direction in range(4):
            position = self.position(coords, direction)
            index, bit = position >> 6, position & 63
            self.words[index] = self.words[index] & ~(one << bit) | (stops >> direction & 1) << bit

    @kernel
    def fill_row(self, y: i32) -> None:
        """Set the bits of one row, which must still be blank."""
        first = y * self.table.stride
        for x in range(self.table.stride):
            stops = self.stop_table[self.table.open_neighbors[first + x]]
            if stops != 0:
                self.add_stops(Coords(x, y), stops)

    @kernel(inline=True)
    def add_stops(self, coords: Coords, directions: u64) -> None:
        """Make scans in these directions stop at the cell."""
        for direction in range(4):
            position = self.position(coords, direction)
            self.words[position >> 6] |= (directions >> direction & 1) << (position & 63)

    @kernel(gil=True)
    def copy(self, table: CellTable) -> "Bitboards":
        other = Bitboards(table, self.stop_table)
        other.words = self.words.base.copy()
        return other

    @kernel(inline=True)
    def steps_to_stop(self, position: i64, reach: i64) -> i64:
        """The number of steps to the next stop. If that is over `reach`, any number that is."""
        index = (position + 1) >> 6
        word: u64 = self.words[index] >> ((position + 1) & 63)
        passed: i64 = 1
        while word == 0:
            index += 1
            passed = (index << 6) - position
            if passed > reach:
                return passed
            word = self.words[index]
        return passed + self.bit_numbers[(word & (~word + 1)) * DE_BRUIJN >> 58]
