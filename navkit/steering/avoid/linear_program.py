"""ORCA's linear program: the allowed velocity that is nearest to a preferred one.

Like RVO2, this adds constraints one at a time and solves along the border of the newest, as in
Seidel's incremental algorithm. Unlike RVO2, each round takes the most violated constraint, so that
the few that matter are found in a few rounds.
"""

from navkit.geometry.arrays import zeroed
from navkit.geometry.records import Vec
from navkit.geometry.vectors import along, clamp, clamp_length, dot, left_of, norm, scale, sub
from navkit.native import Bool, f64, fabs, i32, kernel, reserve, sqrt
from navkit.steering.avoid.orca_neighbors import NeighborPlanes
from navkit.steering.records import MAX_NEIGHBORS, HalfPlane, HalfPlaneArray

# As a share of the top speed; neighbours' half-planes come in single precision.
SPEED_ROUNDING = 1e-6
PARALLEL = 1e-6  # the sine of the angle below which two borders count as parallel


@kernel
class LinearProgram:
    """Solves for one body at a time: call `begin`, `add_hard` for its walls, and `solve`."""

    neighbors: NeighborPlanes
    hard: HalfPlaneArray  # constraints that are never relaxed; each must allow standing still
    hard_count: i32
    binding: HalfPlaneArray  # the constraints taken in so far
    violated: HalfPlaneArray  # neighbours' constraints that cannot all be satisfied
    max_speed: f64  # the radius of the disc of possible velocities
    velocity: Vec  # the best so far

    def __init__(self, neighbors: NeighborPlanes) -> None:
        self.neighbors = neighbors
        self.hard = zeroed("HalfPlane", 4 * MAX_NEIGHBORS)
        self.binding = zeroed("HalfPlane", 4 * MAX_NEIGHBORS)
        self.violated = zeroed("HalfPlane", MAX_NEIGHBORS)

    @kernel(inline=True)
    def begin(self, max_speed: f64, max_hard: i32) -> None:
        reserve(self.hard, max_hard + MAX_NEIGHBORS + 1)
        reserve(self.binding, max_hard + MAX_NEIGHBORS + 1)
        self.max_speed = max_speed
        self.hard_count = 0

    @kernel(inline=True)
    def add_hard(self, normal: Vec, offset: f64) -> None:
        self.hard[self.hard_count] = HalfPlane(normal, offset)
        self.hard_count += 1

    @kernel(inline=True)
    def solve(self, preferred: Vec) -> Vec:
        """The best velocity.

        If no velocity satisfies every constraint, the largest violation is made as small as it can
        be.
        """
        self.velocity = clamp_length(preferred, self.max_speed)
        for taken in range(self.hard_count + self.neighbors.count):
            if not (self._bind_worst_hard(taken) or self._bind_worst_neighbor(taken)):
                break
            if not self._best_on_border(taken, preferred, False):
                return self._minimize_violation()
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
        """Optimise along the border of the newest binding constraint. Returns false if it fails.

        The best velocity is the nearest to `objective`, or with `is_direction` the furthest along
        it. This is RVO2's `linearProgram1`.
        """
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
    def _minimize_violation(self) -> Vec:
        """The velocity whose worst violation is the least. This is RVO2's `linearProgram3`."""
        settled = Vec(0, 0)
        violation = -4 * self.max_speed
        for taken in range(self.neighbors.count):
            rounding = SPEED_ROUNDING * (self.max_speed + fabs(violation))
            worst = self.neighbors.worst(settled, violation + rounding)
            if worst < 0:
                break
            self.violated[taken] = self.neighbors.plane(worst)
            if not self._reduce_violation(taken):
                break  # only rounding leads here
            settled = self.velocity
            violation = self.violated[taken].offset - dot(self.violated[taken].normal, settled)
        return settled

    @kernel(inline=True)
    def _reduce_violation(self, newest: i32) -> Bool:
        """Go along the newest violated constraint's normal until an earlier one is worse off."""
        plane = self.violated[newest]
        wall_count = self.hard_count
        for earlier in range(newest):
            normal = sub(self.violated[earlier].normal, plane.normal)
            length = norm(normal)
            if length > PARALLEL:
                offset = self.violated[earlier].offset - plane.offset
                self.add_hard(scale(normal, 1 / length), offset * (1 / length))
        is_feasible = self.solve_hard(plane.normal, True)
        self.hard_count = wall_count
        return is_feasible

    @kernel
    def solve_hard(self, objective: Vec, is_direction: Bool) -> Bool:
        """Set `velocity` from the hard constraints alone. Returns false if they leave none."""
        self.velocity = (
            scale(objective, self.max_speed)
            if is_direction
            else clamp_length(objective, self.max_speed)
        )
        for taken in range(self.hard_count):
            if not self._bind_worst_hard(taken):
                break
            if not self._best_on_border(taken, objective, is_direction):
                return False
        return True
