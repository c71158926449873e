"""Grid searches beside w9-pathfinding's C++ A*, tcod and pathfinding."""

import math
import resource
import subprocess
import sys
from functools import partial

import numpy as np
import tcod.path
from pathfinding.core.diagonal_movement import DiagonalMovement as PythonMovement
from pathfinding.core.grid import Grid as PythonGrid
from pathfinding.finder.a_star import AStarFinder
from scipy.ndimage import gaussian_filter
from w9_pathfinding.envs import DiagonalMovement
from w9_pathfinding.envs import Grid as W9Grid
from w9_pathfinding.pf import AStar

from benchmarks.common import (
    best_of,
    connected_pairs,
    data_file,
    geometric_mean,
    print_table,
    seconds,
)
from navkit import Grid, NavMesh, World

MAPS = ["den520d", "brc202d", "Berlin_0_512", "random512-20-0", "maze512-8-0", "Aurora"]
QUERIES = 100
SLOW_PEER_QUERIES = 4


def cell_pairs(grid, count):
    return [tuple(map(grid.cell_at, pair)) for pair in connected_pairs(grid, count)]


def load(name):
    return np.array(Grid.load(data_file(f"grids/{name}.map")).walkable)


def ours(grid, pairs, algorithm="auto"):
    for start, goal in pairs:
        _ = grid.find_path(start, goal, algorithm=algorithm).points


def w9(walkable, pairs, cost=1):
    grid = W9Grid(np.where(walkable, cost, -1.0).tolist())
    grid.diagonal_movement = DiagonalMovement.only_when_no_obstacle
    grid.diagonal_movement_cost_multiplier = math.sqrt(2)
    finder = AStar(grid)

    def search():
        for start, goal in pairs:
            finder.find_path(start, goal)

    return search


def with_tcod(walkable, pairs):
    graph = tcod.path.SimpleGraph(cost=walkable.astype(np.int8), cardinal=70, diagonal=99)
    for start, goal in pairs:
        finder = tcod.path.Pathfinder(graph)
        finder.add_root(start[::-1])
        finder.path_to(goal[::-1]).tolist()


def with_pathfinding(grid, pairs):
    finder = AStarFinder(diagonal_movement=PythonMovement.only_when_no_obstacle)
    for start, goal in pairs:
        finder.find_path(grid.node(*start), grid.node(*goal), grid)


def uniform_row(name):
    """Microseconds a query, then the building and the preparing in milliseconds."""
    walkable = load(name)
    grid, prepared = Grid(walkable), Grid(walkable)
    pairs, preparing = cell_pairs(grid, QUERIES), seconds(prepared.prepare)
    searches = [partial(ours, grid, pairs, algorithm=name) for name in ("jps", "auto")]
    slow = best_of(2, w9(walkable, pairs), partial(ours, grid, pairs, algorithm="astar"))
    quick = best_of(5, *searches, partial(ours, prepared, pairs))
    building = best_of(3, partial(Grid, walkable))[0]
    return [*(1e6 * np.append(slow, quick) / QUERIES), 1e3 * building, 1e3 * preparing]


def uniform():
    table = np.array([uniform_row(name) for name in MAPS])
    rows = [
        [name, *(f"{value:,.1f}" for value in row), f"{1e3 * row[5] / row[0]:.1f}"]
        for name, row in zip(MAPS, table, strict=True)
    ]
    ratios = [f"{geometric_mean(table[:, 0] / column):.1f}x" for column in table.T[:5]]
    header = ["", "w9", "astar", "jps", "auto", "prepared", "build ms", "prepare ms", "build / w9"]
    print_table("Grids: µs a query", header, [*rows, ["against w9", *ratios, "", "", ""]])


def other_peers():
    rows = []
    for name in MAPS:
        walkable = load(name)
        grid, matrix = Grid(walkable), PythonGrid(matrix=walkable.tolist())
        pairs = cell_pairs(grid, SLOW_PEER_QUERIES)
        times = best_of(
            1,
            partial(ours, grid, pairs, algorithm="astar"),
            partial(with_tcod, walkable, pairs),
            partial(with_pathfinding, matrix, pairs),
        )
        rows.append([name, *(f"{1e6 * time / len(pairs):,.0f}" for time in times)])
    header = ["", "astar", "tcod", "pathfinding"]
    print_table(f"Slower peers: µs a query, on the first {SLOW_PEER_QUERIES}", header, rows)


