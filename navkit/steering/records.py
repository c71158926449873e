"""What steering keeps about each agent."""

from navkit.geometry.records import GroundPlane, Vec
from navkit.native import Array, Struct, f32, f64, i32, i64

IDLE = 0
PLANNING = 1
MOVING = 2
ON_LINK = 3
ARRIVED = 4
BLOCKED = 5
NO_PATH = 6
REMOVED = 7
DISPLACED = 8  # an event, and no state

MAX_AGENTS = 2_000_000
HORIZON_IN_RADII = 6  # ORCA looks as far ahead as this takes at top speed
NEIGHBOR_RANGE_IN_RADII = 10
MAX_NEIGHBORS = 128  # a power of two, and one vector short of what `Lanes` holds
ALL_LAYERS = 0x7FFFFFFF

# What an agent steers by.
NO_COURSE = 0
BY_PATH = 1
BY_FIELD = 2
BY_SIGHT = 3

# Quirks are bits. A crowd pays for the features that its agents use, and no others.
HOLDING = 1
CONTROLLED = 2
ZERO_SPEED = 4  # its top speed is zero
ASLEEP = 8  # only a body has this: it is asleep, and in the step only for others to avoid
RANKED = 16  # it has layers or a priority
HAS_MOTION_LIMITS = 32  # in acceleration or turning
STRANDED = 64  # all the ground is forbidden to it
IMMOVABLE = HOLDING | CONTROLLED | ZERO_SPEED | STRANDED
IMMOVABLE_OR_ASLEEP = IMMOVABLE | ASLEEP

# In place of the tile that an agent sleeps in.
AWAKE = -1
ABSENT = -2  # removed, or on a link

PLAN_NOTHING = 0
PLAN_PATH = 1
PLAN_DETOUR = 2
PLAN_BYPASS = 3
PLAN_DIVERSION = 4
QUEUED = 8  # stays set while the slot is in the queue, even if the wish is withdrawn

# What the planner is doing for an agent.
SEARCHING_PATH = 0
SEARCHING_GROUP_ROUTE = 1
AWAITING_FIELD = 2
SEARCHING_BYPASS = 3
PLANNING_DIVERSION = 4

# The stages of a `Diversion`, in order.
FINDING_JAM = 0
COUNTING_AT_JAM = 1
BUILDING_DIVERSION_FIELD = 2
LISTING_CANDIDATES = 3
FINDING_OTHER_BOTTLENECK = 4
COUNTING_AT_OTHER = 5
SENDING_CANDIDATES = 6
DIVERSION_DONE = 7

# What a step leaves to be done for an agent, on one thread and in order.
PASS_WAYPOINT = 0
ENTER_LINK = 1
ARRIVE = 2
REPORT_BLOCKED = 3
SEEK_DETOUR = 4
SEEK_BYPASS = 5
SEEK_DIVERSION = 6
REJOIN = 7


class AgentRecord(Struct):
    """An agent, in the slot that it keeps for life."""

    position: Vec
    velocity: Vec
    heading: Vec  # of any length but zero
    radius: f64
    max_speed: f64
    neighbor_range: f64  # how far away its furthest neighbour was; where the next search starts
    wall_distance: f64  # no wall is nearer than this
    cell_position: Vec  # the last position that `cell` is known to hold
    cell: i32
    state: i32
    course: i32
    flags: i32
    filter_id: i32  # whose ground `cell` is on
    field_id: i32  # of the field that it follows
    contact_free_steps: i64  # see `Body`
    serial: i64  # tells this agent from earlier ones in the slot


