"""The clusters and entrances of hierarchical search. The search itself is in `hpa.py`.

The grid is cut into square clusters. Wherever a run of open cells lies on both sides of a cluster's
border, the middle of that run is an entrance.
"""

from navkit.geometry.arrays import zeroed
from navkit.grid.cells import CellTable
from navkit.grid.records import Coords
from navkit.native import Bool, Bytes, IntLanes, Ints, ShortFloats, i32, i64, kernel

CLUSTER_SHIFT = 4
CLUSTER_SIDE = 1 << CLUSTER_SHIFT  # in cells
ENTRANCES_PER_SIDE = CLUSTER_SIDE // 2  # one for each opening, if every other cell is a wall
ENTRANCES_PER_CLUSTER = 4 * ENTRANCES_PER_SIDE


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
    """The abstract graph of HPA*. It follows edits by redoing only the clusters that they touch.

    An entrance's number is `(4 * cluster + side) * ENTRANCES_PER_SIDE + its place on that side`.
    """

    table: CellTable
    entrance_counts: Bytes  # by `4 * cluster + side`
    entrance_cells: Ints  # by entrance: its cell inside the cluster
    # For each pair of a cluster's entrances: the cost from the first, out through the second. It is
    # 0 until a search needs it.
    crossing_costs: ShortFloats
    steps: IntLanes  # by side: what to add to a cluster's number to get its neighbour's
    edits_seen: i64  # the table's `edit_count` at the last update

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
            self._reset_cluster(own)
            for side in range(4):
                beside = Coords(coords.x + self.table.dx[side], coords.y + self.table.dy[side])
                if cluster_of(self.table, beside) != own:
                    self._reset_cluster(own + self.steps[side])
        self.edits_seen = self.table.edit_count

    @kernel
    def _reset_cluster(self, cluster: i64) -> None:
        """Place a cluster's entrances again, and forget the costs between them."""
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
        """Put an entrance in the middle of each opening along one side.

        The clusters on both sides see the same openings in the same order, so their entrances pair
        up.
        """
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
                entrance = (4 * cluster + side) * ENTRANCES_PER_SIDE + count
                self.entrance_cells[entrance] = self.table.cell(
                    Coords(coords.x - back * dx, coords.y - back * dy)
                )
                count, width = count + 1, 0
            width += is_passable
        self.entrance_counts[4 * cluster + side] = count
