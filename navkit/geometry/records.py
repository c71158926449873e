"""The plain values that geometry is made of."""

from navkit.native import Array, Struct, f64, i32

# The axis of a game's points that is their height.
FLAT = 0  # they have none
Y_UP = 1
Z_UP = 2


class Vec(Struct):
    x: f64
    y: f64


class Vec3(Struct):
    """Three numbers that vary together, such as the barycentric weights of a point."""

    x: f64
    y: f64
    z: f64


class Position(Struct):
    """A point in plan, and a height that tells which floor is meant. On a flat map that is 0."""

    point: Vec
    height: f64


class GroundPlane(Struct):
    """The ground at a point."""

    height: f64
    gradient: Vec


class Wall(Struct):
    """One straight wall, with the ground on its left, and the far ends of the two it joins."""

    before: Vec
    start: Vec
    end: Vec
    after: Vec
    corner: i32  # the map's name for `start`
    cell: i32  # the piece of ground beside it


class Strip(Struct):
    """A rectangle that covers a segment and everything within `margin` of it."""

    origin: Vec
    axis: Vec
    length: f64
    margin: f64


class SweepHit(Struct):
    """Where a move stops: `fraction` is 1 if it meets nothing."""

    fraction: f64
    normal: Vec


class Extent(Struct):
    """An upright rectangle."""

    low: Vec
    high: Vec


class Quad(Struct):
    """A square of a `Quadtree`. Its items may stick out by `half` on every side."""

    center: Vec
    half: f64
    parent: i32
    head: i32  # its first item, or -1


class QuadItem(Struct):
    """Where an item is in a `Quadtree`."""

    extent: Extent
    quad: i32
    following: i32  # the next item there, or -1


class BoxNode(Struct):
    low: Vec
    high: Vec
    first: i32  # children are nodes, or items if this is a leaf
    stop: i32


VecArray = Array[Vec]
Vec3Array = Array[Vec3]
PositionArray = Array[Position]
GroundPlaneArray = Array[GroundPlane]
QuadArray = Array[Quad]
QuadItemArray = Array[QuadItem]
WallArray = Array[Wall]
BoxNodeArray = Array[BoxNode]
