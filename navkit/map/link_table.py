"""The links of one map as they are now, and what they cost under each table of `costs`.

Each enabled link has a slot. A *way* is one direction of a link: twice its slot, plus 1 for the
direction from its end to its start. Slots depend on the order of past changes, so whatever can
affect a result goes by the links' ids.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from navkit.geometry.arguments import AreaCosts
from navkit.geometry.arrays import zeroed
from navkit.geometry.extents import extent_grown
from navkit.geometry.positions import as_position
from navkit.geometry.records import Extent, Vec
from navkit.geometry.spatial.quadtree import Quadtree
from navkit.geometry.vectors import distance
from navkit.map.edit.footprints import Bounds
from navkit.map.links import Link, LinkState, state_of
from navkit.map.records import MAX_SHORTCUTS, LinkRecord, LinkRecordArray
from navkit.native import INFINITY, Bool, Floats, f64, i32, i64, kernel, reserve

# An entrance is indexed as a box this share of the map wide, which keeps the quadtree shallow.
ENTRANCE_SHARE = 0.004
MAX_CACHED_PRICES = 256


@kernel
class LinkPrices:
    """The links' costs under one table of `costs`, until a link changes."""

    serial: i64  # tells it from all other prices of this map
    factors: Floats  # by the number of a name: what it multiplies a link's cost by
    # The links that cost least for the distance that they cover, in that order, at these prices.
    shortcuts: LinkRecordArray
    shortcut_count: i32
    least_rate: f64  # the least that any other link costs for a unit of distance
    least_cost: f64  # of any link

    def __init__(self, table: LinkTable, costs: AreaCosts) -> None:
        self.serial, self.factors = table.next_serial(), np.ones(len(table.name_numbers) + 1)
        for name, factor in costs.items():
            if name in table.name_numbers:
                self.factors[table.name_numbers[name]] = factor
        self.shortcuts, self.least_rate = zeroed("LinkRecord", MAX_SHORTCUTS + 1), INFINITY
        self.least_cost = INFINITY
        for slot in range(table.count):
            link = table.records[slot]
            link.cost = self.price_of(link)
            self.least_cost = min(self.least_cost, link.cost)
            self._rank(link)

    @kernel(inline=True)
    def price_of(self, link: LinkRecord) -> f64:
        factor = self.factors[link.name] if link.name < self.factors.shape[0] else 1.0
        return INFINITY if factor == INFINITY else factor * link.cost

    @kernel
    def _rank(self, link: LinkRecord) -> None:
        """Sort the link in among the shortcuts. One too many drops off their end."""
        if link.span == 0 or _rate_of(link) >= self.least_rate:
            return
        place = self.shortcut_count
        while place > 0 and _is_quicker(link, self.shortcuts[place - 1]):
            self.shortcuts[place] = self.shortcuts[place - 1]
            place -= 1
        self.shortcuts[place] = link
        if self.shortcut_count < MAX_SHORTCUTS:
            self.shortcut_count += 1
        else:
            self.least_rate = min(self.least_rate, _rate_of(self.shortcuts[MAX_SHORTCUTS]))


@kernel(inline=True)
def _rate_of(link: LinkRecord) -> f64:
    return link.cost / link.span


@kernel(inline=True)
def _is_quicker(link: LinkRecord, other: LinkRecord) -> Bool:
    rate, other_rate = _rate_of(link), _rate_of(other)
    return rate < other_rate or (rate == other_rate and link.id < other.id)


