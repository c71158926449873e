"""The clusters and entrances of hierarchical search. The search itself is in `hpa.py`.

Each tile of the grid is a cluster. Wherever a run of open cells lies on both sides of a cluster's
border, that opening has an entrance: in its middle, or at its cheapest place if that is much
cheaper. Any other road that crosses it has one too.
"""

from navkit.geometry.arrays import zeroed
from navkit.geometry.scratch import untouched
from navkit.grid.cells import TILE_SIDE, CellTable, magnitude
from navkit.grid.costs import CellCosts
from navkit.grid.records import Coords
from navkit.native import (
    INFINITY,
    Bool,
    Bytes,
    Floats,
    IntLanes,
    Ints,
    LongInts,
    ShortFloats,
    i32,
    i64,
    kernel,
)

ENTRANCES_PER_SIDE = TILE_SIDE // 2  # one for each opening, if every other cell is a wall
ENTRANCES_PER_CLUSTER = 4 * ENTRANCES_PER_SIDE
ROAD_SHARE = 0.3  # a road's price is at most this share of the mean of its opening


@kernel
class Clusters:
    """The abstract graph of HPA*. A cluster is worked out when it is needed, and after an edit.

    An entrance's number is `(4 * cluster + side) * ENTRANCES_PER_SIDE + its place on that side`.
    """

    table: CellTable
    entrance_counts: Bytes  # by `4 * cluster + side`
    entrance_cells: Ints  # by entrance: its cell inside the cluster
    # For each pair of a cluster's entrances: the cost from the first, out through the second. It is
    # 0 until a search needs it.
    crossing_costs: ShortFloats
    load_times: LongInts  # by cluster: the log's time when it was last loaded
    steps: IntLanes  # by side: what to add to a cluster's number to get its neighbour's
    # Scratch, by place along one side, from 1: the product of its two cells' costs, which is low
    # even if a road crosses at a slant. It is infinite where the side is shut.
    prices: Floats

    def __init__(self, table: CellTable) -> None:
        self.table = table
        count: i64 = table.tile_count()
        self.entrance_counts, self.load_times = zeroed("u8", 4 * count), zeroed("i64", count)
        self.entrance_cells = untouched("i32", count * ENTRANCES_PER_CLUSTER)
        self.crossing_costs = untouched(
            "f32", count * ENTRANCES_PER_CLUSTER * ENTRANCES_PER_CLUSTER
        )
        self.prices = zeroed("f64", TILE_SIDE + 2) + INFINITY
        for side in range(4):
            self.steps[side] = table.dx[side] + table.tiles_across * table.dy[side]

    @kernel(takes_gil=True)
    def load(self, cluster: i64, costs: CellCosts) -> None:
        """Bring a cluster up to date. It takes the GIL, since threads share the clusters."""
        first, loaded = self.table.first_of_tile(cluster), self.load_times[cluster]
        self.load_times[cluster] = self.table.log.time
        if loaded > 0 and loaded >= self.table.last_change_near(first, 1):
            return
        self._place_side(cluster, 0, Coords(first.x + TILE_SIDE - 1, first.y), costs)
        self._place_side(cluster, 1, Coords(first.x, first.y + TILE_SIDE - 1), costs)
        self._place_side(cluster, 2, first, costs)
        self._place_side(cluster, 3, first, costs)
        size: i64 = ENTRANCES_PER_CLUSTER * ENTRANCES_PER_CLUSTER if loaded > 0 else 0
        for index in range(cluster * size, (cluster + 1) * size):
            self.crossing_costs[index] = 0

    @kernel
    def _place_side(self, cluster: i32, side: i32, first: Coords, costs: CellCosts) -> None:
        """Place the entrances of one side.

        The clusters on both sides see the same prices in one order, so their entrances pair up.
        """
        dx, dy = side & 1, 1 - (side & 1)
        for place in range(TILE_SIDE):
            coords = Coords(first.x + place * dx, first.y + place * dy)
            cell, price = self.table.cell(coords), INFINITY
            is_inside: Bool = coords.x < self.table.stride and coords.y < self.table.height
            if is_inside and self.table.neighbors(cell) >> side & 1:
                price = costs.of(cell) * costs.of(cell + self.table.offsets[side])
            self.prices[place + 1] = price
        self.entrance_counts[4 * cluster + side] = 0
        start: i32 = 1
        for place in range(1, TILE_SIDE + 2):
            if self.prices[place] == INFINITY:
                if start < place:
                    self._place_opening(4 * cluster + side, self.table.cell(first), start, place)
                start = place + 1

    @kernel
    def _place_opening(self, border: i32, first_cell: i32, start: i32, stop: i32) -> None:
        """Place the entrances between two places. `border` is `4 * cluster + side`."""
        total, middle = 0.0, (start + stop) // 2
        cheapest = start
        for place in range(start, stop):
            price, least = self.prices[place], self.prices[cheapest]
            is_nearer: Bool = magnitude(place - middle) < magnitude(cheapest - middle)
            total += price
            cheapest = place if price < least or (price == least and is_nearer) else cheapest
        if self.prices[cheapest] * (stop - start) > 2 * ROAD_SHARE * total:
            cheapest = middle
        run = start  # where the present run of equal prices begins
        for place in range(start + 1, stop + 1):
            price = self.prices[run]
            if self.prices[place] == price:
                continue
            is_dip: Bool = self.prices[run - 1] > price < self.prices[place]
            if run <= cheapest < place or (is_dip and price * (stop - start) <= ROAD_SHARE * total):
                entrance = border * ENTRANCES_PER_SIDE + self.entrance_counts[border]
                along = self.table.offsets[(border + 1) & 1]
                self.entrance_cells[entrance] = first_cell + ((run + place) // 2 - 1) * along
                self.entrance_counts[border] += 1
            run = place
