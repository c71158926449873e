"""Scenes: levels with agents on them, ready to be recorded or viewed."""

import math
from typing import NamedTuple

import numpy as np
import shapely

from navkit.errors import InputError
from navkit.geometry.arguments import FloatArray, IntArray
from navkit.geometry.axes import plan_of
from navkit.geometry.shapes.reading import circle, rect
from navkit.map.map import Map
from navkit.navmesh.mesh import NavMesh

COVER = 0.03  # the share of the ground that agents take up, unless given a radius
SECONDS_TO_CROSS = 20  # the level, at the default speed
MAX_RADII_PER_SECOND = 30  # a cap on the default speed


class Scene(NamedTuple):
    """A map, and where its agents start and go."""

    map: Map
    starts: FloatArray  # a point for each agent
    goals: FloatArray  # likewise
    teams: IntArray  # from 0 to 3 for each agent: it chooses the colour
    radius: float  # of every agent, in map units
    speed: float  # in map units a second
    y_up: bool = False  # whether y runs up the picture


def demo_scene() -> Scene:
    """Four squads change corners across a walled market square."""
    floor = shapely.Polygon([(0, 0), (96, 0), (96, 54), (0, 54)]).buffer(-4).buffer(4, quad_segs=4)
    gatehouses = [rect(x, y, 3, h) for x in (22, 71) for y, h in ((-1, 11), (17, 20), (44, 11))]
    stalls = [rect(x, y, 7, 3) for x in (32, 57) for y in (5, 46)]
    pillars = [
        circle((48 + 15 * math.cos(a), 27 + 13 * math.sin(a)), 1.3)
        for a in np.arange(8) * math.pi / 4
    ]
    fences = [shapely.LineString([(x, 27), (x + side * 12, 27)]) for x, side in ((0, 1), (96, -1))]
    mesh = NavMesh.from_polygons(floor, [gatehouses, stalls, pillars, fences, circle((48, 27), 4)])
    squad = 1.9 * np.column_stack(np.divmod(np.arange(64), 8))
    corners = np.array([(3.5, 4.5), (79.2, 4.5), (79.2, 36.2), (3.5, 36.2)])
    starts = (corners[:, None] + squad).reshape(-1, 2)
    return Scene(mesh, starts, np.roll(starts, 128, axis=0), np.repeat(np.arange(4), 64), 0.55, 6)


def scatter_scene(
    map: Map, count: int, radius: float | None, speed: float | None, seed: int
) -> Scene:
    """Agents spread over the level, each with a goal that it can reach."""
    left, top, right, bottom = map.bounds
    extent = max(right - left, bottom - top)
    radius = radius or _suitable_radius(
        map, min(math.sqrt(COVER * map.area / (math.pi * count)), extent / 120)
    )
    starts = _scatter_starts(map, count, radius, abs(seed))
    goals = starts.copy()
    for members in _by_region(map, starts, radius):
        goals[members] = starts[np.roll(members, 1)]
    xs, ys = plan_of(goals, map._backend.up).T
    teams = 2 * (xs > (left + right) / 2) + (ys > (top + bottom) / 2)
    speed = speed or min(extent / SECONDS_TO_CROSS, MAX_RADII_PER_SECOND * radius)
    return Scene(map, starts, goals, teams, radius, speed)


def _suitable_radius(map: Map, radius: float) -> float:
    """Shrink `radius` until two agents abreast can make most of the trips that a point can."""
    pairs = map.random_points(400, seed=0).reshape(200, 2, -1)
    pairs = pairs[[map.reachable(start, goal) for start, goal in pairs]]
    most = 0.8 * len(pairs)
    while sum(map.reachable(start, goal, radius=2 * radius) for start, goal in pairs) < most:
        radius *= 0.8
    return radius


def _scatter_starts(map: Map, count: int, radius: float, seed: int) -> FloatArray:
    """Random points at which `count` agents do not overlap."""
    if count * math.pi * radius**2 < map.area:
        points = map.random_points(6 * count, radius=radius, seed=seed)
        centers = np.asarray(shapely.points(plan_of(points, map._backend.up)))
        earlier, later = shapely.STRtree(centers).query(centers, "dwithin", 2 * radius)
        is_kept = np.ones(len(points), bool)
        for first, second in sorted(np.column_stack([earlier, later])[earlier < later].tolist()):
            is_kept[second] &= ~is_kept[first]
        if is_kept.sum() >= count:
            return points[is_kept][:count]
    raise InputError(f"{count} agents of radius {radius:g} do not fit; lower --agents or --radius")


def _by_region(map: Map, points: FloatArray, radius: float) -> list[list[int]]:
    """The indexes of the points, grouped by which of them can reach each other."""
    regions: list[list[int]] = []
    for index, point in enumerate(points):
        home = next((r for r in regions if map.reachable(points[r[0]], point, radius=radius)), None)
        if home is None:
            regions.append([index])
        else:
            home.append(index)
    return regions
