"""Hierarchical search (HPA*): square clusters of cells, and the gates between them."""

from navkit.geometry.arrays import zeroed
from navkit.grid.cell_search import CellSearch
from navkit.grid.cells import CellTable
from navkit.grid.ledger import GridSearch, Ledger
from navkit.grid.records import (
    BY_DIJKSTRA,
    CLUSTER_SHIFT,
    CLUSTER_SIDE,
    GATES_A_CLUSTER,
    GATES_A_SIDE,
    Tile,
)
from navkit.native import Bool, Bytes, IntLanes, Ints, ShortFloats, f32, f64, i32, i64, kernel
from navkit.scheduler.budget import Budget
from navkit.search.dstar_lite import TIE_STRETCH
from navkit.space.parts import plain_options

LEAST_TOLL: f32 = 1e-30  # 0 stands for one that is not known
WORK_PER_GATE = 16  # known or not, so that history changes no count


@kernel(inline=True)
def clusters_across(table: CellTable) -> i32:
    return (table.stride + CLUSTER_SIDE - 1) >> CLUSTER_SHIFT


@kernel(inline=True)
def cluster_count(table: CellTable) -> i32:
    return clusters_across(table) * ((table.height + CLUSTER_SIDE - 1) >> CLUSTER_SHIFT)


@kernel(inline=True)
def cluster_of(table: CellTable, tile: Tile) -> i32:
    return (tile.y >> CLUSTER_SHIFT) * clusters_across(table) + (tile.x >> CLUSTER_SHIFT)


@kernel
class Clusters:
    """A gate is numbered by its cluster, its side, and its place along that side."""

    table: CellTable
    gate_counts: Bytes  # by cluster and side
    gate_cells: Ints
    tolls: ShortFloats  # from each gate, out through each other of its cluster; found on demand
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
        self.gate_counts = zeroed("u8", 4 * count)
        self.gate_cells = zeroed("i32", count * GATES_A_CLUSTER)
        self.tolls = zeroed("f32", count * GATES_A_CLUSTER * GATES_A_CLUSTER)
        for cluster in range(count):
            self._place_gates(cluster)
        self.edits_seen = self.table.edit_count

    @kernel(gil=True)
    def catch_up(self) -> None:
        """Redo the clusters that edits have touched."""
        first = self.table.first_edit_after(self.edits_seen)
        if first < 0 or self.table.edited.count - first > cluster_count(self.table):
            self._start_afresh()
            return
        for index in range(first, self.table.edited.count):
            tile = self.table.tile(self.table.edited.items[index])
            own = cluster_of(self.table, tile)
            self._redo(own)
            for side in range(4):
                beside = Tile(tile.x + self.table.dx[side], tile.y + self.table.dy[side])
                if cluster_of(self.table, beside) != own:
                    self._redo(own + self.steps[side])
        self.edits_seen = self.table.edit_count

    @kernel
    def _redo(self, cluster: i64) -> None:
        self._place_gates(cluster)
        size: i64 = GATES_A_CLUSTER * GATES_A_CLUSTER
        for index in range(cluster * size, (cluster + 1) * size):
            self.tolls[index] = 0

    @kernel
    def _place_gates(self, cluster: i32) -> None:
        across = clusters_across(self.table)
        x, y = cluster % across << CLUSTER_SHIFT, cluster // across << CLUSTER_SHIFT
        self._place_side(cluster, 0, Tile(x + CLUSTER_SIDE - 1, y))
        self._place_side(cluster, 1, Tile(x, y + CLUSTER_SIDE - 1))
        self._place_side(cluster, 2, Tile(x, y))
        self._place_side(cluster, 3, Tile(x, y))

    @kernel
    def _place_side(self, cluster: i32, side: i32, first: Tile) -> None:
        """One in the middle of each opening. Both clusters see the same openings, in order."""
        dx, dy = side & 1, 1 - (side & 1)
        count = width = 0
        for place in range(CLUSTER_SIDE + 1):
            tile = Tile(first.x + place * dx, first.y + place * dy)
            is_passable: Bool = (
                tile.x < self.table.stride
                and tile.y < self.table.height
                and self.table.around[self.table.cell(tile)] >> side & 1 != 0
            )
            if width > 0 and (not is_passable or place == CLUSTER_SIDE):
                back = (width + 1) // 2
                gate = (4 * cluster + side) * GATES_A_SIDE + count
                self.gate_cells[gate] = self.table.cell(
                    Tile(tile.x - back * dx, tile.y - back * dy)
                )
                count, width = count + 1, 0
            width += is_passable
        self.gate_counts[4 * cluster + side] = count


