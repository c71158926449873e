"""The constants and C structs that queries and edits use on any kind of map."""

from navkit.geometry.records import Extent, Position, Vec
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
ROUTING = 2
SEARCHING_LINKS = 3
SEEKING_THING = 4
TRYING_GOALS = 5
RANGING = 6
APPROACHING = 7
FINISHED = 8

MAX_LINKS = 100_000
# A link's end moves clear of walls by at most this many radii. Past that, the body does not fit.
MAX_LINK_SHIFT = 2.0
MAX_SHORTCUTS = 8  # how many links that beat a walk a `LinkEstimate` allows for one by one
NO_WAY = -1  # a way is one direction of a link: see `link_table`
MAX_GOALS = 100_000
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


class LinkRecord(Struct):
    """An enabled link in a `LinkTable`, as the game gave it."""

    start: Position
    end: Position
    span: f64  # the distance between those, in the plan
    cost: f64
    id: i64
    name: i32  # the table's number for it; 0 for none
    two_way: i32


class FittedLink(Struct):
    """A link as one body can use it."""

    start: Location  # clear of walls; both cells are NOWHERE if the body cannot take the link
    end: Location
    price: f64  # its cost under the query's `costs`
    stamp: i64  # the `LinkAccess.stamp` that this is for
    worth: i64  # whether it beats a straight walk, once that is known


class WayRange(Struct):
    """The ways that begin in one part of the map, as a range of `LinkAccess.binned`."""

    stamp: i64  # the `LinkAccess.stamp` that this is for
    first: i32
    stop: i32


class Shortcut(Struct):
    """One direction of a link that costs less than any walk of its length."""

    near: Vec  # the end that is on the side away from a `LinkEstimate`'s target
    far: Vec
    cost: f64
    total: f64  # the least cost between `near` and the target, by this link


class Arrival(Struct):
    """The cheapest walk to a way's entrance that a `LinkScout` has found."""

    cost: f64  # from the start
    stamp: i64  # of the search
    origin: i32  # leads back to the start; each kind of scout has its own meaning for it
    is_crossed: i32  # whether the scout has gone on from the landing


class ReachedRegion(Struct):
    """A region that links lead to from a start."""

    place: Location  # any in it
    group: i32  # see `Regions.group_of`
    way: i32  # the one that leads into it
    origin: i32  # the index of the region where that begins
    depth: i32  # how many links lead there
    previous: i32  # the index of the last region of its group to be reached before it


class LinkNode(Struct):
    """One direction of a link, or a goal, with the cheapest way to it found so far.

    A goal's entrance and landing are both the goal itself.
    """

    entrance: Location  # where the body gets on, clear of walls
    landing: Location  # where it gets off
    link_cost: f64  # of crossing the link; 0 for a goal
    bound: f64  # a lower bound on the cost from the entrance to the goal
    cost: f64  # from the start to the landing; infinite until the node is reached
    origin: i32  # the node before it on that way
    first_point: i32  # the leg from the origin, as ranges in two lists
    stop_point: i32
    first_cell: i32
    stop_cell: i32
    number: i32  # in a path search its way, and in a flood its link's index


class Goal(Struct):
    """One of the places that a `GoalSearch` tries."""

    place: Location
    cost: f64  # of the route there; infinite if none has been found


class SearchBox(Struct):
    """A square that may hold places in range of a thing, or one such place."""

    place: Location  # a square's centre, whose cell is NOWHERE
    half: f64  # half the length of a side
    lowest: f64  # it has the ground that is above this height...
    highest: f64  # ...and no higher than this one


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
    kind: i32  # OBSTACLE, ADDED_GROUND or REMOVED_GROUND
    first: i32  # where its borders begin in `points`
    first_line: i32  # where its thin walls begin
    stop: i32  # where they end


class IndexedArea(Struct):
    """An area in an `AreaIndex`."""

    lowest: f64  # it covers ground that is above this height...
    highest: f64  # ...and no higher than this one
    speed: f64
    id: i64  # where two overlap, the greater counts


IndexedShapeArray = Array[IndexedShape]
IndexedAreaArray = Array[IndexedArea]
LocationArray = Array[Location]
LinkRecordArray = Array[LinkRecord]
FittedLinkArray = Array[FittedLink]
WayRangeArray = Array[WayRange]
ShortcutArray = Array[Shortcut]
ArrivalArray = Array[Arrival]
ReachedRegionArray = Array[ReachedRegion]
GoalArray = Array[Goal]
SearchBoxArray = Array[SearchBox]
LinkNodeArray = Array[LinkNode]
PathRecordArray = Array[PathRecord]
PivotArray = Array[Pivot]
CurveArray = Array[Curve]
