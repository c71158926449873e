"""A* and its relatives, for heuristics that come from a game and so may be inconsistent.

With an inconsistent heuristic, plain A* reopens closed nodes, and can take exponential time. Two
remedies are built in. Pathmax (Mérő, 1984) and its two-way form BPMX (Felner and others, 2005)
raise estimates from those of their neighbours. Algorithm B (Martelli, 1977) expands in order of
cost wherever f has fallen.

A weighted search does not reopen nodes at once. It saves them for a further round, as ARA* does
(Likhachev, Gordon and Thrun, 2003), and runs rounds only until its bound is proved.
"""

from collections.abc import Iterator

import cython

from navkit.errors import NavkitError
from navkit.geometry.arrays import IntList, zeroed
from navkit.graphs.records import (
    CHEAPEST_FIRST,
    CLOSED_NODE,
    INCONSISTENT_NODE,
    MARTELLI,
    NEAREST_FIRST,
    NO_NODE,
    OPEN_NODE,
    PATHMAX,
    REOPENING,
    SHALLOWEST_FIRST,
    UNSEEN_NODE,
    NodeRecord,
    NodeRecordArray,
)
from navkit.native import INFINITY, Bool, Floats, Ints, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.search.best_first import BestFirst
from navkit.search.heap import Heap
from navkit.search.stepping import Node, VisitRow

# Sums that differ by less than this share are the same sum, added up in another order.
SUM_NOISE = 1e-13


