"""The searches of a graph whose edges are all known."""

from typing import Any

import numpy as np

from navkit.geometry.arrays import Marks
from navkit.graphs.astar import NodeSearch
from navkit.graphs.explicit.csr import CsrGraph, NodePositions
from navkit.graphs.puzzles.state_search import checked_estimate
from navkit.graphs.records import NO_NODE
from navkit.native import INFINITY, Bool, Floats, Readable, f64, i32, i64, kernel
from navkit.search.dstar_lite import DStarLite
from navkit.search.landmarks import Landmarks


@kernel
class GraphView:
    """All that a search reads. A graph that is edited under a paused search gets a new one."""

    network: Readable[CsrGraph]  # reweighted: no cost is negative
    heights: Any  # None if nothing was reweighted
    landmarks: Landmarks  # or None
    readers: Readable[i64]
    places: NodePositions
    names: list[Any]
    is_directed: Bool

    def __init__(
        self,
        network: CsrGraph,
        heights: Any,
        places: NodePositions,
        names: list[Any],
        is_directed: Bool,
    ) -> None:
        self.network, self.heights, self.places = network, heights, places
        self.names, self.is_directed = names, is_directed

    @kernel(inline=True)
    def least_cost(self, node: i32, goal: i32) -> f64:
        straight = self.places.least_cost(node, goal)
        if self.landmarks is None:
            return straight
        return max(straight, self.landmarks.lower_bound(node, goal))

    def set_landmarks(self, landmarks: Any) -> None:
        self.landmarks = landmarks

    def reweighting(self) -> Any:
        return self.heights

    def estimate(self, node: i32, goal: i32) -> float:
        return self.least_cost(node, goal)


@kernel
class GraphSearch(NodeSearch):
    chart: GraphView
    idle: list[Any]  # where it goes back to
    goals: Marks
    only_goal: i32  # if navkit's own estimates are in use, else NO_NODE
    heuristic: Any
    heights: Floats
    is_reweighted: Bool
    start_height: f64
    least_goal_height: f64

    def __init__(self, node_count: i64, idle: list[Any]) -> None:
        NodeSearch.__init__(self, node_count)
        self.goals, self.idle = Marks(node_count), idle

    def aim(self, chart: GraphView, goals: list[int], heuristic: Any, is_informed: Bool) -> None:
        self.chart, self.heuristic, self.is_trusted = chart, heuristic, heuristic is None
        self.heads, self.costs = chart.network.heads, chart.network.costs
        self.is_reversible = not chart.is_directed
        chart.readers += 1
        self.goals.clear()
        for goal in goals:
            self.goals.mark(goal)
        self.is_reweighted = chart.heights is not None
        if self.is_reweighted:
            self.heights = chart.heights
            self.least_goal_height = chart.heights[goals].min(initial=0)
        is_guided = is_informed and len(goals) == 1 and not self.is_reweighted
        self.only_goal = goals[0] if is_guided else NO_NODE

    def set_out(self, start: i32, order: i32, weight: f64, remedy: i32) -> None:
        self.start_height = self.heights[start] if self.is_reweighted else 0.0
        self.begin(start, order, weight, remedy)

    def release(self) -> None:
        """One that is still running, and so is let go by its own callback, is not used again."""
        if self.budget is None:
            self.chart.readers -= 1
            self.heuristic = self.error = None
            self.idle.append(self)

    @kernel
    def list_arcs(self, node: i32) -> None:
        self.first_arc = self.chart.network.first_arcs[node]
        self.stop_arc = self.chart.network.first_arcs[node + 1]

    @kernel
    def estimate(self, node: i32) -> f64:
        if not self.is_trusted:
            return max(self._ask(node) + self._height_over_goals(node), 0.0)
        return 0.0 if self.only_goal == NO_NODE else self.chart.least_cost(node, self.only_goal)

    @kernel(takes_gil=True)
    def _ask(self, node: i32) -> f64:
        estimate = 0.0
        try:
            if not self.has_given_up:
                estimate = checked_estimate(self.heuristic, self.chart.names[node])
        except BaseException as error:
            self.halt(error)
        self.heed_clock()
        return estimate

    @kernel
    def cost_to_end(self, node: i32) -> f64:
        return self._height_over_goals(node) if self.goals.has(node) else INFINITY

    @kernel(inline=True)
    def _height_over_goals(self, node: i32) -> f64:
        return self.heights[node] - self.least_goal_height if self.is_reweighted else 0.0

    @kernel(gil=True)
    def name_of(self, node: i32) -> Any:
        return self.chart.names[node]

    @kernel(gil=True)
    def height_of(self, node: i32) -> f64:
        return self.heights[node] - self.start_height if self.is_reweighted else 0.0


@kernel
class GraphDStarLite(DStarLite):
    network: CsrGraph
    places: NodePositions

    def __init__(self, network: CsrGraph, places: NodePositions, start: i32, goal: i32) -> None:
        most_adjacent = np.diff(network.first_arcs.base).max()
        DStarLite.__init__(self, network.node_count, most_adjacent, start, goal)
        self.network, self.places = network, places

    def note_edit(self, network: CsrGraph, tail: i32, head: i32, has_new_rate: Bool) -> None:
        self.network = network
        self.note_cost_change(tail)
        self.note_cost_change(head)
        if has_new_rate:
            self.revise_estimates()

    @kernel
    def list_adjacent(self, node: i32) -> None:
        for arc in range(self.network.first_arcs[node], self.network.first_arcs[node + 1]):
            back = self.network.costs[self.network.twins[arc]]
            self.add_adjacent(self.network.heads[arc], self.network.costs[arc], back)

    @kernel
    def least_cost(self, origin: i32, target: i32) -> f64:
        return self.places.least_cost(origin, target)
