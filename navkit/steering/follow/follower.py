"""Path following: where an agent wants to go next, and whether it can still get there.

The agent walks straight at one target point. On a path that is the next waypoint; on a flow field
it is a point sampled from the field. Casts against walls are costly, so they are made only when the
agent has drifted off a line that is known to be free.
"""

import cython

from navkit.fields.field import Field
from navkit.fields.reader import sample_for_body, turn_from_corners
from navkit.geometry.records import Position, Vec
from navkit.geometry.sweeps import strip_around
from navkit.geometry.vectors import (
    add,
    along,
    clamp,
    cross,
    distance,
    dot,
    left_of,
    lerp,
    nearest_on_segment,
    norm,
    same,
    scale,
    sub,
    unit,
)
from navkit.grid.wall_query import long_range_wall_query
from navkit.map.backend import Backend, QueryFilter
from navkit.map.query.path_search import PathSearch
from navkit.map.query.wall_query import WallQuery
from navkit.map.records import NOWHERE, Location
from navkit.native import INFINITY, Bool, Pointer, f64, fabs, i32, i64, kernel
from navkit.steering.follow.bends import MAX_SWING_WIDE, braking_room_on_field, braking_room_on_path
from navkit.steering.follow.flight import OpenAir
from navkit.steering.follow.journey import allowed_speed
from navkit.steering.follow.motion_limits import max_safe_speed
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    BY_FIELD,
    BY_SIGHT,
    HAS_MOTION_LIMITS,
    IN_AIR,
    RETURNING,
    YIELDING,
    Progress,
)

# Lengths are in radii.
NEAR_WAYPOINT = 0.3  # a waypoint this near is passed
CROWDED_WAYPOINT = 3.0  # this is near enough, if others keep the agent from it
# This far off its line, an agent checks that it still sees its target. In the open, it is a share
# of the distance to the nearest wall.
MAX_DRIFT = 0.5
SIGHT_RADIUS = 0.75  # of the disc cast for that check; the rest of the body slides past
CORNER_MARGIN = 1.3  # how wide a crowd passes a corner, as a share of the crowd's radius
MAX_CORNER_MARGIN = 24.0
CROWDED_RANGE = 7.0  # an agent whose neighbour range is longer is not in a crowd
SWING_STRIDE = 0.25  # in corner margins: how far it walks before it looks for corners again
SWING_LOOKAHEAD = 4.0  # in corner margins: how far ahead it looks for them
MAX_SWING = 0.6  # the tangent of the widest turn away from a corner
VEER = 0.9  # the tangent of the turn to the right, at a standstill
VEER_IN_TRAFFIC = 1.6
TRAFFIC_MEMORY = 6.0  # in scaled time: how long it veers after it met oncoming traffic
SHORT_CUT = 6.0  # a free line this short is taken whatever it costs
COST_SLACK = 1.02  # a line may cost this many times the planned way, and still be taken
MIN_RATE = 1e-100  # stands for the cost of ground that is free, in a division


@kernel(inline=True)
def is_on_last_leg(progress: Pointer[Progress]) -> Bool:
    """Whether the target is the goal or the start of a link, with no waypoint after it."""
    return same(progress.next_leg, Vec(0, 0))


@kernel(inline=True)
def _veer(progress: Pointer[Progress], offset: Vec, radius: f64) -> f64:
    """An agent that others slow down keeps to the right, so that lanes form."""
    if progress.link >= 0 and is_on_last_leg(progress):
        return 0  # it queues
    is_in_open: Bool = not progress.has_corners and progress.goal_group == 0
    veer = VEER if is_in_open else 0.0  # it would wind a crowd round its door
    veer = VEER_IN_TRAFFIC if progress.time_since_oncoming < TRAFFIC_MEMORY else veer
    veer *= progress.slowdown
    if dot(offset, offset) < 4 * radius * radius:  # or it would circle the target
        veer *= norm(offset) / (2 * radius)
    return veer


@kernel(inline=True)
def shift_target(progress: Pointer[Progress], position: Vec, target: Vec) -> None:
    """Move the target without counting that as progress made or lost."""
    progress.min_target_distance += distance(position, target) - distance(position, progress.target)
    progress.target = target