@kernel
class LinkTable:
    """Holds every link, and indexes the enabled ones. It is iterated in the order of their ids."""

    up: i32  # the axis of height in the links' points
    by_id: dict[int, Link]  # enabled or not
    slots: dict[int, int]  # of the enabled ones, by id
    records: LinkRecordArray  # by slot
    count: i32  # of slots in use
    way_count: i32
    entrances: Quadtree  # of the ways
    margin: f64  # how far an entrance's box reaches beyond it
    name_numbers: dict[str, int]  # from 1, for every name that an enabled link has had
    listed: list[Link] | None  # the cached result of `enabled_links`, or None
    cached_prices: dict[object, LinkPrices]
    last_serial: i64
    change_count: i64

    def __init__(self) -> None:
        self.by_id, self.slots, self.name_numbers, self.cached_prices = {}, {}, {}, {}
        self.records = zeroed("LinkRecord", 2)

    def set_frame(self, bounds: Bounds, up: i32) -> None:
        """Call it once, before any link is added. Most links should lie within the bounds."""
        self.entrances, self.up = Quadtree(bounds), up
        self.margin = ENTRANCE_SHARE * self.entrances.quads[0].half

    def __len__(self) -> int:
        return len(self.by_id)

    def __iter__(self) -> Iterator[Link]:
        return iter([self.by_id[id] for id in sorted(self.by_id)])

    def find(self, id: int) -> Link | None:
        return self.by_id.get(id)

    @kernel(gil=True)
    def link_of(self, way: i32) -> Link:
        return self.by_id[self.records[way >> 1].id]

    @kernel(inline=True)
    def entrance_of(self, way: i32) -> Vec:
        """As the game gave it."""
        return self.records[way >> 1].end.point if way & 1 else self.records[way >> 1].start.point

    @kernel(inline=True)
    def rank_of(self, way: i32) -> i64:
        """A number that puts ways in an order which does not depend on their slots."""
        return 2 * self.records[way >> 1].id + (way & 1)

    @kernel(public=True)
    def enabled_links(self) -> list[Link]:
        """In order of id. It is the same list until a link changes, and must not be changed."""
        if self.listed is None:
            self.listed = [self.by_id[id] for id in sorted(self.slots)]
        return self.listed

    @kernel(gil=True)
    def prices(self, costs: AreaCosts | None) -> LinkPrices:
        """`costs` must have been checked."""
        key = tuple(costs.items()) if costs else None
        prices = self.cached_prices.get(key)
        if prices is None:
            if len(self.cached_prices) >= MAX_CACHED_PRICES:
                self.cached_prices.clear()
            prices = self.cached_prices[key] = LinkPrices(self, costs or {})
        return prices

    @kernel(gil=True)
    def next_serial(self) -> i64:
        self.last_serial += 1
        return self.last_serial

    def swap(self, link: Link, state: LinkState | None) -> LinkState | None:
        """Give the link that state, or with None take it out. Returns the state that it had."""
        before = state_of(link) if link.id in self.by_id else None
        values = {} if state is None else state._asdict()
        self.listed = None
        self.change_count += 1
        self.cached_prices.clear()
        if state is not None and state.enabled:
            if link.id not in self.slots:
                self._insert(link)
            self.records[self.slots[link.id]].cost = state.cost
        elif link.id in self.slots:
            self._remove(self.slots.pop(link.id))
        if state is None:
            self.by_id.pop(link.id, None)
        else:
            self.by_id[link.id] = link
        vars(link).update(values)
        return before

    @kernel(gil=True)
    def _insert(self, link: Link) -> None:
        start, end = (
            as_position(link.start, "start", self.up),
            as_position(link.end, "end", self.up),
        )
        name: i32 = 0
        if link.name is not None:
            name = self.name_numbers.setdefault(link.name, len(self.name_numbers) + 1)
        reserve(self.records, self.count + 1)
        span = distance(start.point, end.point)
        self.records[self.count] = LinkRecord(start, end, span, 0, link.id, name, link.two_way)
        self._index(self.count)
        self.slots[link.id] = self.count
        self.count += 1

    @kernel(gil=True)
    def _remove(self, slot: i32) -> None:
        """The last link takes over the slot."""
        self._unindex(slot)
        self.count -= 1
        if slot < self.count:
            self._unindex(self.count)
            self.records[slot] = self.records[self.count]
            self.slots[self.records[slot].id] = slot
            self._index(slot)

    @kernel(gil=True)
    def _index(self, slot: i32) -> None:
        self._index_way(2 * slot)
        try:
            if self.records[slot].two_way:
                self._index_way(2 * slot + 1)
        except MemoryError:
            self.entrances.remove(2 * slot)
            raise
        self.way_count += 1 + self.records[slot].two_way

    @kernel(gil=True)
    def _index_way(self, way: i32) -> None:
        point = self.entrance_of(way)
        self.entrances.insert(way, extent_grown(Extent(point, point), self.margin))

    @kernel
    def _unindex(self, slot: i32) -> None:
        for way in range(2 * slot, 2 * slot + 1 + self.records[slot].two_way):
            self.entrances.remove(way)
            self.way_count -= 1
