"""A look-up where only a core of the subgoals has labels: both ends first climb to it."""

from navkit.geometry.arrays import IntList, append_ints
from navkit.grid.cells import DIAGONAL_GRAIN
from navkit.grid.ledger import Ledger
from navkit.native import Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.search.best_first import BestFirst
from navkit.search.contraction import Hierarchy
from navkit.search.hub_labels import HubMeeting

WORK_PER_LABEL_SET: i64 = 8


@kernel
class Climb(BestFirst):
    """Dijkstra up a hierarchy, as far as its core."""

    hierarchy: Hierarchy
    ledger: Ledger
    passed: IntList
    gates: IntList  # the nodes of the core that it came to

    def __init__(self, hierarchy: Hierarchy) -> None:
        BestFirst.__init__(self)
        self.hierarchy, self.ledger = hierarchy, Ledger(hierarchy.seats.shape[0])
        self.passed, self.gates = IntList(), IntList()

    @kernel
    def begin(self) -> None:
        """Follow with `offer` for each node that the end sees."""
        self.restart()
        self.ledger.clear()
        self.passed.count = self.gates.count = 0

    @kernel(inline=True)
    def offer(self, node: i32, cost: f64, parent: i32) -> None:
        if cost < self.ledger.cost(node):
            self.ledger.open(node, cost, parent, 0)
            self.frontier.push(cost, node)

    @kernel
    def expand(self, node: i32) -> i32:
        cost = self.ledger.nodes[node].cost
        if cost < self.level or self._is_outdone(node, cost):
            return 1
        if self.hierarchy.seats[node] >= 0:
            self.gates.push(node)
            return 1
        self.passed.push(node)
        for index in range(self.hierarchy.firsts[node], self.hierarchy.firsts[node + 1]):
            arc = self.hierarchy.arcs[index]
            self.offer(arc.target, cost + arc.length, node)
        return 1

    @kernel(inline=True)
    def _is_outdone(self, node: i32, cost: f64) -> Bool:
        """By a way that comes down to it. In the core, one that is as short will do."""
        if self.hierarchy.seats[node] >= 0:
            cost += DIAGONAL_GRAIN
        for index in range(self.hierarchy.firsts[node], self.hierarchy.firsts[node + 1]):
            arc = self.hierarchy.arcs[index]
            if self.ledger.cost(arc.target) + arc.length < cost:
                return True
        return False

    @kernel
    def list_descent(self, node: i32, nodes: IntList) -> None:
        """Append those below a node that it has reached."""
        node = self.ledger.nodes[node].parent if self.ledger.has(node) else -1  # a forged file
        while node >= 0:
            nodes.push(node)
            node = self.ledger.nodes[node].parent


@kernel
class CoreMeeting:
    """One query: `begin` both climbs and make them their offers, then `find`."""

    hierarchy: Hierarchy
    outward: Climb
    inward: Climb
    meeting: HubMeeting
    summits: IntList  # the way by arcs
    nodes: IntList  # the output
    allowance: Budget

    def __init__(self, hierarchy: Hierarchy, meeting: HubMeeting) -> None:
        self.hierarchy, self.meeting = hierarchy, meeting
        self.outward, self.inward = Climb(hierarchy), Climb(hierarchy)
        self.summits, self.nodes, self.allowance = IntList(), IntList(), Budget()

    @kernel
    def find(self) -> f64:
        """Returns the length of the way."""
        self.outward.advance(self.allowance)
        self.inward.advance(self.allowance)
        length = self._cross_core()
        for index in range(self.outward.passed.count):
            node = self.outward.passed.items[index]
            below_core = self.outward.ledger.cost(node) + self.inward.ledger.cost(node)
            if below_core < length:
                length, self.meeting.nodes.count = below_core, 0
                self.meeting.nodes.push(node)
        self.nodes.count = 0
        if self.meeting.nodes.count > 0:
            self._list_summits(self.meeting.nodes)
            self._unfold()
        return length

    @kernel(inline=True)
    def work(self) -> i64:
        gates = self.outward.gates.count + self.inward.gates.count
        return self.outward.expanded + self.inward.expanded + WORK_PER_LABEL_SET * gates

    @kernel
    def _cross_core(self) -> f64:
        """Leaves the nodes of that part in the meeting."""
        for index in range(self.outward.gates.count):
            node = self.outward.gates.items[index]
            self.meeting.leave_by(self.hierarchy.seats[node], self.outward.ledger.cost(node))
        for index in range(self.inward.gates.count):
            node = self.inward.gates.items[index]
            self.meeting.arrive_by(self.hierarchy.seats[node], self.inward.ledger.cost(node))
        length = self.meeting.length()
        self.meeting.end()
        for index in range(self.meeting.nodes.count):
            self.meeting.nodes.items[index] = self.hierarchy.members.items[
                self.meeting.nodes.items[index]
            ]
        return length

    @kernel
    def _list_summits(self, crest: IntList) -> None:
        self.outward.list_descent(crest.items[0], self.nodes)
        self.summits.count = 0
        while self.nodes.count > 0:
            self.summits.push(self.nodes.pop())
        append_ints(self.summits, crest, 0, crest.count)
        self.inward.list_descent(crest.items[crest.count - 1], self.summits)

    @kernel
    def _unfold(self) -> None:
        self.nodes.push(self.summits.items[0])
        for index in range(1, self.summits.count):
            start, end = self.summits.items[index - 1], self.summits.items[index]
            self.hierarchy.unfold(start, end, self.nodes)
            self.nodes.push(end)
