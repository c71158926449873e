"""Finds a refuge: the nearest place where one agent can wait while another, its leader, passes.

The search is breadth first, over the places that the body reaches by sliding a stride at a time. It
therefore needs no knowledge of the map, and enters any gap that the body fits.
"""

import cython

from navkit.geometry.arrays import Marks, VecList, zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import (
    add,
    along,
    distance,
    distance_squared,
    left_of,
    nearest_on_segment,
    scale,
    sub,
    unit,
)
from navkit.map.backend import Backend
from navkit.map.query.path import Path
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import Location
from navkit.native import INFINITY, Bool, Ints, Pointer, f64, fabs, i32, i64, kernel
from navkit.steering.avoid.body_grid import BodyGrid
from navkit.steering.avoid.contacts import PILE_OVERLAP
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.avoid.right_of_way import is_firm_against
from navkit.steering.follow.side_paths import WALL_CONTACT, path_through, reverse_points
from navkit.steering.plan.route_ahead import RouteAhead
from navkit.steering.records import IMMOVABLE, NOBODY, WALKING_TIER, YIELDING, Body, LocationArray

# Lengths are in radii of the body that looks for a refuge.
REFUGE_STRIDE = 1.5
SAME_PLACE = 0.7  # places in one square of this size count as one
SQUARES_PER_SIDE: i64 = 128  # a power of two, after which the squares wrap round
MAX_PLACES = 128
NEIGHBORHOOD = 12.0  # bodies further away than this will have moved before it gets there
ROOM_TO_SHARE = 3.0  # this far from walls, a body that has a place already can be pushed aside
MIN_ASIDE = 0.3  # in sums of two radii: this far off a route, the other body may swerve past


