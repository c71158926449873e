"""Tries motions on the map: whether a vehicle can drive them, and what they cost."""

import cython

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Position, Vec
from navkit.geometry.sweeps import strip_around
from navkit.geometry.vectors import (
    distance,
    distance_squared,
    nearest_on_segment,
    segment_distance_squared,
)
from navkit.map.backend import Backend, QueryFilter
from navkit.map.query.interfaces import Router
from navkit.map.query.path_search import PathSearch
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, f64, fabs, i32, i64, kernel, reserve, sqrt
from navkit.vehicles.curves import MOTIONS_PER_CURVE, Curves, cost_in_gear
from navkit.vehicles.motions import ArcShape, bulge_of, gear_of, pose_after
from navkit.vehicles.records import FULL_TURN, NO_INDEX, PI, Disc, DiscArray, Motion, Pose, Vehicle
from navkit.vehicles.trigonometry import whole_below

MAX_PIECE_TURN = 0.55  # an arc is tested in pieces that turn by no more than this
GRAZE = 4.0  # in tolerances: a body may be this deep in a wall, as rounding leaves one that touches
CURVES_TO_TRY = 3  # between two poses
WORK_PER_PIECE = 3  # and a unit for each second wall, and for each length of the body
MAX_WORK_PER_PIECE = 64
WORK_PER_CURVES = 4  # for listing them; thrice that with a reverse gear
WAY_ON = 4.0  # in turning radii: a straight this long is taken to lead somewhere
WAYS_ON = 7  # how many directions to each side it is sought in


@kernel
class DiscList:
    items: DiscArray
    count: i32

    def __init__(self) -> None:
        self.items = zeroed("Disc", 64)

    @kernel
    def push(self, disc: Disc) -> None:
        reserve(self.items, self.count + 1)
        self.items[self.count] = disc
        self.count += 1

    @kernel
    def push_clear_of(self, start: Position, center: Position, radius: f64, rise: f64) -> None:
        """Push a disc, made smaller if it would hold the start. Floors are `rise` apart."""
        if fabs(center.height - start.height) <= rise:
            radius = min(radius, 0.9999 * distance(center.point, start.point))
        self.push(Disc(center.point, radius, center.height))


