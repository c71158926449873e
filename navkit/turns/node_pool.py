"""The nodes of one search, which are made as it comes to their cells."""

from navkit.geometry.arrays import zeroed
from navkit.native import INFINITY, Ints, f64, i32, kernel, reserve
from navkit.turns.lattice import CellLattice
from navkit.turns.records import MAX_DIRECTIONS, NO_CELL, Cell, CellNode, CellNodeArray

NO_NODE = 0
START_NODE = 1  # the first that a search makes


@kernel
class CellNodePool:
    """The nodes lie side by side in the order made, so a small search stays in the cache."""

    lattice: CellLattice
    nodes: CellNodeArray  # `NO_NODE` stands for any cell that has none, and is never reached
    count: i32  # of nodes, with that one
    indexes: Ints  # by cell: its node, or NO_NODE

    def __init__(self, lattice: CellLattice) -> None:
        self.lattice, self.count = lattice, START_NODE
        self.nodes, self.indexes = zeroed("CellNode", 256), zeroed("i32", lattice.count())
        self.nodes[NO_NODE].cost = INFINITY

    @kernel
    def clear(self) -> None:
        for index in range(START_NODE, self.count):
            self.indexes[self.lattice.number(self.nodes[index].cell)] = NO_NODE
        self.count = START_NODE

    @kernel(inline=True)
    def make_room(self) -> None:
        """Allow for a node in each direction. Pointers to nodes stay good until the next call."""
        reserve(self.nodes, self.count + MAX_DIRECTIONS)

    @kernel(inline=True)
    def add(self, cell: Cell, number: i32, entry_cost: f64) -> i32:
        """Make a cell's node, and return its index. There must be room for it."""
        index = self.count
        self.nodes[index] = CellNode(INFINITY, entry_cost, cell, NO_CELL, 0)
        self.indexes[number], self.count = index, index + 1
        return index

    @kernel(inline=True)
    def index_of(self, cell: Cell) -> i32:
        return self.indexes[self.lattice.number(cell)]