def weighted():
    walkable = load("Berlin_0_512").repeat(2, 0).repeat(2, 1)
    noise = np.random.default_rng(1).uniform(1, 5, walkable.shape)
    hills = gaussian_filter(noise, 12)
    scenes = {
        "noise": (np.ones_like(walkable), noise),
        "Berlin with hills": (walkable, np.interp(hills, (hills.min(), hills.max()), (1, 5))),
    }
    rows = []
    for name, (cells, cost) in scenes.items():
        grid = Grid(cells, cost=cost)
        pairs = cell_pairs(grid, 20)
        coarse = partial(ours, grid, pairs, algorithm="hierarchical")
        first = seconds(coarse)
        peer, exact, later = best_of(2, w9(cells, pairs, cost), partial(ours, grid, pairs), coarse)
        excess = [
            grid.find_path(*pair, algorithm="hierarchical").cost / grid.find_path(*pair).cost - 1
            for pair in pairs
        ]
        grid.prepare()
        times = exact, best_of(2, partial(ours, grid, pairs))[0], first, later
        ratios = (f"{peer / time:.1f}x" for time in times)
        rows.append([name, f"{1e3 * peer / len(pairs):.0f}", *ratios, f"{np.mean(excess):.2%}"])
    header = ["", "w9 ms", "exact", "prepared", "hierarchical, first use", "later", "dearer by"]
    print_table("Costs from 1 to 5 on 1024²: against w9", header, rows)


def wide_bodies(radius=0.8):
    grid = Grid.load(data_file("grids/Berlin_0_512.map"))
    mesh, ends = NavMesh.from_grid(grid), np.array(connected_pairs(grid, 200, radius))

    def paths(map):
        return map.find_paths(ends[:, 0], ends[:, 1], radius=radius)

    def agents():
        world = World(grid)
        world.add_agents(ends[:, 0], radius=radius, max_speed=1).move_to(ends[:, 1])
        world.tick(math.inf, 0)

    times = best_of(3, lambda: paths(grid), agents, lambda: paths(mesh)) / len(ends) * 1e6
    excess = np.percentile(paths(grid).lengths / paths(mesh).lengths - 1, [99, 100])
    print_table(
        f"A body of radius {radius} on Berlin_0_512: µs a path",
        ["A query", "An agent's plan", "A query on its mesh", "Longer by, p99", "Worst"],
        [[*(f"{time:.0f}" for time in times), *(f"{share:.1%}" for share in excess)]],
    )


def discover(truth, start, goal, sight=5):
    """The seconds that D* Lite and fresh A* take over one walk."""
    grid, here = Grid(np.ones_like(truth)), start
    replanner, repairing, searching = grid.replanner(start, goal), 0, 0
    while here != goal:
        x, y = here
        seen = np.s_[max(y - sight, 0) : y + sight + 1, max(x - sight, 0) : x + sight + 1]
        grid.walkable[seen] = truth[seen]
        repairing += seconds(lambda: replanner.next_step)
        paths = []
        searching += seconds(lambda: paths.append(grid.find_path(here, goal, algorithm="astar")))  # noqa: B023
        assert math.isclose(paths[0].cost, replanner.cost)
        here = grid.cell_at(replanner.next_step)
        repairing += seconds(partial(replanner.move_to, here))
    return repairing, searching


def replanning():
    rows = []
    for name in MAPS[:4]:
        truth = load(name)
        times = np.sum([discover(truth, *pair) for pair in cell_pairs(Grid(truth), 4)], axis=0)
        rows.append([name, *(f"{1e3 * time:.1f}" for time in times), f"{times[0] / times[1]:.2f}"])
    print_table("Four walks over an unknown map: ms", ["", "D* Lite", "fresh A*", "share"], rows)


def sizes():
    rows = []
    for side in (16, 4096):
        walkable = np.ones((side, side), bool)
        walkable[2:9, 5] = False
        grid, pairs = Grid(walkable), [((2, 5), (9, 6))] * 2000
        searches = [partial(ours, grid, pairs, algorithm=name) for name in ("auto", "jps", "astar")]
        times = best_of(5, *searches, partial(toggle, grid, len(pairs)))
        rows.append([f"{side}²", *(f"{1e6 * time / len(pairs):.2f}" for time in times)])
    print_table("A short query, and one edit: µs", ["", "auto", "jps", "astar", "edit"], rows)
    subprocess.run([sys.executable, "-m", __name__], check=True)


def toggle(grid, count):
    for turn in range(count):
        grid.walkable[12, 12] = turn % 2


def largest():
    grid = Grid(load("Berlin_0_512").repeat(8, 0).repeat(8, 1))
    pairs = cell_pairs(grid, 3)
    for algorithm in ("auto", "jps", "astar", "hierarchical"):
        ours(grid, pairs, algorithm=algorithm)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"\nBerlin at 4096², searched four ways: the process peaks at {peak:.0f} MB")


def run():
    for table in (uniform, other_peers, weighted, wide_bodies, replanning, sizes):
        table()


if __name__ == "__main__":
    largest()
