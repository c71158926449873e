"""Loading a saved map, and taking a world back in time."""

import tempfile
import time
from pathlib import Path

import numpy as np

import navkit
from benchmarks.common import best_of, connected_pairs, data_file, print_table, seconds
from benchmarks.edits import MAPS, RADIUS, boxes_on, cells_of, mesh_of

AGENTS, FRAME_SECONDS = 1000, 0.001


def loading(kind, name):
    with tempfile.TemporaryDirectory() as folder:
        file, maps = Path(folder, "map"), []
        built = seconds(lambda: (maps.append(kind.load(data_file(name))), maps[0].prepare()))
        maps[0].save(file)
        (loaded,), size = best_of(3, lambda: kind.load(file)), file.stat().st_size
    times = f"{built * 1000:.0f}", f"{loaded * 1000:.1f} ({built / loaded:.0f}x)"
    return [kind.__name__, data_file(name).stem, *times, f"{size / 2**20:.1f}"]


def going_back(kind, make, copies):
    """Between the two calls the world runs for a tick, in the second case with an edit."""
    map = make(np.tile(cells_of(MAPS[0]), (copies, copies)))
    small = mesh_of(cells_of(MAPS[0]))
    world, ends = navkit.World(map), np.array(connected_pairs(small, AGENTS, RADIUS))
    world.add_agents(ends[:, 0], radius=RADIUS, max_speed=4).move_to(ends[:, 1])
    while world.tick(work=100_000, dt=1 / 60).pending:
        pass
    rows, checkpoints = [], []
    for number, box in enumerate(boxes_on(small, 100)):
        taking = seconds(lambda: checkpoints.append(world.checkpoint()))
        if number % 2:
            map.add_obstacle(box)
        tick = seconds(lambda: world.tick(work=1000, dt=1 / 60))
        rows.append((tick, taking + seconds(lambda: world.rollback(checkpoints.pop()))))
        world.tick(work=1000, dt=1 / 60)
    (tick, plain), (_, edited) = np.median(np.reshape(rows, (-1, 2, 2)), axis=0) * 1000
    (summing,) = best_of(5, world.checksum) * 1000
    return [kind, copies**2, f"{tick:.2f}", f"{plain:.2f}", f"{edited:.2f}", f"{summing:.3f}"]


def behind_a_screen(kind, name):
    job, frames = navkit.request_map(kind.load, data_file(name), prepare=True), []
    while not job.done:
        frames.append(seconds(lambda: time.sleep(FRAME_SECONDS)))
    late = (max(frames) - FRAME_SECONDS) * 1000
    return [kind.__name__, data_file(name).stem, f"{sum(frames) * 1000:.0f}", f"{late:.0f}"]


def run():
    print_table(
        "request_map with prepare=True: ms",
        ["Kind", "Map", "In all", "The main thread's longest wait"],
        [behind_a_screen(kind, name) for kind in (navkit.NavMesh, navkit.Grid) for name in MAPS],
    )
    print_table(
        "A prepared map: ms",
        ["Kind", "Map", "Building and preparing", "Loading", "MiB"],
        [loading(kind, name) for kind in (navkit.NavMesh, navkit.Grid) for name in MAPS],
    )
    print_table(
        f"checkpoint and rollback together, with {AGENTS:,} agents on Berlin_0_512: ms",
        ["Kind", "Copies of the map", "A tick", "Both", "Both, over an edit", "checksum"],
        [
            going_back(kind, make, copies)
            for kind, make in (("mesh", mesh_of), ("grid", navkit.Grid))
            for copies in (1, 4)
        ],
    )