@kernel
class NodeAStar(BestFirst):
    """A*, Dijkstra, breadth-first or greedy search over numbered nodes.

    A subclass supplies `list_arcs`, `estimate` and `cost_to_end`.
    """

    records: NodeRecordArray  # by node
    seen: IntList  # the nodes whose records are in use
    behind: Heap  # algorithm B's queue, by g. A NO_NODE in `ties` stands for each of its entries
    heads: Ints  # by arc: the node that it leads to
    costs: Floats  # by arc
    first_arc: i32  # `list_arcs` sets this and `stop_arc` to the range of one node's arcs
    stop_arc: i32
    order: i32  # CHEAPEST_FIRST, SHALLOWEST_FIRST or NEAREST_FIRST
    weight: f64  # 1 or more: f = g + weight * h
    remedy: i32  # REOPENING, PATHMAX or MARTELLI
    is_reversible: Bool  # each edge can be taken backward at the same cost
    is_trusted: Bool  # the estimates are navkit's own, which pathmax would not raise
    is_inconsistent: Bool  # f has been seen to fall along an edge
    closed_stage: i32  # the stage of the nodes that are closed in this round
    inconsistent_count: i64  # how many nodes wait for the next round
    reopened: i64  # how many times a closed node has been opened again
    last_node: i32  # the one expanded last
    found: i32  # the goal of the best route so far, or NO_NODE
    found_cost: f64  # of that route, or INFINITY
    has_given_up: Bool  # a limit was met, or a callback raised an exception
    error: BaseException | None  # that exception, which `run` raises once the loop has stopped
    budget: Budget  # None unless `run` is under way

    def __init__(self, node_count: i64) -> None:
        BestFirst.__init__(self)
        self.records = zeroed("NodeRecord", node_count)
        self.seen, self.behind = IntList(), Heap()

    @kernel
    def list_arcs(self, node: i32) -> None:
        """Set `first_arc` and `stop_arc` to the arcs that leave the node."""

    @kernel
    def estimate(self, node: i32) -> f64:
        """The heuristic. It is called once for each node."""
        return 0

    @kernel
    def cost_to_end(self, node: i32) -> f64:
        """What it costs to end the route here: INFINITY, except at a goal."""
        return INFINITY

    @kernel(gil=True)
    def begin(self, start: i32, order: i32, weight: f64, remedy: i32) -> None:
        """Forget the last search, and open `start`."""
        while self.seen.count > 0:
            self.records[self.seen.pop()].stage = UNSEEN_NODE
        self.restart()
        self.order, self.weight = order, weight
        self.remedy = remedy if order == CHEAPEST_FIRST else REOPENING
        self.behind.count = self.inconsistent_count = self.reopened = 0
        self.is_inconsistent = self.has_given_up = False
        self.closed_stage, self.error = CLOSED_NODE, None
        self.found, self.found_cost = NO_NODE, INFINITY
        self._see(start)
        self._reach(start, NO_NODE, 0, 0)

    @kernel(gil=True)
    def halt(self, error: BaseException | None) -> None:
        """Stop the search because of an exception, or with None because a limit has been met."""
        self.has_given_up, self.best = True, -INFINITY
        if self.error is None:
            self.error = error

    @kernel(gil=True)
    def read_clock(self) -> None:
        """Call this after a callback, which may take any time and so cannot be counted as work."""
        if self.budget is not None:
            self.budget.read_clock()

    def run(self, budget: Budget) -> bool:
        """Search until the budget is spent. Returns whether the search has ended."""
        if self.budget is not None:
            raise NavkitError("a search was advanced from inside one of its own callbacks")
        self.budget = budget
        is_done: Bool = self.advance(budget)
        while is_done and self._is_unproven():
            self.begin_round(self.weight)
            is_done = self.advance(budget)
        self.budget = cython.cast(Budget, None)
        if self.error is not None:
            raise self.error
        return is_done

    @kernel
    def expand(self, node: i32) -> i32:
        if node == NO_NODE:
            node = self.behind.pop()
        if self.records[node].stage != OPEN_NODE or self._requeue_if_raised(node):
            self.expanded -= 1
            return 1
        self.records[node].stage, self.last_node = self.closed_stage, node
        self.list_arcs(node)
        if self.remedy >= PATHMAX and not self.is_trusted:
            self._apply_pathmax(node)
        cost = self.records[node].cost
        for arc in range(self.first_arc, self.stop_arc):
            head, move = self.heads[arc], self.costs[arc]
            if move < INFINITY:
                self._see(head)
                if cost + move < self.records[head].cost * (1 - SUM_NOISE):
                    self._reach(head, node, move, cost + move)
        return 1 + (self.stop_arc - self.first_arc) // 8

    @kernel(inline=True)
    def _see(self, node: i32) -> None:
        if self.records[node].stage == UNSEEN_NODE:
            self.seen.push(node)
            self.records[node] = NodeRecord(INFINITY, self.estimate(node), 0, NO_NODE, OPEN_NODE)

    @kernel(inline=True)
    def _reach(self, node: i32, parent: i32, move: f64, cost: f64) -> None:
        """Record a cheaper path to a node, whose last edge costs `move`."""
        record = cython.address(self.records[node])
        if self.order != CHEAPEST_FIRST and record.cost < INFINITY:
            return
        record.cost, record.last_move, record.parent = cost, move, parent
        total = cost + self.cost_to_end(node)
        if total < self.found_cost and self.best > -INFINITY:
            self.found, self.found_cost = node, total
            self.best = total * (1 - SUM_NOISE) if self.order == CHEAPEST_FIRST else -INFINITY
        if self.weight > 1 and record.stage == self.closed_stage:
            record.stage = INCONSISTENT_NODE
            self.inconsistent_count += 1
        elif record.stage != INCONSISTENT_NODE:
            self.reopened += record.stage != OPEN_NODE
            record.stage = OPEN_NODE
            self._enqueue(node)

    @kernel(inline=True)
    def _key(self, node: i32) -> f64:
        if self.order == NEAREST_FIRST:
            return self.records[node].estimate
        return self.records[node].cost + self.weight * self.records[node].estimate

    @kernel(inline=True)
    def _enqueue(self, node: i32) -> None:
        key = self._key(node)
        if self.order == SHALLOWEST_FIRST:
            self.frontier.push(self.seen.count, node)
        elif self.remedy < MARTELLI or self.weight > 1:
            self.frontier.push(key, node)
        elif key > self.level * (1 + SUM_NOISE):
            self.push(key, node)
        elif self.is_inconsistent or key < self.level * (1 - SUM_NOISE):
            # Martelli's algorithm B. In order of cost, none is expanded twice before f rises.
            self.is_inconsistent = True
            self.behind.push(self.records[node].cost, node)
            self.ties.push(NO_NODE)
        else:
            self.ties.push(node)

    @kernel(inline=True)
    def _requeue_if_raised(self, node: i32) -> Bool:
        """Queue a node again if its estimate has been raised since. Returns whether it was."""
        if self.is_inconsistent and self._key(node) > self.level * (1 + SUM_NOISE):
            self._enqueue(node)
            return True
        return False

    @kernel
    def _apply_pathmax(self, node: i32) -> None:
        """Pathmax. Where edges can be taken backward, the children raise the parent first: BPMX."""
        for arc in range(self.first_arc, self.stop_arc):
            if self.costs[arc] < INFINITY:
                self._see(self.heads[arc])
                if self.is_reversible:
                    self._raise_estimate(
                        node, self.records[self.heads[arc]].estimate - self.costs[arc]
                    )
        for arc in range(self.first_arc, self.stop_arc):
            if self.costs[arc] < INFINITY:
                self._raise_estimate(self.heads[arc], self.records[node].estimate - self.costs[arc])

    @kernel(inline=True)
    def _raise_estimate(self, node: i32, estimate: f64) -> None:
        if estimate * (1 - SUM_NOISE) > self.records[node].estimate:
            self.records[node].estimate = estimate
            self.is_inconsistent = True

    @kernel(gil=True)
    def _is_unproven(self) -> Bool:
        """Whether a node that waits for the next round may lead to a route beyond the bound."""
        if self.inconsistent_count == 0 or self.has_given_up:
            return False
        return self.weight * self.least_possible() < self.best

    @kernel(public=True)
    def least_possible(self) -> f64:
        """No route costs less than this, if the estimates are admissible."""
        least = self.found_cost
        for index in range(self.seen.count):
            record = self.records[self.seen.items[index]]
            if record.stage < CLOSED_NODE:
                least = min(least, record.cost + record.estimate)
        return least

    @kernel(public=True)
    def begin_round(self, weight: f64) -> None:
        """Start another round, at a weight no higher than before. Waiting nodes are reopened."""
        self.weight, self.level = weight, -INFINITY
        self.frontier.count = self.inconsistent_count = 0
        self.closed_stage += 1
        for index in range(self.seen.count):
            node = self.seen.items[index]
            if self.records[node].stage < CLOSED_NODE:
                self.reopened += self.records[node].stage == INCONSISTENT_NODE
                self.records[node].stage = OPEN_NODE
                self._enqueue(node)

    @kernel(gil=True)
    def name_of(self, node: i32) -> Node:
        """What the game calls the node."""
        return node

    @kernel(gil=True)
    def potential_of(self, node: i32) -> f64:
        """What reweighting has taken off the cost of every path to the node."""
        return 0

    def counts(self) -> tuple[int, int, bool]:
        """Nodes expanded, nodes reopened, and whether it gave up."""
        return self.expanded, self.reopened, self.has_given_up

    def current(self) -> Node:
        return self.name_of(self.last_node)

    def best_route(self) -> tuple[list[Node], float]:
        """The nodes of the best route found, and its cost. With none, `[]` and inf."""
        if self.found == NO_NODE or self.has_given_up:
            return [], INFINITY
        nodes, node, cost = [], self.found, self.potential_of(self.found)
        while node != NO_NODE:
            nodes.append(self.name_of(node))
            cost += self.records[node].last_move
            node = self.records[node].parent
        nodes.reverse()
        return nodes, cost

    def visits(self) -> Iterator[VisitRow]:
        """A row for each node that has been reached, for a `Stepper` to show."""
        for index in range(self.seen.count):
            node = self.seen.items[index]
            record, potential = self.records[node], self.potential_of(node)
            parent = None if record.parent == NO_NODE else self.name_of(record.parent)
            g, h = record.cost + potential, record.estimate - potential
            yield self.name_of(node), record.stage == OPEN_NODE, g, h, self._key(node), parent
