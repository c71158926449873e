"""The parts of a path search that each kind of map supplies.

`PathSearch` is written once, against these three classes and `WallQuery`. The base classes here
describe a map with no ground. Meshes and grids override their methods.
"""

from navkit.geometry.arrays import IntList, VecList, zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance
from navkit.map.records import NOWHERE, Location, LocationArray, SearchOptions
from navkit.native import INFINITY, Bool, f64, i32, i64, kernel, reserve
from navkit.scheduler.budget import Budget, Task
from navkit.search.best_first import BestFirst

MAX_EQUALS = 16


@kernel(inline=True)
def plain_options(radius: f64, algorithm: i32, partial: Bool, takes_links: Bool) -> SearchOptions:
    """Options with a weight of 1, the default heuristic and no smoothing."""
    return SearchOptions(radius, 1, algorithm, partial, takes_links, 0, False, False)


@kernel
class Regions:
    """Connectivity and lower bounds on distance, which a map answers without a search."""

    @kernel
    def learn(self, location: Location, other: Location, radius: f64, budget: Budget) -> Bool:
        """Do in slices what `connected` would have to. It obeys the clock, and spends no work."""
        return True

    @kernel
    def connected(self, location: Location, other: Location, radius: f64) -> Bool:
        """Whether a body of that radius can walk from one place on the ground to the other."""
        return False

    @kernel
    def group_of(self, location: Location, radius: f64) -> i32:
        """A small number from 0 up that is the same for connected places, until the next query.

        It only saves questions, so any number of regions may share one.
        """
        return 0

    @kernel
    def least_line(self, location: Location, other: Location) -> f64:
        """How long a path between the two would be with no wall in the way."""
        return distance(location.point, other.point)

    @kernel
    def walk_bound(self, location: Location, other: Location) -> f64:
        """A lower bound on the walk between two places on the ground, if they are connected."""
        return self.least_line(location, other)

    @kernel
    def least_walk(self, location: Location, other: Location, radius: f64) -> f64:
        """A lower bound on the walk. Infinite if either is NOWHERE or they are not connected."""
        return INFINITY


@kernel
class LocationList:
    items: LocationArray
    count: i32

    def __init__(self) -> None:
        self.items = zeroed("Location", 4)

    @kernel
    def push(self, item: Location) -> None:
        reserve(self.items, self.count + 1)
        self.items[self.count] = item
        self.count += 1


@kernel
class NearestSearch(BestFirst):
    """Finds the location nearest to an origin at which a body fits.

    Each map has two: one measures by walking round walls, and the other in a straight line.
    """

    origin: Location
    radius: f64  # of the body
    found: Location  # the best so far; its cell is NOWHERE until there is one
    gap: f64  # how far that is
    margin: f64  # 0, unless set after `begin`: gaps that differ by less are equal
    equals: LocationList  # those that are as near as `found`, with it
    height: f64  # of the origin; only for a search in a straight line
    keeps_floor: Bool  # such a search then takes another floor only as a last resort
    homes: LocationList  # if there are any, such a search keeps to their regions
    clock: Budget  # it has no deadline, unless one is set after `begin`
    # A home and a place whose regions there was no time to compare. The search is then void.
    undecided_home: Location
    undecided: Location
    is_in_plan: Bool  # whether it measures in the plan, and keeps between the next two heights
    lowest: f64
    highest: f64

    def __init__(self) -> None:
        BestFirst.__init__(self)
        self.homes, self.equals = LocationList(), LocationList()
        self.clock = Budget()

    @kernel
    def begin(self, origin: Location, radius: f64) -> None:
        self.restart()
        self.origin = origin
        self.radius, self.is_in_plan = radius, False
        self.found, self.gap, self.margin = Location(origin.point, NOWHERE), INFINITY, 0
        self.equals.count, self.undecided.cell = 0, NOWHERE
        self.clock.deadline, self.clock.work_left = INFINITY, 1

    @kernel(inline=True)
    def offer(self, location: Location, gap: f64) -> None:
        """Keep a location where the body fits, if none is nearer."""
        if gap >= self.best:
            return
        if gap < self.gap - self.margin:
            self.equals.count = 0
        if self.equals.count < MAX_EQUALS:
            self.equals.push(location)
        if gap < self.gap:
            self.found, self.gap, self.best = location, gap, gap + self.margin

    @kernel(inline=True)
    def keep_between(self, lowest: f64, highest: f64) -> None:
        """After `begin`: take only ground above `lowest` and up to `highest`, however far up."""
        self.is_in_plan, self.lowest, self.highest = True, lowest, highest

    @kernel(inline=True)
    def is_at_home(self, regions: Regions, location: Location) -> Bool:
        """Whether the body can walk there from one of `homes`, or there are none."""
        for index in range(self.homes.count):
            home = self.homes.items[index]
            if self.undecided.cell != NOWHERE:
                return False
            if not regions.learn(home, location, self.radius, self.clock):
                self.undecided_home, self.undecided = home, location
            elif regions.connected(home, location, self.radius):
                return True
        return self.homes.count == 0


@kernel
class Router(Task):
    """Finds the walk between two locations that are known to be connected.

    This is where a map runs its own algorithms, such as Polyanya, A* or JPS. Call `begin`, then
    `advance` until it returns true, and read the result from the fields.
    """

    points: VecList  # the result: both ends and every bend
    cells: IntList  # the cells that it crosses, if the algorithm keeps them
    cost: f64  # its length, with each part multiplied by the cost of its ground
    expanded: i64  # the number of nodes expanded
    least_rate: f64  # the least that a unit of length costs under the present filter
    is_stale: Bool  # an edit that was since undone has spoilt the search, which must start over

    def __init__(self) -> None:
        self.least_rate = 1
        self.points = VecList()
        self.cells = IntList()

    @kernel
    def begin(self, start: Location, goal: Location, options: SearchOptions) -> None:
        pass

    @kernel(gil=True)
    def set_filter(self, query_filter: object) -> None:
        """Use this `QueryFilter` in the searches that follow. With None, all ground costs 1."""

    @kernel
    def tighten(self, weight: f64) -> Bool:
        """Resume a finished search at a lower weight (ARA*). False if it has to start over."""
        return False

    @kernel
    def line_cost(self, start: Location, end: Vec) -> f64:
        """What it costs to walk a straight line that crosses no wall."""
        return distance(start.point, end)
