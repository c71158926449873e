"""The structs and constants of vehicles' paths. Lengths are in map units, and angles in radians."""

from navkit.geometry.records import Position, Vec
from navkit.map.records import Location
from navkit.native import Array, Struct, f64, i32, i64, u64

PI = 3.141592653589793
QUARTER_TURN = PI / 2
FULL_TURN = 2 * PI

FORWARD = 1.0  # The gears. A vehicle that stands is in neither, which is 0.
BACKWARD = -1.0

NO_INDEX = -1


class Pose(Struct):
    """Where a vehicle is, and which way it faces."""

    point: Vec
    heading: Vec  # of length 1; zero if any heading will do


class Motion(Struct):
    """A straight line or an arc. It turns the heading left by `length * curvature`."""

    length: f64  # below zero if it is driven backward
    curvature: f64  # one over the radius; above zero with the wheels to the left


class Leg(Struct):
    """A motion that has its place in a route. A route's last leg has no length."""

    start: Pose
    motion: Motion
    before: f64  # the length of the route up to `start`


class Vehicle(Struct):
    """What a search needs to know of a vehicle."""

    radius: f64  # of its body; above zero
    turning_radius: f64
    reverse_rate: f64  # multiplies the cost of driving backward; infinite if it cannot
    cusp_cost: f64  # the length that it would drive to spare itself a change of gear
    margin: f64  # it passes corners this much wider than it must, if there is room
    easy_radius: f64  # its bends are widened toward this radius, if there is room


class DriveQuery(Struct):
    """The ends of a vehicle's path, and how hard to search for it."""

    start: Position
    start_heading: Vec  # of any length; zero if any heading will do, as is `goal_heading`
    goal: Position
    goal_heading: Vec
    gear: f64  # at the start
    near: f64  # if above zero, the path may end anywhere that is this short a walk from the goal
    slack: f64  # 1 or more: it settles for a path that costs this many times the least possible
    patience: i64  # the most nodes that it expands to better a path
    max_expanded: i64  # the most nodes that it expands in all
    partial: i32  # 1 to get as near as it can to a goal that it cannot reach
    drives_on: i32  # 1 if it should not end facing a wall
    seeks_refuge: i32  # 1 to end at the first place off the road's `lane`, toward the goal


class Disc(Struct):
    """Ground that another body takes up. A vehicle's centre keeps out of it."""

    center: Vec
    radius: f64
    height: f64  # of its floor


class GuideCorner(Struct):
    """A corner that a plain path turns round, or its goal. The poses face along that path."""

    entry: Pose  # where the bend begins
    apex: Pose
    exit: Pose
    outward: Vec  # the direction away from the corner; zero at the goal
    rest: f64  # the cost from the apex to the goal


class GuideSample(Struct):
    """A point from which the plain path to the goal is known."""

    location: Location
    corner: i64  # the first that is not close by; NO_INDEX if there is no path
    rate: f64  # what a unit of length costs on the way there


class PoseNode(Struct):
    """A pose that a `PoseTree` has reached, or means to try."""

    pose: Pose
    cost: f64  # from the root; only an estimate while `cell` is NOWHERE
    rest: f64  # the estimated cost from here to the goal
    gear: f64  # in which it arrives
    cell: i32  # NOWHERE until the way from its parent has been checked
    parent: i32  # NO_INDEX for a root
    first: i32  # this and the next are the range of the motions from its parent
    stop: i32
    corner: i32  # the next of its guide; NO_INDEX until that has been looked up
    bucket: i32  # where it is listed as the cheapest of its like; NO_INDEX on a guide's corner


class Bucket(Struct):
    """An entry of `Buckets`."""

    digest: u64
    cost: f64  # of the cheapest item so far; infinite if there is none
    item: i32
    following: i32  # the next entry in the same slot, or NO_INDEX


class RouteStop(Struct):
    """The start of one motion of a route that is being polished."""

    location: Location
    heading: Vec
    motion: Motion
    cost: f64  # of the route up to here


MotionArray = Array[Motion]
LegArray = Array[Leg]
DiscArray = Array[Disc]
GuideCornerArray = Array[GuideCorner]
GuideSampleArray = Array[GuideSample]
PoseNodeArray = Array[PoseNode]
BucketArray = Array[Bucket]
RouteStopArray = Array[RouteStop]
