"""Random boards, and their steps as a matrix for SciPy, worked out from the rules alone."""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import navkit

SQUARES = {
    "four ways": {"diagonal": False},
    "eight ways": {},
    "diagonals of 1": {"diagonal_cost": 1},
    "cut corners": {"cut_corners": True},
}
LAYOUTS = ("odd-r", "even-r", "odd-q", "even-q")
KINDS = (*SQUARES, *LAYOUTS)


def make_board(kind, walkable, **options):
    if kind in SQUARES:
        return navkit.Grid(walkable, **SQUARES[kind], **options)
    return navkit.HexGrid(walkable, layout=kind, **options)


def hex_neighbors(layout, x, y):
    if layout.endswith("q"):
        return [(b, a) for a, b in hex_neighbors(layout[:-1] + "r", y, x)]
    is_shifted = y % 2 == layout.startswith("odd")
    left = x if is_shifted else x - 1
    return [(x - 1, y), (x + 1, y), *((left + n, row) for n in (0, 1) for row in (y - 1, y + 1))]


def steps_of(kind, costs):
    """Each legal step between two cells, with its cost. A wall costs infinity."""
    is_open = {(x, y) for y, x in np.argwhere(np.isfinite(costs)).tolist()}
    steps = {}
    for x, y in is_open:
        if kind in LAYOUTS:
            lengths = dict.fromkeys(hex_neighbors(kind, x, y), 1)
        else:
            lengths = dict.fromkeys([(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)], 1)
            for a, b in [(x - 1, y - 1), (x + 1, y - 1), (x - 1, y + 1), (x + 1, y + 1)]:
                sides = ((a, y) in is_open) + ((x, b) in is_open)
                if kind != "four ways" and sides >= (1 if kind == "cut corners" else 2):
                    lengths[a, b] = 1 if kind == "diagonals of 1" else math.sqrt(2)
        for (a, b), length in lengths.items():
            if (a, b) in is_open:
                steps[(x, y), (a, b)] = length * costs[b, a]
    return steps


def matrix_of(steps, shape):
    tails, heads = ([pair[end][1] * shape[1] + pair[end][0] for pair in steps] for end in (0, 1))
    numbers = np.array([tails, heads], np.int32).reshape(2, -1)
    return csr_array((list(steps.values()), numbers), shape=(math.prod(shape),) * 2, dtype=float)


def least_costs(steps, shape, start):
    """By [row, column]."""
    return dijkstra(matrix_of(steps, shape), indices=start[1] * shape[1] + start[0]).reshape(shape)


def cells_of(mask):
    return [(x, y) for y, x in np.argwhere(mask).tolist()]
