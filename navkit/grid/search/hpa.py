"""Hierarchical search (HPA*): square clusters of cells, and the gates between them."""

from navkit.geometry.arrays import zeroed
from navkit.grid.cells import CellTable
from navkit.grid.records import (
    BY_DIJKSTRA,
    CLUSTER_SHIFT,
    CLUSTER_SIDE,
    ENTRANCES_PER_CLUSTER,
    ENTRANCES_PER_SIDE,
    Coords,
)
from navkit.grid.search.astar import CellSearch
from navkit.grid.search.node_pool import GridNodePool, GridSearch
from navkit.map.query.interfaces import plain_options
from navkit.native import Bool, Bytes, IntLanes, Ints, ShortFloats, f32, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.search.dstar_lite import TIE_BREAK_FACTOR

MIN_CROSSING_COST: f32 = 1e-30  # 0 stands for one that is not known
WORK_PER_ENTRANCE = 16  # known or not, so that history changes no count


@kernel(inline=True)
def clusters_across(table: CellTable) -> i32:
    return (table.stride + CLUSTER_SIDE - 1) >> CLUSTER_SHIFT


@kernel(inline=True)
def cluster_count(table: CellTable) -> i32:
    return clusters_across(table) * ((table.height + CLUSTER_SIDE - 1) >> CLUSTER_SHIFT)


@kernel(inline=True)
def cluster_of(table: CellTable, coords: Coords) -> i32:
    return (coords.y >> CLUSTER_SHIFT) * clusters_across(table) + (coords.x >> CLUSTER_SHIFT)


@kernel
class Clusters:
    """A gate is numbered by its cluster, its side, and its place along that side."""

    table: CellTable
    entrance_counts: Bytes  # by cluster and side
    entrance_cells: Ints
    crossing_costs: (
        ShortFloats  # from each gate, out through each other of its cluster; found on demand
    )
    steps: IntLanes  # to the next cluster, by side
    edits_seen: i64

    def __init__(self, table: CellTable) -> None:
        self.table = table
        across = clusters_across(table)
        for side in range(4):
            self.steps[side] = table.dx[side] + across * table.dy[side]
        self._start_afresh()

    @kernel(gil=True)
    def _start_afresh(self) -> None:
        count: i64 = cluster_count(self.table)
        self.entrance_counts = zeroed("u8", 4 * count)
        self.entrance_cells = zeroed("i32", count * ENTRANCES_PER_CLUSTER)
        self.crossing_costs = zeroed("f32", count * ENTRANCES_PER_CLUSTER * ENTRANCES_PER_CLUSTER)
        for cluster in range(count):
            self._place_entrances(cluster)
        self.edits_seen = self.table.edit_count

    @kernel(gil=True)
    def catch_up(self) -> None:
        """Redo the clusters that edits have touched."""
        first = self.table.first_edit_after(self.edits_seen)
        if first < 0 or self.table.edited_cells.count - first > cluster_count(self.table):
            self._start_afresh()
            return
        for index in range(first, self.table.edited_cells.count):
            coords = self.table.coords(self.table.edited_cells.items[index])
            own = cluster_of(self.table, coords)
            self._redo(own)
            for side in range(4):
                beside = Coords(coords.x + self.table.dx[side], coords.y + self.table.dy[side])
                if cluster_of(self.table, beside) != own:
                    self._redo(own + self.steps[side])
        self.edits_seen = self.table.edit_count

    @kernel
    def _redo(self, cluster: i64) -> None:
        self._place_entrances(cluster)
        size: i64 = ENTRANCES_PER_CLUSTER * ENTRANCES_PER_CLUSTER
        for index in range(cluster * size, (cluster + 1) * size):
            self.crossing_costs[index] = 0

    @kernel
    def _place_entrances(self, cluster: i32) -> None:
        across = clusters_across(self.table)
        x, y = cluster % across << CLUSTER_SHIFT, cluster // across << CLUSTER_SHIFT
        self._place_side(cluster, 0, Coords(x + CLUSTER_SIDE - 1, y))
        self._place_side(cluster, 1, Coords(x, y + CLUSTER_SIDE - 1))
        self._place_side(cluster, 2, Coords(x, y))
        self._place_side(cluster, 3, Coords(x, y))

    @kernel
    def _place_side(self, cluster: i32, side: i32, first: Coords) -> None:
        """One in the middle of each opening. Both clusters see the same openings, in order."""
        dx, dy = side & 1, 1 - (side & 1)
        count = width = 0
        for place in range(CLUSTER_SIDE + 1):
            coords = Coords(first.x + place * dx, first.y + place * dy)
            is_passable: Bool = (
                coords.x < self.table.stride
                and coords.y < self.table.height
                and self.table.open_neighbors[self.table.cell(coords)] >> side & 1 != 0
            )
            if width > 0 and (not is_passable or place == CLUSTER_SIDE):
                back = (width + 1) // 2
                gate = (4 * cluster + side) * ENTRANCES_PER_SIDE + count
                self.entrance_cells[gate] = self.table.cell(
                    Coords(coords.x - back * dx, coords.y - back * dy)
                )
                count, width = count + 1, 0
            width += is_passable
        self.entrance_counts[4 * cluster + side] = count


