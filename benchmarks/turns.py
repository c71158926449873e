"""Turn-based games: ranges beside tcod, and hex routes and traffic beside w9-pathfinding."""

import itertools
import math

import numpy as np
import tcod.path
from w9_pathfinding import envs, mapf, pf

import navkit
from benchmarks.common import best_of, data_file, print_table, seconds
from tests.turns import traffic_scenes as scenes

SEED = 2027
QUERIES = 100
STRAIGHT, DIAGONAL = 408, 577  # tcod's costs are whole numbers
# A name, the options of `Grid`, and tcod's cost of a diagonal.
MOVES = [
    ("4 ways", {"diagonal": False}, 0),
    ("8 ways", {"cut_corners": True}, DIAGONAL),
    ("8 ways, diagonals of 1", {"cut_corners": True, "diagonal_cost": 1}, STRAIGHT),
]
POINTS = (4, 8, 16, 32)
HEX_MAPS = ["arena", "den520d", "Berlin_0_512", "random512-20-0", "16room_000"]
WINDOWS = (16, 32, 64)  # of WHCA*, from its default up
MOST_TURNS = 3000


def cells_in(rng, mask, count):
    return [(x, y) for y, x in rng.permutation(np.argwhere(mask))[:count].tolist()]


def range_times(rng, options, diagonal, has_costs, points):
    """On a board of 1,024 by 1,024 with rocks, where 30 other units stand."""
    walkable = rng.random((1024, 1024)) >= 0.1
    costs = rng.choice([1, 1, 2, 3] if has_costs else [1], walkable.shape).astype(np.int32)
    starts = cells_in(rng, walkable, QUERIES)
    grid, others, steps = (
        navkit.Grid(walkable, cost=costs, **options),
        starts[:30],
        costs * walkable,
    )
    for x, y in others:  # tcod is spared the work of marking them
        steps[y, x] = 0

    def with_navkit():
        for start in starts:
            grid.movement_range(start, points, blocked=others).get((0, 0))  # the slowest look-up

    def with_tcod():
        for x, y in starts:
            left, top = max(x - points, 0), max(y - points, 0)
            window = steps[top : y + points + 1, left : x + points + 1]
            distances = tcod.path.maxarray(window.shape, np.int32)
            distances[y - top, x - left] = 0
            tcod.path.dijkstra2d(distances, window, STRAIGHT, diagonal, out=distances)

    own, peer = 1e6 / QUERIES * best_of(5, with_navkit, with_tcod)
    return f"{own:.1f} / {peer:.0f} ({peer / own:.1f}x)"


def run_ranges():
    rng, rows = np.random.default_rng(SEED), []
    for (name, *rule), has_costs in itertools.product(MOVES, (False, True)):
        times = [range_times(rng, *rule, has_costs, points) for points in POINTS]
        rows.append([name, "1 to 3" if has_costs else "1", *times])
    header = ["Moves", "Costs", *(f"{points} points" for points in POINTS)]
    print_table("A movement range: µs, navkit / tcod", header, rows)


def hex_boards(rng):
    yield "Open, 128 by 128", np.ones((128, 128), bool), 1
    for side in 32, 128, 512:
        walkable = rng.random((side, side)) >= 0.2
        yield f"Rocks, {side} by {side}", walkable, 1
        yield f"Rocks and costs, {side} by {side}", walkable, rng.choice([1, 1, 2, 3], (side, side))
    for name in HEX_MAPS:
        yield name, np.array(navkit.Grid.load(data_file(f"grids/{name}.map")).walkable), 1


def hex_route_times(rng, name, walkable, costs):
    board = navkit.HexGrid(walkable, cost=costs)
    peer = envs.HexGrid(np.where(walkable, costs, -1).tolist(), layout=envs.HexLayout.odd_r)
    ends, finder = cells_in(rng, walkable, 4 * QUERIES), pf.AStar(peer)
    pairs = [pair for pair in itertools.pairwise(ends) if board.find_route(*pair)][:QUERIES]
    for pair in pairs[:10]:
        theirs = peer.calculate_cost(finder.find_path(*pair))
        assert math.isclose(board.find_route(*pair).cost, theirs), (name, pair)
    own, other = (1e6 / len(pairs)) * best_of(
        3,
        lambda: [board.find_route(*pair) for pair in pairs],
        lambda: [finder.find_path(*pair) for pair in pairs],
    )
    return [name, f"{own:,.0f}", f"{other:,.0f} ({other / own:.1f}x)"]


def run_hexes():
    rng = np.random.default_rng(SEED)
    rows = [hex_route_times(rng, *board) for board in hex_boards(rng)]
    print_table("A route on hexagons: mean µs", ["Board", "navkit", "w9-pathfinding, A*"], rows)


