"""What a grid and its searches keep."""

from navkit.native import Array, Struct, f64, i32, i64

# Directions 0 to 3 are +x, +y, -x and -y. Direction 4 + n is the diagonal between n and n + 1.
FIRST_DIAGONAL = 4
FROM_NOWHERE = 8  # how a search arrives at its start
STRAIGHT_MOVES = 0x0F
ALL_MOVES = 0xFF

BY_ANY = 0
BY_ASTAR = 1
BY_DIJKSTRA = 2
BY_BFS = 3
BY_GREEDY = 4
BY_THETA = 5
BY_JUMPS = 6
BY_CLUSTERS = 7
BY_GATES = 8  # the coarse half of the last, alone

FITTING_ESTIMATE = 0
MANHATTAN = 1
OCTILE = 2
CHEBYSHEV = 3
EUCLIDEAN = 4
LANDMARKS = 5

# The stages of a `GridRouter`.
SETTING_OUT = 0
STEPPING = 1
JUMPING = 2
SCANNING_ENDS = 3
LEAPING = 4
SKETCHING = 5
UNWINDING = 6
CHECKING = 7
LAYING = 8
SMOOTHING = 9
LAID = 10

# The low bits of `Reached.mark`; the rest tell one search from the next.
ARRIVAL_BITS = 0x0F
IS_CLOSED = 0x10
MARK_STEP = 0x20

ROOM_BLOCK = 4  # cells a side: see `RoomInLine`

CLUSTER_SHIFT = 4
CLUSTER_SIDE = 1 << CLUSTER_SHIFT
GATES_A_SIDE = CLUSTER_SIDE // 2  # one for each opening, if every other cell is a wall
GATES_A_CLUSTER = 4 * GATES_A_SIDE


class Tile(Struct):
    """A cell's column and row, counting the border of walls that surrounds the grid."""

    x: i32
    y: i32


class Reached(Struct):
    cost: f64
    parent: i32  # -1 at the start
    mark: i32


class Flooded(Struct):
    """A subgoal in a flood."""

    cost: i64
    tile: Tile


class Crossing(Struct):
    """A straight line's way over the cells. Distances along it are shares of its length."""

    cell: i32
    x_step: i32
    y_step: i32
    is_over: i32
    left_at: f64
    next_x: f64
    next_y: f64
    x_gap: f64
    y_gap: f64


TileArray = Array[Tile]
FloodedArray = Array[Flooded]
ReachedArray = Array[Reached]