@kernel
class EntranceSearch(GridSearch):
    """A node is a gate, just entered. The two after the last gate are the start and the goal."""

    clusters: Clusters
    flood: CellSearch
    allowance: Budget
    start_node: i32
    start_cell: i32
    goal_cluster: i32
    rate: f64
    has_landmarks: Bool
    is_flooded: Bool  # from the node in hand

    def __init__(self, flood: CellSearch) -> None:
        self.start_node = cluster_count(flood.table) * ENTRANCES_PER_CLUSTER
        GridSearch.__init__(self, flood.table, GridNodePool(self.start_node + 2))
        self.flood, self.allowance = flood, Budget()

    @kernel
    def begin(self, start: i32, goal: i32, weight: f64) -> None:
        self.begin_toward(goal)
        self.start_cell, self.goal_cluster = start, cluster_of(self.table, self.goal)
        self.rate = (
            weight * TIE_BREAK_FACTOR * (self.flood.costs.least if self._has_costs() else 1.0)
        )
        self.has_landmarks = self.flood.costs.prefers_landmarks(self.table)
        if self.has_landmarks:
            self.flood.set_landmark_goal(goal)
        self._offer(self.start_node, 0, -1)

    @kernel(inline=True)
    def _has_costs(self) -> Bool:
        return not self.flood.costs.is_uniform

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
            cluster = cluster_of(self.table, self.table.coords(self.start_cell))
        self.is_flooded = False
        if cluster == self.goal_cluster:
            self._offer(self.start_node + 1, cost + self._walk(node, cluster, self.goal_cell), node)
        for side in range(4):
            first = (4 * cluster + side) * ENTRANCES_PER_SIDE
            first_beyond = (
                4 * (cluster + self.clusters.steps[side]) + (side ^ 2)
            ) * ENTRANCES_PER_SIDE
            for place in range(self.clusters.entrance_counts[4 * cluster + side]):
                toll = self._crossing_cost(node, cluster, first + place, side)
                self._offer(first_beyond + place, cost + toll, node)
        return WORK_PER_ENTRANCE

    @kernel(inline=True)
    def _crossing_cost(self, node: i64, cluster: i32, gate: i32, side: i32) -> f32:
        """Threads may find the same toll at once, but they write the same number."""
        index = node * ENTRANCES_PER_CLUSTER + gate % ENTRANCES_PER_CLUSTER
        if node < self.start_node and self.clusters.crossing_costs[index] != 0:
            return self.clusters.crossing_costs[index]
        cell = self.clusters.entrance_cells[gate]
        step = self.flood.costs.of(cell + self.table.offsets[side]) if self._has_costs() else 1.0
        toll: f32 = max(self._walk(node, cluster, cell) + step, MIN_CROSSING_COST)
        if node < self.start_node:
            self.clusters.crossing_costs[index] = toll
        return toll

    @kernel
    def _walk(self, node: i32, cluster: i32, cell: i32) -> f64:
        """The cost from the node to a cell, within their cluster."""
        if not self.is_flooded:
            self.is_flooded = True
            self.flood.begin(self.cell_of(node), 0, plain_options(0, BY_DIJKSTRA, False, False))
            self.flood.is_confined = True
            self.flood.fence.clear()
            self.flood.fence.mark(cluster)
            self.allowance.work_left = 1 << 62
            self.flood.advance(self.allowance)
        return self.flood.node_pool.cost(cell)

    @kernel(inline=True)
    def _offer(self, node: i32, cost: f64, parent: i32) -> None:
        if cost < self.node_pool.cost(node) and not self.node_pool.is_closed(node):
            self.node_pool.open(node, cost, parent, 0)
            cell = self.cell_of(node)
            estimate = self.rate * self.table.span(self.table.coords(cell), self.goal)
            if self.has_landmarks:
                estimate = max(estimate, self.flood.landmarks.estimate(cell))
            self.frontier.push(cost + estimate, node)

    @kernel
    def confine_to_route(self) -> None:
        """Keep the search of cells, which has just begun, to the clusters on the way found."""
        self.flood.is_confined = True
        self.flood.fence.clear()
        node = self.last
        while node >= 0:
            self.flood.fence.mark(cluster_of(self.table, self.table.coords(self.cell_of(node))))
            node = self.node_pool.nodes[node].parent
