"""Which cells can be walked between, kept right through edits."""

from typing import Any

from navkit.geometry.arrays import IntList, Marks, append_ints, zeroed
from navkit.geometry.vectors import distance
from navkit.grid.cells import CellTable
from navkit.map.query.interfaces import Regions
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, Bytes, IntLanes, Ints, f64, i32, i64, kernel


@kernel
class CellRegions(Regions):
    """No corner rule joins cells that touch only at a corner, so a region is joined by sides."""

    table: CellTable
    labels: Ints  # by cell; 0 for a wall
    merged: IntList  # by label: one that it has been merged with, or itself
    most_labels: i32
    seen: Marks  # this and the rest serve `_split`
    sides: Bytes
    queue: IntList
    groups: IntLanes  # by side: the least side that it has met
    waiting: IntLanes  # by group: cells in the queue

    def __init__(self, table: CellTable) -> None:
        self.table, self.labels = table, zeroed("i32", table.count())
        self.merged, self.queue = IntList(), IntList()
        self.relabel()

    @kernel(gil=True)
    def copy(self, table: CellTable) -> Any:
        other: CellRegions = CellRegions.__new__(CellRegions)
        other.table, other.labels, other.merged = table, self.labels.base.copy(), IntList()
        append_ints(other.merged, self.merged, 0, self.merged.count)
        return other

    @kernel
    def relabel(self) -> None:
        self.merged.count = 0
        self.merged.push(0)
        stride = self.table.stride
        for cell in range(stride, self.table.count()):
            if not self.table.is_open[cell]:
                self.labels[cell] = 0
                continue
            left, above = self.labels[cell - 1], self.labels[cell - stride]
            if left != above and left != 0 and above != 0:
                left = self._merge(left, above)
            self.labels[cell] = left or above or self._new_label()
        self.most_labels = self.merged.count + self.table.count() // 8 + 8

    @kernel(inline=True)
    def region(self, cell: i64) -> i32:
        return self._root(self.labels[cell])

    @kernel
    def connected(self, cell: i32, other: i32, radius: f64) -> Bool:
        return self.labels[cell] != 0 and self.region(cell) == self.region(other)

    @kernel
    def least_line(self, location: Location, other: Location) -> f64:
        """A path runs between the centres, and an agent's between the points themselves."""
        if NOWHERE in (location.cell, other.cell):
            return INFINITY
        first, last = self.table.coords(location.cell), self.table.coords(other.cell)
        between_centers = distance(self.table.center(first), self.table.center(last))
        return min(between_centers, distance(location.point, other.point))

    @kernel
    def least_walk(self, location: Location, other: Location, radius: f64) -> f64:
        line = self.least_line(location, other)
        is_joined: Bool = line < INFINITY and self.connected(location.cell, other.cell, radius)
        return line if is_joined else INFINITY

    @kernel
    def follow_edit(self, cell: i32) -> None:
        """The cell has just been opened or closed."""
        if self.merged.count > self.most_labels:
            self.relabel()
        elif self.table.is_open[cell]:
            label: i32 = 0
            for direction in range(4):
                other = self.labels[cell + self.table.offsets[direction]]
                if other != 0:
                    label = self._merge(label or other, other)
            self.labels[cell] = label or self._new_label()
        else:
            self.labels[cell] = 0
            self._split(cell)

    @kernel(inline=True)
    def _root(self, label: i32) -> i32:
        while self.merged.items[label] != label:
            self.merged.items[label] = self.merged.items[self.merged.items[label]]
            label = self.merged.items[label]
        return label

    @kernel(inline=True)
    def _merge(self, label: i32, other: i32) -> i32:
        label, other = self._root(label), self._root(other)
        self.merged.items[max(label, other)] = min(label, other)
        return min(label, other)

    @kernel(inline=True)
    def _new_label(self) -> i32:
        self.merged.push(self.merged.count)
        return self.merged.count - 1

    @kernel
    def _split(self, closed: i32) -> None:
        """Spread from all sides at once, until they have met or all but one have run out."""
        if self.seen is None:
            self._make_scratch()
        self.seen.clear()
        self.queue.count = 0
        for side in range(4):
            self.groups[side], self.waiting[side] = side, 0
            self._visit(closed + self.table.offsets[side], side)
        done: i32 = 0
        while self._live_groups() > 1:
            cell = self.queue.items[done]
            done += 1
            for direction in range(4):
                self._visit(cell + self.table.offsets[direction], self.sides[cell])
            group = self.groups[self.sides[cell]]
            self.waiting[group] -= 1
            if self.waiting[group] == 0:
                self._cut_off(group)

    @kernel(inline=True)
    def _live_groups(self) -> i32:
        live: i32 = 0
        for group in range(4):
            live += self.waiting[group] > 0
        return live

    @kernel(inline=True)
    def _visit(self, cell: i32, side: i32) -> None:
        if not self.table.is_open[cell]:
            return
        if not self.seen.has(cell):
            self.seen.mark(cell)
            self.sides[cell] = side
            self.queue.push(cell)
            self.waiting[self.groups[side]] += 1
        elif self.groups[self.sides[cell]] != self.groups[side]:
            self._join_groups(self.groups[side], self.groups[self.sides[cell]])

    @kernel
    def _join_groups(self, kept: i32, lost: i32) -> None:
        self.waiting[kept] += self.waiting[lost]
        self.waiting[lost] = 0
        for side in range(4):
            if self.groups[side] == lost:
                self.groups[side] = kept

    @kernel
    def _cut_off(self, group: i32) -> None:
        label = self._new_label()
        for index in range(self.queue.count):
            if self.groups[self.sides[self.queue.items[index]]] == group:
                self.labels[self.queue.items[index]] = label

    @kernel(takes_gil=True)
    def _make_scratch(self) -> None:
        self.seen, self.sides = Marks(self.table.count()), zeroed("u8", self.table.count())