@kernel
class PathFollower:
    """Answers questions about one agent's course at a time.

    It owns wall queries, which hold scratch space, so each thread has a follower of its own.
    """

    pool: AgentPool
    filter_id: i32  # of the agent last selected. The next five belong to that filter
    query_filter: QueryFilter
    has_varying_costs: Bool
    wall_query: WallQuery
    long_range_query: WallQuery  # gathers walls from far away quickly, but cannot move a body
    sight: WallQuery  # for lines of sight, which no forbidden area stops
    wall_queries: dict[Backend, tuple[WallQuery, WallQuery]]  # they outlast edits
    air: OpenAir  # stands in for the wall queries, for a flier
    field: Field  # the field last sampled

    def __init__(self, pool: AgentPool) -> None:
        self.pool, self.wall_queries = pool, {}
        self.air = OpenAir(pool.backend.tolerance)
        self.wall_query = self.long_range_query = self.sight = self.air
        self.filter_id = IN_AIR

    @kernel(inline=True)
    def select_filter(self, slot: i64) -> None:
        """Point the wall queries at the map that this agent walks on."""
        filter_id = self.pool.ground_of(slot)
        if filter_id != self.filter_id:
            self._switch_filter(filter_id)
        if filter_id == IN_AIR:
            self.air.altitude = self.pool.params[slot].footing.height

    @kernel(takes_gil=True)
    def _switch_filter(self, filter_id: i32) -> None:
        if filter_id == IN_AIR:
            self.wall_query = self.long_range_query = self.sight = self.air
            self.has_varying_costs = False
        else:
            query_filter = self.pool.filters.query_filter(filter_id)
            self.wall_query, self.long_range_query = self._wall_queries_of(query_filter.backend)
            self.sight = self._wall_queries_of(query_filter.backend.own())[0]
            self.query_filter = query_filter
            self.has_varying_costs = query_filter.area_cache is not None
        self.filter_id = filter_id

    @kernel(gil=True)
    def _wall_queries_of(self, backend: Backend) -> tuple[WallQuery, WallQuery]:
        if backend not in self.wall_queries:
            in_use = {one.backend for one in self.pool.filters.query_filters.values()}
            for stale in self.wall_queries.keys() - in_use - {backend.own()}:
                del self.wall_queries[stale]
            wall_query = backend.new_wall_query()
            self.wall_queries[backend] = wall_query, long_range_wall_query(wall_query)
        return self.wall_queries[backend]

    @kernel(takes_gil=True)
    def _line_cost(self, start: Location, end: Vec) -> f64:
        """In lengths of the cheapest ground. It borrows a search, since one is costly to make."""
        search: PathSearch = self.query_filter.borrow_search()
        cost, least_rate = search.router.line_cost(start, end), search.router.least_rate
        search.release()
        return cost / max(least_rate, MIN_RATE)

    @kernel
    def location(self, slot: i64) -> Location:
        """The agent's position and cell. This also selects the agent's filter.

        An agent in the open moves without tracking its cell, so the cell is brought up to date
        here.
        """
        agent = cython.address(self.pool.agents[slot])
        self.select_filter(slot)
        if agent.cell != NOWHERE and not same(agent.cell_position, agent.position):
            self.long_range_query.gather(
                agent.cell,
                strip_around(agent.cell_position, agent.position, self.wall_query.tolerance),
            )
            cell = self.long_range_query.gathered_cell(agent.position)
            if cell == NOWHERE:  # only rounding leads here
                agent.position = agent.cell_position
            else:
                agent.cell_position, agent.cell = agent.position, cell
        return Location(agent.position, agent.cell)

    @kernel
    def slide(self, start: Location, wanted: Vec, body_radius: f64) -> Location:
        """Slide along walls, but end in sight of the start, so as not to jump a corner."""
        radius = self.pool.backend.effective_radius(body_radius)
        end = self.wall_query.slide(start, wanted, radius)
        is_far: Bool = distance(end.point, start.point) > radius
        if is_far and self.wall_query.cast(start, end.point, radius / 2).fraction < 1:
            free = self.wall_query.cast(start, end.point, radius).fraction
            end = self.wall_query.slide(start, lerp(start.point, end.point, free), radius)
        return self.wall_query.nudge_off_wall(end) if radius == 0 else end

    @kernel(inline=True)
    def preferred_velocity(self, slot: i32, dt: f64) -> Vec:
        """The velocity that the agent would take in this step, before avoidance."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        offset = sub(progress.target, agent.position)
        speed = allowed_speed(self.pool, slot)
        if agent.flags & HAS_MOTION_LIMITS:
            to_end = progress.length_beyond - max(progress.stop_distance, 0.0)
            left = max(norm(offset) + min(to_end, self._braking_room(slot, norm(offset))), 0.0)
            params = cython.address(self.pool.params[slot])
            speed = min(speed, max_safe_speed(params, agent.heading, offset, left, dt))
        if dot(offset, offset) <= speed * dt * speed * dt:
            return scale(offset, 1 / dt)
        veer = 0.0
        if not agent.flags & (RETURNING | YIELDING):
            veer = _veer(progress, offset, agent.radius)
        if veer > 0 and agent.wall_distance < 1.5 * agent.radius:
            is_in_traffic: Bool = progress.time_since_oncoming < TRAFFIC_MEMORY
            veer = veer * self._room_to_veer(slot, offset, veer) if is_in_traffic else 0.0
        heading = along(offset, left_of(offset), -veer)
        return scale(heading, speed / norm(heading))

    @kernel
    def _room_to_veer(self, slot: i32, offset: Vec, veer: f64) -> f64:
        """The share of a radius that the agent can walk with this veer, before it meets a wall."""
        start, radius = self.location(slot), self.pool.agents[slot].radius
        end = along(start.point, unit(along(offset, left_of(offset), -veer)), radius)
        return self.wall_query.cast(start, end, self.pool.backend.effective_radius(radius)).fraction

    @kernel
    def _braking_room(self, slot: i32, remaining: f64) -> f64:
        """`Progress.braking_room`, but never so little that a bend brings the agent to a stop."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        if self.pool.params[slot].max_acceleration == INFINITY or agent.course == BY_SIGHT:
            return INFINITY
        if progress.braking_room == 0 and agent.course == BY_FIELD:
            self._select_field(slot)
            location = self.location(slot)
            progress.braking_room = braking_room_on_field(
                self.pool, slot, self.field, self.wall_query, location
            )
        elif progress.braking_room == 0:
            progress.braking_room = braking_room_on_path(self.pool, slot)
        return max(progress.braking_room, MAX_SWING_WIDE * agent.radius - remaining)

    @kernel(inline=True)
    def is_past_waypoint(self, slot: i32, dt: f64) -> Bool:
        """Whether the agent should now head for the waypoint after its target."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        if is_on_last_leg(progress):
            return False
        offset = sub(agent.position, progress.target)
        if norm(offset) <= NEAR_WAYPOINT * agent.radius:
            return True
        # From outside the bend, or past it, the next waypoint of a taut path cuts no corner.
        is_round: Bool = progress.bend * cross(progress.next_leg, offset) < 0 or (
            dot(offset, progress.next_leg) > 0
            and dot(offset, sub(progress.target, progress.line_start)) > 0
        )
        if is_round:
            is_taut: Bool = progress.detour_waypoint == 0 and not agent.flags & YIELDING
            return is_taut or self.sees(slot, add(progress.target, progress.next_leg))
        crowded = min(progress.slowdown * progress.stall_time, CROWDED_WAYPOINT) * agent.radius
        if norm(offset) < max(agent.max_speed * dt, crowded):
            return self.can_go_straight(slot, add(progress.target, progress.next_leg))
        return False

    @kernel(inline=True)
    def has_lost_sight(self, slot: i32) -> Bool:
        """Whether the agent has been pushed to where it needs a detour to reach its target."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        line = sub(progress.target, progress.line_start)
        offset = sub(agent.position, progress.line_start)
        # How far it has drifted aside or back, times the line's length.
        drift = max(fabs(cross(line, offset)), -dot(line, offset))
        allowed = MAX_DRIFT * max(
            agent.radius, 0.0 if progress.has_varying_costs else agent.wall_distance
        )
        if drift * drift < allowed * allowed * dot(line, line):
            return False
        behind, progress.line_start = progress.line_start, agent.position
        if not self.sees_target(slot):
            return True
        return progress.has_varying_costs != 0 and self._is_straight_costlier(slot, behind)

    @kernel
    def _is_straight_costlier(self, slot: i32, behind: Vec) -> Bool:
        """Whether going straight to the target costs more than returning to the planned line."""
        start, target = self.location(slot), self.pool.progress[slot].target
        back = nearest_on_segment(behind, target, start.point)
        rejoined = self.wall_query.locate_at(self.wall_query.place_toward(start, back), start.point)
        if rejoined.cell == NOWHERE:
            return False
        planned = self._line_cost(start, back) + self._line_cost(rejoined, target)
        return self._line_cost(start, target) > COST_SLACK * planned + self.pool.agents[slot].radius

    @kernel
    def can_go_straight(self, slot: i32, point: Vec) -> Bool:
        """Whether the line to the point is free, and either short or as cheap as a way can be."""
        if not self.sees(slot, point):
            return False
        start = self.location(slot)
        length = distance(start.point, point)
        if not self.has_varying_costs or length < SHORT_CUT * self.pool.agents[slot].radius:
            return True
        return self._line_cost(start, point) <= COST_SLACK * length

    @kernel
    def sees_target(self, slot: i32) -> Bool:
        """Whether a straight walk reaches the target, on the target's own floor."""
        target = self.pool.progress[slot].target
        return self.sees(slot, target) and self.wall_query.gathered_floor(
            Position(target, self.pool.requests[slot].target_height)
        )

    @kernel
    def sees(self, slot: i32, point: Vec) -> Bool:
        radius = self.pool.backend.effective_radius(SIGHT_RADIUS * self.pool.agents[slot].radius)
        start = self.location(slot)
        return start.cell != NOWHERE and self.wall_query.cast(start, point, radius).fraction == 1

    @kernel
    def sample_field(self, slot: i32) -> Bool:
        """Take a new target from the agent's field. Returns false if the field is not there yet."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        self._select_field(slot)
        progress.line_start = agent.position
        radius = self.pool.backend.effective_radius(agent.radius)
        location = self.location(slot)
        guide = sample_for_body(
            self.field, self.long_range_query, location, radius, agent.wall_distance
        )
        if guide.cost == INFINITY:
            return False
        if progress.goal_group != 0 and not guide.is_end:
            guide.target = self._swung_wide(slot, location, guide.target)
        shift_target(progress, agent.position, guide.target)
        ahead = distance(agent.position, guide.target)
        progress.length_beyond, progress.link = max(guide.cost - ahead, 0.0), guide.link
        progress.braking_room = 0
        progress.next_leg = Vec(0, 0) if guide.is_end else sub(guide.target, agent.position)
        # This staggers an army that set off together, or all would sample in one step.
        stagger = 1 + (cython.cast(i64, slot) * 40503 & 0xFFFF) * (1.0 / 0x10000)
        progress.resample_distance = (
            MAX_DRIFT * max(agent.radius, min(agent.wall_distance, ahead)) / stagger
        )
        return True

    @kernel
    def _swung_wide(self, slot: i32, location: Location, target: Vec) -> Vec:
        """Turn the target away from corners, or half of a crowd's width runs into the wall."""
        agent = cython.address(self.pool.agents[slot])
        progress = cython.address(self.pool.progress[slot])
        request = cython.address(self.pool.requests[slot])
        margin = min(CORNER_MARGIN * progress.gather_radius, MAX_CORNER_MARGIN * agent.radius)
        if agent.neighbor_range > CROWDED_RANGE * agent.radius or margin < 2 * agent.radius:
            return target
        line = strip_around(location.point, target, margin)
        if distance(location.point, request.swing_position) > SWING_STRIDE * margin:
            line.length = min(line.length + agent.radius, SWING_LOOKAHEAD * margin)
            self.long_range_query.gather(location.cell, line)
            request.swing_position = location.point
            request.swing = turn_from_corners(
                self.wall_query.walls, line, self.field.flood.corner_error
            )
        offset = sub(target, location.point)
        return add(
            location.point,
            along(offset, left_of(offset), clamp(request.swing, -MAX_SWING, MAX_SWING)),
        )

    @kernel(inline=True)
    def _select_field(self, slot: i32) -> None:
        if self.field is None or self.field.id != self.pool.agents[slot].field_id:
            self._fetch_field(slot)

    @kernel(takes_gil=True)
    def _fetch_field(self, slot: i32) -> None:
        self.field = self.pool.field_of(slot)