class TimedTraffic(navkit.TileTraffic):
    def __init__(self, board):
        super().__init__(board)
        self.times = []

    def step(self, cells, goals):
        after = []
        self.times.append(
            seconds(lambda: after.append(navkit.TileTraffic.step(self, cells, goals)))
        )
        return after[0]


# A name, a maker of boards, and the side that gives about 1,000 units.
TRAFFIC = [
    ("Open ground", scenes.open_ground, 71),
    ("10% rocks", scenes.scattered_rocks, 75),
    ("20% rocks", scenes.rocks, 80),
    ("Rooms, doors of 3", scenes.wide_doors, 76),
    ("Rooms, doors of 2", lambda rng, side: scenes.rooms(rng, side, door=2), 79),
    ("Rooms, doors of 1", scenes.rooms, 79),
    ("Maze, 2 wide", scenes.maze, 86),
]


def traffic_figures(rng, name, make, side):
    walkable = make(rng, side)
    board, (starts, goals) = navkit.Grid(walkable, diagonal=False), scenes.crowd_on(rng, walkable)
    traffic = TimedTraffic(board)
    history, times = scenes.play(traffic, starts, goals, MOST_TURNS), 1000 * np.array(traffic.times)
    alone = sum(board.find_route(*ends).cost for ends in zip(starts, goals, strict=True))
    return [
        name,
        f"{len(starts):,}",
        f"{(history[-1] == goals).all(axis=1).mean():.1%}",
        f"{len(times):,}",
        f"{(history != goals).any(axis=2).sum() / alone:.2f}",
        f"{scenes.turns_to_settle(history, goals).sum() / alone:.2f}",
        f"{np.median(times):.2f} / {times.mean():.2f} / {times.max():.0f}",
    ]


# A name, a maker of boards, their side, and the share of the cells that have a unit.
WHOLE_RUNS = [
    ("10% rocks", scenes.scattered_rocks, 32, 0.2),
    ("10% rocks", scenes.scattered_rocks, 64, 0.05),
    ("10% rocks", scenes.scattered_rocks, 64, 0.1),
    ("10% rocks", scenes.scattered_rocks, 75, 0.2),
    ("10% rocks", scenes.scattered_rocks, 128, 0.07),
    ("20% rocks", scenes.rocks, 128, 0.03),
    ("Rooms, doors of 3", scenes.wide_doors, 64, 0.05),
    ("Rooms, doors of 3", scenes.wide_doors, 76, 0.2),
    ("Rooms, doors of 3", scenes.wide_doors, 128, 0.03),
    ("Maze, 2 wide", scenes.maze, 62, 0.03),
    ("Maze, 2 wide", scenes.maze, 86, 0.2),
]


def whole_run_times(rng, name, make, side, share):
    """WHCA* gets ever wider windows until it succeeds, and only its last try is timed."""
    walkable = make(rng, side)
    board, (starts, goals) = (
        navkit.Grid(walkable, diagonal=False),
        scenes.crowd_on(rng, walkable, share),
    )
    turns = len(scenes.play(navkit.TileTraffic(board), starts, goals, MOST_TURNS)) - 1

    def with_navkit():
        traffic, cells = navkit.TileTraffic(board), starts
        for _ in range(turns):
            cells = traffic.step(cells, goals)

    [own], paths = 1000 * best_of(3, with_navkit), []
    planner = mapf.WHCAStar(envs.Grid(np.where(walkable, 1, -1).tolist(), edge_collision=True))
    ends = [list(map(tuple, cells.tolist())) for cells in (starts, goals)]
    for window in WINDOWS:
        options = {"max_length": MOST_TURNS, "window_size": window}
        peer = 1000 * seconds(lambda options=options: paths.extend(planner.mapf(*ends, **options)))
        if paths:
            break
    outcome = f"{peer:,.0f} ({peer / own:.1f}x)" if paths else f"gives up after {peer:,.0f}"
    return [f"{name}, {side} by {side}", f"{len(starts):,}", f"{own:.1f}", window, outcome]


def run_traffic():
    rng = np.random.default_rng(SEED)
    print_table(
        "Tile traffic, with a unit on a fifth of the cells",
        [
            *("Board", "Units", "Home", "Turns", "Turns away, over lone routes"),
            *("Last arrival, over lone routes", "ms a turn: median / mean / worst"),
        ],
        [traffic_figures(rng, *scene) for scene in TRAFFIC],
    )
    print_table(
        "A whole run: ms",
        ["Board", "Units", "navkit", "Window", "w9-pathfinding, WHCA*"],
        [whole_run_times(rng, *scene) for scene in WHOLE_RUNS],
    )


def run():
    run_ranges()
    run_hexes()
    run_traffic()
