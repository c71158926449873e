"""Decides what a pushed agent does, where being pushed does not get it out of the way.

It inherits the right of way of the agent that wants to pass, its leader, and then:

- If it is going the same way, it goes first.
- Otherwise it yields: it walks ahead of the leader to a refuge, and waits there.
- In a dead end it makes the leader back out, and takes a refuge outside.

Those in its way inherit in turn, so a whole file leaves a lane. A claim that is passed on must keep
to its leader's direction, or both sides of a lane could come to hold it. Most tests here see to
that. A leader for whom all this fails again and again slips through the others.
"""

import cython

from navkit.geometry.arrays import Marks, VecList
from navkit.geometry.vectors import along, distance, dot, left_of, scale, sub, unit
from navkit.native import Bool, Pointer, f64, i32, kernel
from navkit.steering.avoid.body_grid import BodyGrid
from navkit.steering.avoid.right_of_way import OPPOSED, is_opposed, is_stronger
from navkit.steering.command.formation import Formation
from navkit.steering.follow.claims import claim_of, force_way
from navkit.steering.follow.courses import Courses
from navkit.steering.follow.follower import PathFollower
from navkit.steering.follow.journey import journey_left
from navkit.steering.plan.refuge_search import RefugeSearch
from navkit.steering.plan.route_ahead import ROUTE_LENGTH, RouteAhead
from navkit.steering.plan.yielding import (
    PATIENCE,
    YIELDING_LEAD,
    Yielding,
    has_goal,
    has_own_place,
    is_in_refuge,
    is_leader_under_way,
    yields_to,
)
from navkit.steering.pool import AgentPool
from navkit.steering.records import (
    GOES_FIRST,
    HAS_STATION,
    HAS_TARGET,
    INSISTS,
    NO_WAIT,
    NOBODY,
    ON_LINK,
    PLANNING,
    RETURNING,
    UNTIL_IN_REFUGE,
    WALKING_TIER,
    YIELDING,
    Body,
    Claim,
    Inheritance,
    is_walking,
)

# Lengths are in radii, and times in units of `radius / max_speed`.
TIME_TO_ASK = 4.0  # outside a lane, pushing has failed once it has been resisted for this long
TIME_DRIVEN = 5.0  # or once it has driven a body back for this long
CRAMPED = 3.0  # nearer than this to a wall, a body may have nowhere to be pushed to
SAME_WAY = 6.0  # how far two routes must agree
STRIDES_PER_STEP = 600  # further searches wait for the next step
SETBACKS_TO_SLIP = 40  # a setback is a yielding that got the leader no further
FRUITLESS_TIME_TO_SLIP = 400.0  # and the setbacks must have gone on for this long
SETBACKS_FOR_BACKING_OUT = 4


