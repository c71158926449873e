"""What queries on any kind of map pass around."""

from navkit.geometry.records import Vec
from navkit.native import Array, Struct, f64, i32, i64

NOWHERE = -1  # the cell of a point that is off the ground

COMPLETE = 0
PARTIAL = 1
UNREACHABLE = 2
START_OUTSIDE = 3
GOAL_OUTSIDE = 4

CLEARING_START = 0
CLEARING_GOAL = 1
APPROACHING = 2
ROUTING = 3
ANSWERED = 4

NO_ROUTE = -1  # the algorithm that stops once the status is known
WORK_PER_QUERY = 16  # locating the ends and handing over the answer

LEFT = 1
RIGHT = -1


class Spot(Struct):
    """A point and the piece of ground it is on, which tells the two sides of a thin wall apart."""

    point: Vec
    cell: i32


class Options(Struct):
    radius: f64
    weight: f64
    algorithm: i32  # each kind of map numbers its own, with "auto" as 0
    partial: i32


class Answer(Struct):
    """A finished query, whose points and cells are ranges of two lists."""

    length: f64
    expanded: i64
    first_point: i32
    stop_point: i32
    first_cell: i32
    stop_cell: i32
    status: i64


class Pivot(Struct):
    """A corner that a path turns round, or one of the path's ends."""

    point: Vec
    heading: Vec  # the direction in which a body arrives
    corner: i32
    cell: i32
    side: f64  # LEFT or RIGHT of the path; 0 at an end


class Curve(Struct):
    """A circle round `point`, or if `radius` is 0 the line through it along `direction`."""

    point: Vec
    direction: Vec
    radius: f64


AnswerArray = Array[Answer]
PivotArray = Array[Pivot]
CurveArray = Array[Curve]
