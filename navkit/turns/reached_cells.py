"""The nodes that a search for a movement range has reached, copied out of its scratch space."""

from typing import Any, TypeAlias

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.hashing import hash_slot, hash_word
from navkit.native import INFINITY, Address, Ints, bytes_at, f64, i32, i64, kernel, memcpy
from navkit.turns.arguments import NO_INDEX, checked_cell, is_cell
from navkit.turns.lattice import CellLattice, is_same_cell
from navkit.turns.node_pool import START_NODE, CellNodePool
from navkit.turns.records import MOVE_BITS, NO_CELL, Cell, CellNode

NOT_REACHED = -1
MAX_SCANS = 4  # making the hash table takes as long as several searches through all the nodes

NodeRow: TypeAlias = tuple[int, int, float, float, int, int]
"""A node's `x`, `y`, `cost`, `entry_cost` and `link_parent`, and its legal moves as bits."""


@kernel(gc=False)
class ReachedCells:
    """The start comes first. The nodes are kept as bytes, which are quicker to make than arrays."""

    lattice: CellLattice
    packed: bytes
    count: i32
    max_cost: f64
    slots: Ints  # a hash table of indexes, each plus 1; made once it is worth it
    slot_count: i64  # 0 until then
    look_ups: i32  # until then

    @kernel(inline=True, gil=True)
    def node(self, index: i64) -> CellNode:
        node = CellNode(0, 0, Cell(0, 0), NO_CELL, 0)
        start = cython.address(cython.cast(Address, self.packed)[index * cython.sizeof(CellNode)])
        memcpy(cython.address(node), start, cython.sizeof(CellNode))
        return node

    def __len__(self) -> int:
        return self.count

    def cells(self) -> list[tuple[int, int]]:
        return [(self.node(index).cell.x, self.node(index).cell.y) for index in range(self.count)]

    def rows(self) -> list[NodeRow]:
        """The nodes as plain numbers, for a pickle."""
        rows = []
        for index in range(self.count):
            node = self.node(index)
            x, y, moves = node.cell.x, node.cell.y, node.flags & MOVE_BITS
            rows.append((x, y, self.cost(index), node.entry_cost, node.link_parent, moves))
        return rows

    def cost_of(self, cell: Any) -> float | None:
        """None for whatever is not a cell in the range."""
        x: f64
        y: f64
        try:
            x, y = cell
        except (TypeError, ValueError, OverflowError):
            return None
        if not is_cell(x, y, self.lattice):
            return None
        index = self.index_of(Cell(cython.cast(i32, x), cython.cast(i32, y)))
        return None if index == NOT_REACHED else self.cost(index)

    @kernel(gil=True)
    def cost(self, index: i32) -> f64:
        """A cost that rounding has put over the limit counts as just the limit."""
        return min(self.node(index).cost, self.max_cost)

    @kernel(gil=True)
    def index_of(self, cell: Cell) -> i32:
        self.look_ups += self.slot_count == 0
        if self.look_ups <= MAX_SCANS:
            return self._scan_for(cell)
        if self.slot_count == 0:
            self.slots = zeroed("i32", 4 * self.count + 1)
            self.slot_count = self.slots.shape[0]
            for index in range(self.count):
                self.slots[self._slot_of(self.node(index).cell)] = index + 1
        return self.slots[self._slot_of(cell)] - 1

    @kernel(gil=True)
    def _scan_for(self, cell: Cell) -> i32:
        for index in range(self.count):
            if is_same_cell(self.node(index).cell, cell):
                return index
        return NOT_REACHED

    @kernel(inline=True, gil=True)
    def _slot_of(self, cell: Cell) -> i64:
        """The slot that holds the cell, or else the empty one where it belongs."""
        slot = hash_slot(hash_word(0, self.lattice.number(cell)), self.slot_count)
        while self.slots[slot] != 0:
            if is_same_cell(self.node(self.slots[slot] - 1).cell, cell):
                break
            slot = slot + 1 if slot + 1 < self.slot_count else 0
        return slot

    @kernel(gil=True)
    def copy_to(self, pool: CellNodePool) -> None:
        """Make these the pool's nodes again, in the same order."""
        pool.clear()
        for index in range(self.count):
            node = self.node(index)
            pool.make_room()
            place = pool.add(node.cell, self.lattice.number(node.cell), node.entry_cost)
            pool.nodes[place] = node


@kernel(gil=True)
def take_reached_cells(pool: CellNodePool, max_cost: f64) -> ReachedCells:
    """Empty the pool into a new `ReachedCells`."""
    reached: ReachedCells = ReachedCells.__new__(ReachedCells)
    made, kept = pool.count, START_NODE
    pool.clear()
    for index in range(START_NODE, made):
        if pool.nodes[index].cost < INFINITY:
            pool.nodes[kept] = pool.nodes[index]
            kept += 1
    first = cython.cast(Address, cython.address(pool.nodes[START_NODE]))
    reached.lattice, reached.count, reached.max_cost = pool.lattice, kept - START_NODE, max_cost
    reached.packed = bytes_at(first, reached.count * cython.sizeof(CellNode))
    return reached


def reached_cells_from(rows: list[NodeRow], lattice: CellLattice) -> ReachedCells:
    """The reverse of `ReachedCells.rows`."""
    pool: CellNodePool = CellNodePool(lattice)
    for x, y, cost, entry_cost, link_parent, moves in rows:
        cell = checked_cell(x, y, lattice, "a cell of the range", NO_INDEX)
        pool.make_room()
        index = pool.add(cell, lattice.number(cell), 0)
        pool.nodes[index] = CellNode(cost, entry_cost, cell, link_parent, moves)
    return take_reached_cells(pool, INFINITY)
