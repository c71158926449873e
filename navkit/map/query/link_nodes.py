"""A list of links that a search is considering, and a route that has been joined up over links."""

from navkit.geometry.arrays import IntList, VecList, append_ints, append_vecs, zeroed
from navkit.map.records import LinkNode, LinkNodeArray, Location
from navkit.native import INFINITY, f64, i32, kernel, reserve


@kernel
class LinkNodes:
    """A list of `LinkNode` structs."""

    items: LinkNodeArray
    count: i32

    def __init__(self) -> None:
        self.items = zeroed("LinkNode", 4)

    @kernel
    def push(self, node: LinkNode) -> None:
        reserve(self.items, self.count + 1)
        self.items[self.count] = node
        self.count += 1

    @kernel
    def add_link(self, entrance: Location, landing: Location, link_cost: f64, number: i32) -> None:
        """Add one direction of a link, which has not been reached yet."""
        self.push(LinkNode(entrance, landing, link_cost, 0, INFINITY, 0, 0, 0, 0, 0, number))


@kernel
class LinkedRoute:
    """The points and cells of one or more walks, with a link between each two."""

    points: VecList
    cells: IntList
    crossings: IntList  # for each link taken: the index of its first point, and then its way
    walks: LinkNodes  # the last first; each has an `entrance`, and ranges in the points and cells
    cost: f64

    def __init__(self, points: VecList, cells: IntList) -> None:
        self.points, self.cells, self.crossings, self.walks = points, cells, IntList(4), LinkNodes()

    @kernel(inline=True)
    def clear(self) -> None:
        self.points.count = self.cells.count = self.crossings.count = self.walks.count = 0

    @kernel
    def copy(self, other: "LinkedRoute") -> None:
        self.clear()
        append_vecs(self.points, other.points, 0, other.points.count)
        append_ints(self.cells, other.cells, 0, other.cells.count)
        append_ints(self.crossings, other.crossings, 0, other.crossings.count)
        for index in range(other.walks.count):
            self.walks.push(other.walks.items[index])
        self.cost = other.cost

    @kernel
    def make_one_walk(self, start: Location) -> None:
        """Let all the points and cells be one walk."""
        self.walks.count = 0
        self.walks.add_link(start, start, 0, 0)
        self.walks.items[0].stop_point = self.points.count
        self.walks.items[0].stop_cell = self.cells.count

    @kernel(inline=True)
    def last_landing(self) -> i32:
        """The index of the point where the last walk begins."""
        count = self.crossings.count
        return self.crossings.items[count - 2] + 1 if count > 0 else 0
