"""Vehicles: their paths against a plain query and a fine hybrid A*, and their traffic."""

import time

import numpy as np
import shapely

import navkit
from benchmarks.common import best_of, connected_pairs, data_file, print_table
from tests.driving import CAR, add_traffic, mixed_town, spread, watch
from tests.scenes import random_scene
from tests.vehicles.oracles import HybridAStar, trips_of

SEEDS = range(6020, 6030)  # keep these for reports, and tune with others
BODY = {"radius": CAR["radius"], "turning_radius": CAR["turning_radius"]}


def berlin():
    grid = navkit.Grid.load(data_file("grids/Berlin_0_512.map"))
    return {"mesh": navkit.NavMesh.from_grid(grid), "grid": grid}


def time_queries(map, pairs, reverses):
    """Random headings at both ends. Rows of the vehicle's seconds and the plain query's."""
    headings = np.random.default_rng(SEEDS[0]).normal(size=(len(pairs), 2, 2)).tolist()
    times = []
    for (start, goal), (first, last) in zip(pairs, headings, strict=True):
        options = {"start_heading": first, "goal_heading": last, "reverses": reverses, **BODY}
        times.append(
            best_of(
                1,
                lambda: map.find_path(start, goal, radius=BODY["radius"]),  # noqa: B023
                lambda: map.find_path(start, goal, **options),  # noqa: B023
                lambda: map.find_path(start, goal, radius=BODY["radius"]),  # noqa: B023
            )[1:]
        )
    return np.array(times)


def queries(maps):
    rows = []
    for kind, map in maps.items():
        pairs = connected_pairs(map, 200 if kind == "mesh" else 60, BODY["radius"], SEEDS[0])
        for reverses in False, True:
            vehicle, plain = time_queries(map, pairs, reverses).T
            times = [f"{1000 * one:.2f}" for one in np.percentile(vehicle, [50, 90, 100])]
            rows.append([kind, reverses, f"{np.median(vehicle / plain):.1f}", *times])
    header = ["Berlin as a", "Reverses", "Median over plain", "Median ms", "90% ms", "Worst ms"]
    print_table("A vehicle's path", header, rows)


def lengths():
    rows = []
    for reverses in False, True:
        ratios = []
        for seed in SEEDS:
            scene = random_scene(seed, ("boxes", "blobs", "tiles")[seed % 3])
            ground = max(shapely.get_parts(scene.ground), key=shapely.area)
            oracle, rng = HybridAStar(ground, 0.3, 1.2, sectors=48), np.random.default_rng(seed)
            for start, goal, first, last, length in trips_of(oracle, ground, reverses, rng, 50):
                options = {"start_heading": first, "goal_heading": last, "reverses": reverses}
                path = scene.mesh.find_path(start, goal, radius=0.3, turning_radius=1.2, **options)
                ratios.append(path.length / length if length else 1)
        ratios = np.array(ratios)
        found = ratios[ratios < np.inf]
        shares = f"{np.median(found):.3f}", f"{found.max():.3f}"
        rows.append([reverses, len(ratios), len(found), (found > 1.1).sum(), *shares])
    header = ["Reverses", "Drives", "Found", "Over 10% longer", "Median length", "Worst length"]
    print_table("Against a fine hybrid A*", header, rows)


def sixty_cars(map, seed, reverses):
    world = navkit.World(map)
    add_traffic(world, 60, seed, reverses)
    return world


def traffic(map):
    scenes = {
        "60 cars on Berlin that reverse": lambda seed: sixty_cars(map, seed, 1),
        "60 that cannot": lambda seed: sixty_cars(map, seed, 0),
        "10 cars and 40 walkers in a town": mixed_town,
    }
    rows = []
    for name, make in scenes.items():
        worlds = [make(seed) for seed in SEEDS]
        verdicts = [watch(world, 300, dt=1 / 20) for world in worlds]
        resting = navkit.AgentState.ARRIVED, navkit.AgentState.IDLE
        arrived = sum(np.isin(world.agents.states, resting).all() for world in worlds)
        touched = sum(one.car_gap < 1 or one.walker_gap < 0.96 for one in verdicts)
        seconds = np.median([one.seconds for one in verdicts])
        rows.append([name, len(worlds), arrived, touched, f"{seconds:.0f}"])
    print_table("Traffic", ["Scene", "Seeds", "All arrived", "With contact", "Median s"], rows)


def ticks(maps):
    rows = []
    for kind, count in ("mesh", 60), ("grid", 60), ("mesh", 500):
        world, times = navkit.World(maps[kind]), []
        places = spread(world.map, 2 * count, 3, SEEDS[0])
        world.add_agents(places[:count], reverses=True, **CAR).move_to(places[count:])
        for _ in range(1500):
            began = time.thread_time()
            world.tick(budget_ms=2, dt=1 / 60)
            times.append(1000 * (time.thread_time() - began))
        rows.append([kind, count, *(f"{one:.2f}" for one in np.percentile(times, [50, 99, 100]))])
    print_table("Ticks of 2 ms", ["Berlin as a", "Cars", "Median ms", "99% ms", "Worst ms"], rows)


def run():
    maps = berlin()
    queries(maps)
    lengths()
    traffic(maps["mesh"])
    ticks(maps)
