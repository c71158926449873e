"""Timing, tables, and the way to the public maps."""

import os
import sys
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent


def data_file(name):
    folder = Path(os.environ.get("NAVKIT_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / name).exists():
        sys.exit(f"{folder / name} is missing: set NAVKIT_DATA to the folder of public maps")
    return folder / name


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def best_of(rounds, *actions):
    """The least time of each action. They take turns, so that a slow spell hits them all."""
    return np.min([[seconds(action) for action in actions] for _ in range(rounds)], axis=0)


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def print_table(title, header, rows):
    rows = [header, *([str(cell) for cell in row] for row in rows)]
    widths = [max(len(row[column]) for row in rows) for column in range(len(header))]
    rows.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n")
    for row in rows:
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |", flush=True)


def connected_pairs(mesh, count, radius=0, seed=1):
    """Seeded starts and goals that have a route between them."""
    points = mesh.random_points(20 * count, radius=radius, seed=seed).tolist()
    pairs = zip(map(tuple, points[::2]), map(tuple, points[1::2]), strict=True)
    return [pair for pair in pairs if mesh.reachable(*pair, radius=radius)][:count]
