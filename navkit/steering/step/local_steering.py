"""Local steering: chooses where each body ends its step, clear of the others and of walls.

For each body it finds the neighbours, solves ORCA, applies the motion limits, and slides the move
along walls. A body that is held up ignores more and more of those that it may push, and `Turns`
then deals with the contacts. A body remembers how far away the nearest wall was, and skips all work
on walls until it has walked that far.
"""

import cython

from navkit.geometry.records import Vec
from navkit.geometry.vectors import (
    along,
    clamp_length,
    distance_squared,
    dot,
    manhattan_norm,
    same,
    scale,
)
from navkit.map.records import NOWHERE
from navkit.native import INFINITY, Bool, Pointer, f64, i32, i64, kernel, sqrt
from navkit.steering.avoid.body_grid import BodyGrid
from navkit.steering.avoid.contacts import MAX_OVERLAP, PILE_OVERLAP, ContactPairList, Moves
from navkit.steering.avoid.deadlocks import is_deadlocked, jam_time_among, jam_unit_among
from navkit.steering.avoid.going_round import (
    drop_behind,
    flow_round_crowd,
    has_oncoming,
    is_astray,
    steer_round_standing,
)
from navkit.steering.avoid.neighbors import Neighbors
from navkit.steering.avoid.orca import OrcaSolver
from navkit.steering.avoid.right_of_way import inherit_from_queue
from navkit.steering.avoid.standing import (
    MIN_RESTING_SPEED,
    count_overlaps,
    must_dodge,
    step_aside,
    wake_bodies_in_the_way,
    way_out_of_overlaps,
)
from navkit.steering.follow.follower import PathFollower, is_on_last_leg
from navkit.steering.follow.journey import level_share
from navkit.steering.follow.motion_limits import within_limits
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    ASLEEP,
    CONTROLLED,
    HAS_MOTION_LIMITS,
    HORIZON_IN_RADII,
    IMMOVABLE_OR_ASLEEP,
    NEIGHBOR_RANGE_IN_RADII,
    REPEATS,
    STALL_INTERVAL,
    Body,
    has_moving_goal,
)
from navkit.steering.step.active_set import ActiveSet
from navkit.steering.step.piles import drift_of, has_overfull_cell, is_in_pile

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
CROWDED_COAST = 3.5  # in radii: with a shorter neighbour range, somebody is sure to be close
COASTING_OVERLAP = 0.12  # in radii: a coasting body risks this, to look round less often
MAX_CONTACT_FREE_STEPS: i64 = 16
TRAFFIC_CHECK_INTERVAL: i64 = 4  # in steps; oncoming traffic is long remembered
# A body up to this many times the smallest may sleep in a step; the others then look out for
# touching it.
MAX_SLEEPER_RATIO = 2.0


