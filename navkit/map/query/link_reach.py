"""Finds the regions that links lead to from a start, with no search of the ground."""

from navkit.geometry.arrays import IntList, Marks, zeroed
from navkit.map.query.interfaces import Regions
from navkit.map.query.link_access import LinkAccess
from navkit.map.records import NO_WAY, NOWHERE, Location, ReachedRegion, ReachedRegionArray
from navkit.native import Bool, Ints, i32, kernel, reserve
from navkit.scheduler.budget import Budget, Task

LINKS_PER_WORK = 4
NO_REGION = -1


@kernel
class LinkReach(Task):
    """A breadth-first search whose nodes are regions, and whose edges are links.

    The ways are first sorted by `Regions.group_of`, so that a region need ask only about those of
    its own group. The work that is charged does not depend on the groups, or on the links' slots.
    """

    access: LinkAccess
    regions: Regions
    start: Location
    is_known: Bool  # whether the search has been made for that start
    placed: i32  # how many links have been placed
    reached: ReachedRegionArray  # the start's region first
    count: i32
    done: i32  # how many of those have had their links crossed
    groups: Ints  # by way: the group of its entrance
    next_ways: Ints  # by way: another of that group that has not been crossed, or NO_WAY
    is_in_use: Marks  # by group: whether the next two arrays hold for it
    first_ways: Ints  # by group: a way that has not been crossed, or NO_WAY
    last_regions: Ints  # by group: its last index in `reached`, or NO_REGION

    def __init__(self, access: LinkAccess, regions: Regions) -> None:
        self.access, self.regions, self.reached = access, regions, zeroed("ReachedRegion", 2)
        self.groups, self.next_ways, self.is_in_use = zeroed("i32", 2), zeroed("i32", 2), Marks(2)
        self.first_ways, self.last_regions = zeroed("i32", 2), zeroed("i32", 2)

    @kernel(inline=True)
    def reset(self, start: Location) -> None:
        self.start, self.is_known = start, False
        self.placed = self.count = self.done = 0

    @kernel
    def advance(self, budget: Budget) -> Bool:
        link_count = self.access.table.count
        while not self.is_known:
            if budget.is_spent():
                return False
            if self.placed < link_count:
                for slot in range(self.placed, min(self.placed + LINKS_PER_WORK, link_count)):
                    self.access.fitted_link(slot)
                self.placed += LINKS_PER_WORK
            elif self.count == 0:
                self._sort_ways()
                budget.spend(link_count // LINKS_PER_WORK)
            else:
                self._cross_links_of(self.done)
                self.done += 1
                self.is_known = self.done == self.count
                budget.read_clock()
            budget.spend(1)
        return True

    @kernel
    def _sort_ways(self) -> None:
        way_count = 2 * self.access.table.count
        reserve(self.groups, way_count)
        reserve(self.next_ways, way_count)
        self.is_in_use.clear()
        for way in range(way_count):
            if self.access.entrance(way).cell != NOWHERE:
                group = self.groups[way] = self._group_of(self.access.entrance(way))
                if way & 1 == 0 or self.access.table.records[way >> 1].two_way:
                    self.next_ways[way], self.first_ways[group] = self.first_ways[group], way
        self._reach(ReachedRegion(self.start, self._group_of(self.start), NO_WAY, NO_REGION, 0, 0))

    @kernel
    def _group_of(self, location: Location) -> i32:
        group = self.regions.group_of(location, self.access.radius)
        self.is_in_use.fit(group + 1)
        if not self.is_in_use.has(group):
            reserve(self.first_ways, group + 1)
            reserve(self.last_regions, group + 1)
            self.first_ways[group], self.last_regions[group] = NO_WAY, NO_REGION
            self.is_in_use.mark(group)
        return group

    @kernel
    def _cross_links_of(self, index: i32) -> None:
        region = self.reached[index]
        way, self.first_ways[region.group] = self.first_ways[region.group], NO_WAY
        while way != NO_WAY:
            following = self.next_ways[way]
            if self._are_connected(region.place, self.access.entrance(way)):
                landing, group = self.access.landing(way), self.groups[way ^ 1]
                self._reach(ReachedRegion(landing, group, way, index, region.depth + 1, 0))
            else:
                self.next_ways[way] = self.first_ways[region.group]
                self.first_ways[region.group] = way
            way = following

    @kernel(inline=True)
    def _are_connected(self, location: Location, other: Location) -> Bool:
        return self.regions.connected(location, other, self.access.radius)

    @kernel
    def _reach(self, arrival: ReachedRegion) -> None:
        """Add a region unless it is known. Of two ways to it in one round, the older counts."""
        index = self.last_regions[arrival.group]
        while index != NO_REGION:
            known = self.reached[index]
            if self._are_connected(known.place, arrival.place):
                if known.depth == arrival.depth and self._is_older(arrival.way, known.way):
                    self.reached[index].way, self.reached[index].origin = (
                        arrival.way,
                        arrival.origin,
                    )
                return
            index = known.previous
        reserve(self.reached, self.count + 1)
        arrival.previous = self.last_regions[arrival.group]
        self.reached[self.count], self.last_regions[arrival.group] = arrival, self.count
        self.count += 1

    @kernel(inline=True)
    def _is_older(self, way: i32, other: i32) -> Bool:
        return self.access.table.rank_of(way) < self.access.table.rank_of(other)

    @kernel
    def region_at(self, location: Location) -> i32:
        """The index in `reached` of the location's region, or NO_REGION."""
        for index in range(self.count):
            if self._are_connected(self.reached[index].place, location):
                return index
        return NO_REGION

    @kernel
    def list_ways_to(self, location: Location, ways: IntList) -> None:
        """List the fewest ways that lead there, the last first."""
        ways.count, index = 0, self.region_at(location)
        while index > 0:
            ways.push(self.reached[index].way)
            index = self.reached[index].origin
