"""The velocity nearest to a preferred one that a set of half-planes allows.

The most violated plane is taken in each round, so the few that matter are found in a few rounds.
"""

import cython

if not cython.compiled:
    from navkit.geometry.arrays import doubled, zeroed
    from navkit.geometry.records import Vec
    from navkit.geometry.vectors import along, clamp, dot, left_of, limited, norm, scale, sub
    from navkit.native import INFINITY, Bool, f64, fabs, i32, i64, sqrt
    from navkit.steering.records import MOST_NEIGHBORS, Plane, PlaneArray

SPEED_ROUNDING = cython.declare(f64, 1e-7)  # as a share of the top speed
PARALLEL = cython.declare(f64, 1e-6)  # the sine of an angle; normals come in single precision


@cython.final
@cython.cclass
class VelocityProgram:
    planes: PlaneArray  # the hard ones first; what follows the last is scratch space
    count: i32
    hard_count: i32  # these are never given up, and all allow standing still
    binding: PlaneArray
    yielding: PlaneArray
    max_speed: f64
    velocity: Vec

    def __init__(self) -> None:
        self.planes = zeroed("Plane", 1024)
        self.binding = zeroed("Plane", 1024)
        self.yielding = zeroed("Plane", 1024)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def begin(self, max_speed: f64, most_hard: i32) -> cython.void:
        while 2 * (most_hard + MOST_NEIGHBORS) > self.planes.shape[0]:
            self._grow()
        self.max_speed = max_speed
        self.count = self.hard_count = 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def add_hard(self, normal: Vec, offset: f64) -> cython.void:
        self.planes[self.count] = Plane(normal, offset)
        self.count += 1
        self.hard_count = self.count

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def solve(self, preferred: Vec) -> Vec:
        self.velocity = limited(preferred, self.max_speed)
        if not self._satisfy(0, self.count, preferred, False):
            self._least_violation()
        return self.velocity

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _worst(self, first: i32, stop: i32, allowed: f64) -> i64:
        """The plane that `velocity` violates most, if by more than `allowed`; else -1."""
        worst: i64 = -1
        most = allowed + SPEED_ROUNDING * self.max_speed
        for index in range(first, stop):
            violation = self.planes[index].offset - dot(self.planes[index].normal, self.velocity)
            worst = index if violation > most else worst
            most = max(most, violation)
        return worst

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _satisfy(self, first: i32, stop: i32, wish: Vec, is_direction: Bool) -> Bool:
        """Move `velocity` as near `wish`, or as far along it, as these planes allow."""
        for taken in range(stop - first):
            worst = self._worst(first, stop, 0)
            if worst < 0:
                break
            self.binding[taken] = self.planes[worst]
            if not self._best_on_border(taken, wish, is_direction):
                return False
        return True

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _best_on_border(self, taken: i32, wish: Vec, is_direction: Bool) -> Bool:
        """Search the border of the newest binding plane, within those before it."""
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
            if fabs(slant) <= PARALLEL:
                if lack > SPEED_ROUNDING * self.max_speed:
                    return False
                continue
            limit = lack / slant
            low = max(low, limit if slant > 0 else low)
            high = min(high, high if slant > 0 else limit)
        if low > high:
            return False
        best = dot(wish, border)
        if is_direction:
            best = high if best > 0 else low
        self.velocity = along(middle, border, clamp(best, low, high))
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _least_violation(self) -> cython.void:
        """No velocity suits every neighbour: offend the worst-treated one as little as can be."""
        violation = -INFINITY
        settled = Vec(0, 0)
        for taken in range(self.count - self.hard_count):
            worst = self._worst(self.hard_count, self.count, violation)
            if worst < 0:
                break
            plane = self.planes[worst]
            self.yielding[taken] = plane
            stop = self._list_limits(taken)
            self.velocity = scale(plane.normal, self.max_speed)
            if not self._satisfy(self.count, stop, plane.normal, True):
                break  # only rounding leads here
            settled = self.velocity
            violation = plane.offset - dot(plane.normal, settled)
        self.velocity = settled

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _list_limits(self, taken: i32) -> i32:
        """After the planes, list the hard ones and where no earlier one is worse off than the newest."""
        stop = self.count
        for hard in range(self.hard_count):
            self.planes[stop] = self.planes[hard]
            stop += 1
        newest = self.yielding[taken]
        for earlier in range(taken):
            normal = sub(self.yielding[earlier].normal, newest.normal)
            length = norm(normal)
            if length > PARALLEL:
                offset = self.yielding[earlier].offset - newest.offset
                self.planes[stop] = Plane(scale(normal, 1 / length), offset * (1 / length))
                stop += 1
        return stop

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(check=False)
    def _grow(self) -> cython.void:
        self.planes = doubled(self.planes.base)
        self.binding = doubled(self.binding.base)
        self.yielding = doubled(self.yielding.base)
