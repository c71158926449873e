"""BFS, Dijkstra, greedy and A* over numbered nodes, with estimates that may be inconsistent."""

from collections.abc import Iterator
from typing import Any

import cython

from navkit.errors import NavkitError
from navkit.geometry.arrays import IntList, zeroed
from navkit.graphs.records import (
    CHEAPEST_FIRST,
    CLOSED_NODE,
    MARTELLI,
    NEAREST_FIRST,
    NO_NODE,
    OPEN_NODE,
    PATHMAX,
    REOPENING,
    SHALLOWEST_FIRST,
    SHELVED_NODE,
    UNMET_NODE,
    NodeRecord,
    NodeRecordArray,
)
from navkit.native import INFINITY, Bool, Floats, Ints, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.search.best_first import BestFirst
from navkit.search.heap import Heap

# Sums that differ by less than this share are the same sum, added up in another order.
SUM_NOISE = 1e-13


@kernel
class NodeSearch(BestFirst):
    """A subclass lists a node's edges, estimates what is left, and knows the goals."""

    records: NodeRecordArray
    met: IntList
    behind: Heap  # by cost, the nodes whose f is no higher than the highest yet expanded
    heads: Ints  # `list_arcs` names a range of this and the next
    costs: Floats
    first_arc: i32
    stop_arc: i32
    order: i32
    weight: f64
    remedy: i32
    is_reversible: Bool  # each edge can be taken backward at the same cost
    is_trusted: Bool  # the estimates are navkit's own, which pathmax would not sharpen
    is_inconsistent: Bool  # f has been seen to fall along an edge
    closed_stage: i32
    shelved_count: i64
    reopened: i64
    last_node: i32
    found: i32
    found_cost: f64
    has_given_up: Bool
    error: Any  # from a callback: the loop itself cannot raise
    budget: Budget  # while it runs

    def __init__(self, node_count: i64) -> None:
        BestFirst.__init__(self)
        self.records = zeroed("NodeRecord", node_count)
        self.met, self.behind = IntList(), Heap()

    @kernel
    def list_arcs(self, node: i32) -> None:
        """Set `first_arc` and `stop_arc`."""

    @kernel
    def estimate(self, node: i32) -> f64:
        """Asked once for each node."""
        return 0

    @kernel
    def cost_to_end(self, node: i32) -> f64:
        """What it costs to end the route here: INFINITY, except at a goal."""
        return INFINITY

    @kernel(gil=True)
    def begin(self, start: i32, order: i32, weight: f64, remedy: i32) -> None:
        while self.met.count > 0:
            self.records[self.met.pop()].stage = UNMET_NODE
        self.restart()
        self.order, self.weight = order, weight
        self.remedy = remedy if order == CHEAPEST_FIRST else REOPENING
        self.behind.count = self.shelved_count = self.reopened = 0
        self.is_inconsistent = self.has_given_up = False
        self.closed_stage, self.error = CLOSED_NODE, None
        self.found, self.found_cost = NO_NODE, INFINITY
        self._meet(start)
        self._reach(start, NO_NODE, 0, 0)

    @kernel(gil=True)
    def halt(self, error: Any) -> None:
        """For an exception, or with None for a limit that has been met."""
        self.has_given_up, self.best = True, -INFINITY
        if self.error is None:
            self.error = error

    @kernel(gil=True)
    def heed_clock(self) -> None:
        """A callback may take any time, so it cannot be counted as work."""
        if self.budget is not None:
            self.budget.read_clock()

    def run(self, budget: Budget) -> bool:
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
        if self.records[node].stage != OPEN_NODE or self._is_premature(node):
            self.expanded -= 1
            return 1
        self.records[node].stage, self.last_node = self.closed_stage, node
        self.list_arcs(node)
        if self.remedy >= PATHMAX and not self.is_trusted:
            self._sharpen(node)
        cost = self.records[node].cost
        for arc in range(self.first_arc, self.stop_arc):
            head, move = self.heads[arc], self.costs[arc]
            if move < INFINITY:
                self._meet(head)
                if cost + move < self.records[head].cost * (1 - SUM_NOISE):
                    self._reach(head, node, move, cost + move)
        return 1 + (self.stop_arc - self.first_arc) // 8

    @kernel(inline=True)
    def _meet(self, node: i32) -> None:
        if self.records[node].stage == UNMET_NODE:
            self.met.push(node)
            self.records[node] = NodeRecord(INFINITY, self.estimate(node), 0, NO_NODE, OPEN_NODE)

    @kernel(inline=True)
    def _reach(self, node: i32, parent: i32, move: f64, cost: f64) -> None:
        record = cython.address(self.records[node])
        if self.order != CHEAPEST_FIRST and record.cost < INFINITY:
            return
        record.cost, record.last_move, record.parent = cost, move, parent
        total = cost + self.cost_to_end(node)
        if total < self.found_cost and self.best > -INFINITY:
            self.found, self.found_cost = node, total
            self.best = total * (1 - SUM_NOISE) if self.order == CHEAPEST_FIRST else -INFINITY
        if self.weight > 1 and record.stage == self.closed_stage:
            record.stage = SHELVED_NODE
            self.shelved_count += 1
        elif record.stage != SHELVED_NODE:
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
            self.frontier.push(self.met.count, node)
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
    def _is_premature(self, node: i32) -> Bool:
        """Put back a node whose estimate has been raised since it was queued."""
        if self.is_inconsistent and self._key(node) > self.level * (1 + SUM_NOISE):
            self._enqueue(node)
            return True
        return False

    @kernel
    def _sharpen(self, node: i32) -> None:
        """Pathmax. Where edges can be taken backward, the children raise the parent first: BPMX."""
        for arc in range(self.first_arc, self.stop_arc):
            if self.costs[arc] < INFINITY:
                self._meet(self.heads[arc])
                if self.is_reversible:
                    self._raise(node, self.records[self.heads[arc]].estimate - self.costs[arc])
        for arc in range(self.first_arc, self.stop_arc):
            if self.costs[arc] < INFINITY:
                self._raise(self.heads[arc], self.records[node].estimate - self.costs[arc])

    @kernel(inline=True)
    def _raise(self, node: i32, estimate: f64) -> None:
        if estimate * (1 - SUM_NOISE) > self.records[node].estimate:
            self.records[node].estimate = estimate
            self.is_inconsistent = True

    @kernel(gil=True)
    def _is_unproven(self) -> Bool:
        """Unless estimates are consistent, what was shelved may hide a far cheaper route."""
        if self.shelved_count == 0 or self.has_given_up:
            return False
        return self.weight * self.least_possible() < self.best

    @kernel(public=True)
    def least_possible(self) -> f64:
        """No route costs less than this, if the estimates are admissible."""
        least = self.found_cost
        for index in range(self.met.count):
            record = self.records[self.met.items[index]]
            if record.stage < CLOSED_NODE:
                least = min(least, record.cost + record.estimate)
        return least

    @kernel(public=True)
    def begin_round(self, weight: f64) -> None:
        """Go on at a weight no higher than before, reopening what was shelved, as ARA* does."""
        self.weight, self.level = weight, -INFINITY
        self.frontier.count = self.shelved_count = 0
        self.closed_stage += 1
        for index in range(self.met.count):
            node = self.met.items[index]
            if self.records[node].stage < CLOSED_NODE:
                self.reopened += self.records[node].stage == SHELVED_NODE
                self.records[node].stage = OPEN_NODE
                self._enqueue(node)

    @kernel(gil=True)
    def name_of(self, node: i32) -> Any:
        return node

    @kernel(gil=True)
    def height_of(self, node: i32) -> f64:
        """What reweighting has taken off the cost of every way to the node."""
        return 0

    def counts(self) -> tuple[int, int, bool]:
        """Nodes expanded, nodes reopened, and whether it gave up."""
        return self.expanded, self.reopened, self.has_given_up

    def current(self) -> Any:
        return self.name_of(self.last_node)

    def way(self) -> tuple[list[Any], float]:
        """The nodes of the best route found, and its cost."""
        if self.found == NO_NODE or self.has_given_up:
            return [], INFINITY
        nodes, node, cost = [], self.found, self.height_of(self.found)
        while node != NO_NODE:
            nodes.append(self.name_of(node))
            cost += self.records[node].last_move
            node = self.records[node].parent
        nodes.reverse()
        return nodes, cost

    def visits(self) -> Iterator[tuple[Any, bool, float, float, float, Any]]:
        for index in range(self.met.count):
            node = self.met.items[index]
            record, height = self.records[node], self.height_of(node)
            parent = None if record.parent == NO_NODE else self.name_of(record.parent)
            g, h = record.cost + height, record.estimate - height
            yield self.name_of(node), record.stage == OPEN_NODE, g, h, self._key(node), parent
