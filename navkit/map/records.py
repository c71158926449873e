"""The constants and C structs that queries and edits use on any kind of map."""

from navkit.geometry.records import Extent, Vec
from navkit.native import Array, Struct, f64, i32, i64

NOWHERE = -1  # the cell of a point that is off the ground

COMPLETE = 0  # The values of `PathStatus`.
PARTIAL = 1
UNREACHABLE = 2
START_OUTSIDE = 3
GOAL_OUTSIDE = 4
GAVE_UP = 5

CLEARING_START = 0  # The stages of a `PathSearch`. Its module describes them.
CLEARING_GOAL = 1
FITTING_LINKS = 2
BOUNDING = 3
RANGING = 4
APPROACHING = 5
ROUTING = 6
SEARCHING_LINKS = 7
FINISHED = 8

MAX_LINKS = 4096
MAX_GOALS = 100_000  # with MAX_LINKS, this keeps a `LinkSearch` node's number within 31 bits
MAX_AREA_SPEED = 10.0  # as a share of an agent's own
QUERIES_PER_BATCH = 256

STATUS_ONLY = -1  # as `SearchOptions.algorithm`: stop once the status is known
WORK_PER_QUERY = 16  # units of budget for locating the ends and handing over the path

# As `SearchOptions.smooth`: a grid's path begins and ends at the given points, not cells' centres.
TO_THE_POINTS = 2

LEFT = 1  # The side of a path that a corner is on. It is also the sign of the cross product.
RIGHT = -1

# The kinds of shape in a `ShapeIndex`, by what each makes of the ground under it.
NO_SHAPE = -1
OBSTACLE = 0
ADDED_GROUND = 1
REMOVED_GROUND = 2
FORBIDDEN = 3  # an excluded area
ALLOWED = 4  # a later area, which reopens the excluded areas under it and nothing else

# Bits that say what an edit may do to a path through it: block it, or offer a shorter one.
CLOSES = 1
OPENS = 2


class Location(Struct):
    """A point and the cell that holds it. The cell tells the two sides of a thin wall apart."""

    point: Vec  # in the plan, in map units
    cell: i64  # a mesh's face or a grid's cell; NOWHERE if the point is off the ground


class SearchOptions(Struct):
    """The options of one path query, as numbers."""

    radius: f64  # of the body, in map units; 0 for a point
    weight: f64  # multiplies the heuristic; 1 or more
    algorithm: i32  # each kind of map numbers its own, with "auto" as 0
    partial: i32  # 1 to head for the nearest reachable point if the goal is cut off
    takes_links: i32  # 1 if the path may use off-mesh links
    heuristic: i32  # a grid's own number, with "auto" as 0
    smooth: i32  # on a grid: 0, 1 or TO_THE_POINTS
    is_anytime: i32  # 1 if the search must keep what a lower weight would need


class PathRecord(Struct):
    """A finished query. Its points, cells and link crossings are ranges in three lists."""

    length: f64  # in the plan, in map units; infinite if there is no path
    cost: f64  # infinite if there is no path
    suboptimality: f64  # it costs at most this many times what a weight of 1 gives
    expanded: i64  # the number of nodes that the search expanded
    first_point: i32  # each range runs from `first_` up to, but not including, `stop_`
    stop_point: i32
    first_cell: i32
    stop_cell: i32
    first_crossing: i32
    stop_crossing: i32
    status: i64  # a `PathStatus`


class LinkNode(Struct):
    """One direction of a link, or a goal, with the cheapest way to it found so far.

    A goal's entrance and landing are both the goal itself.
    """

    entrance: Location  # where a body of `radius` gets on, clear of walls
    landing: Location  # where it gets off; both cells are NOWHERE if the body does not fit
    given_entrance: Location  # the two ends as the game gave them
    given_landing: Location
    radius: f64  # that `entrance` and `landing` were last fitted for
    link_cost: f64  # of crossing the link; 0 for a goal
    bound: f64  # a lower bound on cost, which `LinkBounds` defines
    cost: f64  # from the start to the landing; infinite until the node is reached
    origin: i32  # the node before it on that way; `LinkNodes.link_count` for the start
    first_point: i32  # the leg from the origin, as ranges in the search's two lists
    stop_point: i32
    first_cell: i32
    stop_cell: i32
    number: i32  # the index of the link in the map's list, or of the goal in the query's


class Pivot(Struct):
    """A corner that a path turns round, or one of the path's ends."""

    point: Vec  # in the plan
    heading: Vec  # the unit direction in which a body arrives
    corner: i32  # the map's number for the corner; -1 at an end of the path
    cell: i32  # a cell that touches the point
    side: f64  # LEFT or RIGHT of the path; 0 at an end


class Curve(Struct):
    """A circle round `point`, or if `radius` is 0 the line through it along `direction`."""

    point: Vec
    direction: Vec  # a unit vector; unused for a circle
    radius: f64


class IndexedShape(Struct):
    """A shape in a `ShapeIndex`.

    Once the shape has been gathered, its segments are a range of the index's `points`, two points
    to a segment. The borders of its polygons come first, and its thin walls follow.
    """

    extent: Extent  # its bounding box on the map
    shift: Vec  # added to its contour's points to put them on the map
    lowest: f64  # it covers ground that is above this height...
    highest: f64  # ...and no higher than this one; both are infinite on a flat map
    key: i64  # where two overlap the greater key wins, but an obstacle always wins
    kind: i32  # OBSTACLE, ADDED_GROUND, REMOVED_GROUND, FORBIDDEN or ALLOWED
    first: i32  # where its borders begin in `points`
    first_line: i32  # where its thin walls begin
    stop: i32  # where they end


class IndexedArea(Struct):
    """An area in an `AreaIndex`."""

    lowest: f64  # it covers ground that is above this height...
    highest: f64  # ...and no higher than this one
    speed: f64
    id: i64  # where two overlap, the greater counts


class Change(Struct):
    """A `MapChange` in the form that kernels read."""

    extent: Extent  # the box round the edit
    effects: i64  # CLOSES, OPENS or both


IndexedShapeArray = Array[IndexedShape]
IndexedAreaArray = Array[IndexedArea]
ChangeArray = Array[Change]
LinkNodeArray = Array[LinkNode]
PathRecordArray = Array[PathRecord]
PivotArray = Array[Pivot]
CurveArray = Array[Curve]
