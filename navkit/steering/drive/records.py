"""The structs and constants that describe cars. "Along" is a length from the start of a track."""

from navkit.geometry.records import Extent, Position, Vec
from navkit.native import Array, Struct, f64, i32, i64

CLEARANCE = 1.06  # in sums of the two radii: how far apart cars mean to pass

# The values of `Car.maneuver`.
GO_ROUND = 0  # it leaves its track, and joins it again beyond what is in the way
MAKE_WAY = 1  # it drives to a refuge, off another car's track


class Car(Struct):
    """What a car has besides an agent's records."""

    serial: i64  # of the agent that this describes
    place: Vec  # this and the next are as the latest step left them. The game may change them
    heading: Vec
    along: f64
    speed: f64  # along its track; zero or more
    stop_point: f64  # along: where it would come to rest if it braked now
    stop_line: f64  # along: where it waits for another car; infinite if it need not
    sight: f64  # along: how far its lane reaches, unless the track ends sooner
    goal: Position  # where its plan ended, before any way round others
    waited: f64  # in seconds: how long it has stood although it has somewhere to go
    stuck: f64  # in seconds: how long since `least_left` fell
    least_left: f64  # the shortest that the rest of its drive has been
    respite: f64  # in seconds: it asks for no manoeuvre until this has run down
    slip_left: f64  # the length for which it still passes through others
    pressing_left: f64  # the length for which it still waits only for bodies, and not for lanes
    edition: i64  # grows whenever it gets another track, or loses it
    slips_through: i64  # while it slips: DRIVES if those are cars, and 0 if walkers
    leg: i32  # of its track
    blocker: i32  # the slot of the agent that it waits for, or NOBODY
    maneuver: i32  # the kind that it has last asked for
    other: i32  # the slot of the agent that this manoeuvre is for
    failures: i32  # how many manoeuvres it has asked for since it last got on
    is_making_way: i32  # its track leads to a refuge


class LanePoint(Struct):
    point: Vec
    along: f64
    height: f64  # 0 unless floors are stacked


class Lane(Struct):
    """Where a car is, and points along the track that it is about to drive."""

    box: Extent  # round its points
    spacing: f64  # the most between two of them
    slot: i32
    body: i32  # its index in the step's `BodyGrid`
    first: i32  # this and the next are its range in `Lanes.points`
    stop: i32
    claimed: i32  # the points before this index are those that it cannot stop short of


class Meeting(Struct):
    """The first point of a lane that is too near another lane, and that one's point."""

    own: i32  # NOBODY if there is none
    its: i32


class Standstill(Struct):
    """Where a car would come to rest."""

    place: Position
    along: f64
    lane: i32  # its index in `CarLanes`
    is_gone: i32  # it has been found to get away from there


CarArray = Array[Car]
LanePointArray = Array[LanePoint]
LaneArray = Array[Lane]
StandstillArray = Array[Standstill]
