"""The structs and constants of geometry. All lengths are in the map's own units."""

from navkit.native import Array, Struct, f64, i32

# Values of `up`: the index of the height among the numbers of a game's point.
FLAT = 0  # a flat map, whose points have no height
Y_UP = 1
Z_UP = 2


class Vec(Struct):
    """A point or a direction in plan."""

    x: f64
    y: f64


class Vec3(Struct):
    """Three numbers that vary together, such as the barycentric weights of a point."""

    x: f64
    y: f64
    z: f64


class Position(Struct):
    """A point in plan with a height, which tells stacked floors apart."""

    point: Vec
    height: f64  # 0 on a flat map


class GroundPlane(Struct):
    """The height and slope of the ground at one point."""

    height: f64
    gradient: Vec  # the rise for each unit moved along x and along y


class Wall(Struct):
    """One straight wall, with walkable ground on its left."""

    before: Vec  # the start of the wall that ends at `start`
    start: Vec
    end: Vec
    after: Vec  # the end of the wall that starts at `end`
    corner: i32  # the map's own number for the corner at `start`
    cell: i32  # the mesh face or grid cell beside the wall


class Strip(Struct):
    """An oriented rectangle that covers a segment and everything within `margin` of it."""

    origin: Vec  # the start of the segment
    axis: Vec  # the segment's direction, of length 1
    length: f64  # of the segment
    margin: f64  # how far the rectangle reaches beyond the segment on all four sides


class SweepHit(Struct):
    """Where a moving point or disc first touches a wall."""

    fraction: f64  # of the move that is free, from 0 to 1; 1 if nothing is hit
    normal: Vec  # of length 1, pointing away from the wall; zero if nothing is hit


class Extent(Struct):
    """An axis-aligned bounding box. It is empty if `low` is above `high`."""

    low: Vec  # the least x and y
    high: Vec  # the greatest x and y


class Quad(Struct):
    """A square node of a `Quadtree`. Its items may stick out by `half` on every side."""

    center: Vec
    half: f64  # half the length of a side
    parent: i32  # -1 for the root
    head: i32  # the first item in this square, or -1


class QuadItem(Struct):
    """One item's entry in a `Quadtree`."""

    extent: Extent  # the item's bounding box
    quad: i32  # the square that holds the item
    following: i32  # the next item in the same square, or -1


class BoxNode(Struct):
    """A node of a `BoxTree`: a bounding box and a range of children."""

    low: Vec  # the least x and y
    high: Vec  # the greatest x and y
    first: i32  # the first child: a node, or an item if this node is a leaf
    stop: i32  # one past the last child


VecArray = Array[Vec]
Vec3Array = Array[Vec3]
PositionArray = Array[Position]
GroundPlaneArray = Array[GroundPlane]
QuadArray = Array[Quad]
QuadItemArray = Array[QuadItem]
WallArray = Array[Wall]
BoxNodeArray = Array[BoxNode]
