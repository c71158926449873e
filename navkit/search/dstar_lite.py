"""D* Lite: a search from the goal that is kept, and repaired as costs change and the start moves.

Where a cost rises, the branch of the tree that hung on it is cut off at once, as in the variant
called D* Extra Lite, and does not pass through the frontier. Nothing then depends on two keys
being equal, so rounding and edges of no cost do no harm.
"""

import cython

from navkit.geometry.arrays import IntList, zeroed
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.search.best_first import BestFirst
from navkit.search.records import (
    EXPANDED,
    IN_FRONTIER,
    IN_TREE,
    TOUCHED,
    Adjacent,
    AdjacentArray,
    TreeNode,
    TreeNodeArray,
)

# Stretching estimates by this share sends ties to the node nearest the start, despite rounding.
TIE_BREAK_FACTOR = 1 + 1e-10
# A way that is not this much cheaper is the same sum, added up in another order.
IMPROVEMENT_FACTOR = 1 - 1e-13
SPARE_ENTRIES = 1024
MAX_STEPS_VOUCHED_FOR = 64


@kernel
class DStarLite(BestFirst):
    """A subclass supplies `list_adjacent` and `least_cost`.

    `move_start`, `note_cost_change`, `note_cost_rise` and `revise_estimates` may come at any time,
    even between slices.
    Once `advance` is true, `cost_from(start)` is the least, and `next_on_path` leads
    from there
    to the goal at that cost.
    """

    nodes: TreeNodeArray
    adjacent: AdjacentArray
    adjacent_count: i32
    start: i32
    goal: i32
    drift: f64  # how far the start has moved: added to new keys, it keeps old ones lower bounds
    open_count: i64
    must_rebuild: Bool  # the frontier: its keys are wrong, or most of its entries are dead
    touched: IntList
    cut: IntList  # their children are still to be cut
    loose: IntList  # still to look for a parent
    # The way from the start was the cheapest, and nothing has got cheaper. Unless a node on it has
    # been touched, the repair can wait.
    is_vouched_for: Bool
    least_touched: f64  # the lowest cost among the nodes touched since that way was checked

    def __init__(self, node_count: i64, most_adjacent: i64, start: i32, goal: i32) -> None:
        BestFirst.__init__(self)
        self.nodes = zeroed("TreeNode", node_count)
        self.adjacent = zeroed("Adjacent", most_adjacent)
        self.touched, self.cut, self.loose = IntList(), IntList(), IntList()
        self.start, self.goal = start, goal
        self.nodes[goal] = TreeNode(0, 0, goal, IN_FRONTIER)
        self.frontier.push(0, goal)
        self.open_count = 1

    @kernel
    def list_adjacent(self, node: i32) -> None:
        """Call `add_adjacent` once for each node that an edge joins to this one, either way."""

    @kernel
    def least_cost(self, origin: i32, target: i32) -> f64:
        """A lower bound that obeys the triangle inequality."""
        return 0

    @kernel(inline=True)
    def add_adjacent(self, other: i32, cost_there: f64, cost_back: f64) -> None:
        """A way that is closed costs INFINITY."""
        self.adjacent[self.adjacent_count] = Adjacent(cost_there, cost_back, other)
        self.adjacent_count += 1

    def run(self, budget: Budget) -> bool:
        return self.advance(budget)

    def settle(self) -> None:
        self.finish()

    def expansions(self) -> int:
        return self.expanded

    def start_cost(self) -> float:
        return self.cost_from(self.start)

    def next_node(self) -> int:
        """-1 if there is no way."""
        return self.next_on_path(self.start) if self.cost_from(self.start) < INFINITY else -1

    def way(self) -> list[int]:
        """The nodes from the start to the goal, which must be reachable."""
        node, nodes = self.start, [self.start]
        while node != self.goal:
            node = self.next_on_path(node)
            nodes.append(node)
        return nodes

    @kernel(public=True)
    def move_start(self, start: i32) -> None:
        self.is_vouched_for &= start in (self.start, self.next_on_path(self.start))
        self.drift += TIE_BREAK_FACTOR * self.least_cost(self.start, start)
        self.start = start

    @kernel(inline=True)
    def note_cost_change(self, node: i32) -> None:
        """Some edge that leaves the node has changed its cost, appeared or gone."""
        self.is_vouched_for = False
        self._list_touched(node)

    @kernel(inline=True)
    def note_cost_rise(self, node: i32) -> None:
        """The same, where it has only got dearer or gone."""
        if self.nodes[node].flags & IN_TREE:
            self.least_touched = min(self.least_touched, self.nodes[node].cost)
            self._list_touched(node)

    @kernel(inline=True)
    def _list_touched(self, node: i32) -> None:
        if not self.nodes[node].flags & TOUCHED:
            self.nodes[node].flags |= TOUCHED
            self.touched.push(node)

    @kernel
    def revise_estimates(self) -> None:
        """`least_cost` no longer gives what it gave."""
        self.must_rebuild = True

    @kernel(inline=True)
    def cost_from(self, node: i32) -> f64:
        return self.nodes[node].cost if self.nodes[node].flags & IN_TREE else INFINITY

    @kernel(inline=True)
    def next_on_path(self, node: i32) -> i32:
        """The next node on the way from one that has a way. The goal leads to itself."""
        return self.nodes[node].parent

    @kernel
    def advance(self, budget: Budget) -> Bool:
        if self.is_vouched_for and self._is_way_untouched():
            return True
        self.is_vouched_for = False
        if self.touched.count > 0 or self.must_rebuild:
            while self.ties.count > 0:
                self.frontier.push(self.level, self.ties.pop())
        while self.touched.count + self.cut.count + self.loose.count > 0:
            if budget.is_spent():
                return False
            if self.touched.count > 0:
                self._check(self.touched.pop())
            elif self.cut.count > 0:
                self._cut_children(self.cut.pop())
            else:
                self._adopt(self.loose.pop())
            budget.spend(1)
        if self.must_rebuild:
            self._rebuild_frontier()
        self.best = self.cost_from(self.start) + self.drift
        if not BestFirst.advance(self, budget):
            return False
        self.is_vouched_for, self.least_touched = self.best < INFINITY, INFINITY
        return True

    @kernel(inline=True)
    def _is_way_untouched(self) -> Bool:
        """Costs fall along it, so only its beginning need be read if the changes are near."""
        node = self.start
        for _ in range(MAX_STEPS_VOUCHED_FOR):
            if self.nodes[node].flags & TOUCHED:
                return False
            if node == self.goal or self.nodes[node].cost < self.least_touched:
                self.least_touched = INFINITY
                return True
            node = self.next_on_path(node)
        return False

    @kernel
    def expand(self, node: i32) -> i32:
        known = cython.address(self.nodes[node])
        if not known.flags & IN_FRONTIER or known.key != self.level:
            self.expanded -= 1
            return 1
        if self._key(node) * IMPROVEMENT_FACTOR > self.level:
            self.expanded -= 1
            self._enqueue(node)
            return 1
        known.flags = EXPANDED
        self.open_count -= 1
        self._look_round(node)
        for index in range(self.adjacent_count):
            other = self.adjacent[index]
            if self._improves(other.node, known.cost + other.cost_back, node):
                self._line_up(other.node)
        self.best = self.cost_from(self.start) + self.drift
        return 1

    @kernel(inline=True)
    def _look_round(self, node: i32) -> None:
        self.adjacent_count = 0
        self.list_adjacent(node)

    @kernel(inline=True)
    def _key(self, node: i32) -> f64:
        return (
            self.nodes[node].cost
            + TIE_BREAK_FACTOR * self.least_cost(self.start, node)
            + self.drift
        )

    @kernel(inline=True)
    def _improves(self, node: i32, cost: f64, parent: i32) -> Bool:
        """If that is a gain, it is taken, and the node needs an entry in the frontier."""
        if not cost < self.cost_from(node) * IMPROVEMENT_FACTOR:
            return False
        known = cython.address(self.nodes[node])
        self.open_count += not known.flags & IN_FRONTIER
        known.cost, known.parent, known.flags = cost, parent, IN_FRONTIER
        return True

    @kernel(inline=True)
    def _line_up(self, node: i32) -> None:
        """A child of the node that is being expanded. If it ties, it needs no sorting."""
        key = self._key(node)
        self.nodes[node].key = max(key, self.level)
        if key <= self.level:
            self.ties.push(node)
        else:
            self.frontier.push(key, node)

    @kernel
    def _enqueue(self, node: i32) -> None:
        self.nodes[node].key = self._key(node)
        self.frontier.push(self.nodes[node].key, node)

    @kernel
    def _check(self, node: i32) -> None:
        """Cut a touched node off if the edge to its parent no longer gives its cost."""
        known = cython.address(self.nodes[node])
        known.flags &= ~TOUCHED
        self.must_rebuild |= self.frontier.count > 4 * self.open_count + SPARE_ENTRIES
        if node == self.goal:
            return
        if known.flags & IN_TREE and self._cost_through(node, known.parent) > known.cost:
            self._cut_off(node)
        else:
            self.loose.push(node)

    @kernel(inline=True)
    def _cost_through(self, node: i32, parent: i32) -> f64:
        self._look_round(node)
        for index in range(self.adjacent_count):
            if self.adjacent[index].node == parent:
                return self.cost_from(parent) + self.adjacent[index].cost_there
        return INFINITY

    @kernel(inline=True)
    def _cut_off(self, node: i32) -> None:
        self.open_count -= self.nodes[node].flags & IN_FRONTIER
        self.nodes[node].flags = 0
        self.cut.push(node)

    @kernel
    def _cut_children(self, node: i32) -> None:
        self._look_round(node)
        borders_tree: Bool = False
        for index in range(self.adjacent_count):
            other = self.adjacent[index].node
            if self.nodes[other].flags & IN_TREE and self.nodes[other].parent == node:
                self._cut_off(other)
            borders_tree |= self.nodes[other].flags == EXPANDED
        if borders_tree:
            self.loose.push(node)

    @kernel
    def _adopt(self, node: i32) -> None:
        """Hang the node on the best of its expanded neighbours, if that is a gain."""
        self._look_round(node)
        least: f64 = INFINITY
        parent = node
        for index in range(self.adjacent_count):
            other = self.adjacent[index]
            known = cython.address(self.nodes[other.node])
            if known.flags == EXPANDED and known.cost + other.cost_there < least:
                least, parent = known.cost + other.cost_there, other.node
        if self._improves(node, least, parent):
            self._enqueue(node)

    @kernel
    def _rebuild_frontier(self) -> None:
        """Give each waiting node one entry, with its present key."""
        for index in range(self.frontier.count):
            node = self.frontier.entries[index].node
            if self.nodes[node].flags == IN_FRONTIER:
                self.nodes[node].flags |= TOUCHED
                self.loose.push(node)
        self.frontier.count = 0
        self.drift = 0
        while self.loose.count > 0:
            node = self.loose.pop()
            self.nodes[node].flags = IN_FRONTIER
            self._enqueue(node)
        self.must_rebuild = False
