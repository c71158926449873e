"""What steering keeps about each agent."""

from navkit.geometry.records import Vec
from navkit.native import Array, Struct, f64, i32, i64

IDLE = 0
PLANNING = 1
MOVING = 2
ON_LINK = 3
ARRIVED = 4
BLOCKED = 5
NO_PATH = 6
REMOVED = 7

MOST_AGENTS = 2_000_000
HORIZON_IN_RADII = 6  # ORCA looks as far ahead as this takes at top speed
SIGHT_IN_RADII = 10
MOST_NEIGHBORS = 128  # a power of two, and one vector short of what `Lanes` holds


class Walker(Struct):
    """An agent, in the slot that it keeps for life."""

    position: Vec
    velocity: Vec
    radius: f64
    max_speed: f64
    sight: f64  # how far away its furthest neighbour was; where the next search starts
    room: f64  # no wall is nearer than this
    located: Vec  # the last position that `cell` is known to hold
    cell: i32
    state: i32
    place: i64  # of its body in the latest step
    serial: i64  # tells this agent from earlier ones in the slot


class Progress(Struct):
    """How an agent is getting along its path. Kept apart, for the sake of the cache."""

    target: Vec  # once at rest, where it came to rest
    onward: Vec  # from the target to the waypoint after it; zero at the last
    bend: f64  # positive if the path turns left at the target
    sighted_from: Vec  # the line from here to the target is known to be free
    closest: f64  # the least distance to the target so far
    stalled: f64  # time since that improved
    beyond: f64  # the length of the path after its present waypoint
    least_left: f64  # the least that was left of the path at any time
    waited: f64  # time since that improved; unlike `stalled`, detours do not reset it
    crowd_reach: f64  # once at rest: how far from the goal the crowd is known to extend
    rests: i64  # how often it has stopped, which voids a search under way
    frustration: f64  # 0 at full speed, 1 at a standstill; smoothed
    goal: Vec
    since_oncoming: f64  # time since it was held up by someone coming the other way
    gathering: f64  # the radius of the crowd that was sent to this goal
    toll_left: f64  # on a link; infinite if the game decides when it is crossed
    after_link: i64  # the state that it will land in
    links_crossed: i32
    link_waypoint: i32  # where the next link begins, or -1
    waypoint: i32
    detour_waypoint: i32  # 0 when on the path itself
    wants: i32  # what it is queued for
    falls_short: i32  # whether the path ends away from the goal


WANTS_NOTHING = 0
WANTS_PATH = 1
WANTS_DETOUR = 2
QUEUED = 4  # stays set while the slot is in the queue, even if the wish is withdrawn


class Body(Struct):
    """One disc during one step. Bodies are sorted so that neighbours are close in memory."""

    position: Vec
    velocity: Vec
    preferred: Vec
    radius: f64
    max_speed: f64
    horizon: f64
    sight: f64
    room: f64
    insistence: f64  # how far it forces its preferred velocity on others, from 0 to 1
    leeway: f64  # how far that may take it in this step
    weight: f64  # the lighter of two gives more of the way
    slot: i32
    is_walking: i32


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
BodyArray = Array[Body]
PlaneArray = Array[Plane]
PairArray = Array[Pair]
