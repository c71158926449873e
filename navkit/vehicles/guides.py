"""Plain paths toward one goal, which tell a search how far it has to go and which way.

A plain path is that of the same body if it could turn on the spot, so no drive is shorter. One is
searched for each small square that the search enters, and kept as the corners that it turns round.
"""

import cython

from navkit.geometry.arrays import VecList, zeroed
from navkit.geometry.hashing import hash_word
from navkit.geometry.records import FLAT, Position, Vec
from navkit.geometry.vectors import add, along, cross, distance, dot, left_of, scale, sub, unit
from navkit.map.query.path_search import PathSearch
from navkit.map.records import COMPLETE, NOWHERE, WORK_PER_QUERY, Location, SearchOptions
from navkit.native import INFINITY, Bool, f64, i32, kernel, reserve
from navkit.scheduler.budget import Budget
from navkit.vehicles.buckets import Buckets, place_digest, room_for
from navkit.vehicles.motions import is_free
from navkit.vehicles.records import (
    NO_INDEX,
    GuideCorner,
    GuideCornerArray,
    GuideSample,
    GuideSampleArray,
    Pose,
)
from navkit.vehicles.road import Road

MAX_SAMPLES = 50_000
MAX_CORNERS = 500_000
SAMPLES_PER_SQUARE = 4  # walls may part a square
SQUARE_IN_TURNS = 1.0  # a square's side, in turning radii; it is no less than a body's diameter
BEND_STEP = 0.6  # in body radii: points of a plain path that are nearer belong to one bend
WIDEST_BEND = -0.2  # the cosine of the most that one corner stands for
CORNER_GAP = 0.01  # in body radii: poses are this far outside the plain path


