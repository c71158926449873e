"""D* Lite (Koenig and Likhachev, 2002): a search that is repaired as costs change.

The search runs from the goal, so its tree stays valid as the start moves. Where a cost rises, the
subtree that hung on that edge is cut off at once, and does not pass through the open list. That is
the variant D* Extra Lite (Przybylski and Putz, 2017). Nothing then depends on two keys being equal,
so rounding and edges of no cost do no harm.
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
    AdjacentNode,
    AdjacentNodeArray,
    DStarNode,
    DStarNodeArray,
)

# Estimates are scaled by this, so that ties go to the node nearest the start despite rounding.
TIE_BREAK_FACTOR = 1 + 1e-10
# A new cost must be below this share of the old one. Otherwise it is taken to be the same sum,
# added up in another order.
IMPROVEMENT_FACTOR = 1 - 1e-13
SPARE_ENTRIES = 1024  # stale entries that the frontier may always hold before it is rebuilt
MAX_STEPS_RECHECKED = 64  # of the path, in the hope of putting off a repair


@kernel
class DStarLite(BestFirst):
    """D* Lite over numbered nodes. A subclass supplies `list_adjacent` and `least_cost`.

    `move_start`, `note_cost_change`, `note_cost_rise` and `revise_estimates` may be called at any
    time, even between slices. Once `advance` returns true, `cost_from(start)` is the least cost,
    and `next_on_path` leads from the start to the goal at that cost.
    """

    nodes: DStarNodeArray
    adjacent: AdjacentNodeArray  # the neighbours that `list_adjacent` gave last
    adjacent_count: i32
    start: i32
    goal: i32
    # The paper's k_m: how far the start has moved, by `least_cost`. Adding it to new keys keeps the
    # old keys lower bounds.
    key_offset: f64
    open_count: i64  # of nodes in the frontier, not counting stale entries
    must_rebuild: Bool  # the frontier's keys are wrong, or most of its entries are stale
    touched: IntList  # nodes whose edges have changed, still to be checked
    cut: IntList  # nodes cut out of the tree, whose children are still to be cut
    orphans: IntList  # nodes that are still to look for a better parent
    # The path from the start was the cheapest, and no edge has got cheaper since. Unless a node on
    # that path has been touched, the repair can wait.
    is_path_valid: Bool
    is_half_done: Bool  # a repair ran out of memory, so the tree cannot be trusted
    least_touched_cost: f64  # among the nodes touched since that path was last checked

    def __init__(self, node_count: i64, most_adjacent: i64, start: i32, goal: i32) -> None:
        BestFirst.__init__(self)
        self.nodes = zeroed("DStarNode", node_count)
        self.adjacent = zeroed("AdjacentNode", most_adjacent)
        # `touched` has room for all, so that noting an edit needs no memory.
        self.touched, self.cut, self.orphans = IntList(node_count), IntList(), IntList()
        self.start, self.goal = start, goal
        self._open_goal()

    @kernel
    def _open_goal(self) -> None:
        self.nodes[self.goal] = DStarNode(0, 0, self.goal, IN_FRONTIER)
        self.frontier.push(0, self.goal)
        self.open_count = 1

    @kernel
    def _start_over(self) -> None:
        for node in range(self.nodes.shape[0]):
            self.nodes[node].flags = 0
        self.frontier.count = self.ties.count = 0
        self.touched.count = self.cut.count = self.orphans.count = 0
        self.key_offset = self.level = 0
        self._open_goal()

    @kernel
    def list_adjacent(self, node: i32) -> None:
        """Call `add_adjacent` once for each node that has an edge to or from this one."""

    @kernel
    def least_cost(self, origin: i32, target: i32) -> f64:
        """The heuristic: a lower bound on the cost, which must obey the triangle inequality."""
        return 0

    @kernel(inline=True)
    def add_adjacent(self, other: i32, cost_there: f64, cost_back: f64) -> None:
        """Report one neighbour. A direction that is closed costs INFINITY."""
        self.adjacent[self.adjacent_count] = AdjacentNode(cost_there, cost_back, other)
        self.adjacent_count += 1

    def run(self, budget: Budget) -> bool:
        """Go on with the repair until the budget is spent. Returns whether it is finished."""
        return self.advance(budget)

    def repair(self) -> None:
        """Finish the repair, however long it takes."""
        self.finish()

    def expansions(self) -> int:
        return self.expanded

    def start_cost(self) -> float:
        return self.cost_from(self.start)

    def next_node(self) -> int:
        """The node after the start on the path, or -1 if there is no path."""
        return self.next_on_path(self.start) if self.cost_from(self.start) < INFINITY else -1

    def path_nodes(self) -> list[int]:
        """The nodes from the start to the goal, which must be reachable."""
        node, nodes = self.start, [self.start]
        while node != self.goal:
            node = self.next_on_path(node)
            nodes.append(node)
        return nodes

    @kernel(public=True)
    def move_start(self, start: i32) -> None:
        self.is_path_valid &= start in (self.start, self.next_on_path(self.start))
        self.key_offset += TIE_BREAK_FACTOR * self.least_cost(self.start, start)
        self.start = start

    @kernel(inline=True)
    def note_cost_change(self, node: i32) -> None:
        """Note that an edge from the node has changed its cost, appeared or gone."""
        self.is_path_valid = False
        self._list_touched(node)

    @kernel(inline=True)
    def note_cost_rise(self, node: i32) -> None:
        """Note that an edge from the node costs more now, or has gone. That may need no repair."""
        if self.nodes[node].flags & IN_TREE:
            self.least_touched_cost = min(self.least_touched_cost, self.nodes[node].cost)
            self._list_touched(node)

    @kernel(inline=True)
    def _list_touched(self, node: i32) -> None:
        if not self.nodes[node].flags & TOUCHED:
            self.touched.push(node)
            self.nodes[node].flags |= TOUCHED

    @kernel
    def revise_estimates(self) -> None:
        """Note that `least_cost` has changed, so that all keys must be worked out again."""
        self.must_rebuild = True

    @kernel(inline=True)
    def cost_from(self, node: i32) -> f64:
        """The cost of the best known path from the node to the goal, or INFINITY."""
        return self.nodes[node].cost if self.nodes[node].flags & IN_TREE else INFINITY

    @kernel(inline=True)
    def next_on_path(self, node: i32) -> i32:
        """The next node toward the goal, from a node that has a path. The goal leads to itself."""
        return self.nodes[node].parent

    @kernel
    def advance(self, budget: Budget) -> Bool:
        if self.is_half_done:
            self._start_over()
        self.is_half_done = True
        is_finished: Bool = self._continue_repair(budget)
        self.is_half_done = False
        return is_finished

    @kernel
    def _continue_repair(self, budget: Budget) -> Bool:
        if self.is_path_valid and self._is_path_untouched():
            return True
        self.is_path_valid = False
        if self.touched.count > 0 or self.must_rebuild:
            while self.ties.count > 0:
                self.frontier.push(self.level, self.ties.pop())
        while self.touched.count + self.cut.count + self.orphans.count > 0:
            if budget.is_spent():
                return False
            if self.touched.count > 0:
                self._check(self.touched.pop())
            elif self.cut.count > 0:
                self._cut_children(self.cut.pop())
            else:
                self._find_parent(self.orphans.pop())
            budget.spend(1)
        if self.must_rebuild:
            self._rebuild_frontier()
        self.best = self.cost_from(self.start) + self.key_offset
        if not BestFirst.advance(self, budget):
            return False
        self.is_path_valid, self.least_touched_cost = self.best < INFINITY, INFINITY
        return True

    @kernel(inline=True)
    def _is_path_untouched(self) -> Bool:
        """Whether no node on the path has been touched. A long path may get a cautious no.

        Costs fall along the path, so the check can stop below the least touched cost.
        """
        node = self.start
        for _ in range(MAX_STEPS_RECHECKED):
            if self.nodes[node].flags & TOUCHED:
                return False
            if node == self.goal or self.nodes[node].cost < self.least_touched_cost:
                self.least_touched_cost = INFINITY
                return True
            node = self.next_on_path(node)
        return False

    @kernel
    def expand(self, node: i32) -> i32:
        record = cython.address(self.nodes[node])
        if not record.flags & IN_FRONTIER or record.key != self.level:
            self.expanded -= 1
            return 1
        if self._key(node) * IMPROVEMENT_FACTOR > self.level:
            self.expanded -= 1
            self._enqueue(node)
            return 1
        record.flags = EXPANDED
        self.open_count -= 1
        self._load_adjacent(node)
        for index in range(self.adjacent_count):
            other = self.adjacent[index]
            if self._relax(other.node, record.cost + other.cost_back, node):
                self._enqueue_child(other.node)
        self.best = self.cost_from(self.start) + self.key_offset
        return 1

    @kernel(inline=True)
    def _load_adjacent(self, node: i32) -> None:
        self.adjacent_count = 0
        self.list_adjacent(node)

    @kernel(inline=True)
    def _key(self, node: i32) -> f64:
        return (
            self.nodes[node].cost
            + TIE_BREAK_FACTOR * self.least_cost(self.start, node)
            + self.key_offset
        )

    @kernel(inline=True)
    def _relax(self, node: i32, cost: f64, parent: i32) -> Bool:
        """Give the node this cost and parent if that is a gain. If so, the caller must queue it."""
        if not cost < self.cost_from(node) * IMPROVEMENT_FACTOR:
            return False
        record = cython.address(self.nodes[node])
        self.open_count += not record.flags & IN_FRONTIER
        record.cost, record.parent, record.flags = cost, parent, IN_FRONTIER
        return True

    @kernel(inline=True)
    def _enqueue_child(self, node: i32) -> None:
        """Queue a child of the node that is being expanded. One that ties skips the heap."""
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
        record = cython.address(self.nodes[node])
        record.flags &= ~TOUCHED
        self.must_rebuild |= self.frontier.count > 4 * self.open_count + SPARE_ENTRIES
        if node == self.goal:
            return
        if record.flags & IN_TREE and self._cost_through(node, record.parent) > record.cost:
            self._cut_off(node)
        else:
            self.orphans.push(node)

    @kernel(inline=True)
    def _cost_through(self, node: i32, parent: i32) -> f64:
        self._load_adjacent(node)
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
        """Cut off the children of a node that has left the tree."""
        self._load_adjacent(node)
        borders_tree: Bool = False
        for index in range(self.adjacent_count):
            other = self.adjacent[index].node
            if self.nodes[other].flags & IN_TREE and self.nodes[other].parent == node:
                self._cut_off(other)
            borders_tree |= self.nodes[other].flags == EXPANDED
        if borders_tree:
            self.orphans.push(node)

    @kernel
    def _find_parent(self, node: i32) -> None:
        """Make the node a child of its best expanded neighbour, if that is a gain."""
        self._load_adjacent(node)
        least: f64 = INFINITY
        parent = node
        for index in range(self.adjacent_count):
            other = self.adjacent[index]
            record = cython.address(self.nodes[other.node])
            if record.flags == EXPANDED and record.cost + other.cost_there < least:
                least, parent = record.cost + other.cost_there, other.node
        if self._relax(node, least, parent):
            self._enqueue(node)

    @kernel
    def _rebuild_frontier(self) -> None:
        """Give each open node exactly one entry, with its present key."""
        for index in range(self.frontier.count):
            node = self.frontier.entries[index].node
            if self.nodes[node].flags == IN_FRONTIER:
                self.nodes[node].flags |= TOUCHED
                self.orphans.push(node)
        self.frontier.count = 0
        self.key_offset = 0
        while self.orphans.count > 0:
            node = self.orphans.pop()
            self.nodes[node].flags = IN_FRONTIER
            self._enqueue(node)
        self.must_rebuild = False
