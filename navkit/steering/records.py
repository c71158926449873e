"""What steering keeps about each agent."""

from navkit.geometry.records import Footing, Vec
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

MOST_AGENTS = 2_000_000
HORIZON_IN_RADII = 6  # ORCA looks as far ahead as this takes at top speed
SIGHT_IN_RADII = 10
MOST_NEIGHBORS = 128  # a power of two, and one vector short of what `Lanes` holds
ALL_LAYERS = 0x7FFFFFFF

# What an agent steers by.
NO_COURSE = 0
BY_PATH = 1
BY_FIELD = 2
BY_SIGHT = 3

# Quirks are bits. A crowd pays for the features that its agents use, and no others.
HOLDS = 1
CONTROLLED = 2
ROOTED = 4  # its top speed is zero
DOZES = 8  # only a body has this: it is asleep, and in the step only for others to avoid
RANKED = 16  # it has layers or a priority
LIMITED = 32  # in acceleration or turning
STRANDED = 64  # all the ground is forbidden to it
UNYIELDING = HOLDS | CONTROLLED | ROOTED | STRANDED
FIRM = UNYIELDING | DOZES

# In place of the tile that an agent sleeps in.
AWAKE = -1
AWAY = -2  # removed, or on a link

WANTS_NOTHING = 0
WANTS_PATH = 1
WANTS_DETOUR = 2
WANTS_BYPASS = 3
WANTS_DIVERSION = 4
QUEUED = 8  # stays set while the slot is in the queue, even if the wish is withdrawn

# What the planner is doing for an agent.
PATHFINDING = 0
SCOUTING = 1
SPREADING = 2
BYPASSING = 3
DIVERTING = 4

# The stages of a `Diversion`, in order.
SCOUTING_JAM = 0
COUNTING_JAM = 1
FLOODING = 2
OFFERING = 3
SCOUTING_OTHER = 4
COUNTING_OTHER = 5
SENDING = 6
CONCLUDED = 7

# What a step leaves to be done for an agent, on one thread and in order.
PASS_WAYPOINT = 0
ENTER_LINK = 1
ARRIVE = 2
REPORT_BLOCKED = 3
SEEK_DETOUR = 4
SEEK_BYPASS = 5
SEEK_DIVERSION = 6
REJOIN = 7


class Walker(Struct):
    """An agent, in the slot that it keeps for life."""

    position: Vec
    velocity: Vec
    heading: Vec  # of any length but zero
    radius: f64
    max_speed: f64
    sight: f64  # how far away its furthest neighbour was; where the next search starts
    room: f64  # no wall is nearer than this
    located: Vec  # the last position that `cell` is known to hold
    cell: i32
    state: i32
    course: i32
    quirks: i32
    realm: i32  # whose ground `cell` is on
    field_number: i32  # of the field that it follows
    quiet_steps: i64  # see `Body`
    serial: i64  # tells this agent from earlier ones in the slot


class Progress(Struct):
    """How an agent is getting along: what each step of a walking one reads."""

    target: Vec  # once at rest, where it came to rest
    onward: Vec  # from the target to the waypoint after it; zero at the last
    bend: f64  # positive if the path turns left at the target
    sighted_from: Vec  # the line from here to the target is known to be free
    leash: f64  # it consults its field again this far from there
    closest: f64  # the least distance to the target so far
    stalled: f64  # time since that improved
    beyond: f64  # the length of the way after its present waypoint
    least_left: f64  # the least that was left of the way at any time
    waited: f64  # time since that improved; unlike `stalled`, detours do not reset it
    frustration: f64  # 0 at full speed, 1 at a standstill; smoothed
    since_oncoming: f64  # time since it was held up by someone coming the other way
    withdrawing: f64  # how much longer it backs out of a deadlock
    gathering: f64  # the radius of the crowd that was sent to this goal
    stop_distance: f64  # negative while the goal itself moves, so that it does not arrive
    speed_limit: f64
    rejoins_at: f64  # on a diversion, it takes its own way again with this much left; else 0
    is_outweighed: i32  # by one of those
    goes_on: i32  # another order is queued after this one
    convoy: i32  # see `Body`
    weighs_costs: i32  # its ground does not all cost the same
    link: i32  # where on the path the next link begins, or its number in the field; else -1
    detour_waypoint: i32  # 0 when on the path itself


class Errand(Struct):
    """The order that an agent is carrying out: what is read only now and then."""

    goal: Vec
    goal_height: f64
    aimed_height: f64
    target_height: f64  # that of `Progress.target`, unless it follows a field
    aimed_at: Vec  # where a moving goal was when the way to it was last chosen
    swung_at: Vec  # where `swing` was worked out
    crowd_reach: f64  # once at rest: how far from the goal the crowd is known to extend
    toll_left: f64  # on a link; infinite if the game decides when it is crossed
    number: i64  # grows with each order
    swing: f32  # the tangent of its turn to the left of its field, away from corners
    bypass_after: f32  # it seeks no way round standing bodies before it has waited this long
    rests: i32  # how often it has stopped, which voids a search under way
    calm_spells: i32  # it may be held up this often before it asks for another route
    after_link: i32  # the state that it will land in
    stopped_short: i32  # the size of its formation, if the goal stands in for that one's; else 0
    links_crossed: i32
    waypoint: i32
    wants: i32  # what it is queued for
    falls_short: i32  # whether the way ends away from the goal


class Traits(Struct):
    """What a game has set. Only agents with quirks differ from the defaults."""

    max_acceleration: f64
    max_turn_rate: f64
    priority: f64
    withheld: Vec  # the part of its latest velocity that its limits denied it
    moved_from: Vec  # where a controlled body was at the last step
    layers: i32
    avoids: i32
    controlled: i64
    footing: Footing  # under it; not a setting, but as seldom read on a flat map
    group: i64  # the id of the group that it was added in, or 0


class Body(Struct):
    """One disc during one step. Bodies are sorted so that neighbours are close in memory."""

    position: Vec
    velocity: Vec
    radius: f64
    slot: i32
    quirks: i32
    preferred: Vec
    is_walking: i32
    is_needed: i32  # it is in somebody's way, and must stay awake
    max_speed: f64
    horizon: f64
    sight: f64
    room: f64
    insistence: f64  # how far it forces its preferred velocity on others, from 0 to 1
    leeway: f64  # how far that may take it in this step
    quiet_steps: i32  # it may coast this many before anybody can touch it; -1 if it is not coasting
    convoy: i32  # the same for all who were sent to one point together; else 0
    withdrawing: f64  # as in `Progress`, but in seconds
    weight: f64  # the lighter of two gives more of the way


class Rank(Struct):
    """Whom a body heeds, and who gives way to whom."""

    priority: f64  # infinite if it never yields
    layers: i32
    avoids: i32


class Storey(Struct):
    """Where a body is among the floors."""

    height: f64
    steepness: f64


class Plane(Struct):
    """Allows the velocities whose component along `normal` is at least `offset`."""

    normal: Vec
    offset: f64


class Flank(Struct):
    """One side of the velocities that hit a wall: a corner, and the leg that passes it."""

    corner: Vec
    leg: Vec
    is_foreign: i32  # the leg runs into the next wall, which has a plane of its own


class Pair(Struct):
    first: i32
    second: i32


WalkerArray = Array[Walker]
ProgressArray = Array[Progress]
ErrandArray = Array[Errand]
TraitsArray = Array[Traits]
RankArray = Array[Rank]
StoreyArray = Array[Storey]
BodyArray = Array[Body]
PlaneArray = Array[Plane]
PairArray = Array[Pair]
