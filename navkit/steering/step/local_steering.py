"""Chooses where each body of a range will end its step, avoiding the others and the walls."""

import cython

from navkit.geometry.records import Vec
from navkit.geometry.vectors import (
    add,
    along,
    clamp_length,
    distance,
    distance_squared,
    dot,
    lerp,
    manhattan_norm,
    same,
    scale,
    sub,
)
from navkit.map.records import NOWHERE
from navkit.native import INFINITY, Bool, Pointer, f64, i32, i64, kernel, sqrt
from navkit.steering.avoid.body_grid import BodyGrid
from navkit.steering.avoid.contacts import DEEPEST_OVERLAP, ContactPairList, Contacts
from navkit.steering.avoid.deadlock_rules import (
    CREEP,
    INERTIA,
    SMALLEST_PILE,
    TIME_TO_FOLLOW_SUIT,
    TRAFFIC_MEMORY,
    count_deep_overlaps,
    is_near_traffic,
    leeway_among,
    note_oncoming,
    rouse_those_in_the_way,
    step_aside,
    time_to_withdraw,
    way_out_of_pile,
)
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.avoid.orca import OrcaSolver
from navkit.steering.follow.follower import PathFollower
from navkit.steering.follow.motion_limits import within_limits
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    ASLEEP,
    CONTROLLED,
    HAS_MOTION_LIMITS,
    HORIZON_IN_RADII,
    IMMOVABLE_OR_ASLEEP,
    NEIGHBOR_RANGE_IN_RADII,
    Body,
)
from navkit.steering.step.active_set import ActiveSet

NEIGHBORS = 10
SPARE_NEIGHBORS = 2  # heeding these too is cheaper than weeding them out
SIGHT_FEEDBACK = 0.01  # how fast the search radius settles on one spare
# Lengths are in radii, and times in the time that an agent takes to walk its radius.
LOOKOUT = 8.0  # walls are sought this many times further than they matter
SHOVE = 1.05  # the most that being pushed adds to the top speed
# ORCA steers a slightly thinner body past walls, so that a gap of exactly the diameter is open.
WALL_SLACK = 0.98
# Half-planes are too cautious for a longer step round a corner. Sliding alone keeps it out.
LONGEST_GUIDED_STEP = 1.5
IDLE_HORIZON = 0.1  # of the usual: resting bodies need hardly dodge each other
CROWDED_COAST = 3.5  # with a shorter sight, somebody is sure to be close
COASTING_OVERLAP = 0.22  # a coasting body risks this much to look less often
LONGEST_QUIET: i64 = 16  # in steps
STEPS_A_GLANCE: i64 = 4  # for oncoming traffic, which is long remembered
# A body up to this many times the smallest may doze: the others then look out for touching it.
LARGEST_DOZER = 2.0


