"""The distances to one goal, from the cells that matter to one unit or to a crowd.

A cell's *value* is the weight of all the cells on its best way, without itself. Its *distance* adds
its own weight, so the best step is to the neighbour with the least. The goal has a value of 0 and a
plain weight, even if it is a wall.
"""

from navkit.native import Bool, Ints, i32, i64, kernel
from navkit.traffic.records import FAR
from navkit.turns.records import Cell


@kernel(gc=False)
class DistanceField:
    """The values of the cells whose key is below `limit`. Any other cell reads as `FAR`.

    A key is that of A* from the goal to `aim`: a value, plus `rate` times the steps left. Unless
    the field is cropped, its box holds all those cells and their neighbours.
    """

    goal: Cell
    aim: Cell
    rate: i32  # the least weight of any cell; 0 in a field that several units share
    limit: i32
    low: Cell  # the box's least corner
    columns: i32
    rows: i32
    values: Ints  # by row and column of the box; it may be longer
    capacity: i64  # its length
    is_shared: Bool
    is_cut_short: Bool  # whether some cell may have a way to the goal, but too great a key
    is_cropped: Bool  # whether the box leaves out cells whose key is below the limit
    max_cells: i64  # of the box, if memory is short

    def __init__(self) -> None:
        self.is_cut_short = True

    @kernel(inline=True)
    def holds(self, cell: Cell) -> Bool:
        return 0 <= cell.x - self.low.x < self.columns and 0 <= cell.y - self.low.y < self.rows

    @kernel(inline=True)
    def place(self, cell: Cell) -> i32:
        return (cell.y - self.low.y) * self.columns + cell.x - self.low.x

    @kernel(inline=True)
    def at(self, cell: Cell) -> i32:
        return self.values[self.place(cell)] if self.holds(cell) else FAR

    @kernel
    def forget(self) -> None:
        self.columns = self.rows = self.limit = 0
        self.is_cut_short, self.is_cropped = True, False
