"""`TileTraffic`: its rules, how well it gets units home, and what it remembers."""

import copy
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import navkit
from navkit import Grid, InputError, TileTraffic
from navkit.traffic import tile_traffic
from tests.turns import traffic_scenes as scenes
from tests.turns.boards import KINDS, SQUARES, cells_of, make_board, steps_of
from tests.turns.traffic_scenes import crowd_on, play, turns_to_settle

seeds = st.integers(0, 2**32)


def check_turn(kind, costs, before, after):
    """A unit that a wall has closed on may step out of it, so its own cell counts as open."""
    moves = list(zip(map(tuple, before.tolist()), map(tuple, after.tolist()), strict=True))
    assert len({end for _, end in moves}) == len(moves)
    steps, moved = steps_of(kind, costs), {move for move in moves if move[0] != move[1]}
    for (x, y), (a, b) in moved:
        if np.isinf(costs[y, x]):
            opened = costs.copy()
            opened[y, x] = 1
            assert ((x, y), (a, b)) in steps_of(kind, opened)
        else:
            assert ((x, y), (a, b)) in steps
        assert ((a, b), (x, y)) not in moved
        assert kind not in SQUARES or x == a or y == b or ((a, y), (x, b)) not in moved


def restless_game(kind, seed, side=14):
    """Each turn's arguments, while walls, costs, goals and units change. Send it the moves."""
    rng = np.random.default_rng(seed)
    board = make_board(kind, rng.random((side, side)) > 0.2)
    cells = rng.permutation(np.argwhere(np.ones((side, side))))[: rng.integers(1, 70)]
    goals = rng.integers(side, size=cells.shape)
    while True:
        row, column = rng.integers(side, size=2)
        match rng.integers(8):
            case 0 | 1:
                board.walkable[row, column] = not board.walkable[row, column]
            case 2:
                board.cost[row, column] = rng.choice([0, 0.5, 1, 7, math.inf])
            case 3:
                goals = np.where(rng.random((len(goals), 1)) < 0.2, (column, row), goals)
            case 4:
                kept = rng.permutation(len(cells))[1:]
                cells, goals = cells[kept], goals[kept]
            case 5 if [column, row] not in cells.tolist():
                cells, goals = np.vstack([cells, (column, row)]), np.vstack([goals, (row, column)])
        blocked = rng.random((side, side)) < rng.choice([0, 0, 0, 0.01])
        cells = yield board, cells, goals, cells_of(blocked)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=3)
@given(seeds)
def test_units_never_collide_however_the_game_changes(kind, seed):
    game = restless_game(kind, seed)
    board, cells, goals, blocked = next(game)
    traffic = TileTraffic(board)
    for _ in range(25):
        costs = np.where(board.walkable, board.cost, np.inf)
        for x, y in blocked:
            costs[y, x] = np.inf
        after = traffic.step(cells, goals, blocked=blocked)
        check_turn(kind, costs, cells, after)
        _, cells, goals, blocked = game.send(after)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_the_moves_do_not_depend_on_what_is_cached(kind, seed, monkeypatch):
    """One repairs its fields, one has room only for parts of them, and one has none yet."""
    game = restless_game(kind, seed, side=40)
    board, cells, goals, blocked = next(game)
    traffic = TileTraffic(board)
    with monkeypatch.context() as patch:
        patch.setattr(tile_traffic, "MAX_FIELD_CELLS", 1)
        cramped = TileTraffic(board)
    for _ in range(50):
        fresh = copy.copy(traffic)
        after = traffic.step(cells, goals, blocked=blocked)
        for other in fresh, cramped, traffic:
            assert other.step(cells, goals, blocked=blocked).tolist() == after.tolist()
            if other is cramped and (after == cells).all():
                break  # a turn in which nobody moves is not taken for the same one again
        _, cells, goals, blocked = game.send(after)


def test_a_pickled_game_goes_on_alike():
    rng = np.random.default_rng(5)
    walkable = scenes.rocks(rng, 20)
    (cells, goals), traffic = crowd_on(rng, walkable), TileTraffic(Grid(walkable))
    cells = play(traffic, cells, goals, 8)[-1]
    twin = pickle.loads(pickle.dumps(traffic))
    assert twin.board is not traffic.board
    assert np.array_equal(play(twin, cells, goals, 99), play(traffic, cells, goals, 99))


@pytest.mark.parametrize("kind", ["four ways", "diagonals of 1", *KINDS[4:5]])
@pytest.mark.parametrize(
    ("make", "has_room"),
    [
        (scenes.scattered_rocks, True),
        (scenes.rocks, True),
        (scenes.wide_doors, True),
        (scenes.rooms, False),
        (scenes.maze, False),
    ],
)
def test_a_crowd_gets_home(kind, make, has_room):
    rng = np.random.default_rng(2)
    walkable = make(rng, 35)
    board, (starts, goals) = make_board(kind, walkable), crowd_on(rng, walkable)
    history = play(TileTraffic(board), starts, goals, 600)
    assert (history[-1] == goals).all()
    alone = sum(board.find_route(*ends).cost for ends in zip(starts, goals, strict=True))
    assert not has_room or turns_to_settle(history, goals).sum() <= 1.5 * alone