@kernel
class GateSearch(GridSearch):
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
        self.start_node = cluster_count(flood.table) * GATES_A_CLUSTER
        GridSearch.__init__(self, flood.table, Ledger(self.start_node + 2))
        self.flood, self.allowance = flood, Budget()

    @kernel
    def begin(self, start: i32, goal: i32, weight: f64) -> None:
        self.head_for(goal)
        self.start_cell, self.goal_cluster = start, cluster_of(self.table, self.goal)
        self.rate = weight * TIE_STRETCH * (self.flood.costs.least if self._has_costs() else 1.0)
        self.has_landmarks = self.flood.costs.prefers_landmarks(self.table)
        if self.has_landmarks:
            self.flood.aim_landmarks(goal)
        self._offer(self.start_node, 0, -1)

    @kernel(inline=True)
    def _has_costs(self) -> Bool:
        return not self.flood.costs.is_uniform

    @kernel
    def cell_of(self, node: i32) -> i32:
        if node < self.start_node:
            return self.clusters.gate_cells[node]
        return self.start_cell if node == self.start_node else self.goal_cell

    @kernel
    def expand(self, node: i32) -> i32:
        if not self.close(node):
            return 1
        if node > self.start_node:
            self.stop_at(node)
            return 1
        cost, cluster = self.ledger.nodes[node].cost, node // GATES_A_CLUSTER
        if node == self.start_node:
            cluster = cluster_of(self.table, self.table.tile(self.start_cell))
        self.is_flooded = False
        if cluster == self.goal_cluster:
            self._offer(self.start_node + 1, cost + self._walk(node, cluster, self.goal_cell), node)
        for side in range(4):
            first = (4 * cluster + side) * GATES_A_SIDE
            first_beyond = (4 * (cluster + self.clusters.steps[side]) + (side ^ 2)) * GATES_A_SIDE
            for place in range(self.clusters.gate_counts[4 * cluster + side]):
                toll = self._toll(node, cluster, first + place, side)
                self._offer(first_beyond + place, cost + toll, node)
        return WORK_PER_GATE

    @kernel(inline=True)
    def _toll(self, node: i64, cluster: i32, gate: i32, side: i32) -> f32:
        """Threads may find the same toll at once, but they write the same number."""
        index = node * GATES_A_CLUSTER + gate % GATES_A_CLUSTER
        if node < self.start_node and self.clusters.tolls[index] != 0:
            return self.clusters.tolls[index]
        cell = self.clusters.gate_cells[gate]
        step = self.flood.costs.of(cell + self.table.offsets[side]) if self._has_costs() else 1.0
        toll: f32 = max(self._walk(node, cluster, cell) + step, LEAST_TOLL)
        if node < self.start_node:
            self.clusters.tolls[index] = toll
        return toll

    @kernel
    def _walk(self, node: i32, cluster: i32, cell: i32) -> f64:
        """The cost from the node to a cell, within their cluster."""
        if not self.is_flooded:
            self.is_flooded = True
            self.flood.begin(self.cell_of(node), 0, plain_options(0, BY_DIJKSTRA, False, False))
            self.flood.is_fenced = True
            self.flood.fence.clear()
            self.flood.fence.mark(cluster)
            self.allowance.work_left = 1 << 62
            self.flood.advance(self.allowance)
        return self.flood.ledger.cost(cell)

    @kernel(inline=True)
    def _offer(self, node: i32, cost: f64, parent: i32) -> None:
        if cost < self.ledger.cost(node) and not self.ledger.is_closed(node):
            self.ledger.open(node, cost, parent, 0)
            cell = self.cell_of(node)
            estimate = self.rate * self.table.span(self.table.tile(cell), self.goal)
            if self.has_landmarks:
                estimate = max(estimate, self.flood.landmarks.estimate(cell))
            self.frontier.push(cost + estimate, node)

    @kernel
    def fence_route(self) -> None:
        """Keep the search of cells, which has just begun, to the clusters on the way found."""
        self.flood.is_fenced = True
        self.flood.fence.clear()
        node = self.last
        while node >= 0:
            self.flood.fence.mark(cluster_of(self.table, self.table.tile(self.cell_of(node))))
            node = self.ledger.nodes[node].parent
