"""What a grid and its searches keep."""

from navkit.native import Array, Struct, i32, i64

# Directions 0 to 3 are +x, +y, -x and -y. Direction 4 + n is the diagonal between n and n + 1.
FIRST_DIAGONAL = 4
NO_DIRECTION = 8  # how a search arrives at its start
STRAIGHT_MOVES = 0x0F
ALL_MOVES = 0xFF


class Coords(Struct):
    """A cell's column and row, counting the border of walls that surrounds the grid."""

    x: i32
    y: i32


class FloodNode(Struct):
    """A subgoal in a flood."""

    cost: i64
    coords: Coords


CoordsArray = Array[Coords]
FloodNodeArray = Array[FloodNode]
