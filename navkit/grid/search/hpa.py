"""The coarse search of HPA* (Botea, Müller and Schaeffer, 2004), from entrance to entrance.

Ours differs in two ways. The costs between a cluster's entrances are found when a search first
needs them. And the path is refined by one A* search within the clusters on the route and round
its ends, so it need not pass through the entrances themselves.
"""

from typing import Any

from navkit.geometry.arrays import Marks
from navkit.grid.algorithms import BY_DIJKSTRA
from navkit.grid.cells import TILE_SIDE
from navkit.grid.records import Coords
from navkit.grid.search.astar import CellSearch
from navkit.grid.search.clusters import ENTRANCES_PER_CLUSTER, ENTRANCES_PER_SIDE, Clusters
from navkit.grid.search.node_pool import GridNodePool, GridSearch
from navkit.map.query.interfaces import plain_options
from navkit.native import INFINITY, Bool, f32, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.search.dstar_lite import TIE_BREAK_FACTOR

MIN_CROSSING_COST: f32 = 1e-30  # a stored cost of 0 would mean that it is not known
WORK_PER_ENTRANCE = 16  # the same whether its costs are known, so earlier queries change no count


@kernel
class EntranceSearch(GridSearch):
    """A* whose nodes are entrances just passed through, and the start and the goal."""

    clusters: Clusters
    loaded: Marks  # those that it has loaded since `load_time`
    load_time: i64  # of the log
    cell_search: CellSearch  # floods one cluster at a time, and later refines the route
    allowance: Budget  # the budget of such a flood, which is never sliced
    start_node: i32  # the number after the last entrance. The next one is the goal's
    start_cell: i32
    goal_cluster: i32
    heuristic_weight: f64  # multiplies the octile distance
    has_landmarks: Bool
    is_flooded: Bool  # `cell_search` holds the costs from the node that is being expanded

    def __init__(self, cell_search: CellSearch) -> None:
        self.start_node = cell_search.table.tile_count() * ENTRANCES_PER_CLUSTER
        GridSearch.__init__(self, cell_search.table, GridNodePool(self.start_node + 2))
        self.cell_search, self.allowance = cell_search, Budget()
        self.loaded = Marks(self.table.tile_count())

    @kernel(gil=True)
    def use(self, clusters: Any) -> None:
        """Call this before each `begin`."""
        if clusters is not self.clusters or self.load_time != self.table.log.time:
            self.clusters, self.load_time = clusters, self.table.log.time
            self.loaded.clear()

    @kernel(inline=True)
    def _load(self, cluster: i32) -> None:
        if not self.loaded.has(cluster):
            self.clusters.load(cluster, self.cell_search.costs)
            self.loaded.mark(cluster)

    @kernel
    def begin(self, start: i32, goal: i32, weight: f64) -> None:
        self.begin_toward(goal)
        self.start_cell, self.goal_cluster = start, self.table.tile_of(self.goal)
        self.heuristic_weight = (
            weight
            * TIE_BREAK_FACTOR
            * (self.cell_search.costs.min_cost if self._has_costs() else 1.0)
        )
        self.has_landmarks = self.cell_search.costs.prefers_landmarks(self.table)
        if self.has_landmarks:
            self.cell_search.set_landmark_goal(goal)
        self._offer(self.start_node, 0, -1)

    @kernel(inline=True)
    def _has_costs(self) -> Bool:
        return not self.cell_search.costs.is_uniform

    @kernel
    def cell_of(self, node: i32) -> i32:
        if node < self.start_node:
            return self.clusters.entrance_cells[node]
        return self.start_cell if node == self.start_node else self.goal_cell

    @kernel
    def expand(self, node: i32) -> i32:
        if not self.close(node):
            return 1
        if node > self.start_node:
            self.finish_at(node)
            return 1
        cost, cluster = self.node_pool.nodes[node].cost, node // ENTRANCES_PER_CLUSTER
        if node == self.start_node:
            cluster = self.table.tile_of(self.table.coords(self.start_cell))
        self.is_flooded = False
        self._load(cluster)
        if cluster == self.goal_cluster:
            self._offer(
                self.start_node + 1, cost + self._cost_within(node, cluster, self.goal_cell), node
            )
        for side in range(4):
            first = (4 * cluster + side) * ENTRANCES_PER_SIDE
            first_beyond = (
                4 * (cluster + self.clusters.steps[side]) + (side ^ 2)
            ) * ENTRANCES_PER_SIDE
            for place in range(self.clusters.entrance_counts[4 * cluster + side]):
                self._load(cluster + self.clusters.steps[side])
                crossing_cost = self._crossing_cost(node, cluster, first + place, side)
                self._offer(first_beyond + place, cost + crossing_cost, node)
        return WORK_PER_ENTRANCE

    @kernel(inline=True)
    def _crossing_cost(self, node: i64, cluster: i32, entrance: i32, side: i32) -> f32:
        """The cost from a node out through an entrance of its cluster, found once and stored.

        Threads may find the same cost at once, but they write the same number.
        """
        index = node * ENTRANCES_PER_CLUSTER + entrance % ENTRANCES_PER_CLUSTER
        if node < self.start_node and self.clusters.crossing_costs[index] != 0:
            return self.clusters.crossing_costs[index]
        cell = self.clusters.entrance_cells[entrance]
        within, step = self._cost_within(node, cluster, cell), 1.0
        if self._has_costs() and within < INFINITY:
            step = self.cell_search.costs.of(cell + self.table.offsets[side])
            for turn in range(1, 4, 2):  # a road may cross the border at a slant
                beside = cell + self.table.offsets[(side + turn) & 3]
                if self.table.neighbors(beside) >> side & 1:
                    within = min(within, self._cost_within(node, cluster, beside))
                    step = min(step, self.cell_search.costs.of(beside + self.table.offsets[side]))
        crossing_cost: f32 = max(within + step, MIN_CROSSING_COST)
        if node < self.start_node:
            self.clusters.crossing_costs[index] = crossing_cost
        return crossing_cost

    @kernel
    def _cost_within(self, node: i32, cluster: i32, cell: i32) -> f64:
        """The cost from a node to a cell, without leaving their cluster."""
        if not self.is_flooded:
            self.is_flooded = True
            self.cell_search.begin(
                self.cell_of(node), 0, plain_options(0, BY_DIJKSTRA, False, False)
            )
            self.cell_search.is_confined = True
            self.cell_search.allowed_clusters.clear()
            self.cell_search.allowed_clusters.mark(cluster)
            self.allowance.work_left = 1 << 62
            self.cell_search.advance(self.allowance)
        return self.cell_search.node_pool.cost(cell)

    @kernel(inline=True)
    def _offer(self, node: i32, cost: f64, parent: i32) -> None:
        if cost < self.node_pool.cost(node) and not self.node_pool.is_closed(node):
            self.node_pool.open(node, cost, parent, 0)
            cell = self.cell_of(node)
            estimate = self.heuristic_weight * self.table.octile(self.table.coords(cell), self.goal)
            if self.has_landmarks:
                estimate = max(estimate, self.cell_search.landmarks.estimate(cell))
            self.frontier.push(cost + estimate, node)

    @kernel
    def confine_to_route(self) -> None:
        """Keep `cell_search`, which has just begun, to the clusters near the route found."""
        self.cell_search.is_confined = True
        self.cell_search.allowed_clusters.clear()
        self._allow_round(self.table.coords(self.start_cell))
        self._allow_round(self.goal)
        node = self.last
        while node >= 0:
            self.cell_search.allowed_clusters.mark(
                self.table.tile_of(self.table.coords(self.cell_of(node)))
            )
            node = self.node_pool.nodes[node].parent

    @kernel
    def _allow_round(self, end: Coords) -> None:
        """The cheapest way to or from a road often leaves an end's cluster by no entrance."""
        for direction in range(8):
            x = end.x + TILE_SIDE * self.table.dx[direction]
            coords = self.table.coords_at(x, end.y + TILE_SIDE * self.table.dy[direction])
            self.cell_search.allowed_clusters.mark(self.table.tile_of(coords))