@kernel
class LocalSteering:
    """Steers bodies, and writes their ends into `Moves`. Each chunk has one of its own."""

    pool: AgentPool
    active_set: ActiveSet
    grid: BodyGrid
    moves: Moves
    follower: PathFollower
    nearby: Neighbors
    orca: OrcaSolver
    pairs: ContactPairList  # the contacts that its bodies may make in this step
    dt: f64  # in seconds
    step_rate: f64  # 1 / dt
    has_piles: Bool  # if not, only standing bodies check whether they are in a small one

    def __init__(self, active_set: ActiveSet, moves: Moves) -> None:
        self.pool, self.active_set = active_set.pool, active_set
        self.grid, self.moves = moves.grid, moves
        self.follower = PathFollower(self.pool)
        self.nearby = Neighbors(self.grid)
        self.orca = OrcaSolver(self.nearby)
        self.pairs = ContactPairList()

    @kernel
    def begin(self, dt: f64) -> None:
        self.dt, self.step_rate = dt, 1 / dt
        self.pairs.count = 0
        self.has_piles = has_overfull_cell(self.grid, self.active_set.smallest)

    @kernel
    def steer_batch(self, first: i32, stop: i32) -> i32:
        """Steer one batch of bodies from `first` on. Returns the index of the next body."""
        stop = self.orca.neighbors.begin_batch(first, stop, NEIGHBORS + SPARE_NEIGHBORS)
        for index in range(first, stop):
            if self.grid.bodies[index].flags & IMMOVABLE_OR_ASLEEP:
                self.coast(index)
                self.nearby.count = 0
            elif self.grid.bodies[index].flags & REPEATS:
                self._repeat(index)
            else:
                self._find_neighbors(index)
            self.orca.neighbors.add_to_batch(index, self.step_rate)
        self.orca.neighbors.make_planes()
        for index in range(first, stop):
            body = cython.address(self.grid.bodies[index])
            if not (body.flags & (IMMOVABLE_OR_ASLEEP | REPEATS) or body.is_piled):
                self._apply_velocity(index, self._choose_velocity(index, index - first))
        return stop

    @kernel(inline=True)
    def _repeat(self, index: i32) -> None:
        """The body's end is set already, but it must still look out for contacts and walls."""
        body = cython.address(self.grid.bodies[index])
        touching, body.contact_free_steps = self._touching_reach(body), -1
        self.nearby.find_within(index, touching)
        self.pairs.note(self.nearby, index, touching)
        if self.active_set.resting_count > 0 and self.nearby.has_resting():
            wake_bodies_in_the_way(self.nearby, index)
        self.nearby.count = 0
        self.keep_out_of_walls(index)

    @kernel
    def coast(self, index: i32) -> None:
        """Move a body without ORCA: it keeps its velocity, and only contacts and walls stop it."""
        body = cython.address(self.grid.bodies[index])
        self.moves.stay(index)
        if body.flags & ASLEEP:
            return
        if body.contact_free_steps > 0 and not body.flags & IMMOVABLE_OR_ASLEEP:
            body.contact_free_steps -= 1
        else:
            self._find_contacts(index)
        if body.flags & IMMOVABLE_OR_ASLEEP or body.is_piled:
            return
        velocity = body.velocity
        if body.is_walking and dot(velocity, body.preferred) < 0:
            velocity = body.preferred if body.push_strength >= 1 else Vec(0, 0)
        self.moves.ends[index] = along(
            body.position, clamp_length(velocity, body.max_speed), self.dt
        )
        self.keep_out_of_walls(index)

    @kernel
    def _find_contacts(self, index: i32) -> None:
        """Note whom a coasting body may touch, and for how many steps it can touch nobody."""
        body = cython.address(self.grid.bodies[index])
        touching, closing = self._touching_reach(body), self.closing(body)
        # The slot staggers the checks, so that they do not all fall in one step.
        steps = MAX_CONTACT_FREE_STEPS - (body.slot + self.pool.steps) % MAX_CONTACT_FREE_STEPS
        is_crowded: Bool = body.neighbor_range < CROWDED_COAST * body.radius
        reach = touching if is_crowded else touching + min(steps * closing, 2 * body.radius)
        self.nearby.find_within(index, reach)
        if self.has_piles and not body.flags & IMMOVABLE_OR_ASLEEP and self._drifts(index):
            return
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
    def closing(self, body: Pointer[Body]) -> f64:
        """The most that any other body can near this one in one step."""
        return MAX_PUSHED_SPEED * (body.max_speed + self.active_set.fastest) * self.dt

    @kernel(inline=True)
    def _touching_reach(self, body: Pointer[Body]) -> f64:
        """How near another body's centre must be for the two to touch in this step."""
        other = max(
            body.radius, min(self.grid.largest, MAX_SLEEPER_RATIO * self.active_set.smallest)
        )
        return body.radius + other + min(self.closing(body), NEIGHBOR_RANGE_IN_RADII * body.radius)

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
        body.contact_free_steps = -1
        if (self.has_piles or not body.is_walking) and self._drifts(index):
            return
        self.pairs.note(self.nearby, index, touching)
        if self.active_set.resting_count > 0 and self.nearby.has_resting():
            wake_bodies_in_the_way(self.nearby, index)
            if body.is_walking:
                self._go_round_standing(index)
        if body.is_walking:
            self._keep_to_order(index)
        else:
            self._make_way(index)
        spare = self.nearby.count - NEIGHBORS
        if 0 <= spare <= SPARE_NEIGHBORS:
            body.neighbor_range = reach * (1 + RANGE_FEEDBACK * (0.8 - spare))
        else:
            body.neighbor_range = (1 + 3 * RANGE_FEEDBACK) * self.nearby.keep_nearest(
                NEIGHBORS, limit
            )
        if body.followed >= 0 and self._is_closing_in(body):
            self.nearby.drop_agent(body.followed)  # it stops short, and so need not dodge
        if body.push_strength >= 1 and not body.is_walking:
            self.nearby.count = 0  # it would override whatever ORCA said

    @kernel
    def _drifts(self, index: i32) -> Bool:
        """If the body's neighbours show that it is in a pile, set its end and return true."""
        if not is_in_pile(self.nearby, index):
            return False
        body = cython.address(self.grid.bodies[index])
        if self.active_set.resting_count > 0:
            wake_bodies_in_the_way(self.nearby, index)
        self._measure_walls(body, body.radius + body.max_speed * self.dt)
        self.moves.ends[index] = along(body.position, drift_of(body, self.pool.steps), self.dt)
        self.keep_out_of_walls(index)
        body.is_piled = body.must_stay_awake = True
        body.neighbor_range = self.nearby.count = 0
        return True

    @kernel(inline=True)
    def _is_closing_in(self, body: Pointer[Body]) -> Bool:
        """False while a follower goes round its target, or is so near that it must make room."""
        progress = cython.address(self.pool.progress[body.slot])
        return body.is_walking != 0 and progress.speed_limit > 0 and is_on_last_leg(progress)

    @kernel
    def _go_round_standing(self, index: i32) -> None:
        body = cython.address(self.grid.bodies[index])
        progress = cython.address(self.pool.progress[body.slot])
        is_in_open: Bool = body.wall_distance > 2 * body.radius
        if is_in_open and body.goal_group != 0 and body.meets_standing:
            flow_round_crowd(self.nearby, index, progress.target)
        has_room: Bool = is_in_open and progress.stuck_time < STALL_INTERVAL
        steer_round_standing(self.nearby, index, progress.target, has_room)

    @kernel(inline=True)
    def _keep_to_order(self, index: i32) -> None:
        """If others hinder a walking body, apply the right of way to those that are close."""
        body = cython.address(self.grid.bodies[index])
        may_be_crossed: Bool = is_astray(body) & (body.goal_group == 0)
        if not (may_be_crossed | (body.push_strength > 0)):
            return
        nearest = self.nearby.pick_close(index)
        if may_be_crossed:
            drop_behind(self.nearby, index)
        if body.push_strength <= 0:
            return
        piled = (1 - PILE_OVERLAP) * (body.radius + self.grid.largest)
        if nearest < piled * piled and count_overlaps(self.nearby, index, PILE_OVERLAP) > 0:
            body.push_strength = 0  # ORCA has to part them first
            return
        progress = cython.address(self.pool.progress[body.slot])
        progress.from_queue = inherit_from_queue(self.nearby, index)
        is_due: Bool = (self.pool.steps + body.slot // 64) % TRAFFIC_CHECK_INTERVAL == 0
        if is_due:
            if has_oncoming(self.nearby, index):
                progress.time_since_oncoming = 0
            progress.jam_time = jam_time_among(self.nearby, index)
            if progress.jam_time * body.max_speed > STALL_INTERVAL * body.radius:
                progress.jam_unit = jam_unit_among(self.nearby, index)
                body.is_deadlocked = is_deadlocked(self.nearby, index, progress)

    @kernel
    def _make_way(self, index: i32) -> None:
        """Set a standing body's preferred velocity."""
        body = cython.address(self.grid.bodies[index])
        is_overlapped: Bool = count_overlaps(self.nearby, index, 1.1 * MAX_OVERLAP) > 0
        if is_overlapped:
            body.must_stay_awake = True
        body.is_overlapped = is_overlapped
        if is_overlapped:
            body.preferred = clamp_length(
                scale(way_out_of_overlaps(self.nearby, index), self.step_rate), body.max_speed
            )
            body.push_strength = 1
        elif not must_dodge(self.nearby, index):
            body.push_strength = 1  # it stands still, whatever ORCA says
        elif not same(body.velocity, Vec(0, 0)):
            body.preferred = step_aside(self.nearby, index)

    @kernel(inline=True)
    def _choose_velocity(self, index: i32, member: i32) -> Vec:
        """Gather the walls if any can matter, and solve ORCA for this member of the batch."""
        body = cython.address(self.grid.bodies[index])
        horizon = max(body.horizon * (1.0 / HORIZON_IN_RADII), self.dt)  # walls keep still
        reach = body.radius + MAX_PUSHED_SPEED * horizon * body.max_speed
        if body.max_speed * self.dt > MAX_GUIDED_STEP * body.radius:
            reach = -INFINITY
        self._measure_walls(body, reach)
        if body.wall_distance >= reach:
            self.follower.wall_query.walls.count = 0
        radius = WALL_SLACK * body.radius
        return self.orca.choose_velocity(
            body, member, self.follower.wall_query.walls, radius, horizon
        )

    @kernel(inline=True)
    def _measure_walls(self, body: Pointer[Body], reach: f64) -> None:
        """If a wall may be within reach, gather the walls and find out how far the nearest is."""
        if body.wall_distance < reach:
            # Beside a wall there is no use in looking further than it matters.
            search_range = (
                WALL_SEARCH_FACTOR * reach
                if body.wall_distance > 0.8 * reach or body.wall_distance == 0
                else reach
            )
            location = self.follower.location(body.slot)
            body.wall_distance = self.follower.long_range_query.clearance(location, search_range)

    @kernel(inline=True)
    def _apply_velocity(self, index: i32, velocity: Vec) -> None:
        """Add pushing and motion limits to ORCA's velocity, and set the body's end from it."""
        body = cython.address(self.grid.bodies[index])
        progress = cython.address(self.pool.progress[body.slot])
        is_jostled: Bool = (
            body.push_strength > 0 or has_moving_goal(progress) or not body.is_walking
        )
        if is_jostled and dot(velocity, body.velocity) < 0:
            velocity = Vec(0, 0)  # a body that turned back at once would be seen to shake
        if not body.is_walking and manhattan_norm(velocity) < MIN_RESTING_SPEED * body.max_speed:
            velocity = Vec(0, 0)
        if self.grid.has_floors:
            velocity = clamp_length(velocity, self._top_speed_on_slope(body, velocity))
        progress.chosen_velocity, progress.chosen_at = velocity, self.pool.steps
        if body.flags & HAS_MOTION_LIMITS:
            agent = cython.address(self.pool.agents[body.slot])
            params = cython.address(self.pool.params[body.slot])
            velocity = within_limits(agent, params, velocity, body.preferred, self.dt)
        self.moves.ends[index] = along(body.position, velocity, self.dt)
        self.keep_out_of_walls(index)

    @kernel(inline=True)
    def _top_speed_on_slope(self, body: Pointer[Body], velocity: Vec) -> f64:
        return body.max_speed * level_share(self.pool.params[body.slot].footing, velocity)

    @kernel(inline=True)
    def keep_out_of_walls(self, index: i32) -> None:
        """Slide the body's move along walls, unless it is too short to reach one."""
        body = cython.address(self.grid.bodies[index])
        free = max(body.wall_distance - body.radius, 0.0)
        self.moves.end_cells[index] = NOWHERE
        if distance_squared(self.moves.ends[index], body.position) > free * free:
            start = self.follower.location(body.slot)
            end = self.follower.slide(start, self.moves.ends[index], body.radius)
            self.moves.ends[index], self.moves.end_cells[index] = end.point, end.cell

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
