"""The structs and constants that describe agents.

An agent's data is split over four structs by how often it is read, so that a step touches as little
memory as it can: `AgentRecord`, `Progress`, `MoveRequest` and `AgentParams`. `AgentPool` holds an
array of each. The other structs are scratch space for one step.

Lengths are in map units. "Scaled time" is in units of `radius / max_speed`.
"""

import numpy as np
from numpy.typing import NDArray

from navkit.geometry.records import GroundPlane, Vec
from navkit.map.records import Location
from navkit.native import Array, Bool, Pointer, Struct, f32, f64, i32, i64, kernel, u8

# The values of `AgentRecord.state`. `AgentState` explains those that a game sees.
IDLE = 0
PLANNING = 1
MOVING = 2
ON_LINK = 3
ARRIVED = 4
BLOCKED = 5
NO_PATH = 6
REMOVED = 7  # the slot is free
DISPLACED = 8  # this and the next are kinds of event, and never states
TARGET_LOST = 9

MAX_AGENTS = 2_000_000
HORIZON_IN_RADII = 6  # ORCA looks as far ahead as this many radii take at top speed
NEIGHBOR_RANGE_IN_RADII = 10  # bodies further away than this are never avoided
MAX_NEIGHBORS = 128  # a power of two, and one SIMD vector short of what `Lanes` holds
# In radii: an agent that has arrived counts as pushed aside once it is this far from there.
MAX_DRIFT_ALONE = 0.05
MAX_DRIFT_IN_CROWD = 4.0
ALL_LAYERS = 0x7FFFFFFF
STALL_INTERVAL = 6.0  # in scaled time: a stalled agent looks for another way this often

# The values of `AgentRecord.course`: what an agent steers by.
NO_COURSE = 0  # it stands
BY_PATH = 1  # the waypoints of a path
BY_FIELD = 2  # a flow field
BY_SIGHT = 3  # a straight line to a moving goal that is in sight
BY_TRACK = 4  # a car's path, which `drive` keeps it on

# The bits of `AgentRecord.flags`. A step skips the code for flags that no agent has.
HOLDING = 1  # it was ordered to hold its position
CONTROLLED = 2  # the game moves it
ZERO_SPEED = 4  # its top speed is zero
ASLEEP = 8  # set only on a `Body`, which is in the step just for others to avoid
RANKED = 16  # its layers or its priority differ from the defaults
HAS_MOTION_LIMITS = 32  # its acceleration or its turn rate is limited
STRANDED = 64  # its query filter leaves it no ground to stand on
GOAL_MOVED = 128  # the game has moved its goal a little since its way was chosen
YIELDING = 256  # its path leads to a refuge, where it lets another agent pass
RETURNING = 512  # it had arrived, and walks back after being pushed aside
SLIPPING = 1024  # it passes through other bodies, unless they cannot be moved
KEEPS_PLACE = 2048  # it has arrived, and will walk back if it is pushed aside
INSISTS = 4096  # it has found no way round standing bodies of higher priority, and may push them
GOES_FIRST = 8192  # it has the right of way of one that pushed it from behind
REPEATS = 16384  # set only on a `Body`, which keeps the velocity chosen in the step before
PAUSED = 32768  # the game has stopped it for now, and it keeps its course
FLIES = 65536  # it meets no walls, and only other fliers
HAS_TARGET = 1 << 17  # it follows an agent or goes to a thing: see `MoveRequest.target_id`
HAS_STATION = 1 << 18  # its goal is a place of its own at that target
AWAITS_STATION = 1 << 19  # it has found no such place free
AWAITS_LINK = 1 << 20  # it stands at the entrance of a link that is full
BOARDED = 1 << 21  # it is on a manual link, but still stands at the entrance
DRIVES = 1 << 24  # it is a car. Nobody can push it, and only `drive` moves it
HAS_PLACE = 1 << 22  # its goal is a point of its own, on a thing that is open ground
FORCES_WAY = SLIPPING | INSISTS | GOES_FIRST
TARGET_FLAGS = HAS_TARGET | HAS_STATION | AWAITS_STATION | HAS_PLACE
# A new order ends these.
ORDER_FLAGS = HOLDING | GOAL_MOVED | RETURNING | KEEPS_PLACE | FORCES_WAY | TARGET_FLAGS
IMMOVABLE = HOLDING | CONTROLLED | ZERO_SPEED | STRANDED | PAUSED | BOARDED | DRIVES
IMMOVABLE_OR_ASLEEP = IMMOVABLE | ASLEEP

