"""A* from one cell to another, and Dijkstra's algorithm out to a limit of cost.

It differs from the usual search in two ways. It keeps no parents, but goes on until every equally
cheap route has been found, so that `straightest` can choose among them from the nodes' costs.
And the open list is a `BucketQueue`, which keeps only a rough order but needs no heap. So a node
may be expanded again when a cheaper way to it turns up, which is why this is not a `BestFirst`.
"""

import cython

from navkit.geometry.hashing import float_from_bits, float_to_bits
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel, u64
from navkit.scheduler.budget import Budget, Task
from navkit.search.bucket_queues import FIFO_BUCKETS, BucketQueue
from navkit.turns.board_state import BoardState
from navkit.turns.entry_costs import EntryCosts
from navkit.turns.lattice import CellLattice, hex_steps, is_same_cell, lowest_direction
from navkit.turns.node_pool import NO_NODE, START_NODE, CellNodePool
from navkit.turns.records import COST_TOLERANCE, IS_EXPANDED, NO_CELL, Cell, CellLink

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
    stop_bucket: i64  # the search ends when the queue comes to this one
    expanded: i64
    reopened: i64
    goal_node: i32  # NO_NODE if there is no goal
    goal: Cell
    axial_goal: Cell
    seeks_nearest: Bool  # whether a cell near the goal will do, if that cannot be reached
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
        self.max_cost = min(max_cost * (1 + COST_TOLERANCE), 1e300)
        self.goal_node, self.seeks_nearest = NO_NODE, False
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
        empty_queue(self.queue)
        width = float_from_bits(float_to_bits(max(width, NARROWEST_BUCKET)) & EXPONENT_BITS)
        self.queue.width, self.queue.density = width, 1 / width
        self.stop_bucket = self.queue.bucket_of(self.max_cost) + 1
        self.queue.push(0, START_NODE)

    @kernel
    def aim_at(self, goal: Cell, seeks_nearest: Bool) -> None:
        self.goal_node, self.goal, self.seeks_nearest = self.node_at(goal), goal, seeks_nearest
        self.axial_goal = self.lattice.axial(goal)
        self.nearest, self.nearest_gap = NO_NODE, INFINITY
        self.rate = self.link_rate = self.entry_costs.least
        self.least_by_link = INFINITY
        for index in range(self.board.link_count):
            self._allow_for(self.board.links[index], self.entry_costs.rates.by_link[index])
        empty_queue(self.queue)
        key = self._estimate(self.entry_costs.start, self.lattice.sides)
        self.queue.current = self.queue.bucket_of(key)
        self.queue.push(key, START_NODE)

    @kernel
    def _allow_for(self, link: CellLink, cost: f64) -> None:
        """Keep the heuristic from overestimating, if the link is cheaper than a walk could be."""
        distance = self.lattice.distance(link.start, link.end)
        if cost < self.rate * distance:
            onward = self.rate * self.lattice.distance(link.end, self.goal)
            self.least_by_link = min(self.least_by_link, cost + onward)
            self.link_rate = min(self.link_rate, cost / distance)

    @kernel(inline=True)
    def _estimate(self, cell: Cell, sides: i32) -> f64:
        if sides == 6:
            axial = self.lattice.axial(cell)
            distance: f64 = hex_steps(axial.x - self.axial_goal.x, axial.y - self.axial_goal.y)
        else:
            distance = self.lattice.distance(cell, self.goal)
        if self.least_by_link == INFINITY:
            return self.rate * distance
        return max(min(self.rate * distance, self.least_by_link), self.link_rate * distance)

    @kernel
    def node_at(self, cell: Cell) -> i32:
        """The index of a cell's node, which is made if need be."""
        number = self.lattice.number(cell)
        if self.pool.indexes[number] == NO_NODE:
            self.pool.make_room()
            self._make_node(cell, number)
        return self.pool.indexes[number]

    @kernel(inline=True)
    def _make_node(self, cell: Cell, number: i32) -> i32:
        return self.pool.add(cell, number, self.entry_costs.of(cell, number))

    @kernel
    def advance(self, budget: Budget) -> Bool:
        # With constant numbers of sides and directions, the compiler makes a loop for each kind.
        work = budget.work_left // (self.entry_costs.size * self.entry_costs.size) + 1
        if self.lattice.is_hexagonal:
            return self._expand_some(work, 6, 6)
        if self.lattice.direction_count == 8:
            return self._expand_some(work, 4, 8)
        return self._expand_some(work, 4, 4)

    @kernel(inline=True)
    def _expand_some(self, count: i64, sides: i32, directions: i32) -> Bool:
        """Returns whether the search has finished."""
        stop = self.expanded + count
        while self.expanded < stop:
            index = self.queue.pop(self.stop_bucket)
            if index < 0:
                return True
            if self.pool.nodes[index].flags & IS_EXPANDED:
                continue
            self.expanded += 1
            if index == self.goal_node or self.seeks_nearest:
                self._note_if_nearest(index)
            cell, cost = self.pool.nodes[index].cell, self.pool.nodes[index].cost
            moves = self._step_from(cell, cost, sides, directions)
            self.pool.nodes[index].flags = IS_EXPANDED | moves
            if self.board.link_count > 0:
                self._take_links(self.lattice.number(cell), cost)
        return False

    @kernel(inline=True)
    def _step_from(self, cell: Cell, cost: f64, sides: i32, directions: i32) -> i32:
        """Offer each neighbour the way through this cell. Returns the legal moves, as bits.

        Which neighbours gain is hard to predict, so they are first collected without a branch. One
        that has no node yet looks open and cheap to enter, until its node is made.
        """
        number, first_step = self.lattice.number(cell), self.lattice.first_step(cell)
        self.pool.make_room()
        moves: i32 = 0
        gains: i32 = 0
        for direction in range(directions):
            index = self.pool.indexes[number + self.lattice.offsets[first_step + direction]]
            node = cython.address(self.pool.nodes[index])
            step_cost = 1.0 if direction < sides else self.lattice.diagonal_cost
            moves |= (node.entry_cost < INFINITY) << direction
            gains |= (not is_no_dearer(node.cost, cost + step_cost * node.entry_cost)) << direction
        while gains != 0:
            direction = lowest_direction(gains)
            gains &= gains - 1
            step = first_step + direction
            beside = Cell(cell.x + self.lattice.dx[step], cell.y + self.lattice.dy[step])
            index = self.pool.indexes[number + self.lattice.offsets[step]]
            if index == NO_NODE:
                index = self._make_node(beside, number + self.lattice.offsets[step])
            entry_cost = self.pool.nodes[index].entry_cost
            moves &= ~((entry_cost == INFINITY) << direction)
            is_legal: Bool = True
            if directions > sides:  # the sides come first, so by now they are known
                entry_cost *= self.lattice.step_cost(direction)
                is_legal = self.lattice.legal_moves(moves) >> direction & 1 != 0
            if is_legal & (cost + entry_cost <= self.max_cost):
                self._lower(index, beside, cost + entry_cost, sides)
        return self.lattice.legal_moves(moves) if directions > sides else moves

    @kernel
    def _take_links(self, number: i32, cost: f64) -> None:
        for place in range(self.board.first_link_from(number), self.board.link_count):
            link = self.board.links[place]
            if self.lattice.number(link.start) != number:
                break
            total = cost + self.entry_costs.rates.by_link[place]
            if total == INFINITY:
                continue
            index = self.node_at(link.end)
            node = cython.address(self.pool.nodes[index])
            is_open: Bool = node.entry_cost < INFINITY and total <= self.max_cost
            if is_open and not is_no_dearer(node.cost, total):
                self._lower(index, link.end, total, self.lattice.sides)
            if node.link_parent == NO_CELL and is_no_dearer(total, node.cost):
                node.link_parent = number

    @kernel(inline=True)
    def _lower(self, index: i32, cell: Cell, cost: f64, sides: i32) -> None:
        """Give a node its new cost, and queue it."""
        node = cython.address(self.pool.nodes[index])
        self.reopened += node.flags & IS_EXPANDED != 0
        node.cost, node.flags, node.link_parent = cost, 0, NO_CELL
        self.queue.push(
            cost + self._estimate(cell, sides) if self.goal_node != NO_NODE else cost, index
        )

    @kernel(inline=True)
    def gap_to_goal(self, corner: Cell) -> f64:
        """The distance on open ground from the nearest cell of a body there; -1 at the goal."""
        if is_same_cell(corner, self.goal):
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
        if not is_no_dearer(max(node.cost, best.cost), min(node.cost, best.cost)):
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
        last_bucket = self.queue.bucket_of(key * (1 + 4 * COST_TOLERANCE))
        self.stop_bucket = min(self.stop_bucket, last_bucket + 1)


@kernel
def empty_queue(queue: BucketQueue) -> None:
    for slot in range(FIFO_BUCKETS):
        queue.counts[slot] = 0
    queue.waiting = queue.current = queue.taken = queue.overflow.count = 0


@kernel(inline=True)
def is_no_dearer(cost: f64, other: f64) -> Bool:
    """Whether a cost is less than another, or equal to it but for rounding."""
    return cost <= other * (1 + COST_TOLERANCE)
