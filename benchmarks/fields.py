"""Whole flow fields on grids, beside scikit-fmm and dijkstra3d, and repairs on any map."""

import dijkstra3d
import numpy as np
import skfmm

import navkit
from benchmarks import edits
from benchmarks.common import best_of, connected_pairs, data_file, print_table, seconds

# A map, and how many cells each of its own becomes along a side.
MAPS = [("Berlin_0_512", 1), ("Berlin_0_512", 2), ("BigGameHunters", 1), ("Aurora", 1)]
WALKERS, STRIDE = 100, 0.25


def load(name, zoom):
    cells = np.array(navkit.Grid.load(data_file(f"grids/{name}.map")).walkable)
    return cells.repeat(zoom, axis=0).repeat(zoom, axis=1)


def middle_cell(grid):
    """The (x, y) nearest to the middle, in the region that holds most of the ground."""
    points = grid.random_points(2000, seed=1)
    home = max(points[:10], key=lambda one: sum(grid.reachable(one, other) for other in points))
    points = points[[grid.reachable(home, point) for point in points]]
    return grid.cell_at(points[np.hypot(*(points - np.array(grid.bounds[2:]) / 2).T).argmin()])


def walks(grid, field, starts):
    """How far units go that do as the field says, until a stride from its goal."""
    places, lengths = starts.copy(), np.zeros(len(starts))
    while (walking := np.flatnonzero(field.distances(places) > STRIDE)).size:
        aims = places[walking] + STRIDE * field.directions(places[walking])
        places[walking] = [grid.slide(*ends) for ends in zip(places[walking], aims, strict=True)]
        lengths[walking] += STRIDE
        assert lengths.max() < grid.area, "a unit is stuck"
    return lengths + field.distances(places)


def measure(name, zoom):
    cells = load(name, zoom)
    grid = navkit.Grid(cells)
    x, y = middle_cell(grid)
    goal = grid.center_of((x, y))
    level = np.ma.MaskedArray(np.ones(cells.shape), ~cells)
    level[y, x] = 0
    own, steps, marching, dijkstra = 1000 * best_of(
        5,
        lambda: grid.flow_field(goal),
        lambda: grid.flow_field(goal, algorithm="dijkstra"),
        lambda: skfmm.distance(level, order=1),
        lambda: dijkstra3d.euclidean_distance_field(cells.T, (x, y)),
    )
    field = grid.flow_field(goal)
    distances, reference = field.cell_distances(), skfmm.distance(level, order=2).filled(0)
    is_compared = np.isfinite(distances) & (reference > 0)
    error = np.abs(distances[is_compared] / reference[is_compared] - 1).mean()
    starts = grid.random_points(WALKERS, seed=2)
    starts = starts[np.isfinite(field.distances(starts))]
    shortest = navkit.NavMesh.from_grid(grid).find_paths(starts, np.tile(goal, (len(starts), 1)))
    excess = walks(grid, field, starts) / shortest.lengths - 1
    return [
        f"{name}, {grid.columns} by {grid.rows}",
        f"{own:.1f}",
        f"{marching:.1f} ({marching / own:.1f}x)",
        f"{dijkstra:.1f} ({dijkstra / own:.1f}x)",
        f"{steps:.1f}",
        f"{error:.2%}",
        f"{excess.mean():.2%} / {excess.max():.2%}",
    ]


def field_repair(name, kind, make):
    map = make(edits.cells_of(name))
    start, goal = connected_pairs(map, 1, seed=2)[0]  # the boxes' seed would bury the goal
    field, turns = map.flow_field(goal), edits.churn(map, edits.boxes_on(map, edits.BOXES))
    times = [seconds(lambda: field.distance(start)) for _ in turns]
    [whole] = best_of(3, lambda: map.flow_field(goal))
    figures = whole, np.median(times), np.mean(times), max(times)
    return [f"{kind}, {data_file(name).stem}", *(f"{1000 * one:.2f}" for one in figures)]


def run_repairs():
    kinds = {"Grid": navkit.Grid, "Mesh": edits.mesh_of}
    print_table(
        "Repairing a field after a small box comes or goes: ms",
        ["Map", "A fresh field", "Median", "Mean", "Worst"],
        [field_repair(name, *kind) for kind in kinds.items() for name in edits.MAPS],
    )


def run():
    print_table(
        "A whole field: least ms of five",
        [
            "Map",
            "navkit",
            "scikit-fmm, first order",
            "dijkstra3d",
            'navkit, "dijkstra"',
            "Mean gap to scikit-fmm, second order",
            "Walk over the shortest, mean / worst",
        ],
        [measure(*settings) for settings in MAPS],
    )
    run_repairs()
