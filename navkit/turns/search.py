"""A* from one cell to another, and Dijkstra's algorithm out to a limit of cost.

It differs from the usual search in two ways. A node keeps all its equally cheap parents, and the
search goes on until every tie has been found, so that `straightest` can choose among the routes.
And the open list is a `BucketQueue`, which keeps only a rough order but needs no heap. So a node
may be expanded again when a cheaper way to it turns up, which is why this is not a `BestFirst`.
"""

import cython

from navkit.geometry.hashing import float_from_bits, float_to_bits
from navkit.native import INFINITY, Bool, Pointer, f64, i32, i64, kernel, u64
from navkit.scheduler.budget import Budget, Task
from navkit.search.bucket_queues import FIFO_BUCKETS, BucketQueue
from navkit.turns.board_state import BoardState
from navkit.turns.entry_costs import EntryCosts
from navkit.turns.lattice import CellLattice
from navkit.turns.node_pool import NO_NODE, START_NODE, CellNodePool
from navkit.turns.records import (
    COST_TOLERANCE,
    IS_EXPANDED,
    NO_CELL,
    Cell,
    CellLink,
    CellNode,
)

BUCKET_CAPACITY: i64 = 4096  # nodes beyond this wait in the queue's heap
EXPONENT_BITS: u64 = 0x7FF0000000000000
NARROWEST_BUCKET = 2.0**-60


