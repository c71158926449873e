"""Not everyone fits on one point, so arrival spreads through those who were sent to it."""

import cython

if not cython.compiled:
    from navkit.geometry.vectors import distance, distance_squared, dot, sub
    from navkit.native import Bool, f64, i32, sqrt
    from navkit.steering.neighbors import NeighborGrid
    from navkit.steering.records import ARRIVED, BLOCKED, MOVING, NO_PATH
    from navkit.steering.roster import Roster

TIME_TO_JOIN = cython.declare(f64, 2)  # in the time that the agent takes to walk its radius
JOINING_GAP = cython.declare(f64, 1)  # in radii


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def may_join(roster: Roster, slot: i32) -> Bool:
    """It is held up, or already within the space that its whole group needs."""
    progress = cython.address(roster.progress[slot])
    if progress.stalled > TIME_TO_JOIN:
        return True
    away = distance_squared(roster.walkers[slot].position, progress.goal)
    return away < progress.gathering * progress.gathering


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def meets_arrivals(roster: Roster, grid: NeighborGrid, slot: i32, largest_radius: f64) -> Bool:
    walker = cython.address(roster.walkers[slot])
    progress = cython.address(roster.progress[slot])
    if walker.state not in (MOVING, BLOCKED):
        return False
    is_gathered: Bool = distance(walker.position, progress.goal) < progress.gathering
    reach = (1 + JOINING_GAP) * walker.radius
    grid.find_within(walker.place, reach + largest_radius)
    for near in range(grid.found_count):
        other = cython.address(grid.bodies[grid.found[near]])
        if roster.walkers[other.slot].state not in (ARRIVED, NO_PATH):
            continue
        goals_apart = distance(roster.progress[other.slot].goal, progress.goal)
        if goals_apart >= walker.radius or sqrt(grid.squares[near]) >= reach + other.radius:
            continue
        ahead = dot(sub(other.position, walker.position), sub(progress.target, walker.position))
        if is_gathered or ahead > 0:
            return True
    return False
