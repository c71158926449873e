"""The shortest ways from one pose to another, where no wall is near.

Driving forward, the shortest is one of six sequences of arcs and a line (Dubins, 1957). With a
reverse gear it is one of 48 (Reeds and Shepp, 1990). All are found in one way here. A curve begins
on a tightest circle of the start, and ends on one of the goal. The distance between their centres
fixes the middle of the curve. The first arc then swings that middle round until it fits, and the
last arc makes up the heading.

The work is done in the start's frame with a turning radius of 1, for curves that begin to the left
and drive their middle forward. The others are mirror images of those.
"""

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import dot, scale, sub
from navkit.native import INFINITY, Bool, Floats, f64, fabs, i32, kernel, sqrt
from navkit.vehicles.motions import MotionList, gear_of, is_free
from navkit.vehicles.records import (
    BACKWARD,
    FORWARD,
    FULL_TURN,
    NO_INDEX,
    PI,
    QUARTER_TURN,
    Motion,
    MotionArray,
    Pose,
    Vehicle,
)
from navkit.vehicles.trigonometry import angle_of, seen_along, sine_from, within_full_turn

MAX_CURVES = 48
MOTIONS_PER_CURVE = 5
TOUCHING = 1e-10  # in turning radii: circles that miss each other by this much still touch