@kernel
class LocalSteering:
    pool: AgentPool
    active_set: ActiveSet
    grid: BodyGrid
    contacts: Contacts
    follower: PathFollower
    nearby: Neighbors
    orca: OrcaSolver
    pairs: ContactPairList
    dt: f64
    step_rate: f64

    def __init__(self, active_set: ActiveSet, contacts: Contacts) -> None:
        self.pool, self.active_set = active_set.pool, active_set
        self.grid, self.contacts = contacts.grid, contacts
        self.follower = PathFollower(self.pool)
        self.nearby = Neighbors(self.grid)
        self.orca = OrcaSolver(self.nearby)
        self.pairs = ContactPairList()

    @kernel
    def begin(self, dt: f64) -> None:
        self.dt, self.step_rate = dt, 1 / dt
        self.pairs.count = 0
        self.orca.neighbors.share_evenly()

    @kernel
    def steer_batch(self, first: i32, stop: i32) -> i32:
        """Steer some bodies from `first` on, and return the next."""
        stop = self.orca.neighbors.begin_batch(first, stop, NEIGHBORS + SPARE_NEIGHBORS)
        for index in range(first, stop):
            if self.grid.bodies[index].flags & IMMOVABLE_OR_ASLEEP:
                self.coast(index)
                self.nearby.count = 0
            else:
                self._find_neighbors(index)
            self.orca.neighbors.add_to_batch(index, self.step_rate)
        self.orca.neighbors.make_planes()
        for index in range(first, stop):
            if not self.grid.bodies[index].flags & IMMOVABLE_OR_ASLEEP:
                self._set_off(index, self._choose_velocity(index, index - first))
        return stop

    @kernel
    def coast(self, index: i32) -> None:
        """Without avoidance: it keeps its velocity, and only contacts and walls stop it."""
        body = cython.address(self.grid.bodies[index])
        self.contacts.ends[index], self.contacts.end_cells[index] = body.position, NOWHERE
        if body.flags & ASLEEP:
            return
        if body.contact_free_steps > 0 and not body.flags & IMMOVABLE_OR_ASLEEP:
            body.contact_free_steps -= 1
        else:
            self._feel_about(index)
        if body.flags & IMMOVABLE_OR_ASLEEP:
            return
        velocity = body.velocity
        if body.is_walking and dot(velocity, body.preferred) < 0:
            velocity = body.preferred if body.push_strength >= 1 else Vec(0, 0)
        self.contacts.ends[index] = along(
            body.position, clamp_length(velocity, body.max_speed), self.dt
        )
        self.keep_out_of_walls(index)

    @kernel
    def _feel_about(self, index: i32) -> None:
        """Note whom it may touch, and how long it will be before it can touch anybody."""
        body = cython.address(self.grid.bodies[index])
        touching, closing = self._touching_reach(body), self._closing(body)
        steps = LONGEST_QUIET - (body.slot + self.pool.steps) % LONGEST_QUIET  # not all at once
        is_crowded: Bool = body.neighbor_range < CROWDED_COAST * body.radius
        reach = touching if is_crowded else touching + min(steps * closing, 2 * body.radius)
        self.nearby.find_within(index, reach)
        self.pairs.note(self.nearby, index, touching)
        nearest = reach * reach
        for near in range(self.nearby.count):
            nearest = min(nearest, self.nearby.squares[near])
        gap = max(sqrt(nearest) - touching + closing + COASTING_OVERLAP * body.radius, 0.0)
        body.contact_free_steps = cython.cast(
            i32, min(gap / (closing + self.pool.backend.tolerance), steps)
        )
        if body.flags & CONTROLLED and not same(body.velocity, Vec(0, 0)):
            self.nearby.find_within(index, HORIZON_IN_RADII * body.radius + self.grid.largest)
        if self.active_set.resting_count > 0:
            rouse_those_in_the_way(self.nearby, index)

    @kernel(inline=True)
    def _closing(self, body: Pointer[Body]) -> f64:
        return SHOVE * (body.max_speed + self.active_set.fastest) * self.dt

    @kernel(inline=True)
    def _touching_reach(self, body: Pointer[Body]) -> f64:
        other = max(body.radius, min(self.grid.largest, LARGEST_DOZER * self.active_set.smallest))
        return body.radius + other + min(self._closing(body), NEIGHBOR_RANGE_IN_RADII * body.radius)

    @kernel(inline=True)
    def _find_neighbors(self, index: i32) -> None:
        body = cython.address(self.grid.bodies[index])
        touching = self._touching_reach(body)
        limit = (
            max(NEIGHBOR_RANGE_IN_RADII * body.radius, touching) + self.grid.largest - body.radius
        )
        reach = self.nearby.find_at_least(
            index, NEIGHBORS, max(body.neighbor_range, touching), limit
        )
        first_pair, body.contact_free_steps = self.pairs.count, -1
        self.pairs.note(self.nearby, index, touching)
        if self.active_set.resting_count > 0 and self.nearby.has_resting():
            rouse_those_in_the_way(self.nearby, index)
        if body.push_strength > 0:
            self._size_up(index)
        elif not body.is_walking:
            self._make_way(index, first_pair)
        spare = self.nearby.count - NEIGHBORS
        if 0 <= spare <= SPARE_NEIGHBORS:
            body.neighbor_range = reach * (1 + SIGHT_FEEDBACK * (0.8 - spare))
        else:
            body.neighbor_range = (1 + 3 * SIGHT_FEEDBACK) * self.nearby.keep_nearest(
                NEIGHBORS, limit
            )
        if body.push_strength >= 1 and body.max_push >= 2 * body.max_speed * self.dt:
            self.nearby.count = 0  # it would override whatever ORCA said

    @kernel(inline=True)
    def _size_up(self, index: i32) -> None:
        body = cython.address(self.grid.bodies[index])
        reach = body.radius + self.grid.largest + self._closing(body)
        body.max_push = leeway_among(self.nearby, index, reach)
        if (self.pool.steps + body.slot // 64) % STEPS_A_GLANCE == 0:
            progress = cython.address(self.pool.progress[body.slot])
            note_oncoming(self.nearby, index, progress)
            if progress.stall_time > TIME_TO_FOLLOW_SUIT and body.withdraw_time == 0:
                progress.withdraw_time = time_to_withdraw(self.nearby, index, self.pool)

    @kernel
    def _make_way(self, index: i32, first_pair: i32) -> None:
        """What a resting body prefers. Its own pairs start at `first_pair`."""
        body = cython.address(self.grid.bodies[index])
        deep = count_deep_overlaps(self.nearby, index)
        if deep > 0:
            body.must_stay_awake = True
        if deep >= SMALLEST_PILE:
            self.pairs.count = first_pair  # pushing would only stir the pile
            body.preferred = way_out_of_pile(body, self.pool.steps)
            body.push_strength, body.max_push = 1, INFINITY
        elif not same(body.velocity, Vec(0, 0)):
            body.preferred = step_aside(self.nearby, index)
            if not is_near_traffic(self.nearby):
                body.horizon = max(body.horizon * IDLE_HORIZON, self.dt)
        elif deep > 0:  # it may be hemmed in, and a longer step would be cancelled again
            body.max_speed = min(body.max_speed, DEEPEST_OVERLAP * body.radius * self.step_rate)

    @kernel(inline=True)
    def _choose_velocity(self, index: i32, member: i32) -> Vec:
        body = cython.address(self.grid.bodies[index])
        horizon = max(body.horizon * (1.0 / HORIZON_IN_RADII), self.dt)  # walls keep still
        reach = body.radius + SHOVE * horizon * body.max_speed
        if body.max_speed * self.dt > LONGEST_GUIDED_STEP * body.radius:
            reach = -INFINITY
        if body.wall_distance < reach:
            # Beside a wall there is no use in looking further than it matters.
            lookout = (
                LOOKOUT * reach
                if body.wall_distance > 0.8 * reach or body.wall_distance == 0
                else reach
            )
            location = self.follower.location(body.slot)
            body.wall_distance = self.follower.lookout.clearance(location, lookout)
        if body.wall_distance >= reach:
            self.follower.wall_query.walls.count = 0
        radius = WALL_SLACK * body.radius
        return self.orca.choose_velocity(
            body, member, self.follower.wall_query.walls, radius, horizon
        )

    @kernel(inline=True)
    def _set_off(self, index: i32, velocity: Vec) -> None:
        body = cython.address(self.grid.bodies[index])
        if body.push_strength > 0:
            forced = scale(sub(body.preferred, velocity), body.push_strength)
            velocity = add(velocity, clamp_length(forced, body.max_push * self.step_rate))
            if (
                body.is_walking
                and self.pool.progress[body.slot].time_since_oncoming > TRAFFIC_MEMORY
            ):
                velocity = lerp(
                    body.velocity,
                    velocity,
                    min(body.max_speed * self.dt / (INERTIA * body.radius), 1.0),
                )
        elif not body.is_walking and manhattan_norm(velocity) < CREEP * body.max_speed:
            velocity = Vec(0, 0)
        if body.flags & HAS_MOTION_LIMITS:
            agent = cython.address(self.pool.agents[body.slot])
            params = cython.address(self.pool.params[body.slot])
            velocity = within_limits(agent, params, velocity, self.dt)
        self.contacts.ends[index] = along(body.position, velocity, self.dt)
        self.keep_out_of_walls(index)

    @kernel(inline=True)
    def keep_out_of_walls(self, index: i32) -> None:
        body = cython.address(self.grid.bodies[index])
        free = max(body.wall_distance - body.radius, 0.0)
        self.contacts.end_cells[index] = NOWHERE
        if distance_squared(self.contacts.ends[index], body.position) > free * free:
            self._slide(index)

    @kernel
    def _slide(self, index: i32) -> None:
        """A step never bends: a slide that went round a corner would look like a jump over it."""
        body = cython.address(self.grid.bodies[index])
        radius = self.pool.backend.effective_radius(body.radius)
        start = self.follower.location(body.slot)
        end = self.follower.wall_query.slide(start, self.contacts.ends[index], radius)
        if distance(end.point, start.point) > radius:
            hit = self.follower.wall_query.cast(start, end.point, radius / 2)
            if hit.fraction < 1:
                free = self.follower.wall_query.cast(start, end.point, radius).fraction
                end = self.follower.wall_query.slide(
                    start, lerp(start.point, end.point, free), radius
                )
        end = self.follower.wall_query.nudge_off_wall(end) if radius == 0 else end
        self.contacts.ends[index], self.contacts.end_cells[index] = end.point, end.cell

    @kernel(gil=True)
    def planes_of(self, index: i32) -> list[tuple[float, float, float]]:
        """What bounded a body's velocity in the latest step, worked out again."""
        body = cython.address(self.grid.bodies[index])
        limit = NEIGHBOR_RANGE_IN_RADII * body.radius + self.grid.largest - body.radius
        self.nearby.find_within(index, limit)
        self.nearby.keep_nearest(NEIGHBORS, limit)
        self.orca.neighbors.begin_batch(index, index + 1, NEIGHBORS)
        self.orca.neighbors.add_to_batch(index, self.step_rate)
        self.orca.neighbors.make_planes()
        agent, body.wall_distance = self.pool.agents[body.slot], 0
        self._choose_velocity(index, 0)
        self.pool.agents[body.slot] = agent  # catching up with its cell must leave no trace
        program, planes = self.orca.program, []
        for near in range(-program.hard_count, self.nearby.count):
            plane = program.hard[~near] if near < 0 else self.orca.neighbors.plane(near)
            planes.append((plane.normal.x, plane.normal.y, plane.offset))
        return planes
