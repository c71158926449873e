"""The small calls that a game makes many of, on Berlin."""

import subprocess
import sys

import numpy as np

import navkit
from benchmarks.common import best_of, data_file, print_table

COUNT = 1000
RADIUS = 0.4


def queries(mesh):
    points = mesh.random_points(COUNT, radius=RADIUS, seed=1).tolist()
    anywhere = np.random.default_rng(1).uniform(0, 512, (COUNT, 2)).tolist()
    steps = [(point, (point[0] + 3, point[1] + 2)) for point in points]
    pairs = list(zip(points, points[::-1], strict=True))
    return {
        "contains": lambda: [mesh.contains(point) for point in anywhere],
        "nearest, with a radius": lambda: [mesh.nearest(p, radius=RADIUS) for p in anywhere],
        "reachable, with a radius": lambda: [mesh.reachable(*p, radius=RADIUS) for p in pairs],
        "raycast, across the map": lambda: [mesh.raycast(*pair) for pair in pairs],
        "slide, with a radius": lambda: [mesh.slide(*step, radius=RADIUS) for step in steps],
        "find_path, a short way": lambda: [mesh.find_path(*step).points for step in steps],
        "random_points, each": lambda: mesh.random_points(COUNT, radius=RADIUS),
    }


def agents(mesh):
    points = mesh.random_points(COUNT, radius=RADIUS, seed=1).tolist()
    world, spare = navkit.World(mesh), navkit.World(mesh)
    group = world.add_agents(points, radius=RADIUS, max_speed=2)
    handles = list(group)
    group.move_to(points[::-1])
    world.tick(1000, dt=0)
    return {
        "tick, for each walking agent": lambda: world.tick(1000, dt=1 / 60),
        "agent.position": lambda: [agent.position for agent in handles],
        "group.positions, each": lambda: group.positions,
        "agent.move_to": lambda: [
            agent.move_to(p) for agent, p in zip(handles, points[::-1], strict=True)
        ],
        "add_agent and remove": lambda: [
            spare.add_agent(p, radius=RADIUS, max_speed=2).remove() for p in points
        ],
        "request_path and cancel": lambda: [spare.request_path(p, p).cancel() for p in points],
        "tick of an empty world": lambda: [spare.tick(1) for _ in points],
    }


def importing(modules):
    return lambda: subprocess.run([sys.executable, "-c", f"import {modules}"], check=True)


def run():
    mesh = navkit.NavMesh.load(data_file("grids/Berlin_0_512.map"))
    calls = queries(mesh) | agents(mesh)
    rows = [[name, f"{best_of(20, call)[0] / COUNT * 1e6:.2f}"] for name, call in calls.items()]
    bare, full = best_of(5, importing("numpy, shapely"), importing("navkit"))
    rows.append(["import navkit, beyond NumPy and shapely", f"{(full - bare) * 1e6:,.0f}"])
    print_table("Single calls", ["Call", "µs"], rows)