IN_AIR = -1  # in place of a filter id, for a flier
AIR_CELL = 0  # the cell of every flier

# `AgentPool.sleep_tiles` holds these for agents that are not asleep.
AWAKE = -1
ABSENT = -2  # removed or crossing a link, and so not part of any step

MOVING_GOAL = -1.0  # a value of `Progress.stop_distance` that is no length

# Two values of `MoveRequest.passed_at` that are not lengths.
NO_WAIT = 1e300  # it has room beside its leader, and walks on at once
UNTIL_IN_REFUGE = -1e300  # its leader is yielding too, and has only to get to its own refuge

# The values of `Claim.tier`, from first to last.
FIXED_TIER = 0  # it cannot be moved
WALKING_TIER = 1
WAITING_TIER = 2  # it walks back to where it had arrived, or waits in a refuge
STANDING_TIER = 3
NOBODY = -1  # in place of a slot, or of the index of a body

# The values of `MoveRequest.queued_plan`. The `plan` package explains the kinds.
PLAN_NOTHING = 0
PLAN_PATH = 1
PLAN_DETOUR = 2
PLAN_BYPASS = 3
PLAN_DIVERSION = 4
PLAN_MANEUVER = 5  # a car's way round others, or out of their way
QUEUED = 8  # a bit that stays set while the slot is in the queue, even if the plan is cancelled

# The values of `Planner.stage`.
SEARCHING_PATH = 0
SEARCHING_GROUP_ROUTE = 1
AWAITING_FIELD = 2
SEARCHING_BYPASS = 3
PLANNING_DIVERSION = 4
PLANNING_DRIVE = 5

# The values of `Diversion.stage`, in order.
FINDING_JAM = 0
COUNTING_AT_JAM = 1
BUILDING_DIVERSION_FIELD = 2
LISTING_CANDIDATES = 3
FINDING_OTHER_BOTTLENECK = 4
COUNTING_AT_OTHER = 5
SENDING_CANDIDATES = 6
DIVERSION_DONE = 7

# Actions that a step defers until its threads have finished, because they change shared state.
PASS_WAYPOINT = 0
ENTER_LINK = 1
ARRIVE = 2
REPORT_BLOCKED = 3
SEEK_DETOUR = 4
SEEK_BYPASS = 5
SEEK_DIVERSION = 6
REJOIN = 7
AIM_AGAIN = 8
GIVE_WAY = 9
REVIEW_YIELDING = 10
RETURN = 11
KEEP_NEW_PLACE = 12
SLIP = 13


class Inheritance(Struct):
    """Whose right of way a body has."""

    source: i64  # that agent's slot, which may be the body's own; or NOBODY
    lead: f64  # how far ahead of the source it is, by way of those between them


class Claim(Struct):
    """A body's place in the order of right of way. `right_of_way.new_claim` makes one."""

    level: f64  # from the tier and the priority; the lower goes first
    place: f64  # within a level: the source's walk that is left, less a trace of the lead
    priority: f64  # this and the tier are the source's
    lead: f64  # this and the source are as in `Inheritance`
    tier: i32  # FIXED_TIER to STANDING_TIER
    source: i32


