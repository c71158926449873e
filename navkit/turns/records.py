"""The structs and constants of the kernels for turn-based games."""

from navkit.native import Array, Struct, f64, i32, i64

MAX_DIRECTIONS = 8
NO_CELL = 0  # cell 0 is in the border, so nothing is ever there
MAX_BODY_SIZE = 64  # in cells along a side

# Costs that differ by less than this share are equal. Sums of the same steps in another order
# differ in their last bits.
COST_TOLERANCE = 1e-12

# The flags of a `CellNode`.
MOVE_BITS = 0xFF  # once it is expanded: the directions of its legal steps, each of which is two-way
IS_EXPANDED = 1 << 8  # at its present cost
HAS_TAIL = 1 << 9  # its `RouteTail` has been set
IS_TAIL_QUEUED = 1 << 10
IS_FLOODED = 1 << 11  # by an `EnclosureTest` that is under way


class Cell(Struct):
    """A cell's column `x` and row `y`, as the game counts them. The border is at -1."""

    x: i32
    y: i32


class CellNode(Struct):
    """A cell that a search has looked at."""

    cost: f64  # of the cheapest known route from the start; INFINITY if there is none
    entry_cost: f64  # of a step of length 1 into the cell; INFINITY for a wall
    cell: Cell
    link_parent: i32  # the number of a cell from which a link reaches it at that cost, or NO_CELL
    flags: i32


class RouteTail(Struct):
    """The straightest of the cheapest routes from one node to the goal."""

    length: i64  # in the units of `STRAIGHT_LENGTH`
    deviation: i64  # the sum of its cells' distances from the line between start and goal, scaled
    following: i32  # the index of its next node
    direction: i32  # of its first step, or MAX_DIRECTIONS for a link


class CellLink(Struct):
    """One direction of a link."""

    start: Cell
    end: Cell


CellNodeArray = Array[CellNode]
RouteTailArray = Array[RouteTail]
CellLinkArray = Array[CellLink]