@kernel
class GivingWay:
    """It runs at the end of a step, while the `BodyGrid` is still valid.

    Its methods take the index of the pushed body, or a pointer to that body.
    """

    pool: AgentPool
    follower: PathFollower
    grid: BodyGrid
    search: RefugeSearch
    yielding: Yielding
    own_route: RouteAhead  # this and the next are scratch
    points: VecList
    just_yielded: Marks  # the bodies that have begun to yield in this step

    def __init__(self, courses: Courses, grid: BodyGrid) -> None:
        self.pool, self.follower, self.grid = courses.pool, courses.follower, grid
        self.search, self.own_route, self.points = RefugeSearch(grid), RouteAhead(), VecList()
        self.yielding = Yielding(courses, self.search.nearby)
        self.just_yielded = Marks(grid.points.shape[0])

    @kernel
    def begin_step(self) -> None:
        self.search.strides = 0
        self.just_yielded.clear()

    @kernel(gil=True)
    def give_way(self, index: i32) -> None:
        """Deal with a body that has been pushed for a while, and again in this step."""
        body = cython.address(self.grid.bodies[index])
        if self._can_give_way(body) and self._has_pushing_failed(body):
            self.pool.progress[body.slot].pushed_time = 0
            if self.grid.bodies[body.pusher].flags & YIELDING:
                self._give_way_to_yielding(index)
            else:
                self._give_way_to_walking(index)

    # Whether to do anything.

    @kernel(gil=True)
    def _can_give_way(self, body: Pointer[Body]) -> Bool:
        """In a chain of pushes only the first gives way now. It will come to the next itself."""
        pusher = cython.address(self.grid.bodies[body.pusher])
        return (
            pusher.pusher == NOBODY
            and not self.just_yielded.has(body.pusher)
            and is_walking(cython.address(self.pool.agents[pusher.slot]))
            and self.pool.agents[body.slot].state not in (PLANNING, ON_LINK)
            and self.pool.backend.effective_radius(body.radius) > 0
            and self.search.strides < STRIDES_PER_STEP
        )

    @kernel(gil=True)
    def _has_pushing_failed(self, body: Pointer[Body]) -> Bool:
        pusher = cython.address(self.grid.bodies[body.pusher])
        first_slot = self.grid.bodies[body.first_pusher].slot
        is_resisted: Bool = self.pool.progress[first_slot].resisted_time > TIME_TO_ASK
        is_cramped: Bool = body.wall_distance < CRAMPED * body.radius
        pushed_time = self.pool.progress[body.slot].pushed_time
        if self._share_ring(body, pusher):
            return False
        if pusher.flags & YIELDING:
            if not is_cramped:
                return False  # or one would set off the next, all through a crowd
        elif self._have_one_order(body, pusher):
            return is_resisted and (body.claim.tier == WALKING_TIER or body.goal_group == 0)
        elif has_own_place(self.pool, body.slot):
            return is_cramped or pushed_time > TIME_TO_ASK
        is_driven: Bool = pushed_time > TIME_DRIVEN and is_opposed(body, pusher)
        return is_resisted or is_driven or self._is_in_lane(body)

    @kernel(gil=True)
    def _share_ring(self, body: Pointer[Body], other: Pointer[Body]) -> Bool:
        """Those who take stations at one target trade them, and need not pass each other."""
        is_same: Bool = (
            self.pool.requests[body.slot].target_id == self.pool.requests[other.slot].target_id
        )
        return is_same and body.flags & HAS_TARGET != 0 and other.flags & HAS_STATION != 0

    @kernel(gil=True)
    def _have_one_order(self, body: Pointer[Body], other: Pointer[Body]) -> Bool:
        """Such bodies need not pass each other: they share a goal, or trade their places."""
        group_order = self.pool.group_orders[body.slot]
        if isinstance(group_order, Formation):
            return group_order is self.pool.group_orders[other.slot]
        return body.goal_group != 0 and body.goal_group == other.goal_group

    @kernel(gil=True)
    def _is_in_lane(self, body: Pointer[Body]) -> Bool:
        """Whether walls on both sides leave no room for the body and its pusher abreast."""
        pusher = cython.address(self.grid.bodies[body.pusher])
        touching = body.radius + pusher.radius
        if body.wall_distance > touching:
            return False
        across, width = scale(left_of(unit(pusher.intent)), touching), 0.0
        location = self.follower.location(body.slot)
        for side in range(-1, 2, 2):
            end = along(location.point, across, side)
            width += self.follower.wall_query.cast(location, end, body.radius).fraction
        return width < 1

    # Who gives way to whom.

    @kernel(gil=True)
    def _give_way_to_walking(self, index: i32) -> None:
        """A claim that the pusher has only borrowed counts if its source comes this way too."""
        body = cython.address(self.grid.bodies[index])
        pusher = cython.address(self.grid.bodies[body.pusher])
        own = self._unborrowed_claim(body)
        self.search.pusher_route.trace(self.follower, pusher.slot, ROUTE_LENGTH)
        if self._is_going_same_way(body):
            self._take_place_in_file(index)
        elif self._comes_this_way(pusher.claim.source, body):
            self._begin_search(index, body.pusher, pusher.claim.source)
            self._seek_refuge(index, pusher.claim.source, Inheritance(pusher.claim.source, 0))
        elif body.claim.tier != WALKING_TIER or is_stronger(claim_of(self.pool, pusher.slot), own):
            self._begin_search(index, body.pusher, pusher.slot)
            self._seek_refuge(index, pusher.slot, Inheritance(pusher.slot, 0))
        else:
            self._back_out(body.pusher, index, Inheritance(own.source, own.lead))

    @kernel(gil=True)
    def _give_way_to_yielding(self, index: i32) -> None:
        body = cython.address(self.grid.bodies[index])
        pusher = cython.address(self.grid.bodies[body.pusher])
        if is_stronger(pusher.claim, self._unborrowed_claim(body)):
            leader = self._leader_behind(pusher.slot, body.slot)
            self._begin_search(index, body.pusher, leader)
            if not self._goes_leaders_way(body, leader):
                lead = max(pusher.claim.lead, 0.0) + 2 * body.radius
                self._seek_refuge(index, leader, Inheritance(pusher.claim.source, lead))

    @kernel(gil=True)
    def _unborrowed_claim(self, body: Pointer[Body]) -> Claim:
        """The body's claim, without what it has from a queue."""
        if body.flags & YIELDING or not body.is_walking:
            return body.claim
        return claim_of(self.pool, body.slot)

    @kernel(gil=True)
    def _leader_behind(self, pusher: i32, slot: i32) -> i32:
        """Whom an agent is to let pass: the pusher, or a third one that the pusher yields to."""
        if not self.pool.agents[pusher].flags & YIELDING or yields_to(self.pool, pusher, slot):
            return pusher
        return (
            self.pool.requests[pusher].leader if is_leader_under_way(self.pool, pusher) else pusher
        )

    @kernel(gil=True)
    def _is_going_same_way(self, body: Pointer[Body]) -> Bool:
        """Whether the body's own course leads on along its pusher's."""
        if body.claim.tier != WALKING_TIER or body.flags & YIELDING:
            return False
        route = self.search.pusher_route
        self.own_route.trace(self.follower, body.slot, SAME_WAY)
        here, there = route.nearest_to(body.position), route.nearest_to(self.own_route.last())
        is_further: Bool = there.along > here.along + 2 * body.radius
        return is_further and there.gap < route.room_for(body.radius)

    @kernel(gil=True)
    def _comes_this_way(self, source: i32, body: Pointer[Body]) -> Bool:
        """Whether an agent behind the pusher must itself get past the body."""
        agent, pusher = (
            cython.address(self.pool.agents[source]),
            cython.address(self.grid.bodies[body.pusher]),
        )
        if source in (body.slot, pusher.slot) or not is_walking(agent) or agent.flags & YIELDING:
            return False
        route = self.search.leader_route
        route.trace(self.follower, source, ROUTE_LENGTH)
        here, there = route.nearest_to(pusher.position), route.nearest_to(body.position)
        return there.gap < route.room_for(body.radius) and there.along > here.along

    @kernel(gil=True)
    def _goes_leaders_way(self, body: Pointer[Body], leader: i32) -> Bool:
        """Whether the body walks with the leader, or retreats from it, and so must not turn round.

        It does turn for one that comes back out of a dead end, or has long been held up.
        """
        pusher, route = cython.address(self.grid.bodies[body.pusher]), self.search.leader_route
        has_same_source: Bool = body.claim.source == pusher.claim.source
        if body.claim.tier != WALKING_TIER:
            return False
        if body.flags & YIELDING:
            if is_in_refuge(self.pool, body.slot) or leader == pusher.slot:
                return False
            end = route.nearest_to(self.search.pusher_route.last())
            return has_same_source and end.along >= route.nearest_to(pusher.position).along
        is_backing_out: Bool = self.pool.requests[pusher.slot].passed_at == UNTIL_IN_REFUGE
        if is_backing_out or self.pool.progress[pusher.slot].stuck_time > 2 * PATIENCE:
            return False
        return (
            has_same_source
            or leader == pusher.slot
            or 0 != body.goal_group == self.pool.progress[leader].goal_group
            or not (route.is_cut_short or route.is_near(body.position, body.radius))
        )

    # How.

    @kernel(gil=True)
    def _take_place_in_file(self, index: i32) -> None:
        """A body goes first. If it is behind, or that has failed, it backs off to undo a wedge."""
        body = cython.address(self.grid.bodies[index])
        pusher = cython.address(self.grid.bodies[body.pusher])
        ahead = dot(unit(sub(body.position, pusher.position)), unit(pusher.intent))
        if ahead > OPPOSED and not self._goes_first(pusher, body):
            self._go_first(body, pusher)
        elif self.pool.progress[pusher.slot].resisted_time > TIME_TO_ASK:
            self._begin_search(index, body.pusher, pusher.slot)
            lead = max(pusher.claim.lead, 0.0) + ROUTE_LENGTH * body.radius
            self._seek_refuge(index, pusher.slot, Inheritance(pusher.claim.source, lead))

    @kernel(gil=True)
    def _goes_first(self, body: Pointer[Body], other: Pointer[Body]) -> Bool:
        return body.flags & GOES_FIRST != 0 and self.pool.requests[body.slot].leader == other.slot

    @kernel(gil=True)
    def _go_first(self, body: Pointer[Body], pusher: Pointer[Body]) -> None:
        lead = max(pusher.claim.lead, YIELDING_LEAD / 2 * self.pool.max_radius_ever)
        request = cython.address(self.pool.requests[body.slot])
        # A queue's leads waver from step to step, so this one has a margin.
        request.inherited = Inheritance(pusher.claim.source, lead + ROUTE_LENGTH * body.radius)
        request.leader, self.pool.progress[body.slot].resisted_time = pusher.slot, 0
        force_way(self.pool, body.slot, GOES_FIRST)

    @kernel(gil=True)
    def _begin_search(self, index: i32, pusher: i32, leader: i32) -> None:
        slot, pusher_slot = self.grid.bodies[index].slot, self.grid.bodies[pusher].slot
        search, leader_flags = self.search, self.pool.agents[leader].flags
        search.pusher_route.points.count = 0
        if pusher_slot != leader:
            search.pusher_route.trace(self.follower, pusher_slot, ROUTE_LENGTH)
        search.leader_route.trace(self.follower, leader, ROUTE_LENGTH)
        search.must_come_back = has_goal(self.pool, slot) and not leader_flags & YIELDING
        search.insists = leader_flags & INSISTS != 0
        location = self.follower.location(slot)
        search.begin(index, pusher, location, self.follower.wall_query)

    @kernel(gil=True)
    def _seek_refuge(self, index: i32, leader: i32, inheritance: Inheritance) -> None:
        slot, pusher = self.grid.bodies[index].slot, self.grid.bodies[index].pusher
        if self._is_at_own_refuge(slot):
            return
        refuge = self.search.look_ahead()
        is_cornered: Bool = refuge == NOBODY
        setbacks = SETBACKS_FOR_BACKING_OUT if is_cornered else 1
        if self.grid.bodies[pusher].slot == leader and self._has_had_enough(leader, slot, setbacks):
            self.yielding.slip(pusher)
            return
        if is_cornered and not yields_to(self.pool, self.grid.bodies[pusher].slot, slot):
            refuge = self.search.look_behind()
        if refuge != NOBODY:
            self._send(index, leader, refuge, inheritance)
            if is_cornered:
                self._back_out(pusher, index, inheritance)

    @kernel(gil=True)
    def _is_at_own_refuge(self, slot: i32) -> Bool:
        """Whether the agent has only been brushed, at a goal that is out of the leader's way."""
        agent, goal = cython.address(self.pool.agents[slot]), self.pool.requests[slot].goal
        return (
            has_own_place(self.pool, slot)
            and distance(agent.position, goal) < agent.radius
            and not self.search.leader_route.is_near(goal, agent.radius)
            and not self.search.pusher_route.is_near(goal, agent.radius)
        )

    @kernel(gil=True)
    def _back_out(self, index: i32, pushed: i32, inheritance: Inheritance) -> None:
        """Make a body yield to the one that it has been pushing."""
        slot = self.grid.bodies[index].slot
        if self.pool.agents[slot].state == PLANNING:
            return
        leader = self._leader_behind(self.grid.bodies[pushed].slot, slot)
        self._begin_search(index, pushed, leader)
        self.search.is_backing_out = True
        refuge = self.search.look_ahead()
        if refuge != NOBODY:
            inheritance.lead = self._yielding_lead(inheritance) + 2 * self.search.radius
            self._send(index, leader, refuge, inheritance)

    @kernel(inline=True)
    def _yielding_lead(self, inheritance: Inheritance) -> f64:
        return max(inheritance.lead, YIELDING_LEAD * self.pool.max_radius_ever)

    @kernel(gil=True)
    def _send(self, index: i32, leader: i32, refuge: i32, inheritance: Inheritance) -> None:
        slot, route = self.grid.bodies[index].slot, self.search.leader_route
        if self.pool.agents[leader].flags & YIELDING:
            passed_at = UNTIL_IN_REFUGE
        elif not has_own_place(self.pool, slot) and self.search.is_abreast(refuge):
            passed_at = NO_WAIT
        else:
            to_refuge = route.nearest_to(self.search.places[refuge].point).along
            passed_at = journey_left(self.pool, leader) - to_refuge
            passed_at -= route.room_for(self.search.radius) / 2
        path = self.search.path_to(refuge, self.points, self.pool.backend)
        self.yielding.begin(
            slot, path, Inheritance(inheritance.source, self._yielding_lead(inheritance))
        )
        self.yielding.wait_for(slot, leader, passed_at)
        self.just_yielded.mark(index)

    @kernel(gil=True)
    def _has_had_enough(self, leader: i32, slot: i32, setbacks: i32) -> Bool:
        """Count setbacks for a leader, and say whether it should now slip past the agent."""
        flags, request = self.pool.agents[leader].flags, cython.address(self.pool.requests[leader])
        if flags & YIELDING:
            return False
        if not flags & RETURNING:
            self.pool.requests[slot].setbacks = 0  # so that they never add up over a long game
        request.setbacks = min(request.setbacks + setbacks, SETBACKS_TO_SLIP)
        # Nothing is gained by slipping if a body that holds may be the true hold-up.
        may_slip: Bool = has_goal(self.pool, slot) and not self.search.has_immovable_near()
        is_long: Bool = self.pool.progress[leader].fruitless_time > FRUITLESS_TIME_TO_SLIP
        if may_slip and is_long and request.setbacks == SETBACKS_TO_SLIP:
            request.setbacks = 0
            return True
        return False
