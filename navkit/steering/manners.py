"""What an agent does about being held up. ORCA alone never pushes or gives way, so it locks up.

Times are in the time that the agent takes to walk its own radius.
"""

import cython

if not cython.compiled:
    from navkit.geometry.records import Strip, Vec
    from navkit.geometry.sweeps import strip_coordinates
    from navkit.geometry.vectors import along, clamp, dot, left_of, norm, scale, unit
    from navkit.native import INFINITY, Bool, f64, fabs, i32, i64, sqrt
    from navkit.steering.neighbors import NeighborGrid
    from navkit.steering.records import Progress

FRUSTRATION_RATE = cython.declare(f64, 0.67)
# The tangent of a frustrated agent's turn to the right, which ends stand-offs and forms lanes.
VEER = cython.declare(f64, 0.6)
VEER_IN_TRAFFIC = cython.declare(f64, 1.4)
VEER_OFF_CORNER = cython.declare(f64, 0.2)
CORNER_REACH = cython.declare(f64, 16)  # in radii
TRAFFIC_MEMORY = cython.declare(f64, 6)
# A jam that lasts loosens: everyone in it backs off to the right for a while, and tries again.
TIME_TO_RETREAT = cython.declare(f64, 6)
RETREAT_CYCLE = cython.declare(f64, 73.5)
RETREAT = cython.declare(f64, 0.6)
# Past this frustration it forces its preferred velocity on others, more and more.
PATIENCE = cython.declare(f64, 0.5)
PATIENCE_BY_WALL = cython.declare(f64, 0.1)  # there is less hope of a way round
TEMPER = cython.declare(f64, 4)
SQUEEZE = cython.declare(f64, 0.05)  # it stops forcing at this overlap, in radii
RESTING_WEIGHT = cython.declare(f64, 0.1)
CREEP = cython.declare(f64, 0.02)  # the share of top speed below which a resting agent stays put
SIDESTEP = cython.declare(f64, 0.5)  # as a share of the walker's speed


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def polite_heading(progress: cython.pointer[Progress], offset: Vec, radius: f64) -> Vec:
    """The way to set off, of any length, for a target at `offset`."""
    if progress.stalled > TIME_TO_RETREAT and is_retreating(progress):
        return along(scale(offset, -RETREAT), left_of(offset), -1)
    veer = VEER_IN_TRAFFIC if progress.since_oncoming < TRAFFIC_MEMORY else VEER
    if progress.bend < 0 and dot(offset, offset) < CORNER_REACH * CORNER_REACH * radius * radius:
        veer = -VEER_OFF_CORNER  # there is a corner on its right, and everyone is cutting it
    veer *= progress.frustration
    if dot(offset, offset) < 4 * radius * radius:  # or it would circle the target
        veer *= norm(offset) / (2 * radius)
    return along(offset, left_of(offset), -veer)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def is_retreating(progress: cython.pointer[Progress]) -> Bool:
    """Spells of trying and of retreating take turns, each longer, and then start short again."""
    spell = cython.cast(i64, 2 * sqrt(progress.stalled % RETREAT_CYCLE / TIME_TO_RETREAT))
    if progress.since_oncoming < 3 * TRAFFIC_MEMORY:
        return spell > 0 and spell % 2 == 0
    return spell == 4 and progress.stalled < RETREAT_CYCLE  # it is a queue, or a dead end


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def grow_frustrated(progress: cython.pointer[Progress], pace: f64, elapsed: f64) -> cython.void:
    """`pace` is the share of top speed at which the agent just neared its target."""
    shortfall = clamp(1 - pace, 0, 1)
    progress.frustration += (shortfall - progress.frustration) * min(
        elapsed * FRUSTRATION_RATE, 1.0
    )
    progress.since_oncoming += elapsed


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def insistence_of(progress: cython.pointer[Progress], is_by_wall: Bool) -> f64:
    patience = PATIENCE_BY_WALL if is_by_wall else PATIENCE
    return min((progress.frustration - patience) * TEMPER, 1.0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def walking_weight(slot: i64) -> f64:
    """From 1 to 2, so that a shoving match has a winner."""
    return 1 + (slot * 40503 & 0xFFFF) * (1.0 / 0x10000)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def size_up_neighbors(grid: NeighborGrid, index: i32, progress: cython.pointer[Progress]) -> f64:
    """Notes oncoming traffic in the grid's latest answer. Returns how far the body may force."""
    body = cython.address(grid.bodies[index])
    head_on = -0.5 * body.max_speed * body.max_speed
    is_opposed: Bool = False
    nearest: i64 = 1 << 40  # in thousandths of a radius squared: integer minima need no branch
    fineness = 1000 / (body.radius * body.radius)
    for near in range(grid.found_count):
        other = cython.address(grid.bodies[grid.found[near]])
        touching = body.radius + other.radius
        nearest = min(
            nearest, cython.cast(i64, (grid.squares[near] - touching * touching) * fineness)
        )
        is_opposed |= dot(body.preferred, other.preferred) < head_on
    if is_opposed:
        progress.since_oncoming = 0
    gap = nearest / 4000.0  # in radii; close enough when it is small
    return max(gap + SQUEEZE, 0.0) * body.radius


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def step_aside(grid: NeighborGrid, index: i32) -> Vec:
    """What a resting body prefers. Left to ORCA, it would be driven straight ahead for ever."""
    body = cython.address(grid.bodies[index])
    nearest = INFINITY
    sidestep = Vec(0, 0)
    for near in range(grid.found_count):
        other = cython.address(grid.bodies[grid.found[near]])
        if other.is_walking and grid.squares[near] < nearest:
            place = strip_coordinates(
                Strip(other.position, unit(other.preferred), 0, 0), body.position
            )
            if place.x > 0 and fabs(place.y) < body.radius + other.radius:
                nearest = grid.squares[near]
                sidestep = scale(left_of(other.preferred), SIDESTEP if place.y >= 0 else -SIDESTEP)
    return sidestep
