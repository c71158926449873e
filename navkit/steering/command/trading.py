"""Says which of two members of a formation should take which place.

Members that come through a door reach the goal in any order, so the first might stand in the way of
the rest. Two trade their final places whenever that lowers the sum of their walks' squares. The
walks are only estimated, so after many trades each must gain more, or they could go on for ever.
"""

import cython

from navkit.geometry.records import Position, Vec, VecArray
from navkit.geometry.vectors import distance, distance_squared, dot, orient, sub
from navkit.map.records import NOWHERE
from navkit.native import INFINITY, Bool, f64, i32, kernel
from navkit.steering.follow.follower import PathFollower
from navkit.steering.follow.journey import walk_left
from navkit.steering.pool import AgentPool
from navkit.steering.records import BLOCKED, BY_PATH, IMMOVABLE, MOVING, STALL_INTERVAL, YIELDING

# Lengths are in radii of the largest member, which is the argument `radius`.
NEAR_END = 4.0  # a member this near to its final place may stand in the way of others
TRADING_RANGE = 5.0  # members that are further apart do not trade
MAX_UNCROSSING_ROUNDS = 64


@kernel
class Uncrossing:
    """Swaps ends until no two segments cross. Each swap shortens their sum, so this terminates."""

    starts: VecArray
    ends: VecArray
    one: i32  # the segment that is next compared with all before it
    rounds: i32
    has_swapped: Bool  # in this round

    def __init__(self, starts: VecArray, ends: VecArray) -> None:
        self.starts, self.ends = starts, ends

    @kernel
    def step(self) -> Bool:
        """Returns whether that was the last."""
        one = self.one
        for other in range(one):
            a, b, c, d = self.starts[one], self.ends[one], self.starts[other], self.ends[other]
            if orient(a, b, c) * orient(a, b, d) < 0 and orient(c, d, a) * orient(c, d, b) < 0:
                self.ends[one], self.ends[other], self.has_swapped = d, b, True
        self.one += 1
        if self.one < self.starts.shape[0]:
            return False
        is_done: Bool = not self.has_swapped or self.rounds + 1 == MAX_UNCROSSING_ROUNDS
        self.one, self.rounds, self.has_swapped = 0, self.rounds + 1, False
        return is_done


@kernel(gil=True)
def walk_to_goal(pool: AgentPool, slot: i32) -> f64:
    """The length of the agent's way to its goal, also if its course ends short of that."""
    return max(
        walk_left(pool, slot), distance(pool.agents[slot].position, pool.requests[slot].goal)
    )


@kernel(gil=True)
def knows_way(pool: AgentPool, slot: i32) -> Bool:
    return pool.agents[slot].state in (MOVING, BLOCKED) and not pool.agents[slot].flags & YIELDING


@kernel(gil=True)
def is_awaited(pool: AgentPool, slot: i32, radius: f64) -> Bool:
    """Whether a member has yet to get to its final place, and looks likely to."""
    agent = cython.address(pool.agents[slot])
    if agent.flags & IMMOVABLE or agent.state == BLOCKED:
        return False
    if agent.flags & YIELDING or agent.state != MOVING:
        return True
    has_had_time_to_trade: Bool = pool.progress[slot].stuck_time > 3 * STALL_INTERVAL
    near = NEAR_END * radius if has_had_time_to_trade else radius
    return walk_to_goal(pool, slot) > near and not pool.requests[slot].is_partial


@kernel(gil=True)
def _is_held_up(pool: AgentPool, slot: i32) -> Bool:
    return pool.progress[slot].stuck_time > STALL_INTERVAL


@kernel(gil=True)
def _may_trade(pool: AgentPool, slot: i32) -> Bool:
    is_movable: Bool = not pool.agents[slot].flags & IMMOVABLE
    return is_movable and knows_way(pool, slot) and not pool.requests[slot].is_partial


@kernel(gil=True)
def wants_trade(pool: AgentPool, slot: i32, radius: f64, keeps_shape: Bool) -> Bool:
    """In a shape that is kept it matters who stands where, so a trade is the last resort."""
    if not _may_trade(pool, slot) or walk_to_goal(pool, slot) <= radius:
        return False
    return not keeps_shape or _is_held_up(pool, slot)


