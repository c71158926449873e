"""Building a mesh: beside Recast, and as the obstacles multiply."""

import functools

import numpy as np
import shapely

import navkit
from benchmarks import detour
from benchmarks.common import best_of, data_file, print_table
from navkit.formats.movingai import read_map

MAPS = ["grids/Berlin_0_512.map", "grids/den520d.map", "grids/BigGameHunters.map"]
COUNTS = (2000, 20_000)


def beside_recast(path):
    cells = read_map(path.read_text())
    peer, own = best_of(
        7, lambda: detour.build_with_recast(cells), lambda: navkit.NavMesh.load(path)
    )
    return [path.stem, f"{peer * 1000:.1f}", f"{own * 1000:.1f} ({peer / own:.1f}x)"]


def in_rows(count):
    x, y = np.multiply(np.divmod(np.arange(count), int(count**0.5)), 4) + 1
    return navkit.rect(0, 0, x.max() + 3, y.max() + 3), shapely.box(x, y, x + 2, y + 2)


def scattered(count):
    side = 4 * count**0.5
    x, y = np.random.default_rng(1).uniform(0, side, (2, count))
    width, height = np.random.default_rng(2).uniform(0.5, 2.5, (2, count))
    return navkit.rect(0, 0, side, side), shapely.box(x, y, x + width, y + height)


def along_a_wall(count):
    x = 4 * np.arange(count) + 1
    return navkit.rect(0, 0, 4 * count, 4), shapely.box(x, 1, x + 2, 3)


def growth(layout):
    builds = [functools.partial(navkit.NavMesh.from_polygons, *layout(count)) for count in COUNTS]
    few, many = best_of(3, *builds) * 1000
    return [layout.__name__.replace("_", " "), f"{few:.0f}", f"{many:.0f}", f"{many / few:.1f}x"]


def run():
    print_table(
        "Building: ms. navkit's time includes reading the file",
        ["Map", "Recast", "navkit"],
        [beside_recast(data_file(name)) for name in MAPS],
    )
    print_table(
        "from_polygons with box obstacles: ms",
        ["Layout", *(f"{count:,}" for count in COUNTS), "Growth"],
        [growth(layout) for layout in (in_rows, scattered, along_a_wall)],
    )
