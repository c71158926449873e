"""The velocity nearest to a preferred one that a set of half-planes allows.

The most violated plane is taken in each round, so the few that matter are found in a few rounds.
"""

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import along, clamp, clamp_length, dot, left_of, norm, scale, sub
from navkit.native import Bool, f64, fabs, i32, kernel, reserve, sqrt
from navkit.steering.avoid.orca_neighbors import NeighborPlanes
from navkit.steering.records import MAX_NEIGHBORS, HalfPlane, HalfPlaneArray

# Neighbours' planes come in single precision.
SPEED_ROUNDING = 1e-6  # as a share of the top speed
PARALLEL = 1e-6  # the sine of an angle


@kernel
class LinearProgram:
    neighbors: NeighborPlanes
    hard: HalfPlaneArray  # never given up; they must all allow standing still
    hard_count: i32
    binding: HalfPlaneArray  # those taken in so far
    offended: HalfPlaneArray  # neighbours' planes that cannot all be satisfied
    max_speed: f64
    velocity: Vec

    def __init__(self, neighbors: NeighborPlanes) -> None:
        self.neighbors = neighbors
        self.hard = zeroed("HalfPlane", 4 * MAX_NEIGHBORS)
        self.binding = zeroed("HalfPlane", 4 * MAX_NEIGHBORS)
        self.offended = zeroed("HalfPlane", MAX_NEIGHBORS)

    @kernel(inline=True)
    def begin(self, max_speed: f64, most_hard: i32) -> None:
        reserve(self.hard, most_hard + MAX_NEIGHBORS + 1)
        reserve(self.binding, most_hard + MAX_NEIGHBORS + 1)
        self.max_speed = max_speed
        self.hard_count = 0

    @kernel(inline=True)
    def add_hard(self, normal: Vec, offset: f64) -> None:
        self.hard[self.hard_count] = HalfPlane(normal, offset)
        self.hard_count += 1

    @kernel(inline=True)
    def solve(self, preferred: Vec, is_lenient: Bool) -> Vec:
        """If nothing suits every plane, a lenient answer suits just the most violated."""
        self.velocity = clamp_length(preferred, self.max_speed)
        for taken in range(self.hard_count + self.neighbors.count):
            if not (self._bind_worst_hard(taken) or self._bind_worst_neighbor(taken)):
                break
            if not self._best_on_border(taken, preferred, False):
                return self.velocity if is_lenient else self._least_offence()
        return self.velocity

    @kernel(inline=True)
    def _bind_worst_hard(self, taken: i32) -> Bool:
        least = most = SPEED_ROUNDING * self.max_speed
        for index in range(self.hard_count):
            violation = self.hard[index].offset - dot(self.hard[index].normal, self.velocity)
            if violation > most:
                most, self.binding[taken] = violation, self.hard[index]
        return most > least

    @kernel(inline=True)
    def _bind_worst_neighbor(self, taken: i32) -> Bool:
        worst = self.neighbors.worst(self.velocity, SPEED_ROUNDING * self.max_speed)
        if worst >= 0:
            self.binding[taken] = self.neighbors.plane(worst)
        return worst >= 0

    @kernel(inline=True)
    def _best_on_border(self, taken: i32, objective: Vec, is_direction: Bool) -> Bool:
        """Go as near `objective`, or as far along it, as the newest binding plane allows."""
        plane = self.binding[taken]
        half_chord_squared = self.max_speed * self.max_speed - plane.offset * plane.offset
        if half_chord_squared < 0:
            return False
        middle, border = scale(plane.normal, plane.offset), left_of(plane.normal)
        high = sqrt(half_chord_squared)
        low = -high
        for earlier in range(taken):
            slant = dot(self.binding[earlier].normal, border)
            lack = self.binding[earlier].offset - dot(self.binding[earlier].normal, middle)
            if slant > PARALLEL:
                low = max(low, lack / slant)
            elif slant < -PARALLEL:
                high = min(high, lack / slant)
            elif lack > SPEED_ROUNDING * self.max_speed:
                return False
        if low > high:
            return False
        best = dot(objective, border)
        if is_direction:
            best = high if best > 0 else low
        self.velocity = along(middle, border, clamp(best, low, high))
        return True

    @kernel
    def _least_offence(self) -> Vec:
        """No velocity suits every neighbour: offend the worst treated as little as can be."""
        settled = Vec(0, 0)
        offence = -4 * self.max_speed
        for taken in range(self.neighbors.count):
            rounding = SPEED_ROUNDING * (self.max_speed + fabs(offence))
            worst = self.neighbors.worst(settled, offence + rounding)
            if worst < 0:
                break
            self.offended[taken] = self.neighbors.plane(worst)
            if not self._ease(taken):
                break  # only rounding leads here
            settled = self.velocity
            offence = self.offended[taken].offset - dot(self.offended[taken].normal, settled)
        return settled

    @kernel(inline=True)
    def _ease(self, newest: i32) -> Bool:
        """Go along the newest offended plane's normal until an earlier one is worse off."""
        plane = self.offended[newest]
        wall_count = self.hard_count
        for earlier in range(newest):
            normal = sub(self.offended[earlier].normal, plane.normal)
            length = norm(normal)
            if length > PARALLEL:
                offset = self.offended[earlier].offset - plane.offset
                self.add_hard(scale(normal, 1 / length), offset * (1 / length))
        self.velocity = scale(plane.normal, self.max_speed)
        is_feasible: Bool = True
        for taken in range(self.hard_count):
            if not (is_feasible and self._bind_worst_hard(taken)):
                break
            is_feasible = self._best_on_border(taken, plane.normal, True)
        self.hard_count = wall_count
        return is_feasible
