"""Memory held, by `tracemalloc`: navkit allocates only through Python and NumPy."""

import gc
import tracemalloc

import numpy as np

import navkit
from benchmarks.common import connected_pairs, data_file, print_table

COUNT = 10_000
TICKS = 100_000


def held():
    gc.collect()
    return tracemalloc.get_traced_memory()[0]


def per_triangle(name):
    before = held()
    mesh = navkit.NavMesh.load(data_file(name))
    for pair in connected_pairs(mesh, 200, 0.4):
        mesh.find_path(*pair, radius=0.4)
        mesh.find_path(*pair, algorithm="astar")
    return (held() - before) / len(mesh.faces)


def per_request(mesh):
    world = navkit.World(mesh)
    pairs = connected_pairs(mesh, COUNT)
    before = held()
    for pair in pairs:
        world.request_path(*pair)
    return (held() - before) / len(pairs)


def per_agent(mesh):
    world = navkit.World(mesh)
    points = mesh.random_points(COUNT, radius=0.4, seed=1)
    before = held()
    handles = list(world.add_agents(points, radius=0.4, max_speed=1))
    world.tick(1, dt=1 / 60)
    return (held() - before) / len(handles)


def drift(mesh):
    """Growth from tick 10,000 to the last, while agents and requests come and go."""
    world = navkit.World(mesh)
    points = mesh.random_points(1000, radius=0.4, seed=1)
    world.add_agents(points[:50], radius=0.4, max_speed=4)
    rng = np.random.default_rng(1)
    for tick in range(TICKS):
        if tick == TICKS // 10:
            before = held()
        start, goal = points[rng.integers(len(points), size=2)]
        world.request_path(start, goal, priority=tick % 3)
        if tick % 10 == 0:
            world.agents[0].remove()
            world.add_agent(start, radius=0.4, max_speed=4).move_to(goal)
        world.tick(5, dt=1 / 60)
    return held() - before


def run():
    small = navkit.NavMesh.load(data_file("grids/den520d.map"))
    tracemalloc.start()
    rows = [
        ["A triangle of Iron Harvest, after queries", per_triangle("meshes/scene_mp_2p_01.mesh")],
        ["A triangle of Berlin, after queries", per_triangle("grids/Berlin_0_512.map")],
        ["A triangle of aurora, after queries", per_triangle("meshes/aurora-merged.mesh")],
        ["A queued request", per_request(small)],
        ["An agent with its handle, beside its path", per_agent(small)],
        [f"Growth from tick {TICKS // 10:,} to {TICKS:,}", drift(small)],
    ]
    tracemalloc.stop()
    print_table("Memory", ["What", "Bytes"], [[what, f"{size:,.0f}"] for what, size in rows])