@kernel
class CellSearch(Task):
    """Call `begin`, then `aim_at` if there is a goal, and then `advance` until it has finished."""

    lattice: CellLattice
    board: BoardState
    entry_costs: EntryCosts
    pool: CellNodePool
    queue: BucketQueue
    max_cost: f64  # no cell is reached at more than this
    max_key: f64  # the search ends when every waiting node has a greater key
    expanded: i64
    reopened: i64
    has_goal: Bool
    goal: Cell
    # The heuristic is the distance to the goal times `rate`. Where links are shortcuts it is at
    # most `least_by_link`, but at least the distance times `link_rate`.
    rate: f64
    least_by_link: f64
    link_rate: f64
    nearest: i32  # the expanded node that is nearest to the goal; see `gap_to_goal`
    nearest_gap: f64

    def __init__(self, lattice: CellLattice) -> None:
        self.lattice, self.entry_costs = lattice, EntryCosts(lattice)
        self.pool = CellNodePool(lattice)
        self.queue = BucketQueue(1, min(BUCKET_CAPACITY, lattice.count()))

    @kernel
    def begin(self, max_cost: f64) -> Bool:
        """Start from `entry_costs.start`. Returns false if the body cannot stand there."""
        self.pool.clear()
        self.expanded = self.reopened = 0
        self.max_cost = self.max_key = min(max_cost * (1 + COST_TOLERANCE), 1e300)
        self.has_goal = False
        start = self.node_at(self.entry_costs.start)
        if self.pool.nodes[start].entry_cost == INFINITY:
            return False
        self.pool.nodes[start].cost = 0
        self._reset_queue(self._typical_cost())
        return True

    @kernel
    def _typical_cost(self) -> f64:
        """The least cost above zero round the start. Only the speed depends on it."""
        least = INFINITY
        for direction in range(self.lattice.direction_count):
            index = self.node_at(self.lattice.neighbor(self.entry_costs.start, direction))
            if self.pool.nodes[index].entry_cost > 0:
                least = min(least, self.pool.nodes[index].entry_cost)
        if self.entry_costs.least > 0:
            return min(least, 4 * self.entry_costs.least)
        return least if least < INFINITY else 1.0

    @kernel
    def _reset_queue(self, width: f64) -> None:
        """Leave only the start in the queue, and round its buckets down to a power of two."""
        for slot in range(FIFO_BUCKETS):
            self.queue.counts[slot] = 0
        self.queue.waiting = self.queue.current = self.queue.taken = self.queue.overflow.count = 0
        width = float_from_bits(float_to_bits(max(width, NARROWEST_BUCKET)) & EXPONENT_BITS)
        self.queue.width, self.queue.density = width, 1 / width
        self.queue.push(0, START_NODE)

    @kernel
    def aim_at(self, goal: Cell) -> None:
        self.has_goal, self.goal = True, goal
        self.nearest, self.nearest_gap = NO_NODE, INFINITY
        self.rate = self.link_rate = self.entry_costs.least
        self.least_by_link = INFINITY
        for index in range(self.board.link_count):
            self._allow_for(self.board.links[index])
        self.queue.counts[0] = self.queue.waiting = 0
        key = self._estimate(self.entry_costs.start)
        self.queue.current = self.queue.bucket_of(key)
        self.queue.push(key, START_NODE)

    @kernel
    def _allow_for(self, link: CellLink) -> None:
        """Keep the heuristic from overestimating, if the link is cheaper than a walk could be."""
        distance = self.lattice.distance(link.start, link.end)
        if link.cost < self.rate * distance:
            onward = self.rate * self.lattice.distance(link.end, self.goal)
            self.least_by_link = min(self.least_by_link, link.cost + onward)
            self.link_rate = min(self.link_rate, link.cost / distance)

    @kernel(inline=True)
    def _estimate(self, cell: Cell) -> f64:
        distance = self.lattice.distance(cell, self.goal)
        return max(min(self.rate * distance, self.least_by_link), self.link_rate * distance)

    @kernel
    def node_at(self, cell: Cell) -> i32:
        """The index of a cell's node, which is made if need be."""
        self.pool.make_room()
        return self._node_at(cell, self.lattice.number(cell))

    @kernel(inline=True)
    def _node_at(self, cell: Cell, number: i32) -> i32:
        index = self.pool.indexes[number]
        if index == NO_NODE:
            index = self.pool.add(cell, number, self.entry_costs.of(cell, number))
        return index

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while not budget.is_spent():
            index = self.queue.pop(self.queue.bucket_of(self.max_key) + 1)
            if index < 0:
                return True
            if not self.pool.nodes[index].flags & IS_EXPANDED:
                self.pool.nodes[index].flags |= IS_EXPANDED
                self.expanded += 1
                if self.has_goal:
                    self._note_if_nearest(index)
                self._expand(index)
                budget.spend(self.entry_costs.size * self.entry_costs.size)
        return False

    @kernel(inline=True)
    def _expand(self, index: i32) -> None:
        self.pool.make_room()
        cell, cost = self.pool.nodes[index].cell, self.pool.nodes[index].cost
        number, first_step = self.lattice.number(cell), self.lattice.first_step(cell)
        open_sides: i32 = 0
        for direction in range(self.lattice.direction_count):
            step = first_step + direction
            beside = Cell(cell.x + self.lattice.dx[step], cell.y + self.lattice.dy[step])
            next_index = self._node_at(beside, number + self.lattice.offsets[step])
            node = cython.address(self.pool.nodes[next_index])
            open_sides |= (node.entry_cost < INFINITY) << direction
            total = cost + self.lattice.step_cost(direction) * node.entry_cost
            if self._may_improve(node, total) and self.lattice.clears_corners(
                direction, open_sides
            ):
                self._lower(node, next_index, total)
                node.flags |= 1 << self.lattice.opposites[direction]
        if self.board.link_count > 0:
            self._take_links(number, cost)

    @kernel
    def _take_links(self, number: i32, cost: f64) -> None:
        for place in range(self.board.first_link_from(number), self.board.link_count):
            link = self.board.links[place]
            if self.lattice.number(link.start) != number:
                break
            index = self.node_at(link.end)
            node = cython.address(self.pool.nodes[index])
            if node.entry_cost < INFINITY and self._may_improve(node, cost + link.cost):
                self._lower(node, index, cost + link.cost)
                node.link_parent = node.link_parent or number

    @kernel(inline=True)
    def _may_improve(self, node: Pointer[CellNode], cost: f64) -> Bool:
        """Whether a way to the node is within the limit, and no dearer than the best so far."""
        return cost <= min(node.cost * (1 + COST_TOLERANCE), self.max_cost)

    @kernel(inline=True)
    def _lower(self, node: Pointer[CellNode], index: i32, cost: f64) -> None:
        """Unless the cost only ties, give it to the node, drop its parents and queue it."""
        if cost * (1 + COST_TOLERANCE) < node.cost:
            self.reopened += node.flags & IS_EXPANDED != 0
            node.cost, node.flags, node.link_parent = cost, 0, NO_CELL
            self.queue.push(cost + self._estimate(node.cell) if self.has_goal else cost, index)

    @kernel(inline=True)
    def gap_to_goal(self, corner: Cell) -> f64:
        """The distance on open ground from the nearest cell of a body there; -1 at the goal."""
        if corner.x == self.goal.x and corner.y == self.goal.y:
            return -1
        reach = self.entry_costs.size - 1
        x = min(max(self.goal.x, corner.x), corner.x + reach)
        y = min(max(self.goal.y, corner.y), corner.y + reach)
        return self.lattice.distance(Cell(x, y), self.goal)

    @kernel(inline=True)
    def _note_if_nearest(self, index: i32) -> None:
        gap = self.gap_to_goal(self.pool.nodes[index].cell)
        if gap < self.nearest_gap or (gap == self.nearest_gap and self._beats_nearest(index)):
            self.nearest, self.nearest_gap = index, gap
        if gap < 0:
            self.settle_for_nearest()

    @kernel
    def _beats_nearest(self, index: i32) -> Bool:
        """Of two nodes that are equally near, the cheaper wins, and then the one more in line."""
        node, best = self.pool.nodes[index], self.pool.nodes[self.nearest]
        if max(node.cost, best.cost) > min(node.cost, best.cost) * (1 + COST_TOLERANCE):
            return node.cost < best.cost
        gap = self.lattice.squared_gap(node.cell, self.goal)
        best_gap = self.lattice.squared_gap(best.cell, self.goal)
        if gap != best_gap:
            return gap < best_gap
        return self.lattice.number(node.cell) < self.lattice.number(best.cell)

    @kernel
    def settle_for_nearest(self) -> None:
        """No nearer cell can be reached, so go on only to the cheapest of those as near."""
        distance = 0.0
        if self.nearest_gap >= 0:  # a large body's corner is further off than its nearest cell
            distance = self.nearest_gap + 2 * (self.entry_costs.size - 1)
        key = self.pool.nodes[self.nearest].cost + self.rate * distance
        self.max_key = min(self.max_key, key * (1 + 4 * COST_TOLERANCE))