@pytest.mark.parametrize(
    ("text", "cells", "goals"),
    [
        (["........", "#.######"], [(6, 0), (7, 0)], [(7, 0), (6, 0)]),
        (["........", "#.######"], [(0, 0), (4, 0)], [(7, 0), (4, 0)]),
        (["..#####", ".......", "..#####"], [(4, 1), (5, 1), (6, 1)], [(6, 1), (5, 1), (4, 1)]),
        (["..", ".."], [(0, 0), (1, 0), (1, 1), (0, 1)], [(1, 0), (1, 1), (0, 1), (0, 0)]),
    ],
)
def test_units_sort_themselves_out_in_a_tight_place(text, cells, goals):
    history = play(TileTraffic(Grid(text, diagonal=False)), cells, goals, 100)
    assert (history[-1] == goals).all()


@pytest.mark.parametrize("kind", KINDS)
def test_a_lone_unit_takes_a_cheapest_route_and_follows_edits(kind):
    board = make_board(kind.replace("eight ways", "diagonals of 1"), np.ones((30, 30)))
    traffic, cell, goal = TileTraffic(board), (2, 28), (6, 28)
    traffic.step([cell], [goal])
    board.walkable[1:, 4] = False
    board.add_area(navkit.circle(board.center_of((2, 14)), 0.3), "lava", cost=math.inf)
    walk = play(traffic, [cell], [goal], 200)[:, 0].tolist()
    assert len(walk) <= len(board.find_route(cell, goal).nodes)
    assert walk[-1] == list(goal)
    assert [2, 14] not in walk


def test_a_unit_goes_round_dear_ground():
    board = Grid(["....", "....", "...."], diagonal=False, cost=[[1] * 4, [1, 9, 9, 1], [9] * 4])
    assert play(TileTraffic(board), [(0, 1)], [(3, 1)], 9)[1:-1, 0, 1].tolist() == [0] * 4


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("blocked", [[], [(10, 10)]])
def test_units_with_one_goal_gather_round_it_and_come_to_rest(kind, blocked):
    traffic = TileTraffic(make_board(kind, np.ones((21, 21))))
    cells = np.array([(x, y) for x in range(21) for y in (0, 20)])
    for _ in range(60):
        cells, before = traffic.step(cells, [(10, 10)] * 42, blocked=blocked), cells
    assert (cells == before).all()
    assert np.abs(cells - 10).max() <= 6
    assert ([10, 10] in cells.tolist()) != bool(blocked)


def test_two_packs_pass_in_a_corridor_while_their_goals_move():
    walkable = np.ones((7, 21), bool)
    walkable[:, 7:14], walkable[3] = False, True
    traffic = TileTraffic(Grid(walkable, diagonal=False))
    cells = [(x, y) for x in (5, 15) for y in range(1, 6)]
    for turn in range(90):
        cells = traffic.step(cells, [(20, 2 + turn % 2)] * 5 + [(0, 2 + turn % 3)] * 5)
    assert cells[5:, 0].max() < 7 < 14 <= cells[:5, 0].min()


def test_a_unit_waits_at_a_shut_door_and_steps_out_of_a_new_wall():
    board = Grid(["....."])
    traffic, door = TileTraffic(board), board.add_obstacle(navkit.rect(3, 0, 1, 1))
    assert play(traffic, [(1, 0)], [(4, 0)], 5).reshape(-1, 2).tolist() == [[1, 0]] * 6
    door.position = (1.5, 0.5)
    assert play(traffic, [(1, 0)], [(4, 0)], 5)[:, 0, 0].tolist() == [1, 2, 3, 4]


def test_a_long_queue_moves_without_exhausting_the_stack():
    cells = np.array([(x, 0) for x in range(30_000)])
    after = TileTraffic(Grid(np.ones((1, 30_002)))).step(cells, [(30_001, 0)] * len(cells))
    assert after[-1, 0] == 30_000
    assert (np.diff(after[:, 0]) > 0).all()


@pytest.mark.parametrize(
    ("cells", "goals", "message"),
    [
        ([(0, 0), (1, 1), (0, 0)], [(0, 0)] * 3, r"cells\[0\] and cells\[2\] are both \(0, 0\)"),
        ([(0, 0), (4, 1)], [(0, 0)] * 2, r"cells\[1\] is \(4, 1\), which is off the board"),
        ([(0, 0)], np.array([(0, -1)]), r"goals\[0\] is \(0, -1\), which is off the board"),
        (np.array([(0.5, 0)]), [(0, 0)], r"cells\[0\] is \(0.5, 0\), but a cell is two whole"),
        ([(0, 0), (1, 1)], [(0, 0)], "a cell for each of the 2 units, not 1"),
        ((0, 0), (1, 1), r"cells\[0\] must be a cell"),
        (None, [], "cells must be"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(cells, goals, message):
    traffic = TileTraffic(Grid(np.ones((3, 4))))
    traffic.step([(0, 0), (3, 2)], [(3, 2), (0, 0)])
    before = pickle.dumps(traffic)
    with pytest.raises(InputError, match=message):
        traffic.step(cells, goals)
    assert pickle.dumps(traffic) == before
    assert traffic.step([], []).shape == (0, 2)


def test_only_a_board_will_do():
    with pytest.raises(InputError, match="Grid or a HexGrid, not NavMesh"):
        TileTraffic(navkit.NavMesh.from_polygons(navkit.rect(0, 0, 4, 4)))
