"""The structs and constants of a bake. A `Vec3` is x and y in plan, and then a height."""

from navkit.geometry.records import Vec, Vec3
from navkit.native import Array, Struct, f64, i32

NOTHING = -1  # in place of any index

# What a facet is to one part of the plan. An item of a part is `ROLES * facet + role`.
BLOCKER = 0  # it is in the way where it is higher than a step
CANDIDATE = 1  # it is gentle, and may turn out to be a floor
BURIED = 2  # it is gentle but has no headroom, and is in the way at any height
ROLES = 4

# The bits of `Border.walled_ends`.
WALL_AT_START = 1
WALL_AT_END = 2


class Limits(Struct):
    """What a body can walk on, and how exactly the ground is worked out."""

    height: f64  # the least headroom
    step: f64  # the greatest step
    gradient: f64  # the greatest rise for each unit of run
    detail: f64  # ground that is everywhere narrower than this is left out
    gap: f64  # cracks up to this wide are closed
    snap: f64  # lines and heights that are nearer than this count as one
    rounding: f64  # points that are nearer than this differ by rounding alone


class Box(Struct):
    """The bounds of a facet in space."""

    low: Vec3
    high: Vec3


class Plane(Struct):
    """The plane of a gentle facet."""

    origin: Vec
    height: f64  # at the origin
    gradient: Vec


class Line(Struct):
    """A directed line in plan."""

    origin: Vec
    direction: Vec  # of length 1


class Range(Struct):
    """The numbers from `low` to `high`. It is empty if `low` is the greater."""

    low: f64
    high: f64


class Run(Struct):
    """Consecutive entries of an array."""

    first: i32
    stop: i32  # one past the last


class BridgeEnd(Struct):
    """Where a bridge over a crack starts or stops."""

    run: f64  # how far along the rim
    width: f64  # of the crack there
    height: f64


class RegionCorner(Struct):
    """A corner of a convex region, and the side that starts there."""

    point: Vec
    line: i32  # the directed line that the side lies on; its reverse is `line ^ 1`
    spare: i32


class Part(Struct):
    """A convex region of the plan that is still to be worked out."""

    region: Run  # its corners
    items: Run  # the facets or the footprints that may matter there
    floor: i32  # the facet to try first as its floor, or NOTHING
    ceiling: i32  # a facet that is known to cover it, above all its candidates; or NOTHING
    beside: i32  # the last floor along whose side it was cut off, or NOTHING
    spare: i32
    share: f64  # of the whole work, for the progress


class Footprint(Struct):
    """The plan of the part of a facet that is in a body's way."""

    first: i32  # of its points; two make a segment
    stop: i32


class Tile(Struct):
    """A convex piece of ground, in the plane of one facet."""

    middle: Vec
    area: f64  # in plan
    perimeter: f64
    borders: Run


class Border(Struct):
    """An open stretch of a tile's outline. One of no length marks a corner where a wall starts."""

    whole: Range  # as distances along its line
    line: i32
    tile: i32
    first_joint: i32  # or NOTHING
    walled_ends: i32  # WALL_AT_START and WALL_AT_END


class Joint(Struct):
    """A part of a border across which another tile lies. Its other side is `joint ^ 1`."""

    whole: Range
    rise: f64  # how much higher the other tile is, in the middle
    border: i32
    following: i32  # the border's next joint, or NOTHING


class Stop(Struct):
    """A point on the outline of a convex polygon, and the edge that starts there."""

    point: Vec3
    key: i32  # the edge is joined to the one whose key is `key ^ 1`; NOTHING for a wall
    is_raised: i32  # 1 at the top of a step's ramp, which must be kept to its corner


BoxArray = Array[Box]
PlaneArray = Array[Plane]
LineArray = Array[Line]
RangeArray = Array[Range]
FootprintArray = Array[Footprint]
RegionCornerArray = Array[RegionCorner]
PartArray = Array[Part]
TileArray = Array[Tile]
BorderArray = Array[Border]
JointArray = Array[Joint]
StopArray = Array[Stop]
