"""Look-up tables for the moves on a grid, and for the pruning rules of jump point search.

Each table is indexed by a cell's neighbour mask: a byte whose bit n says whether the neighbour in
direction n is open. Whether diagonals may cut corners is thus a matter of data, and the searches
have no branch for it.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from navkit.grid.records import FIRST_DIAGONAL, STRAIGHT_MOVES

ByteArray = NDArray[np.uint8]
NEIGHBOR_MASKS = np.arange(256)


class MoveTables(NamedTuple):
    """The tables for one corner rule. Each entry is a set of directions, as bits."""

    moves: ByteArray
    """The directions in which one can step."""
    successors: ByteArray
    """JPS's natural and forced neighbours. The index is `direction of arrival << 8 | mask`."""
    jump_stops: ByteArray
    """The directions of arrival that have a forced neighbour, and so make a jump point."""
    corner_stops: ByteArray
    """All four straight directions if the cell is beside a convex corner, and else none."""


def _is_open(direction: int) -> NDArray[np.bool_]:
    """For every mask, whether the neighbour in this direction is open."""
    return np.asarray(NEIGHBOR_MASKS >> direction & 1, bool)


def _between(first: int, second: int) -> int:
    """The diagonal between two straight directions that are at right angles."""
    return FIRST_DIAGONAL + (first if (first + 1) % 4 == second else second)


def _moves(cuts_corners: bool) -> ByteArray:
    """The legal moves. Even where corners may be cut, none passes between two walls that touch."""
    moves = NEIGHBOR_MASKS & STRAIGHT_MOVES
    for first in range(4):
        one, other, diagonal = _is_open(first), _is_open((first + 1) % 4), FIRST_DIAGONAL + first
        is_run_open = one | other if cuts_corners else one & other
        moves |= (is_run_open & _is_open(diagonal)) * (1 << diagonal)
    return moves.astype(np.uint8)


def _natural(arrival: int) -> int:
    """The moves that JPS always goes on with, after it arrives in this direction."""
    if arrival < FIRST_DIAGONAL:
        return 1 << arrival
    return 1 << arrival | 1 << arrival % 4 | 1 << (arrival + 1) % 4


def _forced(arrival: int, cuts_corners: bool) -> ByteArray:
    """The further moves that JPS has to try because a wall blocks the other way to them."""
    forced = np.zeros(256, int)
    first, second = arrival % 4, (arrival + 1) % 4
    if arrival < FIRST_DIAGONAL:
        for side in (second, (arrival + 3) % 4):
            ahead, behind = _between(arrival, side), _between((arrival + 2) % 4, side)
            if cuts_corners:
                forced |= ~_is_open(side) * (1 << ahead)
            else:
                forced |= ~_is_open(behind) * (1 << side | 1 << ahead)
    elif cuts_corners:
        for back, along in ((first + 2) % 4, second), ((second + 2) % 4, first):
            forced |= ~_is_open(back) * (1 << _between(back, along))
    return forced.astype(np.uint8)


@cache
def move_tables_for(cuts_corners: bool) -> MoveTables:
    moves = _moves(cuts_corners)
    forced = [_forced(arrival, cuts_corners) & moves for arrival in range(8)]
    successors = [forced[arrival] | _natural(arrival) & moves for arrival in range(8)]
    jump_stops = np.sum([(forced[arrival] != 0) << arrival for arrival in range(8)], axis=0)
    is_corner = np.any(
        [_is_open(n) & _is_open((n + 1) % 4) & ~_is_open(FIRST_DIAGONAL + n) for n in range(4)], 0
    )
    corner_stops = is_corner * STRAIGHT_MOVES
    jump_stops[0] = corner_stops[0] = STRAIGHT_MOVES  # a wall stops every scan
    return MoveTables(
        moves,
        np.concatenate([*successors, moves]),
        jump_stops.astype(np.uint8),
        corner_stops.astype(np.uint8),
    )
