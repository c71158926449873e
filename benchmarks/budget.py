"""How closely ticks keep to their budget while 2,000 requests wait."""

import time

import numpy as np

import navkit
from benchmarks.common import connected_pairs, data_file, print_table

REQUESTS = 2000
BUDGET_MS = 1
CASES = [
    ("meshes/scene_mp_2p_01.mesh", 0),
    ("grids/Berlin_0_512.map", 0.4),
    ("meshes/aurora-merged.mesh", 0),
    ("grids/random512-20-0.map", 0.4),
]


def measure(name, radius):
    mesh = navkit.NavMesh.load(data_file(name))
    pairs = connected_pairs(mesh, REQUESTS, radius)
    world = navkit.World(mesh)
    jobs = [world.request_path(*pair, radius=radius) for pair in pairs]
    times, pending = [], len(jobs)
    while pending:
        began = time.thread_time()
        pending = world.tick(BUDGET_MS).pending
        times.append((time.thread_time() - began) * 1000)
    blocking = (mesh.find_path(*pair, radius=radius) for pair in pairs)
    agree = all(
        job.result().points == path.points for job, path in zip(jobs, blocking, strict=True)
    )
    figures = np.median(times[:-1]), np.percentile(times, 99), max(times)
    return [data_file(name).stem, radius, len(times), *(f"{ms:.3f}" for ms in figures), agree]


def run():
    print_table(
        f"{REQUESTS:,} requests at once with budget_ms={BUDGET_MS}: ms of thread CPU time a tick",
        ["Map", "Radius", "Ticks", "Median", "p99", "Worst", "Same points as blocking"],
        [measure(*case) for case in CASES],
    )
