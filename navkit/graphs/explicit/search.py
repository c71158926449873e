"""A* and D* Lite on a graph whose edges are all known."""

import numpy as np

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray
from navkit.geometry.arrays import Marks
from navkit.graphs.astar import NodeAStar
from navkit.graphs.explicit.csr import CsrGraph, NodePositions
from navkit.graphs.puzzles.state_search import checked_estimate
from navkit.graphs.records import NO_NODE
from navkit.graphs.route import Heuristic
from navkit.native import INFINITY, Bool, Floats, Readable, Writable, f64, i32, i64, kernel
from navkit.search.dstar_lite import DStarLite
from navkit.search.landmarks import Landmarks
from navkit.search.stepping import Node


def negative_costs_error(what: str) -> InputError:
    return InputError(f"{what} needs costs of 0 or more, and this graph has negative ones")


@kernel
class GraphView:
    """All that a search reads of a graph.

    If the graph is edited while a search is paused, the graph gets a new view and the search keeps
    this one.
    """

    csr: Readable[CsrGraph]  # reweighted if need be, so that no cost is negative
    # By node: Johnson's potentials; None if nothing was reweighted.
    potentials: Readable[FloatArray | None]
    landmarks: Writable[Landmarks | None]  # None while the graph is not prepared
    readers: Readable[i64]  # how many searches are using this view
    positions: NodePositions
    names: list[Node]  # by node
    is_directed: Bool

    def __init__(
        self,
        csr: CsrGraph,
        potentials: FloatArray | None,
        positions: NodePositions,
        names: list[Node],
        is_directed: Bool,
    ) -> None:
        self.csr, self.potentials, self.positions = csr, potentials, positions
        self.names, self.is_directed = names, is_directed

    @kernel(inline=True)
    def least_cost(self, node: i32, goal: i32) -> f64:
        """The graph's own heuristic: the better of the bounds from positions and from landmarks."""
        straight = self.positions.least_cost(node, goal)
        if self.landmarks is None:
            return straight
        return max(straight, self.landmarks.lower_bound(node, goal))

    def estimate(self, node: i32, goal: i32) -> float:
        return self.least_cost(node, goal)


@kernel
class GraphSearch(NodeAStar):
    """A* on a `GraphView`. Call `set_goals` and `start_from`, then `run`, and then `release`."""

    view: GraphView
    # The graph's pool of finished searches, which `release` returns this one to.
    idle: list["GraphSearch"]
    goals: Marks
    only_goal: i32  # the goal if the graph's own heuristic is in use, otherwise NO_NODE
    heuristic: Heuristic | None  # the game's own, if it gave one
    potentials: Floats  # by node; valid if `is_reweighted`, as are the two numbers below
    is_reweighted: Bool
    start_potential: f64
    least_goal_potential: f64

    def __init__(self, node_count: i64, idle: list["GraphSearch"]) -> None:
        NodeAStar.__init__(self, node_count)
        self.goals, self.idle = Marks(node_count), idle

    def set_goals(
        self, view: GraphView, goals: list[int], heuristic: Heuristic | None, is_informed: Bool
    ) -> None:
        self.view, self.heuristic, self.is_trusted = view, heuristic, heuristic is None
        self.heads, self.costs = view.csr.heads, view.csr.costs
        self.is_reversible = not view.is_directed
        view.readers += 1
        self.goals.clear()
        for goal in goals:
            self.goals.mark(goal)
        self.is_reweighted = view.potentials is not None
        if view.potentials is not None:
            self.potentials = view.potentials
            self.least_goal_potential = view.potentials[goals].min(initial=0)
        is_guided = is_informed and len(goals) == 1 and not self.is_reweighted
        self.only_goal = goals[0] if is_guided else NO_NODE

    def start_from(self, start: i32, order: i32, weight: f64, remedy: i32) -> None:
        self.start_potential = self.potentials[start] if self.is_reweighted else 0.0
        self.begin(start, order, weight, remedy)

    def release(self) -> None:
        """Return to the pool, unless this is called from a callback while the search runs."""
        if self.budget is None:
            self.view.readers -= 1
            self.heuristic = self.error = None
            self.idle.append(self)

    @kernel
    def list_arcs(self, node: i32) -> None:
        self.first_arc = self.view.csr.first_arcs[node]
        self.stop_arc = self.view.csr.first_arcs[node + 1]

    @kernel
    def estimate(self, node: i32) -> f64:
        if not self.is_trusted:
            return max(self._call_heuristic(node) + self._potential_over_goals(node), 0.0)
        return 0.0 if self.only_goal == NO_NODE else self.view.least_cost(node, self.only_goal)

    @kernel(takes_gil=True)
    def _call_heuristic(self, node: i32) -> f64:
        estimate = 0.0
        try:
            if self.heuristic is not None and not self.has_given_up:
                estimate = checked_estimate(self.heuristic, self.view.names[node])
        except BaseException as error:
            self.halt(error)
        self.read_clock()
        return estimate

    @kernel
    def cost_to_end(self, node: i32) -> f64:
        return self._potential_over_goals(node) if self.goals.has(node) else INFINITY

    @kernel(inline=True)
    def _potential_over_goals(self, node: i32) -> f64:
        """The cost of ending at this goal. It undoes the bias of reweighting among the goals."""
        return self.potentials[node] - self.least_goal_potential if self.is_reweighted else 0.0

    @kernel(gil=True)
    def name_of(self, node: i32) -> Node:
        return self.view.names[node]

    @kernel(gil=True)
    def potential_of(self, node: i32) -> f64:
        return self.potentials[node] - self.start_potential if self.is_reweighted else 0.0


@kernel
class GraphDStarLite(DStarLite):
    """D* Lite on a `CsrGraph`, guided by the nodes' positions."""

    csr: CsrGraph
    positions: NodePositions

    def __init__(self, csr: CsrGraph, positions: NodePositions, start: i32, goal: i32) -> None:
        most_adjacent = np.diff(csr.first_arcs.base).max()
        DStarLite.__init__(self, csr.node_count, most_adjacent, start, goal)
        self.csr, self.positions = csr, positions

    def note_edit(self, csr: CsrGraph, tail: i32, head: i32, has_new_rate: Bool) -> None:
        """Take in a change to one edge. `csr` is the graph with its new costs."""
        self.csr = csr
        self.note_cost_change(tail)
        self.note_cost_change(head)
        if has_new_rate:
            self.revise_estimates()

    @kernel
    def list_adjacent(self, node: i32) -> None:
        for arc in range(self.csr.first_arcs[node], self.csr.first_arcs[node + 1]):
            back = self.csr.costs[self.csr.twins[arc]]
            self.add_adjacent(self.csr.heads[arc], self.csr.costs[arc], back)

    @kernel
    def least_cost(self, origin: i32, target: i32) -> f64:
        return self.positions.least_cost(origin, target)