@kernel
class Guides:
    """The corners of each path follow each other in `corners`, and end with its goal."""

    road: Road
    search: PathSearch
    options: SearchOptions
    up: i32  # the map's vertical axis, or FLAT
    goal: Position
    corners: GuideCornerArray
    corner_count: i32
    samples: GuideSampleArray
    squares: Buckets  # an entry for each sample, with the same index
    is_searching: Bool  # for the latest sample
    end: Location  # of the path last read

    def __init__(self, road: Road) -> None:
        self.road, self.squares = road, Buckets(MAX_SAMPLES)
        self.corners, self.samples = zeroed("GuideCorner", 256), zeroed("GuideSample", 256)

    @kernel
    def aim_at(self, goal: Position) -> None:
        self.goal, self.is_searching = goal, False
        self.corner_count = self.squares.count = 0

    @kernel(inline=True)
    def is_full(self) -> Bool:
        return self.squares.count >= MAX_SAMPLES or self.corner_count >= MAX_CORNERS

    @kernel(inline=True)
    def is_goal(self, corner: i32) -> Bool:
        return is_free(self.corners[corner].outward)

    @kernel(inline=True)
    def _square(self) -> f64:
        return max(SQUARE_IN_TURNS * self.road.vehicle.turning_radius, 2 * self.road.vehicle.radius)

    @kernel
    def sample_near(self, location: Location, hint: i32) -> i32:
        """A sample that serves the location. If `is_searching`, `advance` has yet to fill it in.

        A new one that sees the corner `hint` heads for that, which saves a search, but may
        overlook a shorter way.
        """
        digest = place_digest(location.point, self._square(), self.road.floor_at(location))
        sample = self.squares.find(digest)
        for _ in range(SAMPLES_PER_SQUARE - 1):
            if sample == NO_INDEX or self._sees(location, self.samples[sample].location.point):
                break
            digest = hash_word(digest, 1)
            sample = self.squares.find(digest)
        if sample == NO_INDEX:
            sample = self.squares.find_or_add(digest)
            reserve(self.samples, room_for(sample + 1, MAX_SAMPLES))
            if hint != NO_INDEX and self._has_way_to(location, self.corners[hint].apex.point):
                self.samples[sample] = GuideSample(location, hint, 1)
                return sample
            self.samples[sample], self.is_searching = GuideSample(location, NO_INDEX, 0), True
            self.search.start_height = self.road.wall_query.footing(location).height
            self.search.begin_from(location, self.goal, self.options)
        return sample

    @kernel
    def rest_from(self, point: Vec, sample: i32) -> f64:
        """The estimated cost to the goal from a point that the sample serves."""
        if self.samples[sample].corner == NO_INDEX:
            return INFINITY
        corner = cython.address(self.corners[self.samples[sample].corner])
        return corner.rest + self.samples[sample].rate * distance(point, corner.apex.point)

    @kernel
    def advance(self, budget: Budget) -> Bool:
        """Work on the latest sample. Returns whether it is ready."""
        if not self.search.advance(budget) or budget.is_spent():
            return False
        budget.spend(WORK_PER_QUERY + self.search.router.points.count)
        self.is_searching = False
        if self.search.status == COMPLETE:
            sample = cython.address(self.samples[self.squares.count - 1])
            corner, cost = self.read_path(), self.search.router.cost
            while not self.is_goal(corner) and self._is_close(sample.location.point, corner):
                corner += 1
            gap = distance(sample.location.point, self.corners[corner].apex.point)
            rate = (cost - self.corners[corner].rest) / gap if gap > 0 else 0.0
            sample.corner = corner
            sample.rate = max(rate, self.road.least_rate) if self.road.has_costs else 1.0
        return True

    @kernel(inline=True)
    def _is_close(self, point: Vec, corner: i32) -> Bool:
        """Whether some of the point's square may lie beyond the corner."""
        return distance(point, self.corners[corner].apex.point) < self._square()

    @kernel(inline=True)
    def _sees(self, location: Location, point: Vec) -> Bool:
        if distance(location.point, point) < 2 * self.road.vehicle.radius:
            return True
        self.road.work += 2
        return self.road.wall_query.cast(location, point, 0).fraction == 1

    @kernel
    def _has_way_to(self, location: Location, point: Vec) -> Bool:
        if self.road.has_costs or self.road.floor_reach < INFINITY:
            return False
        self.road.work += self.road.work_along(distance(location.point, point))
        return (
            self.road.wall_query.cast(location, point, self.road.vehicle.radius / 2).fraction == 1
        )

    @kernel
    def read_path(self) -> i32:
        """Add the corners of the path that the search has found. Returns the first."""
        first_corner = self.corner_count
        self.end = self.search.start
        cost = 0.0
        first: i32 = 1
        for index in range(1, self.search.router.points.count):
            cost += self._walk_to(self.search.router.points.items[index])
            if index < self.search.router.points.count - 1 and not self._bend_goes_on(
                self.search.router.points, first, index
            ):
                self._add_corner(self._corner_of(self.search.router.points, first, index, cost))
                first = index + 1
        goal = Pose(self.end.point, Vec(0, 0))
        self._add_corner(GuideCorner(goal, goal, goal, Vec(0, 0), cost))
        for corner in range(first_corner, self.corner_count):
            self.corners[corner].rest = cost - self.corners[corner].rest
        return first_corner

    @kernel(inline=True)
    def _walk_to(self, point: Vec) -> f64:
        """Move `end` on, and return the cost. Its cell is found only if costs or floors need it."""
        start = self.end
        self.end = Location(point, NOWHERE)
        if start.cell == NOWHERE or not (self.road.has_costs or self.up != FLAT):
            return distance(start.point, point)
        self.end = self.road.wall_query.locate_at(
            self.road.wall_query.place_toward(start, point), start.point
        )
        return self.road.router.line_cost(start, point)

    @kernel(inline=True)
    def _add_corner(self, corner: GuideCorner) -> None:
        reserve(self.corners, room_for(self.corner_count + 1, MAX_CORNERS))
        self.corners[self.corner_count] = corner
        self.corner_count += 1

    @kernel(inline=True)
    def _bend_goes_on(self, points: VecList, first: i32, index: i32) -> Bool:
        """Whether the point after `index` is part of the bend that began at `first`."""
        step = sub(points.items[index + 1], points.items[index])
        longest = BEND_STEP * self.road.vehicle.radius
        if index + 2 >= points.count or dot(step, step) > longest * longest:
            return False
        entry = unit(sub(points.items[first], points.items[first - 1]))
        onward = unit(sub(points.items[index + 2], points.items[index + 1]))
        return cross(entry, step) * cross(step, onward) > 0 and dot(entry, onward) > WIDEST_BEND

    @kernel
    def _corner_of(self, points: VecList, first: i32, last: i32, cost: f64) -> GuideCorner:
        """The bend over those points. Its `rest` is as yet the cost from the start."""
        entry = unit(sub(points.items[first], points.items[first - 1]))
        onward = unit(sub(points.items[last + 1], points.items[last]))
        heading = unit(add(entry, onward))
        side = -1.0 if cross(entry, onward) > 0 else 1.0
        outward, apex = scale(left_of(heading), side), points.items[first]
        for index in range(first + 1, last + 1):
            if dot(sub(points.items[index], apex), outward) > 0:
                apex = points.items[index]
        gap = CORNER_GAP * self.road.vehicle.radius
        return GuideCorner(
            Pose(along(points.items[first], outward, gap), entry),
            Pose(along(apex, outward, gap), heading),
            Pose(along(points.items[last], outward, gap), onward),
            outward,
            cost - self.road.least_rate * distance(apex, points.items[last]),
        )
