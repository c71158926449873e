"""Routes, ranges and traffic that must be the same on every platform."""

import zlib

import numpy as np
import pytest

import navkit
from tests.turns.boards import KINDS, cells_of, make_board

pytestmark = pytest.mark.golden

ROUTES = {
    "four ways": 302468013,
    "eight ways": 3655143357,
    "diagonals of 1": 2384873228,
    "cut corners": 1818646733,
    "odd-r": 723181823,
    "even-r": 4217802720,
    "odd-q": 1342465057,
    "even-q": 2817749229,
}
TRAFFIC = {
    "four ways": 3943626785,
    "eight ways": 3526910049,
    "diagonals of 1": 3526910049,
    "cut corners": 2243374295,
    "odd-r": 511844148,
    "even-r": 2065697197,
    "odd-q": 226740994,
    "even-q": 4124760604,
}


def scene(kind):
    """A board and its open cells, scrambled by arithmetic alone."""
    rows, columns = np.indices((30, 40), dtype=np.int64)
    noise = (rows * 40 + columns + 7) ** 3 * 2654435761 // 1024 % 101
    board = make_board(kind, noise >= 15, cost=np.where(noise % 7 == 0, 2.3, 1), cell_size=24)
    board.add_area(navkit.rect(200, 100, 150, 300), "road", cost=0.7)
    cells = cells_of(noise >= 15)
    board.add_link(board.center_of(cells[40]), board.center_of(cells[700]), cost=200)
    return board, [cells[index * 389 % len(cells)] for index in range(300)]


@pytest.mark.parametrize("kind", KINDS)
def test_routes_and_ranges(kind):
    (board, cells), answers = scene(kind), []
    for start, goal in zip(cells[:30], cells[30:60], strict=True):
        route = board.find_route(start, goal, blocked=cells[50:90], partial=True)
        reach = board.movement_range(start, 9, costs={"road": 3})
        answers.append((route.nodes, route.cost, list(reach.items())))
    assert zlib.crc32(repr(answers).encode()) == ROUTES[kind]


@pytest.mark.parametrize("kind", KINDS)
def test_traffic(kind):
    board, cells = scene(kind)
    traffic, cells, goals, digest = navkit.TileTraffic(board), cells[:150], cells[150:], 0
    for turn in range(70):
        board.walkable[turn % 30, 20] = turn % 3 != 0
        cells = traffic.step(cells, goals)
        digest = zlib.crc32(repr(cells.tolist()).encode(), digest)
    assert digest == TRAFFIC[kind]