@kernel(gil=True)
def may_be_in_way(pool: AgentPool, other: i32, slot: i32, radius: f64) -> Bool:
    """Whether `other` is near the agent, and about to stand still or is coming toward it."""
    reach = TRADING_RANGE * radius
    if distance_squared(pool.agents[slot].position, pool.agents[other].position) > reach * reach:
        return False
    if other == slot or not _may_trade(pool, other):
        return False
    is_oncoming: Bool = dot(_way_on(pool, slot), _way_on(pool, other)) < 0
    return is_oncoming or walk_to_goal(pool, other) <= NEAR_END * radius or _is_held_up(pool, slot)


@kernel(gil=True)
def _way_on(pool: AgentPool, slot: i32) -> Vec:
    return sub(pool.progress[slot].target, pool.agents[slot].position)


@kernel(gil=True)
def gains_by_trade(
    follower: PathFollower, one: i32, other: i32, keeps_shape: Bool, excess: i32
) -> Bool:
    """Whether two neighbours should exchange their goals. An `excess` raises the bar."""
    pool = follower.pool
    if keeps_shape and pool.agents[one].radius != pool.agents[other].radius:
        return False  # each place has room only for the member that stood there
    radius = max(pool.agents[one].radius, pool.agents[other].radius)
    first, second = walk_to_goal(pool, one), walk_to_goal(pool, other)
    limit = first * first + second * second - radius * radius * (1 + excess * excess)
    first = _walk_to_goal_of(follower, other, one)
    if first * first >= limit:
        return False
    second = _walk_to_goal_of(follower, one, other)
    return first * first + second * second < limit


@kernel(gil=True)
def _walk_to_goal_of(follower: PathFollower, walker: i32, owner: i32) -> f64:
    """The length of a way from `walker` to the goal of `owner`, by joining the owner's own."""
    pool = follower.pool
    start, there = pool.agents[walker].position, pool.place_of(owner)
    if _has_line_to(follower, walker, pool.goal(owner)):
        return distance(start, pool.requests[owner].goal)
    length = _walk_to_neighbor(follower, walker, owner) + walk_to_goal(pool, owner)
    if pool.agents[owner].course != BY_PATH or pool.progress[owner].link >= 0:
        return length
    path, beyond = pool.path_of(owner), pool.progress[owner].length_beyond
    for index in range(pool.requests[owner].waypoint, path.point_count - 1):
        if _has_line_to(follower, walker, path.place(index)):
            length = min(length, distance(start, path.point(index)) + beyond)
        if distance(there.point, path.point(index)) > TRADING_RANGE * pool.agents[owner].radius:
            break
        beyond -= distance(path.point(index), path.point(index + 1))
    return length


@kernel(gil=True)
def _walk_to_neighbor(follower: PathFollower, slot: i32, other: i32) -> f64:
    """The length of a way that is straight, or turns at the agent's target; else infinity."""
    pool = follower.pool
    start, end = pool.agents[slot].position, pool.agents[other].position
    if _is_next_to(follower, slot, pool.place_of(other)):
        return distance(start, end)
    corner = Position(pool.progress[slot].target, pool.requests[slot].target_height)
    if _is_next_to(follower, other, corner):
        return distance(start, corner.point) + distance(corner.point, end)
    return INFINITY


@kernel(gil=True)
def _has_line_to(follower: PathFollower, slot: i32, place: Position) -> Bool:
    return follower.sees(slot, place.point) and follower.wall_query.gathered_floor(place)


@kernel(gil=True)
def _is_next_to(follower: PathFollower, slot: i32, place: Position) -> Bool:
    """Like `_has_line_to`, but for a neighbour, which may be half round a corner."""
    start = follower.location(slot)
    if start.cell == NOWHERE or follower.wall_query.cast(start, place.point, 0).fraction < 1:
        return False
    return follower.wall_query.gathered_floor(place)
