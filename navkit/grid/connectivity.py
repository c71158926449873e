"""The connected regions of a grid, which answer whether a goal is reachable without a search.

Each open cell has a label, and a union-find says which labels are one region. Opening a cell merges
its neighbours' labels. Closing one floods from each of its sides until the floods meet, or run out
and so reveal a part that has been cut off.
"""

from navkit.geometry.arrays import IntList, append_ints, zeroed
from navkit.geometry.vectors import distance
from navkit.grid.cells import CellTable
from navkit.map.query.interfaces import Regions
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, Ints, f64, i32, i64, kernel
from navkit.search.connectivity import SplitFinder, find_set, merge_sets, new_set


@kernel
class CellRegions(Regions):
    """The region of every cell, kept right through edits.

    Regions are joined by the sides of cells, since no move passes between two walls that touch.
    """

    table: CellTable
    labels: Ints  # by cell; 0 for a wall
    merged: IntList  # the union-find of labels
    max_labels: i32  # once edits have made more labels than this, all cells are labelled afresh
    splits: SplitFinder  # scratch for `_split`

    def __init__(self, table: CellTable) -> None:
        self.table, self.labels = table, zeroed("i32", table.count())
        self.merged, self.splits = IntList(), SplitFinder()
        self.relabel()

    @kernel(gil=True)
    def copy(self, table: CellTable) -> "CellRegions":
        """Return a copy for a copy of the table. It can be read, but cannot follow edits."""
        other: CellRegions = CellRegions.__new__(CellRegions)
        other.table, other.labels, other.merged = table, self.labels.base.copy(), IntList()
        append_ints(other.merged, self.merged, 0, self.merged.count)
        return other

    @kernel
    def relabel(self) -> None:
        """Label all cells afresh, in one pass."""
        self.merged.count = 0
        self.merged.push(0)
        stride = self.table.stride
        for cell in range(stride, self.table.count()):
            if not self.table.is_open[cell]:
                self.labels[cell] = 0
                continue
            left, above = self.labels[cell - 1], self.labels[cell - stride]
            if left != above and left != 0 and above != 0:
                left = merge_sets(self.merged, left, above)
            self.labels[cell] = left or above or new_set(self.merged)
        self.max_labels = self.merged.count + self.table.count() // 8 + 8

    @kernel(inline=True)
    def region(self, cell: i64) -> i32:
        return find_set(self.merged, self.labels[cell])

    @kernel
    def connected(self, location: Location, other: Location, radius: f64) -> Bool:
        return self.joins_cells(location.cell, other.cell)

    @kernel(inline=True)
    def joins_cells(self, cell: i32, other: i32) -> Bool:
        return self.labels[cell] != 0 and self.region(cell) == self.region(other)

    @kernel
    def group_of(self, location: Location, radius: f64) -> i32:
        return self.region(location.cell)

    @kernel
    def least_line(self, location: Location, other: Location) -> f64:
        """The lesser of two distances: a path runs between centres, an agent between points."""
        if NOWHERE in (location.cell, other.cell):
            return INFINITY
        first, last = self.table.coords(location.cell), self.table.coords(other.cell)
        between_centers = distance(self.table.center(first), self.table.center(last))
        return min(between_centers, distance(location.point, other.point))

    @kernel
    def least_walk(self, location: Location, other: Location, radius: f64) -> f64:
        line = self.least_line(location, other)
        is_joined: Bool = line < INFINITY and self.connected(location, other, radius)
        return line if is_joined else INFINITY

    @kernel
    def follow_edit(self, cell: i32) -> None:
        """Update the labels after this cell has been opened or closed."""
        if self.merged.count > self.max_labels:
            self.relabel()
        elif self.table.is_open[cell]:
            label: i32 = 0
            for direction in range(4):
                other = self.labels[cell + self.table.offsets[direction]]
                if other != 0:
                    label = merge_sets(self.merged, label or other, other)
            self.labels[cell] = label or new_set(self.merged)
        else:
            self.labels[cell] = 0
            self._split(cell)

    @kernel
    def _split(self, closed: i32) -> None:
        """Give a new label to each part that closing this cell has cut off."""
        self.splits.begin(self.table.count())
        for side in range(4):
            if self.table.is_open[closed + self.table.offsets[side]]:
                self.splits.add_seed(closed + self.table.offsets[side])
        while self.splits.active > 1:
            cell = self.splits.next_node()
            for side in range(4):
                if self.table.is_open[cell + self.table.offsets[side]]:
                    self.splits.visit(cell + self.table.offsets[side])
            if self.splits.finish_node():
                self._label_flood(self.splits.flood)

    @kernel
    def _label_flood(self, flood: i32) -> None:
        label = new_set(self.merged)
        for index in range(self.splits.queue.count):
            cell = self.splits.queue.items[index]
            if self.splits.flood_of(cell) == flood:
                self.labels[cell] = label
