"""The parts of a path search that each kind of map supplies."""

from typing import Any

from navkit.geometry.arrays import IntList, VecList
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance
from navkit.map.records import NOWHERE, Location, SearchOptions
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel
from navkit.scheduler.budget import Task
from navkit.search.best_first import BestFirst


@kernel(inline=True)
def plain_options(radius: f64, algorithm: i32, partial: Bool, takes_links: Bool) -> SearchOptions:
    return SearchOptions(radius, 1, algorithm, partial, takes_links, 0, False, False)


@kernel
class Regions:
    @kernel(gil=True)
    def expect(self, radius: f64) -> None:
        """Get ready for threads without the GIL to ask about this radius."""

    @kernel
    def connected(self, cell: i32, other: i32, radius: f64) -> Bool:
        """Whether a body can get from one cell to the other, answered without a search."""
        return False

    @kernel
    def least_line(self, location: Location, other: Location) -> f64:
        """How long a path between them would be with no wall in the way."""
        return distance(location.point, other.point)

    @kernel
    def least_walk(self, location: Location, other: Location, radius: f64) -> f64:
        """A lower bound, with no search. It is infinite if either is NOWHERE or they are apart."""
        return INFINITY


@kernel
class NearestSearch(BestFirst):
    """Looks for a place where a body fits."""

    origin: Location
    radius: f64
    found: Location
    height: f64  # of the origin, for a search in a straight line
    keeps_floor: Bool  # such a search takes another floor only as a last resort
    homes: IntList  # if there are any, a search in a straight line keeps to their regions

    def __init__(self) -> None:
        BestFirst.__init__(self)
        self.homes = IntList()

    @kernel
    def begin(self, origin: Location, radius: f64) -> None:
        self.restart()
        self.origin = origin
        self.radius = radius
        self.found = Location(origin.point, NOWHERE)

    @kernel(inline=True)
    def is_at_home(self, regions: Regions, cell: i32) -> Bool:
        for index in range(self.homes.count):
            if regions.connected(self.homes.items[index], cell, self.radius):
                return True
        return self.homes.count == 0


@kernel
class Router(Task):
    """Finds the walk between two places that are known to be connected."""

    points: VecList
    cells: IntList
    cost: f64
    expanded: i64
    least_rate: f64  # no unit of length costs less
    is_stale: Bool  # an edit that was since undone has spoilt the search, which must start over

    def __init__(self) -> None:
        self.least_rate = 1
        self.points = VecList()
        self.cells = IntList()

    @kernel
    def begin(self, start: Location, goal: Location, options: SearchOptions) -> None:
        pass

    @kernel(gil=True)
    def set_filter(self, query_filter: Any) -> None:
        """Set the `QueryFilter` of the searches that follow."""

    @kernel
    def tighten(self, weight: f64) -> Bool:
        """Go on from a finished search at a lower weight. False if it has to start over."""
        return False

    @kernel
    def line_cost(self, start: Location, end: Vec) -> f64:
        """What it costs to walk a straight line that crosses no wall."""
        return distance(start.point, end)
