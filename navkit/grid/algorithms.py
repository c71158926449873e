"""The algorithms and heuristics that a query on a grid may ask for, and when each is refused."""

from navkit.errors import InputError
from navkit.grid.cells import ROOT_TWO, CellTable
from navkit.map.records import SearchOptions
from navkit.native import Bool, i64, kernel

# The values of `SearchOptions.algorithm` on a grid.
BY_AUTO = 0
BY_ASTAR = 1
BY_DIJKSTRA = 2
BY_BFS = 3
BY_GREEDY = 4
BY_THETA = 5
BY_JPS = 6
BY_HPA = 7
BY_HPA_COARSE = 8  # HPA* without its refinement, for `Grid.coarse_route`

# The values of `SearchOptions.heuristic`. The first is the tightest that the moves allow.
AUTO_HEURISTIC = 0
MANHATTAN = 1
OCTILE = 2
CHEBYSHEV = 3
EUCLIDEAN = 4
LANDMARKS = 5

GRID_ALGORITHMS = {
    "auto": BY_AUTO,
    "astar": BY_ASTAR,
    "jps": BY_JPS,
    "dijkstra": BY_DIJKSTRA,
    "bfs": BY_BFS,
    "greedy": BY_GREEDY,
    "theta": BY_THETA,
    "hierarchical": BY_HPA,
}
GRID_HEURISTICS = {
    "auto": AUTO_HEURISTIC,
    "manhattan": MANHATTAN,
    "octile": OCTILE,
    "chebyshev": CHEBYSHEV,
    "euclidean": EUCLIDEAN,
    "landmarks": LANDMARKS,
}
MAX_LANDMARK_CELLS: i64 = 2050 * 2050  # with the border. Landmarks take 32 bytes for each cell


@kernel(gil=True)
def check_wide_body(table: CellTable, algorithm: object, options: SearchOptions) -> None:
    """Refuse what the search for a body wider than a cell cannot do."""
    wants_shortest: Bool = options.algorithm in (BY_AUTO, BY_ASTAR, BY_DIJKSTRA, BY_THETA)
    if options.heuristic != AUTO_HEURISTIC or not wants_shortest:
        what = "a heuristic" if options.heuristic else f"algorithm {algorithm!r}"
        raise InputError(
            f"{what} needs a body that fits in a cell, and radius {options.radius:g} is over "
            f"{table.size / 2:g}; use 'auto'"
        )


@kernel(gil=True)
def check_algorithm(
    table: CellTable, algorithm: object, is_uniform: Bool, options: SearchOptions
) -> None:
    """Refuse an algorithm whose conditions this grid or this body does not meet."""
    if options.algorithm in (BY_JPS, BY_THETA) and not is_uniform:
        raise InputError(f"algorithm {algorithm!r} needs every cell to cost the same; use 'auto'")
    grazes: Bool = table.cuts_corners and options.radius > 0
    if options.algorithm in (BY_JPS, BY_HPA) and grazes:
        raise InputError(
            f"algorithm {algorithm!r} cuts corners on this grid, which a body with a radius "
            "cannot; use 'auto'"
        )


@kernel(gil=True)
def check_heuristic(
    table: CellTable, algorithm: object, name: object, options: SearchOptions
) -> None:
    """Refuse a heuristic that the algorithm does not take, or that would overestimate."""
    if options.algorithm not in (BY_ASTAR, BY_GREEDY):
        raise InputError(f"algorithm {algorithm!r} takes no heuristic but 'auto'")
    claimed = {MANHATTAN: 2, OCTILE: ROOT_TWO, EUCLIDEAN: ROOT_TWO}.get(options.heuristic, 1)
    if claimed > table.diagonal_cost:
        raise InputError(
            f"heuristic {name!r} would overestimate: it counts a diagonal step as "
            f"{claimed:.4g}, and here one costs {table.diagonal_cost:.4g}"
        )
    if options.heuristic == LANDMARKS and table.count() > MAX_LANDMARK_CELLS:
        raise InputError("heuristic 'landmarks' takes a grid of at most 2,048 by 2,048 cells")