class AgentRecord(Struct):
    """The part of an agent that every step reads, whether the agent walks or stands."""

    position: Vec  # of its centre, seen from above
    velocity: Vec  # in map units a second
    heading: Vec  # the direction that it faces, of any length but zero
    radius: f64  # above zero
    max_speed: f64  # in map units a second, on the ground where it is; zero or more
    neighbor_range: f64  # how far away its furthest neighbour was; the next search starts there
    wall_distance: f64  # no wall is nearer than this to its centre; 0 if unknown
    cell_position: Vec  # its last position that is known to lie in `cell`
    cell: i32  # a face or a grid cell; NOWHERE if it is stranded
    state: i32  # IDLE to REMOVED. Only `state_machine` changes it
    course: i32  # NO_COURSE to BY_TRACK
    flags: i32  # the bits from HOLDING on
    filter_id: i32  # its query filter in the `FilterTable`; `cell` is on that filter's map
    field_id: i32  # the number of the field that it follows, if its course is BY_FIELD
    contact_free_steps: i64  # see `Body`
    serial: i64  # `Agent.id`, which tells it from earlier agents in the slot; 0 in a free slot


class Progress(Struct):
    """How a walking agent is getting along its course. Each step of a walking agent reads this."""

    target: Vec  # the point that it walks toward; after arrival, where it came to rest
    next_leg: Vec  # from the target to the waypoint after it; zero at the goal or a link
    bend: f64  # positive if the path turns left at the target, negative if right
    line_start: Vec  # the straight line from here to the target is known to be free
    resample_distance: f64  # it samples its field again this far from `line_start`
    min_target_distance: f64  # the nearest that it has been to the target
    stall_time: f64  # scaled time since `min_target_distance` improved
    length_beyond: f64  # the length of the way after its present waypoint
    min_remaining: f64  # the shortest that the rest of the way has been
    # Scaled time since `min_remaining` improved. Unlike `stall_time`, detours do not reset it. It
    # starts below zero on a bypass, which leads away from the goal at first.
    stuck_time: f64
    slowdown: f64  # 0 at full speed, 1 at a standstill; smoothed over time
    time_since_oncoming: f64  # scaled time since somebody coming the other way held it up
    chosen_velocity: Vec  # by ORCA, before any contact
    chosen_at: i64  # the step in which that was
    from_queue: Inheritance  # what those who queue behind it have passed on in the latest step
    resisted_time: f64  # scaled time for which it has lately pushed others in vain
    jam_time: f64  # in seconds: how long it and all those round it have got no further
    jam_unit: f64  # in seconds: `radius / max_speed` of the slowest body round it, in a jam
    fruitless_time: f64  # scaled time since `MoveRequest.least_left` fell
    pushed_time: f64  # scaled time for which it has lately been pushed against its will
    march_beyond: f64  # in a formation, the length of its route after the agent's present goal
    detour_beyond: f64  # on a detour, the length from its target to the path's waypoint
    gather_radius: f64  # of the disc that all who share its goal would fill; 0 if it goes alone
    stop_distance: f64  # it arrives with this much left; MOVING_GOAL if it must not arrive yet
    speed_limit: f64  # in map units a second; finite only in a formation or while following
    rejoin_distance: f64  # on a diversion, it plans its own way again with this much left; else 0
    # With limited acceleration: it must be able to stop this far past its target, for the bends
    # ahead. 0 until that has been worked out for the present target.
    braking_room: f64
    has_corners: i32  # its course is not one straight line
    has_next_order: i32  # another order is queued after this one
    goal_group: i32  # see `Body`
    has_varying_costs: i32  # some ground costs it more than other ground
    link: i32  # the waypoint where its next link begins, or the link's index in its field; else -1
    detour_waypoint: i32  # the index of its target in its detour; 0 when on the path itself


