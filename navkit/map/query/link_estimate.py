"""A lower bound on the cost between any point and one target, on a map that has links.

A straight line is no such bound where a teleporter costs less than the distance that it covers. So
the few links that cost least for their length are allowed for one by one, and the line is scaled
down to the rate of the next. Usually no other link beats a walk, and the line keeps its weight.
"""

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.extents import extent_distance
from navkit.geometry.records import Extent, Vec
from navkit.geometry.vectors import distance, segment_distance_squared
from navkit.map.link_table import LinkPrices
from navkit.map.records import MAX_SHORTCUTS, Shortcut, ShortcutArray
from navkit.native import INFINITY, Bool, f64, i32, kernel, sqrt

SHORTCUT_GAIN = 1.000001  # a link that gains less than this factor does so only by rounding


@kernel
class LinkEstimate:
    """Call `aim`, and then ask for the bounds."""

    target: Vec
    rate: f64  # the least that a unit of distance costs, by any means but the shortcuts
    shortcuts: ShortcutArray
    count: i32  # of the shortcuts

    def __init__(self) -> None:
        self.shortcuts = zeroed("Shortcut", 2 * MAX_SHORTCUTS)

    @kernel
    def aim(self, target: Vec, prices: LinkPrices, ground_rate: f64, is_outward: Bool) -> None:
        """The bounds are for trips to the target or, if `is_outward`, from it."""
        self.target, self.rate, self.count = target, min(ground_rate, prices.least_rate), 0
        for index in range(prices.shortcut_count):
            link = cython.address(prices.shortcuts[index])
            if SHORTCUT_GAIN * link.cost < self.rate * link.span:
                if link.two_way or not is_outward:
                    self._add(link.start.point, link.end.point, link.cost)
                if link.two_way or is_outward:
                    self._add(link.end.point, link.start.point, link.cost)
        while self._lower_totals():
            pass

    @kernel
    def _add(self, near: Vec, far: Vec, cost: f64) -> None:
        self.shortcuts[self.count] = Shortcut(near, far, cost, INFINITY)
        self.count += 1

    @kernel
    def _lower_totals(self) -> Bool:
        """One round of Bellman and Ford's algorithm. Returns whether it changed anything."""
        has_changed: Bool = False
        for index in range(self.count):
            total = self.shortcuts[index].cost + self.at(self.shortcuts[index].far)
            if total < self.shortcuts[index].total:
                self.shortcuts[index].total, has_changed = total, True
        return has_changed

    @kernel(inline=True)
    def at(self, point: Vec) -> f64:
        least = self.rate * distance(point, self.target)
        for index in range(self.count):
            shortcut = cython.address(self.shortcuts[index])
            least = min(least, self.rate * distance(point, shortcut.near) + shortcut.total)
        return least

    @kernel
    def within(self, extent: Extent) -> f64:
        """The least bound of any point of a box."""
        least = self.rate * extent_distance(extent, self.target)
        for index in range(self.count):
            shortcut = cython.address(self.shortcuts[index])
            least = min(least, self.rate * extent_distance(extent, shortcut.near) + shortcut.total)
        return least

    @kernel
    def by_shortcut_from(self, start: Vec, end: Vec) -> f64:
        """The least bound of any point of a segment, for trips that take a shortcut."""
        least = INFINITY
        for index in range(self.count):
            gap = sqrt(segment_distance_squared(start, end, self.shortcuts[index].near))
            least = min(least, self.rate * gap + self.shortcuts[index].total)
        return least
