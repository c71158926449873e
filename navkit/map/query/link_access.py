"""The map's links as one body can use them: where it gets on and off, and what it pays.

Nothing is worked out for a link until a search comes near it. The answers are then kept for later
searches, until the map, the radius or the costs change.
"""

import cython

from navkit.geometry.arguments import AreaCosts
from navkit.geometry.arrays import IntList, VecList, zeroed
from navkit.geometry.extents import extent_grown
from navkit.geometry.records import Extent, Position, Vec
from navkit.map.link_table import LinkPrices, LinkTable
from navkit.map.query.interfaces import NearestSearch, Router
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import (
    MAX_LINK_SHIFT,
    NOWHERE,
    FittedLink,
    FittedLinkArray,
    Location,
    WayRange,
    WayRangeArray,
)
from navkit.native import INFINITY, Bool, Pointer, f64, i32, i64, kernel, reserve
from navkit.scheduler.budget import Budget
from navkit.search.heap import Heap

# The values of `FittedLink.worth`.
WORTH_UNKNOWN = 0
WORTH_TAKING = 1
NOT_WORTH_TAKING = 2


@kernel
class LinkAccess:
    """Answers by way: see `link_table`. Call `set_costs`, and then `prepare` for each query."""

    table: LinkTable
    costs: AreaCosts | None
    prices: LinkPrices  # under those; fetched only once a query needs them
    priced_changes: i64  # the table's `change_count` then, or -1
    surcharges: VecList  # pairs of a link's id and an extra cost
    wall_query: WallQuery
    nearest_by_walking: NearestSearch
    router: Router
    allowance: Budget  # for moving an end clear of walls
    stamp: i64  # what is cached under another stamp is void
    prices_serial: i64  # the three things that the present stamp stands for
    radius: f64
    walks_straight: Bool  # whether the router finds a straight line where there is one
    fitted: FittedLinkArray  # by slot
    bins: WayRangeArray  # by a number of the caller's: its range in `binned`
    binned: IntList
    found: IntList  # see `find_near`
    sorter: Heap

    def __init__(
        self, wall_query: WallQuery, nearest_by_walking: NearestSearch, router: Router
    ) -> None:
        self.wall_query, self.nearest_by_walking = wall_query, nearest_by_walking
        self.router, self.allowance, self.sorter = router, Budget(), Heap()
        self.fitted, self.bins = zeroed("FittedLink", 2), zeroed("WayRange", 2)
        self.surcharges, self.binned, self.found = VecList(2), IntList(2), IntList(2)

    @kernel(inline=True, gil=True)
    def set_costs(self, costs: AreaCosts | None) -> None:
        self.costs, self.priced_changes, self.surcharges.count = costs, -1, 0

    @kernel(takes_gil=True)
    def _fetch_prices(self) -> None:
        self.prices, self.priced_changes = self.table.prices(self.costs), self.table.change_count

    @kernel(inline=True)
    def forget(self) -> None:
        """Call this when the ground has changed."""
        self.prices_serial = -1

    @kernel
    def prepare(self, radius: f64, walks_straight: Bool) -> None:
        if self.priced_changes != self.table.change_count:
            self._fetch_prices()
        reserve(self.fitted, self.table.count)
        is_same_body: Bool = radius == self.radius and walks_straight == self.walks_straight
        if not is_same_body or self.prices.serial != self.prices_serial:
            self.radius, self.walks_straight = radius, walks_straight
            self.prices_serial, self.binned.count = self.prices.serial, 0
            self.stamp += 1

    @kernel(inline=True)
    def entrance(self, way: i32) -> Location:
        """Its cell is NOWHERE if the body may not take the link, or does not fit at either end."""
        link = self.fitted_link(way >> 1)
        return link.end if way & 1 else link.start

    @kernel(inline=True)
    def landing(self, way: i32) -> Location:
        return self.entrance(way ^ 1)

    @kernel(inline=True)
    def price(self, way: i32) -> f64:
        price = self.fitted_link(way >> 1).price
        for index in range(self.surcharges.count):
            if self.surcharges.items[index].x == self.table.records[way >> 1].id:
                price += self.surcharges.items[index].y
        return price

    @kernel(inline=True)
    def fitted_link(self, slot: i32) -> Pointer[FittedLink]:
        if self.fitted[slot].stamp != self.stamp:
            self._fit_link(slot)
        return cython.address(self.fitted[slot])

    @kernel
    def _fit_link(self, slot: i32) -> None:
        link = self.table.records[slot]
        price = self.prices.price_of(link)
        start = end = Location(link.start.point, NOWHERE)
        if price < INFINITY:
            start = self._fit_end(link.start)
            end = self._fit_end(link.end)
        if NOWHERE in (start.cell, end.cell):
            start.cell = end.cell = NOWHERE
        self.fitted[slot] = FittedLink(start, end, price, self.stamp, WORTH_UNKNOWN)

    @kernel
    def _fit_end(self, end: Position) -> Location:
        location = self.wall_query.locate_at(end, end.point)
        if location.cell == NOWHERE:
            return location
        self.nearest_by_walking.begin(location, self.radius)
        self.nearest_by_walking.best = MAX_LINK_SHIFT * self.radius
        self.allowance.work_left = 1 << 62
        self.nearest_by_walking.advance(self.allowance)
        return self.nearest_by_walking.found

    @kernel(inline=True)
    def is_worth_taking(self, way: i32) -> Bool:
        """False if the body cannot take the link, or can walk straight across for no more."""
        link = self.fitted_link(way >> 1)
        if link.worth == WORTH_UNKNOWN:
            is_idle: Bool = link.start.cell == NOWHERE or self._is_walkable(self.fitted[way >> 1])
            link.worth = NOT_WORTH_TAKING if is_idle else WORTH_TAKING
        return link.worth == WORTH_TAKING

    @kernel
    def _is_walkable(self, link: FittedLink) -> Bool:
        return (
            self.walks_straight
            and self.wall_query.cast(link.start, link.end.point, self.radius).fraction == 1
            and self.wall_query.gathered_cell(link.end.point) == link.end.cell
            and self.router.line_cost(link.start, link.end.point)
            <= link.price + self.wall_query.tolerance
        )

    @kernel(inline=True)
    def has_bin(self, number: i32) -> Bool:
        return self.bins[number].stamp == self.stamp

    @kernel
    def expect_bins(self, count: i32) -> None:
        reserve(self.bins, count)

    @kernel
    def find_near(self, extent: Extent) -> f64:
        """Set `found` to the ways that may begin in a box. Returns how far outside they may be."""
        shift = MAX_LINK_SHIFT * self.radius + self.wall_query.tolerance
        self.found.count = 0
        self.table.entrances.collect(0, extent_grown(extent, shift), self.found)
        return shift

    @kernel
    def fill_bin(self, number: i32, cell: i32) -> None:
        """List those of `found` that are worth taking, and begin in the cell unless NOWHERE."""
        self.sorter.count = 0
        for index in range(self.found.count):
            way = self.found.items[index]
            if cell in (NOWHERE, self.entrance(way).cell) and self.is_worth_taking(way):
                self.sorter.push(self.table.rank_of(way), way)
        first = self.binned.count
        while self.sorter.count > 0:
            self.binned.push(self.sorter.pop())
        self.bins[number] = WayRange(self.stamp, first, self.binned.count)

    @kernel
    def add_surcharge(self, link_id: i64, extra: f64) -> None:
        """Make a link dearer until the next `set_costs`. `extra` is finite, and 0 or more."""
        self.surcharges.push(Vec(link_id, extra))