class MoveRequest(Struct):
    """The order that an agent is carrying out. A step reads this only now and then."""

    goal: Vec  # seen from above
    goal_heading: Vec  # the way that it is to face there, of any length; zero if any will do
    goal_height: f64  # 0 on a flat map, as are the next two
    planned_goal_height: f64  # the height of `planned_goal`
    target_height: f64  # the height of `Progress.target`, unless it follows a field
    planned_goal: Vec  # where a moving goal was when the way to it was last chosen
    swing_position: Vec  # where the agent was when `swing` was worked out
    settled_radius: f64  # the walk that it had left when it arrived; 0 if it is right on its goal
    link_time_left: f64  # in seconds, on the link that it is on
    inherited: Inheritance  # while it is YIELDING, or GOES_FIRST
    left_before_yielding: f64  # the walk that it had left when it began to
    left_place_at: i64  # while it is RETURNING: the step at which it was pushed aside
    # While it is YIELDING: it waits until its leader has less than this left to walk.
    passed_at: f64
    forced_walk: f64  # its FORCES_WAY flags end once it has got this much further
    leader_order: i64  # the leader's `number`
    leader: i32  # the slot of the agent that it is YIELDING to, or GOES_FIRST of
    target_id: i64  # if it HAS_TARGET: the slot of the agent, or a number below NOBODY for a thing
    station_tries: i32  # how much of its patience it has spent on getting a station
    rivals: i32  # how many had its target, when it last looked for a station
    most_seated: i64  # the most of those that it has seen on stations
    setbacks: i32  # how often others have made way for it since `least_left` last fell
    bypasses: i64  # likewise, how often it has sought a way round standing bodies
    least_left: f64  # the least journey that it has had left under this order
    number: i64  # grows with each order, so that work for an earlier order can be recognised
    ordered_at: i64  # the value of `AgentPool.steps` when the game last gave it another goal
    swing: f32  # the tangent of the angle by which it turns left of its field, to clear corners
    bypass_after: f32  # it asks for no bypass until `Progress.stuck_time` reaches this
    stop_count: i32  # grows whenever it abandons its course, which cancels a search under way
    diversion_cooldown: i32  # how many more stalls it sits out before it asks for a diversion
    state_after_link: i32  # IDLE, PLANNING or MOVING
    # If its formation could not reach `planned_goal` and `goal` is only where the formation
    # stopped, the number of members; else 0.
    blocked_formation_size: i32
    links_crossed: i32  # on its present path
    waypoint: i32  # the index of the point of its path that it walks toward
    queued_plan: i32  # one of the PLAN_ values, with the QUEUED bit
    is_partial: i32  # its way ends short of the goal, so it will end in NO_PATH


class AgentParams(Struct):
    """An agent's settings (Detour's `dtCrowdAgentParams`), and other seldom-read values.

    A step reads the settings only of agents whose flags say that they differ from the defaults.
    """

    max_speed: f64  # in map units a second, on ground that does not slow it
    max_acceleration: f64  # in map units a second squared; above zero, and may be infinite
    max_turn_rate: f64  # in radians a second; above zero, and may be infinite
    turning_radius: f64  # 0 if it turns on the spot
    priority: f64  # the lower of two gives way
    withheld_velocity: Vec  # the part of its latest velocity that its motion limits denied it
    previous_position: Vec  # where a controlled body was at the last step
    layers: i32  # bits: the layers that it is on
    avoids: i32  # bits: the layers that it keeps clear of
    controlled: i64  # 1 if the game moves it, else 0
    paused: i32  # this and the next are 1 or 0
    flies: i32
    reverses: i64  # 1 if it may drive backward, else 0
    footing: GroundPlane  # the height and slope of the ground under it; zero on a flat map
    group: i64  # the id of the `Group` that it was added in, or 0


