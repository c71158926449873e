"""Baking against Recast: time, memory, and whether Detour's routes are found."""

import ctypes
import multiprocessing
import re
from pathlib import Path

import numpy as np
import shapely

import navkit
from benchmarks.common import best_of, data_file, print_table, seconds
from benchmarks.recast import DEMO, TILED, WHOLE, RecastScene
from navkit.formats.scenery import read_model
from tests.scenery import Capsules, building, indexed, rolling_hills, turned

# A person, at the cell size that Recast's manual advises: half the radius.
PERSON = {
    "cell": 0.15,
    "cell_height": 0.075,
    "height": 1.8,
    "radius": 0.3,
    "step": 0.31,
    "slope": 45,
}
ROUTES, CAPSULE_ROUTES = 2000, 100


def welded(vertices, faces):
    points, numbers = np.unique(vertices, axis=0, return_inverse=True)
    return points, numbers.ravel()[faces]


def level(name, copies=1):
    vertices, _ = read_model(data_file(f"levels3d/recast/{name}.obj"), "y")
    stride = (np.ptp(vertices[:, 0]) + 1, 0, 0)
    vertices = np.vstack([vertices + np.multiply(stride, copy) for copy in range(copies)])
    return welded(vertices, np.arange(len(vertices)).reshape(-1, 3))


SCENES = {
    "dungeon": lambda: (level("dungeon"), DEMO),
    "nav_test": lambda: (level("nav_test"), DEMO),
    "undulating": lambda: (level("undulating"), DEMO),
    "dungeon, 10 times": lambda: (level("dungeon", 10), DEMO),
    "nav_test, 10 times": lambda: (level("nav_test", 10), DEMO),
    "undulating, 10 times": lambda: (level("undulating", 10), DEMO),
    "building, 36 rooms": lambda: (indexed(building(101), "y"), PERSON),
    "building, 120 rooms": lambda: (indexed(building(102, 6, 5, 4), "y"), PERSON),
    "building, 360 rooms": lambda: (indexed(building(103, 9, 8, 5), "y"), PERSON),
    "120 rooms, coarse": lambda: (indexed(building(102, 6, 5, 4), "y"), DEMO),
}


def bakers(scenery, settings):
    """navkit's bake, and Recast's whole and tiled."""
    recast = RecastScene(*scenery, settings)
    options = {"agent_height": settings["height"], "max_step": settings["step"]}
    return (
        lambda: navkit.NavMesh.bake(scenery, resolution=settings["cell"], **options),
        lambda: recast.bake(WHOLE),
        lambda: recast.bake(TILED),
    )


def peak_megabytes(action):
    """How far the resident set of a forked process rises. It needs Linux."""

    def status(name):
        return int(re.search(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[1])

    def measure():
        action()
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        before = status("VmRSS")
        action()
        answer.value = (status("VmHWM") - before) / 1024

    context = multiprocessing.get_context("fork")
    answer, child = context.Value("d"), context.Process(target=measure)
    child.start()
    child.join()
    return answer.value


def time_row(name):
    actions = bakers(*SCENES[name]())
    own, *recast = best_of(5, *actions)
    faster = int(np.argmin(recast))
    memory = [f"{peak_megabytes(action):.1f}" for action in (actions[0], actions[1 + faster])]
    times = [f"{time * 1000:.1f}" for time in (own, *recast)]
    return [name, *times, f"{recast[faster] / own:.2f}", *memory]


def route_row(name):
    scenery, settings = SCENES[name]()
    mesh, radius = bakers(scenery, settings)[0](), settings["radius"]
    routes = RecastScene(*scenery, settings).routes(ROUTES)
    paths = mesh.find_paths(routes[:, 0], routes[:, 1], radius=radius)
    found = [path.array[:, (0, 2, 1)] for path in paths if path]
    outside = sum(path.status.name.endswith("OUTSIDE") for path in paths)
    capsules = Capsules(scenery[0][scenery[1]][..., (0, 2, 1)])
    cut = max(
        capsules.deepest_cut(points, radius, settings["height"], settings["step"])
        for points in found[:CAPSULE_ROUTES]
    )
    share = f"{len(found) / len(routes):.2%}"
    return [name, share, outside, len(routes) - len(found) - outside, f"{cut:.3f}"]


def heightmap_row(steepness):
    heights = rolling_hills(1024, seed=104, steepness=steepness)
    rows, columns = np.indices(heights.shape).reshape(2, -1)
    a = np.flatnonzero((rows < 1023) & (columns < 1023))
    faces = np.vstack([np.c_[a, a + 1024, a + 1], np.c_[a + 1, a + 1024, a + 1025]])
    fine, coarse = (
        RecastScene(np.c_[columns, heights.ravel(), rows], faces, settings)
        for settings in (DEMO, DEMO | {"cell": 1, "radius": 0, "step": 2})
    )
    actions = [lambda: navkit.NavMesh.from_heightmap(heights), lambda: coarse.bake(TILED)]
    (own, by_samples), tiled = best_of(2, *actions), seconds(lambda: fine.bake(TILED))
    mesh, spots = actions[0](), np.random.default_rng(1).integers(1024, size=(5000, 2))
    error = max(abs(h - heights[row, x]) for row, x in spots for h in mesh.heights_at((x, row)))
    area = navkit.rect(0, 0, 1023, 1023).area
    share = f"{shapely.area(shapely.polygons(mesh.surface[..., ::2])).sum() / area:.0%}"
    times = f"{own:.2f}", f"{tiled:.2f}", f"{tiled / own:.1f}", f"{by_samples / own:.1f}"
    return [share, *times, f"{peak_megabytes(actions[0]):.0f}", f"{error:.3f}"]


def slivers_row(count):
    """A rippled sheet of long triangles on a diagonal, whose bounding boxes all meet."""
    runs = np.linspace(0, 100, count // 2 + 1)
    near = np.c_[runs, 0 * runs, 0.3 * np.sin(runs)]
    far = np.add(near, (0, 100, 0))
    halves = [near[:-1], near[1:], far[1:]], [near[:-1], far[1:], far[:-1]]
    sheet = indexed(turned(np.vstack([np.stack(half, axis=1) for half in halves]), 0.41))
    times = best_of(
        3,
        lambda: navkit.NavMesh.bake(sheet, agent_height=1.8, max_step=0.3, up="z"),
        lambda: navkit.NavMesh.from_triangles(*sheet, up="z"),
    )
    return [f"{count:,}", *(f"{time * 1000:.0f}" for time in times)]


def run():
    header = ["Triangles", "bake, ms", "from_triangles, ms"]
    print_table("Slivers", header, [slivers_row(count) for count in (4000, 40_000)])
    header = [
        "Walkable",
        "navkit, s",
        "Recast",
        "Ratio",
        "At a voxel a sample",
        "MB",
        "Worst height",
    ]
    print_table("A heightmap of 1,024²", header, [heightmap_row(s) for s in (0.2, 0.4, 0.8)])
    header = ["Scene", "navkit, ms", "Recast whole", "tiled", "Ratio", "navkit, MB", "Recast, MB"]
    print_table("Baking", header, [time_row(name) for name in SCENES])
    header = ["Scene", "Found", "An end is off the ground", "No way", "Deepest cut"]
    rows = [route_row(name) for name in SCENES if "times" not in name]
    print_table(f"{ROUTES:,} of Detour's routes", header, rows)
