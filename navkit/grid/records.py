"""The directions and coordinates that all of a grid's kernels use."""

from navkit.native import Array, Struct, i32

# Directions 0 to 3 are +x, +y, -x and -y. Direction 4 + n is the diagonal between n and n + 1.
FIRST_DIAGONAL = 4
NO_DIRECTION = 8  # the direction of arrival at the start of a search
STRAIGHT_MOVES = 0x0F  # a set of moves is a byte, with one bit for each direction
ALL_MOVES = 0xFF


class Coords(Struct):
    """A cell's column `x` and row `y`. The border of walls is column 0 and row 0."""

    x: i32
    y: i32


CoordsArray = Array[Coords]