class Progress(Struct):
    """How an agent is getting along: what each step of a walking one reads."""

    target: Vec  # once at rest, where it came to rest
    next_leg: Vec  # from the target to the waypoint after it; zero at the last
    bend: f64  # positive if the path turns left at the target
    line_start: Vec  # the line from here to the target is known to be free
    resample_distance: f64  # it consults its field again this far from there
    min_target_distance: f64  # the least distance to the target so far
    stall_time: f64  # time since that improved
    length_beyond: f64  # the length of the way after its present waypoint
    min_remaining: f64  # the least that was left of the way at any time
    stuck_time: f64  # time since that improved; unlike `stall_time`, detours do not reset it
    slowdown: f64  # 0 at full speed, 1 at a standstill; smoothed
    time_since_oncoming: f64  # time since it was held up by someone coming the other way
    withdraw_time: f64  # how much longer it backs out of a deadlock
    gather_radius: f64  # the radius of the crowd that was sent to this goal
    stop_distance: f64  # negative while the goal itself moves, so that it does not arrive
    speed_limit: f64
    rejoin_distance: f64  # on a diversion, it takes its own way again with this much left; else 0
    is_outweighed: i32  # by one of those
    has_next_order: i32  # another order is queued after this one
    goal_group: i32  # see `Body`
    has_varying_costs: i32  # its ground does not all cost the same
    link: i32  # where on the path the next link begins, or its number in the field; else -1
    detour_waypoint: i32  # 0 when on the path itself


class MoveRequest(Struct):
    """The order that an agent is carrying out: what is read only now and then."""

    goal: Vec
    goal_height: f64
    planned_goal_height: f64
    target_height: f64  # that of `Progress.target`, unless it follows a field
    planned_goal: Vec  # where a moving goal was when the way to it was last chosen
    swing_position: Vec  # where `swing` was worked out
    settled_radius: f64  # once at rest: how far from the goal the crowd is known to extend
    link_cost_left: f64  # on a link; infinite if the game decides when it is crossed
    number: i64  # grows with each order
    swing: f32  # the tangent of its turn to the left of its field, away from corners
    bypass_after: f32  # it seeks no way round standing bodies before it has waited this long
    stop_count: i32  # how often it has stopped, which voids a search under way
    diversion_cooldown: i32  # it may be held up this often before it asks for another route
    state_after_link: i32  # the state that it will land in
    blocked_formation_size: (
        i32  # the size of its formation, if the goal stands in for that one's; else 0
    )
    links_crossed: i32
    waypoint: i32
    queued_plan: i32  # what it is queued for
    is_partial: i32  # whether the way ends away from the goal


class AgentParams(Struct):
    """What a game has set. Only agents with quirks differ from the defaults."""

    max_acceleration: f64
    max_turn_rate: f64
    priority: f64
    withheld_velocity: Vec  # the part of its latest velocity that its limits denied it
    previous_position: Vec  # where a controlled body was at the last step
    layers: i32
    avoids: i32
    controlled: i64
    footing: GroundPlane  # under it; not a setting, but as seldom read on a flat map
    group: i64  # the id of the group that it was added in, or 0


class Body(Struct):
    """One disc during one step. Bodies are sorted so that neighbours are close in memory."""

    position: Vec
    velocity: Vec
    radius: f64
    slot: i32
    flags: i32
    preferred: Vec
    is_walking: i32
    must_stay_awake: i32  # it is in somebody's way, and must stay awake
    max_speed: f64
    horizon: f64
    neighbor_range: f64
    wall_distance: f64
    push_strength: f64  # how far it forces its preferred velocity on others, from 0 to 1
    max_push: f64  # how far that may take it in this step
    contact_free_steps: (
        i32  # it may coast this many before anybody can touch it; -1 if it is not coasting
    )
    goal_group: i32  # the same for all who were sent to one point together; else 0
    withdraw_time: f64  # as in `Progress`, but in seconds
    weight: f64  # the lighter of two gives more of the way


class Rank(Struct):
    """Whom a body heeds, and who gives way to whom."""

    priority: f64  # infinite if it never yields
    layers: i32
    avoids: i32


class Elevation(Struct):
    """Where a body is among the floors."""

    height: f64
    steepness: f64


class HalfPlane(Struct):
    """Allows the velocities whose component along `normal` is at least `offset`."""

    normal: Vec
    offset: f64


class ConeSide(Struct):
    """One side of the velocities that hit a wall: a corner, and the leg that passes it."""

    corner: Vec
    leg: Vec
    is_foreign: i32  # the leg runs into the next wall, which has a plane of its own


class ContactPair(Struct):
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
ContactPairArray = Array[ContactPair]
