"""What queries on any kind of map pass around."""

from navkit.geometry.records import Extent, Vec
from navkit.native import Array, Struct, f64, i32, i64

NOWHERE = -1  # the cell of a point that is off the ground

COMPLETE = 0
PARTIAL = 1
UNREACHABLE = 2
START_OUTSIDE = 3
GOAL_OUTSIDE = 4
GAVE_UP = 5

CLEARING_START = 0
CLEARING_GOAL = 1
FITTING_LINKS = 2
BOUNDING = 3
RANGING = 4
APPROACHING = 5
ROUTING = 6
SEARCHING_LINKS = 7
FINISHED = 8

MAX_LINKS = 4096
MAX_GOALS = 100_000  # with the above, keeps the number of a leg within 31 bits
QUERIES_PER_BATCH = 256

STATUS_ONLY = -1  # the algorithm that stops once the status is known
WORK_PER_QUERY = 16  # locating the ends and handing over the answer

# As `SearchOptions.smooth`: a grid's path begins and ends at the given points, not cells' centres.
TO_THE_POINTS = 2

LEFT = 1
RIGHT = -1

# What a shape that is put on a map makes of the ground under it.
NO_SHAPE = -1
OBSTACLE = 0
ADDED_GROUND = 1
REMOVED_GROUND = 2
FORBIDDEN = 3  # this and the next are areas, which bear only on each other
ALLOWED = 4

# What a change may do to a walk that goes through it. These are bits.
CLOSES = 1
OPENS = 2


class Location(Struct):
    """A point and the piece of ground it is on, which tells the two sides of a thin wall apart."""

    point: Vec
    cell: i64


class SearchOptions(Struct):
    radius: f64
    weight: f64
    algorithm: i32  # each kind of map numbers its own, with "auto" as 0
    partial: i32
    takes_links: i32
    heuristic: i32
    smooth: i32
    is_anytime: i32  # the search keeps what a lower weight would need


class PathRecord(Struct):
    """A finished query, whose points, cells and crossings are ranges of three lists."""

    length: f64
    cost: f64
    suboptimality: f64  # it costs at most this many times what a weight of 1 gives
    expanded: i64
    first_point: i32
    stop_point: i32
    first_cell: i32
    stop_cell: i32
    first_crossing: i32
    stop_crossing: i32
    status: i64


class LinkNode(Struct):
    """One way over a link, or a goal; and the cheapest way to it that a search has found."""

    entrance: Location  # this and the next are clear of walls for `radius`
    landing: Location
    given_entrance: Location
    given_landing: Location
    radius: f64
    link_cost: f64
    bound: f64  # see `LinkBounds`
    cost: f64  # from the start to its landing
    origin: i32
    first_point: i32  # of the leg from there
    stop_point: i32
    first_cell: i32
    stop_cell: i32
    number: i32  # of the link or the goal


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


class IndexedShape(Struct):
    """A shape on a map. Its segments bound an area, up to `first_line`, and then are walls."""

    extent: Extent
    shift: Vec
    lowest: f64  # it covers the ground above this height, and up to the next
    highest: f64
    key: i64  # of two that overlap, the greater counts, unless either is an obstacle
    kind: i32
    first: i32  # this and the next two count points, two to a segment
    first_line: i32
    stop: i32


class Change(Struct):
    extent: Extent
    effects: i64


IndexedShapeArray = Array[IndexedShape]
ChangeArray = Array[Change]
LinkNodeArray = Array[LinkNode]
PathRecordArray = Array[PathRecord]
PivotArray = Array[Pivot]
CurveArray = Array[Curve]
