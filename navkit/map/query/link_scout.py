"""The search that chooses among many links. Each kind of map supplies one."""

from navkit.geometry.arrays import IntList, zeroed
from navkit.map.query.link_access import LinkAccess
from navkit.map.query.link_estimate import LinkEstimate
from navkit.map.records import Arrival, ArrivalArray, Location, SearchOptions
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel, reserve
from navkit.search.best_first import BestFirst


@kernel
class LinkArrivals:
    """The cheapest walk to each way's entrance that a scout has found."""

    arrivals: ArrivalArray  # by way
    stamp: i64  # an arrival with another is from an earlier search

    def __init__(self) -> None:
        self.arrivals = zeroed("Arrival", 2)

    @kernel
    def clear(self, link_count: i32) -> None:
        reserve(self.arrivals, 2 * link_count)
        self.stamp += 1

    @kernel(inline=True)
    def cost(self, way: i32) -> f64:
        return self.arrivals[way].cost if self.arrivals[way].stamp == self.stamp else INFINITY

    @kernel(inline=True)
    def set(self, way: i32, cost: f64, origin: i32) -> None:
        self.arrivals[way] = Arrival(cost, self.stamp, origin, False)


@kernel
class LinkScout(BestFirst):
    """A search of the ground in which each link is one more edge, as in Detour.

    It meets only the links near its way, and its only result is which of them to take. The map's
    router then finds the walks between those. This base class finds nothing.
    """

    access: LinkAccess
    estimate: LinkEstimate  # of the cost to the goal
    ways: IntList  # the result, the last first; empty if there is none
    walk_slack: f64  # a walk may be this much shorter than the line between its ends

    def __init__(self, access: LinkAccess, estimate: LinkEstimate) -> None:
        BestFirst.__init__(self)
        self.access, self.estimate, self.ways = access, estimate, IntList(4)

    @kernel
    def few_ways(self) -> i32:
        """Among up to this many ways, it is quicker to let the router try the walks between."""
        return 0

    @kernel
    def walks_straight(self, options: SearchOptions) -> Bool:
        """Whether the router's walk is a straight line where that is the cheapest."""
        return True

    @kernel
    def is_exact(self, options: SearchOptions) -> Bool:
        """Whether it measures walks as the router does."""
        return True

    @kernel
    def begin(self, start: Location, goal: Location, options: SearchOptions, limit: f64) -> None:
        """Look for a way that costs less than `limit`. `estimate` must be aimed at the goal."""
        self.restart()
        self.ways.count = 0
