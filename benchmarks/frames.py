"""Frames of a game whose map keeps changing, in thread CPU time."""

import itertools
import math
import time

import numpy as np
import shapely

import navkit
from benchmarks.common import connected_pairs, print_table
from benchmarks.edits import MAPS, RADIUS, STANDING, boxes_on, cells_of, churn, mesh_of

AGENTS, EDITS_A_SECOND, BUDGET_MS, FRAMES = 1000, 20, 2, 1200
WIDE_RADIUS, PATCHES, BURST = 0.8, 20, 500


def with_patches(map, cost):
    """A fifth of the ground if they can be crossed, and a fiftieth if not."""
    size = math.sqrt(map.area / (250 if cost < math.inf else 2500))
    for center in map.random_points(PATCHES, seed=5):
        map.add_area(navkit.circle(center, size, sides=8), "patch", cost=cost)
    return map


def boxes(map):
    edits = churn(map, boxes_on(map, FRAMES))
    for _ in range(STANDING):
        next(edits)
    return edits


def bursts(map):
    """Every three seconds, hundreds of boxes come or go at once."""
    while True:
        standing = [map.add_obstacle(box) for box in boxes_on(map, BURST)]
        yield from itertools.repeat(None, 3 * EDITS_A_SECOND)
        for obstacle in standing:
            obstacle.remove()
        yield from itertools.repeat(None, 3 * EDITS_A_SECOND)


def long_wall(map):
    """Every three seconds, a wall across most of the map goes up or comes down."""
    line = shapely.LineString(np.reshape(map.bounds, (2, 2)) * 0.8 + 50.3)
    wall = map.add_obstacle(line.buffer(1, cap_style="flat"), enabled=False)
    while True:
        yield from itertools.repeat(None, 3 * EDITS_A_SECOND)
        wall.enabled = not wall.enabled


def fires(map, cost=5):
    return burn(map, shapely.buffer(boxes_on(map, FRAMES), 2, quad_segs=2), cost)


def burn(map, shapes, cost):
    burning = []
    for shape in shapes:
        burning.append(map.add_area(shape, "fire", cost=cost))
        yield
        if len(burning) > PATCHES:
            burning.pop(0).remove()
            yield


def floods(map):
    return fires(map, math.inf)


def play(title, map, edits=boxes, radius=RADIUS, shares_goal=False):
    """The time that the game's own calls take is counted, unless they are hundreds."""
    ends = np.array(connected_pairs(map, AGENTS, radius))
    world, walls = navkit.World(map), shapely.STRtree(shapely.linestrings(map.walls))
    army, turns = world.add_agents(ends[:, 0], radius=radius, max_speed=4), edits(map)
    world.tick(BUDGET_MS, 0)  # the level has been set up
    army.move_to(ends[0, 1] if shares_goal else ends[:, 1])
    times, crossings = [], 0
    for frame in range(FRAMES):
        before, began = army.positions, time.thread_time()
        if frame % (60 // EDITS_A_SECOND) == 0:
            next(turns)
        began = time.thread_time() if edits is bursts else began
        events = world.tick(BUDGET_MS, 1 / 60).events
        times.append((time.thread_time() - began) * 1000)
        steps = shapely.linestrings(np.stack([before, army.positions], axis=1))
        moved = {agent for kind, agent in events if kind == navkit.EventKind.DISPLACED}
        crossed = walls.query(steps, predicate="intersects")[0].tolist()
        crossings += sum(army[row] not in moved for row in crossed)
        if not map._backend.has_queued_edits:  # or else asking would do the next tick's work
            fitting = map._queries.contains_each(army.positions, 0.99 * radius)
            crossings += np.count_nonzero(~fitting)
    figures = np.median(times), np.percentile(times, 99), max(times)
    return [title, *(f"{ms:.2f}" for ms in figures), crossings]


def run():
    cells = cells_of(MAPS[0])
    rows = []
    for kind, make in {"Mesh": mesh_of, "Grid": navkit.Grid}.items():
        rows += [
            play(f"{kind}, a goal each", make(cells)),
            play(f"{kind}, one goal", make(cells), shares_goal=True),
            play(f"{kind}, dear areas", with_patches(make(cells), 3)),
            play(f"{kind}, forbidden areas", with_patches(make(cells), math.inf)),
            play(f"{kind}, areas come and go", with_patches(make(cells), 3), fires),
            play(f"{kind}, forbidden ones do", with_patches(make(cells), math.inf), floods),
            play(f"{kind}, {BURST} boxes at once", make(cells), bursts),
            play(f"{kind}, a long wall", make(cells), long_wall),
        ]
    rows.append(play("Grid, wide bodies", navkit.Grid(cells), radius=WIDE_RADIUS))
    print_table(
        f"{AGENTS:,} agents on Berlin, {EDITS_A_SECOND} edits a second, budget_ms={BUDGET_MS}: ms",
        ["Game", "Median", "p99", "Worst", "In or through a wall"],
        rows,
    )
