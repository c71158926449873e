"""Local steering: chooses where each body ends its step, clear of the others and of walls.

For each body it finds the neighbours, solves ORCA, applies the deadlock rules and the motion
limits, and slides the move along walls. A body remembers how far away the nearest wall was, and
skips all work on walls until it has walked that far.
"""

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
from navkit.steering.avoid.contacts import MAX_OVERLAP, ContactPairList, Contacts
from navkit.steering.avoid.deadlock_rules import (
    MIN_PILE_SIZE,
    MIN_RESTING_SPEED,
    PUSH_SMOOTHING,
    TIME_TO_JOIN_WITHDRAWAL,
    TRAFFIC_MEMORY,
    count_deep_overlaps,
    is_near_traffic,
    max_push_among,
    note_oncoming,
    step_aside,
    time_to_withdraw,
    wake_bodies_in_the_way,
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

NEIGHBORS = 10  # how many neighbours ORCA avoids
SPARE_NEIGHBORS = 2  # avoiding this many more is cheaper than weeding them out
RANGE_FEEDBACK = 0.01  # how fast the neighbour range settles on one spare neighbour
WALL_SEARCH_FACTOR = 8.0  # walls are sought this many times further away than they matter
MAX_PUSHED_SPEED = 1.05  # a pushed body moves at most this many times its top speed
# ORCA steers a body this much thinner past walls, so that a gap of exactly its diameter is open.
WALL_SLACK = 0.98
# In radii: half-planes are too cautious for a longer step round a corner, so sliding alone keeps it
# out of walls.
MAX_GUIDED_STEP = 1.5
IDLE_HORIZON = 0.1  # a share of the usual: standing bodies need hardly dodge each other
CROWDED_COAST = 3.5  # in radii: with a shorter neighbour range, somebody is sure to be close
COASTING_OVERLAP = 0.22  # in radii: a coasting body risks this, to look round less often
MAX_CONTACT_FREE_STEPS: i64 = 16
TRAFFIC_CHECK_INTERVAL: i64 = 4  # in steps; oncoming traffic is long remembered
# A body up to this many times the smallest may sleep in a step; the others then look out for
# touching it.
MAX_SLEEPER_RATIO = 2.0


@kernel
class LocalSteering:
    """Steers bodies, and writes their ends into `Contacts`. Each chunk has one of its own."""

    pool: AgentPool
    active_set: ActiveSet
    grid: BodyGrid
    contacts: Contacts
    follower: PathFollower
    nearby: Neighbors
    orca: OrcaSolver
    pairs: ContactPairList  # the contacts that its bodies may make in this step
    dt: f64  # in seconds
    step_rate: f64  # 1 / dt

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
        """Steer one batch of bodies from `first` on. Returns the index of the next body."""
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
                self._apply_velocity(index, self._choose_velocity(index, index - first))
        return stop

    @kernel
    def coast(self, index: i32) -> None:
        """Move a body without ORCA: it keeps its velocity, and only contacts and walls stop it."""
        body = cython.address(self.grid.bodies[index])
        self.contacts.ends[index], self.contacts.end_cells[index] = body.position, NOWHERE
        if body.flags & ASLEEP:
            return
        if body.contact_free_steps > 0 and not body.flags & IMMOVABLE_OR_ASLEEP:
            body.contact_free_steps -= 1
        else:
            self._find_contacts(index)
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
    def _find_contacts(self, index: i32) -> None:
        """Note whom a coasting body may touch, and for how many steps it can touch nobody."""
        body = cython.address(self.grid.bodies[index])
        touching, closing = self._touching_reach(body), self._closing(body)
        # The slot staggers the checks, so that they do not all fall in one step.
        steps = MAX_CONTACT_FREE_STEPS - (body.slot + self.pool.steps) % MAX_CONTACT_FREE_STEPS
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
            wake_bodies_in_the_way(self.nearby, index)

    @kernel(inline=True)
    def _closing(self, body: Pointer[Body]) -> f64:
        """The most that any other body can near this one in one step."""
        return MAX_PUSHED_SPEED * (body.max_speed + self.active_set.fastest) * self.dt

    @kernel(inline=True)
    def _touching_reach(self, body: Pointer[Body]) -> f64:
        """How near another body's centre must be for the two to touch in this step."""
        other = max(
            body.radius, min(self.grid.largest, MAX_SLEEPER_RATIO * self.active_set.smallest)
        )
        return body.radius + other + min(self._closing(body), NEIGHBOR_RANGE_IN_RADII * body.radius)

    @kernel(inline=True)
    def _find_neighbors(self, index: i32) -> None:
        """Leave the body's ORCA neighbours in `nearby`, and apply the rules that look at them."""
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
            wake_bodies_in_the_way(self.nearby, index)
        if body.push_strength > 0:
            self._prepare_push(index)
        elif not body.is_walking:
            self._make_way(index, first_pair)
        spare = self.nearby.count - NEIGHBORS
        if 0 <= spare <= SPARE_NEIGHBORS:
            body.neighbor_range = reach * (1 + RANGE_FEEDBACK * (0.8 - spare))
        else:
            body.neighbor_range = (1 + 3 * RANGE_FEEDBACK) * self.nearby.keep_nearest(
                NEIGHBORS, limit
            )
        if body.push_strength >= 1 and body.max_push >= 2 * body.max_speed * self.dt:
            self.nearby.count = 0  # it would override whatever ORCA said

    @kernel(inline=True)
    def _prepare_push(self, index: i32) -> None:
        """Limit how far a held-up body pushes, and now and then look for oncoming traffic."""
        body = cython.address(self.grid.bodies[index])
        reach = body.radius + self.grid.largest + self._closing(body)
        body.max_push = max_push_among(self.nearby, index, reach)
        if (self.pool.steps + body.slot // 64) % TRAFFIC_CHECK_INTERVAL == 0:
            progress = cython.address(self.pool.progress[body.slot])
            note_oncoming(self.nearby, index, progress)
            if progress.stall_time > TIME_TO_JOIN_WITHDRAWAL and body.withdraw_time == 0:
                progress.withdraw_time = time_to_withdraw(self.nearby, index, self.pool)

    @kernel
    def _make_way(self, index: i32, first_pair: i32) -> None:
        """Set a standing body's preferred velocity. Its contact pairs start at `first_pair`."""
        body = cython.address(self.grid.bodies[index])
        deep = count_deep_overlaps(self.nearby, index)
        if deep > 0:
            body.must_stay_awake = True
        if deep >= MIN_PILE_SIZE:
            self.pairs.count = first_pair  # pushing would only stir the pile
            body.preferred = way_out_of_pile(body, self.pool.steps)
            body.push_strength, body.max_push = 1, INFINITY
        elif not same(body.velocity, Vec(0, 0)):
            body.preferred = step_aside(self.nearby, index)
            if not is_near_traffic(self.nearby):
                body.horizon = max(body.horizon * IDLE_HORIZON, self.dt)
        elif deep > 0:  # it may be hemmed in, and a longer step would be cancelled again
            body.max_speed = min(body.max_speed, MAX_OVERLAP * body.radius * self.step_rate)

    @kernel(inline=True)
    def _choose_velocity(self, index: i32, member: i32) -> Vec:
        """Gather the walls if any can matter, and solve ORCA for this member of the batch."""
        body = cython.address(self.grid.bodies[index])
        horizon = max(body.horizon * (1.0 / HORIZON_IN_RADII), self.dt)  # walls keep still
        reach = body.radius + MAX_PUSHED_SPEED * horizon * body.max_speed
        if body.max_speed * self.dt > MAX_GUIDED_STEP * body.radius:
            reach = -INFINITY
        if body.wall_distance < reach:
            # Beside a wall there is no use in looking further than it matters.
            search_range = (
                WALL_SEARCH_FACTOR * reach
                if body.wall_distance > 0.8 * reach or body.wall_distance == 0
                else reach
            )
            location = self.follower.location(body.slot)
            body.wall_distance = self.follower.long_range_query.clearance(location, search_range)
        if body.wall_distance >= reach:
            self.follower.wall_query.walls.count = 0
        radius = WALL_SLACK * body.radius
        return self.orca.choose_velocity(
            body, member, self.follower.wall_query.walls, radius, horizon
        )

    @kernel(inline=True)
    def _apply_velocity(self, index: i32, velocity: Vec) -> None:
        """Add pushing and motion limits to ORCA's velocity, and set the body's end from it."""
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
                    min(body.max_speed * self.dt / (PUSH_SMOOTHING * body.radius), 1.0),
                )
        elif not body.is_walking and manhattan_norm(velocity) < MIN_RESTING_SPEED * body.max_speed:
            velocity = Vec(0, 0)
        if body.flags & HAS_MOTION_LIMITS:
            agent = cython.address(self.pool.agents[body.slot])
            params = cython.address(self.pool.params[body.slot])
            velocity = within_limits(agent, params, velocity, self.dt)
        self.contacts.ends[index] = along(body.position, velocity, self.dt)
        self.keep_out_of_walls(index)

    @kernel(inline=True)
    def keep_out_of_walls(self, index: i32) -> None:
        """Slide the body's move along walls, unless it is too short to reach one."""
        body = cython.address(self.grid.bodies[index])
        free = max(body.wall_distance - body.radius, 0.0)
        self.contacts.end_cells[index] = NOWHERE
        if distance_squared(self.contacts.ends[index], body.position) > free * free:
            self._slide(index)

    @kernel
    def _slide(self, index: i32) -> None:
        """Slide along walls, but end in sight of the start, so as not to jump a corner."""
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
        """Work out again the half-planes that bounded a body's velocity in the latest step."""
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
