"""How fast a car may go, and how far it takes to stop.

Its acceleration is one budget for speeding up, braking and cornering together.
"""

import cython

from navkit.native import INFINITY, Bool, Pointer, f64, fabs, i32, kernel, sqrt
from navkit.steering.drive.records import Car
from navkit.steering.records import AgentParams
from navkit.vehicles.track import Track

# Shares of the acceleration. The squares of the first two add up to 1.
CORNERING = 0.8
IN_A_BEND = 0.6  # what is left for changing speed
PLANNED_BRAKING = 0.9  # of what there is; the rest makes up for the length of a step
REVERSE_SPEED = 0.5  # as a share of the top speed
INSTANT = 8.0  # in top speeds a step: the acceleration that stands for an unlimited one


@kernel(inline=True)
def easy_radius(params: Pointer[AgentParams]) -> f64:
    """That of the tightest bend which the car takes at its top speed."""
    speed = params.max_speed
    return max(speed * speed / (CORNERING * params.max_acceleration), speed / params.max_turn_rate)


@kernel(inline=True)
def braking_distance(params: Pointer[AgentParams], speed: f64) -> f64:
    """On a straight."""
    return speed * speed / (2 * PLANNED_BRAKING * params.max_acceleration)


@kernel
class Throttle:
    """Works out one step of one car at a time. Call `select` first."""

    track: Track
    params: AgentParams
    top_speed: f64  # on the ground where it is
    acceleration: f64  # finite
    dt: f64

    @kernel(gil=True)
    def select(self, track: Track, params: AgentParams, top_speed: f64, dt: f64) -> None:
        self.track, self.params, self.top_speed, self.dt = track, params, top_speed, dt
        self.acceleration = min(params.max_acceleration, INSTANT * params.max_speed / dt)

    @kernel
    def next_speed(self, car: Pointer[Car], stop_line: f64) -> f64:
        """The speed for this step. A car that cannot stop at the line brakes all that it can."""
        stride, curvature = car.speed * self.dt, 0.0
        first: i32 = max(car.leg - (self.track.legs[car.leg].before > car.along - stride), 0)
        for leg in range(first, self.track.leg_at(car.along + 2 * stride, car.leg) + 1):
            curvature = max(curvature, fabs(self.track.legs[leg].motion.curvature))
        fastest = car.speed + self.acceleration * self.dt
        cornering = fastest * fastest * curvature / self.params.max_acceleration
        change = sqrt(max(1 - cornering * cornering, IN_A_BEND * IN_A_BEND))
        change *= self.acceleration * self.dt
        wanted = self._safe_speed(car, min(car.speed + change, self._limit_on(car.leg)), stop_line)
        return max(wanted, car.speed - change, 0.0)

    @kernel
    def next_halt(self, car: Pointer[Car], until: f64) -> f64:
        """The first cusp or the track's end, if that comes before `until`; or else that."""
        leg = car.leg + 1
        while leg < self.track.last and self.track.legs[leg].before < until:
            if self._is_cusp(leg):
                return self.track.legs[leg].before
            leg += 1
        return min(until, self.track.length)

    @kernel
    def stop_point(self, car: Pointer[Car]) -> f64:
        """Where the car comes to rest, if it brakes from now on."""
        along, squared, leg = car.along, car.speed * car.speed, car.leg
        while leg < self.track.last and not (leg > car.leg and self._is_cusp(leg)):
            braking, end = 2 * self._braking_on(leg), self.track.legs[leg + 1].before
            if squared <= braking * (end - along):
                return along + squared / braking if squared > 0 else along
            squared -= braking * (end - along)
            along, leg = end, leg + 1
        return along

    @kernel(inline=True)
    def _is_cusp(self, leg: i32) -> Bool:
        return self.track.legs[leg - 1].motion.length * self.track.legs[leg].motion.length < 0

    @kernel(inline=True)
    def _braking_on(self, leg: i32) -> f64:
        share = IN_A_BEND if self.track.legs[leg].motion.curvature != 0 else 1.0
        return PLANNED_BRAKING * share * self.acceleration

    @kernel(inline=True)
    def _limit_on(self, leg: i32) -> f64:
        motion = cython.address(self.track.legs[leg].motion)
        limit = self.top_speed * (REVERSE_SPEED if motion.length < 0 else 1.0)
        if motion.curvature == 0:
            return limit
        radius = 1 / fabs(motion.curvature)
        limit = min(limit, self.params.max_turn_rate * radius)
        return min(limit, sqrt(CORNERING * self.params.max_acceleration * radius))

    @kernel
    def _safe_speed(self, car: Pointer[Car], speed: f64, stop_line: f64) -> f64:
        """Lower the speed until the car can brake for each bend, cusp and stop ahead."""
        along, leg = car.along, car.leg
        shed = 0.0  # the fall in the square of its speed, if it brakes until `along`
        in_step = PLANNED_BRAKING * self.acceleration * self.dt  # the speed shed in one step
        while leg < self.track.last and shed < speed * (speed + 2 * in_step):
            end = min(self.track.legs[leg + 1].before, max(stop_line, along))
            shed += 2 * self._braking_on(leg) * (end - along)
            along, leg = end, leg + 1
            is_halt: Bool = end >= stop_line or leg == self.track.last or self._is_cusp(leg)
            limit = 0.0 if is_halt else self._limit_on(leg)
            braked = sqrt(limit * limit + shed + in_step * in_step) - in_step
            speed = min(speed, max(limit, min(braked, (along - car.along) / self.dt)))
            shed = INFINITY if is_halt else shed
        return speed if car.leg < self.track.last else 0.0