@kernel
class Road:
    """A vehicle on trial. `put` it somewhere, and each `drive` goes on from the one before."""

    vehicle: Vehicle
    wall_query: WallQuery
    router: Router  # prices lines
    has_costs: Bool  # some ground costs more than other ground
    least_rate: f64  # the least that a unit of length costs
    floor_reach: f64  # as in `Backend`; infinite unless floors are stacked
    bodies: DiscList  # in the way, besides the walls
    lane: DiscList  # where it may drive, but not end short of its goal
    curves: Curves
    arc: ArcShape
    location: Location  # this and the next two are where the vehicle has got to
    heading: Vec
    gear: f64
    cost: f64  # of the motions since `put`
    is_checked: Bool  # false while it drives motions that are known to be clear
    work: i64  # the units done since `take_work`

    def __init__(self) -> None:
        self.bodies, self.lane = DiscList(), DiscList()
        self.curves, self.arc = Curves(), ArcShape()

    @kernel(gil=True)
    def begin(self, search: PathSearch, query_filter: QueryFilter, vehicle: Vehicle) -> None:
        """Use the map of a search that was borrowed from that filter."""
        self.begin_unpriced(search.wall_query, query_filter.backend.own(), vehicle)
        self.router, self.has_costs = search.router, query_filter.area_cache is not None
        self.least_rate = min(query_filter.least, search.router.least_rate)

    @kernel(gil=True)
    def begin_unpriced(self, wall_query: WallQuery, backend: Backend, vehicle: Vehicle) -> None:
        """Only tell whether motions are clear: all ground costs 1."""
        self.wall_query, self.has_costs, self.least_rate = wall_query, False, 1
        self.vehicle = self.curves.vehicle = vehicle
        self.floor_reach = backend.floor_reach if backend.is_stacked else INFINITY
        self.bodies.count = self.lane.count = self.work = 0

    @kernel(gil=True)
    def end(self) -> None:
        self.wall_query, self.router = cython.cast(WallQuery, None), cython.cast(Router, None)

    @kernel(inline=True)
    def take_work(self) -> i64:
        work, self.work = self.work + 1, 0
        return work

    @kernel(inline=True)
    def work_along(self, length: f64) -> i64:
        """The units that it has taken to gather the walls along this length."""
        squares = whole_below(min(length / (2 * self.vehicle.radius), MAX_WORK_PER_PIECE))
        return WORK_PER_PIECE + squares + self.wall_query.walls.count // 2

    @kernel(inline=True)
    def put(self, location: Location, heading: Vec, gear: f64) -> None:
        self.location, self.heading, self.gear = location, heading, gear
        self.cost, self.is_checked = 0, True

    @kernel(inline=True)
    def pose(self) -> Pose:
        return Pose(self.location.point, self.heading)

    @kernel(inline=True)
    def height_at(self, location: Location) -> f64:
        """0 unless floors are stacked."""
        return self.wall_query.footing(location).height if self.floor_reach < INFINITY else 0.0

    @kernel(inline=True)
    def floor_at(self, location: Location) -> i64:
        """A number that differs between floors which lie over each other."""
        return whole_below(self.height_at(location) / self.floor_reach + 0.5)

    @kernel
    def is_at_height(self, height: f64) -> Bool:
        return fabs(self.height_at(self.location) - height) <= self.floor_reach / 2

    @kernel
    def drive(self, motion: Motion) -> Bool:
        """False if something is in the way. The vehicle is then somewhere along the motion."""
        if motion.length == 0:
            return True
        turn = fabs(motion.length * motion.curvature)
        pieces = turn / MAX_PIECE_TURN
        if self.floor_reach < INFINITY:  # the chords must not leave the ground either
            pieces = max(pieces, sqrt(4 * bulge_of(motion) / self.vehicle.radius))
        count = 1 + whole_below(pieces)
        for _ in range(count):
            if not self._drive_piece(Motion(motion.length / count, motion.curvature)):
                return False
        return True

    @kernel(inline=True)
    def find_curves(self, start: Pose, gear: f64, goal: Pose, limit: f64) -> f64:
        """List the curves that may cost less than `limit`. Returns the least that any can cost."""
        self.curves.find(start, gear, goal, limit / self.least_rate)
        self.work += WORK_PER_CURVES * (3 if self.vehicle.reverse_rate < INFINITY else 1)
        return self.curves.least() * self.least_rate

    @kernel(inline=True)
    def find_wide_curves(self, start: Pose, gear: f64, goal: Pose, limit: f64) -> f64:
        """Like `find_curves`, for ends that hug corners, which arcs tighter than the body cut."""
        self.curves.vehicle.turning_radius = max(self.vehicle.turning_radius, self.vehicle.radius)
        least = self.find_curves(start, gear, goal, limit)
        self.curves.vehicle.turning_radius = self.vehicle.turning_radius
        return least

    @kernel
    def drive_a_curve(self, start: Location, heading: Vec, limit: f64) -> i32:
        """Try the cheapest of the curves found. Returns one that is clear, or NO_INDEX."""
        longest = self.curves.least() + PI * self.vehicle.turning_radius
        for _ in range(CURVES_TO_TRY):
            if self.curves.least() > longest:
                break
            curve = self.curves.take()
            self.put(start, heading, self.curves.gear)
            if curve != NO_INDEX and self._drive_curve(curve) and self.cost < limit:
                return curve
        return NO_INDEX

    @kernel
    def room_at(self, location: Location, most: f64) -> f64:
        """How far the body is from the nearest wall, up to `most`. It is 0 among other bodies."""
        if self.bodies.count > 0:
            return 0
        self.work += WORK_PER_PIECE
        return self.wall_query.clearance(location, self.vehicle.radius + most) - self.vehicle.radius

    @kernel
    def has_way_on(self, location: Location, heading: Vec) -> Bool:
        """Whether a vehicle that stops here has room to drive off forward."""
        radius = self.vehicle.turning_radius
        for way in range(2 * WAYS_ON + 1):  # straight on, and then ever further to either side
            share = ((way + 1) // 2) / cython.cast(f64, WAYS_ON)
            curvature = (1.0 if way & 1 else -1.0) / radius
            self.put(location, heading, 0)
            if self.drive(Motion(share * share * PI * radius, curvature)):
                if self.drive(Motion(WAY_ON * radius, 0)):
                    return True
                self.put(location, heading, 0)
                if share == 1 and self.drive(Motion(FULL_TURN * radius, curvature)):
                    return True
        return False

    @kernel
    def is_off_lane(self, location: Location) -> Bool:
        height = self.height_at(location)
        self.work += self.lane.count // 16
        for index in range(self.lane.count):
            disc = self.lane.items[index]
            is_inside: Bool = (
                distance_squared(disc.center, location.point) < disc.radius * disc.radius
            )
            if is_inside and fabs(disc.height - height) <= self.floor_reach:
                return False
        return True

    @kernel(inline=True)
    def _drive_curve(self, curve: i32) -> Bool:
        part: i32 = 0
        while part < MOTIONS_PER_CURVE and self.drive(self.curves.motion(curve, part)):
            part += 1
        return part == MOTIONS_PER_CURVE

    @kernel
    def _drive_piece(self, piece: Motion) -> Bool:
        start = self.pose()
        end = pose_after(start, piece)
        if piece.curvature != 0:
            self.arc.lay(start, piece, end.point)
        if self.is_checked and self.bodies.count > 0 and self._meets_body(piece, end.point):
            return False
        is_clear = self._gather_is_clear(piece, end.point)
        self.work += self.work_along(fabs(piece.length))
        if not is_clear:
            return False
        cell = self.wall_query.gathered_cell(end.point)
        if cell == NOWHERE:
            return False
        ground_cost = fabs(piece.length)
        chord = distance(start.point, end.point)
        if self.has_costs and chord > 0:
            ground_cost *= self.router.line_cost(self.location, end.point) / chord
            self.work += WORK_PER_PIECE
        self.cost += cost_in_gear(self.vehicle, self.gear, piece.length, ground_cost)
        self.location, self.heading = Location(end.point, cell), end.heading
        self.gear = gear_of(piece.length)
        return True

    @kernel(inline=True)
    def _gather_is_clear(self, piece: Motion, end: Vec) -> Bool:
        """Gather the ground along a piece, and return whether its walls leave room."""
        start, bulge = self.location, bulge_of(piece)
        reach = self.vehicle.radius - GRAZE * self.wall_query.tolerance
        if not self.is_checked:
            self.wall_query.gather(start.cell, strip_around(start.point, end, bulge + reach / 64))
            return True
        if piece.curvature == 0:
            return self.wall_query.cast(start, end, reach).fraction == 1
        self.wall_query.gather(start.cell, strip_around(start.point, end, bulge + reach))
        for index in range(self.wall_query.walls.count):
            wall = cython.address(self.wall_query.walls.items[index])
            if self.arc.is_within(reach, wall.start, wall.end):
                # The wall may be another floor's, which only these two queries can tell.
                return (
                    self.floor_reach < INFINITY
                    and self.wall_query.fits(start, reach + bulge)
                    and self.wall_query.cast(start, end, reach + bulge).fraction == 1
                )
        return True

    @kernel
    def _meets_body(self, piece: Motion, end: Vec) -> Bool:
        start, bulge = self.location.point, bulge_of(piece)
        self.work += self.bodies.count // 16
        for index in range(self.bodies.count):
            disc = self.bodies.items[index]
            reach = disc.radius + bulge
            if segment_distance_squared(start, end, disc.center) >= reach * reach:
                continue
            if piece.curvature != 0 and self.arc.distance_to(disc.center) >= disc.radius:
                continue
            if self.floor_reach == INFINITY or self._passes_at_height(end, disc):
                return True
        return False

    @kernel
    def _passes_at_height(self, end: Vec, disc: Disc) -> Bool:
        beside = nearest_on_segment(self.location.point, end, disc.center)
        height = self.wall_query.place_toward(self.location, beside).height
        return fabs(height - disc.height) <= self.floor_reach