@kernel
class RefugeSearch:
    """Trace the first two routes, call `begin`, and then `look_ahead` and maybe `look_behind`."""

    grid: BodyGrid
    nearby: Neighbors
    wall_query: WallQuery
    leader_route: RouteAhead
    pusher_route: RouteAhead  # if the pusher is not the leader, but yields to it too; else empty
    retreat: RouteAhead  # the way by which the pusher would back out; empty until `look_behind`
    radius: f64  # of the body that looks for a refuge
    pusher: i32  # the index of the body that pushed it
    must_come_back: Bool  # it has a goal, so it must not hide behind the leader's
    insists: Bool  # its leader does, so it may push standing bodies of higher priority
    is_backing_out: Bool  # the pusher is in a dead end, and cannot be pushed aside
    least_along: f64  # it goes no nearer to the leader than this far along that one's route
    places: LocationArray  # in the order in which they were reached; the first is the start
    parents: Ints
    count: i32
    squares: Marks  # those that hold a place
    furthest: i32  # the last place from which the search could have gone on, or NOBODY
    strides: i32  # how many have been tried since this was last set to 0

    def __init__(self, grid: BodyGrid) -> None:
        self.grid, self.nearby = grid, Neighbors(grid)
        self.leader_route, self.pusher_route, self.retreat = (
            RouteAhead(),
            RouteAhead(),
            RouteAhead(),
        )
        self.places = zeroed("Location", MAX_PLACES + 4)
        self.parents = zeroed("i32", MAX_PLACES + 4)
        self.squares = Marks(SQUARES_PER_SIDE * SQUARES_PER_SIDE)

    @kernel(gil=True)
    def begin(self, index: i32, pusher: i32, start: Location, wall_query: WallQuery) -> None:
        self.pusher, self.wall_query = pusher, wall_query
        self.radius, self.places[0] = self.grid.bodies[index].radius, start
        self.retreat.points.count, self.is_backing_out = 0, False
        self.strides += self.leader_route.points.count + self.pusher_route.points.count
        self.nearby.find_within(index, NEIGHBORHOOD * self.radius + self.grid.largest)
        nearest, room = (
            self.leader_route.nearest_to(start.point),
            self.leader_route.room_for(self.radius),
        )
        self.least_along = nearest.along - room if nearest.gap < 2 * room else -INFINITY

    @kernel
    def look_ahead(self) -> i32:
        """The nearest refuge on this side of the pusher, or else a place on the way to one.

        Returns NOBODY in a dead end.
        """
        refuge = self._flood(True, True)
        return self.furthest if refuge == NOBODY else refuge

    @kernel
    def look_behind(self) -> i32:
        """Like `look_ahead`, for a body that the pusher must first let out of a dead end.

        The pusher backs out by the way that leads furthest, so the refuge must be clear of that.
        """
        self._flood(False, False)
        self.retreat.radius, self.retreat.points.count = self.grid.bodies[self.pusher].radius, 0
        place = self.count - 1
        while place != NOBODY:
            self.retreat.points.push(self.places[place].point)
            place = self.parents[place]
        refuge = self._flood(False, True)
        return self.furthest if refuge == NOBODY else refuge

    @kernel
    def _flood(self, keeps_ahead: Bool, seeks_refuge: Bool) -> i32:
        self.squares.clear()
        self.squares.mark(self._square_at(self.places[0].point))
        self.count, self.parents[0], self.furthest = 1, NOBODY, NOBODY
        first_way = _way_nearest(left_of(self.grid.bodies[self.pusher].intent))  # all keep right
        place: i32 = 0
        while place < self.count < MAX_PLACES:
            for way in range(4):
                end = self._stride(place, (first_way + way) & 3)
                self.places[self.count], self.parents[self.count] = end, place
                if not self._may_stride(place, end.point, keeps_ahead):
                    continue
                if seeks_refuge and self._is_refuge(end):
                    return self.count
                if not self.squares.has(self._square_at(end.point)):
                    self.squares.mark(self._square_at(end.point))
                    self.count += 1
            place += 1
        if place < self.count:
            self.furthest = self.count - 1
        return NOBODY

    @kernel(inline=True)
    def _stride(self, place: i32, way: i32) -> Location:
        length = REFUGE_STRIDE * self.radius if way & 1 else -REFUGE_STRIDE * self.radius
        end = add(self.places[place].point, Vec(length, 0) if way & 2 else Vec(0, length))
        self.strides += 1
        return self.wall_query.slide(self.places[place], end, self.radius)

    @kernel(inline=True)
    def _square_at(self, point: Vec) -> i32:
        place = scale(sub(point, self.places[0].point), 1 / (SAME_PLACE * self.radius))
        column = cython.cast(i64, place.x + 4 * SQUARES_PER_SIDE + 0.5) & (SQUARES_PER_SIDE - 1)
        row = cython.cast(i64, place.y + 4 * SQUARES_PER_SIDE + 0.5) & (SQUARES_PER_SIDE - 1)
        return row * SQUARES_PER_SIDE + column

    @kernel
    def _may_stride(self, place: i32, end: Vec, keeps_ahead: Bool) -> Bool:
        """Where the leader's route is cut short, this also notes how far the search has come."""
        if (keeps_ahead and self._is_toward_leader(end)) or self._is_in_firm_body(end):
            return False
        start, pusher = self.places[place].point, self.grid.points[self.pusher]
        if self.is_backing_out and self._overlaps(
            nearest_on_segment(start, end, pusher), cython.address(self.grid.bodies[self.pusher])
        ):
            return False
        if not self.leader_route.crosses_end(self.places[place].point, end, self.radius):
            return True
        if self.leader_route.is_cut_short and self.pusher_route.points.count == 0:
            self.furthest = place if keeps_ahead else self.furthest
            return False
        return self.leader_route.is_cut_short or not self.must_come_back

    @kernel(inline=True)
    def _is_toward_leader(self, point: Vec) -> Bool:
        nearest = self.leader_route.nearest_to(point)
        return (
            (
                nearest.along < self.least_along
                and nearest.gap < self.leader_route.room_for(self.radius)
            )
            or self.leader_route.is_behind_start(point, self.radius)
            or self.pusher_route.is_behind_start(point, self.radius)
        )

    @kernel(inline=True)
    def _overlaps(self, point: Vec, other: Pointer[Body]) -> Bool:
        least = (1 - PILE_OVERLAP) * (self.radius + other.radius)
        return distance_squared(point, other.position) < least * least

    @kernel(inline=True)
    def _is_in_firm_body(self, point: Vec) -> Bool:
        for near in range(self.nearby.count):
            other = cython.address(self.grid.bodies[self.nearby.found[near]])
            is_firm: Bool = is_firm_against(other, cython.address(self.grid.bodies[self.pusher]))
            if self._overlaps(point, other) and (
                other.flags & IMMOVABLE or (is_firm and not self.insists)
            ):
                return True
        return False

    @kernel
    def _is_refuge(self, location: Location) -> Bool:
        if (
            self._obstructs(location, self.leader_route)
            or self._obstructs(location, self.pusher_route)
            or self._obstructs(location, self.retreat)
        ):
            return False
        for near in range(self.nearby.count):
            other = cython.address(self.grid.bodies[self.nearby.found[near]])
            is_staying: Bool = other.claim.tier != WALKING_TIER or other.flags & YIELDING != 0
            if is_staying and self._overlaps(location.point, other):
                return self.wall_query.fits(location, ROOM_TO_SHARE * self.radius)
        return True

    @kernel
    def _obstructs(self, location: Location, route: RouteAhead) -> Bool:
        """Whether a body here is on the route, and leaves no room to swerve past it."""
        point, nearest, room = (
            location.point,
            route.nearest_to(location.point),
            route.room_for(self.radius),
        )
        if nearest.gap >= room:
            return False
        to_ends = min(distance(point, route.points.items[0]), distance(point, route.last()))
        if nearest.gap < MIN_ASIDE * room or to_ends < room:
            return True
        across = unit(sub(nearest.point, point))
        abreast = self.wall_query.slide(location, along(point, across, room), 0)
        return not (
            distance(abreast.point, along(point, across, room)) <= self.wall_query.tolerance
            and self.wall_query.fits(abreast, route.radius)
            and self._is_lane(abreast, scale(left_of(across), room), route.radius)
        )

    @kernel
    def _is_lane(self, middle: Location, reach: Vec, radius: f64) -> Bool:
        """Whether a body can walk this far from the middle, in both directions."""
        return (
            self.wall_query.cast(middle, add(middle.point, reach), radius).fraction == 1
            and self.wall_query.cast(middle, sub(middle.point, reach), radius).fraction == 1
        )

    @kernel
    def is_abreast(self, refuge: i32) -> Bool:
        """Whether the refuge is in a lane beside the leader's, and so needs no waiting in."""
        place, room = self.places[refuge], self.leader_route.room_for(self.radius)
        across = unit(sub(self.leader_route.nearest_to(place.point).point, place.point))
        is_lane = self._is_lane(place, scale(left_of(across), 2 * room), WALL_CONTACT * self.radius)
        return is_lane and self._is_refuge(place)

    @kernel
    def has_immovable_near(self) -> Bool:
        for near in range(self.nearby.count):
            if self.grid.bodies[self.nearby.found[near]].flags & IMMOVABLE:
                return True
        return False

    @kernel(gil=True)
    def path_to(self, refuge: i32, points: VecList, backend: Backend) -> Path:
        """The way to a place that the search has returned, pulled tight. `points` is scratch."""
        bend, heights = refuge, []
        points.count = 0
        while bend != NOBODY:
            points.push(self.places[bend].point)
            heights.append(self.wall_query.footing(self.places[bend]).height)
            place = self.parents[bend]
            while place > 0 and self._sees(bend, self.parents[place]):
                place = self.parents[place]
            bend = place
        reverse_points(points)
        return path_through(points, heights[::-1], backend)

    @kernel
    def _sees(self, place: i32, other: i32) -> Bool:
        end, radius = self.places[other].point, WALL_CONTACT * self.radius
        return self.wall_query.cast(self.places[place], end, radius).fraction == 1


@kernel(inline=True)
def _way_nearest(direction: Vec) -> i32:
    """The number of the stride that points most nearly in this direction."""
    if fabs(direction.x) > fabs(direction.y):
        return 3 if direction.x > 0 else 2
    return 1 if direction.y > 0 else 0
