"""What a grid and its searches keep."""

from navkit.native import Array, Struct, f64, i32, i64

# Directions 0 to 3 are +x, +y, -x and -y. Direction 4 + n is the diagonal between n and n + 1.
FIRST_DIAGONAL = 4
NO_DIRECTION = 8  # how a search arrives at its start
STRAIGHT_MOVES = 0x0F
ALL_MOVES = 0xFF

BY_AUTO = 0
BY_ASTAR = 1
BY_DIJKSTRA = 2
BY_BFS = 3
BY_GREEDY = 4
BY_THETA = 5
BY_JPS = 6
BY_HPA = 7
BY_HPA_COARSE = 8  # the coarse half of the last, alone

AUTO_HEURISTIC = 0
MANHATTAN = 1
OCTILE = 2
CHEBYSHEV = 3
EUCLIDEAN = 4
LANDMARKS = 5

# The stages of a `GridRouter`.
CHOOSING_METHOD = 0
SEARCHING_CELLS = 1
SEARCHING_JUMP_POINTS = 2
SCANNING_ENDPOINTS = 3
SEARCHING_SUBGOALS = 4
SEARCHING_CLUSTERS = 5
TRACING_PARENTS = 6
CHECKING_TURNS = 7
BUILDING_PATH = 8
SMOOTHING_PATH = 9
PATH_BUILT = 10

# The low bits of `GridNode.mark`; the rest tell one search from the next.
ARRIVAL_BITS = 0x0F
IS_CLOSED = 0x10
STAMP_STEP = 0x20

NEAREST_BLOCK_SIDE = 4  # cells a side: see `NearestOnGrid`

CLUSTER_SHIFT = 4
CLUSTER_SIDE = 1 << CLUSTER_SHIFT
ENTRANCES_PER_SIDE = CLUSTER_SIDE // 2  # one for each opening, if every other cell is a wall
ENTRANCES_PER_CLUSTER = 4 * ENTRANCES_PER_SIDE


class Coords(Struct):
    """A cell's column and row, counting the border of walls that surrounds the grid."""

    x: i32
    y: i32


class GridNode(Struct):
    cost: f64
    parent: i32  # -1 at the start
    mark: i32


class FloodNode(Struct):
    """A subgoal in a flood."""

    cost: i64
    coords: Coords


class GridRay(Struct):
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


CoordsArray = Array[Coords]
FloodNodeArray = Array[FloodNode]
GridNodeArray = Array[GridNode]
