"""The log of a grid's edits, from which searches and fields learn what has changed."""

from navkit.geometry.arrays import IntList, zeroed
from navkit.native import LongInts, i32, i64, kernel

MAX_LOGGED_EDITS = 1 << 16


@kernel
class CellLog:
    """The latest cells to be edited, and the time at which each tile last changed.

    A trial edit, which is undone at once, changes a tile's time but is not listed.
    """

    cells: IntList  # oldest first
    count: i64  # how many have ever been listed
    time: i64  # rises with every change
    tile_times: LongInts

    def __init__(self, tile_count: i32) -> None:
        self.cells, self.tile_times, self.time = IntList(), zeroed("i64", tile_count), 1

    @kernel(inline=True)
    def touch(self, tile: i32) -> None:
        self.time += 1
        self.tile_times[tile] = self.time

    @kernel(inline=True)
    def add(self, cell: i32) -> None:
        """List a cell. A full list is emptied, and whoever had not read it must start afresh."""
        if self.cells.count == MAX_LOGGED_EDITS:
            self.cells.count = 0
        self.cells.push(cell)
        self.count += 1

    @kernel(inline=True)
    def first_after(self, seen: i64) -> i64:
        """The index in `cells` of the first edit since `count` was `seen`.

        It is negative if the list no longer reaches back that far.
        """
        return self.cells.count - (self.count - seen)