@kernel
class Curves:
    """Call `find`, and then `take` the curves one by one, the cheapest first."""

    vehicle: Vehicle
    motions: MotionArray  # MOTIONS_PER_CURVE for each curve; some have no length
    costs: Floats  # of each curve; infinite once it has been taken
    count: i32
    limit: f64  # curves that cost this much are left out
    gear: f64  # at the start
    side: f64  # 1 while the first arc is to the left, and -1 for the mirror image
    turn: f64  # the angle from the start's heading to the goal's
    bearing: f64  # the angle from the first circle's centre to the last one's
    last_side: f64  # of the last arc: 1 for the first one's side, -1 for the other, 0 for none

    def __init__(self) -> None:
        self.motions = zeroed("Motion", MAX_CURVES * MOTIONS_PER_CURVE)
        self.costs = zeroed("f64", MAX_CURVES)

    @kernel
    def find(self, start: Pose, gear: f64, goal: Pose, limit: f64) -> None:
        """List the curves that cost less than `limit`. The goal's heading may be free."""
        self.count, self.gear, self.limit = 0, gear, limit
        offset = seen_along(start.heading, sub(goal.point, start.point))
        offset = scale(offset, 1 / self.vehicle.turning_radius)
        heading = seen_along(start.heading, goal.heading)
        self.side, self.turn = 1, angle_of(heading.x, heading.y)
        for _ in range(2):
            if is_free(heading):
                self._end_on_point(self._aim(Vec(offset.x, offset.y - 1), 0))
            else:
                left = Vec(offset.x - heading.y, offset.y + heading.x - 1)
                self._end_on_same_side(self._aim(left, 1))
                right = Vec(offset.x + heading.y, offset.y - heading.x - 1)
                self._end_on_other_side(self._aim(right, -1))
            self.side, self.turn, offset.y, heading.y = -1, -self.turn, -offset.y, -heading.y

    @kernel
    def least(self) -> f64:
        """The cost of the curve that `take` would give; infinite if none is left."""
        least = INFINITY
        for curve in range(self.count):
            least = min(least, self.costs[curve])
        return least

    @kernel
    def take(self) -> i32:
        """The cheapest curve that is left, or NO_INDEX."""
        least = self.least()
        for curve in range(self.count if least < INFINITY else 0):
            if self.costs[curve] == least:
                self.costs[curve] = INFINITY
                return curve
        return NO_INDEX

    @kernel(inline=True)
    def motion(self, curve: i32, part: i32) -> Motion:
        return self.motions[curve * MOTIONS_PER_CURVE + part]

    @kernel
    def copy(self, curve: i32, motions: MotionList) -> None:
        for part in range(MOTIONS_PER_CURVE):
            if self.motion(curve, part).length != 0:
                motions.push(self.motion(curve, part))

    @kernel(inline=True)
    def _aim(self, center: Vec, last_side: f64) -> f64:
        """Choose the last circle, whose centre is given from the first one's. Returns the gap."""
        gap = sqrt(dot(center, center))
        self.bearing = angle_of(center.x, center.y) if gap > TOUCHING else 0.0
        self.last_side = last_side
        return gap

    @kernel
    def _end_on_point(self, gap: f64) -> None:
        if gap < 1 - TOUCHING:
            return
        line = sqrt(max(gap * gap - 1, 0.0))
        self._offer(angle_of(line, -1), 0, line, 0)
        if gap <= 3:
            cosine = min((5 - gap * gap) / 4, 1.0)
            sine = sine_from(cosine)
            self._offer_both_ways(angle_of(sine, cosine - 2), angle_of(cosine, sine))
        if line >= 2 and self.vehicle.reverse_rate < INFINITY:
            self._offer(angle_of(1, -line), QUARTER_TURN, line - 2, 0)

    @kernel
    def _end_on_same_side(self, gap: f64) -> None:
        self._offer(0, 0, gap, 0)
        if TOUCHING < gap <= 4:
            half = angle_of(sine_from(gap / 4), gap / 4)
            self._offer_both_ways(-half, 2 * half)
        if gap * gap >= 8 and self.vehicle.reverse_rate < INFINITY:
            reach = sqrt(gap * gap - 4)
            bearing = angle_of(2, -reach)
            self._offer(bearing, QUARTER_TURN, reach - 2, 0)
            self._offer_middle(
                -QUARTER_TURN - bearing, Motion(0, 0), reach - 2, Motion(QUARTER_TURN, -1)
            )

    @kernel
    def _end_on_other_side(self, gap: f64) -> None:
        line = sqrt(max(gap * gap - 4, 0.0))
        if gap >= 2 - TOUCHING:
            self._offer(angle_of(line, -2), 0, line, 0)
        if self.vehicle.reverse_rate == INFINITY:
            return
        if gap >= 2:
            self._offer(-QUARTER_TURN, QUARTER_TURN, gap - 2, 0)
            self._offer(0, 0, gap - 2, QUARTER_TURN)
        else:
            arc = angle_of(2 + gap, 4 * sine_from((2 + gap) / 4))
            self._offer(-QUARTER_TURN - arc, arc, 0, -arc)
        if line >= 4:
            self._offer(angle_of(2, -line), QUARTER_TURN, line - 4, QUARTER_TURN)
        elif gap >= 2:
            cosine = (20 - gap * gap) / 16
            sine = sine_from(cosine)
            arc = angle_of(cosine, sine)
            self._offer(angle_of(sine, cosine - 2), arc, 0, arc)

    @kernel(inline=True)
    def _offer_both_ways(self, bearing: f64, arc: f64) -> None:
        """A middle that is one arc to the right, and its twin the long way round the circle."""
        self._offer(bearing, arc, 0, 0)
        self._offer(PI - bearing, FULL_TURN - arc, 0, 0)

    @kernel(inline=True)
    def _offer(self, bearing: f64, right: f64, line: f64, left: f64) -> None:
        """A middle that is an arc to the right, a line, and an arc to the left."""
        self._offer_middle(bearing, Motion(right, -1), line, Motion(left, 1))

    @kernel
    def _offer_middle(self, bearing: f64, before: Motion, line: f64, after: Motion) -> None:
        """Offer the middle in each gear. With no first arc, the last centre has this bearing."""
        self._add(self.bearing - bearing, before, line, after)
        if self.vehicle.reverse_rate < INFINITY:
            before.length, after.length = -before.length, -after.length
            self._add(self.bearing + bearing - PI, before, -line, after)

    @kernel(inline=True)
    def _add(self, swing: f64, before: Motion, line: f64, after: Motion) -> None:
        """Complete a curve whose first arc has to turn the heading by `swing`."""
        turned = swing + before.length * before.curvature + after.length * after.curvature
        first_gear = gear_of(before.length if before.length != 0 else line)
        last_gear = gear_of(after.length) if after.length != 0 else first_gear
        first = self.count * MOTIONS_PER_CURVE
        self.motions[first] = Motion(self._outer_arc(swing, self.gear, first_gear), 1)
        self.motions[first + 1], self.motions[first + 2] = before, Motion(line, 0)
        self.motions[first + 3] = after
        last_arc = self._outer_arc((self.turn - turned) * self.last_side, last_gear, 0)
        self.motions[first + 4] = Motion(last_arc, self.last_side)
        radius, cost, gear = self.vehicle.turning_radius, 0.0, self.gear
        for index in range(first, first + MOTIONS_PER_CURVE):
            length = self.motions[index].length * radius
            self.motions[index] = Motion(length, self.motions[index].curvature * self.side / radius)
            if length != 0:
                cost += cost_in_gear(self.vehicle, gear, length, fabs(length))
                gear = gear_of(length)
        self.costs[self.count] = cost
        self.count += cost < self.limit

    @kernel(inline=True)
    def _outer_arc(self, angle: f64, gear: f64, other_gear: f64) -> f64:
        """The cheaper way round a circle to this angle, between motions in those gears."""
        ahead = within_full_turn(angle)
        if ahead == 0 or self.vehicle.reverse_rate == INFINITY:
            return ahead
        cusp = self.vehicle.cusp_cost / self.vehicle.turning_radius
        leaning = cusp * (gear + other_gear)
        is_ahead: Bool = ahead - leaning <= (FULL_TURN - ahead) * self.vehicle.reverse_rate
        return ahead if is_ahead else ahead - FULL_TURN


@kernel(inline=True)
def cost_in_gear(vehicle: Vehicle, gear: f64, length: f64, ground_cost: f64) -> f64:
    """What a motion of this signed length costs after one in `gear`."""
    if length > 0:
        return ground_cost + (vehicle.cusp_cost if gear == BACKWARD else 0.0)
    return ground_cost * vehicle.reverse_rate + (vehicle.cusp_cost if gear == FORWARD else 0.0)
