"""Where the ways of a field on a grid start: at its goals, and at the entrances of links.

A source gives the cells round it their costs directly. Those are its *start cells*. A goal's own
cost is fixed, and a link's follows from the cost at its landing.
"""

from navkit.fields.records import NO_LINK
from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec
from navkit.geometry.scratch import untouched
from navkit.map.records import LinkNode, Location
from navkit.native import INFINITY, Array, Bool, LongInts, Struct, f64, i32, i64, kernel, reserve

END_OF_LIST = -1


class Source(Struct):
    """A goal, or one direction of a link."""

    point: Vec  # the goal, or the link's entrance
    cost: f64  # with which its ways start; infinite until a link's landing is reached
    cell: i32
    link: i32  # the link node, or NO_LINK for a goal
    landing: Location
    link_cost: f64
    first_start: i32  # the range of its entries in `Sources.starts`
    stop_start: i32


class CellEntry(Struct):
    """Ties a source to a cell."""

    cell: i32
    source_index: i32
    following: i32  # the cell's next entry, or END_OF_LIST


SourceArray = Array[Source]
CellEntryArray = Array[CellEntry]


@kernel
class CellLists:
    """A list of sources for each cell. All can be emptied in constant time."""

    entries: CellEntryArray
    count: i32
    heads: LongInts  # by cell: its latest entry, plus `base`
    base: i64

    def __init__(self, cell_count: i32) -> None:
        self.entries, self.heads = zeroed("CellEntry", 64), untouched("i64", cell_count)
        self.base = 1  # so that a head of 0 is the end of a list

    @kernel(inline=True)
    def clear(self) -> None:
        self.base += self.count
        self.count = 0

    @kernel(inline=True)
    def first(self, cell: i64) -> i32:
        return max(self.heads[cell] - self.base, END_OF_LIST)

    @kernel(inline=True)
    def add(self, cell: i32, source_index: i32) -> None:
        first = self.first(cell)
        if first == END_OF_LIST or self.entries[first].source_index != source_index:
            reserve(self.entries, self.count + 1)
            self.entries[self.count] = CellEntry(cell, source_index, first)
            self.heads[cell] = self.base + self.count
            self.count += 1


@kernel
class Sources:
    """The sources of one solver.

    Goals have the even indexes and links the odd ones, in order of age. So a new link leaves the
    indexes of the others as they are, and with them what the cells hold.
    """

    items: SourceArray
    goal_count: i32
    starts: CellLists  # the sources that each cell is a start cell of
    landings: CellLists  # the links that land in each cell

    def __init__(self, cell_count: i32) -> None:
        self.items = zeroed("Source", 4)
        self.starts, self.landings = CellLists(cell_count), CellLists(cell_count)

    @kernel
    def clear(self) -> None:
        """Have them placed again. Until then, the cells may still name the old ones."""
        self.goal_count = 0
        self.starts.clear()
        self.landings.clear()

    @kernel(inline=True)
    def is_placed(self, index: i32) -> Bool:
        """Whether a source has been placed since the last `clear`."""
        first = self.items[index].first_start
        return first < self.starts.count and self.starts.entries[first].source_index == index

    @kernel
    def add_goal(self, location: Location, cost: f64) -> i32:
        """Returns the source's index."""
        index = 2 * self.goal_count
        reserve(self.items, index + 1)
        self.items[index] = Source(location.point, cost, location.cell, NO_LINK, location, 0, 0, 0)
        self.goal_count += 1
        return index

    @kernel
    def add_link(self, node: LinkNode, link: i32, way: i32, keeps_cost: Bool) -> i32:
        """Returns the source's index. `way` is twice the link's number, plus 1 for the way back."""
        index = 2 * way + 1
        reserve(self.items, index + 1)
        cost, entrance = self.items[index].cost if keeps_cost else INFINITY, node.entrance
        self.items[index] = Source(
            entrance.point, cost, entrance.cell, link, node.landing, node.link_cost, 0, 0
        )
        self.landings.add(node.landing.cell, index)
        return index
