"""Chooses the straightest of the cheapest routes to a cell.

That is the shortest of them, and of those the one that keeps nearest to the straight line from the
start to the goal. The choice depends on the board alone, and not on the order of the search.
"""

import cython

from navkit.geometry.arrays import IntList, zeroed
from navkit.native import INFINITY, Bool, f64, i32, kernel, reserve
from navkit.scheduler.budget import Budget, Task
from navkit.turns.lattice import CellLattice, is_same_cell, lowest_direction, opposite
from navkit.turns.node_pool import START_NODE, CellNodePool
from navkit.turns.records import (
    HAS_TAIL,
    IS_TAIL_QUEUED,
    MAX_DIRECTIONS,
    NO_CELL,
    Cell,
    CellNode,
    RouteTail,
    RouteTailArray,
)
from navkit.turns.search import CellSearch, is_no_dearer


@kernel
class Straightener(Task):
    """Works back from the goal over the cheapest routes that a search has found."""

    lattice: CellLattice
    pool: CellNodePool
    tails: RouteTailArray  # by node; only for those that have `HAS_TAIL`
    queue: IntList
    done: i32  # how many of those have been taken
    start: Cell
    goal: Cell

    def __init__(self, pool: CellNodePool) -> None:
        self.lattice, self.pool = pool.lattice, pool
        self.tails, self.queue = zeroed("RouteTail", 256), IntList()

    @kernel(gil=True)
    def route_to(self, goal: i32) -> list[tuple[int, int]]:
        """The cells from the start to that node. Call it only once after each search."""
        reserve(self.tails, self.pool.count)
        self.start, self.goal = self.pool.nodes[START_NODE].cell, self.pool.nodes[goal].cell
        self.queue.count = self.done = 0
        self._offer(goal, RouteTail(0, 0, goal, 0))
        self.finish()
        index: i32 = START_NODE
        cells = [(self.start.x, self.start.y)]
        while index != goal:
            index = self.tails[index].following
            cells.append((self.pool.nodes[index].cell.x, self.pool.nodes[index].cell.y))
        return cells

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.done < self.queue.count:
            if budget.is_spent():
                return False
            self.done += 1
            # With a constant number of directions, the compiler unrolls the loop over them.
            if self.lattice.is_hexagonal:
                self._offer_to_parents(self.queue.items[self.done - 1], 6, 6)
            else:
                directions = self.lattice.direction_count
                self._offer_to_parents(self.queue.items[self.done - 1], 4, directions)
            budget.spend(1)
        return True

    @kernel(inline=True)
    def _offer_to_parents(self, index: i32, sides: i32, directions: i32) -> None:
        self.pool.nodes[index].flags &= ~IS_TAIL_QUEUED
        node, length = self.pool.nodes[index], self.tails[index].length
        deviation = self.tails[index].deviation
        deviation += self.lattice.deviation(node.cell, self.start, self.goal)
        number, first_step = self.lattice.number(node.cell), self.lattice.first_step(node.cell)
        parents = self._parents_of(node, sides, directions)
        while parents != 0:
            direction = lowest_direction(parents)
            parents &= parents - 1
            parent = self.pool.indexes[number + self.lattice.offsets[first_step + direction]]
            longer = length + self.lattice.step_length(direction)
            onward = opposite(direction, sides)
            self._offer(parent, RouteTail(longer, deviation, index, onward))
        if node.link_parent != NO_CELL:
            longer = length + self.lattice.length(self.lattice.cell(node.link_parent), node.cell)
            tail = RouteTail(longer + 1, deviation, index, MAX_DIRECTIONS)  # a walk wins a tie
            self._offer(self.pool.indexes[node.link_parent], tail)

    @kernel(inline=True)
    def _parents_of(self, node: CellNode, sides: i32, directions: i32) -> i32:
        """The directions of the neighbours through which a node gets its cost, as bits."""
        number, first_step = self.lattice.number(node.cell), self.lattice.first_step(node.cell)
        parents: i32 = 0
        for direction in range(directions):
            index = self.pool.indexes[number + self.lattice.offsets[first_step + direction]]
            step_cost = 1.0 if direction < sides else self.lattice.diagonal_cost
            cost = self.pool.nodes[index].cost + step_cost * node.entry_cost
            parents |= is_no_dearer(cost, node.cost) << direction
        return parents & node.flags

    @kernel(inline=True)
    def _offer(self, index: i32, tail: RouteTail) -> None:
        node = cython.address(self.pool.nodes[index])
        if node.flags & HAS_TAIL and not _is_straighter(tail, self.tails[index]):
            return
        self.tails[index] = tail
        if not node.flags & IS_TAIL_QUEUED:
            self.queue.push(index)
        node.flags |= HAS_TAIL | IS_TAIL_QUEUED