class Body(Struct):
    """One agent's disc during one step.

    Bodies are sorted by grid cell, so that neighbours are close together in memory. Fields without
    a comment are copies of those in `AgentRecord`.
    """

    position: Vec
    velocity: Vec
    radius: f64
    slot: i32  # the agent's index in the pool
    flags: i32
    is_walking: i32  # it has a course, and is free to follow it
    goal_group: i32  # the same number for all who were sent to one point together; else 0
    claim: Claim  # its right of way
    intent: Vec  # the first value of `preferred`, which other threads may read while that changes
    max_speed: f64
    preferred: Vec  # the velocity that it would take if nobody were in the way
    horizon: f64  # how many seconds ahead ORCA avoids other bodies
    neighbor_range: f64
    wall_distance: f64
    push_strength: f64  # how far it ignores those that it may push: not at 0 or less, wholly at 1
    jam_time: f32  # as in `Progress`
    queue_gap: f32  # it comes no nearer than this to those that it waits for
    # How many steps it may coast before anybody can touch it; -1 if it is not coasting.
    contact_free_steps: i32
    pusher: i32  # the index of the body that pushed it against its will in this step, or NOBODY
    first_pusher: i32  # likewise, of the body that began that chain of pushes
    followed: i32  # its `MoveRequest.target_id`, or NOBODY if it has no target
    must_stay_awake: u8  # it stands in somebody's way
    is_overlapped: u8  # it stands, too deep in another body
    is_piled: u8  # it drifts out of a pile, and neither avoids others nor takes turns
    is_resisted: u8  # it began a chain of pushes, and hardly moved
    is_deadlocked: u8  # nobody in its jam has got on for too long, and it is to slip through
    meets_standing: u8  # it is about to touch a body that stands


class Rank(Struct):
    """Whom a body avoids, and who gives way to whom. Filled in only if some agent needs it."""

    priority: f64  # infinite if the body cannot be moved
    layers: i32  # this and the next are as in `AgentParams`
    avoids: i32


class Elevation(Struct):
    """Where a body is on a 3D mesh, so that bodies on different floors ignore each other."""

    height: f64  # of the ground under it
    steepness: f64  # of that ground: rise over run


class HalfPlane(Struct):
    """One ORCA constraint: it allows the velocities `v` with `dot(normal, v) >= offset`."""

    normal: Vec  # of unit length
    offset: f64  # in map units a second


class ConeSide(Struct):
    """One side of the cone of velocities that hit a wall."""

    corner: Vec  # the wall's end on this side, in velocity space
    leg: Vec  # the unit direction of the cone's edge that passes the corner
    is_foreign: i32  # the leg runs into the next wall, which has a half-plane of its own


class RoutePoint(Struct):
    """The point of a `Route` that is nearest to some other point."""

    point: Vec
    gap: f64  # between the two
    along: f64  # from the route's start


class Turn(Struct):
    """What `Turns` knows of a body while that takes its turn."""

    index: i32  # of the body
    pusher: i32  # the index of the body that it must get clear of, or NOBODY
    wanted: Vec  # where it would end the step if it met nobody
    first: i32  # this and the next are the range of its neighbours in `Turns.neighbors`
    stop: i32
    is_last: i32  # it is too far down a chain of pushes to push in turn
    room: f64  # how far it keeps from those who have had their turn, in sums of the two radii


class ContactPair(Struct):
    """Two bodies that may touch in this step, as indexes into `BodyGrid.bodies`."""

    first: i32
    second: i32


AgentRecordArray = Array[AgentRecord]
ProgressArray = Array[Progress]
MoveRequestArray = Array[MoveRequest]
AgentParamsArray = Array[AgentParams]
RankArray = Array[Rank]
ElevationArray = Array[Elevation]
BodyArray = Array[Body]
HalfPlaneArray = Array[HalfPlane]
LocationArray = Array[Location]
ContactPairArray = Array[ContactPair]
RecordArray = NDArray[np.void]  # any of these, as NumPy sees it


@kernel(inline=True)
def is_walking(agent: Pointer[AgentRecord]) -> Bool:
    """False also for an agent that has a course but cannot move, as when it is paused."""
    return (agent.course != NO_COURSE) & (agent.flags & IMMOVABLE == 0)


@kernel(inline=True)
def has_moving_goal(progress: Pointer[Progress]) -> Bool:
    """Whether the agent marches in a formation or follows one that moves, and so cannot arrive."""
    return progress.stop_distance == MOVING_GOAL
