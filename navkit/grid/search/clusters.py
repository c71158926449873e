"""The clusters and entrances of hierarchical search. The search itself is in `hpa.py`.

A cluster is a tile of the grid, together with the next column and the next row. So neighbours share
the cells of their border, and no step leads over a border without landing on it.

An entrance is such a shared cell. Each opening between walls has at least one, and so has each road
that crosses the border. Other ground has one every few cells.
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
    Ints,
    LongInts,
    ShortFloats,
    i32,
    i64,
    kernel,
)

BORDER_LENGTH = TILE_SIDE + 1
MAX_ENTRANCES = 4 * (TILE_SIDE // 2 + 1)  # of a cluster, if every other cell is a wall or a road
MIN_ROAD_CONTRAST = 1.5  # a border whose prices differ by less than this factor has no road
# In cells: the longest stretch that one entrance serves. Near walls and roads, which side of a
# border is cheaper to cross can change the whole route.
MAX_PLAIN_STRETCH = 9
MAX_STRETCH = 5
MAX_GAP = 3  # in cells: up to this much ground beside a road has no entrance of its own
NOT_AN_ENTRANCE = -1


@kernel
class Clusters:
    """The abstract graph of HPA*. A cluster is worked out when it is needed, and after an edit.

    An entrance's number is `cluster * MAX_ENTRANCES`, plus its place in that cluster's list.
    """

    table: CellTable
    entrance_counts: Bytes  # by cluster
    entrance_cells: Ints  # by entrance
    # For each pair of a cluster's entrances: the cost from the first to the second. It is 0 until
    # a search needs it.
    crossing_costs: ShortFloats
    load_times: LongInts  # by cluster: the log's time when it was last loaded
    # Scratch for one border. Its places count from 1, and a wall's price is infinite.
    cluster: i32
    first_cell: i32
    along: i32  # what the next place adds to a cell's number
    prices: Floats

    def __init__(self, table: CellTable) -> None:
        self.table = table
        count: i64 = table.tile_count()
        self.entrance_counts, self.load_times = zeroed("u8", count), zeroed("i64", count)
        self.entrance_cells = untouched("i32", count * MAX_ENTRANCES)
        self.crossing_costs = untouched("f32", count * MAX_ENTRANCES * MAX_ENTRANCES)
        self.prices = zeroed("f64", BORDER_LENGTH + 2) + INFINITY

    @kernel(inline=True)
    def entrance_at(self, cluster: i32, cell: i32) -> i32:
        first = cluster * MAX_ENTRANCES
        for entrance in range(first, first + self.entrance_counts[cluster]):
            if self.entrance_cells[entrance] == cell:
                return entrance
        return NOT_AN_ENTRANCE

    @kernel(takes_gil=True)
    def load(self, cluster: i64, costs: CellCosts) -> None:
        """Bring a cluster up to date. It takes the GIL, since threads share the clusters."""
        first, loaded = self.table.first_of_tile(cluster), self.load_times[cluster]
        self.load_times[cluster] = self.table.log.time
        if loaded > 0 and loaded >= self.table.last_change_near(first, 1):
            return
        self.cluster, self.entrance_counts[cluster] = cluster, 0
        for side in range(4):
            start = Coords(first.x + TILE_SIDE * (side == 0), first.y + TILE_SIDE * (side == 1))
            self._place_border(start, (side + 1) & 1, costs)
        size: i64 = MAX_ENTRANCES * MAX_ENTRANCES if loaded > 0 else 0
        for index in range(cluster * size, (cluster + 1) * size):
            self.crossing_costs[index] = 0

    @kernel
    def _place_border(self, first: Coords, direction: i32, costs: CellCosts) -> None:
        """Place the entrances of one border. The cluster beyond it will choose the same."""
        self.first_cell, self.along = self.table.cell(first), self.table.offsets[direction]
        for place in range(BORDER_LENGTH):
            x, y = first.x + place * self.table.dx[direction], first.y + place * direction
            cell = self.table.cell(self.table.coords_at(x, y))
            self.prices[place + 1] = costs.of(cell) if self.table.is_walkable(cell) else INFINITY
        start: i32 = 1
        for place in range(1, BORDER_LENGTH + 2):
            if self.prices[place] == INFINITY:
                if start < place:
                    self._place_opening(start, place)
                start = place + 1

    @kernel
    def _place_opening(self, start: i32, stop: i32) -> None:
        """Place the entrances between two walls."""
        least, most = INFINITY, 0.0
        for place in range(start, stop):
            least, most = min(least, self.prices[place]), max(most, self.prices[place])
        has_roads: Bool = most > MIN_ROAD_CONTRAST * least
        road_price = (2 * least + most) / 3 if has_roads else most
        is_plain: Bool = stop - start == BORDER_LENGTH and not has_roads
        first = start  # of the present run, which is all road or has none
        for place in range(start + 1, stop + 1):
            is_road: Bool = self.prices[first] <= road_price
            if place == stop or is_road != (self.prices[place] <= road_price):
                if is_road or place - first > MAX_GAP:
                    self._place_run(first, place, MAX_PLAIN_STRETCH if is_plain else MAX_STRETCH)
                first = place

    @kernel
    def _place_run(self, start: i32, stop: i32, longest: i32) -> None:
        length = stop - start
        count = (length + longest - 1) // longest
        for index in range(count):
            self._place_entrance(
                start + length * index // count, start + length * (index + 1) // count
            )

    @kernel
    def _place_entrance(self, start: i32, stop: i32) -> None:
        """Place one in the middle of a stretch, or where that is much cheaper."""
        middle = cheapest = (start + stop) // 2
        for place in range(start, stop):
            price, least = self.prices[place], self.prices[cheapest]
            is_nearer: Bool = magnitude(place - middle) < magnitude(cheapest - middle)
            cheapest = place if price < least or (price == least and is_nearer) else cheapest
        if MIN_ROAD_CONTRAST * self.prices[cheapest] >= self.prices[middle]:
            cheapest = middle
        cell = self.first_cell + (cheapest - 1) * self.along
        if self.entrance_at(self.cluster, cell) == NOT_AN_ENTRANCE:  # a corner is on two borders
            count = self.entrance_counts[self.cluster]
            self.entrance_cells[self.cluster * MAX_ENTRANCES + count] = cell
            self.entrance_counts[self.cluster] = count + 1