@kernel(inline=True)
def _is_straighter(tail: RouteTail, other: RouteTail) -> Bool:
    if tail.length != other.length:
        return tail.length < other.length
    if tail.deviation != other.deviation:
        return tail.deviation < other.deviation
    return tail.direction < other.direction


@kernel
class DirectWalk:
    """The shortcut for open ground, where the cheapest routes fill a whole parallelogram.

    If the straight line of cells is open and as cheap as any cell, it is the route that
    `Straightener` would choose, and no search is needed.
    """

    lattice: CellLattice
    search: CellSearch
    steps: IntList  # the directions of the last route
    cost: f64  # of that route

    def __init__(self, search: CellSearch) -> None:
        self.lattice, self.search, self.steps = search.lattice, search, IntList()

    @kernel(gil=True)
    def route(self) -> list[tuple[int, int]] | None:
        """The cells of that line, or None. The search must have begun, and have its goal."""
        search, lattice = self.search, self.lattice
        if search.least_by_link < INFINITY:
            return None
        cell, self.cost, self.steps.count = search.entry_costs.start, 0, 0
        onward = self._shortest_directions()
        while not is_same_cell(cell, search.goal):
            direction = self._direction_from(cell, onward)
            if not self._is_open_and_cheap(cell, direction):
                return None
            cell = lattice.neighbor(cell, direction)
            self.cost += lattice.step_cost(direction) * search.rate
            self.steps.push(direction)
        cell = search.entry_costs.start
        cells = [(cell.x, cell.y)]
        for index in range(self.steps.count):
            cell = lattice.neighbor(cell, self.steps.items[index])
            cells.append((cell.x, cell.y))
        return cells

    @kernel
    def _shortest_directions(self) -> i32:
        """The one or two directions that the shortest routes are made of, as bits."""
        start, goal = self.search.entry_costs.start, self.search.goal
        directions: i32 = 0
        for direction in range(self.lattice.direction_count):
            left = self.lattice.length(self.lattice.neighbor(start, direction), goal)
            length = self.lattice.step_length(direction) + left
            directions |= (length == self.lattice.length(start, goal)) << direction
        return directions

    @kernel(inline=True)
    def _direction_from(self, cell: Cell, directions: i32) -> i32:
        """The one that keeps nearer to the line, or the first if they tie."""
        start, goal = self.search.entry_costs.start, self.search.goal
        first, others = lowest_direction(directions), directions & directions - 1
        second = lowest_direction(others or directions)
        deviation = self.lattice.deviation(self.lattice.neighbor(cell, first), start, goal)
        other = self.lattice.deviation(self.lattice.neighbor(cell, second), start, goal)
        return second if other < deviation else first

    @kernel
    def _is_open_and_cheap(self, cell: Cell, direction: i32) -> Bool:
        open_neighbors: i32 = 1 << direction
        for side in range(4 if direction >= self.lattice.sides else 0):
            open_neighbors |= (self._cost_beside(cell, side) < INFINITY) << side
        is_cheap: Bool = self._cost_beside(cell, direction) == self.search.rate
        return is_cheap and self.lattice.legal_moves(open_neighbors) >> direction & 1 != 0

    @kernel
    def _cost_beside(self, cell: Cell, direction: i32) -> f64:
        beside = self.lattice.neighbor(cell, direction)
        return self.search.entry_costs.of(beside, self.lattice.number(beside))
