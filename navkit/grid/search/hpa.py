"""The coarse search of HPA* (Botea, Müller and Schaeffer, 2004), from entrance to entrance.

Ours differs in three ways. The costs between a cluster's entrances are found when a search first
needs them. Round the two ends it goes from cell to cell, since the cheapest way to a road seldom
leads through an entrance. And the path is refined by one A* search within the clusters on the
route, so it need not pass through the entrances themselves.
"""

from typing import Any

from navkit.geometry.arrays import Marks
from navkit.grid.algorithms import BY_DIJKSTRA
from navkit.grid.cells import TILE_SIDE
from navkit.grid.records import Coords
from navkit.grid.search.astar import CellSearch, before_borders
from navkit.grid.search.clusters import MAX_ENTRANCES, NOT_AN_ENTRANCE, Clusters
from navkit.grid.search.node_pool import GridNodePool
from navkit.map.query.interfaces import plain_options
from navkit.map.records import SearchOptions
from navkit.native import INFINITY, f32, i32, i64, kernel
from navkit.scheduler.budget import Budget

MIN_CROSSING_COST: f32 = 1e-30  # a stored cost of 0 would mean that it is not known
WORK_PER_CROSSING = 16  # the same whether its costs are known, so earlier queries change no count


@kernel
class EntranceSearch(CellSearch):
    """A* over the cells of its `allowed_clusters`, and over the entrances of all others."""

    clusters: Clusters
    loaded: Marks  # those that it has loaded since `load_time`
    load_time: i64  # of the log
    cell_search: CellSearch  # floods one cluster at a time, and later refines the route
    allowance: Budget  # the budget of such a flood, which is never sliced

    def __init__(self, cell_search: CellSearch) -> None:
        CellSearch.__init__(self, cell_search.table, GridNodePool(cell_search.table.count()))
        self.cell_search, self.allowance = cell_search, Budget()
        self.loaded = Marks(self.table.tile_count())

    @kernel(gil=True)
    def use(self, clusters: Any) -> None:
        """Call this before each `begin`."""
        self.costs = self.cell_search.costs
        if clusters is not self.clusters or self.load_time != self.table.log.time:
            self.clusters, self.load_time = clusters, self.table.log.time
            self.loaded.clear()

    @kernel
    def begin(self, start: i32, goal: i32, options: SearchOptions) -> None:
        CellSearch.begin(self, start, goal, options)
        self.confine()
        self._allow_round(self.table.coords(start))
        self._allow_round(self.goal)

    @kernel
    def _allow_round(self, end: Coords) -> None:
        for row in range(-1, 2):
            for column in range(-1, 2):
                near = self.table.coords_at(end.x + column * TILE_SIDE, end.y + row * TILE_SIDE)
                self.allowed_clusters.mark(self.table.tile_of(near))

    @kernel
    def expand(self, node: i32) -> i32:
        work: i32 = 0
        if not self.node_pool.is_closed(node):
            coords = self.table.coords(node)
            first = before_borders(coords)
            for y in range(first.y, coords.y + 1):
                for x in range(first.x, coords.x + 1):
                    work += self._cross(node, self.table.tile_of(Coords(x, y)))
        return work + CellSearch.expand(self, node)

    @kernel(inline=True)
    def _cross(self, cell: i32, cluster: i32) -> i32:
        """If the cell is one of a cluster's entrances, go on to the others. Returns the work."""
        if self.allowed_clusters.has(cluster):
            return 0
        if not self.loaded.has(cluster):
            self.clusters.load(cluster, self.costs)
            self.loaded.mark(cluster)
        entrance: i64 = self.clusters.entrance_at(cluster, cell)
        if entrance == NOT_AN_ENTRANCE:
            return 0
        cost, is_flooded = self.node_pool.nodes[cell].cost, False
        for place in range(self.clusters.entrance_counts[cluster]):
            other = self.clusters.entrance_cells[cluster * MAX_ENTRANCES + place]
            pair = entrance * MAX_ENTRANCES + place
            if self.clusters.crossing_costs[pair] == 0:  # threads would write the same number
                if not is_flooded:
                    self._flood(cell, cluster)
                within: f32 = max(self.cell_search.node_pool.cost(other), MIN_CROSSING_COST)
                self.clusters.crossing_costs[pair], is_flooded = within, True
            if self.clusters.crossing_costs[pair] < INFINITY:
                onward = cost + self.clusters.crossing_costs[pair]
                self._offer(other, self.table.coords(other), onward, cell)
        return WORK_PER_CROSSING

    @kernel
    def _flood(self, cell: i32, cluster: i32) -> None:
        self.cell_search.begin(cell, 0, plain_options(0, BY_DIJKSTRA, False, False))
        self.cell_search.confine()
        self.cell_search.allowed_clusters.mark(cluster)
        self.allowance.work_left = 1 << 62
        self.cell_search.advance(self.allowance)

    @kernel
    def confine_to_route(self) -> None:
        """Keep `cell_search`, which has just begun, to the clusters on the route found."""
        self.cell_search.confine()
        node = self.last
        while node >= 0:
            parent = self.node_pool.nodes[node].parent
            end, start = self.table.coords(node), self.table.coords(node if parent < 0 else parent)
            middle = Coords((start.x + end.x) // 2, (start.y + end.y) // 2)
            beside = Coords(middle.x - 1, middle.y - 1)  # on a border, it may be either cluster
            self.cell_search.allowed_clusters.mark(self.table.tile_of(middle))
            self.cell_search.allowed_clusters.mark(self.table.tile_of(beside))
            node = parent

    @kernel
    def drop_steps(self) -> None:
        """Leave in the route found only the cells that are about a cluster apart."""
        kept = self.last
        while kept >= 0 and self.node_pool.nodes[kept].parent >= 0:
            node = self.node_pool.nodes[kept].parent
            gap = self.table.octile(self.table.coords(kept), self.table.coords(node))
            if gap < TILE_SIDE // 2 and self.node_pool.nodes[node].parent >= 0:
                self.node_pool.nodes[kept].parent = self.node_pool.nodes[node].parent
            else:
                kept = node
