"""The connected regions of a grid, which answer whether a goal is reachable without a search.

Each open cell has a label, and a union-find says which labels are one region. Opening a cell merges
its neighbours' labels. Closing one floods from each of its sides until the floods meet, or run out
and so reveal a part that has been cut off. If that takes too long, the labels are left as they are,
and may then join what is apart. They also know nothing of forbidden areas, or of gaps that are too
narrow for a wide body. In those three cases, `TileRegions` has the last word.
"""

from navkit.geometry.arrays import IntList, append_ints, zeroed
from navkit.geometry.scratch import untouched
from navkit.geometry.vectors import distance
from navkit.grid.cells import CellTable
from navkit.grid.clearance import POCKET, Clearance
from navkit.grid.lines import is_in_sight
from navkit.grid.tile_regions import UNDECIDED, TileRegions
from navkit.map.query.interfaces import Regions
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, Ints, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget, is_late
from navkit.search.connectivity import SplitFinder, find_set, merge_sets, new_set

FLOOD_PER_EDIT = 8192  # in cells: how many one edit may flood
FLOOD_PER_CELL = 32  # and how many more for each cell that it closes


@kernel
class CellRegions:
    """The region of every cell, kept up through edits.

    Regions are joined by the sides of cells, since no move passes between two walls that touch.
    """

    table: CellTable
    labels: Ints  # by cell; 0 for a wall
    merged: IntList  # the union-find of labels
    max_labels: i32  # once edits have made more labels than this, all cells are labelled afresh
    splits: SplitFinder  # scratch for `_split`
    flood_left: i64  # in cells, for the present edit
    is_exact: Bool  # false once an edit has run out of that, until all are labelled afresh

    def __init__(self, table: CellTable) -> None:
        self.table, self.labels = table, zeroed("i32", table.count())
        self.merged, self.splits = IntList(), SplitFinder()
        self.splits.floods = untouched("i32", table.count())
        self.splits.reached.stamps = untouched("i32", table.count())
        self.relabel()

    @kernel(gil=True)
    def copy(self, table: CellTable) -> "CellRegions":
        """Return a copy for a copy of the table. It can be read, but cannot follow edits."""
        other: CellRegions = CellRegions.__new__(CellRegions)
        other.table, other.labels, other.merged = table, self.labels.base.copy(), IntList()
        append_ints(other.merged, self.merged, 0, self.merged.count)
        other.is_exact = self.is_exact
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
        self.is_exact = True

    @kernel(inline=True)
    def region(self, cell: i64) -> i32:
        return find_set(self.merged, self.labels[cell])

    @kernel(inline=True)
    def joins(self, cell: i32, other: i32) -> Bool:
        return self.labels[cell] != 0 and self.region(cell) == self.region(other)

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
            if self.is_exact:
                self._split(cell)

    @kernel
    def _split(self, closed: i32) -> None:
        """Give a new label to each part that closing this cell has cut off."""
        self.splits.begin(self.table.count())
        for side in range(4):
            if self.table.is_open[closed + self.table.offsets[side]]:
                self.splits.add_seed(closed + self.table.offsets[side])
        self.flood_left += FLOOD_PER_CELL
        while self.splits.active > 1 and self.is_exact:
            self.flood_left -= 1
            self.is_exact = self.flood_left > 0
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


@kernel
class GridRegions(Regions):
    """Connectivity for one search, and for any body."""

    table: CellTable
    labels: CellRegions  # of the whole grid
    clearance: Clearance  # that of `wide`
    narrow: TileRegions  # for the bodies that fit in a cell
    wide: TileRegions  # for the latest of the others

    def __init__(self, table: CellTable, labels: CellRegions, tolerance: f64) -> None:
        self.table, self.labels = table, labels
        self.narrow = TileRegions(Clearance(table, tolerance))
        self.clearance = Clearance(table, tolerance)
        self.wide = TileRegions(self.clearance)

    @kernel
    def connected(self, location: Location, other: Location, radius: f64) -> Bool:
        verdict = self.step(location, other, radius)
        while verdict == UNDECIDED:
            verdict = self.step(location, other, radius)
        return verdict != 0

    @kernel
    def learn(self, location: Location, other: Location, radius: f64, budget: Budget) -> Bool:
        while self.step(location, other, radius) == UNDECIDED:
            if is_late(budget):
                return False
        return True

    @kernel
    def step(self, location: Location, other: Location, radius: f64) -> i32:
        """See `TileRegions.step`."""
        if NOWHERE in (location.cell, other.cell) or not self.labels.joins(
            location.cell, other.cell
        ):
            return False
        if self.table.is_wide(radius):
            return self._step_wide(location, other, radius)
        if self.labels.is_exact and not self.table.is_view:
            return True
        if not self.table.is_walkable(location.cell):
            return False
        return self.narrow.step(location.cell, other.cell)

    @kernel
    def _step_wide(self, location: Location, other: Location, radius: f64) -> i32:
        self.clearance.set_radius(radius)
        self.clearance.load_around(self.table.coords(location.cell), 1)
        self.clearance.load_around(self.table.coords(other.cell), 1)
        home, other_home = self.clearance.home(location), self.clearance.home(other)
        if NOWHERE in (home, other_home) or self.clearance.rooms[home] == POCKET:
            return is_in_sight(self.table, location.point, other.point, self.clearance.snug_radius)
        return self.wide.step(home, other_home)

    @kernel
    def group_of(self, location: Location, radius: f64) -> i32:
        return self.labels.region(location.cell)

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
