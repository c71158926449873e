"""Improves a route that the search has found: cuts its kinks short, and widens its bends."""

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import distance
from navkit.map.records import Location
from navkit.native import Bool, f64, fabs, i32, kernel, reserve
from navkit.scheduler.budget import Budget, Task
from navkit.vehicles.motions import MotionList, gear_of
from navkit.vehicles.records import NO_INDEX, Motion, Pose, RouteStop, RouteStopArray
from navkit.vehicles.road import Road
from navkit.vehicles.tree import BestRoute
from navkit.vehicles.trigonometry import direction_at, whole_below

TRACING = 0  # The stages.
SHORTENING = 1
WIDENING = 2
POLISHED = 3

# Lengths are in turning radii.
STOP_SPACING = 0.8  # arcs have a stop at least this often
LONGEST_SHORTCUT = 16  # in stops
MIN_SAVING = 0.01  # of a shortcut
SAVING_TO_REPEAT = 0.004  # the share of the cost that a pass must save, to be followed by another
SHARPEST_WIDENED = 2.0  # in radians
MIN_WIDENING = 1.25  # of a bend's radius
WIDENING_COST = 1.01  # a wider bend may cost this many times as much


@kernel
class Polish(Task):
    """Each pass reads the route as `stops`, and writes it anew."""

    road: Road
    route: BestRoute
    written: MotionList  # the route's own
    start: Location
    gear: f64  # at the start
    has_free_end: Bool  # the route may end with any heading
    passes_left: i32  # of shortening
    stage: i32
    stops: RouteStopArray  # the last is the end of the route
    count: i32
    index: i32  # of the motion or the stop in hand
    run: f64  # while widening: the signed length of the straight that leads to that stop

    def __init__(self, road: Road, route: BestRoute) -> None:
        self.road, self.route, self.written = road, route, route.motions
        self.stops = zeroed("RouteStop", 256)

    @kernel
    def begin(self, start: Location, gear: f64, has_free_end: Bool, passes: i32) -> None:
        self.start, self.gear, self.has_free_end = start, gear, has_free_end
        self.passes_left = passes
        self._begin_pass()

    @kernel
    def advance(self, budget: Budget) -> Bool:
        while self.stage != POLISHED:
            if budget.is_spent():
                return False
            if self.stage == TRACING:
                self._trace()
            elif self.stage == SHORTENING:
                self._shorten()
            else:
                self._widen()
            budget.spend(self.road.take_work())
        return True

    @kernel
    def _begin_pass(self) -> None:
        count, self.written.count = self.written.count, 0
        for index in range(count):
            self.written.join(self.written.items[index])
        vehicle = self.road.vehicle
        is_wanted: Bool = self.passes_left > 0 or vehicle.easy_radius > vehicle.turning_radius
        self.stage = TRACING if is_wanted else POLISHED
        self.count = self.index = 0
        self.road.put(self.start, self.route.heading, self.gear)

    @kernel
    def _trace(self) -> None:
        """Drive one motion, and note where it leads."""
        self.road.is_checked = False
        if self.index == self.written.count:
            self._add_stop(Motion(0, 0))
            self.stage = SHORTENING if self.passes_left > 0 else WIDENING
            self.index = self.written.count = 0
            self.run, self.route.cost = 0, self.road.cost
            return
        motion = self.written.items[self.index]
        turn = fabs(motion.length * motion.curvature)
        parts = 1 + whole_below(turn / STOP_SPACING) if self.passes_left > 0 else 1
        for _ in range(parts):
            part = Motion(motion.length / parts, motion.curvature)
            self._add_stop(part)
            if not self.road.drive(part):  # only rounding leads here
                self.stage = POLISHED
        self.index += 1

    @kernel(inline=True)
    def _add_stop(self, motion: Motion) -> None:
        reserve(self.stops, self.count + 1)
        self.stops[self.count] = RouteStop(
            self.road.location, self.road.heading, motion, self.road.cost
        )
        self.count += 1

    @kernel(inline=True)
    def _gear_so_far(self) -> f64:
        count = self.written.count
        return gear_of(self.written.items[count - 1].length) if count > 0 else self.gear

    @kernel
    def _shorten(self) -> None:
        """Go on from the stop in hand by the longest shortcut, or else by its own motion."""
        last = self.count - 1
        if self.index == last:
            is_gaining: Bool = self.route.cost < (1 - SAVING_TO_REPEAT) * self.stops[last].cost
            self.passes_left = self.passes_left - 1 if is_gaining else 0
            self._begin_pass()
            return
        span = min(LONGEST_SHORTCUT, last - self.index)
        while span >= 2:
            if self._cut_to(self.index + span):
                self.index += span
                return
            span = 3 * span // 4
        self.written.push(self.stops[self.index].motion)
        self.index += 1

    @kernel
    def _cut_to(self, index: i32) -> Bool:
        first, last = self.stops[self.index], self.stops[index]
        cost = last.cost - first.cost
        limit = cost - MIN_SAVING * self.road.vehicle.turning_radius * self.road.least_rate
        if limit <= self.road.least_rate * distance(first.location.point, last.location.point):
            return False
        is_free_end: Bool = self.has_free_end and index == self.count - 1
        target = Pose(last.location.point, Vec(0, 0) if is_free_end else last.heading)
        self.road.find_curves(
            Pose(first.location.point, first.heading), self._gear_so_far(), target, limit
        )
        curve = self.road.drive_a_curve(first.location, first.heading, limit)
        if curve == NO_INDEX or not self.road.is_at_height(self.road.height_at(last.location)):
            return False
        adds_cusp: Bool = (
            self.road.gear * last.motion.length
            < 0
            < self.stops[index - 1].motion.length * last.motion.length
        )
        if adds_cusp and self.road.cost + self.road.vehicle.cusp_cost >= limit:
            return False
        self.road.curves.copy(curve, self.written)
        self.route.cost -= cost - self.road.cost
        return True

    @kernel
    def _widen(self) -> None:
        """Write the motion in hand. A bend between two straights takes what it can of both."""
        index, motion = self.index, self.stops[self.index].motion
        self.index += 1
        if index == self.count - 1:
            self.written.join(Motion(self.run, 0))
            self.stage = POLISHED
        elif motion.curvature == 0 and self.run * motion.length >= 0:
            self.run += motion.length
        elif motion.curvature == 0 or not self._widen_bend(index):
            self.written.join(Motion(self.run, 0))
            self.written.join(motion)
            self.run = 0

    @kernel
    def _widen_bend(self, index: i32) -> Bool:
        bend, after = self.stops[index].motion, self.stops[index + 1].motion
        gear, turn = gear_of(bend.length), fabs(bend.length * bend.curvature)
        if after.curvature != 0 or turn > SHARPEST_WIDENED or gear != gear_of(after.length):
            return False
        half_turn = direction_at(turn / 2)
        tangent, tight = half_turn.y / half_turn.x, fabs(1 / bend.curvature)
        is_last: Bool = index + 3 >= self.count
        room = min(self.run * gear, fabs(after.length) * (1.0 if is_last else 0.5))
        radius = min(self.road.vehicle.easy_radius, tight + room / tangent)
        while radius > MIN_WIDENING * tight:
            taken = gear * min((radius - tight) * tangent, room)
            wider = Motion(gear * turn * radius, bend.curvature * tight / radius)
            if self._is_clear(index, taken, wider):
                self.written.join(Motion(self.run - taken, 0))
                self.written.join(wider)
                self.stops[index + 1].motion.length -= taken
                self.run = 0
                return True
            radius = (radius + tight) / 2
        return False

    @kernel
    def _is_clear(self, index: i32, taken: f64, wider: Motion) -> Bool:
        """Whether the vehicle can drive the wider bend, from that far before the stop."""
        stop = self.stops[index]
        self.road.put(stop.location, stop.heading, 0)
        self.road.is_checked = False
        if not self.road.drive(Motion(-taken, 0)):
            return False
        self.road.put(self.road.location, stop.heading, 0)
        rate = (self.stops[index + 1].cost - stop.cost) / fabs(stop.motion.length)
        return self.road.drive(wider) and self.road.cost <= WIDENING_COST * rate * fabs(
            wider.length
        )
